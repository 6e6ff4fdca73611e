package dev.shoal.cli.monitor;

import dev.shoal.catalog.Node;
import dev.shoal.local.Ports;
import dev.shoal.local.ResourceScope;
import dev.shoal.router.monitoring.SlowStatementLog;
import dev.shoal.router.proxy.ProxyServer;
import java.net.InetSocketAddress;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of every command that runs a proxy. */
public final class MonitorOptions {
    private static final Pattern ADDRESS = Pattern.compile("(?:(.+):)?(\\d{1,5})");

    @Option(
            names = "--metrics",
            paramLabel = "[HOST:]PORT",
            description = "Serves /metrics for Prometheus and /health over HTTP, on loopback unless a host is given.")
    private @Nullable String metrics;

    @Option(
            names = "--log-slow",
            paramLabel = "MILLIS",
            description = "Logs the statements that take this long, without their constants. -1 logs none.")
    private long slowMillis = SlowStatementLog.thresholdMillis();

    /** Monitors a proxy until the lifetime ends. */
    public void apply(ProxyServer proxy, Node coordinator, ResourceScope lifetime) throws Exception {
        SlowStatementLog.setThresholdMillis(slowMillis);
        if (metrics != null) {
            Matcher parts = ADDRESS.matcher(metrics);
            if (!parts.matches()) {
                throw new IllegalArgumentException("--metrics must be PORT or HOST:PORT, such as 9187");
            }
            InetSocketAddress address = new InetSocketAddress(
                    Objects.requireNonNullElse(parts.group(1), Ports.LOOPBACK), Integer.parseInt(parts.group(2)));
            lifetime.open(() -> new MonitorServer(address, proxy, coordinator));
        }
    }
}
