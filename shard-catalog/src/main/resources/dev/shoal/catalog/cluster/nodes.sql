CREATE OR REPLACE FUNCTION shoal.node_at(nodename text, nodeport int) RETURNS int
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    worker int := (SELECT id FROM shoal.node WHERE (host, port) = (nodename, nodeport));
BEGIN
    IF worker IS NULL THEN
        RAISE undefined_object USING MESSAGE = format('node at "%s:%s" does not exist', nodename, nodeport);
    END IF;
    RETURN worker;
END $$;

CREATE OR REPLACE FUNCTION shoal.citus_set_node_property(nodename text, nodeport int, property text, value bool)
RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    worker int := shoal.node_at(nodename, nodeport);
BEGIN
    PERFORM shoal.require_administrator();
    IF property <> 'shouldhaveshards' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'the only property of a node is shouldhaveshards';
    END IF;
    UPDATE shoal.node SET should_have_shards = value WHERE id = worker;
END $$;
COMMENT ON FUNCTION shoal.citus_set_node_property IS 'Says whether a worker should have shards';

-- The worker is not contacted, so it may be dead.
CREATE OR REPLACE FUNCTION shoal.citus_remove_node(nodename text, nodeport int) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    worker int;
BEGIN
    PERFORM shoal.require_administrator();
    DELETE FROM shoal.secondary_node WHERE (host, port) = (nodename, nodeport);
    IF FOUND THEN
        PERFORM shoal.request('reload_addresses', '');
        RETURN;
    END IF;
    worker := shoal.node_at(nodename, nodeport);
    IF EXISTS (SELECT FROM shoal.shard_group WHERE node_id = worker)
        OR EXISTS (SELECT FROM shoal.pending_move WHERE target_node = worker)
    THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot remove the node %s:%s because it has shards, or is about to', nodename, nodeport),
            HINT = 'Call citus_drain_node first.';
    END IF;
    UPDATE shoal.move SET untidy_nodes = array_remove(untidy_nodes, worker) WHERE worker = ANY (untidy_nodes);
    DELETE FROM shoal.node WHERE id = worker;
    PERFORM shoal.request('verify_removed_node', worker::text);
END $$;
COMMENT ON FUNCTION shoal.citus_remove_node IS 'Takes a secondary, or a worker without shards, out of the cluster';

-- The old address is not contacted, so there are no locks for force and lock_cooldown to break.
CREATE OR REPLACE FUNCTION shoal.citus_update_node(
    node_id int, new_node_name text, new_node_port int, force bool DEFAULT false, lock_cooldown int DEFAULT 10000)
RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shoal.require_administrator();
    IF (new_node_name ~ '^[\w.:-]+$' AND new_node_port BETWEEN 1 AND 65535) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a node needs a host name or address, and a port from 1 to 65535';
    ELSIF EXISTS (SELECT FROM shoal.node WHERE (host, port) = (new_node_name, new_node_port) AND id <> node_id) THEN
        RAISE duplicate_object USING MESSAGE = format('there is already a node at %s:%s', new_node_name, new_node_port);
    END IF;
    UPDATE shoal.node SET host = new_node_name, port = new_node_port WHERE id = node_id;
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('node %s does not exist', node_id);
    END IF;
    DELETE FROM shoal.secondary_node WHERE (host, port) = (new_node_name, new_node_port);
    PERFORM shoal.request('verify_node', node_id::text);
END $$;
COMMENT ON FUNCTION shoal.citus_update_node IS 'Gives a worker a new address, as after a failover';

CREATE OR REPLACE FUNCTION shoal.citus_add_secondary_node(
    nodename text, nodeport int, primaryname text, primaryport int, nodecluster name DEFAULT 'default')
RETURNS int
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    worker int := shoal.node_at(primaryname, primaryport);
    secondary int;
BEGIN
    PERFORM shoal.require_administrator();
    IF (nodename ~ '^[\w.:-]+$' AND nodeport BETWEEN 1 AND 65535) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a node needs a host name or address, and a port from 1 to 65535';
    ELSIF nodecluster <> 'default' THEN
        RAISE feature_not_supported USING MESSAGE = format('there is no node cluster "%s": standbys serve no reads', nodecluster),
            HINT = 'Leave out nodecluster.';
    ELSIF EXISTS (SELECT FROM shoal.node WHERE (host, port) = (nodename, nodeport))
        OR EXISTS (SELECT FROM shoal.secondary_node WHERE (host, port) = (nodename, nodeport) AND node_id <> worker)
    THEN
        RAISE duplicate_object USING MESSAGE = format('there is already a node at %s:%s', nodename, nodeport);
    END IF;
    INSERT INTO shoal.secondary_node VALUES (nextval(pg_get_serial_sequence('shoal.node', 'id')), worker, nodename, nodeport)
    ON CONFLICT (host, port) DO UPDATE SET node_id = excluded.node_id RETURNING id INTO secondary;
    PERFORM shoal.request('verify_secondary_node', secondary::text), shoal.request('reload_addresses', '');
    RETURN secondary;
END $$;
COMMENT ON FUNCTION shoal.citus_add_secondary_node IS 'Registers a standby of a worker, which routers use once it is promoted';

CREATE OR REPLACE VIEW shoal.citus_secondary_nodes AS
SELECT id AS nodeid, node_id AS groupid, host AS nodename, port AS nodeport FROM shoal.secondary_node;
COMMENT ON VIEW shoal.citus_secondary_nodes IS 'The further addresses of each worker';
GRANT SELECT ON shoal.citus_secondary_nodes TO PUBLIC;

CREATE OR REPLACE VIEW shoal.pg_dist_node AS
SELECT id AS nodeid, id AS groupid, host AS nodename, port AS nodeport, 'default'::text AS noderack,
    false AS hasmetadata, true AS isactive, 'primary'::text AS noderole, 'default'::name AS nodecluster,
    false AS metadatasynced, should_have_shards AS shouldhaveshards
FROM shoal.node;
COMMENT ON VIEW shoal.pg_dist_node IS 'The workers';

CREATE OR REPLACE VIEW shoal.pg_dist_shard AS
SELECT s.relation AS logicalrelid, s.id AS shardid, 't'::"char" AS shardstorage,
    g.min_hash::text AS shardminvalue, g.max_hash::text AS shardmaxvalue
FROM shoal.shard s JOIN shoal.shard_group g ON g.id = s.group_id;
COMMENT ON VIEW shoal.pg_dist_shard IS 'The shards and their hash ranges';

CREATE OR REPLACE VIEW shoal.pg_dist_placement AS
SELECT s.id AS placementid, s.id AS shardid, 1 AS shardstate, 0::bigint AS shardlength, g.node_id AS groupid
FROM shoal.shard s JOIN shoal.shard_group g ON g.id = s.group_id;
COMMENT ON VIEW shoal.pg_dist_placement IS 'The worker of each shard, by id';

CREATE OR REPLACE VIEW shoal.pg_dist_shard_placement AS
SELECT shardid, shardstate, shardlength, nodename, nodeport, placementid
FROM shoal.pg_dist_placement JOIN shoal.pg_dist_node USING (groupid);
COMMENT ON VIEW shoal.pg_dist_shard_placement IS 'The worker of each shard, by address';

GRANT SELECT ON shoal.pg_dist_node, shoal.pg_dist_shard, shoal.pg_dist_placement, shoal.pg_dist_shard_placement TO PUBLIC;
