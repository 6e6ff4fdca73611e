-- How a statement learns a distributed table's statistics. A lookup that finds none in a local setting fails with a request.
-- The router fetches them from the workers, stores them, and runs the statement again; see StatisticsQuery.java.

-- NULL for a relation that is neither a distributed table nor an index of one.
CREATE OR REPLACE FUNCTION shoal.get_statistics(kind text, relation_oid oid) RETURNS jsonb
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    stored text;
    start int;
BEGIN
    IF relation_oid < 16384
        OR NOT shoal.is_distributed(coalesce((SELECT indrelid FROM pg_index WHERE indexrelid = relation_oid), relation_oid))
    THEN
        RETURN NULL;
    END IF;
    -- One line for each relation, so that a lookup parses only its own.
    stored := current_setting('shoal.statistics_' || kind, true);
    start := strpos(stored, format(E'\n%s ', relation_oid));
    IF coalesce(start, 0) = 0 THEN
        RAISE assert_failure USING MESSAGE = format('the %s statistics of %s are on the workers', kind, relation_oid::regclass),
            CONSTRAINT = 'shoal_statistics', DETAIL = kind || ' ' || relation_oid;
    END IF;
    RETURN split_part(substr(stored, start + length(relation_oid::text) + 2), E'\n', 1);
END $$;

-- The shards to ask about one relation or, given NULL, about all. Column statistics are estimates, so a few shards do.
CREATE OR REPLACE FUNCTION shoal.list_statistics_sources(kind text, relation_oid oid)
RETURNS TABLE (node_id int, relations oid[], schemas name[], names name[])
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT g.node_id, array_agg(c.oid), array_agg(shoal.shard_schema(g.id, n.nspname)::name), array_agg(c.relname)
    FROM shoal.managed_table m
    CROSS JOIN LATERAL (
        SELECT m.relation::oid UNION ALL SELECT indexrelid FROM pg_index WHERE indrelid = m.relation::oid AND kind <> 'columns'
    ) r (oid)
    JOIN pg_class c ON c.oid = r.oid
    JOIN pg_namespace n ON n.oid = c.relnamespace
    CROSS JOIN LATERAL (
        SELECT * FROM shoal.shard_group WHERE colocation_id = m.colocation_id ORDER BY min_hash
        LIMIT CASE WHEN kind = 'columns' THEN CASE WHEN relation_oid IS NULL THEN 4 ELSE 64 END END) g
    WHERE relation_oid IS NULL
        OR m.relation = coalesce((SELECT indrelid FROM pg_index WHERE indexrelid = relation_oid), relation_oid)::regclass
    GROUP BY g.node_id
$$;

-- Numbers add up, except the counts of what reaches every shard alike. Of two times, the later one counts.
CREATE OR REPLACE FUNCTION shoal.merge_counters(shards jsonb[]) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT coalesce(jsonb_object_agg(key, merged), '{}') FROM (
        SELECT key, CASE WHEN key LIKE 'last\_%' THEN to_jsonb(max(CASE WHEN key LIKE 'last\_%' THEN value::timestamptz END))
            WHEN key LIKE '%\_count' THEN to_jsonb(max(CASE WHEN key NOT LIKE 'last\_%' THEN value::numeric END))
            ELSE to_jsonb(sum(CASE WHEN key NOT LIKE 'last\_%' THEN value::numeric END)) END
        FROM unnest(shards) shard, jsonb_each_text(nullif(shard, 'null')) GROUP BY key) counters (key, merged)
$$;

