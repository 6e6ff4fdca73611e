package dev.shoal.router.statement;

import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.Oid;

/**
 * Replaces literals by parameters, so that statements that differ only in them share a plan and a prepared statement. An instance
 * holds the token positions for one {@link StatementFingerprint}, so a recurring statement is not parsed again.
 */
public final class AutoParameterizer {
    public static final AutoParameterizer NONE = new AutoParameterizer(List.of());

    private static final int MAX_INT8_DIGIT_COUNT = 18;

    private static final Pattern DECIMAL = Pattern.compile("\\d+\\.\\d+");

    /** These are evaluated when a value is converted, which for a parameter is at each server's Bind. */
    private static final Pattern TIME_KEYWORD = Pattern.compile("(?i)now|today|tomorrow|yesterday");

    /** The built-in types whose input depends on neither the clock, a type modifier nor a catalog. */
    private static final Set<Integer> CONTEXT_FREE_TYPES = Set.of(
            Oid.BOOL,
            Oid.BYTEA,
            Oid.CHAR,
            Oid.NAME,
            Oid.INT2,
            Oid.INT4,
            Oid.INT8,
            Oid.FLOAT4,
            Oid.FLOAT8,
            Oid.NUMERIC,
            Oid.TEXT,
            Oid.VARCHAR,
            Oid.BPCHAR,
            Oid.UUID,
            Oid.JSON,
            Oid.JSONB,
            Oid.INET,
            Oid.CIDR,
            Oid.MACADDR,
            Oid.POINT,
            Oid.TSVECTOR,
            Oid.INT2_ARRAY,
            Oid.INT4_ARRAY,
            Oid.INT8_ARRAY,
            Oid.FLOAT8_ARRAY,
            Oid.NUMERIC_ARRAY,
            Oid.TEXT_ARRAY,
            Oid.VARCHAR_ARRAY,
            Oid.UUID_ARRAY);

    private static final Set<Integer> TIME_TYPES =
            Set.of(Oid.DATE, Oid.TIME, Oid.TIMETZ, Oid.TIMESTAMP, Oid.TIMESTAMPTZ);

    /** @param negative whether the preceding token is the literal's sign */
    private record Position(int tokenIndex, boolean negative) {}

    /** A statement with parameters in place of its literals. */
    public static final class Result {
        public final String sql;
        public final List<ParameterValue> values;
        private final Statement original;
        private final List<Position> positions;

        private Result(String sql, List<ParameterValue> values, Statement original, List<Position> positions) {
            this.sql = sql;
            this.values = values;
            this.original = original;
            this.positions = positions;
        }

        /** Returns the types that the literals have by themselves; 0 for a string. */
        public int[] getDeclaredTypes() {
            int[] types = new int[values.size()];
            for (int i = 0; i < types.length; i++) {
                types[i] = values.get(i).type();
            }
            return types;
        }

        /** Returns whether a value may be a key word such as {@code 'now'}, given the types that the coordinator resolved. */
        public boolean hasTimeKeyword(List<Integer> resolvedTypes) {
            for (int i = 0; i < positions.size(); i++) {
                if (values.get(i).type() == Oid.UNSPECIFIED
                        && !CONTEXT_FREE_TYPES.contains(resolvedTypes.get(i))
                        && TIME_KEYWORD
                                .matcher(original.tokens()
                                        .get(positions.get(i).tokenIndex)
                                        .value())
                                .find()) {
                    return true;
                }
            }
            return false;
        }
    }

    private final List<Position> positions;

    private AutoParameterizer(List<Position> positions) {
        this.positions = positions;
    }

