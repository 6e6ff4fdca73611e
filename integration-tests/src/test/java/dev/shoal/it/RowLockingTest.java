package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.SqlCase;
import dev.shoal.it.fixture.StatementResult;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.Server;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Runs scripts of several sessions on Shoal and on one PostgreSQL, and compares every result. Above a statement, {@code --
 * session b} or {@code -- session c} selects another session than the first, and {@code -- blocks} says that it waits for a
 * lock; its result is read before its session's next statement.
 */
class RowLockingTest {
    @AutoClose
    private final TestDatabase db = TestDatabase.create();

    @ParameterizedTest
    @ValueSource(
            strings = {"locking_reads", "concurrent_writes", "rechecked_writes", "rechecked_writes_17", "rechecked_rows"
            })
    void interleavingsMatchPostgres(String script) throws IOException {
        assumeTrue(!script.endsWith("_17")
                || Integer.parseInt(db.queryColumnOn(db.cluster().coordinator(), "SHOW server_version_num")
                                .getFirst())
                        >= 170_000);
        List<SqlCase> statements;
        try (var in = getClass().getResourceAsStream("/interleavings/" + script + ".sql")) {
            statements = SqlCase.split(new String(in.readAllBytes(), StandardCharsets.UTF_8));
        }
        List<DifferentialSession> sessions =
                List.of(db.session(), db.newSession(Frontend.DRIVER), db.newSession(Frontend.PROXY_SIMPLE));
        List<Server> cluster = Stream.concat(Stream.of(db.cluster().coordinator()), db.cluster().workers().stream())
                .toList();
        List<SqlCase> compared = statements.stream()
                .filter(statement -> !statement.isShardedOnly())
                .toList();

        var expected = runScript(
                compared,
                sessions.stream().map(DifferentialSession::oracle).toList(),
                List.of(db.cluster().oracle()));
        var actual = runScript(
                statements, sessions.stream().map(DifferentialSession::shoal).toList(), cluster);

        List<String> differences = new ArrayList<>();
        for (SqlCase statement : statements) {
            StatementResult result = actual.get(statement).join();
            StatementResult reference =
                    expected.getOrDefault(statement, actual.get(statement)).join();
            assertThat(reference instanceof StatementResult.Failure)
                    .as("line %d: %s", statement.line(), reference.describe())
                    .isEqualTo(statement.annotations().contains("-- fails"));
            result.findDifference(reference, 0)
                    .ifPresent(difference -> differences.add("line " + statement.line() + ": " + difference));
        }
        assertThat(differences).isEmpty();
    }

    private Map<SqlCase, CompletableFuture<StatementResult>> runScript(
            List<SqlCase> statements, List<Connection> connections, List<Server> servers) {
        Map<SqlCase, CompletableFuture<StatementResult>> results = new HashMap<>();
        Map<Connection, CompletableFuture<StatementResult>> running = new HashMap<>();
        for (SqlCase statement : statements) {
            String notes = statement.annotations();
            Connection connection =
                    connections.get(notes.contains("-- session b") ? 1 : notes.contains("-- session c") ? 2 : 0);
            Optional.ofNullable(running.get(connection)).ifPresent(CompletableFuture::join);
            var result = CompletableFuture.supplyAsync(
                    () -> StatementResult.executeStatement(statement, connection), Thread.ofVirtual()::start);
            results.put(statement, result);
            running.put(connection, result);
            if (notes.contains("-- blocks")) {
                Await.waitUntil(
                        "line " + statement.line() + " waits for a lock",
                        () -> result.isDone() || servers.stream().anyMatch(this::hasLockWait));
                assertThat(result)
                        .as("line %d waits for a lock", statement.line())
                        .isNotDone();
            } else {
                result.join();
            }
        }
        return results;
    }

    private boolean hasLockWait(Server server) {
        String sql =
                "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event IN ('transactionid', 'tuple')";
        return !db.queryColumnOn(server, sql).isEmpty();
    }
}
