package dev.shoal.cli.inspect;

import dev.shoal.router.admin.restore.RestoreAssessment;
import dev.shoal.router.admin.restore.RestoreMarker;
import java.util.ArrayList;
import java.util.List;

/** Whether the nodes were restored to different points. */
final class RestoreChecks {
    private RestoreChecks() {}

    static List<Finding> run(ServerConnections servers) {
        return read(servers).findFault(() -> read(servers)).stream()
                .map(fault -> Finding.fault(fault, RestoreAssessment.HINT))
                .toList();
    }

    private static RestoreAssessment read(ServerConnections servers) {
        List<RestoreMarker> markers = new ArrayList<>();
        markers.add(RestoreMarker.read(servers.coordinator().node(), servers.coordinator()));
        servers.up().forEach((node, worker) -> markers.add(RestoreMarker.read(node, worker)));
        return new RestoreAssessment(markers, servers.down().isEmpty());
    }
}
