-- The triggers that a distributed or reference table should have.
CREATE OR REPLACE FUNCTION shoal.list_expected_triggers(target regclass)
RETURNS TABLE (relation oid, name name, arguments text[], definition text)
LANGUAGE sql STABLE AS $$
    SELECT m.relation::oid, 'shoal_shell'::name, a.arguments,
        format('BEFORE INSERT OR TRUNCATE ON %s EXECUTE FUNCTION shoal.guard_shell_write(%L, %L, %L, ''rows on workers'')', VARIADIC
            m.relation::text || a.arguments)
    FROM shoal.managed_table m
    JOIN shoal.colocation c ON c.id = m.colocation_id
    JOIN pg_attribute k ON (k.attrelid, k.attnum) = (m.relation::oid, m.key_number),
    LATERAL (SELECT ARRAY[k.attname::text, c.shard_count::text, CASE WHEN c.shared THEN 'default' ELSE c.id::text END]) a (arguments)
    WHERE m.relation = target
    UNION ALL
    SELECT m.relation::oid, t.name, '{}', format(t.definition, m.relation)
    FROM shoal.managed_table m, (VALUES
        ('shoal_reference', 'BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %s EXECUTE FUNCTION shoal.guard_reference()'),
        ('shoal_capture_insert', 'AFTER INSERT ON %s REFERENCING NEW TABLE AS inserted EXECUTE FUNCTION shoal.capture()'),
        ('shoal_capture_change', 'AFTER UPDATE OR DELETE ON %s FOR EACH ROW EXECUTE FUNCTION shoal.capture()')
    ) t (name, definition)
    WHERE m.relation = target AND m.colocation_id IS NULL
$$;

CREATE OR REPLACE FUNCTION shoal.trigger_arguments(stored bytea) RETURNS text[]
LANGUAGE sql STABLE
RETURN ARRAY(
    SELECT convert_from(decode(argument[1], 'hex'), getdatabaseencoding())
    FROM regexp_matches(encode(stored, 'hex'), '((?:..)*?)00', 'g') argument);

-- A guard is_misplaced if it is in another schema than its table, or guards another table, from which LIKE copied it.
CREATE OR REPLACE FUNCTION shoal.list_guard_statistics(table_oid oid)
RETURNS TABLE (statistics text, owner oid, is_misplaced bool)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT shoal.qualified(stxnamespace, stxname), stxowner,
        stxnamespace <> (SELECT relnamespace FROM pg_class WHERE oid = table_oid) OR EXISTS (
            SELECT FROM pg_depend
            WHERE classid = s.tableoid AND objid = s.oid AND refclassid = 'pg_class'::regclass AND refobjid <> table_oid)
    FROM pg_statistic_ext s
    WHERE stxrelid = table_oid AND EXISTS (SELECT FROM pg_depend
        WHERE classid = s.tableoid AND objid = s.oid AND refclassid = 'pg_proc'::regclass
            AND refobjid = 'shoal.guard_shell'::regproc::oid);
END $$;

CREATE OR REPLACE FUNCTION shoal.drop_copied_guards(tables oid[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    statistics_name text;
BEGIN
    FOR statistics_name IN SELECT statistics FROM unnest(tables) t, shoal.list_guard_statistics(t) WHERE is_misplaced LOOP
        EXECUTE 'DROP STATISTICS ' || statistics_name;
    END LOOP;
END $$;

-- Makes a table plain again, so that rows can be put into it or taken out.
CREATE OR REPLACE FUNCTION shoal.unprotect(target regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT 'DROP STATISTICS ' || statistics FROM shoal.list_guard_statistics(target)
        UNION ALL
        SELECT format('DROP TRIGGER %I ON %s', tgname, target) FROM pg_trigger
        WHERE tgrelid = target AND tgname ~ '^shoal_(shell|reference|capture_)' AND shoal.is_own_function(tgfoid)
    LOOP
        EXECUTE statement;
    END LOOP;
END $$;

-- Puts back any guard of these tables that a statement has dropped, disabled or outdated. Returns whether there was one.
DROP FUNCTION IF EXISTS shoal.protect(oid[]);
CREATE OR REPLACE FUNCTION shoal.protect(tables oid[]) RETURNS bool
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
DECLARE
    statement text;
BEGIN
    PERFORM shoal.guard_dump();
    PERFORM shoal.drop_copied_guards(tables);
    FOR statement IN
        SELECT CASE WHEN g.statistics IS NULL THEN format(
                'CREATE STATISTICS %1$s ON (shoal.guard_shell(%2$L)) FROM %2$s; ALTER STATISTICS %1$s OWNER TO %3$s',
                shoal.qualified(c.relnamespace, ('shoal_shell_' || right(gen_random_uuid()::text, 12))::name),
                c.oid::regclass, c.relowner::regrole)
            ELSE format('ALTER STATISTICS %s OWNER TO %s', g.statistics, c.relowner::regrole) END
        FROM pg_class c LEFT JOIN LATERAL shoal.list_guard_statistics(c.oid) g ON true
        WHERE c.oid = ANY (tables) AND shoal.is_distributed(c.oid) AND g.owner IS DISTINCT FROM c.relowner
        UNION ALL
        SELECT format('CREATE OR REPLACE TRIGGER %1$I %2$s; ALTER TABLE %3$s ENABLE ALWAYS TRIGGER %1$I',
            e.name, e.definition, e.relation::regclass)
        FROM unnest(tables) table_oid, shoal.list_expected_triggers(table_oid) e
        WHERE NOT EXISTS (SELECT FROM pg_trigger t WHERE t.tgrelid = e.relation AND t.tgname = e.name AND t.tgenabled = 'A'
            AND shoal.is_own_function(t.tgfoid) AND (shoal.trigger_arguments(t.tgargs))[:3] = e.arguments)
    LOOP
        EXECUTE statement;
    END LOOP;
    RETURN FOUND;
END $$;
