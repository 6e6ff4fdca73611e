-- Queries that the planner rewrites so that few rows reach the coordinator.

CREATE TABLE event (id int PRIMARY KEY, visitor int, page text, at timestamp, duration int, score float8, price numeric, wait interval);
SELECT create_distributed_table('event', 'id', shard_count => 4);
INSERT INTO event
SELECT g, nullif(g * 7 % 101, 3), nullif('p' || g % 13, 'p5'), timestamp '2024-01-01' + g % 200 * interval '1 hour',
       nullif(g * g % 47, 0), g % 17 / 4.0, g % 9 * 1.25, g % 11 * interval '7 minutes'
FROM generate_series(1, 2000) g;
CREATE TABLE page (name text, section int);
SELECT create_reference_table('page');
INSERT INTO page SELECT 'p' || g % 16, g % 3 FROM generate_series(1, 20) g;

-- A count over DISTINCT is exact at any error rate, and counts NULL.
SET citus.count_distinct_error_rate = 0.2;
SELECT count(*) FROM (SELECT DISTINCT visitor FROM event) d;
SELECT count(*) FROM (SELECT DISTINCT visitor, duration FROM event) d;
SELECT count(1) FROM (SELECT page, at::date FROM event GROUP BY 1, 2) d;
SELECT page, count(*) FROM (SELECT DISTINCT page, visitor FROM event) d GROUP BY page ORDER BY 1;
SELECT count(*) FROM (SELECT DISTINCT ON (visitor) id FROM event ORDER BY visitor, at) d;
SELECT count(*) FROM (SELECT DISTINCT visitor FROM event WHERE id < 0) d;
SELECT count(*) FROM (SELECT DISTINCT price, score FROM event) d;
RESET citus.count_distinct_error_rate;

-- Distinct counts below an outer join.
SELECT day, count(DISTINCT visitor), count(*), count(duration), sum(duration), max(page)
FROM generate_series(timestamp '2023-12-30', '2024-01-11', '1 day') day LEFT JOIN event ON date_trunc('day', at) = day
GROUP BY day ORDER BY day;
SELECT d::date, count(DISTINCT visitor) FILTER (WHERE duration > 9)
FROM generate_series(timestamp '2023-12-30', '2024-01-11', '12 hours') d LEFT JOIN event ON at::date = d::date GROUP BY 1 ORDER BY 1;
SELECT name, count(DISTINCT visitor), count(*), sum(price) FROM page LEFT JOIN event ON page = name GROUP BY name ORDER BY name;
SELECT section, count(DISTINCT visitor) FROM page LEFT JOIN event ON page = name GROUP BY section ORDER BY section;

-- The first rows of each group.
SELECT * FROM (SELECT page, id, row_number() OVER (PARTITION BY page ORDER BY duration DESC, id) n FROM event) r WHERE n <= 2 ORDER BY 1, 3;
SELECT page, count(*) FROM (SELECT page, rank() OVER (PARTITION BY page ORDER BY duration) n FROM event) r WHERE n = 1 GROUP BY 1 ORDER BY 1;
SELECT count(*), sum(n) FROM (SELECT dense_rank() OVER (ORDER BY duration) n FROM event) r WHERE 4 > n;
SELECT id FROM (SELECT id, row_number() OVER (ORDER BY at, id) n FROM event) r WHERE n BETWEEN 5 AND 7 ORDER BY 1;
SELECT id, total FROM (SELECT id, row_number() OVER (ORDER BY id) n, count(*) OVER () total FROM event) r WHERE n < 3 ORDER BY 1;

-- Percentiles.
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY duration), percentile_disc(0.5) WITHIN GROUP (ORDER BY duration), count(*) FROM event;
SELECT page, percentile_disc(ARRAY[0, 0.25, 0.99, 1]) WITHIN GROUP (ORDER BY at), avg(duration) FROM event GROUP BY page ORDER BY page;
SELECT visitor, percentile_cont(ARRAY[0, 0.125, 0.75, 1]) WITHIN GROUP (ORDER BY score) FROM event GROUP BY 1 ORDER BY 1;
SELECT visitor, percentile_cont(0.375) WITHIN GROUP (ORDER BY wait) FROM event GROUP BY 1 ORDER BY 1;
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY price), percentile_disc(0.5) WITHIN GROUP (ORDER BY price) FROM event WHERE id < 5;
SELECT percentile_cont(ARRAY[0.5]) WITHIN GROUP (ORDER BY duration), percentile_disc(0.5) WITHIN GROUP (ORDER BY duration) FROM event WHERE id % 47 = 0;
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY duration) FROM event WHERE id < 0;
SELECT percentile_disc(NULL::float8) WITHIN GROUP (ORDER BY duration) FROM event;
-- fails
SELECT percentile_cont(1.5) WITHIN GROUP (ORDER BY duration) FROM event;

