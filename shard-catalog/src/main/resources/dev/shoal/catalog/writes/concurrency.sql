-- Returns when the transactions that are prepared here now have finished. One of them may be committed elsewhere.
CREATE OR REPLACE FUNCTION shoal.await_prepared_transactions() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    gids text[] := ARRAY(SELECT gid FROM pg_prepared_xacts WHERE database = current_database() AND starts_with(gid, 'shoal'));
BEGIN
    WHILE gids <> '{}' AND EXISTS (SELECT FROM pg_prepared_xacts WHERE gid = ANY (gids)) LOOP
        PERFORM pg_sleep(0.001);
    END LOOP;
END $$;

-- The rows that left this worker's shards for other shards. To a statement that waits for one, it looks deleted.
-- key_hashes are the hashes of the new keys; NULL stands for any hash.
CREATE UNLOGGED TABLE IF NOT EXISTS shoal.row_movement (
    table_name text NOT NULL,
    transaction xid8 NOT NULL DEFAULT pg_catalog.pg_current_xact_id(),
    key_hashes int[]
);

-- Replaces the entries of table_name by one for any hash once there are max_entry_count of them.
CREATE OR REPLACE FUNCTION shoal.log_row_movement(table_name text, key_hashes int[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    max_entry_count CONSTANT int := 256;
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class WHERE relname = table_name::name AND relkind IN ('r', 'p')
            AND has_table_privilege(coalesce(nullif(current_setting('role'), 'none'), session_user), oid, 'DELETE')) THEN
        RAISE insufficient_privilege USING MESSAGE = format('permission denied for table %s', table_name);
    END IF;
    IF current_setting('transaction_isolation') = 'read committed'
        AND (SELECT count(*) FROM shoal.row_movement m WHERE m.table_name = log_row_movement.table_name) >= max_entry_count THEN
        DELETE FROM shoal.row_movement WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM shoal.row_movement m WHERE m.table_name = log_row_movement.table_name FOR UPDATE SKIP LOCKED));
        key_hashes := NULL;
    END IF;
    INSERT INTO shoal.row_movement (table_name, key_hashes) VALUES (table_name, key_hashes);
END $$;

-- The new key hashes of the rows of table_names that other transactions moved and committed after start_snapshot.
CREATE OR REPLACE FUNCTION shoal.get_moved_key_hashes(table_names text[], start_snapshot pg_snapshot) RETURNS SETOF int
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY SELECT unnest(coalesce(key_hashes, '{NULL}')) FROM shoal.row_movement
    WHERE NOT pg_visible_in_snapshot(transaction, start_snapshot)
        AND transaction IS DISTINCT FROM pg_current_xact_id_if_assigned()
        AND (table_name = ANY (table_names) OR EXISTS (
            SELECT FROM pg_class moved JOIN pg_class used ON pg_partition_root(used.oid) = pg_partition_root(moved.oid)
            WHERE moved.relname = table_name::name AND used.relname = ANY (table_names::name[])));
END $$;
