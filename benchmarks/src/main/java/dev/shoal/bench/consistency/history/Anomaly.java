package dev.shoal.bench.consistency.history;

/**
 * An observation that one PostgreSQL cannot produce.
 *
 * @param type a short name, by which anomalies are counted
 * @param evidence the statements and results that show it
 */
public record Anomaly(String type, String evidence) {}
