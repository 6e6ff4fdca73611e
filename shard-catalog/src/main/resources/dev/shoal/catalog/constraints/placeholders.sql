-- PostgreSQL would check a foreign key from a local or reference table against the empty shell table, and only a superuser
-- can disable that check. So while the referenced table is distributed, an always-true CHECK of the same name stands for
-- the foreign key. Its arguments name both tables' columns, so that renames, drops and dumps carry it.
--   options  the match type, the update action, the delete action and the timing, as in pg_constraint and captured_change,
--            then the positions of the columns that ON DELETE SET NULL or SET DEFAULT assigns
CREATE OR REPLACE FUNCTION shoal.foreign_key(child_columns int, parent_columns int, options text) RETURNS bool
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN true;

CREATE OR REPLACE VIEW shoal.foreign_key_placeholder AS
SELECT k.oid AS constraint_oid, conname AS name, conrelid AS child_oid, p.parent_oid, conkey AS child_columns, p.parent_columns,
    (SELECT min(indexrelid) FROM pg_index
        WHERE indrelid = p.parent_oid AND indisunique AND indimmediate AND indpred IS NULL AND indexprs IS NULL
            AND indkey[0:indnkeyatts - 1] <@ p.parent_columns AND indnkeyatts = cardinality(p.parent_columns)) AS index_oid,
    o[1] = 'f' AS match_full, o[2]::"char" AS on_update, o[3]::"char" AS on_delete,
    nullif(ARRAY(SELECT conkey[n::int] FROM unnest(o[5:]) n), '{}') AS cleared_columns,
    o[4] <> 'n' AS is_deferrable, o[4] = 'd' AS initially_deferred, convalidated AS validated
