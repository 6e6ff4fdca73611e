package dev.shoal.router.session.settings;

import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.math.BigDecimal;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Shoal's own settings. Each has two names, {@code shoal.x} and {@code citus.x}, and one value. */
final class ShoalSettings {
    private static final List<String> PREFIXES = List.of("shoal.", "citus.");
    private static final Pattern QUANTITY = Pattern.compile("\\s*(-?\\d{1,15})\\s*([a-zA-Z]*)\\s*");
    private static final Map<String, Long> KILOBYTES =
            Map.of("", 1L, "kB", 1L, "MB", 1L << 10, "GB", 1L << 20, "TB", 1L << 30);
    private static final Map<String, Long> MILLISECONDS =
            Map.of("", 1L, "ms", 1L, "s", 1000L, "min", 60_000L, "h", 3_600_000L, "d", 86_400_000L);

    /** The reader gives the canonical spelling, or throws {@link IllegalArgumentException}. */
    private record Definition(String defaultValue, String range, UnaryOperator<String> reader) {}

    private static final Map<String, Definition> DEFINITIONS = Map.of(
            "shard_count",
            defineInteger(32, 1, 64_000),
            "enable_schema_based_sharding",
            new Definition("off", "on or off", ShoalSettings::normalizeBoolean),
            "max_tasks_per_worker",
            defineInteger(0, 0, 64),
            "count_distinct_error_rate",
            new Definition("0", "a number from 0 to 1", ShoalSettings::normalizeRate),
            "max_intermediate_result_size",
            new Definition(
                    Long.toString(8L << 20),
                    "a size such as '2GB', or -1 for no limit",
                    text -> Long.toString(checkRange(parseQuantity(text, KILOBYTES), -1, Long.MAX_VALUE >> 10))));

    private ShoalSettings() {}

    static Map<String, String> getDefaults() {
        Map<String, String> values = new HashMap<>();
        DEFINITIONS.forEach(
                (name, definition) -> PREFIXES.forEach(prefix -> values.put(prefix + name, definition.defaultValue)));
        return values;
    }

    /** Validates a setting that the router implements, and returns the value for each of its names; empty for any other setting. */
    static Map<String, String> expand(String name, String value) {
        Optional<SessionTimeout> timeout = SessionTimeout.findByName(name);
        if (timeout.isPresent()) {
            return Map.of(name, "0", timeout.get().storageName, value);
        }
        String bare = name.substring(name.indexOf('.') + 1);
        Definition definition = DEFINITIONS.get(bare);
        if (definition == null || PREFIXES.stream().noneMatch(name::startsWith)) {
            CitusSettings.checkSupported(name, value);
            return Map.of();
        }
        try {
            String canonical = definition.reader.apply(value);
            return Map.of(PREFIXES.get(0) + bare, canonical, PREFIXES.get(1) + bare, canonical);
        } catch (IllegalArgumentException | ArithmeticException e) {
            throw ShoalException.of(
                            SqlState.INVALID_PARAMETER_VALUE,
                            "invalid value for parameter \"" + name + "\": \"" + value + "\"")
                    .with(ShoalException.HINT, "It must be " + definition.range + ".");
        }
    }

    /** Reads a time as SHOW prints it. */
    static long parseMilliseconds(String text) {
        return parseQuantity(text, MILLISECONDS);
    }

    private static Definition defineInteger(int defaultValue, int min, int max) {
        return new Definition(
                Integer.toString(defaultValue),
                "an integer from " + min + " to " + max,
                text -> Long.toString(checkRange(Long.parseLong(text.strip()), min, max)));
    }

    private static String normalizeBoolean(String text) {
        return switch (text.strip().toLowerCase(Locale.ROOT)) {
            case "on", "true", "t", "yes", "y", "1" -> "on";
            case "off", "false", "f", "no", "n", "0" -> "off";
            default -> throw new IllegalArgumentException();
        };
    }

    private static String normalizeRate(String text) {
        BigDecimal rate = new BigDecimal(text.strip());
        if (rate.signum() < 0 || rate.compareTo(BigDecimal.ONE) > 0) {
            throw new IllegalArgumentException();
        }
        return rate.stripTrailingZeros().toString();
    }

    private static long parseQuantity(String text, Map<String, Long> units) {
        Matcher parts = QUANTITY.matcher(text);
        if (!parts.matches() || !units.containsKey(parts.group(2))) {
            throw new IllegalArgumentException();
        }
        return Math.multiplyExact(Long.parseLong(parts.group(1)), Objects.requireNonNull(units.get(parts.group(2))));
    }

    private static long checkRange(long value, long min, long max) {
        if (value < min || value > max) {
            throw new IllegalArgumentException();
        }
        return value;
    }
}
