package dev.shoal.router.planner.operator;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Constructs, searches and rewrites scalar expressions. */
public final class Scalars {
    public static final Scalar TRUE = new Scalar.Constant(Scalar.Constant.Kind.OTHER, "true", "true");
    public static final Scalar NULL = new Scalar.Constant(Scalar.Constant.Kind.NULL, "null", "NULL");

    private static final Pattern PLACEHOLDER = Pattern.compile("\\{(\\d)}");

    private Scalars() {}

    /** Concatenates SQL text, scalars and columns. */
    public static Scalar.Compound concat(Object... parts) {
        return create(Scalar.Form.OTHER, "", parts);
    }

    /** @param parts SQL text, {@link Scalar}s, {@link ColumnId}s, and lists of those two, which get commas between them */
    public static Scalar.Compound create(Scalar.Form form, String name, Object... parts) {
        List<String> text = new ArrayList<>(List.of(""));
        List<Scalar> operands = new ArrayList<>();
        for (Object part : parts) {
            String separator = "";
            for (Object element : part instanceof List<?> list ? list : List.of(part)) {
                text.add(text.removeLast() + separator + (element instanceof String sql ? sql : ""));
                if (!(element instanceof String)) {
                    operands.add(element instanceof ColumnId column ? column.toScalar() : (Scalar) element);
                    text.add("");
                }
                separator = ", ";
            }
        }
        return new Scalar.Compound(form, name, text, operands, Scalar.Traits.NONE);
    }

    /** Replaces each {@code {n}} in a constant {@code template} by the argument at index n, a part as for {@link #create}. */
    public static Scalar format(String template, Object... arguments) {
        List<Object> parts = new ArrayList<>();
        Matcher placeholder = PLACEHOLDER.matcher(template);
        int position = 0;
        while (placeholder.find()) {
            parts.add(template.substring(position, placeholder.start()));
            parts.add(arguments[Integer.parseInt(placeholder.group(1))]);
            position = placeholder.end();
        }
        parts.add(template.substring(position));
        return concat(parts.toArray());
    }

    /** Applies a function that puts SQL text around the text of an operand. */
    public static Scalar applyTextFunction(UnaryOperator<String> function, Scalar operand) {
        List<String> text = List.of(function.apply("\0").split("\0", -1));
        return text.equals(List.of("", ""))
                ? operand
                : new Scalar.Compound(
                        Scalar.Form.OTHER, "", text, Collections.nCopies(text.size() - 1, operand), Scalar.Traits.NONE);
    }

    public static Scalar createInteger(long value) {
        return new Scalar.Constant(Scalar.Constant.Kind.INTEGER, Long.toString(value), Long.toString(value));
    }

    /** Calls a function that is immutable and safe on a worker. */
    public static Scalar createCall(String function, Object... arguments) {
        return create(Scalar.Form.CALL, function, function + "(", List.of(arguments), ")");
    }

    /** @param type as SQL */
    public static Scalar createCast(Scalar value, String type) {
        return create(Scalar.Form.CAST, type, "CAST(", value, " AS " + type + ")");
    }

    public static Scalar createEquality(Scalar left, Scalar right) {
        return create(Scalar.Form.OPERATOR, "=", left, " = ", right);
    }

    /** Creates {@code CASE WHEN condition THEN value END}, or returns {@code value} if there is no condition. */
    public static Scalar createGuarded(@Nullable Scalar condition, Scalar value) {
        return condition == null
                ? value
                : create(Scalar.Form.CASE, "", "CASE WHEN ", condition, " THEN ", value, " END");
    }

    /** Creates {@code (columns) IN (subquery)}. */
    public static Scalar createIn(List<ColumnId> columns, Scalar.Subquery subquery) {
        Scalar left =
                columns.size() == 1 ? columns.getFirst().toScalar() : create(Scalar.Form.ROW, "", "(", columns, ")");
        return create(Scalar.Form.ANY, "=", left, " IN ", subquery);
    }

    /** Returns the operands of AND at any depth, or else the condition itself. */
    public static List<Scalar> getConjuncts(Scalar condition) {
        return condition instanceof Scalar.Compound and && and.form() == Scalar.Form.AND
                ? and.operands().stream()
                        .flatMap(operand -> getConjuncts(operand).stream())
                        .toList()
                : List.of(condition);
    }

    /** Whether a condition is {@code x = NULL}, which {@code transform_null_equals} makes {@code x IS NULL}. */
    public static boolean mayTestForNull(Scalar.Compound condition) {
        return condition.is(Scalar.Form.OPERATOR, "=") && condition.operands().contains(NULL);
    }

