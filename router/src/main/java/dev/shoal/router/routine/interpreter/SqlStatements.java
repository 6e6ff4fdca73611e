package dev.shoal.router.routine.interpreter;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.shoal.router.routine.call.CallResolver;
import dev.shoal.router.routine.call.CallSite;
import dev.shoal.router.routine.call.ResolvedCall;
import dev.shoal.router.routine.call.Routine;
import dev.shoal.router.routine.call.StatementOutline;
import dev.shoal.router.routine.call.TokenRange;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.ResultRows;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.router.transaction.Participants;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.plpgsql.PlStatement;
import dev.shoal.sql.plpgsql.SqlFragment;
import dev.shoal.sql.plpgsql.Variable;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Executes the statements that run SQL: embedded statements, EXECUTE, PERFORM, CALL and those on cursors. */
final class SqlStatements {
    private static final Set<String> WRITE_COMMANDS = Set.of("INSERT", "UPDATE", "DELETE", "MERGE");

    private static final String TOO_MANY_ROWS = "too_many_rows";

    /** How many unnamed portals each session has had. */
    private static final Cache<Participants, AtomicLong> PORTAL_COUNTS =
            Caffeine.newBuilder().weakKeys().build();

    private final Frame frame;
    private final RoutineContext context;
    private final SqlEvaluator evaluator;
    private final VariableAssigner assigner;

    SqlStatements(Frame frame, SqlEvaluator evaluator, VariableAssigner assigner) {
        this.frame = frame;
        this.context = frame.context;
        this.evaluator = evaluator;
        this.assigner = assigner;
    }

    void execute(PlStatement.Execute statement) {
        PlStatement.Into into = statement.into();
        if (statement.query() instanceof PlStatement.DynamicQuery dynamic) {
            executeDynamic(evaluator.prepare(dynamic), into);
            return;
        }
        SqlEvaluator.Command command = prepare(statement.query());
        checkNoTransactionControl(command, "unsupported transaction command in PL/pgSQL");
        try (ResultRows rows = evaluator.run(
                into == null
                        ? command
                        : evaluator.limitRows(
                                command, into.strict() || new ExtraChecks(context).isEnabled(TOO_MANY_ROWS) ? 2 : 1))) {
            boolean writes = WRITE_COMMANDS.contains(rows.getCommand());
            boolean isQuery = rows.getCommand().equals("SELECT") && rows.returnsRows();
            frame.rowCount = isQuery ? Math.min(1, rows.getRowCount()) : rows.getRowCount();
            if (writes || isQuery) {
                frame.setFound(rows.getRowCount() > 0);
            }
            if (into != null) {
                if (!writes && !into.strict() && rows.getRowCount() > 1) {
                    new ExtraChecks(context).report(TOO_MANY_ROWS, createTooManyRowsError());
                }
                assignInto(into, rows, writes);
            } else if (rows.returnsRows()) {
                throw ShoalException.of(SqlState.SYNTAX_ERROR, "query has no destination for result data")
                        .with(
                                ShoalException.HINT,
                                isQuery
                                        ? "If you want to discard the results of a SELECT, use PERFORM instead."
                                        : null);
            }
        }
    }

    private void executeDynamic(List<SqlEvaluator.Command> commands, PlStatement.@Nullable Into into) {
        frame.rowCount = 0;
        for (int i = 0; i < commands.size(); i++) {
            SqlEvaluator.Command command = commands.get(i);
            checkNoTransactionControl(command, "EXECUTE of transaction commands is not implemented");
            StatementOutline outline = evaluator.getOutline(command.sql());
            if (i == commands.size() - 1 && outline.is(0, "select") && outline.findOutermost("into") > 0) {
                throw ErrorConditions.createUnsupportedError("EXECUTE of SELECT ... INTO is not implemented");
            }
            try (ResultRows rows = context.getRunner().runAtomically(() -> evaluator.run(command))) {
                frame.rowCount = rows.getRowCount();
                if (into != null && i == commands.size() - 1) {
                    assignInto(into, rows, false);
                }
            }
        }
        if (into != null && commands.isEmpty()) {
            throw createNoDataError();
        }
    }

