-- The router does the work: see ConcurrentDistribution.java.
CREATE OR REPLACE FUNCTION shoal.create_distributed_table_concurrently(
    table_name regclass, distribution_column text, distribution_type text DEFAULT 'hash',
    colocate_with text DEFAULT 'default', shard_count int DEFAULT NULL)
RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    target pg_catalog.pg_class := shoal.require_owner(table_name);
BEGIN
    -- Nothing is gained for a key that will be refused, a table without rows, or one that this transaction has locked or written.
    IF (CASE WHEN distribution_column IS NULL THEN true
            ELSE shoal.get_key_obstacle(table_name, shoal.column_number(target, distribution_column)) IS NOT NULL END)
        OR NOT EXISTS (SELECT FROM shoal.list_leaf_tables(table_name) leaf WHERE pg_catalog.pg_relation_size(leaf) > 0)
        OR EXISTS (SELECT FROM pg_catalog.pg_locks WHERE pid = pg_catalog.pg_backend_pid() AND mode <> 'AccessShareLock'
            AND relation IN (SELECT shoal.list_leaf_tables(table_name))) THEN
        PERFORM shoal.create_distributed_table(table_name, distribution_column, distribution_type, colocate_with, shard_count);
    ELSE
        PERFORM shoal.request('distribute_concurrently', table_name::oid::text, distribution_column,
            coalesce(distribution_type, ''), coalesce(colocate_with, 'default'), coalesce(shard_count::text, ''));
    END IF;
END $$;
COMMENT ON FUNCTION shoal.create_distributed_table_concurrently IS 'Distributes a table while clients read and write it';

CREATE OR REPLACE FUNCTION shoal.list_leaf_tables(target regclass) RETURNS SETOF regclass
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT oid::regclass FROM pg_class
    WHERE oid = ANY (ARRAY(SELECT relid::oid FROM pg_partition_tree(target)) || target::oid) AND relkind = 'r' ORDER BY oid
$$;

-- The distributing transaction holds the advisory lock, so a trigger that it leaves behind in a crash captures nothing.
CREATE OR REPLACE FUNCTION shoal.capture_distribution_change() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT pg_try_advisory_xact_lock_shared('shoal.distribution_change'::regclass::oid::int, TG_RELID::int) THEN
        IF TG_OP <> 'INSERT' THEN
            INSERT INTO shoal.distribution_change VALUES (TG_RELID, -1, shoal.to_text(OLD));
        END IF;
        IF TG_OP <> 'DELETE' THEN
            INSERT INTO shoal.distribution_change VALUES (TG_RELID, 1, shoal.to_text(NEW));
        END IF;
    END IF;
    RETURN NULL;
END $$;

-- shoal.unprotect drops the trigger.
CREATE OR REPLACE FUNCTION shoal.create_distribution_trigger(leaf regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format('CREATE OR REPLACE TRIGGER shoal_capture_distribution AFTER INSERT OR UPDATE OR DELETE ON %1$s'
        ' FOR EACH ROW EXECUTE FUNCTION shoal.capture_distribution_change();'
        'ALTER TABLE %1$s ENABLE ALWAYS TRIGGER shoal_capture_distribution', leaf);
END $$;

CREATE OR REPLACE FUNCTION shoal.drop_distribution_trigger(leaf regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
BEGIN
    EXECUTE format('DROP TRIGGER IF EXISTS shoal_capture_distribution ON %s', leaf);
    DELETE FROM shoal.distribution_change WHERE relation = leaf;
END $$;

-- Keeps DDL and TRUNCATE off the table, and checks that none came between the creation of the triggers and the lock.
CREATE OR REPLACE FUNCTION shoal.lock_captured_table(target regclass, leaves oid[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format('LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE', target);
    IF EXISTS (SELECT FROM shoal.list_leaf_tables(target) leaf WHERE leaf <> ALL (leaves) OR NOT EXISTS (
            SELECT FROM pg_trigger WHERE (tgrelid, tgname, tgenabled) = (leaf::oid, 'shoal_capture_distribution', 'A'))) THEN
        RAISE serialization_failure USING MESSAGE = format('table %s was altered as its distribution began', target),
            HINT = 'Call create_distributed_table_concurrently again.';
    END IF;
    PERFORM shoal.require_all_rows_visible(leaf) FROM unnest(leaves) leaf;
END $$;

-- Removes the captured changes that one snapshot sees, and returns each row's net gain.
CREATE OR REPLACE FUNCTION shoal.take_distribution_changes(leaf oid) RETURNS TABLE (gain bigint, row_text text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- The text is normalized, since it depends on the writer's time zone.
    RETURN QUERY EXECUTE format('WITH taken AS (DELETE FROM shoal.distribution_change WHERE relation = %s RETURNING *)'
        ' SELECT sum(gain), shoal.to_text(row_text::%s) FROM taken GROUP BY 2 HAVING sum(gain) <> 0', leaf, leaf::regclass);
END $$;
