-- The side of a global foreign key that is a local or reference table. The coordinator holds no generated objects, which
-- dumps would contain: these functions build the shards' statements at run time.

-- The global foreign keys of a table, of the tables that it is a partition of, and of its partitions.
CREATE OR REPLACE FUNCTION shoal.list_member_foreign_keys(relation oid) RETURNS SETOF shoal.global_foreign_key
LANGUAGE plpgsql STABLE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM shoal.list_global_foreign_keys(relation)
    UNION ALL
    SELECT f.* FROM unnest(array_remove(shoal.list_partition_members(relation), relation)) member, shoal.list_global_foreign_keys(member) f
    WHERE f.child_oid = member;
END $$;

-- A statement trigger fires only on the table that a statement names, so each table above or below a partition has it too.
CREATE OR REPLACE FUNCTION shoal.capture_foreign_keys() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off SET standard_conforming_strings = on AS $$
DECLARE
    root oid := coalesce(pg_partition_root(TG_RELID), TG_RELID::regclass);
    in_child text;
    f shoal.global_foreign_key;
BEGIN
    -- Without its transition tables, the statements would read the caller's temporary relations with the definer's privileges.
    IF NOT EXISTS (SELECT FROM pg_trigger WHERE (tgrelid, tgname) = (TG_RELID, TG_NAME)
            AND (TG_OP = 'INSERT' OR tgoldtable = 'old_rows') AND (TG_OP = 'DELETE' OR tgnewtable = 'new_rows')) THEN
        RAISE trigger_protocol_violated USING MESSAGE = format('trigger "%s" lacks the transition tables old_rows and new_rows', TG_NAME);
    END IF;
    IF TG_OP = 'UPDATE' THEN
        PERFORM shoal.refuse_merge_across_partitions(TG_RELID);
    END IF;
    FOR f IN SELECT * FROM shoal.list_member_foreign_keys(TG_RELID) LOOP
        IF f.is_placeholder THEN
            CONTINUE WHEN TG_OP = 'DELETE'
                OR EXISTS (SELECT FROM pg_trigger WHERE (tgrelid, tgname) = (f.child_oid, TG_NAME) AND tgnargs > 0);
            in_child := coalesce(pg_get_partition_constraintdef(f.child_oid), 'true');
            -- Rows are compared in pairs: one that takes over the key of another must lock the parent too.
            EXECUTE shoal.build_child_capture(f, 'C', format(CASE TG_OP WHEN 'INSERT' THEN '(SELECT %1$s FROM new_rows WHERE %2$s)' ELSE
                    '(SELECT new_row.* FROM (SELECT %1$s, %2$s AS shoal_in_child, row_number() OVER () AS shoal_ordinal FROM old_rows) old_row'
                    ' FULL JOIN (SELECT %1$s, %2$s AS shoal_in_child, row_number() OVER () AS shoal_ordinal FROM new_rows) new_row'
                    ' USING (shoal_ordinal) WHERE (new_row.shoal_in_child AND (old_row.shoal_in_child IS NOT TRUE OR %3$s)) IS DISTINCT FROM false)' END,
                shoal.join_column_names(f.child_oid, f.child_columns), in_child,
                shoal.build_change_condition(f.child_oid, f.child_columns, 'old_row', 'new_row')), false, NULL);
        ELSIF shoal.get_foreign_key_trigger_state(f, root, true, TG_OP) IN ('D', 'R') THEN
            CONTINUE;
        ELSIF f.parent_oid = root AND TG_OP = 'DELETE' THEN
            EXECUTE shoal.build_parent_capture(f, 'D', 'old_rows old_row WHERE true', false);
        ELSIF f.parent_oid = root AND TG_OP = 'UPDATE' THEN
            EXECUTE shoal.build_parent_capture(f, 'U', shoal.build_updated_row_pairs(root, f.parent_columns), false);
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

-- Fires after TRUNCATE of a shell table, since PostgreSQL does not see the foreign keys that placeholders stand for.
-- A referencing table that is empty and has new storage was truncated too.
CREATE OR REPLACE FUNCTION shoal.truncate_referencing_tables() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    stack text;
    child regclass;
