package dev.shoal.catalog;

import java.util.List;

/**
 * A relation that only the coordinator has: a plain, temporary or system table, a sequence, a materialized view, or a
 * view over those. It is read live and can change without a new epoch.
 *
 * @param estimatedRows the planner's estimate; negative before the first ANALYZE
 */
public record LocalTable(long oid, QualifiedName name, List<Column> columns, boolean temporary, double estimatedRows)
        implements Relation {}
