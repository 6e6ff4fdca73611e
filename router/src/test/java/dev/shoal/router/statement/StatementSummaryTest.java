package dev.shoal.router.statement;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.StatementSplitter;
import dev.shoal.sql.parser.statement.StatementParser;
import java.util.List;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class StatementSummaryTest {
    private static StatementSummary summarize(String sql) {
        Statement statement = StatementSplitter.single(sql, true);
        return StatementSummary.of(statement, StatementParser.parseStatement(statement));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            SELECT orders, "update", merge FROM s.t | [t] | []| false | false
            TABLE t FOR KEY SHARE | [t] | [] | false | true
            EXPLAIN WITH d AS (DELETE FROM t RETURNING f(a)) TABLE d | [d, t] | [f] | true | true
            INSERT INTO t VALUES (current_date) | [t] | [current_date] | true | false
            DECLARE c CURSOR FOR SELECT a % b FROM g() | [] | [%, g] | false | false
            """)
    void summarizesTheSyntaxTree(String sql, String relations, String functions, boolean writes, boolean locksRows) {
        StatementSummary summary = summarize(sql);

        assertThat(new TreeSet<>(summary.relationNames())).hasToString(relations);
        assertThat(new TreeSet<>(summary.functionNames())).hasToString(functions);
        assertThat(List.of(summary.writes(), summary.locksRows())).containsExactly(writes, locksRows);
    }

    @Test
    void overApproximatesAStatementWithoutATree() {
        StatementSummary summary = summarize("UPDATE t USING unknown syntax f(set_config('a.b', 'c', true))");

        assertThat(summary.relationNames()).contains("t");
        assertThat(summary.functionNames()).containsExactlyInAnyOrder("f", "set_config");
        assertThat(summary.writes()).isTrue();
        assertThat(summary.settingCalls())
                .extracting(call -> call.nameArgument().value())
                .containsExactly("a.b");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"SELECT 1 INTO LOCAL TEMP t", "CREATE TABLE pg_temp.t AS SELECT 1", "CREATE TEMPORARY SEQUENCE s"
            })
    void findsTemporaryObjects(String sql) {
        assertThat(summarize(sql).createsTemporaryObject()).isTrue();
    }
}
