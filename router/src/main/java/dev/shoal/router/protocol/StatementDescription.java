package dev.shoal.router.protocol;

import java.util.List;

/** The response to a Describe of a statement. A statement without a result differs from one with rows of no columns. */
public record StatementDescription(List<Integer> parameterTypes, List<Field> fields, boolean returnsRows) {
    public static final StatementDescription NOTHING = new StatementDescription(List.of(), List.of(), false);

    /** One column of a RowDescription. */
    public record Field(String name, int table, short column, int type, short size, int modifier) {}

    /** Whether a type was created by a user or an extension, and so has another OID on each node. */
    public static boolean isUserType(int oid) {
        return Integer.compareUnsigned(oid, 16384) >= 0;
    }

    public StatementDescription withoutParameters() {
        return new StatementDescription(List.of(), fields, returnsRows);
    }

    public int[] parameterOids() {
        return parameterTypes.stream().mapToInt(Integer::intValue).toArray();
    }

    /** Whether a client that knows one of the two can read the rows of the other. */
    public boolean hasSameRows(StatementDescription other) {
        if (fields.equals(other.fields)) {
            return true;
        }
        if (fields.size() != other.fields.size()) {
            return false;
        }
        for (int i = 0; i < fields.size(); i++) {
            Field mine = fields.get(i);
            Field theirs = other.fields.get(i);
            if (mine.type != theirs.type || mine.modifier != theirs.modifier || !mine.name.equals(theirs.name)) {
                return false;
            }
        }
        return true;
    }
}
