package dev.shoal.router.session.state;

import dev.shoal.router.statement.CompiledStatement;
import dev.shoal.router.statement.StatementProperties.Trait;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.ast.statement.CursorStatement;
import java.util.HashMap;
import java.util.Map;

/**
 * Tracks the cursors whose volatile routines the router has executed at DECLARE. PostgreSQL executes them at FETCH, where they see
 * the transaction's later writes, so a FETCH after such a write is refused.
 */
public final class EagerCursors {
    private record Cursor(boolean withHold, boolean outdated) {}

    private final Map<String, Cursor> cursors = new HashMap<>();

    /** Must be called after the DECLARE, so that the writes of the cursor's own routines do not count. */
    public void register(CursorStatement.Declare declare) {
        cursors.put(declare.name(), new Cursor(declare.withHold(), false));
    }

    public void beforeStatement(CompiledStatement compiled) {
        if (cursors.isEmpty()) {
            return;
        }
        if (compiled.parsed instanceof CursorStatement.Declare declare) {
            cursors.remove(declare.name());
        } else if (compiled.parsed instanceof CursorStatement.Fetch fetch) {
            checkNotOutdated(fetch.name());
        } else if (compiled.parsed instanceof CursorStatement.Close(String name)) {
            cursors.keySet().removeIf(other -> name == null || name.equals(other));
        } else if (compiled.properties.has(Trait.WRITES)) {
            cursors.replaceAll((name, cursor) -> new Cursor(cursor.withHold, true));
        }
    }

    private void checkNotOutdated(String name) {
        Cursor cursor = cursors.get(name);
        if (cursor != null && cursor.outdated) {
            throw ShoalException.refuse(
                    "cursor \"" + name
                            + "\" calls a volatile function that uses distributed tables, and the transaction has written since DECLARE",
                    "Declare the function STABLE, or fetch the rows before the write.");
        }
    }

    void endTransaction() {
        if (!cursors.isEmpty()) {
            cursors.values().removeIf(cursor -> !cursor.withHold || !cursor.outdated);
        }
    }
}
