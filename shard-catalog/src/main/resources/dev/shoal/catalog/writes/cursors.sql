-- The key, as texts, of the row of table_oid that a cursor is positioned on. A locking cursor over shards scans a temporary
-- table, whose last column has the keys of the locked rows by their tables' OIDs.
CREATE OR REPLACE FUNCTION shoal.get_cursor_key(cursor_name text, table_oid oid) RETURNS text[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    declared pg_cursors := (SELECT c FROM pg_cursors c WHERE name = cursor_name);
    rows_table regclass := to_regclass(substring(declared.statement FROM '^.*(pg_temp\.shoal_intermediate_\d+)\) AS shoal_cursor_rows'));
    keys jsonb;
BEGIN
    IF declared.name IS NULL THEN
        RAISE invalid_cursor_name USING MESSAGE = format('cursor "%s" does not exist', cursor_name);
    ELSIF rows_table IS NULL THEN
        PERFORM shoal.refuse(
            format('cursor "%s" does not record which rows of distributed table %s it returns', cursor_name, table_oid::regclass),
            'Declare it with FOR UPDATE, as a role with the TEMPORARY privilege and SELECT on the whole table; or name the primary key in WHERE.');
    END IF;
    EXECUTE format('UPDATE %s SET %2$I = %2$I WHERE CURRENT OF %3$I RETURNING %2$I', rows_table,
        (SELECT attname FROM pg_attribute WHERE attrelid = rows_table ORDER BY attnum DESC LIMIT 1), cursor_name)
    INTO keys;
    IF NOT keys ? table_oid::text THEN
        RAISE invalid_cursor_state USING MESSAGE = format(
            'cursor "%s" does not have exactly one FOR UPDATE/SHARE reference to table %s', cursor_name, table_oid::regclass);
    END IF;
    RETURN ARRAY(SELECT jsonb_array_elements_text(keys -> table_oid::text));
END $$;
