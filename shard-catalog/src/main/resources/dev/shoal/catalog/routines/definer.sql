-- Why the session cannot safely take the role of a SECURITY DEFINER routine's owner, or NULL if it can. Code that runs under
-- SET ROLE can return to the session user, so an owner with fewer privileges than that user must own no code that could.
CREATE OR REPLACE FUNCTION shoal.find_definer_obstacle(owner name) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    culprit text;
BEGIN
    IF NOT pg_has_role(session_user, owner, CASE WHEN current_setting('server_version_num')::int >= 160000 THEN 'SET' ELSE 'MEMBER' END) THEN
        RETURN format('session user "%s" cannot set the role of its owner', session_user);
    ELSIF owner = session_user OR (SELECT rolsuper FROM pg_roles WHERE rolname = owner) THEN
        RETURN NULL;
    END IF;
    SELECT description INTO culprit FROM (
        SELECT p.oid::regprocedure::text FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang JOIN pg_roles r ON r.oid = p.proowner
        WHERE p.oid >= 16384 AND p.pronamespace <> 'shoal'::regnamespace AND NOT r.rolsuper AND r.rolname <> session_user
            AND (l.lanname NOT IN ('sql', 'plpgsql') OR concat(pg_get_function_sqlbody(p.oid), p.prosrc, p.proconfig, pg_get_expr(p.proargdefaults, 0))
                ~* 'set_config|pg_settings|_to_xml|ts_stat|ts_rewrite|u&|\m(execute|role|session_authorization|authorization|create|alter|do)\M')
        UNION ALL
        SELECT 'a view, a rule, a default, a check, an index, a policy or a trigger condition' FROM (
            SELECT ev_action::text FROM pg_rewrite WHERE oid >= 16384
            UNION ALL SELECT adbin::text FROM pg_attrdef
            UNION ALL SELECT typdefaultbin::text FROM pg_type WHERE oid >= 16384
            UNION ALL SELECT conbin::text FROM pg_constraint WHERE oid >= 16384
            UNION ALL SELECT concat(indexprs, indpred) FROM pg_index WHERE indexrelid >= 16384
            UNION ALL SELECT concat(polqual, polwithcheck) FROM pg_policy
            UNION ALL SELECT tgqual::text FROM pg_trigger
            UNION ALL SELECT format(':funcid %s ', unnest(ARRAY[aggtransfn, aggfinalfn, aggmtransfn])::oid) FROM pg_aggregate WHERE aggfnoid::oid >= 16384
            UNION ALL SELECT format(':funcid %s ', oprcode::oid) FROM pg_operator WHERE oid >= 16384
            UNION ALL SELECT format(':funcid %s ', castfunc) FROM pg_cast WHERE oid >= 16384
        ) tree (nodes)
        WHERE nodes ~ (SELECT format(':funcid (%s) ', string_agg(oid::text, '|')) FROM pg_proc
                       WHERE oid < 16384 AND proname ~ '^(set_config|query_to_xml.*|ts_stat|ts_rewrite)$')
    ) found (description) LIMIT 1;
    RETURN CASE WHEN culprit IS NOT NULL THEN format('%s could return from its owner''s role to "%s"', culprit, session_user) END;
END $$;

-- Whether a view's definition gives the current role the same rows as the view, which reads with its owner's privileges.
CREATE OR REPLACE FUNCTION shoal.can_expand_view(view_oid oid) RETURNS bool
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT pg_get_userbyid(v.relowner) = current_user
        OR EXISTS (SELECT FROM pg_options_to_table(v.reloptions) WHERE option_name = 'security_invoker' AND option_value::bool)
        OR NOT EXISTS (
            SELECT FROM pg_rewrite r
            JOIN pg_depend d ON (d.classid, d.objid, d.refclassid) = ('pg_rewrite'::regclass, r.oid, 'pg_class'::regclass)
            JOIN pg_class c ON c.oid = d.refobjid
            WHERE r.ev_class = v.oid AND c.oid <> v.oid
                AND (c.relrowsecurity OR NOT has_table_privilege(c.oid, 'SELECT') OR NOT has_table_privilege(v.relowner, c.oid, 'SELECT')))
    FROM pg_class v WHERE v.oid = view_oid
