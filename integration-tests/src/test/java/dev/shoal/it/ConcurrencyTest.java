package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.client.Jdbc;
import dev.shoal.local.client.Login;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Sessions side by side on two routers: the proxy and the driver each have their own catalog and pools. */
class ConcurrencyTest {
    @AutoClose
    private static final TestDatabase db = TestDatabase.create();

    private static String onFirst;
    private static String onSecond;

    @BeforeAll
    static void findKeys() {
        accounts("probe");
        String idOn = "SELECT min(g) FROM generate_series(1, 20) g JOIN citus_shards"
                + " ON shardid = get_shard_id_for_distribution_column('probe', g) WHERE nodeport = ";
        onFirst = db.session().queryValue(idOn + db.cluster().worker(1).port());
        onSecond = db.session().queryValue(idOn + db.cluster().worker(2).port());
    }

    private static void accounts(String table) {
        db.session()
                .execute(
                        "SET citus.shard_count = 4",
                        "CREATE TABLE " + table + " (id int PRIMARY KEY, v int)",
                        "SELECT create_distributed_table('" + table + "', 'id')",
                        "INSERT INTO " + table + " SELECT g, 100 FROM generate_series(1, 20) g");
    }

    private static CompletableFuture<SQLException> inBackground(ThrowingCallable work) {
        return CompletableFuture.supplyAsync(
                () -> catchThrowableOfType(SQLException.class, work), Thread.ofVirtual()::start);
    }

    private static void awaitLockWait() {
        Await.waitUntil(
                "a statement waits for a lock",
                () -> db.cluster().workers().stream()
                        .anyMatch(worker -> !db.queryColumnOn(worker, "SELECT pid FROM pg_locks WHERE NOT granted")
                                .isEmpty()));
    }

    @Test
    void noReadSeesHalfATransfer() throws SQLException {
        accounts("bank");
        AtomicBoolean done = new AtomicBoolean();
        Login proxy = db.login(Frontend.PROXY);
        var transfers = inBackground(() -> {
            try (Connection writer = proxy.connect()) {
                while (!done.get()) {
                    Jdbc.execute(
                            writer,
                            "BEGIN",
                            "UPDATE bank SET v = v - 7 WHERE id = " + onFirst,
                            "UPDATE bank SET v = v + 7 WHERE id = " + onSecond,
                            "COMMIT");
                }
            }
        });
        DifferentialSession reader = db.newSession(Frontend.DRIVER);
        String twoSteps = "SELECT (SELECT sum(v) FROM bank WHERE id = " + onFirst
                + ") + (SELECT sum(v) FROM bank WHERE id <> " + onFirst + ")";
        String other = Stream.of("17", "18", "19")
                .filter(id -> !id.equals(onFirst) && !id.equals(onSecond))
                .findFirst()
                .orElseThrow();
        Set<String> sums = new TreeSet<>();
        for (int i = 0; i < 100; i++) {
            reader.execute("SET citus.max_tasks_per_worker = " + (1 + i % 2));
            sums.add("one step: " + reader.queryValue("SELECT sum(v) FROM bank"));
            sums.add("two steps: " + reader.queryValue(twoSteps));
            reader.execute("BEGIN", "UPDATE bank SET v = v WHERE id = " + other);
            sums.add("one step after a write: " + reader.queryValue("SELECT sum(v) FROM bank"));
            sums.add("two steps after a write: " + reader.queryValue(twoSteps));
            reader.execute("COMMIT", "BEGIN ISOLATION LEVEL REPEATABLE READ");
            int one = Integer.parseInt(reader.queryValue("SELECT v FROM bank WHERE id = " + onFirst));
            sums.add("two statements: "
                    + reader.queryValue("SELECT sum(v) + " + one + " FROM bank WHERE id <> " + onFirst));
            reader.execute("COMMIT");
        }
        done.set(true);

        assertThat((Throwable) transfers.join()).isNull();
        assertThat(sums).hasSize(5).allMatch(sum -> sum.endsWith(": 2000"));
        assertThat(reader.queryValue("SELECT v FROM bank WHERE id = " + onFirst))
                .isNotEqualTo("100");
    }

    @Test
    void repeatableReadTakesEverySnapshotAtItsFirstQuery() {
        accounts("frozen");
        DifferentialSession reader = db.newSession(Frontend.DRIVER);
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT 1");

        db.session().execute("UPDATE frozen SET v = 0", "CREATE INDEX ON probe (v)");

        assertThat(reader.queryValue("SELECT sum(v) FROM frozen")).isEqualTo("2000");
        reader.assertFails("40001", "UPDATE frozen SET v = 1 WHERE id = 1");
        reader.execute("ROLLBACK");
    }

