-- An expression is not evaluated for rows that one PostgreSQL drops first.
SET citus.shard_count = 4;
CREATE TABLE part (id int PRIMARY KEY, code int, divisor int, label text, amount int);
CREATE TABLE demand (id int PRIMARY KEY, code int, part_id int);
CREATE TABLE request (code int);
SELECT create_distributed_table('part', 'id');
SELECT create_distributed_table('demand', 'id');
INSERT INTO part VALUES (1, 10, 2, '5', 3), (2, 20, 0, 'five', 2147483647), (3, 30, 5, '7', 4), (4, 20, 1, '1', 2147483647);
INSERT INTO demand SELECT g, 10 + g % 2 * 20, 1 + g % 2 * 2 FROM generate_series(1, 400) g;
INSERT INTO request VALUES (10), (30), (40);
ANALYZE part, demand, request;

-- The select list of a subquery that is broadcast, repartitioned or gathered.
CREATE VIEW ratio AS SELECT id, code, divisor, 100 / divisor AS share, label::int AS number, amount * 2 AS doubled FROM part;
SELECT sum(share), sum(number), sum(doubled) FROM demand JOIN ratio USING (code);
SELECT d.id, share FROM ratio r JOIN demand d ON d.id = r.code - 9 AND d.id < 5;
SELECT d.id, share FROM demand d LEFT JOIN ratio r ON r.code = d.code WHERE d.id < 5;
SELECT w.code, share FROM request w LEFT JOIN ratio r USING (code);
SELECT w.code, x.next FROM request w LEFT JOIN (SELECT code, share + 1 AS next FROM ratio WHERE id < 9) x USING (code);
SELECT w.code, share FROM request w LEFT JOIN (demand d LEFT JOIN ratio r ON r.id = d.id AND r.id <> 2) ON d.id * 10 = w.code * 1 OR d.id = 1;
SELECT array_agg(share ORDER BY id) FILTER (WHERE divisor <> 0) FROM ratio;
SELECT id, CASE WHEN divisor <> 0 THEN share END FROM ratio WHERE pg_catalog.pg_get_userbyid(id) <> '';
WITH shares AS (SELECT code, 100 / divisor AS share FROM part) SELECT max(share) FROM demand JOIN shares USING (code);
PREPARE scaled (int) AS
SELECT sum(CASE WHEN $1 <> 0 THEN share END) FROM demand JOIN (SELECT code, amount / $1 AS share FROM part) p USING (code);
EXECUTE scaled(0);
SELECT sum(share) FROM demand d JOIN (SELECT code, amount % 0 AS share FROM part) p ON p.code = d.code + 1;
UPDATE demand d SET part_id = share FROM ratio r WHERE r.code = d.code AND d.id < 3 RETURNING d.*;
-- fails
SELECT share FROM demand d JOIN ratio r ON r.code = d.code + 10;
-- fails
SELECT d.id FROM demand d JOIN ratio r ON r.share = d.code;

-- The conditions and aggregates of a correlated subquery.
SELECT id, (SELECT count(*) FROM part p WHERE p.code = d.code AND 100 / divisor > 1) FROM demand d WHERE id < 4;
SELECT id, (SELECT sum(amount + amount) FROM part p WHERE p.code = d.code) FROM demand d WHERE id < 4;
SELECT id, (SELECT max(id) FROM part p WHERE p.code = d.code AND label::int > 1) FROM demand d WHERE id < 4;
SELECT code, ARRAY(SELECT 100 / divisor FROM part p WHERE p.code = w.code) FROM request w;
SELECT code, s.* FROM request w, LATERAL (SELECT id FROM part p WHERE p.code = w.code AND - amount - 5 < 0 LIMIT 1) s;
SELECT w.code, sum(amount + amount) FROM request w LEFT JOIN part p USING (code) GROUP BY 1;
SELECT w.code, sum(share), count(DISTINCT share) FROM request w LEFT JOIN ratio r USING (code) GROUP BY 1;
SELECT w.code, sum(share) FROM request w LEFT JOIN ratio r USING (code) GROUP BY 1;
SELECT id, (SELECT max(share) FROM ratio r WHERE r.code = d.code) FROM demand d WHERE id < 4;

-- A FULL JOIN without an equality runs if a join above it drops one side's unmatched rows.
SELECT w.code, p.id FROM request w LEFT JOIN ((VALUES (10), (20)) v (code) FULL JOIN part p ON v.code = 10) ON w.code = v.code;

-- A costly function is called only for the rows within the limit.
CREATE FUNCTION get_share(divisor int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN 100 / divisor; END';
SELECT id, get_share(divisor) FROM part ORDER BY code, id DESC LIMIT 2;

-- An implicit cast does not see the rows that a security barrier hides.
CREATE TABLE reading (id int PRIMARY KEY, value numeric, visible bool);
SELECT create_distributed_table('reading', 'id');
INSERT INTO reading VALUES (1, 1e400, false), (2, 2, true);
CREATE VIEW visible_reading WITH (security_barrier) AS SELECT * FROM reading WHERE lower(visible::text) = 'true';
SELECT id FROM visible_reading WHERE value = 2::float8;
SELECT id FROM visible_reading WHERE id < 3 AND value > 1::float8;
UPDATE visible_reading SET value = 3 WHERE value = 2::float8 RETURNING id;
DELETE FROM visible_reading WHERE id IN (1, 2) AND value IN (3::float8, 4::float8) RETURNING id;

-- A cursor gets a subquery's own error, and only at the row that reads it.
BEGIN;
DECLARE guarded CURSOR FOR
SELECT n, CASE WHEN n > 1 THEN (SELECT sum(100 / divisor) FROM part) END FROM generate_series(1, 2) n;
FETCH guarded;
-- fails
FETCH guarded;
ROLLBACK;
