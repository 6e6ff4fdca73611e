package dev.shoal.router.routine.trigger;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.router.executor.nested.NestedResult;
import dev.shoal.router.protocol.CommandTag;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.routine.catalog.TriggerType;
import dev.shoal.router.routine.runtime.ParameterList;
import dev.shoal.router.routine.runtime.ResultRows;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.dml.Assignment;
import dev.shoal.sql.ast.dml.TargetColumn;
import dev.shoal.sql.ast.dml.WriteStatement;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.parser.UnsupportedSyntaxException;
import dev.shoal.sql.parser.WriteParser;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Executes an INSERT, UPDATE or DELETE as one statement for each row, firing the row's BEFORE or INSTEAD OF triggers first. */
final class RowWriter {
    final WriteStatement write;
    final TargetRelation relation;
    final List<ParameterValue> parameters;
    final RoutineContext context;
    final String alias;
    private final @Nullable RowSource lazyRows;

    private final Statement statement;
    private final Output output;
    private final TriggerQueue queue;
    private boolean mayHaveLaterRows;

    /** Where the rows of RETURNING go. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record Output(short[] formats, RowSink sink) {}

    RowWriter(
            Statement statement,
            WriteStatement write,
            List<ParameterValue> parameters,
            @Nullable RowSource lazyRows,
            Output output,
            TriggerQueue queue,
            RoutineContext context) {
        this.lazyRows = lazyRows;
        this.statement = statement;
        this.write = write;
        this.parameters = parameters;
        this.output = output;
        this.queue = queue;
        this.context = context;
        this.relation = TargetRelation.load(write.target().name(), context);
        this.alias = Quote.identifier(write.getTargetAlias());
    }

    /** Returns nothing for a statement that the parser does not support, which PostgreSQL may still accept. */
    static Optional<SyntaxNode> parse(Statement statement) {
        try {
            return Optional.of(WriteParser.parseWriteOrQuery(statement));
        } catch (UnsupportedSyntaxException e) {
            return Optional.empty();
        }
    }

    /** Returns the statement if it is one write that can be executed row by row. */
    static Optional<WriteStatement> findWrite(Statement statement) {
        return parse(statement)
                .filter(tree -> tree instanceof WriteStatement
                        && tree.findAll(WriteStatement.class).size() == 1)
                .map(WriteStatement.class::cast)
                .filter(write -> !(write.body() instanceof WriteStatement.Merge)
                        && !(write.body() instanceof WriteStatement.Searched searched && searched.currentOf() != null)
                        && write.findAll(TargetColumn.class).stream().allMatch(TargetColumn::isWhole));
    }

    static List<String> getAssignedColumns(List<Assignment> assignments) {
        return assignments.stream()
                .flatMap(assignment -> assignment.columns().stream())
                .map(TargetColumn::name)
                .toList();
    }

    /** Returns the command tag, or nothing if the statement can run as a whole. */
    Optional<String> tryExecute(boolean forced) {
        String operation = write.body().getCommand();
        List<String> assigned = getAssignedColumns(write.getAssignments());
        List<Trigger> interceptors = new ArrayList<>(findInterceptors(operation, assigned));
        if (operation.equals("INSERT") && !assigned.isEmpty()) {
            interceptors.addAll(findInterceptors("UPDATE", assigned));
        }
        boolean isRequired = forced
                || !interceptors.isEmpty()
                || (operation.equals("INSERT")
                        && context.getRoutines()
                                .hasInterpretedDefault(relation.name().name()));
        if (!isRequired && !needsInsertOrder(assigned)) {
            return Optional.empty();
        }
        if (relation.hasNativeStatementTriggers() || (relation.isView() && interceptors.isEmpty())) {
            throw ShoalException.refuse(
                    "\"" + relation.name().name() + "\" must be written one row at a time, which "
                            + (relation.isView()
                                    ? "a view does not allow"
                                    : "would fire its statement triggers for each"),
                    "Compute the values in a statement of their own, and then write them.");
        }
        for (Trigger trigger : relation.triggers()) {
            // Columns that a trigger has changed are assigned too, and must not fire an UPDATE OF trigger.
            boolean isUnrelatedUpdate = operation.equals("UPDATE") && !trigger.isFiredBy(operation, assigned);
            if (trigger.type().interceptsRows() || isUnrelatedUpdate) {
                queue.ignoreRowTrigger(relation, trigger);
            }
        }
        if (write.body() instanceof WriteStatement.Insert insert) {
            return Optional.of("INSERT 0 " + new RowInserter(this, insert).execute());
        }
        WriteStatement.Searched searched = (WriteStatement.Searched) write.body();
        String from = searched.from().stream()
                .map(item -> ", " + getText(item.span()))
                .collect(Collectors.joining());
        String condition =
                searched.where() == null ? "true" : getText(searched.where().span());
        return Optional.of(operation + " "
                + new RowUpdater(this, operation, write.getAssignments()).execute(from, condition, parameters));
    }

    /** AFTER row triggers fire in the order of the inserted rows, which a load of several shards loses. */
    private boolean needsInsertOrder(List<String> assigned) {
        return write.body() instanceof WriteStatement.Insert
                && assigned.isEmpty()
                && !relation.referencesItself()
                && context.getCatalog().relation(relation.oid()).orElse(null) instanceof DistributedTable
                && !relation.findTriggers("INSERT", assigned, TriggerType::isRowLevel)
                        .isEmpty();
    }

