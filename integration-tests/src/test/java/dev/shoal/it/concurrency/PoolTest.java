package dev.shoal.it.concurrency;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.shoal.it.concurrency.Client.Result;
import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.client.Login;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Sharing connections changes neither who is served nor what a client can see. */
class PoolTest {
    @AutoClose
    private static final TestDatabase db = TestDatabase.create();

    @AutoClose
    private final Scenario scenario = new Scenario(db);

    private static final int POOL_SIZE = 2;
    private static final String POINT_READ = "SELECT balance FROM account WHERE id = 1";

    @BeforeEach
    void createAccounts() {
        scenario.createAccounts("account");
        scenario.admin.execute("GRANT ALL ON account TO PUBLIC");
    }

    /** Clients of the driver with the same properties share a router. */
    private Login getSmallPoolLogin(int poolSize) {
        return scenario.getLogin()
                .atPort(db.cluster().coordinator().port())
                .throughDriver()
                .with("shoalPoolSize", Integer.toString(poolSize));
    }

    private List<Client> openClients(Login login, int count) {
        return Stream.generate(() -> scenario.openClient(login)).limit(count).toList();
    }

    @Test
    void idleTransactionsBlockNoClient() {
        Login login = getSmallPoolLogin(POOL_SIZE);
        openClients(login, POOL_SIZE + 1).forEach(client -> client.execute("BEGIN", POINT_READ));

        assertThat(scenario.openClient(login).queryInt("SELECT count(*) FROM account"))
                .isEqualTo(100);
    }

    @Test
    void transactionsThatWaitForALockBlockNoClient() {
        Login login = getSmallPoolLogin(POOL_SIZE);
        String update = "UPDATE account SET balance = balance + 1 WHERE id = 1";
        scenario.admin.execute("BEGIN", update);
        List<CompletableFuture<Result>> updates = openClients(login, POOL_SIZE).stream()
                .map(client -> client.startAndAwaitBlocked(update))
                .toList();

        assertThat(scenario.openClient(login).queryInt(POINT_READ)).isEqualTo(100);
        scenario.admin.execute("COMMIT");
        updates.forEach(result -> result.join().assertSuccess());
    }

    @Test
    void fullServerLeavesWaitersCancellableAndLetsALockHolderUnlock() {
        // The pool grows to nine tenths of the limit, and these connections of the role use that up.
        scenario.admin.execute("CREATE ROLE limited LOGIN PASSWORD 'limited' CONNECTION LIMIT 10");
        Login login = getSmallPoolLogin(1).as("limited", "limited");
        openClients(db.getDirectLogin(db.cluster().worker(1)).as("limited", "limited"), 8);
        Client holder = scenario.openClient(login);
        Client bystander = scenario.openClient(login);
        bystander.execute("SELECT count(*) FROM account", "SET statement_timeout = '1200ms'");
        holder.execute("SELECT pg_advisory_lock(4712)");
        CompletableFuture<Result> locking =
                scenario.openClient(login).startAndAwaitBlocked("SELECT pg_advisory_xact_lock(4712)");

        assertThat(bystander.tryExecute("SELECT 1").sqlState()).isEqualTo("57014");
        holder.execute("SELECT pg_advisory_unlock(4712)");
        locking.join().assertSuccess();
    }

    @Test
    void terminatingTheOwnBackendEndsTheSession() {
        Client client = scenario.openClient();

        assertThat(client.tryExecute("SELECT pg_terminate_backend(pg_backend_pid())")
                        .sqlState())
                .isEqualTo("57P01");
        assertThat(client.tryExecute("SELECT 1").sqlState()).startsWith("08");
    }

    @Test
    void passwordChangeKeepsOpenSessions() {
        scenario.admin.execute("CREATE ROLE rotated LOGIN PASSWORD 'old'");
        Login login = scenario.getLogin().as("rotated", "old");
        List<Client> clients = openClients(login, 4);
        scenario.admin.execute("ALTER ROLE rotated PASSWORD 'new'");

        clients.forEach(client -> client.execute("BEGIN", POINT_READ));
        assertThat(catchThrowableOfType(SQLException.class, login::connect).getSQLState())
                .isEqualTo("28P01");
    }

    @Test
    void rolesWithoutSessionsReleaseTheirConnections() throws SQLException {
        int roleCount = 12;
        scenario.admin.execute(IntStream.range(0, roleCount)
                .mapToObj(number -> "CREATE ROLE visitor" + number + " LOGIN PASSWORD 'visitor'")
                .toArray(String[]::new));
        String connectedRoles = "SELECT DISTINCT usename FROM pg_stat_activity WHERE usename LIKE 'visitor%'";
        for (int number = 0; number < roleCount; number++) {
            scenario.getLogin().as("visitor" + number, "visitor").connect().close();
        }

        Await.waitUntil(
                "no connection remains",
                () -> db.queryColumnOn(db.cluster().coordinator(), connectedRoles)
                        .isEmpty());
    }

    @Test
    void preparedStatementsOfAnEarlierClientAreNotVisible() throws SQLException {
        Login login = getSmallPoolLogin(1).with("prepareThreshold", "1");
        Client later = scenario.openClient(login);
        try (Connection earlier = login.connect();
                PreparedStatement statement = earlier.prepareStatement("SELECT 'confidential', ?::int")) {
            for (int number = 0; number < 4; number++) {
                statement.setInt(1, number);
                statement.execute();
            }
        }

        assertThat(later.execute("SELECT statement FROM pg_prepared_statements").firstColumn())
                .noneMatch(text -> text.contains("confidential"));
    }
}
