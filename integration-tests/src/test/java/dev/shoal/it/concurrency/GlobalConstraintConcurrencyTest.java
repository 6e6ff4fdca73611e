package dev.shoal.it.concurrency;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.concurrency.Client.Result;
import dev.shoal.it.fixture.TestDatabase;
import java.sql.SQLException;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Two transactions meet in a unique key or a foreign key, while their rows lie on different workers. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class GlobalConstraintConcurrencyTest {
    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    private final Scenario scenario = new Scenario(db);

    private final Client first = scenario.openClient();
    private final Client second = scenario.openClient();
    private int nearTenant;
    private int farTenant;
    private int lastId;

    @BeforeAll
    void createTables() {
        scenario.createDistributedTable("parent", "id int PRIMARY KEY, tenant int, version int DEFAULT 0", "tenant");
        scenario.createDistributedTable(
                "child",
                "tenant int, restricting int REFERENCES parent, cascading int REFERENCES parent ON DELETE CASCADE",
                "tenant");
        scenario.createDistributedTable("seat", "tenant int, number int UNIQUE INITIALLY DEFERRED", "tenant");
        nearTenant = scenario.getKeyOnWorker("parent", 1);
        farTenant = scenario.getKeyOnWorker("parent", 2);
    }

    @AfterAll
    void closeScenario() throws SQLException {
        scenario.close();
    }

    @AfterEach
    void endTransactions() {
        first.execute("ROLLBACK");
        second.execute("ROLLBACK");
    }

    private static String buildParentInsert(int id, int tenant) {
        return "INSERT INTO parent VALUES (" + id + ", " + tenant + ")";
    }

    private String buildChildInsert(String column, int id) {
        return "INSERT INTO child (tenant, " + column + ") VALUES (" + farTenant + ", " + id + ")";
    }

    private int createParent() {
        first.execute(buildParentInsert(++lastId, nearTenant));
        return lastId;
    }

    /** Asserts that {@code statement} waits for the first client's transaction, which it then ends. */
    private Result executeBlocked(String statement, String ending) {
        CompletableFuture<Result> result = second.startAndAwaitBlocked(statement);
        assertThat(result).as(statement).isNotDone();
        first.execute(ending);
        return result.join();
    }

    @ParameterizedTest
    @CsvSource({"COMMIT, 23505", "ROLLBACK, 00000"})
    void aDuplicateWaitsForTheFirstInsert(String ending, String sqlState) {
        first.execute("BEGIN", buildParentInsert(++lastId, nearTenant));

        assertThat(executeBlocked(buildParentInsert(lastId, farTenant), ending).sqlState())
                .isEqualTo(sqlState);
        assertThat(first.queryInt("SELECT count(*) FROM parent WHERE id = " + lastId))
                .isOne();
    }

    @ParameterizedTest
    @CsvSource({"COMMIT, 00000", "ROLLBACK, 23505"})
    void anInsertWaitsForTheDeleteOfItsKey(String ending, String sqlState) {
        int id = createParent();
        first.execute("BEGIN", "DELETE FROM parent WHERE id = " + id);

        assertThat(executeBlocked(buildParentInsert(id, farTenant), ending).sqlState())
                .isEqualTo(sqlState);
    }

    @ParameterizedTest
    @CsvSource({"COMMIT, 23505", "ROLLBACK, 00000"})
    void aDeferredDuplicateWaitsAtItsCommit(String ending, String sqlState) {
        int number = ++lastId;
        first.execute("BEGIN");
        first.execute("INSERT INTO seat VALUES (" + nearTenant + ", " + number + ")");
        second.execute("BEGIN");
        second.execute("INSERT INTO seat VALUES (" + farTenant + ", " + number + ")");

        assertThat(executeBlocked("COMMIT", ending).sqlState()).isEqualTo(sqlState);
    }

    @Test
    void anUpsertUpdatesTheRowThatItWaitedFor() {
        first.execute("BEGIN", buildParentInsert(++lastId, nearTenant));

        executeBlocked(buildParentInsert(lastId, farTenant) + " ON CONFLICT (id) DO UPDATE SET version = 7", "COMMIT")
                .assertSuccess();
        assertThat(first.queryInt("SELECT tenant FROM parent WHERE version = 7 AND id = " + lastId))
                .isEqualTo(nearTenant);
    }

    @Test
    void anUpsertInsertsIntoItsOwnShardIfTheOtherRowIsDeleted() {
        int id = createParent();
        first.execute("BEGIN", "DELETE FROM parent WHERE id = " + id);

        executeBlocked(buildParentInsert(id, farTenant) + " ON CONFLICT (id) DO UPDATE SET version = 7", "COMMIT")
                .assertSuccess();
        assertThat(first.queryInt("SELECT version FROM parent WHERE id = " + id + " AND tenant = " + farTenant))
                .isZero();
    }

    @ParameterizedTest
    @CsvSource({"restricting, 23503, 1", "cascading, 00000, 0"})
    void aParentsDeleteWaitsForAChildsInsert(String column, String sqlState, int childCount) {
        int id = createParent();
        first.execute("BEGIN", buildChildInsert(column, id));

        assertThat(executeBlocked("DELETE FROM parent WHERE id = " + id, "COMMIT")
                        .sqlState())
                .isEqualTo(sqlState);
        assertThat(first.queryInt("SELECT count(*) FROM child WHERE " + column + " = " + id))
                .isEqualTo(childCount);
    }

    @ParameterizedTest
    @CsvSource({
        "DELETE FROM parent, COMMIT, 23503",
        "DELETE FROM parent, ROLLBACK, 00000",
        "SELECT FROM parent, COMMIT, 00000"
    })
    void aChildsInsertWaitsForTheLockOfItsParent(String command, String ending, String sqlState) {
        int id = createParent();
        first.execute("BEGIN", command + " WHERE id = " + id + (command.startsWith("SELECT") ? " FOR UPDATE" : ""));

        assertThat(executeBlocked(buildChildInsert("restricting", id), ending).sqlState())
                .isEqualTo(sqlState);
    }

    @Test
    void aChildFindsAParentThatChangesWorkers() {
        int id = createParent();
        int otherTenant = scenario.getKeysOnWorker("parent", 2).getLast();
        first.execute("BEGIN", "UPDATE parent SET tenant = " + otherTenant + " WHERE id = " + id);

        CompletableFuture<Result> insert = second.startAndAwaitBlocked(buildChildInsert("cascading", id));
        first.execute("COMMIT");
        insert.join().assertSuccess();
    }

    @Test
    void aChildDoesNotBlockAnUpdateOfOtherColumns() {
        int id = createParent();
        first.execute("BEGIN", buildChildInsert("restricting", id));

        second.execute("UPDATE parent SET version = 1 WHERE id = " + id);
    }

    @ParameterizedTest
    @CsvSource({"restricting, 23503", "cascading, 40001"})
    void aSnapshotDoesNotHideAChildFromItsParentsDelete(String column, String sqlState) {
        int id = createParent();
        first.execute("BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT count(*) FROM child");
        second.execute(buildChildInsert(column, id));

        assertThat(first.tryExecute("DELETE FROM parent WHERE id = " + id).sqlState())
                .isEqualTo(sqlState);
    }

    @Test
    void repeatableReadDeletesAParentAfterItsChildren() {
        int id = createParent();
        first.execute(buildChildInsert("restricting", id), buildChildInsert("cascading", id));

        first.execute(
                "BEGIN ISOLATION LEVEL REPEATABLE READ",
                "DELETE FROM child WHERE restricting = " + id,
                "DELETE FROM parent WHERE id = " + id,
                "COMMIT");
        assertThat(first.queryInt("SELECT count(*) FROM child WHERE cascading = " + id))
                .isZero();
    }

    @Test
    void aSerializableTransactionOfOneTenantHasItsKeysChecked() {
        int parentId = createParent();
        first.execute("BEGIN ISOLATION LEVEL SERIALIZABLE", buildChildInsert("restricting", parentId));
        for (int count = 0; count < 8; count++) {
            first.execute(buildParentInsert(++lastId, farTenant));
        }

        assertThat(first.tryExecute(buildParentInsert(parentId, farTenant)).sqlState())
                .isEqualTo("23505");
    }

    @Test
    void aDeadlockThroughKeysIsDetected() {
        int id = ++lastId;
        int otherId = ++lastId;
        first.execute("BEGIN", buildParentInsert(id, nearTenant));
        second.execute("BEGIN", buildParentInsert(otherId, farTenant));

        CompletableFuture<Result> waiting = second.startAndAwaitBlocked(buildParentInsert(id, farTenant));
        Result closing = first.tryExecute(buildParentInsert(otherId, nearTenant));
        assertThat(new String[] {closing.sqlState(), waiting.join().sqlState()})
                .containsExactlyInAnyOrder("40P01", "00000");
    }
}
