package dev.shoal.router.executor;

import dev.shoal.catalog.QualifiedName;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.List;

/**
 * The shards' own foreign keys that a statement checks only once it has done all its work. A shard checks them after its
 * part, which is too early if rows are still to move or to cascade. The statement is then repeated with that key deferred.
 */
public final class PostponedForeignKeys {
    private final List<QualifiedName> names = new ArrayList<>(0);
    private boolean hasLaterWork;

    /** Records that work which may satisfy a foreign key follows a shard's part of the statement. */
    public void expectLaterWork() {
        hasLaterWork = true;
    }

    public boolean hasLaterWork() {
        return hasLaterWork;
    }

    /** Returns whether {@code error} is a server's own report of a foreign key violation. */
    public static boolean isViolation(ShoalException error) {
        return error.is(SqlState.FOREIGN_KEY_VIOLATION) && error.isRaisedBy("ri_ReportViolation");
    }

    /** Adds the foreign key that {@code violation} names, and returns false if it was postponed already. */
    public boolean add(ShoalException violation) {
        String schema = violation.field(ShoalException.SCHEMA);
        String name = violation.field(ShoalException.CONSTRAINT);
        return schema != null
                && name != null
                && !names.contains(new QualifiedName(schema, name))
                && names.add(new QualifiedName(schema, name));
    }

    public List<QualifiedName> getNames() {
        return names;
    }
}
