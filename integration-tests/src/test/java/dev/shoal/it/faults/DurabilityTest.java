package dev.shoal.it.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.it.fixture.Unchecked;
import dev.shoal.local.Server;
import dev.shoal.local.client.Jdbc;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a crash of one server may lose. No background process flushes WAL here, so only commits do. */
class DurabilityTest {
    private static final Cluster cluster = Cluster.start(
            2, Map.of("wal_writer_delay", "10s", "wal_writer_flush_after", "1GB", "bgwriter_lru_maxpages", "0"));

    @AutoClose
    private final TestDatabase db = cluster.newDatabase();

    @AfterAll
    static void stopCluster() {
        cluster.close();
    }

    /** @param format has the position of the INSERT in its transaction */
    @ParameterizedTest
    @ValueSource(strings = {"%s", "BEGIN; SELECT 1; %s; COMMIT", "SET synchronous_commit = off; %s"})
    void sequenceValuesOfCommittedRowsSurviveCoordinatorCrash(String format) throws Exception {
        String insert = "INSERT INTO item (key) VALUES (1)";
        try (Connection uncommitted = connect();
                Connection committing = connect()) {
            createTable(committing, "TABLE item (key int, id bigserial)");
            Jdbc.execute(uncommitted, "BEGIN", insert);
            for (int i = 0; i < 10; i++) {
                Jdbc.execute(committing, format.formatted(insert).split("; "));
            }
            restartAfterCrash(cluster.coordinator());
        }
        try (Connection client = connect()) {
            assertThat(Jdbc.value(
                            client, "SELECT count(*) || ' ' || (max(id) < (SELECT nextval('item_id_seq'))) FROM item"))
                    .isEqualTo("10 true");
        }
    }

    /** The earlier draw of another transaction has written the sequence's WAL record, which no commit then flushes. */
    @ParameterizedTest
    @ValueSource(strings = {"SELECT", "BEGIN"})
    void valueOfNextvalIsDurableBeforeItsClientHasIt(String preamble) throws Exception {
        String drawnValue;
        try (Connection uncommitted = cluster.superuser(cluster.coordinator())
                        .inDatabase(db.name())
                        .connect();
                Connection client = connect()) {
            Jdbc.execute(client, "CREATE SEQUENCE counter");
            Jdbc.execute(uncommitted, "BEGIN", "SELECT nextval('counter')");
            Jdbc.execute(client, preamble);
            drawnValue = Jdbc.value(client, "SELECT nextval('counter')");
            restartAfterCrash(cluster.coordinator());
        }
        assertThat(queryWhenReachable("SELECT nextval('counter') > " + drawnValue))
                .isEqualTo("t");
    }

    @Test
    void commitFailsWhileCrashedCoordinatorMayReissueAValue() throws Exception {
        try (Connection uncommitted = connect();
                Connection client = connect()) {
            createTable(client, "TABLE item (key int)");
            Jdbc.execute(client, "CREATE TABLE draft (id serial)", "INSERT INTO item VALUES (0)");
            Jdbc.execute(uncommitted, "BEGIN");
            String drawnValue = Jdbc.value(uncommitted, "INSERT INTO draft DEFAULT VALUES RETURNING id");
            cluster.coordinator().kill();
            try {
                assertThatThrownBy(() -> Jdbc.execute(client, "INSERT INTO item VALUES (" + drawnValue + ")"))
                        .hasMessageContaining("could not flush the WAL");
            } finally {
                cluster.coordinator().start();
            }
        }
        assertThat(queryWhenReachable("SELECT count(*) FROM item")).isEqualTo("1");
    }

    @Test
    void synchronousCommitMakesEarlierCommitsOnOtherWorkersDurable() throws Exception {
        try (Connection client = connect()) {
            createTable(client, "TABLE item (key int)");
            Jdbc.execute(client, "SET synchronous_commit = off");
            for (int key = 1; key <= 40; key++) {
                Jdbc.execute(client, "INSERT INTO item VALUES (" + key + ")");
            }
            Jdbc.execute(client, "RESET synchronous_commit", "INSERT INTO item VALUES (41)");
        }
        restartAfterCrash(cluster.worker(1));
        restartAfterCrash(cluster.worker(2));

        assertThat(queryWhenReachable("SELECT count(*) FROM item")).isEqualTo("41");
    }

