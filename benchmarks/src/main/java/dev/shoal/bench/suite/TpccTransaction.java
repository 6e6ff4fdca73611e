package dev.shoal.bench.suite;

import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * One TPC-C transaction, from which both a procedure and a pgbench script are rendered. In its SQL {@code :name} is a variable, and
 * in a loop {@code :name#} is an element of an array parameter and {@code #} the counter.
 *
 * @param parameters integer variables; one that ends in {@code #} is an array
 * @param locals declarations of the other variables
 */
record TpccTransaction(String name, List<String> parameters, List<String> locals, List<Step> steps) {
    private static final Pattern VARIABLE = Pattern.compile("(?<!:):([a-z_]+)");

    private static final Pattern TABLE = Pattern.compile("(?<=FROM |JOIN |INTO |UPDATE )(?!v_)[a-z_]+\\b");

    sealed interface Step {}

    /** @param outputs the variables that take the one row of the result, whose columns have their names */
    record Sql(String text, List<String> outputs) implements Step {}

    record When(String condition, List<Step> steps) implements Step {}

    /** @param count a number, or a variable that is at most {@code maxCount} */
    record Repeat(String count, int maxCount, List<Step> steps) implements Step {}

    private static Step createSql(String text, String... outputs) {
        return new Sql(text, Arrays.asList(outputs));
    }

    private static Step findCustomerByName(String warehouse) {
        return new When(
                ":last_name >= 0",
                List.of(createSql(
                        "SELECT (array_agg(c_id ORDER BY c_first))[(count(*) + 1) / 2] AS c FROM customer"
                                + " WHERE c_w_id = " + warehouse
                                + " AND c_d_id = :d AND c_last = 'name ' || :last_name::int",
                        "c")));
    }

    /** In the order new order, payment, order status, delivery, stock level. */
    static final List<TpccTransaction> ALL = List.of(
            new TpccTransaction(
                    "new_order",
                    List.of("w", "d", "c", "line_count", "item#", "supplier#", "quantity#"),
                    List.of("tax numeric", "discount numeric", "o int", "price numeric", "info text"),
                    List.of(
                            createSql(
                                    "SELECT w_tax AS tax, c_discount AS discount FROM warehouse JOIN customer ON c_w_id = w_id"
                                            + " WHERE w_id = :w AND c_d_id = :d AND c_id = :c",
                                    "tax",
                                    "discount"),
                            createSql(
                                    "UPDATE district SET d_next_o_id = d_next_o_id + 1 WHERE d_w_id = :w AND d_id = :d RETURNING d_next_o_id - 1 AS o",
                                    "o"),
                            createSql("INSERT INTO orders VALUES (:w, :d, :o, :c, now(), NULL, :line_count)"),
                            createSql("INSERT INTO new_order VALUES (:w, :d, :o)"),
                            new Repeat(
                                    ":line_count",
                                    Tpcc.MAX_ORDER_LINES,
                                    List.of(
                                            createSql("SELECT i_price AS price FROM item WHERE i_id = :item#", "price"),
                                            createSql(
                                                    "UPDATE stock SET s_quantity = s_quantity - :quantity# + CASE WHEN s_quantity < :quantity# + 10 THEN 91 ELSE 0 END,"
                                                            + " s_ytd = s_ytd + :quantity#, s_order_cnt = s_order_cnt + 1, s_remote_cnt = s_remote_cnt + (s_w_id <> :w)::int"
                                                            + " WHERE s_w_id = :supplier# AND s_i_id = :item# RETURNING s_dist AS info",
                                                    "info"),
                                            createSql(
                                                    "INSERT INTO order_line VALUES (:w, :d, :o, #, :item#, :supplier#, NULL, :quantity#,"
                                                            + " :quantity#::int * :price::numeric * (1 + :tax::numeric) * (1 - :discount::numeric), :info)"))))),
            new TpccTransaction(
                    "payment",
                    List.of("w", "d", "c", "last_name", "customer_w", "amount"),
                    List.of(),
                    List.of(
                            createSql("UPDATE warehouse SET w_ytd = w_ytd + :amount WHERE w_id = :w"),
                            createSql("UPDATE district SET d_ytd = d_ytd + :amount WHERE d_w_id = :w AND d_id = :d"),
                            findCustomerByName(":customer_w"),
                            createSql(
                                    "UPDATE customer SET c_balance = c_balance - :amount, c_ytd_payment = c_ytd_payment + :amount,"
                                            + " c_payment_cnt = c_payment_cnt + 1 WHERE c_w_id = :customer_w AND c_d_id = :d AND c_id = :c"),
                            createSql("INSERT INTO history VALUES (:w, :d, :customer_w, :c, now(), :amount)"))),
            new TpccTransaction(
                    "order_status",
                    List.of("w", "d", "c", "last_name"),
                    List.of("balance numeric", "o int", "total numeric"),
                    List.of(
                            findCustomerByName(":w"),
                            createSql(
                                    "SELECT c_balance AS balance FROM customer WHERE c_w_id = :w AND c_d_id = :d AND c_id = :c",
                                    "balance"),
                            createSql(
                                    "SELECT max(o_id) AS o FROM orders WHERE o_w_id = :w AND o_d_id = :d AND o_c_id = :c",
                                    "o"),
                            createSql(
                                    "SELECT sum(ol_amount) AS total FROM order_line WHERE ol_w_id = :w AND ol_d_id = :d AND ol_o_id = :o",
                                    "total"))),
            new TpccTransaction(
                    "delivery",
                    List.of("w", "carrier"),
                    List.of("o int", "c int", "total numeric"),
                    List.of(
                            new Repeat(
                                    Integer.toString(Tpcc.DISTRICT_COUNT),
                                    Tpcc.DISTRICT_COUNT,
                                    List.of(
                                            createSql(
                                                    "SELECT coalesce(min(no_o_id), 0) AS o FROM (SELECT no_o_id FROM new_order WHERE no_w_id = :w AND no_d_id = #"
                                                            + " ORDER BY no_o_id LIMIT 1 FOR UPDATE) oldest",
                                                    "o"),
                                            new When(
                                                    ":o > 0",
                                                    List.of(
                                                            createSql(
                                                                    "DELETE FROM new_order WHERE no_w_id = :w AND no_d_id = # AND no_o_id = :o"),
                                                            createSql(
                                                                    "UPDATE orders SET o_carrier_id = :carrier WHERE o_w_id = :w AND o_d_id = # AND o_id = :o RETURNING o_c_id AS c",
                                                                    "c"),
                                                            createSql(
                                                                    "UPDATE order_line SET ol_delivery_d = now() WHERE ol_w_id = :w AND ol_d_id = # AND ol_o_id = :o"),
                                                            createSql(
                                                                    "SELECT sum(ol_amount) AS total FROM order_line WHERE ol_w_id = :w AND ol_d_id = # AND ol_o_id = :o",
                                                                    "total"),
                                                            createSql(
                                                                    "UPDATE customer SET c_balance = c_balance + :total, c_delivery_cnt = c_delivery_cnt + 1"
                                                                            + " WHERE c_w_id = :w AND c_d_id = # AND c_id = :c"))))))),
            new TpccTransaction(
                    "stock_level",
                    List.of("w", "d", "threshold"),
                    List.of("o int", "low_count bigint"),
                    List.of(
                            createSql("SELECT d_next_o_id AS o FROM district WHERE d_w_id = :w AND d_id = :d", "o"),
                            createSql(
                                    "SELECT count(DISTINCT s_i_id) AS low_count FROM order_line JOIN stock ON s_w_id = ol_w_id AND s_i_id = ol_i_id"
                                            + " WHERE ol_w_id = :w AND ol_d_id = :d AND ol_o_id >= :o - 20 AND s_quantity < :threshold",
                                    "low_count"))));

    /** The tables are qualified, since Citus does not send the search path with a delegated call. */
    String toProcedure(String schema) {
        String signature = parameters.stream()
                .map(parameter ->
                        "v_" + (parameter.endsWith("#") ? parameter.replace("#", " int[]") : parameter + " int"))
                .collect(Collectors.joining(", "));
        String declarations = locals.stream().map(local -> "v_" + local + ";\n").collect(Collectors.joining());
        String body = VARIABLE.matcher(
                        renderPlpgsql(steps).replaceAll("(?<=[a-z])#", "[n]").replace("#", "n"))
                .replaceAll("v_$1");
        return "CREATE PROCEDURE " + name + "(" + signature + ") LANGUAGE plpgsql AS $$\nDECLARE\n" + declarations
                + "BEGIN\n" + TABLE.matcher(body).replaceAll(Matcher.quoteReplacement(schema) + ".$0") + "END $$";
    }

    private static String renderPlpgsql(List<Step> steps) {
        return steps.stream()
                .map(step -> switch (step) {
                    case Sql sql ->
                        sql.text + (sql.outputs.isEmpty() ? "" : " INTO :" + String.join(", :", sql.outputs)) + ";\n";
                    case When when -> "IF " + when.condition + " THEN\n" + renderPlpgsql(when.steps) + "END IF;\n";
                    case Repeat repeat ->
                        "FOR n IN 1 .. " + repeat.count + " LOOP\n" + renderPlpgsql(repeat.steps) + "END LOOP;\n";
                })
                .collect(Collectors.joining());
    }

    String toCall() {
        return parameters.stream()
                .map(parameter -> !parameter.endsWith("#")
                        ? ":" + parameter
                        : IntStream.rangeClosed(1, Tpcc.MAX_ORDER_LINES)
                                .mapToObj(line -> ":" + parameter.replace("#", "_" + line) + "::int")
                                .collect(Collectors.joining(", ", "ARRAY[", "]")))
                .collect(Collectors.joining(", ", "CALL " + name + "(", ");\n"));
    }

    String toStatements() {
        return "BEGIN;\n" + renderPgbench(steps) + "COMMIT;\n";
    }

    private static String renderPgbench(List<Step> steps) {
        return steps.stream()
                .map(step -> switch (step) {
                    case Sql sql -> sql.text + (sql.outputs.isEmpty() ? ";\n" : " \\gset\n");
                    case When when -> "\\if " + when.condition + "\n" + renderPgbench(when.steps) + "\\endif\n";
                    case Repeat repeat ->
                        IntStream.rangeClosed(1, repeat.maxCount)
                                .mapToObj(n -> "\\if " + n + " <= " + repeat.count + "\n"
                                        + renderPgbench(repeat.steps)
                                                .replaceAll("(?<=[a-z])#", "_" + n)
                                                .replace("#", Integer.toString(n))
                                        + "\\endif\n")
                                .collect(Collectors.joining());
                })
                .collect(Collectors.joining());
    }
}
