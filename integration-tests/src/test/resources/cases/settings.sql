CREATE TABLE post (k int, audience int, editor text);
SELECT create_distributed_table('post', 'k', shard_count => 4);
INSERT INTO post SELECT g, g, 'first' FROM generate_series(1, 8) g;

-- A custom setting is NULL until the session names it, and empty from then on.
SELECT DISTINCT current_setting('app.viewer', true) FROM post;
BEGIN;
SET LOCAL app.viewer = 7;
SELECT k FROM post WHERE audience = current_setting('app.viewer')::int;
ROLLBACK;
SELECT DISTINCT current_setting('app.viewer', true) FROM post;
SELECT current_setting('app.viewer', true);

BEGIN;
SELECT set_config('app.viewer', '5', true), set_config('app.' || 'other', '1', true);
SELECT set_config('app.viewer', '6', true), set_config('TimeZone', 'Asia/Tokyo', true);
SELECT k, to_timestamp(k)::text FROM post WHERE audience = current_setting('app.viewer')::int;
SELECT set_config('app.kept', '2', false);
COMMIT;
SELECT DISTINCT current_setting('app.viewer'), current_setting('app.kept'), current_setting('app.other') FROM post;

-- A setting that a CTE sets is seen by the statement that reads the CTE.
WITH actor AS (SELECT set_config('audit.actor', 'second', true) AS name)
UPDATE post SET editor = current_setting('audit.actor', true) FROM actor WHERE k = 1 AND name IS NOT NULL;
SELECT editor, current_setting('audit.actor', true) FROM post WHERE k = 1;
-- refused
SELECT set_config('audit.actor', editor, true), current_setting('audit.actor') FROM post;
SELECT set_config('app.viewer', audience::text, false) FROM post WHERE k = 3;
SELECT k FROM post WHERE audience = current_setting('app.viewer')::int;

-- The router's and the workers' own values stay hidden, however the name is given.
CREATE FUNCTION get_timeout() RETURNS text LANGUAGE plpgsql STABLE AS $$ BEGIN RETURN current_setting('statement_timeout'); END $$;
SET statement_timeout = '5min';
SELECT DISTINCT get_timeout(), current_setting('statement_' || 'timeout') FROM post;
SELECT get_timeout() FROM post WHERE k = 1;
SELECT current_setting('statement_' || 'timeout') FROM post WHERE k = 1;
RESET statement_timeout;
SET idle_session_timeout = '1h';
SELECT count(*), current_setting('idle_session_timeout') FROM post;
RESET idle_session_timeout;

-- An extension's function changes a setting.
SELECT set_limit(0.1);
SELECT count(*) FROM post WHERE editor % 'fist of iron';
SELECT set_limit(0.9);
SELECT count(*) FROM post WHERE editor % 'fist of iron';
BEGIN;
SET LOCAL pg_trgm.word_similarity_threshold = 0.2;
SELECT count(*) FROM post WHERE 'fist' <% editor;
COMMIT;
SELECT count(*) FROM post WHERE 'fist' <% editor;

-- A local table's trigger changes a setting.
CREATE TABLE sign_in (audience int);
CREATE FUNCTION record_audience() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('app.audience', NEW.audience::text, false);
    RETURN NEW;
END $$;
CREATE TRIGGER record_audience BEFORE INSERT ON sign_in FOR EACH ROW EXECUTE FUNCTION record_audience();
INSERT INTO sign_in VALUES (4);
SELECT k FROM post WHERE audience = current_setting('app.audience')::int;
COPY sign_in FROM STDIN;
5
\.
SELECT k FROM post WHERE audience = current_setting('app.audience')::int;
DROP TABLE sign_in;

-- A name is computed by the code that sets it, and by the code that reads it.
CREATE PROCEDURE set_variable(name text, value text) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('vars.' || name, value, false);
END $$;
CREATE FUNCTION get_variable(name text) RETURNS int LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN current_setting('vars.' || name);
END $$;
CALL set_variable('maximum', '4');
SELECT count(*) FROM post WHERE audience <= current_setting('vars.maximum', true)::int;
CALL set_variable('maximum', '2');
SELECT count(*) FROM post WHERE audience <= current_setting('vars.maximum', true)::int;
CALL set_variable('minimum', '6');
SELECT count(*) FROM post WHERE audience >= get_variable('minimum');
DO $$ BEGIN EXECUTE format('SET vars.%I = 3', 'other'); END $$;
SELECT count(*) FROM post WHERE audience <= current_setting('vars.other')::int;

-- The session's prepared statements are listed, and no others.
PREPARE find_post (int) AS SELECT editor FROM post WHERE k = $1;
SELECT name, parameter_types, from_sql FROM pg_prepared_statements WHERE from_sql;
DEALLOCATE find_post;
SELECT count(*) FROM pg_catalog.pg_prepared_statements WHERE from_sql OR name LIKE 'shoal%';

-- A setting of Citus is accepted only if ignoring it changes no result.
SET citus.shard_replication_factor = 1;
SET citus.enable_repartition_joins = on;
-- refused
SET citus.shard_replication_factor = 2;
-- refused
SET citus.enable_ddl_propagation = off;
-- refused
SET citus.no_such_setting = 1;
-- refused
ALTER SYSTEM SET work_mem = '8MB';
