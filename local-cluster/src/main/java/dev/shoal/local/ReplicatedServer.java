package dev.shoal.local;

import dev.shoal.local.client.Jdbc;
import dev.shoal.local.client.Login;
import java.io.Closeable;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;

/** A server of a local cluster and its synchronous standby. A failover swaps their roles. */
public final class ReplicatedServer implements Closeable {
    private static final String BACKUP_LABEL = "SELECT labelfile FROM pg_backup_stop(false)";
    private static final String SYNCHRONOUS_STANDBYS = "SELECT pid FROM pg_stat_replication WHERE sync_state = 'sync'";
    private static final int MAX_POLL_COUNT = 3000;

    private final Login superuser;
    private final PostgresServer secondary;
    private PostgresServer primary;
    private PostgresServer standby;

    /** Call {@link #rebuildStandby} next. */
    public ReplicatedServer(PostgresServer server, Login superuser) {
        this.superuser = superuser;
        this.secondary = server.createSibling("standby-of-" + server.name(), Ports.freeRun(1));
        this.primary = server;
        this.standby = secondary;
    }

    public PostgresServer getPrimary() {
        return primary;
    }

    public PostgresServer getStandby() {
        return standby;
    }

    /** Kills the primary and promotes the standby. Commits then wait for {@link #rebuildStandby}. */
    public void failOver() throws IOException, SQLException {
        primary.kill();
        try (Connection connection = superuser.atPort(standby.port()).connect()) {
            Jdbc.execute(connection, "SELECT pg_promote()");
        }
        PostgresServer formerPrimary = primary;
        primary = standby;
        standby = formerPrimary;
    }

    /** Starts the standby from a new base backup, and returns when it is synchronous. */
    public void rebuildStandby() throws Exception {
        standby.kill();
        try (Connection connection = superuser.atPort(primary.port()).connect()) {
            Jdbc.execute(
                    connection,
                    "ALTER SYSTEM SET wal_keep_size = '256MB'",
                    "ALTER SYSTEM SET synchronous_standby_names = 'standby'",
                    "SELECT pg_reload_conf()",
                    "SELECT pg_backup_start('standby', true)");
            standby.copyDataFrom(
                    primary,
                    () -> Map.of(
                            "backup_label", Jdbc.value(connection, BACKUP_LABEL),
                            "standby.signal", "",
                            "postgresql.auto.conf", formatStandbySettings()));
            standby.start();
            for (int pollCount = 0;
                    Jdbc.column(connection, SYNCHRONOUS_STANDBYS).isEmpty();
                    pollCount++) {
                if (pollCount == MAX_POLL_COUNT) {
                    throw new IOException(standby.name() + " did not become synchronous: see " + standby.log());
                }
                Subprocesses.pause();
            }
        }
    }

    private String formatStandbySettings() {
        String connectionInfo = "host=%s port=%d user=%s password=%s application_name=standby"
                .formatted(
                        Ports.LOOPBACK,
                        primary.port(),
                        LocalCluster.USER,
                        superuser.properties().get("password"));
        return "primary_conninfo = '" + connectionInfo + "'\nsynchronous_standby_names = 'standby'\n"
                + "wal_retrieve_retry_interval = '200ms'\n";
    }

    /** Stops the server that this object added. The cluster stops the other. */
    @Override
    public void close() throws IOException {
        secondary.kill();
    }
}
