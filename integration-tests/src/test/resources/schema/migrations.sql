-- Schema changes beyond ddl.sql: DO blocks, cascades, swaps, reference tables, redistribution and refusals.
SET citus.shard_count = 4;
DROP SCHEMA IF EXISTS case_migrations_a, case_migrations_b CASCADE;

-- Filled tables with foreign keys are distributed parent first, and the keys hold at every step.
CREATE TABLE country (code text PRIMARY KEY, name text);
CREATE TABLE shop (id int PRIMARY KEY, country text REFERENCES country ON UPDATE CASCADE ON DELETE SET NULL);
CREATE TABLE sale (shop int REFERENCES shop ON DELETE CASCADE, id int GENERATED ALWAYS AS IDENTITY, at timestamptz,
    ratio float8, wait interval, twice int GENERATED ALWAYS AS (shop * 2) STORED, PRIMARY KEY (shop, id));
INSERT INTO country VALUES ('de', 'Germany'), ('fr', E'Fr\tan\\ce'), ('it', NULL);
INSERT INTO shop SELECT g, (ARRAY['de', 'fr', 'it'])[g % 3 + 1] FROM generate_series(1, 12) g;
INSERT INTO sale (shop, at, ratio, wait)
SELECT g % 12 + 1, timestamptz '2026-03-01 12:00+00' + g * interval '1 day', 1.0 / g, interval '-1 day 2 hours'
FROM generate_series(1, 30) g;
CREATE MATERIALIZED VIEW per_shop AS SELECT shop, count(*) AS n, max(ratio)::numeric(4, 2) AS best FROM sale GROUP BY 1;
CREATE UNIQUE INDEX ON per_shop (shop);
SELECT create_reference_table('country');
SET extra_float_digits = -5;
SET IntervalStyle = sql_standard;
SELECT create_distributed_table('shop', 'id');
DELETE FROM shop WHERE id = 12;
SELECT create_distributed_table('sale', 'shop');
RESET extra_float_digits;
RESET IntervalStyle;
SELECT * FROM sale ORDER BY id;
SELECT conname, convalidated FROM pg_constraint WHERE conrelid = 'sale'::regclass ORDER BY 1;
DELETE FROM shop WHERE id = 1;
UPDATE country SET code = upper(code) WHERE code <> 'it';
DELETE FROM country WHERE code = 'it';
SELECT s.id, c.*, count(*) FROM shop s JOIN sale ON shop = s.id LEFT JOIN country c ON c.code = s.country GROUP BY 1, 2, 3;
REFRESH MATERIALIZED VIEW CONCURRENTLY per_shop;
SELECT * FROM per_shop;
SELECT indexname FROM pg_indexes WHERE tablename = 'per_shop' AND schemaname = current_schema();
ALTER TABLE sale RENAME ratio TO share;
DELETE FROM sale WHERE shop = 2;
REFRESH MATERIALIZED VIEW per_shop;
SELECT * FROM per_shop;
-- fails
ALTER TABLE sale DROP share;
CREATE MATERIALIZED VIEW later (total) AS WITH s AS (SELECT id FROM shop) SELECT sum(id) FROM s WITH NO DATA;
-- fails
SELECT * FROM later;
REFRESH MATERIALIZED VIEW later;
CREATE MATERIALIZED VIEW IF NOT EXISTS later AS SELECT 1 FROM shop;
SELECT * FROM later;
DO $$ BEGIN REFRESH MATERIALIZED VIEW later; END $$;
DROP MATERIALIZED VIEW later, per_shop;

