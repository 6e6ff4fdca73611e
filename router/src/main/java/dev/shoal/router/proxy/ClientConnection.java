package dev.shoal.router.proxy;

import dev.shoal.router.backend.SharedExecutors;
import dev.shoal.router.protocol.MessageReader;
import dev.shoal.router.protocol.MessageWriter;
import dev.shoal.router.session.Session;
import dev.shoal.router.session.StartupPacket;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One client of the proxy, served by its own thread and polled by another. */
final class ClientConnection {
    private static final Logger LOG = LoggerFactory.getLogger(ClientConnection.class);
    private static final int BUFFER_SIZE = 16 << 10;
    private static final long DISCONNECT_CHECK_DELAY_NANOS = TimeUnit.MILLISECONDS.toNanos(300);

    private final ProxyServer server;
    private final Socket socket;
    private final long acceptedNanos = System.nanoTime();
    private volatile @Nullable Session session;
    private volatile @Nullable ClientInput input;

    ClientConnection(ProxyServer server, Socket socket) {
        this.server = server;
        this.socket = socket;
    }

    void run() {
        try (socket) {
            socket.setTcpNoDelay(true);
            socket.setKeepAlive(true);
            MessageReader in = new MessageReader(BUFFER_SIZE, StartupPacket.LONGEST);
            MessageWriter out = new MessageWriter(socket.getOutputStream(), BUFFER_SIZE);
            Handshake handshake = new Handshake(server, socket, in, out);
            Session opened;
            try {
                opened = handshake.run();
            } catch (ShoalException refused) {
                LOG.debug("refused a login from {}: {}", socket.getInetAddress(), refused.message());
                StartupPacket.reject(out, refused);
                return;
            }
            if (opened != null) {
                try (opened) {
                    serve(opened, in, new ClientInput(handshake.socket()));
                } finally {
                    server.clientPermits.release();
                }
            }
        } catch (IOException | UncheckedIOException e) {
            LOG.debug("lost a client: {}", e.toString());
        }
    }

    private void serve(Session opened, MessageReader in, ClientInput source) throws IOException {
        input = source;
        session = opened;
        opened.attachReader(in);
        try {
            for (boolean open = true; open; ) {
                if (server.isClosing() && opened.isIdle()) {
                    break;
                } else if (in.next()) {
                    open = opened.handle(in);
                } else if (!source.await(opened.getPollTimeoutMillis())) {
                    open = opened.poll();
                } else if (!in.fill(source)) {
                    break;
                }
            }
            if (server.isClosing()) {
                opened.terminate(createShutdownError());
            }
        } catch (ShoalException unreadable) {
            opened.terminate(unreadable);
        }
    }

    /** Ends a login that takes too long, and the statement of a client that has left. May take a millisecond. */
    void checkLiveness() {
        Session open = session;
        ClientInput source = input;
        if (open == null || source == null) {
            if (System.nanoTime() - acceptedNanos > server.config.loginTimeout().toNanos()) {
                stopReading();
            }
        } else if (open.getRunningNanos() > DISCONNECT_CHECK_DELAY_NANOS && source.hasEnded()) {
            SharedExecutors.detach(
                    () -> open.end(ShoalException.of(SqlState.CONNECTION_FAILURE, "the client has left")));
        }
    }

    /** Makes the thread see the end of its input: between transactions, or at once. */
    void shutDown(boolean now) {
        Session open = session;
        if (open == null) {
            stopReading();
        } else if (now || open.isIdle()) {
            open.end(createShutdownError());
            stopReading();
        }
    }

    /** Wakes the thread from its read. It can still write why the connection ends. */
    private void stopReading() {
        try {
            socket.shutdownInput();
        } catch (IOException e) {
            LOG.debug("the client had left: {}", e.toString());
        }
    }

    private static ShoalException createShutdownError() {
        return ShoalException.of(SqlState.ADMIN_SHUTDOWN, "terminating connection because Shoal is shutting down");
    }
}
