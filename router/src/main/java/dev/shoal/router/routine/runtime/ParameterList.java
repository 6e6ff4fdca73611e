package dev.shoal.router.routine.runtime;

import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.sql.Quote;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The parameters of a statement that is being generated. Closing it closes the buffers that it created. */
public final class ParameterList implements AutoCloseable {
    private final List<ParameterValue> parameters;
    private final List<TextArrayBuffer> buffers = new ArrayList<>();
    private final Charset charset;

    public ParameterList(List<ParameterValue> initialParameters, Charset charset) {
        this.parameters = new ArrayList<>(initialParameters);
        this.charset = charset;
    }

    public List<ParameterValue> getParameters() {
        return List.copyOf(parameters);
    }

    /** Adds a parameter, and returns its placeholder. */
    public String add(ParameterValue parameter) {
        parameters.add(parameter);
        return "$" + parameters.size();
    }

    /** Returns an expression for {@code value}. An anonymous record has no input function, so it is built from its fields. */
    public String add(Value value) {
        if (!value.type().isRecord()) {
            return add(toParameter(value, charset));
        }
        return value.isNull()
                ? DataType.RECORD.cast("NULL")
                : renderRecord(
                        value.type(), value.getFields().stream().map(this::add).toList());
    }

    public static ParameterValue toParameter(Value value, Charset charset) {
        int oid = value.type().oid();
        return ParameterValue.text(oid == DataType.UNKNOWN.oid() ? DataType.TEXT.oid() : oid, value.text(), charset);
    }

    /** Returns an expression for a record that keeps the names of its fields. */
    public static String renderRecord(DataType type, List<String> fieldExpressions) {
        boolean hasDefaultNames = IntStream.range(0, type.getFields().size())
                .allMatch(i -> type.getFields().get(i).name().equals("f" + (i + 1)));
        return hasDefaultNames
                ? "ROW(" + String.join(", ", fieldExpressions) + ")"
                : "(SELECT shoal_record FROM (SELECT " + renderSelectList(type, fieldExpressions) + ") shoal_record)";
    }

    public static String renderSelectList(DataType type, List<String> fieldExpressions) {
        return IntStream.range(0, fieldExpressions.size())
                .mapToObj(i -> fieldExpressions.get(i) + " AS "
                        + Quote.identifier(type.getFields().get(i).name()))
                .collect(Collectors.joining(", "));
    }

    /** Reads the remaining rows, which have at least one column, and returns a query of them. */
    public String addRows(ResultRows rows) {
        return addRows(
                rows,
                (index, column) -> column + " AS "
                        + Quote.identifier(
                                rows.getRowType().getFields().get(index).name()));
    }

    /** @param renderOutput makes an item of the select list from a column's index and the expression for its value */
    public String addRows(ResultRows rows, BiFunction<Integer, String, String> renderOutput) {
        List<DataType.Field> fields = rows.getRowType().getFields();
        List<TextArrayBuffer> columns =
                fields.stream().map(field -> createBuffer()).toList();
        for (List<Value> row = rows.readRow(); row != null; row = rows.readRow()) {
            for (int i = 0; i < columns.size(); i++) {
                columns.get(i).add(row.get(i).text());
            }
        }
        StringJoiner outputs = new StringJoiner(", ");
        StringJoiner arrays = new StringJoiner(", ");
        StringJoiner names = new StringJoiner(", ");
        for (int i = 0; i < fields.size(); i++) {
            outputs.add(renderOutput.apply(i, fields.get(i).type().cast("column" + i)));
            arrays.add("pg_catalog.unnest(" + add(columns.get(i).toParameter()) + ")");
            names.add("column" + i);
        }
        return "SELECT " + outputs + " FROM ROWS FROM (" + arrays + ") AS source (" + names + ")";
    }

    public TextArrayBuffer createBuffer() {
        buffers.add(new TextArrayBuffer(charset));
        return buffers.getLast();
    }

    @Override
    public void close() {
        buffers.forEach(TextArrayBuffer::close);
    }
}
