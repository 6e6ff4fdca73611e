-- What a session keeps: settings through commits and rollbacks, prepared statements, and constants in every position.

CREATE TABLE item (id int PRIMARY KEY, big bigint, price numeric(8, 2), name varchar(5), day date);
SET citus.shard_count = 4;
SELECT create_distributed_table('item', 'id');
INSERT INTO item SELECT g, g * 3000000000, g / 4.0, 'n' || g, date '2024-01-01' + g FROM generate_series(-5, 20) g;

-- A setting holds on the shards for exactly as long as it does on one server.
SELECT set_config('app.least', '3', false);
SELECT count(*) FROM item WHERE id > current_setting('app.least')::int;
BEGIN;
SELECT set_config('app.least', '10', true);
SELECT count(*) FROM item WHERE id > current_setting('app.least')::int;
SAVEPOINT s;
SET app.least = 15;
SELECT count(*) FROM item WHERE id > current_setting('app.least')::int;
ROLLBACK TO s;
SELECT count(*) FROM item WHERE id > current_setting('app.least')::int;
COMMIT;
SELECT count(*) FROM item WHERE id > current_setting('app.least')::int;
BEGIN;
SET app.least = 5;
SET LOCAL app.least = 6;
COMMIT;
SELECT count(*) FROM item WHERE id > current_setting('app.least')::int;
SELECT set_config('app.least', '19', true);
SHOW app.least;

-- A function sets one value for the session and another for the transaction.
CREATE FUNCTION become(n int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('app.kept', n::text, false);
    PERFORM set_config('app.least', n::text, true);
END $$;
BEGIN;
SELECT become(12);
SELECT count(*) FROM item WHERE id > current_setting('app.least')::int AND id > current_setting('app.kept')::int;
COMMIT;
SELECT DISTINCT current_setting(CASE WHEN id < 99 THEN 'app.least' END), current_setting(CASE WHEN id < 99 THEN 'app.kept' END) FROM item;

SET extra_float_digits = -10;
SELECT (price / 3)::float8::text FROM item WHERE id = 1;
RESET extra_float_digits;
SELECT (price / 3)::float8::text FROM item WHERE id = 1;
SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL REPEATABLE READ;
UPDATE item SET big = big + 1;
SELECT sum(big) FROM item;
SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ COMMITTED;
SET default_transaction_read_only = on;
BEGIN READ WRITE;
UPDATE item SET big = big - 1;
COMMIT;
RESET default_transaction_read_only;
-- fails
SET work_mem = 'plenty';
-- fails
SET no_such_setting = 1;
-- fails
BEGIN ISOLATION LEVEL SOMETIMES;

-- Read-only inside a savepoint ends with it.
BEGIN;
UPDATE item SET big = big;
SAVEPOINT s;
SET TRANSACTION READ ONLY;
-- fails
DELETE FROM item WHERE id = 1;
ROLLBACK TO s;
DELETE FROM item WHERE id IN (1, 2, 3);
ROLLBACK;

-- A constraint deferred by name is deferred on every shard.
CREATE TABLE part (id int, CONSTRAINT part_item FOREIGN KEY (id) REFERENCES item DEFERRABLE);
SELECT create_distributed_table('part', 'id');
BEGIN;
SET CONSTRAINTS part_item DEFERRED;
INSERT INTO part VALUES (30), (31), (32);
INSERT INTO item (id) VALUES (30), (31), (32);
COMMIT;

-- Constants keep their types and meanings when statements share a plan.
SELECT name FROM item WHERE id = -5;
SELECT name FROM item WHERE id = - 4;
SELECT name FROM item WHERE id = 7 - 4;
SELECT name FROM item WHERE id - 1 = 4;
SELECT name FROM item WHERE id = -2 ^ 2;
SELECT id FROM item WHERE big = 6000000000;
SELECT id FROM item WHERE price = 0.25 OR name IN ('n3', 'too long for it') OR day = '2024-01-11' ORDER BY 1;
SELECT id FROM item WHERE day - 1 = '2024-01-03' AND price::numeric(4, 1) = 0.8;
SELECT id + 1, count(*) FROM item WHERE id IN (1, 2) GROUP BY id + 1 HAVING id + 1 = 2 ORDER BY 1;
SELECT count(*) FROM item WHERE day < 'today' AND 'a' = 'a';
-- fails
SELECT name FROM item WHERE id = 'seven';
-- fails
UPDATE item SET name = 'too long' WHERE id = 1;
-- fails
UPDATE item SET id = id + 2147483647 WHERE id = 1;

-- Prepared statements, also inside other statements.
PREPARE cheap (numeric) AS SELECT id FROM item WHERE price < $1 ORDER BY id;
EXECUTE cheap(-0.5);
CREATE TEMP TABLE kept AS EXECUTE cheap(0);
SELECT count(*) FROM kept;
-- fails
EXECUTE cheap(1, 2);
-- fails
PREPARE cheap AS SELECT 1;
-- fails
PREPARE broken AS SELECT nothing FROM item;
DEALLOCATE cheap;

-- A temporary table hides a distributed one, until it is dropped.
SELECT count(*) FROM item WHERE id = 1;
CREATE TEMP TABLE item (id int);
SELECT count(*) FROM item WHERE id = 1;
DROP TABLE item;
SELECT count(*) FROM item WHERE id = 1;

-- A local table and the shards commit together.
CREATE TABLE journal (n int UNIQUE DEFERRABLE INITIALLY DEFERRED);
BEGIN;
UPDATE item SET name = 'lost' WHERE id = 1;
INSERT INTO journal VALUES (1), (1);
-- fails
COMMIT;
SELECT name FROM item WHERE id = 1;

-- A statement on one shard begins under the defaults that were set just before it.
UPDATE item SET big = big WHERE id = 2;
SET default_transaction_read_only = on;
-- fails
UPDATE item SET big = big WHERE id = 2;
SET default_transaction_read_only = off;
UPDATE item SET big = big WHERE id = 2;

-- A worker that joins while the transaction is read-only can write once that ends.
BEGIN;
SAVEPOINT s;
SET TRANSACTION READ ONLY;
SELECT name FROM item WHERE id = 2;
RELEASE s;
UPDATE item SET big = big WHERE id = 2;
SELECT count(*) FROM item WHERE statement_timestamp() + id * interval '0' >= now();
COMMIT;

-- A server's own settings are read on the coordinator.
SET statement_timeout = '1min';
SELECT id, current_setting('statement_timeout'), current_setting('JIT_above_cost', true) FROM item WHERE id = 1;
SELECT DISTINCT current_setting('random_page_cost') FROM item a JOIN item b USING (id);
SELECT count(*) FROM item WHERE current_setting('statement_timeout') = '1min';
UPDATE item SET name = current_setting('statement_timeout') WHERE id < 3 RETURNING name, current_setting('jit_above_cost');
INSERT INTO item (id, name) VALUES (90, current_setting('statement_timeout')) RETURNING name;
DELETE FROM item WHERE name = current_setting('statement_timeout');
RESET statement_timeout;
