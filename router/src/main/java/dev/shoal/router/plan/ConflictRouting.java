package dev.shoal.router.plan;

import dev.shoal.catalog.constraint.GlobalKey;
import java.util.List;

/**
 * How an INSERT ... ON CONFLICT finds the shards of the rows that it conflicts with in global keys.
 *
 * @param keyQuery gives the keys of the proposed rows, which it takes as one array parameter for each column
 * @param assignsKeys whether DO UPDATE may give a row another value in one of {@code arbiters}
 * @param skipsAllConflicts whether the clause is DO NOTHING with no conflict target
 * @param keyChange replaces the target's if a row is sent to another shard than its own
 */
public record ConflictRouting(
        List<GlobalKey> arbiters,
        String keyQuery,
        boolean assignsKeys,
        boolean skipsAllConflicts,
        KeyChange keyChange) {}
