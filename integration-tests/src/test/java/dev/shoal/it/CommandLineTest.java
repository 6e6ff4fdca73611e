package dev.shoal.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.ShoalCommand;
import dev.shoal.local.Ports;
import dev.shoal.local.client.Jdbc;
import dev.shoal.local.client.Login;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CommandLineTest {
    private static final String PASSWORD = "it's secret";

    @TempDir
    Path directory;

    @Test
    void localOutlivesKillsAndStopsCleanly() throws Exception {
        int port = Ports.freeRun(4);
        Login login = Login.of(Ports.LOOPBACK, port, "postgres", "postgres", PASSWORD);
        Process shoal = startLocal(port);
        try {
            try (Connection connection = login.connect()) {
                Jdbc.execute(
                        connection,
                        "CREATE TABLE t (id int)",
                        "SELECT create_distributed_table('t', 'id', shard_count => 4)",
                        "INSERT INTO t SELECT generate_series(1, 100)");
            }
            ShoalCommand.Exit second = ShoalCommand.run("local", "--dir=" + directory, "--port=" + Ports.freeRun(4));
            assertThat(second.output()).contains("another shoal is running");

            shoal.destroyForcibly().waitFor();
            shoal = startLocal(port);
            long worker = Long.parseLong(Files.readAllLines(directory.resolve("worker1/postmaster.pid"))
                    .getFirst());
            ProcessHandle.of(worker).orElseThrow().destroyForcibly();
            Await.waitUntil("worker1 is back with its rows", () -> sums(login, "5050"));
        } finally {
            shoal.destroy();
            assertThat(shoal.waitFor()).isZero();
        }
        for (int i = 0; i < 4; i++) {
            Ports.requireFree(port + i, "stopped cluster");
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "local --dir=DIR --port=TAKEN                                            | 1 | TAKEN",
                "serve --coordinator=postgresql://127.0.0.1:TAKEN/db --listen=127.0.0.1:TAKEN | 1 | TAKEN",
                "serve --coordinator=ann:secret@nowhere                                  | 2 | postgresql://",
                "local --dir=DIR --workers=0                                             | 2 | at least 1 worker",
                "bench error-rate --out=DIR --rates=2                                    | 2 | between 0 and 1",
                "locale                                                                  | 2 | shoal local"
            })
    void explainsWhatIsWrong(String arguments, int status, String message) throws IOException {
        try (ServerSocket taken = new ServerSocket(Ports.freeRun(4), 1, InetAddress.getByName(Ports.LOOPBACK))) {
            String port = Integer.toString(taken.getLocalPort());

            ShoalCommand.Exit exit = ShoalCommand.run(arguments
                    .replace("TAKEN", port)
                    .replace("DIR", directory.toString())
                    .split(" "));

            assertThat(exit.output()).contains(message.replace("TAKEN", port)).doesNotContain("secret", "\tat ");
            assertThat(exit.status()).isEqualTo(status);
        }
    }

    private Process startLocal(int port) throws IOException {
        ProcessBuilder local = ShoalCommand.of("local", "--dir=" + directory, "--port=" + port, "--set=fsync=off");
        local.environment().put("SHOAL_PASSWORD", PASSWORD);
        Process process = local.redirectError(ProcessBuilder.Redirect.INHERIT).start();
        assertThat(process.inputReader(UTF_8).readLine()).startsWith("Shoal is ready on 127.0.0.1:" + port);
        return process;
    }

    private static boolean sums(Login login, String expected) {
        try (Connection connection = login.connect()) {
            return Jdbc.value(connection, "SELECT sum(id) FROM t").equals(expected);
        } catch (SQLException stillDown) {
            return false;
        }
    }
}
