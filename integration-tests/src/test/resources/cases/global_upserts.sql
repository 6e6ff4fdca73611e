-- ON CONFLICT on unique keys that do not contain the distribution column.
SET citus.shard_count = 4;
CREATE TABLE team (id int PRIMARY KEY);
CREATE TABLE person (
    id bigserial PRIMARY KEY, team int NOT NULL REFERENCES team, email varchar(20), active boolean DEFAULT true,
    badge int CONSTRAINT person_badge UNIQUE, seat int, visits int DEFAULT 0, tags text[],
    initial text GENERATED ALWAYS AS (CASE WHEN seat = 99 THEN left(email, 1) END) STORED UNIQUE, UNIQUE (team, seat));
CREATE UNIQUE INDEX person_email ON person (lower(email)) WHERE active;
SELECT create_distributed_table('team', 'id');
SELECT create_distributed_table('person', 'team');
INSERT INTO team SELECT generate_series(1, 9);
INSERT INTO person (team, email, badge, seat) SELECT g, 'user' || g, g, 1 FROM generate_series(1, 6) g;

INSERT INTO person (team, email) VALUES (2, 'USER1'), (3, 'new'), (4, 'New') ON CONFLICT DO NOTHING RETURNING id, team, email;
INSERT INTO person (team, email, active) VALUES (2, 'user1', false) ON CONFLICT DO NOTHING RETURNING id;
INSERT INTO person (team, email, tags) VALUES (5, 'User2', '{a}') ON CONFLICT (lower(email)) WHERE active
DO UPDATE SET visits = person.visits + 1, tags = excluded.tags, seat = excluded.team RETURNING *;
INSERT INTO person AS p (team, badge) VALUES (1, 3), (2, 30) ON CONFLICT ON CONSTRAINT person_badge
DO UPDATE SET visits = p.visits + 10 WHERE p.visits = 0 RETURNING id, team, visits;

-- The update moves the row to the proposed row's shard.
INSERT INTO person (team, badge) VALUES (7, 4), (8, 5), (9, 6) ON CONFLICT (badge) DO UPDATE SET team = excluded.team RETURNING id, team;
SELECT id FROM person WHERE team IN (7, 8, 9);
-- fails
INSERT INTO person (team, badge) VALUES (1, 4);

-- A skipped row does not hold its other keys against later rows.
INSERT INTO person (team, email, badge) VALUES (1, 'user3', 40), (2, 'other', 40), (3, 'third', 40) ON CONFLICT DO NOTHING RETURNING team;
INSERT INTO person (team, seat, badge) VALUES (1, 1, 50), (2, 7, 50) ON CONFLICT DO NOTHING RETURNING team;
SELECT team FROM person WHERE team = 2 AND badge = 50;

-- fails
INSERT INTO person (team, badge) VALUES (1, 60), (2, 60) ON CONFLICT (badge) DO UPDATE SET visits = 1;
-- fails
INSERT INTO person (team, badge, email) VALUES (2, 61, 'user1') ON CONFLICT (badge) DO NOTHING;
-- fails
INSERT INTO person (team, badge) VALUES (2, 1) ON CONFLICT (badge) DO UPDATE SET badge = 2;
-- fails
INSERT INTO person (team, seat, badge) VALUES (2, 8, 1) ON CONFLICT (team, seat) DO NOTHING;
-- fails
INSERT INTO person (team, badge) VALUES (2, 1) ON CONFLICT (visits) DO NOTHING;
-- fails
INSERT INTO person (team, badge) VALUES (NULL, 1) ON CONFLICT DO NOTHING;

-- A generated key, a query as the source, and a CTE.
INSERT INTO person (team, email, seat) VALUES (1, 'xa', 99), (2, 'xb', 99) ON CONFLICT (initial) DO NOTHING RETURNING team;
INSERT INTO person (id, team) SELECT id, 1 + id % 9 FROM person ON CONFLICT (id) DO UPDATE SET visits = person.visits + 100;
WITH stored AS (INSERT INTO person (team, badge) VALUES (6, 1), (6, 70) ON CONFLICT (badge) DO UPDATE SET visits = -1 RETURNING team)
SELECT * FROM stored;
INSERT INTO person (team) SELECT 1 WHERE false ON CONFLICT DO NOTHING;
SELECT team, email, active, badge, seat, visits, tags FROM person;

CREATE TABLE reading (sensor int, day int, site int, value int, PRIMARY KEY (sensor, day)) PARTITION BY RANGE (day);
CREATE TABLE reading_early PARTITION OF reading FOR VALUES FROM (0) TO (10);
CREATE TABLE reading_late PARTITION OF reading DEFAULT;
SELECT create_distributed_table('reading', 'site');
INSERT INTO reading VALUES (1, 1, 1, 1), (1, 11, 2, 1);
INSERT INTO reading VALUES (1, 1, 2, 5), (1, 11, 1, 6), (2, 11, 3, 7) ON CONFLICT (sensor, day) DO UPDATE SET value = excluded.value;
SELECT * FROM reading;
