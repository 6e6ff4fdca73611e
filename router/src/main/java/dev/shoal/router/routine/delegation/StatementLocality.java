package dev.shoal.router.routine.delegation;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Relation;
import dev.shoal.sql.ast.dml.InsertedRows;
import dev.shoal.sql.ast.dml.TargetColumn;
import dev.shoal.sql.ast.dml.WriteStatement;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.FromItem;
import dev.shoal.sql.ast.query.Operation;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.ast.query.Select;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.plpgsql.Namespace;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Proves that one statement of a routine reads and writes only rows whose keys come from known sources. */
final class StatementLocality {
    private final KeyFlow keyFlow;
    private final Namespace namespace;
    private final Map<FromItem.Table, Relation> relations;
    private final boolean columnsHideVariables;
    private final Set<KeySource> sources = new HashSet<>();

    /** The relations of one query level. {@code opaque} says that it has others, whose columns are unknown. */
    private record Scope(@Nullable Scope outer, List<FromItem.Table> tables, boolean opaque) {}

    /** An equality that holds for the rows that {@code restricted} contribute. */
    private record Equality(Expression left, Expression right, List<FromItem.Table> restricted) {}

    private final Set<FromItem.Table> boundTables = new HashSet<>();

    /** @param columnsHideVariables whether a name that is both a column and a variable is valid, and means the column */
    StatementLocality(
            KeyFlow keyFlow,
            Namespace namespace,
            Map<FromItem.Table, Relation> relations,
            boolean columnsHideVariables) {
        this.keyFlow = keyFlow;
        this.namespace = namespace;
        this.relations = relations;
        this.columnsHideVariables = columnsHideVariables;
    }

    /** Returns the sources of the keys, or nothing if some distributed table is not restricted to them. */
    Optional<Set<KeySource>> findSources(SyntaxNode statement) {
        visit(statement, null);
        return relations.entrySet().stream()
                        .allMatch(entry ->
                                !(entry.getValue() instanceof DistributedTable) || boundTables.contains(entry.getKey()))
                ? Optional.of(sources)
                : Optional.empty();
    }

    private void visit(SyntaxNode node, @Nullable Scope outer) {
        Scope scope = outer;
        if (node instanceof Select select) {
            scope = bindTables(select.from(), select.where(), outer);
        } else if (node instanceof WriteStatement write && write.body() instanceof WriteStatement.Searched searched) {
            scope = bindTables(
                    Stream.concat(Stream.of(write.target()), searched.from().stream())
                            .toList(),
                    searched.where(),
                    outer);
        } else if (node instanceof WriteStatement write && write.body() instanceof WriteStatement.Insert insert) {
            bindInsertTarget(write.target(), insert.rows(), outer);
            if (write.with() != null) {
                visit(write.with(), outer);
            }
            visit(insert.rows(), outer);
            Scope target = new Scope(outer, List.of(write.target()), false);
            Stream.of(insert.onConflict(), write.returning())
                    .filter(Objects::nonNull)
                    .forEach(clause -> visit(clause, target));
            return;
        }
        for (SyntaxNode child : node.children()) {
            visit(child, scope);
        }
    }

    private Scope bindTables(List<FromItem> from, @Nullable Expression where, @Nullable Scope outer) {
        List<Equality> equalities = new ArrayList<>();
        List<FromItem.Join> joins = new ArrayList<>();
        List<FromItem> leaves =
                from.stream().flatMap(item -> listLeaves(item, joins)).toList();
        List<FromItem.Table> tables = findTables(leaves);
        Scope scope = new Scope(outer, tables, tables.size() < leaves.size());
        if (joins.stream()
                .anyMatch(join -> join.alias() != null
                        || !(join.kind() == FromItem.JoinKind.INNER || join.kind() == FromItem.JoinKind.LEFT))) {
            return new Scope(outer, List.of(), true);
        }
        addEqualities(where, tables, equalities);
        for (FromItem.Join join : joins) {
            addEqualities(
                    join.on(), findTables(join.kind() == FromItem.JoinKind.LEFT ? join.right() : join), equalities);
        }
        for (int count = -1; count != boundTables.size(); ) {
            count = boundTables.size();
            for (Equality equality : equalities) {
                bind(equality.left, equality.right, equality.restricted, scope);
                bind(equality.right, equality.left, equality.restricted, scope);
            }
            joins.forEach(this::bindUsing);
        }
        return scope;
    }

    private Stream<FromItem> listLeaves(FromItem item, List<FromItem.Join> joins) {
        if (item instanceof FromItem.Join join) {
            joins.add(join);
            return Stream.of(join.left(), join.right()).flatMap(side -> listLeaves(side, joins)).toList().stream();
        }
        return Stream.of(item);
    }

    private List<FromItem.Table> findTables(FromItem item) {
        return findTables(listLeaves(item, new ArrayList<>()).toList());
    }

    private List<FromItem.Table> findTables(List<FromItem> leaves) {
        return leaves.stream()
                .filter(item -> item instanceof FromItem.Table table
                        && relations.containsKey(table)
                        && (table.alias() == null || table.alias().columns().isEmpty()))
                .map(FromItem.Table.class::cast)
                .toList();
    }

