-- What the planner derives about partitioning, scopes and volatility, at its edges.

-- After a repartition by a numeric column, IN over an integer key is not co-located: the types hash differently.
CREATE TABLE a (id int, n numeric);
CREATE TABLE b (id int, n numeric);
CREATE TABLE c (id int);
SELECT create_distributed_table('a', 'id');
SELECT create_distributed_table('b', 'id');
SELECT create_distributed_table('c', 'id');
INSERT INTO a SELECT g, g FROM generate_series(1, 1000) g;
INSERT INTO b SELECT g, g FROM generate_series(1, 1000) g;
INSERT INTO c SELECT g FROM generate_series(1, 1000) g;
SELECT count(*) FROM a JOIN b ON a.n = b.n WHERE a.n IN (SELECT id FROM c);

-- A partial aggregate without grouping keys returns a row for empty input, so it cannot go below an outer join.
CREATE TABLE r (id int PRIMARY KEY);
SELECT create_reference_table('r');
INSERT INTO r VALUES (1), (2);
SELECT r.id, count(*) FROM r LEFT JOIN a ON a.n > 5000 GROUP BY r.id;

-- A column position with leading zeros is still a position.
SELECT id, -n FROM a ORDER BY 0000000002 LIMIT 4;

-- An aggregate inside a subquery belongs to the outer query when its arguments use only outer columns.

CREATE TABLE parcel (id int, weight int);
SELECT create_distributed_table('parcel', 'id');
INSERT INTO parcel SELECT g, g * 3 FROM generate_series(1, 40) g;

SELECT (SELECT sum((SELECT lookup.weight FROM parcel lookup WHERE lookup.id = p.id))) AS total FROM parcel p;
SELECT (SELECT count((SELECT lookup.weight FROM parcel lookup WHERE lookup.id = p.id)) FILTER (WHERE p.id > 30)) AS total
FROM parcel p;

-- PostgreSQL never evaluates a subquery column that the outer query does not use.

CREATE TABLE shipment (depot int, crates int);
SELECT create_distributed_table('shipment', 'depot');
INSERT INTO shipment SELECT g % 4, g FROM generate_series(1, 12) g;

SELECT depot FROM (
    WITH snapshot AS MATERIALIZED (SELECT depot, crates FROM shipment)
    SELECT s.depot, (SELECT crates FROM snapshot WHERE snapshot.depot = s.depot) AS unused FROM shipment s) listing;

-- Checks SELECT statements that identify rows by comparing ctid values.
CREATE TABLE subscriber (k int, email text);
SELECT create_distributed_table('subscriber', 'k', shard_count => 4);
INSERT INTO subscriber SELECT g, 'e' || g % 5 FROM generate_series(1, 20) g;
-- may-refuse
SELECT count(*) FROM subscriber WHERE ctid IN (SELECT min(ctid) FROM subscriber GROUP BY email);
-- may-refuse
SELECT count(*) FROM subscriber a JOIN subscriber b ON a.email = b.email AND a.ctid < b.ctid;

-- Checks an optimistic update of a reference row by the xmin that a join with a distributed table returned.
CREATE TABLE plan (id int PRIMARY KEY, name text);
SELECT create_reference_table('plan');
CREATE TABLE account (k int, plan_id int);
SELECT create_distributed_table('account', 'k', shard_count => 4);
INSERT INTO plan VALUES (1, 'free');
INSERT INTO account VALUES (3, 1);
CREATE TABLE loaded AS SELECT p.xmin::text AS version FROM account a JOIN plan p ON p.id = a.plan_id WHERE a.k = 3;
UPDATE plan SET name = 'basic' WHERE id = 1 AND xmin::text = (SELECT version FROM loaded);

-- Checks the row count of TABLESAMPLE system_rows.
CREATE EXTENSION IF NOT EXISTS tsm_system_rows SCHEMA public;
CREATE TABLE event (k int);
SELECT create_distributed_table('event', 'k', shard_count => 4);
INSERT INTO event SELECT generate_series(1, 200);
-- may-refuse
SELECT count(*) FROM event TABLESAMPLE system_rows(10);

-- Partial variances of numeric values keep PostgreSQL's full precision and range.
CREATE TABLE reading (id int, value numeric);
SELECT create_distributed_table('reading', 'id');
INSERT INTO reading SELECT g, g * 7e-9000 FROM generate_series(1, 9) g;
SELECT md5(stddev_pop(value)::text) FROM reading;
TRUNCATE reading;
INSERT INTO reading SELECT g, 4e70000 + g FROM generate_series(1, 9) g;
SELECT variance(value) FROM reading;

