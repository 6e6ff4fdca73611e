package dev.shoal.router.jdbc;

import dev.shoal.router.backend.SharedExecutors;
import dev.shoal.router.protocol.MessageReader;
import dev.shoal.router.protocol.MessageWriter;
import dev.shoal.router.protocol.SpillBuffer;
import dev.shoal.router.runtime.RouterConfig;
import dev.shoal.router.runtime.RouterRegistry;
import dev.shoal.router.session.Session;
import dev.shoal.router.session.StartupPacket;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.io.IOException;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.Properties;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** The server's end of an in-memory connection. A write runs the messages in it, and their responses wait in a spool. */
final class EmbeddedServer {
    private static final RouterRegistry ROUTERS = new RouterRegistry(Duration.ofSeconds(3));
    private static final int BUFFER_SIZE = 16 << 10;
    private static final int MAX_POLL_DELAY_MILLIS = 100;
    private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(5);

    private final RouterConfig config;
    private final MessageReader in = new MessageReader(BUFFER_SIZE, StartupPacket.LONGEST);
    private final SpillBuffer responses = new SpillBuffer();
    private final MessageWriter out = new MessageWriter(responses, BUFFER_SIZE);

    /** Held by whoever runs the session. Another thread may close the connection meanwhile. */
    private final ReentrantLock lock = new ReentrantLock();

    private volatile @Nullable Session session;
    private volatile boolean closed;
    private volatile boolean timedOut;
    private boolean ended;
    private boolean isPollScheduled;
    private long readPosition;
    private int timeoutMillis;

    EmbeddedServer(RouterConfig config) {
        this.config = config;
        in.expect(true, StartupPacket.LONGEST);
    }

    void write(byte[] bytes, int offset, int length) throws IOException {
        ScheduledFuture<?> timeout = timeoutMillis == 0
                ? null
                : SharedExecutors.TIMER.schedule(
                        () -> SharedExecutors.detach(this::timeOut), timeoutMillis, TimeUnit.MILLISECONDS);
        lock.lock();
        try {
            checkOpen();
            for (int done = 0; done < length && !ended; ) {
                done += in.append(bytes, offset + done, length - done);
                while (!ended && in.next()) {
                    Session open = session;
                    ended = open != null ? !open.handle(in) : !start();
                }
            }
            schedulePoll();
        } catch (ShoalException e) {
            ended = true;
            StartupPacket.reject(out, e);
        } finally {
            lock.unlock();
            if (timeout != null) {
                timeout.cancel(false);
            }
        }
    }

    /** Does in the background what a server does while its client is silent. The lock is held. */
    private void schedulePoll() {
        Session open = session;
        int pollTimeoutMillis = open == null || ended || isPollScheduled ? 0 : open.getPollTimeoutMillis();
        if (pollTimeoutMillis > 0) {
            isPollScheduled = true;
            var unused = SharedExecutors.TIMER.schedule(
                    () -> SharedExecutors.detach(this::poll),
                    Math.min(pollTimeoutMillis, MAX_POLL_DELAY_MILLIS),
                    TimeUnit.MILLISECONDS);
        }
    }

    private void poll() {
        Session open = session;
        lock.lock();
        try {
            isPollScheduled = false;
            if (open != null && !ended && !closed) {
                ended = !open.poll();
                schedulePoll();
            }
        } finally {
            lock.unlock();
        }
    }

    private boolean start() {
        switch (StartupPacket.read(in)) {
            case StartupPacket.Login login -> {
                login.negotiate(out);
                Session opened = Session.login(ROUTERS, config, new Properties(), false, login.parameters(), out);
                opened.attachReader(in);
                session = opened;
            }
            case StartupPacket.Cancel cancel -> Session.cancel(cancel.processId(), cancel.key());
            case StartupPacket.TlsRequest request -> throw MessageReader.violation("no TLS in memory");
            case StartupPacket.GssRequest request -> throw MessageReader.violation("no GSSAPI in memory");
        }
        return session != null;
    }

    /** Responses are there when a write returns, so a caller waits only for what {@link #poll} finds. */
    int read(byte[] into, int offset, int length) throws IOException {
        long start = 0;
        for (boolean first = true; ; first = false) {
            lock.lock();
            try {
                checkOpen();
                if (readPosition < responses.size() || ended) {
                    return readResponses(into, offset, length);
                }
            } finally {
                lock.unlock();
            }
            start = first ? System.nanoTime() : start;
            long left = timeoutMillis == 0 ? POLL_NANOS : start + timeoutMillis * 1_000_000L - System.nanoTime();
            if (left <= 0) {
                throw new SocketTimeoutException("Read timed out");
            }
            LockSupport.parkNanos(Math.min(left, POLL_NANOS));
        }
    }

    private int readResponses(byte[] into, int offset, int length) {
        int count = responses.read(readPosition, into, offset, length);
        readPosition += Math.max(count, 0);
        if (readPosition == responses.size()) {
            responses.clear();
            readPosition = 0;
        }
        return count;
    }

    int available() {
        lock.lock();
        try {
            return (int) Math.min(Integer.MAX_VALUE, responses.size() - readPosition);
        } finally {
            lock.unlock();
        }
    }

    private void checkOpen() throws IOException {
        if (timedOut) {
            throw new SocketTimeoutException("Read timed out");
        }
        if (closed) {
            throw new SocketException("Socket closed");
        }
    }

    int getTimeoutMillis() {
        return timeoutMillis;
    }

    void setTimeoutMillis(int millis) {
        timeoutMillis = millis;
    }

    private void timeOut() {
        if (lock.isLocked() && session != null) {
            timedOut = true;
            close();
        }
    }

    boolean isClosed() {
        return closed;
    }

    void close() {
        closed = true;
        Session open = session;
        if (open != null) {
            open.cancel(ShoalException.of(SqlState.CONNECTION_DOES_NOT_EXIST, "the connection was closed")
                    .fatal());
        }
        lock.lock();
        try {
            if (open != null) {
                open.close();
            }
            responses.close();
            readPosition = 0;
        } finally {
            lock.unlock();
        }
    }
}
