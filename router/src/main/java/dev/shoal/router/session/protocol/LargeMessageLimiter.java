package dev.shoal.router.session.protocol;

import dev.shoal.router.protocol.MessageReader;
import dev.shoal.router.protocol.SpillBuffer;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Admits one client's large messages to a share of the heap that all clients have together. A message waits in a spool
 * until it is complete, so a client that stalls reserves no heap.
 */
public final class LargeMessageLimiter implements MessageReader.Overflow {
    /** The limit on a message, such as a Bind with its values or a piece of COPY data. */
    static final int MAX_MESSAGE_BYTES =
            (int) Math.min(MessageReader.MAX_MESSAGE_BYTES, Runtime.getRuntime().maxMemory() / 2);

    /** The text of a Query or a Parse is copied several times during processing. */
    private static final int STATEMENT_COPIES = 8;

    private static final long RESERVE_TIMEOUT_SECONDS = 10;
    private static final Semaphore AVAILABLE_BYTES = new Semaphore(MAX_MESSAGE_BYTES, true);

    private final SpillBuffer partialMessage = new SpillBuffer();
    private @Nullable ShoalException refusal;
    private int requestedBytes;
    private int reservedBytes;

    @Override
    public void begin(char type, int length) {
        release();
        boolean statement = type == 'Q' || type == 'P';
        int limit = statement ? MAX_MESSAGE_BYTES / STATEMENT_COPIES : MAX_MESSAGE_BYTES;
        requestedBytes = statement ? length * STATEMENT_COPIES : length;
        refusal = length <= limit
                ? null
                : ShoalException.of(
                                SqlState.PROGRAM_LIMIT_EXCEEDED,
                                "a %s of %d bytes exceeds the limit of %d bytes"
                                        .formatted(statement ? "statement" : "message", length, limit))
                        .with(
                                ShoalException.HINT,
                                (statement ? "Send large values as parameters or by COPY" : "Send less at once")
                                        + ", or give the router a larger heap.");
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        if (refusal == null) {
            try {
                partialMessage.write(bytes, offset, length);
            } catch (ShoalException full) {
                refusal = full;
            }
        }
    }

    @Override
    public byte[] end() {
        try (partialMessage) {
            if (refusal != null) {
                throw refusal;
            }
            reserve();
            byte[] body = new byte[(int) partialMessage.size()];
            partialMessage.readFully(body, body.length);
            return body;
        } catch (OutOfMemoryError e) {
            throw createOutOfMemoryError();
        }
    }

    private void reserve() {
        try {
            if (!AVAILABLE_BYTES.tryAcquire(requestedBytes, RESERVE_TIMEOUT_SECONDS, TimeUnit.SECONDS)) {
                throw createOutOfMemoryError();
            }
            reservedBytes = requestedBytes;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw createOutOfMemoryError();
        }
    }

    private ShoalException createOutOfMemoryError() {
        return ShoalException.of(
                        SqlState.OUT_OF_MEMORY,
                        "could not reserve %d bytes for a protocol message: %d of %d are free"
                                .formatted(requestedBytes, AVAILABLE_BYTES.availablePermits(), MAX_MESSAGE_BYTES))
                .with(ShoalException.HINT, "Try again, or give the router a larger heap.");
    }

    /** Releases the reservation of the last message. */
    public void release() {
        if (reservedBytes > 0) {
            AVAILABLE_BYTES.release(reservedBytes);
            reservedBytes = 0;
        }
    }

    public void close() {
        release();
        partialMessage.close();
    }
}
