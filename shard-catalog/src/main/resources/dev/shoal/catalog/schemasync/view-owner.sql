-- Whether a call of this function has the same result and effects for every role.
CREATE OR REPLACE FUNCTION shoal.is_role_independent(function pg_proc) RETURNS bool
LANGUAGE sql STABLE
RETURN function.provolatile = 'i' AND function.prolang IN (SELECT oid FROM pg_language WHERE lanname IN ('internal', 'c'))
    OR function.oid < 16384 AND (function.provolatile = 'i' OR function.provolatile = 's' AND function.proname !~ (
        '^(pg_|has_|current_|row_security_|getpgusername|ts_|lo_|to_reg|reg|acl|session_user|system_user)|_to_xml'));

-- The role under which a query with these names gives what it would with its views' privileges, and the search_path that resolves
-- its names as schemas does; see ViewOwnerQuery.java. NULL if there is none, or the session cannot take it.
CREATE OR REPLACE FUNCTION shoal.find_view_owner_role(
    relation_names name[], function_names name[], schemas name[], OUT owner name, OUT search_path text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    relations oid[] := ARRAY(
        WITH RECURSIVE used (oid) AS (
            SELECT oid FROM pg_class WHERE relname = ANY (relation_names) AND relkind IN ('r', 'p', 'v', 'm', 'f')
            UNION
            SELECT d.refobjid FROM used, pg_rewrite r JOIN pg_depend d ON (d.classid, d.objid) = (r.tableoid, r.oid)
            WHERE r.ev_class = used.oid AND d.refclassid = 'pg_class'::regclass)
        TABLE used);
    -- pg_depend has no rows for the built-in functions that a domain, an operator or a cast calls.
    trees text := (
        SELECT string_agg(tree, ' ') FROM (
            SELECT ev_action::text FROM pg_rewrite WHERE ev_class = ANY (relations)
            UNION ALL SELECT conbin::text FROM pg_constraint WHERE oid >= 16384 AND contypid <> 0
            UNION ALL SELECT ':funcid ' || oprcode::oid FROM pg_operator WHERE oid >= 16384 AND oprcode::oid < 16384
            UNION ALL SELECT ':funcid ' || castfunc FROM pg_cast WHERE oid >= 16384 AND castfunc < 16384) found (tree));
BEGIN
    SELECT min(pg_get_userbyid(relowner)) INTO owner FROM pg_class c, shoal.get_tracked_object(c.tableoid, c.oid) t
    WHERE c.oid = ANY (relations) AND t.kind = 'distributed view'
        AND NOT EXISTS (SELECT FROM pg_options_to_table(reloptions)
            WHERE CASE option_name WHEN 'security_invoker' THEN option_value::bool END)
    HAVING count(DISTINCT relowner) = 1;
    IF owner IS NULL OR owner = current_user OR shoal.find_definer_obstacle(owner) IS NOT NULL
        OR EXISTS (SELECT FROM unnest(schemas) s WHERE NOT has_schema_privilege(owner, s, 'USAGE'))
        -- System views show each role other rows, and a foreign table has a mapping for each.
        OR EXISTS (SELECT FROM pg_class WHERE oid = ANY (relations) AND (relrowsecurity OR oid < 16384 OR relkind = 'f'
            OR relnamespace = 'shoal'::regnamespace))
        OR function_names && '{user,current_user,current_role,current_schema}' OR trees ~ '\{SQLVALUEFUNCTION :op \d+ :type 19 '
        OR EXISTS (
            SELECT FROM pg_proc p WHERE NOT shoal.is_role_independent(p) AND NOT (p.prokind = 'a' AND p.oid < 16384) AND p.oid IN (
                SELECT oid FROM pg_proc WHERE proname = ANY (function_names)
                UNION ALL SELECT id[1]::oid FROM regexp_matches(trees, ':(?:funcid|opfuncid|aggfnoid|winfnoid) (\d+)', 'g') id
                -- These are called without being named.
                UNION ALL SELECT refobjid FROM shoal.list_user_routine_dependencies('pg_cast', 'pg_operator', 'pg_amproc') d
                    WHERE (shoal.get_owning_object(d.classid, d.objid)).class <> 'pg_extension'::regclass))
        OR EXISTS (SELECT FROM shoal.list_user_routine_dependencies('pg_constraint') d
            JOIN pg_constraint k ON k.oid = d.objid WHERE k.contypid <> 0)
        -- The planner evaluates calls in the indexes, constraints, statistics and partition keys of a table and of its children.
        OR EXISTS (
            SELECT FROM shoal.list_user_routine_dependencies('pg_class', 'pg_constraint', 'pg_statistic_ext') d
            JOIN pg_proc p ON p.oid = d.refobjid JOIN pg_roles r ON r.oid = p.proowner
            WHERE NOT r.rolsuper AND r.rolname <> owner AND (shoal.get_owning_object(d.classid, d.objid)).object IN (
                WITH RECURSIVE scanned (oid) AS (
                    SELECT unnest(relations) UNION SELECT inhrelid FROM scanned JOIN pg_inherits ON inhparent = scanned.oid)
                TABLE scanned))
        -- A user's aggregate is recorded as immutable whatever it calls.
        OR EXISTS (SELECT FROM pg_proc WHERE prokind = 'a' AND oid >= 16384
            AND (proname = ANY (function_names) OR strpos(trees, format('fnoid %s ', oid)) > 0)
            AND (shoal.get_owning_object(tableoid, oid)).class <> 'pg_extension'::regclass)
    THEN
        owner := NULL;
    END IF;
    search_path := (SELECT coalesce(string_agg(quote_ident(s), ', '), '') FROM unnest(schemas) s);
END $$;
