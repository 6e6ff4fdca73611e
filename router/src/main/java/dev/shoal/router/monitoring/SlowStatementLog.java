package dev.shoal.router.monitoring;

import dev.shoal.sql.SqlState;
import dev.shoal.sql.lexer.Statement;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The log of slow statements, for every session of this JVM. */
public final class SlowStatementLog {
    private static final Logger LOG = LoggerFactory.getLogger("dev.shoal.slow");

    private static volatile long thresholdMillis = Long.getLong("shoal.slowStatementMillis", 1000);

    private SlowStatementLog() {}

    public static long thresholdMillis() {
        return thresholdMillis;
    }

    /** Below 0, nothing is logged. */
    public static void setThresholdMillis(long millis) {
        thresholdMillis = millis;
    }

    static void logIfSlow(Statement statement, long nanos, SqlState sqlState) {
        long millis = TimeUnit.NANOSECONDS.toMillis(nanos);
        if (millis >= thresholdMillis && thresholdMillis >= 0) {
            LOG.warn("{} ms, SQLSTATE {}: {}", millis, sqlState.code(), StatementNormalizer.maskConstants(statement));
        }
    }
}
