package dev.shoal.catalog.function;

/** A reason why code might behave differently on a worker than on the coordinator, or might change the session. */
public enum SideEffect {
    /** It reads the transaction's time, which each worker takes from its own clock. */
    CLOCK,
    /** It executes SQL that it builds as text. */
    DYNAMIC_SQL,
    /** It uses a relation, a sequence, session state, an OID or a function that only the coordinator has. */
    COORDINATOR,
    /** It writes to a reference table. */
    REFERENCE_WRITE,
    /** It may run DDL. */
    SCHEMA_CHANGE,
    /** That DDL may concern roles. */
    ROLE_CHANGE,
    /** It calls an admin function, whose name it may leave unqualified. */
    ADMIN_CALL,
    /** It may commit or roll back. */
    TRANSACTION_CONTROL,
    /** It may change a setting, take a session-level advisory lock, listen, prepare or create a temporary object. */
    SESSION_CHANGE,
    /** It may leave state in the server process that cannot be read back, such as a C library's variables. */
    PROCESS_STATE,
    /** It may set a custom setting whose name it computes. No catalog lists such a setting. */
    COMPUTED_SETTING_WRITE,
    /** It reads a setting whose name it computes. */
    COMPUTED_SETTING_READ,
    /** It reads a setting that each server configures for itself. */
    SERVER_SETTING_READ
}
