package dev.shoal.catalog.function;

/**
 * What holds for every function of one name, whatever its schema and arguments: the worst of the overloads.
 *
 * @param safeOnWorker whether a worker computes what the coordinator would: it touches no relation, sequence, session
 *     state or OID, and is not a user's function that reads the transaction's time
 * @param builtIn whether all of them are in pg_catalog
 * @param aggregate whether any is an aggregate
 * @param window whether any is a pure window function
 * @param returnsSet whether any returns a set
 */
public record FunctionProperties(
        Volatility volatility,
        boolean safeOnWorker,
        boolean builtIn,
        boolean aggregate,
        boolean window,
        boolean returnsSet) {

    /**
     * The name of an aggregate's twin on the workers, in the same schema, that returns its transition state. There is
     * one for each plain aggregate of the user's with a combine function, a final function and a state that is not of
     * type internal.
     */
    public static String partialName(String aggregate) {
        int kept = Math.min(55, aggregate.codePointCount(0, aggregate.length()));
        return aggregate.substring(0, aggregate.offsetByCodePoints(0, kept)) + "_partial";
    }

    public enum Volatility {
        IMMUTABLE,
        STABLE,
        VOLATILE
    }
}
