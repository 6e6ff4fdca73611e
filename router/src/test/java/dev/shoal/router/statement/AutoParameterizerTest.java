package dev.shoal.router.statement;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.StatementSplitter;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.core.Oid;

class AutoParameterizerTest {
    private static Statement lex(String sql) {
        return StatementSplitter.single(sql, true);
    }

    private static AutoParameterizer.Result parameterize(String sql) {
        return AutoParameterizer.analyze(lex(sql)).apply(lex(sql), UTF_8);
    }

    private static String removePadding(AutoParameterizer.Result result) {
        return result.sql.replaceAll(" (\\$\\d+) ", "$1");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            SELECT 1 FROM t WHERE a = -2 AND (b IN ('x', 3.5) OR NOT c > d - 4) LIMIT 5 | SELECT 1 FROM t WHERE a = $1 AND (b IN ($2, $3) OR NOT c > d - $4) LIMIT 5
            SELECT a + 1 FROM t WHERE a BETWEEN 1 AND '2'::int8 GROUP BY a + 1 ORDER BY 1 | SELECT a + 1 FROM t WHERE a BETWEEN $1 AND $2::int8 GROUP BY a + 1 ORDER BY 1
            UPDATE t SET a[1] = a[1] + 2, (b, c) = ('x', f(3)) WHERE d = date '2024-01-01' | UPDATE t SET a[1] = a[1] + $1, (b, c) = ($2, f(3)) WHERE d = date '2024-01-01'
            INSERT INTO t VALUES (1, E'x') ON CONFLICT (a) WHERE s = 'live' DO UPDATE SET b = 2 WHERE t.b < 3 | INSERT INTO t VALUES ($1, E'x') ON CONFLICT (a) WHERE s = 'live' DO UPDATE SET b = $2 WHERE t.b < $3
            DELETE FROM t WHERE a IN (SELECT 1 FROM u WHERE b = 2) AND 1 = 1 RETURNING a = 3 | DELETE FROM t WHERE a IN (SELECT 1 FROM u WHERE b = $1) AND 1 = 1 RETURNING a = 3
            """)
    void replacesLiteralsByPosition(String sql, String expectedSql) {
        assertThat(removePadding(parameterize(sql))).isEqualTo(expectedSql);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT count(*) FILTER (WHERE a = 1) FROM t",
                "SELECT * FROM t WHERE a = $1 AND b = 2",
                "SELECT * FROM t WHERE a = 'x' COLLATE \"C\" AND b = 'y'::varchar(3) AND c = 1e5 AND d = -1::text::int",
                "INSERT INTO t SELECT * FROM (VALUES (1), (2)) v"
            })
    void retainsOtherLiterals(String sql) {
        assertThat(parameterize(sql)).isNull();
    }

    @Test
    void declaresTheTypeOfEachLiteral() {
        assertThat(parameterize("INSERT INTO t VALUES (-2147483648, 2147483648, 1.0, 'x')")
                        .getDeclaredTypes())
                .containsExactly(Oid.INT4, Oid.INT8, Oid.NUMERIC, Oid.UNSPECIFIED);
    }

    @Test
    void retainsLiteralsByResolvedType() {
        Statement statement = lex("INSERT INTO t VALUES ('5', 'Now')");
        AutoParameterizer parameterizer = AutoParameterizer.analyze(statement);
        AutoParameterizer.Result result = parameterizer
                .restrictByTypes(parameterizer.apply(statement, UTF_8), List.of(Oid.INTERVAL, Oid.TEXT))
                .apply(statement, UTF_8);

        assertThat(removePadding(result)).isEqualTo("INSERT INTO t VALUES ('5', $1)");
        assertThat(result.hasTimeKeyword(List.of(Oid.TEXT))).isFalse();
        assertThat(result.hasTimeKeyword(List.of(Oid.TIMESTAMPTZ))).isTrue();
    }

    @Test
    void sharesPositionsBetweenStatementsThatDifferOnlyInLiterals() {
        PlanCache cache = new PlanCache();
        Statement statement = lex("SELECT * FROM t WHERE a = 1");
        cache.addParameterizer(statement, AutoParameterizer.analyze(statement));

        assertThat(cache.findParameterizer(lex("select * from T /* c */ where a=1000")))
                .isNotNull();
        assertThat(cache.findParameterizer(lex("SELECT * FROM t WHERE a = '1'")))
                .isNull();
        assertThat(cache.findParameterizer(lex("SELECT * FROM t WHERE b = 1"))).isNull();
    }
}
