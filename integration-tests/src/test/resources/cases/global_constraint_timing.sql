-- Foreign keys hold at the end of the statement, after its rows have moved and its actions have run on all shards.
SET citus.shard_count = 3;
CREATE TABLE locker (number int PRIMARY KEY, size text);
CREATE TABLE rental (number int REFERENCES locker);
SELECT create_distributed_table('locker', 'number'), create_distributed_table('rental', 'number');
INSERT INTO locker SELECT g, 'size ' || g FROM generate_series(1, 4) g;
INSERT INTO rental VALUES (1), (2);

-- A row of another shard takes over the key.
UPDATE locker SET number = number - 1;
SELECT * FROM locker JOIN rental USING (number);
-- fails
UPDATE locker SET number = number + 10;
BEGIN;
UPDATE locker SET number = number - 1 WHERE number >= 0 RETURNING number;
-- fails
INSERT INTO rental VALUES (99);
ROLLBACK;
BEGIN;
SET CONSTRAINTS ALL DEFERRED;
-- fails
INSERT INTO rental VALUES (99);
ROLLBACK;
BEGIN;
-- fails
SET CONSTRAINTS rental_number_fkey DEFERRED;
ROLLBACK;

-- A shard's own key fails on no row that a cascade across shards deletes.
CREATE TABLE hall (id int PRIMARY KEY, tenant int, floor int, UNIQUE (tenant, floor));
CREATE TABLE desk (tenant int, id int, floor int, PRIMARY KEY (tenant, id), FOREIGN KEY (tenant, floor) REFERENCES hall (tenant, floor) ON DELETE CASCADE);
CREATE TABLE booking (tenant int, desk int, hall int REFERENCES hall ON DELETE CASCADE, FOREIGN KEY (tenant, desk) REFERENCES desk);
SELECT create_distributed_table(name, 'tenant') FROM unnest('{hall,desk,booking}'::regclass[]) name;
INSERT INTO hall VALUES (7, 7, 1), (8, 8, 1);
INSERT INTO desk VALUES (7, 1, 1), (8, 1, 1);
INSERT INTO booking VALUES (7, 1, 7), (8, 1, NULL);
DELETE FROM hall WHERE id = 7;
-- fails
DELETE FROM hall WHERE id = 8;
SELECT * FROM booking;

-- An action may assign the child's distribution column.
CREATE TABLE owner (id int PRIMARY KEY);
CREATE TABLE pet (id int PRIMARY KEY, owner int REFERENCES owner ON UPDATE CASCADE ON DELETE SET NULL, UNIQUE (owner, id));
CREATE TABLE toy (owner int, pet int, FOREIGN KEY (owner, pet) REFERENCES pet (owner, id) ON UPDATE CASCADE);
SELECT create_distributed_table('pet', 'owner'), create_distributed_table('toy', 'owner');
INSERT INTO owner SELECT generate_series(1, 6);
INSERT INTO pet SELECT g, g FROM generate_series(1, 6) g;
INSERT INTO toy SELECT g, g FROM generate_series(1, 6) g;
UPDATE owner SET id = id + 10;
DELETE FROM owner WHERE id IN (11, 12, 13);
SELECT * FROM pet LEFT JOIN toy USING (owner);
SELECT * FROM pet WHERE id IN (1, 2, 4, 5);
SELECT * FROM toy WHERE owner = 15;

-- A write that the router splits into rows is still one statement.
CREATE TABLE step (tenant int, id int PRIMARY KEY, next int REFERENCES step, sibling int, UNIQUE (tenant, id),
    FOREIGN KEY (tenant, sibling) REFERENCES step (tenant, id));
