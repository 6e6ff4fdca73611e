-- Definitions as lists of facts that must be equal on the coordinator and on a worker, for "shoal check" and for tests.
-- They are read from the system catalogs independently of the code that propagates them.

-- PostgreSQL need not print an expression the same after reading it again, so facts are compared in this form.
CREATE OR REPLACE FUNCTION shoal.normalize_fact(fact text) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN regexp_replace(fact,
    '::("[^"]*"|[\w.])+( varying| precision)?(\([\d,]+\))?( with(out)? time zone)?(\[\])*|[()]', '', 'g');

-- Grantors are left out: a shard that is newer than a grant has it from its owner.
CREATE OR REPLACE FUNCTION shoal.list_grant_facts(acl aclitem[]) RETURNS SETOF text
LANGUAGE sql STABLE AS $$
    SELECT format('grant of %s to %s%s', privilege_type, coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'),
        CASE WHEN bool_or(is_grantable) THEN ' with grant option' END)
    FROM aclexplode(nullif(acl, '{}')) GROUP BY privilege_type, grantee
$$;

-- Whether a default, a foreign key or a trigger belongs on the shards. On a worker, all do.
CREATE OR REPLACE FUNCTION shoal.is_expected_on_shards(table_oid oid, kind text, part_oid oid) RETURNS bool
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF to_regclass('shoal.tracked_object') IS NULL THEN
        RETURN true;
    ELSIF kind = 'default' THEN
        RETURN shoal.is_default_propagated(part_oid);
    END IF;
    RETURN (shoal.get_tracked_object('pg_class'::regclass, table_oid)).definition
        @> jsonb_build_array(jsonb_build_object('key', kind || ':' || part_oid));
END $$;

