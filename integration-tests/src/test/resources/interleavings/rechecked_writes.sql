-- Each writer below also adds a row that the waiting statement would find if it ran again on a new snapshot.
SET citus.shard_count = 4;
CREATE TABLE ticket (tenant_id int, id int, total int, PRIMARY KEY (tenant_id, id));
CREATE TABLE heap (tenant_id int, id int, total int);
CREATE TABLE rate (id int PRIMARY KEY, ticket_id int, amount int);
CREATE TABLE event (tenant_id int, id int, total int) PARTITION BY RANGE (id);
CREATE TABLE event_low PARTITION OF event FOR VALUES FROM (0) TO (4);
CREATE TABLE event_high PARTITION OF event DEFAULT;
CREATE TABLE shared (id int PRIMARY KEY, total int);
CREATE TABLE plain (id int, total int);
SELECT create_distributed_table('ticket', 'tenant_id');
SELECT create_distributed_table('heap', 'tenant_id');
SELECT create_distributed_table('event', 'tenant_id');
SELECT create_distributed_table('rate', 'id');
SELECT create_reference_table('shared');
INSERT INTO ticket SELECT g, g, 100 FROM generate_series(1, 6) g;
INSERT INTO heap TABLE ticket;
INSERT INTO event TABLE ticket;
INSERT INTO shared SELECT id, total FROM ticket;
INSERT INTO plain TABLE shared;
INSERT INTO rate SELECT g + 20, g, g FROM generate_series(1, 20) g;

-- A deleted row, one that is deleted and inserted again, and a new primary key.
BEGIN;
DELETE FROM ticket WHERE id IN (1, 2);
INSERT INTO ticket VALUES (2, 2, 200), (7, 7, 100);
UPDATE ticket SET id = 13 WHERE id = 3;
-- session b
-- blocks
UPDATE ticket t SET total = total + r.amount FROM rate r WHERE r.ticket_id = t.tenant_id RETURNING t.*;
COMMIT;
-- session b
SELECT * FROM ticket ORDER BY id;

-- A subquery is evaluated for the new version, on the old snapshot. The table has no primary key.
BEGIN;
UPDATE heap SET id = id + 10 WHERE id < 3;
UPDATE heap SET id = id + 1 WHERE id > 10;
UPDATE heap SET total = 0 WHERE id = 3;
INSERT INTO heap VALUES (7, 7, 100);
UPDATE rate SET amount = amount * 2;
-- session b
BEGIN;
-- session b
-- blocks
UPDATE heap h SET total = total + (SELECT amount FROM rate WHERE ticket_id = h.id) WHERE total > (SELECT min(amount) FROM rate WHERE ticket_id = h.id) RETURNING *;
COMMIT;
-- session b
COMMIT;
BEGIN;
UPDATE heap SET total = -1 WHERE tenant_id = 4;
UPDATE heap SET total = 500 WHERE tenant_id = 5;
INSERT INTO heap VALUES (8, 8, 100);
-- session b
-- blocks
DELETE FROM heap h USING rate r WHERE r.ticket_id = h.id AND h.total > r.amount RETURNING h.*, r.amount;
COMMIT;
-- session b
SELECT * FROM heap ORDER BY tenant_id;

-- MERGE chooses its clause again, and inserts for a match that is deleted or no longer holds.
BEGIN;
DELETE FROM ticket WHERE id = 4;
UPDATE ticket SET id = 15 WHERE id = 5;
UPDATE ticket SET total = 1 WHERE id = 6;
UPDATE ticket SET total = 2000 WHERE id = 7;
UPDATE rate SET amount = amount + 1000;
-- session b
-- blocks
MERGE INTO ticket t USING rate r ON t.id = r.ticket_id
WHEN MATCHED AND t.total < (SELECT max(amount) FROM rate WHERE ticket_id <= t.id) THEN DELETE
WHEN MATCHED THEN UPDATE SET total = t.total + r.amount
WHEN NOT MATCHED AND r.ticket_id < 9 THEN INSERT VALUES (r.id, r.ticket_id, r.amount);
COMMIT;
-- session b
SELECT * FROM ticket ORDER BY id;

