-- The functions and triggers that enforce global constraints on each shard, as dependent objects of its table. They run
-- with the privileges of the table's owner, as PostgreSQL's own enforcement does.

-- Turns generated SQL into a DdlTemplate. The SQL spells a placeholder @shoal_it@, since it may contain braces.
CREATE OR REPLACE FUNCTION shoal.to_template(statement text) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN regexp_replace(replace(statement, '{', '{{'), '@shoal_(it|schema|hash_range)@', '{\1}', 'g');

-- The function is created anew when its text, its table's name or extra_version changes.
CREATE OR REPLACE FUNCTION shoal.build_routine_dependent(
    shell pg_class, name text, signature text, body text, triggers text DEFAULT NULL, extra_version text DEFAULT NULL)
RETURNS jsonb
LANGUAGE sql STABLE
RETURN (SELECT jsonb_build_object('owning_key', shell.oid, 'phase', 'BEHAVIOR', 'key', 'routine:' || name, 'version', digest,
        'apply', shoal.to_template(format(
            'CREATE FUNCTION %1$s %2$s LANGUAGE plpgsql SECURITY DEFINER %7$s AS %3$s%4$s%3$s;'
                ' %5$s; ALTER FUNCTION %1$s OWNER TO %6$s',
            '@shoal_schema@.' || name, signature, '$shoal_' || left(body_digest, 16) || '$', E'\n#variable_conflict use_column' || body,
            CASE WHEN triggers IS NULL THEN format('GRANT EXECUTE ON FUNCTION @shoal_schema@.%s TO PUBLIC', name)
                ELSE format('%s; REVOKE ALL ON FUNCTION @shoal_schema@.%s FROM PUBLIC', triggers, name) END,
            shell.relowner::regrole, CASE WHEN name !~ '_locate$' THEN 'SET jit = off SET array_nulls = on' END)),
        'undo', format('DROP FUNCTION IF EXISTS {schema}.%s CASCADE', name))
    FROM encode(sha256(convert_to(concat(shoal.qualified(shell.relnamespace, shell.relname), body), 'UTF8')), 'hex') body_digest,
        encode(sha256(convert_to(concat(body_digest, signature, triggers, shell.relowner::regrole, extra_version), 'UTF8')), 'hex') digest);

-- The numbers that some columns of a table have in one of its partitions.
CREATE OR REPLACE FUNCTION shoal.map_column_numbers(relation oid, columns int2[], partition_oid oid) RETURNS int2[]
LANGUAGE sql STABLE
RETURN ARRAY(SELECT p.attnum FROM unnest(columns) WITH ORDINALITY u (number, n)
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (relation, number)
    JOIN pg_attribute p ON (p.attrelid, p.attname) = (partition_oid, a.attname) ORDER BY n);

-- Makes a PL/pgSQL statement run only when PostgreSQL's own trigger for that event of a foreign key would fire.
CREATE OR REPLACE FUNCTION shoal.build_if_trigger_fires(f shoal.global_foreign_key, relation oid, on_parent bool, event text, statement text)
RETURNS text
LANGUAGE sql STABLE
RETURN format('IF %s THEN %s; END IF', CASE shoal.get_foreign_key_trigger_state(f, relation, on_parent, event)
    WHEN 'D' THEN 'false' WHEN 'A' THEN 'true' WHEN 'R' THEN 'current_setting(''session_replication_role'') = ''replica'''
    ELSE 'current_setting(''session_replication_role'') <> ''replica''' END, statement);

-- What the triggers of one table run. Statement triggers with transition tables are cheapest for many rows, but they fire
-- only on the table that a statement names, and cannot skip an UPDATE of other columns.
CREATE OR REPLACE FUNCTION shoal.list_capture_statements(shell pg_class, foreign_keys shoal.global_foreign_key[])
RETURNS TABLE (event text, row_level bool, statement text, columns int2[])
LANGUAGE plpgsql STABLE AS $$
DECLARE
    ancestors oid[] := ARRAY(SELECT shell.oid UNION SELECT pg_partition_ancestors(shell.oid));
    new_source text := CASE WHEN shell.relispartition THEN '(SELECT NEW.*)' ELSE 'new_rows' END;
    old_source text := CASE WHEN shell.relispartition THEN '(SELECT OLD.*)' ELSE 'old_rows' END;
    if_changed CONSTANT text := 'IF %s THEN %s; END IF';
    k shoal.global_key;
    f shoal.global_foreign_key;
    parent pg_class;
    nearby_parent text;
    in_own_shard text;
    key_columns int2[];
