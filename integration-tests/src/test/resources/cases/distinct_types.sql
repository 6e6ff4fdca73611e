-- count(DISTINCT) follows SQL equality for every kind of type, in sketches and in exact sets. All counts here are small
-- enough for a sketch to be exact. The values include equal ones that are stored differently, and unequal ones that
-- PostgreSQL's own hash functions confuse.

CREATE TYPE feeling AS ENUM ('low', 'fine', 'high');
CREATE TYPE couple AS (n numeric, m feeling);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TABLE kinds (
    id int, i2 int2, i8 int8, o oid, flag bool, ch "char", d date, ts timestamp, tz timestamptz, t time, ttz timetz,
    f8 float8, f4 real, num numeric, span interval, txt text, vc varchar(9), fixed bpchar, nm name, mail citext, u uuid,
    bin bytea, net inet, mac macaddr, bits varbit, cash money, doc jsonb, mood feeling, pos positive, ints int8[],
    nums numeric[], floats float8[], names text[], moods feeling[], r8 int8range, rnum numrange, rts tsrange,
    many nummultirange, pair couple, pairs couple[], words tsvector);
SELECT create_distributed_table('kinds', 'id');
INSERT INTO kinds
SELECT g, nullif(g % 7 - 3, 3), folded, g % 5 * 1000000000::int8, (ARRAY[true, false, NULL])[g % 3 + 1], chr(97 + g % 4)::"char",
       (ARRAY['infinity', '-infinity', '2000-01-01', '0044-03-15 BC', NULL])[g % 5 + 1]::date,
       timestamp '2000-01-01' + folded * interval '1 us', timestamptz '2000-01-01 00:00+00' + folded * interval '1 us',
       time '00:00' + folded * interval '1 us', (ARRAY['12:00+00', '13:00+01', '12:00+01'])[g % 3 + 1]::timetz,
       (ARRAY[0, -0::float8, 'NaN', -'NaN'::float8, 'Infinity', 1e-300, NULL])[g % 7 + 1], (ARRAY[0, -0::real, 0.1])[g % 3 + 1],
       n, (ARRAY['1 year', '360 days', '365 days 6 h', '-1 mon', '-30 days', '1 day -24 h', '0', '13 mon', '390 days'])[g % 9 + 1]::interval,
       (ARRAY['', 'a', 'ab', 'é', 'a ', NULL, 'NULL'])[g % 7 + 1], (ARRAY['', 'b', 'ab', NULL])[g % 4 + 1],
       'k' || g % 5 || repeat(' ', g % 3), 'n' || g % 6, (ARRAY['ann', 'Ann', 'BOB', 'bob'])[g % 4 + 1],
       md5((g % 41)::text)::uuid, (ARRAY['', '\x00', '\x0000', '\xff', NULL])[g % 5 + 1]::bytea,
       (ARRAY['10.0.0.1', '10.0.0.1/32', '10.0.0.1/8', '::1'])[g % 4 + 1]::inet, ('08:00:2b:01:02:0' || g % 3)::macaddr,
       (ARRAY['', '0', '00', '10'])[g % 4 + 1]::varbit, (g % 9 - 4)::money,
       CASE WHEN g % 2 = 0 THEN jsonb_build_object('n', n) ELSE (ARRAY['[[1],2]', '[1,[2]]', '[[1.0,2]]', '"1.0"', '"1"'])[g % 5 + 1]::jsonb END,
       m, g % 4 + 1,
       (ARRAY['{}', '{NULL}', '{1,2}', '{2,1}', '{{1,2}}', '[0:1]={1,2}', '{4294967297}', '{0}', NULL])[g % 9 + 1]::int8[],
       CASE g % 5 WHEN 0 THEN ARRAY[n, 1] WHEN 1 THEN ARRAY[1, n] WHEN 2 THEN ARRAY[[n, 1]] WHEN 3 THEN '{}' END,
       ARRAY[(ARRAY[0, -0::float8, NULL])[g % 3 + 1]], ARRAY[(ARRAY['NULL', NULL, 'a,b', ''])[g % 4 + 1]], ARRAY[m, 'low'],
       CASE WHEN g % 4 > 0 THEN int8range(nullif(folded, 0), 1::int8 << 40, '[]') WHEN g % 8 = 0 THEN 'empty' END,
       numrange(least(n, 2), 2, (ARRAY['[]', '[)', '(]'])[g % 3 + 1]), tsrange(timestamp '2000-01-01' + folded * interval '1 us', NULL),
       CASE WHEN g % 5 > 0 THEN nummultirange(numrange(least(n, 2), 2), numrange(5, 5 + g % 2)) END,
       CASE WHEN g % 5 > 0 THEN ROW(n, m)::couple END, ARRAY[CASE WHEN g % 5 > 0 THEN ROW(n, m)::couple END],
       to_tsvector('simple', 'w' || g % 6)
