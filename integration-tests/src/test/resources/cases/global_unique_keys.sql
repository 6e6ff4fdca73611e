-- Unique keys that do not contain the distribution column.
SET citus.shard_count = 4;
CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad');
CREATE TYPE pair AS (a int, b text);
CREATE DOMAIN code AS varchar(8) CHECK (VALUE <> '');
CREATE TABLE typed (
    tenant int, amount numeric UNIQUE, ratio float8 UNIQUE, handle citext UNIQUE, padded char(4) UNIQUE, mood mood UNIQUE,
    tags int[] UNIQUE, pair pair UNIQUE, span interval UNIQUE, moment timestamptz UNIQUE, document jsonb UNIQUE, label name UNIQUE,
    code code UNIQUE, bytes bytea UNIQUE, doubled int GENERATED ALWAYS AS (plain * 2) STORED UNIQUE, plain int);
SELECT create_distributed_table('typed', 'tenant');
INSERT INTO typed VALUES (1, 1.0, 0, 'Ann', 'ab', 'sad', '{1,NULL}', (NULL, NULL), '1 day', '2024-01-01 00:00+00', '{"a": 1.0}', 'x', 'a"b\,{', '\x00', DEFAULT, 1);

-- Equality is the type's own.
-- fails
INSERT INTO typed (tenant, amount) VALUES (2, 1.000);
-- fails
INSERT INTO typed (tenant, ratio) VALUES (2, '-0');
-- fails
INSERT INTO typed (tenant, handle) VALUES (2, 'ANN');
-- fails
INSERT INTO typed (tenant, padded) VALUES (2, 'ab ');
-- fails
INSERT INTO typed (tenant, mood) VALUES (2, 'sad');
-- fails
INSERT INTO typed (tenant, tags) VALUES (2, '{1,NULL}');
-- fails
INSERT INTO typed (tenant, pair) VALUES (2, (NULL, NULL));
-- fails
INSERT INTO typed (tenant, span) VALUES (2, '24 hours');
SET DateStyle = 'ISO, DMY';
SET TimeZone = 'Asia/Kolkata';
-- fails
INSERT INTO typed (tenant, moment) VALUES (2, '2024-01-01 05:30');
RESET TimeZone;
-- fails
INSERT INTO typed (tenant, document) VALUES (2, '{"a": 1}');
-- fails
INSERT INTO typed (tenant, label) VALUES (2, 'x');
-- fails
INSERT INTO typed (tenant, code) VALUES (2, 'a"b\,{');
-- fails
INSERT INTO typed (tenant, bytes) VALUES (2, '\x00');
-- fails
INSERT INTO typed (tenant, plain) VALUES (2, 1);
INSERT INTO typed (tenant, code) VALUES (2, 'NULL'), (3, NULL), (4, NULL), (NULL, 'null');
SELECT tenant FROM typed WHERE amount = 1 AND handle IS NOT NULL;
SELECT tenant FROM typed WHERE handle = 'aNN';
SELECT tenant FROM typed WHERE padded = 'ab  ';
SELECT tenant FROM typed WHERE span = '24 hours';
SELECT tenant FROM typed WHERE moment = '2024-01-01 01:00+01';
SELECT tenant FROM typed WHERE code IN ('NULL', 'a"b\,{', 'longer than eight');
SELECT tenant FROM typed WHERE bytes = '\x00';
SELECT tenant FROM typed WHERE ratio = 0;
ALTER TYPE mood RENAME VALUE 'sad' TO 'blue';
ALTER TYPE mood RENAME TO feeling;
-- fails
INSERT INTO typed (tenant, mood) VALUES (2, 'blue');
UPDATE typed SET tenant = 2 WHERE tenant = 1;
-- fails
INSERT INTO typed (tenant, mood) VALUES (1, 'blue');
DELETE FROM typed WHERE plain = 1;
INSERT INTO typed VALUES (3, 1.0, 0, 'Ann', 'ab', 'blue', '{1,NULL}', (NULL, NULL), '1 day', '2024-01-01 00:00+00', '{"a": 1.0}', 'x', 'a"b\,{', '\x00', DEFAULT, 1);
DROP TABLE typed;
DROP TYPE feeling;

