package dev.shoal.router.transaction;

import dev.shoal.catalog.FaultPoint;
import dev.shoal.catalog.Row;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Response;
import dev.shoal.router.backend.Settings;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Prepares some workers, then commits the deciding node with a row in its {@code shoal.decisions}, then finishes the
 * prepared transactions. Their in-doubt locks hide the last step: a statement that could miss it waits for it.
 */
final class TwoPhaseCommit {
    private static final Logger LOG = LoggerFactory.getLogger(TwoPhaseCommit.class);

    /** From this many workers on, one attempt on all of them saves round trips over locking one after the other. */
    private static final int MIN_WORKERS_FOR_PARALLEL_LOCKING = 3;

    private final Participants participants;
    private final List<Participant> workers;
    private final Participant decider;
    private final String gid;

    /** @param workers those to prepare, in node order; a worker that decides has a higher id than all of them */
    TwoPhaseCommit(Participants participants, List<Participant> workers, Participant decider) {
        this.participants = participants;
        this.workers = workers;
        this.decider = decider;
        this.gid = Gid.allocate(
                decider.backend.node(),
                Objects.requireNonNullElse(
                        participants.settings().get(Settings.AUTHORIZATION),
                        participants.cluster().pools().connector().user()));
    }

    /** @param readers commit together with the prepared transactions */
    void run(List<Participant> readers) {
        participants.setPreparedGid(gid);
        try {
            FaultPoint.reach("commit.before-prepare");
            acquireLocksInOrder();
            prepare();
            FaultPoint.reach("commit.after-prepare");
            decide();
            FaultPoint.reach("commit.after-decision");
            finish(readers);
            FaultPoint.reach("commit.after-finish");
        } finally {
            participants.setPreparedGid(null);
            Gid.release(gid);
        }
        if (!workers.getFirst().commitsAsynchronously()) {
            participants.flushAsynchronousCommits();
        }
    }

    /** Afterwards only the last worker can wait for a barrier, so that all can prepare in parallel. */
    private void acquireLocksInOrder() {
        int lockedCount = workers.size() >= MIN_WORKERS_FOR_PARALLEL_LOCKING ? tryLockAll() : 0;
        for (int i = 0; i < workers.size(); i++) {
            Participant worker = workers.get(i);
            worker.queueLockForPrepare(i >= lockedCount);
            if (i >= lockedCount && i < workers.size() - 1) {
                worker.backend.pipeline().finish();
            }
        }
    }

    /** Returns how many workers, from the first on, granted their locks. The others are left without any. */
    private int tryLockAll() {
        Map<Participant, List<Row>> results = new HashMap<>();
        ScatterGather.run(workers, worker -> {
            List<Row> result = new ArrayList<>(1);
            results.put(worker, result);
            worker.backend.queue("SAVEPOINT shoal_barrier");
            worker.queueTryLockForPrepare(DataRows.collect(result, worker.backend.charset()));
        });
        int lockedCount = (int) workers.stream()
                .takeWhile(worker ->
                        Objects.requireNonNull(results.get(worker)).getFirst().bool(0))
                .count();
        ScatterGather.run(
                workers.subList(lockedCount, workers.size()),
                worker -> worker.backend.queue("ROLLBACK TO shoal_barrier"));
        return lockedCount;
    }

    private void prepare() {
        String prepare = "PREPARE TRANSACTION " + Quote.literal(gid);
        Map<Participant, Response> responses = new HashMap<>();
        Map<Participant, ShoalException> failures = ScatterGather.attempt(workers, worker -> {
            responses.put(worker, worker.backend.queueOnce(prepare));
            worker.backend.pipeline().sync();
            FaultPoint.reach("commit.during-prepare");
        });
        responses.forEach((worker, response) -> {
            if (response.tag().equals("PREPARE TRANSACTION")) {
                worker.markEnded();
            }
        });
        try {
            for (ShoalException failure : failures.values()) {
                throw failure;
            }
            // A cancel request ends the wait for a standby without an error.
            participants.cancellation().check();
        } catch (ShoalException e) {
            rollBackPrepared();
            throw e;
        }
    }

    private void decide() {
        participants.cancellation().stop();
        Backend backend = decider.backend;
        try {
            if (decider.scope() == Participant.Scope.NONE) {
                participants.applySettingsNow(decider);
                decider.begin(TransactionMode.PLAIN, Participant.Scope.TRANSACTION);
            }
            backend.queue("SELECT shoal.record_commit($1)", RowSink.DISCARD, gid);
            if (!backend.node().isCoordinator()) {
                decider.queueLockForCommit();
            }
            backend.queue("COMMIT");
            backend.pipeline().finish();
            decider.markEnded();
        } catch (ShoalException failure) {
            if (backend.pipeline().isBroken()) {
                resolveLostDecision(failure);
                return;
            }
            rollBackPrepared();
            throw "decisions".equals(failure.field(ShoalException.TABLE))
                    ? ShoalException.of(
                                    SqlState.SERIALIZATION_FAILURE,
                                    "recovery rolled back the transaction, since its commit stalled for more than "
                                            + PreparedTransactionRecovery.ABANDON_TIMEOUT_SECONDS + " s")
                            .with(ShoalException.HINT, "Run the transaction again.")
                    : failure;
        }
    }

    /** Returns if the deciding node committed, although its response was lost. */
    private void resolveLostDecision(ShoalException connectionError) {
        try {
            if (participants.cluster().recovery().fence(decider.backend.node(), gid)) {
                return;
            }
        } catch (ShoalException stillDown) {
            throw newUnknownOutcomeError(connectionError);
        }
        // Without a prepared transaction, recovery may have finished the commit and deleted its decision.
        throw rollBackPrepared() ? connectionError : newUnknownOutcomeError(connectionError);
    }

    private void finish(List<Participant> readers) {
        String commitPrepared = "COMMIT PREPARED " + Quote.literal(gid);
        List<Participant> remaining = new ArrayList<>(workers);
        remaining.addAll(readers);
        ScatterGather.attempt(remaining, participant -> {
                    if (participant.scope() != Participant.Scope.NONE) {
                        participant.commit();
                    } else {
                        participant.backend.queueOnce(commitPrepared);
                        participant.backend.pipeline().sync();
                        FaultPoint.reach("commit.during-finish");
                    }
                })
                .forEach((participant, failure) -> {
                    if (workers.contains(participant)) {
                        LOG.warn("left {} on {} to recovery: {}", gid, participant.backend.node(), failure.message());
                    }
                });
    }

    /** Returns whether any prepared transaction was rolled back. Recovery rolls back those that this misses. */
    private boolean rollBackPrepared() {
        participants.cancellation().stop();
        List<Participant> prepared = workers.stream()
                .filter(worker -> worker.scope() == Participant.Scope.NONE)
                .toList();
        return ScatterGather.attempt(prepared, worker -> {
                            worker.backend.settings().rolledBack();
                            worker.backend.queueOnce("ROLLBACK PREPARED " + Quote.literal(gid));
                        })
                        .size()
                < prepared.size();
    }

    static ShoalException newUnknownOutcomeError(ShoalException cause) {
        return ShoalException.of(
                        SqlState.TRANSACTION_RESOLUTION_UNKNOWN,
                        "the outcome of the commit is unknown: " + cause.message())
                .with(ShoalException.HINT, "It is committed everywhere or nowhere. Check before you repeat it.");
    }
}
