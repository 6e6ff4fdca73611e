package dev.shoal.router.backend;

import dev.shoal.catalog.Node;
import dev.shoal.router.protocol.MessageReader;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.sql.ShoalException;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Lock;
import org.jspecify.annotations.Nullable;

/** Matches a server's messages with the requests of a {@link Pipeline}, in order, and fills in their responses. */
final class ResponseReader {
    private static final int HEADER_LENGTH = 5;
    private static final Response IGNORED = new Response(RowSink.DISCARD);
    private static final Request BIND = new Request(RequestType.BIND, IGNORED, null);
    private static final Request SYNC = new Request(RequestType.SYNC, IGNORED, null);

    private enum RequestType {
        PARSE,
        BIND,
        DESCRIBE,
        EXECUTE,
        /** A simple query: any number of results, up to a ReadyForQuery. */
        SCRIPT,
        SYNC
    }

    private record Request(RequestType type, Response response, StatementCache.@Nullable Entry statement) {
        boolean endsWithReadyForQuery() {
            return type == RequestType.SYNC || type == RequestType.SCRIPT;
        }
    }

    private final Node node;
    private final BackendSocket socket;
    private final StatementCache statements;
    private final Runnable cancel;
    private final MessageReader reader = new MessageReader(32 << 10, MessageReader.MAX_MESSAGE_BYTES);
    private final Deque<Request> pending = new ArrayDeque<>();
    private final RefusalTracker refusals = new RefusalTracker();
    private final AtomicLong errorCount = new AtomicLong();
    private Charset charset = StandardCharsets.UTF_8;
    private AsyncMessageListener listener = AsyncMessageListener.NOBODY;
    private char transactionStatus = 'I';
    private long receivedByteCount;
    private boolean isPinned;
    private @Nullable RuntimeException unreportedFailure;
    private volatile boolean reading;

    ResponseReader(Node node, BackendSocket socket, StatementCache statements, Runnable cancel) {
        this.node = node;
        this.socket = socket;
        this.statements = statements;
        this.cancel = cancel;
    }

    /** {@code statement} is removed from the cache if the server skips or rejects the Parse. */
    void expectParse(StatementCache.@Nullable Entry statement) {
        pending.add(new Request(RequestType.PARSE, IGNORED, statement));
    }

    void expectBind() {
        pending.add(BIND);
    }

    void expectDescription(@Nullable Response response) {
        pending.add(new Request(RequestType.DESCRIBE, response == null ? IGNORED : response, null));
    }

    void expectCompletion(Response response) {
        pending.add(new Request(RequestType.EXECUTE, response, null));
    }

    void expectScript(Response response) {
        pending.add(new Request(RequestType.SCRIPT, response, null));
    }

    void expectReady() {
        pending.add(SYNC);
    }

    boolean needsSync() {
        Request last = pending.peekLast();
        return last != null && !last.endsWithReadyForQuery();
    }

    /** See {@link Pipeline#await}. */
    void readAll(@Nullable Lock lock) {
        read(lock, false);
    }

    /** As {@link #readAll}, but returns false when the socket's read timeout expires. A later call resumes. */
    boolean tryReadAll() {
        return read(null, true);
    }

    private boolean read(@Nullable Lock lock, boolean resumable) {
        RuntimeException failure = unreportedFailure;
        unreportedFailure = null;
        reading = true;
        try {
            while (!pending.isEmpty()) {
                socket.readMessage(reader);
                failure = processBufferedMessages(lock, failure);
            }
        } catch (IOException e) {
            if (resumable && e instanceof SocketTimeoutException) {
                unreportedFailure = failure;
                return false;
            }
            throw socket.closeWithError(e);
        } catch (RuntimeException | Error e) {
            socket.close();
            throw e;
        } finally {
            reading = false;
        }
        if (failure != null) {
            throw failure;
        }
        return true;
    }

    private @Nullable RuntimeException processBufferedMessages(
            @Nullable Lock lock, @Nullable RuntimeException earlierFailure) {
        RuntimeException failure = earlierFailure;
        if (lock != null) {
            lock.lock();
        }
        try {
            do {
                failure = processMessage(failure);
            } while (!pending.isEmpty() && reader.next());
            return failure;
        } finally {
            if (lock != null) {
                lock.unlock();
            }
        }
    }

