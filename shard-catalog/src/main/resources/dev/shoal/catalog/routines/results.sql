-- These stand in a query for the calls of routines that the router has interpreted.

-- Returns the recorded values of a call. If there are none yet, it reports the call to the router, which runs the query again.
CREATE OR REPLACE FUNCTION shoal.get_call_result(results jsonb, call_key text) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    result pg_catalog.jsonb := pg_catalog.jsonb_object_field(results, call_key);
BEGIN
    IF result IS NULL THEN
        RAISE INFO USING ERRCODE = 'SHR01', MESSAGE = call_key;
        RETURN NULL;
    ELSIF pg_catalog.jsonb_typeof(result) OPERATOR(pg_catalog.=) 'null' THEN
        RAISE USING ERRCODE = 'SHR02', MESSAGE = call_key;
    END IF;
    RETURN pg_catalog.jsonb_object_field_text(results, call_key);
END $$;

-- The same for a routine with side effects, whose calls are told apart by their number in the query's execution.
CREATE OR REPLACE FUNCTION shoal.get_next_call_result(results jsonb, call_key text) RETURNS text[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    attempt text := results ->> 'attempt';
    previous text[] := string_to_array(current_setting('shoal_routine.last_call', true), ' ');
    call_number int := CASE WHEN previous[1] = attempt THEN previous[2]::int + 1 ELSE 1 END;
BEGIN
    PERFORM set_config('shoal_routine.last_call', concat(attempt, ' ', call_number), true);
    RETURN shoal.get_call_result(results, pg_catalog.concat(call_number, '#', call_key));
END $$;

-- Returns records. The first element of encoded lists each column's type OID and modifier; each other one is a row's fields.
CREATE OR REPLACE FUNCTION shoal.expand_rows(encoded text[]) RETURNS SETOF record
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    types int8[] := encoded[1];
BEGIN
    IF cardinality(encoded) > 1 THEN
        RETURN QUERY EXECUTE (
            SELECT format('SELECT %s FROM (SELECT unnest($1)::text[] OFFSET 0) r (fields)',
                string_agg(format('fields[%s]::%s', i, format_type(types[2 * i - 1]::oid, types[2 * i]::int)), ', ' ORDER BY i))
            FROM generate_series(1, cardinality(types) / 2) i)
        USING encoded[2:];
    END IF;
END $$;

-- The cursors of RetainedSnapshot.java. A STABLE function opens a cursor under the snapshot of the query that calls it.
-- call_number only keeps the planner from evaluating the call once.
CREATE OR REPLACE FUNCTION shoal.restore_snapshot(call_number int) RETURNS void
LANGUAGE plpgsql STABLE AS $$
DECLARE
    statement_cursor pg_catalog.refcursor := 'shoal_snapshot';
BEGIN
    OPEN statement_cursor NO SCROLL FOR SELECT shoal.open_staged_query(n) FROM (SELECT pg_catalog.generate_series(1, 2147483647)) calls (n);
END $$;

CREATE OR REPLACE FUNCTION shoal.retain_snapshot(retaining_cursor refcursor) RETURNS void
LANGUAGE plpgsql STABLE AS $$
BEGIN
    OPEN retaining_cursor NO SCROLL FOR SELECT shoal.restore_snapshot(n) FROM (SELECT pg_catalog.generate_series(1, 2147483647)) calls (n);
END $$;