FROM generate_series(1, 1500) g,
     LATERAL (SELECT g % 13 * 4294967297 AS folded, (enum_range(NULL::feeling))[g % 4 + 1] AS m,
                     (ARRAY[1, 1.0, -1, -1.00, 0, 0.000, 10000, 0.0001, 'NaN', 'Infinity', NULL])[g % 11 + 1] AS n) v;
CREATE TABLE some_rows (id int, v int);
SELECT create_distributed_table('some_rows', 'id');
INSERT INTO some_rows SELECT g / 2 * 9, g % 3 FROM generate_series(1, 90) g;
INSERT INTO some_rows VALUES (9, 2), (NULL, NULL);

SELECT count(DISTINCT i2) AS i2, count(DISTINCT i8) AS i8, count(DISTINCT o) AS o,
       count(DISTINCT flag) AS flag, count(DISTINCT ch) AS ch, count(DISTINCT d) AS d,
       count(DISTINCT ts) AS ts, count(DISTINCT tz) AS tz, count(DISTINCT t) AS t,
       count(DISTINCT ttz) AS ttz, count(DISTINCT f8) AS f8, count(DISTINCT f4) AS f4,
       count(DISTINCT num) AS num, count(DISTINCT span) AS span, count(DISTINCT txt) AS txt,
       count(DISTINCT vc) AS vc, count(DISTINCT fixed) AS fixed, count(DISTINCT nm) AS nm,
       count(DISTINCT mail) AS mail, count(DISTINCT u) AS u, count(DISTINCT bin) AS bin,
       count(DISTINCT net) AS net, count(DISTINCT mac) AS mac, count(DISTINCT bits) AS bits,
       count(DISTINCT cash) AS cash, count(DISTINCT mood) AS mood, count(DISTINCT pos) AS pos,
       count(DISTINCT ints) AS ints, count(DISTINCT names) AS names, count(DISTINCT moods) AS moods,
       count(DISTINCT r8) AS r8, count(DISTINCT rnum) AS rnum, count(DISTINCT rts) AS rts,
       count(DISTINCT pair) AS pair
FROM kinds;
SELECT count(DISTINCT doc) FROM kinds;
SELECT count(DISTINCT nums) FROM kinds;
SELECT count(DISTINCT floats) FROM kinds;
SELECT count(DISTINCT many) FROM kinds;
SELECT count(DISTINCT pairs) FROM kinds;
SELECT count(DISTINCT words) FROM kinds;
SELECT count(DISTINCT (i2, d)), count(DISTINCT (txt, vc)), count(DISTINCT (bin, num)), count(DISTINCT (ts, flag)),
       count(DISTINCT ((i2, flag), mood)), count(DISTINCT ROW(pair)), count(DISTINCT (pair, flag))
