package dev.shoal.router.routine;

import dev.shoal.router.executor.handler.StatementHandler;
import dev.shoal.router.executor.handler.StatementInvocation;
import dev.shoal.router.planner.metadata.PlanContext;
import dev.shoal.router.routine.catalog.RoutineCatalog;
import dev.shoal.router.routine.interpreter.RoutineInvoker;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.statement.ParsedStatement;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.parser.statement.StatementParser;
import dev.shoal.sql.plpgsql.Program;
import java.util.Optional;

/** Interprets a PL/pgSQL DO block that reaches distributed tables, or runs DDL or dynamic SQL. */
record DoBlockHandler(String source, Program program) implements StatementHandler {
    static Optional<StatementHandler> match(Statement statement, RoutineCatalog routines, PlanContext context) {
        if (!(StatementParser.parseStatement(statement) instanceof ParsedStatement.Do block)
                || !block.language().equals("plpgsql")
                || !routines.summarize(block.body(), context.catalog()).isInterpreted()) {
            return Optional.empty();
        }
        try {
            return Optional.of(new DoBlockHandler(
                    block.body(), RoutineInvoker.parseBlock(block.body(), context.standardConformingStrings())));
        } catch (ShoalException e) {
            if (e.is(SqlState.SYNTAX_ERROR)) {
                // PostgreSQL reports the error, with its position.
                return Optional.empty();
            }
            throw e;
        }
    }

    @Override
    public String execute(StatementInvocation invocation) {
        return RoutineContext.run(invocation.getNestedStatementRunner(), invocation::newExecution, context -> {
            compileOnCoordinator(context);
            new RoutineInvoker(context).invokeBlock(program);
            return "DO";
        });
    }

    /** PostgreSQL checks the privilege on the language, the declarations and the syntax of the SQL before it runs any of it. */
    private void compileOnCoordinator(RoutineContext context) {
        String unreachableBody = source.substring(0, program.blockOffset()) + "BEGIN RETURN; "
                + source.substring(program.blockOffset(), program.blockEndOffset()) + "; END";
        try {
            context.getCoordinator().query("DO " + Quote.literal(unreachableBody));
        } catch (ShoalException e) {
            throw e.with(ShoalException.POSITION, null);
        }
    }
}
