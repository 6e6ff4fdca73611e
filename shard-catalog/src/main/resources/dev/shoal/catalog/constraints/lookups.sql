-- A global key's lookup table has a shard in each shard group of the indexed table, and no shell table. It is described
-- under the OID of the index, with the indexed table as its parent and no storage; see TableDefinition.isLookup.
-- Its columns are the key, key_hash, by which it is distributed, and row_hash, the hash of the row's distribution value.

CREATE OR REPLACE FUNCTION shoal.describe_lookup_table(k shoal.global_key) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT jsonb_build_object('section', 'table', 'relation', k.index_oid, 'schema', n.nspname, 'name', k.lookup_name,
        'colocation', m.colocation_id, 'key_number', 1, 'key_type', 'int4'::regtype::oid, 'parent', k.table_oid, 'depth', 0, 'storage', 0)
    FROM shoal.managed_table m, pg_class c, pg_namespace n
    WHERE m.relation = k.table_oid::regclass AND c.oid = k.table_oid AND n.oid = c.relnamespace;
    RETURN QUERY
    SELECT jsonb_build_object('section', 'column', 'relation', k.index_oid, 'number', number, 'name', name,
        'type', shoal.get_type_sql(type), 'type_clause', shoal.get_type_sql(type) || shoal.get_collate_clause(collation_oid),
        'type_version', type, 'not_null', not_null)
    FROM (
        VALUES (1, 'key_hash', 'int4'::regtype::oid, 0::oid, true), (2, 'row_hash', 'int4'::regtype::oid, 0::oid, true)
        UNION ALL
        SELECT i.ordinal + 2, 'key_' || i.ordinal, i.type, i.collation_oid, NOT k.nulls_not_distinct
        FROM shoal.list_index_columns(k.index_oid) i) c (number, name, type, collation_oid, not_null)
    ORDER BY number;
    RETURN QUERY SELECT shoal.list_lookup_dependents(k);
END $$;

CREATE OR REPLACE FUNCTION shoal.list_lookup_dependents(k shoal.global_key) RETURNS SETOF jsonb
LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object('owning_key', k.index_oid, 'phase', 'INDEX', 'key', 'lookup', 'name', k.lookup_name || '_index',
        'apply', shoal.template('CREATE UNIQUE INDEX %I ON {it} (%s) %s', k.lookup_name || '_index',
            string_agg(format('key_%s %s', ordinal, operator_class), ', ' ORDER BY ordinal),
            CASE WHEN k.nulls_not_distinct THEN 'NULLS NOT DISTINCT' END),
        'undo', shoal.template('DROP INDEX IF EXISTS {schema}.%I', k.lookup_name || '_index'),
        'rename', 'ALTER INDEX {schema}.{old} RENAME TO {new}')
    FROM shoal.list_index_columns(k.index_oid) HAVING k.timing = 'n'
    UNION ALL
    SELECT jsonb_build_object('owning_key', k.index_oid, 'phase', 'INDEX', 'key', 'deferrable lookup', 'name', k.lookup_name || '_index',
        'apply', shoal.template('ALTER TABLE {it} ADD CONSTRAINT %I UNIQUE %s (%s) INITIALLY DEFERRED', k.lookup_name || '_index',
            CASE WHEN k.nulls_not_distinct THEN 'NULLS NOT DISTINCT' END, string_agg('key_' || ordinal, ', ' ORDER BY ordinal)),
        'rename', 'ALTER INDEX {schema}.{old} RENAME TO {new}')
    FROM shoal.list_index_columns(k.index_oid) HAVING k.timing <> 'n'
    UNION ALL
    SELECT shoal.build_owner_dependent(k.index_oid::text, 'TABLE', relowner) FROM pg_class WHERE oid = k.table_oid
    UNION ALL
    -- For ConstraintBackfill.java.
    SELECT jsonb_build_object('owning_key', k.index_oid, 'phase', 'BEHAVIOR', 'key', 'incomplete', 'name', k.name)
    WHERE k.name ^@ 'shoal_building_'
    UNION ALL
    SELECT jsonb_build_object('owning_key', k.index_oid, 'phase', 'COLUMN', 'key', 'unlogged',
        'apply', 'ALTER TABLE {it} SET UNLOGGED', 'undo', 'ALTER TABLE {it} SET LOGGED')
    FROM pg_class WHERE oid = k.table_oid AND relpersistence = 'u'
