-- INSERT ... ON CONFLICT on a global key; see ConflictRouter.java.

-- The global keys among the arbiter indexes that PostgreSQL infers. target is the INSERT's table with its alias.
CREATE OR REPLACE FUNCTION shoal.list_global_arbiters(relation oid, target text, arbiter text) RETURNS SETOF text
LANGUAGE plpgsql AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE pg_catalog.format('EXPLAIN (FORMAT json) INSERT INTO %s DEFAULT VALUES ON CONFLICT %s DO NOTHING', target, arbiter) INTO plan;
    RETURN QUERY
    SELECT k.consumer FROM shoal.global_key k
    WHERE k.table_oid = ANY (shoal.list_partition_members(relation)) AND EXISTS (
        SELECT FROM pg_catalog.pg_class WHERE oid IN (SELECT k.index_oid UNION ALL SELECT pg_catalog.pg_partition_ancestors(k.index_oid))
            AND relname::text IN (SELECT pg_catalog.json_array_elements_text(plan -> 0 -> 'Plan' -> 'Conflict Arbiter Indexes')));
END $$;

-- A query for the keys that proposed rows will have: (row ordinal, key ordinal, ordinal of the first row with an equal key,
-- hash, payload). source has the columns value_1 ... for given_columns, and shoal_ordinal.
CREATE OR REPLACE FUNCTION shoal.build_proposed_keys(relation oid, consumers text[], given_columns name[], source text) RETURNS text
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 SET jit = off
AS $$
DECLARE
    proposed_rows text := (
        SELECT format('SELECT %s FROM (SELECT %s FROM %s) given',
            concat_ws(', ', 'given.*', string_agg(format('(%s)::%s AS %I', value, type, attname), ', ') FILTER (WHERE attgenerated <> '')),
            concat_ws(', ', 'shoal_ordinal', string_agg(format('(%s)::%s AS %I', value, type, attname), ', ') FILTER (WHERE attgenerated = '')),
            source)
        FROM pg_attribute a
        JOIN pg_type t ON t.oid = atttypid
        LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum),
        shoal.base_type(atttypid, atttypmod) b,
        LATERAL (SELECT format_type(b.base, b.base_modifier) || shoal.get_collate_clause(attcollation),
            coalesce('value_' || array_position(given_columns, attname), pg_get_expr(adbin, adrelid), pg_get_expr(t.typdefaultbin, 0), 'NULL')
        ) c (type, value)
        WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped);
BEGIN
    RETURN (
        SELECT format('WITH proposed AS (%s) %s ORDER BY 1, 2', proposed_rows, string_agg(format(
            'SELECT shoal_ordinal::int4, %s, (min(shoal_ordinal) OVER (PARTITION BY %s))::int4, entry.hash,'
                ' convert_to(entry.payload, getdatabaseencoding())'
                ' FROM (SELECT * FROM proposed WHERE %s) proposed, LATERAL %s keyed, LATERAL (SELECT %s FROM (SELECT keyed.*) keyed) entry',
            array_position(consumers, k.consumer),
            (SELECT string_agg('keyed.key_' || ordinal || shoal.get_collate_clause(collation_oid), ', ') FROM shoal.list_index_columns(k.index_oid)),
            coalesce(pg_get_partition_constraintdef(k.table_oid), 'true'), shoal.build_key_rows(k, '(SELECT proposed.*)'),
            shoal.build_key_entry_columns(k)), ' UNION ALL '))
        FROM shoal.global_key k WHERE k.table_oid = ANY (shoal.list_partition_members(relation)) AND k.consumer = ANY (consumers));
END $$;
