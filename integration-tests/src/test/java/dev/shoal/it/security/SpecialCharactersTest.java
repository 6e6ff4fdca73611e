package dev.shoal.it.security;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.SqlCase;
import dev.shoal.it.fixture.StatementResult;
import dev.shoal.it.fixture.TestDatabase;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Names, literals and comments stay text in every statement that Shoal writes. */
class SpecialCharactersTest {
    /** {@code <x>} is a name that begins with x and continues with the special text; {@code <>} is that text as a literal. */
    private static final String SCRIPT = """
            CREATE SCHEMA <s>
            CREATE TYPE <s>.<e> AS ENUM (<>, 'plain')
            CREATE TABLE <s>.<r> (<k> text PRIMARY KEY)
            CREATE TABLE <s>.<t> (<k> text, <v> <s>.<e> DEFAULT <>, <n> serial, CONSTRAINT <c> CHECK (<k> != <> || 'x'))
            INSERT INTO <s>.<t> (<k>) VALUES (<>), ('a')
            SELECT create_reference_table([<s>.<r>])
            SELECT create_distributed_table([<s>.<t>], [k], shard_count => 2)
            CREATE UNIQUE INDEX <i> ON <s>.<t> (<k>)
            COMMENT ON TABLE <s>.<t> IS <>
            CREATE POLICY <p> ON <s>.<t> USING (<k> != <>)
            INSERT INTO <s>.<r> VALUES (<>) RETURNING *
            INSERT INTO <s>.<t> (<k>) SELECT <k> || g FROM <s>.<r>, generate_series(1, 3) g RETURNING <k>, <v>
            INSERT INTO <s>.<t> AS <a> (<k>) VALUES (<>), ('b') ON CONFLICT (<k>) DO UPDATE SET <n> = <a>.<n> + 1
            SELECT * /* ' " $$ /* ; */ */ FROM <s>.<t> WHERE <k> = <> -- ' ; "
            SELECT <v> AS <a>, count(DISTINCT <k>), max(<k> || <>) FROM <s>.<t> GROUP BY <a> HAVING min(<k>) != <> || 'x'
            SELECT <a>.<k>, rank() OVER (ORDER BY <b>.<k>) FROM <s>.<t> <a> JOIN <s>.<t> <b> ON <a>.<v> = <b>.<v>
            CREATE VIEW <s>.<w> AS SELECT <k> AS <a> FROM <s>.<t> WHERE <v> = <>
            SELECT * FROM <s>.<w>
            UPDATE <s>.<t> SET <n> = 0 WHERE <k> IN (SELECT <k> || 1 FROM <s>.<t>) RETURNING <k>
            COPY <s>.<t> (<k>, <v>) TO STDOUT
            SET search_path = <s>
            SET app.text = <>
            SELECT current_setting('app.text'), count(*) FROM <t>
            PREPARE <q> (text) AS SELECT <k> FROM <t> WHERE <k> = $1
            EXECUTE <q> (<>)
            ALTER TABLE <t> RENAME <k> TO <j>
            SELECT alter_distributed_table([<t>], shard_count => 3)
            SELECT <j>, <v> FROM <t>
            VACUUM <t>
            SELECT undistribute_table([<t>])
            SELECT <j>, <v> FROM <t>
            DROP SCHEMA <s> CASCADE
            SELECT count(*) FROM public.bystander""";

    private static final Pattern NAME = Pattern.compile("<(\\w)>");
    private static final Pattern ARGUMENT = Pattern.compile("\\[(.*?)]");

    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    @BeforeAll
    static void createUnrelatedTable() {
        db.run("CREATE TABLE bystander (id int); SELECT create_distributed_table('bystander', 'id', shard_count => 2)");
    }

    @ParameterizedTest
    @ValueSource(strings = {"\"'; DROP TABLE public.bystander; --", "\\' $$ $1 %s %I {0} ? /* \n*/ ü😀.,\\"})
    void everyStatementTreatsItAsText(String specialText) {
        try (DifferentialSession session = db.newSession(Frontend.PROXY_SIMPLE)) {
            for (String line : SCRIPT.lines().toList()) {
                SqlCase statement = new SqlCase(0, "", substitutePlaceholders(line, specialText), null, false);
                StatementResult actual = StatementResult.executeStatement(statement, session.shoal());

                assertThat(actual).as(statement.sql()).isNotInstanceOf(StatementResult.Failure.class);
                if (!line.contains("[")) {
                    assertThat(actual.findDifference(StatementResult.executeStatement(statement, session.oracle()), 0))
                            .as(statement.sql())
                            .isEmpty();
                }
            }
        }
    }

    /** Square brackets hold a literal: a table's quoted name, or a column's bare one. */
    private static String substitutePlaceholders(String line, String specialText) {
        String arguments = ARGUMENT.matcher(line)
                .replaceAll(match -> Matcher.quoteReplacement(quoteLiteral(
                        match.group(1).length() == 1
                                ? match.group(1) + specialText
                                : substituteNames(match.group(1), specialText))));
        return substituteNames(arguments, specialText).replace("<>", quoteLiteral(specialText));
    }

    private static String substituteNames(String text, String specialText) {
        return NAME.matcher(text)
                .replaceAll(match ->
                        Matcher.quoteReplacement('"' + match.group(1) + specialText.replace("\"", "\"\"") + '"'));
    }

    private static String quoteLiteral(String text) {
        return "'" + text.replace("'", "''") + "'";
    }
}
