package dev.shoal.it.clients;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import java.io.IOException;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Hand-written messages must get the responses that PostgreSQL gives, message for message. */
class ProtocolTest {
    private static final int TEXT = 0;
    private static final int BINARY = 1;
    private static final List<Object> NONE = List.of();

    @AutoClose
    static final TestDatabase db = ShopSchema.create();

    @AutoClose
    private final ProtocolClient shoal = ProtocolClient.loggedIn(db.login(Frontend.PROXY));

    @AutoClose
    private final ProtocolClient oracle =
            ProtocolClient.loggedIn(db.getDirectLogin(db.cluster().oracle()));

    ProtocolTest() throws Exception {}

    private List<String> assertSame(Messages messages) throws IOException {
        List<String> expected = removeResponsesBeforeErrors(oracle.exchange(messages));
        assertThat(removeResponsesBeforeErrors(shoal.exchange(messages))).containsExactlyElementsOf(expected);
        return expected;
    }

    /** Shoal binds and describes as it executes, so an error may come before or after those responses. */
    private static List<String> removeResponsesBeforeErrors(List<String> lines) {
        List<String> kept = new ArrayList<>();
        for (String line : lines) {
            while (line.startsWith("E ") && !kept.isEmpty() && kept.getLast().matches("[2nT] .*")) {
                kept.removeLast();
            }
            kept.add(line);
        }
        return kept;
    }

    private void assertSameUntil(char type, Messages messages) throws IOException {
        oracle.send(messages);
        shoal.send(messages);
        assertThat(shoal.readUntil(type)).containsExactlyElementsOf(oracle.readUntil(type));
    }

