package dev.shoal.router.backend;

import dev.shoal.catalog.Node;
import dev.shoal.router.protocol.MessageReader;
import dev.shoal.router.protocol.MessageWriter;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.SpillBuffer;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.io.IOException;
import java.net.Socket;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.Lock;
import org.jspecify.annotations.Nullable;

/**
 * Queues protocol messages for one server connection. {@link #sync} sends them and {@link #await} reads the responses,
 * so any number of statements cost one round trip. After an error the server skips the rest, up to the Sync.
 */
public final class Pipeline {
    public static final byte[] UNNAMED = {};

    private final BackendSocket socket;
    private final MessageWriter writer;
    private final ResponseReader responses;
    private final StatementCache statements = new StatementCache();
    private final List<byte[]> statementsToClose = new ArrayList<>();
    private long unnamedStatementVersion;

    Pipeline(Node node, Socket connectedSocket, Runnable cancel) throws IOException {
        this.socket = new BackendSocket(node, connectedSocket);
        this.writer = new MessageWriter(socket.getOutputStream(), 32 << 10);
        this.responses = new ResponseReader(node, socket, statements, cancel);
    }

    /**
     * Queues a Parse unless the connection has the statement already, and returns its name.
     *
     * @param scope whatever its meaning depends on beside its text, or null to parse it anew each time
     */
    public byte[] prepare(String sql, List<ParameterValue> parameters, @Nullable Object scope) {
        StatementCache.Entry entry = scope == null ? null : statements.find(sql);
        if (entry != null && scope != null && entry.matches(scope, parameters)) {
            return entry.name;
        }
        if (scope != null
                && (entry != null || scope == Backend.FIXED || statements.recordUse(sql))
                && StatementCache.isCacheable(sql)) {
            StatementCache.Entry displaced = entry != null ? entry : statements.evict();
            if (displaced != null) {
                statementsToClose.add(displaced.name);
            }
            entry = statements.add(sql, scope, parameters);
        }
        byte[] name = entry == null ? UNNAMED : entry.name;
        unnamedStatementVersion += entry == null ? 1 : 0;
        byte[] text = sql.getBytes(charset());
        writer.begin('P', name.length + text.length + 4 + 4 * parameters.size());
        writer.string(name).string(text).int16(parameters.size());
        for (ParameterValue parameter : parameters) {
            writer.int32(parameter.type());
        }
        responses.expectParse(entry);
        return name;
    }

    /** Returns a number that grows whenever a queued message replaces or drops the unnamed statement. */
    public long getUnnamedStatementVersion() {
        return unnamedStatementVersion;
    }

    public boolean hasPrepared(String sql, List<ParameterValue> parameters, Object scope) {
        StatementCache.Entry entry = statements.find(sql);
        return entry != null && entry.matches(scope, parameters);
    }

    public void bind(byte[] portal, byte[] statement, List<ParameterValue> parameters, short[] formats) {
        long length = portal.length + statement.length + 8L + 2L * formats.length;
        for (ParameterValue parameter : parameters) {
            length += 6 + parameter.size();
        }
        if (length >= MessageReader.MAX_MESSAGE_BYTES - 4 || parameters.size() > 0xffff) {
            throw ShoalException.of(
                            SqlState.PROGRAM_LIMIT_EXCEEDED,
                            "a statement's values are past PostgreSQL's limit for one message")
                    .with(ShoalException.HINT, "Make the intermediate results smaller: the limit is 1 GB.");
        }
        writer.begin('B', (int) length).string(portal).string(statement).int16(parameters.size());
        for (ParameterValue parameter : parameters) {
            writer.int16(parameter.binary() ? 1 : 0);
        }
        writer.int16(parameters.size());
        for (ParameterValue parameter : parameters) {
            byte[] bytes = parameter.bytes();
            SpillBuffer rest = parameter.rest();
            writer.int32(bytes == null ? -1 : (int) parameter.size());
            if (bytes != null) {
                writer.bytes(bytes, parameter.offset(), parameter.length());
            }
            if (rest != null) {
                writer.bytes(rest);
            }
        }
        writer.int16(formats.length);
        for (short format : formats) {
            writer.int16(format);
        }
        responses.expectBind();
    }

    /** Queues a Describe of a statement. With no response it only makes the server check that the statement is valid. */
    public void describe(byte[] statement, @Nullable Response response) {
        writer.begin('D', statement.length + 2).int8('S').string(statement);
        responses.expectDescription(response);
    }

    public void describePortal(Response response) {
        writer.begin('D', 2).int8('P').int8(0);
        responses.expectDescription(response);
    }

    public Response execute(byte[] portal, Response response) {
        writer.begin('E', portal.length + 5).string(portal).int32(0);
        responses.expectCompletion(response);
        return response;
    }

