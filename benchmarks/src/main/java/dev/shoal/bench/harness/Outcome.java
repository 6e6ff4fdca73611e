package dev.shoal.bench.harness;

import dev.shoal.local.client.QueryResult;
import java.util.List;

/** How one target fared with one workload. */
sealed interface Outcome {
    /** Times are in seconds. */
    record Timed(double best, double worst, QueryResult answer) implements Outcome {
        static Timed of(List<TimedOperation.Sample> samples) {
            var seconds =
                    samples.stream().mapToDouble(TimedOperation.Sample::seconds).summaryStatistics();
            return new Timed(
                    seconds.getMin(), seconds.getMax(), samples.getLast().answer());
        }

        Timed plus(Timed other) {
            return new Timed(best + other.best, worst + other.worst, answer);
        }
    }

    /** @param verdict one word for the table */
    record Failed(String verdict, String reason) implements Outcome {}
}
