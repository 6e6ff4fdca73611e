-- The entries of a distributed or reference table. TableDefinition.java and ColumnDefinition.java describe the fields.

-- Whether a worker can hold a default: it needs no sequence, nor anything else that only the coordinator has.
CREATE OR REPLACE FUNCTION shoal.is_default_propagated(default_oid oid) RETURNS bool
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN NOT EXISTS (
        SELECT FROM pg_depend
        WHERE classid = 'pg_attrdef'::regclass AND objid = default_oid AND deptype = 'n' AND refobjsubid = 0
            AND NOT shoal.is_on_workers(refclassid, refobjid));
END $$;

-- A regclass constant becomes the coordinator's OID, which is the value that clients see and store.
CREATE OR REPLACE FUNCTION shoal.get_generation_expression(d pg_attrdef) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    expression text := pg_get_expr(d.adbin, d.adrelid);
    relation_oid oid;
BEGIN
    FOR relation_oid IN
        SELECT DISTINCT refobjid FROM pg_depend
        WHERE classid = 'pg_attrdef'::regclass AND objid = d.oid AND refclassid = 'pg_class'::regclass
    LOOP
        expression := replace(expression, format('''%s''::regclass', replace(relation_oid::regclass::text, '''', '''''')),
            format('(%s::oid)::regclass', relation_oid));
    END LOOP;
    RETURN expression;
END $$;

CREATE OR REPLACE FUNCTION shoal.describe_table_columns(table_oid oid) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT jsonb_build_object('section', 'column', 'relation', attrelid, 'number', attnum, 'name', attname,
        'type', format_type(atttypid, atttypmod), 'type_clause', shoal.type_clause(atttypid, atttypmod, attcollation),
        'type_version', concat_ws(':', atttypid, atttypmod, attcollation),
        'generation', CASE WHEN attgenerated <> '' THEN format('GENERATED ALWAYS AS (%s) %s', shoal.get_generation_expression(d),
            CASE attgenerated WHEN 's' THEN 'STORED' ELSE 'VIRTUAL' END) END,
        'default_expression', CASE WHEN attgenerated = '' AND d.oid IS NOT NULL AND shoal.is_default_propagated(d.oid)
            THEN pg_get_expr(adbin, 0) END,
        'not_null', shoal.is_not_null(a),
        'stored_default', CASE WHEN atthasmissing THEN array_to_string(attmissingval, '') END,
        'plain_text', atttypid = ANY ('{bool,int2,int4,int8,numeric,text,varchar,bpchar,bytea,uuid,json,jsonb}'::regtype[]))
    FROM pg_attribute a LEFT JOIN pg_attrdef d ON adrelid = attrelid AND adnum = attnum
    WHERE attrelid = table_oid AND attnum > 0 AND NOT attisdropped
    ORDER BY attnum;
END $$;

-- With has_row_type, workers have a composite type of the table's name, to which its shards' rows are cast implicitly.
CREATE OR REPLACE FUNCTION shoal.describe_table(table_oid oid, has_row_type bool) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    is_distributed bool := shoal.is_distributed(table_oid);
BEGIN
    RETURN QUERY
    SELECT jsonb_build_object('section', 'table', 'relation', c.oid, 'schema', n.nspname, 'name', c.relname,
        'colocation', m.colocation_id, 'key_number', m.key_number, 'key_type', t.oid,
        'is_key_nominal', shoal.is_schema_colocation(m.colocation_id),
        'key_labels', CASE t.typtype WHEN 'e' THEN ARRAY(
            SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY oid)::text END,
        'partition_key', pg_get_partkeydef(c.oid), 'parent', (SELECT min(inhparent) FROM pg_inherits WHERE inhrelid = c.oid),
        'depth', CASE WHEN c.relispartition THEN (SELECT count(*) FROM pg_partition_ancestors(c.oid)) ELSE 0 END,
        'storage', c.relfilenode)
    FROM shoal.managed_table m
    JOIN pg_class c ON c.oid = table_oid
    JOIN pg_namespace n ON n.oid = c.relnamespace
    LEFT JOIN pg_attribute k ON k.attrelid = c.oid AND k.attnum = m.key_number
    LEFT JOIN LATERAL (SELECT oid, typtype FROM shoal.base_type(k.atttypid, -1) JOIN pg_type ON oid = base) t ON true
    WHERE m.relation = table_oid::regclass;
    RETURN QUERY SELECT shoal.describe_table_columns(table_oid);
    RETURN QUERY SELECT shoal.list_column_dependents(table_oid);
    RETURN QUERY SELECT shoal.list_table_dependents(table_oid, is_distributed);
    RETURN QUERY SELECT shoal.list_index_dependents(table_oid);
    RETURN QUERY SELECT shoal.list_constraint_dependents(table_oid) WHERE is_distributed;
    RETURN QUERY SELECT shoal.describe_global_constraints(table_oid) WHERE is_distributed;
    RETURN QUERY SELECT shoal.list_shard_view_dependents(table_oid) WHERE is_distributed;
    RETURN QUERY SELECT shoal.list_trigger_dependents(table_oid, is_distributed);
    RETURN QUERY
    SELECT jsonb_build_object('section', 'violation', 'cause', cause, 'hint', hint) FROM shoal.list_violations(table_oid);
    IF has_row_type THEN
        RETURN QUERY SELECT shoal.describe_shared_object('pg_type'::regclass, reltype) FROM pg_class WHERE oid = table_oid;
        RETURN NEXT jsonb_build_object('owning_key', table_oid, 'phase', 'COLUMN', 'key', 'row type',
            'apply', shoal.template('CREATE CAST ({it} AS %s) WITH INOUT AS IMPLICIT', table_oid::regclass::text));
    END IF;
END $$;
