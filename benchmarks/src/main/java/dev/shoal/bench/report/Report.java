package dev.shoal.bench.report;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.shoal.local.client.TextTable;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.MathContext;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVPrinter;

/** The outcome of a benchmark: rows, a chart of them, remarks, and the checks that failed. */
public final class Report {
    private static final Pattern FORMULA = Pattern.compile("(?s)[-=+@\\t\\r].*");

    private final List<List<String>> rows = new ArrayList<>();
    private final List<String> notes = new ArrayList<>();
    private final List<String> faults = new ArrayList<>();
    private final Chart chart;

    public Report(Chart chart, List<String> columns) {
        this.chart = chart;
        rows.add(columns);
    }

    public Chart chart() {
        return chart;
    }

    /** A {@code Double} is shown with three significant digits, and anything else as it is. */
    public void add(List<?> cells) {
        rows.add(cells.stream()
                .map(cell -> cell instanceof Double value ? round(value) : cell.toString())
                .toList());
    }

    public void note(String note) {
        notes.add(note);
    }

    public void fault(String fault) {
        faults.add(fault);
    }

    public List<String> faults() {
        return List.copyOf(faults);
    }

    /** A Markdown table, aligned for a terminal, with the remarks below it. */
    public String table() {
        List<String> lines = new ArrayList<>(List.of(TextTable.of(rows), ""));
        lines.addAll(notes);
        return String.join("\n", lines);
    }

    /** Writes {@code name.csv} and {@code name.svg} into a directory, and returns their paths. */
    public List<Path> write(Path directory, String name) throws IOException {
        Path csv = directory.resolve(name + ".csv");
        try (CSVPrinter printer =
                CSVFormat.DEFAULT.builder().setRecordSeparator('\n').get().print(csv, UTF_8)) {
            for (List<String> row : rows) {
                printer.printRecord(row.stream().map(Report::asSpreadsheetText));
            }
        }
        return List.of(csv, Files.writeString(directory.resolve(name + ".svg"), chart.svg()));
    }

    public static String round(double value) {
        if (!Double.isFinite(value)) {
            return Double.toString(value);
        }
        return BigDecimal.valueOf(value)
                .round(new MathContext(3))
                .stripTrailingZeros()
                .toPlainString();
    }

    /** A spreadsheet would run a cell that starts like a formula. */
    private static String asSpreadsheetText(String cell) {
        return FORMULA.matcher(cell).matches() && !TextTable.isNumber(cell) ? "'" + cell : cell;
    }
}
