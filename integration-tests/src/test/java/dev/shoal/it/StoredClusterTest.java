package dev.shoal.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.SqlCase;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.Server;
import dev.shoal.local.client.Jdbc;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Opens a cluster as each released catalog version stored it. A directory of {@code resources/stored} is named for its
 * version, and holds {@code pg_dump --inserts} of each server after {@code contents.sql}. It never changes.
 */
class StoredClusterTest {
    private static final Path STORED = Path.of("src/test/resources/stored");

    static List<Path> versions() throws IOException {
        try (Stream<Path> entries = Files.list(STORED)) {
            return entries.filter(Files::isDirectory).sorted().toList();
        }
    }

    @ParameterizedTest
    @MethodSource("versions")
    void opensWhole(Path version) throws IOException, SQLException {
        Cluster cluster = Cluster.shared();
        try (TestDatabase db = cluster.newDatabase(0)) {
            restore(db, cluster.worker(1), version.resolve("worker1.sql.gz"), "");
            restore(db, cluster.worker(2), version.resolve("worker2.sql.gz"), "");
            // A router replaces routines that are not its own.
            restore(db, cluster.coordinator(), version.resolve("coordinator.sql.gz"), """
                    UPDATE shoal.node SET port = CASE id WHEN 1 THEN %d ELSE %d END;
                    UPDATE shoal.cluster SET scripts = 'older'""".formatted(
                            cluster.worker(1).port(), cluster.worker(2).port()));
            DifferentialSession session = db.session();
            for (SqlCase statement : SqlCase.split(Files.readString(STORED.resolve("contents.sql")))) {
                if (!statement.isShardedOnly()) {
                    Jdbc.execute(session.oracle(), statement.sql());
                }
            }

            for (String key : List.of("invoices.tenant", "words.word", "tokens.token")) {
                String[] names = key.split("\\.", 2);
                for (String value : session.queryColumn("SELECT DISTINCT " + key + " FROM " + names[0])) {
                    session.assertSameAsPostgres("SELECT * FROM %s WHERE %s = '%s'".formatted(names[0], key, value));
                }
            }
            session.assertSameAsPostgres("""
                    INSERT INTO plans VALUES (2, 'new');
                    INSERT INTO tenants SELECT g, 2 FROM generate_series(21, 30) g;
                    INSERT INTO invoices (tenant, state, total) VALUES (7, 'paid', 100), (25, 'paid', 200);
                    ALTER TABLE invoices ADD note text DEFAULT 'none';
                    SELECT * FROM invoices i JOIN tenants t ON t.id = tenant JOIN plans p ON p.id = plan;
                    SET citus.count_distinct_error_rate = 0.01;
                    SELECT count(DISTINCT total) FROM invoices""");
            assertThat(session.queryColumn("EXPLAIN SELECT count(DISTINCT total) FROM invoices"))
                    .anyMatch(line -> line.contains("Materialized Sketches: read on 6 of 6 shards"));
        }
    }

    @Test
    void upgradeFinishesPreparedTransactionsAndStopsOldRouters() throws IOException, SQLException {
        Cluster cluster = Cluster.shared();
        Path version = STORED.resolve("2");
        String committedGid = "shoal_" + "a".repeat(32) + "_" + Cluster.OWNER;
        String undecidedGid = "shoal_" + "b".repeat(32) + "_" + Cluster.OWNER;
        String prepare = "BEGIN; INSERT INTO public.marker VALUES ('%s'); PREPARE TRANSACTION '%s';";
        try (TestDatabase db = cluster.newDatabase(0)) {
            restore(db, cluster.worker(1), version.resolve("worker1.sql.gz"), "CREATE TABLE public.marker (name text)");
            restore(db, cluster.worker(2), version.resolve("worker2.sql.gz"), "");
            restore(db, cluster.coordinator(), version.resolve("coordinator.sql.gz"), """
                    UPDATE shoal.node SET port = CASE id WHEN 1 THEN %d ELSE %d END;
                    INSERT INTO shoal.decisions VALUES ('%s', true)""".formatted(
                            cluster.worker(1).port(), cluster.worker(2).port(), committedGid));
            try (Connection worker = db.getDirectLogin(cluster.worker(1)).connect()) {
                Jdbc.execute(
                        worker, prepare.formatted("committed", committedGid).split("; ?", 0));
                Jdbc.execute(
                        worker, prepare.formatted("undecided", undecidedGid).split("; ?", 0));
            }

            assertThat(db.session().queryValue("SELECT count(*) FROM tenants")).isEqualTo("20");

            assertThat(db.queryColumnOn(cluster.worker(1), "SELECT name FROM public.marker"))
                    .containsExactly("committed");
            try (Connection coordinator =
                    db.getDirectLogin(cluster.coordinator()).connect()) {
                for (String oldCall :
                        List.of("SELECT * FROM shoal.describe_tables()", "SELECT shoal.decide_commit('')")) {
                    assertThatThrownBy(() -> Jdbc.execute(coordinator, oldCall))
                            .hasMessageContaining("router is older");
                }
            }
        }
    }

    private static void restore(TestDatabase db, Server server, Path dump, String afterwards)
            throws IOException, SQLException {
        try (InputStream in = new GZIPInputStream(Files.newInputStream(dump));
                Connection connection = db.getDirectLogin(server)
                        .with("preferQueryMode", "simple")
                        .connect()) {
            // The setting lets foreign keys between shells past their guards.
            Jdbc.execute(connection, "SET shoal.ddl = on", new String(in.readAllBytes(), UTF_8) + afterwards);
        }
    }
}
