-- Percentiles, modes and large offsets, from packed values that the router sorts, or from pairs of value and count.

CREATE TYPE grade AS ENUM ('z', 'a', 'm');
CREATE TABLE sample (
    id int, team int, name text, small int2, whole int, big int8, day date, at timestamptz, clock time, single float4, wide float8,
    price numeric(10, 2), amount numeric, cash money, wait interval, grade grade, flag bool);
SELECT create_distributed_table('sample', 'id', shard_count => 4);
INSERT INTO sample
SELECT g, nullif(g % 5, 4), nullif('n' || g * g % 7, 'n2'), nullif(g * 37 % 19 - 9, 4), CASE WHEN g % 5 <> 3 THEN hashint4(g) END,
       hashint4extended(g % 300, 1), (ARRAY['infinity', '-infinity', '1999-12-31', '2000-01-02', NULL, '0100-01-01 BC'])[g % 6 + 1]::date,
       timestamptz '2000-01-01 00:00Z' + hashint4(g) * interval '1 ms', time '00:00' + g % 25 * interval '57 minutes',
       (ARRAY['NaN', '0.1', '1.5', '-Infinity', NULL, '-2e-40', '0.1'])[g % 7 + 1]::float4,
       CASE g % 50 WHEN 0 THEN '-NaN'::float8 WHEN 1 THEN 'Infinity' WHEN 2 THEN NULL ELSE hashint4(g) / 7.0 END,
       CASE WHEN g % 90 = 0 THEN 'NaN' ELSE hashint4(g) % 300 * 0.01 END, round(hashint4(g) % 90 / 7.0, 5), (g % 7 - 3)::money,
       g * g % 23 * interval '50 minutes', (enum_range(NULL::grade))[g * g % 3 + 1], g % 3 = 0
FROM generate_series(1, 701) g;

SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY whole), percentile_cont(0.123) WITHIN GROUP (ORDER BY big DESC),
       percentile_cont(0.77) WITHIN GROUP (ORDER BY wide), percentile_cont(0.31) WITHIN GROUP (ORDER BY price),
       percentile_cont(0.31) WITHIN GROUP (ORDER BY amount DESC), percentile_cont(0.4) WITHIN GROUP (ORDER BY single)
FROM sample;
SELECT team, percentile_disc(ARRAY[0, 0.2, NULL, 0.99, 1]) WITHIN GROUP (ORDER BY price), percentile_disc(0.5) WITHIN GROUP (ORDER BY small),
       percentile_disc('{0, 0.5, 1}'::float8[]) WITHIN GROUP (ORDER BY day DESC), percentile_disc(0.1) WITHIN GROUP (ORDER BY at),
       percentile_disc(0.6) WITHIN GROUP (ORDER BY clock), percentile_disc(ARRAY[0, 0.5, 1]::float8[]) WITHIN GROUP (ORDER BY single),
       percentile_disc(0.3) WITHIN GROUP (ORDER BY cash), percentile_cont(ARRAY[0, 0.013, 0.97, 1]) WITHIN GROUP (ORDER BY wide DESC),
       percentile_cont(ARRAY[0.5]) WITHIN GROUP (ORDER BY whole), count(*), count(DISTINCT small)
FROM sample GROUP BY 1 ORDER BY 1;
SELECT name, flag, mode() WITHIN GROUP (ORDER BY small), mode() WITHIN GROUP (ORDER BY small DESC), mode() WITHIN GROUP (ORDER BY price),
       mode() WITHIN GROUP (ORDER BY day), mode() WITHIN GROUP (ORDER BY whole) FILTER (WHERE team = 3)
FROM sample GROUP BY 1, 2 ORDER BY 1, 2;
SELECT amount, percentile_cont(0.5) WITHIN GROUP (ORDER BY 1000 / small) FILTER (WHERE small <> 0), sum(DISTINCT team)
FROM sample GROUP BY 1 ORDER BY 1;
SELECT team FROM sample GROUP BY 1 HAVING percentile_disc(0.5) WITHIN GROUP (ORDER BY id) > 350 ORDER BY 1;
SET citus.count_distinct_error_rate = 0.05;
SELECT team, count(DISTINCT small), percentile_disc(0.5) WITHIN GROUP (ORDER BY big) FROM sample GROUP BY 1 ORDER BY 1;
SELECT count(DISTINCT small), percentile_disc(0.5) WITHIN GROUP (ORDER BY big) FROM sample;
RESET citus.count_distinct_error_rate;

-- Types that the router does not sort.
SELECT team, mode() WITHIN GROUP (ORDER BY name), mode() WITHIN GROUP (ORDER BY grade DESC), mode() WITHIN GROUP (ORDER BY single),
       mode() WITHIN GROUP (ORDER BY flag) FILTER (WHERE small > 99), avg(small)
