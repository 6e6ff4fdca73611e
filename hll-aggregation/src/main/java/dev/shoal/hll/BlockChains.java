package dev.shoal.hll;

import java.nio.ByteBuffer;
import java.util.function.Consumer;

/**
 * Chains of blocks, written in any order and read one chain at a time. Each block names the one before it, so any
 * number of chains costs no heap. Not thread-safe.
 */
public final class BlockChains implements AutoCloseable {
    /** The chain with no blocks. */
    public static final long EMPTY = -1;

    /** The previous block's position, then this block's length. */
    private static final int HEADER = Long.BYTES + Integer.BYTES;

    /** Small blocks are read together with their header. */
    private static final int READ_AHEAD = 256;

    private final SpillSpace space;
    private final ByteBuffer header = ByteBuffer.allocate(HEADER);
    private ByteBuffer block = ByteBuffer.allocate(READ_AHEAD);

    public BlockChains(SpillSpace space) {
        this.space = space;
    }

    /** Adds the remaining bytes of a heap buffer as a block, and returns the chain that now ends with it. */
    public long append(long chain, ByteBuffer bytes) {
        long position = space.size();
        space.write(header.clear().putLong(chain).putInt(bytes.remaining()).array(), 0, HEADER);
        space.write(bytes.array(), bytes.arrayOffset() + bytes.position(), bytes.remaining());
        return position;
    }

    /** Passes on a chain's blocks, last first. Each is valid only during the call. */
    public void read(long chain, Consumer<ByteBuffer> reader) {
        for (long position = chain; position != EMPTY; ) {
            load(position);
            position = block.getLong(0);
            reader.accept(block);
        }
    }

    @Override
    public void close() {
        space.close();
    }

    private void load(long position) {
        block.clear();
        fill(position, (int) Math.min(READ_AHEAD, space.size() - position));
        int size = HEADER + block.getInt(Long.BYTES);
        if (size > block.capacity()) {
            block = ByteBuffer.allocate(size).put(block.flip());
        }
        fill(position, size);
        block.position(HEADER).limit(size);
    }

    private void fill(long position, int size) {
        for (int at = block.position(); at < size; at = block.position()) {
            block.position(at + space.read(position + at, block.array(), at, size - at));
        }
    }
}
