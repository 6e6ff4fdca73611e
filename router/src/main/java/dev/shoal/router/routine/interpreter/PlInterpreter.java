package dev.shoal.router.routine.interpreter;

import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.ResultRows;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.plpgsql.PlStatement;
import dev.shoal.sql.plpgsql.Program;
import dev.shoal.sql.plpgsql.Variable;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Executes one call of a PL/pgSQL body: blocks, handlers, conditionals and results here, and the rest by delegation. */
final class PlInterpreter {
    private final Frame frame;
    private final RoutineContext context;
    private final Signature signature;
    private final Consumer<Value> sink;
    private final SqlEvaluator evaluator;
    private final VariableAssigner assigner;
    private final SqlStatements sqlStatements;
    private final DiagnosticStatements diagnostics;
    private final ResultConverter results;
    private @Nullable PlStatement currentStatement;
    private @Nullable Variable initializedVariable;
    private @Nullable Value returnedValue;

    /** The last error to which this frame's line of context was added. */
    private @Nullable ShoalException annotatedError;

    /**
     * @param name the routine as an error context names it
     * @param outputSlots the variables that hold the output parameters
     */
    record Signature(String name, long oid, DataType resultType, boolean returnsSet, List<Integer> outputSlots) {}

    /** @param sink takes the result, or each result of a set-returning function */
    PlInterpreter(Frame frame, Signature signature, Consumer<Value> sink) {
        this.frame = frame;
        this.context = frame.context;
        this.signature = signature;
        this.sink = sink;
        this.evaluator = new SqlEvaluator(frame);
        this.assigner = new VariableAssigner(frame, evaluator);
        this.sqlStatements = new SqlStatements(frame, evaluator, assigner);
        this.diagnostics = new DiagnosticStatements(frame, evaluator, assigner, signature.oid);
        this.results = new ResultConverter(signature.resultType, context);
    }

    void execute(Program program) {
        context.getStack().runInFrame(this::formatContext, () -> {
            execute(program.block());
            try {
                if (!signature.returnsSet) {
                    sink.accept(getResult());
                }
                return program;
            } catch (ShoalException e) {
                throw ErrorConditions.addContext(e, "PL/pgSQL function " + signature.name);
            }
        });
    }

    private Value getResult() {
        if (!signature.outputSlots.isEmpty()) {
            return getOutputParameters();
        } else if (signature.resultType.oid() == DataType.VOID.oid()) {
            return new Value(DataType.VOID, "");
        } else if (returnedValue == null) {
            throw ShoalException.of(
                    SqlState.S_R_E_FUNCTION_EXECUTED_NO_RETURN_STATEMENT,
                    "control reached end of function without RETURN");
        }
        return results.convert(returnedValue, "returned record type does not match expected record type");
    }

    private Value getOutputParameters() {
        List<Value> outputs =
                signature.outputSlots.stream().map(frame::getValue).toList();
        DataType type = signature.resultType;
        return type.isRecord() && type.fields() != null ? Value.ofRow(type, outputs) : outputs.getFirst();
    }

    private @Nullable Jump execute(List<PlStatement> statements) {
        for (PlStatement statement : statements) {
            Jump jump = execute(statement);
            if (jump != null) {
                return jump;
            }
        }
        return null;
    }

    private @Nullable Jump execute(PlStatement statement) {
        PlStatement outerStatement = currentStatement;
        currentStatement = statement;
        try {
            context.getRunner().checkCancelled();
            return dispatch(statement);
        } catch (ShoalException e) {
            if (!e.equals(annotatedError)) {
                annotatedError = ErrorConditions.addContext(e, formatContext());
            }
            throw Objects.requireNonNull(annotatedError);
        } finally {
            currentStatement = outerStatement;
            initializedVariable = null;
            frame.runningSql = null;
        }
    }

    private @Nullable Jump dispatch(PlStatement statement) {
        switch (statement) {
            case PlStatement.Block block -> {
                return executeBlock(block);
            }
            case PlStatement.Conditional conditional -> {
                return executeConditional(conditional);
            }
            case PlStatement.Loop loop -> {
                return new LoopExecutor(loop, frame, evaluator, assigner, sqlStatements, () -> execute(loop.body()))
                        .execute();
            }
            case PlStatement.Exit exit -> {
                boolean jumps = exit.condition() == null || evaluator.isTrue(exit.condition());
                return jumps ? new Jump(exit.isContinue() ? Jump.Kind.CONTINUE : Jump.Kind.EXIT, exit.label()) : null;
            }
            case PlStatement.Return result -> {
                returnedValue = result.value() == null ? null : evaluator.evaluate(result.value());
                return Jump.RETURN;
            }
            case PlStatement.ReturnNext next ->
                sink.accept(
                        next.value() == null
                                ? getOutputParameters()
                                : results.convert(
                                        evaluator.evaluate(next.value()), "wrong record type supplied in RETURN NEXT"));
            case PlStatement.ReturnQuery query -> returnRows(query);
            case PlStatement.Assignment assignment ->
                assigner.assign(assignment.target(), assignment.indirection(), evaluator.evaluate(assignment.value()));
            case PlStatement.Raise raise -> executeRaise(raise);
            case PlStatement.Assert assertion -> diagnostics.executeAssert(assertion);
            case PlStatement.GetDiagnostics items -> diagnostics.executeGetDiagnostics(items);
            case PlStatement.Execute sql -> sqlStatements.execute(sql);
            case PlStatement.Perform perform -> sqlStatements.executePerform(perform);
            case PlStatement.Call call -> sqlStatements.executeCall(call);
            case PlStatement.Open open -> sqlStatements.openCursor(open.cursor(), open.scrollOption(), open.query());
            case PlStatement.Fetch fetch -> sqlStatements.executeFetch(fetch);
            case PlStatement.Close close -> sqlStatements.closeCursor(close.cursor());
            case PlStatement.EndTransaction end -> endTransaction(end);
        }
        return null;
    }

