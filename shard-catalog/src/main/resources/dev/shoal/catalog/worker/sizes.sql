-- For each table and index by name: pg_relation_size, pg_table_size and pg_total_relation_size.
CREATE OR REPLACE FUNCTION shoal.relation_sizes() RETURNS jsonb
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT jsonb_object_agg(format('%I.%I', n.nspname, c.relname),
        ARRAY[pg_relation_size(c.oid), pg_table_size(c.oid), pg_total_relation_size(c.oid)])
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'i') AND c.oid >= 16384 AND c.relpersistence <> 't' AND n.nspname <> 'pg_toast'
$$;
