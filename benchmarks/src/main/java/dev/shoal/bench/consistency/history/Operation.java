package dev.shoal.bench.consistency.history;

import java.util.List;

/**
 * One effect or observation of a statement. A key names a list, a set or an advisory lock. Every value is written
 * once, so it identifies its writer.
 */
public sealed interface Operation {
    int key();

    /** An operation that adds a value. */
    sealed interface Write extends Operation {
        int value();
    }

    /** Appends to a list, which locks its row. */
    record Append(int key, int value) implements Write {}

    /** Inserts a row into a set. */
    record Insert(int key, int value) implements Write {}

    /** Reads a list at the statement's snapshot. */
    record Read(int key, List<Integer> values) implements Operation {}

    /** Reads a list under a row lock: FOR UPDATE, FOR SHARE, or RETURNING after an {@link Append}. */
    record LockingRead(int key, List<Integer> values, boolean isExclusive) implements Operation {}

    /** Finds the rows of a set at the statement's snapshot, in a query or a write. */
    record Scan(int key, List<Integer> values) implements Operation {}

    /** Takes an exclusive advisory lock until the end of the transaction. */
    record AdvisoryLock(int key) implements Operation {}
}
