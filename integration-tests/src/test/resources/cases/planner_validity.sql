-- The conditions under which pruning, rewrite rules and SQL generation keep the meaning of a query.
SET citus.shard_count = 4;
CREATE TABLE a (id int PRIMARY KEY, k int, big bigint, n numeric(10,2), t text, tags int[]);
CREATE TABLE b (id int PRIMARY KEY, k int, big bigint, n numeric(10,2), t text);
CREATE TABLE r (id int PRIMARY KEY, k int, n numeric);
CREATE TYPE pair AS (x int, y int);
CREATE TABLE p (id int, v pair);
SELECT create_distributed_table('a', 'id');
SELECT create_distributed_table('b', 'id');
SELECT create_distributed_table('p', 'id');
SELECT create_reference_table('r');
INSERT INTO a SELECT g, nullif(g % 5, 0), g, g, 't' || g % 3, ARRAY[g % 2, 2 + g % 3] FROM generate_series(1, 40) g;
INSERT INTO b SELECT g, nullif(g % 7, 0), g, g, 't' || g % 4 FROM generate_series(1, 30) g;
INSERT INTO r SELECT g, g % 2, g FROM generate_series(1, 6) g;
INSERT INTO p SELECT g, ROW(g % 3, NULL)::pair FROM generate_series(1, 6) g;

-- An untyped literal may be compared with a wider integer than the distribution column.
SELECT a.id FROM a JOIN b ON a.id = b.big WHERE b.big = '5000000000';
SELECT id FROM a WHERE id::bigint = '5000000000';
SELECT a.id FROM a JOIN b ON a.id = b.big WHERE b.big = ANY ('{1,5000000000}');
SELECT id FROM a WHERE id IN ('5000000000', 6000000000, 3);

-- A correlated TABLESAMPLE clause must not sample only the shard of the outer row.
-- may-refuse
SELECT id, (SELECT count(*) FROM b TABLESAMPLE bernoulli (100 + 0 * a.id)) FROM a WHERE id < 4;
-- may-refuse
SELECT r.id, count(*) FROM r, LATERAL (SELECT * FROM b TABLESAMPLE bernoulli (100 + 0 * r.id)) s GROUP BY 1;

-- Decorrelation: a composite key with a NULL field matches, and subqueries of different kinds are not equal.
SELECT id, EXISTS (SELECT FROM p q WHERE q.v = p.v) FROM p;
SELECT id, (SELECT b.k FROM b WHERE b.id = a.k), id IN (SELECT b.k FROM b WHERE b.id = a.k) FROM a WHERE id < 8;
SELECT id, (SELECT count(*) FROM b WHERE b.k = a.k), ARRAY(SELECT count(*) FROM b WHERE b.k = a.k), EXISTS (SELECT count(*) FROM b WHERE b.k = a.k) FROM a WHERE id < 7;

-- Two columns with one source are separate grouping keys.
SELECT id, x, y, count(*) FROM (SELECT id, k AS x, k AS y FROM a WHERE id < 3) s GROUP BY id, ROLLUP (x, y);
SELECT x, y, count(*) FROM (SELECT k AS x, k AS y FROM a) s GROUP BY ROLLUP (x, y);
SELECT x, y, grouping(x, y) FROM (SELECT k AS x, k AS y FROM r) s, a WHERE a.id < 3 GROUP BY a.id, CUBE (x, y);
SELECT x, y, count(*) FROM (SELECT k AS x, k AS y FROM a) s GROUP BY GROUPING SETS (x, y) HAVING array_length(array_agg(x), 1) > 0;
SELECT id, k, kk FROM (SELECT id, k, k AS kk FROM a WHERE id < 3) s GROUP BY id, k, ROLLUP (kk);

-- A volatile aggregate or window function is evaluated once for each call in the text.
SELECT count(*) FROM (SELECT id, sum(random()) AS s FROM a GROUP BY id) q WHERE s <> s;
SELECT DISTINCT s = s FROM (SELECT sum(random()) OVER () AS s FROM a) q;
SELECT count(*) FROM (SELECT sum((SELECT random() + a.id * 0)) x, sum((SELECT random() + a.id * 0)) y FROM a) s WHERE x = y;

-- A volatile or set-returning window key is evaluated once, also if the select list repeats it.
SELECT * FROM (SELECT id, unnest(tags) AS tag, row_number() OVER (PARTITION BY unnest(tags) ORDER BY id) AS rn FROM a) s WHERE rn = 1;
SELECT count(*) FROM (SELECT id, row_number() OVER (PARTITION BY unnest(tags)) FROM a) s;
SELECT unnest(tags), count(*) OVER (PARTITION BY unnest(tags)) FROM a WHERE id < 4 ORDER BY 1;
SELECT count(*) FROM (SELECT v, lag(v) OVER (ORDER BY rn) AS previous FROM (SELECT random() AS v, row_number() OVER (ORDER BY random()) AS rn FROM a) s WHERE rn < 30) q WHERE previous > v;
SELECT k, generate_series(1, 2), rank() OVER (ORDER BY generate_series(1, 2), k) FROM a GROUP BY k;

-- The USING column of an inner join comes from the side that needs no conversion.
SELECT n::text FROM (SELECT id AS n FROM a) s JOIN b USING (n) WHERE b.id < 4;
SELECT n::text FROM b JOIN r USING (n);

