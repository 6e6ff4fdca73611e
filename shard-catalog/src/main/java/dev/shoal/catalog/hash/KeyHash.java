package dev.shoal.catalog.hash;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Optional;

/**
 * PostgreSQL's hash of a distribution key, computed from a value on the wire. A result is an int, or {@link #UNKNOWN}
 * for a type or spelling that only a server can read for sure; {@link #sql} then asks one. Text must be UTF-8. A value
 * that the server will reject may have any hash.
 *
 * @param typeOid the base type of the values
 * @param typeModifier applied before hashing, as on assignment; -1 for none
 * @param utf8Server whether the server stores text as UTF-8
 */
public record KeyHash(HashFamily family, int typeOid, int typeModifier, boolean utf8Server) {
    public static final long UNKNOWN = Long.MIN_VALUE;
    public static final int OF_NULL = Integer.MIN_VALUE;

    private static final int VARLENA_HEADER = 4;

    /**
     * The hash for a value of some type in {@code key = value}. Empty where equal values need not hash alike, as for
     * int8 and float8: such a comparison prunes nothing. Pass {@link #typeOid()} for an untyped literal.
     */
    public Optional<KeyHash> comparedWith(int valueTypeOid) {
        HashFamily other = HashFamily.of(valueTypeOid);
        boolean alike =
                switch (family) {
                    case ENUM, OTHER -> valueTypeOid == typeOid;
                    case NUMERIC -> other == family || other == HashFamily.INTEGER;
                    case CHARACTER -> other == family || other == HashFamily.TEXT;
                    case INTEGER, TEXT, UUID, TIMESTAMP, TIMESTAMPTZ, DATE -> other == family;
                };
        return alike ? Optional.of(new KeyHash(family, valueTypeOid, -1, utf8Server)) : Optional.empty();
    }

    /** Whether a value has the same hash in this key's column as in the other's. */
    public boolean sameFamily(KeyHash other) {
        return family == other.family
                && (typeOid == other.typeOid || (family != HashFamily.ENUM && family != HashFamily.OTHER));
    }

    /**
     * SQL of type int4 for the hash of an expression that has the key's type. It is never NULL, evaluates the
     * expression once, and holds on any node under any search_path.
     */
    public String sql(String expression) {
        return family.sql(expression);
    }

    /** The hash of a value of any integer type. */
    public static int ofInteger(long value) {
        return JenkinsHash.ofLong(value);
    }

    public long ofText(String text) {
        byte[] bytes = text.getBytes(UTF_8);
        return ofText(bytes, 0, bytes.length);
    }

    /** The hash of a value in PostgreSQL's text format, free of any quoting or COPY escapes. */
    public long ofText(byte[] bytes, int offset, int length) {
        return switch (family) {
            case INTEGER -> ofDigits(bytes, offset, length);
            case TEXT, CHARACTER, ENUM -> ofCharacters(bytes, offset, length);
            case UUID -> ofUuidText(bytes, offset, length);
            case NUMERIC -> NumericHash.ofText(new String(bytes, offset, length, ISO_8859_1), typeModifier);
            case DATE -> TimeHash.ofDate(new String(bytes, offset, length, ISO_8859_1));
            case TIMESTAMP, TIMESTAMPTZ ->
                TimeHash.ofTimestamp(
                        new String(bytes, offset, length, ISO_8859_1), family == HashFamily.TIMESTAMPTZ, typeModifier);
            case OTHER -> UNKNOWN;
        };
    }

    /** The hash of a value in PostgreSQL's binary format. */
    public long ofBinary(byte[] bytes, int offset, int length) {
        boolean word = length == Short.BYTES || length == Integer.BYTES || length == Long.BYTES;
        return switch (family) {
            case INTEGER, DATE -> word ? JenkinsHash.ofLong(signed(bytes, offset, length)) : UNKNOWN;
            case TEXT, CHARACTER, ENUM -> ofCharacters(bytes, offset, length);
            case UUID -> JenkinsHash.ofBytes(bytes, offset, length);
            case NUMERIC -> {
                if (HashFamily.of(typeOid) == HashFamily.NUMERIC) {
                    yield NumericHash.ofBinary(bytes, offset, length, typeModifier);
                }
                yield word ? NumericHash.ofText(Long.toString(signed(bytes, offset, length)), -1) : UNKNOWN;
            }
            case TIMESTAMP, TIMESTAMPTZ ->
                word ? TimeHash.ofMicroseconds(signed(bytes, offset, length), typeModifier) : UNKNOWN;
            case OTHER -> UNKNOWN;
        };
    }

    private static long signed(byte[] bytes, int offset, int length) {
        long value = bytes[offset];
        for (int i = 1; i < length; i++) {
            value = (value << 8) | (bytes[offset + i] & 0xff);
        }
        return value;
    }

    private static long ofDigits(byte[] bytes, int offset, int length) {
        boolean negative = length > 0 && bytes[offset] == '-';
        int start = negative ? 1 : 0;
        if (length == start || length - start > 19) {
            return UNKNOWN;
        }
        long value = 0;
        for (int i = start; i < length; i++) {
            int digit = bytes[offset + i] - '0';
            if (digit < 0 || digit > 9) {
                return UNKNOWN;
            }
            value = value * 10 + digit;
        }
        return value < 0 ? UNKNOWN : JenkinsHash.ofLong(negative ? -value : value);
    }

    private long ofCharacters(byte[] bytes, int offset, int length) {
        if (!utf8Server) {
            for (int i = 0; i < length; i++) {
                if (bytes[offset + i] < 0) {
                    return UNKNOWN;
                }
            }
        }
        int kept = length;
        if (family == HashFamily.CHARACTER) {
            while (kept > 0 && bytes[offset + kept - 1] == ' ') {
                kept--;
            }
        } else if (typeModifier >= 0 && length > typeModifier - VARLENA_HEADER && bytes[offset + length - 1] == ' ') {
            // varchar(n) drops the spaces beyond its length.
            return UNKNOWN;
        }
        return JenkinsHash.ofBytes(bytes, offset, kept);
    }

    private static long ofUuidText(byte[] bytes, int offset, int length) {
        byte[] uuid = new byte[16];
        int digits = 0;
        for (int i = 0; i < length; i++) {
            int digit = Character.digit(bytes[offset + i], 16);
            if (digit >= 0 && digits < 32) {
                uuid[digits / 2] = (byte) (uuid[digits / 2] << 4 | digit);
                digits++;
            } else if (bytes[offset + i] != '-') {
                return UNKNOWN;
            }
        }
        return digits == 32 ? JenkinsHash.ofBytes(uuid, 0, uuid.length) : UNKNOWN;
    }
}
