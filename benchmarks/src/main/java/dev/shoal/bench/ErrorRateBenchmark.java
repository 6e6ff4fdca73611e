package dev.shoal.bench;

import dev.shoal.bench.ErrorSweep.Count;
import dev.shoal.bench.harness.Dataset;
import dev.shoal.bench.harness.Target;
import dev.shoal.bench.harness.Testbed;
import dev.shoal.bench.report.Report;
import dev.shoal.local.client.Login;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "error-rate",
        description = "Shows what each error rate of count(DISTINCT) costs and gives: error, time and bytes moved.")
final class ErrorRateBenchmark extends Benchmark {
    @Option(names = "--rows", paramLabel = "N", description = "Rows to load.")
    private int rows = 20_000_000;

    @Option(
            names = "--rates",
            paramLabel = "RATE",
            split = ",",
            description = "Error rates. Rate 0 always runs, for the true count.")
    private List<Double> rates = List.of(0.0, 0.1, 0.01, 0.005, 0.001);

    @Option(names = "--cardinalities", paramLabel = "N", split = ",", description = "Numbers of distinct values.")
    private List<Integer> cardinalities = List.of(100, 10_000, 300_000, 1_000_000, 10_000_000);

    @Option(
            names = "--url",
            paramLabel = "URL",
            description =
                    "Measures a running Shoal: postgresql://user@host:port/db, or a JDBC URL, with the password in"
                            + " PGPASSWORD. Without --query, rows are loaded there into a schema named bench_*.")
    private @Nullable String url;

    @Option(
            names = "--query",
            paramLabel = "SQL",
            description = "Your own query, whose last column is a count(DISTINCT). It runs twice for each rate.")
    private @Nullable String query;

    @Option(
            names = "--no-hll",
            description = "Builds sketches in plain SQL even where the hll extension exists. Not with --url.")
    private boolean withoutHll;

    @Override
    Report measure() throws Exception {
        requirePositive("--rows", rows);
        cardinalities.forEach(values -> requirePositive("--cardinalities", values));
        ErrorSweep sweep = new ErrorSweep(rates);
        List<Count> counts = query != null
                ? List.of(new Count(query.strip().replaceAll("\\s+", " "), query, OptionalLong.empty()))
                : cardinalities.stream()
                        .map(values -> Count.ofCardinality(values, rows))
                        .distinct()
                        .toList();
        if (url != null) {
            if (withoutHll) {
                throw new IllegalArgumentException(
                        "--no-hll is for the local cluster: the extensions at --url are left as they are");
            }
            Login login = Login.parse(url);
            return sweep.run(
                    query != null ? login : Dataset.test(rows).loadInto(new Target(Target.Kind.SHOAL, login)), counts);
        }
        Target shoal = startTestbed(Testbed.FAST_SETTINGS).shoal();
        String sketches = Testbed.chooseSketches(shoal, !withoutHll);
        Report report = sweep.run(Dataset.test(rows).loadInto(shoal), counts);
        report.note(rows + " rows on " + Dataset.SHARDS + " shards. " + sketches);
        return report;
    }
}
