-- The constraints that no shard can enforce alone, derived from PostgreSQL's own catalogs. Generated objects are named by
-- digests of names, since OIDs change when a server is restored from a dump.

CREATE OR REPLACE FUNCTION shoal.digest_names(VARIADIC names name[]) RETURNS text
LANGUAGE sql STABLE
RETURN left(encode(sha256(convert_to(names::text, 'UTF8')), 'hex'), 16);

CREATE OR REPLACE FUNCTION shoal.get_type_sql(type oid) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT shoal.qualified(typnamespace, typname) FROM pg_catalog.pg_type WHERE oid = type);
END $$;

CREATE OR REPLACE FUNCTION shoal.get_collate_clause(collation_oid oid) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce(
        (SELECT ' COLLATE ' || shoal.qualified(collnamespace, collname) FROM pg_catalog.pg_collation WHERE oid = collation_oid), '');
END $$;

-- A table or index and its partitions at any depth. Unlike pg_partition_tree, it takes no lock.
CREATE OR REPLACE FUNCTION shoal.list_partition_members(root oid) RETURNS oid[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        WITH RECURSIVE member (oid) AS (
            SELECT root UNION ALL SELECT inhrelid FROM pg_catalog.pg_inherits, member WHERE inhparent = member.oid)
        SELECT array_agg(oid ORDER BY oid) FROM member);
END $$;

-- The key columns of a B-tree index. A column is hashable if values that the index finds equal hash alike on every node.
CREATE OR REPLACE FUNCTION shoal.list_index_columns(index_oid oid)
RETURNS TABLE (
    ordinal int, column_number int2, expression text, type oid, collation_oid oid, operator_class text, equality text,
    hashable bool)
LANGUAGE plpgsql STABLE ROWS 2
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3
SET standard_conforming_strings = on SET quote_all_identifiers = off SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    i record;
    c record;
    operator_oid oid;
BEGIN
    SELECT indnkeyatts, indkey, indcollation, indclass INTO i FROM pg_index WHERE indexrelid = index_oid;
    FOR n IN 0 .. coalesce(i.indnkeyatts, 0) - 1 LOOP
        ordinal := n + 1;
        column_number := i.indkey[n];
        collation_oid := i.indcollation[n];
        expression := pg_get_indexdef(index_oid, ordinal, false);
        -- An index stores a name as a cstring.
        SELECT base INTO type FROM pg_attribute,
            shoal.base_type(CASE atttypid WHEN 'cstring'::regtype THEN 'name'::regtype::oid ELSE atttypid END, -1)
        WHERE attrelid = index_oid AND attnum = ordinal;
        SELECT * INTO c FROM pg_opclass WHERE oid = i.indclass[n];
        operator_class := shoal.qualified(c.opcnamespace, c.opcname);
        SELECT amopopr INTO operator_oid FROM pg_amop
        WHERE amopfamily = c.opcfamily AND amoplefttype = c.opcintype AND amoprighttype = c.opcintype AND amopstrategy = 3;
        SELECT format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname) INTO equality FROM pg_operator WHERE oid = operator_oid;
        SELECT typtype = 'b' AND typcategory <> 'A' AND c.opcintype IN (type, CASE WHEN type = 'varchar'::regtype THEN 'text'::regtype::oid END)
            AND NOT EXISTS (SELECT FROM pg_collation WHERE oid = collation_oid AND NOT collisdeterministic)
            AND EXISTS (
                SELECT FROM pg_opclass h
                WHERE opcmethod = (SELECT oid FROM pg_am WHERE amname = 'hash') AND opcintype = c.opcintype AND opcdefault
                    AND EXISTS (SELECT FROM pg_amop WHERE amopopr = operator_oid AND amoppurpose = 's' AND amopfamily = h.opcfamily OFFSET 0))
        INTO hashable FROM pg_type WHERE oid = type;
        RETURN NEXT;
    END LOOP;
END $$;

-- Whether the index compares the distribution column, so that rows which conflict in it lie in one shard.
CREATE OR REPLACE FUNCTION shoal.is_shard_local_index(index_oid oid, key_number int2) RETURNS bool
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM pg_index i, generate_series(0, i.indnkeyatts - 1) n
        WHERE i.indexrelid = index_oid AND i.indkey[n] = key_number
            AND NOT EXISTS (SELECT FROM pg_collation WHERE oid = i.indcollation[n] AND NOT collisdeterministic));
