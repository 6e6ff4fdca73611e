package dev.shoal.router.statement;

import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Recognizes a {@link KeyQuery} in one pass. Each {@code parse} method returns false for text outside this grammar:
 *
 * <pre>
 * SELECT target, ... FROM table [[AS] alias] WHERE conjunct AND ...
 *     [ORDER BY column [ASC | DESC] [NULLS {FIRST | LAST}], ...] [LIMIT count] [OFFSET count]
 * target:   [alias.]* | {column | aggregate({column | *})} [AS name]
 * conjunct: column {comparison {value | TRUE | FALSE} | IN (value, ...) | IS [NOT] NULL}
 * </pre>
 */
public final class KeyQueryParser {

    /** A longer name may be truncated, and a longer number may be out of range. */
    private static final int MAX_NAME_LENGTH = 63;

    private static final int MAX_DIGIT_COUNT = 9;
    private static final Set<String> AGGREGATES = Keywords.words("count sum min max avg");
    private static final Set<String> COMPARISONS = Set.of("=", "<>", "<", "<=", ">", ">=");

    private final Statement statement;
    private final List<Token> tokens;
    private final List<KeyQuery.Target> targets = new ArrayList<>();
    private final List<KeyQuery.Clause> clauses = new ArrayList<>();
    private final List<Integer> literalIndexes = new ArrayList<>();
    private final Set<String> functionNames = new HashSet<>();
    private final List<String> columnNames = new ArrayList<>();
    private final List<String> qualifiers = new ArrayList<>();
    private final List<String> outputAliases = new ArrayList<>();
    private final StringBuilder shape = new StringBuilder();
    private final List<Integer> parameterNumbers = new ArrayList<>();
    private int aggregateCount;
    private int index;

    private KeyQueryParser(Statement statement) {
        this.statement = statement;
        this.tokens = statement.tokens();
    }

    /** Returns null if {@code statement} is not in the grammar. */
    public static @Nullable KeyQuery parse(Statement statement) {
        return statement.is(0, "select") && statement.tokens().size() <= StatementSummary.MAX_PARSED_TOKEN_COUNT
                ? new KeyQueryParser(statement).parseQuery()
                : null;
    }

    private @Nullable KeyQuery parseQuery() {
        index = 1;
        List<String> tableName = new ArrayList<>(2);
        if (!parseList(",", this::parseTarget) || !accept("from")) {
            return null;
        }
        int tableIndex = index;
        if (!parseList(".", () -> acceptIdentifier() && tableName.add(getLastValue())) || tableName.size() > 2) {
            return null;
        }
        Span tableSpan =
                new Span(tokens.get(tableIndex).start(), tokens.get(index - 1).end());
        if (index == tokens.size() || tokens.get(index).start() == tableSpan.end()) {
            // A quoted alias would run into the shard's quoted name.
            return null;
        } else if (!statement.is(index, "where")) {
            accept("as");
            if (!acceptIdentifier()) {
                return null;
            }
        }
        String exposedName = getLastValue();
        boolean isRecognized = accept("where")
                && parseList("and", this::parseConjunct)
                && (!accept("order") || (aggregateCount == 0 && accept("by") && parseList(",", this::parseSortItem)))
                && parsePaging("limit")
                && parsePaging("offset")
                && index == tokens.size()
                && (aggregateCount == 0 || aggregateCount == targets.size());
        qualifiers.removeIf(exposedName::equals);
        return isRecognized && qualifiers.isEmpty()
                ? new KeyQuery(tableName, tableSpan, targets, clauses, literalIndexes, columnNames, functionNames)
                : null;
    }

    private boolean parseList(String separator, BooleanSupplier parseItem) {
        do {
            shape.setLength(0);
            if (!parseItem.getAsBoolean()) {
                return false;
            }
        } while (accept(separator));
        return true;
    }