    private void checkNoTransactionControl(SqlEvaluator.Command command, String message) {
        if (evaluator
                .getOutline(command.sql())
                .isAny(0, Set.of("begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release"))) {
            throw ErrorConditions.createUnsupportedError(message);
        }
    }

    private static ShoalException createTooManyRowsError() {
        return ShoalException.of(SqlState.TOO_MANY_ROWS, "query returned more than one row")
                .with(ShoalException.HINT, "Make sure the query returns a single row, or use LIMIT 1.");
    }

    private static ShoalException createNoDataError() {
        return ShoalException.of(SqlState.SYNTAX_ERROR, "INTO used with a command that cannot return data");
    }

    private void assignInto(PlStatement.Into into, ResultRows rows, boolean allowsOneRowOnly) {
        if (!rows.returnsRows()) {
            throw createNoDataError();
        }
        List<Value> row = rows.readRow();
        if (row == null && into.strict()) {
            throw ShoalException.of(SqlState.NO_DATA_FOUND, "query returned no rows");
        }
        if ((into.strict() || allowsOneRowOnly) && rows.readRow() != null) {
            throw createTooManyRowsError();
        }
        assigner.assignRow(into.targets(), rows, row);
    }

    void executePerform(PlStatement.Perform perform) {
        try (ResultRows rows = evaluator.run(evaluator.prepare(perform.query()))) {
            frame.rowCount = rows.getRowCount();
            frame.setFound(frame.rowCount > 0);
        }
    }

    void executeCall(PlStatement.Call call) {
        SqlEvaluator.Command command = evaluator.prepare(call.sql());
        List<PlStatement.Target> targets =
                evaluator.getOutline(command.sql()).is(0, "call") ? findOutputTargets(call.sql(), command) : List.of();
        try (ResultRows rows = evaluator.run(command)) {
            List<Value> row = rows.readRow();
            for (int i = 0; row != null && i < targets.size(); i++) {
                assigner.assign(targets.get(i), row.get(i));
            }
        }
    }

    private List<PlStatement.Target> findOutputTargets(SqlFragment source, SqlEvaluator.Command command) {
        StatementOutline bound = evaluator.getOutline(command.sql());
        StatementOutline written = evaluator.getOutline(source.text());
        ResolvedCall call = new CallResolver(bound, RoutineContext.getParameterTypes(command.parameters()), context)
                .resolve(bound.findCalls(name -> true).getFirst())
                .orElse(null);
        if (call == null) {
            return List.of();
        }
        List<CallSite.Argument> arguments =
                written.findCalls(name -> true).getFirst().arguments();
        List<PlStatement.Target> targets = new ArrayList<>();
        for (int parameter : call.routine().findParameters(Routine.Parameter::isOutput)) {
            List<Integer> indexes = call.argumentIndexes().get(parameter);
            TokenRange argument =
                    indexes.isEmpty() ? null : arguments.get(indexes.getFirst()).value();
            if (argument == null
                    || !argument.equals(written.getNameRange(argument.start()))
                    || source.namespace()
                            .resolve(written.getNames(argument), frame::hasFields)
                            .isEmpty()) {
                throw ShoalException.of(
                        SqlState.SYNTAX_ERROR,
                        "procedure parameter \""
                                + call.routine().parameters().get(parameter).name()
                                + "\" is an output parameter but corresponding argument is not writable");
            }
            source.namespace()
                    .resolve(written.getNames(argument), frame::hasFields)
                    .ifPresent(match -> VariableAssigner.checkAssignable(match.variable()));
            targets.add(new PlStatement.Target(written.getNames(argument), source.namespace()));
        }
        return targets;
    }

    /** Runs the query of a loop. */
    ResultRows runQuery(PlStatement.Query query) {
        return requireRows(
                evaluator.run(prepare(query)), SqlState.INVALID_CURSOR_DEFINITION, "cannot open %s query as cursor");
    }

    /** Runs the query of RETURN QUERY. */
    ResultRows runReturnedQuery(PlStatement.Query query) {
        return requireRows(evaluator.run(prepare(query)), SqlState.SYNTAX_ERROR, "%s query does not return tuples");
    }

