package dev.shoal.router.routine.interpreter;

import dev.shoal.sql.plpgsql.PlStatement;

/** The names by which PostgreSQL's error contexts refer to PL/pgSQL statements. */
final class StatementNames {
    private StatementNames() {}

    static String getName(PlStatement statement) {
        return switch (statement) {
            case PlStatement.Block block -> "statement block";
            case PlStatement.Assignment assignment -> "assignment";
            case PlStatement.Conditional conditional -> conditional.isCase() ? "CASE" : "IF";
            case PlStatement.Loop loop -> getLoopName(loop.iteration());
            case PlStatement.Exit exit -> exit.isContinue() ? "CONTINUE" : "EXIT";
            case PlStatement.Return result -> "RETURN";
            case PlStatement.ReturnNext next -> "RETURN NEXT";
            case PlStatement.ReturnQuery query -> "RETURN QUERY";
            case PlStatement.Raise raise -> "RAISE";
            case PlStatement.Assert assertion -> "ASSERT";
            case PlStatement.Execute sql ->
                sql.query() instanceof PlStatement.DynamicQuery ? "EXECUTE" : "SQL statement";
            case PlStatement.Perform perform -> "PERFORM";
            case PlStatement.Call call -> call.sql().text().regionMatches(true, 0, "do", 0, 2) ? "DO" : "CALL";
            case PlStatement.GetDiagnostics items -> items.stacked() ? "GET STACKED DIAGNOSTICS" : "GET DIAGNOSTICS";
            case PlStatement.Open open -> "OPEN";
            case PlStatement.Fetch fetch -> fetch.targets().isEmpty() ? "MOVE" : "FETCH";
            case PlStatement.Close close -> "CLOSE";
            case PlStatement.EndTransaction end -> end.commit() ? "COMMIT" : "ROLLBACK";
        };
    }

    private static String getLoopName(PlStatement.Iteration iteration) {
        return switch (iteration) {
            case PlStatement.While loop -> loop.condition() == null ? "LOOP" : "WHILE";
            case PlStatement.IntegerRange range -> "FOR with integer loop variable";
            case PlStatement.ArrayElements elements -> "FOREACH over array";
            case PlStatement.QueryRows rows ->
                switch (rows.query()) {
                    case PlStatement.StaticQuery query -> "FOR over SELECT rows";
                    case PlStatement.DynamicQuery query -> "FOR over EXECUTE statement";
                    case PlStatement.CursorQuery query -> "FOR over cursor";
                };
        };
    }
}
