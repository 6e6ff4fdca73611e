package dev.shoal.router.backend;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.router.protocol.CommandTag;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.StatementDescription;
import java.io.IOException;
import java.nio.charset.Charset;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.postgresql.jdbc.PgConnection;
import org.postgresql.util.HostSpec;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One connection to one server. One thread uses it at a time; any thread may cancel. */
public final class Backend implements SqlConnection {
    /** The scope of statements whose meaning no setting and no DDL changes. */
    public static final Object FIXED = new Object();

    private static final Logger LOG = LoggerFactory.getLogger(Backend.class);

    private static final long WORKER_CANCEL_TIMEOUT_MILLIS = 1000;

    /** Longer, since the connection may hold the session's temporary tables and advisory locks. */
    private static final long COORDINATOR_CANCEL_TIMEOUT_MILLIS = 4000;

    private final Node node;
    private final PgConnection connection;
    private final Pipeline pipeline;
    private final AppliedSettings settings = new AppliedSettings(this);
    private Runnable onRelease = () -> {};
    private boolean dirty;
    private boolean retired;
    private volatile boolean isOptional;

    public Backend(Node node, PgConnection connection) throws IOException {
        this.node = node;
        this.connection = connection;
        this.pipeline = new Pipeline(node, Connector.socketOf(connection), this::cancelOrAbandon);
    }

    public Node node() {
        return node;
    }

    /** While set, the pool's monitor closes this connection if it waits for a node that has just become silent. */
    public void setOptional(boolean isOptional) {
        this.isOptional = isOptional;
    }

    public boolean isOptional() {
        return isOptional;
    }

    /** The node at the address that this connection leads to, which after a failover is not its registered one. */
    public Node getServerAddress() {
        HostSpec server = connection.getQueryExecutor().getHostSpec();
        return new Node(node.id(), server.getHost(), server.getPort());
    }

    public int pid() {
        return connection.getBackendPID();
    }

    public int majorVersion() {
        return connection.getServerMajorVersion();
    }

    /** The parameters that the server reported at login. */
    public Map<String, String> reported() {
        return Map.copyOf(connection.getParameterStatuses());
    }

    public Pipeline pipeline() {
        return pipeline;
    }

    public AppliedSettings settings() {
        return settings;
    }

    public Charset charset() {
        return pipeline.charset();
    }

    /** Queues a statement; {@link Pipeline#finish} runs it. See {@link Pipeline#prepare} for the scope. */
    public Response queue(
            String sql, List<ParameterValue> parameters, short[] formats, @Nullable Object scope, Response response) {
        pipeline.bind(Pipeline.UNNAMED, pipeline.prepare(sql, parameters, scope), parameters, formats);
        return pipeline.execute(Pipeline.UNNAMED, response);
    }

    /** Queues a statement that recurs and means the same for everyone, with parameters as in {@link #query}. */
    public Response queue(String sql, RowSink rows, @Nullable Object... parameters) {
        return queue(sql, textParameters(parameters), FormatCodes.TEXT, FIXED, new Response(rows));
    }

    public Response queue(String sql) {
        return queue(sql, List.of(), FormatCodes.TEXT, FIXED, new Response(RowSink.DISCARD));
    }

    /** Queues a statement that is not worth keeping prepared. */
    public Response queueOnce(String sql) {
        return queue(sql, List.of(), FormatCodes.TEXT, null, new Response(RowSink.DISCARD));
    }

    /** Runs one statement, streaming its rows, and returns its command tag. */
    public String run(String sql, List<ParameterValue> parameters, short[] formats, RowSink rows) {
        Response response = queue(sql, parameters, formats, null, new Response(rows));
        pipeline.finish();
        return response.tag;
    }

    public StatementDescription describe(String sql, int[] parameterTypes) {
        Response response = queueDescribe(sql, parameterTypes);
        pipeline.finish();
        return response.description;
    }

    public Response queueDescribe(String sql, int[] parameterTypes) {
        List<ParameterValue> parameters = Arrays.stream(parameterTypes)
                .mapToObj(type -> ParameterValue.of(type, false, null))
                .toList();
        Response response = new Response(RowSink.DISCARD);
        pipeline.describe(pipeline.prepare(sql, parameters, null), response);
        return response;
    }

