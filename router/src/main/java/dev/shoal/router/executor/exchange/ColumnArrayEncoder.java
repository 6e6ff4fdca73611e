package dev.shoal.router.executor.exchange;

import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.SpillBuffer;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Turns binary rows into one binary array for each column. An array's element has the layout of a row's field. */
public final class ColumnArrayEncoder implements RowSink, AutoCloseable {
    private final List<Integer> elementTypes;
    private final SpillBuffer[] columns;
    private int count;
    private @Nullable List<ParameterValue> parameters;

    /** Fields beyond the given types are ignored. */
    public ColumnArrayEncoder(List<Integer> elementTypes) {
        this.elementTypes = elementTypes;
        this.columns = new SpillBuffer[elementTypes.size()];
        Arrays.setAll(columns, column -> new SpillBuffer());
    }

    @Override
    public void row(byte[] row, int offset, int length) {
        int at = offset + Short.BYTES;
        for (SpillBuffer column : columns) {
            int size = Integer.BYTES + Math.max(Bytes.int32(row, at), 0);
            column.write(row, at, size);
            at += size;
        }
        count++;
    }

    /** The arrays, once all rows are in. Their types are left for a cast in the SQL to give. */
    public List<ParameterValue> parameters() {
        if (parameters == null) {
            parameters = IntStream.range(0, columns.length)
                    .mapToObj(i -> ParameterValue.streamed(0, header(elementTypes.get(i)), columns[i]))
                    .toList();
        }
        return parameters;
    }

    /** Dimensions, a flag that NULLs may occur, the element type, then the one dimension's length and lower bound. */
    private byte[] header(int elementType) {
        return ByteBuffer.allocate(5 * Integer.BYTES)
                .putInt(1)
                .putInt(1)
                .putInt(elementType)
                .putInt(count)
                .putInt(1)
                .array();
    }

    @Override
    public void close() {
        for (SpillBuffer column : columns) {
            column.close();
        }
    }
}
