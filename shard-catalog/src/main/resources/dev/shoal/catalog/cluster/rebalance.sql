-- Returns the job, or NULL where nothing is to be moved.
CREATE OR REPLACE FUNCTION shoal.schedule_rebalance(
    wait bool, transfer_mode text, strategy name, drain_only bool, only_node int DEFAULT NULL,
    only_table regclass DEFAULT NULL, threshold float4 DEFAULT NULL, most_moves int DEFAULT NULL,
    excluded_shards bigint[] DEFAULT '{}')
RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    job bigint;
    planned record;
BEGIN
    PERFORM shoal.require_administrator();
    IF EXISTS (SELECT FROM shoal.pending_move) THEN
        RAISE object_in_use USING MESSAGE = 'shards are being moved already',
            HINT = 'Call citus_rebalance_wait or citus_rebalance_stop first.';
    END IF;
    FOR planned IN
        SELECT * FROM shoal.plan_moves(only_table, threshold, most_moves, excluded_shards, drain_only, strategy, NULL, only_node)
    LOOP
        job := coalesce(job, shoal.schedule_job('rebalance', transfer_mode, wait));
        PERFORM shoal.schedule_move(job, planned.group_id, planned.target_node);
    END LOOP;
    IF job IS NULL THEN
        RAISE NOTICE 'no shard needs to be moved';
    END IF;
    RETURN job;
END $$;

CREATE OR REPLACE FUNCTION shoal.rebalance_table_shards(
    relation regclass DEFAULT NULL, threshold float4 DEFAULT NULL, max_shard_moves int DEFAULT 1000000,
    excluded_shard_list bigint[] DEFAULT '{}', shard_transfer_mode text DEFAULT 'auto', drain_only bool DEFAULT false,
    rebalance_strategy name DEFAULT NULL)
RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM shoal.schedule_rebalance(true, shard_transfer_mode, rebalance_strategy, drain_only, NULL,
        relation, threshold, max_shard_moves, excluded_shard_list);
END $$;
COMMENT ON FUNCTION shoal.rebalance_table_shards IS 'Evens out the workers, and waits for that';

-- The last two arguments permit parallel moves, which a router never makes.
DROP FUNCTION IF EXISTS shoal.citus_rebalance_start(name, bool, text);
CREATE OR REPLACE FUNCTION shoal.citus_rebalance_start(
    rebalance_strategy name DEFAULT NULL, drain_only bool DEFAULT false, shard_transfer_mode text DEFAULT 'auto',
    parallel_transfer_reference_tables bool DEFAULT false, parallel_transfer_colocated_shards bool DEFAULT true)
RETURNS bigint
LANGUAGE sql RETURN shoal.schedule_rebalance(false, shard_transfer_mode, rebalance_strategy, drain_only);
COMMENT ON FUNCTION shoal.citus_rebalance_start IS 'Evens out the workers in the background';

CREATE OR REPLACE FUNCTION shoal.citus_drain_node(
    nodename text, nodeport int, shard_transfer_mode text DEFAULT 'auto', rebalance_strategy name DEFAULT NULL)
RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    node int := shoal.node_at(nodename, nodeport);
BEGIN
    PERFORM shoal.citus_set_node_property(nodename, nodeport, 'shouldhaveshards', false);
    PERFORM shoal.schedule_rebalance(true, shard_transfer_mode, rebalance_strategy, true, node);
END $$;
COMMENT ON FUNCTION shoal.citus_drain_node IS 'Moves every shard off a worker, and keeps new ones away';

CREATE OR REPLACE FUNCTION shoal.citus_rebalance_wait() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shoal.request('await_job', id::text) FROM shoal.job WHERE finished_at IS NULL ORDER BY id;
END $$;
COMMENT ON FUNCTION shoal.citus_rebalance_wait IS 'Waits for the moves that are under way';

CREATE OR REPLACE FUNCTION shoal.citus_rebalance_stop() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shoal.require_administrator();
    UPDATE shoal.job SET state = 'cancelling' WHERE finished_at IS NULL;
    IF NOT FOUND THEN
        RAISE WARNING 'no shard is being moved';
    END IF;
END $$;
COMMENT ON FUNCTION shoal.citus_rebalance_stop IS 'Takes back the move that is under way, and drops those that wait';

CREATE OR REPLACE FUNCTION shoal.citus_rebalance_status(raw bool DEFAULT false)
RETURNS TABLE (
    job_id bigint, state text, job_type name, description text, started_at timestamptz, finished_at timestamptz, details jsonb)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT j.id, j.state, j.type::name, 'Rebalance all co-location groups', j.started_at, j.finished_at,
        jsonb_strip_nulls(jsonb_build_object(
            'error', j.error_message,
            'task_state_counts', (
                SELECT jsonb_object_agg(task, moves) FROM (
                    SELECT CASE WHEN m.state = 'done' THEN 'done' WHEN j.finished_at IS NOT NULL THEN 'cancelled'
                        WHEN m.state = 'waiting' THEN 'runnable' ELSE 'running' END, count(*)
                    FROM shoal.move m WHERE m.job_id = j.id GROUP BY 1) counts (task, moves)),
            'tasks', (
                SELECT coalesce(jsonb_agg(jsonb_build_object('task_id', m.id, 'state', 'running', 'phase', m.state,
                    'blocks_writes_because', m.blocking_reason,
                    'hosts', jsonb_build_object('source', s.host || ':' || s.port, 'target', t.host || ':' || t.port))), '[]')
                FROM shoal.pending_move m JOIN shoal.node s ON s.id = source_node JOIN shoal.node t ON t.id = target_node
                WHERE m.job_id = j.id AND m.state <> 'waiting')))
    FROM shoal.job j WHERE j.type = 'rebalance' ORDER BY j.id DESC LIMIT 1
$$;
COMMENT ON FUNCTION shoal.citus_rebalance_status IS 'The state of the latest rebalance';

-- progress is 0 while a move waits, 1 while it runs and 2 when it is done.
CREATE OR REPLACE FUNCTION shoal.get_rebalance_progress()
RETURNS TABLE (
    sessionid int, table_name regclass, shardid bigint, shard_size bigint, sourcename text, sourceport int,
    targetname text, targetport int, progress bigint, source_shard_size bigint, target_shard_size bigint,
    operation_type text, status text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT j.id::int, s.relation, s.id, coalesce(size.source, size.target), source.host, source.port, target.host, target.port,
        CASE m.state WHEN 'waiting' THEN 0 WHEN 'done' THEN 2 ELSE 1 END::bigint,
        coalesce(size.source, 0), coalesce(size.target, 0), CASE j.type WHEN 'isolate' THEN 'split' ELSE 'move' END, m.state
    FROM shoal.job j JOIN shoal.move m ON m.job_id = j.id JOIN shoal.shard s USING (group_id)
    JOIN shoal.node source ON source.id = m.source_node JOIN shoal.node target ON target.id = m.target_node,
    LATERAL (
        SELECT shoal.shard_size((SELECT shoal.shard_sizes()), m.source_node, m.group_id, s.relation),
            sum(shoal.shard_size((SELECT shoal.shard_sizes()), m.target_node, p.group_id, s.relation))::bigint
        FROM shoal.move_piece p WHERE p.move_id = m.id) size (source, target)
    WHERE j.finished_at IS NULL ORDER BY m.id, s.id
$$;
COMMENT ON FUNCTION shoal.get_rebalance_progress IS 'Each shard of the jobs that are under way';
