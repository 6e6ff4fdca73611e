package dev.shoal.router.plan;

import static java.util.stream.Collectors.joining;

import java.util.stream.IntStream;

/** The names that generated SQL gives to rows and to columns known by position. */
public final class GeneratedNames {
    /** The alias of the rows that a merge query reads. */
    public static final String ROWS = "shoal_rows";

    private GeneratedNames() {}

    public static String column(int index) {
        return "c" + (index + 1);
    }

    /** The bracketed column list of an alias; nothing for no columns. */
    public static String columnList(int count) {
        return count == 0
                ? ""
                : IntStream.range(0, count).mapToObj(GeneratedNames::column).collect(joining(", ", " (", ")"));
    }
}
