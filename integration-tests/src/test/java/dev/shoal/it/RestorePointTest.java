package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.ShoalCommand;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.it.fixture.TestRouter;
import dev.shoal.it.fixture.TransferLoad;
import dev.shoal.it.fixture.Unchecked;
import dev.shoal.local.PostgresServer;
import dev.shoal.local.Server;
import dev.shoal.local.Subprocesses;
import dev.shoal.local.client.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The point-in-time recovery of docs/backup.md. The system property {@code restores} sets the number of restore points. */
@Tag("slow")
class RestorePointTest {
    private static final String COUNT_TRANSFERS = "SELECT count(*) FROM ledger";
    private static final String COUNT_WRONG_BALANCES = """
            SELECT count(*) FROM accounts LEFT JOIN (
                SELECT id, sum(amount) AS expected
                FROM (SELECT payee, amount FROM ledger UNION ALL SELECT payer, -amount FROM ledger) entry (id, amount) GROUP BY id
            ) total USING (id) WHERE balance <> coalesce(expected, 0)""";

    /** The archive of a server is a directory beside its data. */
    @AutoClose
    private final Cluster cluster = Cluster.start(
            2,
            Map.of(
                    "archive_mode", "on",
                    "archive_command", "cp %p \"$PWD.archive/%f\""));

    @AutoClose
    private final TestDatabase db = cluster.newDatabase();

    private final List<Server> servers = List.of(cluster.coordinator(), cluster.worker(1), cluster.worker(2));

    /** @param targets the recovery setting of each server */
    private record RestorePoint(List<String> targets, long minTransferCount, long maxTransferCount) {}

    @Test
    void aRestoreUnderLoadIsConsistentOrDetected() throws Exception {
        assumeTrue(cluster.coordinator() instanceof PostgresServer, "the servers' files are out of reach");
        runOnStoppedServers(index -> "cp -Rp \"$1\" \"$1.base\" && mkdir -m 777 \"$1.archive\"");
        List<RestorePoint> points = new ArrayList<>();
        String timestamp;
        TransferLoad load = new TransferLoad(
                List.of(db.login(Frontend.PROXY), db.login(Frontend.PROXY), db.login(Frontend.DRIVER)));
        try (load) {
            for (int number = 0; number < Integer.getInteger("restores", 2); number++) {
                load.awaitProgress();
                points.add(createRestorePoint("point" + number, number % 2 == 0));
            }
            timestamp = db.session().queryValue("SELECT clock_timestamp()");
            // Recovery to a timestamp needs a later commit on each server.
            db.session()
                    .queryRows(
                            "SELECT run_command_on_all_nodes('UPDATE shoal.restore_marker SET is_accepted = false')");
            load.assertNothingFailedOrLost();
        }
        // A server archives its last segment when it shuts down.
        runOnStoppedServers(index -> "true");

        for (RestorePoint point : points) {
            restore(point.targets::get);
            try (TestRouter router = db.startRouter();
                    Connection connection = router.login().connect()) {
                assertThat(Jdbc.column(connection, COUNT_WRONG_BALANCES)).containsExactly("0");
                assertThat(Jdbc.column(connection, "SELECT sum(balance) FROM accounts"))
                        .containsExactly("0");
                assertThat(Long.parseLong(
                                Jdbc.column(connection, COUNT_TRANSFERS).getFirst()))
                        .isBetween(point.minTransferCount, point.maxTransferCount);
            }
        }

        restore(index -> "recovery_target_time = '" + timestamp + "'");
        var login = db.startRouter().login();
        assertThatThrownBy(login::connect)
                .isInstanceOf(SQLException.class)
                .hasMessageContaining("not at one restore point");
        assertThat(ShoalCommand.inspect("check", db).output()).contains("FAULT", "not at one restore point");

        db.queryColumnOn(cluster.coordinator(), "SELECT shoal.accept_restored_nodes()");
        login.connect().close();
    }

    private RestorePoint createRestorePoint(String name, boolean asSuperuser) {
        try (DifferentialSession session = asSuperuser ? db.newSuperuserSession() : db.newSession(Frontend.DRIVER)) {
            long before = Long.parseLong(session.queryValue(COUNT_TRANSFERS));
            List<String> targets = asSuperuser
                    ? session.queryColumn("SELECT 'recovery_target_name = ''" + name
                            + "''' FROM citus_create_restore_point('" + name + "'), generate_series(1, 3)")
                    : session.queryColumn(
                            "SELECT format('recovery_target_lsn = %L', lsn) FROM create_cluster_restore_point('" + name
                                    + "') WHERE NOT is_named");
            return new RestorePoint(targets, before, Long.parseLong(session.queryValue(COUNT_TRANSFERS)));
        }
    }

    private void restore(IntFunction<String> target) throws Exception {
        runOnStoppedServers(index -> """
                rm -rf "$1" && cp -Rp "$1.base" "$1" && touch "$1/recovery.signal" && cat >> "$1/postgresql.auto.conf" <<'END'
                archive_mode = off
                restore_command = 'cp "$PWD.archive/%%f" %%p'
                recovery_target_action = promote
                %s
                END""".formatted(target.apply(index)));
        for (Server server : servers) {
            Await.waitUntil(
                    "recovery has ended",
                    () -> db.queryColumnOn(server, "SELECT pg_is_in_recovery()").contains("f"));
        }
    }

    /** Runs a shell script for each server, with its data directory as {@code $1}. */
    private void runOnStoppedServers(IntFunction<String> script) {
        servers.parallelStream()
                .forEach(server -> Unchecked.run(() -> {
                    server.stop();
                    String directory = ((PostgresServer) server).dataDirectory().toString();
                    Subprocesses.run(
                            new ProcessBuilder("sh", "-c", script.apply(servers.indexOf(server)), "sh", directory));
                    server.start();
                }));
    }
}
