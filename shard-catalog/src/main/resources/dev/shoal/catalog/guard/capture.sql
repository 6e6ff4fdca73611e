-- Rejects a write whose changes no router would send to the copies. The coordinator's row locks order the writers.
CREATE OR REPLACE FUNCTION shoal.guard_reference() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF TG_OP = 'TRUNCATE' AND shoal.is_on('shoal.ddl') THEN
        DELETE FROM shoal.captured_row WHERE transaction = pg_current_xact_id() AND relation = TG_RELID;
        PERFORM shoal.request('truncate', TG_RELID::text);
    ELSIF TG_OP <> 'TRUNCATE' AND shoal.is_on('shoal.capture') THEN
        -- citus_add_node updates this row, so it waits for writers, and a writer whose snapshot predates it fails.
        PERFORM FROM shoal.managed_table WHERE relation = TG_RELID::regclass FOR SHARE;
        PERFORM set_config('shoal.captured', 'on', true);
    ELSE
        RAISE feature_not_supported USING
            MESSAGE = format('reference table %s cannot be changed here, since its copies would not follow', TG_RELID::regclass),
            HINT = 'Name it in a statement, DO block or procedure sent through Shoal.',
            CONSTRAINT = 'shoal_shell';
    END IF;
    RETURN NULL;
END $$;

-- Inserts are logged a statement at a time, for bulk loads; the rest a row at a time, to pair old with new.
CREATE OR REPLACE FUNCTION shoal.capture() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3
AS $$
BEGIN
    -- format() calls output functions only, where a cast could run a user's function with the definer's rights.
    IF TG_OP = 'INSERT' THEN
        INSERT INTO shoal.captured_row (relation, new_row) SELECT TG_RELID, format('%s', i.*) FROM inserted i;
    ELSE
        INSERT INTO shoal.captured_row (relation, old_row, new_row)
        VALUES (TG_RELID, format('%s', OLD), CASE TG_OP WHEN 'UPDATE' THEN format('%s', NEW) END);
    END IF;
    RETURN NULL;
END $$;

-- Removes and returns this transaction's next batch of changes, and ends the capture.
CREATE OR REPLACE FUNCTION shoal.take_captured(after bigint)
RETURNS TABLE (place bigint, changed oid, changed_name text, old_text text, new_text text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    bytes bigint := 0;
    last bigint := after;
BEGIN
    PERFORM set_config('shoal.capture', 'off', true);
    IF NOT shoal.is_on('shoal.captured') THEN
        RETURN;
    END IF;
    FOR place, changed, old_text, new_text IN
        SELECT position, relation, old_row, new_row FROM shoal.captured_row
        WHERE transaction = pg_current_xact_id() AND position > after ORDER BY position LIMIT 20000
    LOOP
        changed_name := changed::regclass;
        IF old_text IS NOT NULL AND NOT has_table_privilege(shoal.caller(), changed, 'SELECT') THEN
            RAISE insufficient_privilege USING MESSAGE = format('permission denied for table %s', changed_name),
                HINT = 'Changing the rows of a reference table takes the SELECT privilege too.';
        END IF;
        RETURN NEXT;
        last := place;
        bytes := bytes + coalesce(octet_length(old_text), 0) + coalesce(octet_length(new_text), 0);
        EXIT WHEN bytes > 2000000;
    END LOOP;
    DELETE FROM shoal.captured_row WHERE transaction = pg_current_xact_id() AND position > after AND position <= last;
    IF last = after THEN
        PERFORM set_config('shoal.captured', 'off', true);
    END IF;
END $$;
