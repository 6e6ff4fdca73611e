package dev.shoal.router.routine.runtime;

import dev.shoal.catalog.Row;
import dev.shoal.router.executor.nested.NestedResult;
import dev.shoal.router.protocol.CommandTag;
import dev.shoal.router.protocol.DataRows;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The spooled result of a nested statement, read as values. */
public final class ResultRows implements AutoCloseable {
    private final NestedResult result;
    private final RoutineContext context;
    private final Charset charset;
    private @Nullable DataType rowType;

    ResultRows(NestedResult result, RoutineContext context) {
        this.result = result;
        this.context = context;
        this.charset = context.getCharset();
    }

    public boolean returnsRows() {
        return result.getDescription().returnsRows();
    }

    public DataType getRowType() {
        if (rowType == null) {
            rowType = context.getResultType(result.getDescription());
        }
        return rowType;
    }

    /** Returns the row type with the collations of its fields, for a record variable. */
    public DataType getCollatedRowType() {
        return context.getTypes().addCollations(getRowType(), result.getDescription());
    }

    /** Returns the first word of the command tag. */
    public String getCommand() {
        String tag = result.getCommandTag();
        return tag.indexOf(' ') < 0 ? tag : tag.substring(0, tag.indexOf(' '));
    }

    /** Returns the count in the command tag, or 0 if it has none. */
    public long getRowCount() {
        String tag = result.getCommandTag();
        return !tag.isEmpty() && Character.isDigit(tag.charAt(tag.length() - 1)) ? CommandTag.rows(tag) : 0;
    }

    /** Returns the next row, or null after the last. */
    public @Nullable List<Value> readRow() {
        List<Row> rows = new ArrayList<>(1);
        return result.readRow(DataRows.collect(rows, charset)) ? toValues(rows.getFirst(), getRowType()) : null;
    }

    public static List<Value> toValues(Row row, DataType rowType) {
        List<Value> values = new ArrayList<>();
        for (DataType.Field field : rowType.getFields()) {
            values.add(new Value(field.type(), row.nullable(values.size())));
        }
        return values;
    }

    @Override
    public void close() {
        result.close();
    }
}
