CREATE TABLE account (id int PRIMARY KEY, name text, balance numeric DEFAULT 0, version int, doubled numeric GENERATED ALWAYS AS (balance * 2) STORED);
CREATE TABLE entry (account_id int REFERENCES account ON DELETE CASCADE, id bigserial, amount numeric, PRIMARY KEY (account_id, id));
CREATE TABLE audit (id bigserial PRIMARY KEY, message text);
CREATE TABLE setting (name text PRIMARY KEY, value int);
CREATE TABLE inbox (id int, amount numeric);
CREATE FUNCTION audit_row() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO audit (message) VALUES (concat_ws(' ', TG_NAME, TG_WHEN, TG_LEVEL, TG_OP, TG_TABLE_NAME, TG_ARGV[0], to_json(OLD), NEW));
    IF TG_LEVEL = 'STATEMENT' THEN RETURN NULL; END IF;
    RETURN coalesce(NEW, OLD);
END $$;
-- A trigger that exists before its tables are distributed.
CREATE TRIGGER audit AFTER INSERT OR UPDATE OF balance OR DELETE ON account FOR EACH ROW EXECUTE FUNCTION audit_row('it''s');
SELECT create_distributed_table('account', 'id');
SELECT create_distributed_table('entry', 'account_id');
SELECT create_distributed_table('audit', 'id');
SELECT create_reference_table('setting');
INSERT INTO account (id, name) VALUES (5, 'e'), (3, 'c "x"'), (4, NULL), (1, 'a'), (2, 'b');
UPDATE account SET balance = 10 WHERE id > 2;
UPDATE account SET name = 'd' WHERE id = 4;
BEGIN;
SAVEPOINT s;
UPDATE account SET balance = 11 WHERE id = 1;
ROLLBACK TO s;
COMMIT;
UPDATE account SET id = 0, balance = 3 WHERE id = 2;
UPDATE account SET id = 2 WHERE id = 0;
ALTER TABLE account DISABLE TRIGGER audit;
UPDATE account SET balance = 12;
ALTER TABLE account ENABLE TRIGGER audit;
ALTER TRIGGER audit ON account RENAME TO z_audit;
INSERT INTO account (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET balance = 13;
SELECT message FROM audit;
DELETE FROM audit;

-- BEFORE row triggers change and skip rows, in the order of their names, and see the rows written so far.
CREATE FUNCTION number_version() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.name = 'SKIP' THEN RETURN NULL; END IF;
    NEW.version := (SELECT coalesce(max(version), 0) + 1 FROM account);
    RETURN NEW;
END $$;
CREATE FUNCTION capitalize() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.name := upper(NEW.name); RETURN NEW; END $$;
CREATE TRIGGER a_capitalize BEFORE INSERT OR UPDATE ON account FOR EACH ROW EXECUTE FUNCTION capitalize();
CREATE TRIGGER b_number BEFORE INSERT OR UPDATE ON account FOR EACH ROW WHEN (NEW.id <> 7) EXECUTE FUNCTION number_version();
INSERT INTO account (id, name, balance) VALUES (6, 'f', DEFAULT), (7, 'g', 1), (8, 'skip', 1), (9, 'i', '2') RETURNING *;
INSERT INTO account SELECT g, 'n' || g FROM generate_series(10, 11) g;
UPDATE account a SET (name, balance) = (SELECT 'x' || a.name, 5) WHERE id = 6 RETURNING a.version, doubled;
UPDATE account SET name = v.name FROM (VALUES (9, 'skip'), (10, 'j')) v (id, name) WHERE v.id = account.id RETURNING *;

INSERT INTO account (id, name) VALUES (11, 'k'), (12, 'l') ON CONFLICT (id) DO UPDATE SET name = excluded.name || account.name RETURNING *;
-- fails
INSERT INTO account (id) VALUES (13), (13) ON CONFLICT (id) DO UPDATE SET name = 'twice';
TABLE account;
SELECT message FROM audit ORDER BY id;
COPY account (id, name) FROM STDIN;
20	t
21	skip
\.
SELECT * FROM account WHERE id >= 20;
DROP TRIGGER b_number ON account;
DROP TRIGGER z_audit ON account;
TRUNCATE audit RESTART IDENTITY;

-- Statement triggers fire once, also for no rows and under a cascade.
CREATE FUNCTION audit_changes() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO audit (message)
    SELECT concat(count(*), ' ', sum(n.amount - o.amount)) FROM new_rows n JOIN old_rows o USING (account_id, id);
    RETURN NULL;
END $$;
CREATE TRIGGER before_statement BEFORE INSERT OR DELETE OR TRUNCATE ON entry EXECUTE FUNCTION audit_row();
CREATE TRIGGER after_statement AFTER INSERT OR DELETE OR TRUNCATE ON entry EXECUTE FUNCTION audit_row();
CREATE TRIGGER changes AFTER UPDATE ON entry REFERENCING OLD TABLE old_rows NEW TABLE new_rows EXECUTE FUNCTION audit_changes();
CREATE TRIGGER before_row BEFORE DELETE ON entry FOR EACH ROW EXECUTE FUNCTION audit_row();
INSERT INTO entry (account_id, amount) SELECT g, g FROM generate_series(1, 5) g;
INSERT INTO entry (account_id) SELECT 1 WHERE false;
UPDATE entry SET amount = amount * 2;
UPDATE entry SET amount = 0 WHERE false;
DELETE FROM account WHERE id = 3;
DELETE FROM entry WHERE account_id = 4 RETURNING amount;
TRUNCATE entry;
TABLE audit;
DROP TRIGGER before_statement ON entry;
DROP FUNCTION audit_changes CASCADE;
DROP TRIGGER after_statement ON entry;
DELETE FROM audit;

-- A constraint trigger fires at commit, or when SET CONSTRAINTS asks.
CREATE FUNCTION check_total() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT sum(amount) FROM entry) <> 0 THEN RAISE check_violation; END IF;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER balanced AFTER INSERT ON entry INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION check_total();
BEGIN;
INSERT INTO entry (account_id, amount) VALUES (1, 5);
INSERT INTO entry (account_id, amount) VALUES (2, -5);
COMMIT;
-- fails
INSERT INTO entry (account_id, amount) VALUES (1, 5);
BEGIN;
INSERT INTO entry (account_id, amount) VALUES (1, 5);
-- fails
SET CONSTRAINTS balanced IMMEDIATE;
ROLLBACK;
DROP TRIGGER balanced ON entry;

