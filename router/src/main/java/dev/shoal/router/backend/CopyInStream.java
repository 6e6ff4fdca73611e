package dev.shoal.router.backend;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.router.protocol.CommandTag;
import dev.shoal.sql.ShoalException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The data of one COPY FROM, sent without waiting for the server to ask. Another thread reads meanwhile, so a server
 * that sends notices never blocks and its error ends the COPY early.
 */
public final class CopyInStream implements SqlConnection.CopyIn {
    private static final int MAX_NOTICE_COUNT = 10_000;

    private final Pipeline pipeline;
    private final Response response;
    private final List<Runnable> notices = new ArrayList<>();
    private final AsyncMessageListener listener;
    private final CompletableFuture<?> completion;
    private final CompletableFuture<Response.@Nullable CopyFormat> format = new CompletableFuture<>();
    private final long errorsAtStart;
    private boolean ended;

    CopyInStream(Pipeline pipeline, Response response) {
        this.pipeline = pipeline;
        this.response = response;
        this.errorsAtStart = pipeline.getErrorCount();
        this.listener = pipeline.listen(new AsyncMessageListener() {
            @Override
            public void notice(Node node, Map<Character, String> fields) {
                if (notices.size() < MAX_NOTICE_COUNT) {
                    notices.add(() -> listener.notice(node, fields));
                }
            }
        });
        response.onCopy = format::complete;
        response.onFailure = () -> format.complete(null);
        pipeline.expectSync();
        this.completion = SharedExecutors.start(() -> pipeline.await(null));
    }

    /** Waits until the server has accepted the statement, and returns the format that it expects. */
    public Response.CopyFormat awaitStart() {
        pipeline.writer().begin('H', 0).flush();
        CompletableFuture.anyOf(format, completion).exceptionally(e -> false).join();
        Response.CopyFormat accepted = format.getNow(null);
        if (accepted == null) {
            finish();
            throw new IllegalStateException("not a COPY FROM STDIN");
        }
        return accepted;
    }

    /** Throws the server's error, if it has sent one. */
    @Override
    public void write(byte[] bytes, int offset, int length) {
        if (pipeline.getErrorCount() != errorsAtStart) {
            finish();
        }
        pipeline.writer().message('d', bytes, offset, length);
    }

    /** Ends the data without waiting for the server to store it. */
    public void end() {
        if (!ended) {
            ended = true;
            pipeline.writer().begin('c', 0);
            pipeline.sendSync();
        }
    }

    @Override
    public long finish() {
        try {
            end();
            SharedExecutors.join(completion);
        } finally {
            pipeline.listen(listener);
            notices.forEach(Runnable::run);
            notices.clear();
        }
        return CommandTag.rows(response.tag);
    }

    @Override
    public void abort() {
        try {
            if (!ended) {
                ended = true;
                pipeline.writer().message('f', "the COPY was abandoned", StandardCharsets.US_ASCII);
                pipeline.sendSync();
            }
            finish();
        } catch (ShoalException expected) {
            // The caller has the error that matters.
        }
    }
}
