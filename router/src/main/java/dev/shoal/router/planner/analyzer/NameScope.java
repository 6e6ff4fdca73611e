package dev.shoal.router.planner.analyzer;

import static java.util.Objects.requireNonNull;

import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The names that one position in a statement can use. Inner scopes hide outer ones. Immutable. */
public final class NameScope {
    public static final NameScope EMPTY = new NameScope(null, Namespace.EMPTY, null, null, null);

    private final @Nullable NameScope outer;
    private final Namespace namespace;
    private final @Nullable SelectState select;
    private final @Nullable String cteName;
    private final @Nullable Supplier<AnalyzedQuery> cte;

    private NameScope(
            @Nullable NameScope outer,
            Namespace namespace,
            @Nullable SelectState select,
            @Nullable String cteName,
            @Nullable Supplier<AnalyzedQuery> cte) {
        this.outer = outer;
        this.namespace = namespace;
        this.select = select;
        this.cteName = cteName;
        this.cte = cte;
    }

    /** Returns the scope inside this one in which some FROM items are visible. */
    public NameScope enter(Namespace items) {
        return new NameScope(this, items, null, null, null);
    }

    NameScope enterSelect(Namespace items, SelectState state) {
        return new NameScope(this, items, state, null, null);
    }

    /** @param reference creates a tree with new columns for each reference to the CTE */
    public NameScope withCte(String name, Supplier<AnalyzedQuery> reference) {
        return new NameScope(this, Namespace.EMPTY, null, name, reference);
    }

    Optional<AnalyzedQuery> referenceCte(String name) {
        return getLevels()
                .filter(level -> name.equals(level.cteName))
                .findFirst()
                .map(level -> requireNonNull(level.cte).get());
    }

    /** Returns the innermost FROM items. */
    Namespace getNamespace() {
        return namespace;
    }

    /** Returns this scope, then each enclosing one. */
    Stream<NameScope> getLevels() {
        return Stream.iterate(this, Objects::nonNull, level -> level.outer);
    }

    /** @param qualifier a name, which may follow that of a schema */
    Optional<Namespace.Item> findItem(List<String> qualifier) {
        return getLevels()
                .flatMap(level -> level.namespace.items().stream())
                .filter(item -> item.name().equals(qualifier.getLast()))
                .filter(item -> qualifier.size() == 1 || isInSchema(item, qualifier.get(qualifier.size() - 2)))
                .findFirst();
    }

    /** Returns the block that an aggregate of some columns belongs to: the innermost that has one of them. */
    SelectState findSelect(Set<ColumnId> columns) {
        List<SelectState> enclosing =
                getLevels().map(level -> level.select).filter(Objects::nonNull).toList();
        if (enclosing.isEmpty()) {
            throw ShoalException.of(SqlState.GROUPING_ERROR, "aggregate and window functions are not allowed here");
        }
        return enclosing.stream()
                .filter(state -> !Collections.disjoint(state.getInputColumns(), columns))
                .findFirst()
                .orElse(enclosing.getFirst());
    }

    /** Whether one of some columns is the result of an aggregate or a window function of the innermost block. */
    boolean hasResultOf(Set<ColumnId> columns) {
        return select != null
                && Stream.concat(select.getAggregates().stream(), select.getWindowFunctions().stream())
                        .anyMatch(result -> columns.contains(result.column()));
    }

    private static boolean isInSchema(Namespace.Item item, String schema) {
        return item.relation() != null && (item.relation().name().schema().equals(schema) || schema.equals("pg_temp"));
    }
}
