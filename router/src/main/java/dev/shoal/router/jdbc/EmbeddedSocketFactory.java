package dev.shoal.router.jdbc;

import dev.shoal.router.runtime.RouterConfig;
import java.net.InetAddress;
import java.net.Socket;
import java.util.Objects;
import javax.net.SocketFactory;

/** Makes the sockets of one connection: its own, and one for each cancel request. Public only for pgjdbc. */
public final class EmbeddedSocketFactory extends SocketFactory {
    private final RouterConfig router;

    public EmbeddedSocketFactory(String key) {
        router = Objects.requireNonNull(ConnectionTarget.CONNECTING.get(key)).router();
    }

    @Override
    public Socket createSocket() {
        return new EmbeddedSocket(new EmbeddedServer(router));
    }

    @Override
    public Socket createSocket(String host, int port) {
        return createSocket();
    }

    @Override
    public Socket createSocket(String host, int port, InetAddress localHost, int localPort) {
        return createSocket();
    }

    @Override
    public Socket createSocket(InetAddress host, int port) {
        return createSocket();
    }

    @Override
    public Socket createSocket(InetAddress host, int port, InetAddress localHost, int localPort) {
        return createSocket();
    }
}
