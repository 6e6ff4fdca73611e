-- What commit and deadlock detection keep on the coordinator, beside common/commit.sql.

DROP TABLE IF EXISTS shoal.gate;

-- A router of catalog version 2 takes none of the workers' barriers. It calls the first function to decide a commit, and
-- the second to load the catalog, which the upgrade's new epoch makes it do.
CREATE OR REPLACE FUNCTION shoal.decide_commit(gid text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    RAISE feature_not_supported USING MESSAGE = 'this router is older than the cluster''s catalog', HINT = 'Upgrade the router.';
END $$;

CREATE OR REPLACE FUNCTION shoal.describe_tables(OUT relation oid)
LANGUAGE sql AS $$ SELECT 0::oid FROM shoal.decide_commit(NULL) $$;

-- Whether the current transaction must commit atomically with the workers: it has written, holds a lock that orders it
-- against other transactions, or may have drawn a sequence value whose WAL is not flushed. A sequence's own lock is
-- ROW EXCLUSIVE.
CREATE OR REPLACE FUNCTION shoal.has_commit_effects() RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF pg_current_xact_id_if_assigned() IS NOT NULL THEN
        RETURN true;
    END IF;
    RETURN EXISTS (SELECT FROM pg_locks WHERE pid = pg_backend_pid() AND locktype <> 'virtualxid' AND mode <> 'AccessShareLock'
        AND (mode <> 'RowExclusiveLock' OR (EXISTS (SELECT FROM pg_sequence WHERE seqrelid = relation) AND shoal.has_unflushed_wal())));
END $$;

-- The backends of transactions that have waited for a while, as each router last reported them.
CREATE UNLOGGED TABLE IF NOT EXISTS shoal.waiters (
    router text NOT NULL,
    reported timestamptz NOT NULL,
    transaction text NOT NULL,
    node int NOT NULL,
    pid int NOT NULL);
GRANT SELECT ON shoal.waiters TO PUBLIC;

CREATE OR REPLACE FUNCTION shoal.exchange_waiters(reporter text, transactions text[], nodes int[], pids int[])
RETURNS TABLE (transaction text, node int, pid int)
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    DELETE FROM shoal.waiters WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM shoal.waiters WHERE router = reporter OR reported < now() - interval '1 minute'
        FOR UPDATE SKIP LOCKED));
    INSERT INTO shoal.waiters SELECT reporter, now(), * FROM unnest(transactions, nodes, pids);
    SELECT transaction, node, pid FROM shoal.waiters WHERE reported > now() - interval '1 second' ORDER BY reported;
$$;
