-- Builds the SQL that captures and processes entries. A payload is the text of a text array of key values. The SQL runs
-- under any search_path, so it qualifies every function, operator and type. Callers set search_path to pg_catalog.

-- The hash of an expression of a base type. Must agree with HashFamily.sql.
CREATE OR REPLACE FUNCTION shoal.build_hash(expression text, type oid) RETURNS text
LANGUAGE sql STABLE
RETURN (SELECT format('COALESCE(' || CASE
        WHEN oid IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype) THEN 'pg_catalog.hashint8(%s)'
        WHEN oid IN ('text'::regtype, 'varchar'::regtype) THEN 'pg_catalog.hashtext((%s) COLLATE pg_catalog."C")'
        WHEN oid = 'uuid'::regtype THEN 'pg_catalog.uuid_hash(%s)'
        WHEN typtype = 'e' THEN 'pg_catalog.hashtext(shoal.to_text(%s))'
        ELSE '(pg_catalog.hash_array(CASE WHEN %1$s IS NOT NULL THEN ARRAY[(%1$s)'
            || CASE WHEN typcollation <> 0 THEN ' COLLATE pg_catalog."C"' ELSE '' END
            || '] END)::pg_catalog.int8 OPERATOR(pg_catalog.-) 31)::pg_catalog.bit(32)::pg_catalog.int4' END
        || ', ''-2147483648''::pg_catalog.int4)', expression)
    FROM pg_type WHERE oid = type);

-- The key_hash column of a lookup table, from the hashes of its hashable columns. For one column it is that column's hash.
CREATE OR REPLACE FUNCTION shoal.build_key_hash(hashes text[]) RETURNS text
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    combined text;
    hash text;
BEGIN
    FOREACH hash IN ARRAY coalesce(hashes, '{0}') LOOP
        combined := coalesce('pg_catalog.int4xor(pg_catalog.hashint4(' || combined || '), ' || hash || ')', hash);
    END LOOP;
    RETURN combined;
END $$;

CREATE OR REPLACE FUNCTION shoal.build_text(expression text, type oid) RETURNS text
LANGUAGE sql STABLE
RETURN format(CASE WHEN type = ANY ('{int2,int4,int8,text,varchar,uuid,numeric}'::regtype[]::oid[])
    THEN '(%s)::pg_catalog.text' ELSE 'shoal.to_text(%s)' END, expression);

CREATE OR REPLACE FUNCTION shoal.build_cast(expression text, type oid) RETURNS text
LANGUAGE sql STABLE
RETURN format('(%s)::%s', expression, shoal.get_type_sql(type));

CREATE OR REPLACE FUNCTION shoal.build_distribution_hash(relation oid, number int2, prefix text) RETURNS text
LANGUAGE sql STABLE
RETURN (SELECT shoal.build_hash(shoal.build_cast(prefix || quote_ident(attname), base), base)
    FROM pg_attribute, shoal.base_type(atttypid, -1) WHERE (attrelid, attnum) = (relation, number));

-- Whether the stored bytes of some columns differ between two rows.
CREATE OR REPLACE FUNCTION shoal.build_change_condition(relation oid, columns int2[], old_row text, new_row text) RETURNS text
LANGUAGE sql STABLE
RETURN format('pg_catalog.record_image_ne(ROW(%s), ROW(%s))',
    shoal.join_column_names(relation, columns, old_row || '.'), shoal.join_column_names(relation, columns, new_row || '.'));

-- Queues the (hash, payload) rows of a query, in batches unless it is known to return at most one.
CREATE OR REPLACE FUNCTION shoal.build_enqueue(
    consumer text, operation text, timing text, constraint_names text[], entries text, single_row bool)
RETURNS text
LANGUAGE sql IMMUTABLE
RETURN format('INSERT INTO shoal.captured_change (consumer, operation, timing, constraint_names, hashes, payloads) SELECT %L, %L, %L, %L, ',
        consumer, operation, timing, CASE WHEN timing <> 'n' THEN constraint_names END)
    || format(CASE WHEN single_row THEN 'ARRAY[hash], ARRAY[payload] FROM (%s) entry'
        ELSE 'pg_catalog.array_agg(hash), pg_catalog.array_agg(payload) FROM (SELECT *, pg_catalog.row_number() OVER () AS ordinal'
            ' FROM (%s) entry) entry GROUP BY pg_catalog.int8div(ordinal, 1024)' END, entries);

