package dev.shoal.router.planner.dml;

import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.sql.ast.query.Expression;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Splits the expressions of a write by address. The source query computes the parts that the target's node cannot, and
 * copies the columns of other tables. The rest is evaluated on the latest version of the target row, as PostgreSQL does
 * after a lock wait.
 */
final class ExpressionSplitter {
    /** Constructs that may leave an operand unevaluated, which the source query then must not evaluate either. */
    private static final Set<Scalar.Form> CONDITIONAL_FORMS = Set.of(Scalar.Form.CASE, Scalar.Form.AND, Scalar.Form.OR);

    private final WriteContext context;
    private final TableInstance target;
    private final Set<ColumnId> storedColumns;
    private final Set<Assignment> sourceColumns = new LinkedHashSet<>();

    /** The target's columns from which the source query has computed something. */
    private final Set<ColumnId> dependencies = new LinkedHashSet<>();

    ExpressionSplitter(WriteContext context, BoundWrite write) {
        this.context = context;
        this.target = write.target();
        this.storedColumns = Stream.of(
                        target, write.returning().oldRow(), write.returning().newRow())
                .flatMap(table -> table.getAllColumns().stream())
                .collect(Collectors.toSet());
    }

    /** The select list of the source query so far. */
    List<Assignment> getSourceColumns() {
        return List.copyOf(sourceColumns);
    }

    /** Adds a column to the source query, and returns a reference to it. */
    ColumnId addSourceColumn(String name, Scalar value) {
        Assignment column = Assignment.create(name, value);
        sourceColumns.add(column);
        return column.column();
    }

    /** Returns a column of the source query that holds {@code column}, which is added if there is none. */
    ColumnId carryColumn(ColumnId column) {
        return sourceColumns.stream()
                .filter(each -> each.expression().equals(column.toScalar()))
                .map(Assignment::column)
                .findFirst()
                .orElseGet(() -> addSourceColumn("carried", column.toScalar()));
    }

    /** Records that the source query has decided {@code condition} on the row version of the statement's snapshot. */
    void addDependencies(Scalar condition) {
        Scalars.getColumns(condition).stream()
                .filter(target.getColumns()::contains)
                .forEach(dependencies::add);
    }

    /** The conjuncts to evaluate again on the latest row version, as the target's node can evaluate them. */
    List<Scalar> splitConjuncts(List<Scalar> conjuncts) {
        List<Scalar> rechecks = new ArrayList<>();
        for (Scalar conjunct : conjuncts) {
            if (Collections.disjoint(Scalars.getColumns(conjunct), storedColumns)) {
                continue;
            }
            if (canEvaluateAgain(conjunct)) {
                rechecks.add(split(conjunct, null));
            } else if (!context.isVolatile(conjunct) || !WriteExpressions.isComputableAt(target, conjunct)) {
                addDependencies(conjunct);
            }
        }
        return rechecks;
    }

    /** Whether all that the source query would have to compute for {@code condition} is a repeatable constant. */
    boolean canEvaluateAgain(Scalar condition) {
        return !context.isVolatile(condition)
                && !Scalars.contains(
                        condition,
                        node -> mustRunInSource(node)
                                && !(node instanceof Scalar.Subquery subquery
                                        && subquery.kind() == Expression.Subquery.Kind.SCALAR
                                        && Scalars.getColumns(subquery).isEmpty()
                                        && context.isRepeatable(subquery.query())));
    }

