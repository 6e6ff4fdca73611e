-- Totals over all routers, for each login role and normalized statement. See StatementStatistics.java.
CREATE UNLOGGED TABLE IF NOT EXISTS shoal.statement_statistics (
    role_id oid NOT NULL,
    query_id bigint NOT NULL,
    strategy text NOT NULL,
    query text NOT NULL,
    calls bigint NOT NULL,
    total_nanos numeric NOT NULL,
    max_nanos bigint NOT NULL,
    row_count bigint NOT NULL,
    byte_count bigint NOT NULL,
    last_called_at timestamptz NOT NULL,
    PRIMARY KEY (role_id, query_id, strategy)
);

-- Rows are locked in key order, so two routers cannot deadlock. Each role keeps its most recently called statements.
CREATE OR REPLACE FUNCTION shoal.add_statement_statistics(
    queries text[], strategies text[], calls bigint[], total_nanos bigint[], max_nanos bigint[], row_counts bigint[],
    byte_counts bigint[])
RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    max_statement_count CONSTANT int := 5000;
    login oid := (SELECT oid FROM pg_roles WHERE rolname = session_user);
BEGIN
    INSERT INTO shoal.statement_statistics AS s
    SELECT login, hashtextextended(a.query, 0), a.strategy, min(a.query), sum(a.calls), sum(a.total), max(a.longest),
        sum(a.row_count), sum(a.byte_count), now()
    FROM unnest(queries, strategies, calls, total_nanos, max_nanos, row_counts, byte_counts)
        a (query, strategy, calls, total, longest, row_count, byte_count)
    GROUP BY 2, 3 ORDER BY 2, 3
    ON CONFLICT (role_id, query_id, strategy) DO UPDATE SET calls = s.calls + excluded.calls,
        total_nanos = s.total_nanos + excluded.total_nanos, max_nanos = greatest(s.max_nanos, excluded.max_nanos),
        row_count = s.row_count + excluded.row_count, byte_count = s.byte_count + excluded.byte_count, last_called_at = now();
    DELETE FROM shoal.statement_statistics WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM shoal.statement_statistics WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM shoal.statement_statistics WHERE role_id = login ORDER BY last_called_at DESC OFFSET max_statement_count))
        FOR UPDATE SKIP LOCKED));
END $$;

CREATE OR REPLACE VIEW shoal.citus_stat_statements AS
SELECT CASE WHEN is_visible THEN query_id END AS queryid, role_id AS userid,
    (SELECT oid FROM pg_database WHERE datname = current_database()) AS dbid,
    CASE WHEN is_visible THEN query ELSE '<insufficient privilege>' END AS query, strategy AS executor,
    NULL::text AS partition_key, calls, total_nanos::float8 / 1e6 AS total_exec_time,
    total_nanos::float8 / 1e6 / calls AS mean_exec_time, max_nanos::float8 / 1e6 AS max_exec_time, row_count AS rows,
    byte_count AS bytes_moved, last_called_at
FROM shoal.statement_statistics, shoal.may_read_statistics_of(role_id) is_visible;
COMMENT ON VIEW shoal.citus_stat_statements IS 'Calls, milliseconds, rows and bytes of each statement that clients have run';
GRANT SELECT ON shoal.citus_stat_statements TO PUBLIC;

CREATE OR REPLACE FUNCTION shoal.citus_stat_statements_reset() RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shoal.require_administrator();
    DELETE FROM shoal.statement_statistics;
END $$;
COMMENT ON FUNCTION shoal.citus_stat_statements_reset IS 'Empties citus_stat_statements';
