package dev.shoal.router.routine.delegation;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Relation;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.TextSplicer;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/**
 * The body of a routine that stays in one shard group whenever the values of {@code keySources} are all in that group.
 *
 * @param table one of the distributed tables that it uses, which are all co-located
 * @param relationNames each relation, by its name as written
 * @param edits replacements in {@code source}, other than the names of shards
 * @param sequenceDraws the expressions whose values the body takes from hidden parameters, in order
 */
record LocalBody(
        String source,
        DistributedTable table,
        Set<KeySource> keySources,
        Map<List<String>, Relation> relationNames,
        Map<Span, DistributedTable> shardNames,
        Map<Span, String> edits,
        List<String> sequenceDraws,
        boolean readsClock,
        boolean writes) {

    /** The hidden parameter that gives the transaction's time. */
    static final String CLOCK_PARAMETER = "shoal_now";

    /** With a number from 1, the hidden parameter that gives a sequence's value. */
    static final String SEQUENCE_PARAMETER = "shoal_sequence_";

    /** Returns the body with the same lines, and with each distributed table named by {@code shardName}. */
    String render(Function<DistributedTable, String> shardName) {
        TextSplicer body = new TextSplicer(source);
        edits.forEach(body::replace);
        shardNames.forEach((span, shardTable) -> body.replace(span, shardName.apply(shardTable)));
        return body.render();
    }
}
