-- Evens out each co-location group by itself, since a query spreads over the shards of one. Groups first leave the nodes
-- that should have none, largest first. Then the move to the lightest node that most reduces the variance is made, until
-- all nodes are within the threshold of the mean. A move that overshoots must still shrink the gap by the improvement.
CREATE OR REPLACE FUNCTION shoal.plan_colocation(
    groups bigint[], costs float8[], nodes int[], movable bool[], threshold float8, improvement float8, drain_only bool)
RETURNS TABLE (group_id bigint, target_node int)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    chosen int;
BEGIN
    LOOP
        WITH shards AS (SELECT * FROM unnest(costs, nodes, movable) WITH ORDINALITY s (cost, node, may_move, index)),
        loads AS (
            SELECT n.id AS node, n.should_have_shards AS open, coalesce(sum(cost), 0) AS load
            FROM shoal.node n LEFT JOIN shards ON shards.node = n.id GROUP BY n.id),
        lightest AS (
            SELECT node, load, avg(load) OVER () AS mean, max(load) OVER () AS max_load FROM loads WHERE open
            ORDER BY load, (SELECT count(*) FROM shoal.shard_group WHERE node_id = node), node LIMIT 1)
        SELECT s.index, lightest.node INTO chosen, target_node
        FROM shards s JOIN loads source USING (node), lightest, LATERAL (SELECT source.load - lightest.load) g (gap)
        WHERE s.may_move AND (NOT source.open OR (
            NOT drain_only AND (max_load > mean * (1 + threshold) OR lightest.load < mean * (1 - threshold))
            AND cost < gap AND 2 * cost - gap <= gap * (1 - improvement)))
        ORDER BY source.open, CASE WHEN source.open THEN cost * (gap - cost) ELSE cost END DESC, s.index LIMIT 1;
        EXIT WHEN NOT FOUND;
        group_id := groups[chosen];
        nodes[chosen] := target_node;
        movable[chosen] := false;
        RETURN NEXT;
    END LOOP;
END $$;

DROP FUNCTION IF EXISTS shoal.plan_moves(regclass, float4, int, bigint[], bool, name, float4, int);

-- The moves of a rebalance, in order. With only_node, shards leave that node and no other.
CREATE OR REPLACE FUNCTION shoal.plan_moves(
    only_table regclass, threshold float4, max_move_count int, excluded_shards bigint[], drain_only bool, strategy name,
    improvement float4 DEFAULT NULL, only_node int DEFAULT NULL)
RETURNS TABLE (group_id bigint, target_node int)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    by_size bool := strategy IS DISTINCT FROM 'by_shard_count';
    only_colocation int := (SELECT colocation_id FROM shoal.managed_table WHERE relation = only_table);
    sizes jsonb := '{}';
BEGIN
    IF strategy NOT IN ('by_disk_size', 'by_shard_count') THEN
        RAISE invalid_parameter_value USING MESSAGE = 'rebalance_strategy must be by_disk_size or by_shard_count';
    ELSIF NOT (threshold BETWEEN 0 AND 1 AND improvement BETWEEN 0 AND 1 AND max_move_count >= 0) THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a threshold must be from 0 to 1, and max_shard_moves at least 0';
    ELSIF only_table IS NOT NULL AND only_colocation IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('table %s has no distribution column', only_table);
    ELSIF EXISTS (SELECT FROM shoal.shard_group) AND NOT EXISTS (SELECT FROM shoal.node WHERE should_have_shards) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'no worker is left to take the shards',
            HINT = 'Add one with citus_add_node.';
    ELSIF by_size THEN
        PERFORM shoal.require_sizes();
        sizes := shoal.shard_sizes();
    END IF;
    RETURN QUERY
    SELECT p.group_id, p.target_node
    FROM (
        -- Distributed schemas have one shard group each, and are evened out together.
        SELECT CASE WHEN shoal.is_schema_colocation(colocation_id) THEN 0 ELSE colocation_id END, array_agg(id),
            array_agg(cost), array_agg(node_id), array_agg(movable)
        FROM (
            -- A page is the least that a group counts for, so that empty ones spread evenly too.
            SELECT g.*, 8192 + coalesce(sum(shoal.shard_size(sizes, g.node_id, g.id, s.relation)), 0)::float8 AS cost,
                bool_or(s.id = ANY (excluded_shards) OR g.node_id <> only_node) IS NOT TRUE AS movable
            FROM shoal.shard_group g JOIN shoal.shard s ON s.group_id = g.id
            WHERE g.colocation_id = coalesce(only_colocation, g.colocation_id) GROUP BY g.id ORDER BY g.min_hash) measured
        GROUP BY 1) c (id, groups, costs, nodes, movable),
        shoal.plan_colocation(groups, costs, nodes, movable, coalesce(threshold, CASE WHEN by_size THEN 0.1 ELSE 0 END),
            coalesce(improvement, CASE WHEN by_size THEN 0.5 ELSE 0 END), drain_only) WITH ORDINALITY p
    ORDER BY c.id, p.ordinality LIMIT max_move_count;
END $$;

CREATE OR REPLACE FUNCTION shoal.get_rebalance_table_shards_plan(
    relation regclass DEFAULT NULL, threshold float4 DEFAULT NULL, max_shard_moves int DEFAULT 1000000,
    excluded_shard_list bigint[] DEFAULT '{}', drain_only bool DEFAULT false, rebalance_strategy name DEFAULT NULL,
    improvement_threshold float4 DEFAULT NULL)
RETURNS TABLE (
    table_name regclass, shardid bigint, shard_size bigint, sourcename text, sourceport int, targetname text, targetport int)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT s.relation, s.id, shoal.shard_size((SELECT shoal.shard_sizes()), g.node_id, g.id, s.relation),
        source.host, source.port, target.host, target.port
    FROM shoal.plan_moves(relation, threshold, max_shard_moves, excluded_shard_list, drain_only, rebalance_strategy,
        improvement_threshold) WITH ORDINALITY p
    JOIN shoal.shard_group g ON g.id = p.group_id JOIN shoal.shard s ON s.group_id = g.id
    JOIN shoal.node source ON source.id = g.node_id JOIN shoal.node target ON target.id = p.target_node
    ORDER BY p.ordinality, s.id
$$;
COMMENT ON FUNCTION shoal.get_rebalance_table_shards_plan IS 'The moves that rebalance_table_shards would make';
