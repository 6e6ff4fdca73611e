SET citus.shard_count = 4;
CREATE TABLE ticket (tenant_id int, id int, total int, PRIMARY KEY (tenant_id, id));
CREATE TABLE rate (id int PRIMARY KEY, ticket_id int, amount int);
CREATE TABLE account (id int PRIMARY KEY, serial_number serial, balance int);
CREATE TABLE country (id int PRIMARY KEY, name text);
SELECT create_distributed_table('ticket', 'tenant_id');
SELECT create_distributed_table('rate', 'id');
SELECT create_distributed_table('account', 'id');
SELECT create_reference_table('country');
INSERT INTO ticket SELECT g, g, 100 FROM generate_series(1, 10) g;
INSERT INTO rate SELECT g + 20, g, g FROM generate_series(1, 10) g;
INSERT INTO account (id, balance) SELECT g, 100 FROM generate_series(1, 10) g;

-- After a wait, the new version of the target row meets the old version of the joined row.
BEGIN;
UPDATE ticket SET total = total + 1 WHERE id = 1;
UPDATE ticket SET total = 0 WHERE id = 2;
UPDATE rate SET amount = 1000;
-- session b
-- blocks
UPDATE ticket t SET total = total + r.amount FROM rate r WHERE r.ticket_id = t.id AND t.total >= 100 RETURNING t.id, t.total;
COMMIT;
-- session b
SELECT * FROM ticket ORDER BY id;
BEGIN;
UPDATE ticket SET total = 1 WHERE id = 9;
-- session b
-- blocks
DELETE FROM ticket t USING rate r WHERE r.ticket_id = t.id AND t.total > 108 RETURNING t.id;
COMMIT;
-- session b
SELECT * FROM ticket ORDER BY id;

-- A row that moves to another shard during the wait.
BEGIN;
UPDATE ticket SET tenant_id = tenant_id + 11 WHERE id < 5;
-- session b
BEGIN;
-- session b
-- blocks
UPDATE ticket SET total = total + 1 WHERE id < 7 RETURNING *;
COMMIT;
-- session b
COMMIT;
BEGIN;
UPDATE ticket SET tenant_id = tenant_id + 7 WHERE id < 5;
-- session b
-- blocks
SELECT * FROM ticket WHERE id < 7 FOR UPDATE;
COMMIT;
-- session b
SELECT 1;
BEGIN;
UPDATE ticket SET tenant_id = tenant_id + 5 WHERE id < 5;
-- session b
-- blocks
SELECT * FROM ticket ORDER BY id LIMIT 5 FOR UPDATE;
COMMIT;
-- session b
SELECT 1;
BEGIN;
UPDATE ticket SET tenant_id = tenant_id + 3 WHERE id < 5;
-- session b
-- blocks
DELETE FROM ticket WHERE id < 4 RETURNING *;
COMMIT;
-- session b
SELECT * FROM ticket ORDER BY id;

-- A move of other rows does not repeat the statement, which would see the new row.
BEGIN;
UPDATE ticket SET tenant_id = tenant_id + 50 WHERE id IN (4, 5, 6);
UPDATE ticket SET total = 7 WHERE id = 7;
UPDATE rate SET amount = 5;
-- session b
-- blocks
UPDATE ticket t SET total = total + r.amount FROM rate r WHERE r.ticket_id = t.id AND t.id >= 7 RETURNING t.id, t.total;
COMMIT;
-- session b
SELECT 1;

-- MERGE inserts the source row whose match is deleted during the wait.
BEGIN;
DELETE FROM account WHERE id = 1;
UPDATE account SET balance = 50 WHERE id = 2;
-- session b
-- blocks
MERGE INTO account a USING (VALUES (1, 5), (2, 6), (30, 7)) s (id, amount) ON a.id = s.id WHEN MATCHED THEN UPDATE SET balance = a.balance + s.amount WHEN NOT MATCHED THEN INSERT (id, balance) VALUES (s.id, s.amount);
COMMIT;
-- session b
SELECT id, balance FROM account ORDER BY id;

-- Writers of a reference table wait only for the same row.
BEGIN;
INSERT INTO country VALUES (1, 'a');
-- session b
INSERT INTO country VALUES (2, 'b');
-- session b
-- blocks
INSERT INTO country VALUES (1, 'b') ON CONFLICT (id) DO UPDATE SET name = country.name || excluded.name;
COMMIT;
-- session b
SELECT a.id, c.name FROM account a JOIN country c ON c.id = 1 + a.id % 2 ORDER BY a.id;

-- A row that moves to another shard, and then changes its key within that shard: 298 and 60 share a shard.
INSERT INTO ticket VALUES (2, 900, 0);
BEGIN;
UPDATE ticket SET tenant_id = 298 WHERE id = 900;
UPDATE ticket SET tenant_id = 60 WHERE id = 900;
-- session b
-- blocks
UPDATE ticket SET total = total + 1 WHERE id = 900 RETURNING *;
COMMIT;
-- session b
SELECT * FROM ticket WHERE id = 900;
