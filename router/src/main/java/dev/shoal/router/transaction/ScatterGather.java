package dev.shoal.router.transaction;

import dev.shoal.router.backend.Backend;
import dev.shoal.sql.ShoalException;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;

/** Flushes every participant's pipeline, then reads every response, also after a failure: one round trip in total. */
final class ScatterGather {
    private ScatterGather() {}

    /** Returns the failures, in the order of the participants. */
    static Map<Participant, ShoalException> attempt(Collection<Participant> participants, Consumer<Participant> queue) {
        Map<Participant, ShoalException> failures = new LinkedHashMap<>();
        for (Participant participant : participants) {
            try {
                queue.accept(participant);
                participant.backend.pipeline().syncIfQueued();
            } catch (ShoalException e) {
                failures.put(participant, e);
            }
        }
        for (Participant participant : participants) {
            Backend backend = participant.backend;
            try {
                backend.pipeline().await(null);
            } catch (ShoalException e) {
                failures.putIfAbsent(participant, e);
            }
        }
        return failures;
    }

    /** As {@link #attempt}, for work whose failure on a worker is harmless: a silent one is disconnected after about a second. */
    static Map<Participant, ShoalException> attemptUnlessSilent(
            Collection<Participant> participants, Consumer<Participant> queue) {
        try {
            return attempt(participants, participant -> {
                participant.backend.setOptional(!participant.backend.node().isCoordinator());
                queue.accept(participant);
            });
        } finally {
            participants.forEach(participant -> participant.backend.setOptional(false));
        }
    }

    static void run(Collection<Participant> participants, Consumer<Participant> queue) {
        for (ShoalException failure : attempt(participants, queue).values()) {
            throw failure;
        }
    }
}