-- Redistribution keeps rows, keys and identity.
SELECT alter_distributed_table('shop', shard_count => 3);
SELECT count(*), sum(id) FROM sale WHERE shop = 5;
-- fails
INSERT INTO sale (shop) VALUES (99);
SELECT undistribute_table('shop', cascade_via_foreign_keys => true);
SELECT * FROM sale ORDER BY id;
DO $$ BEGIN DELETE FROM shop WHERE id = 3; END $$;
SELECT create_distributed_table('sale', 'shop'), create_distributed_table('shop', 'id'), create_reference_table('country');
SELECT shop, count(*) FROM sale GROUP BY 1;
CREATE TABLE event (a int, b text);
SELECT create_distributed_table('event', 'a');
INSERT INTO event SELECT g, nullif(g % 5, 0) FROM generate_series(1, 20) g;
SELECT alter_distributed_table('event', distribution_column => 'b');
SELECT a FROM event WHERE b = '2';
SELECT a FROM event WHERE b IS NULL;

-- DDL inside a block reaches the shards, and a query in the same block reads them.
DO $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_type WHERE typname = 'mood' AND typnamespace = current_schema()::regnamespace) THEN
        CREATE TYPE mood AS ENUM ('low', 'high');
    END IF;
    ALTER TABLE event ADD mood mood DEFAULT 'low', ADD later int;
    ALTER TABLE event ALTER later SET DEFAULT 5;
    EXECUTE format('CREATE INDEX %I ON event (a)', 'event {it} 100%');
END $$;
INSERT INTO event (a, b) VALUES (21, 'x');
SELECT * FROM event WHERE a > 18;
DO $$ BEGIN CREATE INDEX ON event (b); CREATE TABLE counted AS SELECT count(*) FROM event; END $$;
DO $$ BEGIN EXECUTE 'ALTER TABLE event ADD c int; CREATE TABLE recounted AS SELECT count(*) FROM event'; END $$;
SELECT * FROM counted, recounted;
DO $$
BEGIN
    ALTER TYPE mood RENAME TO old_mood;
    CREATE TYPE mood AS ENUM ('low', 'level', 'high');
    ALTER TABLE event ALTER mood DROP DEFAULT, ALTER mood TYPE mood USING mood::text::mood;
    DROP TYPE old_mood;
