package dev.shoal.bench.consistency.workload;

import java.util.List;
import java.util.stream.IntStream;

/** The keys of one round of {@link AppendWorkload}. No two tables, sets or locks share a key. */
record AppendKeys(int roundNumber) {
    private static final int KEYS_PER_ROUND = 100;

    /** In the order in which a transaction locks their rows. */
    enum Table {
        DISTRIBUTED("list_distributed", 10, 6),
        /** Distributed, and not co-located with the other. */
        SEPARATE("list_separate", 20, 3),
        REFERENCE("list_reference", 30, 2),
        LOCAL("list_local", 40, 2),
        /** A row for each value, distributed by the value. So each set spans all shards. */
        SET("set_entry", 50, 3);

        final String sqlName;
        private final int keyOffset;
        private final int keyCount;

        Table(String sqlName, int keyOffset, int keyCount) {
            this.sqlName = sqlName;
            this.keyOffset = keyOffset;
            this.keyCount = keyCount;
        }
    }

    static final List<Table> LIST_TABLES = List.of(Table.DISTRIBUTED, Table.SEPARATE, Table.REFERENCE, Table.LOCAL);

    /** The lowest key of the round. It and the next are advisory locks. */
    int getFirstKey() {
        return roundNumber * KEYS_PER_ROUND;
    }

    int getLastKey() {
        return getFirstKey() + KEYS_PER_ROUND - 1;
    }

    List<Integer> getKeys(Table table) {
        int first = getFirstKey() + table.keyOffset;
        return IntStream.range(first, first + table.keyCount).boxed().toList();
    }
}
