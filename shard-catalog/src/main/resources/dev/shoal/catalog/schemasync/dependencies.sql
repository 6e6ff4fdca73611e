-- The dependency graph, between owning objects. Each function costs a few index probes, whatever the catalog's size.

-- The object that a catalog row is a part of: an index's table, an array type's element type, a member's extension.
CREATE OR REPLACE FUNCTION shoal.get_owning_object(class_oid oid, object_oid oid) RETURNS shoal.object_address
LANGUAGE plpgsql STABLE AS $$
DECLARE
    parent_class oid := 'pg_class'::regclass;
    parent oid;
    relation_kind "char";
BEGIN
    CASE class_oid
        WHEN 'pg_attrdef'::regclass THEN SELECT adrelid INTO parent FROM pg_attrdef WHERE oid = object_oid;
        WHEN 'pg_trigger'::regclass THEN SELECT tgrelid INTO parent FROM pg_trigger WHERE oid = object_oid;
        WHEN 'pg_policy'::regclass THEN SELECT polrelid INTO parent FROM pg_policy WHERE oid = object_oid;
        WHEN 'pg_rewrite'::regclass THEN SELECT ev_class INTO parent FROM pg_rewrite WHERE oid = object_oid;
        WHEN 'pg_statistic_ext'::regclass THEN SELECT stxrelid INTO parent FROM pg_statistic_ext WHERE oid = object_oid;
        WHEN 'pg_constraint'::regclass THEN
            SELECT CASE contypid WHEN 0 THEN parent_class ELSE 'pg_type'::regclass END, greatest(conrelid, contypid)
            INTO parent_class, parent FROM pg_constraint WHERE oid = object_oid;
        WHEN 'pg_amop'::regclass THEN
            SELECT 'pg_opfamily'::regclass, amopfamily INTO parent_class, parent FROM pg_amop WHERE oid = object_oid;
        WHEN 'pg_amproc'::regclass THEN
            SELECT 'pg_opfamily'::regclass, amprocfamily INTO parent_class, parent FROM pg_amproc WHERE oid = object_oid;
        ELSE
            IF class_oid = 'pg_class'::regclass THEN
                SELECT relkind INTO relation_kind FROM pg_class WHERE oid = object_oid;
            END IF;
            IF relation_kind IN ('i', 'I') THEN
                SELECT indrelid INTO parent FROM pg_index WHERE indexrelid = object_oid;
            ELSE
                -- An identity sequence has a name of its own, and a partition key makes a table depend on itself.
                SELECT refclassid, refobjid INTO parent_class, parent FROM pg_depend
                WHERE classid = class_oid AND objid = object_oid AND objsubid = 0
                    AND (deptype = 'e' OR deptype = 'i' AND relation_kind IS DISTINCT FROM 'S')
                LIMIT 1;
            END IF;
    END CASE;
    IF parent IS NULL THEN
        RETURN (class_oid, object_oid);
    END IF;
    RETURN shoal.get_owning_object(parent_class, parent);
END $$;

-- The rows of pg_depend for an object and its parts, without those on built-in objects.
CREATE OR REPLACE FUNCTION shoal.list_dependency_rows(class_oid oid, object_oid oid) RETURNS SETOF pg_depend
LANGUAGE plpgsql STABLE AS $$
DECLARE
    parts shoal.object_address[] := ARRAY[(class_oid, object_oid)::shoal.object_address];
BEGIN
    IF class_oid = 'pg_class'::regclass THEN
        parts := parts || ARRAY(
            SELECT p::shoal.object_address FROM (
                SELECT class_oid, indexrelid FROM pg_index WHERE indrelid = object_oid
                UNION ALL SELECT tableoid, oid FROM pg_attrdef WHERE adrelid = object_oid
                UNION ALL SELECT tableoid, oid FROM pg_constraint WHERE conrelid = object_oid
                UNION ALL SELECT tableoid, oid FROM pg_trigger WHERE tgrelid = object_oid AND NOT tgisinternal
                UNION ALL SELECT tableoid, oid FROM pg_policy WHERE polrelid = object_oid
                UNION ALL SELECT tableoid, oid FROM pg_rewrite WHERE ev_class = object_oid
                UNION ALL SELECT tableoid, oid FROM pg_statistic_ext
                    WHERE stxrelid = object_oid AND stxname !~ '^shoal_shell') p);
    ELSIF class_oid = 'pg_type'::regclass THEN
        parts := parts || ARRAY(
            SELECT p::shoal.object_address FROM (
                SELECT 'pg_class'::regclass::oid, typrelid FROM pg_type WHERE oid = object_oid AND typrelid <> 0
                UNION ALL SELECT tableoid, oid FROM pg_constraint WHERE contypid = object_oid) p);
    ELSIF class_oid IN ('pg_opfamily'::regclass, 'pg_opclass'::regclass) THEN
        parts := parts || ARRAY(
            SELECT (classid, objid)::shoal.object_address FROM pg_depend
            WHERE refclassid = class_oid AND refobjid = object_oid
                AND classid IN ('pg_amop'::regclass, 'pg_amproc'::regclass));
    END IF;
    RETURN QUERY
    SELECT d.* FROM unnest(parts) p, LATERAL (
        SELECT * FROM pg_depend WHERE classid = p.class AND objid = p.object OFFSET 0) d
    WHERE (d.refobjid >= 16384 OR d.refclassid = 'pg_namespace'::regclass AND d.refobjid = 2200) AND d.deptype <> 'x';
