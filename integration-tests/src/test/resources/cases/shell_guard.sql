-- No exception handler hides a refusal to use a shell table.
CREATE TABLE profile (id int);
SELECT create_distributed_table('profile', 'id', shard_count => 2);
INSERT INTO profile VALUES (1), (2);

-- The function runs on the coordinator, where the default of a local table's column is evaluated.
CREATE FUNCTION count_or_zero() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT count(*) FROM profile);
EXCEPTION WHEN OTHERS THEN
    RETURN 0;
END $$;
CREATE FUNCTION count_or_minus_one() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT count(*) FROM profile);
EXCEPTION WHEN OTHERS OR assert_failure OR query_canceled THEN
    RETURN -1;
END $$;
CREATE TABLE report (id int);
INSERT INTO report VALUES (1);
-- may-refuse
ALTER TABLE report ADD first_count bigint DEFAULT count_or_zero();
-- may-refuse
ALTER TABLE report ADD second_count bigint DEFAULT count_or_minus_one();
SELECT * FROM report;
SELECT count_or_zero();
SELECT count_or_minus_one();
