-- Global constraints under collations, session settings, cascades and schema changes.
SET citus.shard_count = 4;
CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE DOMAIN folded AS text COLLATE nocase;
CREATE TABLE person (tenant int, email text UNIQUE, code varchar(5) UNIQUE, seen timestamp UNIQUE);
SELECT create_distributed_table('person', 'tenant');
INSERT INTO person SELECT g, 'ann' || g, 'c' || g, '2024-01-01'::date + g FROM generate_series(1, 8) g;

-- The value's collation or type decides the comparison.
SELECT tenant FROM person WHERE email = 'ANN2' COLLATE nocase;
SELECT tenant FROM person WHERE email = 'ANN2'::folded;
SELECT tenant FROM person WHERE email IN (upper('ann2'::folded), 'ann3');
SELECT tenant FROM person WHERE email = ANY (ARRAY['ANN2'::folded]);
SELECT tenant FROM person WHERE email::folded = 'ANN2';
SELECT tenant FROM person WHERE code = 'c2 '::char(3);

-- A type change that rewrites no row still changes equality or the hash.
SET TimeZone = 'UTC';
ALTER TABLE person ALTER seen TYPE timestamptz, ALTER email TYPE text COLLATE nocase, ALTER code TYPE citext;
SELECT tenant FROM person WHERE seen = '2024-01-03';
SELECT tenant FROM person WHERE code = 'C2';
-- fails
INSERT INTO person (tenant, email) VALUES (1, 'ANN2');
-- fails
INSERT INTO person (tenant, code) VALUES (1, 'C2');
-- fails
INSERT INTO person (tenant, seen) VALUES (1, '2024-01-03');
DROP TABLE person;

-- A key that is added and removed under different settings is free again.
CREATE TABLE slot (tenant int, moment timestamptz UNIQUE INITIALLY DEFERRED, token bytea UNIQUE INITIALLY DEFERRED);
SELECT create_distributed_table('slot', 'tenant');
BEGIN;
INSERT INTO slot VALUES (1, '2024-01-01 00:00+00', 'ab');
SET LOCAL TimeZone = 'Asia/Kolkata';
SET LOCAL bytea_output = 'escape';
DELETE FROM slot;
COMMIT;
INSERT INTO slot VALUES (2, '2024-01-01 00:00+00', 'ab');

CREATE TABLE region (id int PRIMARY KEY);
CREATE TABLE shop (id int PRIMARY KEY, tenant int, seat int, region int REFERENCES region ON DELETE CASCADE, UNIQUE (tenant, seat));
CREATE TABLE sale (
    id int PRIMARY KEY, tenant int, shop int REFERENCES shop ON UPDATE CASCADE ON DELETE CASCADE DEFERRABLE,
    previous int REFERENCES sale ON UPDATE CASCADE ON DELETE SET NULL);
CREATE TABLE bookmark (id serial PRIMARY KEY, shop int REFERENCES shop ON UPDATE CASCADE ON DELETE CASCADE);
SELECT create_reference_table('region');
SELECT create_distributed_table('shop', 'tenant');
SELECT create_distributed_table('sale', 'tenant');
INSERT INTO region SELECT generate_series(1, 8);
INSERT INTO shop SELECT g, g, 1, g FROM generate_series(1, 8) g;
INSERT INTO sale SELECT g, g + 1, g, nullif(g - 1, 0) FROM generate_series(1, 8) g;
INSERT INTO bookmark (shop) SELECT generate_series(1, 8);

-- A shard's own cascade removes keys and starts global cascades.
DELETE FROM region WHERE id = 8;
INSERT INTO shop VALUES (8, 20, 1);
-- Keys change while their rows move.
UPDATE shop SET id = id + 100, tenant = tenant + 30 WHERE id IN (6, 7);
UPDATE sale SET id = id + 100, tenant = tenant + 1;
INSERT INTO shop VALUES (5, 40, 1) ON CONFLICT (id) DO UPDATE SET id = 105, tenant = excluded.tenant;
MERGE INTO shop USING (VALUES (3), (4)) given (id) ON shop.id = given.id
WHEN MATCHED AND given.id = 3 THEN DELETE WHEN MATCHED THEN UPDATE SET id = 104;
SELECT * FROM sale;
SELECT * FROM bookmark;

-- Both rows are skipped for a key of their own shards.
-- refused
INSERT INTO shop VALUES (50, 1, 1), (50, 2, 1) ON CONFLICT DO NOTHING;

BEGIN;
TRUNCATE shop RESTART IDENTITY CASCADE;
INSERT INTO bookmark (shop) VALUES (NULL) RETURNING id;
ROLLBACK;

-- A rollback to a savepoint restores the mode and the pending checks.
BEGIN;
SET CONSTRAINTS ALL DEFERRED;
SET LOCAL work_mem = '5MB';
INSERT INTO sale VALUES (1, 1, 999);
SAVEPOINT unchecked;
INSERT INTO shop VALUES (999, 50);
SET CONSTRAINTS ALL IMMEDIATE;
ROLLBACK TO unchecked;
INSERT INTO sale VALUES (2, 2, 998);
DELETE FROM sale WHERE id = 2;
-- fails
COMMIT;

-- The columns of a table that a local one refers to can change.
CREATE TABLE visit (shop int);
INSERT INTO visit VALUES (999);
ALTER TABLE visit ADD FOREIGN KEY (shop) REFERENCES shop NOT VALID;
COMMENT ON CONSTRAINT bookmark_shop_fkey ON bookmark IS 'kept';
ALTER TABLE shop ADD rating int NOT NULL DEFAULT 1;
SELECT create_reference_table('bookmark');
ALTER TABLE shop ALTER seat TYPE bigint, ALTER id TYPE bigint;
SELECT conname, contype, convalidated, pg_get_constraintdef(oid), obj_description(oid, 'pg_constraint') IS NULL FROM pg_constraint
WHERE conname = 'visit_shop_fkey' AND connamespace = current_schema()::regnamespace;
SELECT contype, convalidated, pg_get_constraintdef(oid), obj_description(oid, 'pg_constraint') FROM pg_constraint
WHERE conname = 'bookmark_shop_fkey' AND connamespace = current_schema()::regnamespace;
ALTER TABLE shop ADD IF NOT EXISTS rating int;
-- fails
ALTER TABLE shop ADD rating int;
INSERT INTO bookmark (id, shop) VALUES (50, 1);
-- fails
INSERT INTO bookmark (id, shop) VALUES (51, 999);
-- fails
INSERT INTO visit VALUES (998);
DELETE FROM shop WHERE id = 2;
SELECT * FROM bookmark;
DROP TABLE sale;
-- fails
ALTER TABLE shop ALTER id TYPE bigint USING id + 1000;

-- A pending entry names an enum value by its label.
CREATE TYPE grade AS ENUM ('a', 'b');
ALTER TABLE slot ADD grade grade UNIQUE INITIALLY DEFERRED;
BEGIN;
INSERT INTO slot (tenant, grade) VALUES (1, 'a');
SAVEPOINT before_rename;
-- refused
ALTER TYPE grade RENAME VALUE 'a' TO 'c';
ROLLBACK TO before_rename;
SET CONSTRAINTS ALL IMMEDIATE;
ALTER TYPE grade RENAME VALUE 'a' TO 'c';
COMMIT;
-- fails
INSERT INTO slot (tenant, grade) VALUES (2, 'c');
