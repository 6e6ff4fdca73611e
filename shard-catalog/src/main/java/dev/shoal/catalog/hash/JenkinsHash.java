package dev.shoal.catalog.hash;

/** Bob Jenkins's lookup3, seeded and ordered as PostgreSQL's hash functions are on a little-endian server. */
final class JenkinsHash {
    private static final int SEED = 0x9e3779b9 + 3923095;

    private JenkinsHash() {}

    /** PostgreSQL's hashint8, which agrees with hashint4 and hashint2 over their ranges. */
    static int ofLong(long value) {
        int high = (int) (value >> 32);
        int start = SEED + Integer.BYTES;
        return finish(start + ((int) value ^ (value >= 0 ? high : ~high)), start, start);
    }

    /** PostgreSQL's hash_any. */
    static int ofBytes(byte[] bytes, int offset, int length) {
        int a = SEED + length;
        int b = a;
        int c = a;
        int end = offset + length;
        int at = offset;
        for (; end - at >= 12; at += 12) {
            a += word(bytes, at, end);
            b += word(bytes, at + 4, end);
            c += word(bytes, at + 8, end);
            a = (a - c) ^ Integer.rotateLeft(c, 4);
            c += b;
            b = (b - a) ^ Integer.rotateLeft(a, 6);
            a += c;
            c = (c - b) ^ Integer.rotateLeft(b, 8);
            b += a;
            a = (a - c) ^ Integer.rotateLeft(c, 16);
            c += b;
            b = (b - a) ^ Integer.rotateLeft(a, 19);
            a += c;
            c = (c - b) ^ Integer.rotateLeft(b, 4);
            b += a;
        }
        return finish(a + word(bytes, at, end), b + word(bytes, at + 4, end), c + (word(bytes, at + 8, end) << 8));
    }

    private static int word(byte[] bytes, int at, int end) {
        int word = 0;
        for (int i = Math.min(end, at + 4) - 1; i >= at; i--) {
            word = (word << 8) | (bytes[i] & 0xff);
        }
        return word;
    }

    private static int finish(int a, int b, int c) {
        c = (c ^ b) - Integer.rotateLeft(b, 14);
        a = (a ^ c) - Integer.rotateLeft(c, 11);
        b = (b ^ a) - Integer.rotateLeft(a, 25);
        c = (c ^ b) - Integer.rotateLeft(b, 16);
        a = (a ^ c) - Integer.rotateLeft(c, 4);
        b = (b ^ a) - Integer.rotateLeft(a, 14);
        return (c ^ b) - Integer.rotateLeft(b, 24);
    }
}
