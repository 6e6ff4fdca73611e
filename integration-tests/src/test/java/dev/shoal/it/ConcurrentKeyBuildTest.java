package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.Pause;
import dev.shoal.it.fixture.ShoalCommand;
import dev.shoal.it.fixture.TestDatabase;
import java.io.IOException;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** CREATE UNIQUE INDEX CONCURRENTLY for a key that lacks the distribution column. */
class ConcurrentKeyBuildTest {
    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    @Test
    void writersGoOnWhileTheBuildWaitsForALockedRow() throws IOException {
        DifferentialSession holder = db.newSession(Frontend.PROXY);
        DifferentialSession writer = db.newSession(Frontend.PROXY);
        writer.execute(
                "CREATE TABLE ticket (tenant int, code int, note text)",
                "SELECT create_distributed_table('ticket', 'tenant', shard_count => 2)",
                "INSERT INTO ticket SELECT g, g FROM generate_series(1, 40) g");

        try (Pause pause = new Pause()) {
            Future<?> build = pause.runUntilFaultPoint(
                    "ddl.key-maintained",
                    db.newSession(Frontend.PROXY),
                    "CREATE UNIQUE INDEX CONCURRENTLY by_code ON ticket (code)");
            assertThat(writer.queryColumn("SELECT tenant FROM ticket WHERE code = 7"))
                    .containsExactly("7");
            holder.execute(
                    "BEGIN", "UPDATE ticket SET note = 'held' WHERE code = 1", "DELETE FROM ticket WHERE code = 2");
            pause.resume();
            for (int code = 3; code <= 12; code++) {
                writer.execute(
                        "DELETE FROM ticket WHERE code = " + code,
                        "INSERT INTO ticket VALUES (" + (code + 1) + ", " + code + ")",
                        "UPDATE ticket SET code = -code WHERE code = " + (code + 10),
                        "UPDATE ticket SET tenant = tenant + 1 WHERE code = " + (code + 20));
            }
            assertThat(build).isNotDone();
            holder.execute("COMMIT");
            pause.finish(build);
        }

        writer.assertFails("23505", "INSERT INTO ticket VALUES (3, 1)");
        writer.execute("INSERT INTO ticket VALUES (3, 2), (3, 13)");
        assertThat(writer.queryText("EXPLAIN SELECT * FROM ticket WHERE code = 7"))
                .contains("on 1 of");
        assertThat(ShoalCommand.inspect("check", db).output()).contains("Faults: 0.");
    }

    private static DifferentialSession createFilledTable(String table) {
        DifferentialSession session = db.newSession(Frontend.PROXY);
        session.execute(
                "CREATE TABLE " + table + " (tenant int, code int, serial int, position int)",
                "SELECT create_distributed_table('" + table + "', 'tenant', shard_count => 2)",
                "INSERT INTO " + table + " SELECT g, g, g, g FROM generate_series(1, 8) g");
        return session;
    }

    /** A query for a key without an entry still runs on one shard, which may hold its row. */
    private static void assertFindsEachRow(DifferentialSession session, String table, String column) {
        for (int value = 1; value <= 8; value++) {
            assertThat(session.queryColumn("SELECT tenant FROM " + table + " WHERE " + column + " = " + value))
                    .containsExactly(Integer.toString(value));
        }
    }

    @Test
    void aSnapshotOlderThanAKeyFindsItsRows() {
        DifferentialSession owner = createFilledTable("coupon");
        DifferentialSession reader = db.newSession(Frontend.PROXY);
        String[] takeSnapshot = {"BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT 1"};
        try (Pause pause = new Pause()) {
            Future<?> build = pause.runUntilFaultPoint(
                    "ddl.key-maintained", owner, "CREATE UNIQUE INDEX CONCURRENTLY ON coupon (code)");
            reader.execute(takeSnapshot);
            pause.finish(build);
        }
        assertFindsEachRow(reader, "coupon", "code");
        reader.execute("COMMIT");

        reader.execute(takeSnapshot);
        owner.execute("ALTER TABLE coupon ADD UNIQUE (serial), ADD UNIQUE (position) DEFERRABLE");
        assertFindsEachRow(reader, "coupon", "serial");
        reader.assertFails("40001", "UPDATE coupon SET position = 99 WHERE tenant = 7");
        reader.execute("ROLLBACK");
    }

    @Test
    void anIncompleteKeyIsNeitherRenamedNorEmptied() {
        DifferentialSession owner = createFilledTable("voucher");
        try (Pause pause = new Pause()) {
            Future<?> build = pause.runUntilFaultPoint(
                    "ddl.key-filled",
                    db.newSession(Frontend.PROXY),
                    "CREATE UNIQUE INDEX CONCURRENTLY ON voucher (code)");
            String workingName = owner.queryValue("SELECT indexname FROM pg_indexes WHERE tablename = 'voucher'");
            assertThat(owner.assertRefused("ALTER INDEX " + workingName + " RENAME TO voucher_key"))
                    .contains("has not finished");
            owner.execute("SELECT rebuild_global_keys('voucher')");
            pause.finish(build);
        }
        owner.assertFails("23505", "INSERT INTO voucher VALUES (3, 1)");
        assertFindsEachRow(owner, "voucher", "code");
    }

    @Test
    void aBuildDoesNotFinishTheIndexOfASecondRun() {
        DifferentialSession first = createFilledTable("permit");
        DifferentialSession second = db.newSession(Frontend.PROXY);
        String statement = "CREATE UNIQUE INDEX CONCURRENTLY IF NOT EXISTS permit_code ON permit (code)";
        try (Pause firstPause = new Pause();
                Pause secondPause = new Pause()) {
            Future<?> firstBuild = firstPause.runUntilFaultPoint("ddl.key-filled", first, statement);
            Future<?> secondBuild = secondPause.runUntilFaultPoint("ddl.key-maintained", second, statement);
            assertThatThrownBy(() -> firstPause.finish(firstBuild)).hasStackTraceContaining("while it");
            secondPause.finish(secondBuild);
        }
        assertFindsEachRow(first, "permit", "code");
    }
}
