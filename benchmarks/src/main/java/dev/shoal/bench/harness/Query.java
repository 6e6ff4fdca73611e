package dev.shoal.bench.harness;

import dev.shoal.local.client.QueryResult;

/** A query whose answer fits in memory. */
public record Query(String sql) implements TimedOperation {
    @Override
    public Sample run(Client client) throws Exception {
        Sample sample = Sample.time(() -> QueryResult.of(client.connection(), sql));
        return new Sample(sample.seconds(), sample.answer().sorted());
    }
}
