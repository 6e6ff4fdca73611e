package dev.shoal.router.admin.rebalance;

import dev.shoal.catalog.SqlConnection;

/** A way to make the pieces of a move hold exactly the rows of its source. */
sealed interface ShardTransfer extends AutoCloseable permits LogicalTransfer, BlockingTransfer {
    /** The work that is done once, while clients carry on. */
    default void prepare() {}

    /** The work before each try at the switch, while clients carry on. */
    default void approach() {}

    /**
     * The work inside the switch. It may give way, and is then called again in a new transaction.
     *
     * @param source inside the switch's transaction
     * @param timeout how many milliseconds to wait for a lock
     * @param seize locks every client out of the source; to be run once
     */
    void finish(SqlConnection source, long timeout, Runnable seize);

    @Override
    default void close() {}
}
