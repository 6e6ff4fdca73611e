-- What sharding cannot keep, for one distributed or reference table. A statement that adds to this list is refused.
CREATE OR REPLACE FUNCTION shoal.list_violations(table_oid oid) RETURNS TABLE (cause text, hint text)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    WITH managed AS MATERIALIZED (
        SELECT c.oid, c.relname, c.relnamespace, c.relkind, c.relispartition, m.colocation_id, m.key_number,
            m.colocation_id IS NOT NULL AS distributed, k.attname AS key, k.attisdropped
        FROM shoal.managed_table m
        JOIN pg_class c ON c.oid = table_oid
        LEFT JOIN pg_attribute k ON k.attrelid = c.oid AND k.attnum = m.key_number
        WHERE m.relation = table_oid::regclass)

    SELECT format('cannot drop the distribution column of table "%s"', relname),
        'Choose another one with alter_distributed_table first.'
    FROM managed WHERE attisdropped

    UNION ALL
    SELECT format('column "%s" cannot be the distribution column of table "%s": %s', key, relname, reason),
        'Distribute the table by a plain column of a type such as integer, text, uuid or date.'
    FROM managed, shoal.get_key_obstacle(oid, key_number) reason WHERE distributed AND reason IS NOT NULL

    UNION ALL
    SELECT format('exclusion constraint "%s" of distributed table "%s" does not compare the distribution column "%s" for equality',
            x.relname, m.relname, key),
        format('No shard sees the rows of another. Add "%s" to it, distribute the table by one of its columns,'
            ' or make it a reference table.', key)
    FROM managed m JOIN pg_index i ON i.indrelid = m.oid JOIN pg_class x ON x.oid = i.indexrelid
    WHERE distributed AND NOT attisdropped AND i.indisexclusion AND NOT shoal.is_schema_colocation(colocation_id) AND NOT EXISTS (
        SELECT FROM generate_series(0, i.indnkeyatts - 1) n
        WHERE i.indkey[n] = key_number
            AND NOT EXISTS (SELECT FROM pg_collation WHERE oid = i.indcollation[n] AND NOT collisdeterministic)
            AND EXISTS (
                SELECT FROM pg_constraint k JOIN pg_operator o ON o.oid = k.conexclop[n + 1]
                WHERE k.conrelid = m.oid AND k.conindid = x.oid AND o.oprcanhash))

    UNION ALL
    SELECT format('distributed or reference table "%s" cannot be in schema %s', relname, relnamespace::regnamespace),
        'Move it to a schema of your own.'
    FROM managed WHERE relnamespace IN ('pg_catalog'::regnamespace, to_regnamespace('information_schema'), 'shoal'::regnamespace)

    UNION ALL
    SELECT * FROM shoal.list_global_constraint_violations(table_oid)

    UNION ALL
    SELECT format('distributed table "%s" cannot have the rule "%s"', relname, rulename), 'Use a row trigger instead.'
    FROM managed m JOIN pg_rewrite ON ev_class = m.oid WHERE distributed

    UNION ALL
    SELECT format('distributed table "%s" cannot be in the publication "%s", since its rows are on the workers', relname, pubname),
        'Name only local and reference tables in the publication, and publish the shards on each worker.'
    FROM managed m, unnest(shoal.list_publications(m.oid)) pubname WHERE distributed

    UNION ALL
    SELECT format('table %s cannot inherit from %s, since one of them is a distributed or reference table',
            inhrelid::regclass, inhparent::regclass),
        'Use declarative partitioning, and distribute the topmost partitioned table.'
    FROM (SELECT * FROM pg_inherits WHERE inhrelid = table_oid UNION ALL SELECT * FROM pg_inherits WHERE inhparent = table_oid) i
    WHERE NOT ((SELECT relkind = 'p' FROM pg_class WHERE oid = inhparent) AND shoal.is_distributed(inhparent))

    UNION ALL
    SELECT format('"%s" cannot be a %s', relname, CASE relkind WHEN 'f' THEN 'foreign table in a distributed table'
            ELSE 'partitioned reference table' END), 'Use a plain table.'
    FROM managed WHERE relkind = 'f' OR (relkind = 'p' AND NOT distributed)

    UNION ALL
    SELECT format('%s depends on %s, which only the coordinator has',
            pg_describe_object(d.classid, d.objid, d.objsubid), pg_describe_object(d.refclassid, d.refobjid, 0)),
        'On a worker it can use types, functions and reference tables, but not sequences, views or other tables.'
    FROM managed m
    CROSS JOIN LATERAL (
        SELECT 'pg_class'::regclass::oid, m.oid
        UNION ALL SELECT 'pg_class'::regclass, indexrelid FROM pg_index WHERE indrelid = m.oid
        UNION ALL SELECT tableoid, oid FROM pg_policy WHERE polrelid = m.oid
        UNION ALL SELECT d.tableoid, d.oid FROM pg_attrdef d JOIN pg_attribute a ON (attrelid, attnum) = (adrelid, adnum)
            WHERE adrelid = m.oid AND a.attgenerated <> ''
        UNION ALL SELECT tableoid, oid FROM pg_constraint WHERE conrelid = m.oid AND contype = 'c' AND distributed
            AND NOT shoal.is_foreign_key_placeholder(oid)
        UNION ALL SELECT tableoid, oid FROM pg_trigger
            WHERE tgrelid = m.oid AND distributed AND NOT tgisinternal AND NOT shoal.is_own_function(tgfoid)
                AND tgtype & 1 = 1 AND NOT shoal.is_routed_trigger(oid)
    ) part (class, object)
    JOIN pg_depend d ON d.classid = part.class AND d.objid = part.object AND d.deptype = 'n'
    WHERE CASE WHEN shoal.is_on_workers(d.refclassid, d.refobjid) THEN false
        WHEN d.refclassid <> 'pg_class'::regclass THEN true
        -- A policy may name its own columns, but a subquery over its own table would see one shard.
        WHEN d.refobjid = m.oid THEN distributed AND EXISTS (
            SELECT FROM pg_policy y WHERE y.tableoid = d.classid AND y.oid = d.objid
                AND concat(polqual, polwithcheck) LIKE '%:relid ' || m.oid || ' %')
        ELSE NOT EXISTS (SELECT FROM shoal.managed_table WHERE relation = d.refobjid::regclass AND colocation_id IS NULL) END

    UNION ALL
    SELECT format('%s has a constant of type regclass, whose value differs between the nodes',
            pg_describe_object(part.class, part.object, 0)),
        'Compare names instead of OIDs, or store the OID in a column.'
    FROM managed m, LATERAL (
        SELECT tableoid, oid, conbin::text FROM pg_constraint WHERE conrelid = m.oid AND distributed
        UNION ALL SELECT 'pg_class'::regclass, indexrelid, concat(indexprs, indpred) FROM pg_index WHERE indrelid = m.oid
        UNION ALL SELECT tableoid, oid, concat(polqual, polwithcheck) FROM pg_policy WHERE polrelid = m.oid
    ) part (class, object, tree)
    WHERE strpos(part.tree, ':consttype 2205 ') > 0

    UNION ALL
    SELECT format('%s reads the system column tableoid, whose value differs between the nodes',
            pg_describe_object(part.class, part.object, 0)),
        'Test a column of the row, such as the partition key, instead of tableoid.'
    FROM managed m, LATERAL (
        SELECT d.tableoid, d.oid, adbin::text FROM pg_attrdef d WHERE adrelid = m.oid
        UNION ALL SELECT tableoid, oid, conbin::text FROM pg_constraint WHERE conrelid = m.oid AND distributed
        UNION ALL SELECT tableoid, oid, concat(polqual, polwithcheck) FROM pg_policy WHERE polrelid = m.oid
        UNION ALL SELECT tableoid, oid, tgqual::text FROM pg_trigger WHERE tgrelid = m.oid AND distributed
    ) part (class, object, tree)
    -- The attribute number of tableoid is -6.
    WHERE strpos(part.tree, ':varattno -6 ') > 0;
END $$;

CREATE OR REPLACE FUNCTION shoal.describe_violations(table_oid oid) RETURNS SETOF text[]
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT shoal.flatten_entry(to_jsonb(v)) FROM shoal.list_violations(table_oid) v
$$;
