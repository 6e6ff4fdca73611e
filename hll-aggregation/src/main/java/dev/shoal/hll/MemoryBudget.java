package dev.shoal.hll;

import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/** The heap that exact sets may hold between them, and where they spill. A set that is denied more never waits. */
public final class MemoryBudget {
    private final AtomicLong free;
    private final Supplier<SpillSpace> spillSpaces;

    public MemoryBudget(long bytes, Supplier<SpillSpace> spillSpaces) {
        this.free = new AtomicLong(bytes);
        this.spillSpaces = spillSpaces;
    }

    boolean tryReserve(long bytes) {
        return free.getAndUpdate(left -> left >= bytes ? left - bytes : left) >= bytes;
    }

    void release(long bytes) {
        free.addAndGet(bytes);
    }

    long free() {
        return free.get();
    }

    SpillSpace newSpillSpace() {
        return spillSpaces.get();
    }
}
