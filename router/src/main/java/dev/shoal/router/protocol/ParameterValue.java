package dev.shoal.router.protocol;

import java.nio.charset.Charset;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The value of one {@code $n}: a slice of {@code bytes} (null for NULL), followed by the contents of {@code rest} if
 * there is one. The type is the coordinator's OID, or 0 to have it inferred. Text is in the session's client encoding.
 */
@SuppressWarnings("ArrayRecordComponent") // Values pass through without a copy, and are never compared.
public record ParameterValue(
        int type,
        boolean binary,
        byte @Nullable [] bytes,
        int offset,
        int length,
        @Nullable SpillBuffer rest) {
    public static ParameterValue of(int type, boolean binary, byte @Nullable [] bytes) {
        return new ParameterValue(type, binary, bytes, 0, bytes == null ? 0 : bytes.length, null);
    }

    public static ParameterValue text(int type, @Nullable String value, Charset charset) {
        return of(type, false, value == null ? null : value.getBytes(charset));
    }

    /** A binary value too large for the heap, such as an array's header and its spooled elements. */
    public static ParameterValue streamed(int type, byte[] header, SpillBuffer rest) {
        return new ParameterValue(type, true, header, 0, header.length, rest);
    }

    public ParameterValue withType(int newType) {
        return newType == type ? this : new ParameterValue(newType, binary, bytes, offset, length, rest);
    }

    public long size() {
        return length + (rest == null ? 0 : rest.size());
    }

    public static long totalSize(List<ParameterValue> parameters) {
        long total = 0;
        for (ParameterValue parameter : parameters) {
            total += parameter.size();
        }
        return total;
    }
}
