package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.client.Jdbc;
import java.math.BigDecimal;
import java.sql.SQLException;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** What the case files cannot say about writes: parameters, sizes, other roles, plans and refusals. */
class WritesTest {
    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    private final DifferentialSession session = db.session();

    @BeforeAll
    static void createTables() {
        db.run("""
                SET citus.shard_count = 6;
                CREATE TABLE item (k int, id int, v text, made timestamptz DEFAULT now(), PRIMARY KEY (k, id));
                CREATE TABLE copied (LIKE item INCLUDING ALL);
                CREATE TABLE numbered (id serial, k int);
                CREATE TABLE named (k varchar(9), v int);
                SELECT create_distributed_table('item', 'k');
                SELECT create_distributed_table('copied', 'k');
                SELECT create_distributed_table('numbered', 'k');
                SELECT create_distributed_table('named', 'k');
                INSERT INTO item SELECT g % 10, g, 'v' FROM generate_series(1, 40) g;""");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            INSERT INTO item VALUES (1, 1, 'a')                                       | on 1 of 6 shards
            INSERT INTO item VALUES ('1'::int, 1, upper('a')), (1, 2, DEFAULT)        | on 1 of 6 shards
            INSERT INTO copied SELECT * FROM item                                     | on 6 of 6 shards
            INSERT INTO named SELECT k, count(*) FROM named GROUP BY k                | on 6 of 6 shards
            INSERT INTO copied (k, id) SELECT k, id FROM item WHERE k = 3             | on 1 of 6 shards
            UPDATE item SET k = 3, v = 'b' WHERE k = 3 AND id = 3                     | on 1 of 6 shards
            DELETE FROM item i USING copied c WHERE c.k = i.k AND c.k = 4             | on 1 of 6 shards
            MERGE INTO copied c USING item i ON c.k = i.k WHEN MATCHED THEN DELETE    | on 6 of 6 shards
            """)
    void goesStraightToTheShards(String write, String tasks) {
        assertThat(session.queryText("EXPLAIN " + write))
                .contains(tasks)
                .doesNotContain("Intermediate", "Route", "moved");
    }

    @Test
    void explainRunsAWriteOnlyUnderAnalyzeAndThenOnce() {
        String write = "WITH w AS (INSERT INTO numbered (k) SELECT k FROM item WHERE id < 4 RETURNING id) TABLE w";
        session.execute("BEGIN", "TRUNCATE numbered RESTART IDENTITY");

        assertThat(session.queryText("EXPLAIN " + write)).contains("Modify numbered", "Route rows");
        assertThat(session.queryText("EXPLAIN ANALYZE " + write)).contains("3 rows");

        assertThat(session.queryValue("SELECT count(*) || ' ' || nextval('numbered_id_seq') FROM numbered"))
                .isEqualTo("3 4");
        session.execute("ROLLBACK");
    }

    @ParameterizedTest
    @EnumSource
    void parametersOfAnyTypeFindTheirShard(Frontend frontend) {
        DifferentialSession differential = db.session(frontend);
        differential.assertSameAsPostgres("BEGIN");
        for (Object key : new Object[] {7, 8L, (short) 9, 10.4, new BigDecimal("11.5")}) {
            differential.assertSameAsPostgres(
                    "INSERT INTO item VALUES (?, -1, ?), (?, -2, 'b') RETURNING k, id, v", key, "a", key);
            differential.assertSameAsPostgres("UPDATE item SET k = ? WHERE k = 1 AND id = 1 RETURNING k", key);
            differential.assertSameAsPostgres("UPDATE item SET k = ? WHERE id = 1", 1);
        }
        for (Object key : new Object[] {"plain", "trimmed          ", 12, null}) {
            differential.assertSameAsPostgres("INSERT INTO named VALUES (?, 1) RETURNING *", key);
        }
        differential.assertSameAsPostgres("ROLLBACK");
    }

    @Test
    void returnsInsertedRowsInTheOrderGiven() {
        session.execute("BEGIN");

        assertThat(session.queryColumn("INSERT INTO copied (k, id) VALUES " + rows(50) + " RETURNING id"))
                .isEqualTo(IntStream.range(0, 50).mapToObj(String::valueOf).toList());
        assertThat(session.queryColumn("INSERT INTO numbered (k) SELECT generate_series(0, 49) RETURNING k"))
                .isEqualTo(IntStream.range(0, 50).mapToObj(String::valueOf).toList());
        session.execute("ROLLBACK");
    }

    @Test
    void takesLongListsAndLargeQueries() {
        session.assertSameAsPostgres("BEGIN; INSERT INTO copied (k, id) VALUES " + rows(50_000));
        session.assertSameAsPostgres("""
                INSERT INTO copied (k, id) SELECT id + 1, k FROM copied;
                INSERT INTO copied (k, id) SELECT id, k FROM copied ON CONFLICT DO NOTHING;
                SELECT count(*), sum(k), count(DISTINCT made) FROM copied;
                -- fails
                INSERT INTO copied (k, id) SELECT g % 60000, -1 FROM generate_series(0, 60000) g
                ON CONFLICT (k, id) DO UPDATE SET v = 'twice';
                ROLLBACK;""");
    }

    private static String rows(int count) {
        return IntStream.range(0, count).mapToObj(i -> "(" + i + ", " + i + ")").collect(Collectors.joining(", "));
    }

    @Test
    void aCopyOfATableHoldsNoHalfOfACommit() {
        session.execute(
                "SET citus.shard_count = 6",
                "CREATE TABLE bank AS SELECT k, 100 AS v FROM generate_series(1, 20) k",
                "CREATE TABLE audit (k int, v int, round int)",
                "SELECT create_distributed_table('bank', 'k')",
                "SELECT create_distributed_table('audit', 'k')");
        DifferentialSession teller = db.newSession(Frontend.DRIVER);
        AtomicBoolean done = new AtomicBoolean();
        CompletableFuture<?> transfers = CompletableFuture.runAsync(
                () -> {
                    while (!done.get()) {
                        teller.execute("UPDATE bank SET v = v + CASE WHEN k = 1 THEN -19 ELSE 1 END");
                    }
                },
                Thread.ofVirtual()::start);

        for (int round = 1; round <= 25; round++) {
            String copy = "INSERT INTO audit SELECT k, v, %d FROM bank";
            session.execute(copy.formatted(round), "BEGIN", copy.formatted(-round), "COMMIT");
        }
        done.set(true);
        transfers.join();

        assertThat(session.queryColumn("SELECT DISTINCT sum(v) FROM audit GROUP BY round"))
                .containsExactly("2000");
        assertThat(session.queryColumn("SELECT DISTINCT v FROM audit WHERE k = 1"))
                .hasSizeGreaterThan(1);
    }

    @Test
    void privilegesAndRowSecurityHoldOnTheShards() {
        String role = "clerk_" + UUID.randomUUID().toString().substring(0, 8);
        db.run("""
                CREATE ROLE %1$s LOGIN PASSWORD 'secret';
                CREATE TABLE memo (k int, no int GENERATED ALWAYS AS IDENTITY, body text);
                SELECT create_distributed_table('memo', 'k', shard_count => 6);
                INSERT INTO memo (k) SELECT generate_series(1, 9);
                CREATE VIEW all_memos AS SELECT * FROM memo;
                GRANT SELECT, INSERT, UPDATE (k, body) ON memo TO %1$s;
                GRANT INSERT (k) ON numbered TO %1$s;
                ALTER TABLE memo ENABLE ROW LEVEL SECURITY;
                CREATE POLICY low ON memo USING (k < 6);""".formatted(role));
        DifferentialSession clerk = db.newSession(db.login(Frontend.PROXY).as(role, "secret"));

        clerk.assertSameAsPostgres("""
                INSERT INTO memo (k) VALUES (1), (2) RETURNING *;
                INSERT INTO memo (k) SELECT generate_series(1, 5);
                UPDATE memo SET body = 'seen' RETURNING k;
                COPY memo TO STDOUT;
                -- fails
                INSERT INTO memo (k) SELECT generate_series(1, 6);
                -- fails
                UPDATE memo SET k = 7 WHERE k = 1;
                -- fails
                DELETE FROM memo WHERE k = 1;
                -- fails
                DELETE FROM all_memos;
                -- fails
                INSERT INTO item SELECT g, g FROM generate_series(1, 0) g;
                -- fails
                COPY item TO STDOUT;
                -- fails
                COPY item FROM stdin;
                \\.
                -- fails
                COPY memo (k) FROM stdin;
                \\.
                """);

        clerk.assertFails("42501", "SELECT shoal.draw_identity('numbered_id_seq')");
        assertThat(clerk.assertRefused("UPDATE memo SET k = 6 - k")).contains("DELETE privileges");
        assertThat(clerk.assertRefused("INSERT INTO numbered (k) VALUES (1)")).contains("Grant INSERT on that column");
        session.assertSameAsPostgres("SELECT k, body FROM memo");
    }

    @Test
    void movesFireNoInsertTriggerAndTriggersCanSetKey() {
        db.run("""
                CREATE TABLE watched (k int, v int);
                SELECT create_distributed_table('watched', 'k', shard_count => 6);
                INSERT INTO watched SELECT generate_series(1, 9);
                CREATE FUNCTION shift() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.k := NEW.k + 1; RETURN NEW; END';
                CREATE TRIGGER shift BEFORE INSERT ON watched FOR EACH ROW EXECUTE FUNCTION shift();""");

        session.assertSameAsPostgres("UPDATE watched SET k = k + 1");
        session.assertSameAsPostgres("INSERT INTO watched SELECT generate_series(1, 9)");

        session.assertSameAsPostgres("SELECT * FROM watched");
    }

    @Test
    void checksAForeignKeyAfterAllPartsOfAStatement() {
        db.run("""
                CREATE TABLE parent (k int PRIMARY KEY);
                CREATE TABLE child (k int REFERENCES parent);
                SELECT create_distributed_table('parent', 'k', shard_count => 6);
                SELECT create_distributed_table('child', 'k', shard_count => 6);""");

        session.assertSameAsPostgres("""
                WITH p AS (INSERT INTO parent VALUES (1), (2), (3)) INSERT INTO child VALUES (1);
                -- fails
                WITH p AS (INSERT INTO parent VALUES (4), (5)) INSERT INTO child VALUES (6);
                SELECT * FROM parent LEFT JOIN child USING (k)""");
    }

    /** The minor releases that let such an upsert read the row get a refusal, and the later ones their own error. */
    @Test
    void anUpsertNeverReachesARowBehindASecurityBarrier() throws SQLException {
        db.run("""
                CREATE TABLE priced (k int PRIMARY KEY, price int);
                SELECT create_distributed_table('priced', 'k');
                INSERT INTO priced VALUES (1, 500);
                CREATE VIEW cheap WITH (security_barrier) AS SELECT * FROM priced WHERE price < 100""");
        String upsert =
                "INSERT INTO cheap VALUES (1, 0) ON CONFLICT (k) DO UPDATE SET price = cheap.price RETURNING price";

        String expectedState = "0A000";
        try {
            Jdbc.execute(session.oracle(), upsert);
        } catch (SQLException e) {
            expectedState = e.getSQLState();
        }
        session.assertFails(expectedState, upsert);
    }

    @Test
    void refusesWhatItCannotDoInOrder() {
        assertThat(
                        session.assertRefused(
                                "INSERT INTO item VALUES (1, 1) ON CONFLICT (k, id) DO UPDATE SET v = nextval('numbered_id_seq')"))
                .contains("nextval");
        session.execute("BEGIN", "DECLARE unlocked CURSOR FOR SELECT * FROM item");
        assertThat(session.assertRefused("DELETE FROM item WHERE CURRENT OF unlocked"))
                .contains("FOR UPDATE");
        session.execute("ROLLBACK");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            17 | MERGE INTO copied c USING item i ON (c.k, c.id) = (i.k, i.id) WHEN MATCHED THEN UPDATE SET v = 'both' \
            WHEN NOT MATCHED BY SOURCE THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (i.k, i.id, 'new', NULL) \
            RETURNING merge_action(), c.k, c.id, c.v
            17 | MERGE INTO copied c USING (VALUES (1), (6), (77)) v (id) ON c.id = v.id \
            WHEN NOT MATCHED BY SOURCE AND c.id > 9 THEN DELETE WHEN NOT MATCHED THEN INSERT (k, id) VALUES (id, id)
            17 | WITH m AS (MERGE INTO copied c USING item i ON c.id = i.id WHEN MATCHED THEN UPDATE SET k = i.k + 3 \
            RETURNING c.k) SELECT sum(k) FROM m
            18 | UPDATE copied SET k = k + 1 RETURNING WITH (OLD AS o) o.k, new.k, id
            18 | INSERT INTO copied (k, id) VALUES (5, 5), (6, 7) ON CONFLICT (k, id) DO UPDATE SET v = 'x' RETURNING old.k, new.v
            """)
    void clausesOfNewerServersActAsThere(int since, String write) {
        boolean known = Integer.parseInt(session.queryValue("SHOW server_version_num")) / 10_000 >= since;
        session.assertSameAsPostgres("BEGIN; INSERT INTO copied (k, id) SELECT g, g FROM generate_series(5, 15) g");

        session.assertSameAsPostgres(known ? write + "; SELECT k, id, v FROM copied" : "-- fails\n" + write);

        session.assertSameAsPostgres("ROLLBACK");
    }
}
