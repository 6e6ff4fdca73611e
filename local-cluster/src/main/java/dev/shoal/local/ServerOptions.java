package dev.shoal.local;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Help.Visibility;
import picocli.CommandLine.Option;

/** The options of every command that starts a local cluster. */
public final class ServerOptions {
    @Option(names = "--workers", paramLabel = "N", description = "Number of workers.")
    private int workers = 2;

    @Option(
            names = "--set",
            paramLabel = "NAME=VALUE",
            description = "A PostgreSQL setting for every server. Repeatable.",
            showDefaultValue = Visibility.NEVER)
    private Map<String, String> settings = new HashMap<>();

    @Option(
            names = "--postgres",
            paramLabel = "DIR",
            description = "The directory of PostgreSQL's programs, or 'embedded'."
                    + " By default the newest installed version, else the embedded one.")
    private @Nullable String postgres;

    public int workers() {
        return workers;
    }

    /** @param defaults settings that hold unless the user sets others */
    public ClusterSpec spec(Path directory, int port, Map<String, String> defaults) {
        Map<String, String> merged = new HashMap<>(defaults);
        merged.putAll(settings);
        return new ClusterSpec(directory, port, workers, merged, postgres);
    }
}
