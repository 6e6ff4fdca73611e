-- One row for each function name. source is the text of those written in SQL or a procedural language, except an
-- extension's immutable ones; an aggregate's source names its support functions.
DROP FUNCTION IF EXISTS shoal.describe_functions(bool);
CREATE OR REPLACE FUNCTION shoal.describe_functions(built_in bool)
RETURNS TABLE (
    name name, volatility "char", is_aggregate bool, is_window bool, returns_set bool, coordinator_only bool,
    sources text[])
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    IF built_in THEN
        RETURN QUERY
        SELECT p.proname, max(p.provolatile::text)::"char", bool_or(p.prokind = 'a'), bool_or(p.prokind = 'w'),
            bool_or(p.proretset),
            bool_or(p.provolatile <> 'i' AND (p.proparallel <> 's' OR p.prorettype::regtype::text LIKE 'reg%')),
            '{}'::text[]
        FROM pg_proc p WHERE p.oid < 16384 GROUP BY p.proname;
        RETURN;
    END IF;
    RETURN QUERY
    SELECT p.proname, max(p.provolatile::text)::"char", bool_or(p.prokind = 'a'), bool_or(p.prokind = 'w'),
        bool_or(p.proretset),
        bool_or(e.oid IS NULL AND NOT shoal.is_on_workers('pg_proc'::regclass, p.oid)
            -- A partition's row is not cast to its parent's row type on a worker.
            OR EXISTS (SELECT FROM pg_type t JOIN pg_class c ON c.oid = t.typrelid
                WHERE t.oid = ANY (p.proargtypes) AND c.relkind = 'p')
            OR p.pronamespace = 'shoal'::regnamespace
            OR (l.lanname NOT IN ('sql', 'plpgsql') AND p.provolatile = 'v' AND p.proparallel <> 's'
                AND coalesce(e.extname, '') NOT IN ('pgcrypto', 'uuid-ossp', 'moddatetime', 'insert_username'))),
        array_remove(array_agg(CASE
            WHEN p.pronamespace = 'shoal'::regnamespace OR (e.oid IS NOT NULL AND p.provolatile = 'i') THEN NULL
            WHEN e.extname = 'moddatetime' THEN 'now()'
            WHEN p.prokind = 'a' THEN (
                SELECT concat_ws('(); ', aggtransfn, nullif(aggfinalfn, 0)::regproc) || '()' FROM pg_aggregate WHERE aggfnoid = p.oid)
            WHEN l.lanname NOT IN ('c', 'internal')
            THEN concat(pg_get_function_sqlbody(p.oid), p.prosrc) END ORDER BY p.oid)
            || array_agg('SELECT ' || pg_get_expr(p.proargdefaults, 0) ORDER BY p.oid) FILTER (
                WHERE p.pronamespace <> 'shoal'::regnamespace AND l.lanname NOT IN ('c', 'internal') AND (e.oid IS NULL OR p.provolatile <> 'i')),
            NULL)
    FROM pg_proc p
    JOIN pg_language l ON l.oid = p.prolang
    LEFT JOIN LATERAL (
        SELECT x.oid, x.extname FROM pg_depend d JOIN pg_extension x ON x.oid = d.refobjid
        WHERE (d.classid, d.objid, d.deptype) = ('pg_proc'::regclass, p.oid, 'e') LIMIT 1) e ON true
    WHERE p.oid >= 16384 AND (p.pronamespace <> 'shoal'::regnamespace OR shoal.is_admin(p.oid, 'pg_proc'))
    GROUP BY p.proname;

    -- A user's operator goes by its symbol, and calls its function.
    RETURN QUERY
    SELECT o.oprname, max(p.provolatile::text)::"char", false, false, bool_or(p.proretset), false,
        array_agg(format('%I()', p.proname))
    FROM pg_operator o JOIN pg_proc p ON p.oid = o.oprcode
    WHERE o.oid >= 16384
        AND o.oid NOT IN (SELECT objid FROM pg_depend WHERE (classid, deptype) = ('pg_operator'::regclass, 'e'))
    GROUP BY o.oprname;
END $$;

-- The functions and views that users call without a schema carry a comment, and Shoal's own do not.
CREATE OR REPLACE FUNCTION shoal.is_admin(object oid, catalog name) RETURNS bool
LANGUAGE sql STABLE
RETURN obj_description(object, catalog) IS NOT NULL;

DROP FUNCTION IF EXISTS shoal.special_names();

CREATE OR REPLACE FUNCTION shoal.list_reference_table_names() RETURNS name[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN ARRAY(
        SELECT (SELECT relname FROM pg_class WHERE oid = relation::oid) FROM shoal.managed_table
        WHERE colocation_id IS NULL AND EXISTS (SELECT FROM pg_class WHERE oid = relation::oid OFFSET 0) ORDER BY 1);
END $$;

CREATE OR REPLACE FUNCTION shoal.list_admin_names() RETURNS name[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN ARRAY(
        SELECT DISTINCT coalesce(
            (SELECT proname FROM pg_proc WHERE d.classid = 'pg_proc'::regclass AND oid = d.objid),
            (SELECT relname FROM pg_class WHERE d.classid = 'pg_class'::regclass AND oid = d.objid))
        FROM pg_depend d
        WHERE refclassid = 'pg_namespace'::regclass AND refobjid = 'shoal'::regnamespace::oid
            AND classid IN ('pg_proc'::regclass, 'pg_class'::regclass)
            AND EXISTS (SELECT FROM pg_description WHERE objoid = d.objid AND classoid = d.classid AND objsubid = 0 OFFSET 0)
        ORDER BY 1);
END $$;

CREATE OR REPLACE FUNCTION shoal.shard_trigger_functions() RETURNS name[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        SELECT DISTINCT proname FROM pg_proc p
        WHERE p.oid >= 16384 AND pronamespace <> 'shoal'::regnamespace AND prorettype = 'trigger'::regtype AND EXISTS (
            SELECT FROM pg_depend d JOIN pg_trigger t ON t.oid = d.objid
            WHERE d.refclassid = 'pg_proc'::regclass AND d.refobjid = p.oid AND d.classid = 'pg_trigger'::regclass
                AND shoal.is_distributed(t.tgrelid) OFFSET 0)
        ORDER BY 1);
END $$;

-- Equal for two states of a database if describe_functions gives the same rows for both.
CREATE OR REPLACE FUNCTION shoal.get_function_revision() RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN concat_ws(' ', (SELECT concat(id, scripts) FROM shoal.cluster), current_setting('server_version_num'), (
        SELECT sum(hashtextextended(fact, 0)) FROM (
            SELECT (oid, xmin, ctid)::text FROM pg_proc WHERE oid >= 16384 AND pronamespace <> 'shoal'::regnamespace
            UNION ALL SELECT revision::text FROM shoal.tracked_object
                WHERE class IN ('pg_proc'::regclass, 'pg_operator'::regclass, 'pg_extension'::regclass)) facts (fact)));
END $$;
