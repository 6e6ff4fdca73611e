package dev.shoal.router.executor.task;

import dev.shoal.router.backend.Settings;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.StatementSplitter;
import dev.shoal.sql.lexer.Token;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a task's SQL is, as far as taking its snapshot depends on it.
 *
 * @param returnsRows whether a write has a RETURNING clause
 */
public record TaskSyntax(Statement statement, Type type, boolean returnsRows) {
    enum Type {
        QUERY,
        LOCKING_QUERY,
        /** An INSERT that reads no relation, and so does not depend on its snapshot. */
        INSERT_VALUES,
        /** Any other INSERT, UPDATE or DELETE that is valid as the body of a CTE. */
        WRITE,
        OTHER
    }

    private static final Set<String> WRITE_VERBS = Set.of("insert", "update", "delete", "merge");

    /** Returns null unless {@code sql} is a query that locks no rows. */
    public static @Nullable Statement parsePlainQuery(String sql, Settings settings) {
        TaskSyntax syntax = parse(sql, settings);
        return syntax.type == Type.QUERY ? syntax.statement : null;
    }

    static TaskSyntax parse(String sql, Settings settings) {
        Statement statement = StatementSplitter.single(sql, !"off".equals(settings.get("standard_conforming_strings")));
        String verb =
                statement.is(0, "with") ? null : statement.tokens().getFirst().value();
        boolean locksRows = false;
        boolean readsRelation = false;
        boolean returnsRows = false;
        boolean hasWritingCte = false;
        int depth = 0;
        for (int i = 0; i < statement.tokens().size(); i++) {
            Token token = statement.tokens().get(i);
            depth += token.is("(") ? 1 : token.is(")") ? -1 : 0;
            if (token.kind() != Token.Kind.WORD || statement.is(i - 1, ".") || statement.is(i - 1, "as")) {
                continue;
            }
            String word = token.value();
            if (verb == null
                    && depth == 0
                    && statement.is(i - 1, ")")
                    && (word.equals("select") || WRITE_VERBS.contains(word))) {
                verb = word;
            }
            hasWritingCte |= verb == null && depth == 1 && statement.is(i - 1, "(") && WRITE_VERBS.contains(word);
            locksRows |= word.equals("for")
                    && (statement.is(i + 1, "update")
                            || statement.is(i + 1, "share")
                            || statement.is(i + 1, "no")
                            || statement.is(i + 1, "key"));
            readsRelation |= word.equals("from") || word.equals("table");
            returnsRows |= depth == 0 && word.equals("returning");
        }
        Type type =
                switch (hasWritingCte ? "" : verb == null ? "select" : verb) {
                    case "select", "values", "table", "(" -> locksRows ? Type.LOCKING_QUERY : Type.QUERY;
                    case "insert" -> readsRelation ? Type.WRITE : Type.INSERT_VALUES;
                    case "update", "delete" -> Type.WRITE;
                    default -> Type.OTHER;
                };
        return new TaskSyntax(statement, type, returnsRows);
    }

    boolean isWrite() {
        return type == Type.WRITE || type == Type.INSERT_VALUES;
    }

    /** Whether RETURNING may name a shard's whole row, whose type differs from shard to shard. */
    boolean mayReturnWholeRow() {
        Set<String> rowNames = new HashSet<>(Set.of("old", "new"));
        boolean isInReturning = false;
        for (int i = 0, depth = 0; i < statement.tokens().size(); i++) {
            Token token = statement.tokens().get(i);
            depth += token.is("(") || token.is("[") ? 1 : token.is(")") || token.is("]") ? -1 : 0;
            isInReturning |= depth == 0 && token.is("returning");
            if (token.isName() && token.value().startsWith("shoal_") && statement.is(i + 1, ".")) {
                // The shard's name, and its alias with or without AS.
                int nameCount = statement.is(i + 3, "as") ? 3 : 2;
                statement.tokens().stream()
                        .skip(i + 2)
                        .limit(nameCount)
                        .filter(name -> !name.is("as"))
                        .forEach(name -> rowNames.add(name.value()));
            }
            boolean isBareName = token.isName() && rowNames.contains(token.value()) && !statement.is(i + 1, ".");
            boolean isNestedStar = depth > 0 && token.is("*") && statement.is(i - 1, ".");
            if (isInReturning && !token.is("returning") && (isBareName || isNestedStar)) {
                return true;
            }
        }
        return false;
    }

    /** The command tag of this write without its row count. */
    String getTagPrefix() {
        for (int i = 0, depth = 0; ; i++) {
            Token token = statement.tokens().get(i);
            depth += token.is("(") ? 1 : token.is(")") ? -1 : 0;
            if (depth == 0
                    && (i == 0 || statement.is(i - 1, ")"))
                    && WRITE_VERBS.stream().anyMatch(token::is)) {
                return token.is("insert") ? "INSERT 0 " : token.value().toUpperCase(Locale.ROOT) + " ";
            }
        }
    }
}
