CREATE TABLE account (id int PRIMARY KEY, owner text, balance numeric NOT NULL CHECK (balance >= 0));
CREATE TABLE entry (account_id int, id bigserial, amount numeric, PRIMARY KEY (account_id, id));
CREATE TABLE node (id int PRIMARY KEY, parent int);
SELECT create_distributed_table('account', 'id');
SELECT create_distributed_table('entry', 'account_id');
SELECT create_distributed_table('node', 'id');
INSERT INTO account SELECT g, 'owner' || g % 3, 100 + g FROM generate_series(1, 12) g;
INSERT INTO node SELECT g, nullif(g / 2, 0) FROM generate_series(1, 9) g;
CREATE FUNCTION get_balance(key int) RETURNS numeric LANGUAGE sql STABLE AS 'SELECT balance FROM account WHERE id = key';
CREATE FUNCTION list_accounts(name text) RETURNS SETOF account LANGUAGE sql STABLE AS 'SELECT * FROM account WHERE owner = $1 ORDER BY id';
CREATE FUNCTION list_ids(name text DEFAULT 'owner1') RETURNS SETOF int LANGUAGE sql STABLE BEGIN ATOMIC SELECT id FROM account WHERE owner = name ORDER BY id; END;
CREATE FUNCTION get_ids(name text) RETURNS int[] LANGUAGE sql STABLE RETURN (SELECT array_agg(id ORDER BY id) FROM account WHERE owner = name);
CREATE FUNCTION describe_account(key int, OUT name text, OUT total numeric) LANGUAGE plpgsql STABLE AS $$
BEGIN SELECT owner, balance INTO STRICT name, total FROM account WHERE id = key; END $$;
CREATE FUNCTION list_totals(minimum int) RETURNS TABLE (owner text, total numeric) LANGUAGE sql AS
    'SELECT owner, sum(balance) FROM account WHERE id >= minimum GROUP BY 1 ORDER BY 1';
CREATE FUNCTION list_records() RETURNS SETOF record LANGUAGE sql STABLE AS 'SELECT id, owner FROM account WHERE id < 3';
CREATE FUNCTION deposit(key int, sum numeric) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    entry_id bigint;
BEGIN
    UPDATE account SET balance = balance + sum WHERE id = key;
    INSERT INTO entry (account_id, amount) VALUES (key, sum) RETURNING id INTO entry_id;
    RETURN entry_id;
END $$;

-- Calls without side effects, in every clause.
SELECT get_balance(7), get_balance(NULL), get_balance(key => 2) + 1, get_balance(3)::int;
SELECT id FROM account WHERE get_balance(id + 1) > 110 ORDER BY get_balance(id) DESC;
SELECT id FROM account WHERE balance = get_balance(4);
SELECT get_balance(id % 2 + 1), count(*) FROM account GROUP BY get_balance(id % 2 + 1) HAVING get_balance(count(*)::int) > 0;
SELECT a.id, n.id FROM account a JOIN node n ON get_balance(n.id) = a.balance + 1;
SELECT s.get_balance FROM (SELECT get_balance(id) FROM node) s;
SELECT id, get_balance(get_balance(id)::int - 99) FROM node ORDER BY id LIMIT 3;
SELECT id, (SELECT get_balance(n.parent)) FROM node n;
SELECT DISTINCT get_balance(parent) FROM node;
SELECT id, sum(get_balance(id)) OVER (ORDER BY id) FROM node;
WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE get_balance(n) < 105) SELECT * FROM r;
SELECT CASE WHEN id < 13 THEN (describe_account(id)).name END FROM generate_series(11, 14) id;
SELECT id FROM node WHERE CASE WHEN id > 100 THEN get_balance(1 / (id - id)) > 0 END;
-- fails
SELECT id FROM node WHERE (describe_account(id + 10)).total > 0;

