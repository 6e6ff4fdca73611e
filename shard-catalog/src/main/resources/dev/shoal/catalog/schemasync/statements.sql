-- What SchemaChange.java calls around a statement. The functions that run with the definer's rights take no orders: they
-- make Shoal's catalog describe PostgreSQL's, for objects that the caller has changed.

-- Takes note of what other databases of this server have done to the roles.
CREATE OR REPLACE FUNCTION shoal.record_server_objects() RETURNS void
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET TimeZone = UTC SET standard_conforming_strings = on
SET quote_all_identifiers = off SET jit = off SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    PERFORM shoal.record_objects(shoal.filter_changed_objects(shoal.list_server_objects()), true);
END $$;

CREATE OR REPLACE FUNCTION shoal.begin_schema_change(changes_roles bool, takes_lock bool) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT current_setting('transaction_read_only')::bool THEN
        IF (shoal.get_tracked_object(0, 0)).version IS DISTINCT FROM shoal.get_catalog_identity() THEN
            PERFORM shoal.record_baseline();
        END IF;
        IF takes_lock THEN
            PERFORM shoal.lock_schema_shared();
        END IF;
        IF changes_roles THEN
            PERFORM shoal.record_server_objects();
        END IF;
    END IF;
    PERFORM set_config('shoal.catalog_writes', shoal.count_catalog_writes()::text, true),
        set_config('shoal.last_node', (SELECT coalesce(max(id), 0) FROM shoal.node)::text, true),
        set_config('shoal.role_updates', pg_stat_get_xact_tuples_updated('pg_authid'::regclass)::text, true),
        set_config('shoal.ddl', 'on', true);
END $$;

-- Returns the entries of the changed objects before and after the statement. Unchanged tables that the difference
-- refers to have NULL for is_current.
CREATE OR REPLACE FUNCTION shoal.record_changes(touched shoal.object_address[], truncated oid[])
RETURNS TABLE (is_current bool, entry jsonb)
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3
SET TimeZone = UTC SET standard_conforming_strings = on SET quote_all_identifiers = off SET jit = off
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
DECLARE
    changed shoal.object_address[];
    reconciled shoal.object_address[];
    previous_rows shoal.tracked_object[];
