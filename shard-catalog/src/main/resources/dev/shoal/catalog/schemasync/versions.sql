-- The state of one object, in the terms of shoal.tracked_object. No function here locks a user's table.

-- NULL if the object does not exist.
CREATE OR REPLACE FUNCTION shoal.get_object_version(class_oid oid, object_oid oid) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    own_row text;
    family_oid oid;
BEGIN
    IF class_oid = 'pg_class'::regclass THEN
        RETURN (
            SELECT concat_ws(' ', c.xmin, c.ctid, shoal.list_publications(c.oid),
                (SELECT concat((key_number, colocation_id), shoal.get_foreign_key_version(object_oid))
                    FROM shoal.managed_table WHERE relation = object_oid::regclass),
                (SELECT sum(hashtextextended(part::text, 0)) FROM (
                    SELECT xmin, ctid FROM pg_attribute WHERE attrelid = object_oid AND attnum > 0
                    UNION ALL SELECT xmin, ctid FROM pg_attrdef WHERE adrelid = object_oid
                    UNION ALL SELECT xmin, ctid FROM pg_constraint WHERE conrelid = object_oid
                    UNION ALL SELECT xmin, ctid FROM pg_trigger WHERE tgrelid = object_oid
                    UNION ALL SELECT xmin, ctid FROM pg_policy WHERE polrelid = object_oid
                    UNION ALL SELECT xmin, ctid FROM pg_rewrite WHERE ev_class = object_oid
                    UNION ALL SELECT xmin, ctid FROM pg_statistic_ext WHERE stxrelid = object_oid
                    UNION ALL SELECT xmin, ctid FROM pg_inherits WHERE inhrelid = object_oid
                    UNION ALL SELECT xmin, ctid FROM pg_inherits WHERE inhparent = object_oid
                    UNION ALL SELECT index_part.* FROM pg_index i, LATERAL (
                        SELECT i.xmin, i.ctid
                        UNION ALL SELECT xmin, ctid FROM pg_class WHERE oid = i.indexrelid
                        UNION ALL SELECT xmin, ctid FROM pg_attribute WHERE attrelid = i.indexrelid) index_part
                        WHERE i.indrelid = object_oid) part))
            FROM pg_class c WHERE c.oid = object_oid);
    ELSIF class_oid IN ('pg_authid'::regclass, 'pg_database'::regclass) THEN
        -- Only a superuser can read pg_authid.
        RETURN (SELECT md5(jsonb_agg(entry)::text) FROM shoal.describe_server_object(class_oid, object_oid) entry);
    END IF;
    EXECUTE format('SELECT (xmin, ctid)::text FROM %s WHERE oid = $1', class_oid::regclass) INTO own_row USING object_oid;
    IF class_oid = 'pg_extension'::regclass THEN
        RETURN own_row || ARRAY(SELECT rows ->> 'version' FROM shoal.list_configuration_dependents('', object_oid) rows)::text;
    END IF;
    family_oid := coalesce((SELECT opcfamily FROM pg_opclass WHERE oid = object_oid), object_oid);
    RETURN own_row || coalesce((
        SELECT sum(hashtextextended(part::text, 0))::text FROM (
            SELECT xmin, ctid FROM pg_enum WHERE enumtypid = object_oid
            UNION ALL SELECT xmin, ctid FROM pg_constraint WHERE contypid = object_oid
            UNION ALL SELECT xmin, ctid FROM pg_attribute
                WHERE attrelid = (SELECT typrelid FROM pg_type WHERE oid = object_oid)
            UNION ALL SELECT xmin, ctid FROM pg_ts_config_map WHERE mapcfg = object_oid
            UNION ALL SELECT xmin, ctid FROM pg_amop WHERE amopfamily = family_oid
            UNION ALL SELECT xmin, ctid FROM pg_amproc WHERE amprocfamily = family_oid) part), '');
END $$;

CREATE OR REPLACE FUNCTION shoal.list_publications(table_oid oid) RETURNS name[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT pubname FROM pg_publication p
        WHERE puballtables OR EXISTS (SELECT FROM pg_publication_rel WHERE prrelid = table_oid AND prpubid = p.oid)
            OR EXISTS (SELECT FROM pg_publication_namespace
                WHERE pnnspid = (SELECT relnamespace FROM pg_class WHERE oid = table_oid) AND pnpubid = p.oid)
        ORDER BY 1);
