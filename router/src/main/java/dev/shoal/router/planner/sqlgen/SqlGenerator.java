package dev.shoal.router.planner.sqlgen;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.ReferenceTable;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.CteScan;
import dev.shoal.router.planner.operator.Distinct;
import dev.shoal.router.planner.operator.Exchange;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.FunctionScan;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.LockRows;
import dev.shoal.router.planner.operator.Modify;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.SetOperation;
import dev.shoal.router.planner.operator.Sort;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.router.planner.operator.Values;
import dev.shoal.router.planner.operator.Window;
import dev.shoal.router.planner.operator.With;
import dev.shoal.router.planner.property.PropertyDeriver;
import dev.shoal.router.planner.sqlgen.SelectBlock.Stage;
import dev.shoal.sql.Quote;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Generates one SQL statement from a tree whose exchanges have been replaced by scans of intermediate results. Operators
 * share a SELECT block where SQL allows; otherwise the input becomes a subquery, which PostgreSQL pulls up again.
 */
public final class SqlGenerator {
    /** Where a statement runs. */
    public enum Site {
        WORKER,
        COORDINATOR
    }

    /** A task's SQL: {@code head}, then {@code body} for each shard group, joined by UNION ALL, then {@code tail}. */
    public record TaskSql(SqlTemplate head, SqlTemplate body, SqlTemplate tail) {}

    /** Marks the position of a task's body. No statement has such a parameter. */
    private static final SqlTemplate.Part BODY_PLACEHOLDER = new SqlTemplate.Parameter(0);

    private final Site site;
    private final FromItemGenerator fromItems = new FromItemGenerator(this);
    private @Nullable SqlTemplate taskBody;
    private boolean usesShardRowType;

    public SqlGenerator(Site site) {
        this.site = site;
    }

    /** @param names the names of the result columns; empty if they do not matter */
    public SqlTemplate generateQuery(Operator query, List<String> names) {
        fromItems.reserveTargetAliases(query);
        SelectBlock block = generate(query, null);
        return (block.body == null || names.isEmpty() ? block : wrap(block, query)).toSql(names);
    }

    /** Generates a query that may have a {@link Exchange.Kind#SHARD_UNION}. Without one, all of it is the body. */
    public TaskSql generateTask(Operator query) {
        SqlTemplate sql = generateQuery(query, List.of());
        if (taskBody == null) {
            return new TaskSql(SqlTemplate.EMPTY, sql, SqlTemplate.EMPTY);
        }
        List<SqlTemplate.Part> parts = sql.parts();
        int index = parts.indexOf(BODY_PLACEHOLDER);
        return new TaskSql(
                new SqlTemplate(parts.subList(0, index)),
                taskBody,
                new SqlTemplate(parts.subList(index + 1, parts.size())));
    }

    /** Keeps generated aliases from hiding one that the caller's own SQL defines. */
    public void reserveAlias(String alias) {
        fromItems.reserveAlias(alias);
    }

    /** Renders an expression whose columns have the given SQL. */
    public SqlTemplate generateExpression(Scalar expression, Map<ColumnId, String> columns) {
        SelectBlock block = new SelectBlock(null);
        columns.forEach((column, sql) -> block.values.put(column, TemplateBuilder.concat(sql)));
        return getRenderer(block).render(expression);
    }

    /** Whether the SQL so far uses a whole row of a distributed table, whose type is a different one in each shard. */
    public boolean usesShardRowType() {
        return usesShardRowType;
    }

