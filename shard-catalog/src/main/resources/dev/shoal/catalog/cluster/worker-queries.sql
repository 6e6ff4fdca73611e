-- How a statement on the coordinator learns what only the workers know. The first call fails with the question; the
-- router asks the workers, stores their answers and runs the statement again. See WorkerQueries.java.
CREATE OR REPLACE FUNCTION shoal.ask_workers(question text) RETURNS TABLE (node_id int, answer jsonb, error text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp ROWS 10 AS $$
DECLARE
    answers jsonb := nullif(current_setting('shoal.answers', true), '');
BEGIN
    IF answers IS NULL THEN
        PERFORM shoal.refuse('this statement cannot ask the workers about themselves',
            'Name Shoal''s view or function in a statement that is sent through Shoal and reads no distributed table.');
    ELSIF NOT answers ? question THEN
        -- WHEN OTHERS does not catch this condition.
        RAISE assert_failure USING MESSAGE = question, CONSTRAINT = 'shoal_question';
    END IF;
    RETURN QUERY SELECT * FROM jsonb_to_recordset(answers -> question) a (node_id int, answer jsonb, error text);
END $$;

CREATE OR REPLACE FUNCTION shoal.store_answers(question text, nodes int[], answers text[], errors text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM set_config('shoal.answers', jsonb_set(current_setting('shoal.answers')::jsonb, ARRAY[question],
        (SELECT coalesce(jsonb_agg(a), '[]') FROM unnest(nodes, answers::jsonb[], errors) a (node_id, answer, error)))::text, true);
END $$;

-- Rows travel from worker to worker through a router, so two are connected when it reaches both.
CREATE OR REPLACE FUNCTION shoal.citus_check_cluster_node_health()
RETURNS TABLE (from_nodename text, from_nodeport int, to_nodename text, to_nodeport int, result bool)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH worker AS (
        SELECT n.*, coalesce(a.answer = jsonb_build_array((SELECT id FROM shoal.cluster), n.id), false) AS healthy
        FROM shoal.ask_workers('health') a JOIN shoal.node n ON n.id = a.node_id)
    SELECT a.host, a.port, b.host, b.port, a.healthy AND b.healthy FROM worker a, worker b ORDER BY a.id, b.id
$$;
COMMENT ON FUNCTION shoal.citus_check_cluster_node_health IS 'Whether rows can travel between each pair of workers';
