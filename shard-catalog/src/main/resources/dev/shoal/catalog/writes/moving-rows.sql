-- A row whose new key belongs to another shard is deleted here and inserted there. That must look like an UPDATE.
CREATE OR REPLACE FUNCTION shoal.check_movable(shard oid) RETURNS bool
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    cause text := format('changing the distribution key would move a row of "%s" to another shard, ',
        (SELECT relname FROM pg_class WHERE oid = shard));
    whole_table oid := coalesce(pg_partition_root(shard), shard);
    on_insert_or_delete CONSTANT int := 4 | 8;
BEGIN
    IF EXISTS (SELECT FROM pg_trigger WHERE tgrelid = shard AND NOT tgisinternal AND tgenabled IN ('O', 'A')
            AND tgtype & on_insert_or_delete <> 0 AND tgname !~ '^shoal_capture_'
               AND tgfoid NOT IN ('shoal.capture_trigger_event'::regproc, 'shoal.capture_transition_rows'::regproc)
               AND tgfoid NOT IN ('shoal.sketch_insert'::regproc, 'shoal.sketch_invalidate'::regproc)) THEN
        PERFORM shoal.refuse(cause || 'which would fire its INSERT or DELETE triggers',
            'Delete the row and insert it with the new key.');
    ELSIF NOT (has_table_privilege(whole_table, 'INSERT') AND has_table_privilege(whole_table, 'DELETE')) THEN
        PERFORM shoal.refuse(cause || 'which needs the INSERT and DELETE privileges', 'Grant both on the table.');
    END IF;
    RETURN true;
END $$;

-- Deletes a row that the calling statement has just written. Its foreign keys are then not checked on this shard.
CREATE OR REPLACE FUNCTION shoal.take_row(shard oid, location tid) RETURNS bool
LANGUAGE plpgsql AS $$
DECLARE
    taken int;
BEGIN
    PERFORM shoal.check_movable(shard), pg_catalog.set_config('shoal.relocating_rows', 'on', true);
    EXECUTE pg_catalog.format('DELETE FROM %s WHERE ctid = $1 AND tableoid = $2',
        coalesce(pg_catalog.pg_partition_root(shard), shard::pg_catalog.regclass)) USING location, shard;
    GET DIAGNOSTICS taken = ROW_COUNT;
    PERFORM pg_catalog.set_config('shoal.relocating_rows', 'off', true);
    IF taken = 0 THEN
        PERFORM shoal.refuse('changing the distribution key would move a row that row security does not let you delete',
            'Add a DELETE policy that covers the row with its new key.');
    END IF;
    RETURN true;
END $$;