FROM pg_constraint k
CROSS JOIN LATERAL (SELECT
    (SELECT typrelid FROM pg_type WHERE oid = substring(conbin::text FROM ':consttype (\d+)')::oid),
    ARRAY(SELECT number[1]::int2 FROM regexp_matches(conbin::text, ':fieldnum (\d+)', 'g') number),
    string_to_array(substring(pg_get_expr(conbin, conrelid) FROM '''([a-z0-9 ]+)''::text\)$'), ' ')
    OFFSET 0
) p (parent_oid, parent_columns, o)
WHERE contype = 'c' AND coninhcount = 0 AND starts_with(conbin::text, '{FUNCEXPR :funcid ' || 'shoal.foreign_key'::regproc::oid || ' ');

GRANT SELECT ON shoal.foreign_key_placeholder TO PUBLIC;

CREATE OR REPLACE FUNCTION shoal.is_foreign_key_placeholder(constraint_oid oid) RETURNS bool
LANGUAGE sql STABLE
RETURN EXISTS (SELECT FROM pg_depend
    WHERE (classid, objid, refclassid, refobjid) = ('pg_constraint'::regclass, constraint_oid, 'pg_proc'::regclass, 'shoal.foreign_key'::regproc));

CREATE OR REPLACE FUNCTION shoal.join_column_names(relation oid, columns int2[], prefix text DEFAULT '') RETURNS text
LANGUAGE sql STABLE
RETURN (SELECT string_agg(prefix || quote_ident(attname), ', ' ORDER BY n)
    FROM unnest(columns) WITH ORDINALITY u (number, n) JOIN pg_attribute ON (attrelid, attnum) = (relation, number));

-- What pg_get_constraintdef gives for the foreign key that a placeholder stands for.
CREATE OR REPLACE FUNCTION shoal.get_placeholder_definition(f shoal.foreign_key_placeholder) RETURNS text
LANGUAGE sql STABLE
RETURN (SELECT concat(
        'FOREIGN KEY (', shoal.join_column_names(f.child_oid, f.child_columns), ') REFERENCES ', f.parent_oid::regclass,
        '(', shoal.join_column_names(f.parent_oid, f.parent_columns), ')', CASE WHEN f.match_full THEN ' MATCH FULL' END,
        ' ON UPDATE ' || (actions ->> f.on_update::text), ' ON DELETE ' || (actions ->> f.on_delete::text),
        ' (' || shoal.join_column_names(f.child_oid, f.cleared_columns) || ')',
        CASE WHEN f.is_deferrable THEN ' DEFERRABLE' END, CASE WHEN f.initially_deferred THEN ' INITIALLY DEFERRED' END,
        CASE WHEN NOT f.validated THEN ' NOT VALID' END)
    FROM (SELECT '{"r":"RESTRICT","c":"CASCADE","n":"SET NULL","d":"SET DEFAULT"}'::jsonb) a (actions));

-- Whether a new foreign key between these tables will get a placeholder. If so, that will be valid even if the key is not.
CREATE OR REPLACE FUNCTION shoal.request_foreign_key_validation(child regclass, parent regclass) RETURNS bool
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF shoal.is_distributed(child) OR NOT shoal.is_distributed(parent) OR (SELECT relkind <> 'r' FROM pg_class WHERE oid = child) THEN
        RETURN false;
    END IF;
    RETURN set_config('shoal.validated_foreign_keys', concat(current_setting('shoal.validated_foreign_keys', true), ' ', parent::oid, ' '), true) <> '';
END $$;

-- LIKE copies CHECK constraints and no foreign keys. A copied placeholder lacks the trigger that its original has.
CREATE OR REPLACE FUNCTION shoal.drop_copied_placeholders(tables oid[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', child_oid::regclass, name)
        FROM shoal.foreign_key_placeholder copied
        WHERE child_oid = ANY (tables) AND NOT shoal.is_distributed(child_oid)
            AND shoal.is_own_xid((SELECT xmin FROM pg_type WHERE oid = (SELECT reltype FROM pg_class WHERE oid = child_oid)))
            AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = child_oid AND tgname = 'shoal_capture_key_insert')
            AND EXISTS (SELECT FROM shoal.foreign_key_placeholder original, pg_trigger
                WHERE (original.name, original.parent_oid) = (copied.name, copied.parent_oid)
                    AND tgrelid = original.child_oid AND tgname = 'shoal_capture_key_insert')
    LOOP
        EXECUTE statement;
    END LOOP;
END $$;

-- Turns the placeholders that refer to a table, or else its own with this name, into real foreign keys, until create_foreign_key_placeholders runs after the
-- statement. The valid ones are then validated again, which takes READ COMMITTED.
CREATE OR REPLACE FUNCTION shoal.suspend_foreign_key_placeholders(relation regclass, own_name name) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off AS $$
DECLARE
    f shoal.foreign_key_placeholder;
    comment text;
BEGIN
    FOR f IN
        SELECT p.* FROM shoal.list_global_foreign_keys(relation) g
        JOIN shoal.foreign_key_placeholder p USING (constraint_oid)
        JOIN pg_class c ON c.oid = g.child_oid
        WHERE CASE WHEN own_name IS NULL THEN g.parent_oid = relation ELSE g.child_oid = relation AND g.name = own_name END
            AND c.relkind = 'r' AND pg_has_role(c.relowner, 'USAGE')
            AND current_setting('transaction_isolation') LIKE 'read %'
    LOOP
        comment := obj_description(f.constraint_oid, 'pg_constraint');
        IF f.validated THEN
            PERFORM set_config('shoal.validated_foreign_keys',
                concat(current_setting('shoal.validated_foreign_keys', true), ' ', f.child_oid, ':', shoal.digest_names(f.name), ' '), true);
        END IF;
        f.validated := false;
        EXECUTE format('ALTER TABLE %1$s DROP CONSTRAINT %2$I; ALTER TABLE %1$s ADD CONSTRAINT %2$I %3$s; COMMENT ON CONSTRAINT %2$I ON %1$s IS %4$L',
            f.child_oid::regclass, f.name, shoal.get_placeholder_definition(f), comment);
    END LOOP;
END $$;

-- Replaces the real foreign keys of these tables that lead from a table on the coordinator to a shell table.
CREATE OR REPLACE FUNCTION shoal.create_foreign_key_placeholders(tables oid[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    f record;
BEGIN
    FOR f IN
        SELECT k.*, obj_description(k.oid, 'pg_constraint') AS comment
        FROM pg_constraint k
        JOIN shoal.managed_table p ON p.relation = k.confrelid::regclass AND p.colocation_id IS NOT NULL
        JOIN pg_class c ON c.oid = k.conrelid
        WHERE contype = 'f' AND conparentid = 0 AND pg_has_role(c.relowner, 'USAGE')
            AND NOT EXISTS (SELECT FROM shoal.managed_table WHERE relation = k.conrelid::regclass AND colocation_id IS NOT NULL)
            AND k.oid = ANY (ARRAY(SELECT tgconstraint FROM pg_trigger WHERE tgrelid = ANY (tables) AND tgconstrrelid <> 0))
    LOOP
        EXECUTE format('ALTER TABLE %s DROP CONSTRAINT %I', f.conrelid::regclass, f.conname);
        EXECUTE format('ALTER TABLE %s ADD CONSTRAINT %I CHECK (shoal.foreign_key(num_nulls(%s), num_nulls(%s), %L)) %s',
            f.conrelid::regclass, f.conname, shoal.join_column_names(f.conrelid, f.conkey),
            shoal.join_column_names(f.confrelid, f.confkey, format('(NULL::%s).', shoal.get_type_sql(
                (SELECT reltype FROM pg_class WHERE oid = f.confrelid)))),
            concat_ws(' ', f.confmatchtype, f.confupdtype, f.confdeltype,
                CASE WHEN f.condeferred THEN 'd' WHEN f.condeferrable THEN 'i' ELSE 'n' END,
                (SELECT string_agg(array_position(f.conkey, number)::text, ' ') FROM unnest(f.confdelsetcols) number)),
            CASE WHEN NOT (f.convalidated OR f.comment IS NOT DISTINCT FROM shoal.get_deferred_validation_comment()
                OR string_to_array(concat(current_setting('shoal.validated_foreign_keys', true)), ' ')
                    && ARRAY[f.confrelid::text, concat(f.conrelid, ':', shoal.digest_names(f.conname))]) THEN 'NOT VALID' END);
        EXECUTE format('COMMENT ON CONSTRAINT %I ON %s IS %L', f.conname, f.conrelid::regclass, nullif(f.comment, shoal.get_deferred_validation_comment()));
    END LOOP;
    PERFORM set_config('shoal.validated_foreign_keys', '', true);
END $$;

-- The statements that restore the foreign keys whose child is now distributed, or whose parent is among undistributed.
-- A placeholder between other local tables comes from a dump that is being restored, and stays.
CREATE OR REPLACE FUNCTION shoal.list_foreign_key_restorations(undistributed oid[]) RETURNS SETOF text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT format('ALTER TABLE %1$s DROP CONSTRAINT %2$I; ALTER TABLE %1$s ADD CONSTRAINT %2$I %3$s; COMMENT ON CONSTRAINT %2$I ON %1$s IS %4$L',
        child_oid::regclass, name, shoal.get_placeholder_definition(f), obj_description(constraint_oid, 'pg_constraint'))
    FROM shoal.foreign_key_placeholder f
    WHERE constraint_oid = ANY (ARRAY(SELECT objid FROM pg_depend
            WHERE (refclassid, refobjid, classid) = ('pg_proc'::regclass, 'shoal.foreign_key'::regproc, 'pg_constraint'::regclass)))
        AND (parent_oid = ANY (undistributed) OR shoal.is_distributed(child_oid));
END $$;
