package dev.shoal.router.planner.dml;

import static java.util.Objects.requireNonNull;

import dev.shoal.catalog.Relation;
import dev.shoal.router.plan.DmlStep;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.Step;
import dev.shoal.router.planner.analyzer.AnalyzedQuery;
import dev.shoal.router.planner.analyzer.NameScope;
import dev.shoal.router.planner.analyzer.QueryAnalyzer;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Distinct;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.LockRows;
import dev.shoal.router.planner.operator.Modify;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.ast.dml.WriteStatement;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.lexer.Span;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Plans the writes of a statement as consecutive parts, in PostgreSQL's order: a data-modifying CTE before the first part
 * that reads it, and the unread ones last. Every part reads on the statement's snapshot, so none sees another's changes.
 */
final class SeriesPlanner implements CteScopes.Binder {
    private record PlannedPart(DmlStep.Part part, @Nullable Relation table) {}

    private record CteRows(Intermediate rows, List<String> names) {
        AnalyzedQuery createScan() {
            return new AnalyzedQuery(new IntermediateScan(rows), names);
        }
    }

    private final WriteContext context;
    private final QueryAnalyzer analyzer;
    private final CteScopes scopes;
    private final List<WriteStatement> unplannedWrites;
    private final boolean hasOneWrite;
    private final Map<Span, CteRows> cteRows = new HashMap<>();
    private final List<PlannedPart> parts = new ArrayList<>();
    private final Deque<BoundWrite> postponedDeletes = new ArrayDeque<>();

    SeriesPlanner(WriteContext context, QueryAnalyzer analyzer, SyntaxNode statement) {
        this.context = context;
        this.analyzer = analyzer;
        this.scopes = new CteScopes(analyzer, this);
        this.unplannedWrites = new ArrayList<>(statement.findAll(WriteStatement.class));
        this.hasOneWrite = statement instanceof WriteStatement && unplannedWrites.size() == 1;
    }

    DmlStep plan(SyntaxNode statement) {
        Query.With with = DmlPlanner.getWith(statement);
        if (statement instanceof WriteStatement write) {
            addWrite(analyzeWrite(write, NameScope.EMPTY), null, true);
        } else {
            Operator query = DmlPlanner.analyzeMainQuery((Query) statement, analyzer, scopes);
            parts.add(new PlannedPart(
                    new DmlStep.Part(new DmlStep.Query(context.planQuery(query)), null, true, true, false), null));
        }
        for (Query.Cte cte : with == null ? List.<Query.Cte>of() : with.ctes().reversed()) {
            if (cte.body() instanceof WriteStatement write && unplannedWrites.contains(write)) {
                NameScope scope = scopes.enterDefinition(requireNonNull(with), cte, NameScope.EMPTY);
                if (with.recursive() && write.returning() != null) {
                    // An earlier CTE may still refer to it.
                    bindWrite(cte, write, scope);
                } else {
                    addWrite(analyzeWrite(write, scope), null, false);
                }
            }
        }
        postponedDeletes.forEach(delete -> addWrite(delete.withReturning(List.of()), null, false));
        return hasOneWrite ? parts.getFirst().part.step() : buildSeries();
    }

    private BoundWrite analyzeWrite(WriteStatement write, NameScope outer) {
        BoundWrite bound = new WriteAnalyzer(context, analyzer, write, scopes.enter(write.with(), outer)).analyze();
        unplannedWrites.remove(write);
        return bound;
    }

    /** @param isMain whether the client gets its rows and its row count */
    private void addWrite(BoundWrite write, @Nullable Intermediate into, boolean isMain) {
        Relation table = write.target().getRelation();
        boolean followsOwnWrite = parts.stream()
                .anyMatch(earlier -> earlier.table != null
                        && context.metadata().getAffectedTables(earlier.table).contains(table.oid()));
        DmlStep step = new WritePlanner(context, hasOneWrite, followsOwnWrite)
                .plan(write, column -> WriteAnalyzer.analyzeDefault(analyzer, ColumnDefaults.getExpression(column)));
        parts.add(new PlannedPart(new DmlStep.Part(step, into, isMain, isMain, false), table));
    }

