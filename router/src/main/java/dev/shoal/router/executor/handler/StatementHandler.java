package dev.shoal.router.executor.handler;

/** Executes a matched statement. Sessions may share an instance through the plan cache, so it must be immutable. */
@FunctionalInterface
public interface StatementHandler {
    /** Returns the command tag. */
    String execute(StatementInvocation invocation);

    /** Whether the handler finds a stale catalog by itself, so that the session need not ask the coordinator first. */
    default boolean verifiesCatalog() {
        return false;
    }
}
