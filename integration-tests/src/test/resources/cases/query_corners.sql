-- Queries on which splitting, pruning or rewriting could go wrong.

CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad');
CREATE TYPE pair AS (x int, y text);
CREATE DOMAIN percent AS int CHECK (VALUE BETWEEN 0 AND 100);
CREATE TABLE a (k int PRIMARY KEY, v int, s text, zone text, day date, doc json, feel mood, feels mood[], both_ pair,
                share percent, word text COLLATE "en-x-icu", mail citext, price numeric(6, 2), code varchar(5));
SELECT create_distributed_table('a', 'k');
INSERT INTO a
SELECT g, nullif(g % 7, 3), 's' || g % 5, (ARRAY['UTC', 'Asia/Tokyo'])[g % 2 + 1], date '2024-01-01' + g,
       json_build_object('n', g), (enum_range(NULL::mood))[g % 3 + 1], (enum_range(NULL::mood))[1:g % 4], ROW(g % 3, 'p' || g % 2)::pair,
       g % 101, (ARRAY['b', 'A', 'a', 'B', 'é'])[g % 5 + 1], (ARRAY['ann', 'Bob', 'cy'])[g % 3 + 1], g / 8.0, 'c' || g % 9
FROM generate_series(1, 240) g;
CREATE TABLE b (k int, n int, v int);
SELECT create_distributed_table('b', 'k');
INSERT INTO b SELECT nullif(g % 300, 5), g, nullif(g % 11, 0) FROM generate_series(1, 900) g WHERE g % 300 NOT BETWEEN 20 AND 30;
CREATE TABLE c (id bigint, k int, v int);
SELECT create_distributed_table('c', 'id', shard_count => 5);
INSERT INTO c SELECT g, nullif(g * 3 % 260, 9), g % 13 FROM generate_series(1, 200) g;
CREATE TABLE r (v int PRIMARY KEY, label text, doc json);
SELECT create_reference_table('r');
INSERT INTO r SELECT g, 'r' || g % 3, json_build_array(g) FROM generate_series(2, 9) g;
CREATE TABLE l (k int PRIMARY KEY, note text);
INSERT INTO l VALUES (1, 'one'), (25, 'no b'), (500, 'no a');

-- Pruning follows equalities, but not out of the kept side of an outer join.
SELECT a.k, b.n FROM a LEFT JOIN b ON b.k = a.k AND a.k = 7 WHERE a.k < 12 ORDER BY 1, 2;
SELECT a.k, b.n FROM a LEFT JOIN b ON b.k = a.k AND b.k = 7 WHERE a.k < 12 ORDER BY 1, 2;
SELECT a.k, b.n FROM a FULL JOIN b ON b.k = a.k AND a.k = 7 AND b.k = 7 WHERE coalesce(a.k, b.k) < 9 ORDER BY 1, 2;
SELECT a.k, b.n FROM a, b WHERE a.k = 7 AND b.k = 7 ORDER BY 2;
SELECT a.k, b.n FROM a, b WHERE a.k = 7 AND b.k = 8 ORDER BY 2;
SELECT count(*) FROM a WHERE NOT k = 7 AND v = 1 OR k = 8;
SELECT count(*) FROM a WHERE k = 7 IS NOT TRUE;
SELECT count(*) FROM a WHERE v BETWEEN 0 AND k AND k = 7 OR k = 2 + 3 * 2;
SELECT count(*) FROM a WHERE k IN (1, 2) = false;
SELECT count(*) FROM a WHERE (k, v) IN ((1, 1), (9, 2), (10, 0)) OR (v, k) = (4, 11);
SELECT count(*) FROM a WHERE k = ANY ('{1,2,NULL}') OR k = ALL ('{}'::int[]);
SELECT count(*) FROM b WHERE k IS NULL OR k = NULL;
SELECT * FROM (SELECT k, n FROM b ORDER BY n LIMIT 3) t WHERE k = 7;
SELECT * FROM (SELECT k, n, rank() OVER (ORDER BY n) FROM b) t WHERE k = 7;
SELECT * FROM (SELECT k, count(*) FROM b GROUP BY k) t WHERE k = 7;
SELECT k, (SELECT count(*) FROM b) FROM a WHERE k = 7;
SELECT k FROM a WHERE k = 7 UNION ALL SELECT k FROM b WHERE k = 8;

