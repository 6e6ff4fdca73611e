package dev.shoal.it;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.Charset;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;
import org.postgresql.copy.CopyManager;
import org.postgresql.util.PSQLException;

/** COPY beside one PostgreSQL. A shard's range check rejects any row that was sent to the wrong one. */
class CopyTest {
    private static final int FUZZ_ROUNDS = Integer.getInteger("rounds", 80);

    private static final List<String> ORDINARY = List.of("a", "b", "7", " ", "é", "N", ".", "x4");

    private static final List<String> TRICKY = List.of(
            "\\",
            "\\\\",
            "\\N",
            "\\.",
            "\\t",
            "\\101",
            "\\x41",
            "\\x",
            "\\\n",
            "\"",
            "\"\"",
            "\",\"",
            "\"\n\"",
            "\"\r\n\"",
            "~",
            "~!~~",
            "~!!~",
            "!",
            "\r",
            "\n",
            "\t",
            ",",
            "|",
            "nil",
            "\"nil\"");

    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    private final DifferentialSession session = db.session();

    @ParameterizedTest
    @ValueSource(
            strings = {
                "FORMAT text",
                "DELIMITER '|', NULL 'nil', HEADER",
                "FORMAT csv",
                "FORMAT csv, HEADER, NULL 'nil', FORCE_NULL (k)",
                "FORMAT csv, DELIMITER '|', QUOTE '~', ESCAPE '!', FORCE_NOT_NULL (k)",
                "FORMAT csv, ESCAPE '\\'"
            })
    void splitsAnyBytesAsPostgresDoes(String options) throws Exception {
        create("fuzzed", "id serial, a text, k text, b text", "k");
        String delimiter = options.contains("|") ? "|" : options.contains("csv") ? "," : "\t";
        Random random = new Random(options.hashCode());
        int stored = 0;
        for (int round = 0; round < FUZZ_ROUNDS; round++) {
            String columns = List.of("a, k, b", "k", "b, k").get(round % 3);
            String data = randomData(random, columns.split(",").length, delimiter);
            String sql = "COPY fuzzed (" + columns + ") FROM STDIN (" + options + ")";
            String outcome = loadBoth(session, sql, data.getBytes(UTF_8), 1 + random.nextInt(9));
            stored += outcome.startsWith("COPY") ? 1 : 0;
        }

        assertThat(stored).isGreaterThan(FUZZ_ROUNDS / 5);
        session.assertSameAsPostgres("SELECT a, k, b FROM fuzzed");
        String out = options.replaceAll(", FORCE_\\w+ \\(k\\)", ", FORCE_QUOTE (a)");
        assertSameOutput(session, "COPY (SELECT a, k, b FROM fuzzed ORDER BY 1, 2, 3) TO STDOUT (" + out + ")");
    }

    private static String randomData(Random random, int columns, String delimiter) {
        String lineBreak = List.of("\n", "\n", "\r\n", "\r").get(random.nextInt(4));
        StringBuilder data = new StringBuilder();
        for (int row = random.nextInt(5); row >= 0; row--) {
            for (int column = 0; column < columns; column++) {
                for (int piece = random.nextInt(3); piece > 0; piece--) {
                    List<String> pieces = random.nextInt(4) == 0 ? TRICKY : ORDINARY;
                    data.append(pieces.get(random.nextInt(pieces.size())));
                }
                data.append(column < columns - 1 ? delimiter : row > 0 || random.nextBoolean() ? lineBreak : "");
            }
        }
        return data.toString();
    }

    @ParameterizedTest
    @EnumSource(names = {"PROXY", "DRIVER"})
    void loadsManyBatchesWithDefaultsAndKeysThatOnlyAServerReads(Frontend frontend) throws Exception {
        create("bulk", "id bigserial, made timestamptz DEFAULT now(), k int, note text", "k");
        byte[] data = lines(60_000, i -> (i % 7 == 0 ? " +" : "") + i + ",\"line\r\n" + "x".repeat(i % 50) + "\"\r\n");

        assertThat(loadBoth(db.session(frontend), "COPY bulk (k, note) FROM STDIN CSV", data, 70_001))
                .isEqualTo("COPY 60000");

        session.assertSameAsPostgres("SELECT count(DISTINCT made), sum(id * k), sum(length(note)) FROM bulk");
    }

