-- Security barriers, whole rows and CYCLE in views, tableoid, and names that resolve late.
SET citus.shard_count = 4;

-- No condition of a statement or of an outer view sees a row that a security barrier hides.
CREATE TABLE account (id int PRIMARY KEY, pin int, visible bool);
SELECT create_distributed_table('account', 'id');
INSERT INTO account VALUES (1, 111, false), (2, 222, true);
CREATE FUNCTION reject_hidden(pin int, divisor int) RETURNS bool LANGUAGE plpgsql IMMUTABLE COST 0.001 AS $$
BEGIN
    RETURN divisor / (pin - 111) >= 0;
END $$;
CREATE OPERATOR === (FUNCTION = reject_hidden, LEFTARG = int, RIGHTARG = int);
CREATE VIEW shown WITH (security_barrier) AS SELECT * FROM account WHERE visible::text = 'true';
CREATE VIEW outer_shown AS SELECT * FROM shown WHERE reject_hidden(pin, 1);
SELECT * FROM outer_shown;
SELECT * FROM shown WHERE pin === 1;
UPDATE outer_shown SET pin = pin + 1 RETURNING *;
UPDATE shown SET pin = pin + 1 WHERE pin === 1 RETURNING *;
DELETE FROM shown WHERE (pin - 224) * 2147483647 > 0;
UPDATE shown s SET pin = s.pin FROM account a WHERE s.id = a.id + 1 AND s.pin === 1 RETURNING s.*;
CREATE FUNCTION reject_hidden(pin int, flag bool) RETURNS bool LANGUAGE plpgsql IMMUTABLE COST 0.001 AS $$
BEGIN
    RETURN 1 / (pin - 111) >= 0;
END $$;
CREATE OPERATOR < (FUNCTION = reject_hidden, LEFTARG = int, RIGHTARG = bool);
SELECT * FROM shown WHERE pin < true;
UPDATE shown SET pin = pin + 1 WHERE pin < true RETURNING *;
DROP OPERATOR < (int, bool);
INSERT INTO shown VALUES (2, 0, true) ON CONFLICT (id) DO UPDATE SET pin = shown.pin + 1 RETURNING *;
DELETE FROM outer_shown RETURNING *;
INSERT INTO account VALUES (2, 222, true);
SELECT * FROM account;

-- A view's definition spells a whole row as "a.*", and the marks of CYCLE as casts.
CREATE VIEW listed AS SELECT * FROM account a WHERE a IN (VALUES (a));
SELECT * FROM listed;
CREATE TABLE allowed (id int, pin int, visible bool);
SELECT create_reference_table('allowed');
INSERT INTO allowed VALUES (3, 3, true);
CREATE VIEW checked AS SELECT * FROM account a WHERE a IN (SELECT s FROM allowed s WHERE s.id = a.id) WITH CHECK OPTION;
INSERT INTO checked VALUES (3, 3, true);
-- fails
INSERT INTO checked VALUES (4, 4, true);
SELECT * FROM checked;
CREATE VIEW walk AS WITH RECURSIVE g (id) AS (SELECT id FROM account UNION ALL SELECT id FROM g)
    CYCLE id SET mark TO 'Y' DEFAULT 'N' USING path SELECT id, mark FROM g;
SELECT * FROM walk;

-- A writable CTE runs once, also if an earlier one refers to it.
CREATE TABLE source (a int);
CREATE TABLE copy (a int);
SELECT create_distributed_table('source', 'a');
SELECT create_distributed_table('copy', 'a');
INSERT INTO source VALUES (1), (2), (3);
WITH RECURSIVE t1 AS (INSERT INTO copy SELECT * FROM t2 RETURNING *), t2 AS (INSERT INTO source SELECT * FROM source RETURNING *) SELECT 1;
WITH RECURSIVE t1 AS (INSERT INTO copy SELECT * FROM t2), t2 AS (UPDATE source SET a = a + 1 RETURNING *) SELECT count(*) FROM t2;
SELECT * FROM source;
SELECT * FROM copy;

-- tableoid names the partition on the coordinator.
CREATE TABLE reading (k int, day int) PARTITION BY LIST (day);
CREATE TABLE reading_1 PARTITION OF reading FOR VALUES IN (1);
CREATE TABLE reading_2 PARTITION OF reading FOR VALUES IN (2);
SELECT create_distributed_table('reading', 'k');
INSERT INTO reading VALUES (1, 1), (2, 2), (3, 1) RETURNING tableoid::regclass, *;
SELECT tableoid::regclass, * FROM reading;
SELECT tableoid::regclass, * FROM reading ORDER BY k FOR UPDATE;
UPDATE reading SET day = 2 RETURNING tableoid::regclass, *;
DELETE FROM reading WHERE k = 1 RETURNING tableoid::regclass, *;

-- A stored expression would see the tableoid of a shard.
-- refused
ALTER TABLE reading ADD CHECK (tableoid::regclass::text <> 'reading_1');
-- refused
ALTER TABLE reading_1 ADD CHECK (tableoid::regclass::text <> 'reading_1');
-- refused
ALTER TABLE source ADD origin oid GENERATED ALWAYS AS (tableoid) STORED;
-- refused
CREATE POLICY by_name ON source USING (tableoid::regclass::text <> 'source');
-- refused
CREATE TRIGGER by_name BEFORE UPDATE ON source FOR EACH ROW WHEN (OLD.tableoid::regclass::text = 'source')
    EXECUTE FUNCTION suppress_redundant_updates_trigger();

-- A function reads a local table that is named after a comma in FROM.
CREATE TABLE rate (code text, factor int);
INSERT INTO rate VALUES ('1', 2);
CREATE FUNCTION get_factor(codes text[]) RETURNS int LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT factor FROM unnest(codes) given, rate WHERE code = given);
EXCEPTION WHEN OTHERS THEN
    RETURN 1;
END $$;
SELECT sum(pin * get_factor(ARRAY[id::text])) FROM account;

-- In a frame, UNBOUNDED is a key word even if a parameter has that name.
CREATE FUNCTION sum_frames(unbounded int) RETURNS SETOF bigint LANGUAGE sql AS $$
    SELECT sum(k) OVER (ORDER BY k ROWS BETWEEN unbounded PRECEDING AND unbounded FOLLOWING) + unbounded FROM reading $$;
SELECT * FROM sum_frames(0);

-- Shoal's function names are ordinary names where they are not called.
CREATE TABLE release (id int, citus_version text, citus_shards int);
SELECT create_distributed_table('release', 'id');
INSERT INTO release (id, citus_version, citus_shards) VALUES (1, 'a', 2);
WITH citus_tables AS (SELECT citus_version, citus_shards FROM release) SELECT * FROM citus_tables;
