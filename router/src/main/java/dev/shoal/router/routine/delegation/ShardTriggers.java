package dev.shoal.router.routine.delegation;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.QualifiedName;
import dev.shoal.catalog.Relation;
import dev.shoal.router.routine.call.Routine;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.sql.Quote;
import dev.shoal.sql.lexer.Statement;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Finds the row triggers that stay in the shard group of their row, and gives the bodies that their shards run. */
public final class ShardTriggers {
    /** What {@code shoal.create_shard_trigger} replaces by the shard's schema. */
    private static final String SCHEMA_PLACEHOLDER = "shoal_shard_schema";

    private ShardTriggers() {}

    /** Returns the body of {@code function} for the shards of {@code table}, if it needs no other shard group. */
    public static Optional<String> findBody(Routine function, DistributedTable table, RoutineContext context) {
        List<Relation> relations = context.getCatalog().relations(Relation.class);
        Function<List<String>, Optional<Relation>> resolver = name -> {
            // The search path of a later write is unknown, so a name must mean one relation whatever that is.
            List<Relation> matches = relations.stream()
                    .filter(relation -> relation.name().name().equals(name.getLast())
                            && (name.size() == 1 || relation.name().schema().equals(name.get(name.size() - 2))))
                    .toList();
            return matches.size() == 1 ? Optional.of(matches.getFirst()) : Optional.empty();
        };
        return LocalityAnalyzer.runInSearchPath(
                        function,
                        context,
                        () -> new LocalityAnalyzer(function, resolver, table, context).analyze(false))
                .filter(body -> body.keySources().equals(Set.of(new KeySource.TriggerRow()))
                        && function.isVolatile()
                        && body.shardNames().values().stream()
                                .allMatch(other -> other.name()
                                        .schema()
                                        .equals(table.name().schema()))
                        && context.tokenize(function.source()).tokens().stream().noneMatch(token -> token.is("#")))
                .map(body -> addGuards(body, table, context));
    }

    /** Whether a function uses both the old and the new key. A shard cannot run it for a row that changes its key. */
    public static boolean expectsKeyChange(Routine function, DistributedTable table, RoutineContext context) {
        Statement body = context.tokenize(function.source());
        return Stream.of("old", "new")
                .allMatch(row -> IntStream.range(2, body.tokens().size())
                        .anyMatch(i -> body.is(i - 2, row)
                                && body.is(i - 1, ".")
                                && body.tokens()
                                        .get(i)
                                        .value()
                                        .equals(table.key().name())));
    }

    /** Adds, on the first line, what the analysis has assumed: the meaning of each name, and that the row stays in its shard. */
    private static String addGuards(LocalBody body, DistributedTable table, RoutineContext context) {
        StringBuilder guards = new StringBuilder("BEGIN ");
        String key = table.key().sql();
        guards.append("IF TG_OP = 'UPDATE' AND NEW.")
                .append(key)
                .append(" IS DISTINCT FROM OLD.")
                .append(key)
                .append(" THEN PERFORM shoal.refuse(")
                .append(Quote.literal("cannot change the distribution column of \""
                        + table.name().name() + "\", whose trigger runs on the shard"))
                .append(", 'Delete the row and insert it with the new key.'); END IF; ");
        body.relationNames().entrySet().stream()
                .filter(entry -> entry.getKey().size() == 1)
                .map(entry -> entry.getValue().name())
                .sorted(Comparator.comparing(QualifiedName::sql))
                .forEach(name -> guards.append("IF NOT pg_catalog.pg_type_is_visible(")
                        .append(Quote.literal(name.sql()))
                        .append("::pg_catalog.regtype) THEN PERFORM shoal.refuse(")
                        .append(Quote.literal("a trigger of \"" + table.name().name() + "\" uses " + name.sql()
                                + ", which is not in the search path"))
                        .append(", 'Qualify the name in the trigger function.'); END IF; "));
        String rendered = body.render(other ->
                SCHEMA_PLACEHOLDER + "." + Quote.identifier(other.name().name()));
        return guards
                + rendered
                + (context.tokenize(rendered).tokens().getLast().is(";") ? "\nEND" : "\n; END");
    }
}