-- Group keys are matched by meaning, not by spelling.
SELECT a.v + 1, count(*) FROM a GROUP BY V + 1 ORDER BY 1;
SELECT v + share * 2, count(*) FROM a WHERE k < 9 GROUP BY v + share, v, share ORDER BY 1;
SELECT 10 - v - share, count(*) FROM a WHERE k < 9 GROUP BY v - share, v, share ORDER BY 1;
SELECT (v) % (2), count(*) FROM a GROUP BY v % 2 ORDER BY 1;
SELECT 'x' AS tag, NULL AS nothing, s = 'x', count(*) FROM a GROUP BY 1, 2, s ORDER BY 3, 4;
SELECT unnest(feels) AS f, count(*), sum(v) FROM a GROUP BY 1 ORDER BY 1;
SELECT v, (SELECT label FROM r WHERE r.v = a.v), count(*) FROM a GROUP BY v ORDER BY 1;
SELECT v, (SELECT count(*) FROM b WHERE b.v = a.v), count(*) FROM a GROUP BY v ORDER BY 1;
SELECT (SELECT sum(a.v)) FROM a;
SELECT v, (SELECT sum(a.v)) FROM a GROUP BY v ORDER BY 1;
SELECT * FROM b WHERE n < 4 GROUP BY 1, 2, 3 ORDER BY 2;
SELECT zone, day + interval '1' day, timestamp '2024-01-01' AT TIME ZONE zone, extract(day FROM day) FROM a WHERE k < 5 GROUP BY zone, day ORDER BY day;
SELECT xmlforest(s, v)::text, count(*) FROM a WHERE k < 9 GROUP BY s, v ORDER BY 1;
SELECT r.*, count(*) FROM r JOIN a USING (v) GROUP BY r.v ORDER BY r.v;
SELECT a.k, a.doc, a.s, count(c.id) FROM c LEFT JOIN a ON a.k = c.v GROUP BY a.k ORDER BY 1;
SELECT to_json(a) ->> 's', count(*) FROM c JOIN (SELECT k, s FROM a) a ON a.k = c.v GROUP BY 1 ORDER BY 1;
SELECT l.note, count(b.n) FROM l LEFT JOIN b USING (k) GROUP BY l.k ORDER BY 1;

-- Aggregates.
SELECT s, sum(100 / v) FILTER (WHERE v <> 0), sum(DISTINCT 100 / v) FILTER (WHERE v <> 0) FROM a GROUP BY s ORDER BY 1;
SELECT v, count(DISTINCT k), sum(DISTINCT n % 5), avg(n) FROM b GROUP BY v ORDER BY 1;
SELECT v, count(DISTINCT k) FROM b GROUP BY ROLLUP (v) ORDER BY 1, 2;
SELECT max(mail), min(code), max(feel), min(feels), max(word), sum(share), avg(share), length(string_agg(s, ', ')) FROM a;
SELECT stddev(price), var_pop(price * 1e-9), stddev_pop(price * 1e12), stddev(1), variance(0.50) FROM a;
SELECT stddev(CASE k WHEN 1 THEN 'NaN' ELSE price END), var_pop(CASE k WHEN 1 THEN 'Infinity' ELSE price END) FROM a;
SELECT array_agg(k) FROM (SELECT k FROM a ORDER BY v, k DESC) t;
SELECT ARRAY(SELECT k FROM a WHERE k < 20 ORDER BY s, k);
SELECT 1 FROM a GROUP BY ();
SELECT FROM a WHERE k < 4 ORDER BY v;

