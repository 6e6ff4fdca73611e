package dev.shoal.router.executor.explain;

import static java.util.stream.Collectors.joining;

import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** The options of EXPLAIN, by lower-case name. The coordinator has not validated them. */
record ExplainOptions(Map<String, String> values) {
    private static final Set<String> FALSE = Set.of("false", "off", "0");

    ExplainOptions {
        String format = values.getOrDefault("format", "text").toLowerCase(Locale.ROOT);
        if (format.equals("xml") || format.equals("yaml")) {
            throw ShoalException.refuse(
                    "EXPLAIN of a distributed statement has no " + format + " format",
                    "Use FORMAT TEXT or FORMAT JSON.");
        } else if (!format.equals("text") && !format.equals("json")) {
            throw ShoalException.of(
                    SqlState.INVALID_PARAMETER_VALUE,
                    "unrecognized value for EXPLAIN option \"format\": \"" + format + "\"");
        }
    }

    boolean isAnalyze() {
        return isEnabled("analyze", false);
    }

    boolean isJson() {
        return values.getOrDefault("format", "text").equalsIgnoreCase("json");
    }

    boolean isEnabled(String option, boolean byDefault) {
        return values.containsKey(option) ? !FALSE.contains(values.get(option).toLowerCase(Locale.ROOT)) : byDefault;
    }

    /** Returns what makes a server explain the statement that follows. It runs that only if {@code mayRun} and ANALYZE is on. */
    String toPrefix(boolean mayRun) {
        Set<String> omitted =
                isAnalyze() && !mayRun ? Set.of("format", "analyze", "timing", "wal", "serialize") : Set.of("format");
        String options = values.entrySet().stream()
                .filter(option -> !omitted.contains(option.getKey()))
                .map(option -> Quote.identifier(option.getKey()) + toArgument(option.getValue()))
                .collect(joining(", "));
        return options.isEmpty() ? "EXPLAIN " : "EXPLAIN (" + options + ") ";
    }

    private static String toArgument(String value) {
        return value.equals("true")
                ? ""
                : " " + (value.equals("0") || value.equals("1") ? value : Quote.literal(value));
    }
}
