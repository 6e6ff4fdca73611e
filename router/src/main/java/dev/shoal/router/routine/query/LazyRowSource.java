package dev.shoal.router.routine.query;

import dev.shoal.catalog.Row;
import dev.shoal.router.executor.nested.NestedResult;
import dev.shoal.router.protocol.CommandTag;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.ResultRows;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.router.routine.trigger.RowSource;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Evaluates the volatile calls in a query's select list for one row after the previous row has been written. */
record LazyRowSource(CallExecution write) implements RowSource {
    @Override
    public void forEachRow(String query, List<ParameterValue> parameters, Consumer<List<Value>> action) {
        RoutineContext context = write.context();
        CallingStatement statement = CallingStatement.analyze(context.tokenize(query), parameters, true, context);
        DataType rowType = context.getTypes().getRowType(statement.description());
        RowSink sink = (bytes, offset, length) -> {
            List<Row> row = new ArrayList<>(1);
            DataRows.collect(row, context.getCharset()).row(bytes, offset, length);
            action.accept(ResultRows.toValues(row.getFirst(), rowType));
        };
        CallExecution execution = new CallExecution(statement, parameters, write.invocation(), context);
        if (new OutputListPipeline(execution)
                .tryExecute(FormatCodes.TEXT, () -> sink)
                .isPresent()) {
            return;
        }
        try (NestedResult rows = context.execute(query, parameters, FormatCodes.TEXT)) {
            if (CommandTag.rows(rows.getCommandTag()) > 1) {
                write.statement().calls().stream()
                        .filter(write.statement()::seesStatementWrites)
                        .findFirst()
                        .ifPresent(call -> {
                            throw ReplayRestrictions.createVisibilityRefusal(call);
                        });
            }
            rows.readAllRows(sink);
        }
    }
}
