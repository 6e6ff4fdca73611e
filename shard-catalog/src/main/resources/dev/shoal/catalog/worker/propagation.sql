-- Runs propagated DDL with the caller's rights and search_path. Function bodies may name tables that no worker has.
CREATE OR REPLACE FUNCTION shoal.apply(statements text[]) RETURNS void
LANGUAGE plpgsql
SET check_function_bodies = off SET standard_conforming_strings = on SET client_min_messages = error
AS $$
DECLARE
    statement text;
BEGIN
    FOREACH statement IN ARRAY statements LOOP
        EXECUTE statement;
    END LOOP;
END $$;

-- For what a worker may have already, or may do without.
DROP FUNCTION IF EXISTS shoal.attempt(text);
CREATE OR REPLACE FUNCTION shoal.execute_optional(statement text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE statement;
EXCEPTION WHEN duplicate_object OR duplicate_function OR undefined_object OR insufficient_privilege OR feature_not_supported
    OR undefined_file OR invalid_grant_operation THEN
    RETURN;
END $$;

-- Makes shard schemas, with the privileges of their logical schema. It takes no orders about those, so anyone may call it.
CREATE OR REPLACE FUNCTION shoal.sync_shard_schemas(logical_schema name, groups bigint[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    logical pg_namespace := (SELECT n FROM pg_namespace n WHERE nspname = logical_schema);
    shard text;
    statement text;
BEGIN
    FOR shard IN SELECT shoal.shard_schema(id, logical.nspname) FROM unnest(groups) id LOOP
        -- Keeps drop_empty_shard_schemas away until the shards that are about to be created are committed.
        PERFORM pg_advisory_xact_lock_shared('shoal.membership'::regclass::oid::int, hashtext(shard));
        IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = shard) THEN
            BEGIN
                EXECUTE format('CREATE SCHEMA %I', shard);
            EXCEPTION WHEN unique_violation OR duplicate_schema THEN
                -- A concurrent transaction has created it, with the same privileges.
                CONTINUE;
            END;
        END IF;
        FOR statement IN
            SELECT format(CASE WHEN held.grantee IS NULL THEN 'GRANT %s ON SCHEMA %I TO %s' ELSE 'REVOKE %s ON SCHEMA %I FROM %s' END,
                privilege_type, shard, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
            FROM aclexplode(coalesce(logical.nspacl, acldefault('n', logical.nspowner))) wanted
            FULL JOIN aclexplode((SELECT nspacl FROM pg_namespace WHERE nspname = shard)) held USING (grantee, privilege_type)
            WHERE (held.grantee IS NULL OR wanted.grantee IS NULL) AND grantee <> quote_ident(current_user)::regrole::oid
        LOOP
            EXECUTE statement;
        END LOOP;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION shoal.holds_relations(schema_name text) RETURNS bool
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_namespace'::regclass
        AND refobjid = to_regnamespace(quote_ident(schema_name)) AND classid = 'pg_class'::regclass)
$$;

-- A schema that may be about to get a shard stays, as does any under a snapshot that could miss one.
CREATE OR REPLACE FUNCTION shoal.drop_empty_shard_schemas(logical_schema name, groups bigint[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET client_min_messages = error AS $$
DECLARE
    shard text;
BEGIN
    FOR shard IN
        SELECT shoal.shard_schema(id, logical_schema) FROM unnest(groups) id
        WHERE current_setting('transaction_isolation') LIKE 'read %'
    LOOP
        CONTINUE WHEN shoal.holds_relations(shard);
        CONTINUE WHEN NOT pg_try_advisory_xact_lock('shoal.membership'::regclass::oid::int, hashtext(shard));
        CONTINUE WHEN shoal.holds_relations(shard);
        EXECUTE format('DROP SCHEMA IF EXISTS %I CASCADE', shard);
    END LOOP;
END $$;

-- Counts all of a shard's rows, even those that row security would hide from its owner.
CREATE OR REPLACE FUNCTION shoal.lock_and_count(shard regclass, OUT total bigint, OUT schema regnamespace)
LANGUAGE plpgsql AS $$
DECLARE
    forced bool;
BEGIN
    SELECT relnamespace, relforcerowsecurity INTO schema, forced FROM pg_class WHERE oid = shard;
    EXECUTE format('ALTER TABLE %s NO FORCE ROW LEVEL SECURITY', shard);
    EXECUTE format('SELECT count(*) FROM %s', shard) INTO total;
    IF forced THEN
        EXECUTE format('ALTER TABLE %s FORCE ROW LEVEL SECURITY', shard);
    END IF;
END $$;

-- The default of a new column whose values the coordinator has computed.
CREATE OR REPLACE FUNCTION shoal.next_fill() RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    source refcursor := 'shoal_fill';
    value text;
BEGIN
    FETCH source INTO value;
    IF NOT FOUND THEN
        RAISE 'a shard has more rows than it counted';
    END IF;
    RETURN value;
END $$;

CREATE OR REPLACE FUNCTION shoal.guard_referenced() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM shoal.refuse(
        format('cannot delete or rekey a row of distributed table "%s", since %s refers to it and is not distributed',
            TG_TABLE_NAME, TG_ARGV[0]),
        format('Distribute %s by the same column, or drop its foreign key.', TG_ARGV[0]));
    RETURN NULL;
END $$;

-- The time of the distributed transaction, where a router has given it; see WorkerClock.java.
CREATE OR REPLACE FUNCTION shoal.now() RETURNS timestamptz
LANGUAGE sql STABLE PARALLEL SAFE
RETURN coalesce(nullif(current_setting('shoal.now', true), '')::timestamptz, now());

-- Stands in for the extension's trigger function, which reads this server's own transaction time.
CREATE OR REPLACE FUNCTION shoal.moddatetime() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    IF (TG_WHEN, TG_OP, TG_NARGS) <> ('BEFORE', 'UPDATE', 1) THEN
        RAISE internal_error USING MESSAGE = 'moddatetime: must be fired before UPDATE, with one argument';
    ELSIF NOT EXISTS (SELECT FROM pg_catalog.pg_attribute WHERE attrelid = TG_RELID AND attname = TG_ARGV[0]
        AND atttypid IN ('pg_catalog.timestamp'::pg_catalog.regtype, 'pg_catalog.timestamptz'::pg_catalog.regtype)) THEN
        RAISE triggered_action_exception USING MESSAGE = pg_catalog.format(
            '"%s" has no attribute "%s" of type TIMESTAMP or TIMESTAMPTZ', TG_TABLE_NAME, TG_ARGV[0]);
    END IF;
    RETURN pg_catalog.jsonb_populate_record(NEW, pg_catalog.jsonb_build_object(TG_ARGV[0], shoal.now()));
END $$;

-- A shard that was made after a grant has it from the owner, whoever gave it. The giver's REVOKE then does nothing
-- there, without an error. The table is given by the type of an array of its rows.
CREATE OR REPLACE FUNCTION shoal.require_revoked(rows regtype, role text, privilege text, column_name name, only_option bool)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    shard pg_class := (SELECT c FROM pg_class c JOIN pg_type t ON t.typrelid = c.oid
        WHERE t.oid = (SELECT typelem FROM pg_type WHERE oid = rows));
BEGIN
    IF NOT pg_has_role(shard.relowner, 'USAGE') AND EXISTS (
        SELECT FROM aclexplode(CASE column_name WHEN '' THEN shard.relacl
            ELSE (SELECT attacl FROM pg_attribute WHERE (attrelid, attname) = (shard.oid, column_name)) END)
        WHERE CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END = role
            AND privilege_type = privilege AND (is_grantable OR NOT only_option)) THEN
        PERFORM shoal.refuse(format('on the shards of "%s", %s has this privilege from the owner', shard.relname, role),
            'Have the owner revoke your grant option with CASCADE, and grant it again.');
    END IF;
END $$;
