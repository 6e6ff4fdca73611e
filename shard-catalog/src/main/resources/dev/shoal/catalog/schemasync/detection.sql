-- Finds the objects that the current transaction has changed, whatever code did so. The backend's statistics say which
-- catalogs were written, its locks name the relations and the dropped objects, and xmin identifies the other rows.

-- A newer server may have catalog columns that nothing here propagates.
CREATE OR REPLACE FUNCTION shoal.require_supported_version() RETURNS void
LANGUAGE plpgsql STABLE AS $$
DECLARE
    major_version int := current_setting('server_version_num')::int / 10000;
BEGIN
    IF major_version NOT BETWEEN 15 AND 18 THEN
        PERFORM shoal.refuse(format('PostgreSQL %s is not supported: this version of Shoal supports 15 to 18', major_version),
            'Upgrade Shoal, or use a supported version of PostgreSQL.');
    END IF;
END $$;

-- The catalogs whose rows are objects that each worker has once.
CREATE OR REPLACE FUNCTION shoal.list_shared_catalogs() RETURNS regclass[]
LANGUAGE sql IMMUTABLE
RETURN '{pg_namespace,pg_extension,pg_type,pg_proc,pg_collation,pg_operator,pg_cast,pg_opfamily,pg_opclass,pg_ts_parser,
    pg_ts_template,pg_ts_dict,pg_ts_config}'::regclass[];

CREATE OR REPLACE FUNCTION shoal.list_role_catalogs() RETURNS regclass[]
LANGUAGE sql IMMUTABLE
RETURN '{pg_authid,pg_auth_members,pg_db_role_setting,pg_database,pg_parameter_acl}'::regclass[];

-- How many rows this backend has written to each catalog. The counts only grow within a transaction, and may include
-- earlier ones. Without track_counts every catalog appears to be written at every call.
CREATE OR REPLACE FUNCTION shoal.count_catalog_writes() RETURNS jsonb
LANGUAGE plpgsql AS $$
BEGIN
    RETURN (
        SELECT coalesce(jsonb_object_agg(catalog::oid::text, row_count) FILTER (WHERE row_count > 0), '{}')
        FROM unnest(shoal.list_shared_catalogs() || shoal.list_role_catalogs() || '{pg_class,pg_attribute,pg_attrdef,
                pg_constraint,pg_index,pg_inherits,pg_trigger,pg_policy,pg_rewrite,pg_statistic_ext,pg_enum,pg_amop,
                pg_amproc,pg_ts_config_map,pg_publication,pg_publication_rel,pg_publication_namespace,
                shoal.managed_table,shoal.node,shoal.shard_group}'::regclass[]
                || ARRAY(SELECT relation FROM shoal.list_configuration_tables())) catalog,
            LATERAL (SELECT CASE WHEN current_setting('track_counts')::bool
                THEN pg_stat_get_xact_tuples_inserted(catalog) + pg_stat_get_xact_tuples_updated(catalog)
                    + pg_stat_get_xact_tuples_deleted(catalog)
                ELSE extract(epoch FROM clock_timestamp()) END) counted (row_count));
END $$;

-- The catalogs written since the previous call in this transaction.
CREATE OR REPLACE FUNCTION shoal.take_written_catalogs() RETURNS regclass[]
LANGUAGE plpgsql AS $$
DECLARE
    previous_counts jsonb := nullif(current_setting('shoal.catalog_writes', true), '');
    counts jsonb := shoal.count_catalog_writes();
BEGIN
    PERFORM set_config('shoal.catalog_writes', counts::text, true);
    RETURN ARRAY(SELECT key::oid::regclass FROM jsonb_each(counts) WHERE value IS DISTINCT FROM previous_counts -> key);
END $$;

CREATE OR REPLACE FUNCTION shoal.list_catalog_rows(catalog regclass, only_own bool) RETURNS SETOF oid
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY EXECUTE format('SELECT oid FROM %s WHERE oid >= %s %s', catalog,
        CASE catalog WHEN 'pg_namespace'::regclass THEN 2200 ELSE 16384 END,
        CASE WHEN only_own THEN 'AND CASE WHEN age(xmin) <= 0 THEN shoal.is_own_xid(xmin) END' END);
