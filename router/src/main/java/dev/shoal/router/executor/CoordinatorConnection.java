package dev.shoal.router.executor;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Response;
import dev.shoal.router.executor.task.TaskScheduler;
import dev.shoal.router.executor.task.TaskSyntax;
import dev.shoal.router.executor.task.WorkerErrors;
import dev.shoal.router.protocol.CommandTag;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.router.transaction.SnapshotCursor;
import dev.shoal.router.transaction.Transaction;
import dev.shoal.router.transaction.TransactionMode;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.lexer.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One statement's use of the coordinator. */
public final class CoordinatorConnection {
    /** TRUNCATE and table rewrites are not MVCC-safe: a query that locks the table after its snapshot finds it empty. */
    private static final String REWRITTEN_TABLES = """
            SELECT c.oid FROM pg_catalog.pg_class c
            WHERE CASE WHEN c.xmax = '0' OR c.relkind NOT IN ('r', 'm') OR c.relfilenode = 0 THEN false
                WHEN c.relfilenode <> pg_catalog.pg_relation_filenode(c.oid)
                THEN c.oid IN (SELECT relation FROM pg_catalog.pg_locks WHERE pid = pg_catalog.pg_backend_pid()) END""";

    private final Transaction transaction;
    private final StatementContext context;
    private final TaskScheduler tasks;
    private @Nullable Statement unlockedStatement;
    private List<ParameterValue> statementParameters = List.of();

    CoordinatorConnection(Transaction transaction, StatementContext context, TaskScheduler tasks) {
        this.transaction = transaction;
        this.context = context;
        this.tasks = tasks;
    }

    private Node getNode() {
        return transaction.participants().cluster().coordinator();
    }

    /** Provides the client's statement for {@link #lockStatementTables}. */
    public void setStatement(Statement statement, List<ParameterValue> parameters) {
        unlockedStatement = statement;
        statementParameters = parameters;
    }

    /** Whether the statement may name a reference table or a view, given the names of its distributed tables. */
    boolean mayNameOtherTables(Set<String> distributedNames) {
        CatalogSnapshot catalog = context.getCatalog();
        return unlockedStatement != null
                && unlockedStatement.tokens().stream()
                        .anyMatch(token -> token.isName()
                                && catalog.mentions(token.value())
                                && !distributedNames.contains(token.value()));
    }

    /**
     * Waits for the statement's table locks, which at READ COMMITTED precede its snapshot. Parsing it takes the locks that
     * PostgreSQL would, and LOCK TABLE and DDL lock the coordinator's tables before any on a worker.
     */
    public void lockStatementTables() {
        Statement statement = unlockedStatement;
        unlockedStatement = null;
        if (statement == null
                || transaction.mode().keepsSnapshot()
                || transaction.snapshots().isTakenForStatement()) {
            return;
        }
        // A REPEATABLE READ block would take its snapshot before the wait.
        Backend backend =
                tasks.usesOwnBlocks() ? transaction.bare(getNode()) : transaction.join(getNode(), AccessMode.READ);
        backend.pipeline().prepare(statement.text(), statementParameters, null);
        backend.pipeline().finish();
    }

    /** A READ ONLY transaction cannot create a table, and the snapshot of a cursor would not see its rows. */
    boolean canUseTemporaryTables() {
        return !transaction.mode().readOnly() && !tasks.mayUseCoordinatorCursor();
    }

    /** Lets the statement be tried again even if it next fails on the coordinator. */
    void keepUndoable() {
        transaction.markCoordinator();
    }

    /** Returns the coordinator inside the transaction. Temporary intermediates and {@code nextval} count as READ. */
    public Backend join(AccessMode access) {
        tasks.takeSnapshotBeforeWrite(access);
        if (access == AccessMode.WRITE) {
            transaction.touch(getNode());
        }
        Backend backend = transaction.join(getNode(), context.isPlainRead() ? AccessMode.READ : access);
        if (!context.isPlainRead() || context.mayChangeSession()) {
            backend.markDirty();
        }
        if (!context.isPlainRead()) {
            transaction.noteCoordinatorEffects(false);
        }
        return backend;
    }

    public String run(String sql, List<ParameterValue> parameters, short[] formats, RowSink sink, AccessMode access) {
        tasks.takeSnapshotBeforeWrite(access);
        try {
            String commandTag = join(access).run(sql, parameters, formats, sink);
            context.afterCoordinatorQuery();
            return commandTag;
        } catch (ShoalException e) {
            throw e.with(ShoalException.POSITION, null);
        }
    }

    /** Evaluates a query that reads no table and takes no lock. Commits by itself unless the transaction is open on the coordinator, and makes its sequence values durable. */
    String evaluate(BoundSql query, short[] formats, RowSink sink, boolean drawsSequenceValues) {
        boolean needsBlock = context.mayChangeSession()
                || (drawsSequenceValues && !transaction.mode().equals(TransactionMode.PLAIN));
        Backend backend = needsBlock ? join(AccessMode.READ) : transaction.bare(getNode());
        Object scope = query.mayRecur()
                ? List.of(
                        context.catalog(), transaction.participants().settings().semantics())
                : null;
        try {
            Response response = backend.queue(query.text(), query.parameters(), formats, scope, new Response(sink));
            if (drawsSequenceValues) {
                // The session keeps a dirty connection, and with it currval.
                backend.markDirty();
                if (transaction.isOpen(getNode())) {
                    transaction.noteSequenceUse();
                } else {
                    backend.queue("SELECT shoal.flush_wal()");
                }
            }
            backend.pipeline().finish();
            context.afterCoordinatorQuery();
            return response.tag();
        } catch (ShoalException e) {
            throw e.with(ShoalException.POSITION, null);
        }
    }

    /** Runs a query under the statement's snapshot, if that includes the coordinator. */
    String read(String sql, List<ParameterValue> parameters, short[] formats, RowSink sink) {
        tasks.takeSnapshotForCoordinator();
        boolean hasEarlierSnapshot = transaction.snapshots().isTakenForStatement()
                && !transaction.mode().keepsSnapshot();
        Backend backend = join(AccessMode.READ);
        Response response = new Response(sink);
        List<Row> rewrittenTables = new ArrayList<>(0);
        try {
            queueRead(backend, sql, parameters, formats, response);
            if (hasEarlierSnapshot) {
                queueRead(
                        backend,
                        REWRITTEN_TABLES,
                        List.of(),
                        FormatCodes.TEXT,
                        new Response(DataRows.collect(rewrittenTables, backend.charset())));
            }
            backend.pipeline().finish();
            context.afterCoordinatorQuery();
        } catch (ShoalException e) {
            throw e.with(ShoalException.POSITION, null);
        }
        if (!rewrittenTables.isEmpty()) {
            throw WorkerErrors.staleCatalog();
        }
        return response.tag().startsWith("FETCH") ? "SELECT " + CommandTag.rows(response.tag()) : response.tag();
    }

    private void queueRead(
            Backend backend, String sql, List<ParameterValue> parameters, short[] formats, Response response) {
        Statement query = transaction.snapshots().usesCursor(getNode())
                ? TaskSyntax.parsePlainQuery(sql, transaction.participants().settings())
                : null;
        if (query == null) {
            backend.queue(sql, parameters, formats, null, response);
        } else {
            SnapshotCursor.queueQuery(backend, query, parameters, formats, response, () -> {});
        }
    }
}
