package dev.shoal.sql.parser;

import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.lexer.TokenTree;
import dev.shoal.sql.lexer.TokenTree.Group;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A reading position in one level of the token tree. What is not as expected is {@link UnsupportedSyntaxException}. */
public final class TokenStream {
    private final List<TokenTree> items;
    private int position;

    public TokenStream(List<TokenTree> items) {
        this.items = items;
    }

    /** A cursor at the start of a statement's token tree. */
    public static TokenStream of(Statement statement) {
        Deque<List<TokenTree>> levels = new ArrayDeque<>();
        Deque<Token> opened = new ArrayDeque<>();
        List<TokenTree> level = new ArrayList<>();
        for (Token token : statement.tokens()) {
            if (token.is("(") || token.is("[")) {
                opened.push(token);
                levels.push(level);
                level = new ArrayList<>();
            } else if ((token.is(")") || token.is("]")) && !opened.isEmpty()) {
                Group group = new Group(token.is(")"), opened.pop().start(), token.end(), level);
                level = levels.pop();
                level.add(group);
            } else {
                level.add(token);
            }
        }
        if (!opened.isEmpty()) {
            throw new UnsupportedSyntaxException("an open bracket");
        }
        return new TokenStream(level);
    }

    public boolean atEnd() {
        return position >= items.size();
    }

    /** A mark for {@link #spanFrom} and {@link #reset}. */
    public int position() {
        return position;
    }

    public void reset(int mark) {
        position = mark;
    }

    /** The span of what was read since a mark, which must not be nothing. */
    public Span spanFrom(int mark) {
        return new Span(items.get(mark).start(), items.get(position - 1).end());
    }

    public @Nullable TokenTree peek(int ahead) {
        return position + ahead < items.size() ? items.get(position + ahead) : null;
    }

    public TokenTree next() {
        if (atEnd()) {
            throw unexpected();
        }
        return items.get(position++);
    }

    /** Whether these key words, operators or punctuation come next. */
    public boolean at(String... words) {
        for (int i = 0; i < words.length; i++) {
            if (position + i >= items.size() || !items.get(position + i).is(words[i])) {
                return false;
            }
        }
        return true;
    }

    /** Reads these words if they all come next. */
    public boolean accept(String... words) {
        boolean found = at(words);
        position += found ? words.length : 0;
        return found;
    }

    /** Reads one of these words if it comes next. */
    public boolean acceptAny(String... words) {
        for (String word : words) {
            if (accept(word)) {
                return true;
            }
        }
        return false;
    }

    public void expect(String... words) {
        if (!accept(words)) {
            throw unexpected();
        }
    }

    public boolean atParentheses(int ahead) {
        return peek(ahead) instanceof Group group && group.round();
    }

    /** Skips a pair of round brackets if one comes next. */
    public boolean skipParentheses() {
        boolean found = atParentheses(0);
        position += found ? 1 : 0;
        return found;
    }

    /** Reads a pair of brackets, whose contents {@code reader} must use up. */
    public <T> T inside(Function<TokenStream, T> reader) {
        if (!(peek(0) instanceof Group group)) {
            throw unexpected();
        }
        position++;
        return new TokenStream(group.children()).whole(reader);
    }

    /** Reads all that is left. */
    public <T> T whole(Function<TokenStream, T> reader) {
        T result = reader.apply(this);
        if (!atEnd()) {
            throw unexpected();
        }
        return result;
    }

    /** One or more items with commas between them. */
    public <T> List<T> list(Function<TokenStream, T> reader) {
        List<T> list = new ArrayList<>(2);
        do {
            list.add(reader.apply(this));
        } while (accept(","));
        return list;
    }

    /** Any word, reserved or not, or a quoted identifier. */
    public String name() {
        if (!(peek(0) instanceof Token token) || !token.isName()) {
            throw unexpected();
        }
        position++;
        return token.value();
    }

    /** Names with dots between them. */
    public List<String> qualifiedName() {
        List<String> parts = new ArrayList<>(2);
        parts.add(name());
        while (at(".") && peek(1) instanceof Token token && token.isName()) {
            position++;
            parts.add(name());
        }
        return parts;
    }

    public UnsupportedSyntaxException unexpected() {
        return new UnsupportedSyntaxException(
                peek(0) instanceof Token token ? '"' + token.value() + '"' : "a bracket or the end");
    }
}
