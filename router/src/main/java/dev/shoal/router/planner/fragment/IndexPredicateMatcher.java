package dev.shoal.router.planner.fragment;

import dev.shoal.catalog.hash.HashFamily;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.router.planner.property.Restrictions;
import java.util.HashSet;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Proves that a table's relevant rows satisfy the predicate of a partial index, if that is a conjunction of NULL tests and
 * boolean columns. It prints the terms that the query implies as {@code pg_get_expr} would, so any other predicate matches nothing.
 */
final class IndexPredicateMatcher {
    private static final int BOOL = 16;
    private static final String AND = " AND ";
    private static final Pattern UNQUOTED_NAME = Pattern.compile("(?!(true|false)$)[a-z_][a-z0-9_]*");

    private final Set<String> impliedTerms = new HashSet<>();

    IndexPredicateMatcher(Operator root, Restrictions restrictions, TableInstance instance) {
        // Without a row that fails IS NULL, an outer join may return NULLs that pass it.
        boolean isNullable = Operators.findAll(root, Join.class).stream()
                .anyMatch(join -> (join.kind().preservesLeft() && readsTable(join.right(), instance))
                        || (join.kind().preservesRight() && readsTable(join.left(), instance)));
        for (ColumnId column : instance.getColumns()) {
            for (Scalar conjunct : restrictions.getConjuncts(column)) {
                if (!isNullable && isTest(conjunct, "is null", column)) {
                    addTerms(column, "(%s IS NULL)");
                } else if (isTest(conjunct, "is not null", column) || isEquality(conjunct, column)) {
                    addTerms(column, "(%s IS NOT NULL)");
                }
                if (column.getDeclaration().orElseThrow().baseTypeOid() == BOOL) {
                    addBooleanTerms(conjunct, column);
                }
            }
        }
    }

    boolean isImplied(String predicate) {
        return impliedTerms.contains(predicate)
                || (predicate.startsWith("(") && isConjunctionImplied(predicate.substring(1)));
    }

    /** @param terms the rest of a conjunction, with its closing parenthesis */
    private boolean isConjunctionImplied(String terms) {
        return impliedTerms.stream()
                .anyMatch(term -> terms.equals(term + ")")
                        || (terms.startsWith(term + AND)
                                && isConjunctionImplied(terms.substring(term.length() + AND.length()))));
    }

    private void addBooleanTerms(Scalar conjunct, ColumnId column) {
        if (isColumn(conjunct, column) || isComparedWith(conjunct, "true", column)) {
            addTerms(column, "%s", "(%s = true)", "(%s IS TRUE)");
        } else if (isComparedWith(conjunct, "false", column)
                || (conjunct instanceof Scalar.Compound negation
                        && negation.form() == Scalar.Form.NOT
                        && isColumn(negation.operands().getFirst(), column))) {
            addTerms(column, "(NOT %s)", "(%s = false)", "(%s IS FALSE)");
        }
    }

    /** PostgreSQL also quotes a name that is a key word, so both spellings are added. */
    private void addTerms(ColumnId column, String... formats) {
        String name = column.getName();
        for (String format : formats) {
            impliedTerms.add(format.formatted('"' + name.replace("\"", "\"\"") + '"'));
            if (UNQUOTED_NAME.matcher(name).matches()) {
                impliedTerms.add(format.formatted(name));
            }
        }
    }

    private static boolean isComparedWith(Scalar conjunct, String keyWord, ColumnId column) {
        return isTest(conjunct, "is " + keyWord, column)
                || (isEquality(conjunct, column)
                        && conjunct.operands()
                                .contains(new Scalar.Constant(Scalar.Constant.Kind.OTHER, keyWord, keyWord)));
    }

    /** Whether it is {@code column = value} for a built-in scalar type, whose equality is strict. */
    private static boolean isEquality(Scalar conjunct, ColumnId column) {
        int typeOid = column.getDeclaration().orElseThrow().baseTypeOid();
        return conjunct instanceof Scalar.Compound compound
                && compound.is(Scalar.Form.OPERATOR, "=")
                && !Scalars.mayTestForNull(compound)
                && (typeOid == BOOL || HashFamily.of(typeOid) != HashFamily.OTHER)
                && compound.operands().size() == 2
                && compound.operands().stream().anyMatch(operand -> isColumn(operand, column));
    }

    private static boolean isTest(Scalar conjunct, String test, ColumnId column) {
        return conjunct instanceof Scalar.Compound compound
                && compound.is(Scalar.Form.IS, test)
                && isColumn(compound.operands().getFirst(), column);
    }

    private static boolean isColumn(Scalar expression, ColumnId column) {
        return expression instanceof Scalar.ColumnRef reference && reference.column() == column;
    }

    private static boolean readsTable(Operator operator, TableInstance instance) {
        return Operators.findAll(operator, Scan.class).stream().anyMatch(scan -> scan.table() == instance);
    }
}
