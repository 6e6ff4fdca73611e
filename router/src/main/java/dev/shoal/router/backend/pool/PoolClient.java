package dev.shoal.router.backend.pool;

import dev.shoal.router.backend.Backend;
import java.util.List;

/** A session as its pools see it. */
public interface PoolClient {
    /** The router's own work, which is never cancelled and holds no permit. */
    PoolClient INTERNAL = new PoolClient() {
        @Override
        public void check() {}

        @Override
        public List<Backend> backends() {
            return List.of();
        }
    };

    /** Throws if the running statement was cancelled. Whoever cancels it also unparks the session's thread. */
    void check();

    /** Returns whether this client can use {@code backend}, given the state on it that no reset removes. */
    default boolean accepts(Backend backend) {
        return true;
    }

    /** The connections that the session holds for its transaction. Safe from any thread. */
    List<Backend> backends();
}
