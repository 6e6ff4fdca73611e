-- A copy of a reference table gets rows that the coordinator has already checked and run triggers for, so it has no
-- CHECK constraints, foreign keys or triggers of the user's.

CREATE OR REPLACE FUNCTION shoal.list_column_dependents(table_oid oid) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    storage_names constant jsonb := '{"p": "PLAIN", "e": "EXTERNAL", "m": "MAIN", "x": "EXTENDED"}';
BEGIN
    RETURN QUERY
    SELECT jsonb_build_object('owning_key', attrelid, 'phase', 'COLUMN', 'scope', f.scope, 'key', f.key || ':' || attnum,
        'apply', CASE WHEN f.apply IS NOT NULL THEN shoal.template('ALTER TABLE %s {it} ALTER %I %s', f.reach, attname, f.apply) END,
        'undo', CASE WHEN f.undo IS NOT NULL THEN shoal.template('ALTER TABLE %s {it} ALTER %I %s', f.reach, attname, f.undo) END)
    FROM pg_attribute a
    JOIN pg_type t ON t.oid = atttypid
    LEFT JOIN pg_attrdef d ON adrelid = attrelid AND adnum = attnum
    CROSS JOIN LATERAL (
        SELECT 'default:' || d.oid, 'EXISTING', 'ONLY', 'SET DEFAULT ' || pg_get_expr(adbin, 0), 'DROP DEFAULT'
            WHERE d.oid IS NOT NULL AND attgenerated = '' AND shoal.is_default_propagated(d.oid)
        UNION ALL SELECT 'stored', 'EXISTING', '', NULL, CASE attinhcount WHEN 0 THEN 'DROP EXPRESSION' END
            WHERE attgenerated = 's'
        UNION ALL SELECT 'statistics:' || attstattarget, 'ALWAYS', 'ONLY', 'SET STATISTICS ' || attstattarget,
            'SET STATISTICS -1' WHERE attstattarget >= 0
        UNION ALL SELECT 'storage:' || attstorage::text, 'ALWAYS', 'ONLY', 'SET STORAGE ' || (storage_names ->> attstorage::text),
            'SET STORAGE ' || (storage_names ->> typstorage::text) WHERE attstorage <> typstorage
        UNION ALL SELECT 'compression:' || attcompression::text, 'ALWAYS', 'ONLY',
            'SET COMPRESSION ' || CASE attcompression WHEN 'l' THEN 'lz4' ELSE 'pglz' END, 'SET COMPRESSION DEFAULT'
            WHERE attcompression <> ''
        UNION ALL SELECT 'option:' || option, 'ALWAYS', 'ONLY', format('SET (%s)', option),
            format('RESET (%s)', split_part(option, '=', 1)) FROM unnest(shoal.list_column_options(a)) option
    ) f (key, scope, reach, apply, undo)
    WHERE attrelid = table_oid AND attnum > 0 AND NOT attisdropped;

    -- SET EXPRESSION, from version 17, stores the expression anew even if it is the same, and recomputes the values.
    RETURN QUERY
    SELECT jsonb_build_object('owning_key', attrelid, 'phase', 'COLUMN', 'scope', 'EXISTING', 'key', 'expression:' || attnum,
        'version', d.oid,
        'revise', shoal.template('SELECT shoal.set_expression({it_text}, %L, %L)', attname, shoal.get_generation_expression(d)))
    FROM pg_attribute JOIN pg_attrdef d ON adrelid = attrelid AND adnum = attnum
    WHERE attrelid = table_oid AND attgenerated <> '' AND current_setting('server_version_num')::int >= 170000;

    -- A constraint that is NOT VALID is added after the rows.
    RETURN QUERY
    SELECT jsonb_build_object('owning_key', attrelid, 'key', 'not null:' || attnum, 'version', is_valid,
        'undo', shoal.template('ALTER TABLE {it} ALTER %I DROP NOT NULL', attname)) || CASE WHEN is_valid
        THEN jsonb_build_object('phase', 'COLUMN', 'scope', 'EXISTING',
            'apply', shoal.template('ALTER TABLE {it} ALTER %I SET NOT NULL', attname),
            'revise', shoal.template('SELECT shoal.validate_not_null({it_text}, %L)', attname))
        ELSE jsonb_build_object('phase', 'INDEX',
            'apply', shoal.template('ALTER TABLE {it} ADD NOT NULL %I NOT VALID', attname)) END
    FROM pg_attribute a, shoal.is_not_null(a) is_valid WHERE attrelid = table_oid AND attnum > 0 AND attnotnull;

    RETURN QUERY
    SELECT shoal.list_grant_dependents(attrelid::text, 'TABLE', attacl, '{}', 0, attnum, attname)
    FROM pg_attribute WHERE attrelid = table_oid AND attacl IS NOT NULL AND NOT attisdropped;
