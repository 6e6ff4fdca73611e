package dev.shoal.router.planner.locking;

import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.LockRows;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.Sort;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.sql.Quote;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The keys of the rows that a locking cursor returns, which WHERE CURRENT OF reads through {@code shoal.get_cursor_key}. */
public final class CursorKeys {
    /** Marks the SQL of such a cursor. */
    public static final String ROWS_ALIAS = "shoal_cursor_rows";

    private CursorKeys() {}

    /** The columns that identify a locked row of a distributed or a reference table. */
    public static List<ColumnId> getKeyColumns(TableInstance table) {
        Set<ColumnId> key = new LinkedHashSet<>(table.getPrimaryKey());
        if (key.isEmpty()) {
            key.add(table.getSystemColumn("ctid"));
            key.add(table.getSystemColumn("tableoid"));
        }
        table.getDistributionColumn().ifPresent(key::add);
        return List.copyOf(key);
    }

    /** Appends a text column with the keys to a query that is not normalized; empty if it locks no distributed table. */
    public static Optional<Operator> appendKeys(Operator query, Metadata metadata) {
        List<TableInstance> locked = new ArrayList<>();
        Operator widened = passKeys(query, locked);
        List<Object> arguments = new ArrayList<>();
        for (TableInstance table : locked) {
            long oid = table.getRelation().oid();
            if (locked.stream()
                                    .filter(other -> other.getRelation().oid() == oid)
                                    .count()
                            == 1
                    && metadata.canRecordCursorRows(table.getRelation())) {
                arguments.add(Quote.literal(Long.toString(oid)));
                arguments.add(Scalars.create(
                        Scalar.Form.SYNTAX,
                        "",
                        "ARRAY[",
                        getKeyColumns(table).stream()
                                .map(column -> Scalars.createCall("shoal.to_text", column))
                                .toList(),
                        "]"));
            }
        }
        if (arguments.isEmpty()) {
            return Optional.empty();
        }
        Assignment keys = Assignment.create(
                "keys",
                Scalars.createCast(
                        Scalars.createCall("pg_catalog.jsonb_build_object", arguments.toArray()), "pg_catalog.text"));
        return Optional.of(new Project(
                widened,
                Operators.concat(
                        query.outputs().stream().map(Assignment::createIdentity).toList(), List.of(keys))));
    }

    /** Adds the locked distributed tables whose rows reach the top of {@code operator} to {@code locked}, and passes their keys up. */
    private static Operator passKeys(Operator operator, List<TableInstance> locked) {
        if (operator instanceof Scan scan
                && scan.lock() != null
                && scan.table().getDistributedTable().isPresent()) {
            locked.add(scan.table());
        }
        if (!(operator instanceof Project
                || operator instanceof Filter
                || operator instanceof Join
                || operator instanceof Sort
                || operator instanceof Limit
                || operator instanceof LockRows)) {
            return operator;
        }
        int earlierCount = locked.size();
        Operator mapped = operator.mapInputs(input -> passKeys(input, locked));
        if (!(mapped instanceof Project project)) {
            return mapped;
        }
        Stream<ColumnId> added = locked.stream()
                .skip(earlierCount)
                .flatMap(table -> getKeyColumns(table).stream())
                .filter(column -> !project.outputs().contains(column));
        return new Project(
                project.input(),
                Operators.concat(
                        project.assignments(),
                        added.map(Assignment::createIdentity).toList()));
    }
}