BEGIN
    GET DIAGNOSTICS stack = PG_CONTEXT;
    FOR child IN
        SELECT DISTINCT child_oid FROM shoal.foreign_key_placeholder WHERE TG_RELID = ANY (shoal.list_partition_members(parent_oid))
    LOOP
        CONTINUE WHEN NOT EXISTS (SELECT FROM pg_class WHERE oid = ANY (shoal.list_partition_members(child)) AND relkind = 'r'
            AND NOT (pg_relation_size(oid) = 0 AND age(xmin) <= 0));
        IF current_query() !~* '^([^-]|-[^-]|--[^\n]*\n)*[\s"]cascade\s*;?\s*$' OR strpos(stack, E'\n') > 0 AND stack !~ 'CASCADE"' THEN
            RAISE feature_not_supported USING MESSAGE = 'cannot truncate a table referenced in a foreign key constraint',
                DETAIL = format('Table "%s" references "%s".', shoal.table_name(child), TG_TABLE_NAME),
                HINT = format('Truncate table "%s" at the same time, or use TRUNCATE ... CASCADE.', shoal.table_name(child));
        END IF;
        RAISE NOTICE 'truncate cascades to table "%"', shoal.table_name(child);
        EXECUTE format('TRUNCATE %s %s CASCADE', child,
            CASE WHEN current_query() ~* '[\s"]restart\s+identity\s+cascade\s*;?\s*$' THEN 'RESTART IDENTITY' END);
    END LOOP;
    RETURN NULL;
END $$;

-- Creates the triggers that these tables lack on the coordinator, enables them, and drops those that are no longer needed.
-- A trigger has an argument while DISABLE TRIGGER ALL is in effect, which suspend_placeholder_triggers announces in shoal.all_triggers.
CREATE OR REPLACE FUNCTION shoal.reconcile_foreign_key_triggers(tables oid[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    statement text;
    announced text[] := string_to_array(current_setting('shoal.all_triggers', true), ' ');
BEGIN
    FOR statement IN
        WITH expected AS (
            SELECT DISTINCT relation, ('shoal_capture_key_' || lower(event))::name AS name, event, action
            FROM unnest(tables) relation, shoal.list_member_foreign_keys(relation) f, LATERAL (
                SELECT CASE WHEN child_colocation IS NULL THEN child_oid ELSE parent_oid END, event,
                    format('REFERENCING %s EXECUTE FUNCTION shoal.capture_foreign_keys', transition_tables)
                FROM (VALUES ('INSERT', 'NEW TABLE new_rows'), ('DELETE', 'OLD TABLE old_rows'),
                    ('UPDATE', 'OLD TABLE old_rows NEW TABLE new_rows')) e (event, transition_tables)
                WHERE child_colocation IS NULL AND event <> 'DELETE' OR parent_colocation IS NULL AND event <> 'INSERT'
                UNION ALL
                SELECT parent_oid, 'TRUNCATE', 'EXECUTE FUNCTION shoal.truncate_referencing_tables' WHERE is_placeholder
            ) t (root, event, action)
            WHERE relation = ANY (shoal.list_partition_members(root))
                OR event <> 'TRUNCATE' AND root = ANY (shoal.list_partition_members(relation))),
        existing AS (
            SELECT tgrelid AS relation, tgname AS name, tgenabled, tgnargs > 0 AS was_suspended FROM pg_trigger
            WHERE tgrelid = ANY (tables) AND tgfoid IN ('shoal.capture_foreign_keys'::regproc, 'shoal.truncate_referencing_tables'::regproc))
        SELECT CASE WHEN event IS NULL THEN format('DROP TRIGGER %I ON %s', name, relation::regclass)
            ELSE format('CREATE OR REPLACE TRIGGER %I AFTER %s ON %s %s(%s)', name, event, relation::regclass, action,
                CASE WHEN is_suspended THEN 'suspended' END) END
        FROM expected FULL JOIN existing USING (relation, name),
        LATERAL (SELECT CASE WHEN relation = ANY (shoal.list_partition_members(announced[1]::oid)) THEN announced[2] = 'disable'
            ELSE was_suspended END) s (is_suspended)
        WHERE CASE WHEN event IS NULL THEN pg_has_role((SELECT relowner FROM pg_class WHERE oid = relation), 'USAGE')
            ELSE tgenabled IS DISTINCT FROM 'O' OR is_suspended <> was_suspended END
    LOOP
        EXECUTE statement;
    END LOOP;
    PERFORM set_config('shoal.all_triggers', '', true);
END $$;

-- Precedes DISABLE TRIGGER ALL and ENABLE TRIGGER ALL, which find no system trigger for a placeholder.
CREATE OR REPLACE FUNCTION shoal.suspend_placeholder_triggers(relation regclass, suspended bool) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    foreign_key name := (SELECT min(name) FROM shoal.list_member_foreign_keys(relation) WHERE is_placeholder);
BEGIN
    IF foreign_key IS NULL THEN
        RETURN;
    ELSIF NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) THEN
        RAISE insufficient_privilege USING MESSAGE = format('permission denied: foreign key "%s" has a system trigger', foreign_key);
    END IF;
    PERFORM set_config('shoal.all_triggers', concat(relation::oid, CASE WHEN suspended THEN ' disable' ELSE ' enable' END), true);
    PERFORM shoal.reconcile_foreign_key_triggers(shoal.list_partition_members(relation));
END $$;

-- These tables, and both sides of the global foreign keys that they have or, by the tracked definitions, had; with partitions.
CREATE OR REPLACE FUNCTION shoal.list_foreign_key_partners(tables oid[]) RETURNS oid[]
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(
        SELECT unnest(tables)
        UNION
        SELECT unnest(shoal.list_partition_members(partner)) FROM (
            SELECT unnest(ARRAY[child_oid, parent_oid, CASE WHEN is_placeholder THEN coalesce(pg_partition_root(child_oid)::oid, child_oid) ELSE child_oid END])
            FROM (SELECT DISTINCT unnest(tables)) t (relation), shoal.list_member_foreign_keys(relation)
            UNION
            SELECT t.tgrelid FROM pg_depend d JOIN pg_trigger t ON (t.tableoid, t.oid) = (d.classid, d.objid)
            WHERE (d.refclassid, d.refobjid) = ('pg_proc'::regclass, 'shoal.truncate_referencing_tables'::regproc)
                AND (SELECT signature FROM shoal.tracked_object WHERE class = 'pg_class'::regclass AND object = t.tgrelid)
                    && ARRAY(SELECT 'referenced by ' || unnest(shoal.list_partition_members(relation)) FROM unnest(tables) relation)) p (partner));
END $$;

-- Refuses a foreign key that this transaction has added, and that needs triggers on a table of another role.
CREATE OR REPLACE FUNCTION shoal.require_foreign_key_owner(other_table oid) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shoal.refuse(format('foreign key "%s" crosses shards, and so needs triggers on table %s of another role', f.name, other_table::regclass),
        'Run the statement as a member of the owners of both tables.')
    FROM shoal.list_global_foreign_keys(other_table) f
    WHERE (shoal.is_distributed(other_table) OR NOT has_table_privilege(other_table, 'TRIGGER'))
        AND shoal.is_own_xid((SELECT xmin FROM pg_constraint WHERE oid = f.constraint_oid))
        AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = other_table AND tgname = 'shoal_capture_key_delete');
