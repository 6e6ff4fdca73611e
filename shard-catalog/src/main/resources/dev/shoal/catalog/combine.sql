CREATE OR REPLACE FUNCTION shoal.combine_step(state anyelement, value anyelement, combiner regproc) RETURNS anyelement
LANGUAGE plpgsql AS $$
DECLARE
    combined record;
BEGIN
    IF num_nulls(state, value) > 0 THEN
        RETURN coalesce(state, value);
    END IF;
    EXECUTE format('SELECT %s($1, $2) AS state', combiner) INTO combined USING state, value;
    RETURN combined.state;
END $$;

-- Unites the shards' transition states of a user's aggregate with its own combine function.
CREATE OR REPLACE AGGREGATE shoal.combine(anyelement, regproc) (sfunc = shoal.combine_step, stype = anyelement);
