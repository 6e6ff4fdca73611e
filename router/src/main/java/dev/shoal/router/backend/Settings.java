package dev.shoal.router.backend;

import dev.shoal.catalog.function.SettingNames;
import dev.shoal.router.protocol.Encodings;
import java.nio.charset.Charset;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The values of a session's settings at one moment, by lower-case name. A backend is made to match before each use. */
public final class Settings {
    public static final String ENCODING = "client_encoding";
    public static final String AUTHORIZATION = "session_authorization";
    public static final String ROLE = "role";

    /** Holds the server's encoding, which a client encoding of SQL_ASCII stands for. */
    public static final String SERVER_ENCODING = "shoal.server_encoding";

    /** The value of a custom setting that the session has defined, and that has each server's default. */
    public static final String DEFAULT_VALUE = "\0";

    private static final String JIT_THRESHOLD = "jit_above_cost";
    private static final String DEFAULT_JIT_THRESHOLD = "100000";

    /** With Shoal's own, these decide what the text of a statement means. */
    private static final List<String> SEMANTIC = List.of(
            ROLE,
            AUTHORIZATION,
            ENCODING,
            "search_path",
            "timezone",
            "timezone_abbreviations",
            "datestyle",
            "intervalstyle",
            "standard_conforming_strings",
            "transform_null_equals",
            "array_nulls",
            "lc_monetary",
            "xmloption",
            "row_security");

    /** These steer a server's planner, which does not plan a prepared task again when they change. */
    private static final Pattern PLANNER = Pattern.compile(
            "(enable|jit|geqo|min_parallel|max_parallel|parallel)(_.*)?|.*_(cost|collapse_limit|parallel_mode|parallel_query)"
                    + "|work_mem|hash_mem_multiplier|effective_cache_size|constraint_exclusion|recursive_worktable_factor");

    /** What the router's own work runs under. */
    public static final Settings INTERNAL = new Settings(Map.ofEntries(
            Map.entry(ENCODING, "UTF8"),
            Map.entry("application_name", "Shoal"),
            Map.entry("search_path", "pg_catalog, pg_temp"),
            Map.entry("statement_timeout", "0"),
            Map.entry("idle_session_timeout", "0"),
            Map.entry("idle_in_transaction_session_timeout", "0"),
            Map.entry("default_transaction_isolation", "read committed"),
            Map.entry("default_transaction_read_only", "off")));

    private final Map<String, String> values;
    private final Charset charset;
    private final String semantics;
    private final Set<String> customNames;
    private @Nullable Settings forWorkers;

    public Settings(Map<String, String> values) {
        this.values = Map.copyOf(values);
        String encoding = values.getOrDefault(ENCODING, "UTF8");
        this.charset = Encodings.charset(
                encoding.equals("SQL_ASCII") ? values.getOrDefault(SERVER_ENCODING, encoding) : encoding);
        this.customNames = values.keySet().stream()
                .filter(name -> SettingNames.isCustom(name) && !isRouterSetting(name))
                .collect(Collectors.toUnmodifiableSet());
        this.semantics = values.keySet().stream()
                .filter(name -> SEMANTIC.contains(name) || PLANNER.matcher(name).matches() || name.startsWith("shoal."))
                .sorted()
                .map(name -> name + '\0' + values.get(name))
                .collect(Collectors.joining("\0"))
                .intern();
    }

    public static String normalize(String name) {
        return name.toLowerCase(Locale.ROOT);
    }

    public static boolean isRouterSetting(String name) {
        return name.startsWith("shoal.") || name.startsWith("citus.");
    }

    /** Returns null for a setting that the session has not set. */
    public @Nullable String get(String name) {
        String value = values.get(name);
        return DEFAULT_VALUE.equals(value) ? null : value;
    }

    /** Returns the names of the custom settings that the session has defined, apart from the router's own. */
    public Set<String> getCustomNames() {
        return customNames;
    }

    public boolean isOn(String name) {
        return "on".equals(values.get(name));
    }

    public Map<String, String> values() {
        return values;
    }

    public Charset charset() {
        return charset;
    }

    /** Equal for two sessions of one role when a statement means the same in both. */
    public String semantics() {
        return semantics;
    }

    public Settings with(Map<String, String> changes) {
        Map<String, String> changed = new HashMap<>(values);
        changed.putAll(changes);
        return changed.equals(values) ? this : new Settings(changed);
    }

    /**
     * The router times a whole statement itself. JIT is off unless the session gives it a threshold: a task repeats each
     * expression for every shard, so compiling takes far longer than PostgreSQL's threshold allows for.
     */
    public Settings forWorkers() {
        if (forWorkers == null) {
            String threshold = values.getOrDefault(JIT_THRESHOLD, DEFAULT_JIT_THRESHOLD);
            forWorkers = with(Map.of(
                    "statement_timeout",
                    "0",
                    JIT_THRESHOLD,
                    threshold.equals(DEFAULT_JIT_THRESHOLD) ? "-1" : threshold));
        }
        return forWorkers;
    }
}
