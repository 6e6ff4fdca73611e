package dev.shoal.it.clients;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.TestDatabase;
import java.io.IOException;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PsycopgTest {
    /** Debian's interpreter, which sees Debian's python3-psycopg. */
    private static final Program PYTHON = Program.of("/usr/bin/python3");

    @AutoClose
    static final TestDatabase db = ShopSchema.create();

    @ParameterizedTest
    @ValueSource(strings = {"binary", "user_types", "pipeline", "cursors", "copy", "transactions", "notifications"})
    void resultsMatchPostgres(String scenario) throws IOException {
        Cluster.require(PYTHON.and("-c", "import psycopg").succeeds(), "python3-psycopg");

        assertThat(PYTHON.and(Program.getResourcePath("psycopg_client.py"), scenario)
                        .assertSameAsPostgres(db))
                .isNotBlank();
    }
}
