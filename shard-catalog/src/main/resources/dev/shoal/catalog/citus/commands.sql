-- Runs commands[i] on node_ids[i], as the caller and outside the transaction. Each call is a request of its own, so that
-- a command runs exactly as often as it is given. See WorkerCommands.java.
CREATE OR REPLACE FUNCTION shoal.run_commands(node_ids int[], commands text[], parallel bool)
RETURNS TABLE (command_index bigint, success bool, result text)
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    call_number int := coalesce(nullif(current_setting('shoal.commands', true), ''), '0')::int + 1;
BEGIN
    PERFORM shoal.require_administrator();
    PERFORM set_config('shoal.commands', call_number::text, true);
    RETURN QUERY
    SELECT a.ordinality, a.error IS NULL, coalesce(a.error, a.answer #>> '{}')
    FROM shoal.ask_workers(ARRAY['commands', call_number::text, parallel::text, node_ids::text, commands::text]::text)
        WITH ORDINALITY a;
END $$;

CREATE OR REPLACE FUNCTION shoal.run_command_on_workers(command text, parallel bool DEFAULT true)
RETURNS TABLE (nodename text, nodeport int, success bool, result text)
LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT n.host, n.port, r.success, r.result
    FROM (SELECT array_agg(id ORDER BY id), array_agg(command) FROM shoal.node) t (node_ids, commands)
    CROSS JOIN shoal.run_commands(t.node_ids, t.commands, parallel) r
    JOIN shoal.node n ON n.id = t.node_ids[r.command_index] ORDER BY n.id
$$;
COMMENT ON FUNCTION shoal.run_command_on_workers IS 'Runs a command on each worker, outside the transaction';

CREATE OR REPLACE FUNCTION shoal.run_command_on_all_nodes(
    command text, parallel bool DEFAULT true, give_warning_for_connection_errors bool DEFAULT false)
RETURNS TABLE (nodeid int, success bool, result text)
LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT node_ids[r.command_index], r.success, r.result
    FROM (SELECT 0 || ARRAY(SELECT id FROM shoal.node ORDER BY id)) t (node_ids),
        shoal.run_commands(node_ids, array_fill(command, ARRAY[cardinality(node_ids)]), parallel) r
    ORDER BY 1
$$;
COMMENT ON FUNCTION shoal.run_command_on_all_nodes IS 'Runs a command on the coordinator and on each worker';

CREATE OR REPLACE FUNCTION shoal.run_command_on_coordinator(command text, give_warning_for_connection_errors bool DEFAULT false)
RETURNS TABLE (nodeid int, success bool, result text)
LANGUAGE sql STRICT AS $$ SELECT 0, success, result FROM shoal.run_commands('{0}', ARRAY[command], false) $$;
COMMENT ON FUNCTION shoal.run_command_on_coordinator IS 'Runs a command on the coordinator, outside the transaction';

-- A reference table has one placement on each worker, with no shard id and no group.
CREATE OR REPLACE FUNCTION shoal.list_placements(table_name regclass)
RETURNS TABLE (shard_id bigint, group_id bigint, node_id int, shard_name text)
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF table_name NOT IN (SELECT relation FROM shoal.managed_table) THEN
        RAISE invalid_parameter_value USING MESSAGE = format('table %s is not distributed', table_name);
    END IF;
    RETURN QUERY
    SELECT s.id, g.id, g.node_id, format('%I.%I', shoal.shard_schema(g.id, n.nspname), c.relname)
    FROM shoal.shard s JOIN shoal.shard_group g ON g.id = s.group_id
    JOIN pg_class c ON c.oid = s.relation JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE s.relation = table_name
    UNION ALL
    SELECT NULL, NULL, n.id, table_name::text FROM shoal.managed_table m, shoal.node n
    WHERE m.relation = table_name AND m.colocation_id IS NULL;
END $$;

CREATE OR REPLACE FUNCTION shoal.run_command_on_placements(table_name regclass, command text, parallel bool DEFAULT true)
RETURNS TABLE (nodename text, nodeport int, shardid bigint, success bool, result text)
LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT n.host, n.port, t.shard_ids[r.command_index], r.success, r.result
    FROM (SELECT array_agg(shard_id), array_agg(node_id), array_agg(format(command, shard_name))
        FROM (SELECT * FROM shoal.list_placements(table_name) ORDER BY shard_id, node_id) p) t (shard_ids, node_ids, commands)
    CROSS JOIN shoal.run_commands(t.node_ids, t.commands, parallel) r
    JOIN shoal.node n ON n.id = t.node_ids[r.command_index] ORDER BY r.command_index
$$;
COMMENT ON FUNCTION shoal.run_command_on_placements IS 'Runs a command for each placement of a table; %s is its name';

CREATE OR REPLACE FUNCTION shoal.run_command_on_shards(table_name regclass, command text, parallel bool DEFAULT true)
RETURNS TABLE (shardid bigint, success bool, result text)
LANGUAGE sql STRICT AS $$
    SELECT shardid, success, result FROM shoal.run_command_on_placements(table_name, command, parallel)
$$;
COMMENT ON FUNCTION shoal.run_command_on_shards IS 'Runs a command for each shard of a table; %s is its name';

CREATE OR REPLACE FUNCTION shoal.run_command_on_colocated_placements(
    table_name1 regclass, table_name2 regclass, command text, parallel bool DEFAULT true)
RETURNS TABLE (nodename text, nodeport int, shardid1 bigint, shardid2 bigint, success bool, result text)
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    pairs record;
BEGIN
    SELECT array_agg(id1) AS ids1, array_agg(id2) AS ids2, array_agg(node_id) AS node_ids, array_agg(sql) AS commands INTO pairs
    FROM (
        SELECT a.shard_id, b.shard_id, a.node_id, format(command, a.shard_name, b.shard_name)
        FROM shoal.list_placements(table_name1) a JOIN shoal.list_placements(table_name2) b
            ON (a.node_id, coalesce(a.group_id, 0)) = (b.node_id, coalesce(b.group_id, 0))
        ORDER BY 1, 3) p (id1, id2, node_id, sql);
    IF pairs.node_ids IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('tables %s and %s are not co-located', table_name1, table_name2);
    END IF;
    RETURN QUERY
    SELECT n.host, n.port, pairs.ids1[r.command_index], pairs.ids2[r.command_index], r.success, r.result
    FROM shoal.run_commands(pairs.node_ids, pairs.commands, parallel) r
    JOIN shoal.node n ON n.id = pairs.node_ids[r.command_index] ORDER BY r.command_index;
END $$;
COMMENT ON FUNCTION shoal.run_command_on_colocated_placements IS 'Runs a command for each pair of co-located shards';
