package dev.shoal.catalog;

import java.util.List;
import java.util.Optional;

/** Something that a statement can name in FROM, as the coordinator defines it. */
public sealed interface Relation permits DistributedTable, ReferenceTable, View, LocalTable {
    /** The OID on the coordinator. */
    long oid();

    QualifiedName name();

    /** The columns in the order of {@code SELECT *}. */
    List<Column> columns();

    default Optional<Column> column(String name) {
        return columns().stream().filter(column -> column.name().equals(name)).findFirst();
    }
}
