package dev.shoal.router.planner.dml;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Relation;
import dev.shoal.router.plan.DmlStep;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.plan.Step;
import dev.shoal.router.planner.locking.CursorKeys;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.router.planner.operator.Values;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.ast.dml.WriteStatement;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Plans WHERE CURRENT OF as equalities between the target's key and parameters, which the coordinator reads from the cursor. */
final class CurrentRowPlanner {
    private CurrentRowPlanner() {}

    /** @param planner plans the statement with the given parameter types, of which those for the key come last */
    static DmlStep plan(
            WriteStatement write, String cursor, WriteContext context, Function<WriteContext, DmlStep> planner) {
        Relation relation = WriteTarget.findRelation(write.target(), context.metadata());
        if (!(relation instanceof DistributedTable table)) {
            throw refuse(relation);
        }
        List<ColumnId> key = CursorKeys.getKeyColumns(new TableInstance(table, "", false, false));
        Assignment texts = Assignment.create(
                "key",
                new Scalar.Compound(
                        Scalar.Form.CALL,
                        "get_cursor_key",
                        List.of("shoal.get_cursor_key(" + Quote.literal(cursor) + ", " + table.oid() + ")"),
                        List.of(),
                        new Scalar.Traits(true, false, "WHERE CURRENT OF")));
        List<Scalar> values = IntStream.range(0, key.size())
                .mapToObj(i -> Scalars.createCast(
                        Scalars.concat("(", texts.column(), ")[" + (i + 1) + "]"),
                        key.get(i).getDeclaration().orElseThrow().baseType()))
                .toList();
        Operator query = WriteContext.project(
                Limit.createBarrier(new Project(Values.createSingleRow(), List.of(texts))), values);
        List<Intermediate.Field> fields = context.queries().getFields(query);
        if (fields.stream().anyMatch(Intermediate.Field::asText)) {
            throw refuse(table);
        }
        List<Integer> parameterTypes = Operators.concat(
                context.parameterTypes(),
                fields.stream().map(Intermediate.Field::travelTypeOid).toList());
        DmlStep step = planner.apply(WriteContext.create(context.metadata(), parameterTypes));
        return new DmlStep.WithParameters(
                context.planEncodedRows(query, fields, List.of()),
                fields,
                step,
                new Step.Refused(
                        "the row of " + table.name() + " that cursor \"" + cursor
                                + "\" is positioned on no longer has the key that it was fetched with",
                        "Name the primary key in WHERE."));
    }

    /** The conjuncts that stand for WHERE CURRENT OF in a statement that {@link #plan} has passed on. */
    static List<Scalar> buildConjuncts(TableInstance target, WriteContext context) {
        List<ColumnId> key = CursorKeys.getKeyColumns(target);
        int firstNumber = context.parameterTypes().size() - key.size() + 1;
        return IntStream.range(0, key.size())
                .mapToObj(i -> Scalars.createEquality(
                        key.get(i).toScalar(),
                        new Scalar.Slot(new SqlTemplate.Parameter(firstNumber + i), Scalar.Traits.NONE)))
                .toList();
    }

    static ShoalException refuse(Relation relation) {
        return ShoalException.refuse(
                "WHERE CURRENT OF cannot identify a row of " + relation.name() + " in this statement",
                "Fetch the row's primary key, and name it in WHERE.");
    }
}
