CREATE OR REPLACE FUNCTION shoal.create_cluster_restore_point(name text)
RETURNS TABLE (nodeid int, nodename text, nodeport int, lsn pg_lsn, is_named bool)
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shoal.require_administrator();
    IF octet_length(name) > 63 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'value too long for restore point (maximum 63 characters)';
    END IF;
    RETURN QUERY
    SELECT a.node_id, n.host, n.port, (a.answer ->> 0)::pg_lsn, (a.answer ->> 1)::bool
    FROM shoal.ask_workers(ARRAY['restore_point', name]::text) a LEFT JOIN shoal.node n ON n.id = a.node_id ORDER BY 1;
END $$;
COMMENT ON FUNCTION shoal.create_cluster_restore_point IS 'Marks one consistent point in the WAL of every node, and lists the LSNs';

CREATE OR REPLACE FUNCTION shoal.citus_create_restore_point(name text) RETURNS pg_lsn
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    point record;
BEGIN
    SELECT min(lsn) FILTER (WHERE nodeid = 0) AS coordinator_lsn, bool_and(is_named) AS is_named,
        string_agg(format('%s at %s', coalesce(nodename || ':' || nodeport, 'the coordinator'), lsn), ', ') AS lsns
    INTO point FROM shoal.create_cluster_restore_point(name);
    IF NOT point.is_named THEN
        RAISE WARNING 'restore point "%" has no name in the WAL, since % may not call pg_create_restore_point', name, current_user
        USING DETAIL = format('It is %s.', point.lsns), HINT = 'Keep these values, and restore with recovery_target_lsn.';
    END IF;
    RETURN point.coordinator_lsn;
END $$;
COMMENT ON FUNCTION shoal.citus_create_restore_point IS 'Marks one consistent point in the WAL of every node';

-- It is called on a direct connection to the coordinator, since routers refuse logins until then.
CREATE OR REPLACE FUNCTION shoal.accept_restored_nodes() RETURNS void
LANGUAGE sql AS $$ UPDATE shoal.restore_marker SET is_accepted = true $$;

-- pg_dump writes a security label right after its object, so these distribute a table before a restore loads its rows.
-- A table's label holds the arguments of its guard trigger. See DistributionLabelCommand.java.
CREATE OR REPLACE FUNCTION shoal.list_distribution_labels()
RETURNS TABLE (label text, provider text, classoid oid, objoid oid, objsubid int)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'distributed', 'shoal', n.tableoid, n.oid, 0 FROM shoal.distributed_schema s JOIN pg_namespace n ON n.nspname = s.name
    UNION ALL
    SELECT (shoal.trigger_arguments(t.tgargs))[:3]::text, 'shoal', c.tableoid, c.oid, 0
    FROM shoal.managed_table m JOIN pg_class c ON c.oid = m.relation JOIN pg_trigger t ON (t.tgrelid, t.tgname) = (c.oid, 'shoal_shell')
    WHERE NOT c.relispartition
$$;
