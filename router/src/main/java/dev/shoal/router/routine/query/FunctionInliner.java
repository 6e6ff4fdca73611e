package dev.shoal.router.routine.query;

import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.routine.call.ResolvedCall;
import dev.shoal.router.routine.call.Routine;
import dev.shoal.router.routine.call.StatementOutline;
import dev.shoal.router.routine.call.TokenRange;
import dev.shoal.router.routine.interpreter.RoutineBodies;
import dev.shoal.router.routine.interpreter.RoutineInvoker;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.ParameterList;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.sql.Quote;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Replaces a set-returning SQL function in FROM by its query, as a view is expanded, so that the planner can push filters and joins
 * into it. It requires what PostgreSQL's own inlining does, constant arguments, and result columns that need no conversion.
 */
record FunctionInliner(CallExecution execution) {
    Optional<String> tryExecute() {
        StatementOutline outline = execution.getOutline();
        // A CTE of the statement could hide a relation that the body names.
        if (IntStream.range(0, outline.size()).anyMatch(i -> outline.is(i, "with") || outline.is(i, "for"))
                || !execution.statement().getOrderedCalls().isEmpty()) {
            return Optional.empty();
        }
        return execution.statement().calls().stream()
                .filter(this::isInlinable)
                .findFirst()
                .flatMap(this::tryInline);
    }

    private boolean isInlinable(ResolvedCall call) {
        StatementOutline outline = execution.getOutline();
        Routine routine = call.routine();
        TokenRange range = call.site().range();
        if (!routine.language().equals("sql")
                || !routine.returnsSet()
                || routine.isVolatile()
                || routine.strict()
                || routine.securityDefiner()
                || !routine.executable()
                || !routine.settings().isEmpty()
                || execution.statement().mayBeRecursive(call)
                || call.resultType().getFields().size() < 2
                || !outline.startsFromItem(range.start())
                || outline.getClause(range.start()) != StatementOutline.Clause.FROM
                || new TokenRange(call.site().getOpeningParenthesis(), range.end())
                        .indexes()
                        .anyMatch(i -> outline.getToken(i).isName())) {
            return false;
        }
        int aliasIndex = outline.is(range.end(), "as") ? range.end() + 1 : range.end();
        boolean hasAlias = outline.hasAlias(range.end());
        String alias = hasAlias ? outline.getToken(aliasIndex).value() : routine.name();
        // The whole row of a subquery has another type.
        boolean usesWholeRow = IntStream.range(0, outline.size())
                .anyMatch(i -> !range.contains(i)
                        && i != aliasIndex
                        && outline.getToken(i).value().equals(alias)
                        && !(outline.is(i + 1, ".") && (!outline.is(i + 2, "*") || outline.isStructural(i))));
        boolean standardStrings = execution.context().getPlanContext().standardConformingStrings();
        return !usesWholeRow
                && !(hasAlias && (outline.is(aliasIndex, "(") || outline.is(aliasIndex + 1, "(")))
                && RoutineBodies.getSqlBody(routine, standardStrings)
                                .statements()
                                .size()
                        == 1;
    }

    private Optional<String> tryInline(ResolvedCall call) {
        RoutineContext context = execution.context();
        List<DataType.Field> fields = call.resultType().getFields();
        try (ParameterList parameters = execution.createParameterList()) {
            String query = new RoutineInvoker(context).bindSqlBody(call, execution.evaluateArguments(call), parameters);
            List<Integer> actualTypes = context.tryDescribe(
                            "SELECT * FROM (" + query + ") body",
                            RoutineContext.getParameterTypes(parameters.getParameters()))
                    .map(description -> description.fields().stream()
                            .map(StatementDescription.Field::type)
                            .toList())
                    .orElse(List.of());
            boolean locksRows = context.tokenize(query).tokens().stream().anyMatch(token -> token.is("for"));
            if (locksRows
                    || !actualTypes.equals(
                            fields.stream().map(field -> field.type().oid()).toList())) {
                return Optional.empty();
            }
            String names =
                    fields.stream().map(field -> Quote.identifier(field.name())).collect(Collectors.joining(", "));
            TokenRange range = call.site().range();
            String alias = execution.getOutline().hasAlias(range.end())
                    ? ""
                    : " AS " + Quote.identifier(call.routine().name());
            CallRewriter rewriter = new CallRewriter(execution.getOutline());
            rewriter.replace(range, "(SELECT * FROM (" + query + ") body (" + names + "))" + alias);
            // An enclosing query keeps the order of a function's rows, but not that of a distributed subquery.
            boolean isOrdered = new StatementOutline(context.tokenize(query)).findOutermost("order") >= 0;
            return isOrdered ? Optional.empty() : Optional.of(execution.executeInstead(rewriter.render(), parameters));
        }
    }
}