END $$;

-- The built-in functions that read or change the state of a session. pg_depend has no rows for built-in objects.
CREATE OR REPLACE FUNCTION shoal.list_session_functions() RETURNS oid[]
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN ARRAY(SELECT oid FROM pg_proc WHERE oid < 16384 AND proname = ANY ('{set_config,current_setting,setseed,
        pg_advisory_lock,pg_advisory_lock_shared,pg_try_advisory_lock,pg_try_advisory_lock_shared}'));
END $$;

-- The code that runs when a relation is used, without a statement naming it. Routers keep facts about such code, so a
-- change to this list makes their catalogs stale even if the relation is local.
CREATE OR REPLACE FUNCTION shoal.list_implicit_code(relation_oid oid) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT concat('code ', d.classid, ' ', d.objid, ' ', p.oid)
        FROM shoal.list_dependency_rows('pg_class'::regclass, relation_oid) d, pg_proc p, pg_language l
        WHERE d.refclassid = 'pg_proc'::regclass AND p.oid = d.refobjid AND p.pronamespace <> 'shoal'::regnamespace
            AND l.oid = p.prolang AND l.lanname NOT IN ('c', 'internal')
        UNION
        SELECT 'code statistics' FROM pg_rewrite r
        WHERE ev_class = relation_oid AND ev_type = '1' AND shoal.reads_statistics(ev_action)
            AND (SELECT relkind = 'v' FROM pg_class WHERE oid = relation_oid)
        UNION
        SELECT 'code ' || md5(y::text) FROM pg_policy y WHERE polrelid = relation_oid
        UNION
        SELECT 'code ' || md5(tree) FROM (
            SELECT adbin::text FROM pg_attrdef WHERE adrelid = relation_oid
            UNION ALL SELECT conbin::text FROM pg_constraint WHERE conrelid = relation_oid
            UNION ALL SELECT ev_action::text FROM pg_rewrite WHERE ev_class = relation_oid) expression (tree)
        WHERE EXISTS (SELECT FROM unnest(shoal.list_session_functions()) f WHERE strpos(tree, ':funcid ' || f || ' ') > 0)
        ORDER BY 1);
END $$;

-- The relations with such code, or with a call of any other function of a user or an extension.
CREATE OR REPLACE FUNCTION shoal.list_calling_relations() RETURNS oid[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT object FROM shoal.tracked_object WHERE 'code' = ANY (signature)
        UNION
        SELECT (shoal.get_owning_object(d.classid, d.objid)).object
        FROM shoal.list_user_routine_dependencies('pg_attrdef', 'pg_constraint', 'pg_rewrite', 'pg_trigger') d);
END $$;

-- The definitions that name an object are outdated once an element of its signature is gone.
CREATE OR REPLACE FUNCTION shoal.get_object_signature(class_oid oid, object_oid oid) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    relation_oid oid := CASE class_oid WHEN 'pg_class'::regclass THEN object_oid
        WHEN 'pg_type'::regclass THEN (SELECT typrelid FROM pg_type WHERE oid = object_oid) END;
BEGIN
    RETURN ARRAY(
        SELECT (pg_identify_object(class_oid, object_oid, 0)).identity
        UNION ALL SELECT attnum || ' ' || attname FROM pg_attribute
            WHERE attrelid = relation_oid AND attnum > 0 AND NOT attisdropped
        UNION ALL SELECT concat('placement ', key_number, ' ', colocation_id) FROM shoal.managed_table
            WHERE relation = relation_oid::regclass
        -- A partial index finds the rows with the element 'code'.
        UNION ALL SELECT unnest(code || 'code'::text) FROM shoal.list_implicit_code(object_oid) code
            WHERE class_oid = 'pg_class'::regclass AND code <> '{}'
        UNION ALL SELECT unnest(ARRAY['referenced by ' || child_oid, 'placeholder ' || constraint_oid])
            FROM shoal.list_global_foreign_keys(relation_oid) WHERE is_placeholder AND parent_oid = relation_oid
        -- The foreign keys to a reference table are dropped while its copies are reloaded.
        UNION ALL SELECT 'storage ' || relfilenode FROM pg_class
            WHERE oid = relation_oid AND EXISTS (
                SELECT FROM shoal.managed_table WHERE relation = relation_oid::regclass AND colocation_id IS NULL)
        UNION ALL SELECT oid || ' ' || enumlabel FROM pg_enum WHERE enumtypid = object_oid
        UNION ALL SELECT concat('default ', typnotnull, ' ', pg_get_expr(typdefaultbin, 0)) FROM pg_type
            WHERE class_oid = 'pg_type'::regclass AND oid = object_oid
        UNION ALL SELECT 'schema ' || extnamespace::regnamespace FROM pg_extension
            WHERE class_oid = 'pg_extension'::regclass AND oid = object_oid);
