package dev.shoal.catalog.schemasync;

import dev.shoal.catalog.ClusterConnections;
import dev.shoal.catalog.Colocation;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.ParallelTasks;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.sql.ShoalException;
import java.io.ByteArrayOutputStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Streams rows between the coordinator and the workers, in bounded memory. */
public final class RowCopier {
    private static final int BUFFER_BYTES = 16 << 20;

    private RowCopier() {}

    /** Feeds a COPY TO STDOUT on one connection into a COPY FROM STDIN on another, and returns the row count. */
    public static long pipe(SqlConnection source, String copyOut, SqlConnection target, String copyIn) {
        return load(target, copyIn, in -> source.copyOut(copyOut, in));
    }

    private static long load(SqlConnection target, String copyIn, Consumer<SqlConnection.ByteSink> rows) {
        SqlConnection.CopyIn in = target.copyIn(copyIn);
        try {
            rows.accept(in);
        } catch (ShoalException e) {
            in.abort();
            throw e;
        }
        return in.finish();
    }

    /** Fills a worker's copy of a reference table. */
    static void copy(ClusterConnections cluster, TableDefinition table, Node node) {
        String name = table.name().sql();
        pipe(cluster.coordinator(), copyOut("SELECT ", table, name), cluster.worker(node), copyIn(table, name));
    }

    /** Brings the rows of shards that are about to be dropped into the table on the coordinator. */
    static void copyFromShards(ClusterConnections cluster, TableDefinition table, Colocation colocation) {
        // The statement may have moved the table to another schema.
        String currentName = cluster.coordinator()
                .queryRow(
                        "SELECT shoal.qualified(relnamespace, relname) FROM pg_catalog.pg_class WHERE oid = $1",
                        table.oid())
                .text(0);
        for (ShardGroup group : colocation.groups()) {
            SqlConnection worker = cluster.worker(group.node());
            String shard = group.shardOf(table.name()).sql();
            WorkerScript.apply(worker, List.of("ALTER TABLE " + shard + " DISABLE ROW LEVEL SECURITY"));
            pipe(worker, copyOut("SELECT ", table, shard), cluster.coordinator(), copyIn(table, currentName));
        }
    }

    /** Fills new shards in one scan of the table on the coordinator, which computes the hashes. */
    static void copyToShards(
            ClusterConnections cluster, TableDefinition table, Colocation colocation, String withClause) {
        Scatter scatter = new Scatter(cluster, table, colocation);
        cluster.coordinator()
                .copyOut(
                        copyOut(
                                withClause + "SELECT " + table.hash() + ", ",
                                table,
                                table.name().sql()),
                        scatter);
        scatter.flush();
    }

    private static String copyOut(String prefix, TableDefinition table, String name) {
        return "COPY (" + prefix + table.portableValues() + " FROM ONLY " + name + ") TO STDOUT";
    }

    private static String copyIn(TableDefinition table, String name) {
        String columns = table.storedColumns();
        return "COPY " + name + (columns.isEmpty() ? "" : " (" + columns + ")") + " FROM STDIN";
    }

    /** A connection carries one COPY at a time, so each shard's rows wait until all of them fill the buffer. */
    private static final class Scatter implements SqlConnection.ByteSink {
        private final TableDefinition table;
        private final Colocation colocation;
        private final Map<Node, SqlConnection> workers = new HashMap<>();
        private final @Nullable ByteArrayOutputStream[] pending;
        private int buffered;

        Scatter(ClusterConnections cluster, TableDefinition table, Colocation colocation) {
            this.table = table;
            this.colocation = colocation;
            pending = new ByteArrayOutputStream[colocation.groups().size()];
            colocation.groups().forEach(group -> workers.computeIfAbsent(group.node(), cluster::worker));
        }

        /** A row starts with its hash and a tab. */
        @Override
        public void write(byte[] bytes, int offset, int length) {
            boolean negative = bytes[offset] == '-';
            int at = negative ? offset + 1 : offset;
            int hash = 0;
            while (bytes[at] != '\t') {
                hash = hash * 10 + (bytes[at++] - '0');
            }
            int index = colocation.groupFor(negative ? -hash : hash).index();
            ByteArrayOutputStream rows = pending[index];
            if (rows == null) {
                rows = new ByteArrayOutputStream();
                pending[index] = rows;
            }
            rows.write(bytes, at + 1, offset + length - at - 1);
            buffered += length;
            if (buffered > BUFFER_BYTES) {
                flush();
            }
        }

        void flush() {
            ParallelTasks.forEach(workers.entrySet(), worker -> {
                for (ShardGroup group : colocation.groups()) {
                    ByteArrayOutputStream rows = pending[group.index()];
                    if (rows != null && group.node().equals(worker.getKey())) {
                        pending[group.index()] = null;
                        String copy = copyIn(table, group.shardOf(table.name()).sql());
                        load(worker.getValue(), copy, in -> in.write(rows.toByteArray(), 0, rows.size()));
                    }
                }
            });
            buffered = 0;
        }
    }
}