    @Override
    public AnalyzedQuery bindWrite(Query.Cte cte, WriteStatement statement, NameScope scope) {
        if (!cteRows.containsKey(cte.span())) {
            BoundWrite write = analyzeWrite(statement, scope);
            Intermediate rows = new WritePlanner(context, false, false).declareReturnedRows(write);
            if (deletesReferencedRows(write)) {
                postponedDeletes.push(write);
                Step lockedRows = context.planQuery(buildLockingQuery(write));
                parts.add(new PlannedPart(
                        new DmlStep.Part(new DmlStep.Query(lockedRows), rows, false, false, false), null));
            } else {
                addWrite(write, rows, false);
            }
            cteRows.put(cte.span(), new CteRows(rows, write.returning().names()));
        }
        return requireNonNull(cteRows.get(cte.span())).createScan();
    }

    /** A CTE that may give other rows, or lock rows, if it is evaluated again is computed once. */
    @Override
    public AnalyzedQuery bindQuery(Query.Cte cte, Supplier<AnalyzedQuery> definition) {
        if (!cteRows.containsKey(cte.span())) {
            AnalyzedQuery query = definition.get();
            if (context.isRepeatable(query.operator())) {
                return query;
            }
            cteRows.put(
                    cte.span(),
                    new CteRows(
                            context.queries().planIntermediate(context.queries().normalize(query.operator())),
                            query.names()));
        }
        return requireNonNull(cteRows.get(cte.span())).createScan();
    }

    /** PostgreSQL checks and cascades at the end of a statement, so rows that later parts refer to must stay until then. */
    private boolean deletesReferencedRows(BoundWrite write) {
        return write.command() == Modify.Command.DELETE
                && unplannedWrites.stream()
                        .filter(later -> !(later.body() instanceof WriteStatement.Insert))
                        .anyMatch(later -> context.metadata()
                                .hasForeignKey(
                                        WriteTarget.findRelation(later.target(), context.metadata()),
                                        write.target().getRelation()));
    }

    /** The rows that a DELETE will return, locked until it runs. */
    private Operator buildLockingQuery(BoundWrite delete) {
        TableInstance target = delete.target();
        BoundWrite.Search search = (BoundWrite.Search) delete.body();
        Operator rows = search.join(
                new Scan(
                        target,
                        target.getAllColumns(),
                        null,
                        new Scan.Lock(Query.Lock.Strength.UPDATE, Query.Lock.WaitPolicy.WAIT)),
                search.from());
        boolean readsNewRow = !Collections.disjoint(
                Scalars.getColumns(delete.returning().values()),
                delete.returning().newRow().getAllColumns());
        if (readsNewRow
                || context.getEffects(rows).isVolatile()
                || !context.metadata().canLockRows(target.getRelation())) {
            throw ShoalException.refuse(
                    "the rows that a CTE deletes from " + target.getRelation().name()
                            + " must be locked until the rows that refer to them are changed, which takes"
                            + " the UPDATE privilege, no row security, no volatile condition and no NEW in RETURNING",
                    "Change the referring table in a statement of its own first.");
        }
        if (search.from() != null && !target.getPrimaryKey().isEmpty()) {
            rows = new Distinct(new LockRows(rows), target.getPrimaryKey(), List.of());
        } else {
            rows = new LockRows(rows);
        }
        Map<ColumnId, Scalar> oldRow =
                delete.mapToTarget(List.of(delete.returning().oldRow()));
        return WriteContext.project(
                rows,
                delete.returning().values().stream()
                        .map(value -> Scalars.substitute(value, oldRow))
                        .toList());
    }

    private DmlStep buildSeries() {
        List<DmlStep.Part> series = new ArrayList<>();
        for (PlannedPart planned : parts) {
            boolean checksKeysEarly = planned.table != null
                    && parts.stream()
                            .skip(series.size() + 1L)
                            .anyMatch(later -> later.table != null
                                    && context.metadata().hasForeignKey(planned.table, later.table));
            DmlStep.Part part = planned.part;
            series.add(new DmlStep.Part(part.step(), part.into(), part.shown(), part.counted(), checksKeysEarly));
        }
        return new DmlStep.Series(List.copyOf(series));
    }
}
