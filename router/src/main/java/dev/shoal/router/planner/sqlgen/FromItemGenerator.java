package dev.shoal.router.planner.sqlgen;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.CteScan;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.FunctionScan;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.SetOperation;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.router.planner.operator.Values;
import dev.shoal.router.planner.operator.With;
import dev.shoal.router.planner.property.PropertyDeriver;
import dev.shoal.router.planner.sqlgen.SelectBlock.Stage;
import dev.shoal.sql.Quote;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Generates the blocks of leaves, joins, set operations and WITH clauses. Every alias in a statement is unique. */
final class FromItemGenerator {
    /** Leaves room for a numeric suffix in 63 bytes, also if each character takes four. */
    private static final int MAX_ALIAS_LENGTH = 14;

    private final SqlGenerator generator;
    private final Set<String> aliases = new HashSet<>(List.of("excluded", "old", "new"));
    private final Map<With.CteId, With.Cte> ctes = new HashMap<>();
    private final Map<With.CteId, String> cteNames = new HashMap<>();

    FromItemGenerator(SqlGenerator generator) {
        this.generator = generator;
    }

    void reserveAlias(String alias) {
        aliases.add(alias);
    }

    void reserveTargetAliases(Operator root) {
        Operators.findAll(root, Scan.class).stream()
                .filter(scan -> scan.table().isTarget())
                .forEach(scan -> aliases.add(scan.table().getAlias()));
    }

    /** Returns a new alias as SQL. */
    String createAlias(String preferred) {
        String alias = preferred.isEmpty() ? "t" : preferred;
        String prefix = alias.codePointCount(0, alias.length()) > MAX_ALIAS_LENGTH
                ? alias.substring(0, alias.offsetByCodePoints(0, MAX_ALIAS_LENGTH))
                : alias;
        while (!aliases.add(alias)) {
            alias = prefix + "_" + aliases.size() + (alias.equals(prefix + "_" + aliases.size()) ? "_" : "");
        }
        return Quote.identifier(alias);
    }

    SqlTemplate renderTable(TableInstance table, String alias) {
        return TemplateBuilder.concat(
                table.isOnly() ? "ONLY " : "",
                table.getRelation() instanceof DistributedTable distributed
                        ? new SqlTemplate.Table(distributed)
                        : table.getRelation().name().sql(),
                " AS " + alias);
    }

    SelectBlock generateScan(Scan scan, @Nullable SelectBlock outer) {
        TableInstance table = scan.table();
        SelectBlock block = new SelectBlock(outer);
        String alias = table.isTarget() ? Quote.identifier(table.getAlias()) : createAlias(table.getAlias());
        SqlTemplate item = renderTable(table, alias);
        block.from.add(
                scan.sample() == null
                        ? item
                        : TemplateBuilder.concat(
                                item, " ", generator.getRenderer(block).render(scan.sample())));
        addNamedColumns(block, alias, scan.outputs());
        block.tableAliases.put(table, alias);
        if (scan.lock() != null) {
            block.locks.put(alias, scan.lock());
        }
        return block;
    }

    private static void addNamedColumns(SelectBlock block, String alias, List<ColumnId> columns) {
        columns.forEach(column ->
                block.values.put(column, TemplateBuilder.concat(alias + "." + Quote.identifier(column.getName()))));
        block.outputs = columns;
    }

    SelectBlock generateIntermediateScan(IntermediateScan scan, @Nullable SelectBlock outer) {
        SelectBlock block = new SelectBlock(outer);
        block.addFromItem(
                TemplateBuilder.concat(new SqlTemplate.Rows(scan.intermediate(), scan.fields())),
                createAlias("r"),
                scan.outputs());
        return block;
    }

    /** An alias list cannot rename the columns that SEARCH and CYCLE add. */
    SelectBlock generateCteScan(CteScan scan, @Nullable SelectBlock outer) {
        SelectBlock block = new SelectBlock(outer);
        SqlTemplate name = TemplateBuilder.concat(requireNonNull(cteNames.get(scan.cte())));
        String alias = createAlias(scan.cte().getName());
        if (requireNonNull(ctes.get(scan.cte())).searchAndCycle().isEmpty()) {
            block.addFromItem(name, alias, scan.outputs());
        } else {
            block.from.add(TemplateBuilder.concat(name, " AS " + alias));
            addNamedColumns(block, alias, scan.outputs());
        }
        return block;
    }

    SelectBlock generateFunctionScan(FunctionScan scan, @Nullable SelectBlock outer) {
        SelectBlock block = new SelectBlock(outer);
        SqlTemplate call = generator.getRenderer(block).render(scan.call());
        String alias = createAlias(scan.alias());
        if (scan.definitions() == null) {
            block.addFromItem(call, alias, scan.outputs());
        } else {
            block.from.add(TemplateBuilder.concat(call, " AS " + alias + " " + scan.definitions()));
            addNamedColumns(block, alias, scan.outputs());
        }
        return block;
    }

    SelectBlock generateValues(Values values, @Nullable SelectBlock outer) {
        SelectBlock block = new SelectBlock(outer);
        if (values.outputs().isEmpty()) {
            return block;
        }
        ScalarRenderer renderer = generator.getRenderer(block);
        List<SqlTemplate> rows = values.rows().stream()
                .map(row -> TemplateBuilder.join(
                        ", ", row.stream().map(renderer::render).toList()))
                .toList();
        return setBody(
                block, TemplateBuilder.concat("VALUES (", TemplateBuilder.join("), (", rows), ")"), values.outputs());
    }

