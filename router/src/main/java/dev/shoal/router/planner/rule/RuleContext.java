package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.fragment.StepBuilder;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.Exchange;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.property.Distribution;
import dev.shoal.router.planner.property.PropertyDeriver;
import dev.shoal.router.planner.sqlgen.TypeResolver;
import java.util.Optional;

/** What a {@link DistributionRule} may use. */
public interface RuleContext {
    Metadata getMetadata();

    TypeResolver getTypes();

    PropertyDeriver getProperties();

    StepBuilder getSteps();

    /** Whether all steps read the same rows, so that one may rely on what another finds. */
    boolean hasOneSnapshot();

    /** Plans a self-contained tree. It has no side effect, and a second call for one tree costs nothing. */
    Operator plan(Operator operator);

    /** Whether the shards that have the rows of {@code input} can evaluate a conjunct or another expression over them. */
    boolean canEvaluateOnShards(Scalar expression, boolean isConjunct, Operator input);

    /** Adds conditions to the scans of a tree that drop rows which match no row of a table outside it. */
    Operator reduceBySemiJoins(Operator operator);

    /** Records, for EXPLAIN, why the coordinator must evaluate an operator. */
    void noteReason(Operator operator, String reason);

    /** Returns how the rows of a tree are partitioned once it is planned; empty if they are not on the shards. */
    default Optional<Distribution.Partitioned> getPartitioning(Operator operator) {
        return getProperties().getDistribution(plan(operator)) instanceof Distribution.Partitioned partitioned
                ? Optional.of(partitioned)
                : Optional.empty();
    }

    /** Sends the rows of a planned tree to the coordinator as a partial result; empty if a column cannot be transferred. */
    default Optional<Operator> merge(Operator planned) {
        return getTypes().canTransfer(planned, false)
                ? Optional.of(new Exchange(planned, Exchange.Kind.MERGE, ""))
                : Optional.empty();
    }
}
