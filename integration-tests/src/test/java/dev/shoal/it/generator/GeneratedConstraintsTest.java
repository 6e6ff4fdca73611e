package dev.shoal.it.generator;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.TestDatabase;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * Random writes over few key values, on tables with global constraints whose actions and placements the seed chooses. No
 * outcome depends on the order of rows: a key changes to a constant, or to a value that no row has.
 */
class GeneratedConstraintsTest {
    private static final long FIRST_SEED = Long.getLong("seed", 1);
    private static final int SCHEMA_COUNT = Integer.getInteger("constraints.schemas", 2);
    private static final int TRANSACTION_COUNT = Integer.getInteger("constraints.transactions", 60);
    private static final int KEY_COUNT = 12;
    private static final List<String> TABLES = List.of("parent", "child", "leaf");
    private static final List<String> ACTIONS = List.of("NO ACTION", "RESTRICT", "CASCADE", "CASCADE", "SET NULL");

    private RandomSource random = RandomSource.seeded(FIRST_SEED);

    @Test
    void writesSucceedAndFailAsOnPostgres() {
        try (TestDatabase db = TestDatabase.create()) {
            DifferentialSession session = db.session();
            for (long seed = FIRST_SEED; seed < FIRST_SEED + SCHEMA_COUNT; seed++) {
                random = RandomSource.seeded(seed);
                String schema = generateSchema(seed);
                session.assertSameAsPostgres(schema);
                for (int count = 0; count < TRANSACTION_COUNT; count++) {
                    for (String statement : generateTransaction()) {
                        assertThat(session.compareOutcomes(statement))
                                .as("seed %d, transaction %d: %s%nafter: %s", seed, count, statement, schema)
                                .isEmpty();
                    }
                }
            }
        }
    }

    /** Each table refers to the one before it. */
    private String generateSchema(long seed) {
        StringBuilder script =
                new StringBuilder("CREATE SCHEMA seed_%1$d; SET search_path = seed_%1$d;%n".formatted(seed));
        for (int index = 0; index < TABLES.size(); index++) {
            String reference = index == 0
                    ? ""
                    : " REFERENCES %s ON DELETE %s ON UPDATE %s %s"
                            .formatted(
                                    TABLES.get(index - 1),
                                    random.pick(ACTIONS),
                                    random.pick(ACTIONS),
                                    random.pick("", "INITIALLY DEFERRED"));
            script.append("CREATE TABLE %1$s (id int PRIMARY KEY, tenant int, owner int%2$s, code int);%n"
                            .formatted(TABLES.get(index), reference))
                    .append("CREATE UNIQUE INDEX ON %s %s;%n"
                            .formatted(
                                    TABLES.get(index),
                                    random.pick(
                                            "(code)", "(abs(code))", "(code) WHERE tenant > 1", "(code, (id % 2))")));
        }
        int firstIndex = random.nextInt(TABLES.size());
        for (int offset = 0; offset < TABLES.size(); offset++) {
            String table = TABLES.get((firstIndex + offset) % TABLES.size());
            String distribution = "SELECT create_distributed_table('%s', 'tenant', shard_count => %d);%n"
                    .formatted(table, 2 + random.nextInt(2));
            script.append(
                    offset == 0 || random.nextChance(60)
                            ? distribution
                            : random.pick("", "SELECT create_reference_table('" + table + "');\n"));
        }
        return script.toString();
    }

    private List<String> generateTransaction() {
        String contents = TABLES.stream()
                .map(table -> "SELECT '%1$s', * FROM %1$s".formatted(table))
                .collect(joining(" UNION ALL "));
        return switch (random.nextInt(5)) {
            case 0 -> List.of("BEGIN", generateWrite(), generateWrite(), "COMMIT", contents);
            case 1 ->
                List.of(
                        "BEGIN",
                        "SAVEPOINT first",
                        generateWrite(),
                        "ROLLBACK TO first",
                        generateWrite(),
                        "COMMIT",
                        contents);
            default ->
                List.of(generateWrite(), "SELECT * FROM " + random.pick(TABLES) + " WHERE " + generateCondition());
        };
    }

    private String generateWrite() {
        String table = random.pick(TABLES);
        String insert = "INSERT INTO " + table + " VALUES " + generateList(2, this::generateRow);
        String update = "UPDATE " + table + " SET ";
        String where = " WHERE " + generateCondition();
        return switch (random.nextInt(12)) {
            case 0, 1 -> insert;
            case 2, 3, 4 -> insert + " ON CONFLICT DO NOTHING RETURNING id";
            case 5 ->
                "INSERT INTO " + table + " VALUES " + generateRow() + " ON CONFLICT (id) DO UPDATE SET "
                        + random.pick("tenant = excluded.tenant", "code = excluded.code");
            case 6 -> update + "id = " + generateKey() + " WHERE id = " + generateKey();
            case 7 -> update + random.pick("code = ", "owner = ") + generateNullableKey() + where;
            case 8 -> update + "tenant = " + random.nextInt(5) + where;
            case 9 ->
                "MERGE INTO %1$s USING (VALUES %2$s) given (id, tenant, owner, code) ON %1$s.id = given.id"
                                .formatted(table, generateRow().replace("NULL", "NULL::int"))
                        + " WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (given.id, given.tenant, given.owner, given.code)";
            default -> "DELETE FROM " + table + where;
        };
    }

    private String generateRow() {
        return "(%s, %d, %s, %s)"
                .formatted(
                        generateKey(), random.nextInt(5), generateNullableKey(), random.pick("", "-") + generateKey());
    }

    private String generateCondition() {
        return random.pick(
                "id = " + generateKey(),
                "id IN (" + generateList(3, this::generateKey) + ")",
                "code = " + generateKey(),
                "id = ANY (ARRAY[" + generateList(2, this::generateKey) + "])",
                "tenant = " + random.nextInt(5));
    }

    private String generateList(int maxLength, Supplier<String> element) {
        return Stream.generate(element).limit(1L + random.nextInt(maxLength)).collect(joining(", "));
    }

    private String generateKey() {
        return Integer.toString(random.nextInt(KEY_COUNT));
    }

    private String generateNullableKey() {
        return random.nextChance(30) ? "NULL" : generateKey();
    }
}
