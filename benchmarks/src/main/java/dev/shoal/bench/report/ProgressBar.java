package dev.shoal.bench.report;

import java.util.Locale;

/** Shown on standard error. It moves only on a terminal, so that a log gets one line. */
public final class ProgressBar implements AutoCloseable {
    private static final int WIDTH = 30;

    private final String label;
    private final long total;
    private final long start = System.nanoTime();
    private long done;

    public ProgressBar(String label, long total) {
        this.label = label;
        this.total = Math.max(1, total);
        advance(0);
    }

    @SuppressWarnings("SystemConsoleNull") // On Java 21 and 25 there is a console only on a terminal.
    public void advance(long steps) {
        done = Math.min(total, done + steps);
        if (System.console() != null) {
            System.err.print(line() + "\r");
        }
    }

    @Override
    public void close() {
        System.err.println(line());
    }

    private String line() {
        int filled = (int) (WIDTH * done / total);
        return String.format(
                Locale.ROOT,
                "%s [%s%s] %3d%% %.1f s",
                label,
                "#".repeat(filled),
                " ".repeat(WIDTH - filled),
                100 * done / total,
                (System.nanoTime() - start) / 1e9);
    }
}
