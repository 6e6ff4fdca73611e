-- A view that other roles may use has a copy in each shard group, which gives them its owner's privileges there. That is
-- safe only if each copy yields a subset of the view's rows: its distributed tables must be FROM items of its outermost
-- query, under no window, limit or set operation, and not on the nullable side of a join. A GROUP BY or DISTINCT must include
-- the distribution column of its only distributed table.

-- The distributed table whose shards the copies accompany; NULL if the view has no copies.
CREATE OR REPLACE FUNCTION shoal.get_shard_view_table(view_oid oid) RETURNS oid
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    rule pg_rewrite;
    range_table text;
    tables oid[];
    distributed oid[];
    key_reference text;
BEGIN
    SELECT r.* INTO rule FROM pg_class v JOIN pg_rewrite r ON r.ev_class = v.oid AND r.ev_type = '1'
    WHERE v.oid = view_oid AND v.relkind = 'v' AND v.relpersistence <> 't'
        AND NOT EXISTS (SELECT FROM pg_options_to_table(v.reloptions)
            WHERE CASE option_name WHEN 'security_invoker' THEN option_value::bool END)
        AND EXISTS (
            SELECT FROM (SELECT v.relacl UNION ALL SELECT attacl FROM pg_attribute WHERE attrelid = v.oid) granted (acl),
                aclexplode(nullif(acl, '{}'))
            WHERE grantee <> v.relowner);
    IF NOT FOUND OR EXISTS (
        SELECT FROM pg_depend d, shoal.get_owning_object(d.refclassid, d.refobjid) o
        WHERE (d.classid, d.objid) = ('pg_rewrite'::regclass, rule.oid) AND o.object <> view_oid
            AND NOT CASE d.refclassid WHEN 'pg_class'::regclass
                THEN o.object IN (SELECT relation::oid FROM shoal.managed_table)
                ELSE coalesce(shoal.is_on_workers(o.class, o.object), false) END)
    THEN
        RETURN NULL;
    END IF;
    -- Without subqueries in FROM and WITH, the first join tree is that of the outermost query, and follows its range table.
    range_table := split_part(rule.ev_action::text, ' :jointree ', 1);
    tables := ARRAY(SELECT m[1]::oid FROM regexp_matches(range_table, ':rtekind 0 :relid (\d+)', 'g') m WHERE m[1]::oid <> view_oid);
    distributed := ARRAY(SELECT t FROM unnest(tables) t WHERE shoal.is_distributed(t));
    -- Without any subquery, every target entry and clause is one of the outermost query.
    IF cardinality(distributed) = 1 AND strpos(range_table, ':hasSubLinks false ') > 0 AND regexp_count(rule.ev_action::text, '\{QUERY ') = 1 THEN
        SELECT ':tleSortGroupRef ' || substring(rule.ev_action::text
            FROM format(':ressortgroupref ([1-9]\d*) :resorigtbl %s :resorigcol %s ', distributed[1], key_number)) || ' '
        INTO key_reference FROM shoal.managed_table WHERE relation = distributed[1]::regclass;
    END IF;
    RETURN CASE WHEN range_table ~ ':hasWindowFuncs false .* :hasDistinctOn false .* :cteList <> '
        AND (rule.ev_action::text ~ (':groupClause \([^)]*' || key_reference)
            OR range_table !~ ':hasAggs true ' AND rule.ev_action::text !~ ':(groupClause|havingQual) [^<]')
        AND (rule.ev_action::text ~ (':distinctClause \([^)]*' || key_reference) OR rule.ev_action::text !~ ':distinctClause [^<]')
        AND range_table !~ ':rtekind 1 |:jointype [^01] '
        AND (range_table !~ ':jointype 1 ' OR distributed = tables[1:1])
        AND rule.ev_action::text !~ ':(groupingSets|limitOffset|limitCount|setOperations|rowMarks) [^<]'
        AND NOT EXISTS (SELECT FROM regexp_matches(substr(rule.ev_action::text, length(range_table)), ':relid (\d+)', 'g') m
            WHERE shoal.is_distributed(m[1]::oid))
        AND (SELECT count(DISTINCT (colocation_id, relnamespace)) = 1
            FROM shoal.managed_table JOIN pg_class c ON c.oid = relation WHERE c.oid = ANY (distributed))
        THEN distributed[1] END;
