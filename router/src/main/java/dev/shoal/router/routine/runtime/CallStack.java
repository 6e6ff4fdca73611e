package dev.shoal.router.routine.runtime;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The routines that are running under one top-level statement, and the metadata that they have looked up. */
public final class CallStack {
    private static final int MAX_METADATA_ENTRIES = 2_000;

    private final Deque<Supplier<String>> frames = new ArrayDeque<>();

    /** Created at first use, since most writes that capture changes fire no trigger. */
    private @Nullable Cache<Object, Object> metadata;

    private @Nullable Object triggerCollector;
    private @Nullable Value lastReturnedRecord;
    private int securityDefinerDepth;
    private final Deque<String> triggeredTables = new ArrayDeque<>();

    private final SnapshotScope snapshots = new SnapshotScope();

    CallStack() {}

    public SnapshotScope getSnapshots() {
        return snapshots;
    }

    /** Returns the queue that takes the running statement's trigger events, if it is a part of a larger write. */
    public @Nullable Object getTriggerCollector() {
        return triggerCollector;
    }

    /** Runs {@code body}, whose trigger events go to {@code collector}. Those of the routines that it calls do not. */
    public <T> T runCollectingTriggers(@Nullable Object collector, Supplier<T> body) {
        Object outerCollector = triggerCollector;
        triggerCollector = collector;
        try {
            return body.get();
        } finally {
            triggerCollector = outerCollector;
        }
    }

    /** Returns the last anonymous record that a routine returned. Its structure is lost when it passes through a statement. */
    public @Nullable Value getLastReturnedRecord() {
        return lastReturnedRecord;
    }

    public void recordResult(Value result) {
        lastReturnedRecord = result.type().isRecord() ? result : null;
    }

    public boolean isInSecurityDefiner() {
        return securityDefinerDepth > 0;
    }

    public <T> T runInSecurityDefiner(Supplier<T> body) {
        securityDefinerDepth++;
        try {
            return body.get();
        } finally {
            securityDefinerDepth--;
        }
    }

    public int getTriggerDepth() {
        return triggeredTables.size();
    }

    /** Whether a trigger of a table of this name is running. */
    boolean isInTriggerOf(String tableName) {
        return triggeredTables.contains(tableName);
    }

    public <T> T runInTrigger(String tableName, Supplier<T> body) {
        triggeredTables.push(tableName);
        try {
            return body.get();
        } finally {
            triggeredTables.pop();
        }
    }

    /** Runs {@code body} with one more frame, whose line of an error context {@code frame} supplies. */
    public <T> T runInFrame(Supplier<String> frame, Supplier<T> body) {
        frames.push(frame);
        try {
            return runCollectingTriggers(null, body);
        } finally {
            frames.pop();
        }
    }

    /** Returns the error context of the frames, innermost first, without the first {@code skippedCount}. */
    public String formatContext(int skippedCount) {
        return frames.stream().skip(skippedCount).map(Supplier::get).collect(Collectors.joining("\n"));
    }

    /** The loader may look up other metadata. Each key must always be used with one type of value. */
    @SuppressWarnings("unchecked")
    <T> T getMetadata(Object key, Supplier<T> loader) {
        if (metadata == null) {
            metadata = Caffeine.newBuilder()
                    .maximumSize(MAX_METADATA_ENTRIES)
                    .executor(Runnable::run)
                    .build();
        }
        Cache<Object, Object> cache = metadata;
        T value = (T) cache.getIfPresent(key);
        if (value == null) {
            value = Objects.requireNonNull(loader.get());
            cache.put(key, value);
        }
        return value;
    }

    /** To be called after DDL, and after a rollback that may have undone DDL. */
    public void clearMetadata() {
        metadata = null;
    }
}
