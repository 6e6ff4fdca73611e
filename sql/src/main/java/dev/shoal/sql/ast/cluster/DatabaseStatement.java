package dev.shoal.sql.ast.cluster;

/** A statement that creates, alters or drops a database. The coordinator validates the options that are not listed. */
public sealed interface DatabaseStatement {
    String name();

    record Create(String name, String template) implements DatabaseStatement {}

    /** Any form but SET and RESET. */
    record Alter(String name, boolean refreshesCollationVersion) implements DatabaseStatement {}

    record Drop(String name) implements DatabaseStatement {}
}
