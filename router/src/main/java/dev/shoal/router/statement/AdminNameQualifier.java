package dev.shoal.router.statement;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.ast.query.FromItem;
import dev.shoal.sql.ast.query.FunctionCall;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.ast.statement.ParsedStatement;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.TextSplicer;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.lexer.Tokenizer;
import dev.shoal.sql.plpgsql.CodeTrees;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Qualifies the names of Shoal's functions and views, so that they resolve under any search_path, as if they were in pg_catalog. */
public final class AdminNameQualifier {
    static final String PREPARED_STATEMENTS_VIEW = "pg_prepared_statements";

    /** How many levels of string literals in a DO block are searched for calls. */
    private static final int MAX_LITERAL_DEPTH = 3;

    private AdminNameQualifier() {}

    /** Returns the text with qualified names, or null if there is none to qualify. */
    public static @Nullable String qualify(Statement statement, ParsedStatement parsed, CatalogSnapshot catalog) {
        TextSplicer splicer = new TextSplicer(statement.text());
        if (parsed instanceof ParsedStatement.Do block) {
            String body = qualifyCode(block.body(), true, catalog, 1);
            return body == null
                    ? null
                    : splicer.replace(block.bodySpan(), Quote.literal(body)).render();
        }
        boolean isQuery = parsed instanceof ParsedStatement.QueryStatement
                || parsed instanceof ParsedStatement.Explain
                || parsed instanceof ParsedStatement.Call;
        Predicate<String> isShoalName = name -> catalog.isAdminName(name)
                || (isQuery && (name.equals(PREPARED_STATEMENTS_VIEW) || BackendSignal.FUNCTIONS.contains(name)));
        // Nearly every statement has no such name, and is not parsed for it.
        if (statement.tokens().stream().anyMatch(token -> token.isName() && isShoalName.test(token.value()))) {
            qualifyNames(CodeTrees.parseStatement(statement), isShoalName, splicer);
        }
        return splicer.isEdited() ? splicer.render() : null;
    }

    private static void qualifyNames(CodeTrees code, Predicate<String> isShoalName, TextSplicer splicer) {
        for (CodeTrees.Tree tree : code.trees()) {
            Set<String> cteNames = tree.root().findAll(Query.Cte.class).stream()
                    .map(Query.Cte::name)
                    .collect(Collectors.toSet());
            for (FunctionCall call : tree.root().findAll(FunctionCall.class)) {
                if (isInCatalogSchema(call.name()) && isShoalName.test(call.getSimpleName())) {
                    splicer.replace(tree.locate(call.nameSpan()), "shoal." + call.getSimpleName());
                }
            }
            for (FromItem.Table table : tree.root().findAll(FromItem.Table.class)) {
                String name = table.name().getLast();
                if (isInCatalogSchema(table.name())
                        && isShoalName.test(name)
                        && (table.name().size() > 1 || !cteNames.contains(name))) {
                    splicer.replace(tree.locate(table.relationSpan()), "shoal." + name);
                }
            }
        }
        code.unparsed().forEach(statement -> qualifyUnparsed(statement, isShoalName, splicer));
    }

    private static boolean isInCatalogSchema(List<String> name) {
        return name.size() == 1 || name.get(name.size() - 2).equals("pg_catalog");
    }

    /** DDL and COPY have no tree of their expressions. There a name is a reference if it is called, or follows FROM, JOIN, ON or COPY. */
    private static void qualifyUnparsed(Statement statement, Predicate<String> isShoalName, TextSplicer splicer) {
        List<Token> tokens = statement.tokens();
        for (int i = 0; i < tokens.size(); i++) {
            Token token = tokens.get(i);
            int first = statement.is(i - 1, ".") && statement.is(i - 2, "pg_catalog") ? i - 2 : i;
            Predicate<String> follows = word -> statement.is(first - 1, word);
            boolean isReference = statement.is(i + 1, "(")
                    ? Stream.of(".", "function", "procedure", "table", "view").noneMatch(follows)
                    : !statement.is(i + 1, ".")
                            && Stream.of("from", "join", "on", "copy", "table").anyMatch(follows);
            if (token.isName() && isShoalName.test(token.value()) && isReference) {
                splicer.replace(
                        new Span(statement.offset() + tokens.get(first).start(), statement.offset() + token.end()),
                        "shoal." + token.value());
            }
        }
    }

    /** The string literals of a DO block may be statements for EXECUTE, or parts of them. */
    private static @Nullable String qualifyCode(String code, boolean isPlpgsql, CatalogSnapshot catalog, int depth) {
        TextSplicer splicer = new TextSplicer(code);
        try {
            List<Token> tokens = Tokenizer.tokenize(code, true);
            if (tokens.stream().anyMatch(token -> token.isName() && catalog.isAdminName(token.value()))) {
                qualifyNames(
                        isPlpgsql ? CodeTrees.parsePlpgsql(code) : CodeTrees.parseSql(code),
                        catalog::isAdminName,
                        splicer);
            }
            for (Token token : tokens) {
                String nested = token.kind() == Token.Kind.STRING
                                && depth < MAX_LITERAL_DEPTH
                                && token.value().contains("(")
                        ? qualifyCode(token.value(), false, catalog, depth + 1)
                        : null;
                if (nested != null) {
                    splicer.replace(Span.of(token), Quote.literal(nested));
                }
            }
        } catch (ShoalException notSql) {
            return null;
        }
        return splicer.isEdited() ? splicer.render() : null;
    }
}
