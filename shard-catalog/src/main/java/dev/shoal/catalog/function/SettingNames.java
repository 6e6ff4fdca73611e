package dev.shoal.catalog.function;

import java.util.List;
import java.util.Set;

/** Classifies the names of configuration parameters. Names are in lower case. */
public final class SettingNames {
    /** These change results, so every worker gets the coordinator's value, regardless of its own configuration. */
    public static final List<String> REPLICATED = List.of(
            "application_name",
            "array_nulls",
            "backslash_quote",
            "bytea_output",
            "check_function_bodies",
            "client_min_messages",
            "datestyle",
            "default_text_search_config",
            "default_transaction_deferrable",
            "default_transaction_isolation",
            "default_transaction_read_only",
            "extra_float_digits",
            "intervalstyle",
            "lc_monetary",
            "lc_numeric",
            "lc_time",
            "quote_all_identifiers",
            "row_security",
            "search_path",
            "standard_conforming_strings",
            "timezone",
            "timezone_abbreviations",
            "transform_null_equals",
            "xmlbinary",
            "xmloption");

    /** Equal on every node without being in {@link #REPLICATED}. */
    private static final Set<String> EQUAL_ON_ALL_NODES =
            Set.of("role", "session_authorization", "client_encoding", "server_encoding");

    private SettingNames() {}

    /** Returns whether {@code name} belongs to an extension or an application. */
    public static boolean isCustom(String name) {
        return name.indexOf('.') >= 0;
    }

    /** Returns whether {@code current_setting(name)} gives the session's value on a worker. */
    public static boolean isReadableOnWorker(String name) {
        return isCustom(name) || REPLICATED.contains(name) || EQUAL_ON_ALL_NODES.contains(name);
    }
}