END $$;

-- The view's query, in which the tables of schema_oid have no schema name.
CREATE OR REPLACE FUNCTION shoal.get_unqualified_view_definition(view_oid oid, schema_oid oid) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM set_config('search_path', schema_oid::regnamespace || ', pg_temp', true);
    RETURN pg_catalog.pg_get_viewdef(view_oid);
END $$;

-- The version leaves out the query's text, since a copy follows the renaming of what it reads by itself.
CREATE OR REPLACE FUNCTION shoal.list_shard_view_dependents(table_oid oid) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT jsonb_build_object('owning_key', table_oid, 'phase', 'BEHAVIOR', 'key', 'view:' || v.oid,
        'version', md5(concat_ws(' ', ev_action, v.relname, v.reloptions, v.relowner, n.nspname, n.nspacl, n.nspowner, columns, acl)),
        'apply', shoal.template('SELECT shoal.create_shard_view({schema_text}, %L, %L, %L, %L, %L, %L, %L, %L)',
            t.relnamespace::regnamespace::text, n.nspname, v.relname, columns, array_to_string(v.reloptions, ', '),
            shoal.get_unqualified_view_definition(v.oid, t.relnamespace), v.relowner::regrole::text, grants::text),
        'undo', shoal.template('SELECT shoal.drop_shard_view({schema_text}, %L, %L)', n.nspname, v.relname))
    FROM pg_class t, pg_rewrite r
    JOIN pg_class v ON v.oid = r.ev_class
    JOIN pg_namespace n ON n.oid = v.relnamespace
    CROSS JOIN LATERAL (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = v.oid) a (columns)
    CROSS JOIN LATERAL (
        SELECT array_agg(concat(privilege_type, target, ' ON %1$s TO ', replace(shoal.role_name(grantee), '%', '%%')) ORDER BY target, grantee, privilege_type),
            string_agg(concat(privilege_type, target, grantee), ' ' ORDER BY target, grantee, privilege_type)
        FROM (SELECT '', v.relacl UNION ALL SELECT replace(format(' (%I)', attname), '%', '%%'), attacl FROM pg_attribute WHERE attrelid = v.oid)
            granted (target, acl), aclexplode(nullif(acl, '{}'))
        WHERE privilege_type IN ('SELECT', 'INSERT', 'UPDATE', 'DELETE')) g (grants, acl)
    WHERE t.oid = table_oid AND r.ev_type = '1'
        AND r.oid IN (SELECT objid FROM pg_depend
            WHERE (refclassid, refobjid, classid) = ('pg_class'::regclass, table_oid, 'pg_rewrite'::regclass))
        AND shoal.get_shard_view_table(v.oid) = table_oid;
END $$;

-- The tables to describe again after a change to these views or schemas.
CREATE OR REPLACE FUNCTION shoal.list_shard_view_tables(changed shoal.object_address[]) RETURNS SETOF shoal.object_address
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT 'pg_class'::regclass::oid, table_oid
    FROM (
        SELECT shoal.get_shard_view_table(c.object) FROM unnest(changed) c WHERE c.class = 'pg_class'::regclass
        UNION SELECT shoal.get_shard_view_table(objid) FROM unnest(changed) c, pg_depend
        WHERE c.class = 'pg_namespace'::regclass AND (refclassid, refobjid, classid) = (c.class, c.object, 'pg_class'::regclass)
    ) found (table_oid)
    WHERE table_oid IS NOT NULL;
END $$;
