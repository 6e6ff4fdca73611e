CREATE OR REPLACE FUNCTION shoal.guard_copy() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT shoal.is_on('shoal.capture') THEN
        PERFORM shoal.refuse(format('reference table "%s" cannot be changed on one worker', TG_TABLE_NAME),
            'Change it in a statement of its own, sent through Shoal.');
    END IF;
    RETURN NULL;
END $$;

DROP FUNCTION IF EXISTS shoal.apply_changes(regclass, text[], text[]);

-- Applies consecutive changes of one kind, given as the text of whole rows, and returns the positions of those whose old
-- row it did not find. It assigns only the columns that differ, for which the caller has the UPDATE privilege.
-- inserted_rows follow in the same statement, so a NO ACTION foreign key accepts a key that is deleted and inserted again.
CREATE OR REPLACE FUNCTION shoal.apply_changes(target regclass, old_rows text[], new_rows text[], inserted_rows text[])
RETURNS int[]
LANGUAGE plpgsql SET extra_float_digits = 3 SET jit = off AS $$
DECLARE
    columns text[] := ARRAY(SELECT quote_ident(attname) FROM pg_attribute
        WHERE attrelid = target AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum);
    key text := (SELECT string_agg(quote_ident(attname), ', ') FROM pg_constraint JOIN pg_attribute
        ON attrelid = conrelid AND attnum = ANY (conkey) WHERE conrelid = target AND contype = 'p');
    insertion text := format('INSERT INTO %1$s %3$s SELECT %2$s FROM unnest($3::%1$s[])', target,
        array_to_string(columns, ', '), '(' || nullif(array_to_string(columns, ', '), '') || ')');
    change text := format('DELETE FROM %s t USING matched m', target);
    assignments text;
    missed int[];
BEGIN
    -- The previous writer of these rows may have committed on the coordinator and still be prepared here.
    PERFORM shoal.await_prepared_transactions();
    PERFORM set_config('shoal.capture', 'on', true);
    IF new_rows IS NOT NULL THEN
        EXECUTE format('SELECT concat_ws('', '', %2$s) FROM (SELECT unnest($1::%1$s[]), unnest($2::%1$s[])) c (o, n)', target,
            (SELECT string_agg(format('CASE WHEN bool_or(NOT ROW((o).%1$s)::record *= ROW((n).%1$s)::record) THEN %2$L END',
                c, format('%1$s = (m.new_row).%1$s', c)), ', ') FROM unnest(columns) c))
        INTO assignments USING old_rows, new_rows;
        change := format('UPDATE %s t SET %s FROM matched m', target, assignments);
    END IF;
    IF old_rows IS NOT NULL AND assignments IS DISTINCT FROM '' THEN
        -- Equal rows are interchangeable, so the nth change of some text takes the nth row with it.
        EXECUTE format($sql$
            WITH given AS MATERIALIZED (
                SELECT position, format('%%s', old_text::%1$s) AS image, new_text::%1$s AS new_row,
                    row_number() OVER (PARTITION BY old_text ORDER BY position) AS nth
                FROM unnest($1, $2) WITH ORDINALITY u (old_text, new_text, position)),
            stored AS MATERIALIZED (
                SELECT address, image, row_number() OVER (PARTITION BY image) AS nth
                FROM (SELECT t.ctid, format('%%s', %5$s) FROM %1$s t %2$s) s (address, image)
                WHERE image IN (SELECT image FROM given)),
            matched AS MATERIALIZED (SELECT * FROM given JOIN stored USING (image, nth) ORDER BY position),
            done AS (%3$s WHERE t.ctid = m.address RETURNING m.position) %4$s
            SELECT array_agg(position ORDER BY position)
            FROM (SELECT position FROM given EXCEPT SELECT position FROM done) missed
            $sql$, target,
            CASE WHEN key IS NOT NULL THEN format('WHERE (%1$s) IN (SELECT %1$s FROM unnest($1::%2$s[]))', key, target) END,
            change,
            -- The main query reads done, so it runs first. An unread CTE runs after the main query.
            CASE WHEN inserted_rows IS NOT NULL THEN ', inserted AS (' || insertion || ')' END,
            -- A trigger sees NULL in a virtual generated column.
            coalesce((SELECT 'jsonb_populate_record(t.*, ' || quote_literal(jsonb_object_agg(attname, NULL)) || ')'
                FROM pg_attribute WHERE attrelid = target AND attgenerated = 'v' AND NOT attisdropped), 't.*'))
        INTO missed USING old_rows, new_rows, inserted_rows;
    ELSIF inserted_rows IS NOT NULL THEN
        EXECUTE insertion USING old_rows, new_rows, inserted_rows;
    END IF;
    PERFORM set_config('shoal.capture', 'off', true);
    RETURN coalesce(missed, '{}');
END $$;
