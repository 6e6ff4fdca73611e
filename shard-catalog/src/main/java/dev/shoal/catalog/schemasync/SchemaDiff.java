package dev.shoal.catalog.schemasync;

import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.function.FunctionCatalog;
import dev.shoal.catalog.loader.FunctionLoader;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The objects that one statement has changed on the coordinator, before and after it. */
final class SchemaDiff {
    private final SchemaSnapshot before;
    private final SchemaSnapshot after;
    private final DdlHints hints;
    private final Set<Long> rewrittenTables;
    private final Map<String, String> passwords;
    private final SqlConnection coordinator;
    private final Lock coordinatorLock = new ReentrantLock();
    private @Nullable FunctionCatalog functions;

    /**
     * @param rewrittenTables the OIDs of the tables that this transaction has rewritten
     * @param passwords to be set, by role, as SQL
     */
    SchemaDiff(
            SchemaSnapshot before,
            SchemaSnapshot after,
            DdlHints hints,
            Set<Long> rewrittenTables,
            Map<String, String> passwords,
            SqlConnection coordinator) {
        this.before = before;
        this.after = after;
        this.hints = hints;
        this.rewrittenTables = rewrittenTables;
        this.passwords = passwords;
        this.coordinator = coordinator;
    }

    SchemaSnapshot before() {
        return before;
    }

    SchemaSnapshot after() {
        return after;
    }

    DdlHints hints() {
        return hints;
    }

    Map<String, String> getPasswords() {
        return passwords;
    }

    /** Whether a table has another file than before: by a rewrite, a TRUNCATE, or a VACUUM FULL since its last DDL. */
    boolean hasNewStorage(TableDefinition table) {
        TableDefinition old = before.tablesByOid().get(table.oid());
        return old != null && old.storage() != table.storage();
    }

    boolean isRewritten(TableDefinition table) {
        return hasNewStorage(table) && rewrittenTables.contains(table.oid());
    }

    /** For the statement's own thread, while no script runs. */
    SqlConnection coordinator() {
        return coordinator;
    }

    /** For the scripts of the workers, which run at once and share the connection. */
    void withCoordinator(Consumer<SqlConnection> work) {
        coordinatorLock.lock();
        try {
            work.accept(coordinator);
        } finally {
            coordinatorLock.unlock();
        }
    }

    FunctionCatalog functions() {
        if (functions == null) {
            functions = FunctionLoader.load(coordinator);
        }
        return functions;
    }
}
