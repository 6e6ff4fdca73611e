package dev.shoal.router.routine.trigger;

import dev.shoal.router.executor.handler.StatementInvocation;
import dev.shoal.router.executor.nested.NestedResult;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.SpillBuffer;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.routine.call.StatementOutline;
import dev.shoal.router.routine.catalog.RoutineCatalog;
import dev.shoal.router.routine.catalog.TriggerType;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.sql.ast.dml.MergeClause;
import dev.shoal.sql.ast.dml.WriteStatement;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Statement;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Executes a write between its BEFORE statement triggers and its AFTER triggers. */
public final class TriggeringStatement {
    private final StatementInvocation invocation;
    private final RoutineContext context;
    private final Statement statement;

    /** One kind of change to one relation. */
    private record Change(List<String> relationName, String operation, List<String> assignedColumns) {}

    private TriggeringStatement(StatementInvocation invocation, RoutineContext context) {
        this.invocation = invocation;
        this.context = context;
        this.statement = invocation.getStatement();
    }

    static String execute(StatementInvocation invocation) {
        invocation.getNestedStatementRunner().disableAutocommit();
        return RoutineContext.run(invocation.getNestedStatementRunner(), invocation::newExecution, context -> {
            TriggeringStatement write = new TriggeringStatement(invocation, context);
            boolean isPartOfWrite = context.getStack().getTriggerCollector() != null;
            return isPartOfWrite || write.statement.is(0, "explain")
                    ? invocation.executeDefault()
                    : write.executeWrite(null);
        });
    }

    /**
     * Executes an INSERT, UPDATE or DELETE one row at a time, so that a volatile function in it sees the earlier rows. Returns
     * nothing if the statement has another form.
     */
    public static Optional<String> executeByRow(
            StatementInvocation invocation, RowSource rows, RoutineContext context) {
        TriggeringStatement write = new TriggeringStatement(invocation, context);
        return RowWriter.findWrite(write.statement).isPresent()
                        && context.getStack().getTriggerCollector() == null
                ? Optional.of(write.executeWrite(rows))
                : Optional.empty();
    }

    /** @param lazyRows given if the statement must be executed row by row for the sake of its calls */
    private String executeWrite(@Nullable RowSource lazyRows) {
        boolean forcesRowByRow = lazyRows != null;

        RoutineCatalog routines = context.getRoutines();
        List<Change> changes = findChanges().stream()
                .filter(change -> forcesRowByRow || routines.isInterceptedRelation(change.relationName.getLast()))
                .toList();
        boolean mayNeedRouter = forcesRowByRow || changes.stream().anyMatch(change -> isIntercepted(change, routines));
        if (!mayNeedRouter) {
            return invocation.executeDefault();
        }
        StatementDescription description =
                context.describe(statement.text(), RoutineContext.getParameterTypes(invocation.getParameters()));
        List<ParameterValue> parameters = IntStream.range(
                        0, invocation.getParameters().size())
                .mapToObj(i -> invocation
                        .getParameters()
                        .get(i)
                        .withType(description.parameterTypes().get(i)))
                .toList();
        RowSink sink = invocation.openResult(
                new StatementDescription(List.of(), description.fields(), description.returnsRows()));
        Optional<WritingCte> writingCte = changes.stream().anyMatch(change -> hasRowInterceptor(change, routines))
                ? WritingCte.find(statement, context)
                : Optional.empty();
        if (writingCte.isPresent()) {
            return writingCte.get().execute(parameters, new RowWriter.Output(invocation.getResultFormats(), sink));
        }
        try (TriggerQueue queue = new TriggerQueue();
                SpillBuffer returnedRows = new SpillBuffer()) {
            changes.forEach(change -> fireBeforeStatement(change, queue));
            RowWriter.Output output = new RowWriter.Output(invocation.getResultFormats(), returnedRows::writeRow);
            String commandTag = RowWriter.findWrite(statement)
                    .map(write -> new RowWriter(statement, write, parameters, lazyRows, output, queue, context))
                    .flatMap(writer -> writer.tryExecute(forcesRowByRow))
                    .orElseGet(() -> executeWhole(parameters, output, queue));
            changes.reversed().forEach(change -> queueAfterStatement(change, queue));
            queue.fireAll(context);
            returnedRows.replay(sink);
            return commandTag;
        }
    }

    private static boolean hasRowInterceptor(Change change, RoutineCatalog routines) {
        return routines.getFiredTriggerTypes(change.relationName.getLast()).stream()
                .anyMatch(type -> type.interceptsRows() && type.firesOn(change.operation));
    }

