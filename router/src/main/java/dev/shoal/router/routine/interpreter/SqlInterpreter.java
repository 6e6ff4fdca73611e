package dev.shoal.router.routine.interpreter;

import dev.shoal.router.routine.call.ResolvedCall;
import dev.shoal.router.routine.call.Routine;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.ResultRows;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.plpgsql.SqlFragment;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Executes one call of a routine in language SQL. */
final class SqlInterpreter {
    private final ResolvedCall call;
    private final RoutineContext context;
    private final Frame frame;
    private final SqlEvaluator evaluator;
    private int statementNumber;

    SqlInterpreter(ResolvedCall call, List<Value> arguments, RoutineContext context) {
        this.call = call;
        this.context = context;
        this.frame = new Frame(
                context, arguments.size(), "use_column", !call.routine().isVolatile(), TransitionTables.NONE);
        frame.inputCollation = call.collation();
        this.evaluator = new SqlEvaluator(frame);
        for (int i = 0; i < arguments.size(); i++) {
            frame.declare(i, call.getInputTypes().get(i), arguments.get(i));
        }
    }

    SqlEvaluator.Command bind(SqlFragment statement) {
        return evaluator.prepare(statement);
    }

    void execute(SqlBody body, Consumer<Value> sink) {
        boolean isVoid = call.resultType().oid() == DataType.VOID.oid();
        context.getStack().runInFrame(this::formatContext, () -> {
            try {
                for (SqlFragment statement : body.statements()) {
                    boolean givesResult = ++statementNumber == body.statements().size() && !isVoid;
                    SqlEvaluator.Command command = evaluator.prepare(statement);
                    boolean readsOneRow = givesResult && !call.routine().returnsSet();
                    try (ResultRows rows = evaluator.run(readsOneRow ? evaluator.limitRows(command, 1) : command)) {
                        if (givesResult) {
                            returnRows(rows, sink);
                        }
                    }
                }
                return body;
            } catch (ShoalException e) {
                throw ErrorConditions.addContext(e, formatContext());
            }
        });
        if (isVoid && !call.routine().returnsSet()) {
            sink.accept(Value.ofNull(DataType.VOID));
        }
    }

    private void returnRows(ResultRows rows, Consumer<Value> sink) {
        if (!rows.returnsRows()) {
            throw createMismatchError();
        }
        List<Value> row = rows.readRow();
        if (!call.routine().returnsSet()) {
            sink.accept(row == null ? Value.ofNull(call.resultType()) : convertRow(rows.getRowType(), row));
            return;
        }
        for (; row != null; row = rows.readRow()) {
            context.getRunner().checkCancelled();
            sink.accept(convertRow(rows.getRowType(), row));
        }
    }

    /** One column of a row type is the whole result, and is not its first field. */
    private Value convertRow(DataType rowType, List<Value> row) {
        DataType resultType = call.resultType();
        DataType firstType = row.isEmpty() ? DataType.UNKNOWN : row.getFirst().type();
        boolean isWholeResult = !resultType.isRow()
                || (row.size() == 1
                        && !call.routine().procedure()
                        && firstType.isRow()
                        && (firstType.isRecord()
                                || resultType.isRecord()
                                || firstType.baseOid() == resultType.baseOid()));
        if (!isWholeResult && resultType.fields() != null) {
            checkColumns(row, resultType.getFields());
        }
        return context.getCoercion().convert(isWholeResult ? row.getFirst() : Value.ofRow(rowType, row), resultType);
    }

    /** PostgreSQL could not check at creation the columns that a call's column definition list asks for. */
    private void checkColumns(List<Value> row, List<DataType.Field> fields) {
        boolean matches = row.size() == fields.size()
                && IntStream.range(0, row.size()).allMatch(i -> {
                    DataType target = fields.get(i).type();
                    return !call.resultType().isRecord()
                            || !call.routine()
                                    .findParameters(Routine.Parameter::isOutput)
                                    .isEmpty()
                            || target.category() == 'S'
                            || context.getTypes().hasAssignmentCast(row.get(i).type(), target);
                });
        if (!matches) {
            throw createMismatchError();
        }
    }

    private ShoalException createMismatchError() {
        return ShoalException.of(
                SqlState.INVALID_FUNCTION_DEFINITION,
                "return type mismatch in function declared to return "
                        + call.resultType().sql());
    }

    private String formatContext() {
        return "SQL function \"" + call.routine().name() + "\" statement " + statementNumber;
    }
}
