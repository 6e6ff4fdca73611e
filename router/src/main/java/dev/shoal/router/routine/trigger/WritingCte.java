package dev.shoal.router.routine.trigger;

import dev.shoal.catalog.function.FunctionProperties;
import dev.shoal.router.executor.nested.NestedResult;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.routine.catalog.TriggerType;
import dev.shoal.router.routine.runtime.ParameterList;
import dev.shoal.router.routine.runtime.ResultRows;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.dml.WriteStatement;
import dev.shoal.sql.ast.query.FromItem;
import dev.shoal.sql.ast.query.FunctionCall;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.TextSplicer;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * Runs a statement's first data-modifying CTE as a statement of its own, so that BEFORE row triggers can fire in the router, and then
 * the rest with the returned rows in its place. That is valid if the rest cannot see the write: it is a query under the earlier
 * snapshot, or it reads no table and only inserts into others.
 *
 * @param earlier the CTEs before {@code cte}, which are evaluated twice
 */
record WritingCte(
        Statement statement,
        List<Query.Cte> earlier,
        Query.Cte cte,
        boolean restReadsTables,
        boolean restWrites,
        RoutineContext context) {

    static Optional<WritingCte> find(Statement statement, RoutineContext context) {
        SyntaxNode tree = RowWriter.parse(statement).orElse(null);
        Query.With with =
                tree instanceof Query query ? query.with() : tree instanceof WriteStatement write ? write.with() : null;
        Query.Cte cte = with == null
                ? null
                : with.ctes().stream()
                        .filter(candidate -> candidate.body() instanceof WriteStatement)
                        .findFirst()
                        .orElse(null);
        if (tree == null
                || with == null
                || with.recursive()
                || cte == null
                || !(cte.body() instanceof WriteStatement first)
                || first.with() != null) {
            return Optional.empty();
        }
        String target = first.target().name().getLast();
        List<Query.Cte> earlier = with.ctes().subList(0, with.ctes().indexOf(cte));
        List<WriteStatement> laterWrites = tree.findAll(WriteStatement.class).stream()
                .filter(write -> !write.equals(first))
                .toList();
        boolean restReadsTables = tree.findAll(FromItem.Table.class).stream()
                .filter(table -> !cte.span().contains(table.span())
                        && laterWrites.stream()
                                .noneMatch(write -> write.target().equals(table)))
                .anyMatch(table -> table.name().size() > 1
                        || with.ctes().stream()
                                .noneMatch(other -> other.name()
                                                .equals(table.name().getFirst())
                                        && other.span().end() <= table.span().start()));
        boolean isRepeatable = earlier.stream()
                .allMatch(other -> other.findAll(FromItem.Table.class).isEmpty() && callsOnlyBuiltIns(other, context));
        boolean restIsIndependent = laterWrites.isEmpty()
                ? !restReadsTables
                        || (!context.newExecution().transaction().mode().keepsSnapshot()
                                && tree.findAll(Query.Lock.class).isEmpty())
                : !restReadsTables
                        && context.getRoutines().getFiredTriggerTypes(target).stream()
                                .allMatch(TriggerType::isBefore)
                        && laterWrites.stream()
                                .allMatch(write -> write.body() instanceof WriteStatement.Insert
                                        && !write.target().name().getLast().equals(target));
        boolean restCallsOnlyBuiltIns = tree.findAll(FunctionCall.class).stream()
                .filter(call -> !cte.span().contains(call.span()))
                .allMatch(call -> callsOnlyBuiltIns(call, context));
        return isRepeatable && restIsIndependent && restCallsOnlyBuiltIns
                ? Optional.of(new WritingCte(statement, earlier, cte, restReadsTables, !laterWrites.isEmpty(), context))
                : Optional.empty();
    }

    private static boolean callsOnlyBuiltIns(SyntaxNode node, RoutineContext context) {
        return node.findAll(FunctionCall.class).stream()
                .flatMap(call -> context.getCatalog().function(call.getSimpleName()).stream())
                .allMatch(function ->
                        function.builtIn() && function.volatility() != FunctionProperties.Volatility.VOLATILE);
    }

    /** Returns the command tag. */
    String execute(List<ParameterValue> parameters, RowWriter.Output output) {
        Supplier<String> body = () -> {
            try (ParameterList extended = context.createParameterList(parameters)) {
                String rest = new TextSplicer(statement.text())
                        .replace(cte.body().span(), runWrite(extended))
                        .render();
                try (NestedResult result = context.execute(rest, extended.getParameters(), output.formats())) {
                    result.readAllRows(output.sink());
                    return result.getCommandTag();
                }
            }
        };
        return restReadsTables ? context.getStack().getSnapshots().runWithSharedSnapshot(context, body) : body.get();
    }

    /** Returns a query of the rows that the write has returned. */
    private String runWrite(ParameterList parameters) {
        TextSplicer text = new TextSplicer(statement.text());
        String with = earlier.isEmpty()
                ? ""
                : earlier.stream()
                        .map(other -> text.render(other.span()))
                        .collect(Collectors.joining(", ", "WITH ", " "));
        try (ResultRows rows = context.query(with + text.render(cte.body().span()), parameters.getParameters())) {
            return rows.returnsRows() ? parameters.addRows(rows) : "SELECT";
        } catch (ShoalException e) {
            throw restWrites && e.is(SqlState.FOREIGN_KEY_VIOLATION)
                    ? ShoalException.refuse(
                            e.message() + ", before the rest of the statement has run",
                            "Write the referenced table first, or defer the constraint.")
                    : e;
        }
    }
}
