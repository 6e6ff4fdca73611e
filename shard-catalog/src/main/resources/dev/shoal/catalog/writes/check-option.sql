-- A view's WITH CHECK OPTION, for a write that was restated as one to the table beneath.
CREATE OR REPLACE FUNCTION shoal.check_option(holds bool, view_name text) RETURNS bool
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    IF holds THEN
        RETURN true;
    END IF;
    RAISE with_check_option_violation USING
        MESSAGE = pg_catalog.format('new row violates check option for view "%s"', view_name);
END $$;

-- The row that ON CONFLICT DO UPDATE finds must be visible through the view. Before 15.20, 16.16, 17.12 and 18.7 PostgreSQL does
-- not check that, and so lets a row that a security barrier hides be read and changed.
CREATE OR REPLACE FUNCTION shoal.check_conflict(is_visible bool, view_name text, has_security_barrier bool) RETURNS bool
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    version int := current_setting('server_version_num');
BEGIN
    IF is_visible THEN
        RETURN true;
    ELSIF version >= (CASE version / 10000 WHEN 15 THEN 150020 WHEN 16 THEN 160016 WHEN 17 THEN 170012 ELSE 180007 END) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('conflicting row is not visible through view "%s"', view_name);
    ELSIF has_security_barrier THEN
        PERFORM shoal.refuse(format('the conflicting row is not visible through view "%s", behind a security barrier', view_name),
            'Use DO NOTHING, or write to the table.');
    END IF;
    RETURN true;
END $$;
