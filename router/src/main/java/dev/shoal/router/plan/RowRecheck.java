package dev.shoal.router.plan;

import java.util.List;

/**
 * What PostgreSQL calls EvalPlanQual, for a write by address: its rows are locked first, and those that changed since the
 * statement's snapshot are evaluated again in their latest version, beside the same joined rows.
 *
 * @param lockQuery locks the rows at the addresses, and yields a row if any of them has changed
 * @param versionQuery yields each row of the addresses, followed by the further fields of {@code changedRows}, and last a
 *     boolean: whether it has changed
 * @param changedRows supplied with the rows that have changed. The last field is the latest ctid, NULL for a deleted row
 * @param steps read {@code changedRows}, and yield the rows that replace them among the addresses
 */
public record RowRecheck(SqlTemplate lockQuery, SqlTemplate versionQuery, Intermediate changedRows, List<Step> steps) {}
