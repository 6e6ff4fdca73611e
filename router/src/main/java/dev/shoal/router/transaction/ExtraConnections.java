package dev.shoal.router.transaction;

import dev.shoal.catalog.Node;
import dev.shoal.router.backend.Backend;
import dev.shoal.sql.Quote;
import java.util.ArrayList;
import java.util.List;

/** The connections that one statement holds beside its transaction's: to read in parallel, or to hold a barrier. */
final class ExtraConnections {
    final List<Participant> all = new ArrayList<>(0);

    private final Participants participants;
    private int permitCount;

    ExtraConnections(Participants participants) {
        this.participants = participants;
    }

    /** Adds a connection without a permit, for work that must not wait for the pool. */
    Participant add(Node worker) {
        Backend backend = participants.cluster().pools().borrow(worker, participants.cancellation());
        all.add(new Participant(participants.register(backend)));
        return all.getLast();
    }

    /** Up to {@code count} connections to {@code worker} in blocks that import {@code snapshotName}, if the pool has room. */
    List<Backend> importSnapshot(Node worker, int count, TransactionMode mode, String snapshotName) {
        List<Participant> extras = new ArrayList<>(all);
        extras.removeIf(extra -> !extra.backend.node().equals(worker));
        while (permitCount < count && participants.cluster().pools().tryAdmit()) {
            permitCount++;
        }
        while (extras.size() < Math.min(count, permitCount)) {
            Participant extra = add(worker);
            extras.add(extra);
            participants.applySettingsNow(extra);
            extra.begin(mode, Participant.Scope.STATEMENT);
            extra.backend.queueOnce("SET TRANSACTION SNAPSHOT " + Quote.literal(snapshotName));
        }
        return extras.stream().limit(count).map(extra -> extra.backend).toList();
    }

    void release() {
        if (!all.isEmpty()) {
            ScatterGather.attempt(all, extra -> {});
            ScatterGather.attempt(all, Participant::rollback);
            all.forEach(extra -> participants.release(extra.backend));
            all.clear();
        }
        for (; permitCount > 0; permitCount--) {
            participants.cluster().pools().leave();
        }
    }
}
