package dev.shoal.bench.consistency.workload;

import dev.shoal.bench.consistency.history.Anomaly;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import java.util.random.RandomGenerator;

/**
 * Random transactions and the check of their results. A run is a sequence of rounds on separate rows, and a round is
 * checked and discarded when it ends, so memory does not grow with the duration.
 */
public interface Workload {
    /** The value of {@code --workloads} that selects it. */
    String getName();

    /** @param isSharded false on a plain PostgreSQL, which lacks the distribution functions */
    void createTables(Connection connection, boolean isSharded) throws SQLException;

    /**
     * Creates the rows of a round, and deletes those of earlier ones. After a failure it is called again with a higher
     * {@code number}, and the failed call may still take effect.
     */
    Round startRound(Connection connection, int number) throws SQLException;

    /** The SQLSTATEs that PostgreSQL may raise in this workload, apart from deadlocks and serialization failures. */
    default Set<String> getExpectedSqlStates() {
        return Set.of();
    }

    interface Round {
        /**
         * Runs one transaction on a connection in autocommit mode. Many threads call it at once. If it throws, the
         * caller counts the error, and rolls back or reconnects.
         */
        void runTransaction(Connection connection, RandomGenerator random) throws SQLException;

        /** Called when every transaction has ended, and again if it throws. */
        List<Anomaly> findAnomalies(Connection connection) throws SQLException;
    }
}
