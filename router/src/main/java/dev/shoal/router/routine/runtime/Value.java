package dev.shoal.router.routine.runtime;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A value in PostgreSQL's text format. {@code text} is null for NULL. */
public record Value(DataType type, @Nullable String text) {
    public static Value ofNull(DataType type) {
        return new Value(type, null);
    }

    public static Value ofText(@Nullable String text) {
        return new Value(DataType.TEXT, text);
    }

    public static Value ofBoolean(boolean value) {
        return new Value(DataType.BOOL, value ? "t" : "f");
    }

    /** Returns a row of {@code type}. The fields must have its fields' types. */
    public static Value ofRow(DataType type, List<Value> fields) {
        return new Value(type, TextFormat.formatRow(getTexts(fields)));
    }

    public static List<@Nullable String> getTexts(List<Value> values) {
        List<@Nullable String> texts = new ArrayList<>(values.size());
        values.forEach(value -> texts.add(value.text));
        return texts;
    }

    public boolean isNull() {
        return text == null;
    }

    public boolean isTrue() {
        return "t".equals(text);
    }

    /** Returns the fields of a row. Those of a NULL row are NULL, and those of a record of unknown structure are untyped. */
    public List<Value> getFields() {
        List<DataType.Field> fields = type.fields();
        List<@Nullable String> texts = text == null ? List.of() : TextFormat.parseRow(text);
        List<Value> values = new ArrayList<>();
        for (int i = 0; i < (fields == null ? texts.size() : fields.size()); i++) {
            DataType fieldType =
                    fields == null ? DataType.UNKNOWN : fields.get(i).type();
            values.add(new Value(fieldType, i < texts.size() ? texts.get(i) : null));
        }
        return values;
    }

    public Value withField(int index, Value field) {
        List<Value> fields = getFields();
        fields.set(index, field);
        return ofRow(type, fields);
    }
}