    /** An error that is raised again keeps its context. */
    private void executeRaise(PlStatement.Raise raise) {
        annotatedError = frame.handledError;
        diagnostics.executeRaise(raise);
    }

    private void endTransaction(PlStatement.EndTransaction end) {
        if (end.commit()) {
            context.getRunner().commit(end.chain());
        } else {
            context.getRunner().rollback(end.chain());
        }
        context.getStack().clearMetadata();
    }

    private void returnRows(PlStatement.ReturnQuery statement) {
        try (ResultRows rows = sqlStatements.runReturnedQuery(statement.query())) {
            DataType rowType = rows.getRowType();
            results.checkStructure(
                    rowType.getFields().stream().map(DataType.Field::type).toList(),
                    "structure of query does not match function result type");
            frame.rowCount = 0;
            for (List<Value> row = rows.readRow(); row != null; row = rows.readRow()) {
                context.getRunner().checkCancelled();
                sink.accept(results.convertRow(rowType, row));
                frame.rowCount++;
            }
            frame.setFound(frame.rowCount > 0);
        }
    }

    private @Nullable Jump executeBlock(PlStatement.Block block) {
        for (Variable variable : block.declarations()) {
            initializedVariable = variable;
            assigner.initialize(variable);
        }
        initializedVariable = null;
        Jump jump = block.handlers().isEmpty() ? execute(block.body()) : executeWithHandlers(block);
        return jump != null && jump.targetsBlock(block.label()) ? null : jump;
    }

    private @Nullable Jump executeWithHandlers(PlStatement.Block block) {
        ShoalException error;
        try {
            return context.getRunner()
                    .runInSubtransaction(() -> Optional.ofNullable(execute(block.body())))
                    .orElse(null);
        } catch (ShoalException e) {
            error = e;
        }
        if (!ErrorConditions.isCatchable(error)) {
            throw error;
        }
        context.getStack().clearMetadata();
        for (PlStatement.Handler handler : block.handlers()) {
            for (String condition : handler.conditions()) {
                if (ErrorConditions.matches(condition, error, context)) {
                    return executeHandler(block, handler, error);
                }
            }
        }
        throw error;
    }

    private @Nullable Jump executeHandler(PlStatement.Block block, PlStatement.Handler handler, ShoalException error) {
        frame.declare(
                block.errorVariables().getFirst().slot(),
                DataType.TEXT,
                Value.ofText(error.sqlState().code()));
        frame.declare(block.errorVariables().getLast().slot(), DataType.TEXT, Value.ofText(error.message()));
        ShoalException outerError = frame.handledError;
        frame.handledError = error;
        try {
            return execute(handler.body());
        } finally {
            frame.handledError = outerError;
        }
    }

    private @Nullable Jump executeConditional(PlStatement.Conditional conditional) {
        Variable operand = conditional.operand();
        if (operand != null) {
            Value value = evaluator.evaluate(Objects.requireNonNull(operand.defaultValue()));
            frame.declare(operand.slot(), value.type(), value);
        }
        for (PlStatement.Branch branch : conditional.branches()) {
            if (evaluator.isTrue(branch.condition())) {
                return execute(branch.body());
            }
        }
        if (conditional.otherwise() == null && conditional.isCase()) {
            throw ShoalException.of(SqlState.CASE_NOT_FOUND, "case not found")
                    .with(ShoalException.HINT, "CASE statement is missing ELSE part.");
        }
        return conditional.otherwise() == null ? null : execute(conditional.otherwise());
    }

    private String formatContext() {
        String function = "PL/pgSQL function " + signature.name;
        if (initializedVariable != null) {
            return function + " line " + initializedVariable.line()
                    + " during statement block local variable initialization";
        }
        String line = currentStatement == null
                ? function
                : function + " line " + currentStatement.line() + " at " + StatementNames.getName(currentStatement);
        return frame.runningSql == null ? line : "SQL statement \"" + frame.runningSql + "\"\n" + line;
    }
}
