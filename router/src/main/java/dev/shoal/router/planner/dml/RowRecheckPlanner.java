package dev.shoal.router.planner.dml;

import dev.shoal.router.plan.GeneratedNames;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.RowRecheck;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.plan.Step;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.Modify;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.router.planner.sqlgen.TemplateBuilder;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ast.dml.MergeClause.Match;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Plans the {@link RowRecheck} of a write by address. */
final class RowRecheckPlanner {
    private final WriteContext context;
    private final BoundWrite write;
    private final BoundWrite.Search search;
    private final TableInstance target;
    private final @Nullable ColumnId sourceMarker;
    private final ColumnId ctid;
    private final ColumnId tableOid;
    /** The columns of the joined rows, each with the column of the source query that carries it. */
    private final Map<ColumnId, ColumnId> joinedColumns = new LinkedHashMap<>();
    /** The target's columns that the source query reads. The last is the ctid. */
    private final List<ColumnId> latestColumns = new ArrayList<>();

    private final ColumnId snapshotCtid;
    private final ColumnId snapshotTableOid;

    /**
     * Adds to the source query of {@code splitter} all that a recheck needs.
     *
     * @param sourceMarker for a MERGE that keeps target rows without a source row, a column that is NULL in those
     */
    RowRecheckPlanner(
            WriteContext context, BoundWrite write, ExpressionSplitter splitter, @Nullable ColumnId sourceMarker) {
        this.context = context;
        this.write = write;
        this.search = (BoundWrite.Search) write.body();
        this.target = write.target();
        this.sourceMarker = sourceMarker;
        this.ctid = target.getSystemColumn("ctid");
        this.tableOid = target.getSystemColumn("tableoid");
        this.snapshotCtid = splitter.carryColumn(ctid);
        this.snapshotTableOid = splitter.carryColumn(tableOid);
        List<Scalar> expressions = new ArrayList<>(getTargetConjuncts());
        expressions.addAll(Assignment.getExpressions(splitter.getSourceColumns()));
        search.clauses().stream()
                .map(BoundWrite.Clause::condition)
                .filter(Objects::nonNull)
                .forEach(expressions::add);
        Set<ColumnId> used = new HashSet<>(Scalars.getColumns(expressions));
        target.getDistributionColumn().ifPresent(used::add);
        if (search.from() != null) {
            search.from().outputs().stream()
                    .filter(used::contains)
                    .forEach(column -> joinedColumns.put(column, splitter.carryColumn(column)));
        }
        if (sourceMarker != null) {
            joinedColumns.put(sourceMarker, splitter.carryColumn(sourceMarker));
        }
        target.getColumns().stream().filter(used::contains).forEach(latestColumns::add);
        latestColumns.add(ctid);
    }

    /** A system column has no value in a version that is passed as a row, and a shard's tableoid none on other nodes. */
    static boolean usesSystemColumns(BoundWrite write) {
        BoundWrite.Search search = (BoundWrite.Search) write.body();
        List<Scalar> expressions = new ArrayList<>(Operators.concat(search.targetFilter(), search.conjuncts()));
        search.clauses()
                .forEach(clause -> clause.mapScalars(expression -> {
                    expressions.add(expression);
                    return expression;
                }));
        return !Collections.disjoint(
                Scalars.getColumns(expressions), write.target().getSystemColumns());
    }

    private List<Scalar> getTargetConjuncts() {
        return Operators.concat(search.targetFilter(), search.conjuncts()).stream()
                .filter(conjunct -> !Collections.disjoint(Scalars.getColumns(conjunct), target.getColumns()))
                .toList();
    }

    /**
     * @param sourceRows the source query
     * @param planSource plans the source query over other joined rows
     */
    RowRecheck plan(Project sourceRows, Intermediate addresses, Function<Operator, Step> planSource) {
        List<Assignment> latest = latestColumns.stream()
                .map(column -> Assignment.create("latest", column.toScalar()))
                .toList();
        Intermediate changedRows = context.declareRows(
                context.queries()
                        .getFields(new Project(sourceRows.input(), Operators.concat(sourceRows.assignments(), latest))),
                null);
        IntermediateScan scan = new IntermediateScan(changedRows);
        List<ColumnId> sourceColumns = sourceRows.outputs();
        Map<ColumnId, Scalar> values = new LinkedHashMap<>();
        joinedColumns.forEach((column, carrier) -> values.put(
                column, scan.outputs().get(sourceColumns.indexOf(carrier)).toScalar()));
        values.put(
                tableOid,
                scan.outputs().get(sourceColumns.indexOf(snapshotTableOid)).toScalar());
        for (int i = 0; i < latestColumns.size(); i++) {
            values.put(
                    latestColumns.get(i),
                    scan.outputs().get(sourceColumns.size() + i).toScalar());
        }
        List<Operator> joinedRows = write.command() == Modify.Command.MERGE
                ? rematchRows(scan, values)
                : List.of(Filter.create(
                        Limit.createBarrier(Filter.create(
                                defineColumns(scan, values, Set.of(), UnaryOperator.identity()),
                                List.of(isNotNull(ctid.toScalar())))),
                        getTargetConjuncts()));
        int tableOidIndex = sourceColumns.indexOf(snapshotTableOid);
        int ctidIndex = sourceColumns.indexOf(snapshotCtid);
        SqlTemplate lockCall = generateLockCall(addresses, tableOidIndex, ctidIndex);
        return new RowRecheck(
                TemplateBuilder.concat("SELECT FROM ", lockCall, " LIMIT 1"),
                TemplateBuilder.concat(
                        "SELECT " + generateVersionList(changedRows, sourceColumns.size())
                                + ", changed.version IS NOT NULL FROM ",
                        new SqlTemplate.Rows(addresses, addresses.columns()),
                        " AS " + GeneratedNames.ROWS + GeneratedNames.columnList(sourceColumns.size()) + " LEFT JOIN ",
                        lockCall,
                        " AS changed ON changed.relation = " + nameSourceColumn(tableOidIndex)
                                + " AND changed.version = " + nameSourceColumn(ctidIndex)),
                changedRows,
                joinedRows.stream().map(planSource).toList());
    }