    SelectBlock generate(Operator operator, @Nullable SelectBlock outer) {
        return switch (operator) {
            case Scan scan -> fromItems.generateScan(scan, outer);
            case IntermediateScan scan -> fromItems.generateIntermediateScan(scan, outer);
            case CteScan scan -> fromItems.generateCteScan(scan, outer);
            case FunctionScan scan -> fromItems.generateFunctionScan(scan, outer);
            case Values values -> fromItems.generateValues(values, outer);
            case Join join -> fromItems.generateJoin(join, outer);
            case SetOperation operation -> fromItems.generateSetOperation(operation, outer);
            case With with -> fromItems.generateWith(with, outer);
            case Filter filter -> addFilter(filter, generate(filter.input(), outer));
            case Project project -> addProject(project, generate(project.input(), outer));
            case Aggregate aggregate -> addAggregate(aggregate, generateUpTo(Stage.WHERE, aggregate.input(), outer));
            case Window window -> addWindow(window, generate(window.input(), outer));
            case Distinct distinct -> addDistinct(distinct, generateUpTo(Stage.SELECT_LIST, distinct.input(), outer));
            case Sort sort -> addSort(sort, generate(sort.input(), outer));
            case Limit limit -> addLimit(limit, generateUpTo(Stage.LOCK, limit.input(), outer));
            case LockRows lock -> {
                SelectBlock block = generateUpTo(Stage.ORDER_BY, lock.input(), outer);
                block.stage = Stage.LOCK;
                yield block;
            }
            case Exchange exchange -> generateShardUnion(exchange);
            case Modify modify -> throw new IllegalArgumentException("a write is not a query");
        };
    }

    SelectBlock generateUpTo(Stage stage, Operator operator, @Nullable SelectBlock outer) {
        SelectBlock block = generate(operator, outer);
        return block.isAfter(stage) ? wrap(block, operator) : block;
    }

    /** Returns a block that reads {@code block}, the SQL of {@code operator}, as a subquery. */
    SelectBlock wrap(SelectBlock block, Operator operator) {
        SelectBlock wrapper = new SelectBlock(block.outer);
        String alias = fromItems.createAlias("s");
        // A locking clause of an outer query locks only the rows that the outer query keeps.
        Set<Scan.Lock> locks = Set.copyOf(block.locks.values());
        if (!block.isAfter(Stage.SELECT_LIST) && locks.size() == 1 && block.locks.size() == block.from.size()) {
            wrapper.locks.put(alias, locks.iterator().next());
            block.locks.clear();
        }
        boolean lateral =
                block.outer != null && !Operators.getFreeColumns(operator).isEmpty();
        wrapper.addFromItem(
                TemplateBuilder.concat(lateral ? "LATERAL (" : "(", block.toSql(List.of()), ")"), alias, block.outputs);
        return wrapper;
    }

    private SelectBlock generateShardUnion(Exchange exchange) {
        if (exchange.kind() != Exchange.Kind.SHARD_UNION || taskBody != null) {
            throw new IllegalArgumentException("a fragment has an exchange of kind " + exchange.kind());
        }
        taskBody = generate(exchange.input(), null).toSql(List.of());
        SelectBlock block = new SelectBlock(null);
        block.addFromItem(
                TemplateBuilder.concat("(", BODY_PLACEHOLDER, ")"),
                fromItems.createAlias("shards"),
                exchange.outputs());
        return block;
    }

    /** Whether expressions can be evaluated in a block after GROUP BY: SQL would move an aggregate into a subquery. */
    private static boolean canEvaluate(SelectBlock block, List<Scalar> expressions) {
        Predicate<Scalar> misplacesAggregate =
                node -> (node instanceof Scalar.Subquery || node instanceof Scalar.WholeRow)
                        && !Collections.disjoint(block.aggregated, Scalars.getColumns(node));
        return block.aggregated.isEmpty()
                || expressions.stream().noneMatch(expression -> Scalars.contains(expression, misplacesAggregate));
    }

    private SelectBlock addFilter(Filter filter, SelectBlock input) {
        SelectBlock block = input.isAfter(Stage.GROUP_BY) || !canEvaluate(input, filter.conjuncts())
                ? wrap(input, filter.input())
                : input;
        List<SqlTemplate> clause = block.stage == Stage.WHERE ? block.where : block.having;
        filter.conjuncts().forEach(conjunct -> clause.add(getRenderer(block).renderOperand(conjunct)));
        return block;
    }

