package dev.shoal.it.clients;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.StatementResult;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.client.Jdbc;
import dev.shoal.local.client.Login;
import dev.shoal.router.jdbc.ShoalDataSource;
import java.io.StringReader;
import java.io.StringWriter;
import java.sql.BatchUpdateException;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;
import org.postgresql.PGConnection;
import org.postgresql.PGNotification;
import org.postgresql.copy.CopyIn;
import org.postgresql.copy.CopyManager;
import org.postgresql.ds.PGSimpleDataSource;
import org.postgresql.largeobject.LargeObject;
import org.postgresql.largeobject.LargeObjectManager;

/** JDBC's features, through the proxy and through {@code jdbc:shoal:}. */
@ParameterizedClass
@EnumSource(names = {"PROXY", "DRIVER"})
class JdbcTest {
    private static final String INSERT = "INSERT INTO orders (customer, amount) VALUES (?, ?)";

    @AutoClose
    static final TestDatabase db = ShopSchema.create();

    private final Login login;

    @AutoClose
    private final DifferentialSession session;

    private interface ConnectionAction {
        Object on(Connection connection) throws Exception;
    }

    JdbcTest(Frontend frontend) {
        login = db.login(frontend);
        session = db.newSession(login);
        session.assertSameAsPostgres("TRUNCATE orders RESTART IDENTITY");
    }

    private Object assertSame(ConnectionAction action) throws Exception {
        Object expected = action.on(session.oracle());
        assertThat(action.on(session.shoal())).isEqualTo(expected);
        return expected;
    }

    private static PreparedStatement addBatchRows(PreparedStatement insert, IntStream amounts) throws SQLException {
        for (int amount : amounts.toArray()) {
            insert.setInt(1, 1 + amount % 20);
            insert.setInt(2, amount);
            insert.addBatch();
        }
        return insert;
    }

    @Test
    void aBatchGivesCountsAndGeneratedKeys() throws Exception {
        assertSame(connection -> {
            PreparedStatement insert = connection.prepareStatement(INSERT, Statement.RETURN_GENERATED_KEYS);
            int[] counts = addBatchRows(insert, IntStream.rangeClosed(1, 300)).executeBatch();
            return List.of(Arrays.toString(counts), Jdbc.rows(insert.getGeneratedKeys()));
        });
        session.assertSameAsPostgres("SELECT * FROM orders");
    }

    @Test
    void aRewrittenBatchSpansShards() throws Exception {
        try (DifferentialSession rewriting = db.newSession(login.with("reWriteBatchedInserts", "true"))) {
            for (Connection connection : List.of(rewriting.shoal(), rewriting.oracle())) {
                addBatchRows(connection.prepareStatement(INSERT), IntStream.rangeClosed(1, 5000))
                        .executeBatch();
            }
        }
        session.assertSameAsPostgres("SELECT * FROM orders");
    }

    @Test
    void failedBatchIsRolledBack() throws Exception {
        assertSame(connection -> catchThrowableOfType(
                        BatchUpdateException.class,
                        addBatchRows(connection.prepareStatement(INSERT), IntStream.of(1, 2, 3, 0, 5))::executeBatch)
                .getSQLState());
        assertThat(session.queryValue("SELECT count(*) FROM orders")).isEqualTo("0");
    }

    @Test
    void fetchSizeReadsBatchesBetweenOtherStatements() throws Exception {
        assertSame(connection -> {
            connection.setAutoCommit(false);
            Statement select = connection.createStatement();
            select.setFetchSize(3);
            List<String> seen = new ArrayList<>();
            for (ResultSet rows = select.executeQuery("SELECT id FROM customers ORDER BY id"); rows.next(); ) {
                seen.add(Jdbc.value(connection, "SELECT name FROM customers WHERE id = " + rows.getInt(1)));
            }
            select.setMaxRows(4);
            seen.add(Jdbc.rows(select.executeQuery("SELECT id FROM customers ORDER BY id"))
                    .toString());
            connection.commit();
            return seen;
        });
    }

