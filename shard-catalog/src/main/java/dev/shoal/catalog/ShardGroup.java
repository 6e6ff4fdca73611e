package dev.shoal.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.shoal.sql.ShoalException;

/**
 * The shards of co-located tables that cover one hash range. They live on one worker and move together.
 *
 * @param id unique in the cluster, and never used again
 * @param index the position in {@link Colocation#groups()}
 * @param minHash inclusive
 * @param maxHash inclusive
 */
public record ShardGroup(long id, int index, int minHash, int maxHash, Node node) {
    /** The CHECK constraint that keeps each shard to its range, unless {@code shoal.moving_rows} is on. */
    public static final String RANGE_CONSTRAINT = "shoal_hash_range";

    private static final int MAX_NAME_BYTES = 63;

    /** The worker schema that holds this group's shards of the tables in a logical schema, unquoted. */
    public String schemaFor(String logicalSchema) {
        String prefix = "shoal_" + id + "_";
        boolean fits = prefix.length() + logicalSchema.getBytes(UTF_8).length <= MAX_NAME_BYTES;
        return prefix + (fits ? logicalSchema : SqlResources.digest(logicalSchema));
    }

    /** The condition that a row with this hash, given as SQL, belongs to the group. */
    public String holds(String hash) {
        return hash + " <@ " + getHashRangeSql();
    }

    /** Returns the hash range as an SQL constant. */
    public String getHashRangeSql() {
        return "'[" + minHash + "," + (maxHash == Integer.MAX_VALUE ? ")" : maxHash + "]") + "'::pg_catalog.int4range";
    }

    /** Turns a violation of {@link #RANGE_CONSTRAINT} into a refusal, and leaves any other error as it is. */
    public static ShoalException explainMisplacedRow(ShoalException error) {
        return RANGE_CONSTRAINT.equals(error.field(ShoalException.CONSTRAINT))
                ? ShoalException.refuse(
                        "this would change the distribution column of a row of \"" + error.field(ShoalException.TABLE)
                                + "\" without moving it to its new shard",
                        "Change the distribution column with an UPDATE of that table.")
                : error;
    }

    public QualifiedName shardOf(QualifiedName table) {
        return new QualifiedName(schemaFor(table.schema()), table.name());
    }
}
