package dev.shoal.router.routine.trigger;

import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.routine.runtime.Value;
import java.util.List;
import java.util.function.Consumer;

/** Runs the query that supplies the rows of a write which is executed one row at a time. */
@FunctionalInterface
public interface RowSource {
    void forEachRow(String query, List<ParameterValue> parameters, Consumer<List<Value>> action);
}
