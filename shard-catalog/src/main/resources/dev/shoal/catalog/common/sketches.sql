-- Materialized sketches. Writers only ever add pieces, so they never wait for each other. A shard's sketch is the union of its
-- pieces, and counts only while it has a seal that matches the shard and no stale mark.
--   seal:    a rebuild saw every row; the body is the shard's signature at the time
--   compact: one group's sketch as of the last rebuild or compaction
--   added:   one group's sketch of the rows of one INSERT or COPY
--   stale:   rows have changed or gone
CREATE TABLE IF NOT EXISTS shoal.sketch_piece (
    shard oid NOT NULL,
    sketch text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL CHECK (kind IN ('seal', 'compact', 'added', 'stale')),
    keys bytea,
    body bytea
);
CREATE INDEX IF NOT EXISTS sketch_piece_by_shard ON shoal.sketch_piece (shard, sketch, kind);
ALTER TABLE shoal.sketch_piece ALTER body SET STORAGE EXTERNAL, ENABLE ROW LEVEL SECURITY;
GRANT SELECT, INSERT, DELETE ON shoal.sketch_piece TO PUBLIC;

-- A sketch tells of every row of its shard.
CREATE OR REPLACE FUNCTION shoal.may_read_sketch(shard oid) RETURNS bool
LANGUAGE sql STABLE PARALLEL SAFE
RETURN has_table_privilege(shard, 'SELECT') AND NOT row_security_active(shard);

-- Whoever rebuilds a sketch could forge it, so that is left to those who could change the rows as well.
CREATE OR REPLACE FUNCTION shoal.may_rebuild_sketch(shard oid) RETURNS bool
LANGUAGE sql STABLE PARALLEL SAFE
RETURN shoal.may_read_sketch(shard) AND has_table_privilege(shard, 'UPDATE, DELETE');

DROP POLICY IF EXISTS reading ON shoal.sketch_piece;
CREATE POLICY reading ON shoal.sketch_piece FOR SELECT USING (shoal.may_read_sketch(shard));
DROP POLICY IF EXISTS adding ON shoal.sketch_piece;
CREATE POLICY adding ON shoal.sketch_piece FOR INSERT WITH CHECK (
    shoal.may_rebuild_sketch(shard)
    OR (kind = 'added' AND pg_trigger_depth() > 0 AND has_any_column_privilege(shard, 'INSERT')));
DROP POLICY IF EXISTS removing ON shoal.sketch_piece;
CREATE POLICY removing ON shoal.sketch_piece FOR DELETE USING (shoal.may_rebuild_sketch(shard));

-- A table, and its partitions at any depth. Unlike pg_partition_tree, it takes no lock.
CREATE OR REPLACE FUNCTION shoal.list_sketched_relations(root oid) RETURNS SETOF oid
LANGUAGE plpgsql STABLE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE member (oid) AS (SELECT root UNION ALL SELECT inhrelid FROM member JOIN pg_inherits ON inhparent = member.oid)
    SELECT member.oid FROM member;
END $$;

-- Changes with any DDL that could change one relation's values without firing the triggers: a rewrite, a change to a column
-- or to a trigger of the sketch, a renamed enum label. NULL unless all four triggers are enabled.
CREATE OR REPLACE FUNCTION shoal.get_relation_signature(relation oid, sketch text) RETURNS bytea
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT sha256(convert_to(concat_ws(' ',
            (SELECT relfilenode FROM pg_class WHERE oid = relation),
            string_agg(xmin::text || ctid::text, ',' ORDER BY oid),
            (SELECT string_agg(a.xmin::text || a.ctid::text, ',' ORDER BY attnum)
             FROM pg_attribute a WHERE attrelid = relation AND attnum > 0),
            (SELECT string_agg(e.xmin::text || e.ctid::text, ',' ORDER BY e.oid)
             FROM pg_enum e
             WHERE EXISTS (SELECT FROM pg_attribute WHERE attrelid = relation AND atttypid >= 16384))), 'UTF8'))
        FROM pg_trigger
        WHERE tgrelid = relation AND starts_with(tgname, sketch) AND tgenabled = 'A'
        HAVING count(*) = 4);
END $$;

-- NULL unless the triggers see every write. A statement fires only those of the relation that it names, so the triggers of
-- a partition miss writes, and a partitioned table needs triggers on all its partitions.
CREATE OR REPLACE FUNCTION shoal.sketch_signature(shard oid, sketch text) RETURNS bytea
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = shard UNION ALL SELECT FROM pg_inherits WHERE inhparent = shard) THEN
        RETURN shoal.get_relation_signature(shard, sketch);
    END IF;
    RETURN (
        SELECT sha256(string_agg(signature || convert_to(concat(i.xmin, i.ctid), 'UTF8'), '' ORDER BY member))
        FROM shoal.list_sketched_relations(shard) member
            LEFT JOIN pg_inherits i ON inhrelid = member, shoal.get_relation_signature(member, sketch) signature
        HAVING bool_and(signature IS NOT NULL) AND (SELECT relkind = 'p' AND NOT relispartition FROM pg_class WHERE oid = shard));
END $$;

-- False too for a caller who may not read the sketch.
CREATE OR REPLACE FUNCTION shoal.sketch_is_current(shard oid, sketch text) RETURNS bool
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN shoal.may_read_sketch($1) AND (
        SELECT coalesce(bool_and(p.kind = 'seal' AND p.body IS NOT DISTINCT FROM shoal.sketch_signature($1, $2)), false)
        FROM shoal.sketch_piece p
        WHERE p.shard = $1 AND p.sketch = $2 AND p.kind IN ('seal', 'stale'));
