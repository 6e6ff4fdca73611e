package dev.shoal.hll;

/**
 * The improved estimator of Otmar Ertl, "New cardinality estimation algorithms for HyperLogLog sketches" (2017). The
 * classic one, which java-hll and the extension use, is over 2% too high near 2.5 times the register count.
 */
final class Estimator {
    private static final double ALPHA = 1 / (2 * Math.log(2));

    private Estimator() {}

    /** Estimates from how many of the registers hold each rank. The last rank is the saturated one. */
    static double estimate(int[] histogram, int registers) {
        double m = registers;
        int saturated = histogram.length - 1;
        double z = m * tau(1 - histogram[saturated] / m);
        for (int rank = saturated - 1; rank >= 1; rank--) {
            z = (z + histogram[rank]) / 2;
        }
        z += m * sigma(histogram[0] / m);
        return ALPHA * m * m / z;
    }

    /** Corrects for empty registers. */
    private static double sigma(double emptyShare) {
        if (emptyShare == 1) {
            return Double.POSITIVE_INFINITY;
        }
        double power = emptyShare;
        double weight = 1;
        double sum = emptyShare;
        double previous;
        do {
            previous = sum;
            power *= power;
            sum += power * weight;
            weight *= 2;
        } while (sum != previous);
        return sum;
    }

    /** Corrects for saturated registers. */
    private static double tau(double unsaturatedShare) {
        if (unsaturatedShare == 0 || unsaturatedShare == 1) {
            return 0;
        }
        double root = unsaturatedShare;
        double weight = 1;
        double sum = 1 - unsaturatedShare;
        double previous;
        do {
            previous = sum;
            root = Math.sqrt(root);
            weight /= 2;
            sum -= (1 - root) * (1 - root) * weight;
        } while (sum != previous);
        return sum / 3;
    }
}
