package dev.shoal.bench.consistency.workload;

import dev.shoal.bench.consistency.history.Operation;
import dev.shoal.bench.consistency.history.TransactionRecord.Isolation;
import dev.shoal.bench.consistency.workload.AppendKeys.Table;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.IntSupplier;
import java.util.random.RandomGenerator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Generates the statements of one transaction of {@link AppendWorkload}. */
final class AppendStatements {
    enum Mutex {
        ADVISORY_LOCK,
        LOCAL_ROW,
        REFERENCE_ROW,
        DISTRIBUTED_ROW
    }

    private final AppendKeys keys;
    private final RandomGenerator random;
    private final IntSupplier uniqueValues;

    AppendStatements(AppendKeys keys, RandomGenerator random, IntSupplier uniqueValues) {
        this.keys = keys;
        this.random = random;
        this.uniqueValues = uniqueValues;
    }

    /** Most transactions lock in ascending key order, since a deadlock idles its clients until it is detected. */
    List<StatementPlan> generateTransaction(int statementCount, Isolation isolation) {
        List<StatementPlan> candidates = Stream.generate(() -> generateLockingStatement(isolation))
                .limit(random.nextInt(statementCount + 1))
                .sorted(Comparator.comparingInt(
                        statement -> statement.getLockedKeys().getMin()))
                .toList();
        boolean mayDeadlock = random.nextInt(20) == 0;
        List<StatementPlan> statements = new ArrayList<>();
        int maxLockedKey = 0;
        for (StatementPlan candidate : candidates) {
            if (mayDeadlock || candidate.getLockedKeys().getMin() > maxLockedKey) {
                statements.add(candidate);
                maxLockedKey = Math.max(maxLockedKey, candidate.getLockedKeys().getMax());
            }
        }
        while (statements.size() < statementCount) {
            statements.add(random.nextInt(statements.size() + 1), generateQuery());
        }
        return statements;
    }

    /** Takes the round's one lock, and at once reads what its previous holder may have written on any worker. */
    List<StatementPlan> generateCriticalSection(Mutex mutex) {
        StatementPlan lock =
                switch (mutex) {
                    case ADVISORY_LOCK -> generateAdvisoryLock(keys.getFirstKey());
                    case LOCAL_ROW -> generateMutexRowLock(Table.LOCAL);
                    case REFERENCE_ROW -> generateMutexRowLock(Table.REFERENCE);
                    case DISTRIBUTED_ROW -> generateMutexRowLock(Table.SEPARATE);
                };
        return List.of(lock, generatePointRead(), generateUpdate(Table.DISTRIBUTED, random.nextInt(1, 6)));
    }

    StatementPlan generatePointRead() {
        return generateRead(Table.DISTRIBUTED, 1);
    }

    private StatementPlan generateMutexRowLock(Table table) {
        return generateRowLock(table, keys.getKeys(table).subList(0, 1), true);
    }

    /** An append that a savepoint undoes, so that it has no operation. */
    StatementPlan generateUndoneAppend() {
        Table table = chooseListTable();
        String update = "UPDATE %s SET items = items || %d WHERE id = %d"
                .formatted(table.sqlName, uniqueValues.getAsInt(), chooseKey(table));
        return new StatementPlan("SAVEPOINT undone; " + update + "; ROLLBACK TO undone", List.of());
    }

    private StatementPlan generateQuery() {
        return switch (random.nextInt(8)) {
            case 0, 1, 2 -> generateRead(chooseListTable(), 1);
            case 3 -> generateRead(Table.DISTRIBUTED, random.nextInt(2, 7));
            case 4 -> generateScan(chooseKey(Table.SET));
            case 5 -> generateUnion();
            case 6 -> generateJoin();
            default -> generateSubquery();
        };
    }

