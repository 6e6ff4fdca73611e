package dev.shoal.router.planner.dml;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.function.FunctionProperties;
import dev.shoal.sql.lexer.Statement;
import java.util.Collection;
import java.util.List;
import java.util.stream.IntStream;

/** Column defaults, which the router spells out wherever a shard cannot be left to compute them. */
public final class ColumnDefaults {
    private static final String NEXTVAL = "nextval";

    /** Drawing an identity value takes no privilege on its sequence, but calling nextval does. */
    private static final String IDENTITY =
            "CASE WHEN pg_catalog.has_sequence_privilege(%1$s, 'USAGE, UPDATE') THEN pg_catalog.nextval%1$s ELSE shoal.draw_identity%1$s END";

    private ColumnDefaults() {}

    /** The default as SQL, which is NULL where there is none. */
    public static String getExpression(Column column) {
        String expression = column.defaultExpression();
        if (expression == null) {
            return "NULL";
        }
        return column.identity() == Column.Identity.NONE
                ? expression
                : IDENTITY.formatted(expression.substring(NEXTVAL.length()));
    }

    /** The columns beside the given ones whose values must be known before a row leaves for its shard. */
    public static List<Column> listSuppliedColumns(DistributedTable table, Collection<String> given) {
        return table.columns().stream()
                .filter(column -> !given.contains(column.name()) && !isComputedOnShard(column, table))
                .toList();
    }

    static boolean isComputedOnShard(Column column, DistributedTable table) {
        return column.defaultSafeOnWorker() && !column.equals(table.key());
    }

    /** Whether computing values may change more than a sequence, so that the coordinator must commit with the rest. */
    public static boolean mayWrite(Statement sql, CatalogSnapshot catalog) {
        return IntStream.range(0, sql.tokens().size())
                .filter(i -> sql.tokens().get(i).isName() && sql.is(i + 1, "(") && !sql.is(i, NEXTVAL))
                .mapToObj(i -> catalog.function(sql.tokens().get(i).value()))
                .anyMatch(function -> function.filter(facts ->
                                facts.volatility() == FunctionProperties.Volatility.VOLATILE && !facts.safeOnWorker())
                        .isPresent());
    }
}
