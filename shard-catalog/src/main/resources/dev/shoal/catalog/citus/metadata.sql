-- Citus's metadata tables, as its client libraries read them.

CREATE OR REPLACE FUNCTION shoal.citus_version() RETURNS text
LANGUAGE sql STABLE RETURN 'Shoal, with the interface of Citus 15.0.0, on ' || version();
COMMENT ON FUNCTION shoal.citus_version IS 'Names Shoal, and the version of Citus whose interface it has';

CREATE OR REPLACE FUNCTION shoal.citus_is_coordinator() RETURNS bool
LANGUAGE sql STABLE RETURN true;
COMMENT ON FUNCTION shoal.citus_is_coordinator IS 'True, since every router acts as the coordinator';

-- Citus identifies a distribution column by the text of a parser node. Only its column number has a meaning here.
CREATE OR REPLACE FUNCTION shoal.format_column_reference(column_number int2) RETURNS text
LANGUAGE sql IMMUTABLE STRICT RETURN '{VAR :varno 1 :varattno ' || column_number::text || '}';

CREATE OR REPLACE FUNCTION shoal.column_name_to_column(table_name regclass, column_name text) RETURNS text
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT shoal.format_column_reference(shoal.column_number(c, column_name)) FROM pg_class c WHERE oid = table_name
$$;
COMMENT ON FUNCTION shoal.column_name_to_column IS 'The partkey value of pg_dist_partition for a column';

CREATE OR REPLACE FUNCTION shoal.column_to_column_name(table_name regclass, column_var_text text) RETURNS text
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT attname::text FROM pg_attribute
    WHERE (attrelid, attnum) = (table_name::oid, substring(column_var_text FROM ':varattno (\d+)')::int2)
$$;
COMMENT ON FUNCTION shoal.column_to_column_name IS 'The column that a partkey value of pg_dist_partition names';

CREATE OR REPLACE VIEW shoal.pg_dist_partition AS
SELECT relation AS logicalrelid, CASE WHEN key_number IS NULL THEN 'n' ELSE 'h' END::"char" AS partmethod,
    shoal.format_column_reference(key_number) AS partkey, coalesce(colocation_id, 0) AS colocationid,
    CASE WHEN colocation_id IS NULL THEN 't' ELSE 's' END::"char" AS repmodel, false AS autoconverted
FROM shoal.managed_table;
COMMENT ON VIEW shoal.pg_dist_partition IS 'The distributed and reference tables, with their distribution columns';

-- Group 0 is that of the reference tables.
CREATE OR REPLACE VIEW shoal.pg_dist_colocation AS
SELECT DISTINCT ON (p.colocationid) p.colocationid, coalesce(c.shard_count, 1) AS shardcount,
    CASE WHEN c.id IS NULL THEN -1 ELSE 1 END AS replicationfactor,
    coalesce(a.atttypid, 0) AS distributioncolumntype, coalesce(a.attcollation, 0) AS distributioncolumncollation
FROM shoal.pg_dist_partition p
LEFT JOIN shoal.colocation c ON c.id = p.colocationid
LEFT JOIN pg_attribute a ON a.attrelid = p.logicalrelid AND shoal.format_column_reference(a.attnum) = p.partkey
ORDER BY p.colocationid, p.logicalrelid;
COMMENT ON VIEW shoal.pg_dist_colocation IS 'The co-location groups';

CREATE OR REPLACE VIEW shoal.pg_dist_rebalance_strategy AS
SELECT * FROM (VALUES ('by_shard_count'::name, false), ('by_disk_size', true)) strategy (name, default_strategy);
COMMENT ON VIEW shoal.pg_dist_rebalance_strategy IS 'The values of the argument rebalance_strategy';

GRANT SELECT ON shoal.pg_dist_partition, shoal.pg_dist_colocation, shoal.pg_dist_rebalance_strategy TO PUBLIC;

CREATE OR REPLACE FUNCTION shoal.citus_remote_connection_stats()
RETURNS TABLE (hostname text, port int, database_name text, connection_count_to_node int)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT n.host, n.port, current_database()::text, count(*)::int
    FROM shoal.citus_stat_activity a JOIN shoal.node n ON n.id = a.nodeid
    WHERE a.usesysid IS NOT NULL AND a.leader_pid IS NULL GROUP BY n.id ORDER BY n.id
$$;
COMMENT ON FUNCTION shoal.citus_remote_connection_stats IS 'The number of connections to this database on each worker';
