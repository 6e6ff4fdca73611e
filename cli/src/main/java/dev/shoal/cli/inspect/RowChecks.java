package dev.shoal.cli.inspect;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.ReferenceTable;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.router.backend.Backend;
import java.util.ArrayList;
import java.util.List;

/** Whether a worker's shards hold only their own rows, and its copies the rows of the reference tables. */
final class RowChecks {
    private final SqlConnection coordinator;
    private final Backend worker;

    RowChecks(SqlConnection coordinator, Backend worker) {
        this.coordinator = coordinator;
        this.worker = worker;
    }

    List<Finding> run(CatalogSnapshot catalog) {
        List<Finding> findings = new ArrayList<>();
        for (DistributedTable table : catalog.relations(DistributedTable.class)) {
            for (ShardGroup group : table.groups()) {
                if (group.node().equals(worker.node())) {
                    findings.addAll(
                            Finding.of("the rows of " + subject(table.shardName(group)), () -> ofShard(table, group)));
                }
            }
        }
        for (ReferenceTable table : catalog.relations(ReferenceTable.class)) {
            findings.addAll(Finding.of(
                    "the rows of " + subject(table.name().sql()),
                    () -> ofCopy(table.name().sql())));
        }
        return findings;
    }

    private List<Finding> ofShard(DistributedTable table, ShardGroup group) {
        String strays = " FROM ONLY " + table.shardName(group) + " WHERE NOT ("
                + group.holds(table.keyHash().sql(table.key().sql())) + ")";
        long count = worker.queryRow("SELECT count(*)" + strays).int8(0);
        return count == 0
                ? List.of()
                : List.of(Finding.fault(
                        subject(table.shardName(group)) + " holds rows of other shards: " + count,
                        "Run this there, and insert the rows again through Shoal: DELETE" + strays + " RETURNING *;"));
    }

    /** Writers are held back only to confirm a difference, which may be a commit on its way. */
    private List<Finding> ofCopy(String table) {
        return agrees(table) || agreesAtRest(table)
                ? List.of()
                : List.of(
                        Finding.fault(
                                subject(table) + " differs from the reference table on the coordinator",
                                "Call undistribute_table and then create_reference_table, which copies the coordinator's rows."));
    }

    private boolean agreesAtRest(String table) {
        List<SqlConnection> both = List.of(coordinator, worker);
        try {
            both.forEach(server -> server.execute("BEGIN; LOCK " + table + " IN SHARE MODE"));
            return agrees(table);
        } finally {
            both.forEach(server -> server.execute("ROLLBACK"));
        }
    }

    private boolean agrees(String table) {
        String digest = "SELECT count(*), sum(hashtextextended(format('%s', t.*), 0)) FROM ONLY " + table + " t";
        return coordinator.queryRow(digest).equals(worker.queryRow(digest));
    }

    private String subject(String table) {
        return table + " on " + worker.node();
    }
}
