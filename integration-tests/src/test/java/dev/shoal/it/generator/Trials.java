package dev.shoal.it.generator;

import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.StatementResult;
import dev.shoal.it.fixture.StatementResult.Failure;
import dev.shoal.it.fixture.StatementResult.Rows;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.it.generator.Tables.Table;
import dev.shoal.it.generator.Verdict.Different;
import dev.shoal.it.generator.Verdict.Discarded;
import dev.shoal.it.generator.Verdict.Same;
import dev.shoal.local.client.QueryResult;
import dev.shoal.router.plan.PlanStrategy;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Generates one statement and runs it on both sides, through any frontend. Each leaves the tables as it found them. */
final class Trials {
    /** EXPLAIN plans a query again, which nearly doubles its cost, so a long run learns the strategy of only so many. */
    private static final int MAX_EXPLAINED = 500;

    /** pgjdbc prepares a statement at its fifth execution, and PostgreSQL considers a generic plan after five more. */
    private static final int REPETITION_COUNT = 11;

    private final Map<Frontend, DifferentialSession> sessions = new EnumMap<>(Frontend.class);
    private int explained;

    Trials(TestDatabase db) {
        for (Frontend frontend : Frontend.values()) {
            sessions.put(frontend, db.newSession(frontend));
        }
    }

    Verdict compareQuery(RandomSource random) {
        Frontend frontend = random.pick(List.of(Frontend.values()));
        String begin = random.generateOptional(
                10, () -> random.pick("BEGIN", "BEGIN READ ONLY", "BEGIN ISOLATION LEVEL REPEATABLE READ"));
        boolean asParameters = random.nextChance(25);
        int repetitionCount = random.nextChance(15) ? random.nextChance(10) ? REPETITION_COUNT : 1 : 0;
        String template = Queries.generateStatement(random);
        Sample sample = Sample.of(template, random, asParameters);
        DifferentialSession session = sessions.get(frontend);

        StatementResult expected = sample.execute(session.oracle());
        if (expected instanceof Failure(SQLException error) && "0A000".equals(error.getSQLState())) {
            // Whether PostgreSQL can plan a FULL JOIN depends on the form that its planner sees.
            return new Discarded(getSymptom(expected));
        }
        String context = frontend + " " + begin;
        if (!begin.isEmpty()) {
            session.execute(begin);
        }
        StatementResult actual = sample.execute(session.shoal());
        Optional<Verdict> difference = compare(context, sample, expected, actual);
        // An error aborts a transaction block, so nothing can follow it.
        boolean hasFailed = expected instanceof Failure;
        for (int i = 0; i < repetitionCount && difference.isEmpty() && !hasFailed; i++) {
            // Other constants meet the plan that the first run cached.
            Sample next = Sample.of(template, random, asParameters);
            StatementResult nextExpected = next.execute(session.oracle());
            difference = compare(context + " after " + sample, next, nextExpected, next.execute(session.shoal()));
            hasFailed = nextExpected instanceof Failure;
        }
        if (!begin.isEmpty()) {
            session.execute("ROLLBACK");
        }

        return difference.orElseGet(() -> new Same(
                expected instanceof Failure
                        ? "the same error"
                        : explained++ < MAX_EXPLAINED ? getStrategy(sample, session) : "(not explained)"));
    }

    Verdict compareWrite(RandomSource random) {
        Frontend frontend = random.pick(List.of(Frontend.values()));
        boolean autocommit = random.nextChance(30);
        boolean asParameters = random.nextChance(25);
        Table table = Tables.pickTable(random);
        Sample sample = Sample.of(new Writes(random, table).generateStatement(), random, asParameters);
        DifferentialSession session = sessions.get(frontend);

        if (!autocommit) {
            session.assertSameAsPostgres("BEGIN");
        }
        try {
            StatementResult expected = sample.execute(session.oracle());
            if (expected instanceof Failure(SQLException error) && !"23505".equals(error.getSQLState())) {
                return new Discarded(getSymptom(expected));
            }
            String context = frontend + (autocommit ? "" : " BEGIN");
            // A join with a distributed table reads the workers' copies of a reference table.
            Sample contents = new Sample(
                    "SELECT t.* FROM " + table.name() + " t" + (table.isReference() ? ", main m WHERE m.id < 6" : ""));
            return compare(context, sample, expected, sample.execute(session.shoal()))
                    .or(() -> compare(context + " after " + sample, contents, session))
                    .orElseGet(() -> new Same(sample.sql().replaceFirst(" .*", "")));
        } finally {
            session.differences(autocommit ? "DELETE FROM " + table.name() + "; " + table.fill() : "ROLLBACK");
        }
    }

    private static Optional<Verdict> compare(String context, Sample sample, DifferentialSession session) {
        return compare(context, sample, sample.execute(session.oracle()), sample.execute(session.shoal()));
    }

    private static Optional<Verdict> compare(
            String context, Sample sample, StatementResult expected, StatementResult actual) {
        return actual.findDifference(expected, 0)
                .map(difference ->
                        new Different(getSymptom(actual), "%s%n  %s%n  %s".formatted(context, sample, difference)));
    }

    private static String getSymptom(StatementResult answer) {
        return answer instanceof Failure(SQLException error)
                ? error.getSQLState() + " "
                        + String.valueOf(error.getMessage()).replaceAll("(?s)\"[^\"]*\"|\\w*\\d[\\w.]*|\n.*", "_")
                : "a wrong answer";
    }

    /** A statement that names no distributed table is explained by the coordinator, which names no strategy. */
    private static String getStrategy(Sample sample, DifferentialSession session) {
        StatementResult plan = sample.toExplain().execute(session.shoal());
        if (!(plan instanceof Rows(QueryResult lines))) {
            throw new AssertionError(sample.toExplain() + ": " + plan.describe());
        }
        if (lines.rows().stream().anyMatch(line -> line.getFirst().contains(": Repartition by "))) {
            return "with a repartition";
        }
        return Arrays.stream(PlanStrategy.values())
                .filter(strategy ->
                        lines.rows().stream().anyMatch(line -> line.getFirst().equals("Shoal: " + strategy.label())))
                .findFirst()
                .orElse(PlanStrategy.COORDINATOR)
                .label();
    }
}
