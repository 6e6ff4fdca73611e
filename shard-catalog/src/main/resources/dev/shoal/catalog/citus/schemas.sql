-- Schema-based sharding. Each table of a distributed schema is a distributed table in the schema's own co-location group,
-- which has one shard group and is never split. So its distribution column is nominal: it is chosen here, a change of it moves
-- no row, and the shard enforces every constraint.

CREATE OR REPLACE FUNCTION shoal.is_schema_colocation(colocation int) RETURNS bool
LANGUAGE sql STABLE RETURN EXISTS (SELECT FROM shoal.distributed_schema WHERE colocation_id = colocation);

-- The first column that can be a distribution column: one of the primary key, and of a common type, if possible.
CREATE OR REPLACE FUNCTION shoal.choose_nominal_key(table_oid oid) RETURNS int2
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT attnum FROM pg_attribute a, shoal.base_type(atttypid, -1) b
    WHERE attrelid = table_oid AND attnum > 0 AND NOT attisdropped AND shoal.get_key_obstacle(attrelid, attnum) IS NULL
    ORDER BY b.base <> ALL ('{int2,int4,int8,numeric,text,varchar,bpchar,uuid,date,timestamp,timestamptz}'::regtype[]),
        NOT EXISTS (SELECT FROM pg_constraint WHERE (conrelid, contype) = (table_oid, 'p') AND attnum = ANY (conkey)), attnum
    LIMIT 1
$$;

-- Makes the registration of these tables agree with their schemas and columns, and returns whether any has changed. A table
-- that has left its distributed schema becomes local, and one that has no possible key stays so.
CREATE OR REPLACE FUNCTION shoal.place_schema_tables(tables oid[]) RETURNS bool
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target record;
    colocation int;
    has_changed bool := false;
BEGIN
    FOR target IN
        SELECT c.oid, s.name AS schema_name, m.colocation_id = s.colocation_id AS is_placed, k.key_number
        FROM pg_class c
        JOIN pg_namespace n ON n.oid = c.relnamespace
        LEFT JOIN shoal.distributed_schema s ON s.name = n.nspname
        LEFT JOIN shoal.managed_table m ON m.relation = c.oid::regclass
        CROSS JOIN LATERAL (SELECT CASE WHEN s.name IS NOT NULL THEN coalesce(
            -- A restore creates the primary key last, and names the original column in the guard trigger.
            (SELECT shoal.column_number(c, (shoal.trigger_arguments(tgargs))[1]) FROM pg_trigger
                WHERE (tgrelid, tgname, tgenabled) = (c.oid, 'shoal_shell', 'O')),
            (SELECT attnum FROM pg_attribute WHERE (attrelid, attnum) = (c.oid, m.key_number) AND NOT attisdropped
                AND shoal.get_key_obstacle(attrelid, attnum) IS NULL),
            shoal.choose_nominal_key(c.oid)) END) k (key_number)
        WHERE c.oid = ANY (tables) AND c.relkind IN ('r', 'p') AND NOT c.relispartition
            AND CASE WHEN s.name IS NULL THEN shoal.is_schema_colocation(m.colocation_id)
                ELSE (m.colocation_id = s.colocation_id AND m.key_number = k.key_number) IS NOT TRUE END
            AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_class'::regclass, c.oid, 'e'))
        ORDER BY c.oid
    LOOP
        IF target.is_placed AND target.key_number IS NULL THEN
            PERFORM shoal.refuse(
                format('table %s of a distributed schema would have no column of a type that can be hashed', target.oid::regclass),
                'Add the new columns first, or move the table to a schema that is not distributed.');
        ELSIF target.is_placed THEN
            UPDATE shoal.managed_table SET key_number = target.key_number WHERE relation = target.oid;
        ELSE
            CONTINUE WHEN target.schema_name IS NOT NULL AND target.key_number IS NULL;
            DELETE FROM shoal.managed_table WHERE relation = target.oid OR relation IN (SELECT relid FROM pg_partition_tree(target.oid));
            IF target.schema_name IS NOT NULL THEN
                SELECT colocation_id INTO colocation FROM shoal.distributed_schema WHERE name = target.schema_name FOR UPDATE;
                IF colocation IS NULL THEN
                    colocation := shoal.new_colocation(1, false);
                    UPDATE shoal.distributed_schema SET colocation_id = colocation WHERE name = target.schema_name;
                END IF;
                INSERT INTO shoal.managed_table VALUES (target.oid, target.key_number, colocation);
            END IF;
        END IF;
        has_changed := true;
    END LOOP;
    RETURN has_changed;
