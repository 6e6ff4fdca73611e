-- The CREATE statements that PostgreSQL has no function for. The caller fixes search_path, so names come out qualified.

CREATE OR REPLACE FUNCTION shoal.qualified(schema oid, name name) RETURNS text
LANGUAGE sql STABLE
RETURN format('%s.%I', schema::regnamespace, name);

CREATE OR REPLACE FUNCTION shoal.function_name(function oid) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT shoal.qualified(pronamespace, proname) FROM pg_proc WHERE oid = function);
END $$;

CREATE OR REPLACE FUNCTION shoal.operator_name(operator oid) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname) FROM pg_operator WHERE oid = operator);
END $$;

CREATE OR REPLACE FUNCTION shoal.type_clause(type oid, modifier int, collation_oid oid) RETURNS text
LANGUAGE sql STABLE
RETURN format_type(type, modifier) || coalesce(' COLLATE ' || nullif(collation_oid, 0)::regcollation::text, '');

CREATE OR REPLACE FUNCTION shoal.type_definition(t pg_type) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    name text := shoal.qualified(t.typnamespace, t.typname);
BEGIN
    RETURN CASE t.typtype
        WHEN 'e' THEN format('CREATE TYPE %s AS ENUM (%s)', name, (
            SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder)
            FROM pg_enum WHERE enumtypid = t.oid))
        WHEN 'c' THEN format('CREATE TYPE %s AS (%s)', name, (
            SELECT string_agg(format('%I %s', attname, shoal.type_clause(atttypid, atttypmod, attcollation)), ', '
                ORDER BY attnum)
            FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped))
        WHEN 'd' THEN format('CREATE DOMAIN %s AS %s', name,
            shoal.type_clause(t.typbasetype, t.typtypmod, t.typcollation))
        WHEN 'r' THEN (
            SELECT format('CREATE TYPE %s AS RANGE (%s)', name, concat_ws(', ',
                'subtype = ' || format_type(rngsubtype, -1),
                'subtype_opclass = ' || shoal.qualified(opcnamespace, opcname),
                'collation = ' || nullif(rngcollation, 0)::regcollation::text,
                'subtype_diff = ' || shoal.function_name(rngsubdiff),
                'multirange_type_name = ' || format_type(rngmultitypid, -1)))
            FROM pg_range JOIN pg_opclass ON pg_opclass.oid = rngsubopc WHERE rngtypid = t.oid)
        END;
END $$;

-- With partial, the variant that stops before the final function, by which a shard returns its transition state.
CREATE OR REPLACE FUNCTION shoal.aggregate_definition(p pg_proc, name name, partial bool) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    modify constant jsonb := '{"r": "read_only", "s": "shareable", "w": "read_write"}';
BEGIN
    RETURN (SELECT format('CREATE OR REPLACE AGGREGATE %s(%s) (%s)', shoal.qualified(p.pronamespace, name),
        coalesce(nullif(pg_get_function_identity_arguments(p.oid), ''), '*'), concat_ws(', ',
            'sfunc = ' || shoal.function_name(aggtransfn),
            'stype = ' || format_type(aggtranstype, -1),
            'sspace = ' || aggtransspace,
            'initcond = ' || quote_literal(agginitval),
            'combinefunc = ' || shoal.function_name(aggcombinefn),
            'serialfunc = ' || shoal.function_name(aggserialfn),
            'deserialfunc = ' || shoal.function_name(aggdeserialfn),
            'parallel = ' || CASE p.proparallel WHEN 's' THEN 'safe' WHEN 'r' THEN 'restricted' ELSE 'unsafe' END,
            CASE WHEN NOT partial THEN concat_ws(', ',
                'finalfunc = ' || shoal.function_name(aggfinalfn),
                'finalfunc_extra = ' || aggfinalextra,
                'finalfunc_modify = ' || (modify ->> aggfinalmodify::text),
                'msfunc = ' || shoal.function_name(aggmtransfn),
                'minvfunc = ' || shoal.function_name(aggminvtransfn),
                'mstype = ' || format_type(nullif(aggmtranstype, 0), -1),
                'minitcond = ' || quote_literal(aggminitval),
                'mfinalfunc = ' || shoal.function_name(aggmfinalfn),
                'mfinalfunc_extra = ' || aggmfinalextra,
                'sortop = ' || shoal.operator_name(aggsortop),
                CASE WHEN aggkind = 'h' THEN 'hypothetical' END) END))
        FROM pg_aggregate WHERE aggfnoid = p.oid);
