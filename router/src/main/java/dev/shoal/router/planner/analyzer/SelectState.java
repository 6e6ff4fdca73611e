package dev.shoal.router.planner.analyzer;

import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.property.PropertyDeriver;
import dev.shoal.sql.ast.query.Select;
import dev.shoal.sql.ast.query.WindowSpecification;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The aggregates and window functions of one SELECT block, collected while its expressions are analyzed. */
final class SelectState {
    private final Set<ColumnId> inputColumns;
    private final List<Select.NamedWindow> namedWindows;
    private final List<Assignment> aggregates = new ArrayList<>();
    private final List<Assignment> windowFunctions = new ArrayList<>();

    SelectState(Operator input, List<Select.NamedWindow> namedWindows) {
        this.inputColumns = new HashSet<>(input.outputs());
        this.namedWindows = namedWindows;
    }

    Set<ColumnId> getInputColumns() {
        return inputColumns;
    }

    List<Assignment> getAggregates() {
        return aggregates;
    }

    List<Assignment> getWindowFunctions() {
        return windowFunctions;
    }

    WindowSpecification getNamedWindow(String name) {
        return namedWindows.stream()
                .filter(window -> window.name().equals(name))
                .findFirst()
                .orElseThrow()
                .window();
    }

    Scalar addAggregate(String name, Scalar call) {
        return add(aggregates, name, call);
    }

    Scalar addWindowFunction(String name, Scalar call) {
        return add(windowFunctions, name, call);
    }

    /** Equal calls share a column unless they are volatile. */
    private static Scalar add(List<Assignment> calls, String name, Scalar call) {
        if (!new PropertyDeriver().isVolatile(call)) {
            for (Assignment known : calls) {
                if (known.expression().equals(call)) {
                    return known.column().toScalar();
                }
            }
        }
        calls.add(Assignment.create(name, call));
        return calls.getLast().column().toScalar();
    }
}
