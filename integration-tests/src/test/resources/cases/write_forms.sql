-- Writes through views and cursors, and writes whose parts run on different nodes.
SET citus.shard_count = 4;
CREATE TABLE stock (sku int PRIMARY KEY, quantity int, price int, batch serial);
CREATE TABLE movement (sku int, delta int);
CREATE TABLE supplier (id int PRIMARY KEY, sku int, name text);
CREATE TABLE unit (id int PRIMARY KEY, factor int);
CREATE TABLE audit (sku int, quantity int);
SELECT create_distributed_table('stock', 'sku');
SELECT create_distributed_table('movement', 'sku');
SELECT create_distributed_table('supplier', 'id');
SELECT create_reference_table('unit');
INSERT INTO stock SELECT g, g * 10, g FROM generate_series(1, 12) g ORDER BY g;
INSERT INTO movement SELECT g % 6, g FROM generate_series(1, 12) g;
INSERT INTO supplier SELECT g + 100, g, 's' || g FROM generate_series(1, 8) g;
INSERT INTO unit VALUES (1, 1), (2, 10);

-- Several columns from one row.
UPDATE stock SET (quantity, price) = ROW(delivery.*) FROM (SELECT 7 AS quantity, 250 AS price) delivery WHERE sku = 3;
INSERT INTO stock VALUES (4, 9, 120, 0) ON CONFLICT (sku) DO UPDATE SET (sku, quantity, price, batch) = ROW(excluded.*);
UPDATE stock SET (quantity, price) = (SELECT id, id / 3.0 FROM supplier WHERE supplier.sku = stock.sku) WHERE sku > 6 RETURNING *;
UPDATE stock SET (quantity, batch) = (SELECT 5, nextval('stock_batch_seq')) WHERE sku = 12 RETURNING *;

-- The source query evaluates only what PostgreSQL would.
UPDATE stock s SET price = CASE WHEN s.sku <> 2 THEN (SELECT 100 / (s.sku - 2) FROM supplier LIMIT 1) END WHERE sku < 5 RETURNING *;
UPDATE stock SET batch = coalesce(nullif(batch, 0), nextval('stock_batch_seq')) RETURNING sku, batch;
UPDATE stock s SET quantity = 1 FROM supplier u WHERE u.sku = s.sku AND s.sku < 3 RETURNING *, currval('stock_batch_seq');
MERGE INTO stock s USING supplier u JOIN unit ON unit.id = 2 ON s.sku = u.sku * 2
WHEN MATCHED AND u.id = 101 THEN UPDATE SET batch = nextval('stock_batch_seq')
WHEN MATCHED AND s.sku > (SELECT min(sku) + 8 FROM supplier) THEN DELETE
WHEN MATCHED THEN UPDATE SET quantity = factor
WHEN NOT MATCHED AND u.id = 107 THEN INSERT (sku, quantity, batch) VALUES (u.id, factor, 0);
SELECT * FROM stock;

-- Data-modifying CTEs.
WITH closed AS (UPDATE stock SET quantity = 0 WHERE sku < 4)
INSERT INTO stock SELECT sku + 20, quantity, price, batch FROM stock WHERE sku < 4;
WITH first_write AS (INSERT INTO stock VALUES (1, 0, 0, 0) ON CONFLICT (sku) DO UPDATE SET quantity = stock.quantity + 1 RETURNING quantity)
INSERT INTO stock VALUES (1, 0, 0, 0) ON CONFLICT (sku) DO UPDATE SET quantity = (SELECT quantity + 100 FROM first_write);
-- refused
WITH first_write AS (UPDATE stock SET quantity = 1 RETURNING sku)
INSERT INTO stock SELECT sku, 0, 0, 0 FROM first_write ON CONFLICT (sku) DO UPDATE SET quantity = 2;
WITH raised AS (UPDATE movement SET delta = delta + 100 WHERE delta < 4 RETURNING sku)
DELETE FROM movement WHERE sku IN (SELECT sku FROM raised) RETURNING *;
WITH RECURSIVE early AS (INSERT INTO audit SELECT * FROM late), late AS (INSERT INTO movement SELECT * FROM movement WHERE delta = 12 RETURNING *)
SELECT 1;
BEGIN ISOLATION LEVEL REPEATABLE READ;
WITH gone AS (DELETE FROM supplier WHERE id > 106 RETURNING id), doubled AS (UPDATE unit SET factor = factor * 2 RETURNING id)
SELECT (SELECT count(*) FROM gone, supplier), (SELECT sum(factor) FROM doubled JOIN unit USING (id));
COMMIT;
SELECT * FROM stock;

