-- The latest version of a changed row passes through the router, whatever its columns, policies and privileges.
SET citus.shard_count = 4;
CREATE DOMAIN required_int AS int NOT NULL CHECK (VALUE IS NOT NULL);
CREATE TYPE mood AS ENUM ('low', 'high');
CREATE TYPE pair AS (a int, b mood);
CREATE TABLE typed (id int PRIMARY KEY, dropped int, version required_int, relation mood[], shoal_row pair, "Body" json,
    code char(3) COLLATE "C", doubled int GENERATED ALWAYS AS (version * 2) STORED);
ALTER TABLE typed DROP dropped;
CREATE TABLE guarded (id int PRIMARY KEY, total int, is_visible bool);
CREATE TABLE job (id int, total int);
CREATE TABLE rate (id int PRIMARY KEY, target_id int, amount required_int);
SELECT create_distributed_table('typed', 'id');
SELECT create_distributed_table('guarded', 'id');
SELECT create_distributed_table('job', 'id');
SELECT create_distributed_table('rate', 'id');
INSERT INTO typed SELECT g, g, '{low}', (g, 'low')::pair, '{"a":  1}', 'a' FROM generate_series(1, 6) g;
INSERT INTO guarded SELECT g, 100, true FROM generate_series(1, 9) g;
INSERT INTO job SELECT g, 100 FROM generate_series(1, 9) g;
INSERT INTO rate SELECT g + 20, g, g FROM generate_series(1, 20) g;

-- A deleted row has no value for a NOT NULL domain.
BEGIN;
DELETE FROM typed WHERE id = 1;
UPDATE typed SET version = 20, relation = '{high}', shoal_row = (NULL, NULL), "Body" = '[ 2]', code = 'B' WHERE id = 2;
-- session b
-- blocks
UPDATE typed t SET version = (SELECT max(amount) FROM rate WHERE target_id <= t.version + t.doubled) + r.amount FROM rate r
WHERE r.target_id = t.id AND r.amount + t.version > 0 AND t.relation <> '{}' AND t."Body"::text <> r.id::text AND t.code < 'b' || r.id
    AND t.shoal_row IS DISTINCT FROM (r.id, 'high')::pair RETURNING t.*;
COMMIT;
-- session b
SELECT 1;
BEGIN;
DELETE FROM typed WHERE id = 3;
UPDATE typed SET version = 1 WHERE id = 4;
-- session b
-- blocks
MERGE INTO typed t USING rate r ON t.id = r.target_id AND t.version > 1
WHEN MATCHED AND t.version > (SELECT min(amount) FROM rate WHERE target_id >= t.version - 1) THEN UPDATE SET version = t.version + r.amount
WHEN NOT MATCHED AND r.target_id < 9 THEN INSERT (id, version) VALUES (r.id, r.amount);
COMMIT;
-- session b
SELECT * FROM typed ORDER BY id;

-- The expressions of a deleted row, and of one that no longer matches, are not evaluated.
BEGIN;
DELETE FROM job WHERE id = 1;
UPDATE job SET total = 0 WHERE id = 2;
SAVEPOINT undone;
UPDATE job SET total = 7 WHERE id IN (2, 3);
ROLLBACK TO undone;
-- session b
-- blocks
UPDATE job j SET total = (SELECT 1000 / coalesce(j.total, 0) + amount FROM rate WHERE target_id = j.id) WHERE total > 0 RETURNING *;
COMMIT;
-- session b
SELECT * FROM job ORDER BY id;

-- Two waiters both add to the latest version.
BEGIN;
UPDATE job SET total = total + 1;
-- session b
-- blocks
UPDATE job j SET total = (SELECT j.total + amount FROM rate WHERE target_id = j.id) WHERE id < 4;
-- session c
-- blocks
UPDATE job j SET total = (SELECT j.total + 100 * amount FROM rate WHERE target_id = j.id) WHERE id = 3;
COMMIT;
-- session b
SELECT 1;
-- session c
SELECT * FROM job ORDER BY id;

-- Policies hide a row's new version, and let DELETE reach rows that no lock for an UPDATE can.
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
ALTER TABLE guarded FORCE ROW LEVEL SECURITY;
CREATE POLICY for_select ON guarded FOR SELECT USING (is_visible OR current_setting('app.sees_all', true) = 'on');
CREATE POLICY for_update ON guarded FOR UPDATE USING (total < 1000 OR current_setting('app.sees_all', true) = 'on');
CREATE POLICY for_delete ON guarded FOR DELETE USING (true);
BEGIN;
SET LOCAL app.sees_all = 'on';
UPDATE guarded SET is_visible = false WHERE id = 1;
UPDATE guarded SET total = 5000 WHERE id IN (2, 7, 8);
UPDATE guarded SET total = 5 WHERE id = 3;
-- session b
-- blocks
UPDATE guarded g SET total = (SELECT g.total + amount FROM rate WHERE target_id = g.id) WHERE id < 5 RETURNING *;
COMMIT;
-- session b
SELECT 1;
BEGIN;
SET LOCAL app.sees_all = 'on';
UPDATE guarded SET total = 6000 WHERE id = 7;
UPDATE guarded SET total = 1 WHERE id = 8;
-- session b
-- blocks
DELETE FROM guarded g USING rate r WHERE r.target_id = g.id AND g.total > r.amount * 100 RETURNING g.*;
COMMIT;
-- session b
SELECT * FROM guarded ORDER BY id;

-- A role that may delete rows but not update them cannot lock them beforehand.
REVOKE UPDATE ON job FROM CURRENT_USER;
BEGIN;
DELETE FROM job WHERE id = 4;
-- session b
-- blocks
DELETE FROM job j USING rate r WHERE r.target_id = j.id AND j.id IN (4, 5) RETURNING j.*;
COMMIT;
-- session b
SELECT * FROM job ORDER BY id;
