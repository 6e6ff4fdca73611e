CREATE OR REPLACE FUNCTION shoal.create_distributed_function(
    function_name regprocedure, distribution_arg_name text DEFAULT NULL, colocate_with text DEFAULT 'default',
    force_delegation bool DEFAULT NULL)
RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    routine pg_catalog.pg_proc;
BEGIN
    IF function_name IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'function_name must not be null';
    END IF;
    SELECT * INTO STRICT routine FROM pg_catalog.pg_proc WHERE oid = function_name;
    IF distribution_arg_name IS NOT NULL AND NOT coalesce(CASE
        WHEN distribution_arg_name ~ '^\$\d{1,3}$' THEN pg_catalog.substr(distribution_arg_name, 2)::int BETWEEN 1 AND routine.pronargs
        ELSE distribution_arg_name = ANY (routine.proargnames) END, false) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = pg_catalog.format('function %s has no argument "%s"', function_name, distribution_arg_name),
            HINT = 'Give the name of an argument, or its position as $1, $2 and so on.';
    END IF;
    IF pg_catalog.lower(colocate_with) NOT IN ('default', 'none')
        AND NOT EXISTS (SELECT FROM shoal.managed_table WHERE relation = colocate_with::pg_catalog.regclass) THEN
        RAISE invalid_parameter_value USING
            MESSAGE = pg_catalog.format('cannot colocate function %s with table %s, which is not distributed', function_name, colocate_with);
    END IF;
    PERFORM shoal.declare_distributed_routine(function_name, distribution_arg_name IS NOT NULL);
END $$;
COMMENT ON FUNCTION shoal.create_distributed_function IS 'Declares that a routine usually stays in one shard group';

CREATE OR REPLACE FUNCTION shoal.declare_distributed_routine(routine_oid oid, is_distributed bool) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT pg_has_role(shoal.get_session_role(), (SELECT proowner FROM pg_proc WHERE oid = routine_oid), 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of function %s', routine_oid::regprocedure);
    END IF;
    DELETE FROM shoal.distributed_routine WHERE routine = routine_oid OR routine NOT IN (SELECT oid FROM pg_proc);
    INSERT INTO shoal.distributed_routine SELECT routine_oid WHERE is_distributed;
END $$;

-- The function of a companion trigger that carries the body which its shards run. A shell table has no rows, so it never fires.
-- Arguments: the schema, the table and the name of the user's trigger, the body, and whether it is SECURITY DEFINER.
CREATE OR REPLACE FUNCTION shoal.run_on_shard() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM shoal.refuse(format('trigger "%s" can run only on the shards of its table', TG_ARGV[2]), 'Run the statement through Shoal.');
    RETURN NULL;
END $$;
