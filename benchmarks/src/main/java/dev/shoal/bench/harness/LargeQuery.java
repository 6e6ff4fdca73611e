package dev.shoal.bench.harness;

import dev.shoal.local.client.QueryResult;
import java.util.List;
import java.util.zip.CRC32C;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyOut;

/** A query whose rows stream past. Its answer is their number, and a checksum that ignores their order. */
public record LargeQuery(String sql) implements TimedOperation {
    @Override
    public Sample run(Client client) throws Exception {
        return Sample.time(() -> {
            CopyOut copy =
                    client.connection().unwrap(PGConnection.class).getCopyAPI().copyOut("COPY (" + sql + ") TO STDOUT");
            CRC32C crc = new CRC32C();
            long checksum = 0;
            for (byte[] row = copy.readFromCopy(); row != null; row = copy.readFromCopy()) {
                crc.reset();
                crc.update(row);
                checksum += crc.getValue();
            }
            return new QueryResult(
                    List.of("rows", "checksum"),
                    List.of(List.of(Long.toString(copy.getHandledRowCount()), Long.toString(checksum))));
        });
    }
}
