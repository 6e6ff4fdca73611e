-- Writes that share one statement on a worker, and reads that run through a cursor inside a transaction block.
CREATE TYPE mood AS ENUM ('calm', 'loud');
CREATE TABLE item (id int PRIMARY KEY, code char(4), bits bit(3), mood mood, weight float8, span interval, note text, tags text[]);
CREATE TABLE other (id int PRIMARY KEY, item_id int, code char(4), note text);
CREATE TABLE local_rate (id int PRIMARY KEY, rate int);
SELECT create_distributed_table('item', 'id', shard_count => 6);
SELECT create_distributed_table('other', 'id', shard_count => 4);
INSERT INTO item SELECT g, 'c' || g % 5, (g % 8)::bit(3), (ARRAY['calm', 'loud'])[g % 2 + 1]::mood, g / 7.0::float8,
    make_interval(days => g, hours => -g), E'100% it''s \\ $1 ' || g % 3, ARRAY['a,b', NULL, '"'] FROM generate_series(1, 40) g;
INSERT INTO other SELECT g, 41 - g, 'c' || g % 3, E'100% it''s \\ $1 ' || g % 2 FROM generate_series(1, 30) g;
INSERT INTO local_rate SELECT g, g * 10 FROM generate_series(1, 20) g;

BEGIN;
SET LOCAL extra_float_digits = -3;
SET LOCAL intervalstyle = sql_standard;
UPDATE item SET weight = weight + 1 WHERE id % 2 = 0;
SELECT count(*) FROM item WHERE weight = (SELECT max(weight) FROM item);
SELECT count(*) FROM item WHERE span = (SELECT max(span) FROM item) AND id % 2 = 0 AND note LIKE '100%';
SELECT count(*) FROM item WHERE (code, bits, mood, tags) IN (SELECT code, bits, mood, tags FROM item ORDER BY id LIMIT 3);
SELECT count(*) FROM item WHERE note IN (SELECT note FROM other) AND code IN (SELECT code FROM other);
SELECT i.id, o.id FROM item i JOIN other o ON o.item_id = i.id WHERE i.id < 15 ORDER BY 1;
SELECT sum(rate), (SELECT count(*) FROM other) FROM item JOIN local_rate USING (id);
SELECT count(*) FROM item WHERE id * 10 > (SELECT max(rate) FROM local_rate);
SAVEPOINT before_error;
-- fails
SELECT 1 / (id - (SELECT max(id) FROM other)) FROM item;
ROLLBACK TO before_error;
SELECT count(*) FROM item WHERE id > (SELECT max(id) FROM other);
COMMIT;

UPDATE item i SET note = NULL WHERE id < 9 RETURNING i, note, id;
UPDATE item SET note = 'x' WHERE id < 9 RETURNING ARRAY[item.*], 'literal', NULL;
UPDATE item SET note = 'y' WHERE id > 100 RETURNING *;
WITH limits (low) AS (VALUES (35)) DELETE FROM item USING limits WHERE id > low RETURNING id, mood -- a comment
;
INSERT INTO item (id, note) SELECT id, 'z' FROM item ON CONFLICT (id) DO UPDATE SET note = excluded.note;
SELECT note, count(*) FROM item GROUP BY note;
