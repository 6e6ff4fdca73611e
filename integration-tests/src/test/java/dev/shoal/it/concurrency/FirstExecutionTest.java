package dev.shoal.it.concurrency;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.TestDatabase;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.postgresql.PGResultSetMetaData;

/** What a statement's first execution needs from the coordinator. */
class FirstExecutionTest {
    @AutoClose
    private static final TestDatabase db = TestDatabase.create();

    @AutoClose
    private final Scenario scenario = new Scenario(db);

    @Test
    void queryOfKnownFragmentsIsNotAnalyzedOnTheCoordinator() throws SQLException {
        scenario.createAccounts("account");
        scenario.admin.execute("SELECT id, balance FROM account WHERE id = 1");
        String shellTable = scenario.admin
                .execute("SELECT current_schema() || '.account'")
                .firstColumn()
                .getFirst();
        Client coordinator = scenario.openClient(db.getDirectLogin(db.cluster().coordinator()));
        coordinator.execute("BEGIN", "LOCK TABLE " + shellTable);

        try (Statement statement = scenario.admin.getConnection().createStatement();
                ResultSet rows = statement.executeQuery("SELECT balance AS amount FROM account other WHERE id = 2")) {
            coordinator.execute("ROLLBACK");
            assertThat(rows.next()).isTrue();
            assertThat(rows.getObject("amount")).isEqualTo(100);
            assertThat(((PGResultSetMetaData) rows.getMetaData()).getBaseColumnName(1))
                    .isEqualTo("balance");
        }
    }
}