-- Types and collations survive the trip.
SELECT feels, both_, doc, feel, share, price, code FROM a ORDER BY feel, k LIMIT 7;
SELECT both_, feels, count(*) FROM a GROUP BY 1, 2 ORDER BY 1, 2;
SELECT DISTINCT word FROM a ORDER BY word;
SELECT word || 'x', count(*) FROM a GROUP BY 1 ORDER BY 1;
SELECT k FROM a ORDER BY mail DESC, upper(word), k LIMIT 5;
SELECT (k, s), a.both_ FROM a ORDER BY (v, k) LIMIT 3;
SELECT b FROM b ORDER BY n LIMIT 3;
SELECT (both_).*, k FROM a ORDER BY 1 DESC, 2, k LIMIT 3;
SELECT pg_typeof(share), pg_typeof(feel), pg_typeof(code) FROM a WHERE k = 3;
SELECT tableoid::regclass, count(*) FROM a GROUP BY 1;
SELECT ctid IS NOT NULL, tableoid::regclass, * FROM b WHERE n = 7;

-- Paging.
SELECT k, unnest(feels) FROM a ORDER BY k LIMIT 9;
SELECT k FROM a ORDER BY k LIMIT 9223372036854775807 OFFSET 237;
SELECT k FROM a ORDER BY k LIMIT (SELECT count(*) / 100 FROM b) OFFSET NULL;
SELECT k FROM a ORDER BY k USING > OFFSET 2 ROWS FETCH NEXT ROW ONLY;
(SELECT k FROM a) ORDER BY v, k LIMIT 2;
SELECT count(*) FROM (SELECT FROM a LIMIT 50) t;
SELECT DISTINCT v + 1 FROM a ORDER BY v + 1 DESC LIMIT 3;
SELECT DISTINCT ON (v) k FROM a ORDER BY v, s DESC, k LIMIT 3 OFFSET 1;
SELECT DISTINCT ON (k) k, n FROM b ORDER BY k, n DESC LIMIT 5;
-- fails
SELECT k FROM a ORDER BY k LIMIT 1 OFFSET -5;
-- fails
SELECT k FROM a ORDER BY k LIMIT -1 OFFSET 5;

-- Joins.
SELECT count(*), count(a.k), count(c.id) FROM a FULL JOIN c ON c.k = a.k;
SELECT count(*), count(b.n), count(c.id) FROM b FULL JOIN c ON c.v = b.v AND c.id < 9;
SELECT k, count(*) FROM a FULL JOIN b USING (k) GROUP BY k ORDER BY 2 DESC, 1 LIMIT 4;
SELECT r.v, count(a.k) FROM r LEFT JOIN a ON a.k = r.v * 40 GROUP BY 1 ORDER BY 1;
SELECT r.v, b.n FROM r LEFT JOIN b ON b.k = r.v ORDER BY 1, 2;
SELECT count(*), count(b.n) FROM r LEFT JOIN (a JOIN b USING (k)) ON a.v = r.v AND b.n < 50;
SELECT count(*) FROM a JOIN r ON r.v = a.k JOIN b ON b.k = r.v;
SELECT count(*) FROM a LEFT JOIN c ON c.k = a.k WHERE c.v IS NULL;
SELECT count(*) FROM a LEFT JOIN c ON c.k = a.k AND a.v = 1 AND c.v > 3;
SELECT j.x, j.n FROM (b JOIN c USING (k, v)) j (x) WHERE j.x < 60 ORDER BY 1, 2;
SELECT t.x, c.id FROM b t (x, y) JOIN c ON c.v = t.y WHERE t.x = 2 ORDER BY 2;
SELECT * FROM b NATURAL JOIN c ORDER BY n, id;
SELECT count(DISTINCT x) FROM a, (SELECT random() AS x) once;
SELECT count(DISTINCT x) FROM a, random() x;
SELECT count(*) FROM a TABLESAMPLE BERNOULLI (100) JOIN c TABLESAMPLE SYSTEM (100) REPEATABLE (1) ON c.v = a.v;
SELECT count(*) FROM ONLY a JOIN ONLY (c) ON c.v = a.v;
SELECT case_query_corners.a.k FROM case_query_corners.a JOIN c ON c.id = case_query_corners.a.v WHERE a.k < 9 ORDER BY 1;
CREATE SCHEMA corners_twin;
CREATE TABLE corners_twin.a (k int, v int);
SELECT create_distributed_table('corners_twin.a', 'k');
INSERT INTO corners_twin.a VALUES (1, 2), (2, 1);
SELECT case_query_corners.a.s, corners_twin.a.* FROM case_query_corners.a, corners_twin.a WHERE corners_twin.a.v = case_query_corners.a.k ORDER BY 1;
DROP SCHEMA corners_twin CASCADE;

