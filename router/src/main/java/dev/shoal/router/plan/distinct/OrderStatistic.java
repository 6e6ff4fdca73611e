package dev.shoal.router.plan.distinct;

/**
 * One result that the router selects from the sorted values of a group.
 *
 * @param argument for a percentile, the index of its fraction among the step's fractions; otherwise the offset, if there is one
 */
public record OrderStatistic(Kind kind, long argument) {
    /** Each is a value, or NULL if there is none, unless it says otherwise. */
    public enum Kind {
        /** The number of values, as an int8. */
        COUNT,
        DISCRETE_PERCENTILE,
        /** The first of the two values that a continuous percentile lies between. */
        LOWER_NEIGHBOR,
        UPPER_NEIGHBOR,
        /** How far a continuous percentile lies from its lower neighbor to its upper one, as a float8. */
        PROPORTION,
        MODE,
        /** NULL also if no value precedes it. */
        VALUE_AT_OFFSET,
        /** The number of values that precede the one at the offset and differ from it, as an int8. */
        COUNT_BEFORE_OFFSET
    }
}
