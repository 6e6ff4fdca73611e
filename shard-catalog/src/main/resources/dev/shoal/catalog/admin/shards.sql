-- Must agree with KeyFamily.
CREATE OR REPLACE FUNCTION shoal.hash_of(table_name regclass, distribution_value text) RETURNS int
LANGUAGE plpgsql STABLE AS $$
DECLARE
    key record;
    hash int;
BEGIN
    SELECT m.colocation_id, format_type(a.atttypid, a.atttypmod) AS type, t.typtype = 'e' AS is_enum INTO key
    FROM shoal.managed_table m
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (m.relation::oid, m.key_number)
    JOIN pg_type t ON t.oid = (shoal.base_type(a.atttypid, -1)).base
    WHERE m.relation = table_name;
    IF NOT FOUND THEN
        RAISE invalid_parameter_value USING MESSAGE = format('table %s has no distribution column', table_name);
    END IF;
    EXECUTE format('SELECT (hash_array(ARRAY[$1::%s%s])::int8 - 31)::bit(32)::int4',
        key.type, CASE WHEN key.is_enum THEN '::text' END) INTO hash USING distribution_value;
    RETURN CASE WHEN distribution_value IS NULL THEN -2147483648 ELSE hash END;
END $$;

CREATE OR REPLACE FUNCTION shoal.get_shard_id_for_distribution_column(table_name regclass, distribution_value text DEFAULT NULL)
RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
    hash int := shoal.hash_of(table_name, distribution_value);
BEGIN
    RETURN (SELECT s.id FROM shoal.shard s JOIN shoal.shard_group g ON g.id = s.group_id
        WHERE s.relation = table_name AND hash BETWEEN g.min_hash AND g.max_hash);
END $$;

CREATE OR REPLACE FUNCTION shoal.get_shard_id_for_distribution_column(table_name regclass, distribution_value anyelement)
RETURNS bigint
LANGUAGE sql STABLE AS $$ SELECT shoal.get_shard_id_for_distribution_column(table_name, shoal.to_text(distribution_value)) $$;
COMMENT ON FUNCTION shoal.get_shard_id_for_distribution_column(regclass, text) IS 'The shard that holds a key';
COMMENT ON FUNCTION shoal.get_shard_id_for_distribution_column(regclass, anyelement) IS 'The shard that holds a key';

CREATE OR REPLACE VIEW shoal.citus_shards AS
SELECT p.table_name, p.shardid, p.shard_name, p.citus_table_type, p.colocation_id, n.host AS nodename,
    n.port AS nodeport, ((SELECT shoal.shard_sizes()) -> (n.id || ':' || p.shard_name) ->> 2)::bigint AS shard_size
FROM (
    SELECT s.relation, s.id, format('%I.%I', shoal.shard_schema(g.id, ns.nspname), c.relname), 'distributed',
        g.colocation_id, g.node_id
    FROM shoal.shard s JOIN shoal.shard_group g ON g.id = s.group_id
    JOIN pg_class c ON c.oid = s.relation JOIN pg_namespace ns ON ns.oid = c.relnamespace
    UNION ALL
    SELECT m.relation, NULL, shoal.qualified(c.relnamespace, c.relname), 'reference', NULL, n.id
    FROM shoal.managed_table m JOIN pg_class c ON c.oid = m.relation CROSS JOIN shoal.node n
    WHERE m.colocation_id IS NULL
) p (table_name, shardid, shard_name, citus_table_type, colocation_id, node_id)
JOIN shoal.node n ON n.id = p.node_id
ORDER BY p.table_name::text, p.shardid, n.id;
COMMENT ON VIEW shoal.citus_shards IS 'Every shard and copy, and where it is';

CREATE OR REPLACE VIEW shoal.citus_tables AS
SELECT m.relation AS table_name,
    CASE WHEN m.colocation_id IS NULL THEN 'reference' ELSE 'distributed' END AS citus_table_type,
    coalesce(k.attname::text, '<none>') AS distribution_column, m.colocation_id,
    pg_size_pretty(z.bytes) AS table_size, greatest(z.shards, 1) AS shard_count,
    pg_get_userbyid(c.relowner) AS table_owner, a.amname AS access_method
FROM shoal.managed_table m
JOIN pg_class c ON c.oid = m.relation
LEFT JOIN pg_am a ON a.oid = c.relam
LEFT JOIN pg_attribute k ON (k.attrelid, k.attnum) = (c.oid, m.key_number)
LEFT JOIN (SELECT table_name, sum(shard_size), count(shardid) FROM shoal.citus_shards GROUP BY 1) z (relation, bytes, shards)
    ON z.relation = m.relation
ORDER BY m.relation::text;
COMMENT ON VIEW shoal.citus_tables IS 'The distributed and reference tables';

GRANT SELECT ON shoal.citus_shards, shoal.citus_tables TO PUBLIC;
