package dev.shoal.it.generator;

/** How one generated statement fared. */
sealed interface Verdict {
    /** @param kind what to count it under */
    record Same(String kind) implements Verdict {}

    /** PostgreSQL does not run it, as with a FULL JOIN that it cannot plan. */
    record Discarded(String reason) implements Verdict {}

    /** @param symptom the same for failures that probably share a cause */
    record Different(String symptom, String report) implements Verdict {}
}
