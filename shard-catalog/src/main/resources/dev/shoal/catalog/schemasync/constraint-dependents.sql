-- The indexes and constraints of a table.

-- What follows the table's name in an index's definition.
CREATE OR REPLACE FUNCTION shoal.index_body(index oid) RETURNS text
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3
AS $$
BEGIN
    RETURN (SELECT shoal.text_after(pg_get_indexdef(index),
            format('%I ON %s%s ', relname, CASE relkind WHEN 'I' THEN 'ONLY ' END, indrelid::regclass))
        FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indexrelid = index);
END $$;

-- Each partition's index is made under its own name and then attached, and is dropped with its parent's. PostgreSQL
-- cannot attach the index of an exclusion constraint, so that is added to the topmost table once it has its partitions.
-- So is an index that some partition lacks, since attaching that partition would create or adopt one.
CREATE OR REPLACE FUNCTION shoal.list_index_dependents(table_oid oid) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT jsonb_build_object('owning_key', table_oid) || f.entry
    FROM pg_index i
    JOIN pg_class c ON c.oid = i.indexrelid
    LEFT JOIN pg_constraint k ON k.conrelid = i.indrelid AND k.conindid = c.oid AND k.contype IN ('p', 'u', 'x')
    CROSS JOIN LATERAL (SELECT coalesce('constraint:' || k.oid, 'index:' || c.oid),
        i.indisexclusion AND (c.relkind = 'I' OR c.relispartition),
        CASE WHEN c.relkind = 'I' AND NOT i.indisvalid THEN 'PARTITIONED_INDEX' ELSE 'INDEX' END) own (key, is_added_recursively, phase)
    CROSS JOIN LATERAL (
        SELECT jsonb_build_object('phase', own.phase, 'key', own.key, 'name', c.relname,
            'apply', shoal.template('CREATE %sINDEX %I ON ONLY {it} %s', CASE WHEN i.indisunique THEN 'UNIQUE ' END,
                c.relname, shoal.index_body(c.oid)),
            'undo', CASE WHEN NOT c.relispartition THEN shoal.template('DROP INDEX IF EXISTS {schema}.%I', c.relname) END,
            'rename', 'ALTER INDEX {schema}.{old} RENAME TO {new}')
        WHERE k.oid IS NULL
        UNION ALL
        SELECT jsonb_build_object('phase', CASE WHEN is_added_recursively THEN 'PARTITIONED_INDEX' ELSE own.phase END,
            'key', own.key, 'name', k.conname, 'adopted_key', 'index:' || c.oid,
            'apply', CASE WHEN is_added_recursively AND c.relispartition
                THEN shoal.template('SELECT shoal.rename_inherited_constraint({it_text}, %L, %L)',
                    shoal.get_root_constraint_name(k.oid), k.conname)
                ELSE shoal.template('ALTER TABLE %s {it} ADD CONSTRAINT %I %s', CASE WHEN NOT is_added_recursively THEN 'ONLY' END,
                    k.conname, pg_get_constraintdef(k.oid)) END,
            'adopt', shoal.template('ALTER TABLE {it} ADD CONSTRAINT %I %s USING INDEX {old} %s %s', k.conname,
                CASE k.contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'UNIQUE' END,
                CASE WHEN k.condeferrable THEN 'DEFERRABLE' END, CASE WHEN k.condeferred THEN 'INITIALLY DEFERRED' END),
            'undo', CASE WHEN NOT c.relispartition THEN shoal.template('ALTER TABLE {it} DROP CONSTRAINT %I', k.conname) END,
            'rename', 'ALTER TABLE {it} RENAME CONSTRAINT {old} TO {new}')
        WHERE k.oid IS NOT NULL
        UNION ALL
        SELECT jsonb_build_object('phase', CASE WHEN pi.indisvalid THEN 'PARTITION' ELSE 'BEHAVIOR' END,
            'key', 'attached:' || c.oid, 'referenced', pi.indrelid,
            'apply', shoal.template('ALTER INDEX {referenced_schema}.%I ATTACH PARTITION {schema}.%I', p.relname, c.relname))
        FROM pg_inherits JOIN pg_class p ON p.oid = inhparent JOIN pg_index pi ON pi.indexrelid = p.oid
        WHERE inhrelid = c.oid AND NOT is_added_recursively
        UNION ALL
        SELECT jsonb_build_object('phase', 'BEHAVIOR', 'key', concat_ws(':', 'option', c.oid, option), 'part_of', own.key,
            'apply', shoal.template('ALTER INDEX {schema}.%I SET (%I = %L)', c.relname, option_name, option_value),
            'undo', shoal.template('ALTER INDEX {schema}.%I RESET (%I)', c.relname, option_name))
        FROM pg_options_to_table(c.reloptions) option WHERE c.relkind = 'i'
        UNION ALL
        SELECT jsonb_build_object('phase', 'BEHAVIOR', 'key', concat_ws(':', 'statistics', c.oid, attnum, attstattarget), 'part_of', own.key,
            'apply', shoal.template('ALTER INDEX {schema}.%I ALTER %s SET STATISTICS %s', c.relname, attnum::text,
                attstattarget::text),
            'undo', shoal.template('ALTER INDEX {schema}.%I ALTER %s SET STATISTICS -1', c.relname, attnum::text))
        FROM pg_attribute WHERE attrelid = c.oid AND attstattarget >= 0 AND i.indkey[attnum - 1] = 0
        UNION ALL
        SELECT jsonb_build_object('phase', 'BEHAVIOR', 'key', 'clustered:' || c.oid, 'part_of', own.key,
            'apply', shoal.template('ALTER TABLE {it} CLUSTER ON %I', c.relname),
            'undo', 'ALTER TABLE {it} SET WITHOUT CLUSTER')
        WHERE i.indisclustered
        UNION ALL
        SELECT jsonb_build_object('phase', 'BEHAVIOR', 'key', 'identity:' || c.oid, 'part_of', own.key,
            'apply', shoal.template('ALTER TABLE {it} REPLICA IDENTITY USING INDEX %I', c.relname),
            'undo', 'ALTER TABLE {it} REPLICA IDENTITY DEFAULT')
        WHERE i.indisreplident) f (entry)
    WHERE i.indrelid = table_oid
    ORDER BY c.oid;
