package dev.shoal.it;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assumptions.assumeThat;

import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What a case file cannot say about reads: parameters, other sessions and roles, limits, and EXPLAIN. */
class ReadsTest {
    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    @BeforeAll
    static void load() {
        db.run("""
                CREATE TABLE jobs (id int PRIMARY KEY, kind int, note text);
                SELECT create_distributed_table('jobs', 'id', shard_count => 16);
                INSERT INTO jobs SELECT g, g % 1000, 'note ' || g FROM generate_series(1, 30000) g;
                """);
    }

    @Test
    void onePlanPrunesForEachSetOfParameters() {
        for (int id = 1; id < 9; id++) {
            db.assertSameAsPostgres("SELECT a.note, b.note FROM jobs a, jobs b WHERE a.id = ? AND b.id = ?", id, 4);
            db.assertSameAsPostgres(
                    "SELECT sum(kind) FROM jobs WHERE id = ANY (?) OR id = ?", new int[] {id, 2 * id}, 7L);
        }
    }

    @Test
    void explainTakesTheOptionsOfLaterVersions() {
        DifferentialSession session = db.newSession(Frontend.PROXY_SIMPLE);
        assumeThat(Integer.parseInt(session.queryValue("SHOW server_version_num")))
                .isGreaterThanOrEqualTo(170000);

        assertThat(session.queryText("EXPLAIN (GENERIC_PLAN) SELECT count(*) FROM jobs WHERE kind = $1"))
                .contains("jobs");
        assertThat(session.queryText("EXPLAIN (ANALYZE, SERIALIZE) SELECT count(*) FROM jobs"))
                .contains("jobs");
    }

    @Test
    void partialAggregatesMayExceedTheLimitOfColumns() {
        db.run(IntStream.range(0, 1000)
                .mapToObj(i -> "avg(kind + " + i + ")")
                .collect(Collectors.joining(", ", "SELECT ", " FROM jobs WHERE id < 4")));
    }

    @Test
    void allColumnsOfPgClassIncludeTheShardsEstimates() {
        db.run("ANALYZE jobs");

        assertThat(db.session()
                        .queryRows("SELECT c.* FROM pg_class c WHERE relname = 'jobs'")
                        .getFirst())
                .contains("30000");
    }

    @Test
    void twoLargeSidesAreBothRepartitioned() {
        String query = "SELECT count(*), sum(a.id - b.id) FROM jobs a JOIN jobs b ON b.note = a.note AND b.kind > 5";

        assertThat(db.session().queryText("EXPLAIN " + query))
                .contains("Repartition by a.note", "Repartition by b.note");
        db.run(query);
    }

    @Test
    void aLimitLocksOnlyTheRowsThatItReturns() {
        try (DifferentialSession first = db.newSession(Frontend.PROXY);
                DifferentialSession second = db.newSession(Frontend.PROXY)) {
            String claim = "BEGIN; SELECT id FROM jobs WHERE kind = 1 ORDER BY id LIMIT 3 FOR UPDATE SKIP LOCKED";
            first.assertSameAsPostgres(claim);
            second.assertSameAsPostgres(claim);

            db.run("SELECT count(*) FROM (SELECT FROM jobs WHERE kind = 1 FOR UPDATE SKIP LOCKED) free");
            db.session()
                    .assertFailsAsPostgres(
                            "SELECT a.id FROM jobs a JOIN jobs b ON b.id = a.kind + 1 WHERE a.kind = 1 FOR UPDATE OF a NOWAIT");
        }
    }

    @Test
    void largeIntermediatesWorkWithAndWithoutTemporaryTables() {
        String query =
                "SELECT count(*) FROM jobs a WHERE id < 30 AND id * 50 < (SELECT avg(id) FROM jobs b WHERE b.kind = a.kind AND b.id > a.id)";
        db.run("%1$s; BEGIN; %1$s; %1$s; COMMIT; BEGIN READ ONLY; %1$s; COMMIT".formatted(query));
    }

    @Test
    void anIntermediateOverTheLimitIsRefusedButAMergeIsNot() {
        try (DifferentialSession session = db.newSession(Frontend.PROXY)) {
            session.execute("SET citus.max_intermediate_result_size = '64kB'");

            assertThat(session.assertRefused("SELECT note, rank() OVER (ORDER BY kind) FROM jobs"))
                    .contains("max_intermediate_result_size");
            session.assertSameAsPostgres("SELECT note FROM jobs ORDER BY kind, id");
        }
    }

    @Test
    void longAndDeepQueriesAreAnsweredOrRefusedAsTooComplex() {
        db.run(IntStream.range(0, 100_000)
                .mapToObj(Integer::toString)
                .collect(joining(",", "SELECT count(*) FROM jobs WHERE id IN (", ")")));
        db.run("SELECT count(*) FROM jobs WHERE id = 0"
                + IntStream.range(0, 5000).mapToObj(id -> " OR id = " + id % 3).collect(joining()));
        db.run("SELECT max(" + "(".repeat(500) + "id" + ")".repeat(500) + ") FROM jobs");
        db.session().assertFails("54001", "SELECT " + "(".repeat(5000) + "id" + ")".repeat(5000) + " FROM jobs");
    }