    private SelectBlock addProject(Project project, SelectBlock input) {
        if (project.outputs().equals(input.outputs)) {
            return input;
        }
        SelectBlock block = canProject(project, input) ? input : wrap(input, project.input());
        if (block.groupBy != null
                && block.groupBy.parts().isEmpty()
                && !block.isAfter(Stage.GROUP_BY)
                && Collections.disjoint(block.aggregated, Scalars.getColumns(project.expressions()))) {
            block.groupBy = TemplateBuilder.concat("()");
        }
        for (Assignment assignment : project.assignments()) {
            ColumnId column = assignment.column();
            block.values.put(column, getRenderer(block).render(assignment.expression()));
            if (!(assignment.expression() instanceof Scalar.ColumnRef source)
                    || !block.values.containsKey(source.column())) {
                block.projected.put(column, assignment.expression());
            } else if (block.projected.containsKey(source.column())) {
                block.projected.put(column, block.projected.get(source.column()));
            } else if (block.aggregated.contains(source.column())) {
                block.aggregated.add(column);
            }
        }
        block.outputs = project.outputs();
        if (!block.projected.isEmpty() && !block.isAfter(Stage.SELECT_LIST)) {
            block.stage = Stage.SELECT_LIST;
        }
        return block;
    }

    private static boolean canProject(Project project, SelectBlock block) {
        if (block.body != null
                || (block.distinctOn != null
                        && (block.distinctOn.isEmpty() || project.outputs().isEmpty()))) {
            return false;
        } else if (project.expressions().stream()
                .anyMatch(value ->
                        !(value instanceof Scalar.ColumnRef source && block.values.containsKey(source.column())))) {
            return !block.isAfter(Stage.WINDOW) && canEvaluate(block, project.expressions());
        }
        // An expression of the select list must neither be evaluated twice, nor be dropped with its rows, its side
        // effects or its aggregate.
        return block.projected.entrySet().stream()
                .filter(entry -> block.outputs.contains(entry.getKey()))
                .allMatch(entry -> {
                    int useCount = Collections.frequency(
                            project.expressions(), entry.getKey().toScalar());
                    return useCount == 1
                            || (useCount == 0
                                    && block.groupBy == null
                                    && !Scalars.contains(
                                            entry.getValue(),
                                            node -> node.traits().returnsSet()
                                                    || node.traits().isVolatile()));
                });
    }

    private SelectBlock addAggregate(Aggregate aggregate, SelectBlock input) {
        SelectBlock block = input.locks.isEmpty() ? input : wrapWithLocks(input, aggregate.input());
        if (aggregate.sets() != null && hasDuplicateValues(block, aggregate.keys())) {
            block = wrap(block, aggregate.input());
        }
        addAggregated(block, aggregate.aggregates());
        if (aggregate.sets() != null) {
            block.groupBy = getRenderer(block).render(aggregate.sets().clause());
        } else if (aggregate.keys().isEmpty()) {
            block.groupBy = aggregate.aggregates().isEmpty() ? TemplateBuilder.concat("()") : SqlTemplate.EMPTY;
        } else {
            block.groupBy = TemplateBuilder.join(
                    ", ", aggregate.keys().stream().map(block::getValue).toList());
        }
        block.tableAliases.clear();
        block.outputs = aggregate.outputs();
        block.stage = Stage.GROUP_BY;
        return wrapIfVolatile(block, aggregate);
    }

    /** Grouping sets cannot tell apart two keys that have the same SQL. */
    private static boolean hasDuplicateValues(SelectBlock block, List<ColumnId> columns) {
        return columns.stream().map(block::getValue).distinct().count() < columns.size();
    }

    /** Each reference in the same block would repeat the SQL of a call, and evaluate its volatile arguments again. */
    private SelectBlock wrapIfVolatile(SelectBlock block, Operator operator) {
        return operator.expressions().stream().anyMatch(new PropertyDeriver()::isVolatile)
                ? wrap(block, operator)
                : block;
    }

    /** A block that groups or compares its rows cannot have a locking clause. */
    private SelectBlock wrapWithLocks(SelectBlock block, Operator operator) {
        block.stage = Stage.LOCK;
        return wrap(block, operator);
    }

    private SelectBlock addWindow(Window window, SelectBlock input) {
        boolean needsWrapper = input.isAfter(Stage.GROUP_BY)
                || !input.locks.isEmpty()
                || !canEvaluate(input, window.expressions())
                || (input.groupBy != null && input.groupBy.parts().isEmpty());
        SelectBlock block = needsWrapper ? wrapWithLocks(input, window.input()) : input;
        addAggregated(block, window.functions());
        block.outputs = window.outputs();
        block.stage = Stage.WINDOW;
        return wrapIfVolatile(block, window);
    }