-- Every write path.
CREATE TABLE item (id int PRIMARY KEY, tenant int NOT NULL, "Left {it}" int, hash text, payload int, UNIQUE NULLS NOT DISTINCT ("Left {it}", hash));
INSERT INTO item SELECT g, g % 7, g, 'h' FROM generate_series(1, 3000) g;
SELECT create_distributed_table('item', 'tenant');
INSERT INTO item VALUES (5001, 1, NULL, NULL), (5002, 2, NULL, 'h'), (5003, 3, 1, NULL);
-- fails
INSERT INTO item VALUES (5004, 4, NULL, NULL);
-- fails
INSERT INTO item VALUES (5004, 4, 1, NULL);
DELETE FROM item WHERE id = 5001;
INSERT INTO item VALUES (5004, 4, NULL, NULL);
-- fails
INSERT INTO item SELECT id + 2999, tenant + 1, -id, 'h' FROM item WHERE id <= 100;
-- fails
INSERT INTO item VALUES (6000, 1, -1, 'a'), (6000, 2, -2, 'a');
-- fails
UPDATE item SET id = 1 WHERE id = 2;
UPDATE item SET id = -id WHERE id <= 2000;
UPDATE item SET tenant = tenant + 1 WHERE id < -1900;
INSERT INTO item VALUES (1, 5, -1, 'a');
-- fails
INSERT INTO item VALUES (-1950, 100, -2, 'a');
-- fails
MERGE INTO item USING (VALUES (-5, 99)) s (id, tenant) ON item.tenant = s.tenant AND item.id = s.id
WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.tenant, -3, 'a');
WITH removed AS (DELETE FROM item WHERE id = 2500 RETURNING *) INSERT INTO item SELECT id, tenant + 1, "Left {it}", hash FROM removed;
-- fails
INSERT INTO item VALUES (2500, 50, -4, 'a');
SELECT count(*), count(DISTINCT id) FROM item;

-- Rows are found by their keys.
SELECT * FROM item WHERE id = -1950;
SELECT * FROM item WHERE 5000000000 = id;
SELECT count(*) FROM item WHERE id = 2500;
SELECT id FROM item WHERE id IN (1, 2500, -7, NULL, 99999) ORDER BY id;
SELECT id FROM item WHERE id = ANY ('{1,2501,-8}') FOR UPDATE;
SELECT count(*) FROM item one JOIN item other USING (tenant) WHERE one.id = 2502;
SELECT one.id, other.id FROM item one LEFT JOIN item other ON other.id = 2503 AND other.tenant = one.tenant WHERE one.id IN (2503, 2504);
SELECT g, id FROM generate_series(1, 2) g LEFT JOIN item ON id = 99999;
SELECT id FROM item WHERE id = 2503 OR id = 2504 + 1;
UPDATE item SET payload = 1 WHERE id IN (2503, 2504) RETURNING id;
UPDATE item SET payload = NULL WHERE id = 2503 AND payload = 2;

-- Savepoints undo the keys with the rows.
BEGIN;
INSERT INTO item VALUES (7000, 1, 7000, 'a');
SAVEPOINT before_change;
DELETE FROM item WHERE id = 7000;
INSERT INTO item VALUES (7001, 2, 7001, 'a');
-- fails
INSERT INTO item VALUES (7001, 3, 7002, 'a');
ROLLBACK TO before_change;
INSERT INTO item VALUES (7001, 4, 7001, 'a');
COMMIT;
-- fails
INSERT INTO item VALUES (7000, 2, 7003, 'a');

-- A trigger on the shard changes the key of the row that fired it.
CREATE FUNCTION negate_id() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.id := -NEW.id; RETURN NEW; END $$;
CREATE TRIGGER negate_id BEFORE INSERT ON item FOR EACH ROW EXECUTE FUNCTION negate_id();
-- fails
INSERT INTO item VALUES (10, 60, 7004, 'a');
DROP TRIGGER negate_id ON item;

-- Schema changes keep the keys.
ALTER TABLE item ALTER id TYPE bigint USING id + 100000;
INSERT INTO item VALUES (7000, 2, 7005, 'a');
-- fails
INSERT INTO item VALUES (107000, 3, 7006, 'a');
-- fails
ALTER TABLE item ALTER id TYPE bigint USING id / 2;
ALTER TABLE item ALTER tenant TYPE bigint;
ALTER TABLE item ALTER hash TYPE varchar(20);
ALTER TABLE item RENAME id TO item_id;
ALTER TABLE item RENAME CONSTRAINT item_pkey TO item_key;
ALTER TABLE item RENAME TO article;
-- fails
INSERT INTO article VALUES (7000, 3, 7006, 'a');
ALTER TABLE article DROP hash;
INSERT INTO article VALUES (8000, 3, 1), (8001, 4, 1);
UPDATE article SET payload = item_id;
CREATE UNIQUE INDEX CONCURRENTLY article_payload ON article (payload);
-- fails
INSERT INTO article VALUES (8002, 5, 1, 8000);
ALTER TABLE article ADD CONSTRAINT article_payload_key UNIQUE USING INDEX article_payload;
REINDEX TABLE article;
REINDEX TABLE CONCURRENTLY article;
-- fails
INSERT INTO article VALUES (8002, 5, 1, 8000);
ALTER TABLE article DROP CONSTRAINT article_payload_key;
INSERT INTO article VALUES (8002, 5, 1, 8000);
SELECT alter_distributed_table('article', shard_count => 3);
-- fails
INSERT INTO article VALUES (8002, 6);
SELECT alter_distributed_table('article', distribution_column => 'item_id');
-- fails
INSERT INTO article VALUES (8002, 6);
SELECT alter_distributed_table('article', distribution_column => 'tenant');
-- fails
INSERT INTO article VALUES (8002, 6);
BEGIN;
TRUNCATE article;
INSERT INTO article VALUES (8002, 6);
ROLLBACK;
-- fails
INSERT INTO article VALUES (8002, 6);
SELECT undistribute_table('article');
-- fails
INSERT INTO article VALUES (8002, 6);

