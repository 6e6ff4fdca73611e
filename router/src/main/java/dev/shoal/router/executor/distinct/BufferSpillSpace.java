package dev.shoal.router.executor.distinct;

import dev.shoal.hll.SpillSpace;
import dev.shoal.router.protocol.SpillBuffer;

/** Spills within the router's one budget of disk. */
final class BufferSpillSpace implements SpillSpace {
    private final SpillBuffer spool = new SpillBuffer();

    @Override
    public long size() {
        return spool.size();
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        spool.write(bytes, offset, length);
    }

    @Override
    public int read(long position, byte[] into, int offset, int length) {
        return spool.read(position, into, offset, length);
    }

    @Override
    public void close() {
        spool.close();
    }
}
