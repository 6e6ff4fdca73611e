package dev.shoal.router.routine.runtime;

import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.SpillBuffer;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import org.jspecify.annotations.Nullable;

/** Collects strings, spilling to disk, and passes them to a statement as one {@code text[]} parameter. */
public final class TextArrayBuffer implements AutoCloseable {
    private final SpillBuffer elements = new SpillBuffer();
    private final Charset charset;
    private int size;

    public TextArrayBuffer(Charset charset) {
        this.charset = charset;
    }

    public void add(@Nullable String element) {
        if (element == null) {
            elements.writeInt32(-1);
        } else {
            byte[] bytes = element.getBytes(charset);
            elements.writeInt32(bytes.length);
            elements.write(bytes, 0, bytes.length);
        }
        size++;
    }

    public int size() {
        return size;
    }

    /** The header holds the dimension count, a flag for NULLs, the element type, the length and the lower bound. */
    public ParameterValue toParameter() {
        byte[] header = ByteBuffer.allocate(5 * Integer.BYTES)
                .putInt(1)
                .putInt(1)
                .putInt(DataType.TEXT.oid())
                .putInt(size)
                .putInt(1)
                .array();
        return ParameterValue.streamed(DataType.TEXT.arrayOid(), header, elements);
    }

    @Override
    public void close() {
        elements.close();
    }
}
