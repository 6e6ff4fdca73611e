package dev.shoal.router.planner.dml;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Relation;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.router.planner.operator.Values;
import dev.shoal.router.planner.property.PropertyDeriver;
import dev.shoal.sql.Quote;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Builds the expressions that the plans of writes add to the user's own. */
final class WriteExpressions {
    static final Scalar MERGE_ACTION = Scalars.createCall("merge_action");

    private static final int INTERVAL = 1186;

    private WriteExpressions() {}

    static Scalar createAnd(List<Scalar> conjuncts) {
        if (conjuncts.size() <= 1) {
            return conjuncts.isEmpty() ? Scalars.TRUE : conjuncts.getFirst();
        }
        List<String> text = new ArrayList<>(Collections.nCopies(conjuncts.size() + 1, " AND "));
        text.set(0, "");
        text.set(conjuncts.size(), "");
        return new Scalar.Compound(Scalar.Form.AND, "and", text, conjuncts, Scalar.Traits.NONE);
    }

    static Scalar createCase(Scalar condition, Scalar result, Scalar otherwise) {
        return Scalars.create(
                Scalar.Form.CASE, "", "CASE WHEN ", condition, " THEN ", result, " ELSE ", otherwise, " END");
    }

    /** An expression that makes the router undo the statement and run it again. */
    static Scalar createRetry(Relation table) {
        return Scalars.create(
                Scalar.Form.CALL,
                "",
                "shoal.raise_concurrent_change(" + Quote.literal(table.name().name()) + ")");
    }

    /** A condition that raises 0A000. */
    static Scalar createRefusal(String cause, String hint) {
        return Scalars.concat("shoal.refuse(" + Quote.literal(cause) + ", " + Quote.literal(hint) + ") IS NULL");
    }

    /** The hash of a value of the key's base type, as the distribution column of {@code table} would store it. */
    static Scalar createStoredHash(Scalar value, DistributedTable table) {
        return createHash(Scalars.createCast(value, table.key().type()), table);
    }

    /** The hash of a value of the distribution column of {@code table}. */
    static Scalar createHash(Scalar key, DistributedTable table) {
        return Scalars.applyTextFunction(table.keyHash()::sql, key);
    }

    /**
     * Converts a value for a destination ahead of the assignment. It leaves out domains and modifiers, since an explicit
     * cast would truncate what the assignment must reject.
     */
    static Scalar convertForAssignment(Scalar value, BoundWrite.Destination destination, WriteContext context) {
        if (value instanceof Scalar.Constant constant && constant.isUntyped()) {
            return Scalars.createCast(value, getLiteralType(destination, context));
        }
        return destination.indirection() == null
                        && value instanceof Scalar.ColumnRef reference
                        && reference
                                .column()
                                .getDeclaration()
                                .filter(column ->
                                        column.typeOid() == destination.column().baseTypeOid())
                                .isPresent()
                ? value
                : Scalars.createCast(value, getBaseType(destination, context));
    }

    /** The type in which an untyped literal is read. The input of an interval depends on its column's fields. */
    static String getLiteralType(BoundWrite.Destination destination, WriteContext context) {
        Column column = destination.column();
        return destination.indirection() == null && column.baseTypeOid() == INTERVAL && column.typeModifier() >= 0
                ? column.type()
                : getBaseType(destination, context);
    }

    static String getBaseType(BoundWrite.Destination destination, WriteContext context) {
        Scalar indirection = destination.indirection();
        if (indirection == null) {
            return destination.column().baseType();
        }
        Scalar part = Scalars.create(
                Scalar.Form.ACCESS,
                "",
                "(NULL::" + destination.column().type() + ")",
                indirection.mapOperands(subscript -> Scalars.NULL));
        return context.queries()
                .getFields(WriteContext.project(Values.createSingleRow(), List.of(part)))
                .getFirst()
                .column()
                .baseType();
    }

    static boolean isMergeAction(Scalar node) {
        return node instanceof Scalar.Compound call
                && call.is(Scalar.Form.CALL, "merge_action")
                && call.operands().isEmpty();
    }

    /** Whether the node that stores {@code target} can evaluate {@code expression} without reading any table. */
    static boolean isComputableAt(TableInstance target, Scalar expression) {
        return !Scalars.hasSubquery(expression)
                && (target.getDistributedTable().isEmpty() || PropertyDeriver.isShippable(expression));
    }
}
