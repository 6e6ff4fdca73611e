-- A worker's copies of the routines that stay in one shard group, with that group's shards named in their bodies.

-- Creates a function unless it exists, and returns its name, which is a digest of its definition. Whoever calls the function runs
-- it with their own privileges, so any role may install one. Its signature has built-in types only, so no DDL depends on it.
CREATE OR REPLACE FUNCTION shoal.install_routine(
    names text[], modes text[], types oid[], result_type oid, returns_set bool, language name, is_volatile bool, is_strict bool,
    body text, is_security_definer bool, routine_search_path text)
RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET check_function_bodies = off SET lock_timeout = '1s' AS $$
DECLARE
    is_trigger bool := result_type = 'trigger'::regtype;
    prefix text := CASE WHEN is_trigger THEN 'shard_trigger_' ELSE format('delegated_%s_', (
        SELECT max(substr(nspname, length('shoal_epoch_') + 1)::int8) FROM pg_namespace
        WHERE nspname ~ '^shoal_epoch_\d+$' AND pg_get_userbyid(nspowner) = current_user)) END;
    definition text;
    function_name text;
    statement text;
    outdated regprocedure;
BEGIN
    IF language NOT IN ('sql', 'plpgsql') OR NOT modes <@ '{IN,OUT,INOUT}' OR 10000 <= ANY (types || result_type)
        OR is_security_definer AND NOT (is_trigger AND pg_has_role(shoal.get_session_role(), current_user, 'USAGE')) THEN
        RAISE insufficient_privilege USING MESSAGE = 'cannot install a routine with this language, signature or security';
    END IF;
    definition := format('(%s) RETURNS %s %s LANGUAGE %s %s %s %s AS %L',
        (SELECT string_agg(concat_ws(' ', mode, quote_ident(nullif(name, '')), format_type(type, -1)), ', ' ORDER BY position)
         FROM unnest(names, modes, types) WITH ORDINALITY parameter (name, mode, type, position)),
        CASE WHEN returns_set THEN 'SETOF' END, format_type(result_type, -1), language,
        CASE WHEN is_volatile THEN 'VOLATILE' ELSE 'STABLE' END, CASE WHEN is_strict THEN 'STRICT' END,
        CASE WHEN is_security_definer THEN 'SECURITY DEFINER' END, body);
    function_name := prefix || left(encode(sha256(convert_to(concat(definition, ' ' || routine_search_path),  'UTF8')), 'hex'), 32);
    IF NOT EXISTS (SELECT FROM pg_proc WHERE proname = function_name::name AND pronamespace = 'shoal'::regnamespace) THEN
        FOR outdated IN
            SELECT p.oid FROM pg_proc p
            WHERE pronamespace = 'shoal'::regnamespace AND CASE
                WHEN is_trigger THEN proname ~ '^shard_trigger_[0-9a-f]{32}$' AND NOT EXISTS (
                    SELECT FROM pg_depend WHERE (refclassid, refobjid) = ('pg_proc'::regclass, p.oid))
                ELSE proname ~ '^delegated_\d*_[0-9a-f]{32}$' AND NOT starts_with(proname, prefix) END
        LOOP
            EXECUTE format('DROP FUNCTION IF EXISTS %s', outdated);
        END LOOP;
        statement := format('CREATE FUNCTION shoal.%I%s %s', function_name, definition,
            CASE WHEN routine_search_path IS NOT NULL THEN 'SET search_path FROM CURRENT' END);
        -- The path is given as a value, so that it cannot add clauses to the definition.
        PERFORM set_config('search_path', coalesce(routine_search_path, 'pg_catalog, pg_temp'), true);
        EXECUTE statement;
        PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
        EXECUTE format(CASE WHEN is_security_definer THEN 'REVOKE ALL ON FUNCTION shoal.%I FROM PUBLIC'
            ELSE 'GRANT EXECUTE ON FUNCTION shoal.%I TO PUBLIC' END, function_name);
    END IF;
    RETURN 'shoal.' || function_name;
END $$;

-- Runs after a delegated call, which takes its table locks only as it goes. Fails if the worker is at another epoch.
CREATE OR REPLACE FUNCTION shoal.is_stale(epoch_schema regnamespace) RETURNS bool
LANGUAGE sql VOLATILE RETURN epoch_schema IS NULL;

-- Creates a shard's trigger from a companion of function shoal.run_on_shard. head is the statement up to EXECUTE FUNCTION.
CREATE OR REPLACE FUNCTION shoal.create_shard_trigger(head text, shard regclass, body text, is_security_definer bool, routine_search_path text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF is_security_definer AND (SELECT relowner FROM pg_catalog.pg_class WHERE oid = shard)
            <> (SELECT proowner FROM pg_catalog.pg_proc WHERE oid = 'shoal.install_routine'::pg_catalog.regproc) THEN
        RAISE insufficient_privilege USING MESSAGE = 'a SECURITY DEFINER shard trigger needs a table of the database''s owner';
    END IF;
    EXECUTE pg_catalog.format('%s EXECUTE FUNCTION %s()', head, shoal.install_routine('{}', '{}', '{}', 'pg_catalog.trigger'::pg_catalog.regtype,
        false, 'plpgsql', true, false,
        pg_catalog.replace(body, 'shoal_shard_schema', (SELECT relnamespace::pg_catalog.regnamespace::text FROM pg_catalog.pg_class WHERE oid = shard)),
        is_security_definer, routine_search_path));
END $$;
