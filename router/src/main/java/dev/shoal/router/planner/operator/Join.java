package dev.shoal.router.planner.operator;

import java.util.List;
import java.util.Set;

/** Joins two inputs. It is lateral if {@code right} reads columns of {@code left}. */
public record Join(Kind kind, Operator left, Operator right, List<Scalar> conjuncts) implements Operator {
    /** A right join is a left join with its inputs exchanged. */
    public enum Kind {
        INNER,
        LEFT,
        FULL;

        /** Whether left rows without a match are preserved, which makes the right columns nullable. */
        public boolean preservesLeft() {
            return this != INNER;
        }

        public boolean preservesRight() {
            return this == FULL;
        }
    }

    public boolean isLateral() {
        Set<ColumnId> free = Operators.getFreeColumns(right);
        return !free.isEmpty() && left.outputs().stream().anyMatch(free::contains);
    }

    @Override
    public List<ColumnId> outputs() {
        return Operators.concat(left.outputs(), right.outputs());
    }

    @Override
    public List<Operator> inputs() {
        return List.of(left, right);
    }

    @Override
    public List<Scalar> expressions() {
        return conjuncts;
    }

    @Override
    public Operator map(Mapper mapper) {
        return new Join(kind, mapper.mapInput(left), mapper.mapInput(right), mapper.mapScalars(conjuncts));
    }
}
