package dev.shoal.router.planner.operator;

/** The position of a locking clause, between Sort and Limit. Each {@link Scan} below it says how its rows are locked. */
public record LockRows(Operator input) implements Operator.Unary {
    @Override
    public Operator map(Mapper mapper) {
        return new LockRows(mapper.mapInput(input));
    }
}
