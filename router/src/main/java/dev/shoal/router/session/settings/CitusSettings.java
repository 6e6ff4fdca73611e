package dev.shoal.router.session.settings;

import dev.shoal.router.backend.Settings;
import dev.shoal.sql.ShoalException;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/** The {@code citus.*} settings that Shoal does not implement. One is accepted only if ignoring it changes no result. */
final class CitusSettings {
    private static final String PREFIX = "citus.";

    /** The settings that change behavior, each with the value that describes Shoal's. */
    private static final Map<String, String> FIXED_VALUES = Map.ofEntries(
            Map.entry("create_object_propagation", "immediate"),
            Map.entry("enable_alter_database_owner", "on"),
            Map.entry("enable_alter_role_propagation", "on"),
            Map.entry("enable_alter_role_set_propagation", "on"),
            Map.entry("enable_change_data_capture", "off"),
            Map.entry("enable_create_role_propagation", "on"),
            Map.entry("enable_create_type_propagation", "on"),
            Map.entry("enable_ddl_propagation", "on"),
            Map.entry("enable_manual_changes_to_shards", "off"),
            Map.entry("allow_unsafe_constraints", "off"),
            Map.entry("shard_replication_factor", "1"),
            Map.entry("skip_constraint_validation", "off"),
            Map.entry("sort_returning", "off"),
            Map.entry("writable_standby_coordinator", "off"),
            Map.entry("use_citus_managed_tables", "off"),
            Map.entry("use_secondary_nodes", "never"));

    /** These tune Citus's planner, executor, connections, logging or statistics, or permit what Shoal always does. */
    private static final Pattern IGNORABLE = Pattern.compile(
            "(max|log|explain|stat|subquery|repartition|next)_.*"
                    + "|.*_(timeout|interval|policy|threshold|level|factor|size)"
                    + "|enable_(repartition.*|.*_execution|.*_pushdown|.*_planner|.*_caching|binary_protocol|single_hash_repartition_joins"
                    + "|deadlock_prevention|version_checks|metadata_sync|stat_.*|statistics_collection|local_.*|cost_based_.*|create_database_propagation|unsafe_triggers)"
                    + "|multi_shard_(modify_mode|commit_protocol)|propagate_set_commands|all_modifications_commutative|limit_clause_row_fetch_count"
                    + "|force_max_query_parallelization|coordinator_aggregation_strategy|task_executor_type|replication_model"
                    + "|show_shards_for_app_name_prefixes|override_table_visibility|node_conninfo|local_hostname|cluster_name|cpu_priority.*"
                    + "|defer_drop_.*|replicate_reference_tables_on_activate|skip_jsonb_validation_in_copy"
                    + "|allow_(nested_distributed_execution|modifications_from_workers_to_replicated_tables|unsafe_locks_from_workers)");

    private static final Map<String, String> BOOLEAN_SYNONYMS =
            Map.of("true", "on", "t", "on", "yes", "on", "false", "off", "f", "off", "no", "off", "0", "off");

    private CitusSettings() {}

    /** Throws 0A000 if {@code name} is a Citus setting that cannot be ignored with {@code value}. */
    static void checkSupported(String name, String value) {
        if (!name.startsWith(PREFIX) || value.isEmpty() || value.equals(Settings.DEFAULT_VALUE)) {
            return;
        }
        String shortName = name.substring(PREFIX.length());
        String fixedValue = FIXED_VALUES.get(shortName);
        String lowerCase = value.strip().toLowerCase(Locale.ROOT);
        String normalized = "on".equals(fixedValue) && lowerCase.equals("1")
                ? "on"
                : BOOLEAN_SYNONYMS.getOrDefault(lowerCase, lowerCase);
        if (fixedValue == null ? !IGNORABLE.matcher(shortName).matches() : !fixedValue.equals(normalized)) {
            throw ShoalException.refuse(
                    "parameter \"" + name + "\" = \"" + value + "\" is not supported",
                    fixedValue == null
                            ? "Do not set it: Shoal has no such parameter."
                            : "Do not set it, or set it to " + fixedValue + ", which describes Shoal's behavior.");
        }
    }
}