-- The FROM item entry (ordinal, fields) for an array of payloads, given as bytea or text.
CREATE OR REPLACE FUNCTION shoal.build_entry_source(payloads text, as_bytes bool) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN format('(SELECT ordinal::pg_catalog.int4, %s::pg_catalog.text[] FROM pg_catalog.unnest(%s) WITH ORDINALITY u (payload, ordinal)'
        ' OFFSET 0) entry (ordinal, fields)',
    CASE WHEN as_bytes THEN 'pg_catalog.convert_from(payload, pg_catalog.getdatabaseencoding())' ELSE 'payload' END, payloads);

CREATE OR REPLACE FUNCTION shoal.build_field(ordinal bigint, type oid) RETURNS text
LANGUAGE sql STABLE
RETURN shoal.build_cast(format('entry.fields[%s]', ordinal), type);

-- The rows (key_1, ..., row_hash) that the lookup table holds for the rows of source.
CREATE OR REPLACE FUNCTION shoal.build_key_rows(k shoal.global_key, source text) RETURNS text
LANGUAGE sql STABLE
RETURN (SELECT format('(SELECT * FROM (SELECT %s, %s AS row_hash FROM %s source WHERE %s) keyed WHERE %s)',
        string_agg(format('%s AS key_%s', shoal.build_cast(expression, type), ordinal), ', ' ORDER BY ordinal),
        shoal.build_distribution_hash(k.table_oid, k.distribution_column, ''), source, coalesce(k.predicate, 'true'),
        CASE WHEN k.nulls_not_distinct THEN 'true'
            ELSE string_agg(format('key_%s IS DISTINCT FROM NULL', ordinal), ' AND ' ORDER BY ordinal) END)
    FROM shoal.list_index_columns(k.index_oid));

-- The select list (hash, payload) over the columns of build_key_rows. hash is the lookup table's key_hash. Values that need
-- no quotes are joined without an array, which is cheaper.
CREATE OR REPLACE FUNCTION shoal.build_key_entry_columns(k shoal.global_key) RETURNS text
LANGUAGE sql STABLE
RETURN (SELECT format('%s AS hash, %s AS payload',
        shoal.build_key_hash(array_agg(shoal.build_hash('key_' || ordinal, type) ORDER BY ordinal) FILTER (WHERE hashable)),
        CASE WHEN bool_and(type = ANY ('{int2,int4,int8,uuid}'::regtype[]::oid[])) AND NOT k.nulls_not_distinct
            THEN format('pg_catalog.concat(''{'', %s, '','', row_hash, ''}'')', string_agg('key_' || ordinal, ', '','', ' ORDER BY ordinal))
            ELSE format('ARRAY[%s, row_hash::pg_catalog.text]::pg_catalog.text',
                string_agg(replace(shoal.build_text('key_' || ordinal, type), 'shoal.to_text', 'shoal.to_key_text'), ', ' ORDER BY ordinal)) END)
    FROM shoal.list_index_columns(k.index_oid));

-- Operations: '+' and '-' add and remove a key, and 'B' adds one while the index is built. None is deferred: the lookup table
-- of a deferrable key admits duplicates, and queues 'K' to have them checked.
CREATE OR REPLACE FUNCTION shoal.build_key_capture(k shoal.global_key, operation text, source text, single_row bool) RETURNS text
LANGUAGE sql STABLE
RETURN shoal.build_enqueue(k.consumer, operation, 'n', NULL,
    format('SELECT %s FROM %s keyed', shoal.build_key_entry_columns(k), shoal.build_key_rows(k, source)), single_row);

-- The capture of an INSERT. Its keys skip the queue if the router asks for that and no queued entry may free one of them.
CREATE OR REPLACE FUNCTION shoal.build_inserted_key_capture(k shoal.global_key, source text, single_row bool) RETURNS text
LANGUAGE sql STABLE
RETURN format(CASE WHEN single_row OR k.timing <> 'n' THEN '%s' ELSE
        'IF starts_with(current_query(), ''/* shoal: inline keys */'') AND pg_trigger_depth() = 1'
        ' AND coalesce(current_setting(''shoal.first_change'', true), '''') = '''''
        ' THEN PERFORM shoal.send_inline_key(%2$L, hash, payload) FROM (SELECT %3$s FROM %4$s keyed) entry; ELSE %1$s; END IF' END,
    shoal.build_key_capture(k, '+', source, single_row), k.consumer, shoal.build_key_entry_columns(k), shoal.build_key_rows(k, source));

