package dev.shoal.it.clients;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.TestDatabase;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class NodePostgresTest {
    private static final Path PROJECT = Path.of("src/test/node");

    @AutoClose
    static final TestDatabase db = ShopSchema.create();

    @ParameterizedTest
    @ValueSource(strings = {"queries", "transactions", "pool", "notifications"})
    void resultsMatchPostgres(String scenario) throws IOException {
        Cluster.require(Files.exists(PROJECT.resolve("node_modules/pg")), "node-postgres (npm ci in " + PROJECT + ")");

        assertThat(Program.of("node", PROJECT.resolve("client.js").toString(), scenario)
                        .assertSameAsPostgres(db))
                .isNotBlank();
    }
}
