package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.ShoalCommand;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.it.fixture.Unchecked;
import dev.shoal.local.PostgresServer;
import dev.shoal.local.Server;
import dev.shoal.local.Subprocesses;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * The major-version upgrade of docs/operations.md. The system property {@code upgradeTo} names the programs of the new
 * version; without it, pg_upgrade takes the same steps within one version.
 */
@Tag("slow")
class PgUpgradeTest {
    /** $1 is the data directory, $2 and $3 the old and the new programs, $4 the port and $5 the password. */
    private static final String UPGRADE_SCRIPT = """
            set -e
            export PGPASSWORD=$5
            data=$1 old=$2 new=$3 owner=$(stat -c %U "$1")
            run() { if [ "$owner" = "$(id -un)" ]; then "$@"; else runuser -u "$owner" -- "$@"; fi; }
            mv "$data" "$data.old"
            install -d -m 700 -o "$owner" "$data" "$data.work"
            cd "$data.work"
            checksums=$("$new/initdb" --help | grep -o -e --no-data-checksums || true)
            "$old/pg_controldata" "$data.old" | grep -q 'checksum version: *0' || checksums=--data-checksums
            run "$new/initdb" --no-sync --username=postgres --encoding=UTF8 --locale=C.UTF-8 $checksums "$data" >/dev/null
            run "$new/pg_upgrade" --no-sync --link --username=postgres -b "$old" -B "$new" -d "$data.old" -D "$data" -p "$4" -P "$4" ||
                { tail -n 60 "$data"/pg_upgrade_output.d/*/log/pg_upgrade_dump_*; exit 1; }
            cp -p "$data.old/pg_hba.conf" "$data.old/shoal.conf" "$data"
            echo "include 'shoal.conf'" >> "$data/postgresql.conf"
            run "$new/pg_ctl" start --wait -D "$data" -l "$data.work/log"
            """;

    @AutoClose
    private final Cluster cluster = Cluster.start(2);

    @AutoClose
    private final TestDatabase db = cluster.newDatabase();

    @Test
    void aClusterWorksAfterEveryServerIsUpgraded() throws Exception {
        assumeTrue(cluster.coordinator() instanceof PostgresServer, "the servers' files are out of reach");
        String oldPrograms = db.queryColumnOn(
                        cluster.coordinator(), "SELECT setting FROM pg_config WHERE name = 'BINDIR'")
                .getFirst();
        String newPrograms = System.getProperty("upgradeTo", oldPrograms);
        assumeTrue(Files.exists(Path.of(newPrograms, "pg_upgrade")), "this PostgreSQL has no pg_upgrade");
        db.run("""
                SET citus.shard_count = 4;
                CREATE TYPE state AS ENUM ('open', 'paid');
                CREATE TABLE country (code text PRIMARY KEY);
                CREATE TABLE orders (id serial PRIMARY KEY, country text REFERENCES country, state state CHECK (state IS NOT NULL));
                CREATE TABLE line (order_id int REFERENCES orders ON DELETE CASCADE, day date) PARTITION BY RANGE (day);
                CREATE TABLE line_2026 PARTITION OF line FOR VALUES FROM ('2026-01-01') TO ('2027-01-01');
                CREATE VIEW paid AS SELECT * FROM orders WHERE state = 'paid';
                SELECT create_reference_table('country'), create_distributed_table('orders', 'id'), create_distributed_table('line', 'order_id');
                INSERT INTO country VALUES ('de');
                INSERT INTO orders (country, state) SELECT 'de', 'paid' FROM generate_series(1, 20);
                INSERT INTO line SELECT g, '2026-05-01' FROM generate_series(1, 20) g""");

        List<Server> servers = List.of(cluster.coordinator(), cluster.worker(1), cluster.worker(2));
        servers.parallelStream()
                .forEach(server -> Unchecked.run(() -> {
                    server.stop();
                    String data = ((PostgresServer) server).dataDirectory().toString();
                    Subprocesses.run(new ProcessBuilder(
                            "sh",
                            "-c",
                            UPGRADE_SCRIPT,
                            "sh",
                            data,
                            oldPrograms,
                            newPrograms,
                            "" + server.port(),
                            Cluster.PASSWORD));
                }));

        var session = db.newSession(db.startRouter().login());
        session.assertSameAsPostgres("""
                ANALYZE orders;
                SELECT * FROM paid JOIN line ON order_id = id;
                SELECT * FROM orders WHERE id = 7;
                INSERT INTO orders (country, state) VALUES ('de', 'open') RETURNING id;
                DELETE FROM orders WHERE id < 5;
                ALTER TABLE orders ADD note text DEFAULT 'n';
                CREATE INDEX ON line (day);
                SELECT count(*), min(note) FROM line JOIN orders ON order_id = id""");
        for (String catalog : List.of("pg_class", "pg_constraint", "pg_prepared_statements", "pg_stat_user_tables")) {
            assertThat(session.queryValue("SELECT count(*) FROM pg_attribute WHERE attnum > 0 AND attrelid = 'shoal."
                            + catalog + "'::regclass"))
                    .isEqualTo(session.queryValue(
                            "SELECT count(*) FROM pg_attribute WHERE attnum > 0 AND attrelid = 'pg_catalog." + catalog
                                    + "'::regclass"));
        }
        assertThat(ShoalCommand.inspect("check", db).output()).contains("Faults: 0");
    }
}
