package dev.shoal.router.executor.constraint;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.SpillBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The binary rows of {@code shoal.take_changes}, spooled by consumer and operation in the order of their capture. */
public final class CapturedChanges implements RowSink, AutoCloseable {
    /** Bounds the heap that one batch takes, with {@link #ENTRY_OVERHEAD_BYTES} for each entry's objects. */
    static final int BATCH_BYTES = 8 << 20;

    private static final int ENTRY_OVERHEAD_BYTES = 64;

    /** The dimension count, the NULL flag and the element type come before an array's length, and its lower bound after. */
    private static final int ARRAY_LENGTH_OFFSET = 3 * Integer.BYTES;

    private static final int ARRAY_HEADER_BYTES = 5 * Integer.BYTES;

    /** Receives one entry, whose payload is a range of {@code bytes} that is valid only during the call. */
    interface EntryVisitor {
        void visit(int hash, byte[] bytes, int offset, int length, byte @Nullable [] signature);
    }

    private static final class Spool {
        final SpillBuffer rows = new SpillBuffer();
        boolean isPacked = true;
    }

    private final Map<String, Map<Character, Spool>> spools = new LinkedHashMap<>();

    /** The consumer and operation fields of the previous row, which the next one usually repeats. */
    private byte[] previousHeader = {};

    private @Nullable Spool previousSpool;

    @Override
    public void row(byte[] bytes, int offset, int length) {
        int headerStart = offset + Short.BYTES;
        int consumerLength = Bytes.int32(bytes, headerStart);
        int headerEnd = headerStart + 2 * Integer.BYTES + consumerLength + 1;
        Spool spool = previousSpool;
        if (spool == null || !Arrays.equals(bytes, headerStart, headerEnd, previousHeader, 0, previousHeader.length)) {
            spool = spools.computeIfAbsent(
                            new String(bytes, headerStart + Integer.BYTES, consumerLength, US_ASCII),
                            consumer -> new LinkedHashMap<>())
                    .computeIfAbsent((char) bytes[headerEnd - 1], operation -> new Spool());
            previousHeader = Arrays.copyOfRange(bytes, headerStart, headerEnd);
            previousSpool = spool;
        }
        spool.isPacked &= Bytes.int32(bytes, headerEnd) < 0;
        spool.rows.writeRow(bytes, headerEnd, offset + length - headerEnd);
    }

    public boolean isEmpty() {
        return spools.isEmpty();
    }

    /** Returns the consumers whose name starts with {@code prefix}. */
    public List<String> getConsumers(String prefix) {
        return spools.keySet().stream()
                .filter(consumer -> consumer.startsWith(prefix))
                .toList();
    }

    Set<Character> getOperations(String consumer) {
        return spools.getOrDefault(consumer, Map.of()).keySet();
    }

    /** Returns the size of the entries if all are unsigned and in the client's encoding, and else 0. */
    long getPackedBytes(String consumer, char operation) {
        Spool spool = findSpool(consumer, operation);
        return spool != null && spool.isPacked ? spool.rows.size() : 0;
    }

    /** Passes the entries of one consumer and operation to {@code action} in batches, which may run statements. */
    public void forEachBatch(String consumer, char operation, Consumer<List<ChangeEntry>> action) {
        forEachBatch(consumer, operation, BATCH_BYTES, action);
    }

    void forEachBatch(String consumer, char operation, int maxBatchBytes, Consumer<List<ChangeEntry>> action) {
        BatchCollector collector = new BatchCollector(maxBatchBytes, action);
        forEachEntry(consumer, operation, collector);
        collector.flush();
    }

    void forEachEntry(String consumer, char operation, EntryVisitor visitor) {
        Spool spool = findSpool(consumer, operation);
        if (spool != null) {
            spool.rows.replay((bytes, offset, length) -> visitRow(bytes, offset, length, visitor));
        }
    }

    private @Nullable Spool findSpool(String consumer, char operation) {
        return spools.getOrDefault(consumer, Map.of()).get(operation);
    }

    /** Reads the fields hash, payload and signature. */
    private static void visitRow(byte[] bytes, int offset, int length, EntryVisitor visitor) {
        if (Bytes.int32(bytes, offset) < 0) {
            visitPackedEntries(bytes, offset + 2 * Integer.BYTES, visitor);
            return;
        }
        int payloadStart = offset + 3 * Integer.BYTES;
        int payloadLength = Bytes.int32(bytes, payloadStart - Integer.BYTES);
        int payloadEnd = payloadStart + payloadLength;
        visitor.visit(
                Bytes.int32(bytes, offset + Integer.BYTES),
                bytes,
                payloadStart,
                payloadLength,
                Bytes.int32(bytes, payloadEnd) < 0
                        ? null
                        : Arrays.copyOfRange(bytes, payloadEnd + Integer.BYTES, offset + length));
    }

    private static void visitPackedEntries(byte[] bytes, int offset, EntryVisitor visitor) {
        int hashField = offset + ARRAY_HEADER_BYTES;
        int entryCount = Bytes.int32(bytes, offset + ARRAY_LENGTH_OFFSET);
        int payloadField = hashField + entryCount * 2 * Integer.BYTES + ARRAY_HEADER_BYTES;
        for (int i = 0; i < entryCount; i++) {
            int payloadLength = Bytes.int32(bytes, payloadField);
            visitor.visit(
                    Bytes.int32(bytes, hashField + Integer.BYTES),
                    bytes,
                    payloadField + Integer.BYTES,
                    payloadLength,
                    null);
            hashField += 2 * Integer.BYTES;
            payloadField += Integer.BYTES + payloadLength;
        }
    }

    @Override
    public void close() {
        spools.values().forEach(byOperation -> byOperation.values().forEach(spool -> spool.rows.close()));
    }

    private static final class BatchCollector implements EntryVisitor {
        private final int maxBatchBytes;
        private final Consumer<List<ChangeEntry>> action;
        private List<ChangeEntry> batch = new ArrayList<>();
        private long batchBytes;

        BatchCollector(int maxBatchBytes, Consumer<List<ChangeEntry>> action) {
            this.maxBatchBytes = maxBatchBytes;
            this.action = action;
        }

        @Override
        public void visit(int hash, byte[] bytes, int offset, int length, byte @Nullable [] signature) {
            if (batchBytes >= maxBatchBytes) {
                flush();
            }
            batch.add(new ChangeEntry(hash, Arrays.copyOfRange(bytes, offset, offset + length), signature));
            batchBytes += length + (signature == null ? 0 : signature.length) + ENTRY_OVERHEAD_BYTES;
        }

        void flush() {
            if (!batch.isEmpty()) {
                action.accept(batch);
                batch = new ArrayList<>();
                batchBytes = 0;
            }
        }
    }
}
