-- SET CONSTRAINTS by name, for ShardConstraints.java. An empty string in schemas stands for the search path.
CREATE OR REPLACE FUNCTION shoal.set_shard_constraint_mode(schemas text[], names text[], deferred bool) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    shard_names text := (
        SELECT pg_catalog.string_agg(DISTINCT pg_catalog.format('%I.%I', s.nspname, c.conname), ', ')
        FROM ROWS FROM (pg_catalog.unnest(schemas), pg_catalog.unnest(names)) given (schema, name)
        JOIN pg_catalog.pg_constraint c ON c.conname = given.name::pg_catalog.name
        JOIN pg_catalog.pg_namespace s ON s.oid = c.connamespace,
        pg_catalog.regexp_replace(s.nspname, '^shoal_[0-9]+_', '') logical_schema
        WHERE c.condeferrable AND pg_catalog.has_schema_privilege(s.oid, 'USAGE')
            AND EXISTS (
                SELECT FROM pg_catalog.unnest(CASE schema WHEN '' THEN pg_catalog.current_schemas(false)::text[] ELSE ARRAY[schema] END) candidate
                -- ShardGroup.schemaFor replaces a long name by its digest.
                WHERE logical_schema IN (candidate,
                    pg_catalog.left(pg_catalog.encode(pg_catalog.sha256(pg_catalog.convert_to(candidate, 'UTF8')), 'hex'), 32))));
BEGIN
    IF shard_names IS NOT NULL THEN
        EXECUTE pg_catalog.concat('SET CONSTRAINTS ', shard_names, CASE WHEN deferred THEN ' DEFERRED' ELSE ' IMMEDIATE' END);
    END IF;
END $$;

-- Shards that 0.1.0 created have foreign keys that are not deferrable.
DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('ALTER TABLE %s ALTER CONSTRAINT %I DEFERRABLE', conrelid::regclass, conname)
        FROM pg_constraint JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace n ON n.oid = relnamespace
        WHERE contype = 'f' AND conparentid = 0 AND NOT condeferrable AND nspname ~ '^shoal_[0-9]+_' AND pg_has_role(relowner, 'USAGE')
    LOOP
        EXECUTE statement;
    END LOOP;
END $$;