    /** Returns the fields of a row constructor, or else the expression itself. */
    public static List<Scalar> getFields(Scalar expression) {
        return expression instanceof Scalar.Compound row && row.form() == Scalar.Form.ROW
                ? row.operands()
                : List.of(expression);
    }

    /** Returns the column whose value and hash an expression has; null if there is none. */
    public static @Nullable ColumnId getHashedColumn(Scalar expression) {
        return expression instanceof Scalar.Compound cast && cast.form() == Scalar.Form.RELABEL
                ? getHashedColumn(cast.operands().getFirst())
                : expression instanceof Scalar.ColumnRef reference ? reference.column() : null;
    }

    /** Returns the columns among some expressions, as {@link #getHashedColumn} finds them. */
    public static Set<ColumnId> getHashedColumns(List<Scalar> expressions) {
        Set<ColumnId> columns = new LinkedHashSet<>();
        for (Scalar expression : expressions) {
            Optional.ofNullable(getHashedColumn(expression)).ifPresent(columns::add);
        }
        return columns;
    }

    /** Visits an expression and its subexpressions in preorder, but nothing inside a subquery. */
    public static void walk(Scalar expression, Consumer<Scalar> visitor) {
        visitor.accept(expression);
        for (Scalar operand : expression.operands()) {
            walk(operand, visitor);
        }
    }

    /** Whether a test holds for any of the nodes that {@link #walk} visits. */
    public static boolean contains(Scalar expression, Predicate<Scalar> test) {
        if (test.test(expression)) {
            return true;
        }
        for (Scalar operand : expression.operands()) {
            if (contains(operand, test)) {
                return true;
            }
        }
        return false;
    }

    /** Returns the subqueries that are not inside another. */
    public static List<Scalar.Subquery> getSubqueries(List<Scalar> expressions) {
        List<Scalar.Subquery> subqueries = new ArrayList<>(0);
        for (Scalar expression : expressions) {
            walk(expression, node -> {
                if (node instanceof Scalar.Subquery subquery) {
                    subqueries.add(subquery);
                }
            });
        }
        return subqueries;
    }

    public static boolean hasSubquery(Scalar expression) {
        return contains(expression, Scalar.Subquery.class::isInstance);
    }

    public static boolean returnsSet(Scalar expression) {
        return contains(expression, node -> node.traits().returnsSet());
    }

    /** Returns the columns that some expressions read, including the outer references of their subqueries. */
    public static Set<ColumnId> getColumns(List<Scalar> expressions) {
        Set<ColumnId> columns = new LinkedHashSet<>();
        for (Scalar expression : expressions) {
            walk(expression, node -> {
                if (node instanceof Scalar.ColumnRef reference) {
                    columns.add(reference.column());
                } else if (node instanceof Scalar.Subquery subquery) {
                    columns.addAll(Operators.getFreeColumns(subquery.query()));
                }
            });
        }
        return columns;
    }

    public static Set<ColumnId> getColumns(Scalar expression) {
        return getColumns(List.of(expression));
    }

    /** Replaces the outermost nodes for which {@code replacement} returns an expression. It does not enter subqueries. */
    public static Scalar replace(Scalar expression, Function<Scalar, @Nullable Scalar> replacement) {
        Scalar replaced = replacement.apply(expression);
        return replaced != null ? replaced : expression.mapOperands(operand -> replace(operand, replacement));
    }

    public static Scalar mapSubqueries(Scalar expression, Function<Scalar.Subquery, Operator> mapping) {
        return !hasSubquery(expression)
                ? expression
                : replace(
                        expression,
                        node -> node instanceof Scalar.Subquery subquery
                                ? subquery.withQuery(mapping.apply(subquery))
                                : null);
    }

    /** Replaces references to columns, also inside subqueries. */
    public static Scalar substitute(Scalar expression, Map<ColumnId, ? extends Scalar> values) {
        return replace(expression, node -> switch (node) {
            case Scalar.ColumnRef reference -> values.get(reference.column());
            case Scalar.Subquery subquery -> subquery.withQuery(Operators.substitute(subquery.query(), values));
            default -> null;
        });
    }

    /** Whether an expression may be evaluated for rows that PostgreSQL would not evaluate it for. */
    public static boolean cannotFail(Scalar expression) {
        return FailureAnalysis.cannotFail(expression);
    }

    /** Whether a condition reveals nothing of the protected columns but its result, so that it may precede a security barrier. */
    public static boolean isLeakproof(Scalar condition, Predicate<ColumnId> isProtected) {
        return FailureAnalysis.isLeakproof(condition, isProtected);
    }
}
