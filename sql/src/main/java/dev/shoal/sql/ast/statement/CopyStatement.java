package dev.shoal.sql.ast.statement;

import dev.shoal.sql.Quote;
import dev.shoal.sql.lexer.Statement;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A COPY statement, with the options of the old syntax spelled as those of the new. Only its outline is checked here:
 * the coordinator judges the rest.
 *
 * @param load true for COPY FROM
 * @param file the file or program on the server, as SQL; null where the data is on the client's connection
 * @param condition the text after WHERE
 */
public record CopyStatement(
        Source source,
        boolean load,
        @Nullable String file,
        List<Option> options,
        @Nullable Statement condition) implements ParsedStatement {

    public sealed interface Source {}

    /** @param columns empty where the statement lists none */
    public record Table(List<String> name, List<String> columns) implements Source {}

    public record Query(String text) implements Source {}

    /**
     * @param argument as SQL; empty where there is none
     * @param values the argument decoded: one value, a list of columns, or {@code *}
     */
    public record Option(String name, String argument, List<String> values) {
        public String sql() {
            return Quote.identifier(name) + " " + argument;
        }
    }

    public boolean isBinary() {
        return value("format").filter("binary"::equals).isPresent();
    }

    public Optional<Option> option(String name) {
        return options.stream().filter(option -> option.name().equals(name)).findFirst();
    }

    /** The value of an option that is present, which is "true" where it has none. */
    public Optional<String> value(String name) {
        return option(name)
                .map(option ->
                        option.values().isEmpty() ? "true" : option.values().getFirst());
    }
}
