-- PostgreSQL fills a materialized view only by running its query, which here would read the shells. So that query
-- becomes a WITH item that nothing uses: it is never planned, and still follows renames, blocks drops and is dumped.
-- The rows come from a temporary table that the router fills before each REFRESH.

CREATE OR REPLACE FUNCTION shoal.refreshed_rows() RETURNS SETOF record
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT shoal.is_on('shoal.refreshing') THEN
        PERFORM shoal.refuse('a materialized view over distributed tables cannot be refreshed here',
            'Send REFRESH MATERIALIZED VIEW through Shoal as a statement of its own.');
    END IF;
    RETURN QUERY EXECUTE 'TABLE pg_temp.shoal_refresh';
END $$;

CREATE OR REPLACE FUNCTION shoal.describe_materialized_view(target regclass,
    OUT name text, OUT distributed bool, OUT wrapped bool, OUT owner name, OUT definition text)
LANGUAGE sql STABLE
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
    SELECT target::text,
        bool_or(d.refclassid = 'pg_class'::regclass
            AND d.refobjid IN (SELECT relation FROM shoal.routed_relations() r WHERE r.distributed)),
        bool_or((d.refclassid, d.refobjid) = ('pg_proc'::regclass, 'shoal.refreshed_rows'::regproc)),
        pg_get_userbyid(min(c.relowner)), btrim(pg_get_viewdef(target), '; ')
    FROM pg_class c JOIN pg_rewrite w ON w.ev_class = c.oid
    JOIN pg_depend d ON (d.classid, d.objid) = (w.tableoid, w.oid)
    WHERE c.oid = target AND c.relkind = 'm'
$$;

-- Makes the view again in that form, without rows. No ALTER can change the query of a materialized view.
CREATE OR REPLACE FUNCTION shoal.wrap_materialized_view(target regclass) RETURNS void
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
DECLARE
    name text := target;
    statement text;
BEGIN
    FOREACH statement IN ARRAY ARRAY(
        SELECT 'DROP MATERIALIZED VIEW ' || name
        UNION ALL
        SELECT format('CREATE MATERIALIZED VIEW %s %s %s AS WITH shoal_source AS (%s)'
                ' SELECT %s FROM shoal.refreshed_rows() refreshed (%s) WITH NO DATA', name,
            'WITH (' || array_to_string(c.reloptions, ', ') || ')',
            (SELECT 'TABLESPACE ' || quote_ident(spcname) FROM pg_tablespace WHERE oid = c.reltablespace),
            btrim(pg_get_viewdef(target), '; '), a.outputs, a.inputs)
        FROM pg_class c, LATERAL (
            SELECT string_agg(format('%1$I::%2$s AS %1$I', attname, shoal.type_clause(atttypid, atttypmod, attcollation)),
                    ', ' ORDER BY attnum),
                string_agg(format('%I %s', attname, format_type(atttypid, -1)), ', ' ORDER BY attnum)
            FROM pg_attribute WHERE attrelid = target AND attnum > 0) a (outputs, inputs)
        WHERE c.oid = target
        UNION ALL
        SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = target
        UNION ALL
        SELECT format('COMMENT ON %s IS %L', CASE objsubid WHEN 0 THEN 'MATERIALIZED VIEW ' || name
            ELSE format('COLUMN %s.%I', name, attname) END, description)
        FROM pg_description LEFT JOIN pg_attribute ON (attrelid, attnum) = (objoid, objsubid)
        WHERE (classoid, objoid) = ('pg_class'::regclass, target)
        UNION ALL
        SELECT format('GRANT %s %s ON %s TO %s %s', privilege_type, '(' || quote_ident(held.attname) || ')', name,
            shoal.role_name(grantee), CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
        FROM (SELECT relacl, NULL FROM pg_class WHERE oid = target
            UNION ALL SELECT attacl, attname FROM pg_attribute WHERE attrelid = target) held (acl, attname), aclexplode(acl))
    LOOP
        EXECUTE statement;
    END LOOP;
EXCEPTION WHEN dependent_objects_still_exist THEN
    PERFORM shoal.refuse(format('materialized view %s is older than the distribution of its tables, and others depend on it', name),
        'Drop what depends on it, refresh it once, and create those again.');
END $$;
