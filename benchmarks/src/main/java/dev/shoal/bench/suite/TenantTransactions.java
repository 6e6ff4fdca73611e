package dev.shoal.bench.suite;

import dev.shoal.bench.harness.Dataset;
import dev.shoal.bench.harness.Table;
import dev.shoal.bench.harness.Workload;
import java.util.List;

/** The short transactions of a multi-tenant application, as pgbench scripts with prepared statements. */
public final class TenantTransactions {
    private static final int TENANT_COUNT = 10_000;
    private static final int ITEMS_PER_TENANT = 50;

    private static final String VARIABLES = """
            \\set a random(1, %1$d)
            \\set b random(1, %1$d)
            \\set c random(1, %1$d)
            \\set item random(1, %2$d)
            \\set low least(:a, :b)
            \\set high greatest(:a, :b)
            """.formatted(TENANT_COUNT, TENANT_COUNT * ITEMS_PER_TENANT);

    private static final String THREE_KEYS = "SELECT id, balance FROM tenants WHERE id IN (:a, :b, :c);\n";

    /** Rows are locked in id order, so that transfers never deadlock. */
    private static final String TRANSFER = """
            BEGIN;
            UPDATE tenants SET balance = balance - 7 WHERE id = :low;
            UPDATE tenants SET balance = balance + 7 WHERE id = :high;
            COMMIT;
            """;

    private static final String ORDER = """
            BEGIN;
            SELECT name FROM tenants WHERE id = :a;
            INSERT INTO orders (tenant_id, placed_at, total) VALUES (:a, now(), 5) RETURNING id;
            UPDATE tenants SET order_total = order_total + 5, active_at = now() WHERE id = :a;
            SELECT id, total FROM orders WHERE tenant_id = :a ORDER BY id DESC LIMIT 3;
            COMMIT;
            """;

    private static final String CHECK = """
            SELECT t.balance = 0 AS balanced, t.order_total = o.total AS totalled
            FROM (SELECT sum(balance) AS balance, sum(order_total) AS order_total FROM tenants) t,
                (SELECT coalesce(sum(total), 0) AS total FROM orders) o""";

    private TenantTransactions() {}

    public static List<Workload> createWorkloads(int seconds) {
        Dataset data = createDataset();
        return List.of(
                createWorkload(
                        "a page of one tenant",
                        data,
                        seconds,
                        "SELECT * FROM items WHERE tenant_id = :a ORDER BY id DESC LIMIT 20;"),
                createWorkload("three keys by IN", data, seconds, THREE_KEYS),
                createWorkload("lookup off the key", data, seconds, "SELECT * FROM items WHERE code = :item;"),
                createWorkload(
                        "INSERT with a serial column",
                        data,
                        seconds,
                        "INSERT INTO orders (tenant_id, total) VALUES (:a, 0) RETURNING id;"),
                createWorkload("four statements of one tenant", data, seconds, ORDER),
                createWorkload("transfer", data, seconds, TRANSFER),
                createWorkload(
                        "transfers and three-key reads",
                        data,
                        seconds,
                        "\\if :c % 2 = 0\n" + TRANSFER + "\\else\n" + THREE_KEYS + "\\endif\n"));
    }

    private static Workload createWorkload(String name, Dataset data, int seconds, String script) {
        return new Workload("tenant/" + name, data, Pgbench.ofScript(VARIABLES + script, CHECK, seconds));
    }

    private static Dataset createDataset() {
        return new Dataset(
                "tenants_" + TENANT_COUNT,
                "",
                Dataset.SHARDS,
                List.of(
                        Table.generated(
                                "tenants",
                                "id int PRIMARY KEY, name text, balance bigint, order_total bigint, active_at timestamptz",
                                "id",
                                TENANT_COUNT,
                                "g, 'tenant ' || g, 0, 0"),
                        Table.generated(
                                "items",
                                "tenant_id int, id int, code int, title text, PRIMARY KEY (tenant_id, id)",
                                "tenant_id",
                                (long) TENANT_COUNT * ITEMS_PER_TENANT,
                                "(g - 1) / " + ITEMS_PER_TENANT + " + 1, g, g, md5(g::text)"),
                        Table.generated(
                                "orders",
                                "tenant_id int, id bigserial, placed_at timestamptz, total int, PRIMARY KEY (tenant_id, id)",
                                "tenant_id",
                                0,
                                "")),
                List.of("CREATE INDEX ON items (code)"));
    }
}
