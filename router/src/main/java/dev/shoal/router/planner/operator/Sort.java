package dev.shoal.router.planner.operator;

import java.util.List;

/** Sorts rows. Each key is a reference to an input column. */
public record Sort(Operator input, List<SortKey> keys) implements Operator.Unary {
    @Override
    public List<Scalar> expressions() {
        return SortKey.getExpressions(keys);
    }

    @Override
    public Operator map(Mapper mapper) {
        return new Sort(mapper.mapInput(input), SortKey.mapAll(keys, mapper::mapScalar));
    }
}
