package dev.shoal.router.runtime;

import dev.shoal.router.backend.BackgroundTask;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** A frontend's routers, one for each database in use. A router closes a while after its last session. */
public final class RouterRegistry implements AutoCloseable {
    private final Map<RouterConfig, Router> routers = new ConcurrentHashMap<>();
    private final BackgroundTask sweeper;

    public RouterRegistry(Duration idleTimeout) {
        sweeper = BackgroundTask.start("router-expiry", 1000, () -> closeIdle(idleTimeout));
    }

    /** Starts a router that stays without sessions, so that it recovers transactions in doubt. */
    public void keep(RouterConfig config) {
        enter(config).preloadCatalog();
    }

    public Router enter(RouterConfig config) {
        return routers.compute(config, (key, known) -> (known != null ? known : new Router(key, this)).enter());
    }

    /** Closes the routers that have had no session for this long, and with them their connections. */
    void closeIdle(Duration idleTimeout) {
        routers.forEach((config, router) -> {
            if (routers.computeIfPresent(config, (key, known) -> known.isIdleFor(idleTimeout) ? null : known) == null) {
                router.close();
            }
        });
    }

    public List<Router> all() {
        return List.copyOf(routers.values());
    }

    @Override
    public void close() {
        sweeper.close();
        routers.values().forEach(Router::close);
        routers.clear();
    }
}
