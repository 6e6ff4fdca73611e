package dev.shoal.it;

import static java.net.http.HttpResponse.BodyHandlers.ofString;
import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.it.fixture.TestRouter;
import dev.shoal.local.Ports;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The views and functions that look inside the workers, and the proxy's metrics. */
class MonitoringTest {
    @AutoClose
    private static final TestDatabase db = TestDatabase.create();

    private final DifferentialSession owner = db.session();

    @BeforeAll
    static void createTables() {
        db.run("""
                SET citus.shard_count = 4;
                CREATE TABLE items (id int PRIMARY KEY, n int);
                CREATE TABLE plain (id int);
                SELECT create_distributed_table('items', 'id');
                INSERT INTO items SELECT g, g FROM generate_series(1, 2000) g;
                CREATE ROLE onlooker LOGIN PASSWORD 'onlooker'""");
    }

    @ParameterizedTest
    @CsvSource({"relation, items", "table, items", "total_relation, items", "relation, items_pkey"})
    void sizesAreTheSumOverTheShards(String kind, String relation) {
        long expected = db.cluster().workers().stream()
                .flatMap(worker -> db
                        .queryColumnOn(
                                worker,
                                "SELECT pg_%s_size(oid) FROM pg_class WHERE relname = '%s'".formatted(kind, relation))
                        .stream())
                .mapToLong(Long::parseLong)
                .sum();
        assertThat(expected).isPositive();
        for (Frontend frontend : Frontend.values()) {
            assertThat(db.session(frontend)
                            .queryValue("SELECT citus_%s_size(oid) FROM pg_class WHERE relname = '%s'"
                                    .formatted(kind, relation)))
                    .isEqualTo(Long.toString(expected));
        }
    }

    @Test
    void sizesSeeTheTransactionsOwnWork() {
        assertThat(owner.queryValue("SELECT sum(shard_size) = citus_total_relation_size('items') FROM citus_shards"))
                .isEqualTo("t");
        owner.execute("BEGIN", "TRUNCATE items");
        assertThat(owner.queryValue("SELECT citus_relation_size('items')")).isEqualTo("0");
        owner.execute("ROLLBACK");
        owner.execute("CREATE TEMP TABLE kept AS SELECT shard_size FROM citus_shards", "BEGIN READ ONLY");
        assertThat(owner.queryValue("SELECT sum(shard_size) = citus_total_relation_size('items') FROM kept"))
                .isEqualTo("t");
        owner.execute("COMMIT");
        owner.assertFails("42P16", "SELECT citus_table_size('plain')");
    }

    @Test
    void aCommandRunsOncePerCallOnEachWorker() {
        assertThat(owner.queryColumn("SELECT result FROM run_command_on_workers('CREATE TABLE runs AS SELECT 0 AS n')"))
                .containsExactly("SELECT 1", "SELECT 1");
        assertThat(owner.queryColumn("""
                SELECT result FROM generate_series(1, 3) g,
                    run_command_on_workers('UPDATE runs SET n = n + 1 RETURNING n' || repeat('', g), false) ORDER BY 1""")).containsExactly("1", "1", "2", "2", "3", "3");
        assertThat(owner.queryRows("SELECT DISTINCT success, result FROM run_command_on_workers('SELECT 1/0')"))
                .containsExactly(List.of("f", "ERROR:  division by zero"));
        assertThat(owner.queryColumn("SELECT result = nodeport::text FROM run_command_on_workers('SHOW port')"))
                .containsExactly("t", "t");
        owner.assertRefused("SELECT * FROM run_command_on_workers('SELECT ' || random())");
        owner.execute("SET statement_timeout = 500");
        owner.assertFails("57014", "SELECT * FROM run_command_on_workers('SELECT pg_sleep(600)')");
        owner.execute("RESET statement_timeout");
    }

