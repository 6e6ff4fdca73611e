package dev.shoal.bench;

import dev.shoal.bench.harness.Testbed;
import dev.shoal.bench.report.Report;
import dev.shoal.local.ResourceScope;
import dev.shoal.local.ServerOptions;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The frame of every benchmark: it measures, prints a table, writes CSV and SVG, and fails if a check did. */
abstract class Benchmark implements Callable<Integer> {
    @Option(
            names = "--dir",
            paramLabel = "DIR",
            description =
                    "Keeps the cluster and its loaded data here, for the next run. By default they are thrown away.")
    private @Nullable Path directory;

    @Option(names = "--out", paramLabel = "DIR", description = "Where the CSV and the SVG chart go.")
    private Path output = Path.of("bench-results");

    @Option(names = "--heap", paramLabel = "SIZE", description = "The heap of each router process.")
    private String routerHeap = "512m";

    @Mixin
    private final ServerOptions servers = new ServerOptions();

    @Spec
    @SuppressWarnings("NullAway.Init")
    private CommandSpec command;

    private final ResourceScope lifetime = new ResourceScope();
    private final List<String> setting = new ArrayList<>();

    abstract Report measure() throws Exception;

    final Testbed startTestbed(Map<String, String> settings) throws Exception {
        Testbed testbed = new Testbed(lifetime, servers, settings, directory, routerHeap);
        setting.add(testbed.describe());
        return testbed;
    }

    /** For a benchmark whose catalog would be of no use to the next. */
    final Testbed startThrowawayTestbed(Map<String, String> settings) throws Exception {
        if (directory != null) {
            throw new IllegalArgumentException(command.name() + " keeps no data: leave out --dir");
        }
        return startTestbed(settings);
    }

    final ResourceScope lifetime() {
        return lifetime;
    }

    static void requirePositive(String option, double value) {
        if (!(value > 0)) {
            throw new IllegalArgumentException(option + " must be above 0");
        }
    }

    @Override
    public final Integer call() throws Exception {
        Report report;
        try (lifetime) {
            Files.createDirectories(output);
            report = measure();
        }
        setting.forEach(report::note);
        System.out.println("\n" + report.table());
        report.write(output, command.name()).forEach(file -> System.out.println("Wrote " + file));
        report.faults().forEach(fault -> System.err.println("shoal: " + fault));
        return report.faults().isEmpty() ? ExitCode.OK : ExitCode.SOFTWARE;
    }
}
