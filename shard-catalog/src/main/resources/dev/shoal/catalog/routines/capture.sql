-- The function of the companion triggers that stand in for the triggers which the router fires; see triggers.sql.
-- Arguments: the schema and the name of the table that defines the trigger, the trigger's name, and its timing in the queue.
CREATE OR REPLACE FUNCTION shoal.capture_trigger_event() RETURNS trigger
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3
AS $$
BEGIN
    -- format() calls output functions only, where a cast could run a user's function.
    INSERT INTO shoal.captured_change (consumer, operation, timing, constraint_names, hashes, payloads)
    SELECT 't:', 'E', TG_ARGV[3]::"char", ARRAY[format('%I.%I', TG_ARGV[0], TG_ARGV[2])], ARRAY[pg_trigger_depth()],
        ARRAY[ARRAY[TG_ARGV[0], TG_ARGV[1], TG_ARGV[2], TG_TABLE_NAME, TG_WHEN, TG_LEVEL, TG_OP,
            nullif(format('%s', OLD), ''), CASE TG_WHEN WHEN 'AFTER' THEN nullif(format('%s', NEW), '') END]::text]
    WHERE current_setting('shoal.relocating_rows', true) IS DISTINCT FROM 'on';
    IF TG_OP = 'DELETE' THEN
        RETURN OLD;
    END IF;
    RETURN NEW;
END $$;

-- Captures the transition tables of a statement, for the same arguments.
CREATE OR REPLACE FUNCTION shoal.capture_transition_rows() RETURNS trigger
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3
AS $$
BEGIN
    IF current_setting('shoal.relocating_rows', true) = 'on' THEN
        RETURN NULL;
    END IF;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO shoal.captured_change (consumer, operation, hashes, payloads)
        SELECT 't:', 'O', array_agg(0), array_agg(payload)
        FROM (SELECT ARRAY[TG_ARGV[0], TG_ARGV[1], TG_ARGV[2], format('%s', r.*)]::text, row_number() OVER () FROM shoal_old r) p (payload, n)
        GROUP BY n / 100 ORDER BY n / 100;
    END IF;
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO shoal.captured_change (consumer, operation, hashes, payloads)
        SELECT 't:', 'N', array_agg(0), array_agg(payload)
        FROM (SELECT ARRAY[TG_ARGV[0], TG_ARGV[1], TG_ARGV[2], format('%s', r.*)]::text, row_number() OVER () FROM shoal_new r) p (payload, n)
        GROUP BY n / 100 ORDER BY n / 100;
    END IF;
    RETURN NULL;
END $$;

-- Wraps the WHEN condition of a trigger that the router fires, so that PostgreSQL does not.
CREATE OR REPLACE FUNCTION shoal.fired_by_router(condition bool) RETURNS bool
LANGUAGE sql IMMUTABLE RETURN false;

-- pg_trigger_depth(), counting the triggers that run in the router too.
CREATE OR REPLACE FUNCTION shoal.get_trigger_depth() RETURNS int
LANGUAGE sql STABLE
RETURN pg_trigger_depth() + coalesce(nullif(current_setting('shoal_routine.trigger_depth', true), '')::int, 0);
