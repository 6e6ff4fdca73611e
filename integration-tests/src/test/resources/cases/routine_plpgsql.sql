CREATE TYPE pair AS (x int, tags text[]);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TABLE item (id int PRIMARY KEY, name varchar(5), price numeric(6, 2));
CREATE TABLE log (id serial, message text);
SELECT create_distributed_table('item', 'id');
INSERT INTO item SELECT g, 'i' || g, g * 1.5 FROM generate_series(1, 6) g;

-- Types, conversions, records and partial assignment.
CREATE FUNCTION test_values() RETURNS SETOF text LANGUAGE plpgsql AS $$
<<outer_block>>
DECLARE
    whole item%ROWTYPE;
    cost item.price%TYPE := 1.005;
    n CONSTANT int := (SELECT count(*) FROM item);
    anything record;
    p pair;
    pairs pair[];
    grid int[] := '{{1,2},{3,4}}';
    line int[];
    document jsonb;
    short varchar(3);
    number positive := 1;
    flag text := true;
    year int := 3;
BEGIN
    RETURN NEXT concat_ws('|', cost, n, whole, whole IS NULL, flag, extract(year FROM date '2020-01-01') + year);
    SELECT * INTO whole FROM item WHERE id = 2;
    whole.price := whole.price / 7;
    whole.name = 'a "b"';
    RETURN NEXT whole::text;
    SELECT id, name AS label INTO anything FROM item ORDER BY id DESC;
    anything.label := NULL;
    RETURN NEXT to_json(anything) || ' ' || anything.id || found;
    SELECT * INTO whole FROM item WHERE id = 0;
    RETURN NEXT whole::text || found;
    anything := ROW(1, 'two'::text);
    RETURN NEXT anything.f2;
    p := ROW(1.6, '{a}');
    p.tags[3] := 'c';
    pairs[2] := p;
    pairs[2].x := 7;
    grid[2][1] := '9';
    grid[1:1][1:2] := '{{5,6}}';
    document['a']['b'] := '1';
    RETURN NEXT concat_ws('|', p, pairs, grid, document);
    FOREACH line SLICE 1 IN ARRAY grid LOOP RETURN NEXT line; END LOOP;
    FOREACH p IN ARRAY pairs LOOP RETURN NEXT p.x; END LOOP;
    DECLARE
        cost text := cost + 1;
    BEGIN
        RETURN NEXT cost || outer_block.cost;
    END;
    BEGIN short := 'long text'; EXCEPTION WHEN string_data_right_truncation THEN RETURN NEXT SQLERRM; END;
    BEGIN number := 0; EXCEPTION WHEN integrity_constraint_violation THEN RETURN NEXT SQLSTATE || number; END;
    whole := ROW(20, 'new', 1);
    INSERT INTO item VALUES (whole.*);
    whole.id := 21;
    INSERT INTO item SELECT whole.*;
    RETURN QUERY DELETE FROM item WHERE id >= whole.id - 1 RETURNING 'deleted'::text;
END $$;
SELECT * FROM test_values() WITH ORDINALITY;

CREATE FUNCTION get_record() RETURNS record LANGUAGE plpgsql AS $$
DECLARE r record; BEGIN SELECT id, name INTO r FROM item WHERE id = 2; RETURN r; END $$;
SELECT get_record(), to_json(get_record());
DO $$ DECLARE r record := get_record(); BEGIN ASSERT r.name = 'i2'; END $$;

-- Control flow, cursors, dynamic SQL and diagnostics.
CREATE FUNCTION test_flow() RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    above CURSOR (minimum int) FOR SELECT id FROM item WHERE id > minimum ORDER BY id;
    any_rows refcursor;
    a int;
    b text;
    context text;
