package dev.shoal.hll;

import java.util.Optional;

/** The size of a sketch: it has {@code 2^log2m} registers. */
public record Precision(int log2m) {
    /** Bits in a register. Five hold counts to about 10^12 even in the smallest sketch. */
    public static final int REGISTER_WIDTH = 5;

    /** Up to this many distinct hashes are kept as they are, so their count is exact. */
    public static final int EXACT_LIMIT = 256;

    /** The rank that stands for itself and every higher one. */
    public static final int MAX_RANK = (1 << REGISTER_WIDTH) - 1;

    /** A shard must be able to tell from the registers in use that it is past {@link #EXACT_LIMIT}. */
    private static final int MIN_LOG2M = 10;

    /** The limit of the {@code hll} extension. Beyond it an exact count is the faster one. */
    private static final int MAX_LOG2M = 17;

    public static final Precision FINEST = new Precision(MAX_LOG2M);

    /** The standard error is 1.04 / sqrt(registers), and 90% of a normal distribution lies within 1.645 of those. */
    private static final double NINETY_PERCENT_ERROR = 1.04 * 1.645;

    public Precision {
        if (log2m < MIN_LOG2M || log2m > MAX_LOG2M) {
            throw new IllegalArgumentException("log2m must be from " + MIN_LOG2M + " to " + MAX_LOG2M + ": " + log2m);
        }
    }

    /** The smallest sketch that puts 90% of its estimates within the rate, or none if only an exact count does. */
    public static Optional<Precision> forRate(double rate) {
        double registers = Math.pow(NINETY_PERCENT_ERROR / rate, 2);
        for (int log2m = MIN_LOG2M; log2m <= MAX_LOG2M; log2m++) {
            if (registers <= 1 << log2m) {
                return Optional.of(new Precision(log2m));
            }
        }
        return Optional.empty();
    }

    public int registers() {
        return 1 << log2m;
    }

    int index(long hash) {
        return (int) hash & (registers() - 1);
    }

    /** As in java-hll and the extension, a hash with no bit above its index has rank 0 and sets no register. */
    int rank(long hash) {
        long rest = hash >>> log2m;
        return rest == 0 ? 0 : Math.min(MAX_RANK, 1 + Long.numberOfTrailingZeros(rest));
    }
}
