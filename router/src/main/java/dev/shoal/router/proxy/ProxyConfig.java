package dev.shoal.router.proxy;

import dev.shoal.router.runtime.RouterConfig;
import java.net.InetSocketAddress;
import java.time.Duration;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/**
 * @param router clients may name any database of its coordinator; its own is recovered from the start
 * @param tls needed to listen beyond loopback, since clients send their passwords
 * @param shutdownGrace how long open transactions may go on after {@link ProxyServer#close}
 */
public record ProxyConfig(
        RouterConfig router,
        InetSocketAddress listen,
        @Nullable SSLContext tls,
        int maxClients,
        Duration loginTimeout,
        Duration shutdownGrace) {
    public static final int DEFAULT_MAX_CLIENTS = 2000;
    public static final Duration DEFAULT_LOGIN_TIMEOUT = Duration.ofSeconds(30);
    public static final Duration DEFAULT_SHUTDOWN_GRACE = Duration.ofSeconds(30);

    public ProxyConfig {
        if (listen.isUnresolved()) {
            throw new IllegalArgumentException("cannot listen on " + listen.getHostString() + ": unknown host");
        }
        if (tls == null && !listen.getAddress().isLoopbackAddress()) {
            throw new IllegalArgumentException("listening on " + listen.getHostString()
                    + " needs a TLS certificate and key, since clients send their passwords");
        }
    }
}