BEGIN
    PERFORM shoal.require_router();
    changed := shoal.filter_changed_objects(touched);
    IF cardinality(changed) = 0 AND cardinality(truncated) = 0 THEN
        RETURN;
    END IF;
    PERFORM shoal.lock_schema_shared() WHERE EXISTS (
        SELECT FROM unnest(changed) c WHERE shoal.get_object_kind(c.class, c.object) IS DISTINCT FROM 'local');
    reconciled := shoal.reconcile_tables(ARRAY(SELECT object FROM unnest(changed) WHERE class = 'pg_class'::regclass));
    IF cardinality(reconciled) > 0 THEN
        -- A partition's new placement changes the tables that its foreign keys refer to.
        changed := changed || reconciled
            || shoal.filter_changed_objects(ARRAY(SELECT address FROM unnest(touched) address WHERE address <> ALL (changed)));
    END IF;
    previous_rows := shoal.record_objects(changed, false);

    RETURN QUERY
    WITH RECURSIVE recorded AS MATERIALIZED (
        SELECT p AS previous, shoal.get_tracked_object(p.class, p.object) AS current FROM unnest(previous_rows) p),
    side (is_current, definition, is_adopted) AS MATERIALIZED (
        SELECT false, (previous).definition, false FROM recorded
        UNION ALL
        -- The version starts with the xmin of the object's own row.
        SELECT true, (current).definition, CASE
            WHEN (current).class = ANY (shoal.list_shared_catalogs()) AND (previous).is_propagated IS NOT TRUE
            THEN NOT shoal.is_own_xid(substring((current).version FROM '\d+')::xid) END
        FROM recorded),
    context (object) AS (
        SELECT (e ->> 'referenced')::oid FROM side, jsonb_array_elements(side.definition) e WHERE e ? 'referenced'
        UNION SELECT unnest(truncated)
        -- Shard schemas have the privileges of their tables' schema.
        UNION SELECT d.objid FROM recorded, pg_depend d
            WHERE (previous).class = 'pg_namespace'::regclass AND d.refclassid = (previous).class
                AND d.refobjid = (previous).object AND d.classid = 'pg_class'::regclass AND shoal.is_distributed(d.objid)
        -- A replaced function may be one that a shard runs, however indirectly.
        UNION SELECT (shoal.get_owning_object(d.classid, d.objid)).object FROM pg_depend d
            WHERE EXISTS (SELECT FROM recorded WHERE (previous).class = 'pg_proc'::regclass AND (previous).is_propagated)
                AND d.refclassid = 'pg_proc'::regclass AND d.refobjid >= 16384 AND NOT shoal.is_own_function(d.refobjid)
                AND d.classid = ANY ('{pg_trigger,pg_policy,pg_constraint}'::regclass[])
        UNION
        SELECT (e ->> 'referenced')::oid
        FROM context, jsonb_array_elements((shoal.get_tracked_object('pg_class'::regclass, context.object)).definition) e
        WHERE e ->> 'phase' = 'PARTITION')
    SELECT side.is_current, CASE WHEN is_adopted THEN e || '{"is_adopted": true}' ELSE e END
    FROM side, jsonb_array_elements(side.definition) e WHERE NOT e @> '{"section": "view"}'
    UNION ALL
    SELECT NULL, e
    FROM context, jsonb_array_elements((shoal.get_tracked_object('pg_class'::regclass, context.object)).definition) e
    WHERE NOT e @> '{"section": "view"}' AND context.object NOT IN (SELECT object FROM unnest(previous_rows) WHERE class = 'pg_class'::regclass)
    UNION ALL
    SELECT true, jsonb_build_object('section', 'catalog change') WHERE EXISTS (
        SELECT FROM recorded WHERE (previous).kind <> 'local' OR (current).kind <> 'local'
            OR ARRAY(SELECT s FROM unnest((previous).signature) s WHERE s LIKE 'code %')
                <> ARRAY(SELECT s FROM unnest((current).signature) s WHERE s LIKE 'code %'));

    -- A temporary object disappears without a statement.
    IF EXISTS (SELECT FROM unnest(previous_rows) p
        WHERE (pg_identify_object(p.class, p.object, 0)).schema LIKE 'pg\_temp%' AND p.kind IS NULL)
    THEN
        DELETE FROM shoal.tracked_object WHERE (class, object) IN (
            SELECT class, object FROM shoal.tracked_object
            WHERE signature[1] LIKE 'pg\_temp%' AND shoal.get_object_version(class, object) IS NULL FOR UPDATE SKIP LOCKED);
    END IF;
END $$;

