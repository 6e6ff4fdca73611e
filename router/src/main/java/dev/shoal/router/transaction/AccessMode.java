package dev.shoal.router.transaction;

/** What a statement may do on a node, which decides how that node commits. */
public enum AccessMode {
    /** Nothing that must commit with the rest: plain reads, {@code nextval}, temporary intermediates. */
    READ,
    /** Changes or locks rows, or calls a function that may. */
    WRITE
}
