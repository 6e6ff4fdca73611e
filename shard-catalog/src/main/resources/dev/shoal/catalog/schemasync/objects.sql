-- The objects that each worker has once, under their own names. SharedObject.java describes the entries.

-- keyword names the kind in ALTER and DROP, and arguments follow the name there. keyword is NULL for what is never
-- propagated: temporary objects, base types, languages and whatever else is not listed here.
CREATE OR REPLACE FUNCTION shoal.get_shared_object(class_oid oid, object_oid oid,
    OUT keyword text, OUT schema_oid oid, OUT object_name name, OUT owner oid, OUT acl aclitem[], OUT arguments text)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    CASE class_oid::regclass::text
    WHEN 'pg_namespace' THEN
        SELECT 'SCHEMA', nspname, nspowner, nspacl INTO keyword, object_name, owner, acl
        FROM pg_namespace WHERE oid = object_oid;
    WHEN 'pg_extension' THEN
        SELECT 'EXTENSION', extname INTO keyword, object_name FROM pg_extension WHERE oid = object_oid;
    WHEN 'pg_type' THEN
        SELECT CASE typtype WHEN 'd' THEN 'DOMAIN' ELSE 'TYPE' END, typnamespace, typname, typowner, typacl
        INTO keyword, schema_oid, object_name, owner, acl
        FROM pg_type WHERE oid = object_oid AND typtype IN ('e', 'd', 'r', 'c');
    WHEN 'pg_proc' THEN
        SELECT CASE prokind WHEN 'a' THEN 'AGGREGATE' ELSE 'ROUTINE' END, pronamespace, proname, proowner, proacl,
            format('(%s)', coalesce(nullif(oidvectortypes(proargtypes), ''), CASE prokind WHEN 'a' THEN '*' END))
        INTO keyword, schema_oid, object_name, owner, acl, arguments FROM pg_proc WHERE oid = object_oid;
    WHEN 'pg_collation' THEN
        SELECT 'COLLATION', collnamespace, collname, collowner INTO keyword, schema_oid, object_name, owner
        FROM pg_collation WHERE oid = object_oid;
    WHEN 'pg_operator' THEN
        SELECT 'OPERATOR', oprnamespace, oprname, oprowner,
            format('(%s, %s)', coalesce(format_type(nullif(oprleft, 0), -1), 'NONE'), format_type(oprright, -1))
        INTO keyword, schema_oid, object_name, owner, arguments FROM pg_operator WHERE oid = object_oid AND oprcode <> 0;
    WHEN 'pg_cast' THEN
        SELECT 'CAST', '', format('(%s AS %s)', format_type(castsource, -1), format_type(casttarget, -1))
        INTO keyword, object_name, arguments FROM pg_cast WHERE oid = object_oid;
    WHEN 'pg_opfamily' THEN
        SELECT 'OPERATOR FAMILY', opfnamespace, opfname, opfowner, format(' USING %I', amname)
        INTO keyword, schema_oid, object_name, owner, arguments
        FROM pg_opfamily f JOIN pg_am a ON a.oid = opfmethod WHERE f.oid = object_oid;
    WHEN 'pg_opclass' THEN
        SELECT 'OPERATOR CLASS', opcnamespace, opcname, opcowner, format(' USING %I', amname)
        INTO keyword, schema_oid, object_name, owner, arguments
        FROM pg_opclass c JOIN pg_am a ON a.oid = opcmethod WHERE c.oid = object_oid;
    WHEN 'pg_ts_parser' THEN
        SELECT 'TEXT SEARCH PARSER', prsnamespace, prsname INTO keyword, schema_oid, object_name
        FROM pg_ts_parser WHERE oid = object_oid;
    WHEN 'pg_ts_template' THEN
        SELECT 'TEXT SEARCH TEMPLATE', tmplnamespace, tmplname INTO keyword, schema_oid, object_name
        FROM pg_ts_template WHERE oid = object_oid;
    WHEN 'pg_ts_dict' THEN
        SELECT 'TEXT SEARCH DICTIONARY', dictnamespace, dictname, dictowner INTO keyword, schema_oid, object_name, owner
        FROM pg_ts_dict WHERE oid = object_oid;
    WHEN 'pg_ts_config' THEN
        SELECT 'TEXT SEARCH CONFIGURATION', cfgnamespace, cfgname, cfgowner INTO keyword, schema_oid, object_name, owner
        FROM pg_ts_config WHERE oid = object_oid;
    ELSE
        RETURN;
    END CASE;
    IF EXISTS (SELECT FROM pg_namespace WHERE oid = schema_oid AND nspname ~ '^pg_temp_') THEN
        keyword := NULL;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION shoal.has_partial_aggregate(aggregate oid) RETURNS bool