$$;

-- The body of the function (operation, payloads, signatures) that adds or removes keys in one shard of a lookup table.
-- A key that is missing may belong to a transaction that is still open here: inserting it waits for that one.
CREATE OR REPLACE FUNCTION shoal.build_lookup_maintenance(k shoal.global_key, lookup_table text) RETURNS text
LANGUAGE sql STABLE
RETURN (SELECT format($body$
DECLARE
    authorized bool := shoal.authorize_changes(%1$s, %2$L, $1, $2, $3);
    row_count bigint;
BEGIN
    IF $1 <> '-' THEN
        %3$s;
        RETURN;
    END IF;
    %4$s;
    GET DIAGNOSTICS row_count = ROW_COUNT;
    IF row_count < cardinality($2) THEN
        %3$s ON CONFLICT DO NOTHING;
        %4$s;
    END IF;
END $body$, 'ARRAY[current_user]', k.consumer,
        shoal.build_lookup_insert(k, lookup_table, entries),
        format('DELETE FROM %1$s WHERE ctid = ANY (ARRAY(SELECT (SELECT ctid FROM %1$s stored WHERE %2$s) FROM %3$s))',
            lookup_table, shoal.build_entry_match(k), entries))
    FROM shoal.build_entry_source('$2', true) entries);

-- The same for a deferrable key, whose lookup table's own constraint waits for other transactions as the user's would. Of equal
-- entries the transaction removes its own first, since another transaction may delete the row of an older one.
-- A snapshot that precedes the key's creation sees a row without its entry, and cannot remove it.
CREATE OR REPLACE FUNCTION shoal.build_deferrable_lookup_maintenance(k shoal.global_key, lookup_table text) RETURNS text
LANGUAGE sql STABLE
RETURN format($body$
DECLARE
    authorized bool := shoal.authorize_changes(ARRAY[current_user], %1$L, $1, $2, $3);
    removed bytea;
BEGIN
    IF $1 = '-' THEN
        FOREACH removed IN ARRAY $2 LOOP
            DELETE FROM %2$s WHERE ctid = (SELECT hit.ctid FROM %3$s,
                LATERAL (SELECT ctid FROM %2$s stored WHERE %4$s ORDER BY shoal.is_own_xid(xmin) DESC LIMIT 1) hit);
            IF NOT FOUND AND current_setting('transaction_isolation') NOT LIKE 'read %%' THEN
                RAISE serialization_failure USING MESSAGE = 'could not serialize access due to concurrent update';
            END IF;
        END LOOP;
    ELSIF $1 = '+' THEN
        SET CONSTRAINTS %2$s_index DEFERRED;
        WITH added AS (%5$s RETURNING key_hash) %6$s;
    ELSE
        SET CONSTRAINTS %2$s_index IMMEDIATE;
        IF $1 = 'B' THEN
            %5$s;
        END IF;
    END IF;
END $body$, k.consumer, lookup_table, shoal.build_entry_source('ARRAY[removed]', true), shoal.build_entry_match(k),
    shoal.build_lookup_insert(k, lookup_table, shoal.build_entry_source('$2', true)),
    shoal.build_enqueue(k.consumer, 'K', k.timing, k.constraint_names, 'SELECT min(key_hash) AS hash, ''{}''::text AS payload FROM added', true));

