package dev.shoal.sql.parser.statement;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.sql.lexer.StatementSplitter;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class StatementParserTest {
    private static final Pattern SPAN = Pattern.compile("Span\\[start=(\\d+), end=(\\d+)]");

    /** Renders the tree without component names, and each span as the text that it covers. */
    private static String render(String sql) {
        String tree = StatementParser.parseStatement(StatementSplitter.single(sql, true))
                .toString();
        return SPAN.matcher(tree)
                .replaceAll(span -> Matcher.quoteReplacement(
                        "<" + sql.substring(Integer.parseInt(span.group(1)), Integer.parseInt(span.group(2))) + ">"))
                .replaceAll("\\b[a-z]\\w*=", "");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            (SELECT 1) | QueryStatement[<(SELECT 1)>]
            BEGIN WORK | Begin[BEGIN, null, null, null]
            START TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY NOT DEFERRABLE | Begin[START TRANSACTION, repeatable read, true, false]
            END TRANSACTION AND CHAIN | Commit[true]
            ABORT AND NO CHAIN | Rollback[false]
            ROLLBACK WORK TO SAVEPOINT "A" | RollbackToSavepoint[A]
            RELEASE savepoint | ReleaseSavepoint[savepoint]
            PREPARE TRANSACTION 'x' | TwoPhaseCommand[PREPARE TRANSACTION]
            PREPARE transaction AS SELECT 1 | Prepare[transaction, [], <SELECT 1>]
            PREPARE p (numeric(1, 2), int[]) AS TABLE t | Prepare[p, [<numeric(1, 2)>, <int[]>], <TABLE t>]
            EXECUTE p (f(1, 2), ARRAY[3, 4]) | Execute[p, [<f(1, 2)>, <ARRAY[3, 4]>], <EXECUTE p (f(1, 2), ARRAY[3, 4])>]
            DEALLOCATE prepare | Deallocate[prepare]
            DEALLOCATE PREPARE ALL | Deallocate[null]
            SET LOCAL "App".Tenant TO 1 | SetParameter[app.tenant, true, false]
            SET local.x = DEFAULT | SetParameter[local.x, false, true]
            SET time.zone FROM CURRENT | SetParameter[time.zone, false, false]
            SET SESSION TIME ZONE LOCAL | SetParameter[timezone, false, true]
            SET SESSION SESSION AUTHORIZATION bob | SetParameter[session_authorization, false, false]
            SET NAMES | SetParameter[client_encoding, false, true]
            SET ROLE NONE | SetParameter[role, false, false]
            SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY | SetSessionCharacteristics[false]
            SET LOCAL TRANSACTION READ ONLY | SetTransaction[]
            SET CONSTRAINTS s.a, b DEFERRED | SetConstraints[[[s, a], [b]], true]
            RESET TRANSACTION ISOLATION LEVEL | SetParameter[transaction_isolation, false, true]
            SHOW ALL | Show[null]
            DECLARE c BINARY NO SCROLL CURSOR WITH HOLD FOR TABLE t | Declare[c, false, true, <CURSOR>, <TABLE t>]
            FETCH next | Fetch[next, false, FORWARD, 1]
            FETCH FORWARD c | Fetch[c, false, FORWARD, 1]
            FETCH -1_000 FROM c | Fetch[c, false, FORWARD, -1000]
            MOVE BACKWARD ALL IN c | Fetch[c, true, BACKWARD, 9223372036854775807]
            MOVE LAST c | Fetch[c, true, ABSOLUTE, -1]
            EXPLAIN (SELECT 1) | Explain[{}, QueryStatement[<(SELECT 1)>], <(SELECT 1)>]
            EXPLAIN (ANALYSE, FORMAT 'JSON') EXECUTE p | Explain[{true, json}, Execute[p, [], <EXECUTE p>], <EXECUTE p>]
            CREATE LOCAL TEMP TABLE t (a) AS EXECUTE p WITH NO DATA | CreateTableAs[true, [t], Execute[p, [], <EXECUTE p>], <EXECUTE p>, false]
            CREATE TABLE t AS WITH data AS (TABLE u) TABLE data WITH DATA | CreateTableAs[false, [t], QueryStatement[<WITH data AS (TABLE u) TABLE data>], <WITH data AS (TABLE u) TABLE data>, true]
            COPY t (a) FROM STDIN CSV FORCE NOT NULL a | CopyStatement[Table[[t], [a]], true, null, [Option[format, 'csv', [csv]], Option[force_not_null, (a), [a]]], null]
            COPY (TABLE t) TO PROGRAM 'cat' (HEADER) | CopyStatement[Query[TABLE t], false, PROGRAM 'cat', [Option[header, , []]], null]
            CALL s.p(1, b => 2) | Call[[s, p], [<1>, <b => 2>]]
            DO LANGUAGE 'plperl' $$1$$ | Do[plperl, 1, <$$1$$>]
            UNLISTEN * | Unlisten[null]
            DISCARD TEMP | Discard[TEMPORARY]
            ALTER SYSTEM RESET ALL | AlterSystem[]
            CREATE UNIQUE INDEX CONCURRENTLY ON t (a) | ObjectDefinition[CREATE, index, false, <CONCURRENTLY>, false]
            CREATE OR REPLACE TEMP RECURSIVE VIEW v (a) AS SELECT 1 | ObjectDefinition[CREATE, view, true, null, false]
            ALTER TABLE t ADD a int REFERENCES u ON DELETE CASCADE | ObjectDefinition[ALTER, table, false, null, false]
            DROP MATERIALIZED VIEW v CASCADE | ObjectDefinition[DROP, materialized view, false, null, true]
            LOCK t * IN SHARE MODE NOWAIT | Lock[]
            VACUUM FULL ANALYZE t (a) | Maintenance[VACUUM]
            GRANT ALL ON t TO r | Other[grant]
            """)
    void parsesEachForm(String sql, String expectedTree) {
        assertThat(render(sql)).isEqualTo(expectedTree);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "BEGIN , READ ONLY",
                "START",
                "ABORT TO a",
                "COMMIT AND",
                "SAVEPOINT select",
                "SET",
                "SET a =",
                "FETCH",
                "FETCH 1.5 c",
                "EXECUTE p ()",
                "PREPARE p AS VACUUM",
                "COPY t",
                "DO",
                "EXPLAIN",
                "CALL p(1,)",
                "CREATE TABLE t ("
            })
    void reportsSyntaxErrorsAsMalformed(String sql) {
        assertThat(render(sql)).isEqualTo("Malformed[]");
    }
}