    /**
     * A pair of rows that no longer matches becomes a source row without a target row, and a target row without a source
     * row, as far as the MERGE has clauses for those.
     */
    private List<Operator> rematchRows(IntermediateScan scan, Map<ColumnId, Scalar> values) {
        Scalar exists = Scalars.substitute(isNotNull(ctid.toScalar()), values);
        Scalar hasSource =
                sourceMarker == null ? Scalars.TRUE : Scalars.substitute(isNotNull(sourceMarker.toScalar()), values);
        Scalar condition = Scalars.substitute(WriteExpressions.createAnd(getTargetConjuncts()), values);
        Assignment isMatched = Assignment.create(
                "is_matched",
                Scalars.concat(
                        "(",
                        Scalars.createGuarded(WriteExpressions.createAnd(List.of(exists, hasSource)), condition),
                        ") IS TRUE"));
        Scalar matches = isMatched.column().toScalar();
        Operator rows = Limit.createBarrier(Project.extend(scan, List.of(isMatched)));
        List<Operator> joinedRows = new ArrayList<>();
        if (sourceMarker == null) {
            joinedRows.add(
                    defineColumns(Filter.create(rows, List.of(matches)), values, Set.of(), UnaryOperator.identity()));
        } else {
            Scalar isInTarget = Scalars.createGuarded(
                    exists, Scalars.substitute(WriteExpressions.createAnd(search.targetFilter()), values));
            joinedRows.add(defineColumns(
                    Filter.create(rows, List.of(isInTarget)),
                    values,
                    joinedColumns.keySet(),
                    value -> Scalars.createGuarded(matches, value)));
        }
        if (search.hasClause(Match.NOT_MATCHED_BY_TARGET)) {
            joinedRows.add(defineColumns(
                    Filter.create(rows, List.of(hasSource, Scalars.concat("NOT ", matches))),
                    values,
                    Set.copyOf(target.getAllColumns()),
                    value -> Scalars.createGuarded(matches, value)));
        }
        return joinedRows;
    }

    /** Defines the columns that the source query reads, with {@code mask} around the values of {@code maskedColumns}. */
    private static Operator defineColumns(
            Operator input, Map<ColumnId, Scalar> values, Set<ColumnId> maskedColumns, UnaryOperator<Scalar> mask) {
        return new Project(
                input,
                values.entrySet().stream()
                        .map(entry -> new Assignment(
                                entry.getKey(),
                                maskedColumns.contains(entry.getKey())
                                        ? mask.apply(entry.getValue())
                                        : entry.getValue()))
                        .toList());
    }

    private static Scalar isNotNull(Scalar value) {
        return Scalars.concat(value, " IS NOT NULL");
    }

    /** An UPDATE of a key column raises its lock by itself. */
    private SqlTemplate generateLockCall(Intermediate addresses, int tableOidIndex, int ctidIndex) {
        TemplateBuilder call = new TemplateBuilder().append("shoal.lock_row_versions(NULL::");
        target.getDistributedTable()
                .ifPresentOrElse(
                        table -> call.append(new SqlTemplate.Table(table)),
                        () -> call.append(target.getRelation().name().sql()));
        for (int index : List.of(tableOidIndex, ctidIndex)) {
            call.append(", ARRAY")
                    .append(new SqlTemplate.Rows(
                            addresses, List.of(addresses.columns().get(index))));
        }
        return call.append(write.command() == Modify.Command.DELETE ? ", 'UPDATE')" : ", 'NO KEY UPDATE')")
                .build();
    }

    private String generateVersionList(Intermediate changedRows, int sourceColumnCount) {
        StringJoiner list = new StringJoiner(", ");
        for (Intermediate.Field field : changedRows.columns()) {
            if (field.index() < sourceColumnCount) {
                list.add(field.encode(nameSourceColumn(field.index())));
            } else {
                ColumnId column = latestColumns.get(field.index() - sourceColumnCount);
                list.add(
                        column.equals(ctid)
                                ? "changed.latest_version"
                                : field.encode("(changed.latest_row)." + Quote.identifier(column.getName())));
            }
        }
        return list.toString();
    }

    private static String nameSourceColumn(int index) {
        return GeneratedNames.ROWS + "." + GeneratedNames.column(index);
    }
}
