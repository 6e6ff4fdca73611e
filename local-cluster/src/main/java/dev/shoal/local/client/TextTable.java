package dev.shoal.local.client;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** A Markdown table, aligned for a terminal. */
public final class TextTable {
    private static final Pattern NUMBER = Pattern.compile("-?\\d+(\\.\\d+)?");

    private TextTable() {}

    /** The first row holds the names of the columns. */
    public static String of(List<List<String>> rows) {
        int[] widths = IntStream.range(0, rows.getFirst().size())
                .map(column ->
                        rows.stream().mapToInt(row -> row.get(column).length()).reduce(1, Math::max))
                .toArray();
        List<String> lines = new ArrayList<>();
        rows.forEach(row -> lines.add(line(row, widths)));
        lines.add(1, line(IntStream.of(widths).mapToObj("-"::repeat).toList(), widths));
        return String.join("\n", lines);
    }

    /** Users' names for things must not be able to steer a terminal. */
    public static String printable(String text) {
        return text.replaceAll("\\p{Cc}", "?");
    }

    public static boolean isNumber(String cell) {
        return NUMBER.matcher(cell).matches();
    }

    private static String line(List<String> cells, int[] widths) {
        StringBuilder line = new StringBuilder("|");
        for (int column = 0; column < widths.length; column++) {
            String cell = cells.get(column);
            String padding = " ".repeat(widths[column] - cell.length());
            line.append(' ')
                    .append(isNumber(cell) ? padding + cell : cell + padding)
                    .append(" |");
        }
        return line.toString();
    }
}