END $$;

-- Runs as the caller after a statement that touched these relations, before it is recorded. Returns the other tables whose
-- entries it may have changed. Generated functions name roles, so after a change of roles that may be any.
CREATE OR REPLACE FUNCTION shoal.prepare_foreign_keys(relations oid[], changed_roles bool) RETURNS shoal.object_address[]
LANGUAGE plpgsql AS $$
DECLARE
    tables oid[] := ARRAY(
        SELECT relation FROM unnest(relations) relation
        WHERE coalesce((SELECT relkind IN ('r', 'p') FROM pg_class WHERE oid = relation), true)
        UNION SELECT unnest(ARRAY[child_oid, parent_oid]) FROM shoal.global_foreign_key WHERE changed_roles);
BEGIN
    IF cardinality(tables) = 0 THEN
        RETURN '{}';
    END IF;
    PERFORM shoal.drop_copied_placeholders(tables);
    PERFORM shoal.create_foreign_key_placeholders(tables);
    tables := shoal.list_foreign_key_partners(tables);
    PERFORM shoal.require_foreign_key_owner(oid) FROM pg_class WHERE oid = ANY (tables) AND NOT pg_has_role(relowner, 'USAGE');
    PERFORM shoal.reconcile_foreign_key_triggers(tables);
    RETURN ARRAY(SELECT ('pg_class'::regclass, relation)::shoal.object_address FROM unnest(tables) relation
        WHERE relation <> ALL (relations));
END $$;

-- The statement for one call of process_foreign_key, and whether its table belongs to the owner of these functions.
CREATE OR REPLACE FUNCTION shoal.build_coordinator_step(
    operation "char", search bool, relation oid, foreign_key text, OUT statement text, OUT returns_rows bool, OUT same_owner bool,
    OUT privileges text[])
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    f shoal.global_foreign_key := (SELECT g FROM shoal.list_global_foreign_keys(relation) g
        WHERE consumer = foreign_key AND relation IN (child_oid, parent_oid));
    name text := relation::regclass;
