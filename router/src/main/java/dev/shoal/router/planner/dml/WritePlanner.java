package dev.shoal.router.planner.dml;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.LocalTable;
import dev.shoal.catalog.View;
import dev.shoal.router.plan.DmlStep;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.plan.Step;
import dev.shoal.router.planner.metadata.WriteMetadata;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.TableInstance;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** Chooses the plan of one INSERT, UPDATE, DELETE or MERGE. */
final class WritePlanner {
    private final WriteContext context;
    private final WritePushdown pushdown;
    private final boolean isWholeStatement;
    private final boolean followsOwnWrite;

    /**
     * @param isWholeStatement whether the statement has no other part that writes
     * @param followsOwnWrite whether an earlier part may have changed rows of the target
     */
    WritePlanner(WriteContext context, boolean isWholeStatement, boolean followsOwnWrite) {
        this.context = context;
        this.pushdown = new WritePushdown(context);
        this.isWholeStatement = isWholeStatement;
        this.followsOwnWrite = followsOwnWrite;
    }

    /** @param defaults analyzes the default of a column */
    DmlStep plan(BoundWrite write, Function<Column, Scalar> defaults) {
        BoundWrite.Returning returning = write.returning();
        DmlStep step =
                returning.values().stream().allMatch(value -> WriteExpressions.isComputableAt(write.target(), value))
                        ? planChange(write, defaults)
                        : planReturningAsQuery(write, defaults);
        return returning.isHidden() && !returning.values().isEmpty()
                ? new DmlStep.Series(List.of(new DmlStep.Part(step, null, false, true, false)))
                : step;
    }

    private DmlStep planChange(BoundWrite write, Function<Column, Scalar> defaults) {
        if (write.body() instanceof BoundWrite.Insert insert) {
            return new InsertPlanner(context, followsOwnWrite ? refuseSecondUpdate(write, insert) : write, defaults)
                    .plan(isWholeStatement);
        }
        BoundWrite.Search search = (BoundWrite.Search) write.body();
        if (write.getDistributedTable().isEmpty() || search.from() != null || followsOwnWrite) {
            return planByAddress(write);
        }
        SqlTemplate sql = new WriteSqlGenerator(write)
                .generateSearch(Operators.concat(search.targetFilter(), search.conjuncts()), search.clauses());
        return pushdown.plan(write, sql, isWholeStatement, () -> planByAddress(write));
    }

    /** PostgreSQL skips such a row or raises 21000, depending on which part it happens to run first. */
    private static BoundWrite refuseSecondUpdate(BoundWrite write, BoundWrite.Insert insert) {
        BoundWrite.Conflict conflict = insert.conflict();
        if (conflict == null || conflict.items().isEmpty()) {
            return write;
        }
        Scalar condition = WriteExpressions.createCase(
                Scalars.createCall(
                        "shoal.is_written_by_statement", write.target().getSystemColumn("xmin")),
                WriteExpressions.createRefusal(
                        "ON CONFLICT DO UPDATE reaches a row of "
                                + write.target().getRelation().name()
                                + " that another part of its statement has written",
                        "Split the statement."),
                Objects.requireNonNullElse(conflict.condition(), Scalars.TRUE));
        return write.withBody(new BoundWrite.Insert(
                insert.columns(),
                insert.query(),
                insert.rows(),
                insert.overriding(),
                new BoundWrite.Conflict(conflict.arbiter(), conflict.excluded(), conflict.items(), condition)));
    }

    private DmlStep planByAddress(BoundWrite write) {
        TableInstance target = write.target();
        List<ColumnId> primaryKey = target.getPrimaryKey();
        if (target.getRelation() instanceof LocalTable table) {
            WriteMetadata.LocalTableInfo info = context.metadata().getLocalTableInfo(table);
            if (!info.isAddressable()) {
                return planWithFetchedRows(write);
            }
            primaryKey = target.getColumns().stream()
                    .filter(column -> info.primaryKey().contains(column.getName()))
                    .toList();
        } else if (target.getRelation() instanceof DistributedTable table
                && isShardView(table)
                && (primaryKey.isEmpty() || followsOwnWrite)) {
            return new DmlStep.Query(
                    new Step.Refused(
                            "view " + table.name()
                                    + " writes with its owner's privileges, and this statement cannot identify its rows across shards",
                            "Add the table's primary key and distribution column to the view, and change it in one part of a statement."));
        } else if (target.getRelation() instanceof View) {
            return planWithFetchedRows(write);
        }
        boolean hasRowVersions = !(target.getRelation() instanceof DistributedTable table && isShardView(table))
                && context.metadata().canReadAllColumns(target.getRelation());
        return new AddressedWritePlanner(context, write, primaryKey, followsOwnWrite, hasRowVersions).plan();
    }