-- Whether the row "stored" of a lookup table has the key of "entry".
CREATE OR REPLACE FUNCTION shoal.build_key_match(k shoal.global_key, with_collations bool) RETURNS text
LANGUAGE sql STABLE
RETURN (SELECT string_agg(format(CASE WHEN k.nulls_not_distinct
            THEN '(stored.key_%1$s %2$s %3$s OR stored.key_%1$s IS NOT DISTINCT FROM NULL AND entry.fields[%1$s] IS NULL)'
            ELSE 'stored.key_%1$s %2$s %3$s' END, ordinal, equality,
        shoal.build_field(ordinal, type) || CASE WHEN with_collations THEN shoal.get_collate_clause(collation_oid) ELSE '' END),
        ' AND ' ORDER BY ordinal)
    FROM shoal.list_index_columns(k.index_oid));

-- Whether the row "stored" has both the key and the row_hash of "entry". A row of build_key_rows needs the index's collations.
CREATE OR REPLACE FUNCTION shoal.build_entry_match(k shoal.global_key, with_collations bool DEFAULT false) RETURNS text
LANGUAGE sql STABLE
RETURN (SELECT format('%s AND stored.row_hash = %s', shoal.build_key_match(k, with_collations), shoal.build_field(count(*) + 1, 'int4'::regtype))
    FROM shoal.list_index_columns(k.index_oid));

CREATE OR REPLACE FUNCTION shoal.build_lookup_insert(k shoal.global_key, lookup_table text, entries text) RETURNS text
LANGUAGE sql STABLE
RETURN (SELECT format('INSERT INTO %s SELECT %s, %s, %s FROM %s', lookup_table,
        shoal.build_key_hash(array_agg(shoal.build_hash(shoal.build_field(ordinal, type), type) ORDER BY ordinal) FILTER (WHERE hashable)),
        shoal.build_field(count(*) + 1, 'int4'::regtype), string_agg(shoal.build_field(ordinal, type), ', ' ORDER BY ordinal), entries)
    FROM shoal.list_index_columns(k.index_oid));

-- Whether the row "stored" of the referenced table has the key that pattern gives for a column's (child_name, ordinal).
CREATE OR REPLACE FUNCTION shoal.build_parent_match(f shoal.global_foreign_key, pattern text) RETURNS text
LANGUAGE sql STABLE
RETURN (SELECT string_agg(format('%s %s %s%s', shoal.build_cast('stored.' || parent_name, parent_type), equality,
        shoal.build_cast(format(pattern, child_name, ordinal), key_type), parent_collation), ' AND ' ORDER BY ordinal)
    FROM shoal.list_foreign_key_columns(f));

CREATE OR REPLACE FUNCTION shoal.build_mixed_null_condition(f shoal.global_foreign_key, prefix text) RETURNS text
LANGUAGE sql STABLE
RETURN format('pg_catalog.int4gt(LEAST(pg_catalog.num_nulls(%1$s), pg_catalog.num_nonnulls(%1$s)), 0)',
    shoal.join_column_names(f.child_oid, f.child_columns, prefix));

-- Operations: 'C' checks a referencing key, 'V' does so while the constraint is validated, and 'M' reports a mix of NULL
-- and other values under MATCH FULL. A key that nearby_parent, the parent's shard in the same group, has is locked at once.
CREATE OR REPLACE FUNCTION shoal.build_child_capture(
    f shoal.global_foreign_key, operation text, source text, single_row bool, nearby_parent text)
RETURNS text
LANGUAGE sql STABLE
RETURN (SELECT concat_ws('; ',
        shoal.build_enqueue(f.consumer, operation, timing, f.constraint_names,
            format('SELECT DISTINCT %s AS hash, ARRAY[%s]::pg_catalog.text COLLATE pg_catalog."C" AS payload FROM %s source WHERE %s %s',
                CASE shoal.get_parent_routing(f)
                    WHEN 'HASH' THEN min(hash) FILTER (WHERE parent_number = f.parent_distribution_column)
                    WHEN 'LOOKUP' THEN format('pg_catalog.hashint8(%s)',
                        shoal.build_key_hash(array_agg(hash ORDER BY index_ordinal) FILTER (WHERE hashable)))
                    ELSE '0' END,
                string_agg(shoal.build_text(value, key_type), ', ' ORDER BY ordinal), source,
                string_agg(format('source.%s IS DISTINCT FROM NULL', child_name), ' AND ' ORDER BY ordinal),
                'AND NOT EXISTS (SELECT FROM ' || nearby_parent || ' stored WHERE ' || shoal.build_parent_match(f, 'source.%1$s')
                    || ' FOR KEY SHARE)'),
            single_row),
        CASE WHEN f.match_full AND count(*) > 1 THEN shoal.build_enqueue(f.consumer, 'M', timing, f.constraint_names,
            format('SELECT 0 AS hash, ''{}''::pg_catalog.text AS payload FROM %s source WHERE %s LIMIT 1', source,
                shoal.build_mixed_null_condition(f, 'source.')), true) END)
    FROM shoal.list_foreign_key_columns(f), shoal.build_cast('source.' || child_name, key_type) value,
        shoal.build_hash(value, key_type) hash, (SELECT CASE operation WHEN 'V' THEN 'n' ELSE f.timing END) t (timing)
    GROUP BY timing);