    @Test
    void resultIsUnchangedWhenPreparedAndBinary() throws Exception {
        assertSame(connection -> {
            PreparedStatement select = connection.prepareStatement(
                    "SELECT * FROM customers WHERE id = ANY (?) AND joined > ? ORDER BY id");
            List<Object> seen = new ArrayList<>();
            for (int id = 1; id <= 12; id++) {
                select.setObject(1, new int[] {id, id + 1});
                select.setObject(2, OffsetDateTime.parse("2024-01-01T02:30Z"));
                ResultSet rows = select.executeQuery();
                while (rows.next()) {
                    seen.addAll(List.of(rows.getInt("id"), rows.getBigDecimal("balance"), rows.getTimestamp("joined")));
                    seen.addAll(List.of(rows.getString("moods"), Arrays.toString(rows.getBytes("photo"))));
                }
            }
            return seen;
        });
    }

    @Test
    void aPreparedStatementSurvivesANewColumn() throws Exception {
        assertSame(connection -> {
            PreparedStatement select = connection.prepareStatement("SELECT * FROM orders WHERE customer = 1");
            for (int i = 0; i < 7; i++) {
                select.execute();
            }
            Jdbc.execute(connection, "ALTER TABLE orders ADD extra int");
            int columns = select.executeQuery().getMetaData().getColumnCount();
            Jdbc.execute(connection, "ALTER TABLE orders DROP extra");
            return columns;
        });
    }

    @Test
    void copyManagerLoadsAndUnloads() throws Exception {
        String rows = IntStream.rangeClosed(1, 5000)
                .mapToObj(i -> (1 + i % 20) + "," + i + ",\"line\n" + i + "\"\n")
                .collect(Collectors.joining());
        assertSame(connection -> {
            CopyManager copy = connection.unwrap(PGConnection.class).getCopyAPI();
            CopyIn abandoned = copy.copyIn("COPY orders FROM STDIN");
            abandoned.writeToCopy("0\t1\t1\t\n".getBytes(UTF_8), 0, 7);
            abandoned.cancelCopy();
            long loaded = copy.copyIn("COPY orders (customer, amount, note) FROM STDIN CSV", new StringReader(rows));
            StringWriter out = new StringWriter();
            return List.of(
                    loaded,
                    copy.copyOut("COPY orders TO STDOUT", out),
                    out.toString().lines().sorted().toList());
        });
    }

    @Test
    void metadataDescribesTheLogicalTables() throws Exception {
        assertSame(connection -> {
            DatabaseMetaData meta = connection.getMetaData();
            ResultSetMetaData columns =
                    connection.prepareStatement("SELECT * FROM orders").getMetaData();
            return List.of(
                    meta.getDatabaseProductVersion(),
                    meta.getUserName(),
                    Jdbc.rows(meta.getTables(null, "public", "%", null)),
                    Jdbc.rows(meta.getColumns(null, "public", "customers", "%")),
                    Jdbc.rows(meta.getPrimaryKeys(null, "public", "orders")),
                    Jdbc.rows(meta.getImportedKeys(null, "public", "orders")),
                    Jdbc.rows(meta.getTablePrivileges(null, "public", "orders")),
                    Jdbc.rows(meta.getIndexInfo(null, "public", "orders", false, true)).stream()
                            .map(row -> row.subList(0, 10))
                            .toList(),
                    List.of(columns.getTableName(1), columns.isAutoIncrement(1), columns.isNullable(3)),
                    connection.prepareStatement(INSERT).getParameterMetaData().getParameterTypeName(2));
        });
    }

