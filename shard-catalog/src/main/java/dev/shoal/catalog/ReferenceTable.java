package dev.shoal.catalog;

import java.util.List;

/** A table that keeps its rows on the coordinator and has a whole copy, under the same name, on every worker. */
public record ReferenceTable(long oid, QualifiedName name, List<Column> columns, TableProperties traits)
        implements Relation {}