BEGIN
    FOR k IN SELECT * FROM shoal.global_key WHERE table_oid = shell.oid ORDER BY index_oid LOOP
        RETURN QUERY VALUES
            ('INSERT', shell.relispartition, shoal.build_inserted_key_capture(k, new_source, shell.relispartition), NULL::int2[]),
            ('DELETE', shell.relispartition, shoal.build_key_capture(k, '-', old_source, shell.relispartition), NULL),
            ('UPDATE', true, format(if_changed, shoal.build_change_condition(shell.oid, k.input_columns, 'OLD', 'NEW'),
                shoal.build_key_capture(k, '-', '(SELECT OLD.*)', true) || '; ' || shoal.build_key_capture(k, '+', '(SELECT NEW.*)', true)),
                k.input_columns),
            ('TRUNCATE', false, format('TRUNCATE @shoal_schema@.%s; INSERT INTO shoal.captured_change (consumer, operation) VALUES (%L, ''X'')',
                k.lookup_name, k.consumer), NULL);
    END LOOP;
    FOREACH f IN ARRAY foreign_keys LOOP
        parent := (SELECT c FROM pg_class c WHERE oid = f.parent_oid);
        IF f.child_oid = ANY (ancestors) AND shell.relkind = 'r' THEN
            nearby_parent := CASE WHEN (f.parent_colocation, parent.relnamespace, parent.relowner)
                = (f.child_colocation, shell.relnamespace, shell.relowner) THEN '@shoal_schema@.' || quote_ident(parent.relname) END;
            key_columns := shoal.map_column_numbers(f.child_oid, f.child_columns, shell.oid);
            RETURN QUERY VALUES
                ('INSERT', shell.relispartition, shoal.build_if_trigger_fires(f, shell.oid, false, 'INSERT',
                    shoal.build_child_capture(f, 'C', new_source, shell.relispartition, nearby_parent)), NULL::int2[]),
                ('UPDATE', true, shoal.build_if_trigger_fires(f, shell.oid, false, 'UPDATE',
                    format(if_changed, shoal.build_change_condition(shell.oid, key_columns, 'OLD', 'NEW'),
                        shoal.build_child_capture(f, 'C', '(SELECT NEW.*)', true, nearby_parent))), key_columns);
        END IF;
        CONTINUE WHEN f.parent_oid <> ALL (ancestors) OR (parent.relispartition AND shell.relkind = 'p');
        -- A row that changes shards is updated in place and then deleted, which is no deletion of its key.
        in_own_shard := shoal.build_distribution_hash(f.parent_oid, f.parent_distribution_column, 'old_row.') || ' <@ @shoal_hash_range@';
        RETURN QUERY VALUES
            ('DELETE', parent.relispartition, shoal.build_if_trigger_fires(f, shell.oid, true, 'DELETE', shoal.build_parent_capture(f, 'D',
                CASE WHEN parent.relispartition THEN '(SELECT OLD.*)' ELSE 'old_rows' END || ' old_row WHERE ' || in_own_shard,
                parent.relispartition)), NULL::int2[]);
        IF parent.relkind = 'r' OR parent.relispartition THEN
            RETURN QUERY VALUES ('UPDATE', true, shoal.build_if_trigger_fires(f, shell.oid, true, 'UPDATE',
                shoal.build_parent_capture(f, 'U', '(SELECT OLD.*) old_row, (SELECT NEW.*) new_row WHERE true', true)),
                shoal.map_column_numbers(f.parent_oid, f.parent_columns, shell.oid));
        ELSE
            RETURN QUERY VALUES ('UPDATE', false, shoal.build_if_trigger_fires(f, shell.oid, true, 'UPDATE',
                'PERFORM shoal.refuse_merge_across_partitions(TG_RELID); '
                || shoal.build_parent_capture(f, 'U', shoal.build_updated_row_pairs(f.parent_oid, f.parent_columns), false)), NULL::int2[]);
        END IF;
    END LOOP;
