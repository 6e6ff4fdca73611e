package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.shoal.local.ClusterDirectory;
import dev.shoal.local.ClusterSpec;
import dev.shoal.local.LocalCluster;
import dev.shoal.local.Ports;
import dev.shoal.local.PostgresServer;
import dev.shoal.local.client.Jdbc;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.NullSource;
import org.junit.jupiter.params.provider.ValueSource;

class LocalClusterTest {
    /** Closed to other accounts, as the home of root is. */
    @TempDir
    Path parent;

    private ClusterSpec spec(String postgres, Map<String, String> settings) {
        return new ClusterSpec(parent.resolve("it's a cluster"), Ports.freeRun(3), 1, settings, postgres);
    }

    @ParameterizedTest
    @NullSource
    @ValueSource(strings = "embedded")
    void keepsDataAndPasswordThroughCrashAndRestart(String postgres) throws Exception {
        ClusterSpec spec = spec(postgres, Map.of("fsync", "off", "cluster_name", "it's\\mine"));
        try (LocalCluster cluster = LocalCluster.start(spec, null);
                Connection connection = cluster.login().connect()) {
            assertThat(Jdbc.value(connection, "SHOW listen_addresses")).isEqualTo("127.0.0.1");
            assertThat(Jdbc.value(connection, "SHOW cluster_name")).isEqualTo("it's\\mine");
            assertThat(Jdbc.value(connection, "SHOW server_encoding")).isEqualTo("UTF8");
            assertThatThrownBy(cluster.login().with("password", "wrong")::connect)
                    .isInstanceOfSatisfying(
                            SQLException.class, e -> assertThat(e.getSQLState()).isEqualTo("28P01"));
            Jdbc.execute(connection, "CREATE TABLE kept AS SELECT 7");
            cluster.coordinator().kill();
        }
        assertThat(Files.getPosixFilePermissions(ClusterDirectory.passwordFile(spec.directory())))
                .isEqualTo(PosixFilePermissions.fromString("rw-------"));

        PostgresServer worker;
        try (LocalCluster cluster = LocalCluster.start(spec, null);
                Connection connection = cluster.login().connect()) {
            assertThat(Jdbc.value(connection, "TABLE kept")).isEqualTo("7");
            worker = cluster.workers().getFirst();
            assertThat(worker.isRunning()).isTrue();
        }
        assertThat(worker.isRunning()).isFalse();

        ClusterSpec moved = new ClusterSpec(spec.directory(), spec.port() + 1, 1, Map.of(), postgres);
        assertThatThrownBy(() -> LocalCluster.start(moved, null)).hasMessageContaining("--port " + spec.port());
    }

    @Test
    void namesAPortInUseBeforeItMakesAnyServer() throws IOException {
        ClusterSpec spec = spec(null, Map.of());
        try (ServerSocket taken = new ServerSocket(spec.port() + 2, 1, InetAddress.getByName(Ports.LOOPBACK))) {
            assertThatThrownBy(() -> LocalCluster.start(spec, null))
                    .hasMessageContainingAll("port " + taken.getLocalPort(), "worker1", "in use");
        }
        assertThat(spec.directory().resolve("coordinator")).doesNotExist();
    }

    @Test
    void reportsWhyAServerDidNotStart() {
        ClusterSpec spec = spec(null, Map.of("fsync", "off", "work_mem", "plenty"));
        assertThatThrownBy(() -> LocalCluster.start(spec, null)).hasMessageContainingAll("did not start", "work_mem");
    }
}
