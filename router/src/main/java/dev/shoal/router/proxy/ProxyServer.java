package dev.shoal.router.proxy;

import dev.shoal.router.backend.BackgroundTask;
import dev.shoal.router.runtime.RouterRegistry;
import java.io.IOException;
import java.net.BindException;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Accepts clients, and gives each a platform thread: a blocking read wakes the thread that has the work, with no
 * hand-over from a poller.
 */
public final class ProxyServer implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ProxyServer.class);
    private static final Duration ROUTER_IDLE_TIMEOUT = Duration.ofMinutes(1);
    private static final long MONITOR_PERIOD_MILLIS = 200;

    /** Beyond the limit on sessions: room to take cancel requests, and to say that the limit is reached. */
    private static final int SPARE_CONNECTIONS = 200;

    /** Each login opens a connection to the coordinator, so their number is limited. */
    private static final int MAX_CONCURRENT_LOGINS = 8;

    final ProxyConfig config;
    final RouterRegistry routers = new RouterRegistry(ROUTER_IDLE_TIMEOUT);
    final Semaphore clientPermits;
    final Semaphore logins = new Semaphore(MAX_CONCURRENT_LOGINS, true);

    private final ServerSocket listener;
    private final BackgroundTask clientMonitor;
    private final Set<ClientConnection> clients = ConcurrentHashMap.newKeySet();

    private ProxyServer(ProxyConfig config, ServerSocket listener) {
        this.config = config;
        this.listener = listener;
        this.clientPermits = new Semaphore(config.maxClients());
        // One thread polls all clients, so that many waiting ones cost little.
        this.clientMonitor = BackgroundTask.start(
                "client-monitor", MONITOR_PERIOD_MILLIS, () -> clients.forEach(ClientConnection::checkLiveness));
    }

    public static ProxyServer start(ProxyConfig config) throws IOException {
        ServerSocket listener = new ServerSocket();
        try {
            listener.bind(config.listen(), 1024);
        } catch (BindException e) {
            listener.close();
            throw new BindException("cannot listen on " + config.listen().getHostString() + ":"
                    + config.listen().getPort() + ": " + e.getMessage());
        }
        ProxyServer server = new ProxyServer(config, listener);
        if (config.router().serviceLogin() != null) {
            server.routers.keep(config.router());
        }
        Thread.ofPlatform().name("shoal-accept").start(server::acceptUntilClosed);
        return server;
    }

    public int port() {
        return listener.getLocalPort();
    }

    public Properties getBackendProperties() {
        return config.router().backendProperties();
    }

    public RouterRegistry routers() {
        return routers;
    }

    /** How many clients are logged in. */
    public int sessions() {
        return config.maxClients() - clientPermits.availablePermits();
    }

    boolean isClosing() {
        return listener.isClosed();
    }

    private void acceptUntilClosed() {
        while (!listener.isClosed()) {
            try {
                acceptClient();
            } catch (OutOfMemoryError loggingFailure) {
                sleepBriefly();
            }
        }
    }

    private void acceptClient() {
        try {
            Socket socket = listener.accept();
            if (clients.size() >= config.maxClients() + SPARE_CONNECTIONS) {
                socket.close();
            } else {
                startClientThread(socket);
            }
        } catch (IOException | RuntimeException | Error e) {
            if (!listener.isClosed()) {
                LOG.warn("could not accept a client: {}", e.toString());
                sleepBriefly();
            }
        }
    }

    private void startClientThread(Socket socket) throws IOException {
        ClientConnection client = new ClientConnection(this, socket);
        try {
            clients.add(client);
            Thread.ofPlatform().daemon().name("shoal-client").start(() -> {
                try {
                    client.run();
                } finally {
                    clients.remove(client);
                }
            });
        } catch (OutOfMemoryError noThread) {
            clients.remove(client);
            socket.close();
            throw noThread;
        }
    }

    /** Stops accepting, lets open transactions finish for the configured time, and then rolls back the rest. */
    @Override
    public void close() throws IOException {
        listener.close();
        long deadline = System.nanoTime() + config.shutdownGrace().toNanos();
        long end = deadline + TimeUnit.SECONDS.toNanos(5);
        while (!clients.isEmpty() && System.nanoTime() - end < 0) {
            boolean late = System.nanoTime() - deadline >= 0;
            clients.forEach(client -> client.shutDown(late));
            sleepBriefly();
        }
        clientMonitor.close();
        routers.close();
    }

    private static void sleepBriefly() {
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(20));
    }
}
