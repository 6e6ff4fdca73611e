package dev.shoal.router.planner.rule;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.router.planner.fixture.Plans;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** For each rule, a query that it rewrites and one at the edge of its validity that it must leave alone. */
class RulesTest {
    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiterString = " | ", quoteCharacter = '`', textBlock = """
            InlineCte | WITH | WITH w AS MATERIALIZED (TABLE items) TABLE w | WITH w AS (TABLE items) TABLE w
            InlineCte | WITH | WITH w AS (SELECT random()) TABLE w | WITH w AS (SELECT random()) SELECT 1
            ReduceOuterJoin | LEFT JOIN | SELECT FROM orders LEFT JOIN items USING (sku) WHERE maker IS NULL | SELECT FROM orders LEFT JOIN items USING (sku) WHERE maker > 1
            ReduceOuterJoin | FULL JOIN | SELECT FROM orders o FULL JOIN items USING (sku) LEFT JOIN returns ON rid = maker | SELECT FROM returns LEFT JOIN (orders o FULL JOIN items USING (sku)) ON rid = maker
            PushFilterThroughUnary | HAVING | SELECT FROM orders GROUP BY total HAVING total::text = '1' | SELECT FROM orders GROUP BY sku HAVING sku::text = '1'
            PushFilterThroughUnary | HAVING | SELECT FROM orders GROUP BY ROLLUP (sku) HAVING sku IS NULL | SELECT FROM orders GROUP BY sku HAVING sku IS NULL
            PushFilterThroughUnion | (c1) WHERE | SELECT FROM (SELECT ono FROM orders UNION ALL SELECT amount FROM returns) u WHERE ono / 2 = 1 | SELECT FROM (SELECT sku FROM items UNION ALL SELECT ono FROM returns) u WHERE sku / 2 = 1
            MergeFilters | (c1, c2) | SELECT FROM (SELECT sku, maker FROM items WHERE maker > 1 LIMIT 5) s WHERE sku > maker | SELECT FROM (SELECT sku, maker FROM items WHERE maker > 1) s WHERE sku > maker
            ColumnPruner | cost | SELECT sku FROM (SELECT sku, random() * cost FROM items) s | SELECT sku FROM (SELECT sku, 1 / cost FROM items) s
            """)
    void normalizationRemovesAConstructOnlyWhereValid(String rule, String construct, String keeping, String removing) {
        assertThat(Plans.normalizeToSql(keeping)).as(rule).contains(construct);
        assertThat(Plans.normalizeToSql(removing)).as(rule).doesNotContain(construct);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiterString = " | ", quoteCharacter = '`', textBlock = """
            PushFilterIntoJoin | Filter items.maker = 3\\s+Scan | SELECT FROM orders, items WHERE orders.sku = items.sku AND maker = 3 | SELECT FROM orders FULL JOIN items USING (sku) WHERE maker = 3 OR maker IS NULL
            PushFilterIntoJoin | Filter items.sku = 3\\s+Scan | SELECT FROM orders o LEFT JOIN items ON items.sku = o.sku WHERE o.sku = 3 | SELECT FROM orders o LEFT JOIN items ON items.sku > o.sku WHERE o.sku = 3
            PushFilterThroughBarrier | Limit all\\s+Filter | SELECT FROM (TABLE items OFFSET 0) s WHERE maker = 3 | SELECT FROM (TABLE items OFFSET 0) s WHERE 1 / maker = 3
            RepartitionForSubquery | Reason: a subquery is correlated by it | SELECT FROM orders o WHERE EXISTS (SELECT FROM clicks WHERE session = o.ono AND page > o.sku) | SELECT FROM orders o WHERE EXISTS (SELECT FROM clicks WHERE session > o.ono)
            FallibleExpressionHoister | 1 / items.maker.*Broadcast | SELECT share FROM orders JOIN (SELECT maker, 1 / maker AS share FROM items) s ON ono > maker | SELECT share FROM orders JOIN (SELECT maker, maker > 1 AS share FROM items) s ON ono > maker
            PushJoinCondition | Filter orders.ono = 3\\s+Scan | SELECT FROM customers c LEFT JOIN orders ON c.cid = orders.cid AND ono = 3 | SELECT FROM orders LEFT JOIN customers c ON c.cid = orders.cid AND ono = 3
            PullUpJoinCondition | Tasks on all.*Join | SELECT FROM orders o JOIN customers c ON c.cid = o.cid AND sku = currval('counter') | SELECT FROM orders o LEFT JOIN customers c ON c.cid = o.cid AND sku = currval('counter')
            SeparateCorrelatedConjuncts | Tasks on all shards.*Filter returns.rid > 1 | SELECT FROM countries WHERE EXISTS (SELECT FROM returns WHERE reason = code AND rid > 1) | SELECT FROM countries WHERE EXISTS (SELECT FROM returns WHERE reason = code OR rid > 1)
            SplitFilter | Tasks on all.*Filter | SELECT FROM orders WHERE ono = 1 AND sku = currval('counter') | SELECT FROM orders WHERE ono = 1 OR sku = currval('counter')
            MaterializeCte | Reason: CTE w\\n | WITH w AS MATERIALIZED (TABLE items) TABLE w | WITH RECURSIVE w (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM w) SELECT FROM w, items LIMIT 3
            DecorrelateSubquery | Left Join | SELECT (SELECT max(cost) FROM items i WHERE i.sku = o.sku) FROM orders o | SELECT (SELECT max(1 / cost) FROM items i WHERE i.sku = o.sku) FROM orders o
            DecorrelateSubquery | Left Join | SELECT (SELECT name FROM customers WHERE cid = maker) FROM items | SELECT (SELECT ono FROM orders o WHERE o.cid = maker) FROM items
            PushLimitToShards | Tasks on all.*Limit | SELECT FROM orders LIMIT 5 | SELECT FROM orders LIMIT (random() * 9)::int
            SplitDistinct | Merge.*Distinct | SELECT DISTINCT sku FROM orders | SELECT DISTINCT cid, sku FROM orders
            SplitAggregate | Tasks on all.*Aggregate | SELECT max(ono) FROM orders | SELECT array_agg(ono) FROM orders
            CountDistinctRows | Distinct Count | SELECT count(*) FROM (SELECT DISTINCT sku FROM orders) d | SELECT count(*), max(sku) FROM (SELECT DISTINCT sku FROM orders) d
            ComputePercentilesFromCounts | Window | SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY sku) FROM orders | SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY ono) FROM orders
            PushTopNPerGroupToShards | Tasks on all.*Window | SELECT FROM (SELECT rank() OVER (ORDER BY sku) n FROM orders) r WHERE n < 3 | SELECT FROM (SELECT rank() OVER (ORDER BY sku) n FROM orders) r WHERE n > 3
            RepartitionWindow | Repartition | SELECT rank() OVER (PARTITION BY session) FROM clicks | SELECT rank() OVER (PARTITION BY page) FROM clicks
            PushAggregateThroughOuterJoin | Tasks on all.*Aggregate | SELECT count(*) FROM countries LEFT JOIN customers ON country = code | SELECT count(*) FROM countries LEFT JOIN customers ON name > 'a'
            PushDistinctCountThroughOuterJoin | Left Join.*Distinct Count | SELECT count(DISTINCT name) FROM countries LEFT JOIN customers ON country = code GROUP BY code | SELECT count(DISTINCT name) FROM countries LEFT JOIN customers ON country = code GROUP BY continent
            """)
    void ruleAppliesOnlyWhereValid(String rule, String pattern, String matching, String other) {
        assertThat(Plans.explain(matching)).as(rule).containsPattern("(?s)" + pattern);
        assertThat(Plans.explain(other)).as(rule).doesNotContainPattern("(?s)" + pattern);
    }
}
