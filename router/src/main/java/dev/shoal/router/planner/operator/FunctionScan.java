package dev.shoal.router.planner.operator;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads all columns of a table function.
 *
 * @param call the FROM item without its alias
 * @param definitions the parenthesized column definition list, in which {@code outputs} have their own names
 */
public record FunctionScan(
        String alias, Scalar call, @Nullable String definitions, List<ColumnId> outputs) implements Operator {
    @Override
    public List<Scalar> expressions() {
        return List.of(call);
    }

    @Override
    public Operator map(Mapper mapper) {
        return new FunctionScan(alias, mapper.mapScalar(call), definitions, mapper.mapColumns(outputs));
    }
}