LANGUAGE sql STABLE
RETURN EXISTS (SELECT FROM pg_aggregate WHERE aggfnoid = aggregate::regproc AND aggkind = 'n'
    AND aggcombinefn::oid <> 0 AND aggfinalfn::oid <> 0 AND aggtranstype <> 'internal'::regtype);

-- The statement that creates an object or, for a routine, replaces it.
CREATE OR REPLACE FUNCTION shoal.build_create_statement(class_oid oid, object_oid oid) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    CASE class_oid::regclass::text
    WHEN 'pg_namespace' THEN
        RETURN format('CREATE SCHEMA IF NOT EXISTS %1$s; REVOKE ALL ON SCHEMA %1$s FROM PUBLIC', object_oid::regnamespace);
    WHEN 'pg_extension' THEN
        RETURN (SELECT format('CREATE EXTENSION IF NOT EXISTS %I SCHEMA %s VERSION %L', extname, extnamespace::regnamespace,
            extversion) FROM pg_extension WHERE oid = object_oid);
    WHEN 'pg_type' THEN
        RETURN (SELECT shoal.type_definition(t) FROM pg_type t WHERE oid = object_oid);
    WHEN 'pg_proc' THEN
        RETURN (SELECT CASE prokind WHEN 'a' THEN shoal.aggregate_definition(p, proname, false)
            ELSE pg_get_functiondef(oid) END FROM pg_proc p WHERE oid = object_oid);
    WHEN 'pg_collation' THEN
        RETURN (SELECT shoal.collation_definition(to_jsonb(c)) FROM pg_collation c WHERE oid = object_oid);
    WHEN 'pg_operator' THEN
        RETURN (SELECT shoal.operator_definition(o) FROM pg_operator o WHERE oid = object_oid);
    WHEN 'pg_cast' THEN
        RETURN (SELECT format('CREATE CAST (%s AS %s) %s %s', format_type(castsource, -1), format_type(casttarget, -1),
            CASE castmethod WHEN 'f' THEN 'WITH FUNCTION ' || castfunc::regprocedure
                WHEN 'i' THEN 'WITH INOUT' ELSE 'WITHOUT FUNCTION' END,
            CASE castcontext WHEN 'i' THEN 'AS IMPLICIT' WHEN 'a' THEN 'AS ASSIGNMENT' END)
            FROM pg_cast WHERE oid = object_oid);
    WHEN 'pg_opfamily' THEN
        RETURN 'CREATE OPERATOR FAMILY ' || (pg_identify_object(class_oid, object_oid, 0)).identity;
    WHEN 'pg_opclass' THEN
        RETURN (SELECT shoal.build_operator_class_definition(c) FROM pg_opclass c WHERE oid = object_oid);
    WHEN 'pg_ts_parser' THEN
        RETURN (SELECT format('CREATE TEXT SEARCH PARSER %s (%s)', shoal.qualified(prsnamespace, prsname), concat_ws(', ',
            'start = ' || shoal.function_name(prsstart), 'gettoken = ' || shoal.function_name(prstoken),
            'end = ' || shoal.function_name(prsend), 'lextypes = ' || shoal.function_name(prslextype),
            'headline = ' || shoal.function_name(prsheadline))) FROM pg_ts_parser WHERE oid = object_oid);
    WHEN 'pg_ts_template' THEN
        RETURN (SELECT format('CREATE TEXT SEARCH TEMPLATE %s (%s)', shoal.qualified(tmplnamespace, tmplname),
            concat_ws(', ', 'init = ' || shoal.function_name(tmplinit), 'lexize = ' || shoal.function_name(tmpllexize)))
            FROM pg_ts_template WHERE oid = object_oid);
    WHEN 'pg_ts_dict' THEN
        RETURN (SELECT format('CREATE TEXT SEARCH DICTIONARY %s (%s)', d.oid::regdictionary,
            concat_ws(', ', 'template = ' || shoal.qualified(tmplnamespace, tmplname), d.dictinitoption))
            FROM pg_ts_dict d JOIN pg_ts_template t ON t.oid = d.dicttemplate WHERE d.oid = object_oid);
    WHEN 'pg_ts_config' THEN
        RETURN (SELECT format('CREATE TEXT SEARCH CONFIGURATION %s (parser = %s)', c.oid::regconfig,
            shoal.qualified(prsnamespace, prsname))
            FROM pg_ts_config c JOIN pg_ts_parser p ON p.oid = c.cfgparser WHERE c.oid = object_oid);
    END CASE;
