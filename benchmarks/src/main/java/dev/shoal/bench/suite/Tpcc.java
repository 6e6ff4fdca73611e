package dev.shoal.bench.suite;

import dev.shoal.bench.harness.Dataset;
import dev.shoal.bench.harness.Table;
import dev.shoal.bench.harness.TimedOperation;
import dev.shoal.bench.harness.TimedOperation.Client;
import dev.shoal.bench.harness.TimedOperation.Sample;
import dev.shoal.bench.harness.Workload;
import dev.shoal.local.client.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A workload after TPC-C, distributed by warehouse: its five transactions in its proportions, with 1% of order lines and 15% of
 * payments at another warehouse. It has no think times and no rolled-back orders, and its keys are uniformly distributed.
 */
public record Tpcc(int warehouseCount, int itemCount, int customerCount) {
    public static final int MAX_ORDER_LINES = 15;
    static final int DISTRICT_COUNT = 10;
    private static final int INITIAL_ORDER_LINES = 10;
    private static final int CUSTOMERS_PER_NAME = 3;

    /** TPC-C's consistency conditions 1 to 5, 8 and 10, and that stock accounts for every new order line. Each result must be 0 or false. */
    private static final String CHECK = """
            SELECT
              (SELECT count(*) FROM warehouse JOIN (SELECT d_w_id, sum(d_ytd) AS total FROM district GROUP BY 1) d ON d_w_id = w_id
               WHERE w_ytd <> total) AS warehouse_totals,
              (SELECT count(*) FROM district
               JOIN (SELECT o_w_id, o_d_id, max(o_id) AS last_id, sum(o_ol_cnt) AS line_count FROM orders GROUP BY 1, 2) o
                 ON o_w_id = d_w_id AND o_d_id = d_id
               JOIN (SELECT ol_w_id, ol_d_id, count(*) AS actual_count FROM order_line GROUP BY 1, 2) l ON ol_w_id = d_w_id AND ol_d_id = d_id
               WHERE d_next_o_id - 1 <> last_id OR line_count <> actual_count) AS district_orders,
              (SELECT count(*) FROM (SELECT FROM new_order GROUP BY no_w_id, no_d_id
                                     HAVING max(no_o_id) - min(no_o_id) + 1 <> count(*)) gaps) AS new_order_gaps,
              (SELECT count(*) FROM orders LEFT JOIN new_order ON no_w_id = o_w_id AND no_d_id = o_d_id AND no_o_id = o_id
               WHERE (o_carrier_id IS NULL) <> (no_o_id IS NOT NULL)) AS undelivered_orders,
              (SELECT sum(w_ytd) FROM warehouse) - (SELECT coalesce(sum(h_amount), 0) FROM history) <> 0 AS history_differs,
              (SELECT sum(c_balance) FROM customer) + (SELECT coalesce(sum(h_amount), 0) FROM history)
                - (SELECT coalesce(sum(ol_amount), 0) FROM order_line WHERE ol_delivery_d IS NOT NULL) <> 0 AS balances_differ,
              (SELECT sum(s_ytd) FROM stock) <> (SELECT sum(ol_quantity) FROM order_line) AS stock_differs""";

    public List<Workload> createWorkloads(int seconds) {
        Dataset data = createDataset();
        return List.of(
                new Workload(
                        "tpcc/stored procedures",
                        data,
                        new Procedures(new Pgbench(
                                "--file=-", createScript(TpccTransaction::toCall), CHECK, "simple", seconds))),
                new Workload(
                        "tpcc/client statements",
                        data,
                        Pgbench.ofScript(createScript(TpccTransaction::toStatements), CHECK, seconds)));
    }

    /**
     * Creates the procedures before the run, and declares them distributed, which Citus needs to delegate them. It delegates only calls
     * with literal arguments, so every target gets the simple protocol.
     */
    private record Procedures(Pgbench run) implements TimedOperation {
        @Override
        public Sample run(Client client) throws Exception {
            if (Jdbc.value(client.connection(), "SELECT to_regproc('stock_level')") == null) {
                for (TpccTransaction transaction : TpccTransaction.ALL) {
                    Jdbc.execute(
                            client.connection(),
                            transaction.toProcedure(
                                    Jdbc.value(client.connection(), "SELECT quote_ident(current_schema())")));
                    if (client.sharded()) {
                        Jdbc.execute(
                                client.connection(),
                                "SELECT create_distributed_function('" + transaction.name()
                                        + "'::regproc::oid::regprocedure, '$1', colocate_with => 'warehouse')");
                    }
                }
            }
            if (Jdbc.value(client.connection(), "SELECT max(extname) FROM pg_extension WHERE extname = 'citus'")
                    != null) {
                checkCitusDelegates(client.connection());
            }
            return run.run(client);
        }

