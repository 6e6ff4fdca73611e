-- Whether a visible row with this xmin was written by the current transaction or one of its subtransactions.
CREATE OR REPLACE FUNCTION shoal.is_own_xid(row_xmin xid) RETURNS bool
LANGUAGE plpgsql STABLE AS $$
DECLARE
    own_xid xid8 := pg_current_xact_id_if_assigned();
    distance int := age(own_xid::xid) - age(row_xmin);
BEGIN
    IF own_xid IS NULL OR distance <= 0 THEN
        RETURN distance IS NOT DISTINCT FROM 0;
    END IF;
    BEGIN
        RETURN pg_xact_status((own_xid::text::numeric + distance)::text::xid8) = 'in progress';
    EXCEPTION WHEN invalid_parameter_value THEN
        -- The xmin of a frozen row, which has wrapped around into the future.
        RETURN false;
    END;
END $$;

-- Whether the running statement wrote a visible row with this xmin. It runs in a transaction or a savepoint of its own, and
-- the lock on the id of a subtransaction lasts until that is released.
CREATE OR REPLACE FUNCTION shoal.is_written_by_statement(row_xmin xid) RETURNS bool
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT shoal.is_own_xid(row_xmin) THEN
        RETURN false;
    END IF;
    RETURN age(row_xmin) <= (SELECT min(age(transactionid)) FROM pg_lock_status() WHERE pid = pg_backend_pid());
END $$;

-- Makes the router undo the statement and run it on a new snapshot.
CREATE OR REPLACE FUNCTION shoal.raise_concurrent_change(table_name text) RETURNS bool
LANGUAGE plpgsql AS $$
BEGIN
    RAISE serialization_failure USING
        MESSAGE = pg_catalog.format('could not serialize access due to concurrent update of table "%s"', table_name),
        HINT = 'Run the transaction again.', CONSTRAINT = 'shoal_concurrent_change';
END $$;

-- Whether another transaction may have moved a row out of the partition "source" of target since the statement's
-- snapshot, which is the oldest that this backend holds.
CREATE OR REPLACE FUNCTION shoal.may_have_moved_from_partition(target regclass, source oid) RETURNS bool
LANGUAGE plpgsql AS $$
DECLARE
    has_new_row bool;
BEGIN
    EXECUTE pg_catalog.format('SELECT EXISTS (SELECT FROM %s WHERE tableoid <> $1
            AND CASE WHEN pg_catalog.age(xmin) <= $2 THEN NOT shoal.is_own_xid(xmin) END)', target)
        INTO has_new_row
        USING source, (SELECT pg_catalog.age(backend_xmin) FROM pg_catalog.pg_stat_get_activity(pg_catalog.pg_backend_pid()));
    RETURN has_new_row;
END $$;

-- Follows a row of target from one of its versions to the latest, and locks that by lock_clause. NULL if it is deleted.
CREATE OR REPLACE FUNCTION shoal.follow_row_version(target regclass, relation oid, version tid, lock_clause text) RETURNS tid
LANGUAGE plpgsql AS $$
DECLARE
    row_query CONSTANT text := pg_catalog.format('SELECT ctid FROM %s shoal_row WHERE tableoid = $1 AND ctid = $2 ', target);
    successor tid;
    visible_version tid;
    is_outdated bool := false;
BEGIN
    LOOP
        successor := pg_catalog.currtid2(relation::regclass::text, version);
        IF is_outdated AND successor = version THEN
            RETURN NULL;
        END IF;
        version := successor;
        EXECUTE row_query || lock_clause USING relation, version;
        -- A policy may hide from the locking query a row that this one sees.
        EXECUTE row_query INTO visible_version USING relation, version;
        IF visible_version IS NOT NULL THEN
            RETURN version;
        END IF;
        is_outdated := true;
    END LOOP;
END $$;

-- Locks the rows of the table of row_type that the statement's snapshot saw at (relations, versions), and returns those
-- that other transactions have changed since: with their latest version, or NULL if they are deleted. The caller must
-- still hold that snapshot, which keeps the chains of versions from being pruned. strength is that of a locking clause,
-- or NULL for no lock. Rows are left unlocked, or unreported, where the role lacks the privileges.
CREATE OR REPLACE FUNCTION shoal.lock_row_versions(row_type anyelement, relations oid[], versions tid[], strength text)
RETURNS TABLE (relation oid, version tid, latest_version tid, latest_row anyelement)
LANGUAGE plpgsql AS $$
DECLARE
    target CONSTANT regclass := (SELECT t.typrelid FROM pg_catalog.pg_type t WHERE t.oid = pg_catalog.pg_typeof(row_type));
    lock_clause CONSTANT text := CASE WHEN strength IS NOT NULL AND pg_catalog.has_any_column_privilege(target, 'UPDATE')
        THEN 'FOR ' || strength || ' OF shoal_row' ELSE '' END;
    was_visible bool;
    checked_partitions oid[] := '{}';
BEGIN
    FOR relation, version, was_visible IN EXECUTE pg_catalog.format('
        WITH given AS (
            SELECT DISTINCT * FROM ROWS FROM (pg_catalog.unnest($1), pg_catalog.unnest($2)) given (relation, version)
            WHERE version IS NOT NULL),
        locked AS MATERIALIZED (
            SELECT shoal_row.tableoid, shoal_row.ctid
            FROM given JOIN %1$s shoal_row ON shoal_row.tableoid = given.relation AND shoal_row.ctid = given.version %2$s)
        SELECT missed.*, (SELECT true FROM %1$s shoal_row WHERE shoal_row.tableoid = missed.relation AND shoal_row.ctid = missed.version)
        FROM (TABLE given EXCEPT TABLE locked) missed', target, lock_clause) USING relations, versions
    LOOP
        CONTINUE WHEN NOT pg_catalog.has_table_privilege(relation, 'SELECT');
        latest_version := shoal.follow_row_version(target, relation, version, lock_clause);
        IF latest_version IS NULL THEN
            -- A lock on a version that has moved to another partition fails by itself, but needs to see that version.
            IF was_visible IS NULL AND relation <> target AND relation <> ALL (checked_partitions) THEN
                checked_partitions := checked_partitions || relation;
                IF shoal.may_have_moved_from_partition(target, relation) THEN
                    PERFORM shoal.raise_concurrent_change(c.relname::text) FROM pg_catalog.pg_class c WHERE c.oid = target;
                END IF;
            END IF;
            RETURN NEXT;
        ELSIF latest_version <> version THEN
            RETURN QUERY EXECUTE pg_catalog.format('SELECT $1, $2, $3, COALESCE(shoal_row.*) FROM %s shoal_row
                WHERE shoal_row.tableoid = $1 AND shoal_row.ctid = $3 AND NOT shoal.is_own_xid(shoal_row.xmin)', target)
                USING relation, version, latest_version;
        END IF;
    END LOOP;
END $$;
