-- What the router shows in place of the catalogs that would list the guards; see CatalogQueries.java.
CREATE OR REPLACE VIEW shoal.triggers WITH (security_invoker) AS
SELECT trigger_catalog, trigger_schema, trigger_name, event_manipulation, event_object_catalog, event_object_schema,
    event_object_table,
    rank() OVER (PARTITION BY event_object_schema, event_object_table, event_manipulation, action_orientation,
        action_timing ORDER BY trigger_name)::information_schema.cardinal_number AS action_order,
    nullif(regexp_replace(action_condition, '^(?:shoal\.)?fired_by_router\((.*)\)$', '\1'), 'true')::information_schema.character_data
        AS action_condition,
    action_statement, action_orientation, action_timing, action_reference_old_table,
    action_reference_new_table, action_reference_old_row, action_reference_new_row, created
FROM information_schema.triggers WHERE trigger_name !~ '^shoal_(shell$|reference$|capture_|sketch_|route_)';

CREATE OR REPLACE VIEW shoal.pg_trigger WITH (security_invoker) AS
SELECT * FROM pg_catalog.pg_trigger WHERE NOT shoal.is_own_function(tgfoid);

GRANT SELECT ON shoal.triggers, shoal.pg_trigger TO PUBLIC;
