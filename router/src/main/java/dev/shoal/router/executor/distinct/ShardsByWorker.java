package dev.shoal.router.executor.distinct;

import static java.util.stream.Collectors.joining;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.router.backend.SharedExecutors;
import dev.shoal.sql.Quote;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.stream.Collectors;

/** Addresses shards worker by worker. */
final class ShardsByWorker {
    private ShardsByWorker() {}

    static Map<Node, List<ShardGroup>> byNode(List<ShardGroup> groups) {
        return groups.stream().collect(Collectors.groupingBy(ShardGroup::node));
    }

    /** Prepares each worker's work on this thread, where connections must be taken, then does it all at once. */
    static void inParallel(List<ShardGroup> groups, BiFunction<Node, List<ShardGroup>, Runnable> prepare) {
        List<Runnable> work = byNode(groups).entrySet().stream()
                .map(worker -> prepare.apply(worker.getKey(), worker.getValue()))
                .toList();
        SharedExecutors.join(CompletableFuture.allOf(
                work.stream().map(SharedExecutors::start).toArray(CompletableFuture[]::new)));
    }

    /** A FROM item with a row for each shard: its group's {@code id}, and the {@code shard}, NULL if it is gone. */
    static String listed(List<DistributedTable> tables, List<ShardGroup> groups) {
        return groups.stream()
                .flatMap(group -> tables.stream()
                        .map(table ->
                                "(" + group.id() + ", to_regclass(" + Quote.literal(table.shardName(group)) + "))"))
                .collect(joining(", ", "(VALUES ", ") AS shards (id, shard)"));
    }
}
