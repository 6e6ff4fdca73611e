package dev.shoal.router.executor.constraint;

import dev.shoal.catalog.constraint.GlobalForeignKey;
import dev.shoal.catalog.constraint.GlobalForeignKey.Action;
import dev.shoal.catalog.constraint.GlobalForeignKey.Side;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Enforces one foreign key for one round of captured changes. Entries are keys, not rows, so a key is in violation only if
 * a child row still has it and no parent row has it now. A writer of a child locks the parent row, and a writer of a parent
 * looks for children after it has locked that row, so one of two concurrent writers sees the other.
 */
final class ForeignKeyEnforcer {
    private static final char CHECK = 'C';
    private static final char VALIDATE = 'V';
    private static final char MIXED_NULLS = 'M';
    private static final char DELETE = 'D';
    private static final char UPDATE = 'U';

    /** One statement must cascade all changed keys, since the new key of one row may be the old key of another. */
    private static final int MAX_CASCADED_UPDATE_BYTES = 64 << 20;

    /** From this version on, RESTRICT has an SQLSTATE and a message of its own. */
    private static final int RESTRICT_VIOLATION_VERSION = 18;

    private final GlobalForeignKey foreignKey;
    private final CapturedChanges changes;
    private final ChangeCallbacks callbacks;
    private final Execution execution;
    private boolean modifiedRows;

    ForeignKeyEnforcer(
            GlobalForeignKey foreignKey, CapturedChanges changes, ChangeCallbacks callbacks, Execution execution) {
        this.callbacks = callbacks;
        this.foreignKey = foreignKey;
        this.changes = changes;
        this.execution = execution;
    }

    /** Applies CASCADE, SET NULL and SET DEFAULT, and returns whether any of them ran. */
    boolean applyActions() {
        applyAction(DELETE, foreignKey.onDelete(), false);
        applyAction(UPDATE, foreignKey.onUpdate(), foreignKey.onUpdate() == Action.CASCADE);
        return modifiedRows;
    }

    private void applyAction(char operation, Action action, boolean inOneStatement) {
        ForeignKeyProbes probes = new ForeignKeyProbes(foreignKey, operation, false, execution);
        boolean[] applied = {false};
        Consumer<List<ChangeEntry>> apply = batch -> {
            if (inOneStatement && applied[0]) {
                throw ShoalException.refuse(
                        "one statement changes more than " + (MAX_CASCADED_UPDATE_BYTES >> 20)
                                + " MB of the keys that foreign key \"" + foreignKey.name()
                                + "\" cascades across shards",
                        "Update fewer rows in each statement.");
            }
            execution.statement().getPostponedForeignKeys().expectLaterWork();
            probes.applyAction(batch, operation == UPDATE || action != Action.CASCADE, callbacks);
            applied[0] = true;
            if (execution.transaction().mode().keepsSnapshot()
                    && !probes.findReferencedConcurrently(batch).isEmpty()) {
                throw ShoalException.of(
                        SqlState.SERIALIZATION_FAILURE, "could not serialize access due to concurrent update");
            }
        };
        if (action.modifiesRows()) {
            int maxBatchBytes = inOneStatement ? MAX_CASCADED_UPDATE_BYTES : CapturedChanges.BATCH_BYTES;
            changes.forEachBatch(foreignKey.consumer(), operation, maxBatchBytes, apply);
            modifiedRows |= applied[0];
        }
    }

    /** Raises the first violation. */
    void check() {
        checkRemovedKeys(DELETE, foreignKey.onDelete());
        checkRemovedKeys(UPDATE, foreignKey.onUpdate());
        checkMixedNulls();
        checkReferencingKeys(CHECK);
        checkReferencingKeys(VALIDATE);
    }

    /** SET DEFAULT is checked too, since the default may be the removed key. */
    private void checkRemovedKeys(char operation, Action action) {
        if (action == Action.CASCADE || action == Action.SET_NULL) {
            return;
        }
        ForeignKeyProbes probes = new ForeignKeyProbes(foreignKey, operation, false, execution);
        changes.forEachBatch(foreignKey.consumer(), operation, batch -> {
            List<ChangeEntry> referenced = probes.findReferenced(batch);
            if (referenced.isEmpty()
                    || !callbacks.postponeCheck(later -> new ForeignKeyEnforcer(foreignKey, changes, callbacks, later)
                            .recheckRemoved(operation, action, referenced))) {
                requireUnreferenced(referenced, probes, action);
            }
            if (execution.transaction().mode().keepsSnapshot() && action != Action.SET_DEFAULT) {
                requireUnreferenced(probes.findReferencedConcurrently(batch), probes, action);
            }
        });
    }

