-- A dump that is taken straight from the coordinator would hold every distributed table without its rows. It fails at
-- this table instead, which a dump through a router leaves out with the rest of the schema.
CREATE TABLE IF NOT EXISTS shoal.back_up_through_the_proxy_not_the_coordinator ();
ALTER TABLE shoal.back_up_through_the_proxy_not_the_coordinator ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;

-- Row security does not stop a superuser, so the first superuser to get here adds a value that cannot be written out.
CREATE OR REPLACE FUNCTION shoal.guard_dump() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = error AS $$
BEGIN
    IF (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) AND to_regtype('shoal.unprintable') IS NULL
        AND NOT current_setting('transaction_read_only')::bool THEN
        CREATE TYPE shoal.unprintable;
        CREATE FUNCTION shoal.unprintable_in(cstring) RETURNS shoal.unprintable
            LANGUAGE internal IMMUTABLE STRICT AS 'int4in';
        CREATE FUNCTION shoal.unprintable_out(shoal.unprintable) RETURNS cstring
            LANGUAGE internal IMMUTABLE STRICT AS 'shell_out';
        CREATE TYPE shoal.unprintable (input = shoal.unprintable_in, output = shoal.unprintable_out, like = int4);
        ALTER TABLE shoal.back_up_through_the_proxy_not_the_coordinator ADD value shoal.unprintable;
        INSERT INTO shoal.back_up_through_the_proxy_not_the_coordinator VALUES ('0');
    END IF;
    PERFORM shoal.guard_direct_ddl();
    PERFORM shoal.guard_partial_dump();
END $$;

-- A dump of some tables or schemas never reaches that table. From version 17 a superuser can refuse pg_dump's login instead.
-- The trigger's function runs for every role, so it calls nothing that the database's owner can replace.
CREATE OR REPLACE FUNCTION shoal.guard_partial_dump() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('server_version_num')::int < 170000 OR NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user)
        OR current_setting('transaction_read_only')::bool OR to_regprocedure('shoal.refuse_direct_dump()') IS NOT NULL THEN
        RETURN;
    END IF;
    CREATE FUNCTION shoal.refuse_direct_dump() RETURNS event_trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $body$
    BEGIN
        IF current_setting('application_name') <> 'pg_dump' THEN
            RETURN;
        END IF;
        -- This succeeds only on a server that pg_upgrade has started, which dumps no rows.
        PERFORM binary_upgrade_set_record_init_privs(false);
    EXCEPTION WHEN cant_change_runtime_param THEN
        IF EXISTS (SELECT FROM pg_trigger WHERE tgname = 'shoal_shell') THEN
            RAISE feature_not_supported USING
                MESSAGE = 'a dump of the coordinator itself would lack the rows of the distributed tables',
                HINT = 'Run pg_dump through the proxy. For a dump without those rows, set PGAPPNAME to any other name.';
        END IF;
    END $body$;
    EXECUTE 'CREATE EVENT TRIGGER shoal_direct_dump ON login EXECUTE FUNCTION shoal.refuse_direct_dump()';
END $$;

-- A guard trigger's fourth argument is left out of a dump through a router. So it marks a dump that has no rows.
CREATE OR REPLACE FUNCTION shoal.refuse_dump_of_coordinator(tables oid[]) RETURNS void
LANGUAGE plpgsql STABLE AS $$
BEGIN
    PERFORM shoal.refuse(format('this dump was taken on the coordinator itself, and so lacks the rows of %s', tgrelid::regclass),
        'Restore a dump that was taken through the proxy.')
    FROM pg_trigger WHERE tgrelid = ANY (tables) AND tgname = 'shoal_shell' AND tgenabled = 'O' AND tgnargs > 3
        AND NOT shoal.is_distributed(tgrelid);
END $$;
