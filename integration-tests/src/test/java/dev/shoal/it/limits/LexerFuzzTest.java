package dev.shoal.it.limits;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.clients.Messages;
import dev.shoal.it.clients.ProtocolClient;
import dev.shoal.it.fixture.Cluster;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.StatementSplitter;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The lexer must agree with PostgreSQL on where every string, comment and statement ends. So random text, and that
 * text written anew from its tokens with one message for each statement, must get the same responses from the server.
 */
class LexerFuzzTest {
    private static final long SEED = Long.getLong("shoal.seed", 1);
    private static final int ROUNDS = Integer.getInteger("shoal.rounds", 5000);

    private static final List<List<String>> QUOTES = Stream.of(
                    "' '",
                    "E' '",
                    "e' '",
                    "U&' '",
                    "N' '",
                    "$$ $$",
                    "$a$ $a$",
                    "$é$ $é$",
                    "B' '",
                    "1\" \"",
                    "1U&\" \"",
                    "1/* */",
                    "1-- \n",
                    "1+-- \n1",
                    "1+/* */1")
            .map(pair -> List.of(pair.split(" ", 2)))
            .toList();

    private static final List<String> NOISE = List.of(
            "'",
            "''",
            "\"",
            "\"\"",
            "\\",
            "\\\\",
            "\\'",
            "$",
            "$$",
            "$a$",
            "$A$",
            "--",
            "/*",
            "*/",
            "/",
            "*",
            ";",
            "\n",
            "\r",
            " ",
            "'\n'",
            "' -- x\n '",
            "' /**/\n'",
            "a",
            "é",
            "1",
            "\\101",
            "\\x41",
            "\\u0041",
            "\\0041",
            "\\+000041",
            "!0041",
            "' UESCAPE '!",
            "; SELECT ",
            "(",
            ")",
            "||",
            "-",
            ".");

    @AutoClose
    private final ProtocolClient postgres = ProtocolClient.loggedIn(
            Cluster.shared().superuser(Cluster.shared().oracle()).as(Cluster.OWNER, Cluster.PASSWORD));

    private final Random random = new Random(SEED);

    LexerFuzzTest() throws Exception {}

    private <T> T chooseRandomly(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    private String generateText() {
        StringBuilder text = new StringBuilder();
        for (int statements = 1 + random.nextInt(2); statements > 0; statements--) {
            List<String> quotes = chooseRandomly(QUOTES);
            text.append("SELECT ").append(quotes.getFirst());
            IntStream.range(0, random.nextInt(5)).forEach(i -> text.append(chooseRandomly(NOISE)));
            text.append(quotes.getLast())
                    .append(random.nextInt(4) == 0 ? chooseRandomly(NOISE) : "")
                    .append(';');
        }
        return text.toString();
    }

    private static String renderTokens(Statement statement) {
        return statement.tokens().stream()
                .map(token -> switch (token.kind()) {
                    case STRING -> "$fuzz$" + token.value() + "$fuzz$";
                    case QUOTED -> '"' + token.value().replace("\"", "\"\"") + '"';
                    case WORD -> token.value();
                    default -> statement.text().substring(token.start(), token.end());
                })
                .collect(Collectors.joining(" "));
    }

    /** The rows, or nothing after an error. */
    private Optional<List<String>> executeQueries(List<String> queries) throws IOException {
        Messages messages = new Messages();
        queries.forEach(messages::query);
        List<String> lines = postgres.exchange(messages);
        return lines.stream().anyMatch(line -> line.startsWith("E "))
                ? Optional.empty()
                : Optional.of(
                        lines.stream().filter(line -> line.startsWith("D ")).toList());
    }

    private Optional<List<String>> executeRenderedTokens(String text, boolean standard) throws IOException {
        try {
            return executeQueries(StatementSplitter.split(text, standard).stream()
                    .map(LexerFuzzTest::renderTokens)
                    .toList());
        } catch (ShoalException e) {
            return Optional.empty();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void agreesWithPostgres(boolean standardConformingStrings) throws IOException {
        executeQueries(List.of("SET standard_conforming_strings = " + standardConformingStrings));
        int accepted = 0;
        for (int round = 0; round < ROUNDS; round++) {
            String text = generateText();
            Optional<List<String>> expected = executeQueries(List.of(text));

            assertThat(executeRenderedTokens(text, standardConformingStrings))
                    .as(text)
                    .isEqualTo(expected);
            accepted += expected.isPresent() ? 1 : 0;
        }
        assertThat(accepted).isBetween(ROUNDS / 10, ROUNDS * 9 / 10);
    }
}
