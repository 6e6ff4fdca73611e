package dev.shoal.sql.parser;

import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.TypeName;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.lexer.TokenTree;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Parses type names, which in SQL may be several words. */
public final class TypeParser {
    private static final Set<String> INTERVAL_FIELDS = Keywords.words("year month day hour minute second");

    /** The most binary digits of a {@code float(p)} that is a {@code real}. */
    private static final int MAX_REAL_PRECISION = 24;

    private TypeParser() {}

    /** Parses a type with its modifiers and array bounds. */
    public static TypeName parseTypeName(TokenStream in) {
        int mark = in.position();
        in.accept("setof");
        boolean national = (in.at("national", "char") || in.at("national", "character")) && in.accept("national");
        boolean keyword = national || (in.peek(0) instanceof Token token && token.kind() == Token.Kind.WORD);
        List<String> name = in.qualifiedName();
        String word = keyword && name.size() == 1 ? name.getFirst() : "";
        boolean varying = word.equals("double") ? in.accept("precision") : isVariable(word) && in.accept("varying");
        TokenTree modifiers = in.atParentheses(0) ? in.next() : null;
        boolean hasModifier = modifiers != null || (!varying && isVariable(word));
        boolean withZone = false;
        if (word.equals("interval")) {
            hasModifier |= skipIntervalFields(in);
        } else if (word.equals("time") || word.equals("timestamp")) {
            withZone = in.accept("with", "time", "zone");
            in.accept("without", "time", "zone");
        }
        boolean array = in.accept("array");
        while (in.peek(0) instanceof TokenTree.Group group && !group.round()) {
            in.next();
            array = true;
        }
        String catalogName =
                switch (word) {
                    case "int", "integer" -> "int4";
                    case "smallint" -> "int2";
                    case "bigint" -> "int8";
                    case "real" -> "float4";
                    case "float" -> isRealPrecision(modifiers) ? "float4" : "float8";
                    case "double" -> varying ? "float8" : word;
                    case "decimal", "dec" -> "numeric";
                    case "boolean" -> "bool";
                    case "bit" -> varying ? "varbit" : word;
                    case "character", "char", "nchar" -> varying ? "varchar" : "bpchar";
                    case "time", "timestamp" -> withZone ? word + "tz" : word;
                    default -> word;
                };
        return new TypeName(in.spanFrom(mark), word.isEmpty() ? name : List.of(catalogName), hasModifier, array);
    }

    /** Skips {@code DAY TO SECOND (3)} and the like, and returns whether there were any fields. */
    static boolean skipIntervalFields(TokenStream in) {
        if (!Keywords.isIn(INTERVAL_FIELDS, in.peek(0))) {
            return false;
        }
        in.next();
        if (Keywords.isIn(INTERVAL_FIELDS, in.peek(1)) && in.accept("to")) {
            in.next();
        }
        in.skipParentheses();
        return true;
    }

    private static boolean isVariable(String word) {
        return word.equals("character") || word.equals("char") || word.equals("nchar") || word.equals("bit");
    }

    private static boolean isRealPrecision(@Nullable TokenTree modifiers) {
        return modifiers instanceof TokenTree.Group group
                && !group.children().isEmpty()
                && group.children().getFirst() instanceof Token digits
                && new Expression.Literal(Span.of(digits), digits)
                                .getIntegerValue()
                                .orElse(Long.MAX_VALUE)
                        <= MAX_REAL_PRECISION;
    }
}
