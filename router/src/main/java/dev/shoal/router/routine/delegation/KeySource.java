package dev.shoal.router.routine.delegation;

/** A value that a routine compares with, or stores in, a distribution column. */
sealed interface KeySource {
    /** @param elements whether the keys are the elements of the parameter, which is an array */
    record Parameter(int index, boolean elements) implements KeySource {}

    record Constant(String text) implements KeySource {}

    /** The distribution column of the row for which a trigger fires. */
    record TriggerRow() implements KeySource {}
}
