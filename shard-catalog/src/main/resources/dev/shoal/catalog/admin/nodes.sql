CREATE OR REPLACE FUNCTION shoal.citus_add_node(
    nodename text, nodeport int, groupid int DEFAULT -1, noderole text DEFAULT 'primary', nodecluster name DEFAULT 'default')
RETURNS int
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    node int := (SELECT id FROM shoal.node WHERE (host, port) = (nodename, nodeport));
BEGIN
    PERFORM shoal.require_administrator();
    IF (groupid, noderole, nodecluster) IS DISTINCT FROM (-1, 'primary', 'default') THEN
        PERFORM shoal.refuse('a node can be added only as a primary worker', 'Give only its host and port.');
    ELSIF (nodename ~ '^[\w.:-]+$' AND nodeport BETWEEN 1 AND 65535) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a node needs a host name or address, and a port from 1 to 65535';
    END IF;
    IF node IS NULL THEN
        INSERT INTO shoal.node (host, port) VALUES (nodename, nodeport) RETURNING id INTO node;
        -- Holds back the writers of reference tables; see guard_reference.
        UPDATE shoal.managed_table SET key_number = NULL WHERE colocation_id IS NULL;
    ELSE
        PERFORM shoal.request('refresh_node', node::text);
    END IF;
    RETURN node;
END $$;
COMMENT ON FUNCTION shoal.citus_add_node IS 'Adds a worker and brings it up to date';

CREATE OR REPLACE FUNCTION shoal.citus_get_active_worker_nodes() RETURNS TABLE (node_name text, node_port bigint)
LANGUAGE sql STABLE AS $$ SELECT host, port::bigint FROM shoal.node ORDER BY id $$;
COMMENT ON FUNCTION shoal.citus_get_active_worker_nodes IS 'Lists the workers';

DROP FUNCTION IF EXISTS shoal.citus_set_coordinator_host(text, int);
CREATE OR REPLACE FUNCTION shoal.citus_set_coordinator_host(
    host text, port int DEFAULT NULL, node_role text DEFAULT 'primary', node_cluster name DEFAULT 'default')
RETURNS void
LANGUAGE sql RETURN shoal.require_administrator();
COMMENT ON FUNCTION shoal.citus_set_coordinator_host IS 'Has no effect: workers never connect to the coordinator';

CREATE OR REPLACE FUNCTION shoal.record_hll_schema(node int, schema text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- Whoever may create or drop the extension is an administrator, and other sessions will call what this names.
    PERFORM shoal.require_administrator();
    UPDATE shoal.node SET hll_schema = schema WHERE id = record_hll_schema.node;
END $$;