-- EXISTS under OR becomes a join.
SELECT name FROM page WHERE section = 0 OR EXISTS (SELECT FROM event WHERE page = name AND duration = 1 AND id < 200) ORDER BY 1;
SELECT count(*) FROM event e WHERE id < 9 OR NOT EXISTS (SELECT FROM event o WHERE o.duration = e.visitor);

-- Many groups and large windows are finished on the workers.
CREATE TABLE hit (id int, session int, kind int);
SELECT create_distributed_table('hit', 'id', shard_count => 4);
INSERT INTO hit SELECT g, nullif(g * 7 % 220003, 14), g % 5 FROM generate_series(1, 240000) g;
ANALYZE hit;
SELECT count(*), sum(n), max(mean) FROM (SELECT session, count(*) n, avg(kind) mean FROM hit GROUP BY 1 HAVING count(*) > 1) g;
SELECT sum(id) FROM (SELECT DISTINCT ON (session) id FROM hit ORDER BY session, id DESC) d;
SELECT sum(previous) FROM (SELECT lag(id) OVER (PARTITION BY session ORDER BY id) previous FROM hit) w;
SELECT count(*), sum(n), round(max(spread), 9) FROM (SELECT session + 1, count(*) n, stddev(kind) spread FROM hit GROUP BY 1 HAVING count(*) > 1) g;
SELECT sum(position) FROM (SELECT rank() OVER (PARTITION BY abs(session) ORDER BY id) AS position FROM hit) w;
SELECT sum(kinds[1]) FROM (SELECT array_agg(kind ORDER BY id DESC) kinds FROM hit GROUP BY session) g;
SELECT count(*), count(session) FROM (SELECT session FROM hit UNION SELECT id FROM hit) u;
SELECT count(*), sum(kind) FROM (SELECT session, kind FROM hit EXCEPT ALL SELECT id::int8, kind FROM hit) u;
SELECT count(*), sum(n), sum(median) FROM (
    SELECT count(DISTINCT kind) n, percentile_disc(0.5) WITHIN GROUP (ORDER BY id) median FROM hit GROUP BY session) g;

-- A runtime filter with few keys, with none, and with too many.
SELECT count(*), sum(b.id) FROM hit a JOIN hit b ON a.session = b.session WHERE a.id % 1000 = 2;
SELECT count(*), sum(b.id) FROM hit a LEFT JOIN hit b ON a.session = b.session WHERE a.kind = 9;
SELECT count(*), count(a.id) FROM hit b LEFT JOIN hit a ON a.session = b.session AND a.id < 50;
SELECT count(*), sum(b.id) FROM hit a JOIN hit b ON a.session = b.session WHERE a.kind = 1;

-- A calendar that is joined by ranges.
SELECT day, count(DISTINCT visitor), count(duration) FILTER (WHERE score > 1), sum(price), avg(duration), max(page)
FROM generate_series(timestamp '2023-12-30', '2024-01-11', '1 day') day LEFT JOIN event ON at >= day AND at < day + interval '2 days'
GROUP BY day ORDER BY day;
SELECT section % 2, count(DISTINCT visitor), sum(duration) FROM page LEFT JOIN event ON page > name AND duration > section * 40
GROUP BY 1 ORDER BY 1;
SELECT count(DISTINCT visitor), min(at) FROM page LEFT JOIN event ON page < name WHERE section > 5;

-- A lone mode.
SELECT duration, mode() WITHIN GROUP (ORDER BY page DESC) FROM event WHERE id % 13 IN (5, 6) OR id < 40 GROUP BY 1 ORDER BY 1;
SELECT mode() WITHIN GROUP (ORDER BY wait) FROM event;
SELECT mode() WITHIN GROUP (ORDER BY page || 'x') FROM event WHERE id < 0;
