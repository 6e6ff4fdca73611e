-- What the router's interpreter needs to know about routines and types.

-- A body in SQL-standard form, or NULL. PostgreSQL prints an unnamed parameter as f."" if another parameter has a name.
CREATE OR REPLACE FUNCTION shoal.get_standard_body(routine pg_proc) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN count(*) = 1 THEN replace(pg_get_function_sqlbody(routine.oid), format('%I.""', routine.proname), '$' || min(position))
        ELSE pg_get_function_sqlbody(routine.oid) END
    FROM unnest(routine.proargnames) WITH ORDINALITY parameter (name, position) WHERE name = '' AND position <= routine.pronargs
$$;

-- The routines that may need the router. An extension's immutable functions read no table.
CREATE OR REPLACE FUNCTION shoal.list_routine_sources()
RETURNS TABLE (routine oid, name name, is_volatile bool, source text, owner name)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT p.oid, p.proname, p.provolatile = 'v',
           concat(CASE WHEN p.prosqlbody IS NOT NULL THEN shoal.get_standard_body(p) END, p.prosrc, E'\n;', pg_get_expr(p.proargdefaults, 0)), pg_get_userbyid(p.proowner)
    FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
    WHERE p.oid >= 16384 AND p.pronamespace <> 'shoal'::regnamespace AND l.lanname IN ('sql', 'plpgsql')
        AND (p.provolatile <> 'i' OR NOT EXISTS (
            SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.deptype) = ('pg_proc'::regclass, p.oid, 'e')));
END $$;

-- Each view that calls a routine of the user's, directly or through other views, with the names of those routines.
CREATE OR REPLACE FUNCTION shoal.list_view_calls() RETURNS TABLE (view_oid oid, view_name name, routine_names name[])
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE called (relation, routine_name) AS (
        SELECT r.ev_class, p.proname
        FROM shoal.list_user_routine_dependencies('pg_rewrite') d
        JOIN pg_proc p ON p.oid = d.refobjid
        JOIN pg_rewrite r ON r.oid = d.objid
        JOIN pg_class c ON c.oid = r.ev_class
        WHERE r.ev_type = '1' AND c.relkind = 'v'
        UNION
        SELECT object, 'shoal statistics' FROM shoal.tracked_object WHERE 'code' = ANY (signature) AND 'code statistics' = ANY (signature)
        UNION
        SELECT r.ev_class, called.routine_name
        FROM called
        JOIN pg_depend d ON (d.classid, d.refclassid, d.refobjid) = ('pg_rewrite'::regclass, 'pg_class'::regclass, called.relation)
        JOIN pg_rewrite r ON r.oid = d.objid AND r.ev_type = '1'
        JOIN pg_class c ON c.oid = r.ev_class AND c.relkind = 'v')
    SELECT c.oid, c.relname, array_agg(called.routine_name ORDER BY called.routine_name)
    FROM called JOIN pg_class c ON c.oid = called.relation GROUP BY c.oid, c.relname;
END $$;

-- The routines of one name in the given schemas, in the order of the schemas. "pg_temp" is the session's temporary schema.
CREATE OR REPLACE FUNCTION shoal.find_routines(routine_name name, schemas name[])
RETURNS TABLE (
    routine oid, schema name, is_procedure bool, language name, source text, is_volatile bool, is_strict bool,
    is_security_definer bool, owner name, returns_set bool, result_type oid, parameter_names text[], parameter_modes text[],
    parameter_types oid[], parameter_defaults text[], settings text[], is_executable bool)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    SELECT p.oid, n.nspname, p.prokind = 'p', l.lanname, 
           CASE WHEN p.prosqlbody IS NULL THEN p.prosrc ELSE shoal.get_standard_body(p) END, p.provolatile = 'v',
           p.proisstrict, p.prosecdef, pg_get_userbyid(p.proowner), p.proretset, p.prorettype,
           coalesce(p.proargnames, '{}'), coalesce(p.proargmodes::text[], '{}'),
           coalesce(p.proallargtypes, ARRAY(SELECT unnest(p.proargtypes))),
           ARRAY(SELECT coalesce(pg_get_function_arg_default(p.oid, i), '')
                 FROM generate_series(1, coalesce(cardinality(p.proallargtypes), p.pronargs)) i WHERE p.pronargdefaults > 0),
           coalesce(p.proconfig, '{}'), has_function_privilege(p.oid, 'EXECUTE')
    FROM pg_proc p
    JOIN pg_namespace n ON n.oid = p.pronamespace
    JOIN pg_language l ON l.oid = p.prolang
    WHERE p.proname = routine_name
        AND CASE WHEN n.oid = pg_my_temp_schema() THEN schemas = '{pg_temp}' ELSE n.nspname = ANY (schemas) END
    ORDER BY array_position(schemas, n.nspname);
END $$;

