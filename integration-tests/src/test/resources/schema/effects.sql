-- DDL is found by its effect on the catalogs, whatever code runs it.
SET citus.shard_count = 2;

-- A dictionary's options reach the workers.
CREATE TEXT SEARCH DICTIONARY plain_words (TEMPLATE = simple);
CREATE TEXT SEARCH CONFIGURATION site (COPY = simple);
ALTER TEXT SEARCH CONFIGURATION site ALTER MAPPING FOR asciiword WITH plain_words;
CREATE TABLE page (k int, body text);
SELECT create_distributed_table('page', 'k');
INSERT INTO page VALUES (1, 'the red door');
ALTER TEXT SEARCH DICTIONARY plain_words (StopWords = english);
SELECT to_tsvector('site', body) FROM page;

-- An attached partitioned table gets its parent's key.
CREATE TABLE reading (sensor int PRIMARY KEY) PARTITION BY RANGE (sensor);
SELECT create_distributed_table('reading', 'sensor');
CREATE TABLE reading_low (sensor int NOT NULL) PARTITION BY RANGE (sensor);
SELECT create_distributed_table('reading_low', 'sensor');
CREATE TABLE reading_low_first PARTITION OF reading_low FOR VALUES FROM (0) TO (50);

ALTER TABLE reading ATTACH PARTITION reading_low FOR VALUES FROM (0) TO (100);

-- A constraint trigger may name another distributed table.
CREATE TABLE invoice (id int, amount int);
CREATE TABLE ledger (id int);
SELECT create_distributed_table('invoice', 'id');
SELECT create_distributed_table('ledger', 'id');
CREATE FUNCTION ignore_row() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;

CREATE CONSTRAINT TRIGGER check_invoice AFTER INSERT ON invoice FROM ledger FOR EACH ROW EXECUTE FUNCTION ignore_row();

-- USING applies to a column that the same block adds or renames.
CREATE TABLE payment (k int, amount numeric);
SELECT create_distributed_table('payment', 'k');
INSERT INTO payment VALUES (1, 1.25), (2, 7.5);
DO $$
BEGIN
    ALTER TABLE payment ADD cents numeric;
    ALTER TABLE payment ALTER cents TYPE bigint USING amount * 100;
    ALTER TABLE payment DROP amount;
END $$;
SELECT * FROM payment;
CREATE TABLE fee (k int, amount bigint);
SELECT create_distributed_table('fee', 'k');
INSERT INTO fee VALUES (1, 3), (2, 4);
DO $$
BEGIN
    ALTER TABLE fee RENAME amount TO cents;
    ALTER TABLE fee ALTER cents TYPE bigint USING cents * 100;
END $$;
SELECT * FROM fee;

-- A USING in a branch that is not taken has no effect.
CREATE TABLE bill (k int, cents bigint, quantity int);
SELECT create_distributed_table('bill', 'k');
INSERT INTO bill SELECT g, g * 100, g FROM generate_series(1, 4) g;
DO $$
BEGIN
    IF (SELECT atttypid FROM pg_attribute WHERE attrelid = 'bill'::regclass AND attname = 'cents') = 'numeric'::regtype THEN
        ALTER TABLE bill ALTER cents TYPE bigint USING cents * 100;
    END IF;
    ALTER TABLE bill ALTER quantity TYPE bigint;
END $$;
SELECT * FROM bill;

-- A handler sees a shard's validation error.
CREATE TABLE account (k int, balance int);
SELECT create_distributed_table('account', 'k');
INSERT INTO account VALUES (1, -5);
DO $$ BEGIN ALTER TABLE account ADD CHECK (balance >= 0); EXCEPTION WHEN check_violation THEN NULL; END $$;

