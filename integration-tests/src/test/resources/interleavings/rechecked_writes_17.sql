-- A match that no longer holds takes both NOT MATCHED clauses.
SET citus.shard_count = 4;
CREATE TABLE ticket (tenant_id int, id int, total int, PRIMARY KEY (tenant_id, id));
CREATE TABLE rate (id int PRIMARY KEY, ticket_id int, amount int);
SELECT create_distributed_table('ticket', 'tenant_id');
SELECT create_distributed_table('rate', 'id');
INSERT INTO ticket SELECT g, g, 100 FROM generate_series(1, 6) g;
INSERT INTO rate SELECT g + 20, g, g FROM generate_series(1, 4) g;
BEGIN;
DELETE FROM ticket WHERE id = 1;
UPDATE ticket SET id = 12 WHERE id = 2;
UPDATE ticket SET total = 50 WHERE id IN (3, 6);
INSERT INTO ticket VALUES (7, 7, 100);
-- session b
-- blocks
MERGE INTO ticket t USING rate r ON t.id = r.ticket_id
WHEN MATCHED THEN UPDATE SET total = t.total + r.amount
WHEN NOT MATCHED BY SOURCE THEN UPDATE SET total = -t.total
WHEN NOT MATCHED THEN INSERT VALUES (r.id, r.ticket_id, r.amount);
COMMIT;
-- session b
SELECT * FROM ticket ORDER BY id;
