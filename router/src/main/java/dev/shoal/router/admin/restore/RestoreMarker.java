package dev.shoal.router.admin.restore;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import org.jspecify.annotations.Nullable;

/**
 * One node's row of {@code shoal.restore_marker}, beside the state of its server.
 *
 * @param hasNewTimeline whether the server was promoted or restored since a router last recorded its timeline
 * @param hasRecoveryTarget whether the server's configuration names a point at which to stop recovery
 * @param generation null on a node that has just joined
 * @param isWritable whether the current role is an administrator, who maintains the row
 */
public record RestoreMarker(
        Node node,
        boolean hasNewTimeline,
        boolean hasRecoveryTarget,
        @Nullable Long generation,
        @Nullable String restorePoint,
        boolean isAccepted,
        boolean isWritable) {
    private static final String QUERY = """
            SELECT timeline < shoal.get_timeline(),
                EXISTS (SELECT FROM pg_catalog.unnest('{"",_time,_name,_lsn,_xid}'::pg_catalog.text[]) suffix
                    WHERE pg_catalog.current_setting('recovery_target' || suffix) <> ''),
                CASE WHEN node_id = $1 THEN generation END, restore_point, is_accepted,
                pg_catalog.has_table_privilege('shoal.restore_marker', 'UPDATE')
            FROM shoal.restore_marker""";

    public static RestoreMarker read(Node node, SqlConnection connection) {
        Row row = connection.queryRow(QUERY, node.id());
        return new RestoreMarker(
                node,
                row.bool(0),
                row.bool(1),
                row.nullable(2) == null ? null : row.int8(2),
                row.nullable(3),
                row.bool(4),
                row.bool(5));
    }

    /** Applies {@code assignments} durably, on the synchronous standbys too, so that no crash or failover undoes them. */
    static void update(SqlConnection connection, String assignments, Object... parameters) {
        connection.query(
                "UPDATE shoal.restore_marker SET " + assignments
                        + " RETURNING pg_catalog.set_config('synchronous_commit', 'on', true)",
                parameters);
    }
}
