package dev.shoal.router.planner.aggregate;

import dev.shoal.hll.Packing;
import org.jspecify.annotations.Nullable;

/**
 * One scalar of a counted value, as SQL in a canonical form: equal scalars have equal bits and equal bytes. Both are NULL
 * exactly when the scalar is.
 *
 * @param bits an integer that differs for unequal scalars, always or by a 64-bit hash
 * @param bytes a bytea that always differs for unequal scalars; null where SQL cannot compute one
 */
record ValuePart(String bits, Bits kind, @Nullable String bytes, Packing packing) {
    enum Bits {
        INT4,
        /** An int8 that may be far from random. */
        INT8,
        HASH
    }

    static ValuePart int4(String value) {
        return new ValuePart(value, Bits.INT4, "int4send(" + value + ")", Packing.FOUR_BYTES);
    }

    static ValuePart int8(String value) {
        return new ValuePart(value, Bits.INT8, "int8send(" + value + ")", Packing.EIGHT_BYTES);
    }

    /** Converting to SQL_ASCII keeps the stored bytes, whatever the client's encoding can express. */
    static ValuePart text(String value) {
        return new ValuePart(
                hashText(value), Bits.HASH, "convert_to(" + value + ", 'SQL_ASCII')", Packing.LENGTH_PREFIXED);
    }

    /** SQL cannot call the hash function of bytea before PostgreSQL 18. */
    static ValuePart bytes(String value, Packing packing) {
        return new ValuePart(hashText("encode(" + value + ", 'hex')"), Bits.HASH, value, packing);
    }

    static ValuePart bitsOnly(String bits, Bits kind) {
        return new ValuePart(bits, kind, null, Packing.LENGTH_PREFIXED);
    }

    /** Follows the text's collation, also a nondeterministic one. */
    static String hashText(String text) {
        return "hashtextextended(" + text + ", 0)";
    }
}