END $$;

-- Follows the statement that has written these catalogs, and returns those that this has written in turn. It acts only on
-- what the transaction has done, so anyone may call it.
CREATE OR REPLACE FUNCTION shoal.follow_distributed_schemas(written regclass[]) RETURNS regclass[]
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('transaction_read_only')::bool THEN
        RETURN '{}';
    ELSIF 'pg_namespace'::regclass = ANY (written) THEN
        UPDATE shoal.distributed_schema s SET schema_id = n.oid FROM pg_namespace n WHERE n.nspname = s.name AND n.oid <> s.schema_id;
        UPDATE shoal.distributed_schema s SET name = n.nspname FROM pg_namespace n
        WHERE n.oid = s.schema_id AND n.nspname <> s.name AND shoal.is_own_xid(n.xmin);
        DELETE FROM shoal.distributed_schema WHERE name NOT IN (SELECT nspname FROM pg_namespace);
        INSERT INTO shoal.distributed_schema (name, schema_id)
        SELECT nspname, oid FROM pg_namespace
        WHERE shoal.is_on('shoal.enable_schema_based_sharding') AND oid >= 16384 AND nspname !~ '^(pg_|shoal$)'
            AND CASE WHEN age(xmin) <= 0 THEN shoal.is_own_xid(xmin) END
            AND NOT EXISTS (SELECT FROM shoal.tracked_object WHERE (class, object) = ('pg_namespace'::regclass, oid))
        ON CONFLICT DO NOTHING;
    END IF;
    IF written && '{pg_class,pg_attribute,pg_trigger}'::regclass[] AND EXISTS (SELECT FROM shoal.distributed_schema)
        AND shoal.place_schema_tables(ARRAY(SELECT object FROM unnest(shoal.list_locked_objects()) WHERE class = 'pg_class'::regclass))
    THEN
        RETURN '{shoal.managed_table,shoal.shard_group}';
    END IF;
    RETURN '{}';
END $$;

