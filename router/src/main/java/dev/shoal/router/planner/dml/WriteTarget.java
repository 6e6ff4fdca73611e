package dev.shoal.router.planner.dml;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Relation;
import dev.shoal.catalog.View;
import dev.shoal.router.planner.analyzer.NameScope;
import dev.shoal.router.planner.analyzer.NamedValue;
import dev.shoal.router.planner.analyzer.Namespace;
import dev.shoal.router.planner.analyzer.QueryAnalyzer;
import dev.shoal.router.planner.analyzer.ShardView;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.dml.WriteStatement;
import dev.shoal.sql.ast.query.FromItem;
import dev.shoal.sql.ast.query.Select;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.StatementSplitter;
import dev.shoal.sql.parser.SelectParser;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The relation that a write names, resolved through any automatically updatable views to the table that stores its rows.
 *
 * @param columns the columns of {@code relation}
 * @param filter the conjuncts of the views
 * @param checks for each check option that applies, an expression that is true or raises its error
 * @param conflictChecks for each view with a condition, innermost first, an expression that raises an error for a row that it hides
 * @param hasSecurityBarrier whether the statement's own conditions may only see rows that satisfy {@code filter}
 */
record WriteTarget(
        Relation relation,
        TableInstance table,
        List<Field> columns,
        List<Scalar> filter,
        List<Scalar> checks,
        List<Scalar> conflictChecks,
        boolean hasSecurityBarrier) {
    /**
     * @param stored the table's column; null for one that a view computes
     * @param viewDefault the default of the outermost view that has one, as SQL
     */
    record Field(
            Column declaration,
            Scalar value,
            @Nullable Column stored,
            @Nullable String viewDefault) {}

    /** @param privileges those that the statement needs on its target */
    static WriteTarget resolve(
            WriteStatement statement, List<String> privileges, QueryAnalyzer analyzer, WriteContext context) {
        FromItem.Table item = statement.target();
        if (findRelation(item, context.metadata()) instanceof View view
                && view.readsDistributed()
                && !view.hasTriggersOrRules()) {
            Optional<ShardView> shardView = ShardView.find(view, privileges, analyzer);
            if (shardView.isPresent()) {
                return resolveShardView(statement, view, shardView.get(), privileges, context);
            }
        }
        return new Resolver(statement, privileges, analyzer, context)
                .resolve(findRelation(item, context.metadata()), item.only(), false, false);
    }

    /** A view's copy on a shard applies its own conditions and check option, but cannot move a row or see hidden columns. */
    private static WriteTarget resolveShardView(
            WriteStatement statement, View view, ShardView copies, List<String> privileges, WriteContext context) {
        DistributedTable table = copies.table();
        Stream<Column> needed = privileges.contains("INSERT")
                ? ColumnDefaults.listSuppliedColumns(copies.base(), List.of()).stream()
                : Stream.empty();
        Optional<String> obstacle = needed.filter(
                        column -> !copies.baseColumns().containsValue(column))
                .findFirst()
                .map(column -> "omits column \"" + column.name() + "\"");
        if (statement.getAssignments().stream()
                .flatMap(assignment -> assignment.columns().stream())
                .anyMatch(column -> column.name().equals(table.key().name()))) {
            obstacle = Optional.of(
                    "cannot change distribution column \"" + table.key().name() + "\"");
        } else if (statement.body() instanceof WriteStatement.Insert insert
                && insert.onConflict() != null
                && !context.metadata().getGlobalArbiters(copies.base(), "").isEmpty()) {
            obstacle = Optional.of("cannot resolve a conflict in a unique key that spans shards");
        }
        if (obstacle.isPresent()) {
            throw ShoalException.refuse(
                    "view " + view.name() + " writes " + copies.base().name() + " with its owner's privileges, and "
                            + obstacle.get(),
                    "Grant the writer the privileges on the table itself.");
        }
        TableInstance instance = new TableInstance(table, statement.getTargetAlias(), false, true);
        List<Field> columns = IntStream.range(0, view.columns().size())
                .mapToObj(i -> new Field(
                        view.columns().get(i),
                        instance.getColumns().get(i).toScalar(),
                        table.columns().get(i),
                        null))
                .toList();
        return new WriteTarget(view, instance, columns, List.of(), List.of(), List.of(), false);
    }

    static Relation findRelation(FromItem.Table item, Metadata metadata) {
        return metadata.findRelation(item.name())
                .orElseThrow(() -> ShoalException.of(
                        SqlState.UNDEFINED_TABLE, "relation \"" + String.join(".", item.name()) + "\" does not exist"));
    }

    Field getField(String name) {
        return columns.stream()
                .filter(field -> field.declaration.name().equals(name))
                .findFirst()
                .orElseThrow();
    }

    /** Keeps {@code conjuncts}, of the statement or of an outer view, from being evaluated on rows that a security barrier hides. */
    List<Scalar> guardConjuncts(List<Scalar> conjuncts) {
        if (!hasSecurityBarrier || filter.isEmpty()) {
            return conjuncts;
        }
        return conjuncts.stream()
                .map(conjunct -> Scalars.isLeakproof(conjunct, table.getAllColumns()::contains)
                        ? conjunct
                        : Scalars.createGuarded(WriteExpressions.createAnd(filter), conjunct))
                .toList();
    }

    boolean isView() {
        return relation instanceof View view && view.readsDistributed();
    }

    /** The names of {@code relation}'s columns under {@code alias}, read from {@code version}, an instance of the table. */
    Namespace.Item expose(String alias, TableInstance version) {
        Map<ColumnId, Scalar> mapping = new HashMap<>();
        Iterator<ColumnId> versionColumns = version.getAllColumns().iterator();
        table.getAllColumns()
                .forEach(column -> mapping.put(column, versionColumns.next().toScalar()));
        return Namespace.Item.create(
                alias,
                columns.stream()
                        .map(field ->
                                new NamedValue(field.declaration.name(), Scalars.substitute(field.value, mapping)))
                        .toList(),
                relation,
                isView() ? null : version);
    }

    private record Resolver(
            WriteStatement statement, List<String> privileges, QueryAnalyzer analyzer, WriteContext context) {
        /**
         * @param isCheckedAbove whether a view over {@code relation} has a cascaded check option
         * @param isBelowBarrier whether a view over {@code relation} is a security barrier
         */
        WriteTarget resolve(Relation relation, boolean only, boolean isCheckedAbove, boolean isBelowBarrier) {
            if (relation instanceof View view && view.readsDistributed()) {
                return resolveView(view, isCheckedAbove, isBelowBarrier);
            }
            TableInstance table = new TableInstance(
                    relation,
                    statement.getTargetAlias(),
                    only && !(statement.body() instanceof WriteStatement.Insert),
                    true);
            List<Field> columns = IntStream.range(0, relation.columns().size())
                    .mapToObj(i -> new Field(
                            relation.columns().get(i),
                            table.getColumns().get(i).toScalar(),
                            relation.columns().get(i),
                            null))
                    .toList();
            return new WriteTarget(relation, table, columns, List.of(), List.of(), List.of(), false);
        }

        /** PostgreSQL has accepted the write, so without rules and triggers the view is one SELECT from one relation. */
        private WriteTarget resolveView(View view, boolean isCheckedAbove, boolean isBelowBarrier) {
            if (view.hasTriggersOrRules()) {
                throw ShoalException.refuse(
                        "view " + view.name() + " reads a distributed table and has a rule or a trigger",
                        "Write to the table itself.");
            }
            Statement definition = StatementSplitter.single(view.definition(), true);
            Select select = (Select) SelectParser.parseQuery(definition).body();
            FromItem.Table item = (FromItem.Table) select.from().getFirst();
            Relation baseRelation = findRelation(item, context.metadata());
            privileges.forEach(privilege -> context.metadata().checkViewPrivileges(view, baseRelation, privilege));
            WriteTarget base = resolve(
                    baseRelation,
                    item.only(),
                    isCheckedAbove || context.metadata().hasCascadedCheckOption(view),
                    isBelowBarrier || view.securityBarrier());

            QueryAnalyzer nested = analyzer.createNested(definition, view.securityInvoker() ? null : view);
            NameScope scope = NameScope.EMPTY.enter(exposeBase(base, item));
            List<NamedValue> values = nested.analyzeTargets(select.targets(), scope);
            List<Field> columns = IntStream.range(0, values.size())
                    .mapToObj(i ->
                            createField(view.columns().get(i), values.get(i).value(), base))
                    .toList();
            List<Scalar> filter = base.filter;
            List<Scalar> checks = base.checks;
            List<Scalar> conflictChecks = base.conflictChecks;
            boolean hasSecurityBarrier = base.hasSecurityBarrier || view.securityBarrier();
            if (select.where() != null) {
                if (statement.body() instanceof WriteStatement.Insert insert && insert.onConflict() != null) {
                    conflictChecks = Operators.concat(
                            conflictChecks,
                            List.of(createCheck(
                                    "check_conflict",
                                    nested.analyzeExpression(select.where(), scope),
                                    Quote.literal(view.name().name()) + ", "
                                            + (hasSecurityBarrier || isBelowBarrier))));
                }
                List<Scalar> conjuncts = Scalars.getConjuncts(nested.analyzeExpression(select.where(), scope));
                filter = Operators.concat(filter, base.guardConjuncts(conjuncts));
                if (isCheckedAbove || view.hasCheckOption()) {
                    checks = Operators.concat(
                            checks,
                            List.of(createCheck(
                                    "check_option",
                                    nested.analyzeExpression(select.where(), scope),
                                    Quote.literal(view.name().name()))));
                }
            }
            return new WriteTarget(view, base.table, columns, filter, checks, conflictChecks, hasSecurityBarrier);
        }

        private static Scalar createCheck(String function, Scalar condition, String otherArguments) {
            return Scalars.create(
                    Scalar.Form.CALL, function, "shoal." + function + "(", condition, ", " + otherArguments + ")");
        }

        private static Namespace exposeBase(WriteTarget base, FromItem.Table item) {
            FromItem.Alias alias = item.alias();
            Namespace.Item exposed = base.expose(alias == null ? item.name().getLast() : alias.name(), base.table);
            return Namespace.create(
                    alias == null
                            ? exposed
                            : Namespace.Item.create(
                                    exposed.name(),
                                    NamedValue.rename(exposed.columns(), alias.columns()),
                                    exposed.relation(),
                                    exposed.table()));
        }

        private static Field createField(Column declaration, Scalar value, WriteTarget base) {
            Field source = base.columns.stream()
                    .filter(field -> field.stored != null && field.value.equals(value))
                    .findFirst()
                    .orElse(null);
            if (source == null) {
                Scalar typed = value instanceof Scalar.Constant ? Scalars.createCast(value, declaration.type()) : value;
                return new Field(declaration, typed, null, null);
            }
            return new Field(
                    declaration,
                    value,
                    source.stored,
                    declaration.defaultExpression() == null ? source.viewDefault : declaration.defaultExpression());
        }
    }
}
