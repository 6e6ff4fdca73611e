package dev.shoal.it.concurrency;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.Await;
import dev.shoal.local.client.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntSupplier;

/** One connection in autocommit mode. A statement that is never answered fails by the socket timeout. */
final class Client {
    private final Connection connection;
    private final IntSupplier waitingProcessCount;

    /** How the last of some statements ended, or the first that failed. */
    record Result(String sqlState, String message, List<String> firstColumn, long updateCount) {
        static final String SUCCESS = "00000";

        Result assertSuccess() {
            assertThat(sqlState).as(message).isEqualTo(SUCCESS);
            return this;
        }
    }

    Client(Connection connection, IntSupplier waitingProcessCount) {
        this.connection = connection;
        this.waitingProcessCount = waitingProcessCount;
    }

    Connection getConnection() {
        return connection;
    }

    /** Runs each of {@code statements} in a round trip of its own. */
    Result tryExecute(String... statements) {
        try (Statement statement = Jdbc.statement(connection)) {
            boolean hasRows = false;
            for (String sql : statements) {
                hasRows = statement.execute(sql);
            }
            List<String> firstColumn = hasRows
                    ? Jdbc.rows(statement.getResultSet()).stream()
                            .map(row -> row.isEmpty() ? "" : row.getFirst())
                            .toList()
                    : List.of();
            return new Result(Result.SUCCESS, "", firstColumn, statement.getLargeUpdateCount());
        } catch (SQLException e) {
            return new Result(e.getSQLState(), e.getMessage(), List.of(), 0);
        }
    }

    Result execute(String... statements) {
        return tryExecute(statements).assertSuccess();
    }

    int queryInt(String query) {
        return Integer.parseInt(execute(query).firstColumn().getFirst());
    }

    CompletableFuture<Result> start(String... statements) {
        return CompletableFuture.supplyAsync(
                () -> tryExecute(statements), Thread.ofPlatform().daemon()::start);
    }

    /** Returns when one more server process waits for a lock or in pg_sleep, or when {@code statements} have ended. */
    CompletableFuture<Result> startAndAwaitBlocked(String... statements) {
        int previousCount = waitingProcessCount.getAsInt();
        CompletableFuture<Result> result = start(statements);
        Await.waitUntil(
                List.of(statements) + " waits",
                () -> result.isDone() || waitingProcessCount.getAsInt() > previousCount);
        return result;
    }
}
