-- A transaction that has locked or altered a distributed table still runs queries that need tables on the coordinator.
SET citus.shard_count = 4;
CREATE TABLE reading (id int, sensor int, value int);
SELECT create_distributed_table('reading', 'id');
INSERT INTO reading SELECT g, g % 3000, g % 17 FROM generate_series(1, 6000) g;
BEGIN;
LOCK reading;
ALTER TABLE reading ADD note text;
CREATE TABLE totals AS SELECT sensor, sum(value) FROM reading GROUP BY sensor;
SELECT sensor INTO TEMP sensors FROM reading WHERE id < 10;
SELECT count(*) FROM reading r WHERE value > (SELECT avg(value) FROM reading p WHERE p.sensor = r.sensor AND p.id < r.id);
DROP TABLE sensors;
COMMIT;
SELECT count(*) FROM totals;
