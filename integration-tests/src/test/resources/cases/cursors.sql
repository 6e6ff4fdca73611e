CREATE TABLE portion (id int, servings int, venue varchar(10) DEFAULT 'arena');
SELECT create_distributed_table('portion', 'id');
INSERT INTO portion SELECT g, 20 - g FROM generate_series(1, 20) g;

-- A cursor without SCROLL over a scan can move backward.
BEGIN;
DECLARE page CURSOR FOR SELECT venue FROM portion;
MOVE FORWARD 5 FROM page;
FETCH PRIOR FROM page;
DECLARE sorted CURSOR WITH HOLD FOR SELECT id FROM portion ORDER BY id;
FETCH LAST FROM sorted;
FETCH BACKWARD 2 FROM sorted;
DECLARE forward_only NO SCROLL CURSOR FOR SELECT venue FROM portion;
MOVE 3 IN forward_only;
-- fails
FETCH PRIOR FROM forward_only;
ROLLBACK;

-- The error of a row is raised at FETCH, and only then.
BEGIN;
UPDATE portion SET venue = 'hall' WHERE id < 4;
DECLARE unread CURSOR FOR SELECT 600 / servings AS grams, venue FROM portion;
SELECT count(*) FROM portion WHERE venue = 'hall';
COMMIT;
BEGIN;
DECLARE shares CURSOR FOR SELECT 600 / servings AS grams FROM portion WHERE id = 20;
-- fails
FETCH ALL FROM shares;
ROLLBACK;
BEGIN ISOLATION LEVEL REPEATABLE READ;
DECLARE shares CURSOR FOR SELECT 600 / servings FROM portion;
SELECT count(*) FROM portion;
-- fails
MOVE ALL IN shares;
ROLLBACK;

-- The error of a constant is raised at DECLARE.
BEGIN;
-- fails
DECLARE shares CURSOR FOR SELECT 1 / 0 FROM portion;
ROLLBACK;

-- A held cursor is evaluated at COMMIT, where its error rolls back the worker's write.
BEGIN;
UPDATE portion SET servings = 2 WHERE id = 1;
DECLARE held CURSOR WITH HOLD FOR SELECT 1 / (g - 1) FROM generate_series(1, 2) g;
-- fails
COMMIT;
SELECT servings FROM portion WHERE id = 1;
BEGIN;
UPDATE portion SET servings = 2 WHERE id = 1;
DECLARE held CURSOR WITH HOLD FOR SELECT 600 / servings FROM portion;
-- fails
COMMIT;
SELECT servings FROM portion WHERE id = 1;

-- The routines in a cursor's query run at DECLARE: their error is deferred, and a FETCH after a write is refused.
CREATE FUNCTION divide_count(divisor int) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    RETURN (SELECT count(*) FROM portion) / divisor;
END $$;
BEGIN;
DECLARE failing CURSOR FOR SELECT divide_count(0);
DECLARE counted CURSOR FOR SELECT divide_count(1);
FETCH counted;
-- fails
FETCH failing;
ROLLBACK;
BEGIN;
DECLARE counted CURSOR FOR SELECT divide_count(1);
DELETE FROM portion WHERE id = 1;
-- refused
FETCH counted;
ROLLBACK;

-- A cursor that locks rows only moves forward.
CREATE TABLE locked_row (id int PRIMARY KEY, n int);
SELECT create_distributed_table('locked_row', 'id', shard_count => 4);
INSERT INTO locked_row SELECT generate_series(1, 3), 0;
BEGIN;
DECLARE locking CURSOR FOR SELECT * FROM locked_row ORDER BY id FOR UPDATE;
FETCH 2 FROM locking;
-- fails
FETCH RELATIVE 0 FROM locking;
ROLLBACK;
BEGIN;
DECLARE locking CURSOR FOR SELECT * FROM locked_row WHERE id = 2 FOR UPDATE;
FETCH locking;
UPDATE locked_row SET n = 1 WHERE CURRENT OF locking RETURNING *;
COMMIT;