    /** Returns the first failure so far. */
    private @Nullable RuntimeException processMessage(@Nullable RuntimeException failure) {
        receivedByteCount += HEADER_LENGTH + reader.remaining();
        if (reader.type() == 'Z') {
            listener.countReceivedBytes(receivedByteCount);
            receivedByteCount = 0;
        }
        if (reader.type() == 'E') {
            ShoalException error = new ShoalException(ResponseParser.parseFields(reader, charset), null);
            if (!"ERROR".equals(error.field('V'))) {
                throw socket.closeWithError(new IOException(error.message(), isPinned ? error : null));
            }
            errorCount.incrementAndGet();
            skipToSync();
            ShoalException translated = refusals.translateError(error);
            return failure == null ? translated : failure;
        }
        try {
            boolean endsCommand = reader.type() == 'C' || reader.type() == 'Z';
            dispatchMessage(failure == null);
            ShoalException refusal = endsCommand ? refusals.takeRefusal() : null;
            return failure == null ? refusal : failure;
        } catch (RuntimeException e) {
            cancel.run();
            return failure == null ? e : failure;
        }
    }

    private void dispatchMessage(boolean deliversRows) {
        Request request = pending.getFirst();
        Response response = request.response;
        switch (reader.type()) {
            case 'D', 'd' -> {
                if (deliversRows) {
                    response.rows.row(reader.array(), reader.position(), reader.remaining());
                }
            }
            case '1', '2' -> pending.removeFirst();
            case 'C', 'I' -> {
                response.tag = reader.remaining() == 0 ? "" : reader.string(StandardCharsets.US_ASCII);
                if (request.type == RequestType.EXECUTE) {
                    pending.removeFirst();
                }
            }
            case 't' ->
                response.parameterTypes = response == IGNORED ? List.of() : ResponseParser.parseParameterTypes(reader);
            case 'T', 'n' -> {
                if (request.type == RequestType.DESCRIBE && pending.removeFirst().response != IGNORED) {
                    boolean hasRows = reader.type() == 'T';
                    response.description = new StatementDescription(
                            response.parameterTypes,
                            hasRows ? ResponseParser.parseColumns(reader, charset) : List.of(),
                            hasRows);
                }
            }
            case 'Z' -> {
                transactionStatus = reader.int8();
                pending.removeFirst();
            }
            case 'G', 'H' -> response.onCopy.accept(new Response.CopyFormat(reader.int8() == 1, reader.uint16()));
            default -> dispatchAsyncMessage();
        }
    }

    private void dispatchAsyncMessage() {
        if (reader.type() == 'N') {
            Map<Character, String> fields = ResponseParser.parseFields(reader, charset);
            if (!refusals.acceptNotice(fields)) {
                listener.notice(node, fields);
            }
        } else if (reader.type() == 'A') {
            listener.notification(reader.array(), reader.position(), reader.remaining());
        }
    }

    private void skipToSync() {
        while (!pending.getFirst().endsWithReadyForQuery()) {
            Request skipped = pending.removeFirst();
            skipped.response.onFailure.run();
            if (skipped.statement != null) {
                statements.remove(skipped.statement);
            }
            if (pending.isEmpty()) {
                throw socket.closeWithError(new IOException("the server sent an error with no Sync outstanding"));
            }
        }
    }

    /** See {@link Pipeline#poll}. */
    void readAsyncMessages() {
        socket.setReadTimeout(1);
        try {
            while (true) {
                socket.readMessage(reader);
                dispatchAsyncMessage();
            }
        } catch (SocketTimeoutException noMessage) {
            socket.setReadTimeout(0);
        } catch (IOException e) {
            throw socket.closeWithError(e);
        }
    }

    void markPinned() {
        isPinned = true;
    }

    boolean isReading() {
        return reading;
    }

    boolean isEmpty() {
        return pending.isEmpty();
    }

    char getTransactionStatus() {
        return transactionStatus;
    }

    long getErrorCount() {
        return errorCount.get();
    }

    Charset getCharset() {
        return charset;
    }

    void setCharset(Charset newCharset) {
        charset = newCharset;
    }

    AsyncMessageListener replaceListener(AsyncMessageListener newListener) {
        AsyncMessageListener previous = listener;
        listener = newListener;
        return previous;
    }
}
