package dev.shoal.router.session.state;

import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Response;
import dev.shoal.router.backend.Settings;
import dev.shoal.router.backend.pool.CoordinatorLease;
import dev.shoal.router.protocol.MessageWriter;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.runtime.Router;
import dev.shoal.router.runtime.SignalDispatcher;
import dev.shoal.router.session.settings.InitialSessionState;
import dev.shoal.router.session.settings.ServerRelease;
import dev.shoal.router.session.settings.SessionSettings;
import dev.shoal.router.session.settings.UntrackedSettings;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.router.transaction.Cancellation;
import dev.shoal.router.transaction.ClusterContext;
import dev.shoal.router.transaction.Participants;
import dev.shoal.sql.ShoalException;
import java.util.Map;

/**
 * The state that lasts as long as a client's connection. {@link TransactionState} and {@link StatementState} hold the state of
 * shorter duration. Only the session's thread uses it.
 */
public final class SessionState {
    public final Router router;
    public final ClusterContext cluster;
    public final SessionSettings settings;
    public final ClientOutput output;
    public final CoordinatorLease coordinatorLease;
    public final Participants participants;
    public final SessionCatalog catalog;
    public final TransactionState transaction;
    public final StatementCompiler compiler;
    public final PreparedStatementRegistry preparedStatements;
    final String user;
    public final ServerRelease serverRelease;
    final SessionMemoryQuota quota = new SessionMemoryQuota();
    public final PortalRegistry portals = new PortalRegistry(quota);

    public final RecentTableSizes recentSizes = new RecentTableSizes();
    public final EagerCursors eagerCursors = new EagerCursors();
    public final UntrackedSettings untrackedSettings = new UntrackedSettings();

    private boolean listening;
    private volatile int pinnedPid;

    public SessionState(Router router, ClusterContext cluster, InitialSessionState initialState, MessageWriter out) {
        this(
                router,
                cluster,
                initialState.settings(),
                initialState.reported(),
                initialState.serverRelease(),
                out,
                new Cancellation());
        participants.cancellation().setConnectionFilter(settings::isCompatibleWith);
    }

    @SuppressWarnings(
            "NullAway.Init") // The components store the reference, and dereference it only after construction.
    private SessionState(
            Router router,
            ClusterContext cluster,
            Settings initialSettings,
            Map<String, String> reported,
            ServerRelease serverRelease,
            MessageWriter out,
            Cancellation cancellation) {
        this.router = router;
        this.cluster = cluster;
        this.user = cluster.pools().connector().user();
        this.serverRelease = serverRelease;
        this.settings = new SessionSettings(initialSettings);
        this.output =
                new ClientOutput(out, settings, reported, signal -> SignalDispatcher.dispatch(signal, router, cluster));
        this.coordinatorLease = new CoordinatorLease(cluster.pools(), cluster.coordinator());
        this.participants = new Participants(cluster, coordinatorLease, settings::current, output, cancellation);
        this.catalog = new SessionCatalog(this);
        this.transaction = new TransactionState(this);
        this.compiler = new StatementCompiler(this);
        this.preparedStatements = new PreparedStatementRegistry(this);
    }

    /** Creates a session of another login for a part of the running statement. Cancel requests and the deadlock detector see both as one. */
    public SessionState createServiceSession(ClusterContext serviceCluster, Settings serviceSettings) {
        return new SessionState(
                router,
                serviceCluster,
                serviceSettings,
                Map.of(),
                serverRelease,
                output.getWriter(),
                participants.cancellation());
    }

    /** Returns the coordinator connection: inside the transaction if it has joined it, else in autocommit mode. */
    public Backend getCoordinator() {
        return transaction.getOrBegin().bare(cluster.coordinator());
    }

    /** Returns the coordinator connection inside the transaction, without a savepoint for a retry. */
    public Backend joinCoordinator() {
        return transaction.getOrBegin().joinUnmarked(cluster.coordinator(), AccessMode.READ);
    }

    public boolean isCoordinatorInTransaction() {
        return transaction.getOrBegin().isOpen(cluster.coordinator());
    }

    /** Has the coordinator analyze {@code sql}. An error leaves the transaction usable. */
    public StatementDescription describe(String sql, int[] parameterTypes) {
        Backend coordinator = getCoordinator();
        if (!isCoordinatorInTransaction()) {
            return coordinator.describe(sql, parameterTypes);
        }
        coordinator.pipeline().finish();
        coordinator.queue("SAVEPOINT shoal_describe");
        try {
            Response response = coordinator.queueDescribe(sql, parameterTypes);
            coordinator.queue("RELEASE shoal_describe");
            coordinator.pipeline().finish();
            return response.description();
        } catch (ShoalException e) {
            if (!coordinator.pipeline().isBroken()) {
                coordinator.execute("ROLLBACK TO shoal_describe; RELEASE shoal_describe");
                coordinator.settings().assume(settings.current());
            }
            throw e;
        }
    }

    /** Retains the coordinator connection for the rest of the session. */
    public void pinCoordinator() {
        Backend coordinator = getCoordinator();
        coordinator.markDirty();
        pinnedPid = coordinator.pid();
        coordinatorLease.pin();
    }

    /** Pins the coordinator connection, which holds the seed. A pinned session has its own plan cache, which starts empty. */
    public void markRandomSeeded() {
        pinCoordinator();
        if (!untrackedSettings.isRandomSeeded()) {
            untrackedSettings.markRandomSeeded();
            catalog.discardPrivatePlans();
        }
    }

    /** Returns the process id of the pinned connection, or 0. Thread-safe. */
    public int getPinnedPid() {
        return coordinatorLease.isPinned() ? pinnedPid : 0;
    }

    public boolean isListening() {
        return listening;
    }

    public void markListening() {
        listening = true;
    }
}