-- Reference and local tables.
BEGIN;
DELETE FROM shared WHERE id = 1;
UPDATE shared SET id = 12 WHERE id = 2;
INSERT INTO shared VALUES (7, 100);
-- session b
-- blocks
UPDATE shared s SET total = total + (SELECT amount FROM rate WHERE ticket_id = s.id) RETURNING *;
COMMIT;
-- session b
SELECT s.* FROM shared s JOIN rate r ON r.ticket_id = s.id ORDER BY 1;
BEGIN;
DELETE FROM plain WHERE id = 1;
UPDATE plain SET total = 5 WHERE id = 2;
INSERT INTO plain VALUES (7, 100);
-- session b
-- blocks
MERGE INTO plain p USING rate r ON p.id = r.ticket_id
WHEN MATCHED THEN UPDATE SET total = p.total + r.amount
WHEN NOT MATCHED AND r.ticket_id < 8 THEN INSERT VALUES (r.ticket_id, r.amount);
COMMIT;
-- session b
SELECT * FROM plain ORDER BY 1, 2;

-- Partitions: a changed row is followed, and one that moves to another partition is a serialization failure.
BEGIN;
UPDATE event SET total = 7 WHERE id IN (1, 5);
INSERT INTO event VALUES (7, 7, 100);
-- session b
-- blocks
UPDATE event e SET total = total + r.amount FROM rate r WHERE r.ticket_id = e.id RETURNING e.*;
COMMIT;
-- session b
SELECT 1;
BEGIN;
UPDATE event SET id = 9 WHERE id = 1;
-- session b
-- blocks
-- fails
UPDATE event e SET total = total + r.amount FROM rate r WHERE r.ticket_id = e.id;
COMMIT;
-- session b
SELECT * FROM event ORDER BY id;

-- A part of a statement that follows another part's write of the same table.
BEGIN;
UPDATE ticket SET id = 17 WHERE id = 7;
-- session b
-- blocks
WITH gone AS (DELETE FROM ticket WHERE id = 2 RETURNING total)
UPDATE ticket SET total = total + (SELECT sum(total) FROM gone) RETURNING *;
COMMIT;
-- session b
SELECT * FROM ticket ORDER BY id;

-- A locking query follows its candidates to their new versions, and keeps their order.
BEGIN;
UPDATE heap SET total = 9000 WHERE tenant_id = 3;
UPDATE heap SET total = total + 1 WHERE tenant_id = 3;
DELETE FROM heap WHERE tenant_id = 4;
INSERT INTO heap VALUES (9, 9, -5);
-- session b
-- blocks
SELECT * FROM heap ORDER BY total LIMIT 2 FOR UPDATE;
COMMIT;
-- session b
SELECT 1;
BEGIN;
UPDATE ticket SET id = 18 WHERE id = 17;
-- session b
-- blocks
SELECT * FROM ticket ORDER BY tenant_id LIMIT 20 FOR UPDATE;
COMMIT;
-- session b
SELECT 1;

-- FOR KEY SHARE returns the snapshot's version of a row, unless a unique key has changed.
CREATE TABLE member (id int PRIMARY KEY, code int, name text, UNIQUE (id, code));
SELECT create_distributed_table('member', 'id');
INSERT INTO member SELECT g, g, 'old' FROM generate_series(1, 4) g;
BEGIN;
UPDATE member SET code = 10, name = 'new' WHERE id = 1;
UPDATE member SET name = 'new' WHERE id > 2;
DELETE FROM member WHERE id = 2;
-- session b
-- blocks
SELECT * FROM member ORDER BY id LIMIT 3 FOR KEY SHARE;
COMMIT;
-- session b
SELECT 1;

-- A volatile condition is evaluated again for a changed row, and only for that.
CREATE SEQUENCE call_count;
CREATE FUNCTION is_positive(value int) RETURNS bool LANGUAGE plpgsql AS $$ BEGIN RETURN nextval('call_count') > 0 AND value > 0; END $$;
BEGIN;
UPDATE member SET code = -1 WHERE id = 1;
-- session b
-- blocks
SELECT * FROM member WHERE is_positive(code) ORDER BY id LIMIT 2 FOR UPDATE;
COMMIT;
-- session b
SELECT last_value FROM call_count;
BEGIN;
UPDATE member SET code = -1 WHERE id = 3;
-- session b
-- blocks
SELECT * FROM member WHERE code + random() > 1 ORDER BY id LIMIT 2 FOR UPDATE;
COMMIT;
-- session b
SELECT 1;

-- Rows that are locked after a wait still meet the other tables as the statement's snapshot has them.
BEGIN;
UPDATE heap SET total = total + 1 WHERE tenant_id = 3;
INSERT INTO event VALUES (8, 8, 8);
UPDATE event SET total = -total;
-- session b
-- blocks
SELECT h.*, (SELECT max(total) FROM event e WHERE e.tenant_id = h.tenant_id) FROM heap h ORDER BY tenant_id FOR UPDATE;
COMMIT;
-- session b
SELECT 1;
