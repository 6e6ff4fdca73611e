package dev.shoal.router.planner.sqlgen;

import static java.util.stream.Collectors.joining;

import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.SortKey;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ast.query.Expression;
import java.util.List;
import java.util.regex.Pattern;

/** Renders scalar expressions. A subclass says how columns, whole rows and subqueries are written. */
public abstract class ScalarRenderer {
    private static final Pattern RELATIVE_DAY = Pattern.compile("(?i).{0,20}\\b(today|tomorrow|yesterday)\\b.{0,40}");

    protected abstract SqlTemplate renderColumn(ColumnId column);

    /** Returns the query without parentheses. */
    protected abstract SqlTemplate renderQuery(Operator query);

    protected abstract SqlTemplate renderWholeRow(Scalar.WholeRow row);

    /** Whether a string may be a date that the server resolves when it prepares the statement. */
    public static boolean isRelativeDay(String value) {
        return RELATIVE_DAY.matcher(value).matches();
    }

    public final SqlTemplate render(Scalar expression) {
        TemplateBuilder sql = new TemplateBuilder();
        append(sql, expression);
        return sql.build();
    }

    /** Renders an expression with parentheses, unless it can be an operand without them. */
    public final SqlTemplate renderOperand(Scalar expression) {
        TemplateBuilder sql = new TemplateBuilder();
        appendOperand(sql, expression);
        return sql.build();
    }

    private void appendOperand(TemplateBuilder sql, Scalar expression) {
        boolean atomic = !(expression instanceof Scalar.Compound compound)
                || compound.form().isAtomic();
        sql.append(atomic ? "" : "(");
        append(sql, expression);
        sql.append(atomic ? "" : ")");
    }

    private void append(TemplateBuilder sql, Scalar expression) {
        switch (expression) {
            case Scalar.ColumnRef reference -> sql.append(renderColumn(reference.column()));
            case Scalar.Constant constant ->
                sql.append(
                        constant.kind() == Scalar.Constant.Kind.STRING && isRelativeDay(constant.value())
                                ? new SqlTemplate.RelativeDay(constant.sql())
                                : constant.sql());
            case Scalar.Slot slot -> sql.append(slot.part());
            case Scalar.WholeRow row -> sql.append(renderWholeRow(row));
            case Scalar.Subquery subquery -> appendSubquery(sql, subquery);
            case Scalar.AggregateCall call -> appendAggregate(sql, call);
            case Scalar.WindowCall call -> appendWindow(sql, call);
            case Scalar.Compound compound -> {
                for (int i = 0; i < compound.operands().size(); i++) {
                    sql.append(compound.text().get(i));
                    appendOperand(sql, compound.operands().get(i));
                }
                sql.append(compound.text().getLast());
            }
        }
    }

    private void appendSubquery(TemplateBuilder sql, Scalar.Subquery subquery) {
        String prefix =
                switch (subquery.kind()) {
                    case SCALAR, SET -> "(";
                    case EXISTS -> "EXISTS (";
                    case ARRAY -> "ARRAY(";
                    case JSON_ARRAY -> "SELECT * FROM (";
                };
        sql.append(prefix).append(renderQuery(subquery.query()));
        sql.append(subquery.kind() == Expression.Subquery.Kind.JSON_ARRAY ? ") AS elements" : ")");
    }

    private void appendAggregate(TemplateBuilder sql, Scalar.AggregateCall call) {
        sql.append(call.name().stream().map(ScalarRenderer::quoteIfNeeded).collect(joining(".")));
        sql.append(call.distinct() ? "(DISTINCT " : "(")
                .append(call.arguments().isEmpty() && !call.withinGroup() ? "*" : "");
        sql.appendAll("", ", ", call.arguments().stream().map(this::render).toList());
        appendOrder(sql, call.withinGroup() ? ") WITHIN GROUP (ORDER BY " : " ORDER BY ", call.order());
        sql.append(")");
        if (call.filter() != null) {
            sql.append(" FILTER (WHERE ").append(render(call.filter())).append(")");
        }
    }

    private void appendWindow(TemplateBuilder sql, Scalar.WindowCall call) {
        append(sql, call.function());
        sql.append(" OVER (");
        sql.appendAll(
                "PARTITION BY ",
                ", ",
                call.partition().stream().map(this::render).toList());
        appendOrder(sql, call.partition().isEmpty() ? "ORDER BY " : " ORDER BY ", call.order());
        if (call.frame() != null) {
            append(sql.append(" "), call.frame());
        }
        sql.append(")");
    }

    private void appendOrder(TemplateBuilder sql, String prefix, List<SortKey> keys) {
        sql.appendAll(
                prefix,
                ", ",
                keys.stream()
                        .map(key -> TemplateBuilder.concat(render(key.expression()), key.direction()))
                        .toList());
    }

    /** The names of the commonest aggregates are not key words, and are easier to read without quotes. */
    private static String quoteIfNeeded(String name) {
        return switch (name) {
            case "count", "sum", "avg", "min", "max", "shoal" -> name;
            default -> Quote.identifier(name);
        };
    }
}
