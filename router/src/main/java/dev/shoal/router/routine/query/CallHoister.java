package dev.shoal.router.routine.query;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.function.FunctionProperties;
import dev.shoal.router.routine.call.CallSite;
import dev.shoal.router.routine.call.ResolvedCall;
import dev.shoal.router.routine.call.StatementOutline;
import dev.shoal.router.routine.call.TokenRange;
import dev.shoal.router.routine.runtime.ParameterList;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.TextArrayBuffer;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.sql.ShoalException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Runs the calls whose arguments use no column before the statement, and passes their results as parameters. That is valid for a
 * call that PostgreSQL evaluates exactly once, and for any call without side effects that succeeds.
 */
final class CallHoister {
    private final CallExecution execution;
    private final CallingStatement statement;
    private final StatementOutline outline;
    private final RoutineContext context;
    private final CallRewriter rewriter;

    private record ConstantKey(String arguments, List<Integer> parameterTypes) {}

    CallHoister(CallExecution execution) {
        this.execution = execution;
        this.statement = execution.statement();
        this.outline = execution.getOutline();
        this.context = execution.context();
        this.rewriter = new CallRewriter(outline);
    }

    /** Calls without side effects go first, since they must not see the effects of the others. */
    Optional<String> tryExecute() {
        try (ParameterList parameters = execution.createParameterList()) {
            boolean changed =
                    hoistUnorderedCalls(parameters) || hoistListItems(parameters) || hoistOrderedCalls(parameters);
            return changed ? Optional.of(execution.executeInstead(rewriter.render(), parameters)) : Optional.empty();
        }
    }

    private boolean hoistUnorderedCalls(ParameterList parameters) {
        int hoistedEnd = -1;
        for (ResolvedCall call : statement.calls()) {
            TokenRange range = call.site().range();
            boolean runsOnce = runsExactlyOnce(call);
            boolean containsOrderedCall = statement.getOrderedCalls().stream()
                    .anyMatch(ordered -> range.contains(ordered.site().range().start()));
            if (range.start() < hoistedEnd || containsOrderedCall || !hasConstantArguments(call)) {
                continue;
            }
            if (runsOnce) {
                hoist(call, parameters);
                hoistedEnd = range.end();
            } else if (!statement.mayBeRecursive(call)
                    && !statement.seesStatementWrites(call)
                    && statement
                            .findVolatileFunctions(range, context.getCatalog())
                            .isEmpty()
                    && tryHoist(call, parameters)) {
                hoistedEnd = range.end();
            }
        }
        return hoistedEnd >= 0;
    }

    /** The statement may not need the call, and then must not fail with its error. */
    private boolean tryHoist(ResolvedCall call, ParameterList parameters) {
        try {
            return context.getRunner().runInSubtransaction(() -> {
                hoist(call, parameters);
                return true;
            });
        } catch (ShoalException e) {
            if (CallReplayer.canDefer(e)) {
                return false;
            }
            throw e;
        }
    }

    /** Evaluates the items of VALUES, or the arguments of CALL, that have calls. Subqueries go first, to see no effect. */
    private boolean hoistListItems(ParameterList parameters) {
        List<TokenRange> items = findListItems();
        boolean coversCalls = statement.calls().stream()
                .allMatch(call -> items.stream()
                                .anyMatch(item ->
                                        item.contains(call.site().range().start()))
                        || !statement.isOrdered(call));
        List<TokenRange> callingItems = items.stream()
                .filter(item -> statement.calls().stream()
                        .anyMatch(call -> item.contains(call.site().range().start())))
                .toList();
        if (callingItems.isEmpty() || !coversCalls) {
            return false;
        }
        List<TokenRange> subqueries = items.stream()
                .filter(item ->
                        !callingItems.contains(item) && item.indexes().anyMatch(i -> outline.getQueryDepth(i) > 0))
                .toList();
        for (TokenRange item :
                Stream.concat(subqueries.stream(), callingItems.stream()).toList()) {
            List<Value> row = context.queryRow("SELECT " + statement.getText(item), execution.parameters());
            rewriter.replace(item, parameters.add(row.getFirst()));
        }
        return true;
    }

    private List<TokenRange> findListItems() {
        if (outline.is(0, "call")) {
            return outline.findCalls(name -> true).getFirst().arguments().stream()
                    .map(CallSite.Argument::value)
                    .toList();
        }
        List<Integer> rowOpeners = IntStream.range(0, outline.size())
                .filter(i -> outline.is(i, "(")
                        && outline.getParent(i) < 0
                        && outline.getClause(i) == StatementOutline.Clause.VALUES)
                .boxed()
                .toList();
        boolean seesEarlierRows =
                rowOpeners.size() > 1 && statement.calls().stream().anyMatch(statement::seesStatementWrites);
        return !(outline.is(0, "insert") || outline.is(0, "values")) || seesEarlierRows
                ? List.of()
                : rowOpeners.stream()
                        .flatMap(opener -> outline.split(outline.getContents(opener), ",").stream())
                        .toList();
    }

