package dev.shoal.router.planner.operator;

import java.util.List;
import java.util.function.UnaryOperator;

/** A node of the operator tree. It is correlated if it reads a column that none of its inputs produces. */
public sealed interface Operator
        permits Operator.Unary, Scan, IntermediateScan, CteScan, FunctionScan, Values, Join, SetOperation, With {
    List<ColumnId> outputs();

    default List<Operator> inputs() {
        return List.of();
    }

    /** The expressions of this node itself. */
    default List<Scalar> expressions() {
        return List.of();
    }

    /** Returns this node with its direct parts replaced. Inputs are mapped in the order of {@link #inputs}. */
    Operator map(Mapper mapper);

    default Operator mapInputs(UnaryOperator<Operator> mapping) {
        return map(new Mapper() {
            @Override
            public Operator mapInput(Operator input) {
                return mapping.apply(input);
            }
        });
    }

    default Operator mapExpressions(UnaryOperator<Scalar> mapping) {
        return map(new Mapper() {
            @Override
            public Scalar mapScalar(Scalar expression) {
                return mapping.apply(expression);
            }
        });
    }

    /** An operator with one input, whose columns it passes on unless it says otherwise. */
    sealed interface Unary extends Operator
            permits Filter, Project, Aggregate, Window, Distinct, Sort, Limit, LockRows, Exchange, Modify {
        Operator input();

        @Override
        default List<Operator> inputs() {
            return List.of(input());
        }

        @Override
        default List<ColumnId> outputs() {
            return input().outputs();
        }

        default Operator withInput(Operator newInput) {
            return mapInputs(input -> newInput);
        }
    }
}
