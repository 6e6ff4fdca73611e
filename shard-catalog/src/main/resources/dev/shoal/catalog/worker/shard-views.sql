-- The copies of views that schemasync/shard-views.sql describes. shard_schema is that of the view's tables, as SQL.

CREATE OR REPLACE FUNCTION shoal.get_schema_group_id(shard_schema text) RETURNS bigint
LANGUAGE sql IMMUTABLE
RETURN substring(shard_schema FROM '^"?shoal_(\d+)_')::bigint;

-- Each of grants is what follows GRANT, as a format string for the view's name. A caller who may distribute the view's
-- table, but not create objects for the view's owner, leaves the shard without a copy.
CREATE OR REPLACE FUNCTION shoal.create_shard_view(
    shard_schema text, table_schema text, view_schema name, view_name name, columns text, options text, query text,
    owner text, grants text[])
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    group_id bigint := shoal.get_schema_group_id(shard_schema);
    copy text := format('%I.%I', shoal.shard_schema(group_id, view_schema), view_name);
    statements text[];
    privilege text;
BEGIN
    PERFORM shoal.sync_shard_schemas(view_schema, ARRAY[group_id]);
    statements := ARRAY[
        format('SET LOCAL search_path = %s, %s, pg_temp', shard_schema, table_schema),
        format('CREATE VIEW %s (%s) %s AS %s', copy, columns, 'WITH (' || nullif(options, '') || ')', query),
        'SET LOCAL search_path = pg_catalog, pg_temp'];
    PERFORM shoal.apply(statements);
    -- Default privileges may have granted more than the view has.
    FOR privilege IN SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM pg_class, aclexplode(relacl) WHERE oid = copy::regclass AND grantee <> relowner
    LOOP
        EXECUTE format('REVOKE ALL ON %s FROM %s', copy, privilege);
    END LOOP;
    EXECUTE format('ALTER VIEW %s OWNER TO %s', copy, owner);
    FOREACH privilege IN ARRAY coalesce(grants, '{}') LOOP
        EXECUTE 'GRANT ' || format(privilege, copy);
    END LOOP;
EXCEPTION WHEN insufficient_privilege THEN
    RETURN;
END $$;

CREATE OR REPLACE FUNCTION shoal.drop_shard_view(shard_schema text, view_schema name, view_name name) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = error AS $$
DECLARE
    group_id bigint := shoal.get_schema_group_id(shard_schema);
BEGIN
    EXECUTE format('DROP VIEW IF EXISTS %I.%I', shoal.shard_schema(group_id, view_schema), view_name);
    PERFORM shoal.drop_empty_shard_schemas(view_schema, ARRAY[group_id]);
END $$;
