-- Citus's functions that Shoal refuses, each with the cause and the alternative. docs/from-citus.md lists them.
DO $$
DECLARE
    refused record;
BEGIN
    FOR refused IN SELECT * FROM (VALUES
        ('citus_add_inactive_node',
            $a$nodename text, nodeport int, groupid int DEFAULT -1, noderole text DEFAULT 'primary', nodecluster name DEFAULT 'default'$a$,
            'a worker is always active', 'Call citus_add_node. A new worker gets no existing shard until you rebalance.'),
        ('citus_disable_node', 'nodename text, nodeport int, synchronous bool DEFAULT false',
            'a worker is always active', 'Call citus_drain_node, or citus_update_node with the address of a promoted replica.'),
        ('citus_copy_shard_placement',
            $a$shard_id bigint, source_node_name text, source_node_port int, target_node_name text, target_node_port int,
                transfer_mode text DEFAULT 'auto'$a$,
            'a shard has one placement', 'Give the worker a streaming replica, or call citus_move_shard_placement.'),
        ('citus_split_shard_by_split_points',
            $a$shard_id bigint, split_points text[], node_ids int[], shard_transfer_mode text DEFAULT 'auto'$a$,
            'a shard is split only around one key', 'Call isolate_tenant_to_new_shard, or alter_distributed_table with a shard_count.'),
        ('citus_add_rebalance_strategy',
            'name name, shard_cost_function regproc, node_capacity_function regproc, shard_allowed_on_node_function regproc,
                default_threshold float4, minimum_threshold float4 DEFAULT 0, improvement_threshold float4 DEFAULT 0',
            'the strategies are by_disk_size and by_shard_count', 'Place shards with citus_move_shard_placement.'),
        ('citus_set_default_rebalance_strategy', 'name text',
            'the default strategy is by_disk_size', 'Pass rebalance_strategy to citus_rebalance_start.'),
        ('alter_columnar_table_set',
            'table_name regclass, chunk_group_row_limit int DEFAULT NULL, stripe_row_limit int DEFAULT NULL,
                compression name DEFAULT NULL, compression_level int DEFAULT NULL',
            'stock PostgreSQL has no columnar storage', 'Keep the heap access method.')
    ) refused (name, parameters, cause, hint) LOOP
        EXECUTE format('CREATE OR REPLACE FUNCTION shoal.%I(%s) RETURNS void LANGUAGE sql RETURN shoal.refuse(%L, %L);'
            ' COMMENT ON FUNCTION shoal.%1$I IS %L', refused.name, refused.parameters,
            format('%s is not supported: %s', refused.name, refused.cause), refused.hint, 'Not supported. ' || refused.hint);
    END LOOP;
END $$;