FROM kinds;
SELECT count(DISTINCT ((pair).n, 'x'::text)), count(DISTINCT 7), count(DISTINCT NULL::int) FROM kinds;
SELECT count(DISTINCT s), count(DISTINCT s.*), count(DISTINCT k.i2) FROM kinds k LEFT JOIN some_rows s USING (id);
SELECT count(DISTINCT ROW(s.*)), count(DISTINCT (flag, s.*)), count(DISTINCT (s, flag)) FROM kinds LEFT JOIN some_rows s USING (id);
SELECT count(DISTINCT k) FROM kinds k WHERE id < 50;
SELECT count(DISTINCT a.i2), count(DISTINCT b.id) FROM kinds a JOIN some_rows b ON b.v = a.i2 WHERE a.id < 99;
-- A FILTER keeps an argument from being evaluated.
SELECT count(DISTINCT 60 / i2) FILTER (WHERE i2 <> 0), count(DISTINCT (60 / i2, flag)) FILTER (WHERE i2 <> 0) FROM kinds;
-- Groups follow SQL equality too.
SELECT trim_scale(num), count(DISTINCT i2), count(DISTINCT txt), count(*) FROM kinds GROUP BY num;
SELECT lower(mail::text), count(DISTINCT i8), max(id) FROM kinds GROUP BY mail;
SELECT ints, mood, count(DISTINCT id % 50) FROM kinds GROUP BY 1, 2;
SELECT flag, mood, GROUPING(flag, mood), count(DISTINCT txt), count(DISTINCT (i2, d)), sum(id)
FROM kinds GROUP BY CUBE (flag, mood);
SELECT flag, i2 % 2 AS odd, count(DISTINCT id % 97) FROM kinds
GROUP BY GROUPING SETS (flag, ROLLUP (odd, flag), (), ()) HAVING count(DISTINCT id % 97) > 40;
SELECT flag, count(DISTINCT i2) FROM kinds WHERE id < 0 GROUP BY ROLLUP (flag);
SELECT flag, count(DISTINCT i2) FROM kinds WHERE id < 0 GROUP BY flag;
SELECT count(DISTINCT i2) FROM kinds GROUP BY ();
SELECT mood, rank() OVER (ORDER BY count(DISTINCT id % 200 / (i2 + 9))) FROM kinds GROUP BY mood;
SELECT flag, count(DISTINCT id), count(DISTINCT txt), avg(i2) FROM kinds GROUP BY flag;
SELECT flag, count(DISTINCT id), count(DISTINCT txt), sum(DISTINCT i2) FROM kinds GROUP BY flag;
SELECT count(DISTINCT txt), sum(DISTINCT i2), count(*) FROM kinds;
SELECT a.flag, count(DISTINCT b.txt), count(*) FROM kinds a JOIN kinds b ON a.id = b.i2 + 5 GROUP BY 1;
SELECT count(DISTINCT a.txt), count(*), min(a.id) FROM kinds a JOIN some_rows s USING (id) WHERE s.v > 99;
SELECT count(DISTINCT i2 + (SELECT max(v) FROM some_rows)), count(DISTINCT now()) FROM kinds;
SELECT id FROM some_rows WHERE v < (SELECT count(DISTINCT flag) FROM kinds);

SET citus.count_distinct_error_rate = 0.05;

SELECT count(DISTINCT i2) AS i2, count(DISTINCT i8) AS i8, count(DISTINCT o) AS o,
       count(DISTINCT flag) AS flag, count(DISTINCT ch) AS ch, count(DISTINCT d) AS d,
       count(DISTINCT ts) AS ts, count(DISTINCT tz) AS tz, count(DISTINCT t) AS t,
       count(DISTINCT ttz) AS ttz, count(DISTINCT f8) AS f8, count(DISTINCT f4) AS f4,
       count(DISTINCT num) AS num, count(DISTINCT span) AS span, count(DISTINCT txt) AS txt,
       count(DISTINCT vc) AS vc, count(DISTINCT fixed) AS fixed, count(DISTINCT nm) AS nm,
       count(DISTINCT mail) AS mail, count(DISTINCT u) AS u, count(DISTINCT bin) AS bin,
       count(DISTINCT net) AS net, count(DISTINCT mac) AS mac, count(DISTINCT bits) AS bits,
       count(DISTINCT cash) AS cash, count(DISTINCT mood) AS mood, count(DISTINCT pos) AS pos,
       count(DISTINCT ints) AS ints, count(DISTINCT names) AS names, count(DISTINCT moods) AS moods,
       count(DISTINCT r8) AS r8, count(DISTINCT rnum) AS rnum, count(DISTINCT rts) AS rts,
       count(DISTINCT pair) AS pair