END $$;

-- The triggers' WHEN clause blocks ALTER COLUMN TYPE, so the version changes with the columns, indexes and constraints.
CREATE OR REPLACE FUNCTION shoal.list_capture_dependents(shell pg_class, foreign_keys shoal.global_foreign_key[]) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    function_name text := 'shoal_capture_' || shoal.digest_names(shell.relname);
BEGIN
    RETURN QUERY
    WITH captured AS MATERIALIZED (SELECT * FROM shoal.list_capture_statements(shell, foreign_keys) WITH ORDINALITY),
    compared AS (SELECT ARRAY(SELECT DISTINCT unnest(columns) FROM captured ORDER BY 1) AS columns),
    grouped AS (
        SELECT event, CASE WHEN row_level THEN 'ROW' ELSE 'STATEMENT' END AS level,
            lower(format('shoal_capture_%s_%s', event, CASE WHEN row_level THEN 'row' ELSE 'statement' END)) AS trigger_name,
            string_agg(statement, E';\n' ORDER BY ordinality) AS statements
        FROM captured GROUP BY event, row_level)
    SELECT shoal.build_routine_dependent(shell, function_name,
        '() RETURNS trigger SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on',
        E'\nBEGIN\n' || string_agg(format(E'IF TG_NAME = %L THEN\n%s;\nRETURN NULL;\nEND IF;\n', trigger_name, statements),
            '' ORDER BY event <> 'INSERT', trigger_name) || 'END ',
        string_agg(format('CREATE TRIGGER %1$s AFTER %2$s ON @shoal_it@ %3$s FOR EACH %4$s %5$s EXECUTE FUNCTION @shoal_schema@.%6$s();'
                ' ALTER TABLE ONLY @shoal_it@ ENABLE ALWAYS TRIGGER %1$s', trigger_name, event,
            CASE WHEN level = 'STATEMENT' THEN CASE event WHEN 'INSERT' THEN 'REFERENCING NEW TABLE new_rows'
                WHEN 'DELETE' THEN 'REFERENCING OLD TABLE old_rows'
                WHEN 'UPDATE' THEN 'REFERENCING OLD TABLE old_rows NEW TABLE new_rows' END END,
            level,
            CASE WHEN (event, level) = ('UPDATE', 'ROW') THEN
                format('WHEN (%s)', shoal.build_change_condition(shell.oid, compared.columns, 'OLD', 'NEW')) END,
            function_name), '; ' ORDER BY trigger_name),
        concat(
            ARRAY(SELECT (atttypid, atttypmod, attcollation) FROM pg_attribute
                WHERE attrelid = shell.oid AND attnum = ANY (compared.columns) ORDER BY attnum),
            ARRAY(SELECT index_oid FROM shoal.global_key WHERE table_oid = shell.oid ORDER BY 1),
            CASE WHEN cardinality(compared.columns) > 0 THEN
                ARRAY(SELECT constraint_oid FROM unnest(foreign_keys) WHERE NOT is_placeholder ORDER BY 1) END))
    FROM grouped, compared GROUP BY compared.columns;
END $$;

