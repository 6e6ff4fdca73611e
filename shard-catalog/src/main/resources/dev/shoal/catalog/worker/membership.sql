CREATE SCHEMA IF NOT EXISTS shoal;
GRANT USAGE ON SCHEMA shoal TO PUBLIC;

-- One row: whose worker this database is.
CREATE TABLE IF NOT EXISTS shoal.membership (cluster uuid NOT NULL, node_id int NOT NULL);
GRANT SELECT ON shoal.membership TO PUBLIC;

-- A router names the domain shoal_epoch_N.mark beside each statement, which fails once its catalog is stale.
CREATE OR REPLACE FUNCTION shoal.set_epoch(epoch bigint) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    wanted text := 'shoal_epoch_' || epoch;
    present text;
BEGIN
    -- The previous change of the epoch may be committed on the coordinator and still prepared here.
    LOCK shoal.membership IN SHARE ROW EXCLUSIVE MODE;
    present := (SELECT nspname FROM pg_namespace
        WHERE nspname >= 'shoal_epoch_' AND nspname < 'shoal_epoch`' AND nspname ~ '^shoal_epoch_\d+$'
            AND nspowner = quote_ident(current_user)::regrole);
    IF present IS NULL THEN
        EXECUTE format('CREATE SCHEMA %1$I; GRANT USAGE ON SCHEMA %1$I TO PUBLIC; CREATE DOMAIN %1$I.mark AS int', wanted);
    ELSIF present <> wanted THEN
        EXECUTE format('ALTER SCHEMA %I RENAME TO %I', present, wanted);
    END IF;
END $$;
