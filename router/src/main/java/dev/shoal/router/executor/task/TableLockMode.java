package dev.shoal.router.executor.task;

/** The table locks that queries and writes take, each with a statement that takes it when it is parsed. */
public enum TableLockMode {
    ACCESS_SHARE("SELECT FROM ", ""),
    ROW_SHARE("SELECT FROM ", " FOR KEY SHARE"),
    ROW_EXCLUSIVE("DELETE FROM ", "");

    private final String prefix;
    private final String suffix;

    TableLockMode(String prefix, String suffix) {
        this.prefix = prefix;
        this.suffix = suffix;
    }

    String buildStatement(String tableName) {
        return prefix + tableName + suffix;
    }
}
