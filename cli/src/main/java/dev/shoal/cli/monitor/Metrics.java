package dev.shoal.cli.monitor;

import dev.shoal.router.backend.pool.RolePools;
import dev.shoal.router.monitoring.StatementObserver;
import dev.shoal.router.proxy.ProxyServer;
import dev.shoal.sql.SqlState;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.core.instrument.binder.jvm.JvmThreadMetrics;
import io.micrometer.core.instrument.binder.system.ProcessorMetrics;
import io.micrometer.core.instrument.binder.system.UptimeMetrics;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A proxy's meters. No client can make their number grow without bound. */
final class Metrics implements StatementObserver, AutoCloseable {
    private static final Duration[] BUCKETS = IntStream.of(1, 5, 25, 100, 500, 1000, 5000, 30_000)
            .mapToObj(Duration::ofMillis)
            .toArray(Duration[]::new);

    private final PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private final Map<String, Timer> timers = new ConcurrentHashMap<>();

    Metrics(ProxyServer proxy) {
        gauge("shoal.clients", "Clients that are logged in", proxy::sessions);
        gauge("shoal.pool.active", "Transactions that hold connections", () -> sum(proxy, RolePools::active));
        gauge("shoal.pool.waiting", "Transactions that wait for connections", () -> sum(proxy, RolePools::waiting));
        Stream.of(new JvmMemoryMetrics(), new JvmThreadMetrics(), new ProcessorMetrics(), new UptimeMetrics())
                .forEach(binder -> binder.bindTo(registry));
        StatementObserver.add(this);
    }

    private void gauge(String name, String description, Supplier<Number> value) {
        Gauge.builder(name, value).description(description).register(registry);
    }

    private static int sum(ProxyServer proxy, ToIntFunction<RolePools> measure) {
        return proxy.routers().all().stream()
                .flatMap(router -> router.clusters().values().stream())
                .mapToInt(cluster -> measure.applyAsInt(cluster.pools()))
                .sum();
    }

    @Override
    public void ended(String command, long nanos, SqlState sqlState) {
        timers.computeIfAbsent(command, this::timer).record(nanos, TimeUnit.NANOSECONDS);
        if (!sqlState.equals(SqlState.SUCCESSFUL_COMPLETION)) {
            // RAISE can make up any SQLSTATE, but there are few classes.
            registry.counter("shoal.errors", "class", sqlState.getClassCode()).increment();
        }
    }

    private Timer timer(String command) {
        return Timer.builder("shoal.statements")
                .description("Statements, from their start to their command tag or error")
                .tag("command", command)
                .serviceLevelObjectives(BUCKETS)
                .register(registry);
    }

    String scrape() {
        return registry.scrape();
    }

    @Override
    public void close() {
        StatementObserver.remove(this);
        registry.close();
    }
}