-- Subqueries and set operations.
SELECT k, k IN (SELECT k FROM b) FROM a WHERE k BETWEEN 18 AND 22 ORDER BY 1;
SELECT count(*) FROM a WHERE k IN (SELECT k FROM b GROUP BY k HAVING sum(v) > 20);
SELECT count(*) FROM a WHERE EXISTS (SELECT * FROM c WHERE c.k = a.k AND c.v > a.v);
SELECT count(*) FROM a WHERE EXISTS (SELECT FROM b WHERE b.k = a.k AND NOT EXISTS (SELECT FROM c WHERE c.v = b.v AND c.id = b.n));
SELECT k, (SELECT count(*) FROM c WHERE c.k = a.k), (SELECT note FROM l WHERE l.k = a.k) FROM a WHERE k < 8 ORDER BY 1;
SELECT a.k, t.* FROM a, LATERAL (SELECT count(*), max(n) FROM b WHERE b.k = a.k) t WHERE a.k BETWEEN 18 AND 22 ORDER BY 1;
SELECT v FROM r WHERE v * 100 > (SELECT sum(k) / 6 FROM a WHERE a.v = r.v) ORDER BY 1;
SELECT r.v, (SELECT count(*) FROM b WHERE b.v = r.v) FROM r WHERE label = 'r1' ORDER BY 1;
SELECT count(*) FROM a WHERE v > ALL (SELECT v FROM c WHERE id < 4) AND (k, v) NOT IN (SELECT k, v FROM c WHERE k > 0);
VALUES ((SELECT max(k) FROM a)), (1);
SELECT k, NULL FROM a WHERE k < 3 UNION ALL SELECT id, v FROM c WHERE id < 3 UNION ALL SELECT '5', '6' FROM r ORDER BY 1, 2;
SELECT k FROM a EXCEPT SELECT k FROM b ORDER BY 1 LIMIT 4;
SELECT k, count(*) FROM (SELECT k FROM a UNION ALL SELECT k FROM b) t GROUP BY k ORDER BY 2, 1 LIMIT 4;
SELECT k, count(*) FROM (SELECT k FROM a UNION ALL SELECT n FROM b) t GROUP BY k ORDER BY 2 DESC, 1 LIMIT 4;
TABLE c ORDER BY id LIMIT 2;

-- CTEs.
WITH t (x) AS (SELECT k, v FROM a), u AS (SELECT x FROM t WHERE v = 1) SELECT count(*) FROM u JOIN b ON b.k = u.x;
WITH t AS (SELECT k, random() AS x FROM a) SELECT count(*) FROM t p JOIN t q USING (k, x);
WITH t AS (SELECT k FROM a) SELECT count(*) FROM (WITH t AS (SELECT n FROM b) TABLE t) p, t WHERE p.n = t.k;
WITH unused AS (SELECT 1 / (k - k) FROM a) SELECT count(*) FROM b;
WITH RECURSIVE up (n) AS (SELECT min(k) FROM a UNION ALL SELECT n + 1 FROM up) SELECT n FROM up LIMIT 3;
WITH RECURSIVE walk (k, v) AS (SELECT k, v FROM a WHERE k = 13 UNION ALL SELECT a.k, a.v FROM a JOIN walk ON a.k = walk.v)
CYCLE k SET seen USING path SELECT k, seen FROM walk;
SELECT k, (WITH own AS (SELECT n FROM b WHERE b.k = a.k) SELECT max(n) - min(n) FROM own) FROM a WHERE k < 4 ORDER BY 1;