    @Test
    void savepointsAndConnectionPropertiesWork() throws Exception {
        assertSame(connection -> {
            connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
            connection.setClientInfo("ApplicationName", "shop");
            connection.setSchema("public");
            connection.setAutoCommit(false);
            addBatchRows(connection.prepareStatement(INSERT), IntStream.of(1, 2))
                    .executeBatch();
            Savepoint savepoint = connection.setSavepoint();
            addBatchRows(connection.prepareStatement(INSERT), IntStream.of(3, 4, 5))
                    .executeBatch();
            connection.rollback(savepoint);
            connection.commit();
            connection.setReadOnly(true);
            return List.of(
                    connection.isValid(StatementResult.TIMEOUT_SECONDS),
                    connection.getTransactionIsolation(),
                    connection.getClientInfo("ApplicationName"),
                    Jdbc.rows(connection, "SELECT * FROM orders ORDER BY id"),
                    catchThrowableOfType(SQLException.class, () -> Jdbc.execute(connection, "DELETE FROM orders"))
                            .getSQLState());
        });
    }

    @Test
    void anUpdatableResultSetWritesToItsTable() throws Exception {
        session.assertSameAsPostgres("INSERT INTO orders VALUES (1, 1, 1), (2, 2, 2)");
        assertSame(connection -> {
            ResultSet rows = connection
                    .createStatement(ResultSet.TYPE_FORWARD_ONLY, ResultSet.CONCUR_UPDATABLE)
                    .executeQuery("SELECT * FROM orders ORDER BY id");
            while (rows.next()) {
                rows.updateString("note", "seen");
                rows.updateRow();
            }
            return Jdbc.rows(connection, "SELECT * FROM orders ORDER BY id");
        });
    }

    @Test
    void largeObjectsAreStoredOnTheCoordinator() throws Exception {
        assertSame(connection -> {
            connection.setAutoCommit(false);
            LargeObjectManager objects = connection.unwrap(PGConnection.class).getLargeObjectAPI();
            try (LargeObject object = objects.open(objects.createLO())) {
                object.write("large".getBytes(UTF_8));
                object.seek(1);
                return new String(object.read(10), UTF_8);
            }
        });
    }

    @Test
    void notificationsAreAwaited() throws Exception {
        session.execute("LISTEN jdbc");
        db.session().execute("NOTIFY jdbc, 'hello'");

        assertThat(session.shoal().unwrap(PGConnection.class).getNotifications(StatementResult.TIMEOUT_SECONDS * 1000))
                .extracting(PGNotification::getParameter)
                .containsExactly("hello");
    }

    @Test
    void worksBehindHikariPool() throws Exception {
        HikariConfig config = new HikariConfig();
        config.setJdbcUrl(login.url());
        config.getDataSourceProperties().putAll(login.properties());
        config.setMaximumPoolSize(4);
        config.setAutoCommit(false);
        try (HikariDataSource pool = new HikariDataSource(config);
                ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            List<Callable<Void>> work = IntStream.rangeClosed(1, 100)
                    .<Callable<Void>>mapToObj(n -> () -> {
                        try (Connection connection = pool.getConnection()) {
                            addBatchRows(connection.prepareStatement(INSERT), IntStream.of(n, n + 1))
                                    .executeBatch();
                            if (n % 2 == 0) {
                                connection.commit();
                            }
                        }
                        return null;
                    })
                    .toList();
            for (Future<Void> done : threads.invokeAll(work)) {
                done.get();
            }
        }
        assertThat(session.queryRows("SELECT count(*), sum(amount) FROM orders"))
                .containsExactly(List.of("100", "5150"));
    }

    @Test
    void theDataSourceConnects() throws SQLException {
        PGSimpleDataSource source = login.embedsRouter() ? new ShoalDataSource() : new PGSimpleDataSource();
        source.setUrl(login.url());
        try (Connection connection = source.getConnection(Cluster.OWNER, Cluster.PASSWORD)) {
            assertThat(Jdbc.value(connection, "SELECT count(*) FROM customers")).isEqualTo("20");
        }
    }
}
