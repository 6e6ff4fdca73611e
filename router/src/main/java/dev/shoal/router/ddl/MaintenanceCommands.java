package dev.shoal.router.ddl;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.ParallelTasks;
import dev.shoal.catalog.QualifiedName;
import dev.shoal.catalog.Relation;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.loader.RelationResolver;
import dev.shoal.router.executor.Execution;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ast.statement.DdlStatement.Maintenance;
import dev.shoal.sql.ast.statement.DdlStatement.MaintenanceTarget;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** VACUUM, ANALYZE, CLUSTER and REINDEX: on the coordinator, and then with the same options on the shards. */
final class MaintenanceCommands {
    /** What ANALYZE without a table would cover for this role, except Shoal's own tables. */
    private static final String ANALYZED_TABLES = """
            SELECT pg_catalog.string_agg(oid::pg_catalog.regclass::pg_catalog.text, ', ') FROM pg_catalog.pg_class
            WHERE relkind IN ('r', 'm', 'p') AND NOT relispartition AND NOT pg_catalog.pg_is_other_temp_schema(relnamespace)
                AND relnamespace::pg_catalog.regnamespace::pg_catalog.text !~ '^shoal($|_[a-z])'
                AND relnamespace <> 'pg_catalog'::pg_catalog.regnamespace""";

    private final UtilityStatement utility;
    private final Maintenance maintenance;
    private final CatalogSnapshot catalog;
    private final SqlConnection coordinator;

    private MaintenanceCommands(UtilityStatement utility, Maintenance maintenance) {
        this.utility = utility;
        this.maintenance = maintenance;
        this.catalog = utility.execution().statement().getCatalog();
        this.coordinator = utility.execution()
                .nodes()
                .outsideTransaction(utility.execution().nodes().getCoordinatorNode());
    }

    static String run(UtilityStatement utility, Maintenance maintenance) {
        Execution execution = utility.execution();
        if (maintenance.isAnalyze()
                && maintenance.target() instanceof MaintenanceTarget.Database
                && !execution.statement().isWholeTransaction()) {
            return analyzeInTransaction(execution, maintenance.command());
        }
        String tag = utility.runOutsideTransaction();
        executeOnWorkers(execution, new MaintenanceCommands(utility, maintenance).translate());
        return tag;
    }

    /** The transaction keeps its locks, and other clients' commits lock some of Shoal's own tables. */
    private static String analyzeInTransaction(Execution execution, String command) {
        List<SqlConnection> servers = new ArrayList<>();
        servers.add(execution.nodes().outsideTransaction(execution.nodes().getCoordinatorNode()));
        execution
                .statement()
                .getCatalog()
                .nodes()
                .forEach(node -> servers.add(execution.nodes().outsideTransaction(node)));
        for (SqlConnection server : servers) {
            String tables = server.queryRow(ANALYZED_TABLES).nullable(0);
            if (tables != null) {
                UtilityStatement.runOnWorkers(() -> server.execute(command + " " + tables));
            }
        }
        return "ANALYZE";
    }

    /** Each statement commits by itself, unless the client has a transaction block. */
    static void executeOnWorkers(Execution execution, Function<Node, List<String>> statements) {
        Map<SqlConnection, List<String>> work = new HashMap<>();
        for (Node node : execution.statement().getCatalog().nodes()) {
            List<String> nodeStatements = statements.apply(node);
            if (!nodeStatements.isEmpty()) {
                work.put(execution.nodes().outsideTransaction(node), nodeStatements);
            }
        }
        UtilityStatement.runOnWorkers(() -> ParallelTasks.forEach(
                work.entrySet(), worker -> worker.getValue().forEach(worker.getKey()::execute)));
    }

    private Function<Node, List<String>> translate() {
        return switch (maintenance.target()) {
            case MaintenanceTarget.Database database ->
                node -> List.of(utility.statement().text());
            case MaintenanceTarget.Schema schema -> translateSchema(schema.name());
            case MaintenanceTarget.Index index -> translateIndex(index.name());
            case MaintenanceTarget.Tables tables -> translateTables(tables);
        };
    }

    private Function<Node, List<String>> translateTables(MaintenanceTarget.Tables target) {
        List<Optional<Relation>> relations = RelationResolver.resolve(
                coordinator,
                catalog,
                target.tables().stream()
                        .map(table -> ShardNames.quote(table.name()))
                        .toList());
        String using = target.clusterIndex() == null ? "" : " USING " + Quote.identifier(target.clusterIndex());
        return node -> {
            List<String> shards = new ArrayList<>();
            for (int index = 0; index < relations.size(); index++) {
                Optional<Relation> relation = relations.get(index);
                if (relation.isPresent()) {
                    shards.addAll(ShardNames.translate(target.tables().get(index), relation.get(), node));
                }
            }
            return shards.stream().map(shard -> buildStatement(shard + using)).toList();
        };
    }

    private Function<Node, List<String>> translateIndex(List<String> name) {
        Optional<Relation> table = ShardNames.findIndexedTable(coordinator, catalog, name);
        return node -> table.stream()
                .flatMap(relation -> ShardNames.list(relation, node).stream())
                .map(shard -> buildStatement(Quote.qualified(shard.schema(), name.getLast())))
                .toList();
    }

    private Function<Node, List<String>> translateSchema(String schema) {
        return node -> catalog.relations(Relation.class).stream()
                .filter(relation -> relation.name().schema().equals(schema))
                .flatMap(relation -> ShardNames.list(relation, node).stream())
                .map(QualifiedName::schema)
                .distinct()
                .map(name -> buildStatement(Quote.identifier(name)))
                .toList();
    }

    private String buildStatement(String target) {
        return maintenance.command() + " " + target;
    }
}
