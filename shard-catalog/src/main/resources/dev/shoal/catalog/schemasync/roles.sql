-- Roles and the database belong to the server, so a worker may have them already. Passwords are never part of an entry,
-- since every role can read shoal.tracked_object.

CREATE OR REPLACE FUNCTION shoal.list_role_options(r pg_roles) RETURNS text[]
LANGUAGE sql STABLE
RETURN ARRAY[
    CASE WHEN r.rolsuper THEN '' ELSE 'NO' END || 'SUPERUSER',
    CASE WHEN r.rolinherit THEN '' ELSE 'NO' END || 'INHERIT',
    CASE WHEN r.rolcreaterole THEN '' ELSE 'NO' END || 'CREATEROLE',
    CASE WHEN r.rolcreatedb THEN '' ELSE 'NO' END || 'CREATEDB',
    CASE WHEN r.rolcanlogin THEN '' ELSE 'NO' END || 'LOGIN',
    CASE WHEN r.rolreplication THEN '' ELSE 'NO' END || 'REPLICATION',
    CASE WHEN r.rolbypassrls THEN '' ELSE 'NO' END || 'BYPASSRLS',
    'CONNECTION LIMIT ' || r.rolconnlimit]
    || array_remove(ARRAY['VALID UNTIL ' || quote_literal(r.rolvaliduntil)], NULL);

-- Routers replay a session's settings on the workers. But they cannot list custom settings, on which row security may
-- depend, nor set those that only a superuser may, so the defaults of both kinds are propagated.
CREATE OR REPLACE FUNCTION shoal.list_setting_dependents(owning_key text, role_oid oid) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT jsonb_build_object('owning_key', owning_key, 'phase', 'MEMBER', 'key', concat_ws(':', 'setting', setdatabase, name),
        'version', setting,
        'apply', target || shoal.template(' SET %I TO %s', name, CASE WHEN name LIKE '%\_preload\_libraries'
            THEN substr(setting, length(name) + 2) ELSE quote_literal(substr(setting, length(name) + 2)) END),
        'undo', target || shoal.template(' RESET %I', name))
    FROM pg_db_role_setting, unnest(setconfig) setting, split_part(setting, '=', 1) name,
    LATERAL (SELECT CASE WHEN setrole = 0 AND setdatabase = 0 THEN 'ALTER ROLE ALL' WHEN setrole = 0 THEN 'ALTER DATABASE {it}'
        WHEN setdatabase = 0 THEN 'ALTER ROLE {it}'
        ELSE shoal.template('ALTER ROLE {it} IN DATABASE %I', current_database()) END) t (target)
    WHERE setrole = role_oid AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
        AND CASE WHEN name LIKE '%.%' THEN true
            ELSE EXISTS (SELECT FROM pg_settings s WHERE lower(s.name) = lower(name.name) AND s.context = 'superuser') END
    ORDER BY setdatabase, name;
END $$;

-- Returns no entry if the object does not exist.
CREATE OR REPLACE FUNCTION shoal.describe_server_object(class_oid oid, object_oid oid) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    role_row pg_roles;
    object_key text := 'role:' || object_oid;
BEGIN
    IF class_oid = 'pg_database'::regclass THEN
        IF object_oid <> (SELECT oid FROM pg_database WHERE datname = current_database()) THEN
            RETURN;
        END IF;
        RETURN NEXT jsonb_build_object('section', 'object', 'key', 'database', 'kind', 'DATABASE', 'oid', object_oid,
            'name', current_database());
        RETURN QUERY SELECT shoal.list_setting_dependents('database', 0);
        RETURN QUERY
        SELECT shoal.list_grant_dependents('database', 'DATABASE', datacl, acldefault('d', datdba), datdba, 0, '')
        FROM pg_database WHERE oid = object_oid;
        RETURN QUERY
        SELECT shoal.list_acl_dependents('database', 'parameter:' || parname, shoal.template('PARAMETER %s',
            (SELECT string_agg(quote_ident(part), '.') FROM string_to_table(parname, '.') part)), paracl, acldefault('p', 10))
        FROM pg_parameter_acl;
        -- Built-in routines and those of extensions are not tracked, but their privileges can be changed.
        RETURN QUERY
        SELECT entry
        FROM pg_proc p LEFT JOIN pg_init_privs ON objoid = p.oid AND classoid = 'pg_proc'::regclass AND objsubid = 0,
            shoal.list_acl_dependents('database', 'routine:' || p.oid, shoal.template('ROUTINE %s', p.oid::regprocedure::text),
                proacl, coalesce(initprivs, acldefault('f', proowner))) entry
        WHERE proacl IS NOT NULL AND pronamespace <> 'shoal'::regnamespace AND proacl IS DISTINCT FROM initprivs
            AND (p.oid < 16384 OR (shoal.get_owning_object(p.tableoid, p.oid)).class = 'pg_extension'::regclass);
        RETURN;
    END IF;

    SELECT * INTO role_row FROM pg_roles WHERE oid = object_oid;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    RETURN NEXT jsonb_build_object('section', 'object', 'key', object_key, 'kind', 'ROLE', 'oid', object_oid,
        'name', role_row.rolname, 'can_login', role_row.rolcanlogin,
        'definition', format('CREATE ROLE %I %s', role_row.rolname, array_to_string(shoal.list_role_options(role_row), ' ')));
    RETURN QUERY
    SELECT jsonb_build_object('owning_key', object_key, 'phase', 'LABEL', 'scope', 'EXISTING', 'key', option,
        'apply', shoal.template('ALTER ROLE {it} %s', option))
    FROM unnest(shoal.list_role_options(role_row)) option;
    RETURN QUERY SELECT shoal.list_setting_dependents(object_key, object_oid);

    -- Memberships with the ADMIN option come first, since their members may be the grantors of others.
    RETURN QUERY
    SELECT jsonb_build_object('owning_key', object_key, 'phase', CASE WHEN is_admin THEN 'MEMBER' ELSE 'OWNER' END,
        'key', 'member:' || granted_role, 'version', md5(grants), 'role', granted_role, 'role_name', shoal.role_name(granted_role),
        'apply', statement, 'revise', statement,
        'undo', 'SELECT shoal.set_membership({role_text}, {it_text}, ''[]'')')
    FROM (
        SELECT g.granted_role, bool_or(g.has_admin), jsonb_agg(jsonb_build_object(
            'grantor', nullif(g.grantor, 10)::regrole::text, 'has_admin', g.has_admin, 'has_inherit', g.has_inherit,
            'has_set', g.has_set) ORDER BY g.grantor)::text
        FROM shoal.list_memberships(object_oid) g GROUP BY 1) m (granted_role, is_admin, grants),
        shoal.template('SELECT shoal.set_membership({role_text}, {it_text}, %L)', grants) statement
    ORDER BY granted_role;
END $$;
