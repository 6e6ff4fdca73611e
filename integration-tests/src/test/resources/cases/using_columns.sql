-- A USING column has the common type of both sides, and the collation of the side that gives its value.
SET citus.shard_count = 4;
CREATE TABLE word (id int, spelling text COLLATE "en-x-icu", code char(3), weight numeric(4, 1));
SELECT create_distributed_table('word', 'id');
INSERT INTO word VALUES (1, 'bb', 'a', 1), (2, 'Zz', 'b', 2.5);
SELECT spelling, spelling <= 'Zz' FROM (VALUES ('bb'), ('cc')) v (spelling) LEFT JOIN word USING (spelling);
SELECT spelling, spelling <= 'Zz' FROM word RIGHT JOIN (VALUES ('bb'), ('cc')) v (spelling) USING (spelling);
SELECT spelling, spelling <= 'Zz' FROM (VALUES ('bb'::varchar(5))) v (spelling) LEFT JOIN word USING (spelling);
SELECT spelling, spelling <= 'Zz' FROM (VALUES ('bb')) v (spelling) JOIN word USING (spelling);
SELECT spelling, spelling <= 'Zz' FROM (VALUES ('bb')) v (spelling) FULL JOIN word USING (spelling);
SELECT code, code || '|' FROM word LEFT JOIN (VALUES ('a'::char(5))) v (code) USING (code);
SELECT weight FROM (VALUES (1), (7)) v (weight) LEFT JOIN word USING (weight);
SELECT weight FROM (VALUES (1), (7)) v (weight) JOIN word USING (weight);

-- It is the same grouping key as the column that it comes from.
SELECT id, v.id FROM (SELECT id + 0 AS id FROM word) v LEFT JOIN generate_series(0, v.id) g (id) USING (id)
GROUP BY id, ROLLUP (id, v.id);