    private boolean isShardView(DistributedTable table) {
        return context.metadata()
                        .findRelation(
                                List.of(table.name().schema(), table.name().name()))
                        .orElse(null)
                instanceof View;
    }

    /** The rows of a view or a foreign table on the coordinator have no address, so all else is brought to them. */
    private DmlStep planWithFetchedRows(BoundWrite write) {
        BoundWrite.Search search = (BoundWrite.Search) write.body();
        UnaryOperator<Scalar> fetch = expression -> pushdown.fetchRemoteRows(expression, write.target());
        WriteSqlGenerator sql = new WriteSqlGenerator(write);
        List<Scalar> conjuncts = Operators.concat(search.targetFilter(), search.conjuncts());
        if (search.from() != null) {
            Set<ColumnId> used = Scalars.getColumns(
                    Operators.concat(conjuncts, write.toOperator().expressions()));
            Operator from = Project.select(
                    search.from(),
                    search.from().outputs().stream().filter(used::contains).toList());
            sql.withRows(context.planRows(from), from.outputs());
        }
        return new DmlStep.OnCoordinator(sql.generateSearch(
                conjuncts.stream().map(fetch).toList(),
                search.clauses().stream()
                        .map(clause -> clause.mapScalars(fetch))
                        .toList()));
    }

    /** The write returns the columns that its RETURNING list reads, and a query computes the list from those. */
    private DmlStep planReturningAsQuery(BoundWrite write, Function<Column, Scalar> defaults) {
        Map<Scalar, ColumnId> returnedValues = new LinkedHashMap<>();
        List<Scalar> values = write.returning().values().stream()
                .map(value -> Scalars.replace(
                        value,
                        node -> isKnownOnlyInWrite(node)
                                ? returnedValues
                                        .computeIfAbsent(node, key -> ColumnId.createUntyped("returned"))
                                        .toScalar()
                                : null))
                .toList();
        Scalars.getColumns(values).stream()
                .filter(column -> !returnedValues.containsValue(column))
                .toList()
                .forEach(column -> returnedValues.put(column.toScalar(), column));
        if (returnedValues.isEmpty()) {
            returnedValues.put(Scalars.TRUE, ColumnId.createUntyped("returned"));
        }
        List<Scalar> returned = List.copyOf(returnedValues.keySet());
        List<ColumnId> columns = List.copyOf(returnedValues.values());
        BoundWrite inner = write.withReturning(returned);
        Intermediate rows = declareReturnedRows(inner);
        Operator query = WriteContext.project(new IntermediateScan(rows, columns), values);
        return new DmlStep.Series(List.of(
                new DmlStep.Part(planChange(inner, defaults), rows, false, true, false),
                new DmlStep.Part(new DmlStep.Query(context.planQuery(query)), null, true, false, false)));
    }

    /** A shard's tableoid can only be translated on its own worker. */
    private static boolean isKnownOnlyInWrite(Scalar node) {
        return WriteExpressions.isMergeAction(node)
                || (node instanceof Scalar.Compound cast
                        && cast.is(Scalar.Form.CAST, "oid")
                        && cast.operands().getFirst() instanceof Scalar.ColumnRef reference
                        && reference.column().isSystemColumn());
    }

    /** Declares the rows that {@code write} returns. */
    Intermediate declareReturnedRows(BoundWrite write) {
        BoundWrite.Returning returning = write.returning();
        Operator input = new Scan(write.target());
        if (write.body() instanceof BoundWrite.Search search && search.from() != null) {
            input = new Join(Join.Kind.INNER, input, search.from(), List.of());
        }
        Map<ColumnId, Scalar> targetColumns = write.mapToTarget(List.of(returning.oldRow(), returning.newRow()));
        List<Scalar> values = returning.values().stream()
                .map(value -> Scalars.replace(
                        Scalars.substitute(value, targetColumns),
                        node -> WriteExpressions.isMergeAction(node) ? Scalars.createCast(Scalars.NULL, "text") : null))
                .toList();
        return context.declareRows(context.queries().getFields(WriteContext.project(input, values)), null);
    }
}