BEGIN
    IF f.consumer IS NULL THEN
        RAISE undefined_object USING MESSAGE = format('table %s has no foreign key %s', name, foreign_key);
    END IF;
    returns_rows := search IS NOT FALSE OR f.parent_oid = relation;
    privileges := ARRAY['SELECT', CASE WHEN NOT returns_rows AND operation = 'D' AND f.on_delete = 'c' THEN 'DELETE' ELSE 'UPDATE' END];
    statement := CASE WHEN f.parent_oid = relation THEN shoal.build_parent_lock(f, name)
            WHEN search IS NULL THEN shoal.build_concurrent_child_probe(f, name)
            WHEN search THEN shoal.build_child_probe(f, operation::text, name)
            WHEN operation IN ('D', 'U') THEN shoal.build_child_action(f, operation::text, name) END;
    statement := replace(statement, 'pg_catalog.unnest($3)', format('pg_catalog.unnest(CASE WHEN %s THEN $3 END)', shoal.build_foreign_key_authorization(f)));
    same_owner := (SELECT count(DISTINCT relowner) = 1 FROM pg_class WHERE oid IN (relation, 'shoal.captured_change'::regclass));
END $$;

-- The next three keep the caller's search_path for the triggers that an action fires.
CREATE OR REPLACE FUNCTION shoal.process_foreign_key_as_invoker(
    operation "char", search bool, payloads bytea[], signatures bytea[], relation oid, foreign_key text)
RETURNS TABLE (ordinal int, row_hash int)
LANGUAGE plpgsql SET array_nulls = on AS $$
DECLARE
    step record := shoal.build_coordinator_step(operation, search, relation, foreign_key);
BEGIN
    IF pg_catalog.row_security_active(relation) THEN
        PERFORM shoal.refuse(pg_catalog.format('row security hides rows of %s from a foreign key that crosses shards', relation::pg_catalog.regclass),
            'Give the table to the owner of the database, or distribute it.');
    ELSIF NOT (SELECT pg_catalog.bool_and(CASE WHEN privilege OPERATOR(pg_catalog.=) 'DELETE' THEN pg_catalog.has_table_privilege(relation, privilege)
        ELSE pg_catalog.has_any_column_privilege(relation, privilege) END) FROM pg_catalog.unnest(step.privileges) privilege) THEN
        PERFORM shoal.refuse(pg_catalog.format('a foreign key that crosses shards needs the privileges %s on %s, which another role than the database''s owner owns',
            step.privileges, relation::pg_catalog.regclass), 'Grant them, or give the table to the owner of the database.');
    ELSIF step.returns_rows THEN
        RETURN QUERY EXECUTE step.statement USING operation, search, payloads, signatures;
    ELSE
        EXECUTE step.statement USING operation, search, payloads, signatures;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION shoal.process_foreign_key_as_owner(
    operation "char", search bool, payloads bytea[], signatures bytea[], relation oid, foreign_key text)
RETURNS TABLE (ordinal int, row_hash int)
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    IF NOT (shoal.build_coordinator_step(operation, search, relation, foreign_key)).same_owner THEN
        RAISE insufficient_privilege USING MESSAGE = pg_catalog.format('table %s has another owner', relation::pg_catalog.regclass);
    END IF;
    RETURN QUERY SELECT * FROM shoal.process_foreign_key_as_invoker(operation, search, payloads, signatures, relation, foreign_key);
END $$;

-- As the functions of list_foreign_key_routines. Only the database's owner can lend its privileges here, and only for its own tables.
CREATE OR REPLACE FUNCTION shoal.process_foreign_key(
    operation "char", search bool, payloads bytea[], signatures bytea[], relation oid, foreign_key text)
RETURNS TABLE (ordinal int, row_hash int)
LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT pg_catalog.count(DISTINCT relowner) = 1 FROM pg_catalog.pg_class WHERE oid IN (relation, 'shoal.captured_change'::pg_catalog.regclass)) THEN
        RETURN QUERY SELECT * FROM shoal.process_foreign_key_as_owner(operation, search, payloads, signatures, relation, foreign_key);
    ELSE
        RETURN QUERY SELECT * FROM shoal.process_foreign_key_as_invoker(operation, search, payloads, signatures, relation, foreign_key);
    END IF;
END $$;
