package dev.shoal.it.clients;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PsqlTest {
    @AutoClose
    static final TestDatabase db = ShopSchema.create();

    @ParameterizedTest
    @ValueSource(
            strings = {
                "\\d",
                "\\dt",
                "\\di",
                "\\ds",
                "\\df",
                "\\dT",
                "\\dp",
                "\\dn public",
                "\\d remark",
                "\\d orders_by_amount",
                "\\copy (SELECT * FROM customers ORDER BY id) TO stdout CSV HEADER",
                "SELECT 1; SELECT count(*) FROM customers; UPDATE customers SET name = name"
            })
    void outputMatchesPostgres(String command) throws IOException {
        Program.psql("-c", command).assertSameAsPostgres(db);
    }

    /** Only the server's own version of psql knows the columns of its pg_database. */
    @Test
    void listsDatabases() throws IOException {
        Program.of(db.cluster().findServerProgram("psql"), "-XAt", "-c", "\\l postgres")
                .assertSameAsPostgres(db);
    }

    /** A shell has a guard and triggers of Shoal's too, which psql lists after these. */
    @ParameterizedTest
    @ValueSource(strings = {"orders", "customers", "countries"})
    void describesATableWithItsIndexesAndConstraints(String table) throws IOException {
        Program describe = Program.of(Cluster.findClientProgram("psql"), "-X", "-c", "\\d " + table);

        assertThat(describe.run(db.login(Frontend.PROXY)))
                .startsWith(
                        describe.run(db.getDirectLogin(db.cluster().oracle())).stripTrailing());
    }

    @Test
    void runsAScript(@TempDir Path directory) throws IOException {
        assertThat(Program.psql("-v", "ON_ERROR_STOP=0", "-f", Program.getResourcePath("script.psql"))
                        .with("ROWS_FILE", directory.resolve("rows.csv"))
                        .assertSameAsPostgres(db))
                .contains("COPY 3", "23514");
    }
}
