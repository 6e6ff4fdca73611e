package dev.shoal.router.session.state;

import dev.shoal.catalog.Node;
import dev.shoal.router.backend.AsyncMessageListener;
import dev.shoal.router.backend.Response;
import dev.shoal.router.backend.Settings;
import dev.shoal.router.executor.constraint.PendingChanges;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.MessageWriter;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.session.settings.SessionSettings;
import dev.shoal.router.statement.BackendSignal;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The messages that a server sends to a client. */
public final class ClientOutput implements AsyncMessageListener {
    private final PendingChanges pendingChanges = new PendingChanges();
    private final MessageWriter out;
    private final SessionSettings settings;
    private final Map<String, String> reported;
    private final Consumer<BackendSignal> signalHandler;
    private final AtomicLong receivedByteCount = new AtomicLong();
    private @Nullable Settings lastReported;
    private boolean workerNoticesSuppressed;
    private boolean muted;
    private Function<Map<Character, String>, Optional<Map<Character, String>>> noticeFilter = Optional::of;

    ClientOutput(
            MessageWriter out,
            SessionSettings settings,
            Map<String, String> reportedAtLogin,
            Consumer<BackendSignal> signalHandler) {
        this.signalHandler = signalHandler;
        this.out = out;
        this.settings = settings;
        this.reported = new HashMap<>(reportedAtLogin);
    }

    /** ErrorResponse or NoticeResponse: for each field a letter and a string, then a zero. */
    public static void writeFields(MessageWriter out, char type, Map<Character, String> fields, Charset charset) {
        StringBuilder body = new StringBuilder();
        fields.forEach((code, value) ->
                body.append(code).append(value.replace('\0', ' ')).append('\0'));
        out.message(type, body.toString(), charset);
    }

    /** Returns the nodes that have announced captured changes by a notice. */
    PendingChanges getPendingChanges() {
        return pendingChanges;
    }

    public MessageWriter getWriter() {
        return out;
    }

    private Charset getCharset() {
        return settings.current().charset();
    }

    public void sendStartupResponse(int processId, int secret) {
        out.begin('R', 4).int32(0);
        reported.replaceAll(this::getCurrentValue);
        reported.forEach(this::sendParameterStatus);
        out.begin('K', 8).int32(processId).int32(secret);
        sendReadyForQuery('I');
    }

    private String getCurrentValue(String name, String earlier) {
        String value = settings.current().get(Settings.normalize(name));
        return value == null ? earlier : value;
    }

    private void sendParameterStatus(String name, String value) {
        out.message('S', name + '\0' + value, getCharset());
    }

    /** Reports the settings that have changed, and then that the server is ready. */
    public void sendReadyForQuery(char status) {
        if (settings.current() != lastReported) {
            lastReported = settings.current();
            for (Map.Entry<String, String> entry : reported.entrySet()) {
                String value = getCurrentValue(entry.getKey(), entry.getValue());
                if (!value.equals(entry.setValue(value))) {
                    sendParameterStatus(entry.getKey(), value);
                }
            }
        }
        out.begin('Z', 1).int8(status).flush();
    }

    /** A message without a body, such as ParseComplete. */
    public void sendEmptyMessage(char type) {
        out.begin(type, 0);
    }

    public void sendCommandComplete(String tag) {
        if (tag.isEmpty()) {
            sendEmptyMessage('I');
        } else {
            out.message('C', tag, StandardCharsets.US_ASCII);
        }
    }

    public void sendError(ShoalException error) {
        writeFields(out, 'E', error.fields(), getCharset());
    }

    public void sendWarning(SqlState sqlState, String message) {
        ShoalException warning =
                ShoalException.of(sqlState, message).with('S', "WARNING").with('V', "WARNING");
        if (!"error".equals(settings.current().get("client_min_messages"))) {
            writeFields(out, 'N', warning.fields(), getCharset());
        }
    }

    public void sendParameterDescription(int[] types) {
        out.begin('t', 2 + 4 * types.length).int16(types.length);
        for (int type : types) {
            out.int32(type);
        }
    }

    /** RowDescription, or NoData. */
    public void sendRowDescription(StatementDescription description, short[] formats) {
        if (!description.returnsRows()) {
            sendEmptyMessage('n');
            return;
        }
        List<StatementDescription.Field> fields = description.fields();
        byte[][] names = new byte[fields.size()][];
        int length = 2;
        for (int i = 0; i < names.length; i++) {
            names[i] = fields.get(i).name().getBytes(getCharset());
            length += names[i].length + 19;
        }
        out.begin('T', length).int16(names.length);
        for (int i = 0; i < names.length; i++) {
            StatementDescription.Field field = fields.get(i);
            out.string(names[i]).int32(field.table()).int16(field.column());
            out.int32(field.type()).int16(field.size()).int32(field.modifier());
            out.int16(i < formats.length || formats.length == 1 ? (FormatCodes.isBinary(formats, i) ? 1 : 0) : 0);
        }
    }

    /** CopyInResponse (G) or CopyOutResponse (H). */
    public void sendCopyResponse(char type, Response.CopyFormat format) {
        int code = format.binary() ? 1 : 0;
        out.begin(type, 3 + 2 * format.columns()).int8(code).int16(format.columns());
        for (int i = 0; i < format.columns(); i++) {
            out.int16(code);
        }
    }

    /** Workers repeat the coordinator's notices about DDL, with shard names. Returns the previous value. */
    public boolean suppressWorkerNotices(boolean suppress) {
        boolean previous = workerNoticesSuppressed;
        workerNoticesSuppressed = suppress;
        return previous;
    }

    /** Applies {@code filter} to notices, before any filter that is already installed, while {@code body} runs. */
    public <T> T runWithNoticeFilter(
            Function<Map<Character, String>, Optional<Map<Character, String>>> filter, Supplier<T> body) {
        var outerFilter = noticeFilter;
        noticeFilter = fields -> filter.apply(fields).flatMap(outerFilter);
        try {
            return body.get();
        } finally {
            noticeFilter = outerFilter;
        }
    }

    /** Runs {@code body}, during which the notices that {@code other} receives pass through this output's filters. */
    public <T> T runWithNoticesOf(ClientOutput other, Supplier<T> body) {
        return other.runWithNoticeFilter(noticeFilter, body);
    }

    /** Drops all further notices and notifications, after the client has disconnected. */
    public void discardAsyncMessages() {
        muted = true;
    }

    @Override
    public void countReceivedBytes(long byteCount) {
        receivedByteCount.addAndGet(byteCount);
    }

    /** Returns the size of all responses that servers have sent for this session. */
    public long getReceivedByteCount() {
        return receivedByteCount.get();
    }

    @Override
    public void notice(Node node, Map<Character, String> fields) {
        if (pendingChanges.acceptNotice(node, fields)) {
            return;
        }
        BackendSignal signal = node.isCoordinator() ? BackendSignal.fromNotice(fields) : null;
        if (signal != null) {
            try {
                signalHandler.accept(signal);
            } catch (ShoalException e) {
                sendWarning(e.sqlState(), "could not signal process " + signal.pid() + ": " + e.message());
            }
        } else if (!muted && (node.isCoordinator() || !workerNoticesSuppressed)) {
            noticeFilter.apply(fields).ifPresent(filtered -> writeFields(out, 'N', filtered, getCharset()));
            if (node.isCoordinator()) {
                out.flush();
            }
        }
    }

    @Override
    public void notification(byte[] bytes, int offset, int length) {
        if (!muted) {
            out.message('A', bytes, offset, length);
        }
    }
}