END $$;

-- The roles and the current database, and the tracked roles that are gone.
CREATE OR REPLACE FUNCTION shoal.list_server_objects() RETURNS shoal.object_address[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT ('pg_authid'::regclass, oid)::shoal.object_address FROM pg_roles WHERE rolname !~ '^pg_'
        UNION SELECT (tableoid, oid)::shoal.object_address FROM pg_database WHERE datname = current_database()
        UNION SELECT (class, object)::shoal.object_address FROM shoal.tracked_object WHERE class = 'pg_authid'::regclass);
END $$;

-- The objects on which the transaction holds a lock that DDL takes.
CREATE OR REPLACE FUNCTION shoal.list_locked_objects() RETURNS shoal.object_address[]
LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(
        SELECT DISTINCT (coalesce(classid, 'pg_class'::regclass), coalesce(relation, objid))::shoal.object_address
        FROM pg_lock_status()
        WHERE pid = pg_backend_pid() AND mode NOT IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock', 'SIReadLock')
            AND (locktype = 'relation' AND relation >= 16384
                OR locktype = 'object' AND classid::regclass = ANY (shoal.list_shared_catalogs())));
END $$;

-- A superset of the owning objects that were changed in the written catalogs. With changes_only_relations, the caller
-- knows that every relation and type that the statement changed is locked, as GRANT and ALTER TYPE do not ensure.
CREATE OR REPLACE FUNCTION shoal.list_touched_objects(
    written regclass[], locked shoal.object_address[], changes_only_relations bool)
