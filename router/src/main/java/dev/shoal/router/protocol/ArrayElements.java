package dev.shoal.router.protocol;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Splits an array parameter into its elements, without a copy. It reads only the forms that drivers send. */
public final class ArrayElements {
    /** The number of dimensions, the flags, the element type, and the length and lower bound of the one dimension. */
    private static final int BINARY_HEADER_BYTES = 5 * Integer.BYTES;

    private ArrayElements() {}

    /** Returns the elements that are not NULL, with the type 0; or null if only a server can read {@code array}. */
    public static @Nullable List<ParameterValue> split(ParameterValue array) {
        byte[] bytes = array.bytes();
        if (bytes == null) {
            return List.of();
        } else if (array.rest() != null) {
            return null;
        }
        int end = array.offset() + array.length();
        return array.binary() ? splitBinary(bytes, array.offset(), end) : splitText(bytes, array.offset(), end);
    }

    private static @Nullable List<ParameterValue> splitBinary(byte[] bytes, int start, int end) {
        if (end - start < BINARY_HEADER_BYTES || Bytes.int32(bytes, start) != 1) {
            return null;
        }
        List<ParameterValue> elements = new ArrayList<>();
        int position = start + BINARY_HEADER_BYTES;
        while (end - position >= Integer.BYTES) {
            int length = Bytes.int32(bytes, position);
            position += Integer.BYTES;
            if (length < -1 || length > end - position) {
                return null;
            } else if (length >= 0) {
                elements.add(new ParameterValue(0, true, bytes, position, length, null));
                position += length;
            }
        }
        return position == end ? elements : null;
    }

    /** One dimension, with no bounds, no backslash, and no white space outside quotes. */
    private static @Nullable List<ParameterValue> splitText(byte[] bytes, int start, int end) {
        if (end - start < 2 || bytes[start] != '{' || bytes[end - 1] != '}') {
            return null;
        }
        List<ParameterValue> elements = new ArrayList<>();
        int closingBrace = end - 1;
        for (int position = start + 1; position < closingBrace; position++) {
            boolean isQuoted = bytes[position] == '"';
            int valueStart = isQuoted ? position + 1 : position;
            position = valueStart;
            while (position < closingBrace && isValueByte(bytes[position], isQuoted)) {
                position++;
            }
            int length = position - valueStart;
            if (isQuoted ? bytes[position++] != '"' : length == 0) {
                return null;
            } else if (position < closingBrace && bytes[position] != ',') {
                return null;
            } else if (isQuoted || !isNull(bytes, valueStart, length)) {
                elements.add(new ParameterValue(0, false, bytes, valueStart, length, null));
            }
        }
        return elements;
    }

    private static boolean isValueByte(byte value, boolean isQuoted) {
        return value != '"'
                && value != '\\'
                && (isQuoted || (Byte.toUnsignedInt(value) > ' ' && value != ',' && value != '{' && value != '}'));
    }

    private static boolean isNull(byte[] bytes, int offset, int length) {
        return length == 4 && new String(bytes, offset, length, StandardCharsets.US_ASCII).equalsIgnoreCase("null");
    }
}
