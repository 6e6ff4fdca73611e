-- DDL that only a superuser may run.
SET citus.shard_count = 2;

-- Operator classes exist on the workers.
CREATE FUNCTION compare_absolute(int, int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT btint4cmp(abs($1), abs($2))';
CREATE FUNCTION is_absolute_less(int, int) RETURNS bool LANGUAGE sql IMMUTABLE AS 'SELECT abs($1) < abs($2)';
CREATE FUNCTION is_absolute_equal(int, int) RETURNS bool LANGUAGE sql IMMUTABLE AS 'SELECT abs($1) = abs($2)';
CREATE OPERATOR |<| (LEFTARG = int, RIGHTARG = int, FUNCTION = is_absolute_less);
CREATE OPERATOR |=| (LEFTARG = int, RIGHTARG = int, FUNCTION = is_absolute_equal);
CREATE OPERATOR CLASS absolute_ops FOR TYPE int USING btree AS OPERATOR 1 |<|, OPERATOR 3 |=|, FUNCTION 1 compare_absolute(int, int);
CREATE TABLE deviation (k int, delta int);
SELECT create_distributed_table('deviation', 'k');
INSERT INTO deviation VALUES (1, -5), (2, 3), (3, -1);
SELECT delta FROM deviation ORDER BY delta USING |<| LIMIT 2;
CREATE INDEX ON deviation (delta absolute_ops);
CREATE FUNCTION is_absolute_greater(int, int) RETURNS bool LANGUAGE sql IMMUTABLE AS 'SELECT abs($1) > abs($2)';
CREATE OPERATOR |>| (LEFTARG = int, RIGHTARG = int, FUNCTION = is_absolute_greater);
ALTER OPERATOR FAMILY absolute_ops USING btree ADD OPERATOR 5 |>| (int, int);
ALTER OPERATOR |>| (int, int) SET (RESTRICT = scalargtsel);
SELECT delta FROM deviation ORDER BY delta USING |>| LIMIT 2;
ALTER OPERATOR FAMILY absolute_ops USING btree ADD FUNCTION 1 (int, bigint) btint48cmp(int, bigint);
ALTER OPERATOR FAMILY absolute_ops USING btree DROP FUNCTION 1 (int, bigint);
ALTER OPERATOR CLASS absolute_ops USING btree RENAME TO magnitude_ops;
ALTER OPERATOR |<| (int, int) SET SCHEMA public;
DROP OPERATOR FAMILY absolute_ops USING btree CASCADE;

-- DISABLE TRIGGER ALL stops foreign key checks and cascades.
CREATE TABLE shop (id int PRIMARY KEY);
CREATE TABLE sale (shop_id int REFERENCES shop ON DELETE CASCADE, total int);
SELECT create_distributed_table('shop', 'id');
SELECT create_distributed_table('sale', 'shop_id', colocate_with => 'shop');
INSERT INTO shop VALUES (1);
INSERT INTO sale VALUES (1, 10);
ALTER TABLE shop DISABLE TRIGGER ALL;
ALTER TABLE sale DISABLE TRIGGER ALL;
DELETE FROM shop;
SELECT * FROM sale;
INSERT INTO sale VALUES (2, 20);
INSERT INTO shop VALUES (1), (2);
ALTER TABLE shop ENABLE TRIGGER ALL;
ALTER TABLE sale ENABLE TRIGGER ALL;
-- fails
INSERT INTO sale VALUES (3, 30);

-- It does so across shards too, and leaves unique keys enforced.
CREATE TABLE courier (id int PRIMARY KEY);
CREATE TABLE parcel (
    id int PRIMARY KEY, tenant int, shop_id int REFERENCES shop ON DELETE CASCADE, courier_id int REFERENCES courier ON DELETE CASCADE);
SELECT create_distributed_table('parcel', 'tenant');
INSERT INTO courier VALUES (1), (2);
INSERT INTO parcel VALUES (1, 5, 1, 1), (2, 6, 2, NULL), (3, 7, NULL, 2);
ALTER TABLE shop DISABLE TRIGGER ALL;
ALTER TABLE courier DISABLE TRIGGER ALL;
ALTER TABLE parcel DISABLE TRIGGER ALL;
DELETE FROM shop WHERE id = 1;
DELETE FROM courier WHERE id = 1;
INSERT INTO parcel VALUES (4, 8, 9, 9);
-- fails
INSERT INTO parcel VALUES (4, 9);
SELECT * FROM parcel;
INSERT INTO shop VALUES (1);
ALTER TABLE shop ENABLE TRIGGER ALL;
ALTER TABLE courier ENABLE TRIGGER ALL;
ALTER TABLE parcel ENABLE TRIGGER ALL;
-- fails
INSERT INTO parcel VALUES (5, 8, 9);
DELETE FROM shop WHERE id = 2;
DELETE FROM courier WHERE id = 2;
SELECT * FROM parcel;
DROP TABLE parcel, courier;

-- And for a local table that refers to a distributed one.
CREATE TABLE flyer (shop_id int REFERENCES shop ON DELETE CASCADE);
ALTER TABLE flyer DISABLE TRIGGER ALL;
ALTER TABLE flyer ADD note text;
INSERT INTO flyer VALUES (9), (1);
ALTER TABLE flyer ENABLE TRIGGER ALL;
ALTER TABLE flyer DISABLE TRIGGER USER;
-- fails
INSERT INTO flyer VALUES (10);
ALTER TABLE shop DISABLE TRIGGER ALL;
DELETE FROM shop WHERE id = 1;
SELECT * FROM flyer;
INSERT INTO shop VALUES (1);
ALTER TABLE shop ENABLE TRIGGER ALL;
DELETE FROM shop WHERE id = 1;
SELECT * FROM flyer;
INSERT INTO shop VALUES (1);
DROP TABLE flyer;

-- Text search templates and parsers exist on the workers.
CREATE TEXT SEARCH TEMPLATE plain_words (LEXIZE = dsimple_lexize, INIT = dsimple_init);
CREATE TEXT SEARCH DICTIONARY product_words (TEMPLATE = plain_words);

CREATE TEXT SEARCH PARSER default_copy (
    LEXTYPES = prsd_lextype, START = prsd_start, END = prsd_end, GETTOKEN = prsd_nexttoken);
CREATE TEXT SEARCH CONFIGURATION product_search (PARSER = default_copy);

-- moddatetime runs on the shards.
CREATE EXTENSION IF NOT EXISTS moddatetime;
CREATE TABLE note (k int, body text, modified timestamptz);
SELECT create_distributed_table('note', 'k');
CREATE TRIGGER set_modified BEFORE UPDATE ON note FOR EACH ROW EXECUTE FUNCTION moddatetime(modified);
INSERT INTO note VALUES (1, 'a');
UPDATE note SET body = 'b' RETURNING modified IS NOT NULL;
BEGIN;
INSERT INTO note SELECT g FROM generate_series(2, 9) g;
UPDATE note SET body = 'c';
SELECT count(*) FROM note WHERE modified = now();
COMMIT;

-- An extension has the same version everywhere.
CREATE EXTENSION hstore VERSION '1.4';
ALTER EXTENSION hstore UPDATE TO '1.6';

-- A publication would stream nothing of a distributed table.
-- refused
CREATE PUBLICATION everything FOR ALL TABLES;
-- refused
CREATE PUBLICATION this_schema FOR TABLES IN SCHEMA case_superuser;
CREATE SCHEMA published CREATE TABLE article (id int PRIMARY KEY);
CREATE PUBLICATION articles FOR TABLES IN SCHEMA published;
-- refused
SELECT create_distributed_table('published.article', 'id');
-- refused
ALTER TABLE note SET SCHEMA published;
-- refused
ALTER PUBLICATION articles ADD TABLE note;
DROP PUBLICATION articles;

-- No shard can follow a table into a system schema, or run the DDL of an index's function.
CREATE TABLE indexed (id int);
SELECT create_distributed_table('indexed', 'id', shard_count => 2);
-- refused
ALTER TABLE indexed SET SCHEMA pg_catalog;
CREATE FUNCTION drop_other_index() RETURNS void LANGUAGE plpgsql AS 'BEGIN DROP INDEX IF EXISTS other_index; END';
CREATE FUNCTION get_index_key(id int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN PERFORM drop_other_index(); RETURN id; END';
-- refused
CREATE INDEX ON indexed (get_index_key(id));

-- DDL on a local table takes the general path once that table matters to a router or a worker.
CREATE TABLE plain_parent (id int PRIMARY KEY);
CREATE SEQUENCE plain_sequence;
ALTER TABLE indexed ADD number bigint DEFAULT nextval('plain_sequence'), ADD FOREIGN KEY (id) REFERENCES plain_parent;
ALTER SEQUENCE plain_sequence RENAME TO renamed_sequence;
ALTER TABLE plain_parent RENAME TO renamed_parent;
INSERT INTO renamed_parent VALUES (1);
INSERT INTO indexed VALUES (1) RETURNING *;
-- fails
INSERT INTO indexed VALUES (2);