-- The hashes of all passwords, or of those that this transaction may have set. Only a superuser can read them.
CREATE OR REPLACE FUNCTION shoal.list_passwords(only_own bool) RETURNS TABLE (role_name name, password text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF has_table_privilege('pg_authid', 'SELECT') THEN
        RETURN QUERY SELECT rolname, quote_nullable(rolpassword) FROM pg_authid
        WHERE rolname !~ '^pg_' AND CASE WHEN only_own THEN shoal.is_own_xid(xmin) ELSE rolpassword IS NOT NULL END;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION shoal.list_requested_tables(requests text[], request_name text) RETURNS oid[]
LANGUAGE sql STABLE
RETURN ARRAY(SELECT (request::text[])[2]::oid FROM unnest(requests) request WHERE (request::text[])[1] = request_name);

-- Reports what the statement has done. If that is nothing, the change is complete and there are no rows, or one of NULLs
-- if it changed only plain local tables. Else the router propagates it and calls shoal.complete_schema_change.
CREATE OR REPLACE FUNCTION shoal.finish_statement(changes_only_relations bool) RETURNS TABLE (is_current bool, fields text[])
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET jit = off
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
DECLARE
    written regclass[] := CASE WHEN pg_current_xact_id_if_assigned() IS NOT NULL THEN shoal.take_written_catalogs() END;
    requests text[] := nullif(current_setting('shoal.requests', true), '');
    last_node int := nullif(current_setting('shoal.last_node', true), '');
    adds_node bool;
    locked shoal.object_address[];
    touched shoal.object_address[];
    entries jsonb[];
BEGIN
    IF cardinality(written) > 0 OR requests IS NOT NULL THEN
        PERFORM set_config('shoal.ddl', 'on', true), set_config('shoal.requests', '', true);
        adds_node := EXISTS (SELECT FROM shoal.node WHERE id > last_node AND shoal.is_own_xid(xmin));
        PERFORM shoal.record_server_objects() WHERE adds_node AND NOT written && shoal.list_role_catalogs();
        written := written || shoal.follow_distributed_schemas(written);
        IF 'shoal.managed_table'::regclass = ANY (written) THEN
            PERFORM shoal.lock_registered_tables();
        END IF;
        locked := shoal.list_locked_objects();
        changes_only_relations := changes_only_relations
            AND NOT EXISTS (SELECT FROM pg_event_trigger JOIN pg_proc p ON p.oid = evtfoid WHERE pronamespace <> 'shoal'::regnamespace);
        IF changes_only_relations AND requests IS NULL AND shoal.changed_only_plain_tables(written, locked) THEN
            PERFORM set_config('shoal.ddl', 'off', true);
            RETURN NEXT;
            RETURN;
        END IF;
        touched := CASE WHEN adds_node THEN shoal.list_all_objects() END
            || ARRAY(SELECT ('pg_class'::regclass, requested)::shoal.object_address
                FROM unnest(shoal.list_requested_tables(requests, 'synchronize')) requested)
            || shoal.list_touched_objects(coalesce(written, '{}'), locked, changes_only_relations);
        IF 'pg_trigger'::regclass = ANY (written) THEN
            PERFORM shoal.refuse_dump_of_coordinator(ARRAY(SELECT object FROM unnest(touched) WHERE class = 'pg_class'::regclass));
            PERFORM shoal.adopt_restored(ARRAY(SELECT object FROM unnest(touched) WHERE class = 'pg_class'::regclass));
        END IF;
        IF 'pg_statistic_ext'::regclass = ANY (written) THEN
            PERFORM shoal.drop_copied_guards(ARRAY(SELECT object FROM unnest(touched) WHERE class = 'pg_class'::regclass));
        END IF;
        touched := touched || shoal.extend_sketches_to_partitions(
            ARRAY(SELECT object FROM unnest(touched) WHERE class = 'pg_class'::regclass));
        touched := touched || shoal.prepare_foreign_keys(
            ARRAY(SELECT object FROM unnest(touched) WHERE class = 'pg_class'::regclass), 'pg_authid'::regclass = ANY (written));

        RETURN QUERY
        SELECT c.is_current, shoal.flatten_entry(c.entry)
        FROM shoal.record_changes(touched, shoal.list_requested_tables(requests, 'truncate')) c;
        entries := ARRAY(
            SELECT jsonb_build_object('section', 'request', 'words', request) FROM unnest(requests) request
            UNION ALL SELECT jsonb_build_object('section', 'catalog change')
                WHERE written && '{shoal.node,shoal.shard_group}'::regclass[] AND current_setting('track_counts')::bool
                    OR EXISTS (SELECT FROM shoal.node WHERE shoal.is_own_xid(xmin))
                    OR shoal.reaches_foreign_key_capture(ARRAY(SELECT object FROM unnest(touched) WHERE class = 'pg_class'::regclass))
            UNION ALL SELECT jsonb_build_object('section', 'role write', 'shows_passwords',
                    has_table_privilege('pg_authid', 'SELECT'), 'has_updates',
                    pg_stat_get_xact_tuples_updated('pg_authid'::regclass)::text <> current_setting('shoal.role_updates', true))
                WHERE 'pg_authid'::regclass = ANY (written) AND current_setting('track_counts')::bool
            UNION ALL SELECT jsonb_build_object('section', 'password', 'name', role_name, 'password', password)
                FROM shoal.list_passwords(true) WHERE 'pg_authid'::regclass = ANY (written));
        IF FOUND OR cardinality(entries) > 0 THEN
            RETURN QUERY
            SELECT true, shoal.flatten_entry(entry) FROM (
                SELECT unnest(entries)
                UNION ALL SELECT jsonb_build_object('section', 'node', 'id', id, 'host', host, 'port', port,
                    'is_new', adds_node AND id > last_node) FROM shoal.node
                -- A rewritten table takes over the file of a transient one, whose OID names the file.
                UNION ALL SELECT jsonb_build_object('section', 'rewrite', 'relation', c.oid)
                    FROM unnest(touched) t, pg_class c
                    WHERE t.class = 'pg_class'::regclass AND c.oid = t.object AND c.relfilenode <> c.oid
                        AND c.relfilenode IN (SELECT object FROM unnest(locked))) other (entry);
            RETURN;
        END IF;
    END IF;
    PERFORM set_config('shoal.ddl', 'off', true);
END $$;

-- Locks the tables that the statement has distributed, as the caller: their definitions and rows are about to be read.
CREATE OR REPLACE FUNCTION shoal.lock_registered_tables() RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    target regclass;
BEGIN
    FOR target IN
        SELECT relation FROM shoal.managed_table m
        WHERE CASE WHEN age(xmin) <= 0 THEN shoal.is_own_xid(xmin) AND EXISTS (SELECT FROM pg_class WHERE oid = m.relation)
            AND concat('placement ', key_number, ' ', colocation_id)
                <> ALL (coalesce((shoal.get_tracked_object('pg_class'::regclass, relation)).signature, '{}')) END
        ORDER BY relation
    LOOP
        EXECUTE format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', target);
    END LOOP;
END $$;

-- Guards are a part of a table's version, and not of its definition. Only the rows that this transaction has recorded change.
CREATE OR REPLACE FUNCTION shoal.record_guarded_versions(tables oid[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on SET quote_all_identifiers = off AS $$
BEGIN
    UPDATE shoal.tracked_object SET version = shoal.get_object_version(class, object)
    WHERE class = 'pg_class'::regclass AND object = ANY (tables) AND shoal.is_own_xid(xmin);
END $$;

-- Restores the guards of the changed tables, and records them and what else the router did to propagate the change.
CREATE OR REPLACE FUNCTION shoal.complete_schema_change(tables oid[], colocations int[]) RETURNS void
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET jit = off
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
DECLARE
    definition_catalogs constant regclass[] := '{pg_class,pg_trigger,pg_constraint,pg_statistic_ext}';
    changed_definitions bool;
BEGIN
    IF NOT current_setting('transaction_read_only')::bool THEN
        PERFORM shoal.reconcile_foreign_key_triggers(shoal.list_foreign_key_partners(
            ARRAY(SELECT object FROM unnest(shoal.list_locked_objects()) WHERE class = 'pg_class'::regclass) || tables));
        changed_definitions := shoal.take_written_catalogs() && definition_catalogs;
        IF shoal.protect(tables) THEN
            PERFORM shoal.take_written_catalogs();
            PERFORM shoal.record_guarded_versions(tables) WHERE NOT changed_definitions;
        END IF;
        IF changed_definitions THEN
            PERFORM shoal.record_changes(shoal.list_touched_objects('{}', shoal.list_locked_objects(), true), '{}');
        END IF;
        PERFORM shoal.drop_empty_colocations(colocations) WHERE cardinality(colocations) > 0;
    END IF;
    PERFORM set_config('shoal.ddl', 'off', true);
END $$;
