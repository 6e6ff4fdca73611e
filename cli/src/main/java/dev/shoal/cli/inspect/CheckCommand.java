package dev.shoal.cli.inspect;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.ReferenceTable;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.loader.Catalog;
import dev.shoal.local.client.Login;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "check",
        description = {
            "Verifies the servers' settings, that every row is in its shard, that shards match their shells, that the"
                    + " copies of reference tables agree, and that keys which span shards hold.",
            "It reads every row, names the fix for what it finds, and fails if it finds a fault."
        })
public final class CheckCommand implements Callable<Integer> {
    private static final int MAX_ROUNDS = 3;

    @Mixin
    private final CoordinatorOption coordinator = new CoordinatorOption();

    @Option(
            names = "--repair",
            description =
                    "Rebuilds each lookup table that differs from its table's rows. Writers of that table wait meanwhile.")
    private boolean repairs;

    @Override
    public Integer call() {
        for (int round = 1; round <= MAX_ROUNDS; round++) {
            try (ServerConnections servers = coordinator.connect()) {
                CatalogSnapshot catalog = Catalog.load(servers.coordinator());
                List<Finding> findings = check(servers, catalog);
                // DDL or a move in between would show as a fault.
                if (findings.stream().noneMatch(Finding::isFault)
                        || servers.coordinator().queryRow(Catalog.EPOCH_QUERY).int8(0) == catalog.epoch()) {
                    return report(findings, catalog);
                }
            }
        }
        throw ShoalException.of(SqlState.SERIALIZATION_FAILURE, "the cluster kept changing while it was checked")
                .with(ShoalException.HINT, "Check it when there is no DDL and no move.");
    }

    private List<Finding> check(ServerConnections servers, CatalogSnapshot catalog) {
        Login router = this.coordinator.getLogin().throughDriver();
        SqlConnection coordinator = servers.coordinator();
        List<Finding> findings = new ArrayList<>(ServerChecks.ofDurability(servers.coordinator()));
        servers.down()
                .values()
                .forEach(reason -> findings.add(
                        Finding.fault(reason, "Start the worker, or promote its replica and call citus_update_node.")));
        findings.addAll(Finding.of("the point in time of the nodes", () -> RestoreChecks.run(servers)));
        servers.up().forEach((node, worker) -> {
            findings.addAll(Finding.of(node.toString(), () -> ServerChecks.ofWorker(coordinator, worker, catalog)));
            findings.addAll(
                    Finding.of("the tables of " + node, () -> new SchemaChecks(coordinator, worker, catalog).run()));
            findings.addAll(new RowChecks(coordinator, worker).run(catalog));
        });
        findings.addAll(new ConstraintChecks(servers, catalog, router, repairs).run());
        return findings;
    }

    private static int report(List<Finding> findings, CatalogSnapshot catalog) {
        findings.forEach(System.out::println);
        long faults = findings.stream().filter(Finding::isFault).count();
        System.out.printf(
                "Checked %d workers, %d shards and %d reference tables. Faults: %d.%n",
                catalog.nodes().size(),
                catalog.relations(DistributedTable.class).stream()
                        .mapToInt(table -> table.groups().size())
                        .sum(),
                catalog.relations(ReferenceTable.class).size(),
                faults);
        return faults == 0 ? 0 : 1;
    }
}
