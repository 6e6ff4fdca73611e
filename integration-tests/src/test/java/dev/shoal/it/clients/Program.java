package dev.shoal.it.clients;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.Subprocesses;
import dev.shoal.local.client.Login;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A client program that finds its server in libpq's environment variables. */
public record Program(List<String> command, Map<String, String> environment) {
    public static Program of(String... command) {
        return new Program(List.of(command), Map.of());
    }

    /** psql without a start-up file, printing bare values and stopping at the first error. */
    public static Program psql(String... arguments) {
        return of(Cluster.findClientProgram("psql"), "-XAtw", "-vON_ERROR_STOP=1")
                .and(arguments);
    }

    static String getResourcePath(String name) {
        return Path.of("src/test/resources/clients", name).toAbsolutePath().toString();
    }

    public Program and(String... arguments) {
        return new Program(Stream.concat(command.stream(), Stream.of(arguments)).toList(), environment);
    }

    public Program with(String variable, Object value) {
        Map<String, String> changed = new HashMap<>(environment);
        changed.put(variable, value.toString());
        return new Program(command, changed);
    }

    /** Returns all that it printed, or throws that if it fails. */
    public String run(Login login) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(command);
        builder.environment().put("PGCLIENTENCODING", "UTF8");
        builder.environment().putAll(login.environment());
        builder.environment().putAll(environment);
        return Subprocesses.run(builder);
    }

    /** It must succeed, and print the same through the proxy as on the oracle. Returns what it printed. */
    String assertSameAsPostgres(TestDatabase db) throws IOException {
        String expected = run(db.getDirectLogin(db.cluster().oracle()));
        assertThat(run(db.login(Frontend.PROXY)).lines().toList())
                .containsExactlyElementsOf(expected.lines().toList());
        return expected;
    }

    boolean succeeds() {
        try {
            Subprocesses.run(new ProcessBuilder(command));
            return true;
        } catch (IOException e) {
            return false;
        }
    }
}
