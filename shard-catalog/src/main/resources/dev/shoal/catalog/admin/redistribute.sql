CREATE OR REPLACE FUNCTION shoal.require_managed(target regclass) RETURNS shoal.managed_table
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    class pg_class := shoal.require_owner(target);
    managed shoal.managed_table := (SELECT m FROM shoal.managed_table m WHERE relation = target);
BEGIN
    IF managed.relation IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('table "%s" is not distributed', class.relname);
    ELSIF class.relnamespace IN (SELECT schemaid FROM shoal.pg_dist_schema) THEN
        PERFORM shoal.refuse(format('table "%s" is in a distributed schema', class.relname),
            'Move it to another schema, or call citus_schema_undistribute.');
    ELSIF class.relispartition THEN
        PERFORM shoal.refuse(format('"%s" is a partition', class.relname), 'Name the topmost partitioned table.');
    END IF;
    RETURN managed;
END $$;

-- A table and the managed tables that foreign keys tie to it, in either direction and over any number of steps.
CREATE OR REPLACE FUNCTION shoal.tied_tables(start regclass, through_references bool) RETURNS SETOF regclass
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE tied (relation) AS (
        SELECT start
        UNION
        SELECT m.relation
        FROM tied t
        JOIN pg_constraint f ON f.contype = 'f' AND f.conparentid = 0 AND t.relation::oid IN (f.conrelid, f.confrelid)
        JOIN shoal.managed_table m ON m.relation::oid IN (f.conrelid, f.confrelid)
        WHERE through_references OR m.colocation_id IS NOT NULL)
    SELECT relation FROM tied
$$;

CREATE OR REPLACE FUNCTION shoal.undistribute_table(table_name regclass, cascade_via_foreign_keys bool DEFAULT false)
RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target regclass;
BEGIN
    FOR target IN SELECT table_name UNION SELECT shoal.tied_tables(table_name, true) WHERE cascade_via_foreign_keys LOOP
        PERFORM shoal.require_managed(target);
        DELETE FROM shoal.managed_table WHERE relation = target OR relation IN (SELECT relid FROM pg_partition_tree(target));
    END LOOP;
END $$;
COMMENT ON FUNCTION shoal.undistribute_table IS 'Brings the rows of a table back to the coordinator';

CREATE OR REPLACE FUNCTION shoal.reregister(
    target regclass, key text, shards int, colocate_with text, partner regclass, with_colocated bool)
RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old shoal.managed_table := shoal.require_managed(target);
    old_shards int := (SELECT shard_count FROM shoal.colocation WHERE id = old.colocation_id);
    number int2 := old.key_number;
    colocation int;
    follower regclass;
BEGIN
    IF old.colocation_id IS NULL THEN
        PERFORM shoal.refuse(format('%s is a reference table', target),
            'Call undistribute_table and then create_distributed_table.');
    ELSIF num_nonnulls(key, shards, colocate_with) = 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'give distribution_column, shard_count or colocate_with';
    END IF;
    IF key IS NOT NULL THEN
        number := shoal.column_number(shoal.require_owner(target), key);
    END IF;
    -- Out of the catalog, the table is no candidate to be co-located with itself.
    DELETE FROM shoal.managed_table WHERE relation = target OR relation IN (SELECT relid FROM pg_partition_tree(target));
    colocation := shoal.choose_colocation(target, number, colocate_with, partner,
        coalesce(shards, CASE WHEN partner IS NULL THEN old_shards END));
    INSERT INTO shoal.managed_table VALUES (target, number, colocation);
    FOR follower IN
        SELECT relation FROM shoal.managed_table
        WHERE colocation_id = old.colocation_id AND number = old.key_number
            AND (with_colocated OR (with_colocated IS NULL AND relation IN (SELECT shoal.tied_tables(target, false))))
    LOOP
        PERFORM shoal.require_owner(follower);
        UPDATE shoal.managed_table SET colocation_id = colocation WHERE relation = follower;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION shoal.alter_distributed_table(
    table_name regclass, distribution_column text DEFAULT NULL, shard_count int DEFAULT NULL,
    colocate_with text DEFAULT NULL, cascade_to_colocated bool DEFAULT NULL)
RETURNS void
LANGUAGE sql
RETURN shoal.reregister(
    table_name, distribution_column, shard_count, colocate_with, shoal.partner(colocate_with), cascade_to_colocated);
COMMENT ON FUNCTION shoal.alter_distributed_table IS 'Changes the distribution column, shard count or co-location of a table';

-- A dump carries a table's distribution in its guard trigger, so restoring the trigger distributes the table.
CREATE OR REPLACE FUNCTION shoal.adopt_restored(tables oid[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    found record;
    partner regclass;
BEGIN
    FOR found IN
        SELECT t.tgrelid, shoal.trigger_arguments(t.tgargs) AS arguments
        FROM pg_trigger t JOIN pg_class c ON c.oid = t.tgrelid
        WHERE t.tgrelid = ANY (tables)
            AND t.tgname IN ('shoal_shell', 'shoal_reference') AND shoal.is_own_function(t.tgfoid) AND t.tgenabled = 'O'
            AND NOT c.relispartition AND NOT EXISTS (SELECT FROM shoal.managed_table WHERE relation = t.tgrelid::regclass)
    LOOP
        partner := (
            SELECT min(m.relation::oid) FROM shoal.managed_table m JOIN shoal.colocation c ON c.id = m.colocation_id
            WHERE c.restored_from = found.arguments[3] AND c.shard_count = found.arguments[2]::int
                AND shoal.key_family(m.relation, m.key_number) = shoal.key_family(found.tgrelid,
                    shoal.column_number(shoal.require_owner(found.tgrelid), found.arguments[1])));
        PERFORM shoal.register(found.tgrelid, found.arguments[1],
            CASE found.arguments[3] WHEN 'default' THEN 'default' ELSE 'none' END, partner, found.arguments[2]::int);
        UPDATE shoal.colocation SET restored_from = found.arguments[3]
        WHERE id = (SELECT colocation_id FROM shoal.managed_table WHERE relation = found.tgrelid) AND NOT shared;
    END LOOP;
END $$;
