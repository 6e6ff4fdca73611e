package dev.shoal.it;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.RecordingProxy;
import dev.shoal.it.fixture.TestDatabase;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the case files cannot say about count(DISTINCT): accuracy, what crosses the network, and size. */
class DistinctCountTest {
    /** Wide rows make shards large enough to be read in waves. */
    private static final String HITS = """
            CREATE TABLE hits (id int, a int, c int, filler char(400));
            INSERT INTO hits SELECT g, g % 10, g * 7919 % 50025, '' FROM generate_series(1, 100000) g;
            SELECT create_distributed_table('hits', 'id', shard_count => 8)""";

    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    private final DifferentialSession session = db.session();

    @BeforeAll
    static void load() {
        db.run(HITS);
    }

    @BeforeEach
    void countExactly() {
        setRate(session, 0);
    }

    @ParameterizedTest
    @ValueSource(strings = {"-0.1", "1.5", "'NaN'", "'much'"})
    void rateOutsideItsRangeIsRejected(String rate) {
        session.assertFails("22023", "SET citus.count_distinct_error_rate = " + rate);
    }

    @Test
    void explainNamesTheMethodThatTheRateChooses() {
        String query = "EXPLAIN SELECT count(DISTINCT c) FROM hits";
        assertThat(session.queryText(query)).contains("Distinct Count: exact");
        setRate(session, 0.005);
        assertThat(session.queryText(query)).contains("sketches of 131072 registers, built by plain SQL");
        setRate(session, 0.001);
        assertThat(session.queryText(query)).contains("Distinct Count: exact");
    }

    @Test
    void distributionColumnIsCountedExactlyAtAnyRate() {
        setRate(session, 0.1);
        session.assertSameAsPostgres("SELECT a, count(DISTINCT id), count(DISTINCT c % 100) FROM hits GROUP BY a");
    }

    @Test
    void extensionAndPlainSqlGiveTheSameEstimates() {
        try (TestDatabase withHll = TestDatabase.create()) {
            withHll.createExtension("hll");
            withHll.run(HITS);
            for (double rate : new double[] {0.1, 0.005}) {
                Stream.of(session, withHll.session()).forEach(side -> setRate(side, rate));
                for (String query : List.of(
                        "SELECT count(DISTINCT c), count(DISTINCT (a, c)), count(DISTINCT c % 256), count(DISTINCT c % 257) FROM hits",
                        "SELECT count(DISTINCT c::text) FILTER (WHERE a = 1), count(DISTINCT c / 10) FILTER (WHERE c < 3000) FROM hits",
                        "SELECT floor(ln(id)), count(DISTINCT c) FROM hits GROUP BY ROLLUP (1) ORDER BY 1",
                        "SELECT count(DISTINCT c) FROM hits WHERE a > 1",
                        "SELECT count(DISTINCT (a, c)) FROM hits",
                        "SELECT count(DISTINCT a), count(*) FROM hits",
                        "SELECT count(DISTINCT c * 100 / a) FROM hits WHERE length(repeat('x', a)) + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 + 1 > 10")) {
                    assertThat(withHll.session().queryText("EXPLAIN " + query)).contains("built by the hll extension");
                    assertThat(session.queryRows(query))
                            .isEqualTo(withHll.session().queryRows(query));
                }
            }
        }
    }

    @Test
    void largeShardsGiveTheEstimateOfASingleReading() {
        session.execute(
                "CREATE TABLE views (id int, c int)",
                "SELECT create_distributed_table('views', 'id', shard_count => 2)",
                "INSERT INTO views SELECT g, g * 7 % 600001 FROM generate_series(1, 800000) g");
        for (double rate : new double[] {0.02, 0.005}) {
            setRate(session, rate);
            assertThat(session.queryValue("SELECT count(DISTINCT c) FROM views"))
                    .isEqualTo(session.queryValue("SELECT count(DISTINCT c) FROM views GROUP BY id > 0"));
            assertThat(session.queryRows("SELECT count(*), count(DISTINCT c) > 0 FROM views"))
                    .containsExactly(List.of("800000", "t"));
        }
    }

    /** The module's tests hold the estimator to the promise with ideal hashes; this holds the hashes to it. */
    @ParameterizedTest
    @ValueSource(
            strings = {"id + 1", "id::int8 << 32", "(id / 100, id % 100)", "(id % 100, (id / 100)::int8)", "id / 7.0"})
    void regularValuesAreEstimatedWithinTheRate(String value) {
        setRate(session, 0.06);
        List<String> estimates =
                session.queryColumn("SELECT count(DISTINCT " + value + ") FROM hits GROUP BY (id - 1) / 2500");
        assertThat(estimates).hasSize(40);
        assertThat(estimates.stream().filter(estimate -> Math.abs(Long.parseLong(estimate) - 2500) <= 0.06 * 2500))
                .hasSizeGreaterThanOrEqualTo(36);
    }