END $$;

-- The unique indexes that need a lookup table. A partitioned index contains the partition key, so each leaf is enforced alone.
-- The working name of an index that is being built concurrently ends in the digest of its final name.
CREATE OR REPLACE VIEW shoal.global_key AS
SELECT i.indexrelid AS index_oid, i.indrelid AS table_oid, x.relname AS name, 'k:' || digest AS consumer,
    'shoal_key_' || digest AS lookup_name, m.key_number AS distribution_column,
    CASE WHEN k.condeferred THEN 'd' WHEN k.condeferrable THEN 'i' ELSE 'n' END AS timing,
    ARRAY(SELECT shoal.qualified(relnamespace, relname) FROM pg_class
        WHERE oid IN (SELECT x.oid UNION ALL SELECT pg_partition_ancestors(x.oid)) ORDER BY 1) AS constraint_names,
    i.indnullsnotdistinct AS nulls_not_distinct, pg_get_expr(i.indpred, i.indrelid) AS predicate,
    ARRAY(SELECT unnest(i.indkey[0:i.indnkeyatts - 1]) UNION SELECT m.key_number
        UNION SELECT refobjsubid::int2 FROM pg_depend
            WHERE (classid, objid, refclassid, refobjid) = (x.tableoid, x.oid, x.tableoid, i.indrelid)
        EXCEPT SELECT 0::int2 ORDER BY 1) AS input_columns
FROM shoal.managed_table m
JOIN pg_index i ON i.indrelid::regclass = m.relation
JOIN pg_class x ON x.oid = i.indexrelid
JOIN pg_namespace n ON n.oid = x.relnamespace
LEFT JOIN pg_constraint k ON (k.conrelid, k.conindid) = (i.indrelid, x.oid) AND k.contype IN ('p', 'u')
CROSS JOIN LATERAL (SELECT CASE WHEN x.relname ~ '^shoal_building_[0-9a-f]{16}$' THEN right(x.relname, 16)
    ELSE shoal.digest_names(n.nspname, x.relname) END) d (digest)
WHERE m.colocation_id IS NOT NULL AND i.indisunique AND NOT i.indisexclusion AND x.relkind = 'i'
    AND NOT shoal.is_shard_local_index(x.oid, m.key_number) AND NOT shoal.is_schema_colocation(m.colocation_id);

-- Whether the shards or the coordinator can enforce a foreign key with PostgreSQL's own triggers.
CREATE OR REPLACE FUNCTION shoal.is_native_foreign_key(child oid, parent oid, child_columns int2[], parent_columns int2[])
RETURNS bool
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    c shoal.managed_table := (SELECT m FROM shoal.managed_table m WHERE relation = child::regclass);
    p shoal.managed_table := (SELECT m FROM shoal.managed_table m WHERE relation = parent::regclass);
BEGIN
    RETURN CASE WHEN p.colocation_id IS NULL THEN c.colocation_id IS NULL OR p.relation IS NOT NULL
        ELSE c.colocation_id IS NOT DISTINCT FROM p.colocation_id
            AND ((c.key_number, p.key_number) IN (SELECT * FROM unnest(child_columns, parent_columns))
                OR shoal.is_schema_colocation(p.colocation_id)) END;
END $$;

-- The foreign keys that the router enforces. A real one from a table on the coordinator to a shell table is not among
-- them until it has been replaced by a placeholder.
CREATE OR REPLACE VIEW shoal.global_foreign_key AS
SELECT f.*, 'f:' || digest AS consumer, 'shoal_fk_' || digest AS routine_name,
    CASE WHEN f.initially_deferred THEN 'd' WHEN f.is_deferrable THEN 'i' ELSE 'n' END AS timing,
    ARRAY[shoal.qualified(n.oid, f.name)] AS constraint_names,
    cm.colocation_id AS child_colocation, cm.key_number AS child_distribution_column,
    pm.colocation_id AS parent_colocation, pm.key_number AS parent_distribution_column
