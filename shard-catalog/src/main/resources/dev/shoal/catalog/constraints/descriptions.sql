-- What GlobalConstraintLoader.java reads. A foreign key belongs to its child if that is distributed, and else to its parent.
CREATE OR REPLACE FUNCTION shoal.describe_global_keys(tables oid[])
RETURNS TABLE (
    consumer text, name name, table_oid oid, lookup_name text, column_numbers int2[], expressions text[],
    ancestors oid[], input_columns name[], is_deferrable bool, index_oid oid)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
BEGIN
    RETURN QUERY
    SELECT k.consumer, k.name, k.table_oid, k.lookup_name, c.numbers, c.expressions,
        ARRAY(SELECT relid::oid FROM pg_partition_ancestors(k.table_oid) WHERE relid <> k.table_oid),
        ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = k.table_oid AND attnum = ANY (k.input_columns) AND attnum <> k.distribution_column),
        k.timing <> 'n', k.index_oid
    FROM shoal.global_key k, LATERAL (
        SELECT array_agg(column_number ORDER BY ordinal), array_agg(expression ORDER BY ordinal)
        FROM shoal.list_index_columns(k.index_oid)) c (numbers, expressions)
    WHERE k.table_oid = ANY (tables)
    ORDER BY k.index_oid;
END $$;

-- See RoutingKey.java. The index of a partitioned table needs a lookup table with a locator in every leaf partition, and those
-- in its own schema, since a role that reads the table may lack USAGE on another.
CREATE OR REPLACE FUNCTION shoal.describe_routing_keys(tables oid[])
RETURNS TABLE (table_oid oid, column_names name[], predicate text, is_deferrable bool, lookup_names text[])
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET quote_all_identifiers = off
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
DECLARE
    i record;
BEGIN
    FOR i IN
        SELECT indexrelid, indrelid, indnkeyatts, indimmediate, indpred, relnamespace
        FROM pg_index JOIN pg_class c ON c.oid = indrelid JOIN shoal.managed_table m ON m.relation = indrelid::regclass
        WHERE indrelid = ANY (tables) AND indisunique AND indexprs IS NULL AND m.colocation_id IS NOT NULL
            AND NOT shoal.is_shard_local_index(indexrelid, m.key_number)
        ORDER BY NOT indimmediate, indpred IS NOT NULL, indnkeyatts, indexrelid
    LOOP
        SELECT array_agg(attname ORDER BY ordinal) INTO column_names
        FROM shoal.list_index_columns(i.indexrelid) JOIN pg_attribute ON (attrelid, attnum) = (i.indrelid, column_number)
        WHERE NOT EXISTS (SELECT FROM pg_collation WHERE oid = attcollation AND NOT collisdeterministic);
        CONTINUE WHEN cardinality(column_names) IS DISTINCT FROM i.indnkeyatts;
        SELECT array_agg(k.lookup_name ORDER BY k.index_oid), bool_or(k.timing <> 'n') INTO lookup_names, is_deferrable
        FROM unnest(shoal.list_partition_members(i.indexrelid)) member,
            LATERAL (SELECT g FROM shoal.global_key g WHERE g.index_oid = member OFFSET 0) leaf (key), LATERAL (SELECT (leaf.key).*) k
        WHERE shoal.has_locator(leaf.key) AND (SELECT relnamespace FROM pg_class WHERE oid = k.table_oid) = i.relnamespace;
        CONTINUE WHEN cardinality(lookup_names) IS DISTINCT FROM (
            SELECT count(*) FROM pg_class, unnest(shoal.list_partition_members(i.indrelid)) member WHERE oid = member AND relkind <> 'p');
        table_oid := i.indrelid;
        predicate := pg_get_expr(i.indpred, i.indrelid);
        RETURN NEXT;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION shoal.describe_global_foreign_keys(tables oid[])
