package dev.shoal.sql.lexer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.shoal.sql.ShoalException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StatementSplitterTest {
    private static List<String> values(String sql) {
        return StatementSplitter.single(sql, true).tokens().stream()
                .map(Token::value)
                .toList();
    }

    private static List<String> statements(String sql) {
        return StatementSplitter.split(sql, true).stream().map(Statement::text).toList();
    }

    private static void assertFails(String sql, String sqlState) {
        assertThatThrownBy(() -> StatementSplitter.split(sql, true))
                .isInstanceOfSatisfying(
                        ShoalException.class,
                        e -> assertThat(e.sqlState().code()).isEqualTo(sqlState));
    }

    @Test
    void foldsAndCutsIdentifiers() {
        assertThat(values("Ab$1 \"A\"\"b\" ÉÀb U&\"d!0061t\" UESCAPE '!'"))
                .containsExactly("ab$1", "A\"b", "ÉÀb", "dat");
        assertThat(values("é".repeat(40))).containsExactly("é".repeat(31));
    }

    @Test
    void decodesEverySpellingOfAString() {
        assertThat(values("'it''s\\' E'a\\'\\n\\303\\xa9\\u00e9''' $q$ $$ $q$ U&'\\+01F642' 'a' -- c\n 'b' /**/\n'c'"))
                .containsExactly("it's\\", "a'\néé'", " $$ ", "🙂", "ab", "c");
        assertThat(StatementSplitter.single("'a\\'b'", false)
                        .tokens()
                        .getFirst()
                        .value())
                .isEqualTo("a'b");
    }

    @Test
    void endsOperatorsWherePostgresDoes() {
        assertThat(values("a<-1 b@-c d*/*x*/e f!=g h::i j=--k"))
                .containsExactly(
                        "a", "<", "-", "1", "b", "@-", "c", "d", "*", "e", "f", "<>", "g", "h", "::", "i", "j", "=");
    }

    @Test
    void readsNumbersAndParameters() {
        assertThat(values("1..2 .5 1.e-3-4 $12 0x1e+1"))
                .containsExactly("1", "..", "2", ".5", "1.e-3", "-", "4", "12", "0x1e", "+", "1");
    }

    @Test
    void splitsOnlyAtSemicolonsThatEndAStatement() {
        assertThat(statements("; a ';' /* ; /* ; */ ; */ \";\";; -- ;\n b"))
                .containsExactly("a ';' /* ; /* ; */ ; */ \";\"", "b");
        String rule = "CREATE RULE r AS ON INSERT TO t DO (NOTIFY a; NOTIFY b)";
        String function =
                "CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; SELECT 2; END";
        assertThat(statements(rule + ";" + function + ";BEGIN;END")).containsExactly(rule, function, "BEGIN", "END");
    }

    @ParameterizedTest
    @ValueSource(strings = {"'a", "\"a", "\"\"", "/* /* */", "$a$ $b$", "E'a\\'", "U&'\\D800'"})
    void rejectsWhatIsNotAToken(String sql) {
        assertFails(sql, "42601");
    }

    @Test
    void limitsNesting() {
        assertThat(values("(".repeat(StatementSplitter.MAX_NESTING))).hasSize(StatementSplitter.MAX_NESTING);
        assertFails("(".repeat(StatementSplitter.MAX_NESTING + 1), "54001");
    }
}
