package dev.shoal.router.planner.operator;

import java.util.List;
import java.util.function.UnaryOperator;

/** @param direction ASC, DESC, USING and NULLS as written, after a space; or empty */
public record SortKey(Scalar expression, String direction) {
    /** Whether it sorts by the default operator class of its type, and not by an operator in USING. */
    public boolean hasDefaultOperator() {
        return !direction.contains("using");
    }

    /** Requires {@link #hasDefaultOperator}. */
    public boolean isDescending() {
        return direction.contains("desc");
    }

    /** Requires {@link #hasDefaultOperator}. */
    public boolean hasNullsFirst() {
        return direction.contains("nulls") ? direction.contains("first") : isDescending();
    }

    public static List<SortKey> mapAll(List<SortKey> keys, UnaryOperator<Scalar> mapping) {
        return keys.stream()
                .map(key -> new SortKey(mapping.apply(key.expression), key.direction))
                .toList();
    }

    public static List<Scalar> getExpressions(List<SortKey> keys) {
        return keys.stream().map(SortKey::expression).toList();
    }
}
