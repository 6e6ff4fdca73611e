package dev.shoal.it.concurrency;

import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.StatementResult;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.LocalCluster;
import dev.shoal.local.Server;
import dev.shoal.local.client.Jdbc;
import dev.shoal.local.client.Login;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.postgresql.PGConnection;

/**
 * The schema and the clients of one test. With the system property {@code shoal.oracle} it runs on the unsharded
 * server instead, which checks the test itself.
 */
final class Scenario implements AutoCloseable {
    private static final boolean IS_SHARDED = !Boolean.getBoolean("shoal.oracle");
    private static final AtomicInteger SCHEMA_COUNT = new AtomicInteger();

    private static final String WAITING_PROCESS_COUNT = """
            SELECT count(*) FROM pg_stat_activity
            WHERE datname = current_database() AND (wait_event_type = 'Lock' OR wait_event = 'PgSleep')""";

    final Client admin;

    private final TestDatabase db;
    private final String schema = "scenario" + SCHEMA_COUNT.incrementAndGet();
    private final List<Connection> connections = new ArrayList<>();
    private final List<Connection> serverConnections = new ArrayList<>();

    Scenario(TestDatabase db) {
        this.db = db;
        this.admin = openClient();
        admin.execute("CREATE SCHEMA " + schema, "GRANT USAGE ON SCHEMA " + schema + " TO PUBLIC");
    }

    /** The owner's login through the proxy, with the scenario's schema as its search path. */
    Login getLogin() {
        return (IS_SHARDED
                        ? db.login(Frontend.PROXY)
                        : db.getDirectLogin(db.cluster().oracle()))
                .with("currentSchema", schema)
                .with(
                        "socketTimeout",
                        Integer.toString(Integer.getInteger("shoal.socketTimeout", StatementResult.TIMEOUT_SECONDS)));
    }

    Client openClient() {
        return openClient(getLogin());
    }

    Client openSuperuserClient() {
        return openClient(getLogin().as(LocalCluster.USER, Cluster.PASSWORD));
    }

    Client openClient(Login login) {
        Connection connection = connect(login);
        connections.add(connection);
        return new Client(connection, this::countWaitingProcesses);
    }

    List<Client> openClients(int count) {
        return Stream.generate(this::openClient).limit(count).toList();
    }

    void createDistributedTable(String name, String columns) {
        createDistributedTable(name, columns, "id");
    }

    void createDistributedTable(String name, String columns, String keyColumn) {
        createTable(name, columns, "create_distributed_table('%s', '%s', shard_count => 4)".formatted(name, keyColumn));
    }

    void createReferenceTable(String name, String columns) {
        createTable(name, columns, "create_reference_table('" + name + "')");
    }

    private void createTable(String name, String columns, String distributionCall) {
        admin.execute("CREATE TABLE " + name + " (" + columns + ")");
        if (IS_SHARDED) {
            admin.execute("SELECT " + distributionCall);
        }
    }

    /** Creates a distributed table with the ids 1 to 100, each with a balance of 100. */
    void createAccounts(String name) {
        createDistributedTable(name, "id int PRIMARY KEY, balance int");
        admin.execute("INSERT INTO " + name + " SELECT g, 100 FROM generate_series(1, 100) g");
    }

    /** The ascending keys from 1 to 100 that {@code table} places on worker 1 or 2. */
    List<Integer> getKeysOnWorker(String table, int workerNumber) {
        String filter = IS_SHARDED
                ? "JOIN citus_shards ON shardid = get_shard_id_for_distribution_column('%s', g) WHERE nodeport = %d"
                        .formatted(table, db.cluster().worker(workerNumber).port())
                : "WHERE g % 2 + 1 = " + workerNumber;
        return admin.execute("SELECT g FROM generate_series(1, 100) g " + filter + " ORDER BY g").firstColumn().stream()
                .map(Integer::valueOf)
                .toList();
    }

    int getKeyOnWorker(String table, int workerNumber) {
        return getKeysOnWorker(table, workerNumber).getFirst();
    }

    /** Counts the server processes of this database that wait for a lock or in pg_sleep. */
    int countWaitingProcesses() {
        if (serverConnections.isEmpty()) {
            List<Server> servers = new ArrayList<>(db.cluster().workers());
            servers.add(IS_SHARDED ? db.cluster().coordinator() : db.cluster().oracle());
            servers.forEach(server ->
                    serverConnections.add(connect(db.cluster().superuser(server).inDatabase(db.name()))));
            connections.addAll(serverConnections);
        }
        try {
            int count = 0;
            for (Connection connection : serverConnections) {
                count += Integer.parseInt(Jdbc.value(connection, WAITING_PROCESS_COUNT));
            }
            return count;
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    private static Connection connect(Login login) {
        try {
            return login.connect();
        } catch (SQLException e) {
            throw new IllegalStateException("could not log in to " + login + ": " + e.getMessage(), e);
        }
    }

    /** Ends every client, also one whose statement is running, and waits until none of them waits on a server. */
    @Override
    public void close() throws SQLException {
        for (Connection connection : connections) {
            if (!serverConnections.contains(connection) && !connection.isClosed()) {
                connection.unwrap(PGConnection.class).cancelQuery();
                connection.abort(Runnable::run);
            }
        }
        if (!serverConnections.isEmpty()) {
            Await.waitUntil("no statement waits", () -> countWaitingProcesses() == 0);
        }
        for (Connection connection : serverConnections) {
            connection.close();
        }
    }
}
