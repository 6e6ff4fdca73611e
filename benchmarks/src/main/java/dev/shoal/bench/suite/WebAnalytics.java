package dev.shoal.bench.suite;

import dev.shoal.bench.harness.Dataset;
import dev.shoal.bench.harness.LargeQuery;
import dev.shoal.bench.harness.Query;
import dev.shoal.bench.harness.Table;
import dev.shoal.bench.harness.Workload;
import java.util.ArrayList;
import java.util.List;

/** Reports over page views that are distributed by event id, so that no query groups or joins by the distribution column. */
public final class WebAnalytics {
    /** Names and queries alternate. Every LIMIT has a total order, so that all systems return the same rows. */
    private static final List<String> EXACT_QUERIES = List.of(
            "filtered scan",
            "SELECT count(*), avg(duration_ms) FROM events WHERE country = 'c7' AND url LIKE '%1%'",
            "hourly totals",
            "SELECT date_trunc('hour', at), count(*), sum(revenue) FROM events GROUP BY 1",
            "latest 20",
            "SELECT * FROM events ORDER BY at DESC, id LIMIT 20",
            "median",
            "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY duration_ms) FROM events",
            "percentiles by group",
            "SELECT country, percentile_disc(ARRAY[0.5, 0.95, 0.99]) WITHIN GROUP (ORDER BY duration_ms) FROM events GROUP BY 1",
            "mode by group",
            "SELECT device, mode() WITHIN GROUP (ORDER BY site_id) FROM events GROUP BY 1",
            "large OFFSET",
            "SELECT id, url FROM events ORDER BY duration_ms, id OFFSET 300000 LIMIT 10",
            "top 10 of many integer groups",
            "SELECT user_id, count(*) FROM events GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
            "top 10 of many text groups",
            "SELECT url, sum(duration_ms) FROM events GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
            "HAVING over millions of groups",
            "SELECT user_id, site_id, count(*) FROM events GROUP BY 1, 2 HAVING count(*) > 2",
            "count over SELECT DISTINCT",
            "SELECT count(*) FROM (SELECT DISTINCT user_id, device FROM events) d",
            "histogram of group sizes",
            "SELECT views, count(*) FROM (SELECT session_id, count(*) AS views FROM events GROUP BY 1) s GROUP BY 1",
            "exact uniques in many groups",
            "SELECT url, count(DISTINCT user_id) FROM events GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
            "top 3 in each group",
            """
            SELECT * FROM (
                SELECT site_id, id, row_number() OVER (PARTITION BY site_id ORDER BY duration_ms DESC, id) AS rank FROM events
            ) ranked WHERE rank <= 3""",
            "window off the key",
            """
            SELECT count(*) FROM (SELECT at - lag(at) OVER (PARTITION BY user_id ORDER BY at, id) AS gap FROM events) g
            WHERE gap > interval '1 day'""",
            "DISTINCT ON off the key",
            """
            SELECT device, count(*) FROM (SELECT DISTINCT ON (user_id) device FROM events ORDER BY user_id, at DESC, id) latest
            GROUP BY 1""",
            "join off the key",
            "SELECT u.plan, count(*), sum(e.revenue) FROM events e JOIN users u ON u.id = e.user_id GROUP BY 1",
            "selective join off the key",
            """
            SELECT e.country, count(*) FROM events e JOIN users u ON u.id = e.user_id
            WHERE u.signed_up = '2025-02-01' GROUP BY 1""",
            "funnel",
            """
            SELECT count(DISTINCT user_id) FROM events
            WHERE revenue > 0 AND user_id IN (SELECT user_id FROM events WHERE site_id = 3)""");

    private static final List<String> APPROXIMATE_QUERIES = List.of(
            "daily uniques over a calendar",
            """
            SELECT day, count(DISTINCT user_id) AS approx
            FROM generate_series('2025-12-30'::date, '2026-02-02', '1 day') day LEFT JOIN events ON at::date = day::date GROUP BY 1""",
            "uniques beside totals",
            "SELECT country, count(*), sum(revenue), count(DISTINCT user_id) AS approx FROM events GROUP BY 1",
            "approximate uniques in many groups",
            "SELECT sum(uniques) AS approx FROM (SELECT count(DISTINCT user_id) AS uniques FROM events GROUP BY url) u");

    private WebAnalytics() {}

    public static List<Workload> createWorkloads(int eventCount) {
        Dataset data = createDataset(eventCount);
        List<Workload> workloads = new ArrayList<>(toWorkloads(EXACT_QUERIES, data));
        toWorkloads(APPROXIMATE_QUERIES, data)
                .forEach(workload -> workloads.add(workload.atErrorRate(Analytics.ERROR_RATE)));
        workloads.add(new Workload(
                "web/large sorted result",
                data,
                new LargeQuery("SELECT id, at, url FROM events WHERE device = 'd1' ORDER BY at, id")));
        return workloads;
    }

    private static List<Workload> toWorkloads(List<String> namesAndQueries, Dataset data) {
        List<Workload> workloads = new ArrayList<>();
        for (int i = 0; i < namesAndQueries.size(); i += 2) {
            workloads.add(new Workload("web/" + namesAndQueries.get(i), data, new Query(namesAndQueries.get(i + 1))));
        }
        return workloads;
    }

    private static Dataset createDataset(int eventCount) {
        int userCount = Math.max(1, eventCount / 8);
        // The product of two uniform values makes a few pages and sites much more frequent than the rest.
        String eventValues = String.join(
                ", ",
                "g",
                "'2026-01-01'::timestamp + " + Table.random(1, 30 * 86_400) + " * interval '1 second'",
                Table.random(2, userCount),
                Table.random(3, Math.max(1, eventCount / 3)),
                "(" + Table.random(4, 1000) + ") * (" + Table.random(5, 1000) + ") / 1000",
                "'/page/' || (" + Table.random(6, userCount) + ") * (" + Table.random(7, 1000) + ") / 1000",
                "'c' || " + Table.random(8, 50),
                "'d' || " + Table.random(9, 5),
                Table.random(10, 60_000),
                "CASE WHEN " + Table.random(11, 20) + " = 0 THEN " + Table.random(12, 10_000) + " * 0.01 ELSE 0 END");
        return new Dataset(
                "web_" + eventCount,
                "",
                Dataset.SHARDS,
                List.of(
                        Table.generated(
                                "events",
                                "id bigint, at timestamp, user_id bigint, session_id bigint, site_id int, url text,"
                                        + " country text, device text, duration_ms int, revenue numeric(10, 2)",
                                "id",
                                eventCount,
                                eventValues),
                        Table.generated(
                                "users",
                                "id bigint PRIMARY KEY, plan text, signed_up date",
                                "id",
                                userCount,
                                "g - 1, 'p' || " + Table.random(1, 4) + ", '2025-01-01'::date + ("
                                        + Table.random(2, 365) + ")::int")),
                List.of());
    }
}
