package dev.shoal.sql.plpgsql;

import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.lexer.Tokenizer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The state that the parts of the parser share: the position in the tokens, and the names declared so far. */
final class SourceReader {
    private final String source;
    private final List<Token> tokens;
    private final int[] newlineOffsets;
    private final List<Variable> variables = new ArrayList<>();
    private final List<SqlFragment> fragments = new ArrayList<>();
    private int position;
    private Namespace namespace = Namespace.EMPTY;

    SourceReader(String source, boolean standardConformingStrings) {
        this.source = source;
        this.tokens = Tokenizer.tokenize(source, standardConformingStrings);
        this.newlineOffsets = IntStream.range(0, source.length())
                .filter(offset -> source.charAt(offset) == '\n')
                .toArray();
    }

    Namespace getNamespace() {
        return namespace;
    }

    void setNamespace(Namespace newNamespace) {
        namespace = newNamespace;
    }

    List<Variable> getVariables() {
        return List.copyOf(variables);
    }

    List<SqlFragment> getFragments() {
        return List.copyOf(fragments);
    }

    Variable declare(String name, Variable.Type type) {
        return declare(new Variable(getNextSlot(), name, type, null, false, false, null, null, getLine()));
    }

    Variable declare(Variable variable) {
        variables.add(variable);
        namespace = namespace.addVariable(variable.name(), variable);
        return variable;
    }

    int getNextSlot() {
        return variables.size();
    }

    int getPosition() {
        return position;
    }

    void setPosition(int newPosition) {
        position = newPosition;
    }

    /** Returns the source offset of the next token. */
    int getOffset() {
        return atEnd() ? source.length() : tokens.get(position).start();
    }

    /** Returns the source offset just after the last token read. */
    int getEndOffset() {
        return tokens.get(position - 1).end();
    }

    int getLine() {
        // No token starts with a newline, so the search gives the insertion point.
        return -Arrays.binarySearch(newlineOffsets, getOffset());
    }

    boolean atEnd() {
        return position >= tokens.size();
    }

    @Nullable
    Token peek(int ahead) {
        return position + ahead < tokens.size() ? tokens.get(position + ahead) : null;
    }

    Token next() {
        if (atEnd()) {
            throw createSyntaxError();
        }
        return tokens.get(position++);
    }

    boolean isAhead(int ahead, String... alternatives) {
        Token token = peek(ahead);
        return token != null && Arrays.stream(alternatives).anyMatch(token::is);
    }

    /** Whether one of the alternatives is next. */
    boolean at(String... alternatives) {
        return isAhead(0, alternatives);
    }

    /** Reads one of the alternatives if it is next. */
    boolean accept(String... alternatives) {
        boolean found = at(alternatives);
        position += found ? 1 : 0;
        return found;
    }

    void expect(String... alternatives) {
        if (!accept(alternatives)) {
            throw createSyntaxError();
        }
    }

    boolean atKind(Token.Kind kind) {
        return !atEnd() && tokens.get(position).kind() == kind;
    }

    boolean atName() {
        return atKind(Token.Kind.WORD) || atKind(Token.Kind.QUOTED) || atKind(Token.Kind.PARAMETER);
    }

    String read(Token.Kind kind) {
        if (!atKind(kind)) {
            throw createSyntaxError();
        }
        return next().value();
    }

    String readName() {
        if (!atName()) {
            throw createSyntaxError();
        }
        Token token = next();
        return token.kind() == Token.Kind.PARAMETER ? "$" + token.value() : token.value();
    }

    List<String> readQualifiedName() {
        List<String> names = new ArrayList<>();
        do {
            names.add(readName());
        } while (at(".") && !isAhead(1, "*") && accept("."));
        return List.copyOf(names);
    }

    /** Reads the name of a variable that must exist. */
    Variable readVariable() {
        List<String> names = readQualifiedName();
        return namespace
                .findVariable(names)
                .orElseThrow(() -> ShoalException.of(
                        SqlState.SYNTAX_ERROR, "\"" + String.join(".", names) + "\" is not a known variable"));
    }

    List<PlStatement.Target> readTargets() {
        List<PlStatement.Target> targets = new ArrayList<>();
        do {
            targets.add(new PlStatement.Target(readQualifiedName(), namespace));
        } while (accept(","));
        return List.copyOf(targets);
    }

    /** Reads up to, but not including, the first of {@code terminators} outside brackets. */
    String readText(String... terminators) {
        int start = getOffset();
        int first = position;
        for (int depth = 0; depth > 0 || !at(terminators); position++) {
            depth += at("(", "[") ? 1 : at(")", "]") ? -1 : 0;
            if (atEnd() || at(";") || depth < 0) {
                throw createSyntaxError();
            }
        }
        if (position == first) {
            throw createSyntaxError();
        }
        return getText(start, getEndOffset());
    }

    SqlFragment readSql(String... terminators) {
        return createFragment(readText(terminators));
    }

    /** Reads expressions with commas between them. */
    List<SqlFragment> readSqlList(String... terminators) {
        String[] withComma = Arrays.copyOf(terminators, terminators.length + 1);
        withComma[terminators.length] = ",";
        List<SqlFragment> list = new ArrayList<>();
        do {
            list.add(readSql(withComma));
        } while (accept(","));
        return List.copyOf(list);
    }

    /** Creates a fragment whose text ends with the last token read. */
    SqlFragment createFragment(String text) {
        return createFragment(text, getEndOffset() - text.length());
    }

    SqlFragment createFragment(String text, int sourceOffset) {
        SqlFragment fragment = new SqlFragment(text, namespace, sourceOffset);
        fragments.add(fragment);
        return fragment;
    }

    String getText(int startOffset, int endOffset) {
        return source.substring(startOffset, endOffset);
    }

    ShoalException createSyntaxError() {
        Token token = peek(0);
        return ShoalException.of(
                SqlState.SYNTAX_ERROR,
                token == null
                        ? "syntax error at end of input"
                        : "syntax error at or near \"" + getText(token.start(), token.end()) + "\"");
    }
}
