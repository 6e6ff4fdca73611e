package dev.shoal.sql;

/** The only way that text becomes part of SQL. */
public final class Quote {
    private Quote() {}

    public static String identifier(String name) {
        return '"' + name.replace("\"", "\"\"") + '"';
    }

    public static String qualified(String schema, String name) {
        return identifier(schema) + '.' + identifier(name);
    }

    /** A string constant that reads the same whatever {@code standard_conforming_strings} is. */
    public static String literal(String text) {
        String quoted = '\'' + text.replace("'", "''") + '\'';
        return text.indexOf('\\') < 0 ? quoted : " E" + quoted.replace("\\", "\\\\");
    }
}
