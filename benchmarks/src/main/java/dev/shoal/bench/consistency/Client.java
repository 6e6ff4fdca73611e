package dev.shoal.bench.consistency;

import dev.shoal.bench.consistency.workload.Workloads;
import dev.shoal.local.client.Jdbc;
import dev.shoal.local.client.Login;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** One connection, which is opened again after it is lost. One thread uses it at a time. */
final class Client implements AutoCloseable {
    /** A request without a response for this long counts as stalled. */
    static final Duration RESPONSE_TIMEOUT = Duration.ofSeconds(60);

    private final Deployment deployment;
    private final int index;
    private final boolean hasStatementTimeout;
    private @Nullable Connection connection;

    interface Work<T> {
        T run(Connection connection) throws SQLException;
    }

    Client(Deployment deployment, int index, boolean hasStatementTimeout) {
        this.deployment = deployment;
        this.index = index;
        this.hasStatementTimeout = hasStatementTimeout;
    }

    /** If {@code work} throws, its transaction is rolled back or its connection closed. */
    <T> T run(Work<T> work) throws SQLException {
        if (connection == null) {
            connection = getLogin().connect();
        }
        Connection current = connection;
        try {
            return work.run(current);
        } catch (SQLException e) {
            try {
                if (Workloads.isConnectionFailure(e)) {
                    close();
                } else {
                    Jdbc.execute(current, "ROLLBACK");
                }
            } catch (SQLException rollbackFailure) {
                close();
            }
            throw e;
        }
    }

    /** Each router gets clients of both protocols. */
    private Login getLogin() {
        return deployment
                .getLogin(index)
                .with("socketTimeout", Long.toString(RESPONSE_TIMEOUT.toSeconds()))
                .with("preferQueryMode", index / 2 % 2 == 0 ? "extended" : "simple")
                .with(
                        "options",
                        "-c client_min_messages=error" + (hasStatementTimeout ? " -c statement_timeout=500" : ""));
    }

    @Override
    public void close() throws SQLException {
        Connection current = connection;
        connection = null;
        if (current != null) {
            current.close();
        }
    }
}