-- A copy of a reference table has no constraints or triggers that the coordinator enforces for it.
CREATE OR REPLACE FUNCTION shoal.list_table_facts(table_oid regclass, is_distributed bool) RETURNS SETOF text
LANGUAGE plpgsql STABLE STRICT
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET TimeZone = UTC SET jit = off
SET extra_float_digits = 3 SET quote_all_identifiers = off SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    RETURN QUERY
    SELECT fact FROM pg_class c, LATERAL (
        SELECT 'owner ' || relowner::regrole
        UNION ALL SELECT 'row security' WHERE relrowsecurity
        UNION ALL SELECT 'forced row security' WHERE relforcerowsecurity
        UNION ALL SELECT 'no logging' WHERE relpersistence = 'u' AND relkind = 'r'
        UNION ALL SELECT 'option ' || unnest(reloptions)
        UNION ALL SELECT 'partition key ' || pg_get_partkeydef(c.oid) WHERE relkind = 'p'
        UNION ALL SELECT format('parent %I %s', p.relname, pg_get_expr(c.relpartbound, c.oid))
            FROM pg_inherits JOIN pg_class p ON p.oid = inhparent WHERE inhrelid = c.oid
        UNION ALL SELECT shoal.list_grant_facts(coalesce(relacl, acldefault('r', relowner)))) facts (fact)
    WHERE c.oid = table_oid;

    RETURN QUERY
    SELECT concat_ws(' ', 'column', quote_ident(attname), fact)
    FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_attrdef d ON adrelid = attrelid AND adnum = attnum,
    LATERAL (
        SELECT concat_ws(' ', format_type(atttypid, atttypmod), 'COLLATE ' || nullif(nullif(attcollation, 0), 100)::regcollation,
            CASE WHEN attnotnull THEN 'NOT NULL' END, CASE WHEN attnotnull AND NOT shoal.is_not_null(a) THEN 'NOT VALID' END,
            'at position', (SELECT count(*) FROM pg_attribute WHERE attrelid = a.attrelid AND attnum BETWEEN 1 AND a.attnum
                AND NOT attisdropped))
        UNION ALL SELECT CASE attgenerated WHEN '' THEN 'DEFAULT ' WHEN 's' THEN 'STORED AS ' ELSE 'VIRTUAL AS ' END
                || regexp_replace(pg_get_expr(adbin, adrelid), '(''[^'']*''|\(*\d+\)*::oid\)*)::regclass', 'OID', 'g')
            WHERE d.oid IS NOT NULL AND (attgenerated <> '' OR shoal.is_expected_on_shards(attrelid, 'default', d.oid))
        UNION ALL SELECT 'STORAGE ' || attstorage::text WHERE attstorage <> typstorage
        UNION ALL SELECT 'COMPRESSION ' || attcompression::text WHERE attcompression <> ''
        UNION ALL SELECT 'STATISTICS ' || attstattarget WHERE attstattarget >= 0
        UNION ALL SELECT 'with option ' || unnest(shoal.list_column_options(a))
        UNION ALL SELECT 'with ' || shoal.list_grant_facts(attacl)) facts (fact)
    WHERE attrelid = table_oid AND attnum > 0 AND NOT attisdropped;

    RETURN QUERY
    SELECT concat_ws(' ', CASE WHEN indisunique THEN 'unique' END, 'index', quote_ident(i.relname),
        substring(pg_get_indexdef(i.oid) FROM ' (USING .*)'), (
            SELECT 'for ' || pg_get_constraintdef(k.oid) FROM pg_constraint k
            WHERE conrelid = indrelid AND conindid = i.oid AND contype IN ('p', 'u', 'x')),
        (SELECT 'attached to ' || quote_ident(p.relname) FROM pg_inherits JOIN pg_class p ON p.oid = inhparent
            WHERE inhrelid = i.oid),
        CASE WHEN indisclustered THEN 'CLUSTER' END)
    FROM pg_index JOIN pg_class i ON i.oid = indexrelid
    WHERE indrelid = table_oid AND (indisvalid OR i.relkind = 'I') AND i.relname !~ '^shoal_'
    UNION ALL
    SELECT format('constraint %I %s', conname, replace(
        CASE contype WHEN 'f' THEN replace(pg_get_constraintdef(k.oid), ' DEFERRABLE', '') ELSE pg_get_constraintdef(k.oid) END,
        'REFERENCES ' || confrelid::regclass,
        concat('REFERENCES ', (SELECT quote_ident(relname) FROM pg_class WHERE oid = confrelid))))
    FROM pg_constraint k
    WHERE conrelid = table_oid AND is_distributed AND conname !~ '^shoal_'
        AND (contype = 'c' OR contype = 'f' AND conparentid = 0 AND shoal.is_expected_on_shards(conrelid, 'constraint', k.oid))
    UNION ALL
    SELECT format('trigger %I (%s) %s', tgname, shoal.get_trigger_state_clause(tgenabled), replace(
        regexp_replace(replace(pg_get_triggerdef(t.oid), 'TRIGGER ' || quote_ident(tgname), 'TRIGGER'),
            'FUNCTION \S+\.moddatetime', 'FUNCTION moddatetime'),
        concat(' ON ', table_oid, ' FROM ' || nullif(tgconstrrelid, 0)::regclass), ''))
    FROM pg_trigger t
    WHERE tgrelid = table_oid AND is_distributed AND NOT tgisinternal AND tgname !~ '^shoal_'
        AND shoal.is_expected_on_shards(tgrelid, 'trigger state', t.oid)
    UNION ALL
    SELECT concat_ws(' ', 'policy', quote_ident(polname), CASE WHEN NOT polpermissive THEN 'AS RESTRICTIVE' END,
        'FOR', polcmd, 'TO', ARRAY(SELECT unnest(polroles)::regrole::text ORDER BY 1),
        'USING ' || pg_get_expr(polqual, polrelid), 'WITH CHECK ' || pg_get_expr(polwithcheck, polrelid))
    FROM pg_policy WHERE polrelid = table_oid
    UNION ALL
    SELECT format('statistics %s on %s', stxkind, pg_get_statisticsobjdef_columns(oid))
    FROM pg_statistic_ext WHERE stxrelid = table_oid AND stxname !~ '^shoal_shell';
END $$;

