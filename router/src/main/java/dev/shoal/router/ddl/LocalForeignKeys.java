package dev.shoal.router.ddl;

import dev.shoal.catalog.SqlConnection;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ast.statement.DdlStatement;
import dev.shoal.sql.ast.statement.DdlStatement.TableAction;
import dev.shoal.sql.lexer.Span;
import java.util.List;

/** Foreign keys from a local or reference table to a distributed one, which the coordinator would validate against an empty shell. */
final class LocalForeignKeys {
    private static final String SUSPEND =
            "SELECT shoal.suspend_foreign_key_placeholders(pg_catalog.to_regclass($1), $2)";

    private LocalForeignKeys() {}

    /** Returns the statement with NOT VALID after each such key. Its placeholder is valid all the same, so the router validates it. */
    static UtilityStatement deferValidation(UtilityStatement utility, DdlStatement.AlterTable alter) {
        UtilityStatement edited = utility;
        for (TableAction action : alter.actions().reversed()) {
            if (action instanceof TableAction.AddValidForeignKey foreignKey
                    && requestValidation(utility, alter, foreignKey.parent())) {
                int end = foreignKey.span().end();
                edited = edited.withSpanReplaced(new Span(end, end), " NOT VALID");
            } else if (action instanceof TableAction.AddColumn(TableAction.ColumnForeignKey key)
                    && key != null
                    && requestValidation(utility, alter, key.parent())) {
                // Only a table constraint can be NOT VALID.
                String text = utility.statement().text();
                String constraint = ", ADD "
                        + text.substring(key.clause().start(), key.reference().start())
                        + "FOREIGN KEY (" + Quote.identifier(key.column()) + ") "
                        + text.substring(
                                key.reference().start(), key.reference().end()) + " NOT VALID";
                edited = edited.withSpanReplaced(new Span(key.actionEnd(), key.actionEnd()), constraint)
                        .withSpanReplaced(key.clause(), "");
            }
        }
        return edited;
    }

    private static boolean requestValidation(
            UtilityStatement utility, DdlStatement.AlterTable alter, List<String> parent) {
        return utility.execution().statement().getCatalog().mentionsDistributed(parent.getLast())
                && utility.execution()
                        .nodes()
                        .coordinator()
                        .queryRow(
                                "SELECT shoal.request_foreign_key_validation(pg_catalog.to_regclass($1), pg_catalog.to_regclass($2))",
                                ShardNames.quote(alter.table()),
                                ShardNames.quote(parent))
                        .bool(0);
    }

    /**
     * Precedes the statement. PostgreSQL cannot add a default to, or change a type in, a table whose row type a placeholder uses,
     * and a placeholder has no timing to alter and no triggers to disable.
     */
    static void preparePlaceholders(UtilityStatement utility, DdlStatement.AlterTable alter) {
        if (!utility.execution().statement().getCatalog().getGlobalConstraints().hasPlaceholders()) {
            return;
        }
        SqlConnection coordinator = utility.execution().nodes().coordinator();
        String table = ShardNames.quote(alter.table());
        for (TableAction action : alter.actions()) {
            if (action instanceof TableAction.AddColumn || action instanceof TableAction.AlterColumnType) {
                coordinator.query(SUSPEND, table, null);
            } else if (action instanceof TableAction.AlterConstraint(String name)) {
                coordinator.query(SUSPEND, table, name);
            } else if (action instanceof TableAction.SetAllTriggers(boolean enabled)) {
                coordinator.query(
                        "SELECT shoal.suspend_placeholder_triggers(pg_catalog.to_regclass($1), $2)", table, !enabled);
            }
        }
    }
}
