-- A row of a system catalog: the catalog's OID, and the row's.
CREATE TYPE shoal.object_address AS (class oid, object oid);

-- Each object as it was when the workers and routers were last told of it. schemasync/recording.sql maintains it.
-- kind: 'shared' for what is not a relation; else 'distributed', 'reference', 'distributed view', 'reference view',
--     'homonym' for a relation with the name of one of those, or 'local' for one that a tracked object depends on.
-- is_propagated: whether workers have the object under its own name; for a distributed table, its row type.
-- version: differs after any write to the object's catalog rows.
-- signature: the names and properties that other objects' definitions contain.
-- definition: an array of the entries that SchemaSnapshot.java reads.
CREATE TABLE shoal.tracked_object (
    class oid,
    object oid,
    kind text NOT NULL,
    is_propagated bool NOT NULL,
    version text NOT NULL,
    signature text[] NOT NULL,
    definition jsonb NOT NULL DEFAULT '[]',
    revision uuid NOT NULL DEFAULT gen_random_uuid(),
    PRIMARY KEY (class, object)
);
CREATE INDEX ON shoal.tracked_object (object) WHERE 'code' = ANY (signature);
GRANT SELECT ON shoal.tracked_object TO PUBLIC;

CREATE INDEX ON shoal.managed_table (colocation_id);
CREATE INDEX ON shoal.shard (group_id);

DO $$
DECLARE
    routine regprocedure;
BEGIN
    FOR routine IN
        SELECT oid FROM pg_proc WHERE pronamespace = 'shoal'::regnamespace AND (proname ~ '^blueprint_|_features?$'
            OR proname = ANY ('{mirrored,unmirrored,mirrored_defaults,dependencies,has_partial_twin,out_of_reach,tidy,
                protect,wanted_triggers,guard_statistics,require_whole_view,paused_mark,constraint_definition,
                concerns_cluster,snapshot_digest,take_requests,adopt_restored,role_options,describe_tables,describe_views}'))
    LOOP
        IF EXISTS (SELECT FROM pg_proc WHERE oid = routine) THEN
            EXECUTE format('DROP FUNCTION %s CASCADE', routine);
        END IF;
    END LOOP;
END $$;