END $$;
UPDATE event SET mood = 'level' WHERE a < 4;
SELECT mood, count(*) FROM event GROUP BY 1 ORDER BY 1;
ALTER TABLE event ALTER a TYPE int USING a * 10;
SELECT sum(a) FROM event;
DO $$ BEGIN EXECUTE format('ALTER TABLE %I ALTER a TYPE bigint USING a + 1', 'event'); END $$;
DO $$ BEGIN ALTER TABLE event RENAME a TO t; ALTER TABLE event RENAME later TO a; ALTER TABLE event RENAME t TO later; END $$;
SELECT sum(a), sum(later) FROM event;
CREATE FUNCTION add_flag(name text) RETURNS void LANGUAGE plpgsql
AS $$ BEGIN EXECUTE format('ALTER TABLE event ADD %I bool DEFAULT true', name); END $$;
SELECT add_flag('seen');
SELECT count(*) FROM event WHERE seen;
CREATE FUNCTION run(command text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN EXECUTE command; END $$;
SELECT run('ALTER TABLE event ADD CHECK (seen)');
-- fails
UPDATE event SET seen = false;
-- fails
DO $$ BEGIN ALTER TABLE missing ADD c int; END $$;
DROP TYPE mood CASCADE;
SELECT * FROM event WHERE b = 'x';
DO $$ BEGIN INSERT INTO country VALUES ('es', 'Spain'); UPDATE country SET name = name || '!'; END $$;
CREATE FUNCTION rename_country(text, text) RETURNS void LANGUAGE sql AS 'UPDATE country SET name = $2 WHERE code = $1';
SELECT rename_country('es', 'España');
INSERT INTO shop VALUES (20, 'es');
SELECT s.id, c.name FROM shop s JOIN country c ON c.code = s.country WHERE s.id IN (6, 20);
DO $$ BEGIN TRUNCATE event; END $$;
SELECT count(*) FROM event;

-- Reference tables: rewrites, no primary key, and triggers that change rows again.
ALTER TABLE country ADD id serial, ALTER name TYPE varchar(30) USING lower(name);
SELECT s.id, c.name, c.id IS NOT NULL FROM shop s JOIN country c ON c.code = s.country;
-- fails
INSERT INTO shop VALUES (21, 'nowhere');
CREATE TABLE bag (n int, doc json, path text);
SELECT create_reference_table('bag');
CREATE FUNCTION set_path() RETURNS trigger LANGUAGE plpgsql
AS $$ BEGIN UPDATE bag SET path = '/' || n WHERE n = NEW.n AND path IS NULL; RETURN NULL; END $$;
CREATE TRIGGER set_path AFTER INSERT ON bag FOR EACH ROW EXECUTE FUNCTION set_path();
INSERT INTO bag VALUES (2, '{"a":  1}'), (2, '{"a":  1}'), (4, NULL), (4, NULL), (5, '[]');
DELETE FROM bag WHERE ctid = (SELECT min(ctid) FROM bag WHERE n = 4);
UPDATE bag SET n = n + 2 WHERE n < 5;
SELECT s.id, b.doc::text, b.path FROM shop s JOIN bag b ON b.n = s.id;
ALTER TABLE bag DISABLE TRIGGER USER;
INSERT INTO bag VALUES (7);
SELECT s.id, b.path FROM shop s JOIN bag b ON b.n = s.id;
TRUNCATE bag;
SELECT count(*) FROM shop s JOIN bag b ON b.n = s.id;

-- Schemas are renamed with their shards, types and copies.
CREATE SCHEMA case_migrations_a CREATE TABLE item (k int, v int) CREATE TABLE unit (v int);
CREATE TYPE case_migrations_a.pair AS (x int, y text);
CREATE FUNCTION case_migrations_a.left_of(case_migrations_a.pair) RETURNS int LANGUAGE sql IMMUTABLE RETURN ($1).x;
SELECT create_distributed_table('case_migrations_a.item', 'k'), create_reference_table('case_migrations_a.unit');
ALTER TABLE case_migrations_a.item ADD p case_migrations_a.pair;
INSERT INTO case_migrations_a.item SELECT g, 1, (g, 'y')::case_migrations_a.pair FROM generate_series(1, 6) g;
INSERT INTO case_migrations_a.unit VALUES (1);
ALTER SCHEMA case_migrations_a RENAME TO case_migrations_b;
ALTER TYPE case_migrations_b.pair ADD ATTRIBUTE z int;
ALTER TYPE case_migrations_b.pair RENAME ATTRIBUTE y TO w;
ALTER FUNCTION case_migrations_b.left_of RENAME TO first_of;
SELECT case_migrations_b.first_of(p), (p).w, (p).z FROM case_migrations_b.item JOIN case_migrations_b.unit USING (v);
ALTER TABLE case_migrations_b.item SET SCHEMA case_migrations;
DROP SCHEMA case_migrations_b CASCADE;
SELECT * FROM item;
DO $$ BEGIN PERFORM count(*) FROM item; END $$;

-- Other objects that shards need.
CREATE COLLATION plain_order (locale = 'C');
CREATE TYPE span AS RANGE (subtype = float8);
CREATE FUNCTION near(int, int) RETURNS bool LANGUAGE sql IMMUTABLE RETURN abs($1 - $2) < 2;
CREATE OPERATOR ~=~ (function = near, leftarg = int, rightarg = int, commutator = ~=~);
CREATE TEXT SEARCH CONFIGURATION words (copy = english);
ALTER TEXT SEARCH CONFIGURATION words ALTER MAPPING FOR asciiword WITH simple;
CREATE SEQUENCE numbers;
CREATE DOMAIN number AS bigint NOT NULL DEFAULT nextval('numbers');
ALTER TABLE item ADD name text COLLATE plain_order DEFAULT 'Running {it}', ADD span span DEFAULT '[1,2)', ADD n number;
CREATE INDEX ON item USING gin (to_tsvector('words', name));
SELECT k, span, to_tsvector('words', name) FROM item WHERE k ~=~ 3;
SELECT count(DISTINCT n) FROM item;
CREATE FUNCTION key_of(item) RETURNS int LANGUAGE sql AS 'SELECT $1.k';
SELECT key_of(item) FROM item;

-- Keys of other types.
CREATE TYPE region AS ENUM ('north', 'south');
CREATE DOMAIN day AS date NOT NULL;
CREATE TABLE by_region (k region, v int);
CREATE TABLE by_day (k day, v int);
CREATE TABLE by_bytes (k bytea, v int);
INSERT INTO by_region VALUES ('north', 1), ('south', 2), (NULL, 3);
INSERT INTO by_day VALUES ('2026-01-01', 1), ('infinity', 2);
INSERT INTO by_bytes VALUES ('\x00ff', 1), ('', 2);
SELECT create_distributed_table('by_region', 'k'), create_distributed_table('by_day', 'k'), create_distributed_table('by_bytes', 'k');
ALTER TYPE region ADD VALUE 'east' BEFORE 'north';
INSERT INTO by_region VALUES ('east', 4);
SELECT v FROM by_region WHERE k IN ('east', 'south');
SELECT v FROM by_day WHERE k = 'infinity' OR k = '2026-01-01';
SELECT v FROM by_bytes WHERE k = '\x00ff';
-- refused
ALTER TYPE region RENAME VALUE 'north' TO 'up';

-- Partitions in two levels, with indexes, keys and columns added and dropped through the parent.
CREATE TABLE reading (shop int REFERENCES shop, day int, kind text, CHECK (day > 0)) PARTITION BY RANGE (day);
SELECT create_distributed_table('reading', 'shop');
CREATE TABLE reading_1 PARTITION OF reading FOR VALUES FROM (1) TO (10) PARTITION BY LIST (kind);
CREATE TABLE reading_1a PARTITION OF reading_1 FOR VALUES IN ('a');
CREATE TABLE reading_rest PARTITION OF reading DEFAULT;
INSERT INTO reading VALUES (4, 1, 'a'), (5, 2, 'a'), (6, 25, 'b');
ALTER TABLE reading ADD PRIMARY KEY (shop, day, kind), ADD value int DEFAULT 7, ADD CHECK (value > 0);
CREATE INDEX reading_value ON reading (value);
-- fails
CREATE TABLE reading_3 PARTITION OF reading FOR VALUES FROM (20) TO (30);
CREATE TABLE reading_2 PARTITION OF reading FOR VALUES FROM (10) TO (20);
-- fails
INSERT INTO reading VALUES (4, 11, 'a'), (4, 11, 'a');
-- fails
INSERT INTO reading_2 VALUES (999, 11, 'a');
ALTER TABLE reading ALTER value TYPE numeric USING value / 2.0, ADD id serial;
ALTER TABLE reading RENAME value TO amount;
DROP INDEX reading_value;
ALTER TABLE reading DETACH PARTITION reading_rest;
ALTER TABLE reading_rest DROP CONSTRAINT reading_day_check, DROP id;
SELECT * FROM reading_rest;
ALTER TABLE reading DETACH PARTITION reading_2 CONCURRENTLY;
SELECT shop, day, amount FROM reading;
TRUNCATE reading;
SELECT count(*) FROM reading_1a;

-- Maintenance.
BEGIN;
LOCK shop, ONLY country IN SHARE MODE NOWAIT;
ANALYZE sale (shop), country;
COMMIT;
-- fails
LOCK shop;
CLUSTER sale USING sale_pkey;
REINDEX INDEX CONCURRENTLY sale_pkey;
VACUUM FREEZE reading, country;
ALTER TABLE sale SET (fillfactor = 70), ALTER at SET STATISTICS 10, REPLICA IDENTITY FULL;
CREATE STATISTICS sale_pairs ON shop, id FROM sale;
CREATE UNIQUE INDEX CONCURRENTLY sale_once ON sale (shop, at);
-- fails
INSERT INTO sale (shop, at) SELECT shop, at FROM sale;
CREATE INDEX CONCURRENTLY IF NOT EXISTS sale_once ON sale (at);
-- fails
CREATE UNIQUE INDEX CONCURRENTLY sale_single ON sale (shop);

-- Names that look like SQL stay names, and the guards stay out of the lists of triggers.
CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql
AS $$ BEGIN NEW.name := upper(NEW.name) || TG_ARGV[0] || pg_trigger_depth(); RETURN NEW; END $$;
CREATE TRIGGER "a ON case_migrations.item b" BEFORE UPDATE ON item FOR EACH ROW EXECUTE FUNCTION shout('{it}');
UPDATE item SET v = 2 WHERE k = 1 RETURNING name;
SELECT trigger_name, action_order FROM information_schema.triggers WHERE trigger_schema = current_schema();
SELECT pg_trigger.tgname FROM pg_trigger WHERE tgrelid IN ('item'::regclass, 'bag'::regclass) AND NOT tgisinternal;
CREATE FUNCTION cluster() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM item';
SELECT cluster();
DO $$ DECLARE cluster int; BEGIN cluster := count(*) FROM item; END $$;

-- A function that a shard runs cannot be replaced by one that needs the coordinator. Losing its table blocks no other DDL.
CREATE FUNCTION in_bag(int) RETURNS bool LANGUAGE plpgsql AS $$ BEGIN RETURN NOT EXISTS (SELECT FROM bag WHERE n = $1); END $$;
ALTER TABLE by_day ADD CHECK (in_bag(v));
-- refused
CREATE OR REPLACE FUNCTION in_bag(int) RETURNS bool LANGUAGE plpgsql AS $$ BEGIN RETURN nextval('numbers') > 0; END $$;
ALTER TABLE bag RENAME TO sack;
CREATE TYPE unrelated AS ENUM ();
ALTER TABLE sack RENAME TO bag;
CREATE FUNCTION drawn(int) RETURNS bool LANGUAGE sql AS $$ SELECT $1 < (SELECT last_value FROM numbers) $$;
CREATE OPERATOR <<? (function = drawn, rightarg = int);
SELECT count(*) FROM item WHERE <<? k;

-- Aggregates and casts.
CREATE AGGREGATE mean(float8) (sfunc = float8_accum, stype = float8[], finalfunc = float8_avg, initcond = '{0,0,0}',
    combinefunc = float8_combine);
ALTER AGGREGATE mean(float8) RENAME TO middle;
CREATE FUNCTION rank_of(region) RETURNS int LANGUAGE sql IMMUTABLE RETURN length($1::text);
CREATE CAST (region AS int) WITH FUNCTION rank_of(region);
SELECT middle(k::int) FROM by_region;
DROP AGGREGATE middle(float8);

-- Triggers that the router fires.
CREATE FUNCTION log_sale() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO bag VALUES (1); RETURN NULL; END $$;
CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
CREATE TRIGGER logged AFTER INSERT ON item FOR EACH ROW EXECUTE FUNCTION log_sale();
CREATE TRIGGER once AFTER INSERT ON item EXECUTE FUNCTION nothing();
DROP TRIGGER logged ON item;
DROP TRIGGER once ON item;

-- What sharding cannot keep.
CREATE TABLE local (id int PRIMARY KEY);
-- refused
CREATE RULE quiet AS ON DELETE TO item DO INSTEAD NOTHING;
-- refused
CREATE TABLE heir () INHERITS (item);
-- refused
ALTER TABLE item ADD EXCLUDE USING gist (span WITH &&);
-- refused
ALTER TABLE item DROP k;
-- refused
ALTER TABLE item ALTER k TYPE text;
-- refused
ALTER TABLE item ALTER k TYPE int USING k + 1;
DO $$ BEGIN ALTER TABLE item ADD token uuid DEFAULT gen_random_uuid(); ALTER TABLE item ALTER token DROP DEFAULT; END $$;
-- refused
CREATE POLICY listed ON item USING (v IN (SELECT id FROM local));
-- refused
CREATE POLICY others ON item USING (v IN (SELECT v FROM item));
INSERT INTO local VALUES (4);
SELECT k, v FROM item;
