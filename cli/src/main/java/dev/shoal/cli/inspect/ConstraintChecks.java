package dev.shoal.cli.inspect;

import static java.util.Objects.requireNonNull;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.constraint.GlobalKey;
import dev.shoal.local.client.Jdbc;
import dev.shoal.local.client.Login;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.math.BigInteger;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;

/** Whether each lookup table holds exactly the keys of its table's rows, and each row has the parent that it refers to. */
final class ConstraintChecks {
    private static final String COUNT_DISABLED_TRIGGERS = """
            SELECT count(*) FROM unnest($1::regclass[]) shard WHERE NOT coalesce((
                SELECT bool_and(tgenabled = 'A') AND count(*) >= 4 FROM pg_trigger
                WHERE tgrelid = shard AND tgname LIKE 'shoal\\_capture\\_%'), false)""";

    private final ServerConnections servers;
    private final CatalogSnapshot catalog;
    private final Login router;
    private final boolean repairs;

    private record Checksum(long rowCount, BigInteger hashSum) {}

    /** @param router for the statements that span nodes */
    ConstraintChecks(ServerConnections servers, CatalogSnapshot catalog, Login router, boolean repairs) {
        this.servers = servers;
        this.catalog = catalog;
        this.router = router;
        this.repairs = repairs;
    }

    /** Finds nothing while a worker is down, which is a fault already. */
    List<Finding> run() {
        List<Finding> findings = new ArrayList<>();
        if (!servers.down().isEmpty() || catalog.getGlobalConstraints().isEmpty()) {
            return findings;
        }
        for (GlobalKey key : catalog.getGlobalConstraints().getKeys()) {
            findings.addAll(Finding.of("unique index " + key.name(), () -> checkKey(key)));
        }
        for (Row foreignKey : servers.coordinator().query("SELECT * FROM shoal.list_orphan_queries()")) {
            findings.addAll(Finding.of(
                    "foreign key " + foreignKey.text(0),
                    () -> checkForeignKey(foreignKey.text(0), foreignKey.text(1), foreignKey.text(2))));
        }
        return findings;
    }

    private List<Finding> checkKey(GlobalKey key) {
        DistributedTable table =
                (DistributedTable) catalog.relation(key.tableOid()).orElseThrow();
        String subject = "unique index " + key.name() + " of " + table.name().sql();
        if (key.isBeingBuilt()) {
            return List.of(Finding.advice(
                    subject + " is being built, or its build was interrupted",
                    "Unless CREATE INDEX CONCURRENTLY is running, run it again or drop this index."));
        }
        for (ShardGroup group : table.groups()) {
            if (getWorker(group)
                            .queryRow(COUNT_DISABLED_TRIGGERS, List.of(table.shardName(group)))
                            .int8(0)
                    > 0) {
                return List.of(Finding.fault(
                        subject + " lacks an enabled trigger on " + table.shardName(group),
                        "Drop the index and create it again."));
            }
        }
        // Writers are blocked only to confirm a difference, which may be a commit in progress.
        if (isLookupCurrent(key, table) || isLookupCurrentUnderLock(key, table)) {
            return List.of();
        }
        String rebuild =
                "SELECT rebuild_global_keys(" + Quote.literal(table.name().sql()) + ")";
        if (repairs) {
            queryRouter(rebuild);
            return List.of(Finding.advice(
                    "the lookup table of " + subject + " differed from the rows", "It has been rebuilt."));
        }
        return List.of(Finding.fault(
                "the lookup table of " + subject + " differs from the rows",
                "Run shoal check --repair, or through Shoal: " + rebuild + ";"));
    }

    private boolean isLookupCurrentUnderLock(GlobalKey key, DistributedTable table) {
        try {
            servers.up().values().forEach(worker -> worker.execute("BEGIN"));
            table.groups()
                    .forEach(group -> getWorker(group).execute("LOCK " + table.shardName(group) + " IN SHARE MODE"));
            table.groups()
                    .forEach(group ->
                            getWorker(group).execute("LOCK " + getLookupShard(key, table, group) + " IN SHARE MODE"));
            return isLookupCurrent(key, table);
        } finally {
            servers.up().values().forEach(worker -> worker.execute("ROLLBACK"));
        }
    }

    private boolean isLookupCurrent(GlobalKey key, DistributedTable table) {
        return computeChecksum(key, table, false, table::shardName)
                .equals(computeChecksum(key, table, true, group -> getLookupShard(key, table, group)));
    }

    private Checksum computeChecksum(
            GlobalKey key, DistributedTable table, boolean ofLookup, Function<ShardGroup, String> shardName) {
        String query = servers.coordinator()
                .queryRow("SELECT shoal.build_key_checksum($1, $2)", key.consumer(), ofLookup)
                .text(0);
        long rowCount = 0;
        BigInteger hashSum = BigInteger.ZERO;
        for (ShardGroup group : table.groups()) {
            Row shard = getWorker(group).queryRow(query.replace("@shoal_it@", shardName.apply(group)));
            rowCount += shard.int8(0);
            hashSum = hashSum.add(new BigInteger(shard.text(1)));
        }
        return new Checksum(rowCount, hashSum);
    }

    static String getLookupShard(GlobalKey key, DistributedTable table, ShardGroup group) {
        return Quote.qualified(group.schemaFor(table.name().schema()), key.lookupName());
    }

    private SqlConnection getWorker(ShardGroup group) {
        return requireNonNull(servers.up().get(group.node()));
    }

    private List<Finding> checkForeignKey(String name, String table, String orphanClauses) {
        long orphanCount = Long.parseLong(queryRouter("SELECT count(*) " + orphanClauses));
        return orphanCount == 0
                ? List.of()
                : List.of(Finding.fault(
                        "rows of " + table + " without the parent that foreign key " + name + " requires: "
                                + orphanCount,
                        "Insert the parents, or delete the rows that this lists: SELECT * " + orphanClauses + ";"));
    }

    private String queryRouter(String sql) {
        try (Connection connection = router.connect()) {
            Jdbc.execute(connection, "SET row_security = off", "SET shoal.max_intermediate_result_size = -1");
            return Jdbc.value(connection, sql);
        } catch (SQLException e) {
            throw ShoalException.of(
                            SqlState.ofNullable(e.getSQLState(), SqlState.INTERNAL_ERROR),
                            Objects.requireNonNullElse(e.getMessage(), e.toString()))
                    .causedBy(e);
        }
    }
}