-- Whole rows, names and scopes in generated SQL.
CREATE TABLE part (id int, kind text, at date) PARTITION BY LIST (kind);
CREATE TABLE part_x PARTITION OF part FOR VALUES IN ('x');
CREATE TABLE part_rest PARTITION OF part DEFAULT;
SELECT create_distributed_table('part', 'id', shard_count => 3);
INSERT INTO part SELECT g, (ARRAY['x', 'now', 'y'])[g % 3 + 1], date '2024-01-01' + g FROM generate_series(1, 12) g;
SELECT part.tableoid::regclass, count(*) FROM part JOIN a ON a.n = part.id + 1 GROUP BY 1 ORDER BY 2, 1;
SELECT json_agg(t ORDER BY id) FROM (SELECT id, kind AS "Kind" FROM part WHERE id < 4) t;
SELECT r.id, row_to_json(t), t IS NULL FROM r LEFT JOIN (SELECT id, at FROM part WHERE id > 1) t USING (id) ORDER BY 1;
SELECT to_jsonb(p) FROM a JOIN part p ON p.id = a.n::int + 9 ORDER BY p.id;
SELECT count(*) FROM part WHERE kind = 'now' AND at < 'now' AND at < 'tomorrow';
SELECT id::integer + 1, kind::varchar, count(*) FROM part GROUP BY id::int4 + 1, kind::character varying ORDER BY 1;
SELECT lower(kind::text), count(*) FROM part GROUP BY pg_catalog.lower(kind) ORDER BY 1;
SELECT (SELECT count(*) + max(part.id) FROM r), 1 FROM part;
SELECT 5 AS five, id FROM part ORDER BY five, id LIMIT 2;
SELECT x FROM (SELECT id AS x, -5 AS z FROM part) s ORDER BY z, x FETCH FIRST 2 ROWS WITH TIES;
SELECT count(*) FROM part WHERE EXISTS (SELECT DISTINCT ON (n) id FROM a WHERE n > 999 ORDER BY n, id);
WITH unread AS (SELECT * FROM part) SELECT n FROM a WHERE id = 1;
SELECT k, v FROM part, jsonb_each_text(jsonb_build_object(kind, id)) AS e (k, v) WHERE id < 4 ORDER BY 2;
SELECT id, x FROM part, json_to_record(json_build_object('x', id * 2)) AS j (x int) WHERE id < 4 ORDER BY 1;
SELECT id, o FROM r, unnest(ARRAY(SELECT kind FROM part ORDER BY id LIMIT 2)) WITH ORDINALITY u (k, o) ORDER BY 1, 2;
SELECT char 'abc', bit '101', interval '1' day, interval(0) '1.5 s' FROM part ORDER BY id LIMIT 1;
SELECT r.id FROM r FULL JOIN part ON part.id < r.id WHERE r.id = 2 ORDER BY 1;
SELECT setseed(0.25);
CREATE TABLE first_order AS SELECT array_agg(id) AS ids FROM (SELECT id FROM part ORDER BY random()) shuffled;
SELECT setseed(0.25);
SELECT ids = (SELECT array_agg(id) FROM (SELECT id FROM part ORDER BY random()) shuffled) FROM first_order;

-- xid cannot be sorted and bit cannot be hashed, so no task can group by the keys of both sets.
CREATE TABLE mixed_keys (id int, unhashable bit(2), unsortable xid);
SELECT create_distributed_table('mixed_keys', 'id');
INSERT INTO mixed_keys VALUES (1, b'00', '1'), (2, b'01', '1'), (3, b'00', '2');
SELECT unhashable, unsortable, count(*) FROM mixed_keys GROUP BY GROUPING SETS (unhashable, unsortable);

-- UNBOUNDED in a window frame is a keyword, even if a parameter has that name.
CREATE FUNCTION sum_frames(unbounded int) RETURNS TABLE (id int, total bigint) LANGUAGE sql AS $$
  SELECT id, sum(id) OVER (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) + unbounded FROM mixed_keys $$;
SELECT * FROM sum_frames(1) ORDER BY 1;

-- A broadcast that is too large for a parallel plan, also under a row lock and in a READ ONLY transaction.
CREATE TABLE wide_rows (id int PRIMARY KEY, other_id int, payload text);
SELECT create_distributed_table('wide_rows', 'id');
INSERT INTO wide_rows SELECT i, 1 + i % 7, repeat(md5(i::text), 100) FROM generate_series(1, 1500) i;
CREATE TABLE local_rows AS SELECT * FROM wide_rows;
SELECT w.id FROM wide_rows w JOIN local_rows l ON l.payload = w.payload WHERE w.id < 5 ORDER BY 1 FOR UPDATE OF w;
BEGIN READ ONLY;
SELECT count(*) FROM wide_rows w JOIN local_rows l ON l.payload = w.payload;
SELECT count(*) FROM wide_rows w RIGHT JOIN local_rows l ON l.payload = w.payload AND l.id < w.other_id;
COMMIT;
