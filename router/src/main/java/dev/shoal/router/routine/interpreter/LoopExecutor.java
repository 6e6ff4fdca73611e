package dev.shoal.router.routine.interpreter;

import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.ResultRows;
import dev.shoal.router.routine.runtime.TextFormat;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.plpgsql.PlStatement;
import dev.shoal.sql.plpgsql.SqlFragment;
import dev.shoal.sql.plpgsql.Variable;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Executes one loop. */
final class LoopExecutor {
    private final PlStatement.Loop loop;
    private final Frame frame;
    private final SqlEvaluator evaluator;
    private final VariableAssigner assigner;
    private final SqlStatements sqlStatements;
    private final Supplier<@Nullable Jump> body;
    private boolean hasIterated;

    /** @param body executes the loop's statements once */
    LoopExecutor(
            PlStatement.Loop loop,
            Frame frame,
            SqlEvaluator evaluator,
            VariableAssigner assigner,
            SqlStatements sqlStatements,
            Supplier<@Nullable Jump> body) {
        this.loop = loop;
        this.frame = frame;
        this.evaluator = evaluator;
        this.assigner = assigner;
        this.sqlStatements = sqlStatements;
        this.body = body;
    }

    /** Returns a jump that leaves this loop and goes on. */
    @Nullable
    Jump execute() {
        Jump jump =
                switch (loop.iteration()) {
                    case PlStatement.While(SqlFragment condition) ->
                        repeat(() -> condition == null || evaluator.isTrue(condition));
                    case PlStatement.IntegerRange range -> iterateRange(range);
                    case PlStatement.QueryRows rows -> iterateRows(rows);
                    case PlStatement.ArrayElements elements -> iterateArray(elements);
                };
        if (!(loop.iteration() instanceof PlStatement.While)) {
            frame.setFound(hasIterated);
        }
        return jump;
    }

    private @Nullable Jump repeat(BooleanSupplier advance) {
        while (advance.getAsBoolean()) {
            hasIterated = true;
            frame.context.getRunner().checkCancelled();
            Jump jump = body.get();
            if (jump != null && !jump.targetsLoop(loop.label())) {
                return jump;
            } else if (jump != null && jump.kind() == Jump.Kind.EXIT) {
                break;
            }
        }
        return null;
    }

    private @Nullable Jump iterateRange(PlStatement.IntegerRange range) {
        long first = evaluateBound(range.from(), "lower bound");
        long last = evaluateBound(range.to(), "upper bound");
        long step = range.step() == null ? 1 : evaluateBound(range.step(), "BY value");
        if (step <= 0) {
            throw ShoalException.of(SqlState.INVALID_PARAMETER_VALUE, "BY value of FOR loop must be greater than zero");
        }
        AtomicLong next = new AtomicLong(first);
        return repeat(() -> {
            long counter = next.getAndAdd(range.reverse() ? -step : step);
            frame.declare(range.counter().slot(), DataType.INT4, new Value(DataType.INT4, Long.toString(counter)));
            return range.reverse() ? counter >= last : counter <= last;
        });
    }

    private long evaluateBound(SqlFragment bound, String description) {
        String text = evaluator.evaluate(bound, DataType.INT4).text();
        if (text == null) {
            throw ShoalException.of(SqlState.NULL_VALUE_NOT_ALLOWED, description + " of FOR loop cannot be null");
        }
        return Long.parseLong(text);
    }

    private @Nullable Jump iterateRows(PlStatement.QueryRows iteration) {
        List<PlStatement.Target> targets = iteration.targets();
        if (iteration.query() instanceof PlStatement.CursorQuery query) {
            PlStatement.Target record = targets.getFirst();
            assigner.initialize(record.namespace().findVariable(record.names()).orElseThrow());
            if (usesCursor(loop)) {
                return iterateCursor(query, targets);
            }
        } else {
            sqlStatements.allocatePortalNumber();
        }
        try (ResultRows rows = sqlStatements.runQuery(iteration.query())) {
            return repeat(() -> {
                List<Value> row = rows.readRow();
                if (row != null || !hasIterated) {
                    assigner.assignRow(targets, rows, row);
                }
                return row != null;
            });
        }
    }

    /** Whether a statement may depend on a cursor's position. Otherwise the loop reads spooled rows, with no round trip each. */
    private boolean usesCursor(PlStatement statement) {
        return switch (statement) {
            case PlStatement.Fetch fetch -> true;
            case PlStatement.Close close -> true;
            case PlStatement.Execute execute ->
                !(execute.query() instanceof PlStatement.StaticQuery query)
                        || evaluator.getOutline(query.sql().text()).findOutermost("current") >= 0;
            default -> statement.getChildren().stream().anyMatch(this::usesCursor);
        };
    }

    private @Nullable Jump iterateCursor(PlStatement.CursorQuery query, List<PlStatement.Target> targets) {
        Variable cursor = query.cursor();
        Value name = frame.getValue(cursor.slot());
        sqlStatements.openCursor(cursor, Objects.requireNonNull(cursor.cursor()).scrollOption(), query);
        PlStatement.Fetch fetch = new PlStatement.Fetch(loop.line(), cursor, "NEXT", null, targets);
        Jump jump = repeat(() -> sqlStatements.executeFetch(fetch));
        sqlStatements.closeCursor(cursor);
        frame.setValue(cursor.slot(), name);
        return jump;
    }

    private @Nullable Jump iterateArray(PlStatement.ArrayElements iteration) {
        Value array = evaluator.evaluate(iteration.array());
        String text = array.text();
        int sliceDimensions = iteration.sliceDimensions();
        if (text == null) {
            throw ShoalException.of(SqlState.NULL_VALUE_NOT_ALLOWED, "FOREACH expression must not be null");
        }
        boolean isRecordArray = array.type().oid() == DataType.RECORD.arrayOid();
        if (!array.type().isArray() && !isRecordArray) {
            throw ShoalException.of(
                    SqlState.DATATYPE_MISMATCH,
                    "FOREACH expression must yield an array, not type "
                            + array.type().sql());
        }
        if (sliceDimensions > TextFormat.countDimensions(text)) {
            throw ShoalException.of(
                    SqlState.ARRAY_ELEMENT_ERROR,
                    "slice dimension (" + sliceDimensions + ") is out of the valid range 0.."
                            + TextFormat.countDimensions(text));
        }
        List<PlStatement.Target> targets = iteration.targets();
        if (assigner.isArrayTarget(targets) != (sliceDimensions > 0)) {
            throw ShoalException.of(
                    SqlState.DATATYPE_MISMATCH,
                    sliceDimensions > 0
                            ? "FOREACH ... SLICE loop variable must be of an array type"
                            : "FOREACH loop variable must not be of an array type");
        }
        DataType elementType = isRecordArray
                ? DataType.RECORD
                : frame.context.getTypes().getType(array.type().elementOid());
        Iterator<@Nullable String> items = TextFormat.parseArray(text, elementType.delimiter(), sliceDimensions)
                .iterator();
        return repeat(() -> {
            if (!items.hasNext()) {
                return false;
            }
            Value item = new Value(sliceDimensions > 0 ? array.type() : elementType, items.next());
            if (targets.size() == 1) {
                assigner.assign(targets.getFirst(), item);
            } else if (item.type().isRow()) {
                assigner.assignRow(targets, item.type(), item.getFields());
            } else {
                throw ShoalException.of(
                        SqlState.DATATYPE_MISMATCH, "cannot assign non-composite value to a row variable");
            }
            return true;
        });
    }
}