$$;

-- Whether the named routines, or the code that runs when the named relations are used, may read session_user or the role setting.
-- NULL stands for all names. Views, policies, operators, casts and domains count whichever relations are named.
CREATE OR REPLACE FUNCTION shoal.uses_session_user(routine_names name[], relation_names name[]) RETURNS bool
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN EXISTS (
        WITH RECURSIVE routine (oid, name, source) AS (
            SELECT oid, proname, concat(pg_get_function_sqlbody(oid), prosrc) FROM pg_proc
            WHERE oid >= 16384 AND pronamespace <> 'shoal'::regnamespace),
        reader (oid, name) AS (
            SELECT oid, name FROM routine
            WHERE source ~* $re$session_user|system_user|'(role|is_superuser)'|session_authorization|\mshow\s+(role|session|is_superuser)\M$re$
            UNION
            SELECT caller.oid, caller.name FROM reader, routine caller
            WHERE caller.source ~* concat('(?<!\w)', regexp_replace(reader.name, '\W', '.', 'g'), '(?!\w)'))
        SELECT FROM reader
        WHERE routine_names IS NULL OR name = ANY (routine_names) OR EXISTS (
            SELECT FROM pg_depend d, shoal.get_owning_object(d.classid, d.objid) o
            WHERE (d.refclassid, d.refobjid) = ('pg_proc'::regclass, reader.oid) AND CASE
                WHEN o.class = 'pg_class'::regclass AND d.classid <> ALL ('{pg_policy,pg_rewrite}'::regclass[])
                THEN relation_names IS NULL OR (SELECT relname FROM pg_class WHERE oid = o.object) = ANY (relation_names)
                ELSE true END))
    OR EXISTS (
        SELECT FROM (
            SELECT NULL::oid, ev_action::text FROM pg_rewrite WHERE oid >= 16384
            UNION ALL SELECT NULL, concat(polqual, polwithcheck) FROM pg_policy
            UNION ALL SELECT NULL, typdefaultbin::text FROM pg_type WHERE oid >= 16384 AND typtype = 'd'
            UNION ALL SELECT conrelid, conbin::text FROM pg_constraint WHERE oid >= 16384 AND contype = 'c'
            UNION ALL SELECT adrelid, adbin::text FROM pg_attrdef
            UNION ALL SELECT tgrelid, tgqual::text FROM pg_trigger) tree (relation, nodes)
        LEFT JOIN pg_class c ON c.oid = tree.relation
        WHERE (relation_names IS NULL OR c.oid IS NULL OR c.relname = ANY (relation_names))
            AND NOT EXISTS (SELECT FROM pg_rewrite r JOIN pg_class v ON v.oid = r.ev_class
                            WHERE v.relnamespace = 'shoal'::regnamespace AND r.ev_action::text = tree.nodes)
            -- The last alternative is current_setting with the bytes of 'role'.
            AND nodes ~ format('SQLVALUEFUNCTION :op 12 |:funcid %s |:funcid (%s|%s) [^}]* 114 111 108 101 \]',
                'pg_catalog.session_user'::regproc::oid, 'current_setting(text)'::regprocedure::oid, 'current_setting(text, bool)'::regprocedure::oid));
END $$;

CREATE OR REPLACE FUNCTION shoal.has_drawn_sequence_value() RETURNS bool
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_catalog.lastval();
    RETURN true;
EXCEPTION
    WHEN object_not_in_prerequisite_state THEN RETURN false;
    WHEN insufficient_privilege THEN RETURN true;
END $$;

-- Runs as the service login. Checks that the session of login, in the role caller, may call a SECURITY DEFINER routine of the
-- service login's role, and returns the statement that calls it. restricted_settings are those that not every role may set.
CREATE OR REPLACE FUNCTION shoal.describe_definer_call(
    routine oid, login name, caller name, OUT signature text, OUT call_sql text, OUT routine_search_path text, OUT restricted_settings text[])
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    p pg_proc := (SELECT entry FROM pg_proc entry WHERE oid = routine);
    types oid[] := coalesce(p.proallargtypes, ARRAY(SELECT unnest(p.proargtypes)));
