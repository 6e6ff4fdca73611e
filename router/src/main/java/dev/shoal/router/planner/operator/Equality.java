package dev.shoal.router.planner.operator;

import java.util.ArrayList;
import java.util.List;

/** Two columns that a condition requires to be equal, and whose equal values have equal hashes. */
public record Equality(ColumnId left, ColumnId right) {
    /** Returns the equalities that some conjuncts require, each in both directions. */
    public static List<Equality> findAll(List<Scalar> conjuncts) {
        List<Equality> equalities = new ArrayList<>();
        for (Scalar conjunct : conjuncts) {
            if (conjunct instanceof Scalar.Compound equals
                    && equals.is(Scalar.Form.OPERATOR, "=")
                    && equals.operands().size() == 2) {
                List<Scalar> leftFields = Scalars.getFields(equals.operands().getFirst());
                List<Scalar> rightFields = Scalars.getFields(equals.operands().getLast());
                for (int i = 0; i < leftFields.size() && leftFields.size() == rightFields.size(); i++) {
                    ColumnId left = Scalars.getHashedColumn(leftFields.get(i));
                    ColumnId right = Scalars.getHashedColumn(rightFields.get(i));
                    if (left != null && right != null && left.hashesLike(right)) {
                        equalities.add(new Equality(left, right));
                        equalities.add(new Equality(right, left));
                    }
                }
            }
        }
        return equalities;
    }

    public Scalar toScalar() {
        return Scalars.createEquality(left.toScalar(), right.toScalar());
    }
}