-- What only the coordinator can evaluate.
CREATE SEQUENCE counter;
SELECT count(DISTINCT nextval('counter')) FROM a;
SELECT k FROM a WHERE k = currval('counter');
CREATE FUNCTION note_of(int) RETURNS text LANGUAGE sql STABLE AS 'SELECT note FROM l WHERE k = $1';
SELECT k, note_of(k) FROM a WHERE note_of(k) IS NOT NULL ORDER BY 1;
SELECT count(DISTINCT now), bool_and("current_date" = now::date) FROM (SELECT now(), current_date, k FROM a) t;

-- Syntax that the parser does not know.
SELECT k, sum(v) OVER (ORDER BY k ROWS (SELECT count(*) / 100 FROM c) PRECEDING) FROM case_query_corners.a ORDER BY k LIMIT 4;
SELECT x.* FROM a, XMLTABLE('/r' PASSING xmlelement(NAME r, a.s) COLUMNS t text PATH '.') x WHERE k < 3 ORDER BY 1;
SELECT k, trim(BOTH 's' FROM s), substring(s FROM 2 FOR 1), position('1' IN s), v IS DISTINCT FROM 1 unknown FROM a ORDER BY btrim, k LIMIT 3;

-- Statements around a query.
CREATE TABLE kept AS SELECT k, price, code, share, word, price::numeric(5, 1) AS rough FROM a ORDER BY k LIMIT 5;
SELECT k, price INTO TEMP TABLE kept_too FROM a WHERE v = 1;
CREATE TABLE kept_empty AS TABLE a WITH NO DATA;
SELECT attname, format_type(atttypid, atttypmod), attcollation::regcollation FROM pg_attribute WHERE attrelid = 'kept'::regclass AND attnum > 0;
SELECT (SELECT sum(price) FROM kept), (SELECT sum(price) FROM kept_too), (SELECT count(*) FROM kept_empty);
BEGIN READ ONLY;
SELECT count(*) FROM a WHERE v > (SELECT avg(v) FROM b WHERE b.n = a.k);
DECLARE walk SCROLL CURSOR FOR SELECT k FROM a ORDER BY v, k;
FETCH LAST FROM walk;
COMMIT;
BEGIN;
SELECT a.k, c.id FROM a JOIN c ON c.v = a.k WHERE c.id < 4 ORDER BY 1 FOR UPDATE;
SELECT k FROM (SELECT k FROM a WHERE v = 1) t ORDER BY k LIMIT 2 FOR SHARE;
SELECT count(*) FROM a WHERE v > (SELECT avg(v) FROM b WHERE b.n = a.k);
COMMIT;

-- A table's row type exists on the coordinator alone.
SELECT (json_populate_record(NULL::l, doc)).k, ROW(k, v, 0)::b FROM a WHERE k = 3;
SELECT count(*) FROM a JOIN (SELECT c AS whole FROM c ORDER BY id LIMIT 9) t ON (whole).v = a.v;
SELECT v, count(b), max(to_json(b) ->> 'n'), (array_agg(b ORDER BY n))[1] FROM b GROUP BY v ORDER BY 1;
SELECT v, count(b), count(DISTINCT b) FROM b GROUP BY v ORDER BY 1;

