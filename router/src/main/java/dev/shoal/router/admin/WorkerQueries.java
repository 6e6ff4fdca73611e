package dev.shoal.router.admin;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.TextArray;
import dev.shoal.catalog.loader.Catalog;
import dev.shoal.router.admin.restore.RestorePointCreator;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.SpillBuffer;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Lets SQL on the coordinator use what only the workers know, anywhere in a query. {@code shoal.ask_workers} fails with
 * its question; the statement is taken back, the workers' answers are stored in a local setting, and it runs again.
 */
public final class WorkerQueries {
    private static final String MARK = "shoal_question";
    private static final String LISTEN = "SET LOCAL shoal.answers = '{}'; SET LOCAL shoal.commands = 0";

    private static final String IS_ADMINISTRATOR = "SELECT pg_catalog.has_table_privilege('shoal.node', 'UPDATE')";

    /** Each gives one JSON value. */
    private static final Map<String, String> QUERIES = Map.of(
            "health",
                    "SELECT pg_catalog.jsonb_build_array(cluster, node_id) FROM shoal.membership WHERE NOT pg_catalog.pg_is_in_recovery()",
            "activity", "SELECT shoal.activity()",
            "sizes", "SELECT shoal.relation_sizes()");

    /** @param json null where the worker had nothing to say, or failed */
    record Answer(
            Node node, @Nullable String json, @Nullable String error) {}

    private final Execution execution;
    private final SqlConnection coordinator;
    private final WorkerCommands commands;

    private WorkerQueries(Execution execution) {
        this.execution = execution;
        this.coordinator = execution.nodes().coordinator();
        this.commands = new WorkerCommands(execution.statement(), execution.nodes(), execution.transaction());
    }

    /** Runs a statement, which writes its rows into the sink that it is given and returns its tag. */
    public static String answering(Execution execution, RowSink sink, Function<RowSink, String> statement) {
        return new WorkerQueries(execution).run(sink, statement);
    }

    private String run(RowSink sink, Function<RowSink, String> statement) {
        coordinator.execute(LISTEN);
        while (true) {
            coordinator.execute("SAVEPOINT shoal_question");
            try (SpillBuffer rows = new SpillBuffer()) {
                String tag = statement.apply(rows::writeRow);
                coordinator.execute("RELEASE shoal_question; SET LOCAL shoal.answers = ''");
                rows.replay(sink);
                return tag;
            } catch (ShoalException e) {
                if (!MARK.equals(e.field(ShoalException.CONSTRAINT))) {
                    throw e;
                }
                coordinator.execute("ROLLBACK TO shoal_question; RELEASE shoal_question");
                answer(e.message());
            }
        }
    }

    private void answer(String request) {
        List<Node> workers = Catalog.nodes(coordinator);
        String query = QUERIES.get(request);
        // A worker that has joined the transaction responds inside it: another connection might wait for its locks.
        List<Answer> answers = query == null
                ? runAdministratorRequest(request, workers)
                : workers.stream()
                        .map(worker -> ask(
                                worker,
                                () -> execution.statement().planContext().worker(worker),
                                query))
                        .toList();
        execution.statement().checkCancelled();
        store(coordinator, request, answers);
    }

    /** @param request an array literal of an operation and its arguments */
    private List<Answer> runAdministratorRequest(String request, List<Node> workers) {
        // Anyone can raise a request, so the SQL function's own check is not enough.
        if (!request.startsWith("{") || !coordinator.queryRow(IS_ADMINISTRATOR).bool(0)) {
            throw ShoalException.of(
                    SqlState.INSUFFICIENT_PRIVILEGE, "only the database's owner may send this request to the workers");
        }
        List<String> fields = TextArray.parse(request);
        if (!fields.getFirst().equals("restore_point")) {
            return commands.run(fields, workers);
        }
        return RestorePointCreator.create(
                        execution.tasks(), execution.nodes(), execution.transaction(), workers, fields.getLast())
                .entrySet()
                .stream()
                .map(position -> new Answer(position.getKey(), position.getValue(), null))
                .toList();
    }

    /** Answers a question ahead, until the transaction ends, for a program that connects to the servers itself. */
    public static void supply(SqlConnection coordinator, String question, Map<Node, ? extends SqlConnection> workers) {
        String query = Objects.requireNonNull(QUERIES.get(question), question);
        coordinator.execute(LISTEN);
        List<Answer> answers = new ArrayList<>();
        workers.forEach((node, worker) -> answers.add(ask(node, () -> worker, query)));
        store(coordinator, question, answers);
    }

    private static void store(SqlConnection coordinator, String question, List<Answer> answers) {
        coordinator.query(
                "SELECT shoal.store_answers($1, $2, $3, $4)",
                question,
                answers.stream().map(answer -> answer.node().id()).toList(),
                answers.stream().map(Answer::json).toList(),
                answers.stream().map(Answer::error).toList());
    }

    private static Answer ask(Node worker, Supplier<SqlConnection> connection, String query) {
        try {
            List<Row> rows = connection.get().query(query);
            return new Answer(worker, rows.isEmpty() ? null : rows.getFirst().nullable(0), null);
        } catch (ShoalException e) {
            return new Answer(worker, null, e.message());
        }
    }
}
