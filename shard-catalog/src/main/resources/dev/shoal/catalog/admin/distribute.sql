-- The functions that write the catalog with the definer's rights check their caller; their helpers have no such rights.

-- Equal for two columns whose equal values hash alike. Must agree with KeyHash.sameFamily.
CREATE OR REPLACE FUNCTION shoal.key_family(relation oid, number int2) RETURNS regtype
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN base IN ('int2'::regtype, 'int4'::regtype) THEN 'int8'::regtype
        WHEN base = 'varchar'::regtype THEN 'text'::regtype ELSE base::regtype END
    FROM pg_attribute, shoal.base_type(atttypid, -1) WHERE (attrelid, attnum) = (relation, number)
$$;

-- Why a column cannot be a distribution column, or NULL.
CREATE OR REPLACE FUNCTION shoal.get_key_obstacle(relation oid, number int2) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT CASE
        WHEN attgenerated <> '' THEN 'it is generated'
        WHEN EXISTS (SELECT FROM pg_collation WHERE oid = attcollation AND NOT collisdeterministic)
            THEN 'its collation is not deterministic'
        WHEN t.typtype <> 'e' AND t.oid <> 'varchar'::regtype AND (t.typtype <> 'b' OR NOT EXISTS (
            SELECT FROM pg_opclass o JOIN pg_am a ON a.oid = o.opcmethod
            WHERE a.amname = 'hash' AND o.opcdefault AND o.opcintype = t.oid))
            THEN format('type %s has no hash that is the same on every node', t.oid::regtype) END
        FROM pg_attribute, shoal.base_type(atttypid, -1) b, pg_type t
        WHERE attrelid = relation AND attnum = number AND t.oid = b.base);
END $$;

CREATE OR REPLACE FUNCTION shoal.column_number(target pg_class, name text) RETURNS int2
LANGUAGE plpgsql STABLE AS $$
DECLARE
    number int2 := (
        SELECT attnum FROM pg_attribute WHERE attrelid = target.oid AND attnum > 0 AND NOT attisdropped
            AND name IN (attname::text, quote_ident(attname)) ORDER BY attname <> name LIMIT 1);
BEGIN
    IF number IS NULL THEN
        RAISE undefined_column USING MESSAGE = format('column "%s" of relation "%s" does not exist', name, target.relname);
    END IF;
    RETURN number;
END $$;

-- Cuts the hash space into equal ranges and deals them out, starting with the worker that has the fewest.
CREATE OR REPLACE FUNCTION shoal.new_colocation(shards int, is_shared bool) RETURNS int
LANGUAGE plpgsql AS $$
DECLARE
    nodes int[] := ARRAY(
        SELECT id FROM shoal.node n WHERE should_have_shards
        ORDER BY (SELECT count(*) FROM shoal.shard_group WHERE node_id = n.id), id);
    colocation int;
BEGIN
    IF shards NOT BETWEEN 1 AND 64000 THEN
        RAISE invalid_parameter_value USING MESSAGE = format('the shard count must be from 1 to 64000, not %s', shards);
    ELSIF cardinality(nodes) = 0 THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'there is no worker to hold shards',
            HINT = 'Add one with citus_add_node(host, port).';
    END IF;
    INSERT INTO shoal.colocation (shard_count, shared) VALUES (shards, is_shared) RETURNING id INTO colocation;
    INSERT INTO shoal.shard_group (colocation_id, min_hash, max_hash, node_id)
    SELECT colocation, low, CASE WHEN i = shards - 1 THEN 2147483647 ELSE low + width - 1 END,
        nodes[i % cardinality(nodes) + 1]
    FROM generate_series(0, shards - 1) i, LATERAL (SELECT 4294967296 / shards) w (width),
        LATERAL (SELECT -2147483648 + i * width) l (low)
    ORDER BY i;
    RETURN colocation;
END $$;

-- The lock keeps the group from being dropped with its last table.
CREATE OR REPLACE FUNCTION shoal.find_shared_colocation(family regtype, shards int) RETURNS int
LANGUAGE sql AS $$
    SELECT c.id FROM shoal.colocation c WHERE c.shared AND c.shard_count = shards AND family = (
        SELECT shoal.key_family(relation, key_number) FROM shoal.managed_table WHERE colocation_id = c.id LIMIT 1)
    ORDER BY c.id LIMIT 1 FOR KEY SHARE
$$;

-- partner is the table that colocate_with names, if it is neither 'default' nor 'none'.
CREATE OR REPLACE FUNCTION shoal.choose_colocation(target oid, key int2, colocate_with text, partner regclass, shards int)
RETURNS int
LANGUAGE plpgsql AS $$
DECLARE
    family regtype := shoal.key_family(target, key);
    requested_count int := coalesce(shards, nullif(current_setting('shoal.shard_count', true), '')::int, 32);
    other shoal.managed_table;
    colocation int;
