package dev.shoal.router.planner.analyzer;

import static java.util.stream.Collectors.joining;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Resolves column names, whole rows and stars. */
final class ColumnResolver {
    private final QueryAnalyzer analyzer;
    private final Map<ColumnId, Scalar> shellTableOids = new HashMap<>();

    ColumnResolver(QueryAnalyzer analyzer) {
        this.analyzer = analyzer;
    }

    Scalar resolve(List<String> names, NameScope scope) {
        String name = names.getLast();
        if (names.size() == 1) {
            return scope.getLevels()
                    .map(NameScope::getNamespace)
                    .flatMap(
                            namespace -> NamedValue.find(namespace.columns(), name)
                                    .or(() -> findSystemColumn(namespace.items(), name))
                                    .stream())
                    .findFirst()
                    .or(() -> scope.findItem(names).map(Namespace.Item::wholeRow))
                    .orElseGet(() -> resolveKeyword(name));
        }
        Namespace.Item item = findItem(names.subList(0, names.size() - 1), scope);
        // t.f, where t has no such column, is a way to write f(t).
        return NamedValue.find(item.columns(), name)
                .or(() -> findSystemColumn(List.of(item), name))
                .orElseGet(() -> new Scalar.Compound(
                        Scalar.Form.CALL,
                        name,
                        List.of(Quote.identifier(name) + "(", ")"),
                        List.of(item.wholeRow()),
                        analyzer.expressions.getFunctionTraits(List.of(name))));
    }

    /** Only a shard's own worker knows the partition that its tableoid names, so that is looked up before any row moves. */
    Operator addShellTableOid(Scan scan) {
        boolean isPartitioned = scan.table()
                .getDistributedTable()
                .filter(table -> table.traits().partitioned())
                .isPresent();
        if (!isPartitioned || !analyzer.source.mentions("tableoid")) {
            return scan;
        }
        ColumnId tableOid = scan.table().getSystemColumns().getLast();
        Assignment shellOid = Assignment.create("tableoid", getSystemValue(tableOid));
        shellTableOids.put(tableOid, shellOid.column().toScalar());
        return Project.extend(scan, List.of(shellOid));
    }

    Namespace.Item findItem(List<String> qualifier, NameScope scope) {
        if (qualifier.size() > 1) {
            // A shard is in another schema than its table.
            analyzer.source.markUnshippable();
        }
        return scope.findItem(qualifier)
                .orElseThrow(() -> ShoalException.of(
                        SqlState.UNDEFINED_TABLE,
                        "missing FROM-clause entry for table \"" + qualifier.getLast() + "\""));
    }

    /** SYSTEM_USER is a key word from PostgreSQL 16 on, and can be a column's name before. */
    private Scalar resolveKeyword(String name) {
        if (!name.equals("system_user")) {
            throw ShoalException.of(SqlState.UNDEFINED_COLUMN, "column \"" + name + "\" does not exist");
        }
        analyzer.source.markUnshippable();
        return new Scalar.Compound(Scalar.Form.CALL, name, List.of(name), List.of(), Scalar.Traits.onCoordinator(name));
    }

    private Optional<Scalar> findSystemColumn(List<Namespace.Item> items, String name) {
        return items.stream()
                .flatMap(item -> Stream.ofNullable(item.table()))
                .flatMap(table -> table.getSystemColumns().stream())
                .filter(column -> column.getName().equals(name))
                .findFirst()
                .map(column ->
                        shellTableOids.containsKey(column) ? shellTableOids.get(column) : getSystemValue(column));
    }

    /** A row's tableoid is that of its shell table. A partition's is found by the name that its shards share. */
    private Scalar getSystemValue(ColumnId column) {
        DistributedTable table =
                column.getTable().orElseThrow().getDistributedTable().orElse(null);
        if (table != null && analyzer.qualifiesCtids && column.getName().equals("ctid")) {
            Scalar key = column.getTable()
                    .orElseThrow()
                    .getDistributionColumn()
                    .orElseThrow()
                    .toScalar();
            return Scalars.create(
                    Scalar.Form.CALL,
                    "encode",
                    "pg_catalog.encode(pg_catalog.tidsend(",
                    column,
                    ") || pg_catalog.int4send(",
                    Scalars.applyTextFunction(table.keyHash()::sql, key),
                    "), 'hex')");
        } else if (table != null && !column.getName().equals("tableoid")) {
            return column.toScalar();
        }
        analyzer.source.markUnshippable();
        if (table == null) {
            return column.toScalar();
        } else if (!table.traits().partitioned()) {
            return Scalars.createGuarded(
                    Scalars.concat(column, " IS NOT NULL"),
                    Scalars.createCast(Scalars.createInteger(table.oid()), "pg_catalog.oid"));
        }
        String partitions = analyzer.metadata.getPartitions(table).stream()
                .map(partition -> " WHEN " + Quote.literal(partition.name()) + " THEN " + partition.oid())
                .collect(joining());
        return new Scalar.Compound(
                Scalar.Form.CAST,
                "oid",
                List.of(
                        "CAST(CASE (pg_catalog.pg_identify_object(1259, ",
                        ", 0)).name" + partitions + " END AS pg_catalog.oid)"),
                List.of(column.toScalar()),
                Scalar.Traits.NONE);
    }
}
