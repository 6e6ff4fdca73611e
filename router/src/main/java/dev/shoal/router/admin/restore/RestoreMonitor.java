package dev.shoal.router.admin.restore;

import dev.shoal.catalog.Node;
import dev.shoal.router.transaction.ClusterContext;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** Checks that a cluster's nodes are at one point in time, and maintains the markers that show it. */
public final class RestoreMonitor {
    public static final long PERIOD_MILLIS = 2000;

    /** A restore point that is this old was left by a router that died while it created it. pg_upgrade resets the timeline. */
    private static final String ADVANCE = """
            generation = CASE WHEN node_id = $1 THEN greatest(generation, $2) ELSE $2 END, node_id = $1,
            timeline = least(timeline, shoal.get_timeline()),
            restore_point = CASE WHEN restore_point_created_at > pg_catalog.now() - interval '1 minute' THEN restore_point END""";

    private static final String RESET =
            "timeline = shoal.get_timeline(), node_id = $1, generation = $2, restore_point = NULL, is_accepted = false";

    private final ClusterContext cluster;
    private final List<Node> workers;

    public RestoreMonitor(ClusterContext cluster, List<Node> workers) {
        this.cluster = cluster;
        this.workers = workers;
    }

    /**
     * Returns the error for the clients, if the nodes are at different points.
     *
     * @param advancesGeneration false for an idle cluster, which then writes no WAL
     */
    public Optional<ShoalException> verify(boolean advancesGeneration) {
        RestoreAssessment assessment = read();
        Optional<String> fault = assessment.findFault(this::read);
        if (fault.isEmpty() && assessment.isComplete()) {
            maintain(assessment, advancesGeneration);
        }
        return fault.map(message ->
                ShoalException.of(SqlState.DATA_CORRUPTED, message).with(ShoalException.HINT, RestoreAssessment.HINT));
    }

    public static boolean isAdministrator(ClusterContext cluster) {
        return new RestoreMonitor(cluster, List.of())
                .read(cluster.coordinator())
                .isWritable();
    }

    private RestoreAssessment read() {
        List<RestoreMarker> markers = new ArrayList<>(List.of(read(cluster.coordinator())));
        for (Node worker : workers) {
            try {
                markers.add(read(worker));
            } catch (ShoalException unavailable) {
                // The assessment is incomplete until the worker is back.
            }
        }
        return new RestoreAssessment(markers, markers.size() > workers.size());
    }

    private RestoreMarker read(Node node) {
        return cluster.pools().use(node, connection -> RestoreMarker.read(node, connection));
    }

    private void maintain(RestoreAssessment assessment, boolean advancesGeneration) {
        List<RestoreMarker> markers = assessment.markers();
        boolean isWritable = markers.stream().allMatch(RestoreMarker::isWritable);
        long generation = assessment.getMaxGeneration();
        if (assessment.isAccepted() || assessment.isAtRestorePoint()) {
            if (isWritable) {
                // The coordinator is marked first and reset last, so that an interrupted reset is no fault.
                update(cluster.coordinator(), "is_accepted = true");
                markers.reversed()
                        .forEach(marker ->
                                update(marker.node(), RESET, marker.node().id(), generation));
            }
            return;
        }
        for (RestoreMarker marker : markers) {
            if (marker.hasNewTimeline()) {
                cluster.pools().use(marker.node(), connection -> connection.query("SELECT shoal.record_timeline()"));
            }
        }
        if (isWritable && advancesGeneration) {
            // A step begins only when the last one has reached every node.
            boolean isLevel = markers.stream().allMatch(marker -> Objects.equals(marker.generation(), generation));
            markers.forEach(marker ->
                    update(marker.node(), ADVANCE, marker.node().id(), isLevel ? generation + 1 : generation));
        }
    }

    private void update(Node node, String assignments, Object... parameters) {
        cluster.pools().use(node, connection -> {
            RestoreMarker.update(connection, assignments, parameters);
            return true;
        });
    }
}
