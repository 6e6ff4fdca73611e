-- The predicate of a conflict target must stay a constant, also once a worker switches to a generic plan.
CREATE TABLE tag (id int, name text, state text);
CREATE UNIQUE INDEX ON tag (id, name) WHERE state = 'live';
SELECT create_distributed_table('tag', 'id');
INSERT INTO tag VALUES (1, 'a', 'live') ON CONFLICT (id, name) WHERE state = 'live' DO NOTHING;
INSERT INTO tag VALUES (1, 'a', 'live') ON CONFLICT (id, name) WHERE state = 'live' DO NOTHING;
INSERT INTO tag VALUES (1, 'a', 'live') ON CONFLICT (id, name) WHERE state = 'live' DO NOTHING;
INSERT INTO tag VALUES (1, 'a', 'live') ON CONFLICT (id, name) WHERE state = 'live' DO NOTHING;
INSERT INTO tag VALUES (1, 'a', 'live') ON CONFLICT (id, name) WHERE state = 'live' DO NOTHING;
INSERT INTO tag VALUES (1, 'a', 'live') ON CONFLICT (id, name) WHERE state = 'live' DO NOTHING;
INSERT INTO tag VALUES (1, 'a', 'live') ON CONFLICT (id, name) WHERE state = 'live' DO NOTHING;
INSERT INTO tag VALUES (1, 'a', 'live') ON CONFLICT (id, name) WHERE state = 'live' DO NOTHING;
INSERT INTO tag VALUES (1, 'a', 'live') ON CONFLICT (id, name) WHERE state = 'live' DO NOTHING;
INSERT INTO tag VALUES (1, 'a', 'live') ON CONFLICT (id, name) WHERE state = 'live' DO NOTHING;
INSERT INTO tag VALUES (1, 'a', 'live') ON CONFLICT (id, name) WHERE state = 'live' DO NOTHING;
INSERT INTO tag VALUES (1, 'a', 'live') ON CONFLICT (id, name) WHERE state = 'live' DO NOTHING;

-- An interval literal is read with its column's type modifier.
CREATE TABLE lease (id int, term interval day);
SELECT create_distributed_table('lease', 'id');
INSERT INTO lease VALUES (1, '5');
SELECT term FROM lease;

-- 'now' is one value in a transaction.
CREATE TABLE event (id int, at timestamptz);
SELECT create_distributed_table('event', 'id');
INSERT INTO event VALUES (1, 'now'), (2, 'now'), (3, 'now'), (4, 'now'), (5, 'now'), (6, 'now');
SELECT count(DISTINCT at) FROM event;

-- A statement's second execution takes its literals' positions from the cache.
INSERT INTO lease VALUES (2, '7');
UPDATE lease SET term = '9' WHERE id = 1;
UPDATE lease SET term = '11' WHERE id = 1;
SELECT id, term FROM lease WHERE term > '6'::interval day;
BEGIN;
INSERT INTO event VALUES (7, '2020-01-01');
INSERT INTO event VALUES (8, 'now');
INSERT INTO event VALUES (9, 'now');
SELECT count(*) FROM event WHERE at = now();
COMMIT;

-- A literal's type depends on its value, and an expression that must match another keeps its literals.
CREATE TABLE reading (id bigint, code char(2), amount numeric(6, 1), flags bit(2));
SELECT create_distributed_table('reading', 'id');
INSERT INTO reading VALUES (-2147483648, 'a', 1.25, '01');
INSERT INTO reading VALUES (-2147483649, 'b ', 2, '10');
INSERT INTO reading VALUES (- 3, E'\143', 1e1, B'11');
-- fails
INSERT INTO reading VALUES (4, 'abc', 1, '00');
SELECT * FROM reading WHERE id = -2147483649;
SELECT * FROM reading WHERE id = '-3'::int8;
SELECT * FROM reading WHERE id BETWEEN -4 AND 0 AND code IN ('c', 'abc'::char) AND 1 = 1;
SELECT count(*) FILTER (WHERE amount > 1.5), amount > 1.5 FROM reading WHERE id < 0 GROUP BY amount > 1.5;
SELECT DISTINCT (SELECT count(*) FROM reading WHERE amount > 2) FROM reading ORDER BY (SELECT count(*) FROM reading WHERE amount > 2);

-- The escape \v is a vertical tab from PostgreSQL 17 on, and a letter before.
CREATE TABLE label (k text);
SELECT create_distributed_table('label', 'k');
INSERT INTO label SELECT prefix || n FROM unnest(ARRAY['v', chr(11), '\v']) prefix, generate_series(1, 2) n;
SELECT k FROM label WHERE k = E'\v1';
SELECT k FROM label WHERE k IN (E'\v2', E'\\v1', '\v2');
