-- DDL of PostgreSQL 17.
SET citus.shard_count = 2;
CREATE EXTENSION btree_gist;

-- An exclusion constraint of a partitioned table.
CREATE TABLE booking (room int, during int4range, EXCLUDE USING gist (room WITH =, during WITH &&)) PARTITION BY RANGE (room);
CREATE TABLE booking_low PARTITION OF booking FOR VALUES FROM (0) TO (10);
ALTER TABLE booking_low RENAME CONSTRAINT booking_low_room_during_excl TO low_rooms;
SELECT create_distributed_table('booking', 'room');
CREATE TABLE booking_high PARTITION OF booking FOR VALUES FROM (10) TO (20) PARTITION BY RANGE (room);
CREATE TABLE booking_high_first PARTITION OF booking_high FOR VALUES FROM (10) TO (15);
INSERT INTO booking VALUES (1, '[1,5)'), (11, '[1,5)');
-- fails
INSERT INTO booking VALUES (1, '[4,6)');
-- fails
INSERT INTO booking VALUES (11, '[4,6)');
ALTER TABLE booking DROP CONSTRAINT booking_room_during_excl;
ALTER TABLE booking ADD EXCLUDE USING gist (room WITH =, during WITH &&);
ALTER TABLE booking DETACH PARTITION booking_low;

-- A partition has an expression of its own, and its parent's identity sequence.
CREATE TABLE log (k int, n int GENERATED ALWAYS AS IDENTITY, day int, twice int GENERATED ALWAYS AS (k * 2) STORED)
    PARTITION BY RANGE (day);
CREATE TABLE log_1 PARTITION OF log FOR VALUES FROM (0) TO (10);
CREATE TABLE log_2 PARTITION OF log FOR VALUES FROM (10) TO (20);
SELECT create_distributed_table('log', 'k');
INSERT INTO log_1 (k, day) VALUES (1, 1) RETURNING n;
INSERT INTO log (k, day) VALUES (2, 11) RETURNING n;
ALTER TABLE log_2 ALTER twice SET EXPRESSION AS (k * 200);
SELECT * FROM log;
ALTER TABLE log ALTER twice SET EXPRESSION AS (k * 3);
SELECT * FROM log;