END $$;

-- A trigger that a partition inherits comes and goes with its parent's, but has a state of its own.
CREATE OR REPLACE FUNCTION shoal.list_trigger_dependents(table_oid oid, is_distributed bool) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    -- The FROM of a constraint trigger names another table and has no effect.
    RETURN QUERY
    SELECT f.entry
    FROM pg_trigger t, md5((to_jsonb(t) - '{tgname,tgenabled}'::text[])::text) version,
        pg_get_triggerdef(oid) definition,
        concat(' ON ', tgrelid::regclass, ' ', 'FROM ' || nullif(tgconstrrelid, 0)::regclass || ' ') marker,
        shoal.template('ALTER TABLE ONLY {it} %s TRIGGER %I', shoal.get_trigger_state_clause(tgenabled), tgname) set_state,
    LATERAL (
        SELECT jsonb_build_object('owning_key', tgrelid, 'phase', 'BEHAVIOR', 'key', 'trigger:' || t.oid, 'version', version,
            'name', tgname, 'rename', 'ALTER TRIGGER {old} ON {it} RENAME TO {new}',
            'apply', CASE WHEN tgfoid = 'shoal.run_on_shard'::regproc
                THEN shoal.template('SELECT shoal.create_shard_trigger(%L || {it_text} || %L, {it_text}, %L, %L, %L)',
                    shoal.text_before(definition, marker) || ' ON ',
                    ' ' || shoal.text_before(shoal.text_after(definition, marker), ' EXECUTE FUNCTION shoal.run_on_shard('),
                    (shoal.trigger_arguments(tgargs))[4], (shoal.trigger_arguments(tgargs))[5], (shoal.trigger_arguments(tgargs))[6])
                ELSE shoal.template('%s ON {it} %s', shoal.text_before(definition, marker),
                replace(shoal.text_after(definition, marker), 'FUNCTION ' || tgfoid::regproc || '(', 'FUNCTION ' || (
                    SELECT CASE prosrc WHEN 'moddatetime' THEN 'shoal.moddatetime' ELSE tgfoid::regproc::text END
                    FROM pg_proc WHERE oid = tgfoid) || '(')) END,
            'undo', shoal.template('DROP TRIGGER %I ON {it}', tgname))
        WHERE tgparentid = 0
        UNION ALL
        SELECT jsonb_build_object('owning_key', tgrelid, 'phase', 'BEHAVIOR', 'key', 'trigger state:' || t.oid,
            'part_of', 'trigger:' || t.oid, 'scope', CASE WHEN tgenabled = 'O' AND tgparentid = 0 THEN 'EXISTING' END,
            'version', version || tgenabled::text, 'apply', set_state, 'revise', set_state)) f (entry)
    WHERE is_distributed AND tgrelid = table_oid AND NOT tgisinternal
        AND CASE WHEN shoal.is_own_function(tgfoid) THEN tgname ~ '^shoal_(sketch|route)_' 
            ELSE tgtype & 1 = 1 AND NOT shoal.is_routed_trigger(t.oid) END;

    RETURN QUERY
    SELECT jsonb_build_object('owning_key', table_oid, 'phase', 'BEHAVIOR', 'key', 'internal triggers', 'version', version,
        'apply', statement, 'revise', statement, 'undo', 'SELECT shoal.set_internal_trigger_states({it_text}, ''{{}'')')
    FROM (
        SELECT jsonb_object_agg(concat(shoal.get_root_constraint_name(tgconstraint), ':', tgfoid), tgenabled)::text,
            string_agg(oid || tgenabled::text, ' ' ORDER BY oid)
        FROM pg_trigger WHERE tgrelid = table_oid AND tgisinternal AND tgenabled <> 'O') t (states, version),
        shoal.template('SELECT shoal.set_internal_trigger_states({it_text}, %L)', states) statement
    WHERE states IS NOT NULL;
END $$;

