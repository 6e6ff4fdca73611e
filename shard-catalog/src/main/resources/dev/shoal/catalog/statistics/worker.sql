-- The sizes and statistics of some shards or of their indexes, with the caller's privileges. kind is 'size', 'class',
-- 'activity' or 'columns'. Each result has the element of relations that it was requested under, and the facts.
CREATE OR REPLACE FUNCTION shoal.describe_shards(kind text, relations oid[], schemas name[], names name[]) RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET extra_float_digits = 3 AS $$
BEGIN
    RETURN (
        SELECT coalesce(jsonb_agg(jsonb_build_object('relation', s.relation, 'facts', CASE kind
            WHEN 'size' THEN jsonb_build_object('main', pg_relation_size(c.oid), 'fsm', pg_relation_size(c.oid, 'fsm'),
                'vm', pg_relation_size(c.oid, 'vm'), 'init', pg_relation_size(c.oid, 'init'), 'table', pg_table_size(c.oid),
                'indexes', pg_indexes_size(c.oid))
            WHEN 'class' THEN (SELECT jsonb_object_agg(key, value) FROM jsonb_each(to_jsonb(c))
                WHERE key IN ('reltuples', 'relpages', 'relallvisible', 'relallfrozen') AND value >= '0')
            WHEN 'activity' THEN (CASE WHEN c.relkind IN ('i', 'I')
                THEN (SELECT to_jsonb(i) FROM pg_stat_all_indexes i WHERE indexrelid = c.oid)
                    || (SELECT to_jsonb(i) FROM pg_statio_all_indexes i WHERE indexrelid = c.oid)
                ELSE (SELECT to_jsonb(t) FROM pg_stat_all_tables t WHERE relid = c.oid)
                    || coalesce((SELECT to_jsonb(t) FROM pg_statio_all_tables t WHERE relid = c.oid), '{}') END)
                - '{relid,indexrelid,schemaname,relname,indexrelname}'::text[]
            WHEN 'columns' THEN (
                SELECT jsonb_agg(jsonb_build_object('attname', attname, 'inherited', inherited, 'row_count', greatest(c.reltuples, 1),
                    'null_frac', null_frac, 'avg_width', avg_width, 'n_distinct', n_distinct, 'correlation', correlation,
                    'common_values', most_common_vals::text, 'common_freqs', most_common_freqs::text,
                    'histogram_bounds', histogram_bounds::text, 'most_common_elems', most_common_elems::text,
                    'most_common_elem_freqs', most_common_elem_freqs::text, 'elem_count_histogram', elem_count_histogram::text))
                FROM pg_stats WHERE schemaname = s.schema AND tablename = s.name) END)), '[]')
        FROM unnest(relations, schemas, names) s (relation, schema, name)
        JOIN pg_namespace n ON n.nspname = s.schema
        JOIN pg_class c ON c.relname = s.name AND c.relnamespace = n.oid);
END $$;
