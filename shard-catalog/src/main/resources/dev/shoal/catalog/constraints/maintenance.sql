-- Verifies and repairs what enforces global constraints; see ConstraintChecks.java and LookupRebuilder.java.

-- The query for a count and a checksum of the entries that one shard calls for, or else of those in one shard of the lookup table.
CREATE OR REPLACE FUNCTION shoal.build_key_checksum(key_consumer text, of_lookup bool) RETURNS text
LANGUAGE sql STABLE
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3
RETURN (SELECT format('SELECT count(*), coalesce(sum(hashtextextended(payload COLLATE "C", 0)), 0) FROM (SELECT %s FROM %s keyed) entry',
        shoal.build_key_entry_columns(k), CASE WHEN of_lookup THEN '@shoal_it@' ELSE shoal.build_key_rows(k, '@shoal_it@') END)
    FROM shoal.global_key k WHERE consumer = key_consumer);

-- For each valid foreign key that crosses shards, the FROM and WHERE clauses that find the rows without a parent.
CREATE OR REPLACE FUNCTION shoal.list_orphan_queries() RETURNS TABLE (name name, child text, clauses text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT f.name, f.child_oid::regclass::text, format('FROM %s child WHERE %s AND NOT EXISTS (SELECT FROM %s parent WHERE %s)',
        f.child_oid::regclass, c.has_key, f.parent_oid::regclass, c.matches)
    FROM shoal.global_foreign_key f, LATERAL (
        SELECT string_agg(format('child.%s IS NOT NULL', child_name), ' AND '),
            string_agg(format('parent.%s %s child.%s%s', parent_name, replace(equality, 'OPERATOR(pg_catalog.=)', '='), child_name,
                child_collation), ' AND ')
        FROM shoal.list_foreign_key_columns(f)) c (has_key, matches)
    WHERE f.validated ORDER BY 2, 1
$$;

CREATE OR REPLACE FUNCTION shoal.rebuild_global_keys(table_name regclass) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM shoal.require_owner(table_name);
    PERFORM shoal.request('rebuild_global_keys', table_name::oid::text);
END $$;
COMMENT ON FUNCTION shoal.rebuild_global_keys IS 'Fills the lookup tables of the unique keys that lack the distribution column anew';

-- The statements of ConcurrentLookupFiller.java for one shard group. scan returns the table's entries as take_changes does.
-- For the payloads in $1, lock returns (ordinal, 1 if it locked the row) where the row exists, and fill adds those that are missing.
CREATE OR REPLACE FUNCTION shoal.build_concurrent_fill(key_consumer text, OUT scan text, OUT lock text, OUT fill text)
LANGUAGE sql STABLE
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3
AS $$
    SELECT format('SELECT %L::text, ''B''::"char", hash, convert_to(payload, getdatabaseencoding()), NULL::bytea'
            ' FROM (SELECT %s FROM %s keyed) entry', k.consumer, shoal.build_key_entry_columns(k), shoal.build_key_rows(k, '@shoal_it@')),
        format('SELECT entry.ordinal, (EXISTS (%2$s FOR SHARE))::int4 FROM %1$s WHERE EXISTS (%2$s OFFSET 0)', entries,
            format('SELECT FROM %s stored WHERE %s', shoal.build_key_rows(k, '@shoal_it@'), c.same_row)),
        format('%s WHERE NOT EXISTS (SELECT FROM %s stored WHERE %s OFFSET 0)', shoal.build_lookup_insert(k, lookup_table, entries),
            lookup_table, shoal.build_entry_match(k))
    FROM shoal.global_key k, shoal.build_entry_source('$1', true) entries, concat('@shoal_schema@.', k.lookup_name) lookup_table,
        LATERAL (SELECT shoal.build_entry_match(k, true)) c (same_row)
    WHERE consumer = key_consumer
$$;
