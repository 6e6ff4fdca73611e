package dev.shoal.router.runtime;

import dev.shoal.catalog.Node;
import java.util.Properties;
import org.jspecify.annotations.Nullable;

/**
 * How a router reaches one database of a cluster.
 *
 * @param backendProperties pgjdbc's properties for every server, such as {@code sslmode}
 * @param poolSize how many transactions one role runs at once, apart from those that are idle or wait for a lock
 * @param serviceLogin {@code user} and {@code password} of a role that finishes other roles' transactions in doubt, and runs its own SECURITY DEFINER routines for them
 */
public record RouterConfig(
        Node coordinator,
        String database,
        Properties backendProperties,
        int poolSize,
        @Nullable Properties serviceLogin) {
    public static final int DEFAULT_POOL_SIZE = 32;

    public RouterConfig {
        if (poolSize < 1) {
            throw new IllegalArgumentException("the pool size must be at least 1");
        }
    }

    public RouterConfig withDatabase(String other) {
        return new RouterConfig(coordinator, other, backendProperties, poolSize, serviceLogin);
    }

    /** Without the properties, which hold passwords. */
    @Override
    public String toString() {
        return database + " on " + coordinator;
    }
}
