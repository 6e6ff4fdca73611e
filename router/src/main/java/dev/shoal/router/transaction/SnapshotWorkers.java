package dev.shoal.router.transaction;

import dev.shoal.catalog.Node;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.transaction.barrier.SnapshotBarrier;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/**
 * Gathers the workers of one snapshot. One that is down or silent is left out unless it is required, so that it delays
 * and fails only the statements that need it.
 *
 * @param required the workers that are known to be needed
 * @param isForTransaction whether the snapshot outlasts the statement, which then cannot take a new one
 */
record SnapshotWorkers(Participants participants, Collection<Node> required, boolean isForTransaction) {
    /** Returns those of {@code workers} that are not left out, in node order. */
    List<Participant> connect(Collection<Node> workers) {
        List<Participant> connected = new ArrayList<>(workers.size());
        for (Node worker : workers) {
            try {
                connected.add(connect(worker));
            } catch (ShoalException e) {
                if (!isOptional(worker) || !e.isInClassOf(SqlState.CONNECTION_EXCEPTION)) {
                    throw e;
                }
                exclude(worker, e);
            }
        }
        connected.sort(Participant.NODE_ORDER);
        return connected;
    }

    private Participant connect(Node worker) {
        boolean skipsIfSilent = skipsIfSilent(worker);
        Participant participant = participants.get(worker, skipsIfSilent);
        if (skipsIfSilent && participant.scope() == Participant.Scope.NONE) {
            participant.backend.setOptional(true);
            try {
                participants.applySettingsNow(participant);
            } finally {
                participant.backend.setOptional(false);
            }
        }
        return participant;
    }

    /** Removes from {@code workers} those that are left out. */
    void acquireBarrier(List<Participant> workers) {
        workers.sort(Participant.NODE_ORDER);
        List<Backend> backends = new ArrayList<>(workers.size());
        for (Participant worker : workers) {
            worker.noteBarrierUse();
            worker.backend.setOptional(skipsIfSilent(worker.backend.node()));
            backends.add(worker.backend);
        }
        try {
            new SnapshotBarrier(backends, backend -> isOptional(backend.node()), participants.cancellation()::check)
                    .acquire()
                    .forEach((backend, failure) -> {
                        workers.removeIf(worker -> worker.backend.equals(backend));
                        exclude(backend.node(), failure);
                    });
        } finally {
            workers.forEach(worker -> worker.backend.setOptional(false));
        }
    }

    private boolean isOptional(Node worker) {
        return !required.contains(worker) && !participants.holdsEarlierWork(worker);
    }

    /** A statement that turns out to need a silent worker is repeated, and then waits for it. */
    private boolean skipsIfSilent(Node worker) {
        return isOptional(worker) && !participants.hasNeededExcludedNode();
    }

    private void exclude(Node worker, ShoalException failure) {
        boolean isSkipped =
                skipsIfSilent(worker) && participants.cluster().pools().isSuspected(worker);
        participants.exclude(worker, isSkipped ? newMissedSnapshotError(worker) : failure);
    }

    private ShoalException newMissedSnapshotError(Node worker) {
        ShoalException error = ShoalException.of(
                        SqlState.SERIALIZATION_FAILURE, worker + " did not respond when the snapshot was taken")
                .with(ShoalException.HINT, "Run the transaction again.");
        return isForTransaction ? error : error.withReason(ShoalException.Reason.CONCURRENT_CHANGE);
    }
}
