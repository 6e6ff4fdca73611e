package dev.shoal.router.planner.analyzer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.router.planner.fixture.Plans;
import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.query.QueryPlanner;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class QueryAnalyzerTest {
    private final QueryPlanner planner = Plans.createPlanner();

    @ParameterizedTest
    @CsvSource(delimiterString = " ==> ", quoteCharacter = '`', textBlock = """
            SELECT * FROM customers JOIN orders USING (cid) ==> cid name country ono sku total placed
            SELECT * FROM customers c (id) NATURAL JOIN countries ==> id name country code continent
            SELECT 1, 1::integer, cid::text, CASE WHEN true THEN 1 END, date '2024-01-01' FROM customers ==> ?column? int4 cid case date
            SELECT trim(LEADING FROM name), (SELECT max(sku) FROM items), EXISTS (SELECT), (cid, name) FROM customers ==> ltrim max exists row
            SELECT * FROM generate_series(1, 2) WITH ORDINALITY AS g (n) ==> n ordinality
            WITH w (a) AS (VALUES (1, 2)) TABLE w ==> a column2
            """)
    void namesOutputColumnsAsPostgres(String sql, String expected) {
        assertThat(String.join(" ", Plans.analyze(planner, sql).names())).isEqualTo(expected);
    }

    @Test
    void anAggregateOfOuterColumnsBelongsToTheOuterQuery() {
        Operator query = Plans.analyze(planner, "SELECT (SELECT sum((SELECT o.sku))) FROM orders o")
                .operator();
        assertThat(query.inputs()).singleElement().isInstanceOf(Aggregate.class);
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " ==> ", quoteCharacter = '`', textBlock = """
            SELECT ono AS sku FROM orders GROUP BY sku, ono ORDER BY sku ==> GROUP BY orders.sku, orders.ono ORDER BY 1
            SELECT sku, ono FROM orders ORDER BY 0x2 ==> ORDER BY 2
            SELECT name FROM customers GROUP BY cid ==> GROUP BY customers.cid, customers.name
            SELECT SKU+1 FROM orders GROUP BY orders.sku + 1 ==> GROUP BY s.c1
            SELECT 1 FROM (SELECT count(*) FROM orders) unread ==> GROUP BY ()
            """)
    void resolvesGroupingAndSortKeys(String sql, String expected) {
        assertThat(Plans.normalizeToSql(sql)).endsWith(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " ==> ", quoteCharacter = '`', textBlock = """
            SELECT now(), lower(name) FROM customers WHERE name = 'now' ==> true
            SELECT FROM orders WHERE placed < 'now' ==> true
            SELECT coalesce('now', placed) FROM orders ==> false
            SELECT 'orders'::regclass FROM orders ==> false
            SELECT nextval('counter') FROM orders ==> false
            SELECT xmin FROM countries ==> false
            SELECT FROM watchlist ==> false
            """)
    void findsWhatOnlyTheCoordinatorCanEvaluate(String sql, boolean isShippable) {
        Operator query = Plans.normalize(planner, sql);
        assertThat(planner.getProperties().getEffects(query).coordinatorOnly() == null)
                .isEqualTo(isShippable);
    }
}
