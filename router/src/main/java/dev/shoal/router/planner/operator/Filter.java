package dev.shoal.router.planner.operator;

import java.util.List;

/** Keeps the rows for which all conjuncts are true. */
public record Filter(Operator input, List<Scalar> conjuncts) implements Operator.Unary {
    /** Adds conjuncts to an operator, in the same filter if it is one. */
    public static Operator create(Operator input, List<Scalar> conjuncts) {
        if (conjuncts.isEmpty()) {
            return input;
        }
        return input instanceof Filter filter
                ? new Filter(filter.input, Operators.concat(filter.conjuncts, conjuncts))
                : new Filter(input, conjuncts);
    }

    @Override
    public List<Scalar> expressions() {
        return conjuncts;
    }

    @Override
    public Operator map(Mapper mapper) {
        return new Filter(mapper.mapInput(input), mapper.mapScalars(conjuncts));
    }
}
