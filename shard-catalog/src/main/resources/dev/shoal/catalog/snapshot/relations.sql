-- The distributed and reference tables and the views over them, and whether each reads a shell.
CREATE OR REPLACE FUNCTION shoal.routed_relations() RETURNS TABLE (relation oid, distributed bool)
LANGUAGE plpgsql STABLE ROWS 50 SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT object, kind LIKE 'distributed%' FROM shoal.tracked_object
    WHERE class = 'pg_class'::regclass AND shoal.is_routed_kind(kind);
END $$;

-- A relation's description is the same as long as its revision is. A partitioned table's covers its partitions.
CREATE OR REPLACE FUNCTION shoal.list_relation_revisions() RETURNS TABLE (relation oid, revision text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT c.oid, concat(t.revision, pg_get_userbyid(c.relowner), CASE c.relkind WHEN 'p' THEN (
        WITH RECURSIVE member (oid) AS (
            SELECT c.oid UNION ALL SELECT inhrelid FROM pg_inherits, member WHERE inhparent = member.oid)
        SELECT sum(hashtextextended(p.revision::text, 0)) FROM member, shoal.tracked_object p
        WHERE p.class = 'pg_class'::regclass AND p.object = member.oid) END)
    FROM shoal.tracked_object t JOIN pg_class c ON c.oid = t.object
    WHERE t.class = 'pg_class'::regclass AND shoal.is_routed_kind(t.kind)
    ORDER BY c.relkind = 'v', c.oid;
END $$;

CREATE OR REPLACE FUNCTION shoal.describe_tables(relations oid[])
RETURNS TABLE (
    relation oid, schema name, name name, owner name, key name, colocation int, partitioned bool, has_triggers bool,
    has_foreign_keys bool, is_referenced bool, row_security bool, primary_key name[])
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
BEGIN
    RETURN QUERY
    SELECT c.oid, n.nspname, c.relname, pg_get_userbyid(c.relowner), k.attname, m.colocation_id, c.relkind = 'p',
        EXISTS (SELECT FROM pg_trigger t WHERE t.tgrelid = ANY (tree.members) AND NOT t.tgisinternal
            AND NOT shoal.is_own_function(t.tgfoid)),
        EXISTS (SELECT FROM pg_constraint f WHERE f.conrelid = ANY (tree.members) AND f.contype = 'f'),
        EXISTS (SELECT FROM pg_trigger t JOIN pg_constraint f ON f.oid = t.tgconstraint
            WHERE t.tgrelid = ANY (tree.members) AND f.confrelid = t.tgrelid),
        c.relrowsecurity,
        ARRAY(SELECT a.attname FROM pg_constraint p, unnest(p.conkey) WITH ORDINALITY u (number, position), pg_attribute a
            WHERE (p.conrelid, p.contype) = (c.oid, 'p') AND (a.attrelid, a.attnum) = (c.oid, u.number)
            ORDER BY u.position)
    FROM shoal.managed_table m
    JOIN pg_class c ON c.oid = m.relation
    JOIN pg_namespace n ON n.oid = c.relnamespace
    LEFT JOIN pg_attribute k ON (k.attrelid, k.attnum) = (c.oid, m.key_number)
    CROSS JOIN LATERAL (
        WITH RECURSIVE member (oid) AS (
            SELECT c.oid UNION ALL SELECT inhrelid FROM pg_inherits, member WHERE inhparent = member.oid)
        SELECT array_agg(oid) FROM member) tree (members)
    WHERE m.relation = ANY (relations::regclass[])
    ORDER BY c.oid;
END $$;

CREATE OR REPLACE FUNCTION shoal.describe_views(relations oid[])
RETURNS TABLE (
    relation oid, schema name, name name, owner name, definition text, distributed bool, security_invoker bool,
    security_barrier bool, check_option bool, redefined bool)
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3
SET standard_conforming_strings = on SET quote_all_identifiers = off SET jit = off
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
BEGIN
    RETURN QUERY
    SELECT c.oid, n.nspname, c.relname, pg_get_userbyid(c.relowner), btrim(shoal.get_view_definition(c.oid), '; '),
        r.kind = 'distributed view',
        o.invoker, o.barrier, o.checked,
        EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid)
            OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid AND ev_type <> '1')
    FROM shoal.tracked_object r
    JOIN pg_class c ON c.oid = r.object AND c.relkind = 'v'
    JOIN pg_namespace n ON n.oid = c.relnamespace
    CROSS JOIN LATERAL (
        SELECT bool_or(option_value::bool) FILTER (WHERE option_name = 'security_invoker'),
            bool_or(option_value::bool) FILTER (WHERE option_name = 'security_barrier'),
            bool_or(option_name = 'check_option')
        FROM pg_options_to_table(c.reloptions)) o (invoker, barrier, checked)
    WHERE r.class = 'pg_class'::regclass AND r.object = ANY (relations)
    ORDER BY c.oid;
END $$;

CREATE OR REPLACE FUNCTION shoal.is_own_function(function oid) RETURNS bool
LANGUAGE sql STABLE
RETURN (SELECT pronamespace = 'shoal'::regnamespace FROM pg_proc WHERE oid = function);