END $$;

-- What an object's definition names. is_required is false for what workers can do without: the sequence in a domain's
-- default, which only the coordinator evaluates. is_row_type tells a table's row type from the table.
CREATE OR REPLACE FUNCTION shoal.list_dependencies(class_oid oid, object_oid oid)
RETURNS TABLE (class oid, object oid, is_required bool, is_row_type bool)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT DISTINCT o.class, o.object,
        (d.classid, d.refclassid) <> ('pg_type'::regclass::oid, 'pg_class'::regclass::oid),
        (d.refclassid, o.class) = ('pg_type'::regclass::oid, 'pg_class'::regclass::oid)
    FROM shoal.list_dependency_rows(class_oid, object_oid) d, shoal.get_owning_object(d.refclassid, d.refobjid) o
    WHERE (o.class, o.object) <> (class_oid, object_oid)
    UNION ALL
    SELECT classid, objid, false, false FROM pg_depend
    WHERE refclassid = class_oid AND refobjid = object_oid AND classid = 'pg_class'::regclass AND deptype = 'i'
        AND refobjsubid > 0;
END $$;

-- The objects whose definitions name this one, and for a table also those that its foreign keys refer to.
CREATE OR REPLACE FUNCTION shoal.list_dependent_objects(class_oid oid, object_oid oid) RETURNS SETOF shoal.object_address
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    WITH RECURSIVE part (class, object) AS (
        SELECT class_oid, object_oid
        UNION
        SELECT d.* FROM part, LATERAL (
            SELECT classid, objid FROM pg_depend
            WHERE refclassid = part.class AND refobjid = part.object AND deptype IN ('i', 'e')
                AND classid IN ('pg_type'::regclass, 'pg_class'::regclass, 'pg_proc'::regclass) OFFSET 0) d)
    SELECT o.* FROM part, LATERAL (
        SELECT DISTINCT classid, objid FROM pg_depend
        WHERE refclassid = part.class AND refobjid = part.object AND deptype NOT IN ('i', 'e')) d,
        shoal.get_owning_object(d.classid, d.objid) o
    WHERE (o.class, o.object) <> (class_oid, object_oid)
    UNION
    SELECT refclassid, refobjid FROM pg_depend
    WHERE classid = class_oid AND objid = object_oid AND objsubid = 0 AND deptype = 'i'
    UNION
    SELECT class_oid, confrelid FROM pg_constraint
    WHERE class_oid = 'pg_class'::regclass AND conrelid = object_oid AND contype = 'f';
END $$;

-- Whether workers have this object, or the one that it is a part of, under its own name.
CREATE OR REPLACE FUNCTION shoal.is_on_workers(class_oid oid, object_oid oid) RETURNS bool
LANGUAGE plpgsql STABLE AS $$
DECLARE
    owning shoal.object_address;
BEGIN
    IF object_oid < 16384 THEN
        RETURN true;
    END IF;
    owning := shoal.get_owning_object(class_oid, object_oid);
    RETURN owning.class = 'pg_extension'::regclass OR EXISTS (
        SELECT FROM shoal.tracked_object
        WHERE class = owning.class AND object = owning.object
            AND (is_propagated AND (kind = 'shared' OR class_oid = 'pg_type'::regclass)));
END $$;

CREATE OR REPLACE FUNCTION shoal.is_distributed(table_oid oid) RETURNS bool
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM shoal.managed_table WHERE relation = table_oid::regclass AND colocation_id IS NOT NULL);
END $$;

-- The dependencies of the objects in these catalogs on routines of a user or an extension. Its time does not depend on the
-- number of tables.
CREATE OR REPLACE FUNCTION shoal.list_user_routine_dependencies(VARIADIC catalogs regclass[]) RETURNS SETOF pg_depend
LANGUAGE plpgsql STABLE ROWS 10
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT d.* FROM pg_proc p, LATERAL (
        SELECT * FROM pg_depend WHERE refclassid = 'pg_proc'::regclass AND refobjid = p.oid OFFSET 0) d
    WHERE p.oid >= 16384 AND p.pronamespace <> 'shoal'::regnamespace AND d.classid = ANY (catalogs);
END $$;