        private static void checkCitusDelegates(Connection connection) throws SQLException {
            try (Statement statement = connection.createStatement()) {
                statement.execute("SET client_min_messages = debug1");
                statement.execute("CALL stock_level(1, 1, 10)");
                boolean isDelegated = false;
                for (SQLWarning notice = statement.getWarnings(); notice != null; notice = notice.getNextWarning()) {
                    isDelegated |= String.valueOf(notice.getMessage()).contains("pushing down the procedure");
                }
                statement.execute("RESET client_min_messages");
                if (!isDelegated) {
                    throw new SQLException(
                            "Citus does not delegate the call of stock_level: its workers need the cluster's metadata");
                }
            }
        }

        @Override
        public boolean isThroughput() {
            return true;
        }
    }

    /** Each order line has its own range of items, so that orders lock stock in one order and never deadlock. */
    private String createScript(Function<TpccTransaction, String> render) {
        int itemsPerLine = itemCount / MAX_ORDER_LINES;
        String otherWarehouse =
                "(:w + random(0, %d)) %% %d + 1".formatted(Math.max(0, warehouseCount - 2), warehouseCount);
        String orderLines = IntStream.rangeClosed(1, MAX_ORDER_LINES)
                .mapToObj(
                        line -> """
                        \\set item_%1$d random(%2$d, %3$d)
                        \\set supplier_%1$d CASE WHEN %1$d <= :line_count AND random(1, 100) = 1 THEN %4$s ELSE :w END
                        \\set quantity_%1$d random(1, 10)
                        """.formatted(line, (line - 1) * itemsPerLine + 1, line * itemsPerLine, otherWarehouse))
                .collect(Collectors.joining());
        List<String> parts = TpccTransaction.ALL.stream().map(render).toList();
        return """
                \\set w random(1, %d)
                \\set d random(1, %d)
                \\set c random(1, %d)
                \\set last_name CASE WHEN random(1, 100) <= 60 THEN (:c - 1) / %d ELSE -1 END
                \\set mix random(1, 100)
                \\if :mix <= 45
                \\set line_count random(5, %d)
                %s%s\\elif :mix <= 88
                \\set customer_w CASE WHEN random(1, 100) <= 15 THEN %s ELSE :w END
                \\set amount random(1, 5000)
                %s\\elif :mix <= 92
                %s\\elif :mix <= 96
                \\set carrier random(1, 10)
                %s\\else
                \\set threshold random(10, 20)
                %s\\endif
                """.formatted(
                        warehouseCount,
                        DISTRICT_COUNT,
                        customerCount,
                        CUSTOMERS_PER_NAME,
                        MAX_ORDER_LINES,
                        orderLines,
                        parts.get(0),
                        otherWarehouse,
                        parts.get(1),
                        parts.get(2),
                        parts.get(3),
                        parts.get(4));
    }

    /** Returns SQL for the parts of row number {@code g} in a key whose later parts have these numbers of values. */
    private static String generateKey(int... sizes) {
        StringBuilder parts = new StringBuilder();
        long divisor = 1;
        for (int i = sizes.length - 1; i >= 0; i--) {
            parts.insert(0, ", (g - 1) / " + divisor + " % " + sizes[i] + " + 1");
            divisor *= sizes[i];
        }
        return "(g - 1) / " + divisor + " + 1" + parts;
    }

