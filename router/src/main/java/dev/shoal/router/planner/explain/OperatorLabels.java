package dev.shoal.router.planner.explain;

import static java.util.stream.Collectors.joining;

import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.CteScan;
import dev.shoal.router.planner.operator.Distinct;
import dev.shoal.router.planner.operator.Exchange;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.FunctionScan;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.LockRows;
import dev.shoal.router.planner.operator.Modify;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.SetOperation;
import dev.shoal.router.planner.operator.Sort;
import dev.shoal.router.planner.operator.Values;
import dev.shoal.router.planner.operator.Window;
import dev.shoal.router.planner.operator.With;
import dev.shoal.router.planner.sqlgen.ScalarRenderer;
import dev.shoal.router.planner.sqlgen.TemplateBuilder;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;

/** Describes one operator in a line, in SQL terms. */
final class OperatorLabels extends ScalarRenderer {
    /** The expression of each computed column that has been labeled, since such a column need not have a name. */
    private final Map<ColumnId, String> definitions = new HashMap<>();

    private final IdentityHashMap<Operator, Integer> subqueryNumbers = new IdentityHashMap<>();

    /** Returns the name by which a label refers to a subquery. */
    String getSubqueryName(Operator query) {
        return "Subquery " + subqueryNumbers.computeIfAbsent(query, key -> subqueryNumbers.size() + 1);
    }

    /** Call after the labels of the operator's inputs have been created. */
    String createLabel(Operator operator) {
        return switch (operator) {
            case Scan scan -> createScanLabel(scan);
            case IntermediateScan scan -> "Intermediate " + scan.intermediate().id();
            case CteScan scan -> "CTE Scan " + scan.cte().getName();
            case FunctionScan scan -> "Function Scan " + toText(scan.call());
            case Values values -> values.outputs().isEmpty() ? "Single Row" : "Values";
            case Filter filter -> "Filter " + toCondition(filter.conjuncts());
            case Project project ->
                "Project "
                        + define(project.assignments().stream()
                                .filter(each -> !each.isIdentity())
                                .toList());
            case Join join ->
                capitalize(join.kind()) + " Join"
                        + (join.conjuncts().isEmpty() ? "" : " on " + toCondition(join.conjuncts()));
            case Aggregate aggregate -> createAggregateLabel(aggregate);
            case Window window -> "Window " + define(window.functions());
            case Distinct distinct -> "Distinct" + (distinct.on().isEmpty() ? "" : " on " + toList(distinct.on()));
            case Sort sort ->
                sort.keys().stream()
                        .map(key -> toText(key.expression()) + key.direction())
                        .collect(joining(", ", "Sort by ", ""));
            case Limit limit ->
                "Limit " + (limit.count() == null ? "all" : toText(limit.count()))
                        + (limit.offset() == null ? "" : " offset " + toText(limit.offset()))
                        + (limit.withTies() ? " with ties" : "");
            case LockRows lock -> "Lock Rows";
            case SetOperation operation -> capitalize(operation.kind()) + (operation.all() ? " All" : "");
            case With with ->
                with.ctes().stream().map(cte -> cte.id().getName()).collect(joining(", ", "With ", ""));
            case Exchange exchange ->
                switch (exchange.kind()) {
                    case SHARD_UNION -> "Union of the task's shards";
                    case MERGE -> "Merge";
                    case GATHER -> "Gather";
                    case FALLBACK -> "Coordinator Fallback";
                    case BROADCAST -> "Broadcast";
                    case REPARTITION -> "Repartition by " + toList(exchange.keys());
                };
            case Modify modify ->
                capitalize(modify.command()) + " " + modify.target().getAlias();
        };
    }

    private static String createScanLabel(Scan scan) {
        String name = scan.table().getRelation().name().name();
        String alias = scan.table().getAlias();
        return "Scan " + name + (alias.equals(name) ? "" : " " + alias) + (scan.lock() == null ? "" : ", locking rows");
    }

    private String createAggregateLabel(Aggregate aggregate) {
        String keys = aggregate.sets() == null
                ? toList(aggregate.keys())
                : toText(aggregate.sets().clause());
        String aggregates = define(aggregate.aggregates());
        return "Aggregate" + (keys.isEmpty() ? "" : " by " + keys) + (aggregates.isEmpty() ? "" : ": " + aggregates);
    }

    /** A final aggregate is shown by its name, since its formula over the partial aggregates can be long. */
    private String define(List<Assignment> assignments) {
        StringJoiner label = new StringJoiner(", ");
        for (Assignment assignment : assignments) {
            ColumnId column = assignment.column();
            String text = toText(assignment.expression());
            boolean isFormula = assignment.expression() instanceof Scalar.Compound compound
                    && !column.getName().isEmpty()
                    && (compound.form() == Scalar.Form.OTHER || text.length() > 40);
            definitions.put(column, isFormula ? column.getName() : text);
            label.add(isFormula ? column.getName() + " = " + text : text);
        }
        return label.toString();
    }

    private String toCondition(List<Scalar> conjuncts) {
        return conjuncts.stream()
                .map(conjunct ->
                        conjunct instanceof Scalar.Compound or && or.form() == Scalar.Form.OR && conjuncts.size() > 1
                                ? "(" + toText(conjunct) + ")"
                                : toText(conjunct))
                .collect(joining(" and "));
    }

    private String toList(List<ColumnId> columns) {
        return columns.stream().map(column -> toText(column.toScalar())).collect(joining(", "));
    }

    private String toText(Scalar expression) {
        return render(expression).render(SqlTemplate.Part::sql);
    }

    private static String capitalize(Enum<?> constant) {
        return constant.name().charAt(0) + constant.name().substring(1).toLowerCase(Locale.ROOT);
    }

    @Override
    protected SqlTemplate renderColumn(ColumnId column) {
        return TemplateBuilder.concat(definitions.getOrDefault(column, column.toString()));
    }

    @Override
    protected SqlTemplate renderQuery(Operator query) {
        return TemplateBuilder.concat(getSubqueryName(query));
    }

    @Override
    protected SqlTemplate renderWholeRow(Scalar.WholeRow row) {
        return TemplateBuilder.concat(
                row.relation() == null ? "ROW(...)" : row.relation().name().name() + ".*");
    }
}
