-- Keeps shoal.tracked_object equal to the system catalogs, and reports what differed.

-- An entry's "section" says how SchemaSnapshot.java reads it.
CREATE OR REPLACE FUNCTION shoal.describe_object(target shoal.tracked_object) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF target.kind IN ('distributed', 'reference') THEN
        RETURN (SELECT jsonb_agg(entry) FROM shoal.describe_table(target.object, target.is_propagated) entry);
    ELSIF shoal.is_routed_kind(target.kind) THEN
        RETURN jsonb_build_array(jsonb_build_object('section', 'view', 'query', pg_get_viewdef(target.object),
            'shard_view_table', shoal.get_shard_view_table(target.object)));
    ELSIF target.class IN ('pg_authid'::regclass, 'pg_database'::regclass) THEN
        RETURN (SELECT jsonb_agg(entry) FROM shoal.describe_server_object(target.class, target.object) entry);
    ELSIF target.is_propagated THEN
        RETURN (SELECT jsonb_agg(entry) FROM shoal.describe_shared_object(target.class, target.object) entry);
    END IF;
    RETURN '[]';
END $$;

-- Updates one row, without its definition. An object that workers lack becomes propagated only through a role that can
-- create it there. With is_baseline nothing is sent to the workers, so it must be of a kind that they have already.
CREATE OR REPLACE FUNCTION shoal.track_object(
    address shoal.object_address, stored shoal.tracked_object, is_baseline bool, OUT tracked shoal.tracked_object)
LANGUAGE plpgsql AS $$
BEGIN
    tracked.class := address.class;
    tracked.object := address.object;
    tracked.version := shoal.get_object_version(address.class, address.object);
    tracked.kind := CASE WHEN tracked.version IS NOT NULL THEN shoal.get_object_kind(address.class, address.object) END;
    IF tracked.kind IS NULL THEN
        DELETE FROM shoal.tracked_object t WHERE t.class = address.class AND t.object = address.object;
        RETURN;
    END IF;
    tracked.is_propagated := coalesce(shoal.can_propagate(address.class, address.object, tracked.kind), false);
    IF tracked.is_propagated AND stored.is_propagated IS NOT TRUE AND EXISTS (SELECT FROM shoal.node) THEN
        IF is_baseline THEN
            tracked.is_propagated := stored.kind IS NULL AND address.class <> ALL (
                '{pg_class,pg_opclass,pg_opfamily,pg_ts_parser,pg_ts_template}'::regclass[]);
        ELSIF stored.kind = tracked.kind AND stored.revision IS NOT NULL THEN
            tracked.is_propagated := pg_has_role(shoal.caller(), coalesce(
                (SELECT relowner FROM pg_class WHERE tracked.kind = 'distributed' AND oid = address.object),
                (SELECT owner FROM shoal.get_shared_object(address.class, address.object)), 10), 'USAGE');
        END IF;
    END IF;
    tracked.signature := shoal.get_object_signature(address.class, address.object)
        || concat(tracked.kind, ' ', tracked.is_propagated);
    INSERT INTO shoal.tracked_object AS t (class, object, kind, is_propagated, version, signature)
    VALUES (tracked.class, tracked.object, tracked.kind, tracked.is_propagated, tracked.version, tracked.signature)
    ON CONFLICT (class, object) DO UPDATE SET (kind, is_propagated, version, signature)
        = (excluded.kind, excluded.is_propagated, excluded.version, excluded.signature);
END $$;

CREATE OR REPLACE FUNCTION shoal.get_tracked_object(class_oid oid, object_oid oid) RETURNS shoal.tracked_object
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT t FROM shoal.tracked_object t WHERE class = class_oid AND object = object_oid);
END $$;

-- Records these objects, what they depend on and is not tracked yet, and whatever their changes outdate. Returns each
-- one's row from before, which has only its address if there was none. The row locks make DDL on one object take turns.
CREATE OR REPLACE FUNCTION shoal.record_objects(changed shoal.object_address[], is_baseline bool)
RETURNS shoal.tracked_object[]
LANGUAGE plpgsql AS $$
DECLARE
    pending shoal.object_address[] := changed;
    outdating shoal.object_address[];
    previous_rows shoal.tracked_object[] := '{}';
    address shoal.object_address;
    stored shoal.tracked_object;
    tracked shoal.tracked_object;