-- Correlated subqueries that become joins, and their like that must not.
SELECT *, (SELECT count(*) + 1 FROM b WHERE b.n = c.k AND b.v > 2), (SELECT s FROM a WHERE a.k = c.k) FROM c ORDER BY id LIMIT 9;
SELECT r.v, c.id FROM r LEFT JOIN c ON c.id = r.v * 40 WHERE (SELECT count(*) FROM b WHERE b.v = c.v) < 80 ORDER BY 1;
SELECT id, (SELECT 1 FROM a WHERE a.k = c.k), (SELECT sum(10 / b.v) FROM b WHERE b.v = c.v) FROM c WHERE id > 80 ORDER BY 1 LIMIT 9;
SELECT v, (SELECT sum(10 / a.v) FROM a WHERE a.v = r.v), (SELECT max(k + r.v) FROM a WHERE a.v = r.v) FROM r ORDER BY 1;
SELECT count(*) FROM c WHERE (k, v) = (SELECT k, v FROM a WHERE a.k = c.k) OR v < ALL (SELECT v FROM a WHERE a.k = c.k);
-- fails
SELECT (SELECT n FROM b WHERE b.k = c.k) FROM c;

-- Aggregation ahead of an outer join, and its like that must wait for the join.
SELECT label, count(*), count(n), avg(n * 2), min(r.v), count(DISTINCT k % 3) FROM r LEFT JOIN b ON b.v = r.v + 4 AND n > 9 GROUP BY 1 ORDER BY 1;
SELECT g, count(*), sum(n) FILTER (WHERE k > 9) FROM generate_series(8, 12) g LEFT JOIN b ON b.n / 90 = g GROUP BY g ORDER BY count, g;
SELECT v, count(*), stddev(n) FROM r FULL JOIN b USING (v) WHERE k IS NULL OR k > 290 GROUP BY ROLLUP (v) ORDER BY 1, 2;
SELECT sum(r.v), sum(n) FROM r LEFT JOIN b ON b.v = r.v + 4;
SELECT sum(coalesce(n, 1)), count((n, k)), count(n IS NULL), count(*) FILTER (WHERE n IS NULL) FROM r LEFT JOIN b ON b.v = r.v + 4;
SELECT count(*), max(price::text) FROM r LEFT JOIN a ON a.price = r.v;

-- A whole row is one value, except in a list of values.
SELECT a.v, count(b.*), sum(n), count(DISTINCT ROW(b.*)) FROM a LEFT JOIN b USING (k) GROUP BY a.v ORDER BY 1;
SELECT a.v, count(b.*), sum(n) FROM a LEFT JOIN b USING (k) GROUP BY a.v ORDER BY 1;
SELECT n, ROW(b.*, 1), to_json(b.*), (b.*), pg_typeof(b) FROM b ORDER BY b.* DESC, n LIMIT 3;
SELECT n FROM b ORDER BY b.*, n LIMIT 3;
SELECT to_jsonb(a), count(*) FROM a JOIN c ON c.v = a.k GROUP BY a.k ORDER BY a.k;
SELECT max(s COLLATE "C") > min(word), count(DISTINCT 'now'::timestamptz + k * interval '0') FROM a;