-- DDL whose text is stored in a table.
CREATE TABLE item (k int, price int);
SELECT create_distributed_table('item', 'k');
CREATE TABLE script (body text);
INSERT INTO script VALUES ('ALTER TABLE item ADD CONSTRAINT positive CHECK (price > 0)');
CREATE FUNCTION run_sql(body text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN EXECUTE body; END $$;
SELECT run_sql(body) FROM script;
-- fails
INSERT INTO item VALUES (1, -5);
DROP TABLE item;

-- DETACH CONCURRENTLY is rejected beside a default partition.
CREATE TABLE sale (region int, amount int) PARTITION BY LIST (region);
SELECT create_distributed_table('sale', 'region');
CREATE TABLE sale_north PARTITION OF sale FOR VALUES IN (1);
CREATE TABLE sale_other PARTITION OF sale DEFAULT;

-- fails
ALTER TABLE sale DETACH PARTITION sale_north CONCURRENTLY;
DROP TABLE sale_other;
ALTER TABLE sale ADD PRIMARY KEY (region);
CREATE TABLE refund (region int REFERENCES sale);
SELECT create_distributed_table('refund', 'region');
-- refused
ALTER TABLE sale DETACH PARTITION sale_north CONCURRENTLY;

-- A generated column may have a regclass constant.
CREATE TABLE archive (id int, source_oid oid, is_own bool GENERATED ALWAYS AS (source_oid = 'archive'::regclass) STORED);
SELECT create_distributed_table('archive', 'id');

-- Dropping a referenced table discards the pending checks.
CREATE TABLE team (id int PRIMARY KEY);
CREATE TABLE player (team_id int REFERENCES team DEFERRABLE INITIALLY DEFERRED);
SELECT create_distributed_table('team', 'id');
SELECT create_distributed_table('player', 'team_id');

BEGIN;
INSERT INTO player VALUES (7);
DROP TABLE team CASCADE;
ROLLBACK;

-- An inherited trigger has its own state on each partition.
CREATE TABLE event (k int, day int, v int) PARTITION BY RANGE (day);
CREATE TABLE event_1 PARTITION OF event FOR VALUES FROM (0) TO (10);
SELECT create_distributed_table('event', 'k');
CREATE FUNCTION double_value() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.v := NEW.v * 2; RETURN NEW; END $$;
CREATE TRIGGER double_value BEFORE INSERT ON event FOR EACH ROW EXECUTE FUNCTION double_value();
ALTER TABLE event_1 DISABLE TRIGGER double_value;
INSERT INTO event VALUES (1, 1, 5);
SELECT * FROM event;

-- A trigger may use its table's row type.
CREATE TABLE contact (id int, email text);
SELECT create_distributed_table('contact', 'id');
CREATE FUNCTION normalize_contact() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW := CAST(ROW(NEW.id, lower(NEW.email)) AS contact);
    RETURN NEW;
END $$;
CREATE TRIGGER normalize_contact BEFORE INSERT ON contact FOR EACH ROW EXECUTE FUNCTION normalize_contact();

INSERT INTO contact VALUES (1, 'Ann@Example.org') RETURNING email;
ALTER TEXT SEARCH DICTIONARY plain_words (StopWords);
SELECT to_tsvector('site', body) FROM page;

-- USING has the transaction's time on every shard, and cannot draw from a sequence.
CREATE TABLE task (k int, done bool, number text);
SELECT create_distributed_table('task', 'k');
INSERT INTO task SELECT g, true FROM generate_series(1, 12) g;
BEGIN;
ALTER TABLE task ALTER done TYPE timestamptz USING CASE WHEN done THEN now() END;
SELECT count(*) FROM task WHERE done = now();
COMMIT;
CREATE SEQUENCE task_number;
-- refused
ALTER TABLE task ALTER number TYPE bigint USING nextval('task_number');

-- DDL in a trigger, a deferred trigger, a default and a view.
CREATE TABLE measurement (device int, site int) PARTITION BY LIST (site);
CREATE TABLE measurement_other PARTITION OF measurement DEFAULT;
SELECT create_distributed_table('measurement', 'device');
CREATE FUNCTION add_partition(site int) RETURNS int LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE measurement_%1$s PARTITION OF measurement FOR VALUES IN (%1$s)', site);
    RETURN site;
END $$;
CREATE FUNCTION add_site() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM add_partition(NEW.id); RETURN NEW; END $$;
CREATE TABLE site (id int);
CREATE TRIGGER add_site AFTER INSERT ON site FOR EACH ROW EXECUTE FUNCTION add_site();
INSERT INTO site VALUES (1);
COPY site FROM STDIN;
2
\.
CREATE TABLE later_site (id int);
CREATE CONSTRAINT TRIGGER add_site AFTER INSERT ON later_site INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION add_site();
INSERT INTO later_site VALUES (3);
CREATE TABLE default_site (id int DEFAULT add_partition(4));
INSERT INTO default_site DEFAULT VALUES;
CREATE VIEW fifth_site AS SELECT add_partition(5);
SELECT * FROM fifth_site;
BEGIN;
INSERT INTO site VALUES (6);
INSERT INTO measurement SELECT g, g FROM generate_series(1, 7) g;
COMMIT;
SELECT tableoid::regclass::text, device FROM measurement;
DROP TABLE site, later_site, default_site, measurement CASCADE;
DROP VIEW fifth_site;

-- A rewrite by code on the coordinator has values that only its text could tell.
CREATE TABLE price (k int, cents int);
SELECT create_distributed_table('price', 'k');
INSERT INTO price VALUES (1, 1), (2, 2);
CREATE FUNCTION scale_prices() RETURNS int LANGUAGE plpgsql
AS $$ BEGIN ALTER TABLE price ALTER cents TYPE int USING cents * 100; RETURN 1; END $$;
CREATE TABLE price_change (id int DEFAULT scale_prices());
-- may-refuse
INSERT INTO price_change DEFAULT VALUES;
SELECT * FROM price;
DROP TABLE price_change;

-- A table's row type, as a column's type and as an argument, follows the table.
CREATE FUNCTION format_contact(contact) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT $1.id || $1.email';
CREATE TABLE contact_history (k int, previous contact);
SELECT create_distributed_table('contact_history', 'k');
INSERT INTO contact_history SELECT id, c FROM contact c;
ALTER TABLE contact ADD phone text;
ALTER TABLE contact RENAME phone TO mobile;
SELECT format_contact(previous), (previous).mobile FROM contact_history;
SELECT format_contact(c) FROM contact c;
-- refused
SELECT undistribute_table('contact');
DROP TABLE contact_history;
SELECT undistribute_table('contact');
SELECT create_reference_table('contact');
SELECT format_contact(c) FROM contact c;

-- What a definition names is renamed, before the table itself is changed.
CREATE TYPE size AS ENUM ('small', 'large');
CREATE FUNCTION is_small(size) RETURNS bool LANGUAGE sql IMMUTABLE RETURN $1 = 'small';
CREATE TABLE note (word text);
CREATE TABLE parcel (k int GENERATED BY DEFAULT AS IDENTITY, id serial, size size DEFAULT 'small' CHECK (is_small(size)));
SELECT create_distributed_table('parcel', 'k');
CREATE VIEW noted_parcel AS SELECT k, word FROM parcel LEFT JOIN note ON true WHERE size = 'small';
ALTER TYPE size RENAME VALUE 'small' TO 'tiny';
ALTER TYPE size RENAME TO volume;
ALTER FUNCTION is_small RENAME TO is_tiny;
ALTER SEQUENCE parcel_id_seq RENAME TO parcel_number;
ALTER SEQUENCE parcel_k_seq RENAME TO parcel_key;
ALTER TABLE note RENAME word TO remark;
INSERT INTO parcel DEFAULT VALUES RETURNING *;
SELECT * FROM noted_parcel;
DROP FUNCTION is_tiny CASCADE;
INSERT INTO parcel (size) VALUES ('large') RETURNING *;

-- Changes that take no lock, or that only delete catalog rows.
CREATE DOMAIN quantity AS int CONSTRAINT positive CHECK (VALUE > 0);
ALTER TABLE parcel ADD quantity quantity;
ALTER DOMAIN quantity DROP CONSTRAINT positive;
ALTER DOMAIN quantity SET DEFAULT -1;
INSERT INTO parcel DEFAULT VALUES RETURNING *;
GRANT SELECT (size) ON parcel TO PUBLIC;
REVOKE SELECT (size) ON parcel FROM PUBLIC;
ALTER TEXT SEARCH CONFIGURATION site DROP MAPPING FOR asciiword;
CREATE STATISTICS parcel_pairs (ndistinct) ON k, id FROM parcel;
ALTER STATISTICS parcel_pairs SET STATISTICS 5;
CREATE INDEX parcel_next ON parcel ((id + 1)) WITH (fillfactor = 50);
ALTER INDEX parcel_next ALTER 1 SET STATISTICS 7;
DROP INDEX CONCURRENTLY parcel_next;

-- A savepoint takes back what was recorded.
BEGIN;
ALTER TABLE parcel ADD weight int DEFAULT 1;
SAVEPOINT before_rename;
ALTER TABLE parcel RENAME weight TO grams;
ROLLBACK TO before_rename;
ALTER TABLE parcel ALTER weight TYPE numeric USING weight / 2.0;
COMMIT;
SELECT * FROM parcel;
VACUUM FULL parcel;
ALTER TABLE parcel ALTER weight TYPE numeric(10, 2), ADD label varchar(5);
VACUUM FULL parcel;
ALTER TABLE parcel ALTER label TYPE text;
SELECT * FROM parcel;

-- A local table hides a distributed one of its name for as long as it exists.
CREATE SCHEMA case_effects_front;
SET search_path TO case_effects_front, case_effects;
SELECT count(*) FROM price;
CREATE TABLE price (k int);
SELECT count(*) FROM price;
DROP TABLE price;
SELECT count(*) FROM price;
CREATE TABLE price_copy (LIKE price INCLUDING ALL);
SELECT count(*) FROM price_copy;

-- The guard lets the check of a new foreign key through, whatever the tables' names are.
CREATE TABLE "Club; ""A""" (id int PRIMARY KEY);
CREATE TABLE "Member's" (club int);
SELECT create_distributed_table('"Club; ""A"""', 'id'), create_distributed_table('"Member''s"', 'club');
ALTER TABLE "Member's" ADD FOREIGN KEY (club) REFERENCES "Club; ""A""";

-- An index that a partition lacks adopts none of that partition's indexes on a new shard.
CREATE TABLE half_indexed (id int, a int) PARTITION BY RANGE (id);
CREATE TABLE half_indexed_1 PARTITION OF half_indexed FOR VALUES FROM (0) TO (10);
CREATE TABLE half_indexed_2 PARTITION OF half_indexed FOR VALUES FROM (10) TO (20);
CREATE INDEX half_indexed_old ON ONLY half_indexed (a);
CREATE INDEX half_indexed_1_a ON half_indexed_1 (a);
CREATE INDEX half_indexed_2_a ON half_indexed_2 (a);
ALTER INDEX half_indexed_old ATTACH PARTITION half_indexed_2_a;
SELECT create_distributed_table('half_indexed', 'id');
CREATE INDEX half_indexed_new ON half_indexed (a);
CREATE INDEX half_indexed_1_b ON half_indexed_1 (a);
ALTER INDEX half_indexed_old ATTACH PARTITION half_indexed_1_b;
DROP INDEX half_indexed_old;
DROP TABLE half_indexed;
