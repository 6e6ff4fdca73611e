package dev.shoal.router.executor.task;

/** What the {@link TaskScheduler} needs to know of the statement whose tasks it runs. */
public interface TaskContext {
    /** The catalog as this transaction sees it, its own DDL included. */
    LoadedCatalog catalog();

    /** Whether the transaction is this one statement, and commits when it ends. */
    boolean isWholeTransaction();

    /** Whether the statement only reads, on the coordinator too, and leaves nothing that outlives it. */
    boolean isPlainRead();

    /** Whether work on other nodes may follow the statement's own, and find that it must be repeated. */
    boolean mayCaptureChanges();

    /** How long each worker may lock rows before the next one starts. Locking in one order avoids deadlocks. */
    long headStartMillis();

    /** Whether the statement calls code that may leave session state on a worker's connection. */
    boolean mayChangeSession();

    /** Returns the session's value of a setting, by its lower-case name; empty where it has none. */
    String getSetting(String name);
}
