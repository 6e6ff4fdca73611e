package dev.shoal.bench.consistency.history;

import java.util.List;

/** A statement of a transaction. One whose result is unknown has only its writes as operations. */
public record StatementRecord(String sql, Interval interval, List<Operation> operations) {}
