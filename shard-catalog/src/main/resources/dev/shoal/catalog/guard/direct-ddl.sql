-- DDL on a direct connection to the coordinator: refused by event triggers, or else found by DirectDdlMonitor.java.

-- Workers would not follow DDL on a direct connection. Only a superuser can create the event triggers that refuse it.
-- Their function runs for every role, so it belongs to that superuser and calls nothing that the database's owner can replace.
CREATE OR REPLACE FUNCTION shoal.guard_direct_ddl() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) OR current_setting('transaction_read_only')::bool
        OR to_regprocedure('shoal.refuse_direct_ddl()') IS NOT NULL THEN
        RETURN;
    END IF;
    CREATE FUNCTION shoal.refuse_direct_ddl() RETURNS event_trigger
    LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $body$
    DECLARE
        table_name text;
    BEGIN
        -- These commands change nothing on a shard, or a router runs them outside a transaction.
        IF current_setting('shoal.ddl', true) = 'on' OR TG_TAG IN ('REINDEX', 'COMMENT', 'CREATE TABLE AS', 'SELECT INTO')
            OR TG_TAG = 'DROP INDEX' AND current_query() ~* '\mconcurrently\M' THEN
            RETURN;
        ELSIF TG_EVENT = 'sql_drop' THEN
            SELECT address_names[2] INTO table_name FROM pg_event_trigger_dropped_objects()
            WHERE object_type = 'trigger' AND address_names[3] IN ('shoal_shell', 'shoal_reference');
        ELSIF (SELECT bool_and(schema_name IS NOT DISTINCT FROM 'pg_temp') FROM pg_event_trigger_ddl_commands())
            OR TG_TAG = 'DROP TABLE' AND current_setting('shoal.router', true) = 'on' THEN
            -- A router keeps intermediate results in temporary tables, also while the transaction has locked a shell table.
            RETURN;
        ELSE
            -- GRANT and REVOKE take no lock. pg_upgrade creates event triggers after the tables.
            SELECT c.relname INTO table_name FROM pg_class c JOIN pg_trigger t ON t.tgrelid = c.oid
            WHERE t.tgname IN ('shoal_shell', 'shoal_reference') AND CASE
                WHEN TG_TAG IN ('GRANT', 'REVOKE') THEN c.xmin = pg_current_xact_id()::xid OR EXISTS (
                    SELECT FROM pg_attribute WHERE attrelid = c.oid AND xmin = pg_current_xact_id()::xid)
                ELSE c.oid IN (
                    SELECT coalesce((SELECT indrelid FROM pg_index WHERE indexrelid = relation), relation) FROM pg_locks
                    WHERE pid = pg_backend_pid() AND mode NOT IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock')) END;
        END IF;
        IF table_name IS NOT NULL THEN
            RAISE feature_not_supported USING
                MESSAGE = format('%s cannot change table "%s" here, since the workers would not follow', TG_TAG, table_name),
                HINT = 'Send the statement through Shoal.';
        END IF;
    END $body$;
    CREATE EVENT TRIGGER shoal_direct_ddl ON ddl_command_end EXECUTE FUNCTION shoal.refuse_direct_ddl();
    CREATE EVENT TRIGGER shoal_direct_drop ON sql_drop EXECUTE FUNCTION shoal.refuse_direct_ddl();
END $$;

-- Changes when a catalog is written; NULL if event triggers guard the tables, or there are none. Without track_counts it always changes.
CREATE OR REPLACE FUNCTION shoal.count_unguarded_catalog_writes() RETURNS numeric
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM pg_event_trigger WHERE evtname = 'shoal_direct_ddl' AND evtenabled <> 'D')
        OR NOT EXISTS (SELECT FROM shoal.managed_table) THEN
        RETURN NULL;
    ELSIF NOT current_setting('track_counts')::bool THEN
        RETURN extract(epoch FROM clock_timestamp());
    END IF;
    RETURN (
        SELECT sum(pg_stat_get_tuples_inserted(catalog) + pg_stat_get_tuples_updated(catalog) + pg_stat_get_tuples_deleted(catalog))
        FROM unnest('{pg_class,pg_attribute,pg_attrdef,pg_constraint,pg_trigger,pg_policy}'::regclass[]) catalog);
