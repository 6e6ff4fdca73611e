package dev.shoal.bench.harness;

import dev.shoal.local.client.Login;
import dev.shoal.local.client.QueryResult;
import java.sql.Connection;
import java.util.concurrent.Callable;

/** Something to time. It must leave its tables fit for another run. */
public interface TimedOperation {
    /** An open connection, and the login for more. */
    record Client(Connection connection, Login login, boolean sharded) {}

    interface Action {
        void run() throws Exception;
    }

    /**
     * @param seconds for one operation
     * @param answer must be the same on every target
     */
    record Sample(double seconds, QueryResult answer) {
        public static Sample time(Callable<QueryResult> action) throws Exception {
            long start = System.nanoTime();
            QueryResult answer = action.call();
            return new Sample((System.nanoTime() - start) / 1e9, answer);
        }

        /** Times an action that gives no answer. The check runs after the clock has stopped. */
        public static Sample time(Action action, Callable<QueryResult> check) throws Exception {
            long start = System.nanoTime();
            action.run();
            return new Sample((System.nanoTime() - start) / 1e9, check.call());
        }

        public Sample per(long operations) {
            return new Sample(seconds / operations, answer);
        }
    }

    Sample run(Client client) throws Exception;

    /** Whether it is reported as operations per second, rather than as a time. */
    default boolean isThroughput() {
        return false;
    }
}
