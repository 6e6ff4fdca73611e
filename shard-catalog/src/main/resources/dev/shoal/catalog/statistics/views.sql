-- What the router puts in place of PostgreSQL's size functions and statistics views.

-- Whether a view's query may use one of them. Must agree with StatisticsNames.java.
CREATE OR REPLACE FUNCTION shoal.reads_statistics(query pg_node_tree) RETURNS bool
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM (
            SELECT ':funcid ' || oid FROM pg_proc WHERE oid < 16384 AND proname = ANY (
                '{pg_relation_size,pg_table_size,pg_indexes_size,pg_total_relation_size,pg_database_size}')
            UNION ALL SELECT ':relid ' || unnest('{pg_stats,pg_stat_all_tables,pg_stat_user_tables,pg_stat_all_indexes,
                pg_stat_user_indexes,pg_statio_all_tables,pg_statio_user_tables,pg_statio_all_indexes,
                pg_statio_user_indexes}'::regclass[])::oid
            UNION ALL SELECT format(':varattno %s :vartype %s', attnum, atttypid) FROM pg_attribute
                WHERE attrelid = 'pg_class'::regclass AND attname ~ '^rel(tuples|pages|allvisible|allfrozen)$'
                    AND strpos(query::text, format(':relid %s ', 'pg_class'::regclass::oid)) > 0) used (node)
        WHERE strpos(query::text, node || ' ') > 0);
END $$;

CREATE OR REPLACE FUNCTION shoal.get_size(relation regclass, measure text) RETURNS bigint
LANGUAGE sql STABLE STRICT
RETURN (shoal.get_statistics('size', relation) ->> measure)::bigint;

CREATE OR REPLACE FUNCTION shoal.pg_relation_size(relation regclass, fork text DEFAULT 'main') RETURNS bigint
LANGUAGE sql STRICT
RETURN coalesce(CASE WHEN fork IN ('main', 'fsm', 'vm', 'init') THEN shoal.get_size(relation, fork) END,
    pg_catalog.pg_relation_size(relation, fork));

CREATE OR REPLACE FUNCTION shoal.pg_table_size(relation regclass) RETURNS bigint
LANGUAGE sql STRICT
RETURN coalesce(shoal.get_size(relation, 'table'), pg_catalog.pg_table_size(relation));

CREATE OR REPLACE FUNCTION shoal.pg_indexes_size(relation regclass) RETURNS bigint
LANGUAGE sql STRICT
RETURN coalesce(shoal.get_size(relation, 'indexes'), pg_catalog.pg_indexes_size(relation));

CREATE OR REPLACE FUNCTION shoal.pg_total_relation_size(relation regclass) RETURNS bigint
LANGUAGE sql STRICT
RETURN coalesce(shoal.get_size(relation, 'table') + shoal.get_size(relation, 'indexes'),
    pg_catalog.pg_total_relation_size(relation));

-- The coordinator's database, and for the current one its shards too.
CREATE OR REPLACE FUNCTION shoal.pg_database_size(database_oid oid) RETURNS bigint
LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT pg_database_size(database_oid) + coalesce(sum(shoal.pg_total_relation_size(relation)), 0)::bigint
    FROM shoal.managed_table
    WHERE colocation_id IS NOT NULL AND database_oid = (SELECT oid FROM pg_database WHERE datname = current_database())
$$;

CREATE OR REPLACE FUNCTION shoal.pg_database_size(database_name name) RETURNS bigint
LANGUAGE sql STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce((SELECT shoal.pg_database_size(oid) FROM pg_database WHERE datname = database_name),
        pg_database_size(database_name))
$$;

-- The columns of these views differ between versions. Statistics are fetched only for the columns and rows that a
-- query uses. A view cannot have a column of type anyarray, so those of pg_stats are text.
DO $$
DECLARE
    view_name text;
    source text;
    columns text;
BEGIN
    FOREACH view_name IN ARRAY '{pg_class,pg_stats,pg_stat_all_tables,pg_stat_user_tables,pg_stat_all_indexes,
        pg_stat_user_indexes,pg_statio_all_tables,pg_statio_user_tables,pg_statio_all_indexes,pg_statio_user_indexes}'::text[]
    LOOP
        source := CASE WHEN view_name = 'pg_class' THEN $e$shoal.get_statistics('class', s.oid)$e$ ELSE 'f.facts' END;
        SELECT string_agg(CASE
            WHEN view_name = 'pg_stats' THEN format('%I::%s', attname, type)
            WHEN CASE WHEN view_name = 'pg_class' THEN attname ~ '^rel(tuples|pages|allvisible|allfrozen)$'
                ELSE attname !~ '(relid|name)$' END
                THEN format('coalesce((%s ->> %L)::%s, s.%I)', source, attname, type, attname)
            ELSE format('s.%I', attname) END || format(' AS %I', attname), ', ' ORDER BY attnum)
        INTO columns
        FROM pg_attribute, replace(format_type(atttypid, -1), 'anyarray', 'text') type
        WHERE attrelid = ('pg_catalog.' || view_name)::regclass AND attnum > 0;
        EXECUTE format('DROP VIEW IF EXISTS shoal.%1$I; CREATE VIEW shoal.%1$I WITH (security_invoker) AS SELECT %2$s'
            ' FROM pg_catalog.%1$I s %3$s; GRANT SELECT ON shoal.%1$I TO PUBLIC', view_name, columns, CASE
            WHEN view_name = 'pg_class' THEN ''
            WHEN view_name = 'pg_stats' THEN format($e$UNION ALL SELECT n.nspname, c.relname, %s
                FROM shoal.managed_table m JOIN pg_class c ON c.oid = m.relation::oid JOIN pg_namespace n ON n.oid = c.relnamespace,
                    jsonb_array_elements(shoal.get_statistics('columns', c.oid)) entry$e$, (
                SELECT string_agg(format('(entry ->> %L)::%s', attname, replace(format_type(atttypid, -1), 'anyarray', 'text')),
                    ', ' ORDER BY attnum)
                FROM pg_attribute WHERE attrelid = 'pg_catalog.pg_stats'::regclass AND attnum > 2))
            ELSE format($e$, shoal.get_statistics('activity', s.%s) f (facts)$e$,
                CASE WHEN view_name LIKE '%indexes' THEN 'indexrelid' ELSE 'relid' END) END);
    END LOOP;
END $$;
