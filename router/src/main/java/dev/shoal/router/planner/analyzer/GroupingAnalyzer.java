package dev.shoal.router.planner.analyzer;

import dev.shoal.catalog.Column;
import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.router.planner.operator.Values;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.Select;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Builds the {@link Aggregate} of one block, and restates the expressions above it in terms of its columns. */
final class GroupingAnalyzer {
    /** Besides those with a known hash family: boolean, bytea, the floats, inet, time, interval and jsonb. */
    private static final Set<Integer> GROUPABLE_TYPES = Set.of(16, 17, 700, 701, 869, 1083, 1186, 3802);

    private final QueryAnalyzer analyzer;
    private final NameScope scope;
    private final SelectState state;
    private final List<NamedValue> selectList;
    private final List<Assignment> keys = new ArrayList<>();
    private final List<ColumnId> commonKeys = new ArrayList<>();
    private final Map<Integer, ColumnId> keysByTarget = new HashMap<>();

    /** For each column that is neither grouped nor aggregated, an aggregate that returns one of its values. */
    private final Map<ColumnId, Assignment> representatives = new LinkedHashMap<>();

    private @Nullable Scalar groupingSets;

    GroupingAnalyzer(QueryAnalyzer analyzer, NameScope scope, SelectState state, List<NamedValue> selectList) {
        this.analyzer = analyzer;
        this.scope = scope;
        this.state = state;
        this.selectList = List.copyOf(selectList);
    }

    void analyzeGroupBy(Select.@Nullable GroupBy groupBy) {
        if (groupBy == null) {
            return;
        }
        List<Scalar> items = new ArrayList<>();
        for (Select.Grouping item : groupBy.children()) {
            items.add(analyzeGrouping(item));
            if (item instanceof Select.Grouping.Keys) {
                commonKeys.addAll(Scalars.getColumns(items.getLast()));
            }
        }
        if (groupBy.children().stream().anyMatch(Select.Grouping.Sets.class::isInstance)) {
            groupingSets = Scalars.create(Scalar.Form.SYNTAX, "", groupBy.distinct() ? "DISTINCT " : "", items);
        }
    }

    private Scalar analyzeGrouping(Select.Grouping grouping) {
        return switch (grouping) {
            case Select.Grouping.Keys list ->
                Scalars.create(
                        Scalar.Form.SYNTAX,
                        "",
                        "(",
                        list.children().stream().map(this::addKey).toList(),
                        ")");
            case Select.Grouping.Sets sets ->
                Scalars.create(
                        Scalar.Form.SYNTAX,
                        "",
                        sets.kind().name().replace('_', ' ') + " (",
                        sets.children().stream().map(this::analyzeGrouping).toList(),
                        ")");
        };
    }

    /** GROUP BY prefers an input column to a target of the same name. */
    private ColumnId addKey(Expression item) {
        boolean isInputColumn = item.unwrap() instanceof Expression.ColumnName column
                && NamedValue.find(
                                scope.getNamespace().columns(), column.names().getFirst())
                        .isPresent();
        OptionalInt target =
                isInputColumn ? OptionalInt.empty() : SelectAnalyzer.findReferencedTarget(item, selectList);
        Scalar value = target.isPresent()
                ? selectList.get(target.getAsInt()).value()
                : analyzer.analyzeExpression(item, scope);
        ColumnId key = findKey(value);
        if (key == null) {
            keys.add(
                    value instanceof Scalar.ColumnRef reference
                                    && state.getInputColumns().contains(reference.column())
                            ? Assignment.createIdentity(reference.column())
                            : Assignment.create(
                                    target.isPresent()
                                            ? selectList.get(target.getAsInt()).name()
                                            : "",
                                    value));
            key = keys.getLast().column();
        }
        if (target.isPresent()) {
            keysByTarget.put(target.getAsInt(), key);
        }
        return key;
    }

    private @Nullable ColumnId findKey(Scalar value) {
        for (Assignment key : keys) {
            if (key.expression().equals(value)) {
                return key.column();
            }
        }
        return null;
    }

    /** Rewrites the target at an index. A constant is a key only where GROUP BY refers to it: elsewhere its type may differ. */
    Scalar rewriteTarget(int index, Scalar value) {
        ColumnId key = keysByTarget.get(index);
        return key == null ? rewrite(value) : key.toScalar();
    }