BEGIN
    IF partner IS NOT NULL THEN
        SELECT * INTO other FROM shoal.managed_table WHERE relation = partner AND colocation_id IS NOT NULL;
        IF NOT FOUND THEN
            RAISE invalid_parameter_value USING MESSAGE = format('relation %s is not distributed', partner);
        ELSIF shoal.is_schema_colocation(other.colocation_id) THEN
            PERFORM shoal.refuse(format('cannot colocate %s with %s, which is in a distributed schema', target::regclass, partner),
                'Move the table into that schema with ALTER TABLE ... SET SCHEMA.');
        ELSIF shards <> (SELECT shard_count FROM shoal.colocation WHERE id = other.colocation_id) THEN
            RAISE invalid_parameter_value USING MESSAGE = format('%s has another shard count than %s', partner, shards),
                HINT = 'Give either colocate_with or shard_count.';
        ELSIF shoal.key_family(partner, other.key_number) <> family THEN
            RAISE datatype_mismatch USING MESSAGE = format(
                'cannot colocate %s with %s: their distribution columns have unlike types', target::regclass, partner);
        END IF;
        RETURN other.colocation_id;
    ELSIF lower(colocate_with) = 'none' THEN
        RETURN shoal.new_colocation(requested_count, false);
    END IF;
    SELECT m.colocation_id INTO colocation FROM pg_constraint f JOIN shoal.managed_table m ON m.relation = f.confrelid::regclass
    WHERE shards IS NULL AND f.conrelid = target AND f.confrelid <> target AND NOT shoal.is_schema_colocation(m.colocation_id)
        AND (key, m.key_number) IN (SELECT * FROM unnest(f.conkey, f.confkey))
        AND shoal.key_family(m.relation, m.key_number) = family LIMIT 1;
    colocation := coalesce(colocation, shoal.find_shared_colocation(family, requested_count));
    IF colocation IS NULL THEN
        -- Concurrent transactions must not each create the group.
        PERFORM pg_advisory_xact_lock('shoal.colocation'::regclass::oid::int, hashtext(family || ' ' || requested_count));
        colocation := coalesce(shoal.find_shared_colocation(family, requested_count), shoal.new_colocation(requested_count, true));
    END IF;
    RETURN colocation;
END $$;

CREATE OR REPLACE FUNCTION shoal.partner(colocate_with text) RETURNS regclass
LANGUAGE sql STABLE
RETURN (CASE WHEN lower(colocate_with) NOT IN ('default', 'none') THEN colocate_with END)::regclass;

-- With no key, it registers a reference table.
CREATE OR REPLACE FUNCTION shoal.register(relation regclass, key text, colocate_with text, partner regclass, shards int)
RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target pg_class := shoal.require_owner(relation);
    number int2;
BEGIN
    IF target.relkind NOT IN ('r', 'p') THEN
        RAISE wrong_object_type USING MESSAGE = format('"%s" is not a table', target.relname);
    ELSIF target.oid IN (SELECT m.relation FROM shoal.managed_table m) THEN
        RAISE invalid_table_definition USING MESSAGE = format('table "%s" is already distributed', target.relname);
    ELSIF target.relpersistence = 't' OR target.oid < 16384 OR target.relnamespace = 'shoal'::regnamespace
        OR EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_class'::regclass, target.oid, 'e')) THEN
        PERFORM shoal.refuse(format('"%s" is a temporary, system or extension table', target.relname),
            'Copy its rows into a plain table and distribute that.');
    ELSIF target.relispartition THEN
        PERFORM shoal.refuse(format('"%s" is a partition', target.relname), 'Distribute the topmost partitioned table.');
    END IF;
    IF key IS NOT NULL THEN
        number := shoal.column_number(target, key);
    END IF;
    INSERT INTO shoal.managed_table VALUES (relation, number,
        CASE WHEN key IS NOT NULL THEN shoal.choose_colocation(relation, number, colocate_with, partner, shards) END);
END $$;

CREATE OR REPLACE FUNCTION shoal.create_distributed_table(
    table_name regclass, distribution_column text, distribution_type text DEFAULT 'hash',
    colocate_with text DEFAULT 'default', shard_count int DEFAULT NULL)
RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF distribution_type IS DISTINCT FROM 'hash' OR distribution_column IS NULL THEN
        PERFORM shoal.refuse('a table can be distributed only by the hash of a column',
            'Name a column and leave distribution_type out. For one shard, give shard_count => 1.');
    END IF;
    PERFORM shoal.register(table_name, distribution_column, colocate_with, shoal.partner(colocate_with), shard_count);
END $$;
COMMENT ON FUNCTION shoal.create_distributed_table IS 'Spreads a table over shards by the hash of a column';

CREATE OR REPLACE FUNCTION shoal.create_reference_table(table_name regclass) RETURNS void
LANGUAGE sql RETURN shoal.register(table_name, NULL, NULL, NULL, NULL);
COMMENT ON FUNCTION shoal.create_reference_table IS 'Keeps a copy of a table on every worker';
