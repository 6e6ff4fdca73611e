package dev.shoal.router.session.protocol;

import dev.shoal.router.executor.dml.PlainInsert;
import dev.shoal.router.plan.Plan;
import dev.shoal.router.protocol.MessageWriter;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.session.command.SettingSynchronizer;
import dev.shoal.router.session.command.StatementDispatcher;
import dev.shoal.router.session.state.CapturedChangeHooks;
import dev.shoal.router.session.state.Portal;
import dev.shoal.router.session.state.SessionState;
import dev.shoal.router.session.state.StatementState;
import dev.shoal.router.statement.CompiledStatement;
import dev.shoal.sql.ShoalException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * Executes a client's batch of plain INSERTs in one round trip. Such a statement's command tag is known in advance, so its
 * response is written at once and stays in the output buffer until the batch has run. If the batch fails, it is undone and run
 * sequentially, and the responses from the failing statement on are withdrawn.
 */
public final class InsertBatcher {
    private static final int MAX_BYTES = 1 << 20;

    /** An upper bound for the responses to a Bind, a Describe and an Execute of an INSERT. */
    private static final int MAX_RESPONSE_BYTES = 128;

    /** @param position where its response starts in the output */
    private record PendingInsert(Portal portal, CompiledStatement compiled, PlainInsert insert, long position) {}

    private final SessionState session;

    private final MessageWriter out;
    private List<PendingInsert> pendingInserts = new ArrayList<>();
    private long bytes;

    InsertBatcher(SessionState session) {
        this.session = session;

        this.out = session.output.getWriter();
    }

    public boolean isEmpty() {
        return pendingInserts.isEmpty();
    }

    /** Whether the output buffer can take another statement's responses without a flush. */
    public boolean hasOutputCapacity() {
        return out.getFreeByteCount() > MAX_RESPONSE_BYTES;
    }

    /** Adds a portal to the batch and writes its response, or returns false if it is not eligible. */
    boolean tryAdd(Portal portal) {
        CompiledStatement compiled = session.compiler.findCurrent(portal.prepared);
        Plan plan = compiled == null ? null : compiled.getValidPlan();
        if (compiled == null
                || plan == null
                || compiled.description == null
                || compiled.handler != null
                || portal.hasRun()
                || session.transaction.hasFailed()
                || compiled.properties.mayChangeSession()
                || !hasOutputCapacity()) {
            return false;
        }
        List<ParameterValue> parameters = Objects.requireNonNullElse(portal.prepared.constants, portal.parameters);
        PlainInsert insert = PlainInsert.of(plan, Portal.resolveTypes(parameters, compiled.description));
        if (insert == null || bytes + insert.bytes() > MAX_BYTES) {
            return false;
        }
        bytes += insert.bytes();
        pendingInserts.add(new PendingInsert(portal, compiled, insert, out.position()));
        session.transaction.getOrBegin();
        session.transaction.endStatement();
        portal.finish(insert.tag());
        return true;
    }

    void flush() {
        List<PendingInsert> statements = pendingInserts;
        pendingInserts = new ArrayList<>();
        bytes = 0;

        PendingInsert current = statements.getFirst();
        try {
            if (!executeAsBatch(statements)) {
                for (PendingInsert statement : statements) {
                    current = statement;
                    Portal portal = statement.portal;
                    StatementDispatcher.execute(beginStatement(), portal.prepared, portal.parameters, portal);
                    session.transaction.endStatement();
                }
            }
        } catch (RuntimeException e) {
            out.rewind(current.position);
            throw e;
        }
    }

    private StatementState beginStatement() {
        return StatementDispatcher.beginTopLevelStatement(session, null, false, false);
    }

    /** Returns false if the statements must run sequentially; nothing has then been executed. */
    private boolean executeAsBatch(List<PendingInsert> statements) {
        session.transaction.beginQuery();
        for (PendingInsert statement : statements) {
            if (session.compiler.findCurrent(statement.portal.prepared) != statement.compiled) {
                return false;
            }
            if (SettingSynchronizer.needsPreparation(session, statement.compiled)) {
                return false;
            }
            session.catalog.checkSnapshotCovers(statement.compiled.statement);
        }
        try {
            boolean done = PlainInsert.runAll(
                    statements.stream().map(PendingInsert::insert).toList(),
                    beginStatement().newExecution(statements.getFirst().compiled.properties));
            CapturedChangeHooks.processAfterStatement(beginStatement());
            session.transaction.endStatement();
            return done;
        } catch (ShoalException e) {
            session.participants.cancellation().check();
            if (!session.transaction.getOrBegin().undoStatement()) {
                throw e;
            }
            return false;
        }
    }

    /** Withdraws the responses, because the session ends. */
    public void discard() {
        if (!pendingInserts.isEmpty()) {
            out.rewind(pendingInserts.getFirst().position);
            pendingInserts.clear();
        }
    }
}
