-- A type with its domains peeled off, and the modifier that they give it.
CREATE OR REPLACE FUNCTION shoal.base_type(type oid, modifier int, OUT base oid, OUT base_modifier int)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    domain record;
BEGIN
    base := type;
    base_modifier := modifier;
    LOOP
        SELECT typbasetype, typtypmod INTO domain FROM pg_type WHERE oid = base AND typtype = 'd';
        EXIT WHEN NOT FOUND;
        base := domain.typbasetype;
        base_modifier := greatest(base_modifier, domain.typtypmod);
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION shoal.describe_columns(relations oid[])
RETURNS TABLE (
    relation oid, name name, type text, base_type text, type_oid oid, base_type_oid oid, modifier int, kind text,
    collation_name text, deterministic bool, default_expression text, identity text, generated bool, not_null bool)
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3
SET standard_conforming_strings = on SET quote_all_identifiers = off SET jit = off
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
BEGIN
    RETURN QUERY
    SELECT a.attrelid, a.attname, format_type(a.atttypid, a.atttypmod), format_type(b.oid, -1), a.atttypid, b.oid,
        CASE WHEN t.typtype = 'd' THEN (shoal.base_type(a.atttypid, a.atttypmod)).base_modifier ELSE a.atttypmod END,
        CASE WHEN b.typcategory = 'A' THEN 'ARRAY' WHEN b.typtype = 'c' THEN 'COMPOSITE'
            WHEN b.typtype = 'e' THEN 'ENUM' WHEN b.typtype IN ('r', 'm') THEN 'RANGE' ELSE 'SCALAR' END,
        CASE WHEN l.collprovider <> 'd' THEN format('%s.%I', l.collnamespace::regnamespace, l.collname) END,
        coalesce(l.collisdeterministic, true),
        CASE WHEN a.attgenerated <> '' THEN NULL
            WHEN a.attidentity <> '' THEN (
                SELECT format('nextval(%L::regclass)', s.objid::regclass) FROM pg_depend s
                -- From version 17 a partition uses the sequence of its topmost parent.
                JOIN pg_attribute o ON o.attrelid = s.refobjid AND o.attnum = s.refobjsubid AND o.attname = a.attname
                WHERE s.refclassid = 'pg_class'::regclass AND s.refobjid IN (a.attrelid, pg_partition_root(a.attrelid))
                    AND s.classid = 'pg_class'::regclass AND s.deptype = 'i'
                ORDER BY s.refobjid <> a.attrelid LIMIT 1)
            ELSE coalesce(pg_get_expr(d.adbin, 0), pg_get_expr(t.typdefaultbin, 0)) END,
        CASE a.attidentity WHEN 'a' THEN 'ALWAYS' WHEN 'd' THEN 'BY_DEFAULT' ELSE 'NONE' END,
        a.attgenerated <> '', shoal.is_not_null(a)
    FROM pg_attribute a
    JOIN pg_type t ON t.oid = a.atttypid
    JOIN pg_type b ON b.oid = CASE WHEN t.typtype = 'd' THEN (shoal.base_type(t.oid, -1)).base ELSE t.oid END
    LEFT JOIN pg_collation l ON l.oid = a.attcollation
    LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
    WHERE a.attrelid = ANY (relations) AND a.attnum > 0 AND NOT a.attisdropped
    ORDER BY a.attrelid, a.attnum;
END $$;
