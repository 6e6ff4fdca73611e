package dev.shoal.router.routine.query;

import dev.shoal.router.routine.call.StatementOutline;
import dev.shoal.router.routine.call.TokenRange;
import dev.shoal.router.routine.runtime.ParameterList;
import dev.shoal.router.routine.runtime.ResultRows;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.TextArrayBuffer;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Replaces relations by copies of their rows, so that a statement does not see what the routines that it calls will write. */
record RelationFreezer(CallExecution execution, CallRewriter rewriter) {
    private static final int MAX_ROWS = 1_000_000;

    /** Returns whether any relation satisfied {@code filter}. */
    boolean freeze(Predicate<TokenRange> filter, ParameterList parameters) {
        List<TokenRange> relations =
                execution.getOutline().findRelations().stream().filter(filter).toList();
        relations.forEach(name -> freeze(name, parameters));
        return !relations.isEmpty();
    }

    private void freeze(TokenRange name, ParameterList parameters) {
        StatementOutline outline = execution.getOutline();
        RoutineContext context = execution.context();
        String relation = execution.statement().getText(name);
        int aliasIndex = outline.is(name.end(), "as") ? name.end() + 1 : name.end();
        String alias = Quote.identifier(outline.getToken(outline.hasAlias(name.end()) ? aliasIndex : name.end() - 1)
                .value());
        String from = " FROM " + (outline.is(name.start() - 1, "only") ? "ONLY " : "") + relation + " AS " + alias;
        String filter = outline.is(aliasIndex + 1, "(") ? "" : findFilter(name, from);
        String query =
                "SELECT CAST(ROW(" + alias + ".*) AS pg_catalog.text)" + from + filter + " LIMIT " + (MAX_ROWS + 1);
        String rowType = context.getCoordinator()
                .queryRow(
                        "SELECT reltype::pg_catalog.regtype FROM pg_catalog.pg_class WHERE oid = $1::pg_catalog.regclass",
                        relation)
                .text(0);
        boolean usesStorage = IntStream.range(0, outline.size())
                .anyMatch(i -> outline.isAny(i, Set.of("ctid", "tableoid", "xmin", "xmax", "tablesample"))
                        || (outline.is(i, "for") && outline.isAny(i + 1, Set.of("update", "share", "no", "key"))));
        TextArrayBuffer copy = parameters.createBuffer();
        if (!usesStorage) {
            try (ResultRows rows = context.query(query, execution.parameters())) {
                for (List<Value> row = rows.readRow(); row != null; row = rows.readRow()) {
                    copy.add(row.getFirst().text());
                }
            }
        }
        if (usesStorage || copy.size() > MAX_ROWS) {
            throw ShoalException.refuse(
                    "a statement that calls a routine with side effects here needs a copy of " + relation + ", but "
                            + (usesStorage
                                    ? "it locks rows or uses system columns"
                                    : "that has more than " + MAX_ROWS + " rows"),
                    "Call the routine in the outermost select list, or in a loop over the query's rows.");
        }
        rewriter.replaceRelation(
                name, "pg_catalog.unnest(CAST(" + parameters.add(copy.toParameter()) + " AS " + rowType + "[]))");
    }

    /** Returns the conjuncts of the outermost WHERE that use only this relation, if no outer join can null its rows. */
    private String findFilter(TokenRange name, String from) {
        StatementOutline outline = execution.getOutline();
        CallingStatement statement = execution.statement();
        int where = outline.findOutermost("where");
        int leftJoin = outline.findOutermost("left");
        if (where < 0
                || outline.getParent(name.start()) >= 0
                || outline.findOutermost("right", "full", "union", "intersect", "except", "or", "between", "case") >= 0
                || (leftJoin >= 0 && leftJoin < name.start())) {
            return "";
        }
        int end = where;
        while (end < outline.size()
                && (outline.getParent(end) >= 0 || outline.getClause(end) == StatementOutline.Clause.WHERE)) {
            end++;
        }
        String conjuncts = outline.split(new TokenRange(where + 1, end), "and").stream()
                .filter(conjunct -> conjunct.indexes().allMatch(i -> outline.getQueryDepth(i) == 0)
                        && statement.calls().stream()
                                .noneMatch(call ->
                                        conjunct.contains(call.site().range().start()))
                        && statement
                                .findVolatileFunctions(
                                        conjunct, execution.context().getCatalog())
                                .isEmpty())
                .map(statement::getText)
                .filter(conjunct -> execution
                        .context()
                        .tryDescribe("SELECT" + from + " WHERE " + conjunct, execution.getParameterTypes())
                        .isPresent())
                .collect(Collectors.joining(" AND "));
        return conjuncts.isEmpty() ? "" : " WHERE " + conjuncts;
    }
}