END $$;

-- Also describes the composite type that stands for a distributed table's row type, given the OID of that row type.
CREATE OR REPLACE FUNCTION shoal.describe_shared_object(class_oid oid, object_oid oid) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    target record := shoal.get_shared_object(class_oid, object_oid);
    object_key text := class_oid::regclass || ':' || object_oid;
    owning shoal.object_address := shoal.get_owning_object(class_oid, object_oid);
    entry jsonb;
    partial_name name;
BEGIN
    entry := jsonb_build_object('section', 'object', 'key', object_key, 'kind', target.keyword, 'oid', object_oid,
        'schema_key', 'pg_namespace:' || target.schema_oid,
        'schema', (SELECT nspname FROM pg_namespace WHERE oid = target.schema_oid),
        'name', target.object_name, 'arguments', target.arguments,
        'definition', shoal.build_create_statement(class_oid, object_oid),
        'version', (SELECT md5(concat(to_jsonb(p) - '{proname,pronamespace,proowner,proacl}'::text[],
                (SELECT to_jsonb(a) - 'aggfnoid' FROM pg_aggregate a WHERE a.aggfnoid = object_oid::regproc)))
            FROM pg_proc p WHERE class_oid = 'pg_proc'::regclass AND p.oid = object_oid),
        'dependencies', ARRAY(
            SELECT CASE WHEN d.is_row_type THEN 'pg_type:' || (SELECT reltype FROM pg_class WHERE oid = d.object)
                ELSE d.class::regclass || ':' || d.object END
            FROM shoal.list_dependencies(owning.class, owning.object) d
            WHERE owning.class <> 'pg_class'::regclass OR d.is_row_type
                OR d.class IN ('pg_type'::regclass, 'pg_collation'::regclass))::text);
    RETURN NEXT entry;
    IF target.owner IS NOT NULL THEN
        RETURN NEXT shoal.build_owner_dependent(object_key, target.keyword, target.owner);
    END IF;
    IF target.keyword = 'AGGREGATE' AND shoal.has_partial_aggregate(object_oid) THEN
        partial_name := left(target.object_name, 55) || '_partial';
        RETURN NEXT entry || jsonb_build_object('key', object_key || ':partial', 'name', partial_name, 'definition',
            (SELECT shoal.aggregate_definition(p, partial_name, true) FROM pg_proc p WHERE oid = object_oid));
        RETURN NEXT shoal.build_owner_dependent(object_key || ':partial', target.keyword, target.owner);
    END IF;
    RETURN QUERY SELECT shoal.list_grant_dependents(object_key, replace(target.keyword, 'AGGREGATE', 'ROUTINE'), target.acl,
        acldefault(CASE target.keyword WHEN 'SCHEMA' THEN 'n' WHEN 'ROUTINE' THEN 'f' WHEN 'AGGREGATE' THEN 'f'
            ELSE 'T' END::"char", target.owner), target.owner, 0, '');
    RETURN QUERY SELECT shoal.list_object_dependents(object_key, class_oid, object_oid);
END $$;
