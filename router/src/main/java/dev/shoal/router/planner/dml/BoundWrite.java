package dev.shoal.router.planner.dml;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Modify;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.sql.ast.dml.MergeClause;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An INSERT, UPDATE, DELETE or MERGE whose names are resolved, restated on the table under any views.
 */
record BoundWrite(TableInstance target, Modify.Command command, Body body, Returning returning) {
    /** A value that the table's own default supplies where the row is stored. */
    static final Scalar DEFAULT = new Scalar.Constant(Scalar.Constant.Kind.OTHER, "default", "DEFAULT");

    sealed interface Body {}

    sealed interface Action {}

    /**
     * @param query null if the rows are listed. Otherwise {@code rows} is one row of expressions over its columns
     * @param overriding the OVERRIDING clause after a space, or empty
     */
    record Insert(
            List<Destination> columns,
            @Nullable Operator query,
            List<List<Scalar>> rows,
            String overriding,
            @Nullable Conflict conflict)
            implements Body, Action {

        /** The index in {@code columns} of the distribution column, which always has a value. */
        int getKeyIndex(DistributedTable table) {
            return columns.stream().map(Destination::column).toList().indexOf(table.key());
        }

        Insert withRows(List<List<Scalar>> newRows) {
            return new Insert(columns, query, newRows, overriding, conflict);
        }
    }

    /**
     * The rows that an UPDATE, a DELETE or a MERGE joins, and what it does to them. The first two have one clause.
     *
     * @param from null if the statement names only its target
     * @param targetFilter the conjuncts of views, which restrict the target before the join
     */
    record Search(@Nullable Operator from, List<Scalar> targetFilter, List<Scalar> conjuncts, List<Clause> clauses)
            implements Body {
        boolean hasClause(MergeClause.Match match) {
            return clauses.stream().anyMatch(clause -> clause.match == match);
        }

        /** Joins the target with {@code source}, and preserves the sides for which there are clauses. */
        Operator join(Operator targetScan, @Nullable Operator source) {
            Operator target = Filter.create(targetScan, targetFilter);
            boolean preservesTarget = hasClause(MergeClause.Match.NOT_MATCHED_BY_SOURCE);
            if (source == null) {
                return Filter.create(target, conjuncts);
            } else if (hasClause(MergeClause.Match.NOT_MATCHED_BY_TARGET)) {
                return new Join(preservesTarget ? Join.Kind.FULL : Join.Kind.LEFT, source, target, conjuncts);
            }
            return preservesTarget
                    ? new Join(Join.Kind.LEFT, target, source, conjuncts)
                    : Filter.create(new Join(Join.Kind.INNER, target, source, List.of()), conjuncts);
        }
    }

    record Clause(MergeClause.Match match, @Nullable Scalar condition, Action action) {
        Clause mapScalars(UnaryOperator<Scalar> mapping) {
            Action mapped =
                    switch (action) {
                        case Update update ->
                            new Update(update.items.stream()
                                    .map(item -> item.mapScalars(mapping))
                                    .toList());
                        case Insert insert ->
                            insert.withRows(List.of(
                                    insert.rows.getFirst().stream().map(mapping).toList()));
                        case Delete delete -> delete;
                        case DoNothing nothing -> nothing;
                    };
            return new Clause(match, condition == null ? null : mapping.apply(condition), mapped);
        }
    }

    record Update(List<SetItem> items) implements Action {}

    record Delete() implements Action {}

    record DoNothing() implements Action {}

    /** @param indirection the subscripts and field names after the column's name; null if all of it is written */
    record Destination(Column column, @Nullable Scalar indirection) {}

    /** @param isRow whether {@code value} is a subquery with a column for each destination */
    record SetItem(List<Destination> columns, Scalar value, boolean isRow) {
        SetItem(Destination column, Scalar value) {
            this(List.of(column), value, false);
        }

        SetItem mapScalars(UnaryOperator<Scalar> mapping) {
            return new SetItem(
                    columns.stream()
                            .map(each -> new Destination(
                                    each.column, each.indirection == null ? null : mapping.apply(each.indirection)))
                            .toList(),
                    mapping.apply(value),
                    isRow);
        }
    }

