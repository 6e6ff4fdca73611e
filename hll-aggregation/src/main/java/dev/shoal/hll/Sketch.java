package dev.shoal.hll;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Optional;
import java.util.stream.IntStream;
import net.agkn.hll.HLLType;
import net.agkn.hll.serialization.HLLMetadata;
import net.agkn.hll.serialization.IHLLMetadata;
import net.agkn.hll.serialization.ISchemaVersion;
import net.agkn.hll.serialization.IWordSerializer;
import net.agkn.hll.serialization.SerializationUtil;

/**
 * A union of HyperLogLog sketches. Its count depends on the set of hashes alone, not on how shards cut or encoded it.
 *
 * <p>The first byte of a batch tells its encoding:
 *
 * <ul>
 *   <li>{@link #ARRAY}: hashes and NULLs follow, as the elements of an {@code int8[]} in PostgreSQL's binary format;
 *   <li>{@link #LOW_HALVES}: the low 4 bytes of each hash follow, and then its high 4 bytes if those decide its rank;
 *   <li>{@link #HASHES}: 8-byte hashes follow, in any order and with any repeats;
 *   <li>{@link #RANKS}: 3-byte words follow, each {@code index << 5 | rank};
 *   <li>any other starts the storage format of java-hll and the {@code hll} extension.
 * </ul>
 *
 * Registers may stand in for hashes only where there were more than {@link Precision#EXACT_LIMIT}.
 */
public final class Sketch implements DistinctCounter {
    public static final byte ARRAY = 0;
    public static final byte HASHES = 1;
    public static final byte RANKS = 2;
    public static final byte LOW_HALVES = 3;

    /** Bits of a hash above its index that {@link #createFilterBitmap()} tells apart. One hash in 32 has them all zero and passes. */
    public static final int FILTER_RANK_BITS = 5;

    private static final int STORAGE_HEADER = 3;

    private static final int RANK_WORD_BYTES = 3;

    private final Precision precision;
    private final Registers registers;

    /** Sorted. Holds every hash while {@link #exact}; the registers are empty until then. */
    private final long[] hashes = new long[Precision.EXACT_LIMIT];

    private int hashCount;
    private boolean exact = true;

    public Sketch(Precision precision) {
        this.precision = precision;
        this.registers = new Registers(precision);
    }

    @Override
    public void add(ByteBuffer batch) {
        switch (batch.get(batch.position())) {
            case ARRAY -> addArray(batch.position(batch.position() + 1));
            case LOW_HALVES -> addLowHalves(batch.position(batch.position() + 1));
            case HASHES -> addHashes(batch.position(batch.position() + 1));
            case RANKS -> addRanks(batch.position(batch.position() + 1));
            default -> addStored(batch);
        }
    }

    @Override
    public long finish() {
        long count = exact ? hashCount : Math.max(Precision.EXACT_LIMIT + 1, Math.round(registers.estimate()));
        registers.clear();
        hashCount = 0;
        exact = true;
        return count;
    }

    @Override
    public void close() {}

    /** Every hash added so far, while there are few enough to be kept. */
    public Optional<long[]> exactHashes() {
        return exact ? Optional.of(Arrays.copyOf(hashes, hashCount)) : Optional.empty();
    }

    /**
     * A bit for each value of a hash's low {@code log2m + FILTER_RANK_BITS} bits, numbered as PostgreSQL's {@code get_bit}
     * numbers a bytea. A hash whose bit is clear cannot change this sketch, so a shard may drop it.
     */
    public byte[] createFilterBitmap() {
        int stride = precision.registers() / Byte.SIZE;
        byte[] bitmap = new byte[stride << FILTER_RANK_BITS];
        Arrays.fill(bitmap, 0, stride, (byte) -1);
        for (int rank = 1; rank <= FILTER_RANK_BITS; rank++) {
            int lowest = 1 << (rank - 1);
            for (int index = 0; index < precision.registers(); index++) {
                if (registers.get(index) < rank) {
                    bitmap[lowest * stride + index / Byte.SIZE] |= (byte) (1 << index % Byte.SIZE);
                }
            }
            // The rank bits that end in the same lowest set bit all have this rank.
            for (int bits = 3 * lowest; bits < 1 << FILTER_RANK_BITS; bits += 2 * lowest) {
                System.arraycopy(bitmap, lowest * stride, bitmap, bits * stride, stride);
            }
        }
        return bitmap;
    }

    /** A byte for each register. Like the bitmap, this means nothing while the sketch is exact. */
    public byte[] ranks() {
        return registers.toArray();
    }

    public int lowestRank() {
        return IntStream.range(0, precision.registers())
                .map(registers::get)
                .min()
                .orElseThrow();
    }

