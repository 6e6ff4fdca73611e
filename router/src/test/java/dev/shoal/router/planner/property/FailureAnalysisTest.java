package dev.shoal.router.planner.property;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.router.planner.fixture.Plans;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FailureAnalysisTest {
    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiterString = " | ", quoteCharacter = '`', textBlock = """
            sku = 1 OR ono IS NULL | true | true
            sku BETWEEN 1 AND ono | true | true
            placed < '2020-01-01' | true | true
            sku = 1.5 | true | false
            total = 1 | true | false
            total * (1 - sku) > 0 | false | false
            total * (1 - total) > 0 | true | false
            sku + ono > 0 | false | false
            sku / 2 > 0 | true | false
            total / 0.05 > 0 | true | false
            sku % 0.0 > 0 | false | false
            sku / -1 > 0 | false | false
            2 / sku > 0 | false | false
            sku > 1 + 1 | true | false
            total::int > 0 | false | false
            sku::numeric > 0 | true | false
            sku::text ~ ono::text | false | false
            sqrt(total) > 0 | false | false
            """)
    void conditionIsClassified(String condition, boolean cannotFail, boolean isLeakproof) {
        Scalar conjunct = Operators.findAll(
                        Plans.analyze(Plans.createPlanner(), "SELECT FROM orders WHERE " + condition)
                                .operator(),
                        Filter.class)
                .getFirst()
                .conjuncts()
                .getFirst();

        assertThat(Scalars.cannotFail(conjunct)).as("cannot fail").isEqualTo(cannotFail);
        assertThat(Scalars.isLeakproof(conjunct, column -> true))
                .as("leakproof")
                .isEqualTo(isLeakproof);
    }
}