-- A reference table whose filter has a subquery is read once, for the shards and for the query.
SELECT v, label FROM r WHERE v > (SELECT avg(v) - 2 FROM r) AND NOT EXISTS (SELECT FROM a WHERE a.v = r.v) ORDER BY 1;
SELECT * FROM r WHERE v < (SELECT max(v) FROM r) AND EXISTS (SELECT FROM b WHERE b.v = r.v AND n % 300 = 7) ORDER BY 1;
SELECT r::text FROM r WHERE v < (SELECT max(v) FROM r) AND NOT EXISTS (SELECT FROM a WHERE a.v = r.v) ORDER BY 1;
SELECT x, y FROM r AS t (x, y) WHERE x IN (SELECT v + 1 FROM r) AND (y = 'r0' OR EXISTS (SELECT FROM a t WHERE t.v = x)) ORDER BY 1;
SELECT v, label, count(*) FROM r WHERE v > (SELECT min(v) FROM r) AND NOT EXISTS (SELECT FROM a WHERE a.v = r.v) GROUP BY v ORDER BY 1;
SELECT r.v, b.n FROM r LEFT JOIN b ON b.v = r.v AND b.n < 9 WHERE r.v > (SELECT avg(v) FROM r) ORDER BY 1, 2;
SELECT v FROM r WHERE v > (SELECT 99 FROM r LIMIT 1) AND NOT EXISTS (SELECT FROM a WHERE a.v = r.v);
SELECT v FROM r WHERE v <> (SELECT min(v) FROM r) AND NOT EXISTS (SELECT FROM a WHERE a.v = r.v) AND EXISTS (SELECT FROM c WHERE c.id = r.v AND c.k > r.v + 14) ORDER BY 1;
SELECT r.v, s.v FROM r, r s WHERE r.label = 'r1' AND s.v > (SELECT avg(v) FROM r) AND NOT EXISTS (SELECT FROM b WHERE b.v = r.v AND b.k = s.v) ORDER BY 1, 2;
SELECT v FROM r WHERE label <> 'r2' AND NOT EXISTS (SELECT FROM c WHERE c.id = r.v AND c.k > 15) ORDER BY 1;

-- A moved table leaves behind the rows that match no wanted row of another, whose filters may still be needed.
CREATE TABLE kinds (v int PRIMARY KEY, kind text, amount text, owner int);
SELECT create_reference_table('kinds');
INSERT INTO kinds SELECT g, CASE WHEN g % 2 = 0 THEN 'int' END, CASE WHEN g % 2 = 0 THEN (g * 9)::text ELSE 'none' END, g % 4 + 2 FROM generate_series(0, 12) g;
SELECT count(*), sum(b.n) FROM b, c, kinds WHERE b.n = c.k AND c.v = kinds.v AND kind = 'int';
SELECT count(*) FROM b, c, kinds WHERE b.n = c.k AND c.v = kinds.v AND kind = 'int' AND b.k = amount::int;
SELECT count(*), max(label) FROM b, c, kinds, r WHERE b.n = c.k AND c.v = kinds.v AND owner = r.v AND label = 'r0';
SELECT count(*), count(b.n), count(kind) FROM c JOIN b ON b.n = c.k RIGHT JOIN kinds ON c.v = kinds.v WHERE owner > 2;
SELECT count(*), count(owner) FROM b JOIN c ON b.n = c.k LEFT JOIN kinds ON c.v = kinds.v AND kind = 'int';
SELECT count(*) FROM b, c, kinds WHERE b.n = c.k AND c.v = kinds.owner AND kind = 'int';
SELECT count(*), sum(c.id) FROM c, a, b WHERE c.k = a.k AND c.k = b.k AND a.s = 's1';
SELECT count(*) FROM a WHERE s = 's2' AND k IN (SELECT k FROM c WHERE id < 90) AND v * 60 < (SELECT avg(n) FROM b WHERE b.v = a.v);
SELECT count(*) FROM r WHERE v IN (SELECT v FROM r WHERE label <> 'r1' ORDER BY v DESC LIMIT 4) AND NOT EXISTS (SELECT FROM a WHERE a.v = r.v);

-- A deferred primary key is not unique.
CREATE TABLE seats (k int PRIMARY KEY DEFERRABLE INITIALLY DEFERRED, who text);
SELECT create_distributed_table('seats', 'k');
BEGIN;
INSERT INTO seats VALUES (3, 'x'), (3, 'y');
-- fails
SELECT id, (SELECT who FROM seats WHERE seats.k = c.k) FROM c;
ROLLBACK;

