package dev.shoal.router.planner.analyzer;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.hash.HashFamily;
import dev.shoal.catalog.hash.KeyHash;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.sqlgen.ScalarRenderer;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.TypeName;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Token;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;

/** Binds literals, parameters and casts, some of which read the clock or mean something else on each node. */
final class LiteralAnalyzer {
    /** Their values are OIDs, which differ between nodes. */
    private static final Set<String> OID_ALIAS_NAMES = Keywords.words(
            "regclass regcollation regnamespace regoper regoperator regproc regprocedure regrole regtype");

    private static final Set<Integer> OID_ALIAS_TYPES =
            Set.of(24, 2202, 2203, 2204, 2205, 2206, 2210, 4089, 4096, 4191);
    private static final Set<String> DATETIME_NAMES = Keywords.words("date time timetz timestamp timestamptz");
    private static final Set<Integer> DATETIME_TYPES = Set.of(1082, 1083, 1114, 1184, 1266);
    private static final Set<String> TEXT_NAMES = Keywords.words("text varchar bpchar");

    /** The date and time input functions ignore punctuation around {@code now}, which arrays and ranges add to. */
    private static final Pattern CONTAINS_NOW =
            Pattern.compile("(?is)(?:[\\s\\[({\",]*|[\\[({].*[\\s\",])now(?:[\\s\\[\\](){}\",].*)?");

    private static final Pattern IS_NOW = Pattern.compile("(?i)\\s*now[\\s()]*");

    private final QueryAnalyzer analyzer;
    private final SourceText source;

    LiteralAnalyzer(QueryAnalyzer analyzer) {
        this.analyzer = analyzer;
        this.source = analyzer.source;
    }

    /** Whether a string reads the clock if its type turns out to be a date, a time, or an array or range of those. */
    static boolean mayReadClock(Token token) {
        String value = token.value();
        return token.kind() == Token.Kind.STRING
                && value.length() <= 80
                && CONTAINS_NOW.matcher(value).matches()
                && (IS_NOW.matcher(value).matches()
                        || "[({".indexOf(value.strip().charAt(0)) >= 0);
    }

    Scalar analyzeLiteral(Expression.Literal literal) {
        if (mayReadClock(literal.token())) {
            String sql = source.getText(literal.span());
            return new Scalar.Slot(new SqlTemplate.RelativeDay(sql), Scalar.Traits.onCoordinator("the string " + sql));
        }
        return createConstant(literal);
    }

    private Scalar createConstant(Expression.Literal literal) {
        Token token = literal.token();
        String sql = source.getText(literal.span());
        if (token.is("null")) {
            return Scalars.NULL;
        } else if (literal.getIntegerValue().isPresent()) {
            return Scalars.createInteger(literal.getIntegerValue().getAsLong());
        } else if (token.kind() != Token.Kind.STRING) {
            return new Scalar.Constant(
                    Scalar.Constant.Kind.OTHER, token.value(), token.kind() == Token.Kind.WORD ? token.value() : sql);
        }
        if (ScalarRenderer.isRelativeDay(token.value())) {
            source.put(literal.span(), new SqlTemplate.RelativeDay(sql));
        }
        return new Scalar.Constant(Scalar.Constant.Kind.STRING, token.value(), sql);
    }

    /** Analyzes a string that {@link #mayReadClock} as a value of a column's type; empty if that does not settle it. */
    Optional<Scalar> analyzeClockString(Expression.Literal literal, Column column) {
        if (DATETIME_TYPES.contains(column.baseTypeOid())
                && IS_NOW.matcher(literal.token().value()).matches()) {
            return Optional.of(createClock(literal.span(), column.baseType()));
        }
        return column.typeKind() == Column.TypeKind.SCALAR || column.typeKind() == Column.TypeKind.ENUM
                ? Optional.of(createConstant(literal))
                : Optional.empty();
    }

