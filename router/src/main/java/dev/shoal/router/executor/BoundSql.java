package dev.shoal.router.executor;

import dev.shoal.catalog.Relation;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.router.executor.exchange.TemporaryTable;
import dev.shoal.router.executor.task.PageCosts;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.transaction.Transaction;
import dev.shoal.sql.ShoalException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * SQL for one node, built from templates, and the parameters that go with it. Parameters are numbered as they
 * come, so a shard is sent only those of its own rows.
 */
public final class BoundSql {
    private static final int TIMESTAMPTZ = 1184;

    /** Planning a merge of so few rows takes longer than running any plan of it. */
    private static final int MAX_RECURRING_ROW_COUNT = 100;

    /** What the server takes in one message, with some room to spare. */
    private static final long MAX_PARAMETER_BYTES = 1000L << 20;

    /**
     * PostgreSQL sends a plan to its parallel workers as text, with a copy of an array parameter for each reference to it. That
     * takes about 100 ms for each MB.
     */
    private static final long MAX_PARALLEL_ARRAY_BYTES = 4L << 20;

    /** The server sees the parallel-unsafe function before it folds the condition away, and so makes a serial plan. */
    private static final String SERIAL_PLAN_CLAUSE = " WHERE true OR pg_catalog.pg_current_xact_id() IS NULL";

    private final StatementContext statement;
    private final Transaction transaction;
    private final List<ParameterValue> own;
    private final @Nullable List<String> hiddenParameterTypes;
    private final Function<Intermediate, IntermediateResult> intermediates;
    private final StringBuilder text = new StringBuilder();
    private final List<ParameterValue> parameters = new ArrayList<>();
    private final IdentityHashMap<ParameterValue, Integer> numbers = new IdentityHashMap<>();
    private final Map<String, ParameterValue> clocks = new HashMap<>();
    private long addedBytes;
    private long referencedArrayBytes;
    private boolean mayRecur = true;
    private @Nullable PageCosts costs;

    BoundSql(
            StatementContext statement,
            Transaction transaction,
            List<ParameterValue> own,
            @Nullable List<String> hiddenParameterTypes,
            Function<Intermediate, IntermediateResult> intermediates) {
        this.hiddenParameterTypes = hiddenParameterTypes;
        this.statement = statement;
        this.transaction = transaction;
        this.own = own;
        this.intermediates = intermediates;
    }

    public BoundSql append(String sql) {
        text.append(sql);
        return this;
    }

    /** {@code group} is null for the coordinator. */
    public BoundSql append(SqlTemplate template, @Nullable ShardGroup group) {
        return append(
                template,
                group,
                table -> group == null ? table.sql() : table.table().shardName(group));
    }

    /** Appends a template with each distributed table as some columns of several shards. */
    BoundSql appendPooled(SqlTemplate template, List<ShardGroup> groups, Map<Long, String> columns) {
        return append(
                template,
                groups.getFirst(),
                table -> groups.stream()
                        .map(group -> "SELECT " + columns.get(table.table().oid()) + " FROM "
                                + table.table().shardName(group))
                        .collect(Collectors.joining(" UNION ALL ", "(", ")")));
    }

    private BoundSql append(
            SqlTemplate template, @Nullable ShardGroup group, Function<SqlTemplate.Table, String> tables) {
        return append(template.render(part -> switch (part) {
            case SqlTemplate.Text fixed -> fixed.sql();
            case SqlTemplate.Table table -> tables.apply(table);
            case SqlTemplate.Parameter parameter ->
                hiddenParameterTypes == null
                        ? add(own.get(parameter.number() - 1))
                        : "COALESCE((SELECT NULL::" + hiddenParameterTypes.get(parameter.number() - 1) + "))";
            case SqlTemplate.Clock clock -> "CAST(" + add(clock(clock)) + " AS " + clock.type() + ")";
            case SqlTemplate.RelativeDay day -> {
                mayRecur = false;
                yield day.sql();
            }
            case SqlTemplate.Rows rows -> rows(rows, group);
        }));
    }

