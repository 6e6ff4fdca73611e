package dev.shoal.router.session.state;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.shoal.router.planner.metadata.Metadata.TableSize;
import java.time.Duration;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The table sizes that a session has measured since its last write, so that a series of new queries measures them once. */
public final class RecentTableSizes {
    /** Shorter than the lifetime of a plan that depends on sizes, whose successor therefore gets new ones. */
    private static final Duration TTL = Duration.ofMillis(500);

    private static final int MAX_TABLE_COUNT = 100;

    /** Most sessions never measure a table. */
    private @Nullable Cache<Long, TableSize> sizes;

    TableSize get(long relationOid, Supplier<TableSize> measure) {
        if (sizes == null) {
            sizes = Caffeine.newBuilder()
                    .executor(Runnable::run)
                    .maximumSize(MAX_TABLE_COUNT)
                    .expireAfterWrite(TTL)
                    .build();
        }
        // A loader would hold the cache's lock for a round trip.
        TableSize size = sizes.getIfPresent(relationOid);
        if (size == null) {
            size = measure.get();
            sizes.put(relationOid, size);
        }
        return size;
    }

    public void clear() {
        sizes = null;
    }
}