    private boolean hoistOrderedCalls(ParameterList parameters) {
        List<ResolvedCall> outermostCalls = new ArrayList<>();
        for (ResolvedCall call : statement.calls()) {
            if (outermostCalls.isEmpty()
                    || !outermostCalls
                            .getLast()
                            .site()
                            .range()
                            .contains(call.site().range().start())) {
                outermostCalls.add(call);
            }
        }
        CatalogSnapshot catalog = context.getCatalog();
        if (!outermostCalls.stream()
                        .allMatch(call ->
                                statement.isOrdered(call) && runsExactlyOnce(call) && hasConstantArguments(call))
                || (!outline.is(0, "insert")
                        && statement.findWrittenNames().stream()
                                .anyMatch(name -> statement.mayChange(name, catalog)))) {
            return false;
        }
        ResolvedCall first = outermostCalls.getFirst();
        if (new RelationFreezer(execution, rewriter)
                .freeze(
                        name -> !first.site().range().contains(name.start())
                                && statement.mayChange(outline.getNames(name).getLast(), catalog),
                        parameters)) {
            return true;
        }
        outermostCalls.forEach(call -> hoist(call, parameters));
        return true;
    }

    private void hoist(ResolvedCall call, ParameterList parameters) {
        List<Value> arguments = execution.evaluateArguments(call);
        if (call.routine().returnsSet()
                || outline.startsFromItem(call.site().range().start())) {
            TextArrayBuffer results = parameters.createBuffer();
            execution.invoke(call, arguments, rewriter.createEncoder(call, results::add));
            rewriter.replaceWithResults(call, parameters.add(results.toParameter()));
        } else {
            execution.invoke(call, arguments, value -> rewriter.replaceWithValue(call, value, parameters));
        }
    }

    /** Holds for a FROM item, and for an output of a query without FROM, in the outermost query or in one of its CTEs. */
    private boolean runsExactlyOnce(ResolvedCall call) {
        int start = call.site().range().start();
        int position = start;
        while (!outline.isStructural(position)
                || (outline.getParent(position) >= 0
                        && outline.startsFromItem(outline.getParent(position))
                        && outline.getQueryDepth(position) == outline.getQueryDepth(outline.getParent(position)))) {
            position = outline.getParent(position);
        }
        int opener = outline.getParent(position);
        boolean isCte =
                opener >= 0 && outline.getParent(opener) < 0 && outline.isAny(opener - 1, Set.of("as", "materialized"));
        if ((opener >= 0 && !isCte) || outline.is(1, "recursive")) {
            return false;
        }
        TokenRange query = opener < 0 ? new TokenRange(0, outline.size()) : outline.getContents(opener);
        Predicate<Set<String>> hasWord = words -> query.indexes()
                .anyMatch(i ->
                        outline.getParent(i) == opener && outline.isAny(i, words) && !outline.is(i - 1, "distinct"));
        if (outline.startsFromItem(start)) {
            return !hasWord.test(Set.of("union", "intersect", "except"));
        }
        return outline.getClause(start) == StatementOutline.Clause.OUTPUT
                && statement.isUnconditional(call.site().range())
                && !statement.isExpanded(call)
                && !hasWord.test(Set.of("from", "where", "having", "limit", "fetch", "returning"))
                && !statement.callsFunction(query, context.getCatalog(), FunctionProperties::returnsSet)
                && statement.calls().stream()
                        .noneMatch(
                                other -> !other.equals(call) && other.routine().returnsSet());
    }

    private boolean hasConstantArguments(ResolvedCall call) {
        TokenRange range = call.site().range();
        boolean mayReadCte =
                range.indexes().anyMatch(i -> outline.getQueryDepth(i) > outline.getQueryDepth(range.start()))
                        && IntStream.range(0, range.start()).anyMatch(i -> outline.is(i, "with"));
        if (mayReadCte
                || (call.routine().returnsSet() && !rewriter.hasKnownResultType(call))
                || statement.callsFunction(range, context.getCatalog(), CallingStatement::usesOtherRows)
                || statement.calls().stream()
                        .anyMatch(inner -> !inner.equals(call)
                                && range.contains(inner.site().range().start())
                                && inner.routine().returnsSet())) {
            return false;
        }
        String sql = "SELECT " + String.join(", ", call.renderInputs(statement::getText));
        return call.site().arguments().stream()
                        .flatMapToInt(argument -> argument.value().indexes())
                        .noneMatch(i -> outline.getToken(i).isName())
                || context.getMetadata(
                        new ConstantKey(sql, statement.description().parameterTypes()),
                        () -> context.tryDescribe(sql, execution.getParameterTypes())
                                .isPresent());
    }
}
