package dev.shoal.router.plan;

/** How to run one statement, for any values of its parameters. */
public sealed interface Plan {
    Reuse reuse();

    /** How long a plan holds, while the catalog's epoch and the session's settings do. From shortest to longest. */
    enum Reuse {
        NEVER,
        /** It stays right, but was chosen by the sizes of tables. */
        BRIEFLY,
        ALWAYS
    }

    /** A query, or a statement that wraps one. */
    record Read(Step step, PlanStrategy strategy, Reuse reuse) implements Plan {}

    /**
     * A write, or a query with a writable CTE.
     *
     * @param command what its tag starts with
     */
    record Write(String command, DmlStep step, Reuse reuse) implements Plan {}
}
