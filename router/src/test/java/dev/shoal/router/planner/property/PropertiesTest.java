package dev.shoal.router.planner.property;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.router.planner.fixture.Plans;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.query.QueryPlanner;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PropertiesTest {
    private final QueryPlanner planner = Plans.createPlanner();

    @ParameterizedTest
    @CsvSource(delimiterString = " ==> ", textBlock = """
            SELECT cid FROM orders ==> key
            SELECT cid::bigint FROM orders ==> key
            SELECT cid + 0 FROM orders ==> partitioned
            SELECT o.cid FROM customers c LEFT JOIN orders o ON o.cid = c.cid ==> nullable key
            SELECT cid FROM orders UNION ALL SELECT cid FROM customers ==> key
            SELECT cid FROM orders UNION ALL SELECT amount FROM returns ==> partitioned
            SELECT cid FROM orders GROUP BY ROLLUP (cid) ==> coordinator
            SELECT code FROM countries ==> replicated
            SELECT code FROM countries LIMIT 1 ==> coordinator
            SELECT random() FROM countries ==> coordinator
            """)
    void derivesTheDistribution(String sql, String expected) {
        Operator planned = planner.plan(Plans.normalize(planner, sql));
        ColumnId column = planned.outputs().getFirst();
        String actual =
                switch (planner.getDistribution(planned)) {
                    case Distribution.Replicated replicated -> "replicated";
                    case Distribution.Coordinator coordinator -> "coordinator";
                    case Distribution.Partitioned partitioned ->
                        partitioned.groupKeys().contains(column)
                                ? "key"
                                : partitioned.keys().contains(column) ? "nullable key" : "partitioned";
                };
        assertThat(actual).isEqualTo(expected);
    }

    @Test
    void keysOfDifferentHashFamiliesAreNotColocated() {
        assertThat(
                        Plans.explain(
                                "SELECT FROM returns a FULL JOIN returns b ON a.amount = b.amount WHERE a.amount IN (SELECT cid FROM orders)"))
                .contains("Repartition by a.amount", "Broadcast");
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " ==> ", textBlock = """
            SELECT FROM customers c LEFT JOIN orders o ON o.cid = c.cid WHERE c.cid = 7 ==> true
            SELECT FROM customers c LEFT JOIN orders o ON o.cid = c.cid AND c.cid = 7 ==> false
            SELECT FROM customers c WHERE cid = 7 AND EXISTS (SELECT FROM orders o WHERE o.cid = c.cid) ==> true
            SELECT FROM (SELECT cid FROM orders LIMIT 5) first WHERE cid = 7 ==> false
            SELECT n FROM (SELECT cid, rank() OVER (PARTITION BY cid) n FROM orders) ranked WHERE cid = 7 ==> true
            SELECT n FROM (SELECT cid, rank() OVER (ORDER BY cid) n FROM orders) ranked WHERE cid = 7 ==> false
            WITH w (k) AS (SELECT cid FROM orders UNION SELECT cid FROM customers) SELECT FROM w WHERE k = 7 ==> true
            SELECT FROM orders WHERE cid = 7.5 ==> false
            """)
    void restrictionsPinTablesToOneShardGroup(String sql, boolean expected) {
        assertThat(planner.routeToSingleShard(Plans.normalize(planner, sql)).isPresent())
                .isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " ==> ", textBlock = """
            SELECT cid FROM customers ==> true ==> true
            SELECT cid FROM orders ==> false ==> true
            SELECT sku FROM orders GROUP BY sku ==> true ==> false
            SELECT c.cid FROM orders o LEFT JOIN customers c ON c.cid = o.cid ==> false ==> false
            """)
    void derivesUniquenessAndNullability(String sql, boolean isUnique, boolean isNotNull) {
        Operator query = Plans.normalize(planner, sql);
        assertThat(Keys.isUnique(query, query.outputs())).isEqualTo(isUnique);
        assertThat(Keys.isNotNull(query, query.outputs().getFirst())).isEqualTo(isNotNull);
    }
}