    private void recheckRemoved(char operation, Action action, List<ChangeEntry> entries) {
        ForeignKeyProbes probes = new ForeignKeyProbes(foreignKey, operation, false, execution);
        requireUnreferenced(probes.findReferenced(entries), probes, action);
    }

    private void requireUnreferenced(List<ChangeEntry> referenced, ForeignKeyProbes probes, Action action) {
        List<ChangeEntry> violations = action == Action.RESTRICT ? referenced : probes.lockParents(referenced);
        if (!violations.isEmpty()) {
            throw reportRemovedKey(violations.getFirst(), action);
        }
    }

    private void checkMixedNulls() {
        ForeignKeyProbes probes = new ForeignKeyProbes(foreignKey, MIXED_NULLS, true, execution);
        changes.forEachBatch(foreignKey.consumer(), MIXED_NULLS, batch -> {
            if (!probes.findReferenced(batch.subList(0, 1)).isEmpty()) {
                throw reportChildRow("MATCH FULL does not allow mixing of null and nonnull key values.");
            }
        });
    }

    private void checkReferencingKeys(char operation) {
        ForeignKeyProbes probes = new ForeignKeyProbes(foreignKey, operation, true, execution);
        changes.forEachBatch(foreignKey.consumer(), operation, batch -> {
            List<ChangeEntry> violations = probes.findReferenced(probes.lockParents(batch));
            if (!violations.isEmpty()
                    && !callbacks.postponeCheck(later -> new ForeignKeyEnforcer(foreignKey, changes, callbacks, later)
                            .recheck(operation, violations))) {
                throw reportMissingParent(violations.getFirst());
            }
        });
    }

    private void recheck(char operation, List<ChangeEntry> entries) {
        ForeignKeyProbes probes = new ForeignKeyProbes(foreignKey, operation, true, execution);
        List<ChangeEntry> violations = probes.findReferenced(probes.lockParents(entries));
        if (!violations.isEmpty()) {
            throw reportMissingParent(violations.getFirst());
        }
    }

    private ShoalException reportMissingParent(ChangeEntry entry) {
        return reportChildRow("Key" + describeKey(foreignKey.child(), entry) + " is not present in table \""
                + foreignKey.parent().name() + "\".");
    }

    private ShoalException reportChildRow(String detail) {
        return report(
                SqlState.FOREIGN_KEY_VIOLATION,
                "insert or update on table \"" + foreignKey.child().name() + "\" violates foreign key constraint \""
                        + foreignKey.name() + "\"",
                detail);
    }

    private ShoalException reportRemovedKey(ChangeEntry entry, Action action) {
        boolean restricted = action == Action.RESTRICT
                && execution.coordinator().join(AccessMode.READ).majorVersion() >= RESTRICT_VIOLATION_VERSION;
        String child = foreignKey.child().name();
        return report(
                restricted ? SqlState.RESTRICT_VIOLATION : SqlState.FOREIGN_KEY_VIOLATION,
                "update or delete on table \"" + foreignKey.parent().name() + "\" violates "
                        + (restricted ? "RESTRICT setting of " : "") + "foreign key constraint \"" + foreignKey.name()
                        + "\" on table \"" + child + "\"",
                "Key" + describeKey(foreignKey.parent(), entry) + " is " + (restricted ? "" : "still ")
                        + "referenced from table \"" + child + "\".");
    }

    private ShoalException report(SqlState sqlState, String message, String detail) {
        return ShoalException.of(sqlState, message)
                .with(ShoalException.DETAIL, detail)
                .with(ShoalException.SCHEMA, foreignKey.child().schema())
                .with(ShoalException.TABLE, foreignKey.child().name())
                .with(ShoalException.CONSTRAINT, foreignKey.name());
    }

    /** Returns the columns and values with a leading space, or nothing if the role may not read them. */
    private String describeKey(Side side, ChangeEntry entry) {
        @Nullable
        String key = execution
                .coordinator()
                .join(AccessMode.READ)
                .queryRow(
                        "SELECT shoal.describe_key($1, $2, $3)",
                        side.oid(),
                        side.columnNumbers(),
                        "\\x" + HexFormat.of().formatHex(entry.payload()))
                .nullable(0);
        return key == null ? "" : " " + key;
    }
}