    /** Parses a query or a write, and selects its literals by their position. */
    public static AutoParameterizer analyze(Statement statement) {
        List<Token> tokens = statement.tokens();
        SyntaxNode tree = tokens.stream().anyMatch(token -> token.kind() == Token.Kind.PARAMETER)
                ? null
                : StatementSummary.parseQuery(statement);
        if (tree == null) {
            return NONE;
        }
        List<Position> positions = new ArrayList<>();
        int index = 0;
        for (Span literal : LiteralFinder.findReplaceableLiterals(tree)) {
            while (tokens.get(index).end() < literal.end()) {
                index++;
            }
            positions.add(new Position(index, tokens.get(index).start() > literal.start()));
        }
        return new AutoParameterizer(List.copyOf(positions));
    }

    /** As {@link #analyze}, for a statement that is parsed already. */
    public static AutoParameterizer of(KeyQuery query) {
        List<Position> positions = new ArrayList<>();
        query.literalIndexes().forEach(index -> positions.add(new Position(index, false)));
        return query.hasParameters() ? NONE : new AutoParameterizer(positions);
    }

    /** Returns whether a statement is short enough to be looked up and analyzed. */
    public static boolean isApplicable(Statement statement) {
        return statement.tokens().size() <= StatementSummary.MAX_PARSED_TOKEN_COUNT;
    }

    /**
     * Returns this parameterizer without the literals whose resolved type can tell a parameter from a literal, or itself if there
     * is none. An {@code interval} literal, for example, is read with the type modifier of its column.
     */
    public AutoParameterizer restrictByTypes(Result result, List<Integer> resolvedTypes) {
        List<Position> retained = new ArrayList<>(positions);
        for (int i = 0; i < resolvedTypes.size(); i++) {
            int type = resolvedTypes.get(i);
            if (!CONTEXT_FREE_TYPES.contains(type)
                    && !TIME_TYPES.contains(type)
                    && !StatementDescription.isUserType(type)) {
                retained.remove(result.positions.get(i));
            }
        }
        return retained.size() == positions.size() ? this : new AutoParameterizer(List.copyOf(retained));
    }

    /** Returns null if {@code statement} has no literal to replace. */
    public @Nullable Result apply(Statement statement, Charset charset) {
        if (positions.isEmpty()) {
            return null;
        }
        String text = statement.text();
        StringBuilder sql = new StringBuilder(text.length());
        List<ParameterValue> values = new ArrayList<>(positions.size());
        List<Position> replaced = new ArrayList<>(positions.size());
        int copiedLength = 0;
        for (Position position : positions) {
            Token token = statement.tokens().get(position.tokenIndex);
            ParameterValue value = convertLiteral(statement, token, position.negative, charset);
            if (value != null) {
                values.add(value);
                replaced.add(position);
                Token first = position.negative ? statement.tokens().get(position.tokenIndex - 1) : token;
                sql.append(text, copiedLength, first.start())
                        .append(" $")
                        .append(values.size())
                        .append(' ');
                copiedLength = token.end();
            }
        }
        return values.isEmpty()
                ? null
                : new Result(sql.append(text, copiedLength, text.length()).toString(), values, statement, replaced);
    }

    /** Returns null for a spelling whose value or type only a server can determine. */
    private static @Nullable ParameterValue convertLiteral(
            Statement statement, Token token, boolean negative, Charset charset) {
        String text = negative ? "-" + token.value() : token.value();
        if (token.kind() == Token.Kind.STRING) {
            boolean isEncodable = charset.equals(StandardCharsets.UTF_8)
                    || charset.newEncoder().canEncode(text);
            return statement.text().charAt(token.start()) == '\'' && isEncodable
                    ? ParameterValue.text(Oid.UNSPECIFIED, text, charset)
                    : null;
        }
        if (token.kind() == Token.Kind.NUMBER) {
            return DECIMAL.matcher(token.value()).matches() ? ParameterValue.text(Oid.NUMERIC, text, charset) : null;
        }
        if (token.value().length() > MAX_INT8_DIGIT_COUNT) {
            return null;
        }
        long number = Long.parseLong(text);
        return ParameterValue.text(number == (int) number ? Oid.INT4 : Oid.INT8, text, charset);
    }
}
