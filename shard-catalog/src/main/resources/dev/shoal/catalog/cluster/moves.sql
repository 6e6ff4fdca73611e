-- These functions only record what is to be done. A router's Mover does it, once the record is committed.

CREATE OR REPLACE VIEW shoal.pending_move AS
SELECT m.* FROM shoal.move m JOIN shoal.job j ON j.id = m.job_id WHERE j.finished_at IS NULL AND m.state <> 'done';
GRANT SELECT ON shoal.pending_move TO PUBLIC;

CREATE OR REPLACE FUNCTION shoal.schedule_job(type text, transfer_mode text, wait bool) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    scheduled bigint;
BEGIN
    IF (transfer_mode IN ('auto', 'force_logical', 'block_writes')) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'shard_transfer_mode must be auto, force_logical or block_writes';
    END IF;
    DELETE FROM shoal.job j WHERE finished_at < now() - interval '7 days'
        AND NOT EXISTS (SELECT FROM shoal.move WHERE job_id = j.id AND untidy_nodes <> '{}');
    INSERT INTO shoal.job (type, role, transfer_mode) VALUES (type, current_user, transfer_mode) RETURNING id INTO scheduled;
    PERFORM shoal.request(CASE WHEN wait THEN 'run_job' ELSE 'start_job' END, scheduled::text);
    RETURN scheduled;
END $$;

-- The move's only piece is the group itself.
CREATE OR REPLACE FUNCTION shoal.schedule_move(job bigint, moved bigint, target int) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    source shoal.shard_group := (SELECT g FROM shoal.shard_group g WHERE id = moved);
    scheduled bigint;
BEGIN
    PERFORM shoal.require_owner(relation) FROM shoal.shard WHERE group_id = moved;
    IF EXISTS (SELECT FROM shoal.pending_move WHERE group_id = moved) THEN
        RAISE object_in_use USING HINT = 'Wait for it, or call citus_rebalance_stop.',
            MESSAGE = format('shard %s is being moved already', (SELECT min(id) FROM shoal.shard WHERE group_id = moved));
    END IF;
    INSERT INTO shoal.move (job_id, group_id, source_node, target_node) VALUES (job, moved, source.node_id, target)
    RETURNING id INTO scheduled;
    INSERT INTO shoal.move_piece VALUES (scheduled, moved, source.min_hash, source.max_hash);
    RETURN scheduled;
END $$;

CREATE OR REPLACE FUNCTION shoal.citus_move_shard_placement(
    shard_id bigint, source_node_id int, target_node_id int, shard_transfer_mode text DEFAULT 'auto')
RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    source shoal.shard_group := (SELECT g FROM shoal.shard_group g JOIN shoal.shard s ON s.group_id = g.id WHERE s.id = shard_id);
BEGIN
    PERFORM shoal.require_administrator();
    IF source.id IS NULL THEN
        RAISE undefined_object USING MESSAGE = format('shard %s does not exist', shard_id);
    ELSIF NOT EXISTS (SELECT FROM shoal.node WHERE id = target_node_id) THEN
        RAISE undefined_object USING MESSAGE = format('node %s does not exist', target_node_id);
    ELSIF source_node_id = target_node_id THEN
        RAISE invalid_parameter_value USING MESSAGE = 'cannot move a shard to the node that it comes from';
    ELSIF source.node_id = target_node_id THEN
        RAISE WARNING 'shard % is on the target node already', shard_id;
    ELSIF source.node_id <> source_node_id THEN
        RAISE invalid_parameter_value USING MESSAGE = format('shard %s is not on the source node', shard_id);
    ELSIF NOT (SELECT should_have_shards FROM shoal.node WHERE id = target_node_id) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'the target node should not have shards',
            HINT = 'Set its shouldhaveshards with citus_set_node_property.';
    ELSE
        -- One statement may name several shards of a group.
        PERFORM shoal.request('run_job', job_id::text) FROM shoal.pending_move
        WHERE (group_id, target_node) = (source.id, target_node_id);
        IF NOT FOUND THEN
            PERFORM shoal.schedule_move(shoal.schedule_job('move', shard_transfer_mode, true), source.id, target_node_id);
        END IF;
    END IF;
END $$;
COMMENT ON FUNCTION shoal.citus_move_shard_placement(bigint, int, int, text) IS 'Moves a shard and those co-located with it';

CREATE OR REPLACE FUNCTION shoal.citus_move_shard_placement(
    shard_id bigint, source_node_name text, source_node_port int, target_node_name text, target_node_port int,
    shard_transfer_mode text DEFAULT 'auto')
RETURNS void
LANGUAGE sql STRICT
RETURN shoal.citus_move_shard_placement(shard_id, shoal.node_at(source_node_name, source_node_port),
    shoal.node_at(target_node_name, target_node_port), shard_transfer_mode);