FROM (
    SELECT oid AS constraint_oid, conname AS name, conrelid AS child_oid, confrelid AS parent_oid, conkey AS child_columns,
        confkey AS parent_columns, conindid AS index_oid, confmatchtype = 'f' AS match_full, confupdtype AS on_update,
        confdeltype AS on_delete, confdelsetcols AS cleared_columns, condeferrable AS is_deferrable,
        condeferred AS initially_deferred, convalidated AS validated, false AS is_placeholder
    FROM pg_constraint k
    WHERE contype = 'f' AND conparentid = 0 AND EXISTS (SELECT FROM pg_trigger WHERE tgconstraint = k.oid)
    UNION ALL
    SELECT *, true FROM shoal.foreign_key_placeholder) f
JOIN pg_class c ON c.oid = f.child_oid
JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN shoal.managed_table cm ON cm.relation = f.child_oid::regclass
LEFT JOIN shoal.managed_table pm ON pm.relation = f.parent_oid::regclass
CROSS JOIN LATERAL (SELECT shoal.digest_names(n.nspname, c.relname, f.name)) d (digest)
WHERE CASE WHEN f.is_placeholder THEN cm.colocation_id IS NULL AND pm.colocation_id IS NOT NULL
        -- A restore creates a placeholder before the key that it refers to. Dropping that key later is a violation.
        AND (f.index_oid IS NOT NULL OR EXISTS (SELECT FROM shoal.tracked_object
            WHERE class = 'pg_class'::regclass AND object = f.parent_oid AND 'placeholder ' || f.constraint_oid = ANY (signature)))
    WHEN cm.colocation_id IS NULL THEN false
    ELSE NOT shoal.is_native_foreign_key(f.child_oid, f.parent_oid, f.child_columns, f.parent_columns) END;

GRANT SELECT ON shoal.global_key, shoal.global_foreign_key TO PUBLIC;

-- The global foreign keys of which a table, or a table that it is a partition of, is either side. It scans no catalog.
CREATE OR REPLACE FUNCTION shoal.list_global_foreign_keys(relation oid) RETURNS SETOF shoal.global_foreign_key
LANGUAGE plpgsql STABLE ROWS 2 SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    ancestors oid[] := ARRAY(SELECT relation UNION SELECT pg_catalog.pg_partition_ancestors(relation));
    candidate oid;
BEGIN
    FOR candidate IN
        SELECT DISTINCT objid FROM pg_catalog.pg_depend
        WHERE refclassid = 'pg_catalog.pg_class'::regclass AND refobjid = ANY (ancestors)
            AND classid = 'pg_catalog.pg_constraint'::regclass
            AND (SELECT contype IN ('f', 'c') FROM pg_catalog.pg_constraint WHERE oid = objid)
    LOOP
        RETURN QUERY SELECT * FROM shoal.global_foreign_key WHERE constraint_oid = candidate AND ARRAY[child_oid, parent_oid] && ancestors;
    END LOOP;
END $$;

-- The tgenabled of PostgreSQL's own trigger for an event on one side of a foreign key, which DISABLE TRIGGER ALL changes.
-- A placeholder has none: an argument of the parent's TRUNCATE trigger says that they would be disabled.
CREATE OR REPLACE FUNCTION shoal.get_foreign_key_trigger_state(f shoal.global_foreign_key, relation oid, on_parent bool, event text)
RETURNS "char"
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF f.is_placeholder THEN
        RETURN coalesce((SELECT 'D' FROM pg_trigger WHERE (tgrelid, tgname) = (relation, 'shoal_capture_key_truncate') AND tgnargs > 0), 'O');
    END IF;
    RETURN coalesce((
        SELECT tgenabled FROM pg_trigger
        WHERE tgrelid = relation AND tgisinternal
            AND tgtype & (CASE event WHEN 'INSERT' THEN 4 WHEN 'DELETE' THEN 8 ELSE 16 END) <> 0
            AND CASE WHEN tgfoid IN ('"RI_FKey_check_ins"'::regproc, '"RI_FKey_check_upd"'::regproc)
                THEN NOT on_parent AND shoal.get_root_constraint_name(tgconstraint) = f.name
                ELSE on_parent AND tgconstrrelid = f.child_oid AND shoal.get_root_constraint_name(tgconstraint) = f.name END
        LIMIT 1), 'O');
END $$;

-- Whether the shards have a CHECK constraint or foreign key of a distributed table as it is.
CREATE OR REPLACE FUNCTION shoal.is_shard_constraint(constraint_oid oid) RETURNS bool
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT CASE contype WHEN 'f' THEN shoal.is_native_foreign_key(conrelid, confrelid, conkey, confkey)
        ELSE NOT shoal.is_foreign_key_placeholder(oid) END FROM pg_catalog.pg_constraint WHERE oid = constraint_oid);