BEGIN
    signature := routine::regprocedure;
    IF (p.prosecdef AND pg_get_userbyid(p.proowner) = current_user
            AND pg_has_role(login, caller, CASE WHEN current_setting('server_version_num')::int >= 160000 THEN 'SET' ELSE 'MEMBER' END)
            AND has_schema_privilege(caller, p.pronamespace, 'USAGE') AND has_function_privilege(caller, routine, 'EXECUTE')) IS NOT TRUE THEN
        RAISE insufficient_privilege USING MESSAGE = format('permission denied for routine %s', signature);
    END IF;
    IF EXISTS (SELECT FROM pg_type WHERE oid = ANY (types) AND typtype = 'p')
            OR p.prorettype = 'record'::regtype AND p.proallargtypes IS NULL THEN
        PERFORM shoal.refuse(format('SECURITY DEFINER routine %s uses distributed tables, and has a polymorphic or record type', signature),
            'Declare the types of its parameters and of its result.');
    END IF;
    -- The service login converts the arguments again, which evaluates the constraints of their domains with its privileges.
    IF 16384 <= ANY (types) AND EXISTS (
            SELECT FROM pg_constraint k JOIN pg_type t ON t.oid = k.contypid JOIN pg_roles r ON r.oid = t.typowner
            WHERE NOT r.rolsuper AND NOT pg_has_role(r.oid, p.proowner, 'MEMBER')) THEN
        PERFORM shoal.refuse(
            format('SECURITY DEFINER routine %s uses distributed tables, and its parameters may contain a domain of another role', signature),
            'Give its parameters built-in types, or make its owner the owner of all domains with constraints.');
    END IF;
    SELECT substr(setting, length('search_path=') + 1) INTO routine_search_path FROM unnest(p.proconfig) setting WHERE starts_with(setting, 'search_path=');
    IF routine_search_path IS NULL AND EXISTS (
            SELECT FROM pg_roles r
            WHERE pg_has_role(login, r.oid, 'MEMBER') AND (has_database_privilege(r.oid, current_database(), 'CREATE')
                OR EXISTS (SELECT FROM pg_namespace n WHERE has_schema_privilege(r.oid, n.oid, 'CREATE')))) THEN
        PERFORM shoal.refuse(
            format('SECURITY DEFINER routine %s uses distributed tables, and would resolve names in a search path in which "%s" can create objects', signature, login),
            'Give the routine a SET search_path clause.');
    END IF;
    SELECT format('%s %s.%I(%s)', CASE p.prokind WHEN 'p' THEN 'CALL' ELSE 'SELECT' END, p.pronamespace::regnamespace, p.proname,
            string_agg(format('%s CAST(%s AS %s)', CASE mode WHEN 'v' THEN 'VARIADIC' END,
                CASE mode WHEN 'o' THEN 'NULL' ELSE '$' || input_number END, format_type(type, -1)), ', ' ORDER BY position))
    INTO call_sql
    FROM (SELECT type, coalesce(mode, 'i') AS mode, position, count(*) FILTER (WHERE coalesce(mode, 'i') IN ('i', 'b', 'v')) OVER (ORDER BY position)
          FROM unnest(types, p.proargmodes) WITH ORDINALITY parameter (type, mode, position)) parameter (type, mode, position, input_number)
    WHERE mode IN ('i', 'b', 'v') OR p.prokind = 'p';
    restricted_settings := ARRAY(SELECT lower(name) FROM pg_settings WHERE context <> 'user');
END $$;

-- A custom setting is checked when its library is loaded, against the role that set it. That would be the service login.
CREATE OR REPLACE FUNCTION shoal.refuse_unchecked_settings(signature text, names text[]) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shoal.refuse(
        format('SECURITY DEFINER routine %s uses distributed tables, and the session has set "%s", which may need privileges', signature, setting),
        'Call it in a session without that setting.')
    FROM unnest(names) setting
    WHERE setting NOT IN (SELECT lower(name) FROM pg_settings) AND EXISTS (
        SELECT FROM (SELECT extname FROM pg_extension UNION ALL SELECT lanname FROM pg_language WHERE lanispl) library (name)
        WHERE starts_with(lower(library.name), split_part(setting, '.', 1)));
END $$;