    /** @param guard the condition under which the source query computes anything for {@code item}; null for always */
    List<BoundWrite.SetItem> splitItem(BoundWrite.SetItem item, @Nullable Scalar guard) {
        List<BoundWrite.Destination> columns = item.columns().stream()
                .map(each -> new BoundWrite.Destination(
                        each.column(),
                        each.indirection() == null
                                ? null
                                : each.indirection().mapOperands(subscript -> split(subscript, guard))))
                .toList();
        if (!item.isRow()) {
            return List.of(new BoundWrite.SetItem(
                    columns.getFirst(), splitValue(item.value(), item.columns().getFirst(), guard)));
        }
        // The subquery's row travels as one array of texts, so that it is evaluated once.
        Operator query = ((Scalar.Subquery) item.value()).query();
        List<Scalar> texts = IntStream.range(0, columns.size())
                .mapToObj(i -> Scalars.createCall(
                        "shoal.to_text",
                        WriteExpressions.convertForAssignment(
                                query.outputs().get(i).toScalar(),
                                item.columns().get(i),
                                context)))
                .toList();
        Scalar array = Scalars.create(Scalar.Form.SYNTAX, "", "ARRAY[", texts, "]");
        Scalar row = moveToSource(
                new Scalar.Subquery(Expression.Subquery.Kind.SCALAR, WriteContext.project(query, List.of(array))),
                guard);
        return IntStream.range(0, columns.size())
                .mapToObj(i -> new BoundWrite.SetItem(
                        columns.get(i),
                        Scalars.createCast(
                                Scalars.create(Scalar.Form.ACCESS, "", "(", row, ")[" + (i + 1) + "]"),
                                WriteExpressions.getBaseType(item.columns().get(i), context))))
                .toList();
    }

    Scalar splitValue(Scalar value, BoundWrite.Destination destination, @Nullable Scalar guard) {
        return mustRunInSource(value)
                ? moveToSource(WriteExpressions.convertForAssignment(value, destination, context), guard)
                : split(value, guard);
    }

    Scalar split(Scalar expression, @Nullable Scalar guard) {
        return Scalars.replace(expression, node -> {
            if (node instanceof Scalar.ColumnRef reference && !storedColumns.contains(reference.column())) {
                sourceColumns.add(Assignment.createIdentity(reference.column()));
            }
            return mustRunInSource(node) ? moveToSource(node, guard) : null;
        });
    }

    private Scalar moveToSource(Scalar expression, @Nullable Scalar guard) {
        addDependencies(expression);
        return addSourceColumn("value", Scalars.createGuarded(guard, expression))
                .toScalar();
    }

    /** Whether {@code node} as a whole, and not just some of its operands, is computed by the source query. */
    private boolean mustRunInSource(Scalar node) {
        if (node instanceof Scalar.Subquery
                || (node.traits().coordinatorOnly() != null
                        && target.getDistributedTable().isPresent())) {
            return true;
        }
        boolean isConditional = node instanceof Scalar.Compound compound
                && (CONDITIONAL_FORMS.contains(compound.form())
                        || compound.name().equalsIgnoreCase("coalesce"));
        return isConditional
                ? !WriteExpressions.isComputableAt(target, node)
                : node.operands().stream().anyMatch(operand -> isIncomplete(operand) && mustRunInSource(operand));
    }

    /** Whether an operand has no value or type of its own, so that it cannot be a column. */
    private static boolean isIncomplete(Scalar operand) {
        return switch (operand) {
            case Scalar.Subquery subquery ->
                switch (subquery.kind()) {
                    case SET, JSON_ARRAY -> true;
                    case SCALAR -> subquery.query().outputs().size() != 1;
                    case EXISTS, ARRAY -> false;
                };
            case Scalar.Slot slot -> slot.part() instanceof SqlTemplate.RelativeDay;
            case Scalar.Compound compound ->
                compound.form() == Scalar.Form.SYNTAX || compound.form() == Scalar.Form.ROW;
            default -> false;
        };
    }

    /** A condition that no column outside {@code address} from which something was computed has changed; null if there is none. */
    @Nullable
    Scalar buildUnchangedCondition(List<ColumnId> address) {
        List<Scalar> latest = new ArrayList<>();
        List<Scalar> original = new ArrayList<>();
        for (ColumnId column : dependencies) {
            if (!address.contains(column)) {
                String type = column.getDeclaration().orElseThrow().baseType();
                latest.add(Scalars.createCast(column.toScalar(), type));
                original.add(addSourceColumn("original", column.toScalar()).toScalar());
            }
        }
        return latest.isEmpty()
                ? null
                : Scalars.create(
                        Scalar.Form.CALL, "", "pg_catalog.record_image_eq(ROW(", latest, "), ROW(", original, "))");
    }
}