    @Test
    void valuesLongerThanASliceAreCountedExactly() {
        session.assertSameAsPostgres("""
                SELECT count(DISTINCT repeat(c::text, 20)), count(DISTINCT (a, c)) FROM hits;
                SELECT a % 2, count(DISTINCT repeat('x', 700000) || id % 5), count(DISTINCT c) FROM hits WHERE id <= 24 GROUP BY 1""");
    }

    @Test
    void repetitiveValuesAreGroupedBeforeTheyAreSent() {
        String query =
                "SELECT a % 2, count(DISTINCT a::text), count(DISTINCT (a, c % 7)) FILTER (WHERE a > 2) FROM hits GROUP BY 1";
        session.assertSameAsPostgres(query);
        assertThat(bytesMoved(query)).isLessThan(10_000);
        setRate(session, 0.01);
        session.assertSameAsPostgres(query);
    }

    @Test
    void smallGroupsCostNoFullSketch() {
        setRate(session, 0.005);
        String query = "SELECT c, count(DISTINCT a) FROM hits GROUP BY c";
        session.assertSameAsPostgres(query);
        assertThat(bytesMoved(query)).isLessThan(100_000 * 40);
    }

    @Test
    void parametersAndTransactionsReachEveryWave() {
        setRate(session, 0.05);
        session.assertSameAsPostgres(
                "SELECT count(DISTINCT c % ?) FILTER (WHERE a < ?) FROM hits WHERE id > ?", 199, 5, 10);
        session.assertSameAsPostgres("""
                BEGIN;
                INSERT INTO hits SELECT -g, g, 0, '' FROM generate_series(1, 30) g;
                SELECT count(DISTINCT a) FROM hits;
                ROLLBACK;
                BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
                SELECT id % 3, count(DISTINCT a) FROM hits GROUP BY 1;
                COMMIT""");
    }

    @Test
    void nondeterministicCollationsDecideEquality() {
        try (TestDatabase icu = TestDatabase.create()) {
            icu.run("""
                    CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
                    CREATE TABLE names (id int, name text COLLATE nocase);
                    INSERT INTO names SELECT g, (ARRAY['ann', 'Ann', 'BOB', 'bob', 'cy'])[g % 5 + 1] FROM generate_series(1, 99) g;
                    SELECT create_distributed_table('names', 'id')""");
            for (double rate : new double[] {0, 0.01}) {
                setRate(icu.session(), rate);
                icu.session().assertSameAsPostgres("""
                        SELECT count(DISTINCT name), count(DISTINCT (name, id % 2)), count(DISTINCT ARRAY[name]),
                               count(DISTINCT name COLLATE "C") FROM names;
                        SELECT count(DISTINCT id % 40) FROM names GROUP BY name""");
            }
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void noValueLeavesAWorkerWhenTheRateIsAboveZero(boolean hll) throws IOException {
        Cluster cluster = Cluster.shared();
        try (RecordingProxy relay = new RecordingProxy(cluster.worker(1).port());
                TestDatabase relayed = cluster.newDatabase(0)) {
            if (hll) {
                relayed.createExtension("hll");
            }
            DifferentialSession client = relayed.session();
            client.execute(
                    "SELECT citus_add_node('127.0.0.1', " + relay.port() + ")",
                    "CREATE TABLE people (id int, name text)",
                    "INSERT INTO people SELECT g, 'secret-' || g FROM generate_series(1, 20000) g",
                    "SELECT create_distributed_table('people', 'id')");
            List<String> queries = List.of(
                    "SELECT count(DISTINCT name) FROM people",
                    "SELECT count(DISTINCT (name, id)), count(*) FROM people WHERE id < 9",
                    "SELECT floor(ln(id)), count(DISTINCT name) FROM people GROUP BY ROLLUP (1)");
            for (String query : queries) {
                setRate(client, 0);
                relay.takeReplies();
                client.queryRows(query);
                assertThat(new String(relay.takeReplies(), ISO_8859_1)).contains("secret-");

                setRate(client, 0.05);
                client.queryRows(query);
                String sent = new String(relay.takeReplies(), ISO_8859_1);
                assertThat(sent).isNotEmpty().doesNotContain("secret-");
                assertThat(sent.length()).as("bytes for 20,000 values").isLessThan(50_000);
            }
        }
    }

    private long bytesMoved(String query) {
        return Long.parseLong(session.queryText("EXPLAIN ANALYZE " + query)
                .replaceFirst("(?s).*Network: \\d+ rows, (\\d+) bytes.*", "$1"));
    }

    private static void setRate(DifferentialSession session, double rate) {
        session.execute("SET citus.count_distinct_error_rate = " + rate);
    }
}
