package dev.shoal.catalog.loader;

import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.TextArray;
import dev.shoal.catalog.constraint.GlobalConstraints;
import dev.shoal.catalog.constraint.GlobalForeignKey;
import dev.shoal.catalog.constraint.GlobalKey;
import dev.shoal.catalog.constraint.RoutingKey;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Reads the unique keys and foreign keys that span shards. */
final class GlobalConstraintLoader {
    private GlobalConstraintLoader() {}

    /** The constraints that belong to one table, which change only with its revision. */
    record TableConstraints(
            List<GlobalKey> keys,
            List<RoutingKey> routingKeys,
            List<GlobalForeignKey> foreignKeys,
            Set<Long> ancestorOids) {
        static final TableConstraints NONE = new TableConstraints(List.of(), List.of(), List.of(), Set.of());

        private static TableConstraints create(long tableOid) {
            return new TableConstraints(new ArrayList<>(), new ArrayList<>(), new ArrayList<>(), new HashSet<>());
        }
    }

    /** Returns an entry for each of {@code tableOids} that has a global constraint. */
    static Map<Long, TableConstraints> readTables(SqlConnection coordinator, Set<Long> tableOids) {
        Map<Long, TableConstraints> byTable = new HashMap<>();
        for (Row row : coordinator.query("SELECT * FROM shoal.describe_global_keys($1)", tableOids)) {
            TableConstraints table = byTable.computeIfAbsent(row.int8(2), TableConstraints::create);
            table.keys.add(readKey(row));
            TextArray.parse(row.text(6)).forEach(ancestor -> table.ancestorOids.add(Long.valueOf(ancestor)));
        }
        for (Row row : coordinator.query("SELECT * FROM shoal.describe_routing_keys($1)", tableOids)) {
            byTable.computeIfAbsent(row.int8(0), TableConstraints::create)
                    .routingKeys
                    .add(readRoutingKey(row));
        }
        for (Row row : coordinator.query("SELECT * FROM shoal.describe_global_foreign_keys($1)", tableOids)) {
            byTable.computeIfAbsent(row.int8(16), TableConstraints::create)
                    .foreignKeys
                    .add(readForeignKey(row));
        }
        return byTable;
    }

    static GlobalConstraints combine(SqlConnection coordinator, List<TableConstraints> tables) {
        List<GlobalKey> keys =
                tables.stream().flatMap(table -> table.keys.stream()).toList();
        List<GlobalForeignKey> foreignKeys =
                tables.stream().flatMap(table -> table.foreignKeys.stream()).toList();
        Set<Long> constrainedOids = new HashSet<>();
        keys.forEach(key -> constrainedOids.add(key.tableOid()));
        foreignKeys.forEach(key ->
                constrainedOids.addAll(List.of(key.child().oid(), key.parent().oid())));
        if (constrainedOids.isEmpty()) {
            return GlobalConstraints.NONE;
        }
        Set<String> capturingNames =
                coordinator.query("SELECT * FROM shoal.list_capturing_relation_names($1)", constrainedOids).stream()
                        .map(row -> row.text(0))
                        .collect(Collectors.toSet());
        Map<Long, List<Long>> keyedPartitions = new HashMap<>();
        for (TableConstraints table : tables) {
            table.ancestorOids.forEach(ancestor -> keyedPartitions
                    .computeIfAbsent(ancestor, oid -> new ArrayList<>())
                    .add(table.keys.getFirst().tableOid()));
        }
        List<RoutingKey> routingKeys =
                tables.stream().flatMap(table -> table.routingKeys.stream()).toList();
        return new GlobalConstraints(keys, routingKeys, foreignKeys, capturingNames, keyedPartitions);
    }

    private static GlobalKey readKey(Row row) {
        return new GlobalKey(
                row.text(0),
                row.text(1),
                row.int8(2),
                row.text(3),
                parseNumbers(row.text(4)),
                TextArray.parse(row.text(5)),
                TextArray.parse(row.text(7)),
                row.bool(8),
                row.int8(9));
    }

    private static RoutingKey readRoutingKey(Row row) {
        return new RoutingKey(
                row.int8(0), TextArray.parse(row.text(1)), row.nullable(2), row.bool(3), TextArray.parse(row.text(4)));
    }

    private static GlobalForeignKey readForeignKey(Row row) {
        return new GlobalForeignKey(
                row.text(0),
                row.text(1),
                row.text(2),
                GlobalForeignKey.Action.fromCode(row.text(3)),
                GlobalForeignKey.Action.fromCode(row.text(4)),
                readSide(row, 5),
                readSide(row, 10),
                row.bool(15),
                row.bool(17),
                row.bool(18));
    }

    private static GlobalForeignKey.Side readSide(Row row, int firstColumn) {
        return new GlobalForeignKey.Side(
                row.int8(firstColumn),
                row.text(firstColumn + 1),
                row.text(firstColumn + 2),
                parseNumbers(row.text(firstColumn + 3)),
                GlobalForeignKey.Routing.valueOf(row.text(firstColumn + 4)));
    }

    private static List<Integer> parseNumbers(String array) {
        return TextArray.parse(array).stream().map(Integer::valueOf).toList();
    }
}
