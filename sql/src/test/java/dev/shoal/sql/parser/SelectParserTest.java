package dev.shoal.sql.parser;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.Operation;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.lexer.StatementSplitter;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SelectParserTest {
    @ParameterizedTest
    @CsvSource(delimiterString = " ==> ", quoteCharacter = '`', textBlock = """
            a + b * c ^ d ==> [a + [b * [c ^ d]]]
            s || a + b ==> [s || [a + b]]
            j ->> 'a' || 'x' ==> [[j ->> 'a'] || 'x']
            - a::int ^ 2 ==> [[- [a::int]] ^ 2]
            a = b IS NULL ==> [[a = b] IS NULL]
            k IN (1, 2) = false ==> [[k IN (1, 2)] = false]
            NOT a = 1 AND b OR c AND NOT NOT d ==> [[[NOT [a = 1]] AND b] OR [c AND [NOT [NOT d]]]]
            v BETWEEN 0 AND k AND k = 7 ==> [[v BETWEEN 0 AND k] AND [k = 7]]
            a = NOT b AND c ==> [[a = [NOT b]] AND c]
            a NOT LIKE b || c ESCAPE d ==> [a NOT LIKE [b || c] ESCAPE d]
            t AT TIME ZONE zone + i ==> [[t AT TIME ZONE zone] + i]
            a OPERATOR(pg_catalog.+) b * c ==> [a OPERATOR(pg_catalog.+) [b * c]]
            a || b COLLATE "C" < c ==> [[a || [b COLLATE "C"]] < c]
            j IS JSON OBJECT WITH UNIQUE KEYS AND x ==> [[j IS JSON OBJECT WITH UNIQUE KEYS] AND x]
            """)
    void groupsOperatorsByPrecedence(String sql, String expected) {
        Expression expression = parse("SELECT " + sql).findAll(Expression.class).getFirst();
        assertThat(bracket("SELECT " + sql, expression)).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " ==> ", quoteCharacter = '`', textBlock = """
            SELECT extract(day FROM a), interval '1' day, double precision '1', b::timestamp with time zone ==> a b
            SELECT trim(BOTH a FROM b), substring(c SIMILAR d ESCAPE e), position(f IN g), normalize(h, NFC) ==> a b c d e f g h
            SELECT overlay(a PLACING b FROM c FOR d), f(x => e, VARIADIC f), COLLATION FOR (g) ==> a b c d e f g
            SELECT xmlelement(NAME r, xmlattributes(a AS x, b), c), xmlroot(d, VERSION NO VALUE, STANDALONE YES) ==> a b c d
            SELECT xmlserialize(CONTENT a AS text), xmlexists('/' PASSING BY VALUE b), xmlparse(DOCUMENT c) ==> a b c
            SELECT FROM XMLTABLE('/r' PASSING a COLUMNS t text PATH b DEFAULT c NOT NULL, n FOR ORDINALITY) x ==> a b c
            SELECT JSON_OBJECT(a: b, c VALUE d FORMAT JSON ABSENT ON NULL WITH UNIQUE KEYS RETURNING jsonb) ==> a b c d
            SELECT JSON_VALUE(a, '$' PASSING b AS x, c AS y RETURNING int DEFAULT d ON EMPTY) ==> a b c d
            SELECT JSON_ARRAYAGG(a ORDER BY b NULL ON NULL) FILTER (WHERE c), JSON_ARRAY(SELECT d RETURNING json) ==> a b c d
            SELECT FROM JSON_TABLE(a, '$' AS root COLUMNS (x int PATH '$.x') ERROR ON ERROR) t ==> a
            SELECT sum(a) OVER (w ORDER BY b ROWS BETWEEN (SELECT c) PRECEDING AND CURRENT ROW EXCLUDE NO OTHERS) ==> a b c
            SELECT sum(a) OVER (ROWS BETWEEN unbounded(b) PRECEDING AND UNBOUNDED FOLLOWING) ==> a b
            SELECT a[b:c][:d], (e).f, ARRAY[[g], [h]], i and, j is FROM t ==> a b c d e g h i j
            SELECT FROM t TABLESAMPLE system (a) REPEATABLE (b), ROWS FROM (f(c) AS (x int)) WITH ORDINALITY ==> a b c
            SELECT a INTO TEMP TABLE s.t FROM u GROUP BY DISTINCT (), ROLLUP ((b, c), d) FETCH FIRST e ROWS ONLY ==> a b c d e
            WITH RECURSIVE w AS (SELECT a) CYCLE x SET y TO 1 DEFAULT 0 USING z (TABLE w) ORDER BY b USING > ==> a b
            """)
    void findsColumnNamesAndNoKeywords(String sql, String expected) {
        assertThat(parse(sql).findAll(Expression.ColumnName.class).stream()
                        .map(column -> column.names().getLast())
                        .collect(joining(" ")))
                .isEqualTo(expected);
    }

    @Test
    void intersectBindsMoreTightlyThanUnion() {
        Query query = parse("SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3 INTERSECT SELECT 4 EXCEPT SELECT 5");
        assertThat(query.findAll(Query.SetOperation.class).stream()
                        .map(operation ->
                                operation.kind() + "/" + operation.children().size()))
                .containsExactly("EXCEPT/2", "UNION/3", "INTERSECT/2");
    }

    @ParameterizedTest
    @ValueSource(strings = {"10", "0000000010", "0xA", "0o12", "0b1010", "1_0"})
    void readsIntegersInEveryNotation(String digits) {
        assertThat(parse("SELECT " + digits)
                        .findAll(Expression.Literal.class)
                        .getFirst()
                        .getIntegerValue())
                .hasValue(10);
    }

    @Test
    void parsesLongChainsWithoutRecursion() {
        Query query = parse("SELECT a" + " OR b AND NOT c".repeat(10_000));
        assertThat(query.findAll(Operation.class).getFirst().children()).hasSize(10_001);
    }

    @ParameterizedTest
    @ValueSource(strings = {"SELECT a b c", "SELECT (", "SELECT CASE WHEN a END", "SELECT a FROM", "SELECT f(,)"})
    void rejectsInvalidSyntax(String sql) {
        assertThatThrownBy(() -> parse(sql)).isInstanceOf(UnsupportedSyntaxException.class);
    }

    private static Query parse(String sql) {
        return SelectParser.parseQuery(StatementSplitter.single(sql, true));
    }

    private static String bracket(String sql, SyntaxNode node) {
        StringBuilder text = new StringBuilder();
        int position = node.span().start();
        for (SyntaxNode child : node.children()) {
            text.append(sql, position, child.span().start()).append(bracket(sql, child));
            position = child.span().end();
        }
        text.append(sql, position, node.span().end());
        return node.children().isEmpty() ? text.toString() : "[" + text + "]";
    }
}
