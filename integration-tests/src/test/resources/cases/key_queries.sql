-- New queries of one table that recombine the fragments of earlier ones, and near misses that must be analyzed anew.

CREATE TYPE mood AS ENUM ('low', 'high');
CREATE TABLE item (tenant int, dropped int, id bigint, name varchar(10), price numeric(6, 2), feeling mood, age interval day,
    born date, "user" text, is_new boolean, PRIMARY KEY (tenant, id));
ALTER TABLE item DROP dropped;
SELECT create_distributed_table('item', 'tenant', shard_count => 4);
INSERT INTO item SELECT g % 5, g, 'n' || g, g * 1.25, 'low', '1 day', date '2020-01-01' + g, 'u', g % 2 = 0 FROM generate_series(1, 40) g;

SELECT * FROM item WHERE tenant = 1 ORDER BY id DESC LIMIT 3;
SELECT id, name, price, feeling, "user" FROM item WHERE tenant = 2 AND id > 5 AND name <> 'n7' AND is_new = true ORDER BY id, price DESC NULLS LAST;
SELECT count(*), sum(id), avg(price), max(name) FROM item WHERE tenant = 3 AND id IN (3, 8) AND born IS NOT NULL AND feeling = 'low';
SELECT i.id, i.* FROM item i WHERE i.tenant = 1 AND born < '2020-02-01' AND age = '1 day' ORDER BY i.id;

SELECT name AS id, id AS name FROM item AS other WHERE id > 7 AND tenant = 4;
SELECT price, *, id FROM item x WHERE tenant = 0 AND name <> 'n5' ORDER BY price DESC NULLS LAST LIMIT 2 OFFSET 1;
SELECT max(name) AS "Last", count(*) FROM item /* comment */ WHERE feeling = 'low' AND tenant = 2 AND id IN (2, 3);
SELECT "Q".*, "Q".id AS select FROM item "Q" WHERE "Q".tenant = 2 ORDER BY "Q".id;
SELECT id FROM item WHERE tenant = 1 AND tenant = 2;
SELECT id FROM item WHERE tenant = 5000000000;
SELECT id FROM item WHERE tenant = 1.0;
SELECT id FROM item WHERE tenant = '1';
SELECT id FROM item WHERE id > 35;
SELECT id FROM item"x" WHERE tenant = 1;
SELECT id FROM item a WHERE tenant = 1 AND age = '1 day 3 hours';
SELECT id FROM item b WHERE tenant = 1 AND born < 'today';

-- An output name takes precedence in ORDER BY.
SELECT name AS id FROM item WHERE tenant = 1 ORDER BY id DESC LIMIT 3;
-- An alias is a whole row, unless a column has its name.
SELECT x FROM item x WHERE tenant = 1;
SELECT name FROM item name WHERE tenant = 1;
-- fails
SELECT x FROM item y WHERE tenant = 1;
-- fails
SELECT item.id FROM item x WHERE tenant = 1;
-- fails
SELECT id, count(*) FROM item WHERE tenant = 1;
-- fails
SELECT count(*) FROM item WHERE tenant = 1 ORDER BY id;
-- fails
SELECT id FROM item WHERE tenant = 1 AND name <> 5;
-- fails
SELECT id FROM item c WHERE tenant = 1 AND feeling = 'unknown';
-- fails
SELECT id FROM item left WHERE tenant = 1;

PREPARE by_key AS SELECT id FROM item WHERE tenant = $1 AND name <> $2 ORDER BY id LIMIT $3;
EXECUTE by_key (1, 'n1', 2);
PREPARE reordered AS SELECT id FROM item p WHERE name <> $3 AND tenant = $2 ORDER BY id LIMIT $1;
EXECUTE reordered (3, 2, 'n2');
SELECT name, parameter_types::text FROM pg_prepared_statements WHERE name = 'reordered';
-- fails
PREPARE repeated AS SELECT id FROM item WHERE tenant = $1 AND name <> $1;
-- fails
PREPARE missing AS SELECT id FROM item WHERE tenant = $2;

-- Known fragments end with the schema that they were found in.
ALTER TABLE item ALTER price TYPE int, DROP name;
SELECT price, * FROM item d WHERE tenant = 1;
-- fails
SELECT name FROM item e WHERE tenant = 1;
CREATE SCHEMA shadowing;
SELECT set_config('search_path', 'shadowing, ' || current_setting('search_path'), false) IS NOT NULL;
SELECT id FROM item WHERE tenant = 1;
CREATE TABLE shadowing.item (tenant int, id text);
INSERT INTO shadowing.item VALUES (1, 'local');
SELECT id FROM item f WHERE tenant = 1;
DROP SCHEMA shadowing CASCADE;
SELECT id FROM item WHERE tenant = 1;
CREATE TEMPORARY TABLE item (tenant int, id text);
SELECT id FROM item g WHERE tenant = 1;

-- The router hashes the elements of an array parameter itself, and asks the coordinator about other spellings.
CREATE TABLE label (name text PRIMARY KEY);
SELECT create_distributed_table('label', 'name', shard_count => 4);
INSERT INTO label VALUES ('a'), ('b c'), ('NULL'), (''), ('d"e'), ('f,g'), ('é');
PREPARE by_names AS SELECT name FROM label WHERE name = ANY ($1);
EXECUTE by_names ('{a,"b c",NULL,"NULL","","f,g",é}');
EXECUTE by_names ('{{a},{"d\"e"}}');
EXECUTE by_names ('{}');
EXECUTE by_names (NULL);
DROP TABLE item;
PREPARE by_tenants AS SELECT count(*) FROM item WHERE tenant = ANY ($1::int8[]);
EXECUTE by_tenants ('{1,2,-3,5000000000}');
EXECUTE by_tenants ('{4}');
