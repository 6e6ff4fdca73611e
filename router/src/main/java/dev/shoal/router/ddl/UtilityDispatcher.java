package dev.shoal.router.ddl;

import dev.shoal.router.executor.Execution;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.sql.ast.statement.DdlStatement;
import dev.shoal.sql.ast.statement.SchemaStatement;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.parser.statement.DdlParser;
import dev.shoal.sql.parser.statement.StatementParser;
import java.util.List;

/** Runs a utility statement, or a query that uses an admin function or may run DDL. */
public final class UtilityDispatcher {
    private UtilityDispatcher() {}

    /** @param mayAffectRoutines whether the statement may have changed which routines and triggers need the router */
    public record Result(String commandTag, boolean mayAffectRoutines) {}

    public static Result execute(
            Statement statement, List<ParameterValue> parameters, short[] formats, Execution execution, RowSink sink) {
        UtilityStatement utility = new UtilityStatement(statement, parameters, formats, execution, sink);
        if (!(StatementParser.parseStatement(statement) instanceof SchemaStatement)) {
            return new Result(ProcedureExecutor.run(utility), true);
        }
        DdlStatement ddl = DdlParser.parse(statement);
        boolean isOnRelation = ddl instanceof DdlStatement.AlterTable
                || (ddl instanceof DdlStatement.Generic generic && generic.subject() == DdlStatement.Subject.RELATION);
        return isOnRelation ? DdlExecutor.execute(utility, ddl) : new Result(dispatch(utility, ddl), true);
    }

    private static String dispatch(UtilityStatement utility, DdlStatement ddl) {
        return switch (ddl) {
            case DdlStatement.Generic generic ->
                generic.subject() == DdlStatement.Subject.SERVER
                        ? utility.runOutsideTransaction()
                        : DdlExecutor.runAndPropagate(utility, ddl);
            case DdlStatement.AlterTable alter -> DdlExecutor.runAndPropagate(utility, ddl);
            case DdlStatement.SetPassword password -> DdlExecutor.runAndPropagate(utility, ddl);
            // A restore brings the guard trigger of a partition, which has had one since its parent got its own.
            case DdlStatement.CreateTrigger create ->
                DdlExecutor.runAndPropagate(
                        create.function().getFirst().equals("shoal")
                                ? utility.withSpanReplaced(new Span(0, "CREATE".length()), "CREATE OR REPLACE")
                                : utility,
                        ddl);
            case DdlStatement.CreateIndexConcurrently create -> new ConcurrentDdl(utility).createIndex(create);
            case DdlStatement.DropIndexConcurrently drop -> new ConcurrentDdl(utility).dropIndex(drop);
            case DdlStatement.DetachPartitionConcurrently detach -> new ConcurrentDdl(utility).detachPartition(detach);
            case DdlStatement.CreateMaterializedView create -> new MaterializedViews(utility).create(create);
            case DdlStatement.RefreshMaterializedView refresh -> new MaterializedViews(utility).refresh(refresh);
            case DdlStatement.Lock lock -> LockTableCommand.run(utility, lock);
            case DdlStatement.Maintenance maintenance -> MaintenanceCommands.run(utility, maintenance);
        };
    }
}
