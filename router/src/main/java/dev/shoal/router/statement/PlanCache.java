package dev.shoal.router.statement;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.shoal.catalog.LocalTable;
import dev.shoal.catalog.Relation;
import dev.shoal.sql.lexer.Statement;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The plans made under one catalog version, bounded by the length of their SQL. */
public final class PlanCache {
    /** In characters of SQL. A plan takes a few hundred bytes for each. */
    private static final long MAX_WEIGHT = Runtime.getRuntime().maxMemory() >> 11;

    private static final int ENTRY_WEIGHT = 100;
    private static final int MAX_RELATION_COUNT = 10_000;

    /** @param settings the values of the settings that affect a statement's meaning or plan */
    @SuppressWarnings("ArrayRecordComponent") // Compared by content.
    public record Key(String user, String settings, String sql, int[] types) {
        @Override
        public boolean equals(Object other) {
            return other instanceof Key key
                    && sql.equals(key.sql)
                    && Arrays.equals(types, key.types)
                    && settings.equals(key.settings)
                    && user.equals(key.user);
        }

        @Override
        public int hashCode() {
            return sql.hashCode() * 31 + settings.hashCode();
        }
    }

    private final Cache<Key, CompiledStatement> statements = newBuilder()
            .maximumWeight(MAX_WEIGHT)
            .<Key, CompiledStatement>weigher((key, compiled) -> key.sql.length() + ENTRY_WEIGHT)
            .build();

    private final Cache<StatementFingerprint, AutoParameterizer> parameterizers = newBuilder()
            .maximumWeight(MAX_WEIGHT)
            .<StatementFingerprint, AutoParameterizer>weigher(
                    (key, parameterizer) -> key.statement().text().length() + ENTRY_WEIGHT)
            .build();

    private final Cache<Key, Relation> relations =
            newBuilder().maximumSize(MAX_RELATION_COUNT).build();

    private final KeyQueryCatalog keyQueries = new KeyQueryCatalog();

    /** Maintenance runs on the calling thread: a hand-off to another one would cost a short statement more. */
    private static Caffeine<Object, Object> newBuilder() {
        return Caffeine.newBuilder().executor(Runnable::run);
    }

    public KeyQueryCatalog getKeyQueries() {
        return keyQueries;
    }

    public @Nullable CompiledStatement findStatement(Key key) {
        return statements.getIfPresent(key);
    }

    public void addStatement(Key key, CompiledStatement compiled) {
        if (key.sql.length() <= MAX_WEIGHT / 8) {
            statements.put(key, compiled);
        }
    }

    /** Returns the parameterizer of an earlier statement that differs from {@code statement} only in its literals. */
    public @Nullable AutoParameterizer findParameterizer(Statement statement) {
        return parameterizers.getIfPresent(new StatementFingerprint(statement));
    }

    public void addParameterizer(Statement statement, AutoParameterizer parameterizer) {
        if (statement.text().length() <= MAX_WEIGHT / 8) {
            parameterizers.put(new StatementFingerprint(statement), parameterizer);
        }
    }

    /** Resolves a relation's name. Only the catalog's relations are cached, since DDL on a local table keeps the epoch. */
    public Optional<Relation> resolveRelation(Key name, Supplier<Optional<Relation>> resolver) {
        Relation cached = relations.getIfPresent(name);
        if (cached != null) {
            return Optional.of(cached);
        }
        Optional<Relation> resolved = resolver.get();
        resolved.filter(relation -> !(relation instanceof LocalTable))
                .ifPresent(relation -> relations.put(name, relation));
        return resolved;
    }
}
