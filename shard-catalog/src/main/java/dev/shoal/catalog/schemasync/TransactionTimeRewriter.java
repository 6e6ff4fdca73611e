package dev.shoal.catalog.schemasync;

import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.ast.query.FunctionCall;
import dev.shoal.sql.ast.query.Select;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.TextSplicer;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.lexer.Tokenizer;
import dev.shoal.sql.plpgsql.CodeTrees;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Makes a worker's copy of a function read the transaction's time from {@code shoal.now()}, so that a trigger stamps
 * the rows of every shard with one value. Each server's own {@code now()} is when the transaction reached it.
 */
final class TransactionTimeRewriter {
    /** The type of each key word that reads the transaction's time. */
    private static final Map<String, String> KEYWORD_TYPES = Map.of(
            "current_timestamp", "timestamptz",
            "localtimestamp", "timestamp",
            "current_date", "date",
            "current_time", "timetz",
            "localtime", "time");

    private static final Set<String> FUNCTIONS = Set.of("now", "transaction_timestamp");

    private TransactionTimeRewriter() {}

    /** @param definition as pg_get_functiondef gives it, which ends with the body */
    static String rewrite(String definition) {
        List<Token> tokens = Tokenizer.tokenize(definition, true);
        for (int i = 1; i < tokens.size(); i++) {
            Token token = tokens.get(i);
            boolean startsLine = definition.charAt(token.start() - 1) == '\n';
            if (startsLine && (token.is("return") || token.is("begin"))) {
                return rewriteStandardBody(
                        definition,
                        token.is("return")
                                ? tokens.subList(i, tokens.size())
                                : tokens.subList(i + 2, tokens.size() - 1));
            }
        }
        Token body = tokens.getLast();
        String header = definition.substring(0, body.start());
        boolean isPlpgsql = header.contains("\n LANGUAGE plpgsql\n");
        if (body.kind() != Token.Kind.STRING
                || definition.charAt(body.start()) != '$'
                || !(isPlpgsql || header.contains("\n LANGUAGE sql\n"))) {
            return definition;
        }
        String code = body.value();
        int start = body.start() + (body.end() - body.start() - code.length()) / 2;
        try {
            return definition.substring(0, start)
                    + replaceCalls(code, isPlpgsql ? CodeTrees.parsePlpgsql(code) : CodeTrees.parseSql(code))
                    + definition.substring(start + code.length());
        } catch (ShoalException syntaxError) {
            // It was stored with check_function_bodies off, and fails when it is called.
            return definition;
        }
    }

    /** @param body the tokens of a RETURN, or of the statements inside BEGIN ATOMIC */
    private static String rewriteStandardBody(String definition, List<Token> body) {
        TextSplicer splicer = new TextSplicer(definition);
        int first = 0;
        for (int i = 0; i < body.size(); i++) {
            if (i == body.size() - 1 || body.get(i).is(";")) {
                Span code = new Span(
                        body.get(body.get(first).is("return") ? first + 1 : first)
                                .start(),
                        body.get(i).end());
                splicer.replace(code, rewriteCode(definition.substring(code.start(), code.end())));
                first = i + 1;
            }
        }
        return splicer.render();
    }

    static String rewriteCode(String expression) {
        return replaceCalls(expression, CodeTrees.parseSql(expression));
    }

    private static String replaceCalls(String code, CodeTrees parsed) {
        TextSplicer splicer = new TextSplicer(code);
        for (CodeTrees.Tree tree : parsed.trees()) {
            for (FunctionCall call : tree.root().findAll(FunctionCall.class)) {
                if (readsTransactionTime(call)) {
                    Span precision = tree.locate(
                            new Span(call.nameSpan().end(), call.span().end()));
                    splicer.replace(
                            tree.locate(call.span()),
                            call.syntax() == FunctionCall.Syntax.FUNCTION
                                    ? "shoal.now()"
                                    : "CAST(shoal.now() AS pg_catalog." + KEYWORD_TYPES.get(call.getSimpleName())
                                            + code.substring(precision.start(), precision.end()) + ")");
                }
            }
            for (Select.Target target : tree.root().findAll(Select.Target.class)) {
                if (target.alias() == null
                        && target.expression().unwrap() instanceof FunctionCall call
                        && readsTransactionTime(call)
                        && !call.getSimpleName().equals("now")) {
                    splicer.replace(
                            tree.locate(target.span()).after(), " AS " + Quote.identifier(call.getSimpleName()));
                }
            }
        }
        return splicer.render();
    }

    private static boolean readsTransactionTime(FunctionCall call) {
        return call.syntax() == FunctionCall.Syntax.VALUE_KEYWORD
                ? KEYWORD_TYPES.containsKey(call.getSimpleName())
                : FUNCTIONS.contains(call.getSimpleName())
                        && call.children().isEmpty()
                        && (call.name().size() == 1 || call.name().getFirst().equals("pg_catalog"));
    }
}
