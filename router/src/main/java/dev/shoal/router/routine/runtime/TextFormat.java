package dev.shoal.router.routine.runtime;

import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** PostgreSQL's text formats of rows and arrays. The parsers expect what its output functions write. */
public final class TextFormat {
    private TextFormat() {}

    public static String formatRow(List<@Nullable String> fields) {
        StringJoiner row = new StringJoiner(",", "(", ")");
        for (String field : fields) {
            if (field == null) {
                row.add("");
            } else if (needsQuotes(field, "\"\\(),")) {
                row.add('"' + field.replace("\\", "\\\\").replace("\"", "\"\"") + '"');
            } else {
                row.add(field);
            }
        }
        return row.toString();
    }

    public static String formatArray(List<? extends @Nullable String> elements) {
        StringJoiner array = new StringJoiner(",", "{", "}");
        for (String element : elements) {
            if (element == null) {
                array.add("NULL");
            } else if (element.equalsIgnoreCase("null") || needsQuotes(element, "\"\\{},")) {
                array.add('"' + element.replace("\\", "\\\\").replace("\"", "\\\"") + '"');
            } else {
                array.add(element);
            }
        }
        return array.toString();
    }

    private static boolean needsQuotes(String text, String specialCharacters) {
        return text.isEmpty()
                || text.chars()
                        .anyMatch(c -> c == ' ' || (c >= '\t' && c <= '\r') || specialCharacters.indexOf(c) >= 0);
    }

    public static List<@Nullable String> parseRow(String literal) {
        List<@Nullable String> fields = new ArrayList<>();
        StringBuilder field = new StringBuilder();
        boolean inQuotes = false;
        boolean wasQuoted = false;
        for (int i = 1; i < literal.length(); i++) {
            char c = literal.charAt(i);
            if (c == '\\' || (c == '"' && inQuotes && literal.charAt(i + 1) == '"')) {
                field.append(literal.charAt(++i));
            } else if (c == '"') {
                inQuotes = !inQuotes;
                wasQuoted = true;
            } else if (!inQuotes && (c == ',' || c == ')')) {
                fields.add(field.isEmpty() && !wasQuoted ? null : field.toString());
                field.setLength(0);
                wasQuoted = false;
            } else {
                field.append(c);
            }
        }
        return fields;
    }

    public static int countDimensions(String array) {
        int start = array.indexOf('{');
        int end = start;
        while (array.charAt(end) == '{') {
            end++;
        }
        return array.charAt(end) == '}' ? 0 : end - start;
    }

    /** Returns {@code array[index]}, which is null outside the bounds and for an array of several dimensions. */
    public static @Nullable String findElement(String array, char delimiter, int index) {
        if (countDimensions(array) != 1) {
            return null;
        }
        long offset =
                (long) index - (array.startsWith("[") ? Integer.parseInt(array.substring(1, array.indexOf(':'))) : 1);
        List<@Nullable String> elements = parseArray(array, delimiter, 0);
        return offset < 0 || offset >= elements.size() ? null : elements.get((int) offset);
    }

    /** Returns the elements of an array in storage order, or its slices if {@code sliceDimensions} is above 0. */
    public static List<@Nullable String> parseArray(String array, char delimiter, int sliceDimensions) {
        int sliceDepth = countDimensions(array) - sliceDimensions;
        List<@Nullable String> items = new ArrayList<>();
        StringBuilder element = new StringBuilder();
        boolean inQuotes = false;
        boolean wasQuoted = false;
        int depth = 0;
        int sliceStart = 0;
        for (int i = array.indexOf('{'); i < array.length(); i++) {
            char c = array.charAt(i);
            if (c == '"') {
                inQuotes = !inQuotes;
                wasQuoted = true;
            } else if (inQuotes || (c != '{' && c != '}' && c != delimiter)) {
                element.append(c == '\\' ? array.charAt(++i) : c);
            } else if (c == '{') {
                sliceStart = depth++ == sliceDepth ? i : sliceStart;
            } else {
                if (sliceDimensions == 0 && (wasQuoted || !element.isEmpty())) {
                    items.add(!wasQuoted && element.toString().equals("NULL") ? null : element.toString());
                }
                if (c == '}' && --depth == sliceDepth && sliceDimensions > 0) {
                    items.add(array.substring(sliceStart, i + 1));
                }
                element.setLength(0);
                wasQuoted = false;
            }
        }
        return items;
    }
}
