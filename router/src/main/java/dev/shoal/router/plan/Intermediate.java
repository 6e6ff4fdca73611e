package dev.shoal.router.plan;

import dev.shoal.catalog.Colocation;
import dev.shoal.catalog.Column;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Rows that one step yields and another reads as a relation. They travel in binary.
 *
 * @param id unique in its plan, and above 0
 * @param partitioning if set, each shard group reads only the rows in its hash range, and the source appends the hash
 *     to each row as an int4
 * @param lookedUpBy the columns by which a correlated subquery searches the rows
 * @param mayGoUnread whether the statement may finish without its rows, and so without its error
 */
public record Intermediate(
        int id,
        List<Field> columns,
        Step source,
        Purpose purpose,
        @Nullable Colocation partitioning,
        List<Integer> lookedUpBy,
        boolean mayGoUnread) {
    public Intermediate(
            int id,
            List<Field> columns,
            Step source,
            Purpose purpose,
            @Nullable Colocation partitioning,
            List<Integer> lookedUpBy) {
        this(id, columns, source, purpose, partitioning, lookedUpBy, false);
    }

    public enum Purpose {
        /** The partial result of a query that ran on the shards. Only this is of unlimited size. */
        MERGE,
        /** A subquery, a CTE or a side of a join. */
        SUBPLAN,
        /** The rows of a locking cursor, which must be in a table for WHERE CURRENT OF. Of unlimited size too. */
        CURSOR,
        /** The input of an operator that only the coordinator can evaluate. */
        GATHER
    }

    /**
     * One column. It travels as text where its type has no binary form, or cannot be the element of an array that
     * {@code unnest} gives back whole.
     *
     * @param tableRow whether its type is made from a table's row type, which the workers need not have
     */
    public record Field(int index, Column column, boolean asText, boolean tableRow) {
        private static final int TEXT = 25;

        public String travelType() {
            return asText ? "pg_catalog.text" : column.baseType();
        }

        public int travelTypeOid() {
            return asText ? TEXT : column.baseTypeOid();
        }

        /** Turns a value into what travels. */
        public String encode(String value) {
            return asText ? "shoal.to_text(" + value + ")" : value;
        }

        String decode(String value) {
            return (asText ? "CAST(" + value + " AS " + column.baseType() + ")" : value) + collateClause();
        }

        public String collateClause() {
            return column.collation() == null ? "" : " COLLATE " + column.collation();
        }
    }

    public String name() {
        return "intermediate_" + id;
    }
}
