-- The calls that a statement can cause without naming the function: those of user functions, and of the built-in functions that
-- concern the session. first_argument holds the bytes of a text constant. Deparsing the expressions would lock their tables.
CREATE OR REPLACE FUNCTION shoal.list_implicit_calls()
RETURNS TABLE (relation oid, on_write bool, function_name name, first_argument text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
DECLARE
    relations oid[] := shoal.list_calling_relations();
BEGIN
    RETURN QUERY
    WITH expression (relation_id, is_write, tree) AS (
        SELECT polrelid, false, concat(polqual::text, polwithcheck::text) FROM pg_policy
        UNION ALL SELECT adrelid, true, adbin::text FROM pg_attrdef WHERE adrelid = ANY (relations)
        UNION ALL SELECT conrelid, true, conbin::text FROM pg_constraint WHERE conrelid = ANY (relations || 0::oid) AND oid >= 16384 AND contype = 'c'
        UNION ALL SELECT ev_class, ev_type <> '1', ev_action::text FROM pg_rewrite r
            WHERE ev_class = ANY (relations)
                AND (SELECT relnamespace FROM pg_class WHERE oid = ev_class) <> 'shoal'::regnamespace
    ), call (relation_id, is_write, function_id, argument) AS (
        SELECT relation_id, is_write, parts[1]::oid, parts[2]
        FROM expression,
            regexp_matches(tree, ':(?:op)?funcid (\d+) [^{]*(?:\{CONST :consttype 25 [^[}]*\[([-\d ]+)\])?', 'g') parts
        UNION ALL SELECT tgrelid, true, tgfoid, NULL FROM pg_trigger WHERE tgrelid = ANY (relations) AND NOT tgisinternal
        UNION ALL SELECT 0::oid, true, evtfoid, NULL FROM pg_event_trigger WHERE evtevent <> 'login'
        UNION ALL SELECT 0::oid, false, castfunc, NULL FROM pg_cast WHERE oid >= 16384
    )
    SELECT DISTINCT relation_id, is_write, p.proname, CASE WHEN p.oid < 16384 THEN argument END
    FROM call JOIN pg_proc p ON p.oid = function_id
    WHERE CASE WHEN p.oid >= 16384 THEN p.pronamespace <> 'shoal'::regnamespace
        ELSE p.oid = ANY (shoal.list_session_functions()) END;
END $$;

-- The router holds a session's prepared statements. It passes them in a setting to a query that reads this view.
CREATE OR REPLACE FUNCTION shoal.list_prepared_statements()
RETURNS SETOF pg_catalog.pg_prepared_statements
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT * FROM json_populate_recordset(
        NULL::pg_catalog.pg_prepared_statements, nullif(current_setting('shoal.prepared_statements', true), '')::json)
$$;

-- In FROM, the function would be dumped with a list of column aliases, which pg_upgrade cannot restore where its row type has more.
DROP VIEW IF EXISTS shoal.pg_prepared_statements;
CREATE VIEW shoal.pg_prepared_statements AS SELECT (entry).* FROM (SELECT shoal.list_prepared_statements()) listed (entry);

GRANT SELECT ON shoal.pg_prepared_statements TO PUBLIC;
