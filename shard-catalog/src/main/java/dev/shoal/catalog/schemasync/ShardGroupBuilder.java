package dev.shoal.catalog.schemasync;

import dev.shoal.catalog.Colocation;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.SqlConnection;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Builds the tables of one shard group on a worker, for moves and splits. The group need not be registered. */
public final class ShardGroupBuilder {
    private static final String NOT_VALID = " NOT VALID";

    private final SchemaSnapshot snapshot;
    private final List<TableDefinition> tables;
    private final Placement place;
    private final ShardSchemas schemas;

    public ShardGroupBuilder(SchemaSnapshot snapshot, Colocation colocation, ShardGroup group) {
        this.snapshot = snapshot;
        this.place = new Placement(group);
        this.schemas = new ShardSchemas(group.node());
        this.tables = snapshot.tables().stream()
                .filter(table -> table.distribution() != null
                        && table.distribution().colocation().id() == colocation.id())
                .toList();
        tables.forEach(table -> schemas.add(table, group));
    }

    /** The group's tables, parents first. Those with a partition key hold no rows. */
    public List<TableDefinition> tables() {
        return tables;
    }

    /** Creates the schemas and the shards, with only their columns and hash range. */
    public void createTables(SqlConnection worker) {
        WorkerScript script = new WorkerScript();
        schemas.create(script);
        tables.forEach(table -> script.add(table.buildCreateStatement(place)));
        script.run(worker);
    }

    /** Adds the dependent objects of some phases. The shards are complete when every phase was given once. */
    public void addDependents(SqlConnection worker, List<ApplyPhase> phases) {
        run(
                worker,
                phases.stream()
                        .flatMap(phase -> phase.order(tables).stream().flatMap(table -> dependents(table, phase))));
    }

    /**
     * Adds the foreign keys as NOT VALID, so that no row is read. A partitioned table cannot have such a key, so each of
     * its partitions gets it instead; once those are valid, adding the key to the table adopts them.
     */
    public void addUncheckedForeignKeys(SqlConnection worker) {
        List<String> statements = new ArrayList<>();
        for (TableDefinition table : tables) {
            List<TableDefinition> leaves = snapshot.getLeafPartitions(table);
            for (DdlTemplate key : steps(table, ApplyPhase.FOREIGN_KEY)) {
                if (leaves.isEmpty() || key.text().endsWith(NOT_VALID)) {
                    statements.add(place.fill(key, table, snapshot));
                } else {
                    leaves.forEach(leaf -> statements.add(place.fill(key, leaf, snapshot) + NOT_VALID));
                }
            }
        }
        run(worker, statements.stream());
    }

    /** Every statement that builds the group. */
    public List<String> definition() {
        return tables.stream()
                .flatMap(table -> Stream.concat(
                        Stream.of(table.buildCreateStatement(place)),
                        Stream.of(ApplyPhase.values()).flatMap(phase -> dependents(table, phase))))
                .toList();
    }

    private Stream<String> dependents(TableDefinition table, ApplyPhase phase) {
        return steps(table, phase).stream().map(step -> place.fill(step, table, snapshot));
    }

    private List<DdlTemplate> steps(TableDefinition table, ApplyPhase phase) {
        return DependentObjectDiff.ofNew(snapshot.getDependents(table)).applied(phase);
    }

    private static void run(SqlConnection worker, Stream<String> statements) {
        WorkerScript script = new WorkerScript();
        statements.forEach(script::add);
        script.run(worker);
    }
}