    private StatementPlan generateLockingStatement(Isolation isolation) {
        return switch (random.nextInt(20)) {
            case 0, 1, 2, 3, 4 -> generateUpdate(chooseListTable(), 1);
            case 5, 6, 7 -> generateUpdate(Table.DISTRIBUTED, random.nextInt(2, 4));
            case 8 -> generateUpsert();
            // At REPEATABLE READ, MERGE on PostgreSQL 18.3 itself misses a concurrent update.
            case 9 -> isolation == Isolation.READ_COMMITTED ? generateMerge() : generateUpsert();
            case 10, 11 -> generateRowLock(chooseListTable());
            case 12, 13, 14 -> generateAdvisoryLock(keys.getFirstKey() + random.nextInt(2));
            case 15, 16 -> generateInsert();
            case 17 -> generateCopyAndUpdate();
            default -> generateWritableCte();
        };
    }

    private StatementPlan generateRead(Table table, int keyCount) {
        List<Integer> chosen = chooseKeys(table, keyCount);
        return new StatementPlan(
                "SELECT id, items FROM %s WHERE %s".formatted(table.sqlName, formatFilter(chosen)),
                mapKeys(chosen, key -> new Operation.Read(key, List.of())));
    }

    private static StatementPlan generateScan(int key) {
        return new StatementPlan(
                "SELECT set_id, ARRAY[value] FROM set_entry WHERE set_id = " + key,
                List.of(new Operation.Scan(key, List.of())));
    }

    private StatementPlan generateUnion() {
        List<Table> tables = chooseTwoListTables();
        StatementPlan first = generateRead(tables.getFirst(), 2);
        StatementPlan second =
                random.nextBoolean() ? generateRead(tables.getLast(), 2) : generateScan(chooseKey(Table.SET));
        return combine("%s UNION ALL %s", first, second);
    }

    /** With a distributed and a reference table, this reads a worker's copy of the reference table. */
    private StatementPlan generateJoin() {
        List<Table> tables = chooseTwoListTables();
        return combine(
                "SELECT * FROM (%s) a, (%s) b", generateRead(tables.getFirst(), 1), generateRead(tables.getLast(), 1));
    }

    private StatementPlan generateSubquery() {
        List<Table> tables = chooseTwoListTables();
        int innerKey = chooseKey(tables.getLast());
        StatementPlan inner = new StatementPlan(
                "%d, (SELECT items FROM %s WHERE id = %d)".formatted(innerKey, tables.getLast().sqlName, innerKey),
                List.of(new Operation.Read(innerKey, List.of())));
        return combine("SELECT %s, a.* FROM (%s) a", inner, generateRead(tables.getFirst(), 1));
    }

    private StatementPlan generateUpdate(Table table, int keyCount) {
        List<Integer> chosen = chooseKeys(table, keyCount);
        List<Operation> operations = new ArrayList<>();
        StringBuilder cases = new StringBuilder("CASE id");
        int value = 0;
        for (int key : chosen) {
            value = uniqueValues.getAsInt();
            cases.append(" WHEN ").append(key).append(" THEN ").append(value);
            operations.add(new Operation.Append(key, value));
            operations.add(new Operation.LockingRead(key, List.of(), true));
        }
        return new StatementPlan(
                "UPDATE %s SET items = items || %s WHERE %s RETURNING id, items"
                        .formatted(table.sqlName, keyCount == 1 ? value : cases + " END", formatFilter(chosen)),
                operations);
    }

    private StatementPlan generateUpsert() {
        return generateBlindAppend("INSERT INTO %s AS t VALUES (%d, ARRAY[%d])"
                + " ON CONFLICT (id) DO UPDATE SET items = t.items || excluded.items");
    }

    private StatementPlan generateMerge() {
        return generateBlindAppend("MERGE INTO %s t USING (VALUES (%d, %d)) s (id, value) ON t.id = s.id"
                + " WHEN MATCHED THEN UPDATE SET items = t.items || s.value"
                + " WHEN NOT MATCHED THEN INSERT VALUES (s.id, ARRAY[s.value])");
    }

    /** {@code template} takes the table, the key and the value. */
    private StatementPlan generateBlindAppend(String template) {
        Table table = chooseListTable();
        Operation.Append append = new Operation.Append(chooseKey(table), uniqueValues.getAsInt());
        return new StatementPlan(template.formatted(table.sqlName, append.key(), append.value()), List.of(append));
    }