BEGIN
    <<rows>> FOR a, b IN SELECT id, name FROM item ORDER BY id LOOP
        FOR i IN REVERSE 5..1 BY 2 LOOP
            CONTINUE rows WHEN i < a;
            EXIT rows WHEN a = 4;
            CASE i WHEN 1, 3 THEN RETURN NEXT b || i; ELSE NULL; END CASE;
        END LOOP;
    END LOOP;
    FOR r IN above(minimum := 4) LOOP RETURN NEXT r.id; END LOOP;
    OPEN any_rows SCROLL FOR EXECUTE 'SELECT id FROM item WHERE id < $1 ORDER BY 1' USING 4;
    FETCH LAST FROM any_rows INTO a;
    MOVE BACKWARD 1 FROM any_rows;
    WHILE found LOOP RETURN NEXT a; FETCH any_rows INTO a; END LOOP;
    CLOSE any_rows;
    EXECUTE 'UPDATE item SET price = price; SELECT name FROM item WHERE id = $1' INTO STRICT b USING 3;
    UPDATE item SET price = price WHERE id < 3;
    GET DIAGNOSTICS a = ROW_COUNT;
    RETURN NEXT b || a;
    BEGIN
        UPDATE item SET price = 0;
        INSERT INTO item VALUES (1);
    EXCEPTION WHEN unique_violation THEN
        GET STACKED DIAGNOSTICS b = CONSTRAINT_NAME, context = PG_EXCEPTION_CONTEXT;
        RETURN NEXT b || (SELECT sum(price) FROM item) || context;
    END;
    BEGIN
        BEGIN
            RAISE 'custom % %%', NULL USING ERRCODE = 'U0001', HINT = 'hint';
        EXCEPTION WHEN OTHERS THEN RAISE;
        END;
    EXCEPTION WHEN SQLSTATE 'U0001' THEN
        GET STACKED DIAGNOSTICS b = PG_EXCEPTION_HINT, context = PG_EXCEPTION_CONTEXT;
        RETURN NEXT SQLERRM || b || context;
    END;
END $$;
SELECT * FROM test_flow() WITH ORDINALITY;
CREATE FUNCTION open_items(c refcursor) RETURNS refcursor LANGUAGE plpgsql AS $$
BEGIN OPEN c FOR SELECT id FROM item ORDER BY id; RETURN c; END $$;
BEGIN;
SELECT open_items('items');
FETCH 2 FROM items;
COMMIT;

DO $$
DECLARE
    cheap CURSOR FOR SELECT id FROM item WHERE id < 3 FOR UPDATE;
    one refcursor;
    key int;
BEGIN
    FOR r IN cheap LOOP UPDATE item SET price = price + r.id WHERE CURRENT OF cheap; END LOOP;
    OPEN one FOR SELECT id FROM item WHERE id = 4 FOR UPDATE;
    FETCH one INTO key;
    UPDATE item SET name = 'four' WHERE CURRENT OF one;
END $$;

-- Names that are both variables and columns.
CREATE FUNCTION list_names() RETURNS TABLE (name text, total bigint) LANGUAGE plpgsql AS $$
BEGIN RETURN QUERY SELECT i.name::text, sum(id) AS total FROM item i GROUP BY i.name ORDER BY total DESC LIMIT 2; END $$;
SELECT * FROM list_names() WITH ORDINALITY;
-- fails
DO $$ DECLARE id int := 1; BEGIN PERFORM FROM item WHERE id = 1; END $$;
DO $$ #variable_conflict use_variable
DECLARE id int := 1; price int := 9; BEGIN UPDATE item SET price = price WHERE item.id = id; END $$;
DO $$ #variable_conflict use_column
DECLARE id int := 1; price int := 9; BEGIN UPDATE item SET price = price + 1 WHERE id = 2; END $$;
TABLE item;

