package dev.shoal.router.executor.distinct;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.ShardGroup;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The shard groups of one task, all on one worker, and the size of their tables. */
record ShardBatch(List<ShardGroup> groups, long bytes) {
    /** The values of this many bytes of rows fit well in an aggregate's state, which cannot pass 1 GB. */
    private static final long MAX_BYTES = 512L << 20;

    /** Beyond this a task of its own costs a shard less than passing its rows through UNION ALL. */
    private static final long MAX_BYTES_UNGROUPED = 8L << 20;

    private static final int ROUND_GROWTH = 2;

    /**
     * @param sizes by shard group id
     * @param grouped whether tasks group their rows, so that fewer tasks send less
     */
    static List<ShardBatch> split(List<List<ShardGroup>> groupsByTask, Map<Long, Long> sizes, boolean grouped) {
        long limit = grouped ? MAX_BYTES : MAX_BYTES_UNGROUPED;
        List<ShardBatch> batches = new ArrayList<>();
        for (List<ShardGroup> groups : groupsByTask) {
            int start = 0;
            long bytes = 0;
            for (int end = 0; end < groups.size(); end++) {
                long size = sizes.getOrDefault(groups.get(end).id(), 0L);
                if (end > start && bytes + size > limit) {
                    batches.add(new ShardBatch(groups.subList(start, end), bytes));
                    start = end;
                    bytes = 0;
                }
                bytes += size;
            }
            batches.add(new ShardBatch(groups.subList(start, groups.size()), bytes));
        }
        return batches;
    }

    /** Rounds of growing size, of which the first has {@code width} batches for each worker. */
    static List<List<ShardBatch>> splitIntoRounds(List<ShardBatch> batches, int width) {
        List<List<ShardBatch>> rounds = new ArrayList<>();
        Map<Node, Integer> partitioned = new HashMap<>();
        for (ShardBatch batch : batches) {
            int round = 0;
            for (int rest = (partitioned.merge(batch.node(), 1, Integer::sum) - 1) / width;
                    rest > 0;
                    rest /= ROUND_GROWTH) {
                round++;
            }
            if (round == rounds.size()) {
                rounds.add(new ArrayList<>());
            }
            rounds.get(round).add(batch);
        }
        return rounds;
    }

    Node node() {
        return groups.getFirst().node();
    }

    boolean isHuge() {
        return bytes > MAX_BYTES;
    }
}
