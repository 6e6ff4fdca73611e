package dev.shoal.router.transaction;

import dev.shoal.catalog.Node;
import dev.shoal.router.backend.AsyncMessageListener;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Settings;
import dev.shoal.router.backend.pool.CoordinatorLease;
import dev.shoal.router.backend.pool.Permit;
import dev.shoal.router.transaction.Participant.Scope;
import dev.shoal.sql.ShoalException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The connections that a session holds for its current transaction: at most one to each node. */
public final class Participants {
    private final ClusterContext cluster;
    private final CoordinatorLease coordinatorLease;
    private final Supplier<Settings> settings;
    private final AsyncMessageListener listener;
    private final Cancellation cancellation;
    private final List<Participant> all = new ArrayList<>();
    private final Map<Node, ShoalException> unavailable = new HashMap<>();
    private boolean hasNeededExcludedNode;
    private @Nullable Permit permit;
    private volatile long admittedMillis;

    /** Lasts from one transaction to the next: see {@link TransactionTime}. */
    int workerOnlyTransactionCount;

    private volatile @Nullable String preparedGid;

    public Participants(
            ClusterContext cluster,
            CoordinatorLease coordinatorLease,
            Supplier<Settings> settings,
            AsyncMessageListener listener) {
        this(cluster, coordinatorLease, settings, listener, new Cancellation());
    }

    public Participants(
            ClusterContext cluster,
            CoordinatorLease coordinatorLease,
            Supplier<Settings> settings,
            AsyncMessageListener listener,
            Cancellation cancellation) {
        this.cancellation = cancellation;
        this.cluster = cluster;
        this.coordinatorLease = coordinatorLease;
        this.settings = settings;
        this.listener = listener;
    }

    public ClusterContext cluster() {
        return cluster;
    }

    public Cancellation cancellation() {
        return cancellation;
    }

    /** Every connection on which the session may hold or await a lock. Thread-safe. */
    public List<Backend> getLockingBackends() {
        List<Backend> backends = new ArrayList<>(cancellation.backends());
        Backend pinned = coordinatorLease.getIdlePinnedBackend();
        if (pinned != null) {
            backends.add(pinned);
        }
        return backends;
    }

    /** Whether the session has state on its coordinator connection, such as temporary tables. */
    public boolean isPinned() {
        return coordinatorLease.isPinned();
    }

    public Settings settings() {
        return settings.get();
    }

    /** When the transaction took its first connection, by the wall clock. */
    public long admittedMillis() {
        return admittedMillis;
    }

    /** The gid of the two-phase commit that is in progress. Safe from any thread. */
    public @Nullable String getPreparedGid() {
        return preparedGid;
    }

    void setPreparedGid(@Nullable String gid) {
        preparedGid = gid;
    }

    /** Makes the sequence values that earlier transactions drew durable, before a worker commits rows that hold them. */
    void flushSequences() {
        cluster.walFlusher().flushBeforeCommit(cluster.coordinator(), cluster.pools());
    }

    void completeOnePhaseCommit(Participant worker) {
        if (worker.commitsAsynchronously()) {
            cluster.walFlusher().markUnflushed(worker.backend.node());
        } else {
            flushAsynchronousCommits();
        }
    }

    void flushAsynchronousCommits() {
        cluster.walFlusher().flushMarkedWorkers(cluster.pools());
    }

    public boolean hasWrittenOnWorkers() {
        return all.stream()
                .anyMatch(participant ->
                        participant.hasWritten() && !participant.backend.node().isCoordinator());
    }

    List<Participant> all() {
        return all;
    }

    List<Participant> listInScope(Scope scope) {
        List<Participant> found = new ArrayList<>();
        for (Participant participant : all) {
            if (participant.scope() == scope) {
                found.add(participant);
            }
        }
        return found;
    }

    @Nullable
    Participant find(Node node) {
        for (Participant participant : all) {
            if (participant.backend.node().equals(node)) {
                return participant;
            }
        }
        return null;
    }

    Participant get(Node node) {
        return get(node, false);
    }

    /** @param isOptional whether the transaction may not need {@code node}, and so should not wait long for it */
    Participant get(Node node, boolean isOptional) {
        cancellation.check();
        Participant participant = find(node);
        if (participant != null) {
            return participant;
        }
        ShoalException failure = unavailable.isEmpty() ? null : unavailable.get(node);
        if (failure != null) {
            hasNeededExcludedNode = true;
            throw failure;
        }
        if (permit == null) {
            permit = cluster.pools().admit(cancellation, coordinatorLease.isPinned());
            admittedMillis = System.currentTimeMillis();
        }
        participant = new Participant(register(
                node.isCoordinator()
                        ? coordinatorLease.take(cancellation)
                        : isOptional
                                ? cluster.pools().borrowOptional(node, cancellation)
                                : cluster.pools().borrow(node, cancellation)));
        all.add(participant);
        return participant;
    }

    /** Makes a backend's notices and cancellation the session's. */
    Backend register(Backend backend) {
        backend.pipeline().listen(listener);
        cancellation.add(backend);
        return backend;
    }

    /** Whether losing the connection to {@code node} would lose writes or locks of the transaction. */
    boolean holdsEarlierWork(Node node) {
        Participant participant = find(node);
        return participant != null && participant.holdsEarlierWork();
    }

    /** Releases a node that missed the snapshot. Whatever needs it later gets the failure. */
    void exclude(Node node, ShoalException failure) {
        unavailable.put(node, failure);
        discard(node);
    }

    /** Gives up the connection to {@code node}, on which the transaction has done nothing. */
    void discard(Node node) {
        Participant participant = find(node);
        if (participant != null) {
            all.remove(participant);
            release(participant);
        }
    }

    /** Whether the transaction has failed to use a node that missed a snapshot. */
    boolean hasNeededExcludedNode() {
        return hasNeededExcludedNode;
    }

    void clearExclusions() {
        if (!unavailable.isEmpty()) {
            unavailable.clear();
        }
    }

    /**
     * Returns whether anything was queued. An open coordinator has run the user's own SET statements, local ones too, and
     * is left as it is.
     */
    boolean applySettings(Participant participant) {
        if (!participant.backend.node().isCoordinator()) {
            return participant.backend.settings().apply(settings().forWorkers());
        }
        if (participant.scope() == Scope.NONE) {
            applySettingsNow(participant);
        }
        return false;
    }

    void applySettingsNow(Participant participant) {
        Backend backend = participant.backend;
        Settings requested =
                backend.node().isCoordinator() ? settings() : settings().forWorkers();
        if (backend.settings().apply(requested)) {
            backend.pipeline().finish();
            backend.settings().apply(requested);
        }
    }

    /** Reads every outstanding response after a failure, so that the connections can take a rollback. */
    void drain() {
        ScatterGather.attempt(all, participant -> {
            Backend backend = participant.backend;
            if (participant.scope() == Scope.NONE && !backend.pipeline().isQuiet()) {
                // A sync would commit whatever was queued.
                backend.pipeline().abandon();
            }
        });
    }

    void release() {
        all.forEach(this::release);
        all.clear();
        hasNeededExcludedNode = false;
        clearExclusions();
        if (permit != null) {
            permit.release();
            permit = null;
        }
    }

    private void release(Participant participant) {
        if (participant.backend.node().isCoordinator()) {
            cancellation.remove(participant.backend);
            coordinatorLease.put(participant.backend);
        } else {
            release(participant.backend);
        }
    }

    void release(Backend backend) {
        cancellation.remove(backend);
        backend.release();
    }
}
