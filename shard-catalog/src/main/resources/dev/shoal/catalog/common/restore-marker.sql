-- One row on each node, by which routers tell whether all nodes are at one point in time. See RestoreAssessment.java.
-- generation advances on all nodes in step while the cluster is in use; it is valid only for the node id beside it.
-- restore_point is set only while one is being created, so a node that has it was restored to exactly that point.
CREATE TABLE IF NOT EXISTS shoal.restore_marker (
    is_only_row bool PRIMARY KEY DEFAULT true CHECK (is_only_row),
    timeline text NOT NULL,
    node_id int,
    generation bigint,
    restore_point uuid,
    restore_point_created_at timestamptz,
    is_accepted bool NOT NULL DEFAULT false
);
GRANT SELECT ON shoal.restore_marker TO PUBLIC;

CREATE OR REPLACE FUNCTION shoal.get_timeline() RETURNS text
LANGUAGE sql RETURN left(pg_walfile_name(pg_current_wal_lsn()), 8);

INSERT INTO shoal.restore_marker (timeline) VALUES (shoal.get_timeline()) ON CONFLICT DO NOTHING;

CREATE OR REPLACE FUNCTION shoal.record_timeline() RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    UPDATE shoal.restore_marker SET timeline = shoal.get_timeline() WHERE timeline <> shoal.get_timeline()
$$;