BEGIN
    WHILE cardinality(pending) > 0 LOOP
        outdating := '{}';
        FOR address IN SELECT DISTINCT * FROM unnest(pending) ORDER BY object, class LOOP
            SELECT * INTO stored FROM shoal.tracked_object t
            WHERE t.class = address.class AND t.object = address.object FOR NO KEY UPDATE;
            tracked := shoal.track_object(address, stored, is_baseline);
            stored.class := address.class;
            stored.object := address.object;
            previous_rows := array_append(previous_rows, stored);
            IF tracked.kind IS NOT NULL AND coalesce(NOT stored.signature <@ tracked.signature,
                    tracked.kind <> 'local' OR EXISTS (SELECT FROM pg_class WHERE oid = address.object AND reltype <> 0))
            THEN
                outdating := array_append(outdating, address);
            END IF;
        END LOOP;
        -- A rename of what a new object names must either precede it or find it.
        PERFORM FROM shoal.tracked_object t, (
            SELECT DISTINCT d.class, d.object FROM unnest(outdating) o, shoal.list_dependencies(o.class, o.object) d
            WHERE d.class <> 'pg_class'::regclass) needed
        WHERE t.class = needed.class AND t.object = needed.object FOR SHARE OF t;
        pending := ARRAY(
            SELECT d FROM unnest(outdating) o, shoal.list_dependent_objects(o.class, o.object) d
            WHERE (shoal.get_tracked_object(d.class, d.object)).kind IS NOT NULL
                OR shoal.is_routed_kind(shoal.get_object_kind(d.class, d.object))
            UNION ALL
            SELECT (o.class, other.oid)::shoal.object_address FROM unnest(outdating) o, pg_class c, pg_class other
            WHERE o.class = 'pg_class'::regclass AND shoal.is_routed_kind((shoal.get_tracked_object(o.class, o.object)).kind)
                AND c.oid = o.object AND other.relname = c.relname AND other.relkind NOT IN ('i', 'I', 'c')
                AND coalesce((shoal.get_tracked_object(o.class, other.oid)).kind, 'local') = 'local'
                AND shoal.get_object_kind(o.class, other.oid) = 'homonym'
            UNION ALL
            SELECT (d.class, d.object)::shoal.object_address
            FROM unnest(pending) p, shoal.list_dependencies(p.class, p.object) d
            WHERE (shoal.get_tracked_object(p.class, p.object)).kind NOT IN ('local', 'homonym')
                AND (shoal.get_tracked_object(d.class, d.object)).kind IS NULL
                AND shoal.get_object_kind(d.class, d.object) IS NOT NULL);
    END LOOP;
    -- The copies of a view are dependents of one of its tables.
    FOR address IN
        SELECT * FROM shoal.list_shard_view_tables(ARRAY(SELECT (class, object)::shoal.object_address FROM unnest(previous_rows)))
        UNION SELECT 'pg_class'::regclass, (definition -> 0 ->> 'shard_view_table')::oid FROM unnest(previous_rows)
        ORDER BY 2
    LOOP
        previous_rows := previous_rows || ARRAY(
            SELECT t FROM shoal.tracked_object t WHERE t.class = address.class AND t.object = address.object FOR NO KEY UPDATE);
    END LOOP;
    previous_rows := ARRAY(
        SELECT DISTINCT ON (object, class) previous_rows[position]
        FROM unnest(previous_rows) WITH ORDINALITY p (class, object, kind, is_propagated, version, signature, definition,
            revision, position)
        ORDER BY object, class, position);
    FOREACH stored IN ARRAY previous_rows LOOP
        UPDATE shoal.tracked_object t SET definition = shoal.describe_object(t), revision = gen_random_uuid()
        WHERE t.class = stored.class AND t.object = stored.object;
    END LOOP;
    RETURN previous_rows;
END $$;

-- Those of these objects that differ from their rows, or that need a row.
CREATE OR REPLACE FUNCTION shoal.filter_changed_objects(candidates shoal.object_address[]) RETURNS shoal.object_address[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT (c.class, c.object)::shoal.object_address
        FROM (SELECT DISTINCT * FROM unnest(candidates)) c
        LEFT JOIN LATERAL (SELECT version FROM shoal.tracked_object WHERE class = c.class AND object = c.object OFFSET 0) t ON true
        WHERE CASE WHEN t.version IS NULL THEN CASE coalesce(shoal.get_object_kind(c.class, c.object), 'none')
                WHEN 'none' THEN false WHEN 'local' THEN shoal.list_implicit_code(c.object) <> '{}' ELSE true END
            ELSE t.version IS DISTINCT FROM shoal.get_object_version(c.class, c.object) END);