    private static void addEqualities(
            @Nullable Expression condition, List<FromItem.Table> restricted, List<Equality> equalities) {
        if (condition == null || !(condition.unwrap() instanceof Operation operation)) {
            return;
        }
        if (operation.kind() == Operation.Kind.AND) {
            operation.children().forEach(conjunct -> addEqualities(conjunct, restricted, equalities));
        } else if (operation.kind() == Operation.Kind.OPERATOR
                && operation.operator().equals("=")
                && !operation.qualified()
                && operation.children().size() == 2) {
            Expression left = operation.children().getFirst().unwrap();
            Expression right = operation.children().getLast().unwrap();
            if (left instanceof Expression.RowConstructor leftRow
                    && right instanceof Expression.RowConstructor rightRow
                    && leftRow.children().size() == rightRow.children().size()
                    && Stream.concat(leftRow.children().stream(), rightRow.children().stream())
                            .noneMatch(Expression::isStar)) {
                for (int i = 0; i < leftRow.children().size(); i++) {
                    equalities.add(new Equality(
                            leftRow.children().get(i), rightRow.children().get(i), restricted));
                }
            } else {
                equalities.add(new Equality(left, right, restricted));
            }
        }
    }

    private void bind(Expression column, Expression value, List<FromItem.Table> restricted, Scope scope) {
        findKeyOwner(column, scope)
                .filter(table -> restricted.contains(table)
                        && !boundTables.contains(table)
                        && isKeyValue(value, getTable(table), scope))
                .ifPresent(boundTables::add);
    }

    private void bindUsing(FromItem.Join join) {
        if (join.left() instanceof FromItem.Table left
                && join.right() instanceof FromItem.Table right
                && findTables(join).size() == 2
                && relations.get(left) instanceof DistributedTable leftTable
                && relations.get(right) instanceof DistributedTable rightTable
                && leftTable.key().name().equals(rightTable.key().name())
                && join.using().contains(leftTable.key().name())
                && (boundTables.contains(left)
                        || (join.kind() == FromItem.JoinKind.INNER && boundTables.contains(right)))) {
            boundTables.addAll(List.of(left, right));
        }
    }

    private boolean isKeyValue(Expression value, DistributedTable table, @Nullable Scope scope) {
        if (findKeyOwner(value, scope).filter(boundTables::contains).isPresent()) {
            return true;
        }
        Optional<Set<KeySource>> found =
                keyFlow.findSources(value, namespace, table.keyHash(), names -> mayBeColumn(names, scope));
        found.ifPresent(sources::addAll);
        return found.isPresent();
    }

    private DistributedTable getTable(FromItem.Table table) {
        return (DistributedTable) Objects.requireNonNull(relations.get(table));
    }

    /** Returns the table whose distribution column an expression is. */
    private Optional<FromItem.Table> findKeyOwner(Expression expression, @Nullable Scope innermost) {
        if (!(expression.unwrap() instanceof Expression.ColumnName name)) {
            return Optional.empty();
        }
        for (Scope scope = innermost; scope != null; scope = scope.outer) {
            Optional<FromItem.Table> owner = findOwner(name.names(), scope);
            if (owner.isPresent() || scope.opaque) {
                return owner.filter(table -> relations.get(table) instanceof DistributedTable distributed
                        && distributed.key().name().equals(name.names().getLast()));
            }
        }
        return Optional.empty();
    }

    private Optional<FromItem.Table> findOwner(List<String> names, Scope scope) {
        return scope.tables.stream()
                .filter(table -> names.size() == 1
                        ? Objects.requireNonNull(relations.get(table)).columns().stream()
                                .anyMatch(column -> column.name().equals(names.getFirst()))
                        : names.getFirst()
                                .equals(
                                        table.alias() == null
                                                ? table.name().getLast()
                                                : table.alias().name()))
                .findFirst();
    }

    private boolean mayBeColumn(List<String> names, @Nullable Scope scope) {
        return scope != null
                && (findOwner(names, scope).isPresent()
                        || (scope.opaque && columnsHideVariables)
                        || mayBeColumn(names, scope.outer));
    }

    private void bindInsertTarget(FromItem.Table target, InsertedRows rows, @Nullable Scope outer) {
        Query source = rows.source();
        if (source == null || !(relations.get(target) instanceof DistributedTable table)) {
            return;
        }
        int index = rows.columns().isEmpty()
                ? table.keyIndex()
                : rows.columns().stream()
                        .map(TargetColumn::name)
                        .toList()
                        .indexOf(table.key().name());
        Scope scope = source.body() instanceof Select select ? bindTables(select.from(), select.where(), outer) : outer;
        List<List<Expression>> values = source.body() instanceof Select select
                ? List.of(
                        select.targets().stream().map(Select.Target::expression).toList())
                : rows.getListedRows().orElse(List.of());
        // A NULL key belongs to the first shard, and a variable may be NULL whatever the parameters are.
        boolean isBound = table.key().notNull()
                || values.stream()
                        .flatMap(row -> row.stream().skip(Math.max(index, 0)).limit(1))
                        .allMatch(value -> keyFlow.isSuppliedValue(value, namespace));
        for (List<Expression> row : values) {
            isBound &= index >= 0
                    && index < row.size()
                    && row.stream().limit(index + 1L).noneMatch(Expression::isStar)
                    && isKeyValue(row.get(index), table, scope);
        }
        if (isBound && !values.isEmpty()) {
            boundTables.add(target);
        }
    }
}
