package dev.shoal.router.ddl;

import dev.shoal.catalog.ClusterConnections;
import dev.shoal.catalog.loader.Catalog;
import dev.shoal.catalog.schemasync.DdlHints;
import dev.shoal.catalog.schemasync.SchemaChange;
import dev.shoal.catalog.schemasync.SchemaChange.Request;
import dev.shoal.catalog.schemasync.WorkerRegistration;
import dev.shoal.router.admin.ClusterRequests;
import dev.shoal.router.admin.rebalance.ConcurrentDistribution;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.constraint.LookupRebuilder;
import dev.shoal.router.executor.distinct.SketchRequests;
import java.util.List;

/**
 * The work that admin functions ask for with {@code shoal.request(name, arguments...)}. It is done after the statement,
 * in its transaction and with its caller's privileges. A request can be forged, so it grants nothing.
 */
final class AdminRequests {
    private AdminRequests() {}

    static void execute(List<Request> requests, Execution execution) {
        ClusterRequests cluster = new ClusterRequests(execution);
        for (Request request : requests) {
            switch (request.name()) {
                case "refresh_node" -> refreshNode(request.arguments(), execution);
                case "create_distinct_sketch" -> createSketchRequests(execution).create(request.arguments());
                case "drop_distinct_sketch" -> createSketchRequests(execution).drop(request.arguments());
                case "rebuild_global_keys" ->
                    LookupRebuilder.rebuild(Long.parseLong(request.arguments().getFirst()), execution);
                case "distribute_concurrently" -> distributeConcurrently(request.arguments(), execution);
                default -> cluster.carryOut(request);
            }
        }
    }

    private static void distributeConcurrently(List<String> arguments, Execution execution) {
        SchemaChange change = SchemaChange.begin(execution.nodes(), DdlHints.NONE);
        new ConcurrentDistribution(execution, arguments).run(change, () -> DdlExecutor.finish(execution, change));
    }

    private static SketchRequests createSketchRequests(Execution execution) {
        return new SketchRequests(
                execution,
                script -> DdlExecutor.runAndPropagate(
                        execution,
                        DdlHints.NONE,
                        () -> execution.nodes().coordinator().execute(script)));
    }

    private static void refreshNode(List<String> arguments, Execution execution) {
        ClusterConnections cluster = execution.nodes();
        cluster.coordinator().execute("SET LOCAL shoal.ddl = on");
        Catalog.nodes(cluster.coordinator()).stream()
                .filter(node -> arguments.contains(Integer.toString(node.id())))
                .forEach(node -> WorkerRegistration.refresh(cluster, node));
        cluster.coordinator().execute("SET LOCAL shoal.ddl = off");
        execution.statement().catalogChanged();
    }
}
