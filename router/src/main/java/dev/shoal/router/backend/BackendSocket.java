package dev.shoal.router.backend;

import dev.shoal.catalog.Node;
import dev.shoal.router.protocol.MessageReader;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import javax.net.ssl.SSLSocket;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The socket to one server. Any I/O error closes it and becomes an error for the client. Any thread may close it. */
final class BackendSocket {
    private static final Logger LOG = LoggerFactory.getLogger(BackendSocket.class);

    private final Node node;
    private final Socket socket;
    private final InputStream in;
    private final OutputStream out;
    private final AtomicLong readCount = new AtomicLong();
    private volatile boolean closed;
    private volatile boolean unresponsive;
    private volatile boolean writing;

    BackendSocket(Node node, Socket socket) throws IOException {
        this.node = node;
        this.socket = socket;
        this.in = socket.getInputStream();
        this.out = socket.getOutputStream();
    }

    /** Blocks until {@code reader} is positioned on the next message. */
    void readMessage(MessageReader reader) throws IOException {
        if (closed) {
            throw new IOException("the connection is closed");
        }
        while (!reader.next()) {
            if (!reader.fill(in)) {
                throw new EOFException("the server closed the connection");
            }
            readCount.incrementAndGet();
        }
    }

    OutputStream getOutputStream() {
        return new OutputStream() {
            @Override
            public void write(int value) {
                write(new byte[] {(byte) value}, 0, 1);
            }

            @Override
            public void write(byte[] bytes, int offset, int length) {
                writing = true;
                try {
                    out.write(bytes, offset, length);
                } catch (IOException e) {
                    throw closeWithError(e);
                } finally {
                    writing = false;
                }
            }
        };
    }

    /** 0 means no timeout. */
    void setReadTimeout(int millis) {
        try {
            socket.setSoTimeout(millis);
        } catch (IOException e) {
            // The next read reports it.
            close();
        }
    }

    /** Closes the socket, and returns the error to throw. It allows no retry: the server may still run the request. */
    ShoalException closeWithError(IOException cause) {
        close();
        if (unresponsive || cause instanceof SocketTimeoutException) {
            return ShoalException.of(
                            SqlState.CONNECTION_FAILURE, "lost the connection to " + node + ": it does not respond")
                    .causedBy(cause);
        }
        return ShoalException.of(
                        SqlState.CONNECTION_FAILURE, "lost the connection to " + node + ": " + cause.getMessage())
                .causedBy(cause);
    }

    void closeUnresponsive() {
        unresponsive = true;
        close();
    }

    void close() {
        closed = true;
        try (socket) {
            if (socket instanceof SSLSocket && !socket.isClosed()) {
                // Without SO_LINGER, close waits for a thread that is blocked in a write.
                socket.setSoLinger(true, 0);
            }
        } catch (IOException e) {
            LOG.debug("could not close the connection to {}", node, e);
        }
    }

    boolean isClosed() {
        return closed;
    }

    boolean isWriting() {
        return writing;
    }

    long getReadCount() {
        return readCount.get();
    }
}