    private void addAggregated(SelectBlock block, List<Assignment> assignments) {
        for (Assignment assignment : assignments) {
            block.values.put(assignment.column(), getRenderer(block).renderOperand(assignment.expression()));
            block.aggregated.add(assignment.column());
        }
    }

    private SelectBlock addDistinct(Distinct distinct, SelectBlock input) {
        SelectBlock block = input.locks.isEmpty() ? input : wrapWithLocks(input, distinct.input());
        block.distinctOn = distinct.on();
        block.order = distinct.order();
        block.stage = distinct.on().isEmpty() ? Stage.DISTINCT : Stage.ORDER_BY;
        return block;
    }

    private SelectBlock addSort(Sort sort, SelectBlock input) {
        boolean sorted = input.stage == Stage.ORDER_BY && input.order.equals(sort.keys());
        SelectBlock block = input.isAfter(Stage.DISTINCT) && !sorted ? wrap(input, sort.input()) : input;
        block.order = sort.keys();
        block.stage = Stage.ORDER_BY;
        return block;
    }

    private SelectBlock addLimit(Limit limit, SelectBlock block) {
        TemplateBuilder sql = new TemplateBuilder();
        ScalarRenderer renderer = getRenderer(block);
        if (limit.offset() != null || limit.count() == null) {
            sql.append(" OFFSET ").append(limit.offset() == null ? "0" : renderer.renderOperand(limit.offset()));
        }
        if (limit.count() != null) {
            sql.append(limit.withTies() ? " FETCH FIRST (" : " LIMIT ")
                    .append(renderer.renderOperand(limit.count()))
                    .append(limit.withTies() ? ") ROWS WITH TIES" : "");
        }
        block.limit = sql.build();
        block.stage = Stage.LIMIT;
        return block;
    }

    ScalarRenderer getRenderer(SelectBlock block) {
        return new ScalarRenderer() {
            @Override
            protected SqlTemplate renderColumn(ColumnId column) {
                return block.getValue(column);
            }

            @Override
            protected SqlTemplate renderQuery(Operator query) {
                return generate(query, block).toSql(List.of());
            }

            @Override
            protected SqlTemplate renderWholeRow(Scalar.WholeRow row) {
                return generateWholeRow(row, block);
            }
        };
    }

    /**
     * A worker lacks the row types of shell tables and views, so there a row that has moved is an anonymous record. COALESCE
     * keeps PostgreSQL from treating the value as a list of fields, or as a subquery.
     */
    private SqlTemplate generateWholeRow(Scalar.WholeRow row, SelectBlock block) {
        for (SelectBlock scope = block; scope != null && row.relation() != null; scope = scope.outer) {
            for (Map.Entry<TableInstance, String> table : scope.tableAliases.entrySet()) {
                if (table.getKey().getRelation().oid() == row.relation().oid()
                        && table.getKey().getColumns().stream()
                                .map(ColumnId::toScalar)
                                .toList()
                                .equals(row.operands())) {
                    usesShardRowType |= row.relation() instanceof DistributedTable;
                    return TemplateBuilder.concat("COALESCE(" + table.getValue() + ".*)");
                }
            }
        }
        List<SqlTemplate> fields =
                row.operands().stream().map(getRenderer(block)::render).toList();
        if (row.relation() != null && (site == Site.COORDINATOR || row.relation() instanceof ReferenceTable)) {
            // Without COALESCE, PostgreSQL would compare the fields of the ROW with the columns of a subquery.
            return TemplateBuilder.concat(
                    "COALESCE(CAST(ROW(",
                    TemplateBuilder.join(", ", fields),
                    ") AS " + row.relation().name().sql() + "))");
        }
        String alias = fromItems.createAlias("row");
        TemplateBuilder sql = new TemplateBuilder().append("COALESCE((SELECT COALESCE(" + alias + ".*) FROM (SELECT ");
        for (int i = 0; i < fields.size(); i++) {
            sql.append(i == 0 ? "" : ", ")
                    .append(fields.get(i))
                    .append(" AS " + Quote.identifier(row.names().get(i)));
        }
        return sql.append(") AS " + alias + "))").build();
    }
}
