package dev.shoal.router.executor.task;

import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Pipeline;
import dev.shoal.router.backend.Response;
import dev.shoal.router.protocol.CommandTag;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.transaction.SnapshotCursor;
import dev.shoal.router.transaction.barrier.StartGate;
import dev.shoal.sql.lexer.Statement;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.Lock;
import org.jspecify.annotations.Nullable;

/** The tasks that one connection runs, in order and pipelined. */
final class TaskQueue {
    /** Less than a socket buffers, so that sending never blocks while the server is blocked on its results. */
    private static final int MAX_BATCH_BYTES = 32 << 10;

    /** A task, with its parameters' types as the worker knows them. */
    static final class Entry {
        final Task task;
        final List<ParameterValue> parameters;
        final Response response;

        /** The portal that is bound to it already. */
        private byte @Nullable [] portal;

        /** The {@link Pipeline#getUnnamedStatementVersion} at which it is the unnamed statement, or -1. */
        private long unnamedStatementVersion = -1;

        /** Set to run it through the {@link SnapshotCursor}. */
        @Nullable
        Statement cursorQuery;

        Entry(Task task, List<ParameterValue> parameters) {
            this.task = task;
            this.parameters = parameters;
            this.response = new Response(task.sink());
        }

        String getCommandTag() {
            return cursorQuery == null ? response.tag() : "SELECT " + CommandTag.rows(response.tag());
        }

        private long getSize() {
            return portal != null ? 0 : task.sql().length() + ParameterValue.totalSize(parameters);
        }
    }

    final Backend backend;
    final List<Entry> entries = new ArrayList<>(1);

    private final Pipeline pipeline;
    private final Object scope;
    private final @Nullable String epochCheck;
    private @Nullable PageCosts loweredCosts;
    private @Nullable StartGate gate;
    private Runnable queueEpilogue = () -> {};
    private int sentCount;
    private boolean isFullySent;
    private boolean isBatchPending;

    /** The scope is as in {@link Pipeline#prepare}. */
    TaskQueue(Backend backend, Object scope, @Nullable String epochCheck) {
        this.backend = backend;
        this.pipeline = backend.pipeline();
        this.scope = scope;
        this.epochCheck = epochCheck;
    }

    /** Sets what to queue after the last task, in the same round trip. */
    void setEpilogue(Runnable queueStatements) {
        queueEpilogue = queueStatements;
    }

    void setGate(@Nullable StartGate startGate) {
        gate = startGate;
    }

    void openGate() {
        if (gate != null) {
            gate.close();
        }
    }

    /** Queues what takes the locks of the tasks' tables, without planning them. */
    void queueTableLocks() {
        for (Entry entry : entries) {
            if (entry.task.recurs() && pipeline.hasPrepared(entry.task.sql(), entry.parameters, scope)) {
                pipeline.describe(prepare(entry), null);
            } else if (entries.size() == 1) {
                if (prepare(entry).length == 0) {
                    entry.unnamedStatementVersion = pipeline.getUnnamedStatementVersion();
                }
            } else {
                queueEpochCheck();
                pipeline.prepare(entry.task.sql(), entry.parameters, null);
            }
        }
    }

    /** Queues the tasks before index {@code end}, whatever their size. */
    void queueTasksBefore(int end) {
        while (sentCount < end) {
            queueTask(entries.get(sentCount++));
        }
    }

    /** Plans a range of tasks and discards the plans. That locks their indexes too, so that a later Bind cannot wait. */
    void queueTrialBinds(int start, int end) {
        lowerCosts(entries.get(start));
        for (Entry entry : entries.subList(start, end)) {
            pipeline.bind(Pipeline.UNNAMED, prepare(entry), entry.parameters, entry.task.formats());
        }
        queueEpochCheck();
    }

    /** Binds a range of tasks. A query takes its snapshot then, and a write only when it is executed. */
    void queueBinds(int start, int end) {
        for (int i = start; i < end; i++) {
            Entry entry = entries.get(i);
            byte[] portal = ("shoal_" + i).getBytes(StandardCharsets.US_ASCII);
            pipeline.bind(portal, prepare(entry), entry.parameters, entry.task.formats());
            entry.portal = portal;
        }
    }

    /** Sends what is queued at once, and with it the next tasks if they are small. */
    void sendNow(boolean mayStartTasks) {
        if (mayStartTasks && entries.get(sentCount).getSize() <= MAX_BATCH_BYTES) {
            sendBatch();
        } else {
            pipeline.sync();
        }
    }

    /** Sends the next tasks, unless the worker still has some. */
    void start() {
        openGate();
        if (!isBatchPending && !isFullySent) {
            sendBatch();
        }
    }

    /** Returns whether all tasks have finished. No other thread may be calling sinks. */
    boolean tryFinish(int timeoutMillis) {
        start();
        isBatchPending = !pipeline.tryAwait(timeoutMillis);
        return isFullySent && !isBatchPending;
    }

    void finish(@Nullable Lock sinkLock, Runnable checkCancelled) {
        while (true) {
            start();
            pipeline.await(sinkLock);
            isBatchPending = false;
            if (isFullySent) {
                return;
            }
            checkCancelled.run();
        }
    }

    private void sendBatch() {
        if (sentCount < entries.size()) {
            lowerCosts(entries.get(sentCount));
        }
        long batchStart = pipeline.sent();
        for (boolean isFirst = true; sentCount < entries.size(); isFirst = false) {
            Entry entry = entries.get(sentCount);
            if (!isFirst && pipeline.sent() - batchStart + entry.getSize() > MAX_BATCH_BYTES) {
                break;
            }
            queueTask(entry);
            sentCount++;
        }
        if (sentCount == entries.size()) {
            isFullySent = true;
            if (loweredCosts != null) {
                loweredCosts.restore(backend);
            }
            queueEpilogue.run();
        }
        isBatchPending = true;
        pipeline.sync();
    }

    private void lowerCosts(Entry entry) {
        PageCosts costs = entry.task.costs();
        if (loweredCosts == null && costs != null) {
            loweredCosts = costs;
            costs.lower(backend);
        }
    }

    private void queueTask(Entry entry) {
        byte[] portal = entry.portal;
        Statement cursorQuery = entry.cursorQuery;
        if (portal != null) {
            pipeline.execute(portal, entry.response);
            pipeline.closePortal(portal);
        } else if (cursorQuery != null) {
            queueEpochCheck();
            SnapshotCursor.queueQuery(
                    backend,
                    cursorQuery,
                    entry.parameters,
                    entry.task.formats(),
                    entry.response,
                    this::queueEpochCheck);
        } else {
            pipeline.bind(Pipeline.UNNAMED, prepare(entry), entry.parameters, entry.task.formats());
            // Bind has taken the table locks, so DDL that it waited for shows now, before anything runs.
            queueEpochCheck();
            pipeline.execute(Pipeline.UNNAMED, entry.response);
        }
    }

    private byte[] prepare(Entry entry) {
        if (entry.unnamedStatementVersion == pipeline.getUnnamedStatementVersion()) {
            return Pipeline.UNNAMED;
        }
        String sql = entry.task.sql();
        if (!entry.task.recurs() || !pipeline.hasPrepared(sql, entry.parameters, scope)) {
            // A worker that is at another epoch reports that, and not a missing shard.
            queueEpochCheck();
        }
        return pipeline.prepare(sql, entry.parameters, entry.task.recurs() ? scope : null);
    }

    void queueEpochCheck() {
        if (epochCheck != null) {
            pipeline.describe(pipeline.prepare(epochCheck, List.of(), Backend.FIXED), null);
        }
    }
}