-- Both functions of a foreign key take (operation, search, payloads, signatures), and return (ordinal, row_hash).
-- With search, the parent's reads the lookup table instead of locking rows, and the child's finds rows instead of applying
-- the action; with NULL it finds concurrent rows. The child's keeps the caller's search_path for the triggers that the action fires.
CREATE OR REPLACE FUNCTION shoal.list_foreign_key_routines(f shoal.global_foreign_key, relation oid) RETURNS SETOF jsonb
LANGUAGE sql STABLE AS $$
    SELECT shoal.build_routine_dependent(c, f.routine_name || '_parent',
        '("char", bool, bytea[], bytea[]) RETURNS TABLE (entry_ordinal int, entry_row_hash int) SET search_path = pg_catalog, pg_temp'
            ' SET enable_seqscan = off SET plan_cache_mode = force_generic_plan SET row_security = off',
        format(E'\nDECLARE authorized bool := %s;\nBEGIN\n%sRETURN QUERY %s;\nEND ', shoal.build_foreign_key_authorization(f),
            (SELECT format(E'IF $2 THEN RETURN QUERY %s; RETURN; END IF;\n', shoal.build_parent_lookup(f, '@shoal_schema@.' || lookup_name))
                FROM shoal.global_key WHERE index_oid = f.index_oid),
            shoal.build_parent_lock(f, '@shoal_it@')))
    FROM pg_class c WHERE c.oid = f.parent_oid AND c.oid = relation
    UNION ALL
    SELECT shoal.build_routine_dependent(c, f.routine_name || '_child',
        '("char", bool, bytea[], bytea[]) RETURNS TABLE (entry_ordinal int, entry_row_hash int)',
        format($body$
DECLARE authorized pg_catalog.bool := %s;
BEGIN
    IF pg_catalog.row_security_active(pg_catalog.pg_typeof(NULL::@shoal_it@)::pg_catalog.text) THEN
        PERFORM shoal.refuse('row security hides rows from a foreign key that crosses shards', 'Give the owner of the table BYPASSRLS.');
    ELSIF $2 IS NULL THEN RETURN QUERY %s;
    ELSIF $1 OPERATOR(pg_catalog.=) 'M' THEN RETURN QUERY %s;
    ELSIF $2 THEN RETURN QUERY %s;
    ELSIF $1 OPERATOR(pg_catalog.=) 'D' THEN %s;
    ELSIF $1 OPERATOR(pg_catalog.=) 'U' THEN %s;
    END IF;
END $body$, shoal.build_foreign_key_authorization(f), shoal.build_concurrent_child_probe(f, '@shoal_it@'),
            shoal.build_child_probe(f, 'M', '@shoal_it@'),
            shoal.build_child_probe(f, 'C', '@shoal_it@'), coalesce(shoal.build_child_action(f, 'D', '@shoal_it@'), 'NULL'),
            coalesce(shoal.build_child_action(f, 'U', '@shoal_it@'), 'NULL')))
    FROM pg_class c WHERE c.oid = f.child_oid AND c.oid = relation
$$;

-- The entries that global constraints add to those of a distributed table.
CREATE OR REPLACE FUNCTION shoal.describe_global_constraints(relation oid) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    shell pg_class := (SELECT c FROM pg_class c WHERE oid = relation);
    keys shoal.global_key[] := ARRAY(SELECT k FROM shoal.global_key k WHERE table_oid = relation ORDER BY index_oid);
    foreign_keys shoal.global_foreign_key[] := ARRAY(SELECT f FROM shoal.list_global_foreign_keys(relation) f ORDER BY name, consumer);
BEGIN
    IF cardinality(keys) + cardinality(foreign_keys) = 0 THEN
        RETURN;
    END IF;
    RETURN QUERY SELECT shoal.describe_lookup_table(k) FROM unnest(keys) k;
    RETURN QUERY
    SELECT shoal.build_routine_dependent(shell, k.lookup_name || r.suffix, r.signature || ' SET search_path = pg_catalog, pg_temp'
        ' SET enable_seqscan = off SET plan_cache_mode = force_generic_plan', r.body)
    FROM unnest(keys) k, LATERAL (VALUES
        ('_apply', '("char", bytea[], bytea[]) RETURNS void', CASE k.timing
            WHEN 'n' THEN shoal.build_lookup_maintenance(k, '@shoal_schema@.' || k.lookup_name)
            ELSE shoal.build_deferrable_lookup_maintenance(k, '@shoal_schema@.' || k.lookup_name) END),
        ('_find', '(bytea[]) RETURNS TABLE (entry_ordinal int, entry_row_hash int) STABLE',
            shoal.build_lookup_search(k, '@shoal_schema@.' || k.lookup_name, '@shoal_it@'))) r (suffix, signature, body);
    RETURN QUERY
    SELECT shoal.build_routine_dependent(shell, k.lookup_name || '_locate',
        (SELECT format('(text%s) RETURNS bigint STABLE', repeat(', text', indnkeyatts - 1)) FROM pg_index WHERE indexrelid = k.index_oid), body)
    FROM unnest(keys) k, shoal.build_lookup_locator(k, '@shoal_schema@.' || k.lookup_name, '@shoal_it@') body WHERE body IS NOT NULL;
    RETURN QUERY SELECT shoal.list_foreign_key_routines(f, relation) FROM unnest(foreign_keys) f;
    RETURN QUERY SELECT shoal.list_capture_dependents(shell, foreign_keys);
    RETURN QUERY SELECT shoal.list_validation_facts(f, relation) FROM unnest(foreign_keys) f;
