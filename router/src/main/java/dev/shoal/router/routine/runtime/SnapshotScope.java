package dev.shoal.router.routine.runtime;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.router.executor.nested.NestedResult;
import dev.shoal.router.executor.task.TaskSyntax;
import dev.shoal.router.executor.task.WorkerErrors;
import dev.shoal.router.transaction.RetainedSnapshot;
import dev.shoal.router.transaction.Transaction;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.ast.statement.CursorStatement;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.parser.statement.StatementParser;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides which snapshot the queries of one top-level statement's routines use at READ COMMITTED. A statement that calls a STABLE or
 * IMMUTABLE function shares its snapshot with it, and each statement of a volatile function takes a new one.
 */
public final class SnapshotScope {
    /** @param catalog the placements at the time of the snapshot */
    private record Shared(RetainedSnapshot snapshot, CatalogSnapshot catalog) {}

    private @Nullable Shared shared;
    private int openCount;

    SnapshotScope() {}

    public boolean isShared() {
        return shared != null;
    }

    /** Runs {@code body}, whose plain queries all see the present state of the cluster. */
    public <T> T runWithSharedSnapshot(RoutineContext context, Supplier<T> body) {
        context.getRunner().disableAutocommit();
        CatalogSnapshot catalog = context.getCatalog();
        try (RetainedSnapshot snapshot =
                RetainedSnapshot.take(context.newExecution().transaction(), catalog.nodes(), ++openCount)) {
            return runWith(new Shared(snapshot, catalog), body);
        } finally {
            openCount--;
        }
    }

    /** Runs {@code body}, each of whose statements takes a snapshot of its own. */
    public <T> T runWithNewSnapshots(Supplier<T> body) {
        return runWith(null, body);
    }

    private <T> T runWith(@Nullable Shared inner, Supplier<T> body) {
        Shared outer = shared;
        shared = inner;
        try {
            return body.get();
        } finally {
            shared = outer;
        }
    }

    /** Runs a nested statement, under the shared snapshot if there is one and the statement neither writes nor locks rows. */
    NestedResult execute(String sql, RoutineContext context, Function<Runnable, NestedResult> statement) {
        Shared inherited = shared;
        Transaction transaction =
                inherited == null ? null : context.newExecution().transaction();
        if (inherited == null || transaction == null || !isPlainQuery(sql, context, transaction)) {
            return statement.apply(() -> {});
        }
        NestedResult result;
        try {
            result = statement.apply(() -> transaction.snapshots().setInherited(inherited.snapshot));
        } finally {
            transaction.snapshots().setInherited(null);
        }
        if (hasMovedShards(inherited.catalog, context.getCatalog())) {
            result.close();
            throw WorkerErrors.staleCatalog().withReason(ShoalException.Reason.OTHER);
        }
        return result;
    }

    private static boolean isPlainQuery(String sql, RoutineContext context, Transaction transaction) {
        Statement statement = context.tokenize(sql);
        String query = StatementParser.parseStatement(statement) instanceof CursorStatement.Declare declare
                ? statement.slice(declare.query()).text()
                : sql;
        return TaskSyntax.parsePlainQuery(query, transaction.participants().settings()) != null;
    }

    /** A shard that is newer than the snapshot appears empty. */
    private static boolean hasMovedShards(CatalogSnapshot before, CatalogSnapshot now) {
        return !before.equals(now)
                && now.relations(DistributedTable.class).stream()
                        .anyMatch(table -> before.relation(table.oid()).orElse(null) instanceof DistributedTable earlier
                                && !earlier.groups().equals(table.groups()));
    }
}
