package dev.shoal.router.planner.dml;

import dev.shoal.catalog.Colocation;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.Step;
import dev.shoal.router.planner.fragment.StepBuilder;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.property.PropertyDeriver;
import dev.shoal.router.planner.query.QueryPlanner;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The collaborators that plan one statement which writes.
 *
 * @param queries plans all that the statement reads
 * @param parameterTypes the OIDs of the statement's parameters
 */
record WriteContext(QueryPlanner queries, Metadata metadata, List<Integer> parameterTypes) {

    static WriteContext create(Metadata metadata, List<Integer> parameterTypes) {
        return new WriteContext(
                new QueryPlanner(
                        metadata,
                        parameterTypes.stream().mapToInt(Integer::intValue).toArray()),
                metadata,
                parameterTypes);
    }

    PropertyDeriver.Effects getEffects(Operator operator) {
        return queries.getProperties().getEffects(operator);
    }

    /** Whether a second evaluation on the statement's snapshot gives the same rows and has no effect. */
    boolean isRepeatable(Operator operator) {
        return getEffects(operator).isRepeatable() && !StepBuilder.locksRows(operator);
    }

    boolean isVolatile(Scalar expression) {
        return queries.getProperties().isVolatile(expression);
    }

    /** Plans the rows of {@code query} as they travel: encoded as {@code fields} say, and followed by {@code trailer}. */
    Step planEncodedRows(Operator query, List<Intermediate.Field> fields, List<Scalar> trailer) {
        List<ColumnId> columns = query.outputs();
        List<Assignment> encoded = new ArrayList<>();
        for (Intermediate.Field field : fields) {
            ColumnId column = columns.get(field.index());
            encoded.add(
                    field.asText()
                            ? Assignment.create(
                                    column.getName(), Scalars.applyTextFunction(field::encode, column.toScalar()))
                            : Assignment.createIdentity(column));
        }
        trailer.forEach(value -> encoded.add(Assignment.create("hash", value)));
        return planQuery(new Project(query, encoded));
    }

    Step planQuery(Operator query) {
        return queries.planStep(queries.normalize(query), List.of());
    }

    /** Plans the rows of {@code query} as an intermediate result of unlimited size. */
    Intermediate planRows(Operator query) {
        List<Intermediate.Field> fields = queries.getFields(query);
        return new Intermediate(
                declareRows(fields, null).id(),
                fields,
                planEncodedRows(query, fields, List.of()),
                Intermediate.Purpose.MERGE,
                null,
                List.of());
    }

    /** Declares rows that the executor supplies, partitioned if {@code partitioning} is set. */
    Intermediate declareRows(List<Intermediate.Field> fields, @Nullable Colocation partitioning) {
        Intermediate rows =
                queries.getSteps().createIntermediate(fields, new Step.Supplied(), Intermediate.Purpose.MERGE);
        return new Intermediate(rows.id(), fields, rows.source(), rows.purpose(), partitioning, List.of());
    }

    /** A projection with a new column for each of {@code values}. */
    static Operator project(Operator input, List<Scalar> values) {
        return new Project(
                input,
                values.stream().map(value -> Assignment.create("value", value)).toList());
    }
}
