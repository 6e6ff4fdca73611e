package dev.shoal.it.generator;

import dev.shoal.sql.Quote;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.List;
import java.util.stream.IntStream;

/** A family of types that compare with each other. Each has few values, so that joins match and groups fill. */
@SuppressWarnings("ImmutableEnumChecker") // Its lists are unmodifiable.
enum Type {
    INT("int", List.of("k", "a", "id"), IntStream.range(-1, 9).boxed().toList()),
    TEXT("text", List.of("s", "w"), List.of("aa", "Aa", "bb", "BB", "éa", "Zz", "o'")),
    /** Always of scale 2, since 1.5 and 1.50 are equal and either could stand for a group. */
    NUMERIC(
            "numeric(12, 2)",
            List.of("n"),
            IntStream.range(-1, 7).mapToObj(i -> BigDecimal.valueOf(i * 50L, 2)).toList()),
    DATE(
            "date",
            List.of("d"),
            IntStream.range(0, 6).mapToObj(LocalDate.of(2024, 2, 27)::plusDays).toList()),
    BOOL("boolean", List.of("f"), List.of(true, false));

    private final String sql;
    private final List<String> columnNames;
    private final List<?> values;

    Type(String sql, List<String> columnNames, List<?> values) {
        this.sql = sql;
        this.columnNames = columnNames;
        this.values = values;
    }

    static Type pickAny(RandomSource random) {
        return random.nextChance(50) ? random.pick(List.of(values())) : INT;
    }

    /** The tables' columns of this type. Subqueries give their outputs these names too, whatever they hold. */
    List<String> columnNames() {
        return columnNames;
    }

    Object pickValue(RandomSource random) {
        return random.pick(values);
    }

    String generateLiteral(RandomSource random) {
        return toLiteral(pickValue(random));
    }

    String toLiteral(Object value) {
        return switch (this) {
            case INT, NUMERIC, BOOL -> value.toString();
            case TEXT -> Quote.literal(value.toString());
            case DATE -> "DATE '" + value + "'";
        };
    }

    String cast(String expression) {
        return "CAST(" + expression + " AS " + sql + ")";
    }

    /** A place for a constant, which {@link Sample} fills with a literal or a parameter. */
    String getPlaceholder() {
        return "<" + name() + ">";
    }
}