-- Operations: 'D' for a deleted key, and 'U' for a changed one, whose payload continues with the new key. source has the
-- aliases old_row and new_row, and a WHERE clause. Only NO ACTION can be deferred.
CREATE OR REPLACE FUNCTION shoal.build_parent_capture(f shoal.global_foreign_key, operation text, source text, single_row bool)
RETURNS text
LANGUAGE sql STABLE
RETURN (SELECT shoal.build_enqueue(f.consumer, operation,
        CASE CASE operation WHEN 'D' THEN f.on_delete ELSE f.on_update END WHEN 'a' THEN f.timing ELSE 'n' END, f.constraint_names,
        format('SELECT %s AS hash, ARRAY[%s]::pg_catalog.text AS payload FROM %s AND %s',
            CASE shoal.get_child_routing(f)
                WHEN 'HASH' THEN min(shoal.build_hash(old_value, key_type)) FILTER (WHERE child_number = f.child_distribution_column)
                ELSE '0' END,
            concat_ws(', ', string_agg(shoal.build_text(old_value, key_type), ', ' ORDER BY ordinal),
                string_agg(shoal.build_text(new_value, key_type), ', ' ORDER BY ordinal) FILTER (WHERE operation = 'U')),
            source,
            concat_ws(' AND ', string_agg(format('old_row.%s IS DISTINCT FROM NULL', parent_name), ' AND ' ORDER BY ordinal),
                CASE operation WHEN 'U' THEN shoal.build_change_condition(f.parent_oid, f.parent_columns, 'old_row', 'new_row') END)),
        single_row)
    FROM shoal.list_foreign_key_columns(f), shoal.build_cast('old_row.' || parent_name, key_type) old_value,
        shoal.build_cast('new_row.' || parent_name, key_type) new_value);

-- The source for build_parent_capture in a statement trigger. PostgreSQL appends to both transition tables in step, also
-- when a row moves between partitions, for which row triggers would report a deletion.
CREATE OR REPLACE FUNCTION shoal.build_updated_row_pairs(relation oid, columns int2[]) RETURNS text
LANGUAGE sql STABLE
RETURN format('(SELECT %1$s, pg_catalog.row_number() OVER () AS shoal_ordinal FROM old_rows) old_row FULL JOIN'
        ' (SELECT %1$s, pg_catalog.row_number() OVER () AS shoal_ordinal FROM new_rows) new_row USING (shoal_ordinal) WHERE true',
    shoal.join_column_names(relation, columns));

-- The next statements process the entries in the parameter $3. A query returns (ordinal, row_hash) for each entry that it finds.

CREATE OR REPLACE FUNCTION shoal.build_parent_lock(f shoal.global_foreign_key, parent text) RETURNS text
LANGUAGE sql STABLE
RETURN format('SELECT entry.ordinal, 0 FROM %s WHERE EXISTS (SELECT FROM %s stored WHERE %s FOR KEY SHARE)',
    shoal.build_entry_source('$3', true), parent, shoal.build_parent_match(f, 'entry.fields[%2$s]'));

CREATE OR REPLACE FUNCTION shoal.build_parent_lookup(f shoal.global_foreign_key, lookup_table text) RETURNS text
LANGUAGE sql STABLE
RETURN (SELECT format('SELECT entry.ordinal, hit.row_hash FROM %s, LATERAL (SELECT stored.row_hash FROM %s stored WHERE %s LIMIT 1) hit',
        shoal.build_entry_source('$3', true), lookup_table,
        string_agg(format('stored.key_%s %s %s', index_ordinal, equality, shoal.build_field(ordinal, key_type)), ' AND ' ORDER BY ordinal))
    FROM shoal.list_foreign_key_columns(f));

