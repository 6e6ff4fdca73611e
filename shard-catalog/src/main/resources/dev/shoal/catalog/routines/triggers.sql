-- A routed trigger is one that the router fires. A companion trigger shoal_route_* with the same events and condition queues
-- each firing. The routed trigger itself is not created on shards, and where it could fire on the coordinator its condition is
-- wrapped in shoal.fired_by_router.

-- A row trigger that stays in its shard group has a companion too, of function shoal.run_on_shard, which carries the body that
-- its shards run. It counts as routed only with or_on_shards.
CREATE OR REPLACE FUNCTION shoal.is_routed_trigger(trigger_oid oid, or_on_shards bool DEFAULT true) RETURNS bool
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT EXISTS (
        SELECT FROM pg_trigger t JOIN pg_trigger companion ON companion.tgrelid = t.tgrelid
        WHERE t.oid = trigger_oid AND companion.tgfoid IN ('shoal.capture_trigger_event'::regproc, 'shoal.run_on_shard'::regproc)
            AND (or_on_shards OR companion.tgfoid = 'shoal.capture_trigger_event'::regproc)
            AND (shoal.trigger_arguments(companion.tgargs))[3] = t.tgname)
$$;

-- A trigger's definition as the user wrote it, from the one that pg_get_triggerdef gives.
CREATE OR REPLACE FUNCTION shoal.unwrap_trigger_definition(definition text) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN regexp_replace(
    regexp_replace(definition, ' WHEN \((?:shoal\.)?fired_by_router\(true\)\)(?= EXECUTE FUNCTION )', ''),
    ' WHEN \((?:shoal\.)?fired_by_router\((.*)\)\)(?= EXECUTE FUNCTION )', ' WHEN (\1)');

CREATE OR REPLACE FUNCTION shoal.pg_get_triggerdef(trigger_oid oid, pretty bool DEFAULT false) RETURNS text
LANGUAGE sql STABLE
RETURN replace(shoal.unwrap_trigger_definition(pg_catalog.pg_get_triggerdef(trigger_oid, pretty)), ', ''rows on workers'')', ')');

-- Cuts a trigger's definition into "BEFORE INSERT OR UPDATE OF a", all up to its WHEN clause, its condition, and its call.
CREATE OR REPLACE FUNCTION shoal.split_trigger_definition(
    t pg_trigger, OUT events text, OUT head text, OUT condition text, OUT function_call text)
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3
SET standard_conforming_strings = on SET quote_all_identifiers = off
AS $$
DECLARE
    definition text := pg_get_triggerdef(t.oid);
    level text := CASE t.tgtype & 1 WHEN 1 THEN ' FOR EACH ROW' ELSE ' FOR EACH STATEMENT' END;
    clause text;
