package dev.shoal.catalog.hash;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.regex.Pattern;

/** PostgreSQL's hash_numeric: the hash of the significant base-10000 digits, XOR their weight. */
final class NumericHash {
    private static final Pattern PLAIN = Pattern.compile("[+-]?(\\d{1,100}(\\.\\d{0,100})?|\\.\\d{1,100})");
    private static final BigInteger BASE = BigInteger.valueOf(10_000);
    private static final int MAX_BINARY_DIGITS = 50;
    private static final int NEGATIVE = 0x4000;

    private NumericHash() {}

    static long ofText(String text, int typeModifier) {
        return PLAIN.matcher(text).matches() ? of(new BigDecimal(text), typeModifier) : KeyHash.UNKNOWN;
    }

    /** The layout is int16 digit count, weight, sign and scale, then the digits. */
    static long ofBinary(byte[] bytes, int offset, int length, int typeModifier) {
        if (length < 8) {
            return KeyHash.UNKNOWN;
        }
        ByteBuffer in = ByteBuffer.wrap(bytes, offset, length);
        int count = in.getShort();
        int weight = in.getShort();
        int sign = in.getShort();
        int scale = in.getShort();
        boolean finite = sign == 0 || sign == NEGATIVE;
        if (!finite || count > MAX_BINARY_DIGITS || Math.abs(weight) > MAX_BINARY_DIGITS || length != 8 + 2 * count) {
            return KeyHash.UNKNOWN;
        }
        BigInteger digits = BigInteger.ZERO;
        for (int i = 0; i < count; i++) {
            digits = digits.multiply(BASE).add(BigInteger.valueOf(in.getShort()));
        }
        BigDecimal value = new BigDecimal(digits, 4 * (count - 1 - weight));
        return of(value.setScale(Math.min(scale, value.scale()), RoundingMode.DOWN), typeModifier);
    }

    private static long of(BigDecimal value, int typeModifier) {
        BigDecimal stored = typeModifier < 0 ? value : value.setScale(scaleOf(typeModifier), RoundingMode.HALF_UP);
        if (stored.signum() == 0) {
            return -1;
        }
        BigDecimal stripped = stored.abs().stripTrailingZeros();
        int fractionDigits = Math.ceilDiv(stripped.scale(), 4);
        String decimal = stripped.setScale(4 * fractionDigits).unscaledValue().toString();
        int count = Math.ceilDiv(decimal.length(), 4);
        ByteBuffer digits = ByteBuffer.allocate(2 * count).order(ByteOrder.LITTLE_ENDIAN);
        for (int end = decimal.length() - 4 * (count - 1); end <= decimal.length(); end += 4) {
            digits.putShort((short) Integer.parseInt(decimal, Math.max(0, end - 4), end, 10));
        }
        return JenkinsHash.ofBytes(digits.array(), 0, 2 * count) ^ (count - 1 - fractionDigits);
    }

    /** The scale is the low 11 bits, signed, after the varlena header is taken off. */
    private static int scaleOf(int typeModifier) {
        return ((typeModifier - 4) << 21) >> 21;
    }
}
