package dev.shoal.router.executor.distinct;

import dev.shoal.router.plan.distinct.CountColumn;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.SpillBuffer;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;

/** Spools the results of groups, and adds them to the partial rows that lead the groups. See {@link CountColumn}. */
final class GroupCountEmitter implements AutoCloseable {
    private static final int HEADER_BYTES = Long.BYTES + 2 * Integer.BYTES;
    private static final int INT8_FIELD_BYTES = Integer.BYTES + Long.BYTES;

    private final int resultCount;
    private final boolean hasGroupingSets;
    private final RowBuilder row;

    /** For each group: its leader's row number, its grouping set, and the length and bytes of its results. */
    private final SpillBuffer groups = new SpillBuffer();

    private final ByteBuffer header = ByteBuffer.allocate(HEADER_BYTES);
    private long rowNumber;

    GroupCountEmitter(int columnCount, int resultCount, boolean hasGroupingSets) {
        this.resultCount = resultCount;
        this.hasGroupingSets = hasGroupingSets;
        this.row = new RowBuilder(columnCount + resultCount);
    }

    /** Groups must come in the order of their leaders. Under grouping sets, all results are counts. */
    void add(long leader, int set, byte[] results) {
        groups.write(
                header.clear()
                        .putLong(leader)
                        .putInt(set)
                        .putInt(results.length)
                        .array(),
                0,
                HEADER_BYTES);
        groups.write(results, 0, results.length);
    }

    /** Passes on the partial rows, each followed by the result columns. */
    void annotate(SpillBuffer partials, RowSink sink) {
        add(-1, 0, new byte[0]);
        InputStream in = new BufferedInputStream(groups.read());
        readFully(in, header.array());
        Map<Integer, byte[]> resultsBySet = new HashMap<>();
        partials.replay((bytes, offset, length) -> {
            resultsBySet.clear();
            while (header.getLong(0) == rowNumber) {
                resultsBySet.put(
                        header.getInt(Long.BYTES), readFully(in, new byte[header.getInt(Long.BYTES + Integer.BYTES)]));
                readFully(in, header.array());
            }
            row.fields(bytes, offset, length);
            appendResults(resultsBySet);
            row.sendTo(sink);
            rowNumber++;
        });
    }

    private void appendResults(Map<Integer, byte[]> resultsBySet) {
        if (resultsBySet.isEmpty()) {
            row.nulls(resultCount);
        } else if (!hasGroupingSets) {
            row.fields(resultsBySet.values().iterator().next());
        } else {
            for (int i = 0; i < resultCount; i++) {
                int start = i * INT8_FIELD_BYTES + Integer.BYTES;
                Map<Integer, Long> counts = resultsBySet.entrySet().stream()
                        .collect(Collectors.toMap(Map.Entry::getKey, set -> Bytes.int64(set.getValue(), start)));
                row.bytes(CountColumn.ofLeader(rowNumber, counts).getBytes(StandardCharsets.US_ASCII));
            }
        }
    }

    private static byte[] readFully(InputStream in, byte[] target) {
        try {
            in.readNBytes(target, 0, target.length);
            return target;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        groups.close();
    }
}
