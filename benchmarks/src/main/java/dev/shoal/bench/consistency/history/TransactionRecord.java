package dev.shoal.bench.consistency.history;

import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A transaction as its client saw it.
 *
 * @param commit the interval of COMMIT, or of the statement itself in autocommit mode
 */
public record TransactionRecord(
        int id, Isolation isolation, List<StatementRecord> statements, Interval commit, Outcome outcome) {
    public enum Isolation {
        READ_COMMITTED,
        REPEATABLE_READ
    }

    public enum Outcome {
        COMMITTED,
        ABORTED,
        /** The connection was lost during the commit, which may still take effect at any later time. */
        UNKNOWN
    }

    Stream<Operation.Write> streamWrites() {
        return statements.stream()
                .flatMap(statement -> statement.operations().stream())
                .filter(Operation.Write.class::isInstance)
                .map(Operation.Write.class::cast);
    }

    String describe() {
        return "T%d, %s, %s in [%d, %d]".formatted(id, isolation, outcome, commit.start(), commit.end())
                + statements.stream()
                        .map(statement -> "\n    [%d, %d] %s\n      %s"
                                .formatted(
                                        statement.interval().start(),
                                        statement.interval().end(),
                                        statement.sql(),
                                        statement.operations()))
                        .collect(Collectors.joining());
    }
}
