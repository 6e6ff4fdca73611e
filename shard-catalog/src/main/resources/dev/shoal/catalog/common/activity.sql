-- The rows of pg_stat_activity for this database, each with the processes that block it.
CREATE OR REPLACE FUNCTION shoal.activity() RETURNS jsonb
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT jsonb_agg(to_jsonb(a) || jsonb_build_object('blockers',
        CASE WHEN pid IN (SELECT pid FROM pg_locks WHERE NOT granted) THEN pg_blocking_pids(pid) END))
    FROM pg_stat_activity a WHERE datname = current_database()
$$;
