package dev.shoal.router.protocol;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Bytes that are written once and read any number of times: in memory while they are few, then in a private temporary
 * file. All spools of a JVM share one budget of heap and one of disk. Readers may run concurrently once writing is over.
 */
public final class SpillBuffer extends OutputStream {
    private static final int CHUNK = 64 << 10;
    private static final int MAX_IN_MEMORY_BYTES = 4 << 20;
    private static final long HEAP_BUDGET = Runtime.getRuntime().maxMemory() / 8;
    private static final long DISK_BUDGET = Long.getLong("shoal.maxSpillMegabytes", 32 << 10) << 20;
    private static final AtomicLong HEAP_USED = new AtomicLong();
    private static final AtomicLong DISK_USED = new AtomicLong();

    /** The bytes that follow those in the file. */
    private byte[] tail = {};

    private int tailLength;
    private @Nullable FileChannel file;
    private long fileLength;

    public long size() {
        return fileLength + tailLength;
    }

    @Override
    public void write(int value) {
        if (tailLength == tail.length) {
            ensureCapacity();
        }
        tail[tailLength++] = (byte) value;
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        for (int done = 0; done < length; ) {
            if (tailLength == tail.length) {
                ensureCapacity();
            }
            int step = Math.min(length - done, tail.length - tailLength);
            System.arraycopy(bytes, offset + done, tail, tailLength, step);
            tailLength += step;
            done += step;
        }
    }

    public void writeInt32(int value) {
        for (int shift = 24; shift >= 0; shift -= 8) {
            write(value >> shift);
        }
    }

    /** Appends a row as a DataRow message, for {@link #replay} to read. */
    public void writeRow(byte[] bytes, int offset, int length) {
        write('D');
        writeInt32(length + 4);
        write(bytes, offset, length);
    }

    /** Passes on the rows of a spool that holds nothing else. */
    public void replay(RowSink sink) {
        InputStream in = read();
        MessageReader rows = new MessageReader(CHUNK, Integer.MAX_VALUE - 16);
        try {
            while (rows.next(in)) {
                sink.row(rows.array(), rows.position(), rows.remaining());
            }
        } catch (IOException e) {
            throw createIoError(e);
        }
    }

    private void ensureCapacity() {
        boolean mayGrow = file == null && tail.length < MAX_IN_MEMORY_BYTES && HEAP_USED.get() < HEAP_BUDGET;
        if (tail.length < CHUNK || mayGrow) {
            resize(Math.max(256, tail.length * 2));
            return;
        }
        if (DISK_USED.get() + tailLength > DISK_BUDGET) {
            throw ShoalException.of(
                            SqlState.CONFIGURATION_LIMIT_EXCEEDED,
                            "the router's spill space of " + (DISK_BUDGET >> 20) + " MB is used up")
                    .with(ShoalException.HINT, "Fetch fewer rows, or raise the property shoal.maxSpillMegabytes.");
        }
        try {
            if (file == null) {
                file = FileChannel.open(Files.createTempFile("shoal", ".spill"), READ, WRITE, DELETE_ON_CLOSE);
            }
            // The JDK keeps a direct buffer per thread as large as the largest write.
            for (int at = 0; at < tailLength; ) {
                at += file.write(ByteBuffer.wrap(tail, at, Math.min(CHUNK, tailLength - at)), fileLength + at);
            }
        } catch (IOException e) {
            throw createIoError(e);
        }
        DISK_USED.addAndGet(tailLength);
        fileLength += tailLength;
        tailLength = 0;
        resize(CHUNK);
    }

    private void resize(int capacity) {
        if (capacity != tail.length) {
            HEAP_USED.addAndGet((long) capacity - tail.length);
            tail = Arrays.copyOf(tail, capacity);
        }
    }

    /** Copies bytes from a position, and returns how many: -1 at the end. */
    public int read(long position, byte[] into, int offset, int length) {
        if (position >= size()) {
            return -1;
        }
        if (file == null || position >= fileLength) {
            int from = (int) (position - fileLength);
            int count = Math.min(length, tailLength - from);
            System.arraycopy(tail, from, into, offset, count);
            return count;
        }
        try {
            return file.read(ByteBuffer.wrap(into, offset, Math.min(length, CHUNK)), position);
        } catch (IOException e) {
            throw createIoError(e);
        }
    }

    /** Copies the first {@code length} bytes to the start of an array. */
    public void readFully(byte[] into, int length) {
        for (int at = 0; at < length; ) {
            at += read(at, into, at, length - at);
        }
    }

    /** An unbuffered stream from the start. */
    public InputStream read() {
        return new InputStream() {
            private long position;

            @Override
            public int read() {
                byte[] one = new byte[1];
                return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
            }

            @Override
            public int read(byte[] into, int offset, int length) {
                int count = length == 0 ? 0 : SpillBuffer.this.read(position, into, offset, length);
                position += Math.max(count, 0);
                return count;
            }
        };
    }

    /** Empties the spool for further use, keeping a small buffer. */
    public void clear() {
        tailLength = 0;
        resize(Math.min(tail.length, CHUNK));
        DISK_USED.addAndGet(-fileLength);
        fileLength = 0;
        FileChannel open = file;
        file = null;
        if (open != null) {
            try {
                open.close();
            } catch (IOException e) {
                throw createIoError(e);
            }
        }
    }

    @Override
    public void close() {
        resize(0);
        clear();
    }

    private static ShoalException createIoError(IOException e) {
        return ShoalException.of(SqlState.IO_ERROR, "the router could not use its spill file: " + e.getMessage())
                .causedBy(e);
    }
}
