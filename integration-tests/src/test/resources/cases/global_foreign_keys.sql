-- Foreign keys whose rows may lie on different nodes.
SET citus.shard_count = 4;
CREATE TABLE account (id bigint PRIMARY KEY, region int, code text, UNIQUE (code, region));
CREATE TABLE product (id int PRIMARY KEY);
CREATE TABLE purchase (
    id int PRIMARY KEY, shop int,
    buyer int REFERENCES account ON DELETE CASCADE ON UPDATE CASCADE,
    product bigint DEFAULT 1 REFERENCES product ON DELETE SET DEFAULT ON UPDATE SET NULL,
    region int, code varchar(10),
    CONSTRAINT purchase_code FOREIGN KEY (region, code) REFERENCES account (region, code) MATCH FULL ON UPDATE RESTRICT);
CREATE TABLE note (id int, purchase int REFERENCES purchase ON DELETE CASCADE, reply_to int REFERENCES note ON DELETE CASCADE, PRIMARY KEY (id));
INSERT INTO account SELECT g, g % 5, 'c' || g FROM generate_series(1, 40) g;
INSERT INTO product SELECT generate_series(1, 10);
INSERT INTO purchase SELECT g, g % 9, 1 + g % 30, 1 + g % 10 FROM generate_series(1, 200) g;
INSERT INTO note SELECT g, g, nullif(g - 1, 0) FROM generate_series(1, 30) g;

-- Every table stays writable and checked after each call.
SELECT create_distributed_table('purchase', 'shop');
-- fails
INSERT INTO purchase VALUES (201, 1, 99);
-- fails
INSERT INTO note VALUES (31, 999);
INSERT INTO note VALUES (31, 31);
-- fails
UPDATE note SET purchase = 999 WHERE id = 31;
-- fails
COPY note (id, purchase) FROM STDIN;
32	999
\.
DELETE FROM account WHERE id = 29;
SELECT (SELECT count(*) FROM purchase), (SELECT count(*) FROM note);
UPDATE account SET id = 129 WHERE id = 28;
SELECT count(*) FROM purchase WHERE buyer = 129;
-- fails
TRUNCATE purchase;
-- fails
TRUNCATE account;
-- fails
DROP TABLE purchase;
BEGIN;
TRUNCATE account CASCADE;
SELECT (SELECT count(*) FROM purchase), (SELECT count(*) FROM note);
ROLLBACK;
BEGIN;
TRUNCATE note, purchase;
ROLLBACK;
SELECT create_reference_table('note');
DELETE FROM purchase WHERE id = 25;
SELECT count(*) FROM note JOIN purchase ON purchase.id = note.purchase;
-- fails
INSERT INTO note VALUES (32, 25);
SELECT undistribute_table('note');
SELECT create_distributed_table('account', 'region', colocate_with => 'none');
SELECT create_distributed_table('product', 'id');
SELECT create_distributed_table('note', 'purchase');
SELECT conrelid::regclass::text, conname, pg_get_constraintdef(oid) FROM pg_constraint
WHERE connamespace = current_schema()::regnamespace AND contype <> 'n';

-- Actions.
UPDATE account SET id = id + 1000 WHERE id < 10;
SELECT buyer, count(*) FROM purchase GROUP BY buyer;
UPDATE account SET region = region + 1 WHERE id = 12;
SELECT count(*) FROM purchase WHERE buyer = 12;
DELETE FROM product WHERE id = 2;
UPDATE product SET id = 33 WHERE id = 3;
SELECT product, count(*) FROM purchase GROUP BY product;
-- fails
DELETE FROM product WHERE id = 1;
-- fails
INSERT INTO purchase (id, shop, product) VALUES (300, 1, 5000000000);
DELETE FROM account WHERE id = 11;
SELECT (SELECT count(*) FROM purchase), (SELECT count(*) FROM note);

-- MATCH FULL, RESTRICT and NO ACTION.
-- fails
INSERT INTO purchase (id, shop, region) VALUES (300, 1, 1);
-- fails
INSERT INTO purchase (id, shop, region, code) VALUES (300, 1, 1, 'c35');
INSERT INTO purchase (id, shop, region, code) VALUES (300, 1, 0, 'c35');
-- fails
UPDATE account SET code = 'other' WHERE id = 35;
-- fails
DELETE FROM account WHERE id = 35;
UPDATE account SET code = code WHERE id = 35;
WITH removed AS (DELETE FROM account WHERE id = 35 RETURNING *) INSERT INTO account SELECT 36000, region, code FROM removed;

-- Rows of one statement may refer to each other.
INSERT INTO note VALUES (100, 1, 101), (101, 2, 102), (102, 3, 100);
DELETE FROM note WHERE id = 101;
SELECT count(*) FROM note;

