package dev.shoal.router.ddl;

import dev.shoal.catalog.schemasync.DdlHints;
import dev.shoal.catalog.schemasync.SchemaChange;
import dev.shoal.router.executor.Execution;

/** Propagates the DDL that a trigger, a default or a view runs on the coordinator during a statement that shows none. */
public final class ImplicitDdl {
    private final Execution execution;
    private final SchemaChange change;

    private ImplicitDdl(Execution execution) {
        this.execution = execution;
        this.change = SchemaChange.begin(execution.nodes(), DdlHints.NONE);
    }

    /** Call it before the statement, which must not commit by itself, and {@link #finish} after. */
    public static ImplicitDdl begin(Execution execution) {
        return new ImplicitDdl(execution);
    }

    public void finish() {
        DdlExecutor.finish(execution, change);
    }

    /** Fires the coordinator's deferred triggers ahead of the commit, which would be too late for their DDL. */
    public static void runDeferredTriggers(Execution execution) {
        ImplicitDdl ddl = begin(execution);
        execution.nodes().coordinator().execute("SET CONSTRAINTS ALL IMMEDIATE");
        ddl.finish();
    }
}
