package dev.shoal.bench.transfers;

import dev.shoal.local.client.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.random.RandomGenerator;

/** Accounts and a ledger in the database, and what the clients were told about them. Balances start at 0, so they sum to 0. */
public final class Bank {
    private static final int ACCOUNTS = 200;

    private final AtomicLong lastId = new AtomicLong();
    /** Transfers whose COMMIT was sent. Only these may be in the ledger. */
    private final Set<Long> attempted = ConcurrentHashMap.newKeySet();
    /** Transfers whose COMMIT was acknowledged. All these must be in the ledger. */
    private final Set<Long> acknowledged = ConcurrentHashMap.newKeySet();

    private final AtomicLong sums = new AtomicLong();
    private final AtomicLong tornSums = new AtomicLong();

    public Bank(Connection connection) throws SQLException {
        Jdbc.execute(
                connection,
                "SET citus.shard_count = 8",
                "CREATE TABLE accounts (id int PRIMARY KEY, balance bigint NOT NULL)",
                "CREATE TABLE ledger (id bigint PRIMARY KEY, payer int, payee int, amount int)",
                "SELECT create_distributed_table('accounts', 'id')",
                "SELECT create_distributed_table('ledger', 'id')",
                "INSERT INTO accounts SELECT g, 0 FROM generate_series(0, " + (ACCOUNTS - 1) + ") g");
    }

    /** Accounts are locked in the order of their ids, so that transfers never deadlock. */
    public void transfer(Connection connection, RandomGenerator random) throws SQLException {
        long id = lastId.incrementAndGet();
        int payer = random.nextInt(ACCOUNTS - 1);
        int payee = random.nextInt(payer + 1, ACCOUNTS);
        int amount = random.nextInt(1, 1000);
        Jdbc.execute(
                connection,
                "BEGIN",
                "UPDATE accounts SET balance = balance - " + amount + " WHERE id = " + payer,
                "UPDATE accounts SET balance = balance + " + amount + " WHERE id = " + payee,
                "INSERT INTO ledger VALUES (" + id + ", " + payer + ", " + payee + ", " + amount + ")");
        attempted.add(id);
        Jdbc.execute(connection, "COMMIT");
        acknowledged.add(id);
    }

    public void checkSum(Connection connection) throws SQLException {
        if (!Jdbc.rows(connection, "SELECT count(*), sum(balance) FROM accounts")
                .equals(List.of(List.of("" + ACCOUNTS, "0")))) {
            tornSums.incrementAndGet();
        }
        sums.incrementAndGet();
    }

    public long transfers() {
        return acknowledged.size();
    }

    public long sums() {
        return sums.get();
    }

    /** What the books show once the clients have stopped. Every count must be 0. */
    public record Audit(long tornReads, long lostWrites, long writesNeverCommitted, long wrongBalances) {}

    public Audit audit(Connection connection) throws SQLException {
        Set<Long> recorded = new HashSet<>();
        long[] balances = new long[ACCOUNTS];
        for (List<String> entry : Jdbc.rows(connection, "SELECT id, payer, payee, amount FROM ledger")) {
            recorded.add(Long.valueOf(entry.get(0)));
            balances[Integer.parseInt(entry.get(1))] -= Long.parseLong(entry.get(3));
            balances[Integer.parseInt(entry.get(2))] += Long.parseLong(entry.get(3));
        }
        return new Audit(
                tornSums.get(),
                acknowledged.stream().filter(id -> !recorded.contains(id)).count(),
                recorded.stream().filter(id -> !attempted.contains(id)).count(),
                Jdbc.rows(connection, "SELECT id, balance FROM accounts").stream()
                        .filter(account -> balances[Integer.parseInt(account.get(0))] != Long.parseLong(account.get(1)))
                        .count());
    }
}
