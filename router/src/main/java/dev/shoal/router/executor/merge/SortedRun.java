package dev.shoal.router.executor.merge;

import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.SpillBuffer;

/** The rows that one task has sent and the merge has not yet taken. All but a window of them may be in a spill file. */
final class SortedRun implements AutoCloseable {
    private static final int MAX_READ_AHEAD_BYTES = 32 << 10;

    private final int resultColumnCount;

    /** Each row follows its length. */
    private final SpillBuffer queue = new SpillBuffer();

    private long queuePosition;
    private byte[] window = {};
    private int windowEnd;
    private int rowStart;
    private int keysStart;
    private int rowEnd;

    SortedRun(int resultColumnCount) {
        this.resultColumnCount = resultColumnCount;
    }

    void append(byte[] bytes, int offset, int length) {
        queue.writeInt32(length);
        queue.write(bytes, offset, length);
    }

    boolean hasRow() {
        return rowStart < rowEnd;
    }

    /** Moves to the next row, and returns whether one has arrived. */
    boolean advance() {
        rowStart = rowEnd;
        if (rowStart == windowEnd && queue.size() == 0) {
            return false;
        }
        fillWindow(Integer.BYTES);
        int length = Bytes.int32(window, rowStart);
        fillWindow(Integer.BYTES + length);
        rowStart += Integer.BYTES;
        rowEnd = rowStart + length;
        keysStart = rowStart + Short.BYTES;
        for (int column = 0; column < resultColumnCount; column++) {
            keysStart += Integer.BYTES + Math.max(0, Bytes.int32(window, keysStart));
        }
        return true;
    }

    /** Returns the array that holds the current row. */
    byte[] getBytes() {
        return window;
    }

    /** Returns the index in {@link #getBytes} of the current row's first sort key. */
    int getKeysStart() {
        return keysStart;
    }

    void sendResultColumns(RowSink sink) {
        Bytes.putInt16(window, rowStart, resultColumnCount);
        sink.row(window, rowStart, keysStart - rowStart);
    }

    /** Makes the window hold {@code byteCount} bytes from {@link #rowStart} on. */
    private void fillWindow(int byteCount) {
        int keptCount = windowEnd - rowStart;
        if (keptCount >= byteCount) {
            return;
        }
        int size = (int) Math.max(byteCount, Math.min(MAX_READ_AHEAD_BYTES, keptCount + queue.size() - queuePosition));
        byte[] target = size > window.length ? new byte[size] : window;
        System.arraycopy(window, rowStart, target, 0, keptCount);
        window = target;
        rowStart = 0;
        for (windowEnd = keptCount; windowEnd < size; ) {
            int readCount = queue.read(queuePosition, window, windowEnd, size - windowEnd);
            queuePosition += readCount;
            windowEnd += readCount;
        }
        if (queuePosition == queue.size()) {
            queue.clear();
            queuePosition = 0;
        }
    }

    @Override
    public void close() {
        queue.close();
    }
}
