package dev.shoal.sql.plpgsql;

/**
 * An expression or an SQL statement of a routine, with the names that are visible to it.
 *
 * @param sourceOffset what to add to an offset in {@code text} to get that of the same token in the routine's body
 */
public record SqlFragment(String text, Namespace namespace, int sourceOffset) {
    /** Creates a fragment that is not a part of a body. */
    public SqlFragment(String text, Namespace namespace) {
        this(text, namespace, 0);
    }
}