FROM kinds;
SELECT count(DISTINCT doc) FROM kinds;
SELECT count(DISTINCT nums) FROM kinds;
SELECT count(DISTINCT floats) FROM kinds;
SELECT count(DISTINCT many) FROM kinds;
SELECT count(DISTINCT pairs) FROM kinds;
SELECT count(DISTINCT words) FROM kinds;
SELECT count(DISTINCT (i2, d)), count(DISTINCT (txt, vc)), count(DISTINCT (bin, num)), count(DISTINCT (ts, flag)),
       count(DISTINCT ((i2, flag), mood)), count(DISTINCT ROW(pair)), count(DISTINCT (pair, flag))
FROM kinds;
SELECT count(DISTINCT ((pair).n, 'x'::text)), count(DISTINCT 7), count(DISTINCT NULL::int) FROM kinds;
SELECT count(DISTINCT s), count(DISTINCT s.*), count(DISTINCT k.i2) FROM kinds k LEFT JOIN some_rows s USING (id);
SELECT count(DISTINCT ROW(s.*)), count(DISTINCT (flag, s.*)), count(DISTINCT (s, flag)) FROM kinds LEFT JOIN some_rows s USING (id);
SELECT count(DISTINCT k) FROM kinds k WHERE id < 50;
SELECT count(DISTINCT a.i2), count(DISTINCT b.id) FROM kinds a JOIN some_rows b ON b.v = a.i2 WHERE a.id < 99;
-- A FILTER keeps an argument from being evaluated.
SELECT count(DISTINCT 60 / i2) FILTER (WHERE i2 <> 0), count(DISTINCT (60 / i2, flag)) FILTER (WHERE i2 <> 0) FROM kinds;
-- Groups follow SQL equality too.
SELECT trim_scale(num), count(DISTINCT i2), count(DISTINCT txt), count(*) FROM kinds GROUP BY num;
SELECT lower(mail::text), count(DISTINCT i8), max(id) FROM kinds GROUP BY mail;
SELECT ints, mood, count(DISTINCT id % 50) FROM kinds GROUP BY 1, 2;
SELECT flag, mood, GROUPING(flag, mood), count(DISTINCT txt), count(DISTINCT (i2, d)), sum(id)
FROM kinds GROUP BY CUBE (flag, mood);
SELECT flag, i2 % 2 AS odd, count(DISTINCT id % 97) FROM kinds
GROUP BY GROUPING SETS (flag, ROLLUP (odd, flag), (), ()) HAVING count(DISTINCT id % 97) > 40;
SELECT flag, count(DISTINCT i2) FROM kinds WHERE id < 0 GROUP BY ROLLUP (flag);
SELECT flag, count(DISTINCT i2) FROM kinds WHERE id < 0 GROUP BY flag;
SELECT count(DISTINCT i2) FROM kinds GROUP BY ();
SELECT mood, rank() OVER (ORDER BY count(DISTINCT id % 200 / (i2 + 9))) FROM kinds GROUP BY mood;
SELECT flag, count(DISTINCT id), count(DISTINCT txt), avg(i2) FROM kinds GROUP BY flag;
SELECT flag, count(DISTINCT id), count(DISTINCT txt), sum(DISTINCT i2) FROM kinds GROUP BY flag;
SELECT count(DISTINCT txt), sum(DISTINCT i2), count(*) FROM kinds;
SELECT a.flag, count(DISTINCT b.txt), count(*) FROM kinds a JOIN kinds b ON a.id = b.i2 + 5 GROUP BY 1;
SELECT count(DISTINCT a.txt), count(*), min(a.id) FROM kinds a JOIN some_rows s USING (id) WHERE s.v > 99;
SELECT count(DISTINCT i2 + (SELECT max(v) FROM some_rows)), count(DISTINCT now()) FROM kinds;
SELECT id FROM some_rows WHERE v < (SELECT count(DISTINCT flag) FROM kinds);
