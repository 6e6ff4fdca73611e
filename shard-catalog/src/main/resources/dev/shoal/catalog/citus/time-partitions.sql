-- Both bounds are NULL for a default partition, and one is NULL where it is MINVALUE or MAXVALUE.
CREATE OR REPLACE FUNCTION shoal.time_partition_range(table_name regclass, OUT lower_bound text, OUT upper_bound text)
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
    SELECT replace(coalesce(bounds[1], bounds[2]), '''''', ''''), replace(coalesce(bounds[3], bounds[4]), '''''', '''')
    FROM pg_class, regexp_match(pg_get_expr(relpartbound, oid),
        '^FOR VALUES FROM \((?:MINVALUE|''((?:[^'']|'''')*)''|([^'')]*))\) TO \((?:MAXVALUE|''((?:[^'']|'''')*)''|([^'')]*))\)$') bounds
    WHERE oid = table_name
$$;
COMMENT ON FUNCTION shoal.time_partition_range IS 'The bounds of a range partition';

CREATE OR REPLACE VIEW shoal.time_partitions AS
SELECT t.partrelid::regclass AS parent_table, k.attname AS partition_column, c.oid::regclass AS partition,
    r.lower_bound AS from_value, r.upper_bound AS to_value, m.amname AS access_method
FROM pg_partitioned_table t
JOIN pg_attribute k ON (k.attrelid, k.attnum) = (t.partrelid, t.partattrs[0])
JOIN pg_inherits i ON i.inhparent = t.partrelid
JOIN pg_class c ON c.oid = i.inhrelid
LEFT JOIN pg_am m ON m.oid = c.relam
CROSS JOIN shoal.time_partition_range(c.oid) r
WHERE t.partstrat = 'r' AND t.partnatts = 1
ORDER BY t.partrelid::regclass::text, r.lower_bound;
COMMENT ON VIEW shoal.time_partitions IS 'The partitions of each table that is partitioned by a range of one column';
GRANT SELECT ON shoal.time_partitions TO PUBLIC;

CREATE OR REPLACE FUNCTION shoal.get_time_partition_type(table_name regclass) RETURNS regtype
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    column_type regtype := (
        SELECT (shoal.base_type(k.atttypid, -1)).base FROM pg_partitioned_table t
        JOIN pg_attribute k ON (k.attrelid, k.attnum) = (t.partrelid, t.partattrs[0])
        WHERE t.partrelid = table_name AND t.partstrat = 'r' AND t.partnatts = 1);
BEGIN
    IF (column_type = ANY ('{date,timestamp,timestamptz}'::regtype[])) IS NOT TRUE THEN
        RAISE wrong_object_type USING MESSAGE = format(
            '%s is not partitioned by a range of one date or timestamp column', coalesce(table_name::text, 'NULL'));
    END IF;
    RETURN column_type;
END $$;

-- The largest calendar unit that divides an interval, and the to_char pattern that names a partition of that length.
CREATE OR REPLACE FUNCTION shoal.get_time_partition_unit(length interval, OUT unit text, OUT name_pattern text)
LANGUAGE sql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    SELECT u.unit, u.name_pattern
    FROM (SELECT extract(year FROM length) * 12 + extract(month FROM length),
            extract(epoch FROM length - date_trunc('month', length))) parts (months, seconds),
        LATERAL (VALUES
            (1, 'year', 'YYYY', seconds = 0 AND months % 12 = 0),
            (2, 'quarter', 'YYYY"q"Q', seconds = 0 AND months = 3),
            (3, 'month', 'YYYY_MM', seconds = 0),
            (4, 'week', 'IYYY"w"IW', months = 0 AND seconds % 604800 = 0),
            (5, 'day', 'YYYY_MM_DD', seconds % 86400 = 0),
            (6, 'hour', 'YYYY_MM_DD_HH24MI', seconds % 3600 = 0),
            (7, 'minute', 'YYYY_MM_DD_HH24MI', seconds % 60 = 0),
            (8, 'second', 'YYYY_MM_DD_HH24MISS', seconds % 1 = 0)) u (rank, unit, name_pattern, divides)
    WHERE divides AND months >= 0 AND seconds >= 0 AND months + seconds > 0 ORDER BY rank LIMIT 1
$$;

-- Ranges are aligned to the earliest existing partition, or else to the calendar unit of partition_interval. Bounds of a
-- column without a time zone are computed in UTC, so that daylight saving time leaves no gap.
CREATE OR REPLACE FUNCTION shoal.get_missing_time_partition_ranges(
    table_name regclass, partition_interval interval, to_value timestamptz, from_value timestamptz DEFAULT now())
RETURNS TABLE (partition_name text, range_from_value text, range_to_value text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET DateStyle = ISO AS $$
DECLARE
    max_partition_count CONSTANT int := 100000;
    column_type regtype := shoal.get_time_partition_type(table_name);
    session_zone text := current_setting('TimeZone');
    calendar record;
    existing tstzrange[];
    overlapping tstzrange;
    lower_bound timestamptz;
    upper_bound timestamptz;
    suffix text;
BEGIN
    SELECT * INTO calendar FROM shoal.get_time_partition_unit(partition_interval);
    IF calendar.unit IS NULL OR (column_type = 'date'::regtype AND calendar.unit IN ('hour', 'minute', 'second')) THEN
        RAISE invalid_parameter_value USING MESSAGE = format('partition_interval must be a positive number of whole %s, not %L',
            CASE WHEN column_type = 'date'::regtype THEN 'days' ELSE 'seconds' END, partition_interval);
    ELSIF (isfinite(from_value) AND isfinite(to_value) AND from_value < to_value) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'the start, %L, must be before the end, %L, and both must be finite', from_value, to_value);
    ELSIF extract(epoch FROM to_value - from_value) > max_partition_count * extract(epoch FROM partition_interval) THEN
        RAISE program_limit_exceeded USING MESSAGE = format(
            'partitions of %L from %L to %L would be more than %s', partition_interval, from_value, to_value, max_partition_count);
    END IF;
    IF column_type <> 'timestamptz'::regtype THEN
        from_value := from_value::timestamp AT TIME ZONE 'UTC';
        to_value := to_value::timestamp AT TIME ZONE 'UTC';
        PERFORM set_config('TimeZone', 'UTC', true);
    END IF;
    existing := ARRAY(SELECT tstzrange(p.from_value::timestamptz, p.to_value::timestamptz) FROM shoal.time_partitions p
        WHERE p.parent_table = table_name AND num_nonnulls(p.from_value, p.to_value) > 0);
    lower_bound := coalesce(
        (SELECT min(bound) FROM unnest(existing) e, unnest(ARRAY[lower(e), upper(e)]) bound WHERE isfinite(bound)),
        date_trunc(calendar.unit, from_value));
    WHILE lower_bound > from_value LOOP
        lower_bound := lower_bound - partition_interval;
    END LOOP;
    WHILE lower_bound < to_value LOOP
        upper_bound := lower_bound + partition_interval;
        IF upper_bound > from_value THEN
            overlapping := (SELECT e FROM unnest(existing) e WHERE e && tstzrange(lower_bound, upper_bound) LIMIT 1);
            IF overlapping IS NULL THEN
                suffix := '_p' || to_char(lower_bound, calendar.name_pattern);
                partition_name := shoal.table_name(table_name);
                WHILE octet_length(partition_name || suffix) > 63 LOOP
                    partition_name := left(partition_name, -1);
                END LOOP;
                partition_name := partition_name || suffix;
                EXECUTE format('SELECT $1::%1$s::text, $2::%1$s::text', column_type)
                INTO range_from_value, range_to_value USING lower_bound, upper_bound;
                RETURN NEXT;
            ELSIF NOT overlapping @> tstzrange(lower_bound, upper_bound) THEN
                RAISE invalid_object_definition USING MESSAGE = format(
                    'the range from %s to %s overlaps the partition of %s for %s', lower_bound, upper_bound, table_name, overlapping),
                    HINT = 'Use the partition_interval of the existing partitions.';
            END IF;
        END IF;
        lower_bound := upper_bound;
    END LOOP;
    PERFORM set_config('TimeZone', session_zone, true);
END $$;
COMMENT ON FUNCTION shoal.get_missing_time_partition_ranges IS 'The partitions that create_time_partitions would create';

CREATE OR REPLACE FUNCTION shoal.create_time_partitions(
    table_name regclass, partition_interval interval, end_at timestamptz, start_from timestamptz DEFAULT now())
RETURNS bool
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    parent pg_class := shoal.require_owner(table_name);
    missing record;
BEGIN
    -- Concurrent calls would both find a partition missing.
    EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', table_name);
    FOR missing IN SELECT * FROM shoal.get_missing_time_partition_ranges(table_name, partition_interval, end_at, start_from) LOOP
        EXECUTE format('CREATE TABLE %s.%I PARTITION OF %s FOR VALUES FROM (%L) TO (%L)', parent.relnamespace::regnamespace,
            missing.partition_name, table_name, missing.range_from_value, missing.range_to_value);
    END LOOP;
    RETURN FOUND;
END $$;
COMMENT ON FUNCTION shoal.create_time_partitions IS 'Creates the partitions that a time range lacks';

CREATE OR REPLACE FUNCTION shoal.list_old_time_partitions(table_name regclass, older_than timestamptz)
RETURNS SETOF shoal.time_partitions
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET DateStyle = ISO AS $$
BEGIN
    PERFORM shoal.get_time_partition_type(table_name);
    RETURN QUERY
    WITH own AS MATERIALIZED (SELECT * FROM shoal.time_partitions WHERE parent_table = table_name)
    SELECT * FROM own WHERE to_value::timestamptz <= older_than ORDER BY to_value::timestamptz;
END $$;

CREATE OR REPLACE PROCEDURE shoal.drop_old_time_partitions(table_name regclass, older_than timestamptz)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old shoal.time_partitions;
BEGIN
    PERFORM shoal.require_owner(table_name);
    FOR old IN SELECT * FROM shoal.list_old_time_partitions(table_name, older_than) LOOP
        RAISE NOTICE 'dropping %, which holds the range from % to %', old.partition, old.from_value, old.to_value;
        EXECUTE format('DROP TABLE %s', old.partition);
    END LOOP;
END $$;
COMMENT ON PROCEDURE shoal.drop_old_time_partitions IS 'Drops the partitions that end at or before a time';

CREATE OR REPLACE FUNCTION shoal.alter_table_set_access_method(table_name regclass, access_method text) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shoal.require_owner(table_name);
    IF access_method = 'columnar' AND NOT EXISTS (SELECT FROM pg_am WHERE amname = access_method) THEN
        PERFORM shoal.refuse(format('%s cannot use columnar storage, which stock PostgreSQL does not have', table_name),
            'Keep the heap access method, and drop old partitions with drop_old_time_partitions.');
    END IF;
    EXECUTE format('ALTER TABLE %s SET ACCESS METHOD %I', table_name, access_method);
END $$;
COMMENT ON FUNCTION shoal.alter_table_set_access_method IS 'Changes the access method of a table';

CREATE OR REPLACE PROCEDURE shoal.alter_old_partitions_set_access_method(
    parent_table_name regclass, older_than timestamptz, new_access_method name)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM shoal.alter_table_set_access_method(old, new_access_method)
    FROM unnest(ARRAY(SELECT partition FROM shoal.list_old_time_partitions(parent_table_name, older_than)
        WHERE access_method <> new_access_method)) old;
END $$;
COMMENT ON PROCEDURE shoal.alter_old_partitions_set_access_method IS 'Changes the access method of old partitions';
