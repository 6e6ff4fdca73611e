package dev.shoal.bench.report;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.DoubleUnaryOperator;

/** Horizontal bars in labelled groups, with one colour for each series. */
public final class Chart {
    private static final List<String> COLOURS =
            List.of("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00");
    private static final int MARGIN = 16;
    private static final int CHARACTER_WIDTH = 7;
    private static final int BAR_HEIGHT = 15;
    private static final int LONGEST_BAR = 460;
    private static final int VALUE_WIDTH = 60;

    private record Bar(String group, String series, double value) {}

    private final String title;
    private final DoubleUnaryOperator scale;
    private final List<Bar> bars = new ArrayList<>();

    public Chart(String title) {
        this(title, DoubleUnaryOperator.identity());
    }

    private Chart(String title, DoubleUnaryOperator scale) {
        this.title = title;
        this.scale = scale;
    }

    /** Bars on a logarithmic scale, which go right from 1 for a gain and left for a loss. */
    public static Chart ofRatios(String title) {
        return new Chart(title, Math::log);
    }

    /** The bars of a group are added one after the other. */
    public void add(String group, String series, double value) {
        bars.add(new Bar(group, series, value));
    }

    String svg() {
        List<String> series = bars.stream().map(Bar::series).distinct().toList();
        int axis = 2 * MARGIN
                + CHARACTER_WIDTH
                        * bars.stream().mapToInt(bar -> bar.group.length()).reduce(0, Math::max);
        double least = bars.stream().mapToDouble(this::extent).reduce(0, Math::min);
        double most = bars.stream().mapToDouble(this::extent).reduce(Double.MIN_NORMAL, Math::max);
        int origin = axis + (int) (LONGEST_BAR * (-least / (most - least)));

        StringBuilder body = new StringBuilder(text(MARGIN, 24, "font-size=\"14\" font-weight=\"bold\"", title));
        int x = MARGIN;
        for (String name : series) {
            body.append(rectangle(x, 38, BAR_HEIGHT, series.indexOf(name))).append(text(x + 20, 49, "", name));
            x += 36 + CHARACTER_WIDTH * name.length();
        }
        int y = 60;
        for (int i = 0; i < bars.size(); i++, y += BAR_HEIGHT) {
            Bar bar = bars.get(i);
            if (i == 0 || !bar.group.equals(bars.get(i - 1).group)) {
                y += BAR_HEIGHT / 2;
                body.append(text(axis - 8, y + 11, "text-anchor=\"end\"", bar.group));
            }
            int end = origin + (int) (LONGEST_BAR * (extent(bar) / (most - least)));
            body.append(rectangle(
                            Math.min(origin, end), y, Math.max(1, Math.abs(end - origin)), series.indexOf(bar.series)))
                    .append(text(Math.max(origin, end) + 5, y + 11, "", Report.round(bar.value)));
        }
        return String.format(Locale.ROOT, """
                <svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">
                <rect width="100%%" height="100%%" fill="white"/>
                %s</svg>
                """, Math.max(x, axis + LONGEST_BAR + VALUE_WIDTH), y + MARGIN, body);
    }

    private double extent(Bar bar) {
        return scale.applyAsDouble(bar.value);
    }

    private static String rectangle(int x, int y, int width, int series) {
        return String.format(
                Locale.ROOT,
                "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\"/>%n",
                x,
                y,
                width,
                BAR_HEIGHT - 2,
                COLOURS.get(series % COLOURS.size()));
    }

    private static String text(int x, int y, String attributes, String text) {
        String escaped = text.replace("&", "&amp;")
                .replace("<", "&lt;")
                .replace(">", "&gt;")
                .replaceAll("\\p{Cntrl}", " ");
        return String.format(Locale.ROOT, "<text x=\"%d\" y=\"%d\" %s>%s</text>%n", x, y, attributes, escaped);
    }
}
