package dev.shoal.cli.monitor;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.ParallelTasks;
import dev.shoal.router.backend.NodeAddresses;
import dev.shoal.router.proxy.ProxyServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Whether the servers accept connections. A proxy may hold nobody's password, so it does not log in. */
final class Health {
    private static final int CONNECT_MILLIS = 1000;

    /** A worker that is down is down for every proxy, so it is no reason to send clients to another. */
    record Report(boolean canServe, String text) {}

    private final ProxyServer proxy;
    private final Node coordinator;

    Health(ProxyServer proxy, Node coordinator) {
        this.proxy = proxy;
        this.coordinator = coordinator;
    }

    Report probe() {
        Set<Node> nodes = new LinkedHashSet<>(List.of(coordinator));
        proxy.routers().all().forEach(router -> nodes.addAll(router.workers()));
        Set<Node> down = ConcurrentHashMap.newKeySet();
        ParallelTasks.forEach(nodes, node -> {
            if (NodeAddresses.getAddresses(node, proxy.getBackendProperties()).stream()
                    .noneMatch(Health::acceptsConnections)) {
                down.add(node);
            }
        });
        StringBuilder text =
                new StringBuilder(down.isEmpty() ? "ok\n" : down.contains(coordinator) ? "down\n" : "degraded\n");
        nodes.forEach(node -> text.append(node).append(down.contains(node) ? " is down\n" : " is up\n"));
        return new Report(!down.contains(coordinator), text.toString());
    }

    private static boolean acceptsConnections(Node address) {
        try (Socket socket = new Socket()) {
            socket.connect(new InetSocketAddress(address.host(), address.port()), CONNECT_MILLIS);
            return true;
        } catch (IOException e) {
            return false;
        }
    }
}