END $$;

-- The CHECK constraints and foreign keys of a distributed table. What a partition inherits comes and goes with its
-- parent's, but a new shard needs the CHECKs to be attached. Each property has its own statement, and so its own lock.
-- A shard's foreign key is always deferrable; see PostponedForeignKeys.java.
CREATE OR REPLACE FUNCTION shoal.list_constraint_dependents(table_oid oid) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT jsonb_build_object('owning_key', conrelid, 'phase', CASE contype WHEN 'c' THEN 'INDEX' ELSE 'FOREIGN_KEY' END)
        || f.entry
    FROM pg_constraint k, shoal.get_constraint_definition(oid) definition,
        format(') REFERENCES %s(', confrelid::regclass) marker,
        LATERAL (SELECT 'constraint:' || k.oid, coninhcount > 0 OR conparentid <> 0) own (key, is_inherited),
    LATERAL (
        SELECT jsonb_build_object('key', own.key, 'name', conname, 'referenced', nullif(confrelid, 0),
            'scope', CASE WHEN coninhcount > 0 THEN 'NEW' END,
            'apply', CASE WHEN contype = 'c'
                    THEN shoal.template('ALTER TABLE {it} ADD CONSTRAINT %I %s', conname, definition)
                WHEN conparentid = 0
                    THEN shoal.template('ALTER TABLE {it} ADD CONSTRAINT %I %s) REFERENCES {referenced}(%s%s', conname,
                        shoal.text_before(definition, marker), shoal.text_after(definition, marker),
                        CASE WHEN NOT condeferrable THEN ' DEFERRABLE' END) END,
            'undo', CASE WHEN NOT is_inherited THEN shoal.template('ALTER TABLE {it} DROP CONSTRAINT %I', conname) END,
            'rename', CASE WHEN NOT is_inherited THEN 'ALTER TABLE {it} RENAME CONSTRAINT {old} TO {new}' END)
        UNION ALL
        SELECT jsonb_build_object('key', property || ':' || k.oid, 'part_of', own.key, 'scope', 'EXISTING', 'version', version,
            'revise', shoal.template('ALTER TABLE {it} ALTER CONSTRAINT %I %s', conname, version))
        FROM (VALUES
            ('timing', CASE WHEN condeferred THEN 'DEFERRABLE INITIALLY DEFERRED' ELSE 'DEFERRABLE' END),
            ('enforcement', CASE WHEN to_jsonb(k) @> '{"conenforced": false}' THEN 'NOT ENFORCED' ELSE 'ENFORCED' END)
        ) p (property, version)
        WHERE contype = 'f' AND conparentid = 0
        UNION ALL
        SELECT jsonb_build_object('key', 'validated:' || k.oid, 'part_of', own.key, 'scope', 'EXISTING',
            'apply', shoal.template('ALTER TABLE {it} VALIDATE CONSTRAINT %I', conname))
        WHERE convalidated AND (conparentid = 0 OR contype = 'c')) f (entry)
    WHERE conrelid = table_oid AND contype IN ('c', 'f') AND shoal.is_shard_constraint(k.oid)
    ORDER BY k.oid;

    -- A foreign key from a table on the coordinator that has no placeholder, since another role owns that table or an
    -- earlier version stored it: no shard can see whether it still refers to a row.
    RETURN QUERY
    SELECT DISTINCT jsonb_build_object('owning_key', confrelid, 'phase', 'BEHAVIOR', 'key', name,
        'apply', shoal.template('CREATE TRIGGER %I BEFORE DELETE OR UPDATE OF %s ON {it} FOR EACH ROW'
            ' EXECUTE FUNCTION shoal.guard_referenced(%L)', name,
            (SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute WHERE attrelid = confrelid AND attnum = ANY (confkey)),
            conrelid::regclass::text),
        'undo', shoal.template('DROP TRIGGER %I ON {it}', name))
    FROM pg_trigger t JOIN pg_constraint k ON k.oid = t.tgconstraint,
        format('shoal_referenced_%s_%s', conrelid, array_to_string(confkey, '_')) name
    WHERE t.tgrelid = table_oid AND confrelid = table_oid AND conparentid = 0 AND NOT shoal.is_distributed(conrelid);
END $$;
