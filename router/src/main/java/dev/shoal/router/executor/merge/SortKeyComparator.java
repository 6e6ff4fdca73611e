package dev.shoal.router.executor.merge;

import dev.shoal.router.plan.SortedMerge;
import dev.shoal.router.protocol.Bytes;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/** Orders the current rows of two runs by their sort keys, which are in PostgreSQL's binary format. */
final class SortKeyComparator implements Comparator<SortedRun> {
    /** A numeric starts with four int16: its digit count, weight, sign and display scale. */
    private static final int NUMERIC_HEADER_BYTES = 8;

    private final SortedMerge.Key[] keys;

    SortKeyComparator(List<SortedMerge.Key> keys) {
        this.keys = keys.toArray(SortedMerge.Key[]::new);
    }

    @Override
    public int compare(SortedRun leftRun, SortedRun rightRun) {
        byte[] left = leftRun.getBytes();
        byte[] right = rightRun.getBytes();
        int leftStart = leftRun.getKeysStart();
        int rightStart = rightRun.getKeysStart();
        for (SortedMerge.Key key : keys) {
            int leftLength = Bytes.int32(left, leftStart);
            int rightLength = Bytes.int32(right, rightStart);
            leftStart += Integer.BYTES;
            rightStart += Integer.BYTES;
            if ((leftLength < 0) != (rightLength < 0)) {
                return (leftLength < 0) == key.hasNullsFirst() ? -1 : 1;
            } else if (leftLength >= 0) {
                int order =
                        switch (key.order()) {
                            case INTEGER ->
                                Long.compare(
                                        readInteger(left, leftStart, leftLength),
                                        readInteger(right, rightStart, rightLength));
                            case FLOAT ->
                                Double.compare(
                                        readFloat(left, leftStart, leftLength),
                                        readFloat(right, rightStart, rightLength));
                            case NUMERIC ->
                                compareNumerics(left, leftStart, leftLength, right, rightStart, rightLength);
                            case BYTES ->
                                Arrays.compareUnsigned(
                                        left,
                                        leftStart,
                                        leftStart + leftLength,
                                        right,
                                        rightStart,
                                        rightStart + rightLength);
                        };
                if (order != 0) {
                    return key.isDescending() ? -order : order;
                }
                leftStart += leftLength;
                rightStart += rightLength;
            }
        }
        return 0;
    }

    static long readInteger(byte[] bytes, int start, int length) {
        return length == Long.BYTES
                ? Bytes.int64(bytes, start)
                : length == Integer.BYTES ? Bytes.int32(bytes, start) : Bytes.int16(bytes, start);
    }

    /** Adding 0 turns -0 into 0. {@link Double#compare} puts NaN last, as PostgreSQL does. */
    private static double readFloat(byte[] bytes, int start, int length) {
        return 0.0
                + (length == Long.BYTES
                        ? Double.longBitsToDouble(Bytes.int64(bytes, start))
                        : Float.intBitsToFloat(Bytes.int32(bytes, start)));
    }

    /** A server sends base-10,000 digits without leading or trailing zeros. */
    private static int compareNumerics(
            byte[] left, int leftStart, int leftLength, byte[] right, int rightStart, int rightLength) {
        int sign = getNumericClass(left, leftStart);
        int order = Integer.compare(sign, getNumericClass(right, rightStart));
        if (order != 0 || Math.abs(sign) != 1) {
            return order;
        }
        order = Short.compare(Bytes.int16(left, leftStart + Short.BYTES), Bytes.int16(right, rightStart + Short.BYTES));
        return sign
                * (order != 0
                        ? order
                        : Arrays.compareUnsigned(
                                left,
                                leftStart + NUMERIC_HEADER_BYTES,
                                leftStart + leftLength,
                                right,
                                rightStart + NUMERIC_HEADER_BYTES,
                                rightStart + rightLength));
    }

    /** Returns the sign of a finite numeric, twice that of an infinite one, and 3 for NaN. */
    private static int getNumericClass(byte[] bytes, int start) {
        return switch (Short.toUnsignedInt(Bytes.int16(bytes, start + 2 * Short.BYTES))) {
            case 0xC000 -> 3;
            case 0xD000 -> 2;
            case 0xF000 -> -2;
            case 0x4000 -> -1;
            default -> Bytes.int16(bytes, start) == 0 ? 0 : 1;
        };
    }
}
