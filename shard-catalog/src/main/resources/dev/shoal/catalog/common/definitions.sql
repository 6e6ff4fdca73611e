-- Catalog facts that read the same on the coordinator and on a worker, and on every supported version.

-- Before version 16 a membership has no options but ADMIN, and its grantor has no meaning: it is given as 10, the
-- bootstrap superuser.
CREATE OR REPLACE FUNCTION shoal.list_memberships(member_oid oid)
RETURNS TABLE (granted_role oid, grantor oid, has_admin bool, has_inherit bool, has_set bool)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT m.roleid, CASE WHEN j ? 'set_option' THEN m.grantor ELSE 10 END, m.admin_option,
        coalesce((j ->> 'inherit_option')::bool, true), coalesce((j ->> 'set_option')::bool, true)
    FROM pg_auth_members m, to_jsonb(m) j WHERE m.member = member_oid
$$;

-- The name of the constraint that this one is derived from, for a partition. Servers choose the others' names freely.
CREATE OR REPLACE FUNCTION shoal.get_root_constraint_name(constraint_oid oid) RETURNS name
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT CASE conparentid WHEN 0 THEN conname ELSE shoal.get_root_constraint_name(conparentid) END
        FROM pg_constraint WHERE oid = constraint_oid);
END $$;

-- Whether a column is known to hold no NULL. From version 18, attnotnull is also set by a constraint that is NOT VALID.
CREATE OR REPLACE FUNCTION shoal.is_not_null(a pg_attribute) RETURNS bool
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN a.attnotnull AND NOT EXISTS (
        SELECT FROM pg_catalog.pg_constraint
        WHERE conrelid = a.attrelid AND contype = 'n' AND NOT convalidated AND conkey[1] = a.attnum);
END $$;

-- Recent minor versions keep a server's own version number of each column among its options.
CREATE OR REPLACE FUNCTION shoal.list_column_options(a pg_attribute) RETURNS text[]
LANGUAGE sql IMMUTABLE
RETURN ARRAY(SELECT option FROM unnest(a.attoptions) option WHERE NOT starts_with(option, 'pg_attver='));

CREATE OR REPLACE FUNCTION shoal.get_trigger_state_clause(state "char") RETURNS text
LANGUAGE sql IMMUTABLE
RETURN CASE state WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'ENABLE' END;