-- Result shapes.
SELECT * FROM list_accounts('owner2');
SELECT list_accounts('owner2');
SELECT (list_accounts('owner2')).owner, list_ids();
SELECT a FROM list_accounts('owner0') a WHERE a.id > 3;
SELECT * FROM list_ids() WITH ORDINALITY;
SELECT x, list_ids FROM list_ids('owner2') x, list_ids() WHERE x < 3;
SELECT * FROM ROWS FROM (list_ids(), list_totals(11), generate_series(1, 2)) WITH ORDINALITY;
SELECT * FROM get_ids('owner1') ids, describe_account(2);
SELECT describe_account(1), (describe_account(2)).*, to_json(describe_account(3));
SELECT id, to_json(describe_account(id)), (describe_account(id)).* FROM node WHERE id < 3;
SELECT list_totals(5), 1;
SELECT (list_totals(5)).*;
SELECT * FROM list_records() AS (a int, b text);
-- fails
SELECT * FROM list_records() r (a int, b int);
SELECT n.id, t.* FROM node n LEFT JOIN LATERAL list_totals(n.id + 8) t ON true WHERE n.id < 6;
SELECT owner, list_ids(owner) FROM account WHERE id < 3;
SELECT count(*) FROM account WHERE id IN (SELECT list_ids());

-- Overloads, defaults, variadic and polymorphic parameters, strictness and recursion.
CREATE FUNCTION find(key int) RETURNS text LANGUAGE sql AS $$ SELECT 'int ' || id FROM account WHERE id = key $$;
CREATE FUNCTION find(key text) RETURNS text LANGUAGE sql AS $$ SELECT 'text ' || count(*) FROM account WHERE owner = key $$;
CREATE FUNCTION find(key numeric, scale int DEFAULT 1) RETURNS text LANGUAGE sql AS $$ SELECT 'numeric ' || key * scale $$;
SELECT find(1), find('owner1'), find(1.5), find(2::int8),  find(1, scale => 3);
SELECT find(id), find(owner), find(balance) FROM account WHERE id < 3;
SELECT count(find(id)), max(find(owner)) FROM account;
CREATE FUNCTION sum_of(VARIADIC keys int[]) RETURNS numeric LANGUAGE sql STRICT AS 'SELECT coalesce(sum(balance), 0) FROM account WHERE id = ANY (keys)';
SELECT sum_of(1, 2), sum_of(VARIADIC ARRAY[3]), sum_of(VARIADIC NULL);
CREATE FUNCTION repeat_for_nodes(item anyelement) RETURNS anyarray LANGUAGE plpgsql AS $$
DECLARE
    result ALIAS FOR $0;
BEGIN
    SELECT array_agg(item) INTO result FROM node WHERE id < 3;
    RETURN result;
END $$;
SELECT repeat_for_nodes(1), repeat_for_nodes('x'::text), repeat_for_nodes(a) FROM account a WHERE id = 1;
CREATE FUNCTION count_descendants(root int) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN RETURN (SELECT 1 + coalesce(sum(count_descendants(id)), 0) FROM node WHERE parent = root); END $$;
SELECT count_descendants(1);
CREATE FUNCTION get_depth(key int) RETURNS int LANGUAGE plpgsql STABLE AS $$
BEGIN RETURN CASE WHEN key IS NULL THEN 0 ELSE 1 + get_depth((SELECT parent FROM node WHERE id = key)) END; END $$;
SELECT get_depth(9);
CREATE FUNCTION recurse_forever(n int) RETURNS int LANGUAGE plpgsql AS $$
BEGIN IF n < 0 THEN PERFORM FROM node; END IF; RETURN recurse_forever(n + 1); END $$;
-- fails
SELECT recurse_forever(0);

-- Views, cursors, prepared statements and writes.
CREATE VIEW rich AS SELECT id, get_balance(id) AS balance FROM node WHERE id > 6;
CREATE VIEW first_owner AS SELECT * FROM list_accounts('owner1');
CREATE VIEW both_views AS SELECT r.* FROM rich r JOIN first_owner USING (id);
TABLE both_views;
SELECT count(*) FROM first_owner;
BEGIN;
DECLARE balances CURSOR FOR SELECT get_balance(id) FROM node ORDER BY id;
FETCH 2 FROM balances;
COMMIT;
PREPARE by_id (int) AS SELECT get_balance($1), get_balance($1 + 1);
EXECUTE by_id(3);
CREATE TABLE copied AS SELECT id, get_balance(id) FROM node;
TABLE copied;
UPDATE account SET balance = get_balance(id + 1) WHERE get_balance(id) < 104;
INSERT INTO entry (account_id, amount) VALUES (1, get_balance(1)), (2, coalesce(NULL, get_balance(2)));
INSERT INTO entry (account_id, amount) SELECT id, get_balance(parent) FROM node WHERE id < 4 ORDER BY id RETURNING id, get_balance(account_id);
DELETE FROM entry WHERE amount = get_balance(account_id);
TABLE entry;

