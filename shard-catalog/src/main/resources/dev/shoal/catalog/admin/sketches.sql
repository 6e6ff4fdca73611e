-- The router's part is SketchRequests.java.

CREATE OR REPLACE FUNCTION shoal.request_sketch(request text, target pg_class, expression text, group_by text[])
RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT shoal.request(request, VARIADIC array_remove(ARRAY[target.oid::text, expression], NULL) || ARRAY(
        SELECT (SELECT attname::text FROM pg_attribute WHERE attrelid = target.oid AND attnum = number)
        FROM unnest(group_by) AS name, shoal.column_number(target, name) AS number WHERE expression IS NOT NULL))
$$;

-- It is an argument of the TRUNCATE trigger, so that a sketch's signature stays changed after a partition has come and gone.
CREATE OR REPLACE FUNCTION shoal.get_partitions_digest(root oid) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT left(encode(sha256(convert_to(string_agg(relname, ' ' ORDER BY relname), 'UTF8')), 'hex'), 16)
    FROM shoal.list_sketched_relations(root) member JOIN pg_class ON oid = member
$$;

-- The arguments are those of shoal.sketch_insert.
CREATE OR REPLACE FUNCTION shoal.create_sketch_triggers(target regclass, arguments text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format($ddl$
        CREATE OR REPLACE TRIGGER %2$I AFTER INSERT ON %1$s REFERENCING NEW TABLE AS shoal_rows
            EXECUTE FUNCTION shoal.sketch_insert(%6$L, %7$L, %8$L);
        CREATE OR REPLACE TRIGGER %3$I AFTER UPDATE ON %1$s REFERENCING OLD TABLE AS shoal_rows
            EXECUTE FUNCTION shoal.sketch_invalidate(%6$L);
        CREATE OR REPLACE TRIGGER %4$I AFTER DELETE ON %1$s REFERENCING OLD TABLE AS shoal_rows
            EXECUTE FUNCTION shoal.sketch_invalidate(%6$L);
        CREATE OR REPLACE TRIGGER %5$I AFTER TRUNCATE ON %1$s EXECUTE FUNCTION shoal.sketch_invalidate(%6$L, %9$L);
        ALTER TABLE ONLY %1$s ENABLE ALWAYS TRIGGER %2$I, ENABLE ALWAYS TRIGGER %3$I, ENABLE ALWAYS TRIGGER %4$I,
            ENABLE ALWAYS TRIGGER %5$I$ddl$,
        target, arguments[1] || '_insert', arguments[1] || '_update', arguments[1] || '_delete', arguments[1] || '_truncate',
        arguments[1], arguments[2], arguments[3], shoal.get_partitions_digest(target));
END $$;

-- Gives the new partitions of these tables the triggers of their root's sketches. Returns the relations that it has changed.
CREATE OR REPLACE FUNCTION shoal.extend_sketches_to_partitions(tables oid[]) RETURNS shoal.object_address[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relation oid;
    arguments text[];
    changed shoal.object_address[] := '{}';
BEGIN
    FOR relation, arguments IN
        WITH sketch AS MATERIALIZED (
            SELECT root, i.tgname, shoal.trigger_arguments(i.tgargs) AS insert_arguments
            FROM (SELECT DISTINCT pg_partition_root(unnest(tables))::oid) roots (root)
                JOIN pg_trigger i ON i.tgrelid = root AND i.tgfoid = 'shoal.sketch_insert'::regproc
                JOIN pg_trigger t ON t.tgrelid = root AND t.tgname = regexp_replace(i.tgname, 'insert$', 'truncate')::name
            WHERE CASE WHEN t.tgenabled = 'A' THEN (shoal.trigger_arguments(t.tgargs))[2] <> shoal.get_partitions_digest(root) END)
        SELECT member, insert_arguments FROM sketch, shoal.list_sketched_relations(root) member
        WHERE member = root OR NOT EXISTS (SELECT FROM pg_trigger t WHERE t.tgrelid = member AND t.tgname = sketch.tgname)
    LOOP
        PERFORM shoal.create_sketch_triggers(relation, arguments);
        changed := changed || ('pg_class'::regclass, relation)::shoal.object_address;
    END LOOP;
    RETURN changed;
END $$;

-- Columns as an array literal, or as names with commas between them.
CREATE OR REPLACE FUNCTION shoal.column_list(columns text) RETURNS text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT (CASE WHEN starts_with(columns, '{') THEN columns ELSE '{' || columns || '}' END)::text[]
$$;

CREATE OR REPLACE FUNCTION shoal.create_distinct_sketch(table_name regclass, expression text, group_by text[] DEFAULT '{}')
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target pg_class := shoal.require_owner(table_name);
BEGIN
    IF expression IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'the expression must not be NULL';
    ELSIF target.relispartition THEN
        PERFORM shoal.refuse(format('partition %s cannot have a materialized sketch of its own', table_name),
            format('Create the sketch on %s.', pg_partition_root(table_name)));
    END IF;
    PERFORM shoal.request_sketch('create_distinct_sketch', target, expression, group_by);
END $$;
COMMENT ON FUNCTION shoal.create_distinct_sketch(regclass, text, text[]) IS
    'Materializes a sketch of an expression beside each shard, so that its approximate distinct count needs no scan.';

CREATE OR REPLACE FUNCTION shoal.create_distinct_sketch(table_name regclass, expression text, group_by text) RETURNS void
LANGUAGE sql
RETURN shoal.create_distinct_sketch(table_name, expression, shoal.column_list(group_by));

CREATE OR REPLACE FUNCTION shoal.drop_distinct_sketch(
    table_name regclass, expression text DEFAULT NULL, group_by text[] DEFAULT '{}') RETURNS void
LANGUAGE sql
RETURN shoal.request_sketch('drop_distinct_sketch', shoal.require_owner(table_name), expression, group_by);
COMMENT ON FUNCTION shoal.drop_distinct_sketch(regclass, text, text[]) IS
    'Drops the materialized sketches of a table: all, those of one expression, or the one grouped by the given columns.';

CREATE OR REPLACE FUNCTION shoal.drop_distinct_sketch(table_name regclass, expression text, group_by text) RETURNS void
LANGUAGE sql
RETURN shoal.drop_distinct_sketch(table_name, expression, shoal.column_list(group_by));