-- Percentiles and distinct rows.
SELECT percentile_disc(ARRAY[[0.1, 0.5], [0.7, 0.9]]) WITHIN GROUP (ORDER BY k) FROM a;
SELECT percentile_cont(ARRAY[0.1, NULL]) WITHIN GROUP (ORDER BY k), percentile_disc(0) WITHIN GROUP (ORDER BY k) FROM a;
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY k), count(*) FROM a WHERE k > 100;
SELECT k, count(*) FROM (SELECT DISTINCT ON (k, k) k FROM a) s GROUP BY k;
SELECT count(*) FROM (SELECT DISTINCT k, nullif(t, 't0') FROM a) s;
SELECT * FROM (SELECT id, rank() OVER (PARTITION BY t ORDER BY id) AS rn FROM a) s WHERE rn BETWEEN SYMMETRIC 6 AND 1;

-- A domain or a field of a composite type can have a collation.
CREATE COLLATION ci (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE DOMAIN ci_text AS text COLLATE ci;
CREATE TABLE w (t text);
SELECT create_distributed_table('w', 't');
INSERT INTO w VALUES ('abc'), ('ABC'), ('Abc'), ('aBc'), ('abC');
CREATE TYPE label AS (v text COLLATE ci);
CREATE FUNCTION to_ci(value text) RETURNS ci_text LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN ASSERT value IS NOT NULL; RETURN value; END $$;
SELECT count(*) FROM w WHERE t = 'abc'::ci_text;
SELECT count(*) FROM w WHERE t = ANY (ARRAY['abc'::ci_text]);
SELECT count(DISTINCT t::ci_text) FROM w;
SELECT count(*) FROM (SELECT DISTINCT t::ci_text FROM w) s;
SELECT count(*) FROM w GROUP BY t::ci_text;
SELECT count(*) FROM w GROUP BY (ROW(t)::label).v;
SELECT count(*) FROM w GROUP BY to_ci(t);
SELECT count(*) FROM w WHERE t = to_ci('abc');
PREPARE by_function(text) AS SELECT count(*) FROM w WHERE t = to_ci($1);
EXECUTE by_function('abc');
SELECT count(DISTINCT t::ci_text COLLATE "C"), count(DISTINCT upper(t) COLLATE ci) FROM w;
SELECT count(*) FROM w x JOIN w y ON x.t = y.t::ci_text;
SELECT count(*) FROM w WHERE t IN (SELECT t::ci_text FROM w WHERE t = 'abc');
WITH c AS MATERIALIZED (SELECT t::ci_text AS v FROM w) SELECT count(*) FROM c WHERE v = 'ABC';
SELECT count(*) FROM (SELECT t FROM w UNION SELECT t::ci_text FROM w) s;
SELECT count(*) FROM w, unnest(ARRAY['abc'::ci_text]) v WHERE t = v;
SELECT count(*) FROM (SELECT DISTINCT u FROM w, unnest(ARRAY[t::ci_text]) u) s;
SELECT count(*) FROM (SELECT DISTINCT u FROM w, jsonb_to_record(jsonb_build_object('u', t)) AS x (u ci_text)) s;
SELECT count(*) FROM (SELECT DISTINCT u FROM w, jsonb_to_record(jsonb_build_object('u', t)) AS x (u text COLLATE ci)) s;
SELECT count(*) FROM (SELECT DISTINCT v FROM w, unnest(ARRAY[ROW(t)::label])) s;
CREATE TABLE labeled (id int, l label, ls label[]);
SELECT create_distributed_table('labeled', 'id');
INSERT INTO labeled VALUES (1, ROW('a'), ARRAY[ROW('a')::label]), (2, ROW('A'), ARRAY[ROW('A')::label]), (3, ROW('a'), NULL), (6, ROW('A'), NULL);
SELECT count(*) FROM (SELECT DISTINCT (l).v FROM labeled) s;
SELECT count(*) FROM (SELECT DISTINCT v FROM labeled, unnest(ls)) s;

-- The fields of a whole row on the nullable side of a join.
SELECT a.id, (b).t FROM a LEFT JOIN b ON b.id = a.id + 28 WHERE a.id < 5;
SELECT a.id, (s).m FROM a LEFT JOIN (SELECT id, k + 1 AS m FROM b) s ON s.id = a.id + 28 WHERE a.id < 5;
SELECT a.id, (b).* FROM a LEFT JOIN b ON b.k = a.id + 5 WHERE a.id < 3;
SELECT a.id, to_jsonb(b), b IS NULL FROM a LEFT JOIN b ON b.k = a.id + 5 WHERE a.id < 3;
SELECT a.k, jsonb_agg(DISTINCT b) FROM a LEFT JOIN b ON b.id = a.id + 28 WHERE a.id < 5 GROUP BY 1;
SELECT (s).* FROM (SELECT id, k + 1 AS m FROM b ORDER BY id LIMIT 2) s;
SELECT a.id, (s).* FROM a LEFT JOIN (SELECT id, k + 1 AS m FROM b) s ON s.id = a.id + 28 WHERE a.id < 5;
SELECT a.id, (j).t FROM a LEFT JOIN (b LEFT JOIN r USING (id)) j ON j.id = a.id + 28 WHERE a.id < 5;

-- With transform_null_equals, = NULL does not reject NULLs.
SET transform_null_equals = on;
SELECT count(*) FROM a LEFT JOIN b ON a.id = b.id WHERE b.id = NULL;
SELECT count(*) FROM a LEFT JOIN b ON a.id = b.id WHERE b.k = NULL;
RESET transform_null_equals;
