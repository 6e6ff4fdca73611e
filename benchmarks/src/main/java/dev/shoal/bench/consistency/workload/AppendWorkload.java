package dev.shoal.bench.consistency.workload;

import dev.shoal.bench.consistency.history.Anomaly;
import dev.shoal.bench.consistency.history.History;
import dev.shoal.bench.consistency.history.Interval;
import dev.shoal.bench.consistency.history.Operation;
import dev.shoal.bench.consistency.history.StatementRecord;
import dev.shoal.bench.consistency.history.TransactionRecord;
import dev.shoal.bench.consistency.history.TransactionRecord.Isolation;
import dev.shoal.bench.consistency.history.TransactionRecord.Outcome;
import dev.shoal.bench.consistency.workload.AppendKeys.Table;
import dev.shoal.bench.consistency.workload.AppendStatements.Mutex;
import dev.shoal.local.client.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.random.RandomGenerator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Appends unique values to lists and inserts them into sets, so that each read shows which commits it has seen. */
final class AppendWorkload implements Workload {
    private static final int POINT_READ_COUNT = 8;

    private final AtomicInteger lastValue = new AtomicInteger();
    private final AtomicInteger lastTransactionId = new AtomicInteger();

    /** A logical clock: it orders the clients' requests and responses as real time does, and never gives a tie. */
    private final AtomicLong clock = new AtomicLong();

    private int roundCount;

    @Override
    public String getName() {
        return "append";
    }

    @Override
    public void createTables(Connection connection, boolean isSharded) throws SQLException {
        for (Table table : AppendKeys.LIST_TABLES) {
            Jdbc.execute(connection, "CREATE TABLE " + table.sqlName + " (id int PRIMARY KEY, items int[] NOT NULL)");
        }
        Jdbc.execute(
                connection,
                "CREATE TABLE set_entry (value int PRIMARY KEY, set_id int NOT NULL, update_count int DEFAULT 0)",
                "CREATE TABLE set_archive (value int, set_id int, id uuid DEFAULT gen_random_uuid(), PRIMARY KEY (value, id))");
        if (isSharded) {
            Jdbc.execute(
                    connection,
                    "SELECT create_distributed_table('list_distributed', 'id', shard_count => 6)",
                    "SELECT create_distributed_table('list_separate', 'id', shard_count => 3, colocate_with => 'none')",
                    "SELECT create_reference_table('list_reference')",
                    "SELECT create_distributed_table('set_entry', 'value', colocate_with => 'list_distributed')",
                    "SELECT create_distributed_table('set_archive', 'value', colocate_with => 'list_separate')");
        }
    }

    @Override
    public Round startRound(Connection connection, int number) throws SQLException {
        AppendKeys keys = new AppendKeys(number);
        for (Table table : AppendKeys.LIST_TABLES) {
            String rows = keys.getKeys(table).stream()
                    .map(key -> "(" + key + ", '{}')")
                    .collect(Collectors.joining(", "));
            Jdbc.execute(
                    connection,
                    "DELETE FROM " + table.sqlName + " WHERE id < " + keys.getFirstKey(),
                    "INSERT INTO " + table.sqlName + " VALUES " + rows);
        }
        Jdbc.execute(
                connection,
                "DELETE FROM set_entry WHERE set_id < " + keys.getFirstKey(),
                "DELETE FROM set_archive WHERE set_id < " + keys.getFirstKey());
        roundCount++;
        Mutex[] mutexes = Mutex.values();
        return new AppendRound(keys, roundCount % 2 == 0 ? null : mutexes[roundCount / 2 % mutexes.length]);
    }

    private final class AppendRound implements Round {
        private final AppendKeys keys;
        private final Queue<TransactionRecord> transactions = new ConcurrentLinkedQueue<>();

        /**
         * Set in every other round, which has only point reads and writers that take this lock. The mixed rounds seldom
         * hit the short time in which a commit is visible on some workers only.
         */
        private final @Nullable Mutex mutex;

        AppendRound(AppendKeys keys, @Nullable Mutex mutex) {
            this.mutex = mutex;
            this.keys = keys;
        }

        @Override
        public void runTransaction(Connection connection, RandomGenerator random) throws SQLException {
            AppendStatements generator = new AppendStatements(keys, random, lastValue::incrementAndGet);
            if (mutex == null) {
                runMixedTransaction(connection, generator, random);
            } else if (random.nextBoolean()) {
                runBlock(connection, Isolation.READ_COMMITTED, generator.generateCriticalSection(mutex), true);
            } else {
                for (int count = 0; count < POINT_READ_COUNT; count++) {
                    runAutocommit(connection, generator.generatePointRead());
                }
            }
        }

