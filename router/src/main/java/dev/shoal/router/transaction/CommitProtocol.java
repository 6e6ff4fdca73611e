package dev.shoal.router.transaction;

import dev.shoal.catalog.Row;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.sql.ShoalException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Commits one transaction. One node commits plainly and so decides the outcome: the coordinator if it has anything that
 * must be atomic with the workers' writes, else the writing worker with the highest id. Other writers use {@link
 * TwoPhaseCommit}. Nodes that only read commit after the decision, so that they release no lock before it.
 */
final class CommitProtocol {
    private static final String RUN_DEFERRED_CHECKS = "SET CONSTRAINTS ALL IMMEDIATE";

    private final Participants participants;
    private final List<Participant> writers = new ArrayList<>();
    private final List<Participant> readers = new ArrayList<>();
    private final boolean readOnly;
    private final boolean hasCoordinatorEffects;
    private @Nullable Participant coordinator;
    private boolean isCoordinatorFlushed;

    /**
     * @param readOnly whether the transaction is READ ONLY now, so that it cannot insert its decision
     * @param hasCoordinatorEffects whether it may have written or drawn a sequence value on the coordinator
     */
    CommitProtocol(Participants participants, boolean readOnly, boolean hasCoordinatorEffects) {
        this.participants = participants;
        this.readOnly = readOnly;
        this.hasCoordinatorEffects = hasCoordinatorEffects;
        for (Participant participant : participants.all()) {
            if (participant.scope() == Participant.Scope.NONE) {
                continue;
            }
            if (participant.backend.node().isCoordinator()) {
                coordinator = participant;
            } else {
                (participant.hasWritten() ? writers : readers).add(participant);
            }
        }
        writers.sort(Participant.NODE_ORDER);
    }

    boolean hasWorkerWrites() {
        return !writers.isEmpty();
    }

    void run() {
        if (writers.isEmpty()) {
            commitWithoutWorkerWrites();
            return;
        }
        Runnable noteFlushed = coordinator == null
                ? () -> {}
                : participants.cluster().walFlusher().prepareFlushNotice(coordinator.backend.node());
        boolean coordinatorDecides = runPreCommitChecks();
        if (coordinator != null && !coordinatorDecides) {
            readers.add(coordinator);
        }
        if (isCoordinatorFlushed) {
            noteFlushed.run();
        } else if (!coordinatorDecides) {
            participants.flushSequences();
        }
        if (writers.size() == 1 && !coordinatorDecides) {
            commitOneWorker(writers.getFirst());
            ScatterGather.attemptUnlessSilent(readers, Participant::commit);
            return;
        }
        if (readOnly && coordinator != null && coordinatorDecides) {
            coordinator.queueRestoreReadWrite();
        } else if (readOnly && coordinator != null) {
            readers.remove(coordinator);
            ScatterGather.run(List.of(coordinator), Participant::commit);
        }
        Participant decider = coordinatorDecides || readOnly
                ? participants.get(participants.cluster().coordinator())
                : writers.removeLast();
        new TwoPhaseCommit(participants, writers, decider).run(readers);
        if (coordinatorDecides) {
            noteFlushed.run();
        }
    }

    private void commitWithoutWorkerWrites() {
        boolean coordinatorWrote = coordinator != null && coordinator.hasWritten();
        if (coordinator != null) {
            readers.add(coordinator);
        }
        ScatterGather.attemptUnlessSilent(readers, Participant::commit).forEach((participant, failure) -> {
            if (!participant.backend.pipeline().isBroken()) {
                throw failure;
            } else if (coordinatorWrote && participant.equals(coordinator)) {
                throw TwoPhaseCommit.newUnknownOutcomeError(failure);
            }
        });
    }

    /**
     * Deferred constraints may wait for row locks, so they run before any node holds a barrier. Returns whether the
     * coordinator must decide.
     */
    private boolean runPreCommitChecks() {
        List<Participant> checked = new ArrayList<>();
        List<Row> coordinatorEffects = new ArrayList<>(1);
        for (Participant writer : writers) {
            if (writer.mayHaveDeferredChecks()) {
                checked.add(writer);
            }
        }
        if (coordinator != null && (coordinator.hasWritten() || hasCoordinatorEffects)) {
            checked.add(coordinator);
        } else if (writers.size() == 1) {
            checked.forEach(writer -> writer.backend.queue(RUN_DEFERRED_CHECKS));
            return false;
        }
        ScatterGather.run(checked, participant -> {
            Backend backend = participant.backend;
            backend.queue(RUN_DEFERRED_CHECKS);
            if (backend.node().isCoordinator()) {
                backend.queue(
                        "SELECT shoal.has_commit_effects(), shoal.has_unflushed_wal()",
                        DataRows.collect(coordinatorEffects, backend.charset()));
            }
        });
        isCoordinatorFlushed =
                !coordinatorEffects.isEmpty() && !coordinatorEffects.getFirst().bool(1);
        return coordinator != null
                && (coordinator.mayHaveNotified()
                        || (!coordinatorEffects.isEmpty()
                                && coordinatorEffects.getFirst().bool(0)));
    }

    private void commitOneWorker(Participant writer) {
        try {
            writer.queueLockForCommit();
            writer.commit();
            writer.backend.pipeline().finish();
        } catch (ShoalException e) {
            throw writer.backend.pipeline().isBroken() ? TwoPhaseCommit.newUnknownOutcomeError(e) : e;
        }
        participants.completeOnePhaseCommit(writer);
    }
}