-- Facts about the objects that each worker has once. A worker rewrites the calls in a routine that read the clock.
CREATE OR REPLACE FUNCTION shoal.list_object_facts() RETURNS TABLE (class_oid oid, object_oid oid, subject text, fact text)
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET TimeZone = UTC SET jit = off
SET extra_float_digits = 3 SET quote_all_identifiers = off
AS $$
BEGIN
    RETURN QUERY
    SELECT o.class, o.object, concat(i.type, ' ', i.identity), o.fact
    FROM (
        SELECT tableoid, oid, 'version ' || extversion || ' in ' || extnamespace::regnamespace FROM pg_extension
            WHERE extname NOT IN ('plpgsql', 'hll')
        UNION ALL SELECT n.tableoid, n.oid, f.* FROM pg_namespace n, LATERAL (
                SELECT 'owner ' || nspowner::regrole
                UNION ALL SELECT shoal.list_grant_facts(coalesce(nspacl, acldefault('n', nspowner)))) f
            WHERE nspname !~ '^(pg_|shoal($|_)|information_schema$)'
        UNION ALL SELECT p.tableoid, p.oid, f.* FROM pg_proc p, LATERAL (
                SELECT 'owner ' || proowner::regrole
                UNION ALL SELECT shoal.list_grant_facts(coalesce(proacl, acldefault('f', proowner)))
                UNION ALL SELECT concat_ws(' ', 'signature', pg_get_function_arguments(p.oid), pg_get_function_result(p.oid))
                UNION ALL SELECT format('properties %s',
                    (prokind, provolatile, proparallel, proisstrict, prosecdef, proleakproof, proconfig))
                UNION ALL SELECT 'body with digest ' || md5(prosrc) WHERE prosrc !~* 'now|current_|localtime|transaction_timestamp'
                UNION ALL SELECT format('aggregate %s', (aggtransfn, aggfinalfn, aggcombinefn, agginitval))
                    FROM pg_aggregate WHERE aggfnoid = p.oid::regproc) f
            WHERE p.oid >= 16384 AND pronamespace <> 'shoal'::regnamespace
                AND p.oid NOT IN (SELECT objid FROM pg_depend WHERE classid = 'pg_proc'::regclass AND deptype = 'e')
        UNION ALL SELECT t.tableoid, t.oid, f.* FROM pg_type t, LATERAL (
                SELECT 'owner ' || typowner::regrole
                UNION ALL SELECT shoal.list_grant_facts(coalesce(typacl, acldefault('T', typowner)))
                UNION ALL SELECT 'labels ' || ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder)::text
                    WHERE typtype = 'e'
                UNION ALL SELECT 'attributes ' || ARRAY(
                        SELECT attname || ' ' || format_type(atttypid, atttypmod) FROM pg_attribute
                        WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)::text
                    WHERE typtype = 'c'
                UNION ALL SELECT concat('base type ', format_type(typbasetype, typtypmod), CASE WHEN typnotnull THEN ' NOT NULL' END)
                    WHERE typtype = 'd'
                UNION ALL SELECT format('constraint %I %s', conname, pg_get_constraintdef(oid)) FROM pg_constraint
                    WHERE contypid = t.oid AND contype = 'c') f
            WHERE t.oid >= 16384 AND typtype IN ('e', 'c', 'd', 'r') AND typnamespace::regnamespace::text !~ '^"?shoal($|_)'
        UNION ALL SELECT tableoid, oid, format('definition %s', (oprcode::regprocedure, oprrest, oprjoin, oprcanhash, oprcanmerge))
            FROM pg_operator WHERE oid >= 16384 AND oprcode <> 0
        UNION ALL SELECT tableoid, oid, format('definition %s', (castfunc::regprocedure, castcontext, castmethod))
            FROM pg_cast WHERE oid >= 16384
        UNION ALL SELECT tableoid, oid, 'owner ' || collowner::regrole FROM pg_collation WHERE oid >= 16384
        UNION ALL SELECT tableoid, oid, 'type ' || opcintype::regtype FROM pg_opclass WHERE oid >= 16384
        UNION ALL SELECT 'pg_opfamily'::regclass, amopfamily, format('operator %s %s', amopstrategy, amopopr::regoperator)
            FROM pg_amop WHERE amopfamily >= 16384
        UNION ALL SELECT 'pg_opfamily'::regclass, amprocfamily, format('function %s %s', amprocnum, amproc::regprocedure)
            FROM pg_amproc WHERE amprocfamily >= 16384
        UNION ALL SELECT tableoid, oid, concat('options ', dictinitoption) FROM pg_ts_dict WHERE oid >= 16384
        UNION ALL SELECT 'pg_ts_config'::regclass, mapcfg, format('mapping %s', (maptokentype, mapseqno, mapdict::regdictionary))
            FROM pg_ts_config_map WHERE mapcfg >= 16384
    ) o (class, object, fact), pg_identify_object(o.class, o.object, 0) i
    WHERE (o.class, o.object) NOT IN (SELECT classid, objid FROM pg_depend WHERE objid >= 16384 AND deptype = 'e');
END $$;

-- The grant of ADMIN that a role's creator gets by itself is left out: it depends on who created the role on each server.
CREATE OR REPLACE FUNCTION shoal.list_role_facts() RETURNS TABLE (subject text, fact text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'role ' || quote_ident(rolname), fact FROM pg_roles r, LATERAL (
        SELECT 'existence'
        UNION ALL SELECT 'attribute ' || name FROM (VALUES ('SUPERUSER', rolsuper), ('INHERIT', rolinherit),
            ('BYPASSRLS', rolbypassrls), ('LOGIN', rolcanlogin)) a (name, is_set) WHERE is_set
        UNION ALL SELECT concat_ws(' ', 'membership in', granted_role::regrole,
                CASE WHEN NOT bool_or(has_inherit) THEN 'without INHERIT' END, CASE WHEN NOT bool_or(has_set) THEN 'without SET' END)
            FROM shoal.list_memberships(r.oid) WHERE has_inherit OR has_set GROUP BY granted_role) facts (fact)
    WHERE rolname !~ '^pg_'
$$;
