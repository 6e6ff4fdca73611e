package dev.shoal.router.admin.restore;

import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Decides whether the nodes are at one point in time. Two things show that they are not: generations that are further
 * apart than one step, and a point-in-time recovery to anything but a common restore point. A recovery to a timestamp is
 * always a fault, because the steps of a commit on its nodes are never simultaneous.
 *
 * @param markers those of the nodes that answered, the coordinator's first
 * @param isComplete whether every node answered
 */
public record RestoreAssessment(List<RestoreMarker> markers, boolean isComplete) {
    public static final String HINT =
            "Restore every server to one point made by citus_create_restore_point. To use the data"
                    + " as it is, run SELECT shoal.accept_restored_nodes() on the coordinator itself.";

    /** Returns the fault that two consecutive readings both show. One alone can be torn by another router's update. */
    public Optional<String> findFault(Supplier<RestoreAssessment> reread) {
        return compareWith(this).isEmpty() ? Optional.empty() : reread.get().compareWith(this);
    }

    private Optional<String> compareWith(RestoreAssessment earlier) {
        if (isAccepted() || isAtRestorePoint()) {
            return Optional.empty();
        }
        if (markers.stream().anyMatch(marker -> marker.hasNewTimeline() && marker.hasRecoveryTarget())
                || (isComplete && markers.size() > 1 && markers.stream().allMatch(RestoreMarker::hasNewTimeline))) {
            List<String> restored = markers.stream()
                    .filter(RestoreMarker::hasNewTimeline)
                    .map(marker -> marker.node().toString())
                    .toList();
            return Optional.of("the nodes are not at one restore point, so transactions may be incomplete: "
                    + String.join(", ", restored) + " came out of archive recovery");
        }
        Optional<RestoreMarker> newest = earlier.markers.stream()
                .filter(marker -> marker.generation() != null)
                .max(Comparator.comparing(marker -> Objects.requireNonNull(marker.generation())));
        return newest.flatMap(ahead -> markers.stream()
                .filter(marker -> marker.generation() != null && marker.generation() + 1 < earlier.getMaxGeneration())
                .findFirst()
                .map(behind ->
                        "%s has older data than %s, so transactions may be incomplete: its generation is %d, not %d"
                                .formatted(behind.node(), ahead.node(), behind.generation(), ahead.generation())));
    }

    boolean isAccepted() {
        return markers.getFirst().isAccepted();
    }

    /** Whether every node was restored to the same restore point. */
    boolean isAtRestorePoint() {
        String point = markers.getFirst().restorePoint();
        return point != null
                && markers.stream().allMatch(marker -> marker.hasNewTimeline() && point.equals(marker.restorePoint()));
    }

    long getMaxGeneration() {
        return markers.stream()
                .map(RestoreMarker::generation)
                .filter(Objects::nonNull)
                .max(Long::compare)
                .orElse(0L);
    }
}