    SelectBlock generateSetOperation(SetOperation operation, @Nullable SelectBlock outer) {
        List<SqlTemplate> branches = operation.inputs().stream()
                .map(branch -> {
                    SelectBlock block = generator.generate(branch, outer);
                    SqlTemplate sql = TemplateBuilder.concat("(", block.toSql(List.of()), ")");
                    // A branch cannot have a locking clause, but a subquery in it can.
                    return block.locks.isEmpty()
                            ? sql
                            : TemplateBuilder.concat("(SELECT * FROM ", sql, " AS " + createAlias("locked") + ")");
                })
                .toList();
        String keyword = " " + operation.kind() + (operation.all() ? " ALL " : " ");
        return setBody(new SelectBlock(outer), TemplateBuilder.join(keyword, branches), operation.outputs());
    }

    private static SelectBlock setBody(SelectBlock block, SqlTemplate body, List<ColumnId> outputs) {
        block.body = body;
        block.outputs = outputs;
        block.stage = Stage.DISTINCT;
        return block;
    }

    SelectBlock generateWith(With with, @Nullable SelectBlock outer) {
        for (With.Cte cte : with.ctes()) {
            ctes.put(cte.id(), cte);
            cteNames.put(cte.id(), createAlias("cte"));
        }
        List<SqlTemplate> definitions =
                with.ctes().stream().map(cte -> generateCte(cte, outer)).toList();
        SelectBlock block = generator.generateUpTo(Stage.LIMIT, with.body(), outer);
        block.with = TemplateBuilder.concat(
                with.recursive() ? "WITH RECURSIVE " : "WITH ", TemplateBuilder.join(", ", definitions), " ");
        block.stage = Stage.WITH;
        return block;
    }

    private SqlTemplate generateCte(With.Cte cte, @Nullable SelectBlock outer) {
        String columns = cte.searchAndCycle().isEmpty()
                ? ""
                : cte.columnNames().stream().map(Quote::identifier).collect(joining(", ", " (", ")"));
        String materialization =
                switch (cte.materialization()) {
                    case DEFAULT -> "";
                    case ALWAYS -> "MATERIALIZED ";
                    case NEVER -> "NOT MATERIALIZED ";
                };
        return TemplateBuilder.concat(
                cteNames.get(cte.id()) + columns + " AS " + materialization + "(",
                generator.generate(cte.definition(), outer).toSql(List.of()),
                (") " + cte.searchAndCycle()).stripTrailing());
    }

    /** Inner joins become a FROM list, so that {@code join_collapse_limit} does not fix their order. */
    SelectBlock generateJoin(Join join, @Nullable SelectBlock outer) {
        SelectBlock left = generateJoinSide(join, join.left(), outer, false);
        boolean lateral = join.isLateral();
        SelectBlock right = generateJoinSide(
                join, join.right(), lateral ? left : outer, lateral && !(join.right() instanceof FunctionScan));
        left.values.putAll(right.values);
        left.tableAliases.putAll(right.tableAliases);
        left.locks.putAll(right.locks);
        left.outputs = join.outputs();
        List<SqlTemplate> conditions = new ArrayList<>(right.where);
        join.conjuncts()
                .forEach(conjunct -> conditions.add(generator.getRenderer(left).renderOperand(conjunct)));
        if (join.kind() == Join.Kind.INNER) {
            left.from.addAll(right.from);
            left.where.addAll(conditions);
        } else {
            SqlTemplate item = TemplateBuilder.concat(
                    "(",
                    toSingleItem(left.from),
                    " " + join.kind() + " JOIN ",
                    toSingleItem(right.from),
                    " ON ",
                    conditions.isEmpty() ? "true" : TemplateBuilder.join(" AND ", conditions),
                    ")");
            left.from.clear();
            left.from.add(item);
        }
        return left;
    }

    private SelectBlock generateJoinSide(Join join, Operator side, @Nullable SelectBlock outer, boolean asSubquery) {
        SelectBlock block = generator.generate(side, outer);
        boolean needsWrapper = asSubquery
                || block.isAfter(Stage.WHERE)
                || block.from.isEmpty()
                || hasVolatileFilter(side)
                || (join.kind() == Join.Kind.FULL && !block.where.isEmpty());
        return needsWrapper ? generator.wrap(block, side) : block;
    }

    /** In the WHERE clause of the join, a volatile condition would be evaluated for each joined row. */
    private static boolean hasVolatileFilter(Operator side) {
        return switch (side) {
            case Filter filter ->
                filter.conjuncts().stream().anyMatch(new PropertyDeriver()::isVolatile)
                        || hasVolatileFilter(filter.input());
            case Project project -> hasVolatileFilter(project.input());
            default -> false;
        };
    }

    private static SqlTemplate toSingleItem(List<SqlTemplate> items) {
        return items.size() == 1
                ? items.getFirst()
                : TemplateBuilder.concat("(", TemplateBuilder.join(" CROSS JOIN ", items), ")");
    }
}
