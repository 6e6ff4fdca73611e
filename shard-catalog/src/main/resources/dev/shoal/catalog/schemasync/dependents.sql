-- A dependent is one propagated fact about an object or a table. DependentObject.java describes its fields, and
-- DdlTemplate.java the placeholders. Its entry has no "section".

-- Like format(), and the arguments stay text when the placeholders in the pattern are filled.
CREATE OR REPLACE FUNCTION shoal.template(pattern text, VARIADIC arguments text[]) RETURNS text
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    FOR i IN 1 .. cardinality(arguments) LOOP
        arguments[i] := replace(arguments[i], '{', '{{');
    END LOOP;
    RETURN format(pattern, VARIADIC arguments);
END $$;

CREATE OR REPLACE FUNCTION shoal.role_name(role oid) RETURNS text
LANGUAGE sql STABLE
RETURN CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END;

-- How an ACL differs from the default one. The owner's entries keep their keys when the owner changes.
CREATE OR REPLACE FUNCTION shoal.list_acl_differences(acl aclitem[], defaults aclitem[])
RETURNS TABLE (role_oid oid, privilege text, with_option bool, is_granted bool)
LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN QUERY
    WITH held AS (
        SELECT DISTINCT grantee, privilege_type, o.option
        FROM aclexplode(nullif(acl, '{}')), LATERAL (VALUES (false), (is_grantable)) o (option)),
    given AS (SELECT grantee, privilege_type, false FROM aclexplode(nullif(defaults, '{}')))
    SELECT *, true FROM (TABLE held EXCEPT TABLE given) more
    UNION ALL
    SELECT *, false FROM (TABLE given EXCEPT TABLE held) fewer
    ORDER BY 1, 2, 3;
END $$;

-- target is the template of what follows ON.
CREATE OR REPLACE FUNCTION shoal.build_grant_dependent(
    owning_key text, key text, privilege text, target text, role_oid oid, with_option bool, is_granted bool, after_revoke text)
RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    grant_statement text := shoal.template('GRANT %s ON ', privilege) || target || ' TO {role}'
        || CASE WHEN with_option THEN ' WITH GRANT OPTION' ELSE '' END;
    revoke_statement text := shoal.template('REVOKE %s%s ON ', CASE WHEN with_option THEN 'GRANT OPTION FOR ' END, privilege)
        || target || ' FROM {role} CASCADE' || coalesce('; ' || after_revoke, '');
BEGIN
    RETURN jsonb_build_object('owning_key', owning_key, 'phase', 'GRANT', 'key', concat_ws(':', key, with_option, is_granted),
        'role', role_oid, 'role_name', shoal.role_name(role_oid),
        'apply', CASE WHEN is_granted THEN grant_statement ELSE revoke_statement END,
        'undo', CASE WHEN is_granted THEN revoke_statement ELSE grant_statement END);
END $$;

-- The privileges on the owning object itself, or on one of its columns.
CREATE OR REPLACE FUNCTION shoal.list_grant_dependents(
    owning_key text, keyword text, acl aclitem[], defaults aclitem[], owner oid, column_number int, column_name name)
RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN QUERY
    SELECT shoal.build_grant_dependent(owning_key, concat_ws(':', 'grant', nullif(role_oid, owner), privilege, column_number),
        privilege || CASE WHEN column_number > 0 THEN format(' (%I)', column_name) ELSE '' END, keyword || ' {it}',
        role_oid, with_option, is_granted, CASE WHEN keyword = 'TABLE' THEN shoal.template(
            'SELECT shoal.require_revoked(pg_typeof(NULL::{it}[]), {role_text}, %L, %L, %L)',
            privilege, column_name::text, with_option::text) END)
    FROM shoal.list_acl_differences(acl, defaults);
END $$;

-- The privileges on something that is tracked as a part of the owning object.
CREATE OR REPLACE FUNCTION shoal.list_acl_dependents(owning_key text, key text, target text, acl aclitem[], defaults aclitem[])
RETURNS SETOF jsonb
LANGUAGE sql STABLE STRICT AS $$
    SELECT shoal.build_grant_dependent(owning_key, concat_ws(':', key, role_oid, privilege), privilege, target, role_oid,
        with_option, is_granted, NULL)
    FROM shoal.list_acl_differences(acl, defaults)
$$;

CREATE OR REPLACE FUNCTION shoal.build_owner_dependent(owning_key text, kind text, owner oid) RETURNS jsonb
LANGUAGE sql STABLE
RETURN jsonb_build_object('owning_key', owning_key, 'phase', 'OWNER', 'key', 'owner:' || owner,
    'apply', shoal.template('ALTER %s {it} OWNER TO %s', kind, shoal.role_name(owner)));

-- What precedes the first occurrence of a marker that does not start inside a quoted name.
CREATE OR REPLACE FUNCTION shoal.text_before(whole text, marker text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
    head text;
    piece text;
BEGIN
    FOREACH piece IN ARRAY string_to_array(whole, marker) LOOP
        head := coalesce(head || marker, '') || piece;
        EXIT WHEN (length(head) - length(replace(head, '"', ''))) % 2 = 0;
    END LOOP;
    RETURN head;
END $$;

CREATE OR REPLACE FUNCTION shoal.text_after(whole text, marker text) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN substr(whole, length(shoal.text_before(whole, marker)) + length(marker) + 1);