FROM sample GROUP BY 1 ORDER BY 1;
SELECT flag, percentile_disc(ARRAY[0, 0.5, 1]) WITHIN GROUP (ORDER BY name DESC), percentile_disc(0.5) WITHIN GROUP (ORDER BY grade),
       percentile_cont(0.37) WITHIN GROUP (ORDER BY wait DESC) FILTER (WHERE team > 1),
       percentile_disc(0) WITHIN GROUP (ORDER BY amount) FILTER (WHERE amount > 1), percentile_cont(0.9) WITHIN GROUP (ORDER BY small DESC)
FROM sample GROUP BY 1 ORDER BY 1;

-- Calls that need all rows on the coordinator.
SELECT team, percentile_disc(team / 4.0) WITHIN GROUP (ORDER BY id) FROM sample GROUP BY 1 ORDER BY 1;
SELECT team, percentile_disc(0.5) WITHIN GROUP (ORDER BY id) FROM sample GROUP BY ROLLUP (team) ORDER BY 1, 2;
SELECT percentile_disc(ARRAY[[0.1, 0.2], [0.3, 0.4]]) WITHIN GROUP (ORDER BY id) FROM sample;
SELECT percentile_disc(ARRAY[]::float8[]) WITHIN GROUP (ORDER BY id), percentile_disc(0.2) WITHIN GROUP (ORDER BY id USING >) FROM sample;
SELECT percentile_cont(0.3) WITHIN GROUP (ORDER BY clock) FROM sample;
CREATE TABLE stock (id int, label text COLLATE "POSIX");
SELECT create_distributed_table('stock', 'id', shard_count => 4);
INSERT INTO stock SELECT g, chr(65 + g % 2) FROM generate_series(1, 10) g;
SELECT mode() WITHIN GROUP (ORDER BY label COLLATE "C") < label FROM stock GROUP BY label;

-- Empty input, and fractions that are NULL or out of range.
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY id), percentile_disc(ARRAY[0.5, 2]) WITHIN GROUP (ORDER BY id),
       mode() WITHIN GROUP (ORDER BY id) FROM sample WHERE id < 0;
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY wait), mode() WITHIN GROUP (ORDER BY name) FROM sample WHERE id < 0;
SELECT team, percentile_cont(2) WITHIN GROUP (ORDER BY id) FROM sample WHERE id < 0 GROUP BY 1;
-- fails
SELECT percentile_cont(2) WITHIN GROUP (ORDER BY id) FROM sample WHERE id < 0;
-- fails
SELECT percentile_disc(ARRAY[0.5, -0.1]) WITHIN GROUP (ORDER BY id) FROM sample;
PREPARE percentile (float8) AS SELECT percentile_cont($1) WITHIN GROUP (ORDER BY whole) FROM sample;
EXECUTE percentile(0.25);
EXECUTE percentile(NULL);
-- fails
EXECUTE percentile('NaN');

-- Offsets before, among and after the NULLs and the extreme values.
CREATE TABLE listing (id int, rank int, score float4, price numeric(6, 1));
SELECT create_distributed_table('listing', 'id', shard_count => 4);
INSERT INTO listing
SELECT g, CASE WHEN g % 2 = 0 THEN hashint4(g) % 500 WHEN g % 101 = 0 THEN 2147483647 END,
       (ARRAY['-0', '0', '0', '-0', '-1', 'NaN', NULL])[g % 7 + 1]::float4, hashint4(g) % 9000 * 0.1
FROM generate_series(1, 24000) g;
SELECT id, rank FROM listing ORDER BY rank, id OFFSET 10500 LIMIT 40;
SELECT id, rank FROM listing ORDER BY rank, id OFFSET 12100 LIMIT 40;
SELECT id, rank FROM listing ORDER BY rank, id OFFSET 20000 LIMIT 3;
SELECT id, rank FROM listing ORDER BY rank DESC, id OFFSET 10000 LIMIT 3;
SELECT id, rank FROM listing ORDER BY rank DESC, id OFFSET 11990 LIMIT 30;
SELECT id, rank FROM listing ORDER BY rank NULLS FIRST, id DESC OFFSET 23990 LIMIT 30;
SELECT id, rank FROM listing ORDER BY rank DESC, id OFFSET 24000 LIMIT 3;
SELECT id FROM listing ORDER BY score, id OFFSET 15000 LIMIT 5;
SELECT id FROM listing WHERE id > 99 ORDER BY price DESC NULLS LAST, id OFFSET 15000 LIMIT 5;
SELECT id / 3 FROM listing ORDER BY 1 OFFSET 15001 FETCH FIRST 1 ROW WITH TIES;
