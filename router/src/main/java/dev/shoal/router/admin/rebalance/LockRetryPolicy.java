package dev.shoal.router.admin.rebalance;

import dev.shoal.catalog.FaultPoint;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongConsumer;
import java.util.stream.Collectors;

/**
 * Takes locks that clients queue behind. The mover waits only briefly, lets go and tries again, so it is always the one
 * to break a deadlock: it gives up before a server's deadlock_timeout of one second makes a client the victim.
 */
final class LockRetryPolicy {
    static final int UNTIL_CANCELLED = Integer.MAX_VALUE;

    private static final long STEP_MILLIS = 100;
    private static final long MAX_STEPS = 5;
    private static final Set<SqlState> RETRYABLE_STATES =
            Set.of(SqlState.LOCK_NOT_AVAILABLE, SqlState.QUERY_CANCELED, SqlState.DEADLOCK_DETECTED);

    private LockRetryPolicy() {}

    /** Repeats work, which gets the milliseconds that it may wait, and must hold nothing once it has failed. */
    static void retry(MoveConnections site, int mostTries, LongConsumer work) {
        for (int tries = 1; ; tries++) {
            site.checkCancelled();
            long timeout = STEP_MILLIS * (1 + (tries - 1) % MAX_STEPS);
            try {
                work.accept(timeout);
                return;
            } catch (ShoalException e) {
                if (!RETRYABLE_STATES.contains(e.sqlState()) || tries == mostTries) {
                    throw e;
                }
            }
            FaultPoint.reach("move.yielded");
            LockSupport.parkNanos(
                    TimeUnit.MILLISECONDS.toNanos(ThreadLocalRandom.current().nextLong(timeout, 3 * timeout)));
        }
    }

    /** Runs statements that lock tables, all within one time limit. Outside a transaction they commit together. */
    static void run(SqlConnection worker, List<String> statements, long millis) {
        if (!statements.isEmpty()) {
            worker.execute("SET LOCAL statement_timeout = " + millis + "; SELECT shoal.apply(ARRAY["
                    + statements.stream().map(Quote::literal).collect(Collectors.joining(", "))
                    + "]); SET LOCAL statement_timeout = 0");
        }
    }

    /** Ousts autovacuum, which gives way only after deadlock_timeout, with a lock that no reader or writer waits for. */
    static void oustVacuum(SqlConnection worker, List<String> tables) {
        run(worker, List.of(lock(tables, "SHARE UPDATE EXCLUSIVE")), TimeUnit.SECONDS.toMillis(3));
    }

    /** Alters tables that are in use, in a transaction of its own. */
    static void alter(MoveConnections site, Node node, List<String> tables, List<String> statements, int mostTries) {
        SqlConnection worker = site.worker(node);
        retry(site, mostTries, timeout -> {
            worker.execute("BEGIN");
            try {
                oustVacuum(worker, tables);
                run(worker, statements, timeout);
            } catch (ShoalException e) {
                worker.execute("ROLLBACK");
                throw e;
            }
            worker.execute("COMMIT");
        });
    }

    static String lock(List<String> tables, String mode) {
        return "LOCK " + String.join(", ", tables) + " IN " + mode + " MODE";
    }

    static ShoalException giveWay(String why) {
        return ShoalException.of(SqlState.LOCK_NOT_AVAILABLE, why);
    }
}
