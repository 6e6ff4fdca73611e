package dev.shoal.bench.load;

import dev.shoal.local.client.Jdbc;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.SplittableRandom;

/** Reads, writes and analytics over accounts whose balances add up to zero. Each step checks its answer. */
public final class MixedWorkload {
    private static final int ACCOUNTS = 10_000;

    private MixedWorkload() {}

    public static void create(Connection connection) throws SQLException {
        Jdbc.execute(
                connection,
                "CREATE TABLE accounts (id int PRIMARY KEY, region int, balance bigint NOT NULL DEFAULT 0)",
                "CREATE TABLE visits (account int PRIMARY KEY, page int, at timestamptz DEFAULT now())",
                "SELECT create_distributed_table('accounts', 'id', shard_count => 8)",
                "SELECT create_distributed_table('visits', 'account', colocate_with => 'accounts')",
                "INSERT INTO accounts SELECT g, g % 10 FROM generate_series(1, " + ACCOUNTS + ") g",
                "ANALYZE accounts");
    }

    static void step(Connection connection, SplittableRandom random) throws SQLException {
        int account = 1 + random.nextInt(ACCOUNTS - 1);
        int choice = random.nextInt(100);
        if (choice < 50) {
            expect(account % 10, connection, "SELECT region FROM accounts WHERE id = ?", account);
        } else if (choice < 65) {
            expect(account, connection, "SELECT id FROM accounts WHERE id = " + account);
        } else if (choice < 88) {
            expect(account, connection, """
                    INSERT INTO visits VALUES (?, ?) ON CONFLICT (account) DO UPDATE SET page = excluded.page, at = now()
                    RETURNING account""", account, random.nextInt(100));
        } else if (choice < 98) {
            transfer(connection, account, random.nextInt(account + 1, ACCOUNTS + 1));
        } else if (choice < 99) {
            expect(0, connection, "SELECT sum(balance) FROM accounts");
        } else {
            expect(10, connection, """
                    SELECT count(*) FROM (SELECT region, count(DISTINCT page) FROM accounts
                                          LEFT JOIN visits ON account = id GROUP BY region) regions""");
        }
    }

    /** Rows are locked in the order of their keys, so the work itself has no deadlock. */
    private static void transfer(Connection connection, int lower, int higher) throws SQLException {
        String update = "UPDATE accounts SET balance = balance + ? WHERE id = ? RETURNING id";
        connection.setAutoCommit(false);
        expect(lower, connection, update, -1, lower);
        expect(higher, connection, update, 1, higher);
        connection.setAutoCommit(true);
    }

    private static void expect(long expected, Connection connection, String sql, int... parameters)
            throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            for (int i = 0; i < parameters.length; i++) {
                statement.setInt(i + 1, parameters[i]);
            }
            try (ResultSet rows = statement.executeQuery()) {
                if (!rows.next() || rows.getLong(1) != expected) {
                    throw new SQLException("a wrong answer to " + sql);
                }
            }
        }
    }
}
