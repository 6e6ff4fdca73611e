package dev.shoal.it.generator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.TestDatabase;
import java.util.function.Function;
import java.util.function.Supplier;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/**
 * The system properties {@code seed}, {@code queries}, {@code writes} and {@code threads} make a long run, or repeat one statement:
 *
 * <pre>mvn test -pl integration-tests -am -Dtest=GeneratedStatementsTest -Dseed=1 -Dqueries=50000 -Dwrites=5000 -Dthreads=4</pre>
 */
class GeneratedStatementsTest {
    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    @BeforeAll
    static void createTables() {
        db.run(Tables.buildScript());
    }

    @Test
    void queriesAnswerAsPostgres() {
        assertNoDifference("queries", 500, Integer.getInteger("threads", 1), () -> new Trials(db)::compareQuery);
    }

    @Test
    void writesChangeTheSameRows() {
        assertNoDifference("writes", 150, 1, () -> new Trials(db)::compareWrite);
    }

    private static void assertNoDifference(
            String property,
            int defaultCount,
            int threadCount,
            Supplier<Function<RandomSource, Verdict>> trialFactory) {
        PropertyRunner runner = new PropertyRunner(trialFactory);

        runner.run(Long.getLong("seed", 1), Integer.getInteger(property, defaultCount), threadCount);

        System.out.printf("Generated %s:%n%s", property, runner.formatSummary());
        assertThat(runner.reports())
                .withFailMessage("%s", String.join("\n", runner.reports()))
                .isEmpty();
    }
}