-- Returns the schema's tables, all of which the caller must own.
CREATE OR REPLACE FUNCTION shoal.require_schema_owner(schema_id regnamespace) RETURNS oid[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shoal.require_router();
    IF NOT pg_has_role(shoal.caller(), (SELECT nspowner FROM pg_namespace WHERE oid = schema_id), 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of schema %s', schema_id);
    END IF;
    RETURN ARRAY(SELECT (shoal.require_owner(oid)).oid FROM pg_class WHERE relnamespace = schema_id AND relkind IN ('r', 'p'));
END $$;

CREATE OR REPLACE FUNCTION shoal.get_distributed_schema(schema_id regnamespace) RETURNS shoal.distributed_schema
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    found_schema shoal.distributed_schema := (
        SELECT s FROM shoal.distributed_schema s JOIN pg_namespace n ON n.nspname = s.name WHERE n.oid = get_distributed_schema.schema_id);
BEGIN
    IF found_schema.name IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('schema %s is not distributed', schema_id);
    END IF;
    RETURN found_schema;
END $$;

CREATE OR REPLACE FUNCTION shoal.citus_schema_distribute(schemaname regnamespace) RETURNS void
LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tables oid[] := shoal.require_schema_owner(schemaname);
    schema_name name := (SELECT nspname FROM pg_namespace WHERE oid = schemaname);
    managed regclass := (SELECT min(relation::oid) FROM shoal.managed_table WHERE relation::oid = ANY (tables));
BEGIN
    IF schema_name IN (SELECT name FROM shoal.distributed_schema) THEN
        RAISE NOTICE 'schema % is already distributed', schemaname;
        RETURN;
    ELSIF schema_name ~ '^(pg_|shoal$|information_schema$)' THEN
        PERFORM shoal.refuse(format('schema %s is a system schema', schemaname), 'Distribute a schema of your own.');
    ELSIF managed IS NOT NULL THEN
        RAISE invalid_table_definition USING MESSAGE = format('table %s of schema %s is already distributed', managed, schemaname),
            HINT = 'Call undistribute_table first.';
    END IF;
    INSERT INTO shoal.distributed_schema (name, schema_id) VALUES (schema_name, schemaname);
    PERFORM shoal.place_schema_tables(tables);
END $$;
COMMENT ON FUNCTION shoal.citus_schema_distribute IS 'Keeps all tables of a schema, present and future, on one worker';

CREATE OR REPLACE FUNCTION shoal.citus_schema_undistribute(schemaname regnamespace) RETURNS void
LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target shoal.distributed_schema := shoal.get_distributed_schema(schemaname);
BEGIN
    PERFORM shoal.require_schema_owner(schemaname);
    DELETE FROM shoal.distributed_schema WHERE name = target.name;
    DELETE FROM shoal.managed_table WHERE colocation_id = target.colocation_id;
END $$;
COMMENT ON FUNCTION shoal.citus_schema_undistribute IS 'Brings the tables of a distributed schema back to the coordinator';

CREATE OR REPLACE FUNCTION shoal.citus_schema_move(schema_id regnamespace, target_node_id int, shard_transfer_mode text DEFAULT 'auto')
RETURNS void
LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT shoal.citus_move_shard_placement(s.id, g.node_id, target_node_id, shard_transfer_mode)
    FROM (SELECT g.* FROM shoal.get_distributed_schema(schema_id) JOIN shoal.shard_group g USING (colocation_id)) g,
        LATERAL (SELECT min(id) FROM shoal.shard WHERE group_id = g.id) s (id)
    WHERE g.node_id <> target_node_id
$$;
COMMENT ON FUNCTION shoal.citus_schema_move(regnamespace, int, text) IS 'Moves a distributed schema to another worker';

CREATE OR REPLACE FUNCTION shoal.citus_schema_move(
    schema_id regnamespace, target_node_name text, target_node_port int, shard_transfer_mode text DEFAULT 'auto')
RETURNS void
LANGUAGE sql STRICT
RETURN shoal.citus_schema_move(schema_id, shoal.node_at(target_node_name, target_node_port), shard_transfer_mode);
COMMENT ON FUNCTION shoal.citus_schema_move(regnamespace, text, int, text) IS 'Moves a distributed schema to another worker';

CREATE OR REPLACE VIEW shoal.pg_dist_schema AS
SELECT n.oid AS schemaid, s.colocation_id AS colocationid FROM shoal.distributed_schema s JOIN pg_namespace n ON n.nspname = s.name;
COMMENT ON VIEW shoal.pg_dist_schema IS 'The distributed schemas, with their co-location groups';

CREATE OR REPLACE VIEW shoal.citus_schemas AS
SELECT n.oid::regnamespace AS schema_name, s.colocation_id,
    pg_size_pretty((SELECT coalesce(sum(shard_size), 0) FROM shoal.citus_shards WHERE colocation_id = s.colocation_id)) AS schema_size,
    pg_get_userbyid(n.nspowner) AS schema_owner
FROM shoal.distributed_schema s JOIN pg_namespace n ON n.nspname = s.name ORDER BY s.name;
COMMENT ON VIEW shoal.citus_schemas IS 'The distributed schemas, with their sizes';

GRANT SELECT ON shoal.pg_dist_schema, shoal.citus_schemas TO PUBLIC;
