package dev.shoal.router.planner.operator;

import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** LIMIT and OFFSET. With neither it is OFFSET 0, which keeps conditions above it from being evaluated below it. */
public record Limit(
        Operator input, @Nullable Scalar count, @Nullable Scalar offset, boolean withTies) implements Operator.Unary {
    public static Limit createBarrier(Operator input) {
        return new Limit(input, null, null, false);
    }

    public boolean dropsRows() {
        return count != null || offset != null;
    }

    /** Returns how many rows it reads at most; null without a {@code count}. A negative offset is taken as 0. */
    public @Nullable Scalar getCountWithOffset() {
        if (count == null || offset == null || count.equals(Scalars.createInteger(0))) {
            return count;
        }
        return isSmallInteger(count) && isSmallInteger(offset)
                ? Scalars.concat(count, " + ", offset)
                : Scalars.format(
                        "least({0}::bigint::numeric + greatest({1}::bigint, 0), " + Long.MAX_VALUE + ")",
                        count,
                        offset);
    }

    private static boolean isSmallInteger(Scalar value) {
        return value instanceof Scalar.Constant constant
                && constant.kind() == Scalar.Constant.Kind.INTEGER
                && constant.value().length() < 10;
    }

    @Override
    public List<Scalar> expressions() {
        return Stream.concat(Stream.ofNullable(count), Stream.ofNullable(offset))
                .toList();
    }

    @Override
    public Operator map(Mapper mapper) {
        return new Limit(
                mapper.mapInput(input),
                count == null ? null : mapper.mapScalar(count),
                offset == null ? null : mapper.mapScalar(offset),
                withTies);
    }
}
