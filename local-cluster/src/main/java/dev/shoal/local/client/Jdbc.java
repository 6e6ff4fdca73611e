package dev.shoal.local.client;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/** SQL text in, rows of text out. */
public final class Jdbc {
    private Jdbc() {}

    /** Runs the statements one by one. */
    public static void execute(Connection connection, String... statements) throws SQLException {
        try (Statement statement = statement(connection)) {
            for (String sql : statements) {
                statement.execute(sql);
            }
        }
    }

    /** SQL's NULL is a null element. */
    public static List<List<String>> rows(Connection connection, String sql) throws SQLException {
        try (Statement statement = statement(connection);
                ResultSet result = statement.executeQuery(sql)) {
            return rows(result);
        }
    }

    public static List<List<String>> rows(ResultSet result) throws SQLException {
        int width = result.getMetaData().getColumnCount();
        List<List<String>> rows = new ArrayList<>();
        while (result.next()) {
            List<String> row = new ArrayList<>(width);
            for (int column = 1; column <= width; column++) {
                row.add(result.getString(column));
            }
            rows.add(row);
        }
        return rows;
    }

    public static List<String> column(Connection connection, String sql) throws SQLException {
        return rows(connection, sql).stream().map(List::getFirst).toList();
    }

    /** The first column of the first row. */
    public static String value(Connection connection, String sql) throws SQLException {
        return rows(connection, sql).getFirst().getFirst();
    }

    /** A statement that sends text as it is, without JDBC's escapes. */
    public static Statement statement(Connection connection) throws SQLException {
        Statement statement = connection.createStatement();
        statement.setEscapeProcessing(false);
        return statement;
    }
}
