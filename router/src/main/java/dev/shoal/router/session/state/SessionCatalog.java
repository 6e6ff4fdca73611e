package dev.shoal.router.session.state;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Relation;
import dev.shoal.catalog.View;
import dev.shoal.router.executor.task.WorkerErrors;
import dev.shoal.router.statement.CatalogVersion;
import dev.shoal.router.statement.PlanCache;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.lexer.Statement;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Selects the catalog version and the plan cache that a session uses. */
public final class SessionCatalog {
    private final SessionState session;

    private CatalogVersion committed;

    /** The version that includes the open transaction's DDL; loaded on demand. */
    private @Nullable CatalogVersion uncommitted;

    /** The committed version at the time of a REPEATABLE READ transaction's snapshot. */
    private @Nullable CatalogVersion versionAtSnapshot;

    /** The plans of a pinned session, whose temporary tables may shadow other relations. */
    private @Nullable PlanCache privatePlanCache;

    private boolean changedInTransaction;
    private boolean relationDefinedInTransaction;

    SessionCatalog(SessionState session) {
        this.session = session;
        this.committed = session.router.catalogs().current();
    }

    /** Returns the catalog as the transaction sees it, its own DDL included. */
    public CatalogVersion getVersion() {
        if (!changedInTransaction) {
            return committed;
        }
        if (uncommitted == null) {
            uncommitted = CatalogVersion.load(session.getCoordinator(), false);
        }
        return uncommitted;
    }

    public CatalogVersion getCommittedVersion() {
        return committed;
    }

    /** Switches to the router's newest version, without a round trip. */
    public void adoptLatestVersion() {
        CatalogVersion latest = session.router.catalogs().current();
        if (!latest.equals(committed)) {
            committed = latest;
            uncommitted = null;
            privatePlanCache = null;
        }
    }

    /** Fetches the newest version from the coordinator, and returns whether it differs from the one in use. */
    public boolean refresh() {
        CatalogVersion previous = committed;
        session.router.catalogs().refresh(session.cluster);
        adoptLatestVersion();
        return !committed.equals(previous);
    }

    /** Like {@link #refresh}, for callers that tolerate a stale version because a worker's epoch check detects it. */
    public void refreshIgnoringErrors() {
        try {
            refresh();
        } catch (ShoalException e) {
            adoptLatestVersion();
        }
    }

    PlanCache getPlanCache() {
        if (!session.coordinatorLease.isPinned()) {
            return getVersion().planCache();
        }
        if (privatePlanCache == null) {
            privatePlanCache = new PlanCache();
        }
        return privatePlanCache;
    }

    public boolean isChangedInTransaction() {
        return changedInTransaction;
    }

    /** Records that the transaction has changed an object that plans depend on. */
    public void markChanged() {
        changedInTransaction = true;
        uncommitted = null;
        markRelationDefined();
    }

    /** Records that a relation, possibly a temporary one, was created or dropped. */
    public void markRelationDefined() {
        relationDefinedInTransaction = true;
        privatePlanCache = null;
    }

    void discardPrivatePlans() {
        privatePlanCache = null;
    }

    void discardUncommittedVersion() {
        uncommitted = null;
        if (relationDefinedInTransaction) {
            privatePlanCache = null;
        }
    }

    void endTransaction() {
        discardUncommittedVersion();
        changedInTransaction = false;
        relationDefinedInTransaction = false;
        versionAtSnapshot = null;
    }

    /** Returns the newest committed version, and records it as that of the transaction's snapshot. */
    public CatalogVersion refreshForSnapshot() {
        refresh();
        versionAtSnapshot = committed;
        return committed;
    }

    /** Fails if {@code statement} may read a shard that is newer than the transaction's snapshot, and so appears empty. */
    public void checkSnapshotCovers(Statement statement) {
        CatalogVersion snapshotVersion = versionAtSnapshot;
        if (snapshotVersion == null || snapshotVersion.equals(committed)) {
            return;
        }
        List<View> views = committed.snapshot().relations(View.class);
        boolean usesView = views.stream().anyMatch(view -> containsName(statement, view));
        for (Relation current : committed.snapshot().relations(Relation.class)) {
            Relation previous =
                    snapshotVersion.snapshot().relation(current.oid()).orElse(null);
            boolean unchanged = current instanceof DistributedTable table
                    ? previous instanceof DistributedTable old && old.groups().equals(table.groups())
                    : current instanceof View || (previous != null && previous.getClass() == current.getClass());
            if (!unchanged && (usesView || containsName(statement, current))) {
                throw WorkerErrors.staleCatalog().withReason(ShoalException.Reason.OTHER);
            }
        }
    }

    private static boolean containsName(Statement statement, Relation relation) {
        return statement.tokens().stream()
                .anyMatch(token -> token.value().equals(relation.name().name()));
    }
}