    @Test
    void aLockWaitOnAWorkerShowsWithBothStatements() {
        DifferentialSession holder = db.newSession(Frontend.PROXY);
        DifferentialSession waiter = db.newSession(Frontend.DRIVER);
        holder.execute("BEGIN", "DELETE FROM items WHERE id = 1");
        CompletableFuture<?> waiting =
                CompletableFuture.runAsync(() -> waiter.execute("UPDATE items SET n = n WHERE id = 1"));
        Await.waitUntil(
                "the wait shows",
                () -> !owner.queryRows("SELECT * FROM citus_lock_waits").isEmpty());
        assertThat(owner.queryRows("""
                SELECT left(blocked_statement, 6), left(current_statement_in_blocking_process, 6), wait_event_type, is_worker_query
                FROM citus_lock_waits JOIN citus_stat_activity ON global_pid = waiting_gpid""")).containsExactly(List.of("UPDATE", "DELETE", "Lock", "t"));
        assertThat(onlooker()
                        .queryColumn("SELECT DISTINCT query FROM citus_stat_activity WHERE usename <> current_user"))
                .containsExactly("<insufficient privilege>");
        holder.execute("ROLLBACK");
        waiting.join();
    }

    @Test
    void lookingInsideDoesNotWaitForDdl() {
        DifferentialSession holder = db.newSession(Frontend.PROXY);
        holder.execute("BEGIN", "CREATE TYPE pending AS ENUM ()");
        assertThat(owner.queryColumn("SELECT DISTINCT nodeid FROM citus_stat_activity ORDER BY 1"))
                .containsExactly("0", "1", "2");
        assertThat(owner.queryColumn("SELECT result FROM citus_check_cluster_node_health()"))
                .containsExactly("t", "t", "t", "t");
        assertThat(owner.queryRows(
                        "SELECT FROM citus_rebalance_status(), get_rebalance_progress(), citus_table_size('items')"))
                .isEmpty();
        holder.execute("ROLLBACK");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "citus_table_size('items')",
                "run_command_on_workers('SELECT 1')",
                "rebalance_table_shards()",
                "citus_rebalance_start()",
                "citus_rebalance_stop()",
                "citus_move_shard_placement(102008, 1, 2)",
                "isolate_tenant_to_new_shard('items', 1)",
                "citus_update_node(1, '127.0.0.1', 1)",
                "citus_drain_node(nodename, nodeport) FROM pg_dist_node",
                "citus_remove_node(nodename, nodeport) FROM pg_dist_node"
            })
    void functionsCheckTheirCaller(String call) {
        try (DifferentialSession onlooker = onlooker()) {
            onlooker.assertFails("42501", "SELECT " + call);
        }
    }

    private static DifferentialSession onlooker() {
        return db.newSession(db.login(Frontend.PROXY).as("onlooker", "onlooker"));
    }

    @Test
    void theProxyServesMetricsAndHealth() throws Exception {
        int port = Ports.freeRun(1);
        try (TestRouter router = db.startRouter("--metrics", Integer.toString(port));
                DifferentialSession client = db.newSession(router.login());
                HttpClient http = HttpClient.newHttpClient()) {
            client.execute("UPDATE items SET n = n WHERE id = 2", "UPDATE items SET n = n WHERE id = 3");
            client.assertFails("22012", "SELECT n / 0 FROM items");
            assertThat(get(http, port, "/metrics").body().lines())
                    .contains(
                            "shoal_statements_seconds_count{command=\"UPDATE\"} 2",
                            "shoal_errors_total{class=\"22\"} 1.0",
                            "shoal_clients 1.0");
            assertThat(get(http, port, "/health").body().lines()).hasSize(4).startsWith("ok");
            assertThat(get(http, port, "/other").statusCode()).isEqualTo(404);
        }
    }

    private static HttpResponse<String> get(HttpClient http, int port, String path) throws Exception {
        return http.send(
                HttpRequest.newBuilder(URI.create("http://" + Ports.LOOPBACK + ":" + port + path))
                        .build(),
                ofString());
    }
}
