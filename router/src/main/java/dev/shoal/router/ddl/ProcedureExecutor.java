package dev.shoal.router.ddl;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.function.SideEffect;
import dev.shoal.catalog.schemasync.DdlHints;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.statement.ParsedStatement;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.parser.statement.StatementParser;
import java.util.Set;

/**
 * Runs code on the coordinator: DO, CALL, and queries that call admin functions. It can run DDL and change reference
 * tables. The guards stop it at the rows of a distributed table.
 */
final class ProcedureExecutor {

    private ProcedureExecutor() {}

    static String run(UtilityStatement utility) {
        Execution execution = utility.execution();
        Set<SideEffect> sideEffects = sideEffects(utility);
        boolean commits = sideEffects.contains(SideEffect.TRANSACTION_CONTROL)
                && execution.statement().isWholeTransaction();
        if (commits && !sideEffects.contains(SideEffect.SCHEMA_CHANGE)) {
            return utility.runOutsideTransaction();
        }
        DdlHints hints = DdlHints.of(DdlHints.Source.CODE, sideEffects.contains(SideEffect.ROLE_CHANGE));
        return DdlExecutor.runAndPropagate(execution, hints, () -> run(utility, sideEffects));
    }

    private static String run(UtilityStatement utility, Set<SideEffect> sideEffects) {
        try {
            return sideEffects.contains(SideEffect.ADMIN_CALL) ? runWithAdminFunctions(utility) : utility.run();
        } catch (ShoalException e) {
            if (e.is(SqlState.INVALID_TRANSACTION_TERMINATION)
                    && utility.execution().statement().isWholeTransaction()) {
                throw ShoalException.refuse(
                        "code that may run DDL cannot commit or roll back, since the workers follow only when it ends",
                        "Run the DDL and the part that commits as separate statements.");
            }
            throw e;
        }
    }

    /** The session cannot qualify the names in the body of a block or function, so they are put on the path. */
    private static String runWithAdminFunctions(UtilityStatement utility) {
        SqlConnection coordinator = utility.execution().nodes().coordinator();
        String own = coordinator.queryRow("SHOW search_path").text(0);
        String extended = own.isBlank() ? "shoal" : own + ", shoal";
        String replace = "SELECT pg_catalog.set_config('search_path', $2, true)"
                + " WHERE pg_catalog.current_setting('search_path') = $1";
        coordinator.query(replace, own, extended);
        String tag = utility.runWithWorkerQueries();
        coordinator.query(replace, extended, own);
        return tag;
    }

    static Set<SideEffect> sideEffects(UtilityStatement utility) {
        Statement statement = utility.statement();
        CatalogSnapshot catalog = utility.execution().statement().getCatalog();
        Set<SideEffect> sideEffects = catalog.getFunctions().findSideEffects(getCode(statement));
        if (sideEffects.contains(SideEffect.DYNAMIC_SQL)) {
            for (ParameterValue parameter : utility.parameters()) {
                if (parameter.bytes() != null) {
                    sideEffects.addAll(catalog.getFunctions()
                            .findSideEffects(new String(
                                    parameter.bytes(),
                                    utility.execution().statement().getCharset())));
                }
            }
        }
        return sideEffects;
    }

    /** Returns the body of a DO block, or the text of any other statement. */
    private static String getCode(Statement block) {
        return StatementParser.parseStatement(block) instanceof ParsedStatement.Do parsed
                ? parsed.body()
                : block.text();
    }
}