END $$;

-- Both sides of a foreign key are compared as key_type: bigint for any two integer types, else the referenced column's type.
CREATE OR REPLACE FUNCTION shoal.list_foreign_key_columns(f shoal.global_foreign_key)
RETURNS TABLE (
    ordinal int, child_number int2, child_name text, child_type oid, parent_number int2, parent_name text, parent_type oid,
    key_type oid, equality text, parent_collation text, child_collation text, index_ordinal int, hashable bool)
LANGUAGE plpgsql STABLE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY
    SELECT u.n::int, c.attnum, quote_ident(c.attname), b.base, p.attnum, quote_ident(p.attname), i.type,
        CASE WHEN ARRAY[b.base, i.type] <@ '{int2,int4,int8}'::regtype[]::oid[] THEN 'int8'::regtype::oid ELSE i.type END,
        i.equality, shoal.get_collate_clause(i.collation_oid),
        CASE WHEN EXISTS (SELECT FROM pg_collation WHERE oid IN (c.attcollation, p.attcollation) AND NOT collisdeterministic)
            THEN shoal.get_collate_clause(p.attcollation) ELSE '' END,
        i.ordinal, i.hashable
    FROM unnest(f.child_columns, f.parent_columns) WITH ORDINALITY u (child_column, parent_column, n)
    JOIN pg_attribute c ON (c.attrelid, c.attnum) = (f.child_oid, u.child_column)
    JOIN pg_attribute p ON (p.attrelid, p.attnum) = (f.parent_oid, u.parent_column)
    JOIN shoal.list_index_columns(f.index_oid) i ON i.column_number = p.attnum
    CROSS JOIN shoal.base_type(c.atttypid, -1) b
    ORDER BY u.n;
END $$;

-- How the router finds the shards for an entry; see GlobalForeignKey.Routing.
CREATE OR REPLACE FUNCTION shoal.get_parent_routing(f shoal.global_foreign_key) RETURNS text
LANGUAGE sql STABLE
RETURN CASE WHEN f.parent_colocation IS NULL THEN 'COORDINATOR'
    WHEN shoal.is_shard_local_index(f.index_oid, f.parent_distribution_column) THEN 'HASH'
    WHEN (SELECT relkind FROM pg_class WHERE oid = f.parent_oid) = 'r' AND NOT shoal.is_schema_colocation(f.parent_colocation)
        THEN 'LOOKUP' ELSE 'BROADCAST' END;

CREATE OR REPLACE FUNCTION shoal.get_child_routing(f shoal.global_foreign_key) RETURNS text
LANGUAGE sql STABLE
RETURN CASE WHEN f.child_colocation IS NULL THEN 'COORDINATOR'
    WHEN EXISTS (SELECT FROM shoal.list_foreign_key_columns(f) WHERE child_number = f.child_distribution_column AND hashable
        AND shoal.key_family(f.child_oid, child_number) = shoal.key_family(f.parent_oid, parent_number)) THEN 'HASH'
    ELSE 'BROADCAST' END;

-- Whether PostgreSQL would show the calling role these columns in the DETAIL of a violation. 0 stands for an expression.
CREATE OR REPLACE FUNCTION shoal.may_show_columns(relation oid, columns int2[]) RETURNS bool
LANGUAGE sql STABLE
RETURN NOT row_security_active(relation) AND (has_table_privilege(relation, 'SELECT')
    OR (SELECT bool_and(number > 0 AND has_column_privilege(relation, number, 'SELECT')) FROM unnest(columns) number));

-- The "(a, b)=(1, 2)" of a violation's DETAIL, or NULL.
CREATE OR REPLACE FUNCTION shoal.describe_key(relation oid, columns int2[], payload bytea) RETURNS text
LANGUAGE sql STABLE SET array_nulls = on
RETURN (SELECT format('(%s)=(%s)', string_agg(attname, ', ' ORDER BY n), string_agg(coalesce(value, 'null'), ', ' ORDER BY n))
    FROM unnest(columns, convert_from(payload, getdatabaseencoding())::text[]) WITH ORDINALITY u (number, value, n)
    JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
    HAVING shoal.may_show_columns(relation, columns));

