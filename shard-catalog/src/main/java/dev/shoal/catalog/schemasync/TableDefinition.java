package dev.shoal.catalog.schemasync;

import static java.util.stream.Collectors.joining;

import dev.shoal.catalog.Colocation;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.QualifiedName;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.hash.HashFamily;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A distributed or reference table as the workers have it, without its dependent objects.
 *
 * @param distribution null for a reference table
 * @param partitionKey what follows PARTITION BY
 * @param parent the OID of the table that it is a partition of, or 0
 * @param storage changes when the coordinator rewrites the table
 */
public record TableDefinition(
        long oid,
        QualifiedName name,
        List<ColumnDefinition> columns,
        @Nullable Distribution distribution,
        @Nullable String partitionKey,
        long parent,
        long storage) {

    /**
     * @param labels those of an enum key, oldest first
     * @param isKeyNominal whether the table is in a distributed schema, whose one shard group holds every hash
     */
    public record Distribution(
            Colocation colocation,
            int keyNumber,
            HashFamily family,
            int keyType,
            List<String> labels,
            boolean isKeyNominal) {
        /** Whether every value that was in the other's key column hashes as it did. */
        boolean hashesLike(Distribution old) {
            return family == old.family
                    && (family != HashFamily.OTHER || keyType == old.keyType)
                    && labels.size() >= old.labels.size()
                    && labels.subList(0, old.labels.size()).equals(old.labels);
        }
    }

    /** The places where this table has a shard or a copy on a worker. */
    List<Placement> getPlacements(Node node) {
        return distribution == null
                ? List.of(new Placement(null))
                : distribution.colocation().groups().stream()
                        .filter(group -> group.node().id() == node.id())
                        .map(Placement::new)
                        .toList();
    }

    /** Whether the other schema snapshot of this table puts each row in the same place. */
    boolean isPlacedLike(TableDefinition other) {
        return distribution == null || other.distribution == null
                ? distribution == null && other.distribution == null
                : distribution.colocation().id()
                                == other.distribution.colocation().id()
                        && (distribution.isKeyNominal() || distribution.keyNumber() == other.distribution.keyNumber());
    }

    Optional<ColumnDefinition> findColumn(int number) {
        return columns.stream().filter(column -> column.number() == number).findFirst();
    }

    /** Whether this is the lookup table of a global key: it has no shell table, its OID is the index's, and its parent is the indexed table. */
    public boolean isLookup() {
        return storage == 0 && partitionKey == null;
    }

    /** The hash of the distribution column, as SQL. */
    public String hash() {
        if (distribution == null) {
            throw new IllegalStateException(name + " is a reference table");
        }
        return distribution
                .family()
                .sql(findColumn(distribution.keyNumber()).orElseThrow().sql());
    }

    /** The column list for COPY FROM. */
    public String storedColumns() {
        return stored().map(ColumnDefinition::sql).collect(joining(", "));
    }

    /** The select list that gives those columns as text that any node reads back unchanged. */
    public String portableValues() {
        return stored().map(column -> column.plainText() ? column.sql() : "shoal.to_text(" + column.sql() + ")")
                .collect(joining(", "));
    }

    private Stream<ColumnDefinition> stored() {
        return columns.stream().filter(column -> column.generation() == null);
    }

    /** Creates a shard or copy that has only columns and a hash range. A partition is attached later. */
    String buildCreateStatement(Placement placement) {
        Stream<String> elements = columns.stream().map(column -> column.definition(column.defaultExpression()));
        ShardGroup group = placement.group();
        if (group != null && distribution != null && !distribution.isKeyNominal()) {
            elements = Stream.concat(elements, Stream.of(buildRangeConstraint(group)));
        }
        return "CREATE TABLE " + placement.getName(this).sql() + elements.collect(joining(", ", " (", ")"))
                + (partitionKey == null ? "" : " PARTITION BY " + partitionKey);
    }

    private String buildRangeConstraint(ShardGroup group) {
        return "CONSTRAINT " + ShardGroup.RANGE_CONSTRAINT + " CHECK (" + group.holds(hash())
                + " OR pg_catalog.current_setting('shoal.moving_rows', true) IS NOT DISTINCT FROM 'on')";
    }
}