SELECT create_distributed_table('step', 'tenant');
CREATE FUNCTION log_step() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO rental VALUES (1), (2); RETURN coalesce(NEW, OLD); END $$;
CREATE TRIGGER log_step BEFORE INSERT OR DELETE ON step FOR EACH ROW EXECUTE FUNCTION log_step();
INSERT INTO step VALUES (1, 1, 2, 3), (2, 2, 3, NULL), (1, 3, 1, 1);
-- fails
INSERT INTO step VALUES (1, 4, 9, NULL), (2, 5, 4, NULL);
-- fails
INSERT INTO step VALUES (1, 4, NULL, 9), (2, 5, 4, NULL);
-- fails
DELETE FROM step WHERE id < 3;
DELETE FROM step;
SELECT count(*) FROM rental;

-- The foreign keys of a local table can be added with a column, altered, and put on one partition.
CREATE TABLE sign (id int);
INSERT INTO sign VALUES (1);
-- fails
ALTER TABLE sign ADD locker int DEFAULT 99 REFERENCES locker;
ALTER TABLE sign ADD COLUMN locker int DEFAULT 1 CONSTRAINT shown REFERENCES locker (number) ON DELETE SET NULL (locker) NOT NULL, ADD note text;
ALTER TABLE sign ALTER CONSTRAINT shown DEFERRABLE INITIALLY DEFERRED;
SELECT convalidated, pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'sign'::regclass AND contype = 'f';
BEGIN;
INSERT INTO sign VALUES (2, 99);
-- fails
COMMIT;
CREATE TABLE payment (month int, hall int) PARTITION BY LIST (month);
CREATE TABLE payment_1 PARTITION OF payment FOR VALUES IN (1);
CREATE TABLE payment_2 PARTITION OF payment FOR VALUES IN (2);
ALTER TABLE payment_1 ADD FOREIGN KEY (hall) REFERENCES hall ON DELETE CASCADE;
INSERT INTO hall VALUES (9, 9, 1);
INSERT INTO payment VALUES (1, 9), (2, 9), (2, 99);
-- fails
INSERT INTO payment VALUES (1, 99);
-- fails
INSERT INTO payment_1 VALUES (1, 99);
-- fails
UPDATE payment SET month = 1;
DELETE FROM hall WHERE id = 9;
SELECT * FROM payment;
SELECT create_distributed_table('payment', 'month');
-- fails
INSERT INTO payment VALUES (1, 99);

-- An index that is built concurrently covers the older rows, and leaves nothing behind if they have a duplicate.
CREATE TABLE badge (tenant int, code text, serial int);
SELECT create_distributed_table('badge', 'tenant');
INSERT INTO badge SELECT g, 'Code' || g, nullif(g % 30, 0) FROM generate_series(1, 31) g;
CREATE UNIQUE INDEX CONCURRENTLY ON badge (lower(code) COLLATE "C", serial) NULLS NOT DISTINCT WHERE tenant > 1;
-- fails
CREATE UNIQUE INDEX CONCURRENTLY badge_serial ON badge (serial);
DROP INDEX IF EXISTS badge_serial;
SELECT indexdef FROM pg_indexes WHERE tablename = 'badge' AND schemaname = current_schema();
INSERT INTO badge SELECT tenant + 40, upper(code), serial FROM badge ON CONFLICT DO NOTHING RETURNING *;
-- fails
INSERT INTO badge VALUES (2, 'code30', NULL);

-- A deferred key admits duplicates until it is checked, also in one shard and across schema changes.
CREATE TABLE seat (tenant int, number int, holder text);
SELECT create_distributed_table('seat', 'tenant');
INSERT INTO seat SELECT g, g, 'old' FROM generate_series(1, 4) g;
CREATE UNIQUE INDEX seat_number ON seat (number);
ALTER TABLE seat ADD UNIQUE USING INDEX seat_number INITIALLY DEFERRED;
BEGIN;
INSERT INTO seat VALUES (1, 1, 'new'), (1, 1, 'new'), (2, 3, 'new');
DELETE FROM seat WHERE holder = 'new';
COMMIT;
BEGIN;
INSERT INTO seat VALUES (1, 5, 'new');
ALTER TABLE seat RENAME CONSTRAINT seat_number TO seat_key;
COMMIT;
-- fails
INSERT INTO seat VALUES (2, 1);
BEGIN;
SET CONSTRAINTS ALL IMMEDIATE;
UPDATE seat SET number = 6 - number;
SET CONSTRAINTS seat_key DEFERRED;
INSERT INTO seat VALUES (2, 5);
-- fails
SET CONSTRAINTS seat_key IMMEDIATE;
ROLLBACK;
DELETE FROM seat WHERE number = 1;
INSERT INTO seat VALUES (2, 1);
BEGIN;
INSERT INTO seat VALUES (2, 9);
DROP TABLE seat;
COMMIT;