-- Triggers of local tables, reference tables and views that write distributed tables.
CREATE FUNCTION post_amount() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE account SET balance = balance + NEW.amount WHERE id = NEW.id RETURNING balance INTO NEW.amount;
    RETURN CASE WHEN found THEN NEW END;
END $$;
CREATE TRIGGER post BEFORE INSERT ON inbox FOR EACH ROW WHEN (NEW.amount > 0) EXECUTE FUNCTION post_amount();
CREATE TRIGGER audit AFTER INSERT OR UPDATE ON setting FOR EACH ROW EXECUTE FUNCTION audit_row();
CREATE VIEW posting AS SELECT id, balance AS amount FROM account;
CREATE TRIGGER post INSTEAD OF INSERT OR UPDATE ON posting FOR EACH ROW EXECUTE FUNCTION post_amount();
CREATE FUNCTION receive(key int) RETURNS void LANGUAGE sql AS 'INSERT INTO inbox VALUES (key, 1)';
INSERT INTO inbox VALUES (1, 5), (99, 5), (2, -1) RETURNING *;
SELECT receive(2);
INSERT INTO setting VALUES ('a', 1), ('b', 2);
UPDATE setting SET value = 3 WHERE name = 'a';
INSERT INTO posting VALUES (4, 1), (99, 1) RETURNING *;
UPDATE posting SET amount = 100 WHERE id = 5;
SELECT id, balance, value FROM account, setting WHERE id < 6;
SELECT message FROM audit ORDER BY id;
SELECT tgname, regexp_replace(pg_get_triggerdef(oid), ' ON \S+', '') FROM pg_trigger WHERE tgrelid = 'inbox'::regclass;
SELECT trigger_name, action_condition FROM information_schema.triggers WHERE event_object_table = 'inbox' AND trigger_schema = current_schema;

