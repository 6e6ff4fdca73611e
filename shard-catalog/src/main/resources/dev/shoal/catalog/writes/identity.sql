-- PostgreSQL draws an identity value for whoever may write the table, with no privilege on the sequence.
CREATE OR REPLACE FUNCTION shoal.draw_identity(sequence regclass) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (
        SELECT FROM pg_depend
        WHERE classid = 'pg_class'::regclass AND objid = sequence AND refclassid = 'pg_class'::regclass AND deptype = 'i'
            AND has_any_column_privilege(
                coalesce(nullif(current_setting('role'), 'none'), session_user), refobjid, 'INSERT, UPDATE')
    ) THEN
        RAISE insufficient_privilege USING MESSAGE = format('permission denied for sequence %s', sequence);
    END IF;
    RETURN nextval(sequence);
END $$;