END $$;

-- Dependents without a statement, from whose difference ConstraintBackfill.java learns which rows to validate. They belong
-- to the child if that is distributed, and else to the parent.
CREATE OR REPLACE FUNCTION shoal.list_validation_facts(f shoal.global_foreign_key, relation oid) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF f.validated AND relation = (CASE WHEN f.child_colocation IS NULL THEN f.parent_oid ELSE f.child_oid END) THEN
        RETURN QUERY
        SELECT jsonb_build_object('owning_key', relation, 'phase', 'BEHAVIOR', 'name', f.consumer,
            'key', concat_ws(':', side, f.constraint_oid, c.oid), 'referenced', CASE side WHEN 'referencing' THEN c.oid END)
        FROM (VALUES ('referencing', f.child_oid), ('referenced', f.parent_oid)) s (side, root),
            unnest(shoal.list_partition_members(root)) member, pg_class c
        WHERE c.oid = member AND c.relkind = 'r';
    END IF;
END $$;

-- Changes with whatever the entries of a table say about the other sides of its global foreign keys. NULL if it has none.
CREATE OR REPLACE FUNCTION shoal.get_foreign_key_version(relation oid) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        SELECT sum(hashtextextended(concat(f, f.child_oid::regclass, f.parent_oid::regclass, f.index_oid::regclass,
            shoal.build_foreign_key_authorization(f), ARRAY(SELECT c FROM shoal.list_foreign_key_columns(f) c),
            ARRAY(SELECT shoal.list_validation_facts(f, relation))), 0))
        FROM shoal.list_global_foreign_keys(relation) f);
END $$;

-- Queues the existing rows of one table for a new key (given by its lookup table) or foreign key. For shards it is a DdlTemplate.
CREATE OR REPLACE FUNCTION shoal.build_backfill(name_or_consumer text, relation oid, on_coordinator bool) RETURNS text
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3
SET standard_conforming_strings = on SET jit = off
AS $$
DECLARE
    statement text := coalesce(
        (SELECT format('INSERT INTO shoal.captured_change (consumer, operation) VALUES (%L, ''X''); %s', consumer,
                shoal.build_key_capture(k, 'B', '@shoal_it@', false))
            FROM shoal.global_key k WHERE table_oid = relation AND lookup_name = name_or_consumer),
        (SELECT shoal.build_child_capture(f, 'V', '@shoal_it@', false, NULL)
            FROM shoal.list_global_foreign_keys(relation) f WHERE consumer = name_or_consumer));
BEGIN
    IF EXISTS (SELECT FROM shoal.global_key WHERE table_oid = relation AND lookup_name = name_or_consumer AND name ^@ 'shoal_building_') THEN
        -- ConcurrentLookupFiller.java follows.
        RETURN 'SELECT';
    END IF;
    IF current_setting('transaction_isolation') NOT LIKE 'read %' AND (SELECT age(xmin) > 0 FROM pg_type WHERE typrelid = relation) THEN
        PERFORM shoal.refuse(format('the rows of %s cannot be checked across shards under a snapshot that may miss some', relation::regclass),
            'Run the statement in a READ COMMITTED transaction.');
    END IF;
    IF on_coordinator THEN
        RETURN replace(statement, '@shoal_it@', relation::regclass::text);
    END IF;
    RETURN shoal.to_template(CASE WHEN (SELECT relforcerowsecurity FROM pg_class WHERE oid = relation) THEN
        format('ALTER TABLE @shoal_it@ NO FORCE ROW LEVEL SECURITY; %s; ALTER TABLE @shoal_it@ FORCE ROW LEVEL SECURITY', statement)
        ELSE statement END);
END $$;
