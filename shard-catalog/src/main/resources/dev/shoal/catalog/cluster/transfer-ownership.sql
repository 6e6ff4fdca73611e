-- Gives the objects of Shoal's previous owner to the database's owner, if the caller may. Shards keep their tables'
-- owners. It is run as a script and not installed, so that no caller runs code that the previous owner can replace.
SET search_path = pg_catalog, pg_temp;
DO $$
DECLARE
    old_owner oid := (SELECT nspowner FROM pg_namespace WHERE nspname = 'shoal');
    new_owner oid := (SELECT datdba FROM pg_database WHERE datname = current_database());
    object record;
BEGIN
    IF old_owner = new_owner OR pg_has_role(old_owner, 'USAGE') IS NOT TRUE THEN
        RETURN;
    END IF;
    FOR object IN
        WITH own_schema AS (SELECT * FROM pg_namespace WHERE nspname ~ '^shoal(_[a-z_]+(_\d+)?)?$' AND nspowner = old_owner)
        SELECT 1, 'SCHEMA' AS kind, quote_ident(nspname) AS name
        FROM pg_namespace WHERE nspname ~ '^shoal($|_)' AND nspowner = old_owner
        UNION ALL
        SELECT 2, 'TABLE', c.oid::regclass::text FROM pg_class c JOIN own_schema n ON n.oid = relnamespace
        WHERE relowner = old_owner AND relkind IN ('r', 'p', 'v', 'S') AND NOT EXISTS (
            SELECT FROM pg_depend WHERE (classid, objid) = ('pg_class'::regclass, c.oid) AND deptype IN ('a', 'i') AND relkind = 'S')
        UNION ALL
        SELECT 3, 'ROUTINE', p.oid::regprocedure::text FROM pg_proc p JOIN own_schema n ON n.oid = pronamespace
        WHERE proowner = old_owner AND prolang NOT IN (SELECT oid FROM pg_language WHERE lanname = 'internal' AND prokind <> 'a')
        UNION ALL
        SELECT 4, 'TYPE', t.oid::regtype::text FROM pg_type t JOIN own_schema n ON n.oid = typnamespace
        WHERE typowner = old_owner AND (typtype IN ('d', 'e') OR typrelid IN (SELECT oid FROM pg_class WHERE relkind = 'c'))
        ORDER BY 1
    LOOP
        EXECUTE format('ALTER %s %s OWNER TO %s', object.kind, object.name, new_owner::regrole);
    END LOOP;
END $$;
