package dev.shoal.router.backend.pool;

import dev.shoal.catalog.Row;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Settings;
import dev.shoal.router.protocol.DataRows;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * What a probe of a node found.
 *
 * @param spareConnectionCount how many more connections the role may open, with a tenth of each limit left to others
 * @param blockedPids the role's server processes that wait for a lock, a timer or their client
 */
record NodeStatus(int spareConnectionCount, Set<Integer> blockedPids) {
    /** One row has the spare connections and no process id. */
    private static final String QUERY = """
            WITH activity AS MATERIALIZED (SELECT * FROM pg_stat_get_activity(NULL) WHERE datid IS NOT NULL)
            SELECT NULL::int, min(allowed * 9 / 10 - used)::int FROM (
                SELECT current_setting('max_connections')::int
                       - current_setting('superuser_reserved_connections')::int
                       - coalesce(current_setting('reserved_connections', true)::int, 0),
                       (SELECT count(*) FROM activity)
                UNION ALL
                SELECT rolconnlimit, (SELECT count(*) FROM activity WHERE usesysid = r.oid)
                FROM pg_roles r WHERE rolname = session_user AND rolconnlimit >= 0
                UNION ALL
                SELECT datconnlimit, (SELECT count(*) FROM activity WHERE datid = d.oid)
                FROM pg_database d WHERE datname = current_database() AND datconnlimit >= 0
            ) limits (allowed, used)
            UNION ALL
            SELECT pid, NULL FROM activity WHERE wait_event_type IN ('Lock', 'Timeout', 'Client')""";

    static NodeStatus read(Backend backend, int timeoutMillis) {
        List<Row> rows = new ArrayList<>();
        backend.settings().apply(Settings.INTERNAL);
        backend.queue(QUERY, DataRows.collect(rows, backend.charset()));
        backend.pipeline().sync();
        backend.pipeline().awaitWithin(timeoutMillis);
        Map<Boolean, List<Row>> rowsByHasPid =
                rows.stream().collect(Collectors.partitioningBy(row -> row.nullable(0) != null));
        return new NodeStatus(
                rowsByHasPid.getOrDefault(false, List.of()).getFirst().int4(1),
                rowsByHasPid.getOrDefault(true, List.of()).stream()
                        .map(row -> row.int4(0))
                        .collect(Collectors.toSet()));
    }
}