    @ParameterizedTest
    @ValueSource(strings = {"7,oops,", "7x,1,", "7,-1,", "7,1", "7,1,,", "7,1,a\rb", "3,1,"})
    void namesTheUsersLineAndLoadsNothing(String badRow) throws Exception {
        create("strict", "k int PRIMARY KEY, qty int CHECK (qty > 0), note text", "k");
        byte[] data = lines(
                40_000,
                i -> i == 33_333 ? badRow + "\n" : (i == 7 ? -1 : i) + ",1," + (i % 9 == 0 ? "\"a\nb\"\n" : "\n"));

        assertThat(loadBoth(session, "COPY strict FROM STDIN CSV HEADER", data, 8192))
                .contains("COPY strict, line 37037");

        assertThat(session.queryValue("SELECT count(*) FROM strict")).isEqualTo("0");
    }

    @ParameterizedTest
    @ValueSource(strings = {"id", "name", "amount", "at", "ratio", "mood"})
    void binaryDataGoesOutAndComesBack(String key) throws Exception {
        db.run("DROP TYPE IF EXISTS mood CASCADE; CREATE TYPE mood AS ENUM ('low', 'high')");
        create(
                "typed",
                "no serial, id int, name varchar(6), amount numeric(8, 1), at timestamp(0), ratio float8, mood mood,"
                        + " tags int[]",
                key);
        byte[] data = unload(session.oracle(), """
                COPY (SELECT nullif(g, 5), 'n' || g || '      ', g / 7.0, timestamp '2026-01-01' + g * interval '0.3 s',
                    g / 3::float8, (ARRAY['low', 'high'])[g % 3]::mood, ARRAY[g, NULL]
                FROM generate_series(1, 300) g) TO STDOUT BINARY""");
        String sql = "COPY typed (id, name, amount, at, ratio, mood, tags) FROM STDIN BINARY";

        assertThat(loadBoth(session, sql, data, 13)).isEqualTo("COPY 300");
        for (int length : new int[] {0, 5, 17, 19, 20, 30, data.length - 9, data.length + 1}) {
            loadBoth(session, sql, Arrays.copyOf(data, length), 1000);
        }

        assertSameOutput(session, "COPY (SELECT name, amount, mood, tags FROM typed ORDER BY no) TO STDOUT BINARY");
        assertSameOutput(session, "COPY (SELECT * FROM typed WHERE false) TO STDOUT BINARY");
    }

    @ParameterizedTest
    @ValueSource(strings = {"SJIS", "EUC_JP", "UTF8"})
    void readsAndWritesOtherEncodings(String encoding) throws Exception {
        create("worded", "k text, v text", "k");
        Charset charset = Charset.forName(encoding);
        String options = " (ENCODING '" + encoding + "')";

        assertThat(loadBoth(session, "COPY worded FROM STDIN" + options, "表\tソ\n能力\t\\\\\n".getBytes(charset), 1))
                .isEqualTo("COPY 2");

        session.assertSameAsPostgres("SELECT v FROM worded WHERE k = '表'");
        assertSameOutput(session, "COPY (SELECT * FROM worded ORDER BY k) TO STDOUT" + options);
    }

    @Test
    void dataThatIsWrongThroughoutFailsAtItsFirstLine() throws Exception {
        create("semicolons", "k text, v int", "k");
        for (int rows : List.of(50, 200_000)) {
            assertThat(loadBoth(
                            session, "COPY semicolons FROM STDIN (FORMAT csv)", lines(rows, row -> row + ";1\n"), 8192))
                    .endsWith("line 1");
        }
    }

    @Test
    void optionsOfNewerServersActAsThere() throws Exception {
        create("lenient", "k int DEFAULT 9, qty int DEFAULT 4", "k");
        byte[] data = "1,x\n2,2\ny,3\nD,D\n".getBytes(UTF_8);

        for (String options :
                List.of("ON_ERROR ignore", "ON_ERROR ignore, DEFAULT 'D'", "ON_ERROR ignore, REJECT_LIMIT 2")) {
            loadBoth(session, "COPY lenient FROM STDIN (FORMAT csv, " + options + ")", data, 100);
        }
        loadBoth(
                session, "COPY lenient FROM STDIN (FORMAT csv, FORCE_NULL *)", "\"\",1\n2,\"\"\n".getBytes(UTF_8), 100);

        session.assertSameAsPostgres("SELECT * FROM lenient");
    }

