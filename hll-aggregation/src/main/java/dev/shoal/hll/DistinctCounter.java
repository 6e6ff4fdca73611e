package dev.shoal.hll;

import java.nio.ByteBuffer;

/** Merges what shards know of one group's values. It serves one group after another, and one thread at a time. */
public interface DistinctCounter extends AutoCloseable {
    /** Adds the remaining bytes of a heap buffer, which it may consume but does not keep. */
    void add(ByteBuffer batch);

    /** Returns the count and forgets the values, at a cost that follows their number. */
    long finish();

    @Override
    void close();
}