-- A subquery's error is raised only if the subquery is needed.
SELECT CASE WHEN EXISTS (SELECT FROM b WHERE n < 0) THEN (SELECT 100 / count(*) FROM b WHERE n < 0) END;
SELECT coalesce((SELECT max(v) FROM a), (SELECT max(s::int) FROM a));
SELECT k, CASE WHEN k < 0 THEN (SELECT sum(1 / v) FROM c) ELSE 0 END FROM a WHERE k < 9 ORDER BY 1;
SELECT count(*) FROM a WHERE k < 0 AND v IN (SELECT 1 / v FROM c);
SELECT count(*) FROM a WHERE v < (SELECT max(CASE WHEN id > 0 THEN v ELSE (SELECT count(DISTINCT s::int) FROM a) END) FROM c);
SELECT v, CASE WHEN v < 0 THEN (SELECT min(id) FROM c WHERE 1 / c.v = 0 AND c.k > r.v) END FROM r ORDER BY 1;
WITH x AS MATERIALIZED (SELECT sum(1 / v) s FROM c) SELECT k, CASE WHEN k < 0 THEN (SELECT s FROM x) END FROM a WHERE k < 4 ORDER BY 1;
SELECT count(*) FROM a, (SELECT sum(1 / v) FROM c) x WHERE false;
SELECT k FROM a, (SELECT sum(1 / v) FROM c) x LIMIT 0;
SELECT k, CASE WHEN k < 0 THEN (SELECT max(c.v) FROM c WHERE c.k = a.k AND 1 / c.v > 0) END FROM a WHERE k < 4 ORDER BY 1;
BEGIN;
INSERT INTO b VALUES (1, -1, 1), (2, -2, 2), (3, -3, 3);
UPDATE b SET v = CASE WHEN n < 0 THEN 7 ELSE (SELECT sum(1 / v) FROM c) END WHERE n < 0;
SELECT k, v, CASE WHEN v = 0 THEN (SELECT s::int FROM a ORDER BY k LIMIT 1) END FROM b WHERE n < 0 ORDER BY 1;
INSERT INTO l VALUES (2, 'two');
SAVEPOINT before;
SELECT k, CASE WHEN k < 0 THEN (SELECT 100 / count(*) FROM c WHERE v < 0) END FROM a WHERE k < 4 ORDER BY 1;
INSERT INTO l SELECT k + 1000, CASE WHEN k < 0 THEN (SELECT (100 / count(*))::text FROM c WHERE v < 0) END FROM a WHERE k < 4;
SELECT (SELECT count(*) FROM l), count(*) FROM b;
ROLLBACK TO before;
SELECT (SELECT count(*) FROM l), count(*) FROM b;
ROLLBACK;
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT k, CASE WHEN k < 0 THEN (SELECT 100 / count(*) FROM c WHERE v < 0) ELSE (SELECT count(*) FROM b) END FROM a WHERE k < 4 ORDER BY 1;
SELECT k, CASE WHEN k < 0 THEN (SELECT k FROM a WHERE 1 / (v - 1) > 0 ORDER BY v, k LIMIT 1 FOR UPDATE) END FROM r, a WHERE k < 2;
COMMIT;
-- fails
SELECT (SELECT k FROM a WHERE 1 / (v - 1) > 0 ORDER BY v, k LIMIT 1 FOR UPDATE) FROM c;
-- fails
SELECT k, CASE WHEN k = 5 THEN (SELECT sum(1 / v) FROM c) ELSE 0 END FROM a;
-- fails
SELECT coalesce((SELECT max(v) FROM a WHERE k < 0), (SELECT max(s::int) FROM a));
-- fails
SELECT count(*) FROM a WHERE v NOT IN (SELECT 1 / v FROM c);
-- fails
SELECT count(*) FROM a WHERE EXISTS (SELECT FROM c WHERE v > (SELECT sum(1 / v) FROM c));
-- fails
DELETE FROM b WHERE n = (SELECT max(s::int) FROM a);
