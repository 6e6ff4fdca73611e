package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.ShoalCommand;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The benchmarks at their smallest. Each checks its own answers, and exits with 0 only if they are right. */
@Tag("slow")
class BenchmarksTest {
    @TempDir
    Path output;

    /** Returns the lines of the CSV, without its header. */
    private List<String> bench(String name, String options) throws IOException {
        String arguments =
                "bench " + name + " --out=" + output + " --set=fsync=off --set=shared_buffers=64MB " + options;
        ShoalCommand.Exit exit = ShoalCommand.run(arguments.split(" "));
        assertThat(exit.status()).as("%s", exit.output()).isZero();
        assertThat(output.resolve(name + ".svg")).content().contains("<rect x=");
        List<String> lines = Files.readAllLines(output.resolve(name + ".csv"));
        return lines.subList(1, lines.size());
    }

    @Test
    void transfersSurviveKills() throws IOException {
        assertThat(bench("transfers", "--kills=8 --seed=1"))
                .contains("torn reads,0", "lost writes,0", "stuck transactions,0")
                .anyMatch(line -> line.startsWith("kills of router"))
                .anyMatch(line -> line.startsWith("kills of worker"))
                .anyMatch(line -> line.startsWith("kills of coordinator"));
    }

    @Test
    void consistencyCheckerFindsNoAnomaly() throws IOException {
        assertThat(bench("consistency", "--seconds=6 --kills=2 --moves=1 --seed=1"))
                .contains("anomalies,0", "shard moves,1")
                .anyMatch(line -> line.matches("rounds checked,[1-9]\\d*"));
    }

    @Test
    void consistencyCheckerAcceptsOnePostgres() throws IOException {
        assertThat(bench("consistency", "--target=postgres --workers=1 --seconds=2 --kills=1 --seed=1"))
                .contains("anomalies,0", "kills of coordinator,1")
                .anyMatch(line -> line.matches("rounds checked,[1-9]\\d*"));
    }

    @Test
    void manyClientsShareASmallPool() throws IOException {
        assertThat(bench("load", "--clients=100 --pool-size=4 --seconds=6 --samples=2 --heap=256m"))
                .hasSize(2)
                .allMatch(line -> line.matches("\\d+,[0-9.]+,0,\\d,\\d,[0-9.]+"));
    }

    @Test
    void tpchMatchesPostgresInBothLayouts() throws IOException {
        assertThat(bench("tpch", "--scale=0.01 --runs=1 --warm-up=0"))
                .anyMatch(line -> line.startsWith("tpch-reference/the 22 "))
                .anyMatch(line -> line.startsWith("tpch-distributed/the 22 "));
    }

    @Test
    void errorRateReportsEstimateTruthAndBytes() throws IOException {
        List<String> rows = bench("error-rate", "--rows=20000 --cardinalities=10000 --rates=0.1");

        assertThat(rows).hasSize(2);
        assertThat(rows.getFirst()).matches("10000 values,0,10000,10000,0,[0-9.]+,[1-9]\\d+");
        assertThat(rows.getLast()).matches("10000 values,0.1,\\d+,10000,[-0-9.]+,[0-9.]+,[1-9]\\d+");
    }

    @Test
    void aggregationReportsMemoryOfBothStrategies() throws IOException {
        assertThat(bench("aggregation", "--rows=2000 --groups=200 --aggregates=27"))
                .filteredOn(line -> line.startsWith("k % 200,200,27,"))
                .hasSize(2)
                .allMatch(line -> line.matches(".*,(hash|sorted),[0-9.]+(,[0-9.]*[1-9][0-9.]*,0){2}"));
    }

    @Test
    void globalKeysComparesRatesWithAndWithoutTheKey() throws IOException {
        assertThat(bench("global-keys", "--rows=2000 --shards=4 --seconds=0.1 --clients=2"))
                .hasSize(3)
                .allMatch(line -> line.matches(".*,4(,[0-9.]+){3}"));
    }

    @Test
    void compareCoversBothFrontends() throws IOException {
        Cluster.findClientProgram("pgbench");

        assertThat(
                        bench(
                                "compare",
                                "--rows=4000 --pgbench-scale=1 --seconds=1 --runs=1 --warm-up=0 --only=^(approx|load|web)/|TPC-B"))
                .anyMatch(line -> line.startsWith("\"load/COPY, driver\",ms,"))
                .anyMatch(line -> line.startsWith("oltp/pgbench TPC-B -M prepared,per s,"));
    }
}
