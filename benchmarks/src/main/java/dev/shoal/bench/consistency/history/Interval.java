package dev.shoal.bench.consistency.history;

/** The times, on one clock, at which a client sent a request and at which it had the response. */
public record Interval(long start, long end) {}