-- Deferrable keys.
CREATE TABLE seat (tenant int, position int, CONSTRAINT seat_position UNIQUE (position) DEFERRABLE INITIALLY DEFERRED);
SELECT create_distributed_table('seat', 'tenant');
INSERT INTO seat SELECT g, g FROM generate_series(1, 10) g;
BEGIN;
UPDATE seat SET position = 2 WHERE tenant = 1;
SELECT count(*) FROM seat WHERE position = 2;
UPDATE seat SET position = 1 WHERE tenant = 2;
COMMIT;
-- fails
INSERT INTO seat VALUES (20, 3);
BEGIN;
INSERT INTO seat VALUES (2, 3);
SAVEPOINT before_check;
-- fails
SET CONSTRAINTS seat_position IMMEDIATE;
ROLLBACK TO before_check;
-- fails
COMMIT;
BEGIN;
SET CONSTRAINTS ALL IMMEDIATE;
INSERT INTO seat VALUES (2, 30);
SET CONSTRAINTS seat_position DEFERRED;
INSERT INTO seat VALUES (1, 30);
DELETE FROM seat WHERE tenant = 2 AND position = 30;
SET CONSTRAINTS ALL IMMEDIATE;
-- fails
INSERT INTO seat VALUES (2, 30);
ROLLBACK;

-- Each partition has its own lookup table.
CREATE TABLE event (id int, day date, tenant int, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
CREATE TABLE event_2024 PARTITION OF event FOR VALUES FROM ('2024-01-01') TO ('2025-01-01');
INSERT INTO event VALUES (1, '2024-05-05', 1);
SELECT create_distributed_table('event', 'tenant');
CREATE TABLE event_2025 (tenant int, day date NOT NULL, id int NOT NULL);
INSERT INTO event_2025 VALUES (1, '2025-05-05', 2);
ALTER TABLE event ATTACH PARTITION event_2025 FOR VALUES FROM ('2025-01-01') TO ('2026-01-01');
-- fails
INSERT INTO event VALUES (1, '2024-05-05', 2);
-- fails
INSERT INTO event_2025 VALUES (2, '2025-05-05', 2);
UPDATE event SET day = '2025-06-06' WHERE id = 1;
INSERT INTO event VALUES (1, '2024-05-05', 2);
-- fails
INSERT INTO event VALUES (1, '2025-06-06', 2);
ALTER TABLE event DETACH PARTITION event_2024;
-- fails
INSERT INTO event_2024 VALUES (1, '2024-05-05', 1);
TRUNCATE event;
INSERT INTO event VALUES (1, '2025-06-06', 2);

-- One key, a few and very many reach the lookup table by different paths, on which each value stays as it is.
CREATE TABLE spelling (tenant int, word text, number int, UNIQUE NULLS NOT DISTINCT (word, number));
SELECT create_distributed_table('spelling', 'tenant', shard_count => 2);
CREATE TABLE awkward (word text);
INSERT INTO awkward VALUES (NULL), ('NULL'), (''), (' '), ('a,b'), ('"'), ('\'), ('\"'), (E'\n\\.\n'), (E'\r'), ('{}'), ('é');
INSERT INTO spelling SELECT g % 2, word, g FROM awkward, generate_series(1, 1200) g;
-- fails
INSERT INTO spelling SELECT g % 2 + 1, word, g FROM awkward, generate_series(1200, 2400) g;
INSERT INTO spelling SELECT 7, word, 5 FROM awkward ON CONFLICT DO NOTHING;
DELETE FROM spelling WHERE number = 5;
INSERT INTO spelling VALUES (1, NULL, 5);
INSERT INTO spelling VALUES (1, 'NULL', 5);
INSERT INTO spelling VALUES (1, '', 5);
INSERT INTO spelling VALUES (1, '\"', 5);
INSERT INTO spelling VALUES (1, 'é', 5), (1, 'a,b', 5);
INSERT INTO spelling SELECT 2, word, 5 FROM awkward ON CONFLICT DO NOTHING RETURNING word;
-- fails
/* shoal: inline keys */INSERT INTO spelling VALUES (2, '', 5);
DROP TABLE spelling, awkward;