    private boolean parseTarget() {
        if (statement.is(index + 1, ".") && statement.is(index + 2, "*") && !parseQualifier()) {
            return false;
        } else if (accept("*")) {
            return targets.add(new KeyQuery.Target("*", null));
        }
        String outputName;
        if (statement.is(index + 1, "(") && Keywords.isIn(AGGREGATES, tokens.get(index))) {
            outputName = tokens.get(index).value();
            functionNames.add(outputName);
            aggregateCount++;
            if (!(accept(outputName) && accept("(") && (accept("*") || parseColumn()) && accept(")"))) {
                return false;
            }
        } else if (parseColumn()) {
            outputName = getLastValue();
        } else {
            return false;
        }
        String targetShape = shape.toString();
        if (accept("as")) {
            if (!acceptName()) {
                return false;
            }
            outputName = getLastValue();
            outputAliases.add(outputName);
        }
        return targets.add(new KeyQuery.Target(targetShape, outputName));
    }

    private boolean parseConjunct() {
        if (!parseColumn() || index == tokens.size()) {
            return false;
        }
        String operator = tokens.get(index).value();
        if (accept("is")) {
            accept("not");
            return accept("null") && addClause();
        } else if (accept("in")) {
            boolean hasValue = accept("(") && parseValue();
            while (hasValue && accept(",")) {
                hasValue = parseValue();
            }
            return hasValue && accept(")") && addClause();
        }
        functionNames.add(operator);
        return COMPARISONS.contains(operator)
                && accept(operator)
                && (accept("true") || accept("false") || parseValue())
                && addClause();
    }

    /** A name in ORDER BY means an output column if there is one, which would make the item depend on the select list. */
    private boolean parseSortItem() {
        shape.append("order by ");
        if (!parseColumn() || outputAliases.contains(getLastValue())) {
            return false;
        }
        if (!accept("asc")) {
            accept("desc");
        }
        return (!accept("nulls") || accept("first") || accept("last")) && addClause();
    }

    private boolean parsePaging(String keyword) {
        shape.setLength(0);
        if (!accept(keyword)) {
            return true;
        }
        return acceptNumber(Token.Kind.INTEGER) || (parseParameter() && addClause());
    }

    private boolean parseValue() {
        if (index < tokens.size() && StatementFingerprint.isLiteral(tokens.get(index))) {
            return literalIndexes.add(index++);
        }
        return parseParameter();
    }

    private boolean parseParameter() {
        shape.append("$ ");
        return acceptNumber(Token.Kind.PARAMETER)
                && parameterNumbers.add(tokens.get(index - 1).parameterNumber());
    }

    private boolean parseColumn() {
        if (statement.is(index + 1, ".") ? !(parseQualifier() && acceptName()) : !acceptIdentifier()) {
            return false;
        }
        shape.append(statement.text(index - 1, index)).append(' ');
        columnNames.add(getLastValue());
        return true;
    }

    private boolean parseQualifier() {
        return acceptIdentifier() && qualifiers.add(getLastValue()) && accept(".");
    }

    private boolean addClause() {
        clauses.add(new KeyQuery.Clause(shape.toString(), List.copyOf(parameterNumbers)));
        parameterNumbers.clear();
        return true;
    }

    private boolean accept(String text) {
        if (!statement.is(index, text)) {
            return false;
        }
        shape.append(text).append(' ');
        index++;
        return true;
    }

    private boolean acceptNumber(Token.Kind kind) {
        boolean isAccepted = index < tokens.size()
                && tokens.get(index).kind() == kind
                && tokens.get(index).value().length() <= MAX_DIGIT_COUNT;
        index += isAccepted ? 1 : 0;
        return isAccepted;
    }

    /** SYSTEM_USER is reserved from PostgreSQL 16 on. */
    private boolean acceptIdentifier() {
        return index < tokens.size()
                && Keywords.isIdentifier(tokens.get(index))
                && !statement.is(index, "system_user")
                && acceptName();
    }

    /** Accepts only ASCII, since the case and the length of other characters depend on the server's encoding. */
    private boolean acceptName() {
        if (index == tokens.size() || !tokens.get(index).isName()) {
            return false;
        }
        String name = tokens.get(index++).value();
        for (int i = 0; i < name.length(); i++) {
            if (name.charAt(i) > Byte.MAX_VALUE) {
                return false;
            }
        }
        return !name.isEmpty() && name.length() < MAX_NAME_LENGTH;
    }

    private String getLastValue() {
        return tokens.get(index - 1).value();
    }
}
