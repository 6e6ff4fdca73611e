-- Whether code that runs on the coordinator without being named may read the transaction's time; see CoordinatorClock.java.
-- The defaults of a distributed table do not count, since the router spells them out.
CREATE OR REPLACE FUNCTION shoal.has_stored_clock_reads() RETURNS boolean
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    SELECT EXISTS (
        SELECT FROM (
            SELECT adrelid, adbin::text FROM pg_attrdef
            WHERE adrelid NOT IN (SELECT relation FROM shoal.managed_table WHERE colocation_id IS NOT NULL)
            UNION ALL SELECT conrelid, conbin::text FROM pg_constraint WHERE oid >= 16384
            UNION ALL SELECT ev_class, ev_action::text FROM pg_rewrite WHERE oid >= 16384
            UNION ALL SELECT polrelid, unnest(ARRAY[polqual::text, polwithcheck::text]) FROM pg_policy
            UNION ALL SELECT tgrelid, tgqual::text FROM pg_trigger
            UNION ALL SELECT 0::oid, typdefaultbin::text FROM pg_type WHERE oid >= 16384) stored (relation, tree)
        LEFT JOIN pg_class c ON c.oid = relation
        WHERE CASE WHEN c.relnamespace = 'shoal'::regnamespace THEN false
            ELSE tree ~ format(':funcid (%s|%s) |SQLVALUEFUNCTION', 'now()'::regprocedure::oid, 'transaction_timestamp()'::regprocedure::oid) END)
    OR EXISTS (
        SELECT FROM pg_proc p
        WHERE oid >= 16384 AND pronamespace <> 'shoal'::regnamespace
            AND prolang NOT IN (SELECT oid FROM pg_language WHERE lanname IN ('c', 'internal'))
            AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (p.tableoid, p.oid, 'e'))
            AND concat(prosrc, prosqlbody, proargdefaults)
                ~* '\m(now|transaction_timestamp|current_(date|time)\w*|localtime\w*|SQLVALUEFUNCTION|funcid (1299|2647))\M')
$$;

-- Each returns its argument, under the name that PostgreSQL gives the column of a call; see ClockCallRewriter.java.
DO $$
DECLARE
    function_name text;
BEGIN
    FOREACH function_name IN ARRAY
        '{now,transaction_timestamp,current_timestamp,localtimestamp,current_date,current_time,localtime}'::text[]
    LOOP
        EXECUTE format('CREATE OR REPLACE FUNCTION shoal.%I(timestamptz) RETURNS timestamptz LANGUAGE sql STABLE PARALLEL SAFE RETURN $1',
            function_name);
    END LOOP;
END $$;
