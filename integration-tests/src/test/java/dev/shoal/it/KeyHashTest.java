package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.catalog.hash.HashFamily;
import dev.shoal.catalog.hash.KeyHash;
import dev.shoal.it.fixture.Cluster;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.LocalDate;
import java.time.LocalTime;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Java's hash of a key is the server's or unknown, in text and in binary, and is mostly known. */
class KeyHashTest {
    private static final int SAMPLES = 1500;

    record KeyType(String sql, String send, Function<Random, String> values, List<String> oddSpellings) {
        @Override
        public String toString() {
            return sql;
        }
    }

    static List<KeyType> types() {
        List<String> odd = List.of(" 12 ", "+7", "-0", "007");
        List<String> numbers = List.of("NaN", "1e3", "0.000", "-.5", "5.", " 1 ", "10000", "0.00005", "99999.95");
        List<String> strings = List.of("", " ", "a   ", "abcdefghijkl", "abcdefghijklmnopqrstuvwx     ");
        List<String> times =
                List.of("infinity", "epoch", "2026-01-01 24:00:00", "2016-12-31 23:59:60", "0044-03-15 BC");
        return List.of(
                new KeyType("int2", "int2send", random -> "" + (short) random.nextInt(), odd),
                new KeyType("int4", "int4send", random -> "" + (random.nextInt() >> random.nextInt(32)), odd),
                new KeyType(
                        "int8",
                        "int8send",
                        random -> "" + (random.nextLong() >> random.nextInt(64)),
                        List.of("-9223372036854775808", "9223372036854775807")),
                new KeyType("text", "textsend", KeyHashTest::text, strings),
                new KeyType("varchar(24)", "varcharsend", KeyHashTest::text, strings),
                new KeyType("char(24)", "bpcharsend", KeyHashTest::text, strings),
                new KeyType(
                        "uuid",
                        "uuid_send",
                        random -> new UUID(random.nextLong(), random.nextLong()).toString(),
                        List.of("{A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11}", "A0EEBC999C0B4EF8BB6D6BB9BD380A11")),
                new KeyType("numeric", "numeric_send", KeyHashTest::number, numbers),
                new KeyType("numeric(40, 1)", "numeric_send", KeyHashTest::number, numbers),
                new KeyType("numeric(40, -2)", "numeric_send", KeyHashTest::number, numbers),
                new KeyType("date", "date_send", KeyHashTest::date, times),
                new KeyType("timestamp", "timestamp_send", KeyHashTest::timestamp, times),
                new KeyType("timestamp(3)", "timestamp_send", KeyHashTest::timestamp, times),
                new KeyType(
                        "timestamptz",
                        "timestamptz_send",
                        random -> timestamp(random)
                                + List.of("Z", "+00", "-08", "+05:30").get(random.nextInt(4)),
                        times));
    }

    @ParameterizedTest
    @MethodSource("types")
    void agreesWithTheServer(KeyType type) throws SQLException {
        Random random = new Random(type.sql().hashCode());
        Stream<String> samples =
                Stream.generate(() -> type.values().apply(random)).limit(SAMPLES);
        String[] values = Stream.concat(samples, type.oddSpellings().stream()).toArray(String[]::new);
        Cluster cluster = Cluster.shared();
        try (Connection server = cluster.superuser(cluster.oracle()).connect()) {
            KeyHash hash = hashOf(type, server);
            PreparedStatement query = server.prepareStatement(
                    "SELECT spelling, %s(k), %s, hash_array(ARRAY[k])".formatted(type.send(), hash.sql("k"))
                            + " FROM unnest(?::text[]) spelling, CAST(spelling AS %s) k".formatted(type.sql()));
            query.setObject(1, values);
            int known = 0;
            for (ResultSet row = query.executeQuery(); row.next(); ) {
                long expected = row.getInt(3);
                byte[] binary = row.getBytes(2);
                long ofText = hash.ofText(row.getString(1));
                assertThat(row.getInt(4) - 31).as("the type's own hash").isEqualTo(expected);
                assertThat(ofText).as("text %s", row.getString(1)).isIn(expected, KeyHash.UNKNOWN);
                assertThat(hash.ofBinary(binary, 0, binary.length))
                        .as("binary %s", row.getString(1))
                        .isIn(expected, KeyHash.UNKNOWN);
                known += ofText == expected && hash.ofBinary(binary, 0, binary.length) == expected ? 1 : 0;
            }
            assertThat(known).isGreaterThan(SAMPLES / 2);
        }
    }

    private static KeyHash hashOf(KeyType type, Connection server) throws SQLException {
        server.createStatement().execute("CREATE TEMP TABLE keyed (k " + type.sql() + ")");
        ResultSet column = server.createStatement()
                .executeQuery("SELECT atttypid, atttypmod FROM pg_attribute"
                        + " WHERE attrelid = 'keyed'::regclass AND attnum = 1");
        column.next();
        return new KeyHash(HashFamily.of(column.getInt(1)), column.getInt(1), column.getInt(2), true);
    }

    private static String text(Random random) {
        int[] alphabet = "ab Z09é€😀".codePoints().toArray();
        int[] chosen = random.ints(random.nextInt(25), 0, alphabet.length)
                .map(i -> alphabet[i])
                .toArray();
        return new String(chosen, 0, chosen.length);
    }

    private static String number(Random random) {
        BigDecimal value = new BigDecimal(new BigInteger(random.nextInt(80), random), random.nextInt(-8, 20));
        return (random.nextBoolean() ? value : value.negate()).toPlainString();
    }

    private static String date(Random random) {
        return LocalDate.ofEpochDay(random.nextInt(-700_000, 2_900_000)).toString();
    }

    private static String timestamp(Random random) {
        long unit = List.of(1_000L, 1_000_000L, 1_000_000_000L, 60_000_000_000L).get(random.nextInt(4));
        return date(random)
                + (random.nextBoolean() ? " " : "T")
                + LocalTime.ofNanoOfDay(random.nextLong(86_400_000_000_000L / unit) * unit);
    }
}