-- element_type, range_subtype and the fields are those of the type under all domains.
CREATE OR REPLACE FUNCTION shoal.describe_type(
    type_oid oid, modifier int,
    OUT sql text, OUT kind text, OUT category text, OUT is_preferred bool, OUT base_type oid, OUT element_type oid,
    OUT array_type oid, OUT range_subtype oid, OUT delimiter text, OUT field_names name[], OUT field_types oid[],
    OUT field_modifiers int[], OUT field_collations text[])
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    base pg_type;
BEGIN
    SELECT * INTO STRICT base FROM pg_type WHERE oid = type_oid;
    sql := format_type(type_oid, modifier);
    array_type := base.typarray;
    WHILE base.typtype = 'd' LOOP
        SELECT * INTO STRICT base FROM pg_type WHERE oid = base.typbasetype;
    END LOOP;
    kind := base.typtype;
    category := base.typcategory;
    is_preferred := base.typispreferred;
    base_type := base.oid;
    element_type := CASE WHEN base.typsubscript = 'array_subscript_handler'::regproc THEN base.typelem ELSE 0 END;
    range_subtype := coalesce((SELECT rngsubtype FROM pg_range WHERE base.oid IN (rngtypid, rngmultitypid)), 0);
    delimiter := base.typdelim;
    IF base.typtype = 'c' THEN
        SELECT coalesce(array_agg(attname ORDER BY attnum), '{}'), coalesce(array_agg(atttypid ORDER BY attnum), '{}'),
               coalesce(array_agg(atttypmod ORDER BY attnum), '{}'),
               coalesce(array_agg(CASE WHEN attcollation IN (0, 100) OR atttypid = 'name'::regtype THEN '' ELSE attcollation::regcollation::text END ORDER BY attnum), '{}')
        INTO field_names, field_types, field_modifiers, field_collations
        FROM pg_attribute WHERE attrelid = base.typrelid AND attnum > 0 AND NOT attisdropped;
    END IF;
END $$;

-- Whether one of the names is a column of a relation, or an output of a function, that a statement mentions.
CREATE OR REPLACE FUNCTION shoal.has_column_named(mentioned name[], column_names name[]) RETURNS bool
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN EXISTS (
            SELECT FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
            WHERE c.relname = ANY (mentioned) AND a.attname = ANY (column_names))
        OR EXISTS (
            SELECT FROM pg_proc p JOIN pg_type t ON t.oid = p.prorettype
            WHERE p.proname = ANY (mentioned)
                AND (p.proargmodes IS NOT NULL AND p.proargnames && column_names::text[]
                     OR EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = t.typrelid AND a.attname = ANY (column_names))));
END $$;

-- The SQLSTATE of a PL/pgSQL condition name, or NULL if the name is unknown.
CREATE OR REPLACE FUNCTION shoal.get_sqlstate(condition_name text) RETURNS text
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE USING ERRCODE = condition_name;
EXCEPTION WHEN OTHERS OR query_canceled OR assert_failure THEN
    IF SQLERRM = condition_name THEN
        RETURN SQLSTATE;
    ELSIF SQLSTATE = '42704' THEN
        RETURN NULL;
    END IF;
    RAISE;
END $$;

-- Whether a worker has the type, and its values mean the same there.
CREATE OR REPLACE FUNCTION shoal.is_delegable_type(type_oid oid) RETURNS bool
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN oid < 10000 THEN typname !~ '^_?(reg|refcursor)' ELSE typtype IN ('e', 'd') AND shoal.is_on_workers('pg_type'::regclass, oid) END
    FROM pg_type WHERE oid = type_oid
$$;

-- The constraints that PostgreSQL checks after a statement's last row, and that another row of the table can satisfy.
CREATE OR REPLACE FUNCTION shoal.list_statement_end_constraints(target oid) RETURNS name[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(SELECT conname FROM pg_constraint WHERE conrelid = target AND (confrelid = target OR condeferrable AND contype <> 'f'));
END $$;

-- False if the current role may run an UPDATE or a DELETE, but SELECT FOR UPDATE would fail or find other rows.
CREATE OR REPLACE FUNCTION shoal.can_lock_written_rows(target oid, operation text, reads_columns bool) RETURNS bool
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT (CASE operation WHEN 'DELETE' THEN has_table_privilege(target, 'DELETE') ELSE has_any_column_privilege(target, 'UPDATE') END)
            OR reads_columns AND NOT has_any_column_privilege(target, 'SELECT') THEN
        RETURN true;
    END IF;
    RETURN has_any_column_privilege(target, 'UPDATE')
        AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = target AND attnum > 0 AND NOT attisdropped AND NOT has_column_privilege(target, attnum, 'SELECT'))
        AND NOT (row_security_active(target) AND EXISTS (
            SELECT FROM pg_policy WHERE polrelid = target AND (polcmd = 'r' AND NOT reads_columns OR polcmd IN ('w', 'd') AND operation = 'DELETE')));
END $$;

-- The columns with a collation other than the default, in the user's relations of these names.
CREATE OR REPLACE FUNCTION shoal.list_collated_columns(relation_names name[])
RETURNS TABLE (name name, collation_name text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    SELECT DISTINCT a.attname, a.attcollation::regcollation::text
    FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
    WHERE c.relname = ANY (relation_names) AND c.oid >= 16384 AND a.attcollation NOT IN (0, 100) AND a.atttypid <> 'name'::regtype;
END $$;
