package dev.shoal.router.session.state;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.Relation;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.loader.RelationResolver;
import dev.shoal.router.backend.Settings;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.metadata.PlanContext;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.sql.Quote;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Serves the planner's metadata requests on the session's own connections, so that its uncommitted work is seen. */
final class SessionPlanContext implements PlanContext {
    private final SessionState session;
    private final Map<List<String>, Optional<Relation>> relations = new HashMap<>();

    SessionPlanContext(SessionState session) {
        this.session = session;
    }

    @Override
    public CatalogSnapshot catalog() {
        return session.catalog.getVersion().snapshot();
    }

    @Override
    public Optional<Relation> relation(List<String> name) {
        return relations.computeIfAbsent(name, parts -> {
            String sql = parts.stream().map(Quote::identifier).collect(Collectors.joining("."));
            return session.catalog
                    .getPlanCache()
                    .resolveRelation(
                            session.compiler.createKey(sql, new int[0]),
                            () -> RelationResolver.resolve(coordinator(), catalog(), List.of(sql))
                                    .getFirst());
        });
    }

    @Override
    public StatementDescription describe(String sql, int[] parameterTypes) {
        return session.describe(sql, parameterTypes);
    }

    @Override
    public Metadata.TableSize getRecentSize(Relation relation, Supplier<Metadata.TableSize> measure) {
        return session.recentSizes.get(relation.oid(), measure);
    }

    @Override
    public SqlConnection coordinator() {
        return session.getCoordinator();
    }

    @Override
    public SqlConnection worker(Node node) {
        return session.transaction.getOrBegin().bare(node);
    }

    @Override
    public Optional<String> setting(String name) {
        if (name.equals("shoal.random_seeded")) {
            return Optional.of(session.untrackedSettings.isRandomSeeded() ? "on" : "off");
        }
        return Optional.ofNullable(session.settings.current().get(Settings.normalize(name)))
                .or(() -> Optional.ofNullable(coordinator()
                        .queryRow("SELECT pg_catalog.current_setting($1, true)", name)
                        .nullable(0)));
    }

    @Override
    public boolean standardConformingStrings() {
        return session.settings.standardConformingStrings();
    }

    @Override
    public String role() {
        Map<String, String> values = session.settings.current().values();
        String role = values.getOrDefault(Settings.ROLE, "none");
        return role.equals("none") ? values.getOrDefault(Settings.AUTHORIZATION, session.user) : role;
    }
}