RETURNS shoal.object_address[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    touched shoal.object_address[] := locked;
    catalog regclass;
BEGIN
    FOREACH catalog IN ARRAY written LOOP
        CONTINUE WHEN changes_only_relations
            AND catalog = ANY ('{pg_class,pg_attribute,pg_type,pg_constraint,pg_statistic_ext}'::regclass[]);
        IF catalog = ANY (shoal.list_shared_catalogs() || '{pg_class,pg_statistic_ext}'::regclass[]) THEN
            touched := touched || ARRAY(
                SELECT (catalog, object)::shoal.object_address FROM shoal.list_catalog_rows(catalog, true) object);
        ELSIF catalog = 'pg_attribute'::regclass THEN
            touched := touched || ARRAY(
                SELECT DISTINCT ('pg_class'::regclass, attrelid)::shoal.object_address FROM pg_attribute
                WHERE attrelid >= 16384 AND attnum > 0 AND CASE WHEN age(xmin) <= 0 THEN shoal.is_own_xid(xmin) END);
        ELSIF catalog = 'shoal.managed_table'::regclass THEN
            touched := touched || ARRAY(
                SELECT ('pg_class'::regclass, relation)::shoal.object_address FROM shoal.managed_table
                WHERE CASE WHEN age(xmin) <= 0 THEN shoal.is_own_xid(xmin) END
                UNION ALL
                SELECT (class, object)::shoal.object_address FROM shoal.tracked_object
                WHERE class = 'pg_class'::regclass AND kind IN ('distributed', 'reference')
                    AND object NOT IN (SELECT relation::oid FROM shoal.managed_table));
        ELSIF catalog IN (SELECT relation FROM shoal.list_configuration_tables()) THEN
            touched := array_append(touched, ('pg_class'::regclass, catalog)::shoal.object_address);
        ELSIF catalog = ANY ('{pg_publication,pg_publication_namespace,pg_publication_rel}'::regclass[]) THEN
            touched := touched || ARRAY(
                SELECT ('pg_class'::regclass, relation)::shoal.object_address FROM shoal.managed_table);
        ELSE
            -- A deleted row of these catalogs leaves no trace of the object that it was a part of.
            touched := touched || ARRAY(
                SELECT (class, object)::shoal.object_address FROM shoal.tracked_object
                WHERE class = ANY (CASE WHEN catalog IN ('pg_enum'::regclass, 'pg_constraint'::regclass) THEN '{pg_type}'
                    WHEN catalog IN ('pg_amop'::regclass, 'pg_amproc'::regclass) THEN '{pg_opfamily,pg_opclass}'
                    WHEN catalog = 'pg_ts_config_map'::regclass THEN '{pg_ts_config}'::regclass[] END::oid[]));
        END IF;
    END LOOP;
    RETURN ARRAY(
        SELECT DISTINCT shoal.get_owning_object(t.class, t.object) FROM (SELECT DISTINCT * FROM unnest(touched)) t)
        || CASE WHEN written && shoal.list_role_catalogs() THEN shoal.list_server_objects()
            -- The privileges on built-in routines and on those of extensions are a part of the database's definition.
            WHEN 'pg_proc'::regclass = ANY (written) AND 'pg_extension'::regclass <> ALL (written) AND EXISTS (
                SELECT FROM pg_proc WHERE proacl IS NOT NULL AND CASE WHEN age(xmin) <= 0 THEN shoal.is_own_xid(xmin)
                    AND (oid < 16384 OR (shoal.get_owning_object(tableoid, oid)).class = 'pg_extension'::regclass) END)
            THEN ARRAY(SELECT (tableoid, oid)::shoal.object_address FROM pg_database WHERE datname = current_database()) END;
END $$;

-- Whether a statement that changes only relations, and has written these catalogs, certainly concerns neither a worker nor a
-- router. This is a shortcut for the DDL of local tables, and any doubt gives false.
CREATE OR REPLACE FUNCTION shoal.changed_only_plain_tables(written regclass[], locked shoal.object_address[]) RETURNS bool
LANGUAGE plpgsql STABLE AS $$
DECLARE
    address shoal.object_address;
    relation record;
BEGIN
    IF NOT written <@ '{pg_class,pg_attribute,pg_type,pg_attrdef,pg_constraint,pg_index,pg_trigger}'
        -- Global foreign keys and routed triggers also involve tables that are not tracked.
        OR EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_proc'::regclass AND refobjid = ANY (
            '{shoal.foreign_key,shoal.capture_foreign_keys,shoal.truncate_referencing_tables,shoal.capture_trigger_event}'::regproc[]::oid[])
            AND classid IN ('pg_constraint'::regclass, 'pg_trigger'::regclass))
    THEN
        RETURN false;
    END IF;
    FOREACH address IN ARRAY locked LOOP
        IF address.class NOT IN ('pg_class'::regclass, 'pg_type'::regclass)
            OR EXISTS (SELECT FROM shoal.tracked_object WHERE class = address.class AND object = address.object) THEN
            RETURN false;
        END IF;
        SELECT relkind, relname, relhastriggers, relchecks INTO relation FROM pg_class WHERE oid = address.object AND tableoid = address.class;
        IF relation.relkind = 'r' THEN
            IF EXISTS (SELECT FROM pg_class c WHERE relname = relation.relname
                    AND (SELECT kind FROM shoal.tracked_object WHERE class = address.class AND object = c.oid) <> 'local')
                OR relation.relhastriggers AND EXISTS (SELECT FROM pg_trigger WHERE tgrelid = address.object AND NOT tgisinternal)
                OR ('pg_attrdef'::regclass = ANY (written) OR relation.relchecks > 0
                        OR EXISTS (SELECT FROM pg_index WHERE indrelid = address.object AND coalesce(indexprs, indpred) IS NOT NULL))
                    AND shoal.list_implicit_code(address.object) <> '{}' THEN
                RETURN false;
            END IF;
        ELSIF relation.relkind IN ('i', 'S', 't') THEN
            address := shoal.get_owning_object(address.class, address.object);
            IF EXISTS (SELECT FROM shoal.tracked_object WHERE class = address.class AND object = address.object) THEN
                RETURN false;
            END IF;
        ELSIF FOUND THEN
            RETURN false;
        END IF;
    END LOOP;
    RETURN true;
END $$;
