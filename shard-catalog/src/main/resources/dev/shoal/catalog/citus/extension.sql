-- CREATE EXTENSION citus only records the name, for the libraries that look for it. See CitusExtensionCommand.java.
CREATE OR REPLACE FUNCTION shoal.set_extension_installed(extension_name name, action text, is_conditional bool) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    is_installed bool := EXISTS (SELECT FROM shoal.emulated_extension WHERE name = extension_name);
BEGIN
    IF action = 'CREATE' AND is_installed THEN
        IF NOT is_conditional THEN
            RAISE duplicate_object USING MESSAGE = format('extension "%s" already exists', extension_name);
        END IF;
        RAISE NOTICE 'extension "%" already exists, skipping', extension_name USING ERRCODE = 'duplicate_object';
    ELSIF action <> 'CREATE' AND NOT is_installed THEN
        IF NOT is_conditional THEN
            RAISE undefined_object USING MESSAGE = format('extension "%s" does not exist', extension_name);
        END IF;
        RAISE NOTICE 'extension "%" does not exist, skipping', extension_name;
    ELSIF NOT has_database_privilege(shoal.caller(), current_database(), 'CREATE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('permission denied for extension "%s"', extension_name);
    ELSIF action = 'CREATE' THEN
        INSERT INTO shoal.emulated_extension (name) VALUES (extension_name);
    ELSIF action = 'DROP' THEN
        DELETE FROM shoal.emulated_extension WHERE name = extension_name;
    END IF;
END $$;

-- Each emulated extension borrows the OID of one of Shoal's relations, which no real extension can have.
CREATE OR REPLACE FUNCTION shoal.list_emulated_extensions()
RETURNS TABLE (
    oid oid, extname name, extowner oid, extnamespace oid, extrelocatable bool, extversion text, extconfig oid[],
    extcondition text[])
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE name WHEN 'citus' THEN 'shoal.emulated_extension'::regclass ELSE 'shoal.cluster'::regclass END::oid, name,
        datdba, 'pg_catalog'::regnamespace::oid, false, '15.0-1', NULL::oid[], NULL::text[]
    FROM shoal.emulated_extension, pg_database WHERE datname = current_database()
$$;

CREATE OR REPLACE VIEW shoal.pg_extension AS
SELECT * FROM pg_catalog.pg_extension UNION ALL SELECT * FROM shoal.list_emulated_extensions();
GRANT SELECT ON shoal.pg_extension TO PUBLIC;