    @Override
    public List<Row> query(String sql, @Nullable Object... parameters) {
        List<Row> rows = new ArrayList<>();
        run(sql, textParameters(parameters), FormatCodes.TEXT, DataRows.collect(rows, charset()));
        return rows;
    }

    @Override
    public String execute(String script) {
        pipeline.finish();
        Response response = new Response(RowSink.DISCARD);
        pipeline.script(script, response);
        pipeline.await(null);
        return response.tag;
    }

    @Override
    public CopyInStream copyIn(String sql) {
        return new CopyInStream(pipeline, queueOnce(sql));
    }

    @Override
    public long copyOut(String sql, ByteSink rows) {
        return CommandTag.rows(run(sql, List.of(), FormatCodes.TEXT, rows::write));
    }

    private List<ParameterValue> textParameters(@Nullable Object[] values) {
        List<ParameterValue> parameters = new ArrayList<>(values.length);
        for (Object value : values) {
            String text = value instanceof Collection<?> items ? arrayLiteral(items) : textOf(value);
            parameters.add(ParameterValue.text(0, text, charset()));
        }
        return parameters;
    }

    private static @Nullable String textOf(@Nullable Object value) {
        return value == null ? null : value.toString();
    }

    private static String arrayLiteral(Collection<?> items) {
        return items.stream()
                .map(item -> item == null
                        ? "NULL"
                        : '"' + item.toString().replace("\\", "\\\\").replace("\"", "\\\"") + '"')
                .collect(Collectors.joining(",", "{", "}"));
    }

    /** Sends a cancel request, and returns when the server has acknowledged it or the request has timed out. */
    public void cancel() {
        try {
            connection.cancelQuery();
        } catch (SQLException e) {
            LOG.debug("could not cancel on {}", node, e);
        }
    }

    /**
     * Sends a cancel request. If the server does not acknowledge it in time, the connection is closed: its statement
     * would wait for ever, and the request could still reach a later one.
     */
    public void cancelOrAbandon() {
        try {
            SharedExecutors.start(this::cancel)
                    .get(
                            node.isCoordinator() ? COORDINATOR_CANCEL_TIMEOUT_MILLIS : WORKER_CANCEL_TIMEOUT_MILLIS,
                            TimeUnit.MILLISECONDS);
        } catch (TimeoutException | ExecutionException e) {
            pipeline.abandonUnresponsive();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            pipeline.abandon();
        }
    }

    /** Notes that users' code may have left session state here, which must not reach the next borrower. */
    public void markDirty() {
        if (!dirty && node.isCoordinator()) {
            // That code can also read pg_prepared_statements.
            pipeline.closeClientStatements();
        }
        dirty = true;
    }

    /** Has the connection closed when it is released: not all session state can be reset. */
    public void retire() {
        retired = true;
    }

    public boolean isRetired() {
        return retired;
    }

    public boolean isDirty() {
        return dirty;
    }

    /** Drops everything that a session can leave behind but prepared statements, which are the router's. */
    private void resetSession() {
        settings.forget();
        execute("CLOSE ALL; SET SESSION AUTHORIZATION DEFAULT; RESET ALL; UNLISTEN *;"
                + " SELECT pg_catalog.pg_advisory_unlock_all(); DISCARD TEMP; DISCARD SEQUENCES");
        dirty = false;
    }

    public void onRelease(Runnable action) {
        onRelease = action;
    }

    /** Gives the connection back. Only a clean and idle one is used again. */
    public void release() {
        pipeline.listen(AsyncMessageListener.NOBODY);
        isOptional = false;
        if (dirty && isIdle()) {
            try {
                resetSession();
            } catch (RuntimeException e) {
                LOG.debug("could not reset a connection to {}", node, e);
                pipeline.abandon();
            }
        }
        onRelease.run();
    }

    public boolean isClosed() {
        return connection.getQueryExecutor().isClosed();
    }

    /** Whether the connection works, has no outstanding response and has no open transaction. */
    public boolean isIdle() {
        return !pipeline.isBroken() && pipeline.isQuiet() && pipeline.status() == 'I';
    }
}
