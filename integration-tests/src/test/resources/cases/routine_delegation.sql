CREATE TABLE tenant (id int PRIMARY KEY, balance numeric DEFAULT 0 CHECK (balance >= 0), order_count int DEFAULT 0);
CREATE TABLE purchase (tenant_id int REFERENCES tenant, id bigserial, item int, placed_at timestamptz DEFAULT now(), PRIMARY KEY (tenant_id, id));
CREATE TABLE price (item int PRIMARY KEY, amount numeric);
SELECT create_distributed_table('tenant', 'id');
SELECT create_distributed_table('purchase', 'tenant_id');
SELECT create_reference_table('price');
INSERT INTO tenant SELECT g, 100 FROM generate_series(1, 20) g;
INSERT INTO price VALUES (1, 30), (2, 500);

CREATE PROCEDURE buy(buyer int, item_id int, INOUT purchase_id bigint DEFAULT NULL) LANGUAGE plpgsql AS $$
DECLARE
    cost price.amount%TYPE := (SELECT amount FROM price WHERE item = item_id);
BEGIN
    INSERT INTO purchase (tenant_id, item) VALUES (buy.buyer, item_id) RETURNING id INTO purchase_id;
    UPDATE tenant SET balance = balance - cost WHERE id = buyer;
END $$;
CALL buy(1, 1);
CALL buy(item_id => 1, buyer => '2');
-- fails
CALL buy(3, 2);
BEGIN;
CALL buy(4, 1);
CALL buy(5, 1);
SELECT count(*) FROM purchase WHERE placed_at = now();
ROLLBACK;

-- Keys of one group run on its worker, and others in the router.
CREATE FUNCTION sum_balances(keys int[], OUT total numeric, OUT found_count int) LANGUAGE plpgsql STABLE AS $$
DECLARE
    key int;
BEGIN
    total := 0;
    found_count := 0;
    FOREACH key IN ARRAY keys LOOP
        total := total + coalesce((SELECT balance FROM tenant WHERE id = key), 0);
        found_count := found_count + (SELECT count(*) FROM tenant t JOIN purchase p ON p.tenant_id = t.id WHERE t.id = key);
    END LOOP;
END $$;
SELECT * FROM sum_balances(ARRAY[1, 1]);
SELECT sum_balances('{1,2,3,4}');
SELECT sum_balances('{2,NULL}') AS sums;
CREATE FUNCTION list_purchases(int) RETURNS TABLE (id bigint, amount numeric) LANGUAGE sql STABLE
BEGIN ATOMIC SELECT p.id, amount FROM purchase p JOIN price USING (item) WHERE tenant_id = $1; END;
SELECT * FROM list_purchases(2);

-- None of these stays in the group of its argument.
CREATE FUNCTION read_next(key int) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN key := key + 1; RETURN (SELECT count(*) FROM tenant WHERE id = key); END $$;
CREATE FUNCTION read_either(key int) RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM tenant WHERE id = key OR id > 10';
CREATE FUNCTION read_outer(key int) RETURNS bigint LANGUAGE sql AS
    'SELECT count(*) FROM tenant t LEFT JOIN purchase p ON p.tenant_id = t.id AND t.id = key';
CREATE FUNCTION read_shadowed(id int) RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM tenant WHERE tenant.id = id';
SELECT create_distributed_function('read_next(int)', 'key', colocate_with => 'tenant');
SELECT read_next(1);
SELECT read_either(1);
SELECT read_outer(1);
SELECT read_shadowed(1);

-- A counter cache runs on the shard, until its function needs another group.
CREATE FUNCTION count_purchase() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'INSERT' THEN
        UPDATE tenant SET order_count = order_count + 1 WHERE id = NEW.tenant_id;
    ELSE
        UPDATE tenant SET order_count = order_count - 1 WHERE id = OLD.tenant_id;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER count_purchase AFTER INSERT OR DELETE ON purchase FOR EACH ROW EXECUTE FUNCTION count_purchase();
INSERT INTO purchase (tenant_id, item) SELECT g % 5 + 1, 1 FROM generate_series(1, 12) g;
MERGE INTO purchase p USING (VALUES (3)) v (id) ON p.tenant_id = v.id WHEN MATCHED THEN DELETE;
CALL buy(6, 1);
CREATE OR REPLACE FUNCTION count_purchase() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN UPDATE tenant SET order_count = order_count + 10 WHERE id = NEW.tenant_id + 1; RETURN NULL; END $$;
CALL buy(7, 1);
TABLE tenant;
