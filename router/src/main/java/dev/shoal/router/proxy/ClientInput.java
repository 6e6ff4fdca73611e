package dev.shoal.router.proxy;

import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.util.Arrays;
import java.util.concurrent.locks.ReentrantLock;

/** A client's bytes, with a read-ahead that another thread may do while the session is busy. */
final class ClientInput extends InputStream {
    /** The end of a client that has queued more than this shows only once that has been read. */
    private static final int MAX_READ_AHEAD_BYTES = 256 << 10;

    private final Socket socket;
    private final InputStream in;
    private final ReentrantLock lock = new ReentrantLock();
    private byte[] ahead = new byte[256];
    private int buffered;
    private boolean ended;

    ClientInput(Socket socket) throws IOException {
        this.socket = socket;
        this.in = socket.getInputStream();
    }

    @Override
    public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
        lock.lock();
        try {
            if (buffered == 0) {
                return ended ? -1 : in.read(into, offset, length);
            }
            int count = Math.min(length, buffered);
            System.arraycopy(ahead, 0, into, offset, count);
            buffered -= count;
            System.arraycopy(ahead, count, ahead, 0, buffered);
            return count;
        } finally {
            lock.unlock();
        }
    }

    /** Waits a while, and says whether to read. With 0 the read itself does the waiting. */
    boolean await(int millis) {
        if (millis == 0) {
            return true;
        }
        lock.lock();
        try {
            if (buffered == 0) {
                readAhead(millis);
            }
            return buffered > 0 || ended;
        } finally {
            lock.unlock();
        }
    }

    /** Whether the client has closed its connection. */
    boolean hasEnded() {
        if (!lock.tryLock()) {
            return false;
        }
        try {
            for (int before = -1; before < buffered && buffered < MAX_READ_AHEAD_BYTES && !ended; ) {
                before = buffered;
                ahead = buffered < ahead.length ? ahead : Arrays.copyOf(ahead, 4 * buffered);
                readAhead(1);
            }
            return ended;
        } finally {
            lock.unlock();
        }
    }

    private void readAhead(int millis) {
        try {
            socket.setSoTimeout(millis);
            try {
                int count = in.read(ahead, buffered, ahead.length - buffered);
                ended |= count < 0;
                buffered += Math.max(count, 0);
            } finally {
                socket.setSoTimeout(0);
            }
        } catch (SocketTimeoutException quiet) {
            // The client is connected, and has sent nothing.
        } catch (IOException e) {
            ended = true;
        }
    }
}
