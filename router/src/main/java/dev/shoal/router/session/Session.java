package dev.shoal.router.session;

import dev.shoal.catalog.Node;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Connector;
import dev.shoal.router.monitoring.SessionActivity;
import dev.shoal.router.protocol.MessageReader;
import dev.shoal.router.protocol.MessageWriter;
import dev.shoal.router.runtime.Router;
import dev.shoal.router.runtime.RouterConfig;
import dev.shoal.router.runtime.RouterRegistry;
import dev.shoal.router.runtime.SessionHandle;
import dev.shoal.router.runtime.SessionRegistry;
import dev.shoal.router.session.protocol.ExtendedQueryHandler;
import dev.shoal.router.session.protocol.FunctionCallHandler;
import dev.shoal.router.session.protocol.LargeMessageLimiter;
import dev.shoal.router.session.protocol.PortalRunner;
import dev.shoal.router.session.protocol.SimpleQueryHandler;
import dev.shoal.router.session.settings.InitialSessionState;
import dev.shoal.router.session.state.SessionState;
import dev.shoal.router.transaction.Cancellation;
import dev.shoal.router.transaction.ClusterContext;
import dev.shoal.router.transaction.Participants;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.charset.Charset;
import java.util.Map;
import java.util.Properties;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One client's connection from its login on. A frontend gives it one message at a time, on any one thread; all that a
 * message asks for is done and written when {@link #handle} returns. Only cancelling is safe from another thread.
 */
public final class Session implements SessionHandle, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Session.class);

    private final SessionRegistry.Key key = SessionRegistry.newKey();
    private final LargeMessageLimiter largeMessages = new LargeMessageLimiter();
    private final IdleMonitor idleMonitor;
    private final SessionState state;
    private final SessionActivity activity;
    private final PortalRunner portalRunner;
    private final ExtendedQueryHandler extended;
    private @Nullable SimpleQueryHandler simple;
    private boolean skippingToSync;
    private volatile boolean idle = true;
    private volatile boolean closed;

    private Session(Router router, ClusterContext cluster, InitialSessionState initialState, MessageWriter out) {
        state = new SessionState(router, cluster, initialState, out);
        activity = router.getActivityPublisher()
                .register(
                        cluster.pools().connector().user(),
                        initialState.settings(),
                        new SessionActivityOwner(this, state, key.id()));
        portalRunner = new PortalRunner(state, activity);
        extended = new ExtendedQueryHandler(state, portalRunner);
        idleMonitor = new IdleMonitor(state);
        state.output.sendStartupResponse(key.id(), key.secret());
        idleMonitor.beginIdlePeriod();
        SessionRegistry.add(key, this);
        router.sessions().add(this);
    }

    /**
     * Logs a client in. A new connection to the coordinator verifies the credentials every time.
     *
     * @param credentials {@code user}, {@code password} and what else pgjdbc needs to log in as this client
     * @param requirePassword whether a coordinator that asks for no password is refused
     * @param startup the client's startup parameters
     */
    public static Session login(
            RouterRegistry routers,
            RouterConfig config,
            Properties credentials,
            boolean requirePassword,
            Map<String, String> startup,
            MessageWriter out) {
        Connector connector = new Connector(config.database(), config.backendProperties(), credentials);
        Backend loginConnection = requirePassword
                ? connector.openWithPassword(config.coordinator())
                : connector.open(config.coordinator());
        try {
            InitialSessionState initialState = InitialSessionState.read(connector, loginConnection, startup);
            if (!initialState.hasLoginTrigger()) {
                // The role's connection limit must leave room for the pool's connection.
                loginConnection.release();
            }
            Router router = routers.enter(config);
            ClusterContext cluster = null;
            try {
                cluster = router.admit(connector, initialState.identity(), initialState.catalogEpoch());
                if (initialState.hasLoginTrigger()) {
                    initialState = initialState.withLoginTriggerSettings(
                            loginConnection,
                            router.catalogs().current().userCode().customSettings());
                }
                return new Session(router, cluster, initialState, out);
            } catch (RuntimeException e) {
                if (cluster == null) {
                    router.leave();
                } else {
                    router.leave(cluster);
                }
                throw e;
            }
        } finally {
            loginConnection.release();
        }
    }

    /** Makes a reader that has read the startup packets read this session's messages. */
    public void attachReader(MessageReader in) {
        in.expect(largeMessages);
    }

    public void setClientAddress(InetSocketAddress address) {
        activity.setClientAddress(address);
    }

    /** Serves a CancelRequest. A wrong key is ignored without a response. */
    public static void cancel(int processId, int secret) {
        SessionRegistry.cancel(new SessionRegistry.Key(processId, secret));
    }

    @Override
    public void end(ShoalException reason) {
        idleMonitor.requestTermination(reason.fatal());
        cancel(reason.fatal());
    }

    @Override
    public boolean holds(Node coordinator, int pid) {
        return state.cluster.coordinator().equals(coordinator)
                && (state.getPinnedPid() == pid
                        || participants().cancellation().backends().stream()
                                .anyMatch(backend -> backend.node().isCoordinator() && backend.pid() == pid));
    }

    @Override
    public void cancel(ShoalException reason) {
        Cancellation cancellation = participants().cancellation();
        cancellation.cancel(cancellation.running(), reason);
    }

    /** Handles the reader's current message, and returns whether the session is still open. */
    public boolean handle(MessageReader in) {
        idle = false;
        char type = in.type();
        try {
            if (!portalRunner.insertBatcher.isEmpty() && !continuesBatch(in)) {
                flushInsertBatch();
            }
            if (extended.hasIncompleteBindBefore(in) && flushInsertBatch()) {
                completeBind(type);
            }
            try {
                if (!closed) {
                    dispatch(in);
                }
            } catch (UncheckedIOException clientGone) {
                throw clientGone;
            } catch (RuntimeException | StackOverflowError | OutOfMemoryError e) {
                if (flushInsertBatch()) {
                    reportError(toClientError(e), type);
                }
            }
        } catch (UncheckedIOException clientGone) {
            close();
        }
        return !closed;
    }

    /** A Bind, an Execute, or the Describe of a portal that the next Execute serves. */
    private boolean continuesBatch(MessageReader in) {
        return switch (in.type()) {
            case 'B' -> portalRunner.insertBatcher.hasOutputCapacity();
            case 'D' -> in.remaining() > 0 && in.array()[in.position()] == 'P' && in.peekType() == 'E';
            case 'E' -> true;
            default -> false;
        };
    }

    /** Returns false if a batched statement failed. Its error has then been sent as the response to its Execute. */
    private boolean flushInsertBatch() {
        try {
            portalRunner.flushInsertBatch();
            return true;
        } catch (UncheckedIOException clientGone) {
            throw clientGone;
        } catch (RuntimeException | OutOfMemoryError e) {
            reportError(toClientError(e), 'E');
            return false;
        }
    }

    private void completeBind(char nextMessageType) {
        try {
            extended.completeBind(nextMessageType);
        } catch (UncheckedIOException clientGone) {
            throw clientGone;
        } catch (RuntimeException | StackOverflowError | OutOfMemoryError e) {
            reportError(toClientError(e), 'B');
        }
    }

    private void dispatch(MessageReader in) {
        char type = in.type();
        idleMonitor.endIdlePeriod();
        if (portalRunner.isCopying()) {
            in.checkAccepted();
            handleCopyMessage(in);
        } else if (type == 'X') {
            close();
        } else if (type == 'S') {
            skippingToSync = false;
            portalRunner.commitImplicitTransaction();
            sendReadyForQuery();
        } else if (!skippingToSync) {
            switch (type) {
                case 'B' -> extended.bind(in);
                case 'E' -> extended.execute(in);
                case 'P' -> extended.parse(in);
                case 'D' -> extended.describe(in);
                case 'C' -> extended.close(in);
                case 'H' -> state.output.getWriter().flush();
                case 'Q' -> {
                    state.preparedStatements.remove("");
                    state.portals.close("");
                    simple = new SimpleQueryHandler(state, portalRunner, in.validString(getCharset()));
                    resumeSimpleQuery();
                }
                case 'F' -> {
                    FunctionCallHandler.run(state, portalRunner, in);
                    sendReadyForQuery();
                }
                // What a client was still sending when its COPY failed.
                case 'd', 'c', 'f' -> {}
                default ->
                    throw MessageReader.violation("invalid frontend message type " + (int) type)
                            .fatal();
            }
        }
    }

    private void handleCopyMessage(MessageReader in) {
        switch (in.type()) {
            case 'd' -> portalRunner.writeCopyData(in.array(), in.position(), in.remaining());
            case 'c' -> {
                portalRunner.finishCopy();
                resumeSimpleQuery();
            }
            case 'f' ->
                throw ShoalException.of(SqlState.QUERY_CANCELED, "COPY from stdin failed: " + in.string(getCharset()));
            case 'H', 'S' -> {}
            default ->
                throw MessageReader.violation(
                                "unexpected message type 0x%02X during COPY from stdin".formatted((int) in.type()))
                        .fatal();
        }
    }

    private void resumeSimpleQuery() {
        if (simple != null && simple.executeRemaining()) {
            portalRunner.commitImplicitTransaction();
            sendReadyForQuery();
        }
    }

    private void sendReadyForQuery() {
        simple = null;
        largeMessages.release();
        state.coordinatorLease.checkAlive();
        state.output.sendReadyForQuery(state.transaction.getStatus());
        idle = state.transaction.getStatus() == 'I';
        idleMonitor.beginIdlePeriod();
    }

    private void reportError(ShoalException cause, char type) {
        ShoalException error = participants().cancellation().explain(cause);
        extended.discardPendingMessages();
        portalRunner.fail(error);
        if (simple != null) {
            simple.handleError(error);
        }
        state.output.sendError(simple == null ? error : simple.adjustPosition(error));
        if ("FATAL".equals(error.field(ShoalException.SEVERITY))) {
            state.output.getWriter().flush();
            close();
        } else if (simple != null || type == 'Q' || type == 'S' || type == 'F') {
            try {
                sendReadyForQuery();
            } catch (ShoalException lost) {
                reportError(lost, type);
            }
        } else {
            skippingToSync = true;
            state.output.getWriter().flush();
        }
    }

    private static ShoalException toClientError(Throwable thrown) {
        return switch (thrown) {
            case ShoalException error -> error;
            case StackOverflowError deep ->
                ShoalException.of(SqlState.STATEMENT_TOO_COMPLEX, "the statement is nested too deeply");
            case OutOfMemoryError full -> ShoalException.of(SqlState.OUT_OF_MEMORY, "the router is out of memory");
            default -> {
                LOG.error("internal error", thrown);
                yield ShoalException.of(SqlState.INTERNAL_ERROR, "internal error in Shoal: " + thrown);
            }
        };
    }

    /** How long the frontend may wait for the client before it calls {@link #poll}; 0 for no limit. */
    public int getPollTimeoutMillis() {
        return idleMonitor.getPollTimeoutMillis();
    }

    /** Forwards pending notifications, enforces the timeouts, and returns whether the session is still open. */
    public boolean poll() {
        try {
            flushInsertBatch();
            idleMonitor.poll();
            state.output.getWriter().flush();
        } catch (ShoalException over) {
            terminate(over);
        } catch (UncheckedIOException clientGone) {
            close();
        }
        return !closed;
    }

    /** Whether the client is between transactions. */
    public boolean isIdle() {
        return idle;
    }

    /** For how long the running statement has run: 0 if there is none, or if it is waiting for the client. */
    public long getRunningNanos() {
        return portalRunner.isCopying() ? 0 : participants().cancellation().runningNanos();
    }

    /** Sends {@code reason} as a FATAL error, and closes the session. */
    public void terminate(ShoalException reason) {
        try {
            portalRunner.insertBatcher.discard();
            state.output.sendError(reason.fatal());
            state.output.getWriter().flush();
        } catch (UncheckedIOException clientGone) {
            LOG.debug("the client left before its last error", clientGone);
        } finally {
            close();
        }
    }

    @Override
    public Participants participants() {
        return state.participants;
    }

    private Charset getCharset() {
        return state.settings.current().charset();
    }

    @Override
    public void close() {
        if (closed) {
            return;
        }
        closed = true;
        state.output.discardAsyncMessages();
        try {
            portalRunner.fail();
            state.transaction.rollback();
            state.coordinatorLease.clear();
        } finally {
            state.portals.closeAll();
            state.preparedStatements.clear();
            largeMessages.close();
            SessionRegistry.remove(key);
            state.router
                    .getActivityPublisher()
                    .unregister(state.cluster.pools().connector().user(), activity);
            state.router.sessions().remove(this);
            state.router.leave(state.cluster);
        }
    }
}
