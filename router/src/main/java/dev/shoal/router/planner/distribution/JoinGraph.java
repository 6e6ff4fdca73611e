package dev.shoal.router.planner.distribution;

import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** A tree of inner joins as its inputs and conjuncts. */
record JoinGraph(List<Operator> inputs, List<Scalar> conjuncts) {
    static JoinGraph flatten(Operator root) {
        JoinGraph graph = new JoinGraph(new ArrayList<>(), new ArrayList<>());
        graph.add(root);
        return graph;
    }

    static boolean isInnerJoin(Operator operator) {
        return operator instanceof Join join && join.kind() == Join.Kind.INNER;
    }

    private void add(Operator operator) {
        if (isInnerJoin(operator)) {
            operator.inputs().forEach(this::add);
            conjuncts.addAll(operator.expressions());
        } else {
            inputs.add(operator);
        }
    }

    /** Whether it has no cross product, which would be far larger than its inputs. */
    boolean isConnected() {
        List<Set<ColumnId>> edges =
                new ArrayList<>(conjuncts.stream().map(Scalars::getColumns).toList());
        inputs.forEach(
                input -> edges.add(new HashSet<>(Operators.concat(input.outputs(), Operators.getFreeColumns(input)))));
        Set<ColumnId> reached = new HashSet<>(inputs.getFirst().outputs());
        for (int size = -1; size != reached.size(); ) {
            size = reached.size();
            edges.stream().filter(edge -> !Collections.disjoint(edge, reached)).forEach(reached::addAll);
        }
        return inputs.size() == 1 || inputs.stream().noneMatch(input -> Collections.disjoint(input.outputs(), reached));
    }
}
