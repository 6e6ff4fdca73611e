package dev.shoal.router.planner.analyzer;

import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Scalar;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** A column that a FROM item or a select list exposes, and its value. */
public record NamedValue(String name, Scalar value) {
    static List<NamedValue> zip(List<String> names, List<ColumnId> columns) {
        return IntStream.range(0, columns.size())
                .mapToObj(i -> new NamedValue(names.get(i), columns.get(i).toScalar()))
                .toList();
    }

    static Optional<Scalar> find(List<NamedValue> columns, String name) {
        for (NamedValue column : columns) {
            if (column.name.equals(name)) {
                return Optional.of(column.value);
            }
        }
        return Optional.empty();
    }

    static List<String> getNames(List<NamedValue> columns) {
        return columns.stream().map(NamedValue::name).toList();
    }

    static List<Scalar> getValues(List<NamedValue> columns) {
        return columns.stream().map(NamedValue::value).toList();
    }

    /** Renames the first columns, as an alias list does. */
    public static List<NamedValue> rename(List<NamedValue> columns, List<String> aliases) {
        return IntStream.range(0, columns.size())
                .mapToObj(
                        i -> i < aliases.size() ? new NamedValue(aliases.get(i), columns.get(i).value) : columns.get(i))
                .toList();
    }
}