    private Dataset createDataset() {
        long districtCount = (long) warehouseCount * DISTRICT_COUNT;
        long orderCount = districtCount * customerCount;
        String customerKey = generateKey(DISTRICT_COUNT, customerCount);
        String orderId = "((g - 1) % " + customerCount + " + 1)";
        int deliveredCount = customerCount * 7 / 10;
        return new Dataset(
                "tpcc_%d_%d_%d".formatted(warehouseCount, itemCount, customerCount),
                "",
                Dataset.SHARDS,
                List.of(
                        Table.generated(
                                "item",
                                "i_id int PRIMARY KEY, i_name text, i_price numeric(5, 2), i_data text",
                                null,
                                itemCount,
                                "g, 'item ' || g, 1 + " + Table.random(1, 100) + ", md5(g::text)"),
                        Table.generated(
                                "warehouse",
                                "w_id int PRIMARY KEY, w_name text, w_tax numeric(4, 4), w_ytd numeric(14, 2)",
                                "w_id",
                                warehouseCount,
                                "g, 'warehouse ' || g, 0.1, 0"),
                        Table.generated(
                                "district",
                                "d_w_id int, d_id int, d_name text, d_tax numeric(4, 4), d_ytd numeric(14, 2), d_next_o_id int, PRIMARY KEY (d_w_id, d_id)",
                                "d_w_id",
                                districtCount,
                                generateKey(DISTRICT_COUNT) + ", 'district ' || g, 0.05, 0, " + (customerCount + 1)),
                        Table.generated(
                                "customer",
                                "c_w_id int, c_d_id int, c_id int, c_first text, c_last text, c_discount numeric(4, 4), c_balance numeric(14, 2),"
                                        + " c_ytd_payment numeric(14, 2), c_payment_cnt int, c_delivery_cnt int, c_data text, PRIMARY KEY (c_w_id, c_d_id, c_id)",
                                "c_w_id",
                                orderCount,
                                customerKey + ", md5(g::text), 'name ' || (" + orderId + " - 1) / " + CUSTOMERS_PER_NAME
                                        + ", 0.2, 0, 0, 0, 0, repeat(md5(g::text), 10)"),
                        Table.generated(
                                "history",
                                "h_w_id int, h_d_id int, h_c_w_id int, h_c_id int, h_date timestamptz, h_amount numeric(6, 2)",
                                "h_w_id",
                                0,
                                ""),
                        Table.generated(
                                "orders",
                                "o_w_id int, o_d_id int, o_id int, o_c_id int, o_entry_d timestamptz, o_carrier_id int, o_ol_cnt int, PRIMARY KEY (o_w_id, o_d_id, o_id)",
                                "o_w_id",
                                orderCount,
                                customerKey + ", " + orderId + ", '2026-01-01', CASE WHEN " + orderId + " <= "
                                        + deliveredCount + " THEN 1 END, " + INITIAL_ORDER_LINES),
                        Table.generated(
                                "new_order",
                                "no_w_id int, no_d_id int, no_o_id int, PRIMARY KEY (no_w_id, no_d_id, no_o_id)",
                                "no_w_id",
                                districtCount * (customerCount - deliveredCount),
                                generateKey(DISTRICT_COUNT, customerCount - deliveredCount) + " + " + deliveredCount),
                        Table.generated(
                                "order_line",
                                "ol_w_id int, ol_d_id int, ol_o_id int, ol_number int, ol_i_id int, ol_supply_w_id int, ol_delivery_d timestamptz,"
                                        + " ol_quantity int, ol_amount numeric(8, 2), ol_dist_info text, PRIMARY KEY (ol_w_id, ol_d_id, ol_o_id, ol_number)",
                                "ol_w_id",
                                orderCount * INITIAL_ORDER_LINES,
                                generateKey(DISTRICT_COUNT, customerCount, INITIAL_ORDER_LINES) + ", 1 + "
                                        + Table.random(2, itemCount) + ", 1, NULL, 0, 0, left(md5(g::text), 24)"),
                        Table.generated(
                                "stock",
                                "s_w_id int, s_i_id int, s_quantity int, s_ytd int, s_order_cnt int, s_remote_cnt int, s_dist text, s_data text, PRIMARY KEY (s_w_id, s_i_id)",
                                "s_w_id",
                                (long) warehouseCount * itemCount,
                                generateKey(itemCount) + ", 10 + " + Table.random(3, 91)
                                        + ", 0, 0, 0, left(md5(g::text), 24), md5(g::text)")),
                List.of(
                        "CREATE INDEX ON customer (c_w_id, c_d_id, c_last, c_first)",
                        "CREATE INDEX ON orders (o_w_id, o_d_id, o_c_id, o_id)"));
    }
}