-- NOT VALID, VALIDATE and deferral.
CREATE TABLE review (tenant int, purchase int);
SELECT create_distributed_table('review', 'tenant');
INSERT INTO review VALUES (1, 1), (2, 999);
-- fails
ALTER TABLE review ADD FOREIGN KEY (purchase) REFERENCES purchase;
ALTER TABLE review ADD CONSTRAINT review_purchase FOREIGN KEY (purchase) REFERENCES purchase DEFERRABLE NOT VALID;
-- fails
INSERT INTO review VALUES (3, 998);
-- fails
ALTER TABLE review VALIDATE CONSTRAINT review_purchase;
DELETE FROM review WHERE purchase = 999;
ALTER TABLE review VALIDATE CONSTRAINT review_purchase;
BEGIN;
SET CONSTRAINTS review_purchase DEFERRED;
INSERT INTO review VALUES (3, 998), (4, 997);
DELETE FROM review WHERE purchase = 997;
INSERT INTO purchase (id, shop) VALUES (998, 5);
DELETE FROM purchase WHERE id = 1;
INSERT INTO purchase (id, shop) VALUES (1, 6);
COMMIT;
ALTER TABLE review ALTER CONSTRAINT review_purchase INITIALLY DEFERRED;
BEGIN;
DELETE FROM purchase WHERE id = 998;
-- fails
COMMIT;
ALTER TABLE purchase RENAME id TO purchase_id;
ALTER TABLE purchase ALTER purchase_id TYPE bigint;
ALTER TABLE purchase RENAME TO sale;
-- fails
INSERT INTO review VALUES (3, 996);
-- fails
ALTER TABLE review ALTER purchase TYPE int USING purchase + 5000;

-- A filled local table gets a foreign key to a distributed one.
CREATE TABLE favorite (position int, sale int, comment text);
INSERT INTO favorite VALUES (1, 998), (2, 995);
-- fails
ALTER TABLE favorite ADD FOREIGN KEY (sale) REFERENCES sale;
DELETE FROM favorite WHERE position = 2;
ALTER TABLE favorite ADD FOREIGN KEY (sale) REFERENCES sale ON DELETE SET NULL (sale) DEFERRABLE;
BEGIN;
SET CONSTRAINTS favorite_sale_fkey DEFERRED;
INSERT INTO favorite VALUES (2, 995);
-- fails
COMMIT;
CREATE TABLE favorite_copy (LIKE favorite INCLUDING ALL);
INSERT INTO favorite_copy VALUES (2, 995);
ALTER TABLE favorite RENAME sale TO sale_id;
ALTER TABLE sale RENAME purchase_id TO id;
SELECT conname, contype, confrelid::regclass::text, conkey, confkey, confdeltype, convalidated, pg_get_constraintdef(oid)
FROM pg_constraint WHERE conrelid = 'favorite'::regclass;
-- fails
INSERT INTO favorite VALUES (2, 995);
DELETE FROM review WHERE purchase = 998;
DELETE FROM sale WHERE id = 998;
SELECT * FROM favorite;
SELECT undistribute_table('sale');
-- fails
INSERT INTO favorite VALUES (2, 995);
-- fails
INSERT INTO review VALUES (3, 995);
-- fails
DELETE FROM sale WHERE id = 1;
SELECT create_distributed_table('sale', 'id');
ALTER TABLE favorite DROP CONSTRAINT favorite_sale_fkey;
INSERT INTO favorite VALUES (2, 995);
DROP TABLE sale CASCADE;
INSERT INTO review VALUES (3, 995);

-- Partitioned tables on both sides.
CREATE TABLE invoice (id int, year int, tenant int, PRIMARY KEY (id, year)) PARTITION BY LIST (year);
CREATE TABLE invoice_2024 PARTITION OF invoice FOR VALUES IN (2024);
CREATE TABLE invoice_2025 PARTITION OF invoice FOR VALUES IN (2025);
CREATE TABLE line (invoice int, year int, tenant int, FOREIGN KEY (invoice, year) REFERENCES invoice ON UPDATE CASCADE ON DELETE CASCADE)
    PARTITION BY LIST (year);
CREATE TABLE line_2024 PARTITION OF line FOR VALUES IN (2024);
SELECT create_distributed_table('line', 'tenant');
SELECT create_distributed_table('invoice', 'tenant');
CREATE TABLE line_2025 PARTITION OF line FOR VALUES IN (2025);
INSERT INTO invoice SELECT g, 2024, g FROM generate_series(1, 10) g;
INSERT INTO line SELECT g, 2024, g + 1 FROM generate_series(1, 10) g;
-- fails
INSERT INTO line_2025 VALUES (1, 2025, 1);
UPDATE invoice SET year = 2025 WHERE id <= 5;
DELETE FROM invoice_2024 WHERE id = 10;
SELECT * FROM line;
-- fails
ALTER TABLE invoice DETACH PARTITION invoice_2025;
DELETE FROM invoice WHERE year = 2025;
ALTER TABLE invoice DETACH PARTITION invoice_2025;
SELECT * FROM line;