CREATE OR REPLACE FUNCTION shoal.build_child_match(f shoal.global_foreign_key) RETURNS text
LANGUAGE sql STABLE
RETURN (SELECT string_agg(format('%s %s %s%s',
        shoal.build_cast('stored.' || child_name, CASE key_type WHEN 'int8'::regtype THEN child_type ELSE key_type END), equality,
        shoal.build_field(ordinal, key_type), child_collation), ' AND ' ORDER BY ordinal)
    FROM shoal.list_foreign_key_columns(f));

CREATE OR REPLACE FUNCTION shoal.build_child_probe(f shoal.global_foreign_key, operation text, child text) RETURNS text
LANGUAGE sql STABLE
RETURN format('SELECT entry.ordinal, 0 FROM %s WHERE EXISTS (SELECT FROM %s stored WHERE %s FOR KEY SHARE)',
    shoal.build_entry_source('$3', true), child,
    CASE operation WHEN 'M' THEN shoal.build_mixed_null_condition(f, 'stored.') ELSE shoal.build_child_match(f) END);

-- For LatestSnapshotReader.java: finds the keys of rows that another session's snapshot may lack. That session has locked
-- every row that it sees, so a recent row counts unless it is locked, and only that session can be the one to lock it.
CREATE OR REPLACE FUNCTION shoal.build_concurrent_child_probe(f shoal.global_foreign_key, child text) RETURNS text
LANGUAGE sql STABLE
RETURN format('SELECT entry.ordinal, 0 FROM %1$s WHERE CASE WHEN NOT EXISTS (%2$s) THEN false WHEN EXISTS (%2$s FOR SHARE SKIP LOCKED) THEN true'
        ' WHEN shoal.require_no_other_writer(pg_catalog.pg_typeof(NULL::%3$s)) THEN EXISTS (%2$s FOR SHARE SKIP LOCKED) END',
    shoal.build_entry_source('$3', true),
    format('SELECT FROM %s stored WHERE %s AND pg_catalog.int4le(pg_catalog.age(stored.xmin),'
        ' pg_catalog.age(pg_catalog.current_setting(''shoal.snapshot_xmin'')::pg_catalog.xid))', child, shoal.build_child_match(f)), child);

-- NULL for NO ACTION and RESTRICT.
CREATE OR REPLACE FUNCTION shoal.build_child_action(f shoal.global_foreign_key, operation text, child text) RETURNS text
LANGUAGE sql STABLE
RETURN (SELECT CASE WHEN (operation, action) = ('D', 'c') THEN format('DELETE FROM %s stored USING ', child)
            WHEN action IN ('c', 'n', 'd') THEN format('UPDATE %s stored SET %s FROM ', child, string_agg(
                child_name || ' = ' || CASE action WHEN 'n' THEN 'NULL' WHEN 'd' THEN 'DEFAULT'
                    ELSE shoal.build_field(cardinality(f.child_columns) + ordinal, key_type) END, ', ' ORDER BY ordinal)
                FILTER (WHERE operation = 'U' OR child_number = ANY (coalesce(f.cleared_columns, f.child_columns)))) END
        || shoal.build_entry_source('$3', true) || ' WHERE ' || shoal.build_child_match(f)
    FROM shoal.list_foreign_key_columns(f), (SELECT CASE operation WHEN 'D' THEN f.on_delete ELSE f.on_update END) a (action)
    GROUP BY action);

-- The roles whose triggers capture the changes of a table: its partitions' owners on the shards, else the database's owner.
CREATE OR REPLACE FUNCTION shoal.list_change_authors(relation oid, distributed bool) RETURNS name[]
LANGUAGE sql STABLE
RETURN ARRAY(
    SELECT pg_get_userbyid(relowner) FROM pg_class WHERE oid = ANY (shoal.list_partition_members(relation))
    UNION SELECT pg_get_userbyid(relowner) FROM pg_class WHERE oid = 'shoal.captured_change'::regclass AND NOT distributed
    ORDER BY 1);

-- Raises 42501 unless the entries in the parameters $1, $3 and $4 were captured for this foreign key.
CREATE OR REPLACE FUNCTION shoal.build_foreign_key_authorization(f shoal.global_foreign_key) RETURNS text
LANGUAGE sql STABLE
RETURN format('shoal.authorize_changes(CASE WHEN $1 OPERATOR(pg_catalog.=) ANY (''{D,U}'') THEN %L::pg_catalog.name[] ELSE %L END, %L, $1, $3, $4)',
    shoal.list_change_authors(f.parent_oid, f.parent_colocation IS NOT NULL),
    shoal.list_change_authors(f.child_oid, f.child_colocation IS NOT NULL), f.consumer);
