package dev.shoal.bench.suite;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.shoal.bench.harness.Dataset;
import dev.shoal.bench.harness.Table;
import dev.shoal.bench.harness.TimedOperation;
import dev.shoal.bench.harness.Workload;
import dev.shoal.local.client.Jdbc;
import dev.shoal.local.client.QueryResult;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;

/** Three ways to fill a table without an index. */
public final class Loads {
    private static final Dataset EMPTY =
            Dataset.of("load", Table.generated("sink", "id int, a int, b int, c int", "id", 0, ""));
    private static final int CHUNK = 1000;

    private Loads() {}

    public static List<Workload> workloads(int copyRows) {
        Workload copy = new Workload("load/COPY", EMPTY, new Copy(copyRows));
        int insertRows = Math.max(1, copyRows / 250);
        Workload batches = new Workload("width/JDBC batches", EMPTY, new Batches(insertRows));
        return List.of(
                copy,
                copy.inDriver(),
                copy.withMaterializedSketch("sink", "c"),
                batches,
                batches.inDriver(),
                new Workload("width/multi-row INSERT", EMPTY, new MultiRowInserts(insertRows * 5)));
    }

    private static TimedOperation.Sample time(Connection connection, TimedOperation.Action load) throws Exception {
        Jdbc.execute(connection, "TRUNCATE sink");
        return TimedOperation.Sample.time(
                load, () -> QueryResult.of(connection, "SELECT count(*), sum(id), sum(a), sum(b), sum(c) FROM sink"));
    }

    private static int[] row(int id) {
        return new int[] {id, id % 10, id / 7 % 100, (int) (id * 7919L % 1_000_000)};
    }

    /** The rows as text, a thousand to an element. */
    private static List<String> chunks(int rows, String open, String close, String separator) {
        List<String> chunks = new ArrayList<>();
        for (int first = 0; first < rows; first += CHUNK) {
            chunks.add(IntStream.range(first, Math.min(rows, first + CHUNK))
                    .mapToObj(Loads::row)
                    .map(row -> open + row[0] + "," + row[1] + "," + row[2] + "," + row[3] + close)
                    .collect(Collectors.joining(separator)));
        }
        return chunks;
    }

    private record Copy(int rows) implements TimedOperation {
        @Override
        public Sample run(Client client) throws Exception {
            List<byte[]> csv = chunks(rows, "", "\n", "").stream()
                    .map(chunk -> chunk.getBytes(US_ASCII))
                    .toList();
            return time(client.connection(), () -> {
                CopyIn copy = client.connection()
                        .unwrap(PGConnection.class)
                        .getCopyAPI()
                        .copyIn("COPY sink FROM STDIN (FORMAT csv)");
                for (byte[] chunk : csv) {
                    copy.writeToCopy(chunk, 0, chunk.length);
                }
                copy.endCopy();
            });
        }
    }

    private record MultiRowInserts(int rows) implements TimedOperation {
        @Override
        public Sample run(Client client) throws Exception {
            String[] inserts = chunks(rows, "(", ")", ",").stream()
                    .map("INSERT INTO sink VALUES "::concat)
                    .toArray(String[]::new);
            return time(client.connection(), () -> Jdbc.execute(client.connection(), inserts));
        }
    }

    private record Batches(int rows) implements TimedOperation {
        @Override
        public Sample run(Client client) throws Exception {
            return time(client.connection(), () -> {
                try (PreparedStatement insert =
                        client.connection().prepareStatement("INSERT INTO sink VALUES (?, ?, ?, ?)")) {
                    for (int id = 1; id <= rows; id++) {
                        int[] row = row(id);
                        for (int column = 0; column < row.length; column++) {
                            insert.setInt(column + 1, row[column]);
                        }
                        insert.addBatch();
                        if (id % CHUNK == 0 || id == rows) {
                            insert.executeBatch();
                        }
                    }
                }
            });
        }
    }
}
