package dev.shoal.it.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.client.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;

/** What must hold after any fault. */
final class RecoveryAssertions {
    private RecoveryAssertions() {}

    static int prepared(TestDatabase db) {
        String sql = "SELECT gid FROM pg_prepared_xacts WHERE database = current_database()";
        return db.cluster().workers().stream()
                .mapToInt(worker -> db.queryColumnOn(worker, sql).size())
                .sum();
    }

    /** Waits for recovery, checks that the work is there whole or not at all, and says which. */
    static boolean isApplied(TestDatabase db, CommitScenario work, String table) throws SQLException {
        Await.waitUntil("no transaction is in doubt", () -> prepared(db) == 0);
        try (Connection shoal = db.login(Frontend.PROXY).connect()) {
            double applied = work.applied(db, shoal, table);
            assertThat(applied).as("the part of %s that is applied", work).isIn(0.0, 1.0);
            assertThat(Jdbc.value(shoal, "SELECT count(*) FROM " + table + " WHERE id > 0"))
                    .isEqualTo("" + CommitScenario.ROWS);
            return applied == 1;
        }
    }
}
