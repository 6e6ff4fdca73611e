-- Keeps shoal.managed_table and shoal.shard in line with PostgreSQL's catalogs.

-- Unregisters those of these tables that are gone, and registers the partitions of those that are distributed. Returns
-- the partitions whose registration has changed.
CREATE OR REPLACE FUNCTION shoal.reconcile_tables(tables oid[]) RETURNS shoal.object_address[]
LANGUAGE plpgsql AS $$
DECLARE
    partitions oid[];
BEGIN
    DELETE FROM shoal.managed_table m
    WHERE relation = ANY (tables::regclass[]) AND NOT EXISTS (SELECT FROM pg_class WHERE oid = m.relation::oid);

    WITH RECURSIVE member (oid, key_name, colocation_id) AS (
        SELECT c.oid, a.attname, m.colocation_id
        FROM (SELECT DISTINCT pg_partition_root(unnest(tables))::oid) root (oid), pg_class c, shoal.managed_table m, pg_attribute a
        WHERE c.oid = root.oid AND c.relkind = 'p' AND m.relation = c.oid::regclass AND a.attrelid = c.oid
            AND a.attnum = m.key_number
        UNION ALL
        SELECT inhrelid, key_name, colocation_id FROM member JOIN pg_inherits ON inhparent = member.oid),
    registered AS (
        INSERT INTO shoal.managed_table (relation, key_number, colocation_id)
        SELECT p.oid, k.attnum, p.colocation_id FROM member p JOIN pg_attribute k ON k.attrelid = p.oid AND k.attname = p.key_name
        WHERE NOT EXISTS (SELECT FROM shoal.managed_table m
            WHERE m.relation = p.oid::regclass AND m.key_number = k.attnum AND m.colocation_id = p.colocation_id)
        ON CONFLICT (relation) DO UPDATE SET key_number = excluded.key_number, colocation_id = excluded.colocation_id
        RETURNING relation::oid)
    SELECT ARRAY(TABLE registered) INTO partitions;
    tables := tables || partitions;

    DELETE FROM shoal.shard s USING shoal.managed_table m, shoal.shard_group g
    WHERE m.relation = ANY (tables::regclass[]) AND s.relation = m.relation AND g.id = s.group_id
        AND g.colocation_id IS DISTINCT FROM m.colocation_id;
    INSERT INTO shoal.shard (relation, group_id)
    SELECT m.relation, g.id FROM shoal.managed_table m JOIN shoal.shard_group g USING (colocation_id)
    WHERE m.relation = ANY (tables::regclass[]) AND NOT EXISTS (SELECT FROM shoal.shard s WHERE s.relation = m.relation)
    ORDER BY m.relation, g.min_hash;
    RETURN ARRAY(SELECT ('pg_class'::regclass, p)::shoal.object_address FROM unnest(partitions) p);
END $$;

-- A group that another transaction is adding a table to is locked, and stays.
CREATE OR REPLACE FUNCTION shoal.drop_empty_colocations(colocations int[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    locked int[] := ARRAY(
        SELECT id FROM shoal.colocation c
        WHERE id = ANY (colocations) AND NOT EXISTS (SELECT FROM shoal.managed_table WHERE colocation_id = c.id)
        FOR UPDATE SKIP LOCKED);
BEGIN
    DELETE FROM shoal.colocation c
    WHERE id = ANY (locked) AND NOT EXISTS (SELECT FROM shoal.managed_table WHERE colocation_id = c.id);
END $$;