-- The body of the function (payloads) that returns (ordinal, row_hash) for the keys that exist. It serves a role that
-- could learn as much from a unique violation or from a query.
CREATE OR REPLACE FUNCTION shoal.build_lookup_search(k shoal.global_key, lookup_table text, shard text) RETURNS text
LANGUAGE sql STABLE
RETURN format($body$
BEGIN
    IF NOT shoal.may_see_keys(pg_typeof(NULL::%1$s), %2$L) THEN
        RAISE insufficient_privilege USING MESSAGE = 'permission denied for the keys of table ' || pg_typeof(NULL::%1$s);
    END IF;
    RETURN QUERY SELECT entry.ordinal, hit.row_hash
    FROM %3$s, LATERAL (SELECT stored.row_hash FROM %4$s stored WHERE %5$s LIMIT 1) hit;
END $body$, shard,
    ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = k.table_oid AND attnum = ANY (k.input_columns) ORDER BY attnum),
    shoal.build_entry_source('$1', true), lookup_table, shoal.build_key_match(k, false));

-- Whether a key has the function below: it is completely built, and all its columns are plain and hashable.
CREATE OR REPLACE FUNCTION shoal.has_locator(k shoal.global_key) RETURNS bool
LANGUAGE sql STABLE
RETURN NOT k.name ^@ 'shoal_building_' AND (SELECT bool_and(column_number > 0 AND hashable) FROM shoal.list_index_columns(k.index_oid));

-- The body of the function (text of each key column) by which statements are routed; see GlobalKeyLocator.java for its results.
-- It is as hot as a point read, so it sets nothing and qualifies every name. NULL unless has_locator, so a snapshot that sees both
-- the lookup table and this function in the catalog also sees every key. A key has several entries while its check is deferred, and
-- in a transaction that has inserted it again after another deleted the row that its snapshot still sees.
CREATE OR REPLACE FUNCTION shoal.build_lookup_locator(k shoal.global_key, lookup_table text, shard text) RETURNS text
LANGUAGE sql STABLE
RETURN (SELECT format($body$
DECLARE
    entry_version pg_catalog.xid;
    entry_row_hash pg_catalog.int4;
BEGIN
    IF session_user OPERATOR(pg_catalog.<>) current_user OR pg_catalog.current_setting('role') OPERATOR(pg_catalog.<>) 'none' THEN
        IF NOT shoal.may_see_keys(pg_catalog.pg_typeof(NULL::%1$s), %2$L) THEN
            RETURN 1;
        END IF;
    END IF;
    SELECT stored.xmin, stored.row_hash INTO entry_version, entry_row_hash FROM %3$s stored WHERE %4$s;
    IF %6$s OR pg_catalog.current_setting('transaction_isolation') OPERATOR(pg_catalog.<>) 'read committed' THEN
        IF FOUND THEN
            PERFORM FROM %3$s stored WHERE %4$s OFFSET 1;
            IF FOUND THEN
                RETURN 1;
            END IF;
        ELSE
            PERFORM FROM pg_catalog.pg_type t, pg_catalog.pg_proc p
            WHERE t.oid OPERATOR(pg_catalog.=) pg_catalog.pg_typeof(NULL::%3$s)::pg_catalog.oid
                AND p.proname OPERATOR(pg_catalog.=) %5$L AND p.pronamespace OPERATOR(pg_catalog.=) t.typnamespace;
            IF NOT FOUND THEN
                RETURN 1;
            END IF;
        END IF;
    END IF;
    RETURN COALESCE(pg_catalog.int8or(pg_catalog.int8shl(entry_version::pg_catalog.text::pg_catalog.int8, 32),
        pg_catalog.int8and(entry_row_hash::pg_catalog.int8, 4294967295)), 0);
END $body$, shard,
        ARRAY(SELECT attname FROM pg_attribute
            WHERE attrelid = k.table_oid AND attnum = ANY (k.input_columns) AND attnum <> k.distribution_column ORDER BY attnum),
        lookup_table,
        string_agg(format('stored.key_%s %s %s', ordinal, equality, shoal.build_cast('$' || ordinal,
            CASE WHEN type IN ('int2'::regtype, 'int4'::regtype) THEN 'int8'::regtype::oid ELSE type END)), ' AND ' ORDER BY ordinal),
        k.lookup_name || '_locate', (k.timing <> 'n')::text)
    FROM shoal.list_index_columns(k.index_oid) HAVING shoal.has_locator(k));
