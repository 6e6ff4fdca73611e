-- For each key of the form node:schema.name, an array of pg_relation_size, pg_table_size and pg_total_relation_size.
-- Workers that are down are left out.
CREATE OR REPLACE FUNCTION shoal.shard_sizes() RETURNS jsonb
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(jsonb_object_agg(node_id || ':' || key, value), '{}') FROM shoal.ask_workers('sizes'), jsonb_each(answer)
$$;

CREATE OR REPLACE FUNCTION shoal.require_sizes() RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    failure text := (SELECT min(error) FROM shoal.ask_workers('sizes'));
BEGIN
    IF failure IS NOT NULL THEN
        RAISE connection_failure USING MESSAGE = failure;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION shoal.size_of(target regclass, measure int, fail_on_error bool) RETURNS bigint
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    holder regclass := coalesce((SELECT indrelid FROM pg_index WHERE indexrelid = target), target::oid);
    sizes jsonb;
BEGIN
    IF NOT EXISTS (SELECT FROM shoal.managed_table WHERE relation = holder) THEN
        RAISE invalid_table_definition USING MESSAGE = format('table %s is not distributed', holder),
            HINT = 'Use pg_total_relation_size and its kin.';
    ELSIF NOT has_table_privilege(holder, 'SELECT') THEN
        RAISE insufficient_privilege USING MESSAGE = format('permission denied for table %s', holder);
    ELSIF fail_on_error THEN
        PERFORM shoal.require_sizes();
    END IF;
    sizes := shoal.shard_sizes();
    RETURN (
        SELECT coalesce(sum((sizes -> format('%s:%I.%I', place.node, place.schema, c.relname) ->> measure)::bigint), 0)
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace, shoal.managed_table m, LATERAL (
            SELECT node_id, shoal.shard_schema(id, n.nspname) FROM shoal.shard_group WHERE colocation_id = m.colocation_id
            UNION ALL
            SELECT id, n.nspname FROM shoal.node WHERE m.colocation_id IS NULL) place (node, schema)
        WHERE c.oid = target AND m.relation = holder);
END $$;

CREATE OR REPLACE FUNCTION shoal.citus_relation_size(logicalrelid regclass) RETURNS bigint
LANGUAGE sql STABLE RETURN shoal.size_of(logicalrelid, 0, true);
COMMENT ON FUNCTION shoal.citus_relation_size IS 'pg_relation_size, summed over the workers';

CREATE OR REPLACE FUNCTION shoal.citus_table_size(logicalrelid regclass) RETURNS bigint
LANGUAGE sql STABLE RETURN shoal.size_of(logicalrelid, 1, true);
COMMENT ON FUNCTION shoal.citus_table_size IS 'pg_table_size, summed over the workers';

CREATE OR REPLACE FUNCTION shoal.citus_total_relation_size(logicalrelid regclass, fail_on_error bool DEFAULT true)
RETURNS bigint
LANGUAGE sql STABLE RETURN shoal.size_of(logicalrelid, 2, fail_on_error);
COMMENT ON FUNCTION shoal.citus_total_relation_size IS 'pg_total_relation_size, summed over the workers';

-- The size of a table's shard in a group on a node, whether or not the catalog places it there.
CREATE OR REPLACE FUNCTION shoal.shard_size(sizes jsonb, node int, group_id bigint, relation regclass) RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT (sizes -> format('%s:%I.%I', node, shoal.shard_schema(group_id, n.nspname), c.relname) ->> 2)::bigint
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = relation
$$;