-- Calls with side effects run once each, in order, and the statement does not see their writes.
SELECT deposit(1, 10), get_balance(1), (SELECT balance FROM account WHERE id = 1), deposit(1, 10);
SELECT id, deposit(id + 1, 1), balance FROM account WHERE id < 4 ORDER BY id;
SELECT count(deposit(1, 1)) FROM generate_series(1, 3);
SELECT g FROM generate_series(1, 5) g WHERE g % 2 = 0 AND deposit(g, 1) > 0 LIMIT 1;
SELECT a.balance, d > 0 FROM account a, deposit(a.id, 5) d WHERE a.id = 6;
SELECT a.balance, d FROM deposit(7, 5) d, account a WHERE a.id = 7;
SELECT CASE WHEN deposit(8, 1) < 0 THEN deposit(8, 100) ELSE deposit(8, deposit(8, 2)) END;
WITH made AS (SELECT deposit(9, 1) AS id) INSERT INTO node SELECT id + 100, NULL FROM made;
INSERT INTO node VALUES (deposit(10, 1) + 100, 1);
INSERT INTO node SELECT deposit(g, 1) + 100, '2' FROM generate_series(11, 12) g;
TABLE account;
TABLE entry;
TABLE node;

-- Variables have the collation of the call's arguments, and fields that of their column.
CREATE TABLE word (id int PRIMARY KEY, bytewise text COLLATE "C", linguistic text COLLATE "en-x-icu");
SELECT create_distributed_table('word', 'id', shard_count => 2);
INSERT INTO word VALUES (1, 'a', 'a');
CREATE FUNCTION precedes_b(letter text) RETURNS bool LANGUAGE plpgsql AS $$ BEGIN PERFORM FROM word; RETURN letter < 'B'; END $$;
SELECT precedes_b('a' COLLATE "C"), precedes_b('a' COLLATE "en-x-icu");
SELECT precedes_b(bytewise), precedes_b(linguistic) FROM word;
SELECT id FROM word WHERE precedes_b(linguistic) AND NOT precedes_b(bytewise);
CREATE FUNCTION compare_fields() RETURNS bool[] LANGUAGE plpgsql AS $$
DECLARE
    typed word;
    untyped record;
BEGIN
    SELECT * INTO typed FROM word;
    SELECT * INTO untyped FROM word;
    RETURN ARRAY[typed.bytewise < 'B', typed.linguistic < 'B', untyped.bytewise < 'B', untyped.linguistic < 'B'];
END $$;
SELECT compare_fields();

-- In a block, a STABLE function does not see what a volatile one writes during the calling statement.
CREATE TABLE tick (id int);
SELECT create_distributed_table('tick', 'id', shard_count => 2);
CREATE FUNCTION add_tick() RETURNS int LANGUAGE sql AS $$ INSERT INTO tick VALUES (1) RETURNING id $$;
CREATE FUNCTION count_ticks() RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    ticks refcursor;
    counted bigint;
BEGIN
    PERFORM add_tick();
    OPEN ticks FOR SELECT count(*) FROM tick;
    FETCH ticks INTO counted;
    RETURN counted + (SELECT count(*) FROM tick);
END $$;
CREATE FUNCTION sum_ticks() RETURNS bigint LANGUAGE sql STABLE AS $$ SELECT sum(id) FROM tick $$;
BEGIN;
SELECT count_ticks();
SELECT count_ticks();
UPDATE tick SET id = id WHERE id < sum_ticks();
COMMIT;
