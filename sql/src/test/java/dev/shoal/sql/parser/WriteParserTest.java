package dev.shoal.sql.parser;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.shoal.sql.ast.dml.MergeClause;
import dev.shoal.sql.ast.dml.WriteStatement;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.lexer.StatementSplitter;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class WriteParserTest {
    private static WriteStatement parse(String sql) {
        return (WriteStatement) WriteParser.parseWriteOrQuery(StatementSplitter.single(sql, true));
    }

    private static String listTexts(String sql, List<? extends SyntaxNode> nodes) {
        return nodes.stream()
                .map(node -> sql.substring(node.span().start(), node.span().end()))
                .collect(joining(" "));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            INSERT INTO s.t AS x (a, b[1:2], c.f) VALUES (3, DEFAULT, 4)                               | x | 1 2 3 4
            INSERT INTO t (SELECT 1) ON CONFLICT (a, (b + 2) int4_ops) WHERE c > 3 DO UPDATE SET a = 4 | t | 1 4
            INSERT INTO t (a) (SELECT 1) UNION SELECT 2 ON CONFLICT ON CONSTRAINT k DO NOTHING         | t | 1 2
            INSERT INTO t SELECT 1 FROM u JOIN v ON true ON CONFLICT DO NOTHING RETURNING 2            | t | 1 true 2
            INSERT INTO t OVERRIDING USER VALUE SELECT 1 RETURNING 2                                   | t | 1 2
            INSERT INTO t DEFAULT VALUES RETURNING 1                                                   | t | 1
            UPDATE ONLY t x SET a[1] = 2, (b, c) = (SELECT 3, 4) FROM u WHERE d = 5                    | x | 1 2 3 4 5
            UPDATE t * SET set = 1 WHERE CURRENT OF c RETURNING 2                                      | t | 1 2
            WITH d AS (DELETE FROM u WHERE a = 1 RETURNING *) DELETE FROM t USING d WHERE b = 2        | t | 1 2
            MERGE INTO t x USING u JOIN v ON a = 1 ON b = 2 WHEN MATCHED AND c = 3 THEN DELETE         | x | 1 2 3
            MERGE INTO t USING u ON a = 1 WHEN NOT MATCHED THEN INSERT VALUES (2) WHEN MATCHED THEN DO NOTHING | t | 1 2
            """)
    void traversalReachesEveryLiteralOutsideTheArbiter(String sql, String targetAlias, String literals) {
        WriteStatement write = parse(sql);

        assertThat(write.getTargetAlias()).isEqualTo(targetAlias);
        assertThat(listTexts(sql, write.findAll(Expression.Literal.class))).isEqualTo(literals);
    }

    @Test
    void parsesTheMergeAndReturningSyntaxOfPostgres18() {
        WriteStatement write = parse("""
                MERGE INTO t USING u ON t.a = u.a
                WHEN NOT MATCHED BY SOURCE THEN UPDATE SET b = 0 WHEN NOT MATCHED BY TARGET THEN INSERT DEFAULT VALUES
                RETURNING WITH (NEW AS n, OLD AS o) merge_action(), o.b, n.*""");

        assertThat(((WriteStatement.Merge) write.body()).clauses())
                .extracting(MergeClause::match)
                .containsExactly(MergeClause.Match.NOT_MATCHED_BY_SOURCE, MergeClause.Match.NOT_MATCHED_BY_TARGET);
        assertThat(write.returning().oldAlias()).isEqualTo("o");
        assertThat(write.returning().newAlias()).isEqualTo("n");
        assertThat(write.returning().children()).hasSize(3);
    }

    @Test
    void aRowAssignmentHasOneValueForEachColumnUnlessItExpands() {
        WriteStatement write = parse("UPDATE t SET (a, b) = (1, 2), (c, d) = ROW(u.*), (e) = (SELECT 3) FROM u");

        assertThat(write.getAssignments())
                .extracting(assignment -> assignment.getValues().map(List::size).orElse(0))
                .containsExactly(2, 0, 0);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"UPDATE t SET", "DELETE FROM t WHERE a = 1 LIMIT 1", "INSERT INTO t VALUES (1) ON CONFLICT"})
    void rejectsUnknownSyntax(String sql) {
        assertThatThrownBy(() -> parse(sql)).isInstanceOf(UnsupportedSyntaxException.class);
    }
}
