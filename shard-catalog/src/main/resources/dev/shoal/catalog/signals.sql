-- Whether the caller may signal a pid or a global_pid. A backend of the coordinator is signalled here.
CREATE OR REPLACE FUNCTION shoal.authorize_signal(target_pid bigint, terminates bool, timeout bigint) RETURNS bool
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    min_client_pid CONSTANT int := 1 << 30;
    client_role oid := (SELECT min(role_id) FROM shoal.client_activity WHERE pid = target_pid AND pid >= min_client_pid);
BEGIN
    IF client_role IS NOT NULL THEN
        PERFORM shoal.require_signal_privilege(current_user, client_role);
        RETURN true;
    ELSIF target_pid / shoal.global_pid(1, 0) IN (SELECT id FROM shoal.node) THEN
        -- The worker checks the privilege.
        RETURN true;
    END IF;
    RETURN CASE WHEN terminates THEN pg_terminate_backend(target_pid::int, timeout) ELSE pg_cancel_backend(target_pid::int) END;
END $$;

-- The router puts these in place of PostgreSQL's, and acts on their message; see BackendSignal.java.
DROP FUNCTION IF EXISTS shoal.pg_cancel_backend(int), shoal.pg_terminate_backend(int, bigint);

CREATE OR REPLACE FUNCTION shoal.pg_cancel_backend(pid bigint) RETURNS boolean
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT shoal.authorize_signal(pid, false, 0) THEN
        RETURN false;
    END IF;
    RAISE INFO '%', pid;
    RETURN true;
END $$;

CREATE OR REPLACE FUNCTION shoal.pg_terminate_backend(pid bigint, timeout bigint DEFAULT 0) RETURNS boolean
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT shoal.authorize_signal(pid, true, timeout) THEN
        RETURN false;
    END IF;
    RAISE INFO '%', pid;
    RETURN true;
END $$;