    @Test
    void aDeadlockAcrossWorkersAndRoutersHasOneVictim() {
        accounts("knot");
        DifferentialSession older = db.newSession(Frontend.PROXY);
        DifferentialSession younger = db.newSession(Frontend.DRIVER);
        older.execute("BEGIN", "UPDATE knot SET v = 1 WHERE id = " + onFirst);
        younger.execute("BEGIN", "UPDATE knot SET v = 2 WHERE id = " + onSecond);

        var first = inBackground(
                () -> Jdbc.execute(older.shoal(), "UPDATE knot SET v = 1 WHERE id = " + onSecond, "COMMIT"));
        var second = inBackground(
                () -> Jdbc.execute(younger.shoal(), "UPDATE knot SET v = 2 WHERE id = " + onFirst, "COMMIT"));

        assertThat(Stream.of(first.join(), second.join())
                        .filter(Objects::nonNull)
                        .map(SQLException::getSQLState))
                .containsExactly("40P01");
        assertThat(db.session().queryValue("SELECT count(DISTINCT v) FROM knot WHERE v < 100"))
                .isEqualTo("1");
    }

    @Test
    void wholeTableUpdatesQueueAsOnOneServer() {
        accounts("busy");
        Login proxy = db.login(Frontend.PROXY);
        var writers = Stream.generate(() -> inBackground(() -> {
                    try (Connection writer = proxy.connect()) {
                        for (int i = 0; i < 10; i++) {
                            Jdbc.execute(
                                    writer,
                                    "UPDATE busy SET v = v + 1 WHERE id IN (" + onFirst + ", " + onSecond + ")");
                        }
                    }
                }))
                .limit(4)
                .toList();

        assertThat(writers.stream().map(CompletableFuture::join)).containsOnlyNulls();
        assertThat(db.session().queryValue("SELECT sum(v) FROM busy")).isEqualTo("2080");
    }

    @Test
    void serializableIsKeptOnOneWorkerAndRefusedOnTwo() {
        accounts("serial");
        DifferentialSession session = db.newSession(Frontend.PROXY);
        session.execute(
                "BEGIN ISOLATION LEVEL SERIALIZABLE", "UPDATE serial SET v = 1 WHERE id = " + onFirst, "COMMIT");
        session.execute("BEGIN ISOLATION LEVEL SERIALIZABLE", "SELECT v FROM serial WHERE id = " + onFirst);

        assertThat(session.assertRefused("SELECT v FROM serial WHERE id = " + onSecond))
                .contains("REPEATABLE READ");
    }

    @Test
    void anotherRoutersDdlIsNeverMissed() {
        DifferentialSession other = db.newSession(Frontend.DRIVER);
        db.session().execute("CREATE TABLE moving (id int, v int)", "INSERT INTO moving VALUES (1, 2), (2, 1)");
        assertThat(other.queryValue("SELECT v FROM moving WHERE id = 1")).isEqualTo("2");

        db.session().execute("SELECT create_distributed_table('moving', 'id')");
        assertThat(other.queryValue("SELECT v FROM moving WHERE id = 1")).isEqualTo("2");

        for (int i = 3; i < 12; i++) {
            db.session()
                    .execute(
                            "DROP TABLE moving",
                            "CREATE TABLE moving (id int, v int)",
                            "SELECT create_distributed_table('moving', '" + (i % 2 == 0 ? "id" : "v") + "')",
                            "INSERT INTO moving VALUES (1, " + i + ")");
            assertThat(other.queryValue("SELECT v FROM moving WHERE id = 1")).isEqualTo("" + i);
        }
    }

    @Test
    void aStatementThatWaitsForDdlRunsUnderTheNewSchemaAndKeepsItsTransaction() {
        accounts("altered");
        accounts("beside");
        DifferentialSession migration = db.newSession(Frontend.PROXY);
        DifferentialSession client = db.newSession(Frontend.DRIVER);
        client.execute("SELECT * FROM altered WHERE id = 1", "BEGIN", "UPDATE beside SET v = 7");
        migration.execute("BEGIN", "ALTER TABLE altered ADD note text DEFAULT 'new'");

        var rows = CompletableFuture.supplyAsync(() -> client.queryRows("SELECT * FROM altered WHERE id = 1"));
        awaitLockWait();
        migration.execute("COMMIT");

        assertThat(rows.join()).containsExactly(List.of("1", "100", "new"));
        client.execute("COMMIT");
        assertThat(db.session().queryValue("SELECT sum(v) FROM beside")).isEqualTo("140");
    }

    @Test
    void aPreparedStatementSurvivesAChangeOfItsResult() throws SQLException {
        accounts("grown");
        try (Connection client =
                        db.login(Frontend.DRIVER).with("prepareThreshold", "1").connect();
                PreparedStatement select = client.prepareStatement("SELECT * FROM grown WHERE id = ?")) {
            select.setInt(1, 3);
            assertThat(Jdbc.rows(select.executeQuery())).containsExactly(List.of("3", "100"));

            db.session().execute("ALTER TABLE grown ADD w int DEFAULT 5");

            assertThat(Jdbc.rows(select.executeQuery())).containsExactly(List.of("3", "100", "5"));
        }
    }
}
