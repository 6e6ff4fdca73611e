package dev.shoal.local.client;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A query's answer as text, to be compared with another server's.
 *
 * @param columns each one's name and type
 */
public record QueryResult(List<String> columns, List<List<String>> rows) {
    /** Sums of floats depend on the order of their terms. */
    private static final double FLOAT_TOLERANCE = 1e-9;

    private static final Pattern NUMBER = Pattern.compile("-?\\d+(\\.\\d+)?([eE][-+]?\\d+)?");
    /** pgjdbc invents these names, and only where it can trace a column to its table. */
    private static final Map<String, String> SERIALS =
            Map.of("smallserial", "int2", "serial", "int4", "bigserial", "int8");

    public static QueryResult of(Connection connection, String sql) throws SQLException {
        try (Statement statement = Jdbc.statement(connection)) {
            return of(statement.executeQuery(sql));
        }
    }

    public static QueryResult of(ResultSet result) throws SQLException {
        ResultSetMetaData metadata = result.getMetaData();
        List<String> columns = new ArrayList<>();
        for (int column = 1; column <= metadata.getColumnCount(); column++) {
            String type = metadata.getColumnTypeName(column);
            columns.add(metadata.getColumnLabel(column) + " " + SERIALS.getOrDefault(type, type));
        }
        return new QueryResult(columns, Jdbc.rows(result));
    }

    /** The same rows in an order that does not depend on the server. */
    public QueryResult sorted() {
        return new QueryResult(
                columns,
                rows.stream()
                        .map(row -> Map.entry(row.toString(), row))
                        .sorted(Comparator.comparing(Map.Entry::getKey))
                        .map(Map.Entry::getValue)
                        .toList());
    }

    /** @param tolerance the relative error allowed in columns whose name starts with {@code approx} */
    public Optional<String> differenceFrom(QueryResult expected, double tolerance) {
        if (!columns.equals(expected.columns)) {
            return Optional.of("expected columns " + expected.columns + ", got " + columns);
        }
        if (rows.size() != expected.rows.size()) {
            return Optional.of("expected %d rows, got %d".formatted(expected.rows.size(), rows.size()));
        }
        for (int column = 0; column < columns.size(); column++) {
            String name = columns.get(column);
            double allowed = name.startsWith("approx") ? tolerance : name.endsWith(" float8") ? FLOAT_TOLERANCE : 0;
            for (int row = 0; row < rows.size(); row++) {
                if (!isClose(expected.rows.get(row).get(column), rows.get(row).get(column), allowed)) {
                    return Optional.of(
                            "row %d: expected %s, got %s".formatted(row + 1, expected.rows.get(row), rows.get(row)));
                }
            }
        }
        return Optional.empty();
    }

    private static boolean isClose(@Nullable String expected, @Nullable String actual, double tolerance) {
        if (expected == null || actual == null || tolerance == 0 || !isNumber(expected) || !isNumber(actual)) {
            return Objects.equals(expected, actual);
        }
        double value = Double.parseDouble(expected);
        return Math.abs(value - Double.parseDouble(actual)) <= tolerance * Math.abs(value);
    }

    private static boolean isNumber(String text) {
        return NUMBER.matcher(text).matches();
    }
}