END $$;

-- Whether a relation is a distributed table, a reference table or a view over one, by its kind.
CREATE OR REPLACE FUNCTION shoal.is_routed_kind(kind text) RETURNS bool
LANGUAGE sql IMMUTABLE
RETURN kind IN ('distributed', 'reference', 'distributed view', 'reference view');

-- NULL for what is never tracked.
CREATE OR REPLACE FUNCTION shoal.get_object_kind(class_oid oid, object_oid oid) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    relation_row record;
    object_kind text;
BEGIN
    IF class_oid IN ('pg_authid'::regclass, 'pg_database'::regclass) THEN
        RETURN 'shared';
    ELSIF class_oid <> 'pg_class'::regclass THEN
        RETURN (SELECT 'shared' FROM pg_identify_object(class_oid, object_oid, 0)
            WHERE (object_oid >= 16384 OR class_oid = 'pg_namespace'::regclass AND object_oid = 2200)
                AND identity IS NOT NULL AND schema IS DISTINCT FROM 'shoal'
                AND (class_oid <> 'pg_namespace'::regclass OR name !~ '^(pg_|shoal$)'));
    END IF;
    SELECT relname, relkind, relpersistence INTO relation_row FROM pg_class
    WHERE oid = object_oid AND oid >= 16384 AND relnamespace <> 'shoal'::regnamespace;
    IF NOT FOUND THEN
        RETURN NULL;
    ELSIF relation_row.relkind = 'v' THEN
        SELECT CASE WHEN bool_or(t.kind LIKE 'distributed%') THEN 'distributed view' ELSE 'reference view' END
        INTO object_kind
        FROM pg_rewrite w, pg_depend d, shoal.tracked_object t
        WHERE w.ev_class = object_oid AND w.ev_type = '1' AND d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid
            AND t.class = d.refclassid AND t.object = d.refobjid AND t.object <> object_oid AND shoal.is_routed_kind(t.kind)
        HAVING count(*) > 0;
    ELSE
        SELECT CASE WHEN colocation_id IS NULL THEN 'reference' ELSE 'distributed' END INTO object_kind
        FROM shoal.managed_table WHERE relation = object_oid::regclass;
    END IF;
    IF object_kind IS NULL AND relation_row.relpersistence <> 't' THEN
        SELECT 'homonym' INTO object_kind FROM pg_class c
        WHERE c.relname = relation_row.relname AND c.oid <> object_oid
            AND shoal.is_routed_kind((SELECT kind FROM shoal.tracked_object WHERE class = 'pg_class'::regclass AND object = c.oid))
        LIMIT 1;
    END IF;
    RETURN coalesce(object_kind, 'local');
END $$;

-- Whether workers can have an object. A dependency that is not tracked yet counts as one that they can have: if it
-- turns out otherwise, its dependents are examined again.
CREATE OR REPLACE FUNCTION shoal.can_propagate(class_oid oid, object_oid oid, object_kind text) RETURNS bool
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF object_kind <> 'shared' THEN
        RETURN object_kind = 'distributed';
    ELSIF class_oid IN ('pg_authid'::regclass, 'pg_database'::regclass, 'pg_extension'::regclass) THEN
        RETURN true;
    END IF;
    RETURN (SELECT keyword IS NOT NULL FROM shoal.get_shared_object(class_oid, object_oid))
        AND NOT EXISTS (
            SELECT FROM shoal.list_dependencies(class_oid, object_oid) d
            WHERE d.is_required AND (d.class = 'pg_class'::regclass AND NOT d.is_row_type OR NOT coalesce(
                (SELECT is_propagated FROM shoal.tracked_object t WHERE t.class = d.class AND t.object = d.object),
                shoal.get_object_kind(d.class, d.object) IS NOT NULL)));
END $$;