    /**
     * @param arbiter what stands between ON CONFLICT and DO
     * @param items empty for DO NOTHING
     */
    record Conflict(
            SqlTemplate arbiter,
            TableInstance excluded,
            List<SetItem> items,
            @Nullable Scalar condition) {
        Conflict mapScalars(UnaryOperator<Scalar> mapping) {
            return new Conflict(
                    arbiter,
                    excluded,
                    items.stream().map(item -> item.mapScalars(mapping)).toList(),
                    condition == null ? null : mapping.apply(condition));
        }
    }

    /**
     * @param isHidden whether the statement has no RETURNING clause, and {@code values} only enforce a check option
     * @param oldRow the columns of OLD, which PostgreSQL 18 allows
     */
    record Returning(
            List<Scalar> values, List<String> names, boolean isHidden, TableInstance oldRow, TableInstance newRow) {
        Returning withValues(List<Scalar> newValues) {
            return new Returning(newValues, names, isHidden, oldRow, newRow);
        }

        boolean isVisible() {
            return !values.isEmpty() && !isHidden;
        }
    }

    BoundWrite withBody(Body newBody) {
        return new BoundWrite(target, command, newBody, returning);
    }

    BoundWrite withReturning(List<Scalar> values) {
        return new BoundWrite(target, command, body, returning.withValues(values));
    }

    Optional<DistributedTable> getDistributedTable() {
        return target.getDistributedTable();
    }

    /** The INSERT itself, or the INSERT actions of a MERGE. */
    List<Insert> getInserts() {
        return switch (body) {
            case Insert insert -> List.of(insert);
            case Search search ->
                search.clauses.stream()
                        .flatMap(clause -> clause.action instanceof Insert insert ? Stream.of(insert) : null)
                        .toList();
        };
    }

    /** The SET items of UPDATE, of ON CONFLICT, or of all the clauses of MERGE. */
    List<SetItem> getSetItems() {
        return switch (body) {
            case Insert insert -> insert.conflict == null ? List.of() : insert.conflict.items;
            case Search search ->
                search.clauses.stream()
                        .flatMap(clause -> clause.action instanceof Update update ? update.items.stream() : null)
                        .toList();
        };
    }

    /**
     * The write as an operator, for deriving where it can run. The input of an INSERT is the target row that each new row
     * becomes or conflicts with, so its own rows are left out.
     */
    Modify toOperator() {
        List<Scalar> expressions = new ArrayList<>(returning.values);
        UnaryOperator<Scalar> collector = expression -> {
            expressions.add(expression);
            return expression;
        };
        getSetItems().forEach(item -> item.mapScalars(collector));
        List<TableInstance> versions = new ArrayList<>(List.of(returning.oldRow, returning.newRow));
        Operator input = new Scan(target);
        if (body instanceof Search search) {
            input = search.join(input, search.from);
            search.clauses.forEach(
                    clause -> Optional.ofNullable(clause.condition).ifPresent(expressions::add));
            getInserts().forEach(insert -> insert.rows.forEach(expressions::addAll));
        } else if (body instanceof Insert insert && insert.conflict != null) {
            versions.add(insert.conflict.excluded);
            Optional.ofNullable(insert.conflict.condition).ifPresent(expressions::add);
        }
        Map<ColumnId, Scalar> targetColumns = mapToTarget(versions);
        return new Modify(
                input,
                target,
                command,
                expressions.stream()
                        .map(expression -> Scalars.substitute(expression, targetColumns))
                        .toList());
    }

    /** Maps each column of other versions of the target's row to the target's own column. */
    Map<ColumnId, Scalar> mapToTarget(List<TableInstance> versions) {
        Map<ColumnId, Scalar> mapping = new HashMap<>();
        for (TableInstance version : versions) {
            Iterator<ColumnId> columns = target.getAllColumns().iterator();
            version.getAllColumns()
                    .forEach(column -> mapping.put(column, columns.next().toScalar()));
        }
        return mapping;
    }
}
