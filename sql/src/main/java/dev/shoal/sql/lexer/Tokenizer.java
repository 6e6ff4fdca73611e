package dev.shoal.sql.lexer;

import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** Tokenizes text that is not split into statements, such as the body of a routine. */
public final class Tokenizer {
    private static final Pattern BACKSLASH_ESCAPE = Pattern.compile("\\\\.", Pattern.DOTALL);

    private Tokenizer() {}

    /** Rewrites the escape for a vertical tab, which PostgreSQL 17 introduced, as an octal one, which every version reads alike. */
    public static String replaceVerticalTabEscapes(String sql, boolean standardConformingStrings) {
        TextSplicer splicer = new TextSplicer(sql);
        for (Token token : tokenize(sql, standardConformingStrings)) {
            char first = Character.toLowerCase(sql.charAt(token.start()));
            if (token.kind() == Token.Kind.STRING && (first == 'e' || (first == '\'' && !standardConformingStrings))) {
                splicer.replace(
                        Span.of(token),
                        BACKSLASH_ESCAPE
                                .matcher(sql.substring(token.start(), token.end()))
                                .replaceAll(escape -> escape.group().equals("\\v") ? "\\\\013" : "$0"));
            }
        }
        return splicer.render();
    }

    /** Returns every token, semicolons included, with offsets into {@code text}. */
    public static List<Token> tokenize(String text, boolean standardConformingStrings) {
        Lexer lexer = new Lexer(text, standardConformingStrings);
        List<Token> tokens = new ArrayList<>();
        for (Token token = lexer.next(); token != null; token = lexer.next()) {
            tokens.add(token);
        }
        return tokens;
    }

    /**
     * Rewrites the string literals whose octal or hexadecimal escapes denote bytes of {@code serverCharset} with Unicode escapes.
     * The result means the same to the server, and can be tokenized without knowing its encoding.
     */
    public static String replaceByteEscapes(String sql, boolean standardConformingStrings, Charset serverCharset) {
        Lexer lexer = new Lexer(sql, standardConformingStrings, serverCharset);
        TextSplicer splicer = new TextSplicer(sql);
        for (Token token = lexer.next(); token != null; token = lexer.next()) {
            if (token.kind() == Token.Kind.STRING && lexer.takeDecodedNonAsciiByte()) {
                StringBuilder literal = new StringBuilder(" E'");
                token.value().codePoints().forEach(codePoint -> literal.append("\\U%08X".formatted(codePoint)));
                splicer.replace(Span.of(token), literal + "'");
            }
        }
        return splicer.render();
    }
}