    /** This sketch in the storage format, in the representation that takes the least room. */
    public byte[] toBytes() {
        if (exact) {
            return store(HLLType.EXPLICIT, Long.SIZE, Arrays.copyOf(hashes, hashCount));
        }
        int wordBits = precision.log2m() + Precision.REGISTER_WIDTH;
        long[] words = registers.words();
        if (words.length * wordBits < precision.registers() * Precision.REGISTER_WIDTH) {
            return store(HLLType.SPARSE, wordBits, words);
        }
        long[] ranks = new long[precision.registers()];
        Arrays.setAll(ranks, registers::get);
        return store(HLLType.FULL, Precision.REGISTER_WIDTH, ranks);
    }

    void addHash(long hash) {
        if (exact) {
            int found = Arrays.binarySearch(hashes, 0, hashCount, hash);
            if (found >= 0) {
                return;
            }
            if (hashCount < hashes.length) {
                int at = -found - 1;
                System.arraycopy(hashes, at, hashes, at + 1, hashCount++ - at);
                hashes[at] = hash;
                return;
            }
            switchToRegisters();
        }
        registers.raise(precision.index(hash), precision.rank(hash));
    }

    private void addHashes(ByteBuffer batch) {
        while (batch.hasRemaining()) {
            addHash(batch.getLong());
        }
    }

    private void addArray(ByteBuffer elements) {
        while (elements.hasRemaining()) {
            if (elements.getInt() == Long.BYTES) {
                addHash(elements.getLong());
            }
        }
    }

    private void addLowHalves(ByteBuffer batch) {
        switchToRegisters();
        while (batch.hasRemaining()) {
            long low = Integer.toUnsignedLong(batch.getInt());
            addHash(low >>> precision.log2m() != 0 ? low : (long) batch.getInt() << Integer.SIZE | low);
        }
    }

    private void addRanks(ByteBuffer batch) {
        switchToRegisters();
        byte[] bytes = batch.array();
        int end = batch.arrayOffset() + batch.limit();
        for (int at = batch.arrayOffset() + batch.position(); at < end; at += RANK_WORD_BYTES) {
            raise((bytes[at] & 0xff) << 16 | (bytes[at + 1] & 0xff) << 8 | (bytes[at + 2] & 0xff));
        }
    }

    /** java-hll's own union is over ten times slower on full sketches, and does not check that their sizes agree. */
    private void addStored(ByteBuffer batch) {
        byte[] stored = new byte[batch.remaining()];
        batch.get(stored);
        ISchemaVersion format = SerializationUtil.getSchemaVersion(stored);
        IHLLMetadata header = format.readMetadata(stored);
        if (header.registerCountLog2() != precision.log2m() || header.registerWidth() != Precision.REGISTER_WIDTH) {
            throw new IllegalArgumentException("cannot merge " + header + " with " + precision);
        }
        ByteBuffer body = ByteBuffer.wrap(stored).position(STORAGE_HEADER);
        switch (header.HLLType()) {
            case EMPTY -> {}
            case UNDEFINED -> throw new IllegalArgumentException("cannot merge an undefined sketch");
            case EXPLICIT -> addHashes(body);
            case SPARSE -> addSparse(stored);
            case FULL -> {
                switchToRegisters();
                registers.raiseAll(body);
            }
        }
    }

    /** The words of the SPARSE format are packed without gaps. java-hll reads them several times slower. */
    private void addSparse(byte[] stored) {
        switchToRegisters();
        int wordBits = precision.log2m() + Precision.REGISTER_WIDTH;

        long pending = 0;
        int pendingBits = 0;
        for (int index = STORAGE_HEADER; index < stored.length; index++) {
            pending = pending << Byte.SIZE | (stored[index] & 0xff);
            pendingBits += Byte.SIZE;
            if (pendingBits >= wordBits) {
                pendingBits -= wordBits;
                raise((int) (pending >>> pendingBits) & ((1 << wordBits) - 1));
            }
        }
    }

    private byte[] store(HLLType type, int wordBits, long[] words) {
        ISchemaVersion format = SerializationUtil.VERSION_ONE;
        IWordSerializer serializer = format.getSerializer(type, wordBits, words.length);
        Arrays.stream(words).forEach(serializer::writeWord);
        byte[] stored = serializer.getBytes();
        int cutoff = Integer.numberOfTrailingZeros(Precision.EXACT_LIMIT) + 1;
        format.writeMetadata(
                stored,
                new HLLMetadata(1, type, precision.log2m(), Precision.REGISTER_WIDTH, cutoff, false, false, true));
        return stored;
    }

    private void raise(int word) {
        registers.raise(word >>> Precision.REGISTER_WIDTH, word & Precision.MAX_RANK);
    }

    private void switchToRegisters() {
        exact = false;
        while (hashCount > 0) {
            addHash(hashes[--hashCount]);
        }
    }
}