    /** Runs the query that supplies the rows to write. */
    void forEachRow(String query, List<ParameterValue> queryParameters, Consumer<List<Value>> action) {
        if (lazyRows != null) {
            mayHaveLaterRows = true;
            lazyRows.forEachRow(query, queryParameters, action);
            return;
        }
        try (ResultRows rows = context.query(query, queryParameters)) {
            List<Value> row = rows.readRow();
            while (row != null) {
                List<Value> next = rows.readRow();
                mayHaveLaterRows = next != null;
                action.accept(row);
                row = next;
            }
        }
    }

    void setHasLaterRows(boolean hasLaterRows) {
        mayHaveLaterRows = hasLaterRows;
    }

    List<Trigger> findInterceptors(String operation, List<String> assignedColumns) {
        return relation.findTriggers(operation, assignedColumns, TriggerType::interceptsRows);
    }

    String getText(Span span) {
        return statement.text().substring(span.start(), span.end());
    }

    /** Returns the WITH clause and a space, or nothing. */
    String getWithClause() {
        return write.with() == null ? "" : getText(write.with().span()) + " ";
    }

    String getTargetSql() {
        return getText(write.target().relationSpan()) + " AS " + alias;
    }

    /** Returns an expression's SQL, or that of the column's default for DEFAULT. */
    String renderValue(Expression value, TargetRelation.Column column) {
        String text = getText(value.unwrap().span());
        return text.equalsIgnoreCase("default") ? renderDefault(column) : getText(value.span());
    }

    static String renderDefault(TargetRelation.Column column) {
        return column.defaultSql().isEmpty() ? "NULL" : column.defaultSql();
    }

    /** Runs the statement for one row, with the RETURNING clause, and returns its row count. */
    long writeRow(String sql, ParameterList rowParameters) {
        String returning =
                write.returning() == null ? "" : " " + getText(write.returning().span());
        String complete =
                (sql.contains("ON CONFLICT") || !returning.isEmpty() ? getWithClause() : "") + sql + returning;
        queue.beginRow();
        return context.getStack().runCollectingTriggers(queue, () -> run(complete, rowParameters));
    }

    /** Evaluates RETURNING for a row that an INSTEAD OF trigger has handled. */
    void returnViewRow(Value row, String joinedRows, ParameterList rowParameters) {
        if (write.returning() != null) {
            String source = relation.rowType().cast(rowParameters.add(row)) + " AS " + alias
                    + (joinedRows.isEmpty() ? "" : ", " + joinedRows);
            run(
                    getWithClause() + "SELECT " + getText(write.returning().getListSpan()) + " FROM " + source,
                    rowParameters);
        }
    }

    private long run(String sql, ParameterList rowParameters) {
        try (NestedResult result = context.execute(sql, rowParameters.getParameters(), output.formats)) {
            result.readAllRows(output.sink);
            return CommandTag.rows(result.getCommandTag());
        } catch (ShoalException e) {
            String constraint = e.field(ShoalException.CONSTRAINT);
            if (mayHaveLaterRows
                    && constraint != null
                    && relation.statementEndConstraints().contains(constraint)) {
                throw ShoalException.refuse(
                        "\"" + relation.name().name() + "\" is written one row at a time, and constraint \""
                                + constraint + "\" is violated before the last row",
                        "Write the rows in an order that keeps the constraint, or defer it.");
            }
            if (write.returning() != null
                    && e.isRaisedBy("errorMissingColumn", "errorMissingRTE")
                    && e.field(ShoalException.WHERE) == null) {
                throw ShoalException.refuse(
                        "RETURNING cannot use this name, since \""
                                + relation.name().name() + "\" is written one row at a time: " + e.message(),
                        "Return only the columns of the relations that the statement names.");
            }
            throw e;
        }
    }

    /** The rows of an UPDATE or a DELETE are read and locked first, which takes other privileges and policies than the write does. */
    void checkRowsCanBeLocked(String operation) {
        boolean readsColumns = !(write.body() instanceof WriteStatement.Searched searched) || searched.where() != null;
        if (!relation.isView()
                && !context.getMetadata(
                        List.of(relation.name(), operation, readsColumns),
                        () -> context.getCoordinator()
                                .queryRow(
                                        "SELECT shoal.can_lock_written_rows($1, $2, $3)",
                                        relation.oid(),
                                        operation,
                                        readsColumns)
                                .bool(0))) {
            throw ShoalException.refuse(
                    operation + " writes \"" + relation.name().name()
                            + "\" one row at a time, and the current role cannot read and lock the same rows",
                    "Grant SELECT and UPDATE on the table, with the same policies for every command.");
        }
    }

    /** PostgreSQL checks the privileges on a view before its INSTEAD OF triggers run. */
    void checkViewPrivilege(String operation) {
        String function = operation.equals("DELETE") ? "has_table_privilege" : "has_any_column_privilege";
        if (relation.isView()
                && !context.getCoordinator()
                        .queryRow(
                                "SELECT pg_catalog." + function + "($1::pg_catalog.oid, $2)", relation.oid(), operation)
                        .bool(0)) {
            throw ShoalException.of(
                    SqlState.INSUFFICIENT_PRIVILEGE,
                    "permission denied for view " + relation.name().name());
        }
    }
}
