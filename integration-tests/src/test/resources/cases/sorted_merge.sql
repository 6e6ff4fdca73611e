-- ORDER BY, OFFSET and LIMIT over the sorted results of tasks, for each type that the router compares and some that it does not.

CREATE TYPE grade AS ENUM ('z', 'a', 'm');
CREATE DOMAIN code AS varchar(8) COLLATE "C";
CREATE TABLE item (
    id int PRIMARY KEY, small int2, big int8, day date, at timestamptz, clock time, single float4, wide float8, amount numeric,
    flag bool, token uuid, blob bytea, label text, padded char(4), code code, cash money, object oid, grade grade, wait interval, tags int[]);
SELECT create_distributed_table('item', 'id', shard_count => 4);
INSERT INTO item
SELECT g, nullif(g * 37 % 19 - 9, 4), nullif(g * 7919 % 23 - 11, 2) * 4000000000,
       (ARRAY['infinity', '-infinity', '1999-12-31', '2000-01-02', NULL, '0100-01-01 BC'])[g % 6 + 1]::date,
       timestamptz '2000-01-01 00:00Z' + (g * 13 % 31 - 15) * interval '9 hours', time '00:00' + g % 25 * interval '57 minutes',
       (ARRAY['NaN', '-0', '0', '1.5', '-Infinity', NULL, '-2e-40'])[g % 7 + 1]::float4,
       (ARRAY['-NaN', 'NaN', '-0', '0', 'Infinity', NULL, '-1e300', '3'])[g % 8 + 1]::float8,
       (ARRAY['NaN', 'Infinity', '-Infinity', '0', '0.000', '1', '1.00', '1.0001', '-1.0001', '-1', '10000', '9999.9999', '0.0001',
              '0.00001', '-0.0001', '-100000000', NULL])[g % 17 + 1]::numeric,
       nullif(g % 3, 2) = 1, md5((g % 20)::text)::uuid, substr(sha256(int4send(g % 9)), 1, g % 3),
       (ARRAY['', 'a', 'A', 'ab', 'a b', 'é', 'z', U&'\+01F600', U&'\FFFD', NULL, '_'])[g % 11 + 1],
       (ARRAY['a', E'a\t', 'a b', '', NULL])[g % 5 + 1], (ARRAY['b', 'B', 'a', 'é'])[g % 4 + 1], (g % 7 - 3)::money,
       (g % 5 * 1000000000::int8)::oid, (enum_range(NULL::grade))[g % 3 + 1], g % 4 * interval '20 hours', ARRAY[g % 3]
FROM generate_series(1, 150) g;

SELECT id, small FROM item ORDER BY small, id;
SELECT id FROM item ORDER BY small DESC, big NULLS FIRST, id DESC;
SELECT id, day FROM item ORDER BY day DESC NULLS LAST, at, clock DESC, id;
SELECT id FROM item ORDER BY single, id;
SELECT id FROM item ORDER BY wide DESC, id;
SELECT id, amount FROM item ORDER BY amount, id;
SELECT id FROM item ORDER BY amount * small DESC, id;
SELECT id FROM item ORDER BY flag, token DESC, id;
SELECT id FROM item ORDER BY blob, cash, object DESC, id;
SELECT id, label FROM item ORDER BY label, id;
SELECT id FROM item ORDER BY label COLLATE "C" DESC, id;
SELECT id FROM item ORDER BY padded, id;
SELECT id, code FROM item ORDER BY code, id;
CREATE DOMAIN word AS text COLLATE "en-x-icu";
SELECT id FROM item ORDER BY coalesce(NULL::word, label), id;
SELECT id FROM item ORDER BY grade, id;
SELECT id FROM item ORDER BY wait DESC, id;
SELECT id FROM item ORDER BY small USING >, id;
SELECT id, tags, grade FROM item ORDER BY id DESC LIMIT 5;
SELECT id, id, 'x', NULL, grade FROM item ORDER BY 1 LIMIT 3;
SELECT FROM item ORDER BY id LIMIT 3;
SELECT id, repeat(label, 20000) FROM item WHERE id % 15 = 0 ORDER BY id;
SELECT id, generate_series(1, 2) AS copy FROM item ORDER BY id, copy LIMIT 7;
SELECT id FROM item WHERE id < 0 ORDER BY small;
SELECT id FROM item WHERE id IN (3, 4, 5, 900) ORDER BY id DESC;
SELECT b FROM (SELECT id AS a, small AS b FROM item ORDER BY id LIMIT 9 OFFSET 2) s ORDER BY a DESC;

SELECT id FROM item ORDER BY id LIMIT 0;
SELECT 1 / (id - 77) FROM item ORDER BY small LIMIT 0 OFFSET 5;
SELECT id FROM item ORDER BY id OFFSET 147;
SELECT id FROM item ORDER BY id OFFSET 150 LIMIT 1;
SELECT id FROM item ORDER BY id OFFSET NULL LIMIT NULL;
SELECT id FROM item ORDER BY id OFFSET 1.5 LIMIT '3';
SELECT id FROM item ORDER BY id OFFSET 2 * 70 LIMIT 9223372036854775807;
SELECT flag FROM item ORDER BY flag FETCH FIRST 2 ROWS WITH TIES;
SELECT 1 FROM item LIMIT 7 OFFSET 146;
-- fails
SELECT id FROM item ORDER BY id LIMIT -1;
-- fails
SELECT id FROM item ORDER BY id OFFSET -1 LIMIT -1;
-- fails
SELECT id FROM item ORDER BY 1 / (id - 77), id;

PREPARE page (int, numeric) AS SELECT id FROM item ORDER BY big, id LIMIT $1 OFFSET $2;
EXECUTE page(3, 20);
EXECUTE page(NULL, 145.5);
-- fails
EXECUTE page(1, -1);

BEGIN;
INSERT INTO item (id, small) SELECT id + 1000, small FROM item ORDER BY small, id LIMIT 4 OFFSET 3;
SELECT id, small FROM item ORDER BY id DESC LIMIT 6;
COMMIT;