    Scalar rewrite(Scalar expression) {
        Scalar rewritten = Scalars.replace(expression, node -> {
            ColumnId key = node instanceof Scalar.Constant ? null : findKey(node);
            return key == null ? null : key.toScalar();
        });
        Map<ColumnId, Scalar> replacements = new HashMap<>();
        for (ColumnId column : Scalars.getColumns(rewritten)) {
            if (state.getInputColumns().contains(column) && findKey(column.toScalar()) == null) {
                replacements.put(column, groupDependentColumn(column));
            }
        }
        return replacements.isEmpty() ? rewritten : Scalars.substitute(rewritten, replacements);
    }

    /**
     * PostgreSQL accepts an ungrouped column if a grouped primary key determines it, or if it is part of a key that is spelled
     * differently in GROUP BY. An intermediate result has no primary key, so the column becomes a key or an aggregate.
     */
    private Scalar groupDependentColumn(ColumnId column) {
        List<ColumnId> primaryKey =
                column.getTable().map(TableInstance::getPrimaryKey).orElse(List.of());
        boolean isDetermined = !primaryKey.isEmpty() && commonKeys.containsAll(primaryKey);
        if (isDetermined
                && (column.isPartitionable()
                        || GROUPABLE_TYPES.contains(
                                column.getDeclaration().orElseThrow().baseTypeOid()))) {
            keys.add(Assignment.createIdentity(column));
            commonKeys.add(column);
            groupingSets =
                    groupingSets == null ? null : Scalars.create(Scalar.Form.SYNTAX, "", groupingSets, ", ", column);
            return column.toScalar();
        } else if (!isDetermined
                && keys.stream()
                        .anyMatch(key -> !commonKeys.contains(key.column())
                                && Scalars.getColumns(key.expression()).contains(column))) {
            throw ShoalException.refuse(
                    "an expression of column " + column + " is spelled differently in the grouping sets",
                    "Write the expression exactly as in GROUP BY.");
        }
        Assignment text = representatives.computeIfAbsent(
                column,
                key -> Assignment.create(
                        column.getName(),
                        new Scalar.AggregateCall(
                                "min", Scalars.concat(Scalars.createCall("shoal.to_text", column), " COLLATE \"C\""))));
        Column type = analyzer.types.getType(column).declaration();
        Scalar value = Scalars.createCast(text.column().toScalar(), type.baseType());
        return !analyzer.types.getType(column).info().collatable()
                ? value
                : new Scalar.Subquery(
                        Expression.Subquery.Kind.SCALAR,
                        new Project(
                                Values.createSingleRow(),
                                List.of(Assignment.create(
                                        column.getName(),
                                        Scalars.create(
                                                Scalar.Form.COLLATE,
                                                "collate",
                                                value,
                                                " COLLATE "
                                                        + Objects.requireNonNullElse(
                                                                type.collation(), "\"default\""))))));
    }

    /** Call after all expressions have been rewritten, since that may add keys and aggregates. */
    Aggregate createAggregate(Operator input) {
        List<Assignment> aggregates = new ArrayList<>();
        for (Assignment aggregate : state.getAggregates()) {
            aggregates.add(
                    aggregate.expression() instanceof Scalar.Compound call && call.is(Scalar.Form.CALL, "grouping")
                            ? new Assignment(aggregate.column(), call.mapOperands(this::rewriteGroupingArgument))
                            : aggregate);
        }
        aggregates.addAll(representatives.values());
        return new Aggregate(
                Project.extend(
                        input, keys.stream().filter(key -> !key.isIdentity()).toList()),
                Assignment.getColumns(keys),
                groupingSets == null ? null : new Aggregate.GroupingSets(groupingSets, List.copyOf(commonKeys)),
                aggregates);
    }

    private Scalar rewriteGroupingArgument(Scalar argument) {
        ColumnId key = findKey(argument);
        if (key == null) {
            throw ShoalException.refuse(
                    "the argument of GROUPING that reads " + Scalars.getColumns(argument)
                            + " is spelled differently in GROUP BY",
                    "Write the expression exactly as in GROUP BY.");
        }
        return key.toScalar();
    }
}