END $$;

CREATE OR REPLACE FUNCTION shoal.list_all_objects() RETURNS shoal.object_address[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN shoal.list_server_objects() || ARRAY(
        SELECT (class, object)::shoal.object_address FROM shoal.tracked_object WHERE class <> 0
        UNION SELECT ('pg_class'::regclass, relation)::shoal.object_address FROM shoal.managed_table
        UNION SELECT (tableoid, oid)::shoal.object_address FROM pg_class
            WHERE oid >= 16384 AND relkind IN ('r', 'p', 'v', 'm', 'f') AND relpersistence <> 't'
                AND shoal.list_implicit_code(oid) <> '{}'
        UNION SELECT shoal.get_owning_object(c.catalog, o.object)
            FROM unnest(shoal.list_shared_catalogs()) c (catalog), shoal.list_catalog_rows(c.catalog, false) o (object));
END $$;

-- Row (0, 0) identifies the catalog that the OIDs in the other rows belong to: pg_upgrade and a restore assign new ones.
CREATE OR REPLACE FUNCTION shoal.get_catalog_identity() RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN concat_ws(' ', current_setting('server_version_num')::int / 10000, 'shoal.lock_schema'::regproc::oid);
END $$;

-- Takes the present catalogs as the state that the workers have.
CREATE OR REPLACE FUNCTION shoal.record_baseline() RETURNS void
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3
SET TimeZone = UTC SET standard_conforming_strings = on SET quote_all_identifiers = off SET jit = off
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
BEGIN
    PERFORM shoal.require_supported_version();
    PERFORM shoal.lock_schema();
    PERFORM shoal.record_objects(shoal.list_all_objects(), true);
    INSERT INTO shoal.tracked_object VALUES (0, 0, 'identity', false, shoal.get_catalog_identity(), '{}')
    ON CONFLICT (class, object) DO UPDATE SET version = excluded.version;
END $$;

-- An entry as an array of names and values, which Fields.java reads. A role may have been renamed since it was stored.
CREATE OR REPLACE FUNCTION shoal.flatten_entry(entry jsonb) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF entry ? 'role' THEN
        entry := entry || jsonb_strip_nulls(jsonb_build_object('role_name',
            (SELECT quote_ident(rolname) FROM pg_roles WHERE oid = (entry ->> 'role')::oid)));
    END IF;
    RETURN ARRAY(SELECT unnest(ARRAY[key, value]) FROM jsonb_each_text(entry) WHERE value IS NOT NULL);
END $$;

-- The entries of everything that a new worker needs or, given a co-location group, of what a new shard group needs.
-- They are read from the catalogs, so the caller holds shoal.lock_schema().
CREATE OR REPLACE FUNCTION shoal.describe_schema(colocation int) RETURNS SETOF text[]
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3
SET TimeZone = UTC SET standard_conforming_strings = on SET quote_all_identifiers = off SET jit = off
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
BEGIN
    RETURN QUERY
    SELECT shoal.flatten_entry(entry)
    FROM (
        SELECT shoal.describe_object(t) FROM shoal.tracked_object t
        WHERE CASE WHEN colocation IS NULL THEN kind = 'reference' OR kind = 'distributed' OR is_propagated
            ELSE class = 'pg_class'::regclass AND object IN (
                SELECT relation::oid FROM shoal.managed_table WHERE colocation_id = colocation) END
        ORDER BY object OFFSET 0) described (definition), jsonb_array_elements(described.definition) entry
    UNION ALL
    SELECT shoal.flatten_entry(entry) FROM shoal.tracked_object t, jsonb_array_elements(t.definition) entry
    WHERE colocation IS NOT NULL AND kind = 'reference' AND entry ->> 'section' = 'table';
END $$;

-- The query of a view over distributed or reference tables. pg_get_viewdef would wait for a lock on each of them.
CREATE OR REPLACE FUNCTION shoal.get_view_definition(view_oid oid) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    tracked shoal.tracked_object := shoal.get_tracked_object('pg_class'::regclass, view_oid);
BEGIN
    RETURN coalesce(CASE WHEN tracked.version = shoal.get_object_version(tracked.class, view_oid)
        THEN tracked.definition -> 0 ->> 'query' END, pg_get_viewdef(view_oid));
END $$;