BEGIN
    function_call := format(' EXECUTE FUNCTION %s(%s)', regexp_replace(t.tgfoid::regprocedure::text, '\(\)$', ''),
        (SELECT string_agg('''' || replace(argument, '''', '''''') || '''', ', ') FROM unnest(shoal.trigger_arguments(t.tgargs)) argument));
    -- Quoted identifiers are skipped, since they may contain any of the key words.
    head := substring(definition FROM '^((?:"[^"]*"|[^"])*?' || level || ')');
    events := substring(head FROM '^CREATE (?:CONSTRAINT )?TRIGGER (?:(?:"[^"]*")+|\S+) (.*)$');
    events := substring(events FROM '^((?:"[^"]*"|[^"])*?) ON ');
    clause := substr(left(definition, -length(function_call)), length(head) + 1);
    condition := coalesce(
        substring(clause FROM '^ WHEN \(shoal\.fired_by_router\((.*)\)\)$'), substring(clause FROM '^ WHEN \((.*)\)$'), 'true');
END $$;

-- The user's triggers, without those that partitions inherit.
CREATE OR REPLACE FUNCTION shoal.list_user_triggers()
RETURNS TABLE (
    trigger_oid oid, name name, relation oid, relation_name name, relation_kind "char", is_distributed bool, type int2,
    function_oid oid, function_name name, is_plpgsql bool, uses_depth bool, has_transition_tables bool, is_routed bool,
    function_schema name, is_constraint bool, is_owned_by_database_owner bool)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT t.oid, t.tgname, c.oid, c.relname, c.relkind,
           EXISTS (SELECT FROM shoal.managed_table m WHERE m.relation = c.oid::regclass AND m.colocation_id IS NOT NULL),
           t.tgtype, p.oid, p.proname, l.lanname = 'plpgsql',
           p.prosrc ~* 'pg_trigger_depth' OR coalesce(t.tgqual::text LIKE format('%%:funcid %s %%', 'pg_trigger_depth'::regproc::oid), false),
           t.tgoldtable IS NOT NULL OR t.tgnewtable IS NOT NULL, shoal.is_routed_trigger(t.oid, false),
           (SELECT nspname FROM pg_namespace WHERE oid = p.pronamespace), t.tgconstraint <> 0,
           c.relowner = p.proowner AND c.relowner = (SELECT proowner FROM pg_proc WHERE oid = 'shoal.run_on_shard'::regproc)
               AND pg_has_role(c.relowner, 'USAGE')
    FROM pg_trigger t JOIN pg_class c ON c.oid = t.tgrelid JOIN pg_proc p ON p.oid = t.tgfoid JOIN pg_language l ON l.oid = p.prolang
    WHERE NOT t.tgisinternal AND t.tgparentid = 0 AND p.pronamespace <> 'shoal'::regnamespace
    ORDER BY c.oid, t.tgname;
END $$;

-- The names of the relations whose writes may fire a routed trigger: directly, or through a partition, a foreign key or a view.
CREATE OR REPLACE FUNCTION shoal.list_capturing_relations() RETURNS SETOF name
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE capturing (relation) AS (
        SELECT tgrelid FROM pg_trigger WHERE tgfoid = 'shoal.capture_trigger_event'::regproc
        UNION
        SELECT source.relation FROM capturing, LATERAL (
            SELECT inhparent FROM pg_inherits WHERE inhrelid = capturing.relation
            UNION ALL SELECT confrelid FROM pg_constraint
                WHERE conrelid = capturing.relation AND contype = 'f' AND (confupdtype NOT IN ('a', 'r') OR confdeltype NOT IN ('a', 'r'))
            UNION ALL SELECT r.ev_class FROM pg_depend d JOIN pg_rewrite r ON r.oid = d.objid
                WHERE (d.refclassid, d.refobjid, d.classid) = ('pg_class'::regclass, capturing.relation, 'pg_rewrite'::regclass)
        ) source (relation))
    SELECT DISTINCT c.relname FROM capturing JOIN pg_class c ON c.oid = capturing.relation;
END $$;

-- The companions that the routed triggers should have. Their names sort as those of the triggers do.
-- shard_bodies has an element for each trigger: its body on the shards, or ''.
CREATE OR REPLACE FUNCTION shoal.list_expected_companions(routed oid[], shard_bodies text[])
RETURNS TABLE (relation oid, name name, trigger_name name, definition text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT r.tgrelid, format('shoal_route_%s_%s', lpad(r.rank::text, 4, '0'), left(md5(d.definition), 16))::name, r.tgname, d.definition
    FROM (SELECT t AS trigger, t.*, rank() OVER (PARTITION BY t.tgrelid ORDER BY t.tgname) FROM pg_trigger t WHERE t.oid = ANY (routed)) r
    JOIN pg_class c ON c.oid = r.tgrelid
    JOIN pg_namespace n ON n.oid = c.relnamespace,
    shoal.split_trigger_definition(r.trigger) part,
    format('%L, %L, %L', n.nspname, c.relname, r.tgname) arguments,
    nullif(shard_bodies[array_position(routed, r.oid)], '') body,
    LATERAL (
        SELECT format('%s ON %s FOR EACH %s %s EXECUTE FUNCTION %s',
            part.events, r.tgrelid::regclass, CASE r.tgtype & 1 WHEN 1 THEN 'ROW' ELSE 'STATEMENT' END,
            'WHEN (' || replace(nullif(part.condition, 'true'), 'pg_trigger_depth()', 'shoal.get_trigger_depth()') || ')',
            CASE WHEN body IS NULL
                THEN format('shoal.capture_trigger_event(%s, %L)', arguments, CASE WHEN r.tginitdeferred THEN 'd' WHEN r.tgdeferrable THEN 'i' ELSE 'n' END)
                ELSE (SELECT format('shoal.run_on_shard(%s, %L, %L%s)', arguments, body, prosecdef,
                          ', ' || quote_literal(substr(proconfig[1], length('search_path=') + 1)))
                      FROM pg_proc WHERE oid = r.tgfoid) END)
        UNION ALL
        SELECT format('%s ON %s REFERENCING %s %s FOR EACH STATEMENT EXECUTE FUNCTION shoal.capture_transition_rows(%s)',
            part.events, r.tgrelid::regclass, CASE WHEN r.tgtype & 4 = 0 THEN 'OLD TABLE AS shoal_old' END,
            CASE WHEN r.tgtype & 8 = 0 THEN 'NEW TABLE AS shoal_new' END, arguments)
        WHERE r.tgoldtable IS NOT NULL OR r.tgnewtable IS NOT NULL) d (definition)
$$;

-- The statements after which exactly the given triggers are routed, on the tables that the current role may alter.
CREATE OR REPLACE FUNCTION shoal.list_trigger_routing_statements(routed oid[], shard_bodies text[]) RETURNS SETOF text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY
    WITH expected AS MATERIALIZED (SELECT * FROM shoal.list_expected_companions(routed, shard_bodies)),
    companion AS MATERIALIZED (
        SELECT * FROM pg_trigger WHERE tgfoid IN ('shoal.capture_trigger_event'::regproc, 'shoal.capture_transition_rows'::regproc, 'shoal.run_on_shard'::regproc))
    SELECT step.statement FROM (
        SELECT 2, tgrelid, format('DROP TRIGGER %I ON %s', tgname, tgrelid::regclass) FROM companion
        WHERE tgparentid = 0 AND (tgrelid, tgname) NOT IN (SELECT relation, name FROM expected)
        UNION ALL
        SELECT 1, relation, format('CREATE TRIGGER %I %s', name, definition) FROM expected
        WHERE (relation, name) NOT IN (SELECT tgrelid, tgname FROM companion)
        UNION ALL
        SELECT 3, t.tgrelid, concat(
            -- DROP TRIGGER blocks readers, but a constraint trigger cannot be replaced.
            CASE WHEN u.is_constraint THEN format('DROP TRIGGER %I ON %s; %s', t.tgname, t.tgrelid::regclass, part.head)
                ELSE 'CREATE OR REPLACE' || substr(part.head, length('CREATE') + 1) END,
            ' WHEN (' || CASE WHEN is_wrapped THEN nullif(part.condition, 'true') ELSE 'shoal.fired_by_router(' || part.condition || ')' END || ')',
            part.function_call,
            format('; COMMENT ON TRIGGER %I ON %s IS %L', t.tgname, t.tgrelid::regclass, obj_description(t.oid, 'pg_trigger')),
            (SELECT string_agg(format('; ALTER TABLE ONLY %s %s TRIGGER %I', copy.tgrelid::regclass, shoal.get_enable_clause(copy.tgenabled), t.tgname), '')
             FROM pg_trigger copy
             WHERE copy.tgname = t.tgname AND copy.tgenabled <> 'O'
                 AND (copy.oid = t.oid OR copy.tgparentid <> 0 AND t.tgrelid IN (SELECT pg_partition_ancestors(copy.tgrelid)))))
        FROM shoal.list_user_triggers() u JOIN pg_trigger t ON t.oid = u.trigger_oid,
            coalesce(t.tgqual::text LIKE format('%%:funcid %s %%', 'shoal.fired_by_router'::regproc::oid), false) is_wrapped,
            shoal.split_trigger_definition(t) part
        WHERE is_wrapped <> (t.oid = ANY (routed) AND (NOT u.is_distributed OR t.tgtype & 1 = 0))
        UNION ALL
        SELECT 4, t.tgrelid, format('ALTER TABLE ONLY %s %s TRIGGER %I', t.tgrelid::regclass, shoal.get_enable_clause(t.tgenabled), e.name)
        FROM expected e JOIN pg_trigger t ON t.tgname = e.trigger_name
        WHERE (t.tgrelid = e.relation
                OR t.tgparentid <> 0 AND e.definition NOT LIKE '% REFERENCING %' AND e.relation IN (SELECT pg_partition_ancestors(t.tgrelid)))
            AND t.tgenabled <> coalesce((SELECT tgenabled FROM companion WHERE (tgrelid, tgname) = (t.tgrelid, e.name)), 'O')
    ) step (phase, relation, statement)
    JOIN pg_class c ON c.oid = step.relation
    WHERE pg_has_role(c.relowner, 'USAGE') AND NOT pg_is_other_temp_schema(c.relnamespace)
    ORDER BY step.phase;
END $$;

CREATE OR REPLACE FUNCTION shoal.get_enable_clause(state "char") RETURNS text
LANGUAGE sql IMMUTABLE
RETURN CASE state WHEN 'D' THEN 'DISABLE' WHEN 'A' THEN 'ENABLE ALWAYS' WHEN 'R' THEN 'ENABLE REPLICA' ELSE 'ENABLE' END;

-- The triggers that the router fires for a relation, in firing order: the routed ones, or all those of a view.
CREATE OR REPLACE FUNCTION shoal.describe_triggers(relation regclass)
RETURNS TABLE (
    name name, type int2, is_enabled bool, function_schema name, function_name name, arguments text[], column_names name[],
    condition text, old_table name, new_table name)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT t.tgname, t.tgtype,
           t.tgenabled = 'A' OR t.tgenabled = CASE current_setting('session_replication_role') WHEN 'replica' THEN 'R' ELSE 'O' END,
           n.nspname, p.proname, shoal.trigger_arguments(t.tgargs),
           ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = t.tgrelid AND attnum = ANY (t.tgattr)),
           CASE WHEN t.tgqual IS NULL THEN 'true' ELSE (shoal.split_trigger_definition(t)).condition END, t.tgoldtable, t.tgnewtable
    FROM pg_trigger t JOIN pg_class c ON c.oid = t.tgrelid JOIN pg_proc p ON p.oid = t.tgfoid JOIN pg_namespace n ON n.oid = p.pronamespace
    WHERE t.tgrelid = relation AND NOT t.tgisinternal AND n.nspname <> 'shoal' AND 
        CASE c.relkind WHEN 'v' THEN NOT EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid AND ev_type <> '1' AND is_instead)
            ELSE shoal.is_routed_trigger(t.oid, false) END
    ORDER BY t.tgname;
END $$;

-- What writing a relation one row at a time takes. The arrays have an element for each column; '' stands for none.

CREATE OR REPLACE FUNCTION shoal.describe_write_target(
    target regclass, OUT relation oid, OUT schema name, OUT name name, OUT kind "char", OUT row_type oid, OUT defaults text[],
    OUT identities text[], OUT generated bool[], OUT primary_key name[], OUT references_itself bool, OUT has_native_statement_triggers bool)
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp SET jit = off SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3
AS $$
BEGIN
    SELECT c.oid, n.nspname, c.relname, c.relkind, c.reltype INTO STRICT relation, schema, name, kind, row_type
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = target;
    SELECT coalesce(array_agg(CASE
               WHEN a.attidentity <> '' THEN format('shoal.draw_identity(%L)', pg_get_serial_sequence(coalesce(pg_partition_root(target), target)::text, a.attname))
               WHEN a.attgenerated = '' THEN coalesce(pg_get_expr(d.adbin, 0), pg_get_expr(t.typdefaultbin, 0), '') ELSE '' END ORDER BY a.attnum), '{}'),
           coalesce(array_agg(a.attidentity::text ORDER BY a.attnum), '{}'), coalesce(array_agg(a.attgenerated <> '' ORDER BY a.attnum), '{}')
    INTO defaults, identities, generated
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
    WHERE a.attrelid = target AND a.attnum > 0 AND NOT a.attisdropped;
    primary_key := ARRAY(
        SELECT a.attname FROM pg_constraint k, unnest(k.conkey) WITH ORDINALITY u (number, position), pg_attribute a
        WHERE (k.conrelid, k.contype) = (target::oid, 'p') AND NOT k.condeferrable AND (a.attrelid, a.attnum) = (k.conrelid, u.number)
        ORDER BY u.position);
    references_itself := EXISTS (SELECT FROM pg_constraint WHERE conrelid = target AND confrelid = target);
    has_native_statement_triggers := kind <> 'v' AND EXISTS (
        SELECT FROM pg_trigger WHERE tgrelid = target AND tgtype & 1 = 0 AND NOT shoal.is_own_function(tgfoid) AND NOT shoal.is_routed_trigger(oid));
END $$;

-- The columns whose defaults call a function of the user's.
CREATE OR REPLACE FUNCTION shoal.list_default_calls() RETURNS TABLE (relation_name name, routine_name name)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT DISTINCT c.relname, p.proname
    FROM shoal.list_user_routine_dependencies('pg_attrdef') d
    JOIN pg_attrdef a ON a.oid = d.objid JOIN pg_class c ON c.oid = a.adrelid JOIN pg_proc p ON p.oid = d.refobjid;
END $$;

-- The leaf partition of a partitioned table that accepts a row, or NULL.
CREATE OR REPLACE FUNCTION shoal.find_partition(root regclass, candidate anyelement) RETURNS oid
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    branches text := (
        SELECT string_agg(format('WHEN %s THEN %s', coalesce(pg_get_partition_constraintdef(relid), 'true'), relid::oid), ' ')
        FROM pg_partition_tree(root) WHERE isleaf);
    partition oid;
BEGIN
    IF branches IS NOT NULL THEN
        EXECUTE format('SELECT CASE %s END FROM (SELECT ($1).*) candidate', branches) INTO partition USING candidate;
    END IF;
    RETURN partition;
END $$;
