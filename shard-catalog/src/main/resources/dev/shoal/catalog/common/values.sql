-- A value as text that any node reads back unchanged, whatever the session's settings.
CREATE OR REPLACE FUNCTION shoal.to_text(value anyelement) RETURNS text
LANGUAGE sql STABLE STRICT PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3
AS $$ SELECT format('%s', value) $$;

CREATE OR REPLACE FUNCTION shoal.is_on(setting text) RETURNS bool
LANGUAGE sql STABLE PARALLEL SAFE
RETURN current_setting(setting, true) IS NOT DISTINCT FROM 'on';

-- Raises a refusal that user code cannot swallow. Below such code it is an assert_failure, which WHEN OTHERS does not
-- catch. The notice makes the router fail the statement with 0A000 even if a handler does; see RefusalTracker.java.
CREATE OR REPLACE FUNCTION shoal.refuse(cause text, remedy text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    stack text;
BEGIN
    GET DIAGNOSTICS stack = PG_CONTEXT;
    RAISE INFO USING MESSAGE = cause, HINT = remedy, CONSTRAINT = 'shoal_refusal';
    RAISE USING MESSAGE = cause, HINT = remedy, CONSTRAINT = 'shoal_refusal',
        ERRCODE = CASE WHEN stack ~ '(?n)^(?!.*shoal\.).*PL/' THEN 'P0004' ELSE '0A000' END;
END $$;

-- Stands for rows whose tasks failed before they were needed: it raises their error if they are read.
CREATE OR REPLACE FUNCTION shoal.raise_error(error_code text, error_message text) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE EXCEPTION USING ERRCODE = error_code, MESSAGE = error_message;
END $$;

-- A shard has its table's name, which unlike its OID means the same on every node.
CREATE OR REPLACE FUNCTION shoal.table_name(relation oid) RETURNS text
LANGUAGE sql STABLE STRICT PARALLEL SAFE
RETURN (SELECT relname::text FROM pg_class WHERE oid = relation);
