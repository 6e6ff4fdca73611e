package dev.shoal.router.runtime;

import dev.shoal.catalog.Node;
import dev.shoal.router.transaction.Participants;
import dev.shoal.sql.ShoalException;

/** The operations on a session that are safe from any thread. */
public interface SessionHandle {
    /** Cancels the running statement with {@code error}. */
    void cancel(ShoalException error);

    /** Cancels the running statement, and terminates the session at its next message or poll. */
    void end(ShoalException error);

    /** Whether the session has exclusive use of the coordinator connection with process id {@code pid}. */
    boolean holds(Node coordinator, int pid);

    Participants participants();
}