    @Test
    void aViewNeverGivesMoreOrLessThanItsOwnersRights() {
        db.run("""
                CREATE ROLE view_reader LOGIN PASSWORD 'secret';
                CREATE VIEW first_jobs WITH (security_barrier) AS SELECT id FROM jobs WHERE kind + 0 = 1;
                CREATE VIEW job_kinds AS SELECT DISTINCT kind FROM jobs;
                """);
        try (DifferentialSession reader = db.newSession(db.login(Frontend.PROXY).as("view_reader", "secret"))) {
            reader.assertFailsAsPostgres("SELECT count(*) FROM first_jobs");
            db.run("GRANT SELECT ON first_jobs, job_kinds TO view_reader");
            reader.assertSameAsPostgres("SELECT count(*) FROM first_jobs WHERE 1 / (id - 2) = 0");
            reader.assertFailsAsPostgres("SELECT count(*) FROM jobs");
            assertThat(reader.assertRefused("SELECT count(*) FROM job_kinds")).contains("owner's rights");
            db.run("GRANT SELECT ON jobs TO view_reader");
            reader.assertSameAsPostgres("SELECT count(*) FROM first_jobs WHERE 1 / (id - 2) = 0");
            db.run("REVOKE SELECT ON first_jobs FROM view_reader");
            reader.assertFailsAsPostgres("SELECT count(*) FROM first_jobs");
        }
    }

    @Test
    void explainAnalyzeShowsWhatMovedAndEachServersPlan() {
        String text = db.session()
                .queryText("EXPLAIN ANALYZE SELECT kind % 2, count(*) FROM jobs WHERE id IN (1, 3) GROUP BY 1");

        assertThat(text)
                .contains("Shoal: push down", "on 2 of 16 shards", "on the coordinator:", "actual time")
                .containsPattern("Network: [12] rows, \\d+ bytes");
        assertThat(db.session().queryValue("EXPLAIN (FORMAT JSON, COSTS 0) SELECT * FROM jobs WHERE id = 1"))
                .contains("\"Shoal: one shard group\"");
    }

    @Test
    void joinsOfCachedTablesLookRowsUpUnlessAPriceIsSet() {
        try (DifferentialSession session = db.newSession(Frontend.PROXY)) {
            session.assertSameAsPostgres("""
    CREATE TABLE heads (id int, day int);
    CREATE TABLE lines (id int, line int, late bool, filler char(100), PRIMARY KEY (id, line));
    INSERT INTO heads SELECT g, g % 20 FROM generate_series(1, 10000) g;
    INSERT INTO lines SELECT g / 4, g % 4, g % 3 = 0, '' FROM generate_series(4, 40003) g;
    SELECT create_distributed_table('heads', 'id', shard_count => 2);
    SELECT create_distributed_table('lines', 'id', shard_count => 2);
    ANALYZE heads, lines""");
            String query =
                    "SELECT count(*) FROM heads h WHERE day = 1 AND EXISTS (SELECT FROM lines WHERE id = h.id AND late)";
            assertThat(session.queryText("EXPLAIN " + query)).contains("lines_pkey");
            String onWorkers =
                    "SELECT DISTINCT current_setting(CASE WHEN id > 0 THEN 'random_page_cost' END) FROM heads";
            session.assertSameAsPostgres("BEGIN; " + query + "; " + onWorkers + "; COMMIT");

            session.execute("SET effective_cache_size = '1MB'");
            assertThat(session.queryText("EXPLAIN " + query)).doesNotContain("lines_pkey");
            session.execute("RESET effective_cache_size", "SET random_page_cost = 4");
            assertThat(session.queryText("EXPLAIN " + query)).doesNotContain("lines_pkey");
        }
    }

    /** An index scan and a sequential one give these rows in opposite orders. */
    @Test
    void plannerSettingsReachATaskThatHasRunBefore() {
        try (DifferentialSession session = db.newSession(Frontend.PROXY)) {
            session.assertSameAsPostgres("""
    CREATE TABLE steps (id int, step int PRIMARY KEY);
    SELECT create_distributed_table('steps', 'step', shard_count => 1);
    INSERT INTO steps VALUES (2, 2), (1, 1);
    ANALYZE steps""");
            String query = "SELECT id FROM steps WHERE step IS NOT NULL AND step >= abs(0)";
            assertThat(session.queryColumn(query)).containsExactly("2", "1");
            session.execute("SET enable_seqscan = off", "SET enable_bitmapscan = off");
            assertThat(session.queryColumn(query)).containsExactly("1", "2");
        }
    }

    @Test
    void tasksAreCompiledOnlyWhenTheSessionGivesAThreshold() {
        try (DifferentialSession session = db.newSession(Frontend.PROXY)) {
            String costly = "EXPLAIN SELECT kind + g FROM jobs, generate_series(kind, 100) g";
            session.execute("SET jit = on", "SET cpu_tuple_cost = 1000");
            assertThat(session.queryText(costly))
                    .contains("for one shard on worker")
                    .doesNotContain("JIT:");
            session.execute("SET jit_above_cost = 200000");
            assertThat(session.queryText(costly).contains("JIT:"))
                    .isEqualTo(session.queryColumn("SELECT pg_jit_available()::text")
                            .contains("true"));
            session.execute("RESET jit_above_cost");
            assertThat(session.queryText(costly)).doesNotContain("JIT:");
        }
    }

    @Test
    void tasksUseParallelQueryWhenTheSessionAsks() {
        try (DifferentialSession session = db.newSession(Frontend.PROXY)) {
            String query = "SELECT sum(kind) FROM jobs WHERE note LIKE '%7'";
            assertThat(session.queryText("EXPLAIN ANALYZE " + query)).doesNotContain("Workers Launched");
            session.execute(
                    "SET parallel_setup_cost = 0",
                    "SET parallel_tuple_cost = 0",
                    "SET min_parallel_table_scan_size = 0",
                    "SET max_parallel_workers_per_gather = 2");
            assertThat(session.queryText("EXPLAIN ANALYZE " + query))
                    .containsPattern("(?s)Workers Launched: [12].*on the coordinator:");
            session.assertSameAsPostgres(query);
        }
    }
}