CREATE OR REPLACE FUNCTION shoal.list_global_constraint_violations(relation oid) RETURNS TABLE (cause text, hint text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT format('unique index "%s" of distributed table %s uses the whole row', k.name, k.table_oid::regclass),
        'Name the columns that it depends on, or add the distribution column to it.'
    FROM shoal.global_key k JOIN pg_index i ON i.indexrelid = k.index_oid
    WHERE k.table_oid = relation AND concat(i.indexprs, i.indpred) LIKE '%:varattno 0 %'
    UNION ALL
    -- Both would be deferrable on the shards, where ATTACH PARTITION would merge them.
    SELECT format('foreign key "%s" of partition %s differs from its parent''s only in DEFERRABLE', own.conname, relation::regclass),
        'Drop one of the two, or make both deferrable.'
    FROM pg_constraint own, pg_constraint inherited
    WHERE own.conrelid = relation AND own.contype = 'f' AND own.conparentid = 0 AND NOT own.condeferred
        AND inherited.conrelid = relation AND inherited.conparentid <> 0 AND NOT inherited.condeferred
        AND own.condeferrable <> inherited.condeferrable AND shoal.is_distributed(relation) AND shoal.is_shard_constraint(own.oid)
        AND (own.confrelid, own.conkey, own.confkey, own.confupdtype, own.confdeltype, own.confmatchtype) = (inherited.confrelid,
            inherited.conkey, inherited.confkey, inherited.confupdtype, inherited.confdeltype, inherited.confmatchtype)
    UNION ALL
    SELECT format('foreign key "%s" of table %s crosses shards, and %s', f.name, f.child_oid::regclass, v.cause), v.hint
    FROM shoal.list_global_foreign_keys(relation) f, LATERAL (
        SELECT format('table %s forces row security on its owner', c.oid::regclass),
            'Use NO FORCE ROW LEVEL SECURITY or an owner with BYPASSRLS, or add the distribution column to the foreign key.'
        FROM pg_class c JOIN pg_roles r ON r.oid = c.relowner
        WHERE c.oid IN (f.child_oid, f.parent_oid) AND relrowsecurity AND relforcerowsecurity AND NOT (rolsuper OR rolbypassrls)
        UNION ALL
        SELECT format('table %s takes part in inheritance', c.oid::regclass), 'Use declarative partitioning.'
        FROM pg_class c WHERE c.oid IN (f.child_oid, f.parent_oid) AND relkind = 'r' AND NOT relispartition
            AND EXISTS (SELECT FROM pg_inherits WHERE c.oid IN (inhrelid, inhparent))
        UNION ALL
        SELECT format('%s is a partition of a local table', c.oid::regclass), 'Refer to the topmost partitioned table.'
        FROM pg_class c WHERE relispartition AND c.oid = f.parent_oid AND f.parent_colocation IS NULL
        UNION ALL
        SELECT format('needs the unique key of table %s', f.parent_oid::regclass), 'Drop the foreign key first.'
        WHERE f.index_oid IS NULL
        UNION ALL
        SELECT format('the unique index of table %s is still being built', f.parent_oid::regclass), 'Wait for CREATE INDEX CONCURRENTLY.'
        FROM pg_class WHERE oid = f.index_oid AND relname ^@ 'shoal_building_'
        UNION ALL
        SELECT 'has a PERIOD', 'Co-locate both tables by a column of the foreign key.'
        FROM pg_index WHERE indexrelid = f.index_oid AND indisexclusion
        UNION ALL
        SELECT format('compares %s with %s', child_type::regtype, parent_type::regtype), 'Give both columns the same type.'
        FROM shoal.list_foreign_key_columns(f) WHERE child_type <> parent_type AND (
            ARRAY[child_type, parent_type] <@ '{date,timestamp,timestamptz}'::regtype[]::oid[]
            OR ARRAY[child_type, parent_type] <@ '{float4,float8}'::regtype[]::oid[]
            OR EXISTS (SELECT FROM pg_cast JOIN pg_proc p ON p.oid = castfunc JOIN pg_language l ON l.oid = p.prolang
                WHERE (castsource, casttarget) = (child_type, parent_type) AND l.lanpltrusted))) v (cause, hint)
    WHERE relation IN (f.child_oid, f.parent_oid);
END $$;
