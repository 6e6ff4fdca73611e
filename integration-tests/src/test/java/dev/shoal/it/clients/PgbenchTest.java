package dev.shoal.it.clients;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** TPC-B with each table distributed by its own key, so that most transactions span workers. */
class PgbenchTest {
    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    private static String runPgbench(String arguments) throws IOException {
        return Program.of(Cluster.findClientProgram("pgbench"))
                .and(arguments.split(" "))
                .run(db.login(Frontend.PROXY));
    }

    @BeforeAll
    static void initialize() throws IOException {
        runPgbench("-i -q");
        db.session()
                .execute(
                        "SET citus.shard_count = 4",
                        "SELECT create_distributed_table('pgbench_accounts', 'aid')",
                        "SELECT create_distributed_table('pgbench_branches', 'bid')",
                        "SELECT create_distributed_table('pgbench_tellers', 'tid')",
                        "SELECT create_distributed_table('pgbench_history', 'aid')");
    }

    @ParameterizedTest
    @ValueSource(strings = {"g", "G"})
    void loadsDistributedTables(String step) throws IOException {
        runPgbench("-i -q -I " + step + "v");

        assertThat(db.session().queryValue("SELECT count(*) || ' ' || sum(abalance) FROM pgbench_accounts"))
                .isEqualTo("100000 0");
    }

    @ParameterizedTest
    @ValueSource(strings = {"simple", "extended", "prepared"})
    void balancesAreConsistent(String mode) throws IOException {
        DifferentialSession session = db.session();
        long before = Long.parseLong(session.queryValue("SELECT count(*) FROM pgbench_history"));

        assertThat(runPgbench("-n -c 4 -t 50 -M " + mode)).contains("processed: 200/200");

        String total = session.queryValue("SELECT sum(delta) FROM pgbench_history");
        assertThat(session.queryRows("""
                        SELECT (SELECT sum(abalance) FROM pgbench_accounts), (SELECT sum(tbalance) FROM pgbench_tellers),
                               (SELECT sum(bbalance) FROM pgbench_branches), (SELECT count(*) FROM pgbench_history)""")).containsExactly(List.of(total, total, total, Long.toString(before + 200)));
    }

    @Test
    void connectsForEachTransaction() throws IOException {
        assertThat(runPgbench("-n -S -C -c 4 -t 5")).contains("processed: 20/20");
    }
}