    private static Messages query(String sql) {
        return new Messages().query(sql);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT id, name, balance, joined FROM customers WHERE id = $1",
                "SELECT id, tags, details, photo FROM customers WHERE id > $1 ORDER BY id",
                "SELECT count(*), avg(balance), max(joined), count(DISTINCT name) FROM customers WHERE id > $1",
                "SELECT a.id, b.name, b.mood, rank() OVER (ORDER BY b.id) FROM customers a, customers b"
                        + " WHERE a.id = b.id + $1 ORDER BY 1",
                "UPDATE customers SET name = name WHERE id = $1 RETURNING id, name, balance, joined",
                "SELECT $1::int, code, name, 1.5 FROM countries ORDER BY 2"
            })
    void eachColumnHasItsOwnFormat(String sql) throws IOException {
        assertSame(new Messages()
                .run(sql, List.of("7"), BINARY, TEXT, BINARY, TEXT)
                .run(sql, List.of(Messages.encode(7)), TEXT, BINARY, TEXT, BINARY)
                .run(sql, List.of("7"), BINARY)
                .sync());
    }

    @ParameterizedTest
    @ValueSource(strings = {"id = 4", "id > 18", "id > 18 ORDER BY id"})
    void binaryArraysAndRecordsCarryTheCoordinatorsOids(String rows) throws IOException {
        String oid = "SELECT 'mood'::regtype::oid";
        assertThat(db.queryColumnOn(db.cluster().worker(1), oid))
                .isNotEqualTo(db.session().queryColumn(oid));
        db.session()
                .execute(
                        "DROP TABLE IF EXISTS local_customers",
                        "CREATE TABLE local_customers AS SELECT * FROM customers");
        String sql = "SELECT moods, remark, ARRAY[remark], ARRAY[ROW(id, tags)] FROM %s WHERE ";

        assertThat(readBinaryRows(sql.formatted("customers") + rows))
                .isNotEmpty()
                .containsExactlyInAnyOrderElementsOf(readBinaryRows(sql.formatted("local_customers") + rows));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT count(*) FROM customers",
                "SELECT count(*) FROM customers WHERE id = 7",
                "SELECT count(*) FROM countries"
            })
    void aQueryTakesItsSnapshotAtBind(String sql) throws IOException {
        assertIdentical(query("BEGIN")
                .parse("", sql)
                .bind("pending", "", NONE)
                .run("DELETE FROM orders")
                .run("DELETE FROM customers")
                .run("INSERT INTO countries VALUES ('zz', 'Added')")
                .execute("pending", 0)
                .sync()
                .query("ROLLBACK"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"SELECT missing FROM countries", "SELECT 'x'::int", "SELECT FROM", "SELECT 1"})
    void anUnnamedStatementIsAnalyzedAtParse(String sql) throws IOException {
        assertIdentical(new Messages().run(sql).sync());
        assertIdentical(new Messages().parse("", sql).bind("", "", NONE).sync());
    }

    @Test
    void anUnnamedStatementResolvesItsParameterTypes() throws IOException {
        assertIdentical(new Messages()
                .run("SELECT $1 + 1", List.of("1"))
                .add('D', 'S', "")
                .sync());
    }

    @ParameterizedTest
    @ValueSource(strings = {"SELECT name FROM customers WHERE id = $1", "SELECT $1 + 1"})
    void anInvalidParameterFailsAtBind(String sql) throws IOException {
        assertIdentical(new Messages().run(sql, List.of("abc")).sync());
        assertIdentical(
                new Messages().parse("", sql).bind("", "", List.of("abc")).sync());
        assertIdentical(query("BEGIN")
                .parse("", sql)
                .bind("pending", "", List.of("abc"))
                .sync()
                .query("ROLLBACK"));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT 1 / (id - 7) FROM customers WHERE id = 7",
                "SELECT 1 / (n - 1) FROM generate_series(1, 2) n"
            })
    void aRowErrorOfABoundPortalIsRaisedAtExecute(String sql) throws IOException {
        assertIdentical(query("BEGIN")
                .parse("", sql)
                .bind("pending", "", NONE)
                .sync()
                .query("SELECT count(*) FROM customers")
                .execute("pending", 0)
                .sync()
                .query("ROLLBACK"));
    }

    @Test
    void aBoundLockingQueryIsRefusedAfterAWrite() throws IOException {
        assertThat(shoal.exchange(query("BEGIN")
                        .parse("", "SELECT name FROM customers WHERE id = 7 FOR UPDATE")
                        .bind("pending", "", NONE)
                        .run("UPDATE customers SET name = 'changed' WHERE id = 7")
                        .execute("pending", 0)
                        .sync()
                        .query("ROLLBACK")))
                .containsSequence("C UPDATE 1\\00", "E ERROR 0A000");
    }

    @Test
    void rollbackToASavepointClosesLaterPortals() throws IOException {
        assertIdentical(query("BEGIN")
                .parse("", "SELECT count(*) FROM customers")
                .bind("earlier", "", NONE)
                .run("SAVEPOINT s")
                .parse("", "SELECT count(*) FROM orders")
                .bind("later", "", NONE)
                .run("ROLLBACK TO s")
                .execute("earlier", 0)
                .execute("later", 0)
                .sync()
                .query("ROLLBACK"));
    }

    @Test
    void cursorCommandsApplyToABoundPortal() throws IOException {
        assertIdentical(query("BEGIN")
                .parse("", "SELECT id FROM customers ORDER BY id")
                .bind("pending", "", NONE)
                .sync()
                .query("MOVE 2 IN pending")
                .execute("pending", 1)
                .run("FETCH 2 FROM pending")
                .sync()
                .query("FETCH ABSOLUTE 8 FROM pending; FETCH RELATIVE 2 FROM pending; MOVE ALL IN pending")
                .query("SAVEPOINT s; FETCH PRIOR FROM pending")
                .query("ROLLBACK TO s; CLOSE pending")
                .execute("pending", 0)
                .sync()
                .query("ROLLBACK"));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT 1 FROM customers WHERE id = 7; COMMIT; VACUUM countries",
                "VACUUM countries; SELECT 1",
                "COMMIT; DISCARD ALL"
            })
    void severalStatementsInAQueryMessageAreATransactionBlock(String sql) throws IOException {
        assertThat(assertSame(query(sql))).contains("E ERROR 25001");
    }

    private void assertIdentical(Messages messages) throws IOException {
        assertThat(shoal.exchange(messages)).containsExactlyElementsOf(oracle.exchange(messages));
    }

    @Test
    void anAnonymousRecordNeverCarriesAWorkersOids() throws IOException {
        assertThat(shoal.exchange(new Messages()
                        .run("SELECT ROW(mood) FROM customers", NONE, BINARY)
                        .sync()))
                .endsWith("E ERROR 0A000", "Z I");
    }

    private List<String> readBinaryRows(String sql) throws IOException {
        return shoal.exchange(new Messages().run(sql, NONE, BINARY).sync()).stream()
                .filter(line -> line.startsWith("D "))
                .toList();
    }

    @Test
    void binaryParametersMayHoldTheCoordinatorsOids() throws IOException {
        int mood = Integer.parseInt(db.session().queryValue("SELECT 'mood'::regtype::oid"));
        byte[] moods = Messages.encode(1, 0, mood, 1, 1, 4, "glad".getBytes(UTF_8));
        byte[] remark = Messages.encode(2, mood, 4, "glad".getBytes(UTF_8), 25, 2, "n2".getBytes(UTF_8));

        assertThat(shoal.exchange(new Messages()
                        .run("SELECT count(*) FROM customers WHERE mood = ANY ($1)", List.of(moods))
                        .run("SELECT name FROM customers WHERE id = 2 AND remark = $1::remark", List.of(remark))
                        .sync()))
                .containsSubsequence("D 7", "D customer 2", "Z I");
    }

    @Test
    void portalsWithRowLimitsInterleave() throws IOException {
        assertSame(query("BEGIN")
                .parse("all", "SELECT id FROM customers WHERE id <= $1 ORDER BY id")
                .bind("a", "all", List.of(5))
                .bind("b", "all", List.of(4), BINARY)
                .execute("a", 2)
                .execute("b", 2)
                .sync()
                .run("SELECT count(*) FROM customers")
                .execute("b", 2)
                .execute("b", 2)
                .add('D', 'P', "a")
                .execute("a", 0)
                .execute("a", 1)
                .add('C', 'P', "a")
                .execute("a", 1)
                .sync()
                .query("ROLLBACK")
                .execute("b", 1)
                .sync());
    }

    @Test
    void anErrorInMidPipelineSkipsToTheSyncAndUndoesItsGroup() throws IOException {
        String insert = "INSERT INTO orders VALUES ($1, $2, $3, 'pipeline')";
        assertThat(assertSame(new Messages()
                        .run(insert, List.of(101, 1, 1))
                        .sync()
                        .run(insert, List.of(102, 2, 1))
                        .run(insert, List.of(103, 3, 1))
                        .run(insert, List.of(104, 4, -1))
                        .run(insert, List.of(105, 5, 1))
                        .sync()
                        .run(insert, List.of(106, 6, 1))
                        .run("SELEC")
                        .sync()
                        .query("SELECT id FROM orders WHERE note = 'pipeline' ORDER BY id")))
                .containsSubsequence("E ERROR 23514", "D 101", "C SELECT 1\\00");
    }

    /** Such statements get their response before they run, so each way in which a batch can end is compared. */
    @ParameterizedTest
    @ValueSource(strings = {"sync", "check", "duplicate", "bind", "flush", "read", "savepoint", "stale"})
    void insertBatchRespondsAsIfRunSequentially(String variant) throws IOException {
        db.run(
                "CREATE TABLE batch (id int PRIMARY KEY, n int CHECK (n > 0)); SELECT create_distributed_table('batch', 'id', shard_count => 4)");
        Messages batch = new Messages()
                .parse("i", "INSERT INTO batch VALUES ($1, $2)")
                .query(variant.equals("savepoint") ? "BEGIN; SAVEPOINT s" : "");
        for (int id = 1; id <= 2000; id++) {
            // Two rows are bad, and the first must be the one that is reported.
            boolean isSpecialRow = id == 900 || id == 905;
            int key = isSpecialRow && variant.equals("duplicate") ? id - 10 : id;
            int n = isSpecialRow && List.of("check", "savepoint").contains(variant)
                            || (id == 908 && variant.equals("bind"))
                    ? 0
                    : 1;
            batch.bind("", id == 910 && variant.equals("bind") ? "missing" : "i", List.of(key, n))
                    .add('D', 'P', "")
                    .execute("", 0);
            if (isSpecialRow && variant.equals("flush")) {
                batch.add('H');
            } else if (isSpecialRow && variant.equals("read")) {
                batch.run("SELECT count(*) FROM batch");
            } else if (isSpecialRow && variant.equals("stale")) {
                batch.run("ALTER TABLE batch ADD c" + id + " int");
            }
        }
        try {
            assertThat(assertSame(batch.sync()
                            .query(variant.equals("savepoint") ? "ROLLBACK TO s; COMMIT" : "")
                            .query("SELECT count(*), sum(id) FROM batch")))
                    .contains("C INSERT 0 1\\00");
        } finally {
            db.run("DROP TABLE batch");
        }
    }

    @Test
    void statementsAreDescribedAndClosed() throws IOException {
        assertSame(new Messages()
                .parse("s", "SELECT name, mood FROM customers WHERE id = $1 AND mood = $2 AND balance > $3", 20, 0)
                .add('D', 'S', "s")
                .parse("w", "INSERT INTO orders (customer, amount) VALUES ($1, $2)")
                .add('D', 'S', "w")
                .parse("empty", "")
                .add('D', 'S', "empty")
                .bind("", "empty", NONE)
                .execute("", 0)
                .add('C', 'S', "s")
                .add('C', 'S', "never made")
                .bind("", "s", NONE)
                .sync()
                .parse("w", "SELECT")
                .sync()
                .bind("", "w", List.of(1))
                .sync()
                .parse("", "SELECT 1; SELECT 2")
                .sync()
                .parse("", "SELECT nothing FROM customers")
                .sync());
    }

    @Test
    void flushDeliversResponsesWithoutEndingTheTransaction() throws IOException {
        assertSameUntil(
                'C',
                new Messages()
                        .run("INSERT INTO orders VALUES (201, 1, 1, 'flushed')")
                        .add('H'));
        db.run("SELECT count(*) FROM orders WHERE note = 'flushed'");
        assertSame(new Messages().sync());
        db.run("SELECT count(*) FROM orders WHERE note = 'flushed'");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                " ; -- nothing",
                "SELECT 1; SELECT name FROM customers WHERE id = 1; SET application_name = 'x'; SHOW application_name",
                "INSERT INTO orders VALUES (301, 1, 1); SELECT 1 / (count(*) - 20) FROM customers",
                "INSERT INTO orders VALUES (302, 1, 1); COMMIT; INSERT INTO orders VALUES (303, 2, 0)",
                "INSERT INTO orders VALUES (304, 1, 1); COMMIT; SELEC 1",
                "BEGIN; INSERT INTO orders VALUES (305, 1, 1); COMMIT; SELECT 1 +",
                "SELECT 1; SELECT 'é', nothing FROM customers",
                "SELECT 1; VACUUM customers",
                "DECLARE c CURSOR FOR SELECT * FROM customers",
                "BEGIN; INSERT INTO orders VALUES (307, 1, 1); COMMIT; BEGIN READ ONLY; SELECT '\\'; END",
                "SET TIME ZONE 'Asia/Tokyo'; SELECT joined FROM customers WHERE id = 1",
                "COPY (SELECT id, name FROM customers ORDER BY id) TO STDOUT; SELECT 1"
            })
    void aQueryMessageRunsAsOnPostgres(String sql) throws IOException {
        assertSame(query(sql).query("SELECT id FROM orders WHERE id BETWEEN 300 AND 399 ORDER BY id"));
    }

    @Test
    void aSyntaxErrorLeavesNoTransactionOpen() throws IOException {
        assertThat(shoal.exchange(query("BEGIN; INSERT INTO orders VALUES (306, 1, 1); SELEC 1; COMMIT")))
                .endsWith("E ERROR 42601 47", "Z I");
        db.run("SELECT * FROM orders WHERE id = 306");
    }

    @Test
    void noticesArriveFromTheShards() throws IOException {
        db.run("""
                CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql
                AS $$ BEGIN RAISE NOTICE 'ordered %', NEW.amount; RETURN NEW; END $$;
                CREATE TRIGGER announce BEFORE INSERT ON orders FOR EACH ROW WHEN (NEW.note = 'loud')
                EXECUTE FUNCTION announce()""");

        assertThat(assertSame(query("INSERT INTO orders VALUES (401, 1, 7, 'loud')")
                        .query("DROP TABLE IF EXISTS absent")
                        .query("SET client_min_messages = warning")
                        .query("INSERT INTO orders VALUES (402, 2, 8, 'loud')")))
                .containsOnlyOnce("N NOTICE 00000 ordered 7");
    }

    @Test
    void notificationsReachAnIdleListenerAfterTheCommit() throws IOException {
        assertSame(query("LISTEN news"));
        db.run("""
                BEGIN; NOTIFY news, 'undone'; ROLLBACK;
                BEGIN; UPDATE customers SET name = name; NOTIFY news, 'first'; COMMIT;
                SELECT pg_notify('news', name) FROM customers WHERE id = 3""");

        assertThat(List.of(shoal.read(), shoal.read()))
                .containsExactly(oracle.read(), oracle.read())
                .containsExactly("A news\\00first\\00", "A news\\00customer 3\\00");
        assertThat(shoal.exchange(query("NOTIFY news, 'own'"))).contains("A news\\00own\\00");
        assertThat(shoal.exchange(query("UNLISTEN *").query("NOTIFY news"))).noneMatch(line -> line.startsWith("A "));
    }

    @ParameterizedTest
    @CsvSource({
        "LATIN1, ISO-8859-1, Zoë ß",
        "WIN1251, windows-1251, Жук",
        "SJIS, windows-31j, 表ソ十",
        "EUC_KR, EUC-KR, 한글"
    })
    void aClientMayHaveAnotherEncoding(String encoding, Charset charset, String word) throws IOException {
        db.run("""
                CREATE TABLE IF NOT EXISTS words_%1$s (word text PRIMARY KEY, n int);
                SELECT create_distributed_table('words_%1$s', 'word')""".formatted(encoding));
        Function<String, byte[]> text = sql -> (sql.formatted("words_" + encoding, word) + '\0').getBytes(charset);

        assertSame(query("SET client_encoding = " + encoding)
                .add('Q', text.apply("INSERT INTO %s VALUES ('%s', 1)"))
                .run("INSERT INTO words_" + encoding + " VALUES ($1, 2)", List.of((word + "2").getBytes(charset)))
                .sync());
        assertSameUntil('G', query("COPY words_" + encoding + " FROM STDIN"));
        assertSameUntil(
                'Z',
                new Messages().add('d', (word + "3\t3\n").getBytes(charset)).add('c'));
        assertSame(new Messages()
                .add('Q', text.apply("SELECT word AS \"%2$s\", n FROM %1$s WHERE word = '%2$s'"))
                .add('Q', text.apply("SELECT max(word), count(DISTINCT word) FROM %s WHERE word LIKE '%s%%'"))
                .add('Q', text.apply("SELECT word || U&'\\+01F600' FROM %s")));
        for (String key : List.of(word, word + "2", word + "3")) {
            db.run("SELECT n FROM words_" + encoding + " WHERE word = ?", key);
        }
    }

    @Test
    void bytesThatTheEncodingForbidsAreAnError() throws IOException {
        assertSame(new Messages()
                .add('Q', "SELECT name FROM customers WHERE name = 'ÿ'\0".getBytes(ISO_8859_1))
                .run("SELECT id FROM customers WHERE name = $1", List.of(new byte[] {-1}))
                .sync());
    }

    @Test
    void copyEndsByDoneFailureOrBadData() throws IOException {
        byte[] row = "501\t1\t1\tcopied\n".getBytes(UTF_8);
        for (Messages data : List.of(
                new Messages().add('d', row).add('f', "changed my mind"),
                new Messages()
                        .add('d', row)
                        .add('d', "502\t2\tmany\t\n".getBytes(UTF_8))
                        .add('c'),
                new Messages().add('d', row).add('H').add('c'))) {
            assertSameUntil('G', query("COPY orders FROM STDIN"));
            assertSameUntil('Z', data);
            assertSame(query("SELECT count(*) FROM orders WHERE note = 'copied'"));
        }
        assertSameUntil('G', new Messages().run("COPY orders FROM STDIN").sync());
        assertSameUntil(
                'Z',
                new Messages()
                        .add('d', "503\t3\t1\t\n".getBytes(UTF_8))
                        .add('c')
                        .sync());
    }

    @Test
    void failedTransactionAcceptsOnlyCommitAndRollback() throws IOException {
        assertSame(query("BEGIN")
                .parse("p", "SELECT id FROM customers WHERE id = 1")
                .sync()
                .query("SELECT 1 / 0")
                .bind("", "p", NONE)
                .sync()
                .parse("", "SELECT 1")
                .sync()
                .run("COMMIT")
                .bind("", "p", NONE)
                .execute("", 0)
                .sync());
    }

    @Test
    void malformedBindsAreErrors() throws IOException {
        String sql = "SELECT id, name FROM customers WHERE id = $1";
        assertSame(new Messages()
                .run(sql, List.of(1), BINARY, TEXT, BINARY)
                .sync()
                .add('D', 'X', "")
                .sync()
                .add('B', "", "", (short) 0, (short) 1, 1000)
                .sync());
        assertThat(shoal.exchange(new Messages().run(sql, List.of(new byte[3])).sync()))
                .endsWith("E ERROR 08P01", "Z I");
    }
}