    private Scalar createClock(Span span, String type) {
        SqlTemplate.Clock clock = new SqlTemplate.Clock("CAST(pg_catalog.now() AS " + type + ")", false, type);
        source.put(span, clock);
        return new Scalar.Slot(clock, Scalar.Traits.NONE);
    }

    Scalar analyzeParameter(Expression.Parameter parameter) {
        SqlTemplate.Parameter slot = new SqlTemplate.Parameter(parameter.number());
        source.put(parameter.span(), slot);
        int typeOid = analyzer.parameterTypes.get(parameter.number() - 1);
        return new Scalar.Slot(
                slot,
                OID_ALIAS_TYPES.contains(typeOid)
                        ? Scalar.Traits.onCoordinator("the object identifier in " + slot.sql())
                        : Scalar.Traits.NONE,
                typeOid);
    }

    Scalar analyzeTypedLiteral(Expression.TypedLiteral literal) {
        Expression.Literal string = new Expression.Literal(Span.of(literal.token()), literal.token());
        TypeName type = literal.type();
        if (!type.getSimpleName().equals("interval")) {
            // Unlike a cast, char 'abc' and bit '101' have no default length.
            boolean isUnlimited = Set.of("bpchar", "bit").contains(type.getSimpleName())
                    && source.getTokens(type.span()).stream().noneMatch(token -> token.is("("));
            String sql = isUnlimited
                    ? "pg_catalog." + Quote.identifier(type.getSimpleName())
                    : source.normalize(type.span());
            return analyzeCast(literal.span(), string, type, sql, operand -> analyzeLiteral(string));
        }
        return new Scalar.Compound(
                Scalar.Form.OTHER,
                "interval",
                source.getSegments(literal.span(), List.of(string.span())),
                List.of(createConstant(string)),
                Scalar.Traits.NONE);
    }

    Scalar analyzeCast(Expression.Cast cast, Function<Expression, Scalar> operands) {
        return analyzeCast(
                cast.span(),
                cast.operand(),
                cast.type(),
                source.normalize(cast.type().span()),
                operands);
    }

    private Scalar analyzeCast(
            Span span, Expression operand, TypeName type, String typeSql, Function<Expression, Scalar> operands) {
        String name = type.array() ? "" : type.getSimpleName();
        Scalar value;
        if (!(operand.unwrap() instanceof Expression.Literal literal) || !mayReadClock(literal.token())) {
            value = operands.apply(operand);
        } else if (DATETIME_NAMES.contains(name)
                && IS_NOW.matcher(literal.token().value()).matches()) {
            return createClock(span, typeSql);
        } else {
            value = TEXT_NAMES.contains(name) || name.startsWith("json")
                    ? createConstant(literal)
                    : operands.apply(operand);
        }
        boolean coordinatorOnly =
                OID_ALIAS_NAMES.contains(type.getSimpleName()) || analyzer.metadata.isCoordinatorOnlyType(type.name());
        boolean isPlainBuiltIn =
                type.name().size() == 1 && !type.hasModifier() && name.matches("int[248]|float[48]|bool");
        return new Scalar.Compound(
                preservesHash(value, name, type) ? Scalar.Form.RELABEL : Scalar.Form.CAST,
                type.hasModifier() ? "" : name,
                List.of("CAST(", " AS " + (isPlainBuiltIn ? name : typeSql) + ")"),
                List.of(value),
                coordinatorOnly ? Scalar.Traits.onCoordinator("a cast to " + typeSql) : Scalar.Traits.NONE);
    }

    private static boolean preservesHash(Scalar value, String name, TypeName type) {
        ColumnId column = Scalars.getHashedColumn(value);
        HashFamily family =
                column == null ? null : column.getHash().map(KeyHash::family).orElse(null);
        return type.name().size() == 1
                && !type.hasModifier()
                && ((family == HashFamily.TEXT && (name.equals("text") || name.equals("varchar")))
                        || (family == HashFamily.INTEGER && name.equals("int8")));
    }
}
