-- Citus's functions that another function of Shoal's, or no work at all, implements.

CREATE OR REPLACE FUNCTION shoal.update_distributed_table_colocation(table_name regclass, colocate_with text) RETURNS void
LANGUAGE sql STRICT
RETURN shoal.alter_distributed_table(table_name, colocate_with => colocate_with, cascade_to_colocated => false);
COMMENT ON FUNCTION shoal.update_distributed_table_colocation IS 'Moves a table to another co-location group';

CREATE OR REPLACE FUNCTION shoal.truncate_local_data_after_distributing_table(table_name regclass) RETURNS void
LANGUAGE plpgsql STRICT AS $$
BEGIN
    PERFORM shoal.require_managed(table_name);
END $$;
COMMENT ON FUNCTION shoal.truncate_local_data_after_distributing_table IS 'Has no effect: distributing leaves no local rows';

CREATE OR REPLACE FUNCTION shoal.citus_add_local_table_to_metadata(table_name regclass, cascade_via_foreign_keys bool DEFAULT false)
RETURNS void
LANGUAGE plpgsql STRICT AS $$
BEGIN
    PERFORM shoal.require_owner(table_name);
END $$;
COMMENT ON FUNCTION shoal.citus_add_local_table_to_metadata IS 'Has no effect: every router can use every local table';

CREATE OR REPLACE FUNCTION shoal.remove_local_tables_from_metadata() RETURNS void
LANGUAGE sql RETURN shoal.require_router();
COMMENT ON FUNCTION shoal.remove_local_tables_from_metadata IS 'Has no effect: local tables are not in the catalog';

CREATE OR REPLACE FUNCTION shoal.citus_activate_node(nodename text, nodeport int) RETURNS int
LANGUAGE sql STRICT RETURN shoal.node_at(nodename, nodeport);
COMMENT ON FUNCTION shoal.citus_activate_node IS 'Returns the id of a worker, which is always active';

-- The names that Citus had before version 10.
DO $$
DECLARE
    original record;
BEGIN
    FOR original IN
        SELECT p.*, 'master_' || substring(p.proname FROM 7) AS alias FROM pg_proc p
        WHERE pronamespace = 'shoal'::regnamespace AND proname IN ('citus_add_node', 'citus_add_inactive_node',
            'citus_add_secondary_node', 'citus_activate_node', 'citus_disable_node', 'citus_update_node', 'citus_remove_node',
            'citus_drain_node', 'citus_set_node_property', 'citus_get_active_worker_nodes', 'citus_move_shard_placement',
            'citus_copy_shard_placement')
    LOOP
        EXECUTE format('CREATE OR REPLACE FUNCTION shoal.%I(%s) RETURNS %s LANGUAGE sql %s AS %L',
            original.alias, pg_get_function_arguments(original.oid), pg_get_function_result(original.oid),
            CASE original.provolatile WHEN 'v' THEN 'VOLATILE' ELSE 'STABLE' END,
            format('SELECT * FROM shoal.%I(%s)', original.proname,
                (SELECT string_agg('$' || n, ', ') FROM generate_series(1, original.pronargs) n)));
        EXECUTE format('COMMENT ON FUNCTION shoal.%I(%s) IS %L', original.alias,
            pg_get_function_identity_arguments(original.oid), 'The older name of ' || original.proname);
    END LOOP;
END $$;
