package dev.shoal.router.admin;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.ParallelTasks;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.TextArray;
import dev.shoal.router.admin.WorkerQueries.Answer;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Response;
import dev.shoal.router.backend.Settings;
import dev.shoal.router.backend.SharedExecutors;
import dev.shoal.router.executor.NodeConnections;
import dev.shoal.router.executor.StatementContext;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.transaction.Transaction;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** The calls of {@code shoal.run_commands} in one statement. Each runs as the caller, on connections of its own. */
final class WorkerCommands {
    private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(5);

    private final StatementContext statement;
    private final NodeConnections nodes;
    private final Transaction transaction;
    private final Set<String> completedCalls = new HashSet<>();
    private final List<Backend> running = new CopyOnWriteArrayList<>();

    WorkerCommands(StatementContext statement, NodeConnections nodes, Transaction transaction) {
        this.statement = statement;
        this.nodes = nodes;
        this.transaction = transaction;
    }

    /** @param fields the word "commands", the call's number, parallel, and array literals of the node ids and the commands */
    List<Answer> run(List<String> fields, List<Node> workers) {
        if (!completedCalls.add(fields.get(1))) {
            throw ShoalException.refuse(
                    "the command for the workers changes each time that it is computed",
                    "Compute it first, and pass it as a constant.");
        }
        List<String> nodeIds = TextArray.parse(fields.get(3));
        List<String> commands = TextArray.parse(fields.get(4));
        Map<String, Node> nodesById = new HashMap<>(Map.of("0", nodes.getCoordinatorNode()));
        workers.forEach(worker -> nodesById.put(Integer.toString(worker.id()), worker));
        Settings settings = transaction.participants().settings().forWorkers();
        Answer[] answers = new Answer[commands.size()];
        // A node's commands run one after another, so a call takes at most one connection to each node.
        Consumer<String> runOnNode = nodeId -> IntStream.range(0, answers.length)
                .filter(index -> nodeIds.get(index).equals(nodeId))
                .forEach(index -> answers[index] =
                        runOn(Objects.requireNonNull(nodesById.get(nodeId)), settings, commands.get(index)));
        List<String> targetIds = nodeIds.stream().distinct().toList();
        CompletableFuture<?> work = SharedExecutors.start(() -> {
            if (Boolean.parseBoolean(fields.get(2))) {
                ParallelTasks.forEach(targetIds, runOnNode);
            } else {
                targetIds.forEach(runOnNode);
            }
        });
        while (!work.isDone()) {
            LockSupport.parkNanos(POLL_NANOS);
            try {
                statement.checkCancelled();
            } catch (ShoalException cancelled) {
                running.forEach(Backend::cancel);
            }
        }
        SharedExecutors.join(work);
        statement.checkCancelled();
        return List.of(answers);
    }

    private Answer runOn(Node worker, Settings settings, String command) {
        try {
            statement.checkCancelled();
            Backend backend =
                    transaction.participants().cluster().pools().connector().open(worker);
            running.add(backend);
            try {
                backend.settings().apply(settings);
                backend.pipeline().finish();
                String result = resultOf(backend, command);
                String json = backend.queryRow("SELECT pg_catalog.to_json($1::pg_catalog.text)", result)
                        .text(0);
                return new Answer(worker, json, null);
            } finally {
                running.remove(backend);
                backend.release();
            }
        } catch (ShoalException e) {
            return new Answer(worker, null, "ERROR:  " + e.message());
        }
    }

    /** The one value of a query, else the command tag. */
    private static String resultOf(Backend backend, String command) {
        List<Row> rows = new ArrayList<>();
        RowSink collect = DataRows.collect(rows, backend.charset());
        Response reply = new Response((bytes, offset, length) -> {
            if (rows.size() < 2) {
                collect.row(bytes, offset, length);
            }
        });
        backend.pipeline().script(command, reply);
        backend.pipeline().await(null);
        if (rows.isEmpty()) {
            return reply.description().returnsRows() ? "" : reply.tag();
        }
        if (rows.size() > 1 || rows.getFirst().values().size() != 1) {
            throw ShoalException.of(SqlState.CARDINALITY_VIOLATION, "expected a single row and column in the result");
        }
        return Objects.requireNonNullElse(rows.getFirst().nullable(0), "");
    }
}