-- Errors.
-- fails
DO $$ DECLARE a int; BEGIN SELECT id INTO STRICT a FROM item; END $$;
-- fails
DO $$ DECLARE a int; BEGIN UPDATE item SET price = 1 RETURNING id INTO a; END $$;
-- fails
DO $$ BEGIN SELECT id FROM item; END $$;
-- fails
DO $$ DECLARE r record; BEGIN DELETE FROM item WHERE id = r.id; END $$;
-- fails
DO $$ BEGIN DELETE FROM item; IF false THEN SELEC 1; END IF; END $$;
-- fails
DO $$ BEGIN ASSERT NOT EXISTS (SELECT FROM item); EXCEPTION WHEN OTHERS THEN NULL; END $$;
CREATE FUNCTION write_while_stable() RETURNS void LANGUAGE plpgsql STABLE AS $$ BEGIN DELETE FROM item; END $$;
-- fails
SELECT write_while_stable();
CREATE FUNCTION return_nothing() RETURNS int LANGUAGE plpgsql AS $$ BEGIN PERFORM FROM item; END $$;
-- fails
SELECT return_nothing();
CREATE FUNCTION return_wrong_type() RETURNS SETOF text LANGUAGE plpgsql AS $$ BEGIN RETURN QUERY SELECT id FROM item; END $$;
-- fails
SELECT return_wrong_type();
SET statement_timeout = '100ms';
-- fails
DO $$ BEGIN LOOP NULL; END LOOP; PERFORM FROM item; END $$;
RESET statement_timeout;

-- Procedures, transaction control, SET clauses and DDL.
CREATE PROCEDURE count_items(minimum int, OUT total int, INOUT calls int) LANGUAGE plpgsql AS $$
BEGIN total := count(*) FROM item WHERE id >= minimum; calls := calls + 1; END $$;
CALL count_items(3, NULL, 0);
CREATE PROCEDURE run_batches() LANGUAGE plpgsql AS $$
DECLARE
    r record;
    total int;
    calls int := 0;
BEGIN
    FOR r IN SELECT id FROM item ORDER BY id LOOP
        DELETE FROM item WHERE id = r.id;
        CALL count_items(calls => calls, total => total, minimum => 0);
        INSERT INTO log (message) VALUES (total || ' ' || calls);
        IF r.id % 3 = 0 THEN COMMIT; ELSE ROLLBACK; END IF;
    END LOOP;
END $$;
BEGIN;
-- fails
CALL run_batches();
ROLLBACK;
CALL run_batches();
TABLE log;
CREATE FUNCTION get_zone() RETURNS text LANGUAGE sql SET timezone = 'Asia/Tokyo' AS
    $$ SELECT max((timestamptz '2020-01-01 00:00+00' + id * interval '1 hour')::text) FROM item $$;
SELECT get_zone(), current_setting('timezone') = 'Asia/Tokyo';
DO $$
DECLARE
    r item;
BEGIN
    ALTER TABLE item ADD COLUMN stock int DEFAULT 4;
    CREATE TEMP TABLE scratch ON COMMIT DROP AS SELECT id, stock FROM item;
    UPDATE item SET stock = s.stock + s.id FROM scratch s WHERE s.id = item.id;
END $$;
TABLE item;
DO $$
BEGIN
    EXECUTE format('ALTER TABLE %I ALTER stock TYPE bigint USING stock * 2', 'item');
    COMMIT;
    ALTER TABLE item DROP COLUMN stock;
    ROLLBACK;
END $$;
TABLE item;
-- fails
DO $$ DECLARE c CONSTANT refcursor; BEGIN OPEN c FOR SELECT id FROM item; END $$;
SET plpgsql.extra_errors = 'all';
-- fails
DO $$ DECLARE x int; BEGIN SELECT id, id INTO x FROM item LIMIT 1; END $$;
-- fails
DO $$ DECLARE x int; BEGIN SELECT id INTO x FROM item; END $$;
RESET plpgsql.extra_errors;
CREATE FUNCTION return_no_rows() RETURNS SETOF int LANGUAGE plpgsql AS $$ BEGIN RETURN QUERY DELETE FROM item; END $$;
-- fails
SELECT return_no_rows();
CREATE FUNCTION reset_role() RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER AS $$ BEGIN RESET ROLE; RETURN (SELECT count(*) FROM item); END $$;
-- fails
SELECT reset_role();
CREATE FUNCTION list_elements(texts text[]) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN -1 .. 3 LOOP
        RETURN QUERY SELECT concat(i, ':', texts[i], ':', texts[i] IS NULL, count(*)) FROM item;
    END LOOP;
END $$;
SELECT list_elements('[-1:2]={"a,b",NULL,"NULL",""}'), list_elements('{{a},{b}}'), list_elements('{}'), list_elements(NULL);
