-- Tables of a distributed schema behave as on one PostgreSQL, whatever their keys.
CREATE SCHEMA service_a;
CREATE TABLE service_a.early (note text, id int PRIMARY KEY);
INSERT INTO service_a.early VALUES ('before', 1);
SELECT citus_schema_distribute('service_a');
SET citus.enable_schema_based_sharding TO on;
CREATE SCHEMA service_b CREATE TABLE inline (id uuid);
SET citus.enable_schema_based_sharding TO off;
CREATE TABLE service_a.users (id serial PRIMARY KEY, name varchar(255) NOT NULL, email text UNIQUE);
CREATE TABLE service_a.posts (slug text PRIMARY KEY, author int REFERENCES service_a.users ON DELETE CASCADE, body jsonb);
CREATE TABLE service_a.documents (body json);
CREATE TABLE service_b.visits (day date, user_id int) PARTITION BY RANGE (day);
CREATE TABLE service_b.visits_2026 PARTITION OF service_b.visits FOR VALUES FROM ('2026-01-01') TO ('2027-01-01');
INSERT INTO service_a.users (name, email) SELECT 'user ' || g, g || '@example.com' FROM generate_series(1, 20) g;
INSERT INTO service_a.posts SELECT 'post ' || g, g % 20 + 1, '{}' FROM generate_series(1, 50) g;
INSERT INTO service_a.documents VALUES ('{}');
INSERT INTO service_b.visits SELECT '2026-03-01'::date + g, g % 7 FROM generate_series(1, 30) g;
-- fails
INSERT INTO service_a.users (name, email) VALUES ('again', '1@example.com');
-- fails
INSERT INTO service_a.posts VALUES ('orphan', 99, '{}');
SELECT name, count(*) FROM service_a.users JOIN service_a.posts ON author = id GROUP BY name;
SELECT name, count(*) FROM service_a.users JOIN service_b.visits ON user_id = id GROUP BY name;
UPDATE service_a.posts SET slug = upper(slug) WHERE author < 5 RETURNING slug;
DELETE FROM service_a.users WHERE id > 10;
SELECT slug FROM service_a.posts;
-- The first column of the primary key is dropped or retyped like any other.
ALTER TABLE service_a.early DROP COLUMN id;
ALTER TABLE service_a.early ADD COLUMN id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY;
INSERT INTO service_a.early (note) VALUES ('{"a": 1}');
ALTER TABLE service_a.early ALTER COLUMN note TYPE json USING to_json(note);
SELECT id, note::text FROM service_a.early;
ALTER TABLE service_b.visits DROP COLUMN user_id, ADD COLUMN page text;
CREATE TABLE service_b.hits (id int, day date) PARTITION BY RANGE (day);
CREATE TABLE service_b.hits_2026 (day date, id int);
INSERT INTO service_b.hits_2026 VALUES ('2026-05-01', 1), ('2026-06-01', 2);
ALTER TABLE service_b.hits ATTACH PARTITION service_b.hits_2026 FOR VALUES FROM ('2026-01-01') TO ('2027-01-01');
ALTER TABLE service_b.hits DROP COLUMN id;
INSERT INTO service_b.hits VALUES ('2026-07-01');
SELECT * FROM service_b.hits_2026 WHERE day > '2026-05-01';
-- refused
ALTER TABLE service_b.inline ALTER COLUMN id TYPE json USING to_json(id);
-- A foreign key from another schema outlives a change of either table's key.
CREATE TABLE service_b.subscriptions (id int PRIMARY KEY, email text REFERENCES service_a.users (email) ON DELETE CASCADE);
INSERT INTO service_b.subscriptions VALUES (1, '1@example.com'), (2, '2@example.com');
BEGIN;
ALTER TABLE service_a.posts DROP CONSTRAINT posts_author_fkey;
ALTER TABLE service_a.users ALTER COLUMN id DROP DEFAULT, ALTER COLUMN id TYPE uuid USING md5(id::text)::uuid;
ALTER TABLE service_a.posts ALTER COLUMN author TYPE uuid USING md5(author::text)::uuid;
ALTER TABLE service_a.posts ADD FOREIGN KEY (author) REFERENCES service_a.users ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE service_b.subscriptions DROP COLUMN id;
COMMIT;
-- fails
INSERT INTO service_b.subscriptions VALUES ('nobody@example.com');
DELETE FROM service_a.users WHERE id = md5('2')::uuid;
SELECT * FROM service_b.subscriptions;
INSERT INTO service_a.users VALUES (md5('new')::uuid, 'new', '3@example.com')
    ON CONFLICT (email) DO UPDATE SET id = excluded.id RETURNING *;
SELECT slug FROM service_a.posts WHERE author = md5('new')::uuid;
CREATE TABLE service_a.bookings (id int PRIMARY KEY, during int4range, EXCLUDE USING gist (during WITH &&));
INSERT INTO service_a.bookings VALUES (1, '[1,5)');
-- fails
INSERT INTO service_a.bookings VALUES (2, '[4,6)');
CREATE TABLE service_a.settings (body jsonb);
INSERT INTO service_a.settings VALUES ('{"a": 1}'), (NULL);
UPDATE service_a.settings SET body['b'] = '2' RETURNING body;
ALTER SCHEMA service_b RENAME TO service_c;
ALTER TABLE service_a.posts SET SCHEMA service_c;
-- fails
INSERT INTO service_c.posts VALUES ('orphan', md5('nobody')::uuid, '{}');
ALTER TABLE service_c.posts SET SCHEMA public;
DELETE FROM service_a.users WHERE name = 'new';
SELECT slug FROM public.posts;
ALTER TABLE public.posts SET SCHEMA service_a;
ALTER TABLE service_c.hits SET SCHEMA service_a;
SELECT * FROM service_a.hits;
SELECT citus_schema_undistribute('service_a');
SELECT count(*) FROM service_a.users JOIN service_a.posts ON author = id;
-- fails
INSERT INTO service_c.subscriptions VALUES ('nobody@example.com');
DROP SCHEMA service_a, service_c CASCADE;
