package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.client.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class NodeRemovalTest {
    @AutoClose
    private final TestDatabase db = TestDatabase.create();

    @Test
    void aNodeStaysWhileATransactionInDoubtNeedsItsDecision() throws SQLException {
        DifferentialSession owner = db.session();
        String remove = "SELECT citus_remove_node(nodename, nodeport) FROM pg_dist_node WHERE nodeid = 2";
        // The owner may not recover a superuser's transaction, so it stays prepared.
        String gid = "'shoal_n0000002" + "0".repeat(24) + "_postgres'";
        try (Connection worker = db.cluster()
                .superuser(db.cluster().worker(1))
                .inDatabase(db.name())
                .connect()) {
            Jdbc.execute(worker, "BEGIN", "PREPARE TRANSACTION " + gid);
            try {
                assertThat(owner.assertFails("55000", remove).getMessage()).contains("in doubt");
            } finally {
                Jdbc.execute(worker, "ROLLBACK PREPARED " + gid);
            }
        }

        owner.execute(remove);
        assertThat(owner.queryColumn("SELECT nodeid FROM pg_dist_node")).containsExactly("1");
    }
}