    /** Notes the tables that this joins on the worker that holds {@code group}. */
    BoundSql joining(List<Relation> tables, ShardGroup group) {
        costs = tables.isEmpty() || transaction.participants().settings().get(PageCosts.SETTING) != null
                ? null
                : PageCosts.of(tables, group);
        return this;
    }

    public @Nullable PageCosts costs() {
        return costs;
    }

    public String text() {
        return text.toString();
    }

    public List<ParameterValue> parameters() {
        return parameters;
    }

    /** Whether it may be kept prepared. Only the values of an intermediate tell the server how many rows there are. */
    boolean mayRecur() {
        return mayRecur;
    }

    /** Returns the index of each of {@link #parameters} among the statement's, or null if one has none or several. */
    @Nullable
    List<Integer> findParameterIndexes() {
        if (hiddenParameterTypes != null) {
            return null;
        }
        List<Integer> indexes = new ArrayList<>(Collections.nCopies(parameters.size(), -1));
        for (int i = 0; i < own.size(); i++) {
            Integer number = numbers.get(own.get(i));
            if (number != null && indexes.set(number - 1, i) >= 0) {
                return null;
            }
        }
        return indexes.contains(-1) ? null : indexes;
    }

    private ParameterValue clock(SqlTemplate.Clock clock) {
        String time = clock.ofStatement() ? statement.getStatementTime() : statement.getTransactionTime();
        return clocks.computeIfAbsent(time, value -> ParameterValue.text(TIMESTAMPTZ, value, statement.getCharset()));
    }

    /** The CTE is folded away by the server, but keeps a FOR UPDATE outside from reaching {@code unnest}. */
    private String rows(SqlTemplate.Rows read, @Nullable ShardGroup group) {
        Intermediate intermediate = read.intermediate();
        if (statement.getFailedSubplans().includes(intermediate)) {
            mayRecur = false;
            return statement.getFailedSubplans().buildPlaceholder(read);
        }
        IntermediateResult rows = intermediates.apply(intermediate);
        mayRecur &= group == null
                && rows.count() <= MAX_RECURRING_ROW_COUNT
                && !intermediate.columns().isEmpty()
                && !rows.needsTable();
        if (intermediate.columns().isEmpty()) {
            return "(SELECT FROM pg_catalog.generate_series(1, " + rows.count() + "))";
        } else if (group == null && rows.needsTable()) {
            return "(" + read.select(TemporaryTable::column) + " FROM " + rows.table() + ")";
        }
        List<ParameterValue> arrays = rows.arrays(group);
        String select =
                read.select(field -> "unnest(" + add(arrays.get(field.index())) + "::" + field.travelType() + "[])");
        referencedArrayBytes += arrays.stream().mapToLong(ParameterValue::size).sum();
        return "(WITH " + intermediate.name() + " AS (" + select + ") SELECT * FROM " + intermediate.name()
                + (referencedArrayBytes > MAX_PARALLEL_ARRAY_BYTES ? SERIAL_PLAN_CLAUSE : "") + ")";
    }

    private String add(ParameterValue value) {
        return "$"
                + numbers.computeIfAbsent(value, added -> {
                    addedBytes += added.size();
                    if (addedBytes > MAX_PARAMETER_BYTES) {
                        throw ShoalException.refuse(
                                "the intermediate results for one statement on one node take at least "
                                        + (addedBytes >> 20) + " MB, and the limit is " + (MAX_PARAMETER_BYTES >> 20)
                                        + " MB",
                                transaction.mode().readOnly()
                                        ? "Filter more rows, or leave the READ ONLY transaction, which cannot store them in temporary tables."
                                        : "Filter more rows, or join on the distribution column.");
                    }

                    parameters.add(added);
                    return parameters.size();
                });
    }
}
