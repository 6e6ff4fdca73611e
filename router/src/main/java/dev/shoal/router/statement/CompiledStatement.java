package dev.shoal.router.statement;

import dev.shoal.router.executor.handler.StatementHandler;
import dev.shoal.router.plan.Plan;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.sql.ast.statement.ParsedStatement;
import dev.shoal.sql.lexer.Statement;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A statement as analyzed under one catalog and one set of settings. Once it has a plan, sessions share it. */
public final class CompiledStatement {
    /** The lifetime of a plan that depends on table sizes. Tables grow little in it, and planning once in it is cheap. */
    private static final long SIZE_DEPENDENT_PLAN_TTL_NANOS = TimeUnit.SECONDS.toNanos(1);

    public final Statement statement;
    public final ParsedStatement parsed;
    public final StatementType type;
    public final StatementProperties properties;

    /** The key of a PLANNED statement in the plan cache. */
    public final PlanCache.@Nullable Key key;

    /** Replaces or wraps the default execution. */
    public final @Nullable StatementHandler handler;

    public @Nullable StatementDescription description;

    private volatile @Nullable CachedPlan cachedPlan;

    public volatile @Nullable NestedTypeOidMapper nestedTypes;

    private record CachedPlan(Plan plan, long createdNanos) {}

    public CompiledStatement(
            Statement statement,
            ParsedStatement parsed,
            StatementType type,
            StatementProperties properties,
            PlanCache.@Nullable Key key,
            @Nullable StatementHandler handler) {
        this.statement = statement;
        this.parsed = parsed;
        this.type = type;
        this.properties = properties;
        this.handler = handler;
        this.key = key;
    }

    /** Null until it has a plan, and once that is out of date. */
    public @Nullable Plan getValidPlan() {
        CachedPlan last = cachedPlan;
        return last == null
                        || (last.plan.reuse() == Plan.Reuse.BRIEFLY
                                && System.nanoTime() - last.createdNanos > SIZE_DEPENDENT_PLAN_TTL_NANOS)
                ? null
                : last.plan;
    }

    /** Returns the plan that was made last, even if it is out of date. */
    public @Nullable Plan getLatestPlan() {
        CachedPlan last = cachedPlan;
        return last == null ? null : last.plan;
    }

    /** Returns whether this is the statement's first plan. */
    public boolean setPlan(Plan plan) {
        boolean first = cachedPlan == null;
        cachedPlan = new CachedPlan(plan, System.nanoTime());
        return first;
    }
}