    @Test
    void failedSequenceFlushFailsCommitsUntilItSucceeds() throws Exception {
        String insert = "INSERT INTO item VALUES (1)";
        try (Connection client = connect();
                Connection coordinator = cluster.superuser(cluster.coordinator())
                        .inDatabase(db.name())
                        .connect()) {
            createTable(client, "TABLE item (key int)");
            Jdbc.execute(
                    client, "CREATE TABLE draft (id serial)", "BEGIN", "INSERT INTO draft DEFAULT VALUES", "ROLLBACK");
            Jdbc.execute(coordinator, "ALTER FUNCTION shoal.flush_wal RENAME TO disabled_flush_wal");
            for (int attempt = 0; attempt < 2; attempt++) {
                assertThatThrownBy(() -> Jdbc.execute(client, insert))
                        .hasMessageContainingAll("could not flush the WAL", "flush_wal");
            }
            Jdbc.execute(coordinator, "ALTER FUNCTION shoal.disabled_flush_wal RENAME TO flush_wal");
            Jdbc.execute(client, insert);

            assertThat(Jdbc.value(client, "SELECT count(*) FROM item")).isEqualTo("1");
        }
    }

    /** No standby ever connects, so a step that waits for one shows as SyncRep. */
    @Test
    void twoPhaseCommitWaitsForStandbysUnderLocalCommit() throws Exception {
        try (Connection client = connect()) {
            createTable(client, "TABLE item (key int)");
            Jdbc.execute(
                    client,
                    "SET synchronous_commit = local",
                    "BEGIN",
                    "INSERT INTO item SELECT generate_series(1, 40)");
            for (Server worker : cluster.workers()) {
                setSynchronousStandby(worker, "absent");
            }
            var commit = CompletableFuture.runAsync(
                    () -> Unchecked.run(() -> Jdbc.execute(client, "COMMIT")), Thread.ofPlatform()::start);
            for (Server worker : cluster.workers()) {
                String waiting =
                        "SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND query ~ '^(PREPARE T|COMMIT$)'";
                Await.waitUntil(
                        "the worker waits for its standby",
                        () -> !db.queryColumnOn(worker, waiting).isEmpty());
                setSynchronousStandby(worker, "");
            }
            commit.join();
            assertThat(Jdbc.value(client, "SELECT count(*) FROM item")).isEqualTo("40");
        }
    }

    @Test
    void workerCrashEmptiesUnloggedTablesEverywhere() throws Exception {
        try (Connection client = connect()) {
            createTable(client, "UNLOGGED TABLE item (key int)");
            Jdbc.execute(
                    client,
                    "CREATE UNLOGGED TABLE label (key int)",
                    "SELECT create_reference_table('label')",
                    "INSERT INTO label VALUES (1)",
                    "INSERT INTO item SELECT generate_series(1, 40)");
        }
        restartAfterCrash(cluster.worker(2));

        assertThat(queryWhenReachable("SELECT count(*) FROM item")).isEqualTo("0");
        assertThat(db.queryColumnOn(cluster.worker(1), "SELECT key FROM label")).isEmpty();
        try (Connection client = connect()) {
            Jdbc.execute(client, "INSERT INTO item SELECT generate_series(1, 40)");
            assertThat(Jdbc.value(client, "SELECT count(*) + (SELECT count(*) FROM label) FROM item"))
                    .isEqualTo("40");
        }
    }

    private static void setSynchronousStandby(Server worker, String name) throws SQLException {
        try (Connection superuser = cluster.superuser(worker).connect()) {
            Jdbc.execute(
                    superuser,
                    "ALTER SYSTEM SET synchronous_standby_names = '" + name + "'",
                    "SELECT pg_reload_conf()");
            // The checkpointer turns the waits on and off, and reads its configuration before it runs a checkpoint.
            Await.waitUntil(
                    "the setting is loaded",
                    () -> Jdbc.value(superuser, "SHOW synchronous_standby_names")
                            .equals(name));
            Jdbc.execute(superuser, "CHECKPOINT");
        }
    }

    private Connection connect() throws SQLException {
        return db.login(Frontend.PROXY).connect();
    }

    private static void createTable(Connection client, String definition) throws SQLException {
        Jdbc.execute(
                client, "CREATE " + definition, "SELECT create_distributed_table('item', 'key', shard_count => 4)");
    }

    private void restartAfterCrash(Server server) throws IOException {
        server.kill();
        server.start();
        queryWhenReachable("SELECT 1");
    }

    /** The pool notices a restart at the first failure of a connection. */
    private String queryWhenReachable(String query) {
        AtomicReference<String> value = new AtomicReference<>();
        Await.waitUntil("the router has noticed the restart", () -> {
            try (Connection client = connect()) {
                value.set(Jdbc.value(client, query));
                return true;
            } catch (SQLException e) {
                assertThat(e.getSQLState()).as(e.getMessage()).startsWith("08");
                return false;
            }
        });
        return value.get();
    }
}
