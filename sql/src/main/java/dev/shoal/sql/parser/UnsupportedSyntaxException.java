package dev.shoal.sql.parser;

/** The statement uses syntax that {@link QueryParser} does not know. PostgreSQL may well accept it. */
public final class UnsupportedSyntaxException extends RuntimeException {
    private static final long serialVersionUID = 1;

    UnsupportedSyntaxException(String near) {
        super("the router does not know the syntax at " + near, null, false, false);
    }
}