    @Test
    void rowsMayReferToLaterOnes() throws Exception {
        create("tree", "k int, id int, parent int, PRIMARY KEY (k, id), FOREIGN KEY (k, parent) REFERENCES tree", "k");
        byte[] data = lines(30_000, i -> "1\t" + i + "\t29999\n");

        assertThat(loadBoth(session, "COPY tree FROM STDIN", data, 8192)).isEqualTo("COPY 30000");
    }

    @Test
    void aRowMayBeLargerThanEveryBuffer() throws Exception {
        create("wide", "body text, k int", "k");
        byte[] data = ("short,1\n\"" + "line,\n".repeat(1_000_000) + "\",2\nlast,3").getBytes(UTF_8);

        assertThat(loadBoth(session, "COPY wide FROM STDIN CSV", data, 50_000)).isEqualTo("COPY 3");

        assertSameOutput(session, "COPY (SELECT * FROM wide ORDER BY k) TO STDOUT");
    }

    @ParameterizedTest
    @EnumSource(names = {"PROXY", "DRIVER"})
    void aLoadThatTheClientGivesUpLeavesNothing(Frontend frontend) throws Exception {
        create("dropped", "k int", "k");
        byte[] data = lines(100_000, i -> i + "\n");

        CopyIn copy = copyManager(db.session(frontend).shoal()).copyIn("COPY dropped FROM STDIN");
        copy.writeToCopy(data, 0, data.length);
        copy.cancelCopy();

        assertThat(db.session(frontend).queryValue("SELECT count(*) FROM dropped"))
                .isEqualTo("0");
    }

    @Test
    void aSuperuserMayLoadFromTheServerButNotUnloadToIt() {
        create("served", "k int", "k");
        DifferentialSession superuser = db.newSuperuserSession();

        session.assertFailsAsPostgres("COPY served FROM PROGRAM 'seq 50'");
        superuser.assertSameAsPostgres("COPY served FROM PROGRAM 'seq 50'; SELECT sum(k) FROM served");
        assertThat(superuser.assertRefused("COPY served TO PROGRAM 'true'")).contains("TO STDOUT");
    }

    private static void create(String table, String columns, String key) {
        db.run("""
                DROP TABLE IF EXISTS %1$s;
                CREATE TABLE %1$s (%2$s);
                SELECT create_distributed_table('%1$s', '%3$s', shard_count => 6);""".formatted(table, columns, key));
    }

    private static byte[] lines(int count, IntFunction<String> line) {
        return IntStream.range(0, count)
                .mapToObj(line)
                .collect(Collectors.joining())
                .getBytes(UTF_8);
    }

    private static String loadBoth(DifferentialSession differential, String sql, byte[] data, int messageSize)
            throws SQLException {
        String expected = load(differential.oracle(), sql, data, messageSize);
        String start = new String(data, 0, Math.min(data.length, 200), ISO_8859_1);
        assertThat(load(differential.shoal(), sql, data, messageSize))
                .as("%s of %s", sql, start.replace("\r", "<CR>").replace("\n", "<LF>"))
                .isEqualTo(expected);
        return expected;
    }

    /** The command tag, or the SQLSTATE and the line that the error names. */
    private static String load(Connection connection, String sql, byte[] data, int messageSize) throws SQLException {
        try {
            CopyIn copy = copyManager(connection).copyIn(sql);
            for (int at = 0; at < data.length; at += messageSize) {
                copy.writeToCopy(data, at, Math.min(messageSize, data.length - at));
            }
            return "COPY " + copy.endCopy();
        } catch (PSQLException e) {
            String where = Objects.requireNonNull(e.getServerErrorMessage()).getWhere();
            return e.getSQLState() + " " + (where == null ? "" : where.replaceFirst("(?s)(line \\d+).*", "$1"));
        }
    }

    private static void assertSameOutput(DifferentialSession differential, String sql)
            throws SQLException, IOException {
        assertThat(new String(unload(differential.shoal(), sql), ISO_8859_1))
                .isEqualTo(new String(unload(differential.oracle(), sql), ISO_8859_1));
    }

    private static byte[] unload(Connection connection, String sql) throws SQLException, IOException {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        copyManager(connection).copyOut(sql, out);
        return out.toByteArray();
    }

    private static CopyManager copyManager(Connection connection) throws SQLException {
        return connection.unwrap(PGConnection.class).getCopyAPI();
    }
}