    /** Whether more may be needed than firing the captured events after the statement. */
    private boolean isIntercepted(Change change, RoutineCatalog routines) {
        String name = change.relationName.getLast();
        boolean isInsert = change.operation.equals("INSERT");
        boolean mayInsertSeveralRows = isInsert
                && RowWriter.findWrite(statement)
                        .filter(write -> !(write.body() instanceof WriteStatement.Insert insert
                                && insert.rows()
                                        .getListedRows()
                                        .filter(rows -> rows.size() == 1)
                                        .isPresent()))
                        .isPresent();
        return (isInsert && routines.hasInterpretedDefault(name))
                || routines.getFiredTriggerTypes(name).stream()
                        .anyMatch(type -> type.firesOn(change.operation)
                                && (!type.isRowLevel() || type.interceptsRows() || mayInsertSeveralRows));
    }

    private String executeWhole(List<ParameterValue> parameters, RowWriter.Output output, TriggerQueue queue) {
        return context.getStack().runCollectingTriggers(queue, () -> {
            try (NestedResult result = context.execute(statement.text(), parameters, output.formats())) {
                result.readAllRows(output.sink());
                return result.getCommandTag();
            }
        });
    }

    private void fireBeforeStatement(Change change, TriggerQueue queue) {
        TargetRelation relation = TargetRelation.load(change.relationName, context);
        for (Trigger trigger : findStatementTriggers(relation, change, true)) {
            queue.markFired(TriggerEvent.forStatement(relation, trigger, change.operation));
            new TriggerInvoker(context).fireBeforeStatement(trigger, relation, change.operation);
        }
    }

    /** A statement that reaches no shard has captured nothing, and still fires its triggers. */
    private void queueAfterStatement(Change change, TriggerQueue queue) {
        TargetRelation relation = TargetRelation.load(change.relationName, context);
        Value noRow = Value.ofNull(relation.rowType());
        for (Trigger trigger : findStatementTriggers(relation, change, false)) {
            if (new TriggerInvoker(context).satisfiesCondition(trigger, noRow, noRow)) {
                queue.addStatementEvent(TriggerEvent.forStatement(relation, trigger, change.operation));
            }
        }
    }

    /** A view's statement triggers fire only together with its INSTEAD OF triggers. */
    private static List<Trigger> findStatementTriggers(TargetRelation relation, Change change, boolean before) {
        boolean isRewritten = relation.isView()
                && relation.findTriggers(change.operation, change.assignedColumns, TriggerType::isInsteadOf)
                        .isEmpty();
        return relation.findTriggers(
                change.operation,
                change.assignedColumns,
                type -> !isRewritten && !type.isRowLevel() && type.isBefore() == before);
    }

    private List<Change> findChanges() {
        if (statement.is(0, "truncate")) {
            StatementOutline outline = new StatementOutline(statement);
            return IntStream.range(1, outline.size())
                    .filter(i -> outline.isAny(i - 1, Set.of("truncate", "table", "only", ","))
                            && Keywords.isIdentifier(outline.getToken(i)))
                    .mapToObj(i -> new Change(outline.getNames(outline.getNameRange(i)), "TRUNCATE", List.of()))
                    .toList();
        }
        Set<Change> changes = new LinkedHashSet<>();
        for (WriteStatement write : RowWriter.parse(statement)
                .map(tree -> tree.findAll(WriteStatement.class))
                .orElse(List.of())) {
            List<String> assigned = RowWriter.getAssignedColumns(write.getAssignments());
            List<String> operations = new ArrayList<>();
            if (write.body() instanceof WriteStatement.Merge merge) {
                Predicate<Class<?>> hasAction = type ->
                        merge.clauses().stream().map(MergeClause::action).anyMatch(type::isInstance);
                operations.addAll(hasAction.test(MergeClause.Insert.class) ? List.of("INSERT") : List.of());
                operations.addAll(assigned.isEmpty() ? List.of() : List.of("UPDATE"));
                operations.addAll(hasAction.test(MergeClause.Delete.class) ? List.of("DELETE") : List.of());
            } else {
                operations.add(write.body().getCommand());
                operations.addAll(assigned.isEmpty() ? List.of() : List.of("UPDATE"));
            }
            operations.forEach(
                    operation -> changes.add(new Change(write.target().name(), operation, assigned)));
        }
        return List.copyOf(changes);
    }
}