END $$;

CREATE OR REPLACE FUNCTION shoal.operator_definition(o pg_operator) RETURNS text
LANGUAGE sql STABLE
RETURN format('CREATE OPERATOR %s.%s (%s)', o.oprnamespace::regnamespace, o.oprname, concat_ws(', ',
    'function = ' || shoal.function_name(o.oprcode),
    'leftarg = ' || format_type(nullif(o.oprleft, 0), -1),
    'rightarg = ' || format_type(o.oprright, -1),
    'commutator = ' || shoal.operator_name(o.oprcom),
    'negator = ' || shoal.operator_name(o.oprnegate),
    'restrict = ' || shoal.function_name(o.oprrest),
    'join = ' || shoal.function_name(o.oprjoin),
    CASE WHEN o.oprcanhash THEN 'hashes' END,
    CASE WHEN o.oprcanmerge THEN 'merges' END));

-- Takes the row as JSON, because the columns of pg_collation differ between versions.
CREATE OR REPLACE FUNCTION shoal.collation_definition(c jsonb) RETURNS text
LANGUAGE sql STABLE
RETURN format('CREATE COLLATION %s (%s)', shoal.qualified((c ->> 'collnamespace')::oid, (c ->> 'collname')::name),
    concat_ws(', ',
        'provider = ' || CASE c ->> 'collprovider' WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END,
        'deterministic = ' || (c ->> 'collisdeterministic'),
        'locale = ' || quote_literal(coalesce(c ->> 'colllocale', c ->> 'colliculocale')),
        'rules = ' || quote_literal(c ->> 'collicurules'),
        'lc_collate = ' || quote_literal(c ->> 'collcollate'),
        'lc_ctype = ' || quote_literal(c ->> 'collctype')));

-- The operators and support functions that belong to an operator class or, loosely, to a family. slot names one in DROP.
CREATE OR REPLACE FUNCTION shoal.list_operator_members(class_oid oid, object_oid oid)
RETURNS TABLE (member oid, definition text, slot text)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT m.* FROM pg_depend d, LATERAL (
        SELECT o.oid, format('OPERATOR %s %s%s', amopstrategy, amopopr::regoperator,
                (SELECT ' FOR ORDER BY ' || shoal.qualified(opfnamespace, opfname) FROM pg_opfamily WHERE oid = amopsortfamily)),
            format('OPERATOR %s (%s, %s)', amopstrategy, amoplefttype::regtype, amoprighttype::regtype)
        FROM pg_amop o WHERE d.classid = 'pg_amop'::regclass AND o.oid = d.objid AND d.deptype <> 'n'
        UNION ALL
        SELECT p.oid, format('FUNCTION %s (%s, %s) %s', amprocnum, amproclefttype::regtype, amprocrighttype::regtype,
                amproc::oid::regprocedure),
            format('FUNCTION %s (%s, %s)', amprocnum, amproclefttype::regtype, amprocrighttype::regtype)
        FROM pg_amproc p WHERE d.classid = 'pg_amproc'::regclass AND p.oid = d.objid) m
    WHERE d.refclassid = class_oid AND d.refobjid = object_oid
        AND (class_oid = 'pg_opclass'::regclass OR d.classid = 'pg_amproc'::regclass
            OR (SELECT amopfamily FROM pg_amop WHERE oid = d.objid) = object_oid
                AND NOT EXISTS (SELECT FROM pg_depend c
                    WHERE c.classid = d.classid AND c.objid = d.objid AND c.refclassid = 'pg_opclass'::regclass))
    ORDER BY 1;
END $$;

-- STORAGE keeps the list from being empty, and has no effect when it names the indexed type.
CREATE OR REPLACE FUNCTION shoal.build_operator_class_definition(c pg_opclass) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT format('CREATE OPERATOR CLASS %s %s FOR TYPE %s USING %I FAMILY %s AS %s',
        shoal.qualified(c.opcnamespace, c.opcname), CASE WHEN c.opcdefault THEN 'DEFAULT' END, c.opcintype::regtype, amname,
        shoal.qualified(opfnamespace, opfname), concat_ws(', ',
            'STORAGE ' || coalesce(nullif(c.opckeytype, 0), c.opcintype)::regtype,
            (SELECT string_agg(definition, ', ') FROM shoal.list_operator_members('pg_opclass'::regclass, c.oid))))
        FROM pg_am a, pg_opfamily f WHERE a.oid = c.opcmethod AND f.oid = c.opcfamily);
END $$;
