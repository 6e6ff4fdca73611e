-- What the router shows in place of the catalogs that would list a placeholder as a CHECK; see CatalogQueryFilter.java.
-- They are derived from this server's own definitions, which differ between major versions.
DO $$
DECLARE
    view_name text;
BEGIN
    DROP VIEW IF EXISTS shoal.pg_constraint CASCADE;
    EXECUTE format('CREATE VIEW shoal.pg_constraint WITH (security_invoker) AS SELECT %s FROM pg_catalog.pg_constraint k'
            ' LEFT JOIN shoal.foreign_key_placeholder f ON f.constraint_oid = k.oid',
        (SELECT string_agg(CASE WHEN value IS NULL THEN 'k.' || attname
                ELSE format('CASE WHEN f.constraint_oid IS NULL THEN k.%1$s ELSE %2$s END AS %1$s', attname, value) END, ', ' ORDER BY attnum)
            FROM pg_attribute LEFT JOIN (VALUES
                ('contype', '''f'''), ('condeferrable', 'f.is_deferrable'), ('condeferred', 'f.initially_deferred'),
                ('conindid', 'f.index_oid'), ('confrelid', 'f.parent_oid'), ('confupdtype', 'f.on_update'), ('confdeltype', 'f.on_delete'),
                ('confmatchtype', 'CASE WHEN f.match_full THEN ''f'' ELSE ''s'' END::"char"'), ('confkey', 'f.parent_columns'),
                ('confdelsetcols', 'f.cleared_columns'), ('connoinherit', 'true'), ('conbin', 'NULL')
            ) shown (name, value) ON name = attname
            WHERE attrelid = 'pg_catalog.pg_constraint'::regclass AND attnum > 0));
    GRANT SELECT ON shoal.pg_constraint TO PUBLIC;
    FOREACH view_name IN ARRAY '{table_constraints,key_column_usage,constraint_column_usage,constraint_table_usage,check_constraints}'::text[] LOOP
        EXECUTE format('CREATE VIEW shoal.%1$I WITH (security_invoker) AS %2$s GRANT SELECT ON shoal.%1$I TO PUBLIC', view_name,
            regexp_replace(pg_get_viewdef(('information_schema.' || view_name)::regclass), '\mpg_constraint ', 'shoal.pg_constraint ', 'g'));
    END LOOP;
END $$;

CREATE OR REPLACE VIEW shoal.referential_constraints WITH (security_invoker) AS
SELECT * FROM information_schema.referential_constraints
UNION ALL
SELECT current_database()::information_schema.sql_identifier, n.nspname::information_schema.sql_identifier,
    f.name::information_schema.sql_identifier, current_database()::information_schema.sql_identifier,
    pn.nspname::information_schema.sql_identifier, k.conname::information_schema.sql_identifier,
    CASE WHEN f.match_full THEN 'FULL' ELSE 'NONE' END::information_schema.character_data,
    (actions ->> f.on_update::text)::information_schema.character_data, (actions ->> f.on_delete::text)::information_schema.character_data
FROM shoal.foreign_key_placeholder f
JOIN pg_class c ON c.oid = f.child_oid
JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_constraint k ON k.conindid = f.index_oid AND k.contype IN ('p', 'u')
LEFT JOIN pg_namespace pn ON pn.oid = k.connamespace,
(SELECT '{"a":"NO ACTION","r":"RESTRICT","c":"CASCADE","n":"SET NULL","d":"SET DEFAULT"}'::jsonb) a (actions)
WHERE has_table_privilege(c.oid, 'INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER');
GRANT SELECT ON shoal.referential_constraints TO PUBLIC;

CREATE OR REPLACE FUNCTION shoal.pg_get_constraintdef(constraint_id oid, pretty bool DEFAULT false) RETURNS text
LANGUAGE sql STABLE STRICT
RETURN coalesce((SELECT shoal.get_placeholder_definition(f) FROM shoal.foreign_key_placeholder f WHERE f.constraint_oid = constraint_id),
    pg_catalog.pg_get_constraintdef(constraint_id, pretty));
