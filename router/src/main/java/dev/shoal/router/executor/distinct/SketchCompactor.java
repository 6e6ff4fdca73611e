package dev.shoal.router.executor.distinct;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.hll.Precision;
import dev.shoal.hll.Sketch;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.executor.exchange.ColumnArrayEncoder;
import dev.shoal.router.plan.distinct.MaterializedSketch;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Replaces the pieces of a materialized sketch on one worker by a compact one for each group. The old pieces are deleted under the
 * snapshot that reads them or the rows, so whatever writers commit meanwhile stays as pieces or stale marks of its own.
 */
final class SketchCompactor {
    private static final Logger LOG = LoggerFactory.getLogger(SketchCompactor.class);
    private static final int BYTEA = 17;

    private final Backend worker;
    private final DistributedTable table;
    private final @Nullable String hllSchema;

    SketchCompactor(Backend worker, DistributedTable table, @Nullable String hllSchema) {
        this.worker = worker;
        this.table = table;
        this.hllSchema = hllSchema;
    }

    /** Does what is due, on a connection outside any transaction. A failure leaves the shards to be scanned. */
    void refresh(MaterializedSketch sketch, List<ShardGroup> groups) {
        try {
            List<Row> due = worker.query(
                    "SELECT id, work FROM " + ShardsByWorker.listed(List.of(table), groups)
                            + ", shoal.sketch_upkeep(shard, $1) AS work WHERE work IS NOT NULL",
                    sketch.name());
            Map<Long, String> work = due.stream().collect(Collectors.toMap(row -> row.int8(0), row -> row.text(1)));
            for (ShardGroup group : groups) {
                if (work.containsKey(group.id())) {
                    // A commit that is lost in a crash only has to be done again.
                    worker.execute("BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = off");
                    if ("rebuild".equals(work.get(group.id()))) {
                        rebuild(sketch, group);
                    } else {
                        compact(sketch, group);
                    }
                    worker.execute("COMMIT");
                }
            }
            if (work.containsValue("rebuild")) {
                worker.execute("SELECT shoal.sweep_sketches()");
            }
        } catch (ShoalException e) {
            LOG.warn("could not bring a sketch of {} up to date on {}: {}", table.name(), worker.node(), e.message());
            if (!worker.isIdle()) {
                worker.execute("ROLLBACK");
            }
        }
    }

    /** Scans a shard, in the connection's transaction. The signature is older than the scan, so no DDL slips between. */
    void rebuild(MaterializedSketch sketch, ShardGroup group) {
        String shard = table.shardName(group);
        Row claim = claim(sketch, shard);
        if (claim.bool(0)) {
            replace(
                    sketch,
                    shard,
                    "WITH gone AS (" + delete(sketch, shard) + ") " + sketch.pieces(shard, hllSchema, true));
            worker.query(
                    "INSERT INTO shoal.sketch_piece VALUES ($1::regclass, $2, 'seal', NULL, $3)",
                    shard,
                    sketch.name(),
                    claim.text(1));
        }
    }

    private void compact(MaterializedSketch sketch, ShardGroup group) {
        String shard = table.shardName(group);
        if (claim(sketch, shard).bool(0)) {
            String delete = delete(sketch, shard) + " AND kind IN ('compact', 'added') RETURNING keys, body";
            replace(sketch, shard, "WITH gone AS (" + delete + ") SELECT keys, body FROM gone");
        }
    }

    /** Whether this connection may now replace the pieces, and the shard's signature. */
    private Row claim(MaterializedSketch sketch, String shard) {
        return worker.queryRow("""
                SELECT signature IS NOT NULL AND shoal.may_rebuild_sketch(shard) AND shoal.claim_sketch(shard, $2), signature
                FROM (VALUES ($1::regclass)) AS given (shard), shoal.sketch_signature(shard, $2) AS signature""", shard, sketch.name());
    }

    private static String delete(MaterializedSketch sketch, String shard) {
        return "DELETE FROM shoal.sketch_piece WHERE shard = %s::regclass AND sketch = '%s'"
                .formatted(Quote.literal(shard), sketch.name());
    }

    private void replace(MaterializedSketch sketch, String shard, String pieces) {
        try (ColumnArrayEncoder merged = new ColumnArrayEncoder(List.of(BYTEA, BYTEA))) {
            DeltaMerger merger = new DeltaMerger(merged);
            worker.run(pieces + " ORDER BY keys", List.of(), FormatCodes.BINARY, merger);
            merger.endGroup();
            String insert =
                    "INSERT INTO shoal.sketch_piece SELECT %s::regclass, '%s', 'compact', unnest($1::bytea[]), unnest($2::bytea[])"
                            .formatted(Quote.literal(shard), sketch.name());
            worker.run(insert, merged.parameters(), FormatCodes.BINARY, RowSink.DISCARD);
        }
    }

    /** Turns each run of pieces with the same keys into one. */
    private static final class DeltaMerger implements RowSink {
        private final Sketch sketch = new Sketch(Precision.FINEST);
        private final RowBuilder piece = new RowBuilder(2);
        private final RowSink sink;
        private byte @Nullable [] keys;

        DeltaMerger(RowSink sink) {
            this.sink = sink;
        }

        @Override
        public void row(byte[] bytes, int offset, int length) {
            int bodyAt = RowBuilder.skip(bytes, offset + Short.BYTES, 1);
            byte[] rowKeys = Arrays.copyOfRange(bytes, offset + Short.BYTES + Integer.BYTES, bodyAt);
            if (!Arrays.equals(keys, rowKeys)) {
                endGroup();
                keys = rowKeys;
            }
            int size = Bytes.int32(bytes, bodyAt);
            if (size > 0) {
                sketch.add(ByteBuffer.wrap(bytes, bodyAt + Integer.BYTES, size));
            }
        }

        void endGroup() {
            if (keys != null) {
                piece.bytes(keys).bytes(sketch.toBytes()).sendTo(sink);
                sketch.finish();
            }
        }
    }
}