-- A replaced function moves its trigger into the router, and pg_trigger_depth stops its recursion.
CREATE FUNCTION touch_next() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
CREATE TRIGGER touch_next AFTER UPDATE ON account FOR EACH ROW WHEN (pg_trigger_depth() < 2) EXECUTE FUNCTION touch_next();
CREATE OR REPLACE FUNCTION touch_next() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN UPDATE account SET version = pg_trigger_depth() WHERE id = NEW.id + 1; RETURN NULL; END $$;
UPDATE account SET version = 0 WHERE id = 4;
SELECT id, version FROM account;
DROP TRIGGER touch_next ON account;

-- Volatile functions and defaults that see the rows written so far.
CREATE TABLE invoice (customer int, number int);
SELECT create_distributed_table('invoice', 'customer');
CREATE FUNCTION next_number() RETURNS int LANGUAGE sql AS 'SELECT coalesce(max(number), 0) + 1 FROM invoice';
INSERT INTO invoice VALUES (1, next_number()), (2, next_number());
INSERT INTO invoice SELECT g, next_number() FROM generate_series(3, 4) g;
ALTER TABLE invoice ALTER number SET DEFAULT next_number();
INSERT INTO invoice VALUES (5), (6);
UPDATE invoice SET number = next_number() + customer WHERE customer = 1;
TABLE invoice;

CREATE TRIGGER audit BEFORE UPDATE OR DELETE ON invoice FOR EACH ROW EXECUTE FUNCTION audit_row();
INSERT INTO invoice VALUES (9, 9), (9, 9);
UPDATE invoice SET number = number + 1 WHERE customer > 5;
DELETE FROM invoice WHERE number = 10;
TABLE invoice;

-- Partitions.
CREATE TABLE reading (device int, day int) PARTITION BY LIST (day);
CREATE TABLE reading_1 (day int, device int);
ALTER TABLE reading ATTACH PARTITION reading_1 FOR VALUES IN (1);
SELECT create_distributed_table('reading', 'device');
CREATE TRIGGER audit AFTER INSERT ON reading FOR EACH ROW EXECUTE FUNCTION audit_row();
CREATE TABLE reading_2 PARTITION OF reading FOR VALUES IN (2);
DELETE FROM audit;
INSERT INTO reading VALUES (7, 1), (8, 2);
INSERT INTO reading_2 VALUES (9, 2);
CREATE FUNCTION shift_device() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN NEW.device := NEW.device + 1; NEW.day := 1; RETURN NEW; END $$;
CREATE TRIGGER shift BEFORE INSERT ON reading FOR EACH ROW EXECUTE FUNCTION shift_device();
INSERT INTO reading VALUES (10, 1);
-- fails
INSERT INTO reading VALUES (10, 2);
SELECT message FROM audit ORDER BY id;

-- The cascade reaches the table's own rows on other shards, whose trigger must not be skipped.
CREATE TABLE tree (id int PRIMARY KEY, parent_id int REFERENCES tree ON DELETE CASCADE);
SELECT create_distributed_table('tree', 'id', shard_count => 2);
CREATE TABLE pruned (id int);
CREATE FUNCTION log_pruning() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO pruned VALUES (OLD.id); RETURN OLD; END $$;
CREATE TRIGGER log_pruning BEFORE DELETE ON tree FOR EACH ROW EXECUTE FUNCTION log_pruning();
INSERT INTO tree VALUES (1, NULL), (2, 1), (3, 2), (4, 3);
DELETE FROM tree WHERE id = 1;
TABLE pruned;

-- A BEFORE trigger of the router under a data-modifying CTE.
CREATE FUNCTION count_pruned() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.parent_id := (SELECT NEW.id FROM pruned LIMIT 1); RETURN NEW; END $$;
CREATE TRIGGER count_pruned BEFORE INSERT ON tree FOR EACH ROW EXECUTE FUNCTION count_pruned();
WITH added AS (INSERT INTO tree VALUES (7), (8) RETURNING *) SELECT *, (SELECT count(*) FROM tree) FROM added;
WITH offsets AS (SELECT 10 AS n), removed (id) AS (DELETE FROM pruned WHERE id = 1 RETURNING id) INSERT INTO tree SELECT id + n FROM removed, offsets;
TABLE tree;

-- The procedure can still time out after a commit on several workers.
SET statement_timeout = '300ms';
-- fails
DO $$ BEGIN UPDATE tree SET parent_id = NULL; COMMIT; LOOP NULL; END LOOP; END $$;
RESET statement_timeout;