END $$;

-- The parts of a table's definition that decide the results of statements. Maintenance commands, which change a table's
-- version without being recorded, change none of them.
CREATE OR REPLACE FUNCTION shoal.list_behavior_facts(table_oid oid, definition jsonb) RETURNS SETOF text
LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN e ? 'section' THEN concat_ws(' ', e ->> 'number', e ->> 'schema', e ->> 'name', e ->> 'type_version')
        WHEN e ->> 'key' LIKE 'index:%' THEN 'unique index ' || (e ->> 'name')
        ELSE concat_ws(' ', e ->> 'key', e ->> 'version', e ->> 'role') END
    FROM jsonb_array_elements(definition) e
    WHERE coalesce(e ->> 'owning_key', e ->> 'relation') = table_oid::text AND (e ->> 'section' IN ('table', 'column')
        OR e ->> 'key' ~ '^(owner|grant:|default:|not null:|(policy|constraint|trigger|parent):\d+$)|ROW LEVEL SECURITY'
        OR e ->> 'apply' LIKE 'CREATE UNIQUE INDEX %' AND e ->> 'name' !~ '_cc(new|old)\d*$')
$$;

-- The names of the tables whose definitions are not the recorded ones, and of the views over them. A unique index that is gone
-- does not count: DROP INDEX CONCURRENTLY records that last.
CREATE OR REPLACE FUNCTION shoal.list_diverged_relation_names() RETURNS SETOF name
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3
SET TimeZone = UTC SET standard_conforming_strings = on SET quote_all_identifiers = off SET jit = off SET lock_timeout = '100ms'
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
DECLARE
    tracked shoal.tracked_object;
    recorded text[];
    present text[];
BEGIN
    IF (shoal.get_tracked_object(0, 0)).version IS DISTINCT FROM shoal.get_catalog_identity() THEN
        RETURN;
    END IF;
    FOR tracked IN
        SELECT * FROM shoal.tracked_object WHERE class = 'pg_class'::regclass
            AND CASE WHEN kind IN ('distributed', 'reference') THEN version IS DISTINCT FROM shoal.get_object_version(class, object) END
    LOOP
        recorded := ARRAY(SELECT shoal.list_behavior_facts(tracked.object, tracked.definition));
        BEGIN
            present := ARRAY(SELECT shoal.list_behavior_facts(tracked.object, shoal.describe_object(tracked)));
        EXCEPTION WHEN lock_not_available THEN
            -- A maintenance command holds the table. The write counts change when it ends.
            CONTINUE;
        END;
        CONTINUE WHEN present <@ recorded
            AND ARRAY(SELECT fact FROM unnest(recorded) fact WHERE fact NOT LIKE 'unique index %') <@ present;
        RETURN QUERY
        WITH RECURSIVE affected (oid) AS (
            SELECT tracked.object UNION SELECT pg_partition_ancestors(tracked.object)::oid
            UNION
            SELECT ev_class FROM affected, pg_depend d JOIN pg_rewrite r ON (r.tableoid, r.oid) = (d.classid, d.objid)
            WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = affected.oid)
        SELECT relname FROM affected JOIN pg_class USING (oid)
        UNION SELECT (e ->> 'name')::name FROM jsonb_array_elements(tracked.definition) e
        WHERE e @> jsonb_build_object('section', 'table', 'relation', tracked.object);
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION shoal.synchronize_table(table_name regclass) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM shoal.require_owner(table_name);
    EXECUTE format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', table_name);
    PERFORM shoal.request('synchronize', table_name::oid::text);
END $$;
COMMENT ON FUNCTION shoal.synchronize_table IS 'Repeats on the shards what a direct connection has changed in a table''s definition';