    private StatementPlan generateRowLock(Table table) {
        return generateRowLock(table, chooseKeys(table, random.nextInt(1, 3)), random.nextInt(4) > 0);
    }

    private static StatementPlan generateRowLock(Table table, List<Integer> chosen, boolean isExclusive) {
        return new StatementPlan(
                "SELECT id, items FROM %s WHERE %s ORDER BY id FOR %s"
                        .formatted(table.sqlName, formatFilter(chosen), isExclusive ? "UPDATE" : "SHARE"),
                mapKeys(chosen, key -> new Operation.LockingRead(key, List.of(), isExclusive)));
    }

    private static StatementPlan generateAdvisoryLock(int key) {
        return new StatementPlan("SELECT pg_advisory_xact_lock(" + key + ")", List.of(new Operation.AdvisoryLock(key)));
    }

    private StatementPlan generateInsert() {
        List<Operation.Insert> inserts = Stream.generate(
                        () -> new Operation.Insert(chooseKey(Table.SET), uniqueValues.getAsInt()))
                .limit(random.nextInt(1, 4))
                .toList();
        String rows = inserts.stream()
                .map(insert -> "(" + insert.value() + ", " + insert.key() + ")")
                .collect(Collectors.joining(", "));
        return new StatementPlan("INSERT INTO set_entry VALUES " + rows, List.copyOf(inserts));
    }

    /** Both writes find their rows at the statement's snapshot, whatever they then wait for. */
    private StatementPlan generateCopyAndUpdate() {
        List<Integer> chosen = chooseKeys(Table.SET, 2);
        return new StatementPlan(
                ("WITH copied AS (INSERT INTO set_archive SELECT value, set_id FROM set_entry WHERE set_id = %d RETURNING *),"
                                + " updated AS (UPDATE set_entry SET update_count = update_count + 1 WHERE set_id = %d RETURNING *)"
                                + " SELECT set_id, ARRAY[value] FROM copied UNION ALL SELECT set_id, ARRAY[value] FROM updated")
                        .formatted(chosen.getFirst(), chosen.getLast()),
                mapKeys(chosen, key -> new Operation.Scan(key, List.of())));
    }

    private StatementPlan generateWritableCte() {
        List<Table> tables = chooseTwoListTables();
        return combine(
                "WITH updated AS (%s) SELECT * FROM updated UNION ALL %s",
                generateUpdate(tables.getFirst(), random.nextInt(1, 3)), generateRead(tables.getLast(), 2));
    }

    private static StatementPlan combine(String template, StatementPlan first, StatementPlan second) {
        return new StatementPlan(
                template.formatted(first.sql(), second.sql()),
                Stream.concat(first.operations().stream(), second.operations().stream())
                        .toList());
    }

    private static List<Operation> mapKeys(List<Integer> chosen, IntFunction<Operation> factory) {
        return chosen.stream().map(factory::apply).toList();
    }

    private static String formatFilter(List<Integer> chosen) {
        return chosen.size() == 1
                ? "id = " + chosen.getFirst()
                : chosen.stream().map(String::valueOf).collect(Collectors.joining(", ", "id IN (", ")"));
    }

    private Table chooseListTable() {
        return random.nextBoolean() ? Table.DISTRIBUTED : chooseTwoListTables().getFirst();
    }

    private List<Table> chooseTwoListTables() {
        return shuffle(AppendKeys.LIST_TABLES).subList(0, 2);
    }

    private int chooseKey(Table table) {
        return chooseKeys(table, 1).getFirst();
    }

    /** Distinct keys in ascending order. */
    private List<Integer> chooseKeys(Table table, int keyCount) {
        return shuffle(keys.getKeys(table)).stream().limit(keyCount).sorted().toList();
    }

    private <T> List<T> shuffle(List<T> items) {
        List<T> shuffled = new ArrayList<>(items);
        Collections.shuffle(shuffled, random);
        return shuffled;
    }
}
