package dev.shoal.router.session.command;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.QualifiedName;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.PostponedForeignKeys;
import dev.shoal.router.executor.constraint.ShardConstraints;
import dev.shoal.router.routine.trigger.TriggerQueue;
import dev.shoal.router.session.state.StatementState;
import dev.shoal.router.statement.StatementProperties;
import dev.shoal.sql.ShoalException;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Repeats a statement whose foreign key a shard has checked too early; see {@link PostponedForeignKeys}. */
final class ForeignKeyRetryPolicy {
    private ForeignKeyRetryPolicy() {}

    /** @param work runs {@link #runAttempt} with the other retries */
    static String run(StatementState state, Supplier<String> work) {
        long position = state.session.output.getWriter().position();
        while (true) {
            try {
                return work.get();
            } catch (ShoalException e) {
                ShoalException violation = e.getCause() instanceof ShoalException cause ? cause : e;
                if (!(PostponedForeignKeys.isViolation(violation)
                        && state.isRetryable()
                        && (state.postponedForeignKeys.hasLaterWork() || mayReferToLaterRow(violation, state))
                        && state.postponedForeignKeys.add(violation)
                        && state.session.output.getWriter().rewind(position)
                        && state.session.transaction.getOrBegin().undoStatement())) {
                    throw e;
                }
            }
        }
    }

    static String runAttempt(StatementState state, Supplier<String> attempt) {
        List<QualifiedName> names = state.postponedForeignKeys.getNames();
        if (names.isEmpty()) {
            return attempt.get();
        }
        state.disableAutocommit();
        state.session.transaction.beginQuery();
        ShardConstraints.setMode(names, true, newExecution(state));
        String commandTag = attempt.get();
        Consumer<Execution> check = execution -> ShardConstraints.setMode(names, false, execution);
        if (!TriggerQueue.postponeCheck(() -> newExecution(state), check)) {
            check.accept(newExecution(state));
        }
        return commandTag;
    }

    /** Whether the statement writes one row of a larger write, into a table that may refer to itself. */
    private static boolean mayReferToLaterRow(ShoalException violation, StatementState state) {
        CatalogSnapshot catalog = state.session.catalog.getVersion().snapshot();
        QualifiedName child = new QualifiedName(
                String.valueOf(violation.field(ShoalException.SCHEMA)),
                String.valueOf(violation.field(ShoalException.TABLE)));
        return state.isNested()
                && catalog.relation(child).orElse(null) instanceof DistributedTable table
                && table.traits().isReferenced()
                && TriggerQueue.postponeCheck(() -> newExecution(state), execution -> {});
    }

    private static Execution newExecution(StatementState state) {
        return state.newExecution(StatementProperties.UTILITY);
    }
}
