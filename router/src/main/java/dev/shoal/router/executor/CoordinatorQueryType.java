package dev.shoal.router.executor;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.function.FunctionProperties;
import dev.shoal.router.backend.Settings;
import dev.shoal.router.executor.task.TaskSyntax;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.plan.Step;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.ast.query.FromItem;
import dev.shoal.sql.ast.query.FunctionCall;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.lexer.StatementSplitter;
import dev.shoal.sql.parser.SelectParser;
import dev.shoal.sql.parser.UnsupportedSyntaxException;
import java.util.Comparator;
import java.util.Set;

/** How much of the transaction a step on the coordinator needs, from least to most. */
enum CoordinatorQueryType {
    /** It computes from intermediate results and parameters alone. */
    COMPUTATION,
    /** As above, and it may call {@code nextval}. */
    SEQUENCE_CALL,
    /** It calls another volatile function, which may take a lock. */
    VOLATILE_CALL,
    /** It may read local or reference tables, and so shares the statement's snapshot. */
    TABLE_READ,
    /** It writes or opens a cursor. */
    COMMAND;

    private static final Set<String> SEQUENCE_FUNCTIONS = Set.of("nextval", "draw_identity");

    /** A template belongs to a plan, and so to one version of the catalog. */
    private static final Cache<SqlTemplate, CoordinatorQueryType> TYPES =
            Caffeine.newBuilder().weakKeys().build();

    static CoordinatorQueryType classify(Step.OnCoordinator step, CatalogSnapshot catalog) {
        return step.opensCursor() ? COMMAND : TYPES.get(step.sql(), sql -> analyze(sql, step.writes(), catalog));
    }

    /** @param mayWrite the planner's verdict, for which {@code nextval} is a write too */
    private static CoordinatorQueryType analyze(SqlTemplate template, boolean mayWrite, CatalogSnapshot catalog) {
        String sql = template.render(part -> switch (part) {
            case SqlTemplate.Text text -> text.sql();
            case SqlTemplate.Table table -> table.sql();
            case SqlTemplate.Rows rows -> "(SELECT)";
            default -> "NULL";
        });
        try {
            Query query = SelectParser.parseQuery(StatementSplitter.single(sql, true));
            CoordinatorQueryType callType = query.findAll(FunctionCall.class).stream()
                    .map(call -> classifyCall(call.getSimpleName(), catalog))
                    .max(Comparator.naturalOrder())
                    .orElse(COMPUTATION);
            if (mayWrite && (callType != SEQUENCE_CALL || TaskSyntax.parsePlainQuery(sql, Settings.INTERNAL) == null)) {
                return COMMAND;
            }
            return query.findAll(FromItem.Table.class).isEmpty() ? callType : TABLE_READ;
        } catch (UnsupportedSyntaxException | ShoalException notAQuery) {
            return mayWrite ? COMMAND : TABLE_READ;
        }
    }

    private static CoordinatorQueryType classifyCall(String name, CatalogSnapshot catalog) {
        FunctionProperties function = catalog.function(name).orElse(null);
        if (SEQUENCE_FUNCTIONS.contains(name)) {
            return SEQUENCE_CALL;
        } else if (function == null || function.safeOnWorker()) {
            return COMPUTATION;
        } else if (!function.builtIn()) {
            return TABLE_READ;
        }
        return function.volatility() == FunctionProperties.Volatility.VOLATILE ? VOLATILE_CALL : COMPUTATION;
    }
}
