package dev.shoal.catalog.constraint;

import java.util.List;

/**
 * A foreign key whose referencing and referenced rows may lie on different nodes.
 *
 * @param consumer identifies its entries in the queue of captured changes
 * @param routineName the prefix of its functions in each shard schema
 */
public record GlobalForeignKey(
        String consumer,
        String name,
        String routineName,
        Action onUpdate,
        Action onDelete,
        Side child,
        Side parent,
        boolean initiallyDeferred,
        boolean deferrable,
        boolean hasChildDistributionColumn) {

    /** Returns whether the child is a table on the coordinator, which stores a CHECK constraint in place of this foreign key. */
    public boolean hasPlaceholder() {
        return child.routing == Routing.COORDINATOR;
    }

    /** The referencing or the referenced table. */
    public record Side(long oid, String schema, String name, List<Integer> columnNumbers, Routing routing) {}

    /** Where the rows of one side that have a given key are. */
    public enum Routing {
        /** The table is local or a reference table. */
        COORDINATOR,
        /** The key contains the distribution column, whose hash an entry carries. */
        HASH,
        /** An entry carries the hash by which the key's lookup table is distributed. */
        LOOKUP,
        BROADCAST
    }

    public enum Action {
        NO_ACTION,
        RESTRICT,
        CASCADE,
        SET_NULL,
        SET_DEFAULT;

        /** Converts a value of {@code pg_constraint.confupdtype} or {@code confdeltype}. */
        public static Action fromCode(String code) {
            return switch (code) {
                case "a" -> NO_ACTION;
                case "r" -> RESTRICT;
                case "c" -> CASCADE;
                case "n" -> SET_NULL;
                case "d" -> SET_DEFAULT;
                default -> throw new IllegalArgumentException("unknown foreign key action code: " + code);
            };
        }

        public boolean modifiesRows() {
            return this != NO_ACTION && this != RESTRICT;
        }
    }
}
