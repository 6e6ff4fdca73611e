-- The decisions of two-phase commits. A gid names the node that holds its decision, and ends in the session's role at
-- position 40. The first row under a gid is final.
CREATE TABLE IF NOT EXISTS shoal.decisions (gid text COLLATE "C" PRIMARY KEY, committed boolean NOT NULL);
GRANT SELECT ON shoal.decisions TO PUBLIC;

-- For the functions below, which run as the catalog's owner.
CREATE OR REPLACE FUNCTION shoal.may_decide(gid text) RETURNS boolean
LANGUAGE sql STABLE
RETURN substr(gid, 40) = session_user
    OR pg_has_role(session_user, current_user, 'MEMBER')
    OR coalesce(pg_has_role(session_user, to_regrole(quote_ident(substr(gid, 40))), 'MEMBER'), false);

-- Makes the current transaction's commit the decision of gid, durable on the standbys too.
CREATE OR REPLACE FUNCTION shoal.record_commit(gid text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF substr(gid, 40) <> session_user THEN
        RAISE insufficient_privilege USING MESSAGE = 'permission denied for another role''s transaction';
    END IF;
    IF current_setting('synchronous_commit') <> 'remote_apply' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    INSERT INTO shoal.decisions VALUES (gid, true);
END $$;

-- Fences an unresponsive router: aborts the transaction unless it is decided, and returns whether it is committed.
-- It writes in either case, so that its commit waits until the decision is durable.
CREATE OR REPLACE FUNCTION shoal.decide_abort(gid text) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s' AS $$
DECLARE
    is_committed boolean;
BEGIN
    IF NOT shoal.may_decide(gid) THEN
        RAISE insufficient_privilege USING MESSAGE = 'permission denied for another role''s transaction';
    END IF;
    PERFORM set_config('synchronous_commit', 'on', true);
    INSERT INTO shoal.decisions AS d VALUES (gid, false)
    ON CONFLICT ON CONSTRAINT decisions_pkey DO UPDATE SET committed = d.committed
    RETURNING d.committed INTO is_committed;
    RETURN is_committed;
END $$;

-- Aborts stay, since the router that one fences may resume at any time.
CREATE OR REPLACE FUNCTION shoal.forget_commits(gids text[]) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    DELETE FROM shoal.decisions WHERE gid IN (
        SELECT gid FROM shoal.decisions WHERE gid = ANY (gids) AND committed AND shoal.may_decide(gid)
        FOR UPDATE SKIP LOCKED)
$$;

-- Only a privileged role can read the position of a standby, so with a synchronous one all WAL counts as unflushed.
CREATE OR REPLACE FUNCTION shoal.has_unflushed_wal() RETURNS boolean
LANGUAGE sql
RETURN pg_current_wal_insert_lsn() > pg_current_wal_flush_lsn() OR current_setting('synchronous_standby_names') <> '';

-- Waits for a flush that another transaction has begun, and returns whether that has covered the WAL up to required_lsn.
-- Without this wait, each flush would leave WAL of its own for concurrent callers to flush, and so on without end.
-- The lock lasts until the caller's commit, and only saves work, so a timeout is no error.
CREATE OR REPLACE FUNCTION shoal.await_wal_flush(required_lsn pg_lsn) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '50ms' AS $$
BEGIN
    IF current_setting('synchronous_standby_names') = '' AND pg_advisory_xact_lock(1936224099, 0) IS NOT NULL THEN
        -- A timeout that expires as the lock is granted is raised at the next statement, which must be in this block.
        RETURN pg_current_wal_flush_lsn() >= required_lsn;
    END IF;
    RETURN false;
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
END $$;

-- Makes the current transaction's commit flush all earlier WAL. A commit flushes only if its transaction wrote some.
CREATE OR REPLACE FUNCTION shoal.flush_wal() RETURNS boolean
LANGUAGE sql
RETURN CASE WHEN shoal.has_unflushed_wal() AND NOT shoal.await_wal_flush(pg_current_wal_insert_lsn()) THEN
    set_config('synchronous_commit', 'on', true) IS NOT NULL AND pg_logical_emit_message(true, 'shoal', ''::text) IS NOT NULL END;

-- value as SQL that the same server reads back unchanged.
CREATE OR REPLACE FUNCTION shoal.to_literal(value anyelement) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $$ SELECT quote_nullable(shoal.to_text(value)) || '::' || format_type(pg_typeof(value), -1) $$;

-- Opens the cursor shoal_query for the setting shoal.staged_query. STABLE gives it the snapshot of the calling query;
-- see SnapshotCursor.java. call_number only keeps the planner from evaluating the call once.
CREATE OR REPLACE FUNCTION shoal.open_staged_query(call_number int) RETURNS void
LANGUAGE plpgsql STABLE SET cursor_tuple_fraction = 1 AS $$
DECLARE
    query_cursor pg_catalog.refcursor := 'shoal_query';
BEGIN
    OPEN query_cursor NO SCROLL FOR EXECUTE pg_catalog.current_setting('shoal.staged_query');
END $$;
