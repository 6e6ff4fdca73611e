package dev.shoal.bench.consistency.workload;

import dev.shoal.bench.consistency.history.Operation;
import dev.shoal.local.client.Jdbc;
import java.sql.Array;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Map;

/**
 * A statement that has not run yet. Its result, if any, has pairs of columns: a key, and an array of its values.
 *
 * @param operations what it does, with no values in the reads
 */
record StatementPlan(String sql, List<Operation> operations) {
    /** The value that a list is recorded with if the result lacks its row. Nothing writes it, so the check fails. */
    private static final List<Integer> MISSING_ROW = List.of(-1);

    /** Returns the operations with the values that were read. */
    List<Operation> execute(Connection connection) throws SQLException {
        Map<Integer, List<Integer>> valuesByKey = readValues(connection, sql);
        return operations.stream()
                .map(operation -> switch (operation) {
                    case Operation.Read read ->
                        new Operation.Read(read.key(), valuesByKey.getOrDefault(read.key(), MISSING_ROW));
                    case Operation.LockingRead read ->
                        new Operation.LockingRead(
                                read.key(), valuesByKey.getOrDefault(read.key(), MISSING_ROW), read.isExclusive());
                    case Operation.Scan scan ->
                        new Operation.Scan(scan.key(), valuesByKey.getOrDefault(scan.key(), List.of()));
                    case Operation.Write write -> operation;
                    case Operation.AdvisoryLock lock -> operation;
                })
                .toList();
    }

    /** A scan counts, since it may be an UPDATE's. */
    IntSummaryStatistics getLockedKeys() {
        return operations.stream()
                .filter(operation -> !(operation instanceof Operation.Read || operation instanceof Operation.Insert))
                .mapToInt(Operation::key)
                .summaryStatistics();
    }

    List<Operation> getWrites() {
        return operations.stream().filter(Operation.Write.class::isInstance).toList();
    }

    /** Runs {@code sql}, and concatenates the arrays of each key. */
    static Map<Integer, List<Integer>> readValues(Connection connection, String sql) throws SQLException {
        Map<Integer, List<Integer>> valuesByKey = new HashMap<>();
        try (Statement statement = Jdbc.statement(connection)) {
            if (!statement.execute(sql)) {
                return valuesByKey;
            }
            ResultSet result = statement.getResultSet();
            int columnCount = result.getMetaData().getColumnCount();
            while (result.next()) {
                for (int column = 1; column < columnCount; column += 2) {
                    Array array = result.getArray(column + 1);
                    if (array != null) {
                        valuesByKey
                                .computeIfAbsent(result.getInt(column), key -> new ArrayList<>())
                                .addAll(List.of((Integer[]) array.getArray()));
                    }
                }
            }
        }
        return valuesByKey;
    }
}
