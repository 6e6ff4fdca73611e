package dev.shoal.router.executor.load;

import static dev.shoal.sql.ShoalException.WHERE;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Node;
import dev.shoal.router.backend.AsyncMessageListener;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.CopyInStream;
import dev.shoal.router.backend.SharedExecutors;
import dev.shoal.router.executor.task.WorkerErrors;
import dev.shoal.sql.ShoalException;
import java.util.ArrayDeque;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Copies batches into one worker, one after another, while its caller fills the next ones. */
final class WorkerCopyQueue {
    private static final int MAX_PENDING_BATCH_COUNT = 8;

    /** @param line the user's number for the row at fault, or the largest number where it is not known */
    record Failure(ShoalException error, long line) {}

    private final Backend worker;
    private final DistributedTable table;
    private final LoadFormat format;
    private final AsyncMessageListener client;
    private final Queue<CompletableFuture<?>> pending = new ArrayDeque<>();

    /** Held back for the caller's thread, which alone may talk to the client. */
    private final Queue<Map<Character, String>> notices = new ConcurrentLinkedQueue<>();

    private CompletableFuture<?> latest = CompletableFuture.completedFuture(null);
    private volatile @Nullable Failure failure;
    private volatile boolean abandoned;
    private long rows;

    WorkerCopyQueue(Backend worker, DistributedTable table, LoadFormat format) {
        this.worker = worker;
        this.table = table;
        this.format = format;
        this.client = worker.pipeline().listen(new AsyncMessageListener() {
            @Override
            public void notice(Node node, Map<Character, String> fields) {
                notices.add(fields);
            }
        });
    }

    /** Takes over a batch. Blocks while the worker is too far behind. */
    void send(CopyBatch batch) {
        latest = latest.thenRunAsync(() -> copy(batch), SharedExecutors::detach);
        pending.add(latest);
        awaitBatches(MAX_PENDING_BATCH_COUNT);
    }

    void drain() {
        awaitBatches(0);
    }

    private void awaitBatches(int maxPendingCount) {
        while (pending.size() > maxPendingCount) {
            SharedExecutors.join(pending.remove());
        }
        while (!notices.isEmpty()) {
            client.notice(worker.node(), notices.remove());
        }
    }

    /** Drops the batches that have not started, and frees the connection. */
    void abandon() {
        abandoned = true;
        latest.exceptionally(ignored -> null).join();
        worker.pipeline().listen(client);
    }

    @Nullable
    Failure failure() {
        return failure;
    }

    /** Valid after {@link #drain}. */
    long rows() {
        return rows;
    }

    private void copy(CopyBatch batch) {
        try (batch) {
            if (failure != null || abandoned) {
                return;
            }
            CopyInStream copy = null;
            try {
                copy = worker.copyIn("COPY "
                        + batch.group().shardOf(format.getTargetName(table)).sql() + " " + format.clauses());
                batch.writeTo(copy);
                rows += copy.finish();
            } catch (ShoalException e) {
                failure = addUserLine(WorkerErrors.translate(e), batch);
                if (copy != null) {
                    copy.abort();
                }
            }
        }
    }

    /** Puts the user's line number instead of the shard's, or else removes what the context says of COPY. */
    private Failure addUserLine(ShoalException error, CopyBatch batch) {
        String context = error.field(WHERE);
        Matcher position = Pattern.compile(
                        "(?m)^COPY " + Pattern.quote(table.name().name()) + ", \\D+(\\d+)")
                .matcher(context == null ? "" : context);
        if (context == null || !position.find()) {
            return new Failure(error, Long.MAX_VALUE);
        }
        OptionalLong line = batch.findUserLine(format, Long.parseLong(position.group(1)));
        if (line.isEmpty()) {
            String before = context.substring(0, position.start()).strip();
            return new Failure(error.with(WHERE, before.isEmpty() ? null : before), Long.MAX_VALUE);
        }
        String restated =
                context.substring(0, position.start(1)) + line.getAsLong() + context.substring(position.end(1));
        return new Failure(error.with(WHERE, restated), line.getAsLong());
    }
}
