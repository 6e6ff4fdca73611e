-- The advisory locks that order commits against snapshots. BarrierLocks.java describes their keys.

-- Waits up to timeout_millis for the snapshot barrier, and returns whether it is held. A waiter delays all commits, so a
-- retry returns NULL at once while an old prepared transaction would make it time out again.
CREATE OR REPLACE FUNCTION shoal.lock_for_snapshot(timeout_millis int, is_retry boolean) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
BEGIN
    IF is_retry THEN
        IF EXISTS (SELECT FROM pg_prepared_xacts WHERE database = current_database() AND starts_with(gid, 'shoal_n')
                AND prepared < clock_timestamp() - timeout_millis * interval '0.5 ms') THEN
            RETURN NULL;
        END IF;
    END IF;
    RETURN set_config('lock_timeout', timeout_millis::text, true) IS NOT NULL
        AND pg_advisory_lock(1936224097, 31) IS NOT NULL
        AND pg_advisory_lock_shared(1936224097, 32) IS NOT NULL
        AND pg_advisory_unlock(1936224097, 31);
EXCEPTION WHEN lock_not_available THEN
    PERFORM pg_advisory_unlock_all();
    RETURN false;
END $$;

-- The first call of a write that started under the snapshot barrier. Releases the barrier, and waits for the
-- statement's StartGate if it has one.
CREATE OR REPLACE FUNCTION shoal.begin_write() RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
BEGIN
    RETURN pg_advisory_unlock_all() IS NOT NULL
        AND set_config('idle_in_transaction_session_timeout', '0', true) IS NOT NULL
        AND pg_advisory_lock(1936224098, pg_backend_pid()) IS NOT NULL
        AND pg_advisory_unlock(1936224098, pg_backend_pid());
END $$;

-- Outside a transaction block, a top-level SET CONSTRAINTS would raise a warning.
CREATE OR REPLACE FUNCTION shoal.run_deferred_checks() RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    SET CONSTRAINTS ALL IMMEDIATE;
END $$;