COMMENT ON FUNCTION shoal.citus_move_shard_placement(bigint, text, int, text, int, text)
    IS 'Moves a shard and those co-located with it';

CREATE OR REPLACE FUNCTION shoal.isolate_hash(target regclass, hash int, cascade_option text, transfer_mode text)
RETURNS bigint
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    source shoal.shard_group := (
        SELECT g FROM shoal.shard_group g JOIN shoal.shard s ON s.group_id = g.id
        WHERE s.relation = target AND hash BETWEEN min_hash AND max_hash);
    scheduled bigint;
    promised bigint;
BEGIN
    PERFORM shoal.require_administrator();
    IF shoal.is_schema_colocation(source.colocation_id) THEN
        PERFORM shoal.refuse(format('cannot split %s, since it is in a distributed schema', target),
            'Move the whole schema with citus_schema_move.');
    ELSIF source.min_hash = source.max_hash THEN
        RETURN (SELECT id FROM shoal.shard WHERE (relation, group_id) = (target, source.id));
    ELSIF upper(cascade_option) <> 'CASCADE' AND EXISTS (
        SELECT FROM shoal.shard WHERE group_id = source.id AND coalesce(pg_partition_root(relation), relation) <> target)
    THEN
        PERFORM shoal.refuse(format('cannot isolate a tenant because %s has co-located tables', target),
            'Give ''CASCADE'' as the third argument, to isolate it in all of them.');
    END IF;
    scheduled := shoal.schedule_move(shoal.schedule_job('isolate', transfer_mode, true), source.id, source.node_id);
    promised := nextval(pg_get_serial_sequence('shoal.shard', 'id'));
    DELETE FROM shoal.move_piece WHERE move_id = scheduled;
    INSERT INTO shoal.move_piece
    SELECT scheduled, nextval(pg_get_serial_sequence('shoal.shard_group', 'id')), piece.*
    FROM (VALUES (source.min_hash, hash::bigint - 1, NULL, NULL), (hash, hash, target::oid, promised),
        (hash::bigint + 1, source.max_hash, NULL, NULL)) piece (low, high)
    WHERE low <= high;
    RETURN promised;
END $$;

CREATE OR REPLACE FUNCTION shoal.isolate_tenant_to_new_shard(
    table_name regclass, tenant_id text, cascade_option text DEFAULT '', shard_transfer_mode text DEFAULT 'auto')
RETURNS bigint
LANGUAGE sql STRICT
AS $$ SELECT shoal.isolate_hash(table_name, shoal.hash_of(table_name, tenant_id), cascade_option, shard_transfer_mode) $$;
COMMENT ON FUNCTION shoal.isolate_tenant_to_new_shard(regclass, text, text, text) IS 'Gives one key a shard of its own';

CREATE OR REPLACE FUNCTION shoal.isolate_tenant_to_new_shard(
    table_name regclass, tenant_id anyelement, cascade_option text DEFAULT '', shard_transfer_mode text DEFAULT 'auto')
RETURNS bigint
LANGUAGE sql STRICT
AS $$ SELECT shoal.isolate_tenant_to_new_shard(table_name, shoal.to_text(tenant_id), cascade_option, shard_transfer_mode) $$;
COMMENT ON FUNCTION shoal.isolate_tenant_to_new_shard(regclass, anyelement, text, text) IS 'Gives one key a shard of its own';

-- Places the pieces of a move, and says whether this attempt was still the one to do so.
CREATE OR REPLACE FUNCTION shoal.switch_move(move_id bigint, own_attempt int) RETURNS bool
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    switched shoal.move;
    colocation int;
BEGIN
    UPDATE shoal.move SET state = 'done' WHERE (id, attempt) = (move_id, own_attempt) RETURNING * INTO switched;
    IF NOT FOUND THEN
        RETURN false;
    ELSIF switched.source_node <> switched.target_node THEN
        UPDATE shoal.shard_group SET node_id = switched.target_node WHERE id = switched.group_id;
        RETURN true;
    END IF;
    DELETE FROM shoal.shard_group WHERE id = switched.group_id RETURNING colocation_id INTO colocation;
    INSERT INTO shoal.shard_group OVERRIDING SYSTEM VALUE
    SELECT group_id, colocation, min_hash, max_hash, switched.target_node FROM shoal.move_piece p WHERE p.move_id = switched.id;
    INSERT INTO shoal.shard OVERRIDING SYSTEM VALUE
    SELECT CASE t.relation::oid WHEN p.promised_relation THEN p.promised_shard
        ELSE nextval(pg_get_serial_sequence('shoal.shard', 'id')) END, t.relation, p.group_id
    FROM shoal.move_piece p, shoal.managed_table t WHERE p.move_id = switched.id AND t.colocation_id = colocation
    ORDER BY t.relation, p.min_hash;
    RETURN true;
END $$;
