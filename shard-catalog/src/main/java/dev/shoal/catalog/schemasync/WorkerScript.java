package dev.shoal.catalog.schemasync;

import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;

/** The work for one worker: statements, sent in batches, and between them steps that need a dialogue. */
final class WorkerScript {
    private static final int BATCH = 2000;

    private final List<Consumer<SqlConnection>> steps = new ArrayList<>();
    private List<String> open = new ArrayList<>();

    private final Set<String> skippedStatements;

    WorkerScript() {
        this(Set.of());
    }

    WorkerScript(Set<String> skippedStatements) {
        this.skippedStatements = skippedStatements;
    }

    void add(String statement) {
        if (skippedStatements.contains(statement)) {
            return;
        }
        if (open.isEmpty()) {
            List<String> batch = open;
            steps.add(worker -> apply(worker, batch));
        }
        open.add(statement);
        if (open.size() == BATCH) {
            open = new ArrayList<>();
        }
    }

    /** Adds a statement whose work the worker may have done already, or may not be allowed to do. */
    void addOptional(String statement) {
        add("SELECT shoal.execute_optional(" + Quote.literal(statement) + ")");
    }

    void addStep(Consumer<SqlConnection> step) {
        steps.add(step);
        open = new ArrayList<>();
    }

    boolean isEmpty() {
        return steps.isEmpty();
    }

    void run(SqlConnection worker) {
        steps.forEach(step -> step.accept(worker));
    }

    /** The context of an error is dropped: it would show Shoal's statement, which may hold a password. */
    static void apply(SqlConnection worker, List<String> statements) {
        try {
            worker.query("SELECT shoal.apply($1)", statements);
        } catch (ShoalException e) {
            throw ShardGroup.explainMisplacedRow(e)
                    .with(ShoalException.WHERE, null)
                    .with('q', null)
                    .with('p', null);
        }
    }
}
