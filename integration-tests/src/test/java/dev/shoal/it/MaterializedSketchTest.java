package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Most counts here are small enough for a sketch to be exact, so PostgreSQL is the oracle. */
class MaterializedSketchTest {
    private static final String COUNT = "SELECT count(DISTINCT visitor) FROM visits";
    private static final int SHARDS = 4;

    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    private final DifferentialSession session = approximate(db.session());

    @BeforeEach
    void load() {
        db.run("""
                CREATE TYPE tier AS ENUM ('free', 'paid');
                CREATE TABLE visits (id int PRIMARY KEY, site int, plan tier, price numeric, visitor int, at timestamptz);
                SELECT create_distributed_table('visits', 'id', shard_count => 4);
                INSERT INTO visits
                SELECT g, nullif(g % 5, 0), (enum_range(NULL::tier))[g % 3 + 1], round(1, g % 2),
                       CASE WHEN g % 5 <> 4 THEN g % 101 END, '2024-01-01'
                FROM generate_series(1, 1000) g""");
        session.execute("SELECT create_distinct_sketch('visits', 'visitor')");
    }

    @AfterEach
    void drop() {
        db.run("DROP TABLE visits; DROP TYPE tier");
    }

    @Test
    void insertsKeepTheSketchCurrent() {
        assertReads(SHARDS, COUNT);
        db.run("""
                INSERT INTO visits (id, visitor) VALUES (2001, 500);
                INSERT INTO visits (id, visitor) SELECT 3000 + g, 600 + g FROM generate_series(1, 50) g;
                INSERT INTO visits (id, visitor) VALUES (1, 700), (2002, 701) ON CONFLICT DO NOTHING;
                BEGIN; INSERT INTO visits (id, visitor) VALUES (2003, 702); ROLLBACK;
                UPDATE visits SET visitor = 0 WHERE site = 77""");
        assertReads(SHARDS, "SELECT count(DISTINCT V.\"visitor\") AS n FROM visits v");
    }

