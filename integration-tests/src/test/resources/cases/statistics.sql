-- Sizes and estimates describe the distributed table, not its empty shell table.
CREATE TABLE item (id int PRIMARY KEY, category int, note text, tags int[]);
CREATE TABLE tenant_item (tenant int, id int);
CREATE TABLE empty_item (id int PRIMARY KEY);
CREATE TABLE local_item (id int);
SELECT create_distributed_table('item', 'id', shard_count => 4);
SELECT create_distributed_table('tenant_item', 'tenant', shard_count => 4);
SELECT create_distributed_table('empty_item', 'id', shard_count => 4);
INSERT INTO item SELECT g, g % 7, CASE WHEN g % 4 = 0 THEN 'a "b"' END, ARRAY[g % 2] FROM generate_series(1, 8000) g;
INSERT INTO tenant_item SELECT g % 20, g FROM generate_series(1, 2000) g;
INSERT INTO local_item SELECT generate_series(1, 100);
SELECT reltuples FROM pg_class WHERE oid = 'empty_item'::regclass;
ANALYZE item, tenant_item, local_item;

SELECT pg_relation_size('item') BETWEEN 400000 AND 700000 AS heap, pg_indexes_size('item') > 150000 AS indexes,
    pg_catalog.pg_total_relation_size('item') = pg_table_size('item') + pg_indexes_size('item') AS total,
    pg_relation_size('item_pkey', 'main') > 150000 AS index, pg_relation_size('local_item') AS local;
-- fails
SELECT pg_relation_size('item', 'no such fork');
SELECT pg_relation_size(NULL), pg_relation_size(1::oid), pg_database_size(current_database()) > 0;
SELECT count(*), pg_relation_size('item') > 400000 FROM item;
SELECT c.relname, c.reltuples, c.relpages > 5, pg_relation_size(c.oid) > 100000
FROM pg_catalog.pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = current_schema AND relkind = 'r';

SELECT tablename, attname, n_distinct, round(null_frac::numeric, 2) FROM pg_stats WHERE schemaname = current_schema;
SELECT most_common_vals::text, round(most_common_freqs[1]::numeric, 2) FROM pg_stats
WHERE schemaname = current_schema AND attname = 'note';
SELECT relname, n_live_tup >= 2000, last_analyze IS NOT NULL, analyze_count FROM pg_stat_user_tables
WHERE schemaname = current_schema;
SELECT indexrelname, idx_scan >= 0 FROM pg_stat_user_indexes WHERE schemaname = current_schema;

-- Each statement sees the present size.
BEGIN;
SELECT pg_relation_size('empty_item');
INSERT INTO empty_item VALUES (1);
SELECT pg_relation_size('empty_item');
ROLLBACK;

-- Views and routines see the same figures as a query.
CREATE VIEW table_size AS SELECT relname, pg_total_relation_size(oid) AS bytes FROM pg_class
WHERE relnamespace = current_schema::regnamespace AND relkind = 'r';
CREATE VIEW large_table AS SELECT relname FROM table_size WHERE bytes > 400000;
CREATE VIEW row_estimate AS SELECT relname, reltuples FROM pg_class WHERE relnamespace = current_schema::regnamespace AND relkind = 'r';
CREATE VIEW live_row AS SELECT relname, n_live_tup FROM pg_stat_user_tables WHERE schemaname = current_schema;
SELECT * FROM large_table;
SELECT * FROM row_estimate WHERE relname <> 'empty_item';
SELECT n_live_tup >= 8000 FROM live_row WHERE relname = 'item';
CREATE FUNCTION get_size(relation regclass) RETURNS bigint LANGUAGE sql RETURN pg_table_size(relation);
CREATE FUNCTION estimate_rows(relation regclass) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT reltuples FROM pg_class WHERE oid = relation);
END $$;
CREATE FUNCTION count_large_tables() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    bytes bigint := pg_relation_size('item');
BEGIN
    RETURN (SELECT count(*) FROM large_table WHERE bytes > 400000);
END $$;
SELECT get_size('item') > 400000, estimate_rows('item'), count_large_tables();
SELECT relname, estimate_rows(oid) FROM pg_class WHERE relnamespace = current_schema::regnamespace AND relname IN ('item', 'local_item');
DO $$ BEGIN ASSERT pg_relation_size('item') > 400000; END $$;

-- Names are resolved by their position in the syntax tree.
WITH pg_stats AS (SELECT 1 AS own) SELECT own FROM pg_stats;
SELECT pg_catalog.pg_class.reltuples FROM ONLY pg_catalog.pg_class WHERE oid = 'item'::regclass;
SELECT 1 AS one, pg_stats FROM (SELECT 2) AS renamed (pg_stats);
SELECT tgname FROM pg_class c, pg_trigger t WHERE c.oid = 'item'::regclass AND t.tgrelid = c.oid;
BEGIN;
DECLARE sizes CURSOR FOR SELECT pg_relation_size('item') > 400000;
FETCH sizes;
COMMIT;
-- refused
CREATE MATERIALIZED VIEW stored_size AS SELECT pg_relation_size('item');
