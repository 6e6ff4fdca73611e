-- DDL of PostgreSQL 18.
SET citus.shard_count = 2;

-- A virtual generated column's new expression reaches the shards.
CREATE TABLE t (id int PRIMARY KEY, a int, b int GENERATED ALWAYS AS (a * 2));
SELECT create_distributed_table('t', 'id');
INSERT INTO t SELECT g, g FROM generate_series(1, 10) g;
ALTER TABLE t ALTER b SET EXPRESSION AS (a * 100);
SELECT sum(b) FROM t;

-- A reference table with a virtual generated column can be changed.
CREATE TABLE r (id int PRIMARY KEY, a int, b int GENERATED ALWAYS AS (a * 2));
SELECT create_reference_table('r');
INSERT INTO r VALUES (1, 1), (2, 2);
UPDATE r SET a = 5 WHERE id = 1;

-- A foreign key that is not enforced does not cascade.
CREATE TABLE parent (id int PRIMARY KEY);
CREATE TABLE child (id int, CONSTRAINT fk FOREIGN KEY (id) REFERENCES parent ON DELETE CASCADE);
SELECT create_distributed_table('parent', 'id');
SELECT create_distributed_table('child', 'id');
INSERT INTO parent VALUES (1), (2);
INSERT INTO child VALUES (1), (2);
ALTER TABLE child ALTER CONSTRAINT fk NOT ENFORCED;
DELETE FROM parent WHERE id = 1;
SELECT id FROM child;
-- fails
ALTER TABLE child ALTER CONSTRAINT fk ENFORCED;
DELETE FROM child WHERE id = 1;
ALTER TABLE child ALTER CONSTRAINT fk ENFORCED;
-- fails
INSERT INTO child VALUES (1);

-- NOT NULL can be added without validation.
INSERT INTO t VALUES (11, NULL);
ALTER TABLE t ADD CONSTRAINT a_present NOT NULL a NOT VALID;
SELECT count(a), count(*) FROM t WHERE id NOT IN (SELECT a FROM t);
-- fails
INSERT INTO t VALUES (12, NULL);
-- fails
ALTER TABLE t VALIDATE CONSTRAINT a_present;
SELECT alter_distributed_table('t', shard_count => 3);
DELETE FROM t WHERE a IS NULL;
ALTER TABLE t VALIDATE CONSTRAINT a_present;
ALTER TABLE t DROP CONSTRAINT a_present;
INSERT INTO t VALUES (12, NULL);

-- The same on partitions, with a temporal key.
CREATE EXTENSION btree_gist;
CREATE TABLE lease (unit int, during int4range, rent int, yearly int GENERATED ALWAYS AS (rent * 12),
    PRIMARY KEY (unit, during WITHOUT OVERLAPS)) PARTITION BY RANGE (unit);
CREATE TABLE lease_low PARTITION OF lease FOR VALUES FROM (0) TO (10);
CREATE TABLE lease_high PARTITION OF lease FOR VALUES FROM (10) TO (20);
SELECT create_distributed_table('lease', 'unit');
INSERT INTO lease VALUES (1, '[1,5)', 10), (11, '[1,5)', NULL);
-- fails
INSERT INTO lease VALUES (1, '[4,6)', 10);
ALTER TABLE lease ALTER yearly SET EXPRESSION AS (rent * 13);
ALTER TABLE lease_low ALTER yearly SET EXPRESSION AS (rent * 14);
SELECT * FROM lease_low;
ALTER TABLE lease ADD NOT NULL rent NOT VALID;
UPDATE lease SET rent = 1;
ALTER TABLE lease ALTER rent SET NOT NULL;
