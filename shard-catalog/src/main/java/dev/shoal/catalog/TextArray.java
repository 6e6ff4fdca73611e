package dev.shoal.catalog;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/** Reads and writes a one-dimensional array without NULLs, as PostgreSQL writes it. */
public final class TextArray {
    private TextArray() {}

    public static String format(Collection<?> elements) {
        return elements.stream()
                .map(element -> '"' + element.toString().replace("\\", "\\\\").replace("\"", "\\\"") + '"')
                .collect(joining(",", "{", "}"));
    }

    public static List<String> parse(String literal) {
        List<String> elements = new ArrayList<>();
        StringBuilder element = new StringBuilder();
        boolean quoted = false;
        int at = 1;
        while (literal.length() > 2 && at < literal.length()) {
            char c = literal.charAt(at++);
            if (c == '"') {
                quoted = !quoted;
            } else if (!quoted && (c == ',' || c == '}')) {
                elements.add(element.toString());
                element.setLength(0);
            } else {
                element.append(c == '\\' ? literal.charAt(at++) : c);
            }
        }
        return List.copyOf(elements);
    }
}