-- Local and reference tables that read shards.
INSERT INTO audit SELECT sku, quantity FROM stock;
UPDATE audit a SET quantity = u.id FROM supplier u WHERE u.sku = a.sku RETURNING a.*, u.name;
CREATE VIEW low_audit AS SELECT * FROM audit WHERE sku < 5;
DELETE FROM low_audit a USING supplier u WHERE u.sku = a.sku AND NOT EXISTS (SELECT FROM movement m WHERE m.sku = a.sku AND delta > 100) RETURNING *;
MERGE INTO unit USING supplier u ON unit.id = u.sku WHEN MATCHED THEN UPDATE SET factor = u.id WHEN NOT MATCHED THEN INSERT VALUES (u.sku, 0);
SELECT m.sku, factor FROM movement m JOIN unit ON id = m.sku;

-- Views with defaults, ON CONFLICT and check options.
CREATE VIEW cheap (code, cost, amount, doubled) AS SELECT sku, price, quantity, price * 2 FROM stock WHERE price < 100;
ALTER VIEW cheap ALTER cost SET DEFAULT 42;
CREATE VIEW stocked AS SELECT * FROM cheap WHERE amount > 0 WITH LOCAL CHECK OPTION;
INSERT INTO stocked (code, amount) VALUES (40, 1), (41, 2) RETURNING *;
INSERT INTO stocked VALUES (40, 500, 3) ON CONFLICT (code) DO UPDATE SET amount = stocked.amount + excluded.doubled RETURNING stocked;
UPDATE cheap SET cost = DEFAULT, amount = DEFAULT WHERE code = 41 RETURNING *;
UPDATE stocked s SET amount = u.id FROM supplier u WHERE u.sku = s.code;
INSERT INTO stocked VALUES (42, 500, 3);
ALTER VIEW stocked SET (check_option = cascaded);
-- fails
INSERT INTO stocked VALUES (43, 500, 3);
-- fails
INSERT INTO stocked VALUES (40, 1, 1) ON CONFLICT (code) DO UPDATE SET amount = 0;
CREATE VIEW audited AS SELECT * FROM movement m WHERE m IN (SELECT a FROM audit a WHERE a.sku = m.sku) WITH CHECK OPTION;
INSERT INTO audited SELECT * FROM audit WHERE sku = 5;
-- fails
INSERT INTO audited VALUES (5, -5);
CREATE VIEW guarded WITH (security_barrier) AS SELECT * FROM stock WHERE price < 100;
INSERT INTO guarded VALUES (40, 0, 0, 0) ON CONFLICT (sku) DO UPDATE SET quantity = 8;
SELECT sku, quantity, price FROM stock;

-- WHERE CURRENT OF.
BEGIN;
DECLARE by_key CURSOR FOR SELECT price FROM stock WHERE sku < 9 ORDER BY sku FOR UPDATE;
DECLARE by_ctid CURSOR FOR SELECT m.delta, u.name FROM movement m JOIN supplier u ON u.sku = m.sku ORDER BY delta FOR UPDATE OF m;
FETCH 2 FROM by_key;
UPDATE stock SET quantity = -1 WHERE CURRENT OF by_key RETURNING *;
UPDATE stock SET quantity = quantity - (SELECT count(*) FROM supplier) WHERE CURRENT OF by_key RETURNING *;
MOVE by_key;
DELETE FROM stock WHERE CURRENT OF by_key RETURNING sku;
FETCH by_ctid;
UPDATE movement SET sku = 77 WHERE CURRENT OF by_ctid RETURNING *;
FETCH by_ctid;
DELETE FROM movement WHERE CURRENT OF by_ctid RETURNING *;
SAVEPOINT positioned;
-- fails
DELETE FROM supplier WHERE CURRENT OF by_ctid;
ROLLBACK TO positioned;
-- fails
DELETE FROM stock WHERE CURRENT OF missing;
ROLLBACK TO positioned;
MOVE ALL IN by_key;
-- fails
DELETE FROM stock WHERE CURRENT OF by_key;
ROLLBACK TO positioned;
DECLARE on_coordinator CURSOR FOR SELECT * FROM unit WHERE id = 1 FOR UPDATE;
FETCH on_coordinator;
UPDATE unit SET factor = 3 WHERE CURRENT OF on_coordinator;
COMMIT;
SELECT m.sku, delta, factor FROM movement m LEFT JOIN unit ON id = m.sku;