RETURNS TABLE (
    consumer text, name name, routine_name text, on_update text, on_delete text,
    child_oid oid, child_schema name, child_name name, child_columns int2[], child_routing text,
    parent_oid oid, parent_schema name, parent_name name, parent_columns int2[], parent_routing text,
    initially_deferred bool, owning_table oid, is_deferrable bool, has_child_distribution_column bool)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
BEGIN
    RETURN QUERY
    SELECT f.consumer, f.name, f.routine_name, f.on_update::text, f.on_delete::text,
        c.oid, cn.nspname, c.relname, f.child_columns, shoal.get_child_routing(f),
        p.oid, pn.nspname, p.relname, f.parent_columns, shoal.get_parent_routing(f), f.initially_deferred, relation, f.is_deferrable,
        coalesce(f.child_distribution_column = ANY (f.child_columns), false)
    FROM unnest(tables) relation
    JOIN shoal.list_global_foreign_keys(relation) f ON relation = CASE WHEN f.child_colocation IS NULL THEN f.parent_oid ELSE f.child_oid END
    JOIN pg_class c ON c.oid = f.child_oid JOIN pg_namespace cn ON cn.oid = c.relnamespace
    JOIN pg_class p ON p.oid = f.parent_oid JOIN pg_namespace pn ON pn.oid = p.relnamespace
    ORDER BY f.constraint_oid;
END $$;

-- The names of the relations whose modification may queue entries: the tables with global constraints, and whatever
-- reaches them through foreign key actions, partitioning, views, rules or a trigger of the user's.
CREATE OR REPLACE FUNCTION shoal.list_capturing_relation_names(constrained oid[]) RETURNS SETOF name
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE edge (source, target) AS MATERIALIZED (
        SELECT confrelid, conrelid FROM pg_constraint WHERE confupdtype IN ('c', 'n', 'd') OR confdeltype IN ('c', 'n', 'd')
        UNION ALL SELECT inhparent, inhrelid FROM pg_inherits
        UNION ALL SELECT inhrelid, inhparent FROM pg_inherits
        UNION ALL SELECT ev_class, refobjid FROM pg_rewrite r JOIN pg_depend d ON (d.classid, d.objid) = (r.tableoid, r.oid)
            WHERE r.oid >= 16384 AND refclassid = 'pg_class'::regclass),
    reaching (oid) AS (
        SELECT unnest(constrained)
        UNION SELECT tgrelid FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
            WHERE NOT tgisinternal AND pronamespace <> 'shoal'::regnamespace
        UNION SELECT source FROM reaching JOIN edge ON target = reaching.oid)
    SELECT DISTINCT relname FROM reaching JOIN pg_class USING (oid);
END $$;

-- Whether this transaction may have added one of these relations to that list by way of a local table. Local relations are
-- not tracked, so nothing else would make routers read the list again.
CREATE OR REPLACE FUNCTION shoal.reaches_foreign_key_capture(relations oid[]) RETURNS bool
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    capturing oid[] := ARRAY(
        SELECT tgrelid FROM pg_depend d JOIN pg_trigger t ON (t.tableoid, t.oid) = (d.classid, d.objid)
        WHERE (d.refclassid, d.refobjid) = ('pg_proc'::regclass, 'shoal.capture_foreign_keys'::regproc));
BEGIN
    IF cardinality(capturing) = 0 THEN
        RETURN false;
    END IF;
    RETURN ARRAY(SELECT shoal.list_capturing_relation_names(capturing)) && ARRAY(
        SELECT relname FROM pg_class c WHERE oid = ANY (relations) AND EXISTS (
            SELECT FROM (SELECT c.xmin UNION ALL SELECT xmin FROM pg_trigger WHERE tgrelid = c.oid
                UNION ALL SELECT xmin FROM pg_rewrite WHERE ev_class = c.oid) written (writer)
            WHERE CASE WHEN age(writer) <= 0 THEN shoal.is_own_xid(writer) END));
END $$;
