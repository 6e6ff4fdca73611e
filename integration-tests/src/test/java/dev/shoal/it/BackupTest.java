package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.Subprocesses;
import dev.shoal.local.client.Login;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The backup and restore that docs/backup.md describes. */
class BackupTest {
    private static final List<String> CHECKS = List.of(
            "SELECT o.*, c.name FROM sales.orders o JOIN country c ON c.code = o.country ORDER BY id",
            "SELECT * FROM sales.line ORDER BY order_id, day",
            "SELECT * FROM sales.line_2026 WHERE order_id = 7",
            "SELECT * FROM audit ORDER BY 1",
            "SELECT * FROM settings",
            "SELECT * FROM service.job ORDER BY id",
            "SELECT schema_name::text FROM citus_schemas",
            "SELECT extname FROM pg_extension ORDER BY 1",
            "SELECT * FROM totals ORDER BY 1",
            "SELECT last_value FROM sales.orders_id_seq",
            "SELECT conname, convalidated FROM pg_constraint WHERE connamespace = 'sales'::regnamespace ORDER BY 1, 2",
            """
            SELECT table_name::text, citus_table_type, distribution_column, shard_count,
                min(table_name::text) OVER (PARTITION BY colocation_id)
            FROM citus_tables ORDER BY 1""");

    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    @TempDir
    Path directory;

    @BeforeAll
    static void fill() {
        db.run("""
                CREATE SCHEMA sales;
                CREATE TYPE sales.state AS ENUM ('open', 'paid');
                CREATE TABLE country (code text PRIMARY KEY, name text);
                CREATE TABLE settings (name text);
                CREATE TABLE audit ("Who" text);
                CREATE TABLE sales.orders (id serial PRIMARY KEY, country text REFERENCES country, state sales.state);
                CREATE TABLE sales.line (order_id int REFERENCES sales.orders, day date, price float8,
                    PRIMARY KEY (order_id, day)) PARTITION BY RANGE (day);
                CREATE TABLE sales.line_2026 PARTITION OF sales.line FOR VALUES FROM ('2026-01-01') TO ('2027-01-01');
                SELECT create_reference_table('country');
                SELECT create_distributed_table('sales.orders', 'id', colocate_with => 'none', shard_count => 3);
                SELECT create_distributed_table('sales.line', 'order_id', colocate_with => 'sales.orders');
                SELECT create_distributed_table('audit', 'Who', shard_count => 2);
                INSERT INTO country VALUES ('de', 'Germany');
                INSERT INTO settings VALUES ('local');
                INSERT INTO audit VALUES ('a'), (NULL), (E'b\\tc');
                INSERT INTO sales.orders (country, state) SELECT 'de', 'paid' FROM generate_series(1, 20);
                INSERT INTO sales.line SELECT g, '2026-05-01', 1.0 / g FROM generate_series(1, 20) g;
                CREATE SCHEMA service;
                SELECT citus_schema_distribute('service');
                CREATE TABLE service.job (name text, id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
                INSERT INTO service.job VALUES ('first'), ('second');
                CREATE MATERIALIZED VIEW totals AS SELECT state, count(*) FROM sales.orders GROUP BY 1""");
        db.session().execute("CREATE EXTENSION citus");
    }

    @ParameterizedTest
    @ValueSource(strings = {"plain", "custom"})
    void aRestoreBringsBackRowsAndDistribution(String format) throws IOException {
        String dump = directory.resolve("dump").toString();
        run(db.login(Frontend.PROXY), "pg_dump", "--format", format, "--file", dump);

        try (TestDatabase restored = TestDatabase.create()) {
            if (format.equals("plain")) {
                run(restored.login(Frontend.PROXY), "psql", "-X", "-v", "ON_ERROR_STOP=1", "--file", dump);
            } else {
                run(
                        restored.login(Frontend.PROXY),
                        "pg_restore",
                        "--single-transaction",
                        "--dbname",
                        restored.name(),
                        dump);
            }

            for (String check : CHECKS) {
                assertThat(restored.session().queryRows(check))
                        .as(check)
                        .isNotEmpty()
                        .isEqualTo(db.session().queryRows(check));
            }
            restored.session().assertFails("23503", "DELETE FROM sales.orders WHERE id = 1");
            restored.session().assertRefused("SELECT query_to_xml('TABLE sales.line_2026', false, false, '')");
        }
    }

    @Test
    void tablesAreDistributedBeforeTheirRowsAreLoaded() throws IOException {
        String dump = directory.resolve("dump").toString();
        run(db.login(Frontend.PROXY), "pg_dump", "--section", "pre-data", "--file", dump);

        try (TestDatabase restored = TestDatabase.create()) {
            run(restored.login(Frontend.PROXY), "psql", "-X", "-v", "ON_ERROR_STOP=1", "--file", dump);

            assertThat(restored.session().queryColumn("SELECT table_name::text FROM citus_tables"))
                    .containsExactlyInAnyOrder("audit", "sales.line", "sales.line_2026", "sales.orders", "service.job");
        }
    }

    @Test
    void aDumpOfTheCoordinatorFails() {
        Cluster cluster = db.cluster();
        cluster.findServerProgram("pg_dump");
        db.newSuperuserSession().execute("CREATE SCHEMA touched_by_superuser", "DROP SCHEMA touched_by_superuser");

        for (Login direct : List.of(
                db.getDirectLogin(cluster.coordinator()),
                cluster.superuser(cluster.coordinator()).inDatabase(db.name()))) {
            assertThatThrownBy(() -> run(
                            direct,
                            "pg_dump",
                            "--file",
                            directory.resolve("dump").toString()))
                    .hasMessageFindingMatch("through.the.proxy");
        }
    }

    private static void run(Login login, String program, String... arguments) throws IOException {
        List<String> command = new ArrayList<>(List.of(db.cluster().findServerProgram(program)));
        command.addAll(List.of(arguments));
        ProcessBuilder builder = new ProcessBuilder(command);
        builder.environment().putAll(login.environment());
        Subprocesses.run(builder);
    }
}