-- Shards share no value of the distribution column, and are otherwise taken as samples of the table. A negative
-- n_distinct is a fraction of the rows; a shard reports one also for a few values, if it has few rows.
CREATE OR REPLACE FUNCTION shoal.merge_column_statistics(table_oid oid, shards jsonb[]) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    WITH sample AS (
        SELECT s.*, entry, row_count / sum(row_count) OVER (PARTITION BY attname, inherited) AS weight,
            CASE WHEN n_distinct < 0 THEN -n_distinct * row_count ELSE n_distinct END AS distinct_count
        FROM unnest(shards) shard, jsonb_array_elements(nullif(shard, 'null')) entry, jsonb_to_record(entry) s (
            attname name, inherited bool, row_count float8, null_frac float8, avg_width float8, n_distinct float8,
            correlation float8, common_values text, common_freqs text)),
    common AS (
        SELECT attname, inherited, (array_agg(value ORDER BY frequency DESC, value))[:100]::text AS most_common_vals,
            (array_agg(frequency::float4 ORDER BY frequency DESC, value))[:100]::text AS most_common_freqs,
            sum(frequency) AS coverage, count(*) AS value_count
        FROM (
            SELECT attname, inherited, value, sum(frequency * weight)
            FROM sample, unnest(common_values::text[], common_freqs::float8[]) v (value, frequency)
            -- Arrays of some types, such as box, have another delimiter.
            WHERE cardinality(common_values::text[]) = cardinality(common_freqs::float8[])
            GROUP BY 1, 2, 3) v (attname, inherited, value, frequency)
        GROUP BY 1, 2),
    merged AS (
        SELECT attname, inherited, (array_agg(entry ORDER BY row_count DESC))[1] AS largest, sum(null_frac * weight) AS null_frac,
            round(sum(avg_width * weight)) AS avg_width, sum(correlation * weight) AS correlation, sum(row_count) AS row_count,
            sum(distinct_count) AS disjoint_count, max(distinct_count) AS max_count, bool_and(n_distinct < 0) AS grows,
            count(*) AS shard_count
        FROM sample GROUP BY 1, 2)
    SELECT coalesce(jsonb_agg(largest || jsonb_build_object('null_frac', null_frac, 'avg_width', avg_width,
        'correlation', correlation, 'most_common_vals', most_common_vals, 'most_common_freqs', most_common_freqs,
        'n_distinct', CASE WHEN estimate > row_count / 10 THEN -least(estimate / row_count, 1)
            ELSE round(estimate * CASE WHEN is_key THEN total_shard_count::float8 / shard_count ELSE 1 END) END)), '[]')
    FROM merged LEFT JOIN common USING (attname, inherited),
    LATERAL (
        SELECT a.attname = merged.attname, (SELECT count(*) FROM shoal.shard_group WHERE colocation_id = m.colocation_id
            -- All shards were asked, and some are empty.
            HAVING count(*) > cardinality(shards)) FROM shoal.managed_table m
        JOIN pg_attribute a ON a.attrelid = table_oid AND a.attnum = m.key_number WHERE m.relation = table_oid::regclass
    ) k (is_key, unsampled_total),
    LATERAL (SELECT coalesce(unsampled_total * shard_count / cardinality(shards), shard_count), CASE WHEN is_key THEN disjoint_count
        WHEN coverage + null_frac > 0.999 THEN greatest(value_count, max_count)
        WHEN grows THEN disjoint_count ELSE max_count END) e (total_shard_count, estimate)
$$;

-- responses are the results of shoal.describe_shards.
CREATE OR REPLACE FUNCTION shoal.store_statistics(kind text, requested oid, responses jsonb[]) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off SET extra_float_digits = 3 AS $$
    SELECT set_config('shoal.statistics_' || kind, concat(current_setting('shoal.statistics_' || kind, true),
        string_agg(format(E'\n%s %s', relation, CASE kind WHEN 'columns' THEN shoal.merge_column_statistics(relation, shards)
            ELSE shoal.merge_counters(shards) END), ''),
        -- Ends the requests for a relation that no worker knows.
        format(E'\n%s %s', requested, CASE kind WHEN 'columns' THEN '[]' ELSE '{}' END)), true)
    FROM (
        SELECT (shard ->> 'relation')::oid, array_agg(shard -> 'facts')
        FROM unnest(responses) response, jsonb_array_elements(response) shard GROUP BY 1) described (relation, shards)
$$;
