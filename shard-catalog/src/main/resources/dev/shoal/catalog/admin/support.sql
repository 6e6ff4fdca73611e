-- The role that called a SECURITY DEFINER function.
CREATE OR REPLACE FUNCTION shoal.caller() RETURNS name
LANGUAGE sql STABLE
RETURN coalesce(nullif(current_setting('role'), 'none'), session_user::text);

-- An admin function changes the catalog only, and relies on the router to bring the workers into line afterwards.
CREATE OR REPLACE FUNCTION shoal.require_router() RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT shoal.is_on('shoal.ddl') THEN
        PERFORM shoal.refuse('the cluster can be changed only by a statement that is sent through Shoal',
            'Connect to the proxy or with jdbc:shoal:, and call the function from SELECT or DO.');
    END IF;
END $$;

CREATE OR REPLACE FUNCTION shoal.require_administrator() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shoal.require_router();
    IF NOT pg_has_role(shoal.caller(), (SELECT datdba FROM pg_database WHERE datname = current_database()), 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of database %s', current_database());
    END IF;
    PERFORM shoal.lock_schema();
END $$;

CREATE OR REPLACE FUNCTION shoal.require_owner(relation regclass) RETURNS pg_class
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target pg_class := (SELECT c FROM pg_class c WHERE oid = relation);
BEGIN
    PERFORM shoal.require_router();
    IF target.oid IS NULL THEN
        RAISE undefined_table USING MESSAGE = format('relation %s does not exist', coalesce(relation::text, 'NULL'));
    ELSIF NOT pg_has_role(shoal.caller(), target.relowner, 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', target.relname);
    END IF;
    PERFORM shoal.lock_schema_shared();
    RETURN target;
END $$;

-- Asks the router for work that no change to the catalog implies; see AdminRequest.java. The list lives in a local
-- setting, so it is rolled back with the subtransaction that made it.
CREATE OR REPLACE FUNCTION shoal.request(name text, VARIADIC arguments text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shoal.require_router();
    PERFORM set_config('shoal.requests', (coalesce(nullif(current_setting('shoal.requests', true), ''), '{}')::text[]
        || (name || arguments)::text)::text, true);
END $$;

-- Excludes all DDL that concerns the workers, for a change to the set of nodes or to the placement of shards.
CREATE OR REPLACE FUNCTION shoal.lock_schema() RETURNS void
LANGUAGE sql
RETURN pg_advisory_xact_lock('shoal.cluster'::regclass::oid::int, 0);

CREATE OR REPLACE FUNCTION shoal.lock_schema_shared() RETURNS void
LANGUAGE sql
RETURN pg_advisory_xact_lock_shared('shoal.cluster'::regclass::oid::int, 0);

CREATE OR REPLACE FUNCTION shoal.next_epoch() RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    UPDATE shoal.cluster SET epoch = epoch + 1 RETURNING epoch
$$;