CREATE OR REPLACE FUNCTION shoal.list_table_dependents(table_oid oid, is_distributed bool) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT jsonb_build_object('owning_key', polrelid, 'phase', 'BEHAVIOR', 'key', 'policy:' || oid, 'version', md5(p::text),
        'apply', shoal.template('CREATE POLICY %I ON {it} AS %s FOR %s TO %s %s %s', polname,
            CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
            CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE'
                ELSE 'ALL' END,
            (SELECT string_agg(shoal.role_name(role), ', ') FROM unnest(polroles) role),
            'USING (' || pg_get_expr(polqual, polrelid) || ')', 'WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')'),
        'undo', shoal.template('DROP POLICY %I ON {it}', polname))
    FROM pg_policy p WHERE polrelid = table_oid;

    -- Statistics on a single expression take no list of kinds.
    RETURN QUERY
    SELECT jsonb_build_object('owning_key', stxrelid, 'phase', 'BEHAVIOR', 'key', 'statistics:' || oid,
        'version', coalesce(stxstattarget, -1),
        'apply', shoal.template('CREATE STATISTICS {schema}.%I %s ON %s FROM {it}; ', name, '(' || (
                SELECT string_agg(CASE kind WHEN 'd' THEN 'ndistinct' WHEN 'f' THEN 'dependencies' WHEN 'm' THEN 'mcv' END, ', ')
                FROM unnest(stxkind) kind) || ')', pg_get_statisticsobjdef_columns(oid)) || set_target,
        'revise', set_target, 'undo', shoal.template('DROP STATISTICS IF EXISTS {schema}.%I', name))
    FROM pg_statistic_ext, concat('shoal_statistics_', oid) name,
        shoal.template('ALTER STATISTICS IF EXISTS {schema}.%I SET STATISTICS %s', name, coalesce(stxstattarget, -1)::text) set_target
    WHERE stxrelid = table_oid AND stxname !~ '^shoal_shell';

    RETURN QUERY
    SELECT f.entry FROM pg_class c CROSS JOIN LATERAL (
        SELECT shoal.build_owner_dependent(c.oid::text, 'TABLE', relowner)
        UNION ALL
        SELECT shoal.list_grant_dependents(c.oid::text, 'TABLE', relacl, acldefault('r', relowner), relowner, 0, '')
        UNION ALL
        SELECT jsonb_build_object('owning_key', c.oid, 'phase', 'PARTITION', 'key', 'parent:' || inhparent,
            'version', md5(relpartbound::text), 'referenced', inhparent,
            'apply', shoal.template('ALTER TABLE {referenced} ATTACH PARTITION {it} %s', pg_get_expr(relpartbound, c.oid)),
            'undo', 'ALTER TABLE {referenced} DETACH PARTITION {it}')
        FROM pg_inherits WHERE inhrelid = c.oid AND relispartition
        UNION ALL
        SELECT jsonb_build_object('owning_key', c.oid, 'phase', 'BEHAVIOR', 'key', 'guard', 'apply',
            'CREATE TRIGGER shoal_copy BEFORE INSERT OR UPDATE OR DELETE ON {it} EXECUTE FUNCTION shoal.guard_copy()',
            'undo', 'DROP TRIGGER shoal_copy ON {it}')
        WHERE NOT is_distributed
        UNION ALL
        SELECT jsonb_build_object('owning_key', c.oid, 'phase', phase, 'key', apply,
            'apply', shoal.template('ALTER TABLE {it} %s', apply), 'undo', shoal.template('ALTER TABLE {it} %s', undo))
        FROM (
            SELECT 'COLUMN', 'SET UNLOGGED', 'SET LOGGED' WHERE relpersistence = 'u' AND relkind = 'r'
            UNION ALL SELECT 'COLUMN', format('SET ACCESS METHOD %I', amname), 'SET ACCESS METHOD heap'
                FROM pg_am WHERE oid = relam AND amname <> 'heap' AND shoal.is_on_workers(tableoid, oid)
            UNION ALL SELECT 'BEHAVIOR', 'ENABLE ROW LEVEL SECURITY', 'DISABLE ROW LEVEL SECURITY' WHERE relrowsecurity
            UNION ALL SELECT 'BEHAVIOR', 'FORCE ROW LEVEL SECURITY', 'NO FORCE ROW LEVEL SECURITY' WHERE relforcerowsecurity
            UNION ALL SELECT 'BEHAVIOR', 'REPLICA IDENTITY FULL', 'REPLICA IDENTITY DEFAULT' WHERE relreplident = 'f'
            UNION ALL SELECT 'COLUMN', format('SET (%I = %L)', option_name, option_value), format('RESET (%I)', option_name)
                FROM pg_options_to_table(reloptions)
            UNION ALL SELECT 'COLUMN', format('SET (toast.%I = %L)', option_name, option_value),
                format('RESET (toast.%I)', option_name)
                FROM pg_options_to_table((SELECT reloptions FROM pg_class WHERE oid = c.reltoastrelid))
        ) setting (phase, apply, undo)) f (entry)
    WHERE c.oid = table_oid;
END $$;
