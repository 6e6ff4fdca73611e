package dev.shoal.router.executor.nested;

/** A handle from {@link NestedStatementRunner#prepare}. It retains its plan, and is valid only in its session. */
public interface NestedStatement {}