        private void runMixedTransaction(Connection connection, AppendStatements generator, RandomGenerator random)
                throws SQLException {
            if (random.nextInt(5) < 2) {
                runAutocommit(
                        connection,
                        generator
                                .generateTransaction(1, Isolation.READ_COMMITTED)
                                .getFirst());
                return;
            }
            Isolation isolation = random.nextInt(3) == 0 ? Isolation.REPEATABLE_READ : Isolation.READ_COMMITTED;
            List<StatementPlan> plans = generator.generateTransaction(random.nextInt(2, 6), isolation);
            if (random.nextInt(20) == 0) {
                plans.add(random.nextInt(plans.size() + 1), generator.generateUndoneAppend());
            }
            runBlock(connection, isolation, plans, random.nextInt(20) > 0);
        }

        private void runAutocommit(Connection connection, StatementPlan plan) throws SQLException {
            long start = clock.incrementAndGet();
            List<Operation> operations = plan.getWrites();
            Outcome outcome = Outcome.COMMITTED;
            try {
                operations = plan.execute(connection);
            } catch (SQLException e) {
                outcome = getOutcomeOfFailedCommit(e);
                throw describeError(e, plan.sql(), Isolation.READ_COMMITTED);
            } finally {
                Interval interval = endInterval(start);
                List<StatementRecord> statements = List.of(new StatementRecord(plan.sql(), interval, operations));
                recordTransaction(Isolation.READ_COMMITTED, statements, interval, outcome);
            }
        }

        private void runBlock(Connection connection, Isolation isolation, List<StatementPlan> plans, boolean commits)
                throws SQLException {
            Jdbc.execute(connection, "BEGIN ISOLATION LEVEL " + isolation.name().replace('_', ' '));
            List<StatementRecord> statements = new ArrayList<>();
            for (StatementPlan plan : plans) {
                long start = clock.incrementAndGet();
                try {
                    List<Operation> operations = plan.execute(connection);
                    statements.add(new StatementRecord(plan.sql(), endInterval(start), operations));
                } catch (SQLException e) {
                    recordTransaction(isolation, statements, endInterval(start), Outcome.ABORTED);
                    throw describeError(e, plan.sql(), isolation);
                }
            }
            long start = clock.incrementAndGet();
            Outcome outcome = commits ? Outcome.COMMITTED : Outcome.ABORTED;
            try {
                Jdbc.execute(connection, commits ? "COMMIT" : "ROLLBACK");
            } catch (SQLException e) {
                outcome = commits ? getOutcomeOfFailedCommit(e) : outcome;
                throw describeError(e, "COMMIT", isolation);
            } finally {
                recordTransaction(isolation, statements, endInterval(start), outcome);
            }
        }

        private void recordTransaction(
                Isolation isolation, List<StatementRecord> statements, Interval commit, Outcome outcome) {
            transactions.add(
                    new TransactionRecord(lastTransactionId.incrementAndGet(), isolation, statements, commit, outcome));
        }

        @Override
        public List<Anomaly> findAnomalies(Connection connection) throws SQLException {
            String range = " BETWEEN " + keys.getFirstKey() + " AND " + keys.getLastKey();
            String finalRead = AppendKeys.LIST_TABLES.stream()
                            .map(table ->
                                    "SELECT id, items FROM " + table.sqlName + " WHERE id" + range + " UNION ALL ")
                            .collect(Collectors.joining())
                    + "SELECT set_id, ARRAY[value] FROM set_entry WHERE set_id" + range;
            return new History(List.copyOf(transactions), StatementPlan.readValues(connection, finalRead))
                    .findAnomalies();
        }
    }

    private Interval endInterval(long start) {
        return new Interval(start, clock.incrementAndGet());
    }

    private static Outcome getOutcomeOfFailedCommit(SQLException error) {
        return Workloads.isConnectionFailure(error) ? Outcome.UNKNOWN : Outcome.ABORTED;
    }

    private static SQLException describeError(SQLException error, String sql, Isolation isolation) {
        String sqlState = isolation == Isolation.READ_COMMITTED && "40001".equals(error.getSQLState())
                ? Workloads.READ_COMMITTED_SERIALIZATION_FAILURE
                : error.getSQLState();
        return new SQLException(error.getMessage() + "\n  in: " + sql, sqlState, error);
    }
}
