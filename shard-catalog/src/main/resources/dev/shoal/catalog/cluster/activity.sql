-- Each server shows the caller what its pg_stat_activity does. The coordinator and the routers' clients are node 0.
CREATE OR REPLACE FUNCTION shoal.all_activity() RETURNS TABLE (node_id int, backend jsonb)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT node_id, jsonb_array_elements(answer) FROM shoal.ask_workers('activity')
    UNION ALL
    SELECT 0, to_jsonb(a) || jsonb_build_object('blockers', s.backend -> 'blockers')
    FROM shoal.pg_stat_activity a LEFT JOIN jsonb_array_elements(shoal.activity()) s (backend) ON (s.backend ->> 'pid')::int = a.pid
    WHERE a.datname = current_database()
$$;

CREATE OR REPLACE FUNCTION shoal.global_pid(node_id int, pid int) RETURNS bigint
LANGUAGE sql IMMUTABLE RETURN node_id * 10000000000 + pid;

CREATE OR REPLACE VIEW shoal.citus_stat_activity AS
SELECT shoal.global_pid(node_id, a.pid) AS global_pid, node_id AS nodeid, node_id <> 0 AS is_worker_query, a.*
FROM shoal.all_activity(), jsonb_to_record(backend) a (
    datid oid, datname name, pid int, leader_pid int, usesysid oid, usename name, application_name text,
    client_addr inet, client_hostname text, client_port int, backend_start timestamptz, xact_start timestamptz,
    query_start timestamptz, state_change timestamptz, wait_event_type text, wait_event text, state text,
    backend_xid xid, backend_xmin xid, query_id bigint, query text, backend_type text);
COMMENT ON VIEW shoal.citus_stat_activity IS 'The clients of this database, and its connections on every server';

CREATE OR REPLACE VIEW shoal.citus_dist_stat_activity AS SELECT * FROM shoal.citus_stat_activity WHERE NOT is_worker_query;
COMMENT ON VIEW shoal.citus_dist_stat_activity IS 'citus_stat_activity without the connections to workers';

CREATE OR REPLACE FUNCTION shoal.citus_backend_gpid() RETURNS bigint
LANGUAGE sql STABLE RETURN shoal.global_pid(0, pg_backend_pid());
COMMENT ON FUNCTION shoal.citus_backend_gpid IS 'The global_pid of this session';

-- A prepared transaction blocks as process 0, and has no statement.
CREATE OR REPLACE VIEW shoal.citus_lock_waits AS
WITH activity AS (
    SELECT node_id, a.* FROM shoal.all_activity(), jsonb_to_record(backend) a (pid int, query text, blockers int[]))
SELECT shoal.global_pid(w.node_id, w.pid) AS waiting_gpid, shoal.global_pid(w.node_id, blocker) AS blocking_gpid,
    w.query AS blocked_statement, b.query AS current_statement_in_blocking_process,
    w.node_id AS waiting_nodeid, w.node_id AS blocking_nodeid
FROM activity w CROSS JOIN unnest(w.blockers) blocker
LEFT JOIN activity b ON (b.node_id, b.pid) = (w.node_id, blocker);
COMMENT ON VIEW shoal.citus_lock_waits IS 'Who waits for whose lock, on every server';

GRANT SELECT ON shoal.citus_stat_activity, shoal.citus_dist_stat_activity, shoal.citus_lock_waits TO PUBLIC;
