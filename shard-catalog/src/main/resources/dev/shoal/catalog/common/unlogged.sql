-- A crash empties the unlogged tables of one server only. Each file of such a table has a row in both tables below, so
-- a file with a row in only the first was emptied. TRUNCATE gives a table a new file.
CREATE TABLE IF NOT EXISTS shoal.unlogged_file (filenode oid PRIMARY KEY);
CREATE UNLOGGED TABLE IF NOT EXISTS shoal.intact_unlogged_file (filenode oid PRIMARY KEY);

-- Registers the new files of the tables named table_names, and returns those of them that a crash has emptied.
CREATE OR REPLACE FUNCTION shoal.list_emptied_tables(table_names name[]) RETURNS TABLE (schema_name name, table_name name)
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT set_config('synchronous_commit', 'on', true);
    WITH obsolete AS (
        DELETE FROM shoal.unlogged_file WHERE filenode IN (
            SELECT filenode FROM shoal.unlogged_file
            WHERE filenode NOT IN (SELECT relfilenode FROM pg_class WHERE relpersistence = 'u') FOR UPDATE SKIP LOCKED)
        RETURNING filenode)
    DELETE FROM shoal.intact_unlogged_file WHERE filenode IN (TABLE obsolete);
    WITH added AS (
        INSERT INTO shoal.unlogged_file
        SELECT relfilenode FROM pg_class WHERE relname = ANY (table_names) AND relpersistence = 'u' AND relkind = 'r' ORDER BY 1
        ON CONFLICT DO NOTHING RETURNING filenode)
    INSERT INTO shoal.intact_unlogged_file TABLE added ON CONFLICT DO NOTHING;
    SELECT nspname, relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relname = ANY (table_names) AND relpersistence = 'u'
        AND relfilenode IN (TABLE shoal.unlogged_file EXCEPT TABLE shoal.intact_unlogged_file);
$$;
