package dev.shoal.router.protocol;

/** The text of CommandComplete, such as {@code INSERT 0 3}. */
public final class CommandTag {
    private CommandTag() {}

    /** Replaces the row count at the end of {@code tag}, if it has one. */
    public static String withRowCount(String tag, long rowCount) {
        return !tag.isEmpty() && Character.isDigit(tag.charAt(tag.length() - 1))
                ? tag.substring(0, tag.lastIndexOf(' ') + 1) + rowCount
                : tag;
    }

    public static boolean hasRowCount(String tag) {
        return !tag.isEmpty() && Character.isDigit(tag.charAt(tag.length() - 1));
    }

    /** The row count at the end of a tag that has one. */
    public static long rows(String tag) {
        return Long.parseLong(tag, tag.lastIndexOf(' ') + 1, tag.length(), 10);
    }
}
