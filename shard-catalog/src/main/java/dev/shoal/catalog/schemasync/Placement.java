package dev.shoal.catalog.schemasync;

import dev.shoal.catalog.QualifiedName;
import dev.shoal.catalog.ShardGroup;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A shard group on a worker or, with no group, the worker's copies of the reference tables. */
record Placement(@Nullable ShardGroup group) {
    /** The name by which this place knows a table: its shard in the same group, or the worker's copy. */
    QualifiedName getName(TableDefinition table) {
        return group == null || table.distribution() == null ? table.name() : group.shardOf(table.name());
    }

    String fill(DdlTemplate template, TableDefinition table, SchemaSnapshot snapshot) {
        TableDefinition referenced =
                template.referenced() == 0 ? table : snapshot.tablesByOid().get(template.referenced());
        return template.forTable(
                getName(table),
                getName(Objects.requireNonNull(referenced)),
                group == null ? "" : group.getHashRangeSql());
    }
}