    public void closePortal(byte[] portal) {
        writer.begin('C', portal.length + 2).int8('P').string(portal);
    }

    /** Sends statements in the simple protocol, which is its own sync. Nothing may be queued. */
    public void script(String sql, Response response) {
        unnamedStatementVersion++;
        writer.message('Q', sql, charset());
        responses.expectScript(response);
        writer.flush();
    }

    /** Sends what is queued. Outside a transaction block the server then commits it. */
    public void sync() {
        expectSync();
        if (statementsToClose.isEmpty()) {
            sendSync();
            return;
        }
        // Behind a sync of their own, where no error can make the server skip them.
        writer.begin('S', 0);
        statementsToClose.forEach(this::closeStatement);
        statementsToClose.clear();
        expectSync();
        sendSync();
    }

    void expectSync() {
        responses.expectReady();
    }

    void sendSync() {
        writer.begin('S', 0).flush();
    }

    MessageWriter writer() {
        return writer;
    }

    private void closeStatement(byte[] name) {
        writer.begin('C', name.length + 2).int8('S').string(name);
    }

    /** Queues a Close of every cached statement that may contain a client's text. */
    void closeClientStatements() {
        for (byte[] name : statements.removeClientStatements()) {
            closeStatement(name);
            // An earlier error makes the server skip that Close. Repeating it is harmless.
            statementsToClose.add(name);
        }
    }

    /** Syncs if anything is queued, and awaits every response. */
    public void finish() {
        syncIfQueued();
        await(null);
    }

    public void syncIfQueued() {
        if (responses.needsSync()) {
            sync();
        }
    }

    /**
     * Reads the responses to all that was sent, then throws the first error. A sink that throws cancels the statement.
     *
     * @param lock held while sinks and the listener run, and never while waiting for the server
     */
    public void await(@Nullable Lock lock) {
        responses.readAll(lock);
    }

    /** As {@link #await}, but closes the connection and throws if the server sends nothing for {@code timeoutMillis}. */
    public void awaitWithin(int timeoutMillis) {
        socket.setReadTimeout(timeoutMillis);
        try {
            responses.readAll(null);
        } finally {
            socket.setReadTimeout(0);
        }
    }

    /** As {@link #await}, but returns false if the server sends nothing for {@code timeoutMillis}. Any await resumes. */
    public boolean tryAwait(int timeoutMillis) {
        socket.setReadTimeout(timeoutMillis);
        try {
            return responses.tryReadAll();
        } finally {
            socket.setReadTimeout(0);
        }
    }

    /** Passes on any notification that has reached this idle connection, and throws if the server has closed it. */
    public void poll() {
        responses.readAsyncMessages();
    }

    /** Closes the socket, from any thread. The server rolls back an open transaction block. */
    public void abandon() {
        socket.close();
    }

    /** As {@link #abandon}, for a server that does not respond. A thread that waits for it fails with that cause. */
    public void abandonUnresponsive() {
        socket.closeUnresponsive();
    }

    /** Notes that the connection is one session's own, so that {@link #findSessionEnd} reports the server's FATAL. */
    public void markPinned() {
        responses.markPinned();
    }

    /** The FATAL error with which a server ended a pinned connection, if that caused {@code connectionFailure}. */
    public static Optional<ShoalException> findSessionEnd(ShoalException connectionFailure) {
        return connectionFailure.getCause() instanceof IOException cause
                        && cause.getCause() instanceof ShoalException fatal
                ? Optional.of(fatal)
                : Optional.empty();
    }

    public boolean isBroken() {
        return socket.isClosed();
    }

    /** Whether a thread is reading a response or writing to the server. Safe from any thread. */
    public boolean isWaiting() {
        return responses.isReading() || socket.isWriting();
    }

    /** A number that grows whenever data arrives from the server. Safe from any thread. */
    public long getReadCount() {
        return socket.getReadCount();
    }

    /** Whether no response is outstanding. */
    public boolean isQuiet() {
        return responses.isEmpty();
    }

    /** I (idle), T (in a transaction block) or E (in a failed one), as of the last ReadyForQuery. */
    public char status() {
        return responses.getTransactionStatus();
    }

    /** How many bytes were ever queued. */
    public long sent() {
        return writer.position();
    }

    long getErrorCount() {
        return responses.getErrorCount();
    }

    public Charset charset() {
        return responses.getCharset();
    }

    void setCharset(Charset charset) {
        responses.setCharset(charset);
    }

    /** Replaces the listener, and returns the previous one. */
    public AsyncMessageListener listen(AsyncMessageListener listener) {
        return responses.replaceListener(listener);
    }
}
