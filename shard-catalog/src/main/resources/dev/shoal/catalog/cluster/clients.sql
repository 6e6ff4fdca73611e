-- Routers' client sessions, as JSON objects with the keys of pg_stat_activity. See ActivityPublisher.java.
CREATE UNLOGGED TABLE IF NOT EXISTS shoal.client_session (
    router_id uuid NOT NULL,
    role_id oid NOT NULL,
    published_at timestamptz NOT NULL,
    sessions jsonb NOT NULL,
    PRIMARY KEY (router_id, role_id)
);

-- Requests to cancel or terminate a session of another router. query_start keeps a late cancel off a later statement.
CREATE UNLOGGED TABLE IF NOT EXISTS shoal.client_signal (
    router_id uuid NOT NULL,
    role_id oid NOT NULL,
    pid int NOT NULL,
    query_start text,
    terminates bool NOT NULL
);

-- Replaces the sessions of the login role at one router, and returns the signals for them.
CREATE OR REPLACE FUNCTION shoal.publish_sessions(router uuid, current_sessions jsonb)
RETURNS TABLE (pid int, query_start text, terminates bool)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    login oid := (SELECT oid FROM pg_roles WHERE rolname = session_user);
BEGIN
    DELETE FROM shoal.client_session WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM shoal.client_session WHERE published_at < clock_timestamp() - interval '1 minute' FOR UPDATE SKIP LOCKED));
    INSERT INTO shoal.client_session VALUES (router, login, clock_timestamp(), current_sessions)
    ON CONFLICT (router_id, role_id) DO UPDATE SET published_at = excluded.published_at, sessions = excluded.sessions;
    RETURN QUERY DELETE FROM shoal.client_signal s WHERE (router_id, role_id) = (router, login)
    RETURNING s.pid, s.query_start, s.terminates;
END $$;

CREATE OR REPLACE FUNCTION shoal.may_read_statistics_of(role_id oid) RETURNS bool
LANGUAGE sql STABLE
RETURN pg_has_role('pg_read_all_stats', 'USAGE') OR pg_has_role(role_id, 'USAGE') IS TRUE;

-- A router publishes every second while it has a session to report, so an older row is that of a dead router.
CREATE OR REPLACE VIEW shoal.client_activity AS
SELECT (s ->> 'pid')::int AS pid, role_id, router_id,
    CASE WHEN shoal.may_read_statistics_of(role_id) THEN s || '{"backend_type": "client backend"}'
        ELSE jsonb_build_object('pid', s -> 'pid', 'application_name', s -> 'application_name', 'query', '<insufficient privilege>')
    END || jsonb_build_object('datid', d.oid, 'datname', d.datname, 'usesysid', role_id, 'usename', pg_get_userbyid(role_id))
        AS backend
FROM shoal.client_session, jsonb_array_elements(sessions) s, pg_database d
WHERE d.datname = current_database() AND published_at > statement_timestamp() - interval '3 seconds';

-- The coordinator's backends and the routers' clients. A client that has a backend to itself shares its pid, and the two
-- are one row. A client is omitted while a pooled backend shows the same statement, or runs the query on this view.
CREATE OR REPLACE VIEW shoal.pg_stat_activity AS
WITH server AS MATERIALIZED (SELECT pid, to_jsonb(a) AS backend FROM pg_catalog.pg_stat_activity a),
client AS (
    SELECT c.pid, c.backend FROM shoal.client_activity c LEFT JOIN server s ON s.pid = (c.backend ->> 'coordinator_pid')::int
    WHERE (s.pid = pg_backend_pid()
        OR (s.backend -> 'query', s.backend -> 'state') = (c.backend -> 'query', c.backend -> 'state')) IS NOT TRUE)
SELECT a.* FROM server s FULL JOIN client c USING (pid),
    jsonb_populate_record(NULL::pg_catalog.pg_stat_activity, coalesce(s.backend, '{}') || coalesce(c.backend, '{}')) a;

GRANT SELECT ON shoal.client_activity, shoal.pg_stat_activity TO PUBLIC;

-- PostgreSQL's rule for signalling a backend of target_role.
CREATE OR REPLACE FUNCTION shoal.require_signal_privilege(caller name, target_role oid) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT (SELECT rolsuper FROM pg_roles WHERE rolname = caller) AND (
        (SELECT rolsuper FROM pg_roles WHERE oid = target_role)
        OR NOT (pg_has_role(caller, target_role, 'USAGE') OR pg_has_role(caller, 'pg_signal_backend', 'USAGE')))
    THEN
        RAISE insufficient_privilege USING
            MESSAGE = format('permission denied to signal a session of role "%s"', pg_get_userbyid(target_role));
    END IF;
END $$;

CREATE OR REPLACE FUNCTION shoal.forward_signal(target_pid int, terminates bool) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target record;
BEGIN
    FOR target IN
        SELECT router_id, role_id, s ->> 'query_start' AS query_start FROM shoal.client_session, jsonb_array_elements(sessions) s
        WHERE (s ->> 'pid')::int = target_pid AND published_at > statement_timestamp() - interval '3 seconds'
    LOOP
        PERFORM shoal.require_signal_privilege(shoal.caller(), target.role_id);
        INSERT INTO shoal.client_signal VALUES (target.router_id, target.role_id, target_pid, target.query_start, terminates);
    END LOOP;
END $$;
