package dev.shoal.catalog.function;

import java.util.Collection;
import java.util.Locale;
import java.util.Set;

/**
 * The system functions, views and columns that describe a shell table on the coordinator, and have a replacement in
 * {@code statistics/views.sql}. They must agree with {@code shoal.reads_statistics}.
 */
public final class StatisticsNames {
    /** Stands for all of them among the routines that a view or a routine calls. */
    public static final String PSEUDO_ROUTINE = "shoal statistics";

    public static final Set<String> FUNCTIONS = Set.of(
            "pg_relation_size", "pg_table_size", "pg_indexes_size", "pg_total_relation_size", "pg_database_size");

    public static final Set<String> VIEWS = Set.of(
            "pg_stats",
            "pg_stat_all_tables",
            "pg_stat_user_tables",
            "pg_stat_all_indexes",
            "pg_stat_user_indexes",
            "pg_statio_all_tables",
            "pg_statio_user_tables",
            "pg_statio_all_indexes",
            "pg_statio_user_indexes");

    /** Columns of {@code pg_class}. */
    public static final Set<String> ESTIMATE_COLUMNS = Set.of("reltuples", "relpages", "relallvisible", "relallfrozen");

    private StatisticsNames() {}

    public static boolean contains(String name) {
        return FUNCTIONS.contains(name) || VIEWS.contains(name) || ESTIMATE_COLUMNS.contains(name);
    }

    /** Whether a routine with this {@code source}, which names these functions and relations, uses any of them. */
    public static boolean areUsedBy(String source, Collection<String> functionNames, Collection<String> relationNames) {
        return functionNames.stream().anyMatch(FUNCTIONS::contains)
                || relationNames.stream().anyMatch(VIEWS::contains)
                || (relationNames.contains("pg_class")
                        && ESTIMATE_COLUMNS.stream().anyMatch(source.toLowerCase(Locale.ROOT)::contains));
    }
}