    @Test
    void changedShardIsScannedUntilAQueryRebuildsIt() {
        db.run("UPDATE visits SET visitor = 900 WHERE id = 1");
        assertReads(SHARDS - 1, COUNT);
        assertReads(SHARDS, COUNT);

        db.run("BEGIN; DELETE FROM visits WHERE visitor > 50");
        assertReads(0, COUNT);
        db.run("ROLLBACK");
        assertReads(SHARDS, COUNT);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "DELETE FROM visits WHERE visitor > 50",
                "TRUNCATE visits; INSERT INTO visits (id, visitor) VALUES (1, 1)",
                "INSERT INTO visits (id) SELECT generate_series(1, 900) ON CONFLICT (id) DO UPDATE SET visitor = 1",
                "ALTER TABLE visits ALTER visitor TYPE int USING visitor / 10",
                "ALTER TABLE visits DROP visitor; INSERT INTO visits (id) VALUES (0); ALTER TABLE visits ADD visitor int DEFAULT 3",
                "ALTER TABLE visits RENAME visitor TO former; ALTER TABLE visits RENAME site TO visitor",
                "SELECT alter_distributed_table('visits', shard_count => 4, distribution_column => 'id', colocate_with => 'none')"
            })
    void answerIsNeverStale(String change) {
        db.run(change);
        session.assertSameAsPostgres(COUNT);
        assertReads(SHARDS, COUNT);
    }

    @Test
    void movedShardRebuildsItsSketch() {
        session.execute("""
                SELECT citus_move_shard_placement(s.shardid, s.nodename, s.nodeport, n.nodename, n.nodeport)
                FROM (SELECT * FROM citus_shards WHERE table_name = 'visits'::regclass LIMIT 1) s
                JOIN (SELECT DISTINCT nodename, nodeport FROM citus_shards) n ON n.nodeport <> s.nodeport""");
        db.run("INSERT INTO visits (id, visitor) SELECT -g, 200 + g FROM generate_series(1, 40) g");
        assertReads(SHARDS - 1, COUNT);
        assertReads(SHARDS, COUNT);
    }

    @Test
    void sketchesAreReadBesideOtherAggregates() {
        session.execute("SELECT create_distinct_sketch('visits', 'visitor', 'site, plan')");
        String totals = "SELECT count(DISTINCT visitor), count(*), sum(id), avg(visitor), max(ARRAY[id]) FROM visits";
        assertReads(SHARDS, totals);
        assertReads(SHARDS, totals + " WHERE site = 99");
        db.run("UPDATE visits SET visitor = 900 WHERE id = 1");
        assertReads(SHARDS - 1, totals + " GROUP BY ROLLUP (plan, site)");
        assertReads(SHARDS, totals + " WHERE site > 1 GROUP BY site");
    }

    @Test
    void partitionedTableHasOneSketchOfAllItsPartitions() {
        String count = "SELECT count(DISTINCT visitor) FROM hits";
        db.run("""
                CREATE TABLE hits (id int, day int, visitor int) PARTITION BY RANGE (day);
                CREATE TABLE hits_1 PARTITION OF hits FOR VALUES FROM (1) TO (2);
                SELECT create_distributed_table('hits', 'id', shard_count => 4);
                INSERT INTO hits SELECT g, 1, g FROM generate_series(1, 20) g""");
        session.execute("SELECT create_distinct_sketch('hits', 'visitor')");
        db.run("INSERT INTO hits VALUES (1, 1, 101); INSERT INTO hits_1 VALUES (2, 1, 102)");
        assertReads(SHARDS, count);
        assertScans("SELECT count(DISTINCT visitor) FROM ONLY hits");

        for (String change : List.of(
                "DELETE FROM hits_1 WHERE visitor < 5",
                "CREATE TABLE hits_2 PARTITION OF hits DEFAULT; INSERT INTO hits VALUES (3, 2, 103); DROP TABLE hits_2",
                "CREATE TABLE hits_3 PARTITION OF hits DEFAULT",
                "INSERT INTO hits_3 VALUES (4, 3, 104)",
                "TRUNCATE hits_1",
                "ALTER TABLE hits DETACH PARTITION hits_3; INSERT INTO hits_3 VALUES (5, 3, 105)",
                "ALTER TABLE hits ATTACH PARTITION hits_3 DEFAULT")) {
            db.run(change);
            session.assertSameAsPostgres(count);
            assertReads(SHARDS, count);
        }
        session.execute("SELECT drop_distinct_sketch('hits')");
        assertThat(session.queryValue(
                        "SELECT count(*) FROM pg_trigger WHERE tgrelid = 'hits_3'::regclass AND tgname ~ 'sketch'"))
                .isEqualTo("0");
        db.run("DROP TABLE hits");
    }

    @Test
    void rowsWrittenThroughAParentTableAreNotMissed() {
        db.run("""
                CREATE TABLE all_visits (LIKE visits) PARTITION BY RANGE (id);
                SELECT create_distributed_table('all_visits', 'id', colocate_with => 'visits');
                ALTER TABLE all_visits ATTACH PARTITION visits DEFAULT""");
        session.assertSameAsPostgres(COUNT);
        db.run("INSERT INTO all_visits (id, visitor) VALUES (0, 999)");
        assertReads(0, COUNT);
        db.run("ALTER TABLE all_visits DETACH PARTITION visits; DROP TABLE all_visits");
        session.assertSameAsPostgres(COUNT);
        assertReads(SHARDS, COUNT);
    }

    @Test
    void sketchIsUnusedOnceItsMeaningOrItsTriggersHaveChanged() {
        db.run("ALTER TABLE visits DISABLE TRIGGER USER; INSERT INTO visits (id, visitor) VALUES (0, 999)");
        db.run("ALTER TABLE visits ENABLE TRIGGER USER");
        session.assertSameAsPostgres(COUNT);
        assertReads(0, COUNT);
        session.execute("SELECT create_distinct_sketch('visits', 'visitor')");
        assertReads(SHARDS, COUNT);

        db.run("ALTER TABLE visits ALTER visitor TYPE numeric; INSERT INTO visits (id, visitor) VALUES (-1, 1.0)");
        assertScans(COUNT);
    }

    @Test
    void declaredColumnsCanBeGroupedRolledUpAndFiltered() {
        session.execute(
                "SELECT create_distinct_sketch('visits', 'visitor', group_by => ARRAY['site', 'plan', 'price'])",
                "SELECT create_distinct_sketch('visits', '(plan, visitor % 7)', group_by => 'site')");
        db.run("INSERT INTO visits (id, site, visitor) VALUES (2001, 9, NULL), (2002, 1, 800)");
        for (String query : List.of(
                "SELECT site, count(DISTINCT visitor) FROM visits GROUP BY site",
                "SELECT site % 2, plan, count(DISTINCT visitor) FROM visits GROUP BY ROLLUP (1, 2)",
                "SELECT count(DISTINCT visitor) FROM visits WHERE site IN (1, 2) AND plan > 'free'",
                "SELECT price::text, count(DISTINCT visitor) FILTER (WHERE site = 1) FROM visits GROUP BY 1",
                "SELECT site, count(DISTINCT (plan, visitor%7)), count(DISTINCT visitor) FROM visits GROUP BY 1")) {
            assertReads(SHARDS, query);
        }
        db.run("ALTER TYPE tier RENAME VALUE 'free' TO 'trial'");
        session.assertSameAsPostgres("SELECT plan, count(DISTINCT visitor) FROM visits GROUP BY plan");
    }

    @Test
    void otherQueriesScan() {
        assertScans(COUNT + " WHERE site = 1");
        assertScans(COUNT + " WHERE random() >= 0");
        assertScans("SELECT count(DISTINCT visitor), stddev(id) FROM visits");
        assertScans("SELECT count(DISTINCT visitor + 1) FROM visits");
        session.execute("SET citus.count_distinct_error_rate = 0");
        assertScans(COUNT);
    }

    @Test
    void largeCountsEqualThoseOfAScanAfterCompaction() {
        for (int load = 1; load <= 3; load++) {
            session.execute("INSERT INTO visits (id, visitor) SELECT g, g FROM generate_series(%d, %d) g"
                    .formatted(load * 40_000, load * 40_000 + 39_999));
        }
        assertThat(session.queryValue(COUNT)).isEqualTo(session.queryValue(COUNT + " WHERE id > 0"));
        assertThat(pieces("kind = 'added'")).isZero();
    }

    @Test
    void writersAndRebuildsDoNotWaitForEachOther() {
        DifferentialSession other = approximate(db.newSession(Frontend.PROXY));
        other.assertSameAsPostgres(
                "BEGIN; INSERT INTO visits (id, visitor) SELECT -g, 200 + g FROM generate_series(1, 40) g");
        db.run(
                "INSERT INTO visits (id, visitor) SELECT 2000 + g, 300 FROM generate_series(1, 40) g; DELETE FROM visits WHERE visitor < 20");
        session.assertSameAsPostgres(COUNT);
        other.assertSameAsPostgres("COMMIT");
        assertReads(SHARDS, COUNT);

        other.assertSameAsPostgres("BEGIN; DELETE FROM visits WHERE visitor > 200");
        db.run("DELETE FROM visits WHERE visitor < 30");
        session.assertSameAsPostgres(COUNT);
        other.assertSameAsPostgres("COMMIT");
        assertReads(0, COUNT);
    }

    @Test
    void sketchesRespectPrivilegesAndRowSecurity() {
        db.run("CREATE ROLE sketch_reader LOGIN PASSWORD 'reader'");
        DifferentialSession reader =
                approximate(db.newSession(db.login(Frontend.PROXY).as("sketch_reader", "reader")));
        reader.assertFailsAsPostgres(COUNT);
        reader.assertFails("42501", "SELECT create_distinct_sketch('visits', 'site')");

        db.run("GRANT SELECT, INSERT ON visits TO sketch_reader");
        reader.assertSameAsPostgres("INSERT INTO visits (id, visitor) VALUES (0, 999); " + COUNT);
        assertThat(reader.queryText("EXPLAIN " + COUNT)).contains("read on 4 of 4");

        db.run("ALTER TABLE visits ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON visits USING (visitor < 10)");
        reader.assertSameAsPostgres(COUNT);
        assertReads(SHARDS, COUNT);
        db.run("ALTER TABLE visits FORCE ROW LEVEL SECURITY");
        assertReads(0, COUNT);
    }

    @Test
    void droppingRemovesThePieces() {
        session.execute("SELECT drop_distinct_sketch('visits', 'VISITOR')");
        assertScans(COUNT);
        assertThat(pieces("true")).isZero();
        session.assertFails("42704", "SELECT drop_distinct_sketch('visits')");
    }

    @Test
    void badDefinitionsAreRejected() {
        session.assertFails("42703", "SELECT create_distinct_sketch('visits', 'nobody')");
        session.assertFails("42703", "SELECT create_distinct_sketch('visits', 'site', group_by => 'nowhere')");
        session.assertFails("42601", "SELECT create_distinct_sketch('visits', 'site), count(DISTINCT id')");
        session.assertFails("42601", "SELECT create_distinct_sketch('visits', 'site; SELECT 1')");
        session.assertFails("42601", "SELECT create_distinct_sketch('visits', '')");
        session.assertRefused("SELECT create_distinct_sketch('visits', 'at::date')");
        session.assertRefused("SELECT create_distinct_sketch('visits', 'site + random()')");
        session.assertRefused("SELECT create_distinct_sketch('visits', '(SELECT 1)')");
        assertReads(SHARDS, COUNT);
    }

    private void assertReads(int shards, String query) {
        assertThat(session.queryText("EXPLAIN " + query))
                .contains("Materialized Sketches: read on " + shards + " of " + SHARDS);
        session.assertSameAsPostgres(query);
    }

    private void assertScans(String query) {
        assertThat(session.queryText("EXPLAIN " + query)).doesNotContain("Materialized Sketches");
        session.assertSameAsPostgres(query);
    }

    private static int pieces(String condition) {
        return db.cluster().workers().stream()
                .flatMap(worker -> db
                        .queryColumnOn(
                                worker,
                                "SELECT 1 FROM shoal.sketch_piece WHERE shard::regclass::text ~ 'visits' AND "
                                        + condition)
                        .stream())
                .toList()
                .size();
    }

    private static DifferentialSession approximate(DifferentialSession session) {
        session.execute("SET citus.count_distinct_error_rate = 0.005");
        return session;
    }
}
