CREATE TABLE item (id int, price numeric, sold bool);
SELECT create_distributed_table('item', 'id');

-- The arguments of EXECUTE take assignment casts, and a parameter of type unknown is inferred.
PREPARE add_item (int, unknown, bool) AS INSERT INTO item VALUES ($1, $2, $3);
EXECUTE add_item (1.6, '2.5', NULL);
EXECUTE add_item (1 + 2, 3, 't');
-- fails
EXECUTE add_item (4, 1, 1);
-- fails
EXECUTE add_item ((SELECT 1), 1, true);
-- fails
EXECUTE add_item (5);
SELECT * FROM item;

PREPARE find_items (numeric) AS SELECT id FROM item WHERE price > $1;
CREATE TABLE expensive AS EXECUTE find_items (2.7);
CREATE TABLE empty AS EXECUTE find_items (0) WITH NO DATA;
SELECT * FROM expensive UNION ALL SELECT * FROM empty;
-- fails
CREATE TABLE added AS EXECUTE add_item (6, 1, true);
-- fails
PREPARE TRANSACTION;
-- fails
DEALLOCATE missing;
