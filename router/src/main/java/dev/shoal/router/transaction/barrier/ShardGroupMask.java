package dev.shoal.router.transaction.barrier;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.ShardGroup;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A set of shard groups of one worker, as the bits of an {@code int}. Groups may share a bit, which only makes a
 * statement wait for an unrelated commit.
 */
public final class ShardGroupMask {
    public static final int NONE = 0;
    public static final int ALL = Integer.MAX_VALUE;

    /** Stands for the group of a statement that uses no shard. */
    public static final ShardGroup NO_GROUP = new ShardGroup(-1, -1, 0, 0, Node.coordinator("", 0));

    /** A prime, so that the groups that round-robin placement gives one worker get different bits. */
    private static final int BIT_COUNT = 31;

    private ShardGroupMask() {}

    /** @param group null for any group */
    public static int of(@Nullable ShardGroup group) {
        return group == null ? ALL : group.id() < 0 ? NONE : 1 << (group.id() % BIT_COUNT);
    }

    /** The indexes of the bits that are set, ascending. */
    static List<Integer> listBits(int mask) {
        List<Integer> bits = new ArrayList<>(Integer.bitCount(mask));
        for (int rest = mask; rest != 0; rest &= rest - 1) {
            bits.add(Integer.numberOfTrailingZeros(rest));
        }
        return bits;
    }
}