-- The shards could not tell these two keys apart.
CREATE TABLE loan (number int REFERENCES locker, day int) PARTITION BY LIST (day);
SELECT create_distributed_table('loan', 'number', colocate_with => 'locker');
CREATE TABLE loan_1 (number int REFERENCES locker DEFERRABLE, day int);
CREATE TABLE loan_2 (number int REFERENCES locker, day int);
SELECT create_distributed_table(name, 'number', colocate_with => 'locker') FROM unnest('{loan_1,loan_2}'::regclass[]) name;
-- refused
ALTER TABLE loan ATTACH PARTITION loan_1 FOR VALUES IN (1);
ALTER TABLE loan ATTACH PARTITION loan_2 FOR VALUES IN (2);
ALTER TABLE loan DETACH PARTITION loan_2;

-- A row of a local table that takes over the key of another row is checked.
CREATE TABLE label (id int, locker int);
INSERT INTO label VALUES (1, 99), (2, 1);
ALTER TABLE label ADD FOREIGN KEY (locker) REFERENCES locker NOT VALID;
UPDATE label SET id = id + 2;
-- fails
UPDATE label SET locker = 100 - locker;

-- A local table that has a foreign key can become a partition.
CREATE TABLE label_archive (id int, locker int) PARTITION BY RANGE (id);
ALTER TABLE label_archive ATTACH PARTITION label FOR VALUES FROM (1) TO (10);
INSERT INTO label_archive VALUES (5, 1);
-- fails
INSERT INTO label_archive VALUES (6, 99);
CREATE VIEW label_view AS SELECT * FROM label_archive;
INSERT INTO label_view VALUES (7, 1);
-- fails
INSERT INTO label_view VALUES (8, 99);

-- Constraints of two tables may have one name.
CREATE TABLE reservation (number int CONSTRAINT rental_number_fkey REFERENCES locker DEFERRABLE);
SELECT create_distributed_table('reservation', 'number');
BEGIN;
SET CONSTRAINTS ALL DEFERRED;
INSERT INTO reservation VALUES (50);
INSERT INTO locker VALUES (50);
COMMIT;

-- On the workers, a digest stands for a long schema name.
CREATE SCHEMA schema_with_a_name_that_does_not_fit_after_the_group_prefix;
CREATE TABLE schema_with_a_name_that_does_not_fit_after_the_group_prefix.parent (id int PRIMARY KEY);
CREATE TABLE schema_with_a_name_that_does_not_fit_after_the_group_prefix.child (id int CONSTRAINT child_parent REFERENCES schema_with_a_name_that_does_not_fit_after_the_group_prefix.parent DEFERRABLE);
SELECT create_distributed_table('schema_with_a_name_that_does_not_fit_after_the_group_prefix.parent','id'), create_distributed_table('schema_with_a_name_that_does_not_fit_after_the_group_prefix.child','id');
BEGIN;
SET CONSTRAINTS schema_with_a_name_that_does_not_fit_after_the_group_prefix.child_parent DEFERRED;
INSERT INTO schema_with_a_name_that_does_not_fit_after_the_group_prefix.child VALUES (1);
INSERT INTO schema_with_a_name_that_does_not_fit_after_the_group_prefix.parent VALUES (1);
COMMIT;
DROP SCHEMA schema_with_a_name_that_does_not_fit_after_the_group_prefix CASCADE;
