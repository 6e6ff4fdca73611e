package dev.shoal.sql.plpgsql;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PlParserTest {
    private static Program parse(String source) {
        return PlParser.parse(source, "f", List.of("a", ""), List.of("found"), true);
    }

    private static PlStatement parseStatement(String statement) {
        return parse("DECLARE c CURSOR (p int, q text) FOR TABLE t; r refcursor; BEGIN " + statement + "; END")
                .block()
                .body()
                .getFirst();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "a := 1                                                    | Assignment",
                "a[1].x = 1                                                | Assignment",
                "return := 1                                               | Assignment",
                "IF a THEN NULL; ELSEIF (CASE WHEN a THEN a END) THEN ELSE END IF | Conditional",
                "CASE a WHEN 1, 2 THEN a := 1; ELSE END CASE               | Conditional",
                "<<l>> FOR i IN REVERSE 9..1 BY 2 LOOP EXIT l; END LOOP l  | Loop",
                "FOR x IN c(q := 'x', p => 1) LOOP END LOOP                | Loop",
                "FOR a, $2 IN EXECUTE 'x' USING 1, 2 LOOP END LOOP         | Loop",
                "FOREACH a SLICE 1 IN ARRAY $2 LOOP CONTINUE WHEN a; END LOOP | Loop",
                "BEGIN EXCEPTION WHEN others OR SQLSTATE '22012' THEN RAISE; END | Block",
                "RAISE NOTICE '% %', a, f(1, 2) USING HINT = 'x'           | Raise",
                "RETURN QUERY EXECUTE 'x' USING a                          | ReturnQuery",
                "RETURN NEXT                                               | ReturnNext",
                "EXECUTE 'x' USING a INTO STRICT a                         | Execute",
                "CREATE FUNCTION g() RETURNS int BEGIN ATOMIC SELECT 1; END | Execute",
                "OPEN r NO SCROLL FOR SELECT 1                             | Open",
                "FETCH RELATIVE -2 FROM r INTO a                           | Fetch",
                "MOVE BACKWARD ALL IN r                                    | Fetch",
                "GET STACKED DIAGNOSTICS a = MESSAGE_TEXT, $2 := PG_CONTEXT | GetDiagnostics",
                "COMMIT AND NO CHAIN                                       | EndTransaction"
            },
            quoteCharacter = '~')
    void recognizesStatement(String statement, String expectedType) {
        assertEquals(expectedType, parseStatement(statement).getClass().getSimpleName());
    }

    @Test
    void removesIntoClauseButNotInsertInto() {
        PlStatement.Execute execute =
                (PlStatement.Execute) parseStatement("INSERT INTO t VALUES (1) RETURNING x, y INTO STRICT a, $2");
        assertEquals(
                "INSERT INTO t VALUES (1) RETURNING x, y",
                ((PlStatement.StaticQuery) execute.query()).sql().text());
        assertTrue(execute.into() != null
                && execute.into().strict()
                && execute.into().targets().size() == 2);
    }

    @Test
    void ordersNamedCursorArguments() {
        PlStatement.Open open = (PlStatement.Open) parseStatement("OPEN c(q := 'x', p := 1)");
        assertEquals(
                List.of("1", "'x'"),
                ((PlStatement.CursorQuery) open.query())
                        .arguments().stream().map(SqlFragment::text).toList());
    }

    @Test
    void resolvesShadowedVariablesByLabel() {
        Program program = parse("<<o>> DECLARE a int; BEGIN DECLARE a int; b ALIAS FOR $1; BEGIN RETURN a; END; END");
        Namespace namespace = program.fragments().getLast().namespace();
        List<Integer> slots = List.of(List.of("a"), List.of("o", "a"), List.of("f", "a"), List.of("b")).stream()
                .map(names -> namespace.findVariable(names).orElseThrow().slot())
                .toList();
        assertEquals(List.of(4, 3, 0, 0), slots);
    }

    @Test
    void countsLinesFromStartOfBody() {
        Program program = parse("\nBEGIN\n/* one\ntwo */ a := 1;\nEND;");
        assertEquals(2, program.block().line());
        assertEquals(4, program.block().body().getFirst().line());
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"", "BEGIN", "BEGIN a := ; END", "BEGIN IF a THEN END; END", "BEGIN END x", "BEGIN a := (1; END"
            })
    void rejectsInvalidSyntax(String source) {
        assertTrue(assertThrows(ShoalException.class, () -> parse(source)).is(SqlState.SYNTAX_ERROR));
    }

    @Test
    void rejectsExcessiveNesting() {
        assertTrue(assertThrows(ShoalException.class, () -> parse("BEGIN ".repeat(100_000)))
                .is(SqlState.STATEMENT_TOO_COMPLEX));
    }
}
