package dev.shoal.it.clients;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class DjangoTest {
    /** Debian's interpreter, which sees Debian's python3-django. */
    private static final Program PYTHON = Program.of("/usr/bin/python3");

    @Test
    void passesItsTestsWithOnlyTheDistributionCallsAdded() throws IOException {
        Cluster.require(PYTHON.and("-c", "import django, psycopg2").succeeds(), "python3-django and python3-psycopg2");
        Program application = PYTHON.and(Program.getResourcePath("django_application.py"));

        try (TestDatabase db = TestDatabase.create()) {
            assertThat(application.run(db.getDirectLogin(db.cluster().oracle())))
                    .contains("Ran 9 tests");
            assertThat(application.and("distribute").run(db.login(Frontend.PROXY)))
                    .contains("Ran 9 tests");
        }
    }
}
