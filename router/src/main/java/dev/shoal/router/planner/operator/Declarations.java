package dev.shoal.router.planner.operator;

import dev.shoal.catalog.Column;
import org.jspecify.annotations.Nullable;

/** Creates the {@link Column} that describes the type of a column which belongs to no table. */
public final class Declarations {
    private Declarations() {}

    /** @param collation as SQL; null for the default. Any other is assumed to be nondeterministic */
    public static Column create(
            String name, String type, String baseType, int typeOid, Column.TypeKind kind, @Nullable String collation) {
        return new Column(
                name,
                type,
                baseType,
                typeOid,
                typeOid,
                -1,
                kind,
                collation,
                collation == null,
                null,
                true,
                Column.Identity.NONE,
                false,
                false);
    }
}
