package dev.shoal.local;

import java.io.IOException;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Starts the servers of a cluster that stay down. It waits for a second look, so as not to race a restart by hand. */
public final class Watchdog implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Watchdog.class);
    private static final int SECONDS_BETWEEN_LOOKS = 4;

    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
    private final Set<PostgresServer> seenDown = new HashSet<>();

    @SuppressWarnings("FutureReturnValueIgnored")
    public Watchdog(LocalCluster cluster) {
        timer.scheduleWithFixedDelay(
                () -> cluster.servers().forEach(this::look),
                SECONDS_BETWEEN_LOOKS,
                SECONDS_BETWEEN_LOOKS,
                TimeUnit.SECONDS);
    }

    private void look(PostgresServer server) {
        try {
            if (server.isRunning()) {
                seenDown.remove(server);
            } else if (!seenDown.add(server)) {
                LOG.warn("{} is down: starting it", server.name());
                server.start();
                seenDown.remove(server);
            }
        } catch (IOException e) {
            LOG.error("{}", e.getMessage());
        }
    }

    @Override
    public void close() {
        timer.close();
    }
}
