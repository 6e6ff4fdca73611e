SET citus.shard_count = 4;
CREATE TABLE queue (id int PRIMARY KEY, name text, is_paused bool);
CREATE TABLE job (id int PRIMARY KEY, queue_id int REFERENCES queue, state text, tags text[]);
CREATE TABLE attempt (id int PRIMARY KEY, job_id int, cost int);
CREATE TABLE note (job_id int, rank int, body text);
CREATE TABLE worker (id int PRIMARY KEY, job_id int);
SELECT create_reference_table('queue');
SELECT create_distributed_table('job', 'id');
SELECT create_distributed_table('attempt', 'id');
SELECT create_distributed_table('note', 'job_id');
INSERT INTO queue VALUES (1, 'one', false), (2, 'two', false), (3, 'three', true);
INSERT INTO job SELECT g, 1 + g % 3, 'new', ARRAY['t' || g] FROM generate_series(1, 3000) g;
INSERT INTO attempt SELECT g, 1 + g % 5, 100 - g FROM generate_series(1, 20) g;
INSERT INTO note SELECT g % 4, g, 'n' FROM generate_series(1, 12) g;
INSERT INTO worker SELECT g, g FROM generate_series(1, 5) g;

-- LIMIT and OFFSET lock the same rows as on one server.
BEGIN;
SELECT * FROM job ORDER BY id LIMIT 3 OFFSET 2 FOR UPDATE;
-- session b
SELECT id FROM job ORDER BY id LIMIT 2 FOR UPDATE SKIP LOCKED;
-- session b
-- fails
SELECT id FROM job ORDER BY id LIMIT 1 FOR UPDATE NOWAIT;
SELECT id AS n FROM job ORDER BY n DESC LIMIT 0 FOR UPDATE;
SELECT id, tags FROM job WHERE id < 1500 ORDER BY 1 FOR UPDATE;
-- session b
BEGIN;
-- session b
SELECT id FROM job ORDER BY id LIMIT 3 FOR UPDATE SKIP LOCKED;
-- session c
SELECT id FROM job WHERE id < 1510 ORDER BY id FOR UPDATE SKIP LOCKED;
ROLLBACK;
-- session b
ROLLBACK;
-- fails
SELECT id FROM job ORDER BY id LIMIT -1 FOR UPDATE;
-- fails
SELECT id FROM job ORDER BY id LIMIT 1 OFFSET -1 FOR UPDATE;
SELECT queue_id FROM job WHERE id < 10 ORDER BY queue_id FETCH FIRST 1 ROW WITH TIES FOR SHARE;

-- A waiter holds the rows before the locked one and none after it, and then checks the new version.
BEGIN;
UPDATE job SET state = 'done' WHERE id = 7;
UPDATE job SET tags = '{changed}' WHERE id = 8;
-- session b
BEGIN;
-- session b
-- blocks
SELECT id, tags FROM job WHERE state = 'new' ORDER BY id LIMIT 10 FOR UPDATE;
-- session c
SELECT id FROM job WHERE id <= 14 ORDER BY id FOR UPDATE SKIP LOCKED;
COMMIT;
-- session b
SELECT 1;
-- session c
SELECT id FROM job WHERE id <= 14 AND id <> 7 ORDER BY id FOR UPDATE SKIP LOCKED;
-- session b
ROLLBACK;

-- Joins: off the key, with several rows for each locked row, and with a local table.
BEGIN;
SELECT j.id, t.cost FROM job j JOIN attempt t ON t.job_id = j.id ORDER BY t.cost LIMIT 2 FOR UPDATE OF j;
-- session b
SELECT j.id, t.cost FROM job j JOIN attempt t ON t.job_id = j.id ORDER BY t.cost LIMIT 5 FOR UPDATE OF j SKIP LOCKED;
SELECT * FROM job j JOIN attempt t ON t.job_id = j.id WHERE j.id + t.id = 3 FOR UPDATE;
-- session b
SELECT id FROM attempt ORDER BY id FOR UPDATE SKIP LOCKED;
SELECT w.id, j.state FROM worker w JOIN job j ON j.id = w.job_id WHERE j.queue_id = 1 FOR UPDATE OF w;
-- session b
SELECT id FROM worker ORDER BY id FOR UPDATE SKIP LOCKED;
ROLLBACK;

-- A table without a primary key.
BEGIN;
UPDATE note SET body = 'changed' WHERE rank = 2;
-- session b
SELECT * FROM note ORDER BY rank LIMIT 3 FOR UPDATE SKIP LOCKED;
-- session b
-- blocks
SELECT * FROM note ORDER BY rank LIMIT 3 FOR UPDATE;
COMMIT;
-- session b
SELECT 1;

-- A reference row has one lock, whichever shard joins it.
BEGIN;
SELECT q.name FROM job j JOIN queue q ON q.id = j.queue_id WHERE j.id = 1 FOR NO KEY UPDATE OF q;
-- session b
SELECT id FROM queue ORDER BY id FOR SHARE SKIP LOCKED;
-- session b
SELECT j.id, q.name FROM job j JOIN queue q ON q.id = j.queue_id ORDER BY j.id LIMIT 2 FOR UPDATE SKIP LOCKED;
-- session b
INSERT INTO job VALUES (3001, 2, 'new', NULL);
-- session b
UPDATE queue SET name = 'first' WHERE id = 1;
-- session b
-- blocks
UPDATE queue SET name = name || ' b' WHERE id = 2;
UPDATE queue SET name = name || ' a' WHERE id = 2;
COMMIT;
-- session b
SELECT j.id, q.name FROM job j JOIN queue q ON q.id = j.queue_id WHERE j.id < 9 ORDER BY j.id;

-- A foreign key check locks the reference row against FOR UPDATE.
BEGIN;
INSERT INTO job VALUES (3002, 1, 'new', NULL);
-- session b
SELECT id FROM queue ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED;
-- session b
-- fails
SELECT * FROM queue WHERE id = 1 FOR UPDATE NOWAIT;
-- session b
-- blocks
SELECT * FROM queue WHERE id = 1 FOR UPDATE;
COMMIT;
-- session b
BEGIN;
-- session b
SELECT id FROM job WHERE id = 3 AND queue_id IN (SELECT id FROM queue WHERE id = 1 FOR UPDATE);
-- blocks
INSERT INTO job VALUES (3003, 1, 'new', NULL);
-- session b
COMMIT;

-- The usual statement of a job queue.
BEGIN;
UPDATE job SET state = 'running' WHERE id = (SELECT id FROM job WHERE state = 'new' ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING id;
-- session b
WITH next AS (SELECT id FROM job WHERE state = 'new' ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED) UPDATE job SET state = 'running' FROM next WHERE job.id = next.id RETURNING job.id;
COMMIT;