    private static ResultRows requireRows(ResultRows rows, SqlState state, String message) {
        if (!rows.returnsRows()) {
            rows.close();
            throw ShoalException.of(
                    state,
                    message.replace("%s", rows.getCommand().equals("SELECT") ? "SELECT INTO" : rows.getCommand()));
        }
        return rows;
    }

    private SqlEvaluator.Command prepare(PlStatement.Query query) {
        return switch (query) {
            case PlStatement.StaticQuery fixed -> evaluator.prepare(fixed.sql());
            case PlStatement.DynamicQuery dynamic -> {
                List<SqlEvaluator.Command> commands = evaluator.prepare(dynamic);
                if (commands.size() != 1) {
                    throw ShoalException.of(
                            SqlState.INVALID_CURSOR_DEFINITION, "cannot open multi-query plan as cursor");
                }
                yield commands.getFirst();
            }
            case PlStatement.CursorQuery bound -> {
                Variable.Cursor cursor = Objects.requireNonNull(bound.cursor().cursor());
                List<Value> arguments =
                        bound.arguments().stream().map(evaluator::evaluate).toList();
                for (int i = 0; i < arguments.size(); i++) {
                    assigner.initialize(cursor.parameters().get(i));
                    assigner.assign(cursor.parameters().get(i), arguments.get(i));
                }
                yield evaluator.prepare(cursor.query());
            }
        };
    }

    /** A routine's cursor is a cursor of the session, so that the client and other routines can fetch from it. */
    void openCursor(Variable cursor, String scrollOption, PlStatement.Query query) {
        SqlEvaluator.Command command = prepare(query);
        if (evaluator.getOutline(command.sql()).findOutermost("returning") >= 0) {
            throw ShoalException.refuse(
                    "cursor \"" + cursor.name()
                            + "\" cannot be opened for a write in a routine that uses distributed tables",
                    "Use FOR ... IN with the statement.");
        }
        String name = frame.getValue(cursor.slot()).text();
        if (name == null) {
            VariableAssigner.checkAssignable(cursor);
            name = "<unnamed portal " + allocatePortalNumber() + ">";
        }
        String declaration = "DECLARE " + Quote.identifier(name) + " " + scrollOption + " CURSOR FOR " + command.sql();
        context.query(declaration, command.parameters()).close();
        assigner.assign(cursor, Value.ofText(name));
    }

    /** PostgreSQL numbers the portals of loops too. */
    long allocatePortalNumber() {
        return PORTAL_COUNTS
                .get(context.newExecution().transaction().participants(), session -> new AtomicLong())
                .incrementAndGet();
    }

    /** Executes FETCH or MOVE, and returns whether it found a row. */
    boolean executeFetch(PlStatement.Fetch fetch) {
        String name = getCursorName(fetch.cursor());
        String count = fetch.count() == null
                ? ""
                : evaluator.evaluate(fetch.count(), DataType.INT4).text();
        if (count == null) {
            throw ShoalException.of(SqlState.NULL_VALUE_NOT_ALLOWED, "relative or absolute cursor position is null");
        }
        String verb = fetch.targets().isEmpty() ? "MOVE " : "FETCH ";
        try (ResultRows rows = context.query(verb + fetch.direction() + " " + count + " FROM " + name, List.of())) {
            if (!fetch.targets().isEmpty()) {
                assigner.assignRow(fetch.targets(), rows, rows.readRow());
            }
            frame.rowCount = rows.getRowCount();
            frame.setFound(frame.rowCount > 0);
            return frame.rowCount > 0;
        }
    }

    void closeCursor(Variable cursor) {
        context.query("CLOSE " + getCursorName(cursor), List.of()).close();
    }

    private String getCursorName(Variable cursor) {
        String name = frame.getValue(cursor.slot()).text();
        if (name == null) {
            throw ShoalException.of(
                    SqlState.NULL_VALUE_NOT_ALLOWED, "cursor variable \"" + cursor.name() + "\" is null");
        }
        return Quote.identifier(name);
    }
}
