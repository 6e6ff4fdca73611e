-- The shortest way from an empty database to a distributed count.

CREATE TABLE test (id int PRIMARY KEY, a int, b int, c int);
SET citus.shard_count = 8;
SELECT create_distributed_table('test', 'id');
INSERT INTO test SELECT id, id % 10, id % 100, id * 7919 % 5003 FROM generate_series(1, 20000) t(id);

SELECT * FROM test WHERE id = 42;
SELECT count(DISTINCT (a, c)) FROM test;

SET citus.count_distinct_error_rate TO 0.005;
-- within 0.015
SELECT count(DISTINCT (a, c)) AS approx FROM test;

-- fails
INSERT INTO test VALUES (42, 0, 0, 0);
