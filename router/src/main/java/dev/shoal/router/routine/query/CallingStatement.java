package dev.shoal.router.routine.query;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.function.FunctionProperties;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.routine.call.CallResolver;
import dev.shoal.router.routine.call.CallSite;
import dev.shoal.router.routine.call.ResolvedCall;
import dev.shoal.router.routine.call.StatementOutline;
import dev.shoal.router.routine.call.TokenRange;
import dev.shoal.router.routine.catalog.RoutineCatalog;
import dev.shoal.router.routine.catalog.RoutineSummary;
import dev.shoal.router.routine.interpreter.DefinerPrivileges;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Statement;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * A statement that the coordinator has accepted, with its calls of interpreted routines.
 *
 * @param calls in source order, outer calls before inner ones
 * @param writesBetweenRows whether each output row is written to a table before the next is evaluated
 */
record CallingStatement(
        StatementOutline outline,
        StatementDescription description,
        List<ResolvedCall> calls,
        RoutineCatalog routines,
        boolean writesBetweenRows) {
    private static final Set<String> CONDITIONAL_WORDS = Keywords.words("case and or between in");

    static CallingStatement analyze(
            Statement statement, List<ParameterValue> parameters, boolean writesBetweenRows, RoutineContext context) {
        StatementDescription description =
                context.describe(statement.text(), RoutineContext.getParameterTypes(parameters));
        StatementOutline outline = new StatementOutline(statement);
        RoutineCatalog routines = context.getRoutines();
        CallResolver resolver = new CallResolver(outline, description.parameterOids(), context);
        List<ResolvedCall> calls = outline.findCalls(routines::isInterpretedName).stream()
                .flatMap(site -> resolver.resolve(site).stream())
                .filter(call -> {
                    RoutineSummary summary = routines.getSummary(call.routine().oid());
                    return summary.reachesShards()
                            || (summary.runsUnknownSql()
                                    && DefinerPrivileges.findObstacle(call.routine(), context)
                                            .isEmpty());
                })
                .toList();
        return new CallingStatement(outline, description, calls, routines, writesBetweenRows);
    }

    Statement getStatement() {
        return outline.getStatement();
    }

    String getText(TokenRange range) {
        return range.getText(getStatement());
    }

    RoutineSummary getSummary(ResolvedCall call) {
        return routines.getSummary(call.routine().oid());
    }

    /** Whether the number and the order of a routine's calls matter: it has side effects, or sees those of another call. */
    boolean isOrdered(ResolvedCall call) {
        return getSummary(call).hasSideEffects()
                || (call.routine().isVolatile()
                        && (writesBetweenRows
                                || calls.stream()
                                        .anyMatch(other -> getSummary(other).hasSideEffects())));
    }

    List<ResolvedCall> getOrderedCalls() {
        return calls.stream().filter(this::isOrdered).toList();
    }

    boolean mayBeRecursive(ResolvedCall call) {
        return getSummary(call).runsUnknownSql()
                || getSummary(call).calledNames().contains(call.routine().name());
    }

    /** Whether one of the calls may change what a relation of this name returns. */
    boolean mayChange(String relationName, CatalogSnapshot catalog) {
        boolean isPlainTable = catalog.relations(DistributedTable.class).stream()
                .anyMatch(table -> table.name().name().equals(relationName)
                        && !table.traits().partitioned());
        return calls.stream()
                .map(this::getSummary)
                .anyMatch(summary -> summary.mayWrite(relationName)
                        || (!isPlainTable && !summary.writtenNames().isEmpty()));
    }

    /** Returns the unqualified names of the relations that the statement itself writes. */
    List<String> findWrittenNames() {
        return IntStream.range(0, outline.size())
                .filter(i -> outline.getClause(i) == StatementOutline.Clause.TARGET
                        && outline.isAny(i - 1, Set.of("into", "update", "from", "only"))
                        && !outline.is(i, "only"))
                .mapToObj(i -> outline.getNames(outline.getNameRange(i)).getLast())
                .toList();
    }

    /** Whether a call would see the rows that the statement has written so far, as a volatile function does. */
    boolean seesStatementWrites(ResolvedCall call) {
        return call.routine().isVolatile() && findWrittenNames().stream().anyMatch(getSummary(call)::mayRead);
    }

    /** Whether an expression is evaluated whenever the list item or the clause that contains it is. */
    boolean isUnconditional(TokenRange expression) {
        for (int position = expression.start(); ; position = outline.getParent(position)) {
            int parent = outline.getParent(position);
            for (int i = position - 1; i > parent && !outline.is(i, ","); i--) {
                if (outline.isAny(i, CONDITIONAL_WORDS)) {
                    return false;
                }
                i = outline.is(i, ")") || outline.is(i, "]") ? outline.getPartner(i) : i;
            }
            if (outline.isStructural(position) || parent < 0) {
                return true;
            } else if (outline.is(parent - 1, "coalesce")) {
                return false;
            }
        }
    }

    /** Whether a range calls, outside its subqueries, a function that is not interpreted and that satisfies {@code filter}. */
    boolean callsFunction(TokenRange range, CatalogSnapshot catalog, Predicate<FunctionProperties> filter) {
        return range.indexes()
                .filter(i -> outline.is(i + 1, "(")
                        && outline.getToken(i).isName()
                        && outline.getQueryDepth(i) == outline.getQueryDepth(range.start()))
                .filter(i -> calls.stream().noneMatch(call -> call.site().getOpeningParenthesis() == i + 1))
                .anyMatch(i -> catalog.function(outline.getToken(i).value())
                        .filter(filter)
                        .isPresent());
    }

    static boolean usesOtherRows(FunctionProperties function) {
        return function.aggregate() || function.window() || function.returnsSet();
    }

    /** Returns the names of the volatile functions in a range that are not interpreted. */
    List<String> findVolatileFunctions(TokenRange range, CatalogSnapshot catalog) {
        return outline
                .findCalls(name -> catalog.function(name)
                        .filter(function -> function.volatility() == FunctionProperties.Volatility.VOLATILE)
                        .isPresent())
                .stream()
                .filter(site -> range.contains(site.range().start())
                        && calls.stream().noneMatch(call -> call.site().equals(site)))
                .map(CallSite::getSimpleName)
                .toList();
    }

    /** Whether {@code (call).*} expands to a call for each field. */
    boolean isExpanded(ResolvedCall call) {
        TokenRange range = call.site().range();
        return outline.is(range.start() - 1, "(")
                && outline.is(range.end(), ")")
                && outline.is(range.end() + 1, ".")
                && outline.is(range.end() + 2, "*");
    }
}
