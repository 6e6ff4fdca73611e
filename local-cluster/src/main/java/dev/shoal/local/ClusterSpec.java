package dev.shoal.local;

import java.nio.file.Path;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a local cluster is made of.
 *
 * @param port the proxy's port: the coordinator takes the next, and the workers those after it
 * @param settings PostgreSQL settings for every server, on top of those that Shoal needs
 * @param postgres {@code embedded}, a directory of PostgreSQL's programs, or null to look for one
 */
public record ClusterSpec(
        Path directory,
        int port,
        int workers,
        Map<String, String> settings,
        @Nullable String postgres) {
    private static final int HIGHEST_PORT = 65_535;

    public ClusterSpec {
        directory = directory.toAbsolutePath().normalize();
        settings = Map.copyOf(settings);
        if (workers < 1) {
            throw new IllegalArgumentException("a cluster needs at least 1 worker, not " + workers);
        }
        if (port < 1 || port > HIGHEST_PORT - 1L - workers) {
            throw new IllegalArgumentException(
                    "ports %d to %d do not lie between 1 and %d".formatted(port, port + 1L + workers, HIGHEST_PORT));
        }
    }
}
