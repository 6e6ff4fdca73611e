package dev.shoal.sql.plpgsql;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A PL/pgSQL statement. Lines count from 1 at the start of the body. */
public sealed interface PlStatement {
    int line();

    /** Returns the statements directly inside this one. */
    default List<PlStatement> getChildren() {
        return switch (this) {
            case Block block ->
                concatenate(
                        block.body, block.handlers.stream().map(Handler::body).toList());
            case Conditional conditional ->
                concatenate(
                        conditional.otherwise == null ? List.of() : conditional.otherwise,
                        conditional.branches.stream().map(Branch::body).toList());
            case Loop loop -> loop.body;
            default -> List.of();
        };
    }

    private static List<PlStatement> concatenate(List<PlStatement> first, List<List<PlStatement>> others) {
        return Stream.concat(first.stream(), others.stream().flatMap(List::stream))
                .toList();
    }

    /** A variable or a field of a record variable that is assigned to. */
    record Target(List<String> names, Namespace namespace) {}

    /** An INTO clause: one record variable, or scalar variables. */
    record Into(List<Target> targets, boolean strict) {}

    /** The query of a loop, a cursor or RETURN QUERY. */
    sealed interface Query {}

    record StaticQuery(SqlFragment sql) implements Query {}

    record DynamicQuery(SqlFragment text, List<SqlFragment> parameters) implements Query {}

    /** @param arguments in the order of the cursor's parameters */
    record CursorQuery(Variable cursor, List<SqlFragment> arguments) implements Query {}

    /** @param errorVariables SQLSTATE and SQLERRM; empty without handlers */
    record Block(
            int line,
            @Nullable String label,
            List<Variable> declarations,
            List<PlStatement> body,
            List<Handler> handlers,
            List<Variable> errorVariables)
            implements PlStatement {}

    /** @param conditions condition names in lower case, and SQLSTATEs */
    record Handler(List<String> conditions, List<PlStatement> body) {}

    /** @param indirection the subscripts and field selections that follow the target, as SQL, or empty */
    record Assignment(int line, Target target, String indirection, SqlFragment value, String text)
            implements PlStatement {}

    /**
     * IF or CASE. The conditions of a simple CASE compare {@code operand}, a hidden variable whose default value is the
     * tested expression.
     */
    record Conditional(
            int line,
            boolean isCase,
            @Nullable Variable operand,
            List<Branch> branches,
            @Nullable List<PlStatement> otherwise)
            implements PlStatement {}

    record Branch(SqlFragment condition, List<PlStatement> body) {}

    record Loop(int line, @Nullable String label, Iteration iteration, List<PlStatement> body) implements PlStatement {}

    sealed interface Iteration {}

    /** LOOP, or WHILE if there is a condition. */
    record While(@Nullable SqlFragment condition) implements Iteration {}

    record IntegerRange(
            Variable counter,
            boolean reverse,
            SqlFragment from,
            SqlFragment to,
            @Nullable SqlFragment step) implements Iteration {}

    record QueryRows(List<Target> targets, Query query) implements Iteration {}

    record ArrayElements(List<Target> targets, int sliceDimensions, SqlFragment array) implements Iteration {}

    record Exit(
            int line,
            boolean isContinue,
            @Nullable String label,
            @Nullable SqlFragment condition) implements PlStatement {}

    record Return(int line, @Nullable SqlFragment value) implements PlStatement {}

    record ReturnNext(int line, @Nullable SqlFragment value) implements PlStatement {}

    record ReturnQuery(int line, Query query) implements PlStatement {}

    /** Without a condition, a format and options, it raises the handled error again. */
    record Raise(
            int line,
            String level,
            @Nullable String condition,
            @Nullable String format,
            List<SqlFragment> arguments,
            List<Map.Entry<String, SqlFragment>> options)
            implements PlStatement {}

    record Assert(int line, SqlFragment condition, @Nullable SqlFragment message) implements PlStatement {}

    /** An SQL statement without its INTO clause, or EXECUTE. */
    record Execute(int line, Query query, @Nullable Into into) implements PlStatement {}

    /** @param query with SELECT in place of PERFORM */
    record Perform(int line, SqlFragment query) implements PlStatement {}

    /** CALL or DO. */
    record Call(int line, SqlFragment sql) implements PlStatement {}

    /** @param items each target with the name of its item, in lower case */
    record GetDiagnostics(int line, boolean stacked, List<Map.Entry<Target, String>> items) implements PlStatement {}

    record Open(int line, Variable cursor, String scrollOption, Query query) implements PlStatement {}

    /**
     * FETCH, or MOVE if there are no targets.
     *
     * @param direction as in SQL's FETCH, without the count
     */
    record Fetch(
            int line,
            Variable cursor,
            String direction,
            @Nullable SqlFragment count,
            List<Target> targets) implements PlStatement {}

    record Close(int line, Variable cursor) implements PlStatement {}

    record EndTransaction(int line, boolean commit, boolean chain) implements PlStatement {}
}
