package dev.shoal.local.client;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Every comparison with PostgreSQL, in tests and benchmarks, rests on this one. */
class QueryResultTest {
    private static QueryResult of(String column, String... values) {
        return new QueryResult(
                List.of(column),
                Arrays.stream(values).map(value -> Arrays.asList(value)).toList());
    }

    @ParameterizedTest
    @CsvSource({
        "n int8, 1000, 1001, false",
        "approx int8, 1000, 1009, true",
        "approx int8, 1000, 1011, false",
        "n numeric, 1.0, 1.00, false",
        "n float8, 0.3, 0.30000000000000004, true",
        "n float8, 0.3, 0.3001, false",
        "n float8, NaN, NaN, true",
        "n text, , null, false",
        "n text, , , true"
    })
    void toleratesOnlyEstimatesAndRounding(String column, String expected, String actual, boolean same) {
        assertThat(of(column, actual).differenceFrom(of(column, expected), 0.01).isEmpty())
                .isEqualTo(same);
    }

    @Test
    void seesTypesCountsAndOrder() {
        QueryResult expected = of("n int8", "1", "2");

        assertThat(of("n int4", "1", "2").differenceFrom(expected, 0))
                .contains("expected columns [n int8], got [n int4]");
        assertThat(of("n int8", "1").differenceFrom(expected, 0)).contains("expected 2 rows, got 1");
        assertThat(of("n int8", "2", "1").differenceFrom(expected, 0)).contains("row 1: expected [1], got [2]");
        assertThat(of("n int8", "2", "1").sorted().differenceFrom(expected, 0)).isEmpty();
    }
}
