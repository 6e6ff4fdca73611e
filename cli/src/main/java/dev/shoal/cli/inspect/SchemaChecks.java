package dev.shoal.cli.inspect;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.ReferenceTable;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.check.DefinitionFacts;
import dev.shoal.catalog.constraint.GlobalKey;
import dev.shoal.router.backend.Backend;
import dev.shoal.sql.Quote;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Whether a worker has the shards, copies, objects and memberships that it should, each defined as on the coordinator. */
final class SchemaChecks {
    private static final String SHARDS = """
            SELECT nspname, relname, split_part(nspname, '_', 2) FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
            WHERE relkind IN ('r', 'p') AND nspname ~ '^shoal_\\d+_'""";

    private static final String GROUPS_IN_MOTION = """
            SELECT unnest(ARRAY[m.group_id, p.group_id]) FROM shoal.move m JOIN shoal.move_piece p ON p.move_id = m.id
            WHERE untidy_nodes <> '{}'""";

    private final SqlConnection coordinator;
    private final Backend worker;

    /** The table behind each shard and copy that the worker should have, all as SQL. */
    private final Map<String, String> shards = new TreeMap<>();

    private final Map<String, String> copies = new TreeMap<>();
    private final Set<String> lookupShards = new HashSet<>();

    private final List<Finding> findings = new ArrayList<>();

    SchemaChecks(SqlConnection coordinator, Backend worker, CatalogSnapshot catalog) {
        this.coordinator = coordinator;
        this.worker = worker;
        for (GlobalKey key : catalog.getGlobalConstraints().getKeys()) {
            DistributedTable table =
                    (DistributedTable) catalog.relation(key.tableOid()).orElseThrow();
            table.groups().stream()
                    .filter(group -> group.node().equals(worker.node()))
                    .forEach(group -> lookupShards.add(ConstraintChecks.getLookupShard(key, table, group)));
        }
        for (DistributedTable table : catalog.relations(DistributedTable.class)) {
            table.groups().stream()
                    .filter(group -> group.node().equals(worker.node()))
                    .forEach(group ->
                            shards.put(table.shardName(group), table.name().sql()));
        }
        catalog.relations(ReferenceTable.class)
                .forEach(table -> copies.put(table.name().sql(), table.name().sql()));
    }

    List<Finding> run() {
        compare(shards, true);
        compare(copies, false);
        compareObjects();
        compareRoles();
        findOrphans();
        return findings;
    }

    private void compare(Map<String, String> tables, boolean areShards) {
        DefinitionFacts expected = DefinitionFacts.readTables(coordinator, Set.copyOf(tables.values()), areShards);
        DefinitionFacts actual = DefinitionFacts.readTables(worker, tables.keySet(), areShards);
        tables.forEach((name, table) -> expected.compare(table, actual, name)
                .forEach(difference -> report(
                        difference,
                        difference.kind() == DefinitionFacts.Kind.MISSING_OBJECT
                                ? "Restore the table from a backup."
                                : getHint(difference, table))));
    }

    private void compareObjects() {
        DefinitionFacts expected = DefinitionFacts.readObjects(coordinator, true);
        DefinitionFacts actual = DefinitionFacts.readObjects(worker, false);
        expected.getSubjects().forEach(subject -> compareSubject(subject, expected, actual));
    }

    /** A role that only one server has may serve another database there. */
    private void compareRoles() {
        DefinitionFacts expected = DefinitionFacts.readRoles(coordinator);
        DefinitionFacts actual = DefinitionFacts.readRoles(worker);
        expected.getSubjects().stream()
                .filter(actual.getSubjects()::contains)
                .forEach(subject -> compareSubject(subject, expected, actual));
    }

    private void compareSubject(String subject, DefinitionFacts expected, DefinitionFacts actual) {
        expected.compare(subject, actual, subject)
                .forEach(difference -> report(difference, getHint(difference, subject)));
    }

    private static String getHint(DefinitionFacts.Difference difference, String original) {
        return difference.kind() == DefinitionFacts.Kind.EXTRA_FACT
                ? "Remove it on that worker, and send DDL only through Shoal."
                : "Add it on that worker, as " + original + " has it on the coordinator.";
    }

    private void report(DefinitionFacts.Difference difference, String hint) {
        findings.add(Finding.fault(difference.subject() + " on " + worker.node() + " " + difference, hint));
    }

    /** A move is on record from before it builds until after it has cleaned up, so one of two reads sees it. */
    private void findOrphans() {
        List<Row> moving = new ArrayList<>(coordinator.query(GROUPS_IN_MOTION));
        List<Row> present = worker.query(SHARDS);
        moving.addAll(coordinator.query(GROUPS_IN_MOTION));
        Set<String> movingGroups = moving.stream().map(row -> row.text(0)).collect(Collectors.toSet());
        for (Row shard : present) {
            String name = Quote.qualified(shard.text(0), shard.text(1));
            if (!shards.containsKey(name) && !lookupShards.contains(name) && !movingGroups.contains(shard.text(2))) {
                findings.add(Finding.fault(
                        name + " on " + worker.node() + " is an orphan: no router reads it",
                        "If you need none of its rows, run there: DROP TABLE " + name + ";"));
            }
        }
    }
}