END $$;

-- A transaction that has written reads the pieces under a later snapshot than the one that found them current.
CREATE OR REPLACE FUNCTION shoal.require_seals(shards oid[], sketch text) RETURNS bool
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT $1 <@ ARRAY(SELECT p.shard FROM shoal.sketch_piece p WHERE p.shard = ANY ($1) AND p.sketch = $2 AND p.kind = 'seal')
    THEN
        RAISE serialization_failure USING MESSAGE = 'a materialized sketch was discarded while it was being read',
            HINT = 'The transaction might succeed if retried.';
    END IF;
    RETURN true;
END $$;

-- What upkeep the caller can and should give a sketch: 'rebuild', 'compact' or NULL.
CREATE OR REPLACE FUNCTION shoal.sketch_upkeep(shard oid, sketch text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT shoal.may_rebuild_sketch($1) THEN
        RETURN NULL;
    ELSIF NOT shoal.sketch_is_current($1, $2) THEN
        RETURN CASE WHEN shoal.sketch_signature($1, $2) IS NOT NULL THEN 'rebuild' END;
    END IF;
    -- A piece weighs its bytes, and 1 kB for being a row.
    RETURN (
        SELECT CASE WHEN sum(1024 + coalesce(length(p.body), 0)) FILTER (WHERE p.kind = 'added')
                         > 32768 + coalesce(sum(1024 + length(p.body)) FILTER (WHERE p.kind = 'compact'), 0) / 4
                    THEN 'compact' END
        FROM shoal.sketch_piece p
        WHERE p.shard = $1 AND p.sketch = $2);
END $$;

-- Only the holder of this claim removes a sketch's pieces. It must be taken before the snapshot that reads them.
CREATE OR REPLACE FUNCTION shoal.claim_sketch(shard oid, sketch text) RETURNS bool
LANGUAGE sql
RETURN pg_try_advisory_xact_lock(shard::int4, hashtext(sketch));

-- Safe for anyone to call: a mark costs a scan and no more. Now and then it takes the place of the marks before it.
CREATE OR REPLACE FUNCTION shoal.mark_sketch_stale(shard oid, sketch text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF pg_current_xact_id()::text::int8 % 61 = 0 AND current_setting('transaction_isolation') = 'read committed' THEN
        IF shoal.claim_sketch($1, $2) THEN
            DELETE FROM shoal.sketch_piece p WHERE p.shard = $1 AND p.sketch = $2;
        END IF;
    END IF;
    INSERT INTO shoal.sketch_piece VALUES ($1, $2, 'stale');
END $$;

-- The triggers are on the shell too, and stay there when a table is undistributed.
CREATE OR REPLACE FUNCTION shoal.is_shard_schema(schema name) RETURNS bool
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN schema ~ '^shoal_[0-9]+_';

-- Arguments: the sketch's name, digests of its grouping columns, and the query for the pieces of the rows in shoal_rows.
-- It never fails a write. The pieces of a partition's rows belong to the partitioned table.
CREATE OR REPLACE FUNCTION shoal.sketch_insert() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    all_keys bytea[];
    bodies bytea[];
    shard oid := coalesce(pg_partition_root(TG_RELID), TG_RELID);
BEGIN
    IF NOT shoal.is_shard_schema(TG_TABLE_SCHEMA) OR NOT EXISTS (SELECT FROM shoal_rows) THEN
        RETURN NULL;
    END IF;
    BEGIN
        -- Only reads, so that this block takes no transaction ID of its own.
        EXECUTE format('SELECT array_agg(keys), array_agg(body) FROM (%s) p', TG_ARGV[2])
        INTO all_keys, bodies;
    EXCEPTION WHEN OTHERS THEN
        PERFORM shoal.mark_sketch_stale(shard, TG_ARGV[0]);
        RETURN NULL;
    END;
    IF has_any_column_privilege(shard, 'INSERT') THEN
        INSERT INTO shoal.sketch_piece SELECT shard, TG_ARGV[0], 'added', unnest(all_keys), unnest(bodies);
    ELSE
        PERFORM shoal.mark_sketch_stale(shard, TG_ARGV[0]);
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION shoal.sketch_invalidate() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    shard oid := coalesce(pg_partition_root(TG_RELID), TG_RELID);
BEGIN
    IF NOT shoal.is_shard_schema(TG_TABLE_SCHEMA) THEN
        RETURN NULL;
    ELSIF TG_OP <> 'TRUNCATE' THEN
        IF NOT EXISTS (SELECT FROM shoal_rows) THEN
            RETURN NULL;
        END IF;
    END IF;
    PERFORM shoal.mark_sketch_stale(shard, TG_ARGV[0]);
    RETURN NULL;
END $$;

-- Removes the pieces of sketches that have been dropped, and of shards that have been dropped or moved.
CREATE OR REPLACE FUNCTION shoal.sweep_sketches() RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    DELETE FROM shoal.sketch_piece WHERE ctid = ANY (ARRAY(
        SELECT p.ctid FROM shoal.sketch_piece p
        WHERE NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = p.shard AND tgname = (p.sketch || '_insert')::name)
        FOR UPDATE SKIP LOCKED))
$$;
