package dev.shoal.router.routine.call;

import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * The brackets, clauses, calls and relation names of a valid statement of any kind, by token index. It is all the structure that
 * replacing a call or a relation takes.
 */
public final class StatementOutline {
    public enum Clause {
        /** A select list or a RETURNING list. */
        OUTPUT,
        FROM,
        /** A list in ROWS FROM. */
        FUNCTION_LIST,
        JOIN_CONDITION,
        WHERE,
        /** GROUP BY, ORDER BY or DISTINCT ON, where a name may be that of an output column. */
        KEYS,
        VALUES,
        /** The relation that is written, and what follows it up to the next clause. */
        TARGET,
        OTHER
    }

    private static final Set<String> QUERY_STARTS =
            Keywords.words("select with values table insert update delete merge");
    private static final Set<String> OTHER_CLAUSES =
            Keywords.words("having window limit offset fetch for union intersect except");

    private final Statement statement;
    private final int[] partners;
    private final int[] parents;
    private final int[] queryDepths;
    private final Clause[] clauses;
    private final boolean[] structural;

    /** The state of one bracket level. Key words start clauses only at a structural level: a query or a FROM list. */
    private static final class Level {
        int opener = -1;
        int queryDepth;
        boolean structural = true;
        boolean isMerge;
        Clause clause = Clause.OTHER;
    }

    public StatementOutline(Statement statement) {
        this.statement = statement;
        int size = statement.tokens().size();
        partners = new int[size];
        parents = new int[size];
        queryDepths = new int[size];
        clauses = new Clause[size];
        structural = new boolean[size];
        Arrays.fill(partners, size - 1);
        Deque<Level> outerLevels = new ArrayDeque<>();
        Level level = new Level();
        for (int i = 0; i < size; i++) {
            if ((is(i, ")") || is(i, "]")) && !outerLevels.isEmpty()) {
                partners[level.opener] = i;
                partners[i] = level.opener;
                level = outerLevels.pop();
            } else if (level.structural && !is(i - 1, ".") && !(is(i - 1, "as") && level.clause == Clause.OUTPUT)) {
                level.isMerge |= is(i, "merge") && is(i + 1, "into");
                level.clause = findClause(i, level);
            } else if (!level.structural && Keywords.isIn(Set.of("union", "intersect", "except"), getToken(i))) {
                level.structural = true;
                level.queryDepth++;
            }
            parents[i] = level.opener;
            queryDepths[i] = level.queryDepth;
            clauses[i] = level.clause;
            structural[i] = level.structural;
            if (is(i, "(") || is(i, "[")) {
                outerLevels.push(level);
                level = openLevel(i, level);
            }
        }
    }

    private Clause findClause(int i, Level level) {
        Token token = getToken(i);
        if (token.is(",") && level.clause == Clause.JOIN_CONDITION) {
            return Clause.FROM;
        }
        boolean inFrom = level.clause == Clause.FROM || level.clause == Clause.JOIN_CONDITION;
        return switch (token.kind() == Token.Kind.WORD ? token.value() : "") {
            case "select", "returning" -> Clause.OUTPUT;
            case "from" -> is(i - 1, "distinct") || is(i - 1, "delete") ? level.clause : Clause.FROM;
            case "join" -> Clause.FROM;
            case "table" -> is(0, "create") && level.opener < 0 && !is(i - 1, "as") ? Clause.OTHER : Clause.FROM;
            case "using" -> level.clause == Clause.TARGET ? Clause.FROM : level.clause;
            case "on" -> is(i + 1, "conflict") ? Clause.OTHER : inFrom ? Clause.JOIN_CONDITION : level.clause;
            case "where" -> Clause.WHERE;
            case "group", "order" -> is(i + 1, "by") ? Clause.KEYS : level.clause;
            case "values" -> is(i + 1, "(") ? Clause.VALUES : level.clause;
            case "insert", "update", "delete", "merge" -> level.clause == Clause.OTHER ? Clause.TARGET : level.clause;
            case "set" -> level.clause == Clause.TARGET ? Clause.OTHER : level.clause;
            case "when" ->
                level.isMerge && (is(i + 1, "matched") || is(i + 2, "matched")) ? Clause.OTHER : level.clause;
            case "into" -> level.clause == Clause.OUTPUT ? Clause.OTHER : level.clause;
            default -> Keywords.isIn(OTHER_CLAUSES, token) ? Clause.OTHER : level.clause;
        };
    }

    private Level openLevel(int opener, Level outer) {
        Level level = new Level();
        level.opener = opener;
        level.queryDepth = outer.queryDepth;
        boolean startsQuery = opener + 1 < size() && Keywords.isIn(QUERY_STARTS, getToken(opener + 1));
        if (startsQuery && is(opener, "(")) {
            level.queryDepth++;
        } else if (is(opener - 1, "from") && is(opener - 2, "rows")) {
            level.structural = false;
            level.clause = Clause.FUNCTION_LIST;
        } else if (startsFromItem(opener)) {
            level.clause = Clause.FROM;
        } else {
            level.structural = false;
            level.clause = is(opener - 1, "on") && is(opener - 2, "distinct") ? Clause.KEYS : outer.clause;
        }
        return level;
    }

    public Statement getStatement() {
        return statement;
    }

    public int size() {
        return statement.tokens().size();
    }

    public Token getToken(int index) {
        return statement.tokens().get(index);
    }

    public boolean is(int index, String text) {
        return statement.is(index, text);
    }

    public boolean isAny(int index, Set<String> texts) {
        return index >= 0
                && index < size()
                && texts.contains(getToken(index).value())
                && is(index, getToken(index).value());
    }

    public Clause getClause(int index) {
        return clauses[index];
    }

    /** Returns how many subqueries enclose a token. */
    public int getQueryDepth(int index) {
        return queryDepths[index];
    }

    /** Returns the index of the innermost open bracket around a token, or -1. */
    public int getParent(int index) {
        return parents[index];
    }

    /** Returns the index of the bracket that matches the one at {@code index}. */
    public int getPartner(int index) {
        return partners[index];
    }

    /** Whether a token is directly in a query or a FROM list, and not in an expression's brackets. */
    public boolean isStructural(int index) {
        return structural[index];
    }

    public boolean startsFromItem(int index) {
        if (clauses[index] == Clause.FUNCTION_LIST) {
            return is(parents[index] - 1, "from") && (is(index - 1, ",") || index - 1 == parents[index]);
        }
        return structural[index]
                && clauses[index] == Clause.FROM
                && (isAny(index - 1, Set.of("from", "join", ",", "lateral", "only", "(", "table"))
                        || (is(index - 1, "using") && index > 1 && clauses[index - 2] == Clause.TARGET));
    }

    /** Returns the first token in no bracket that is one of {@code words}, or -1. */
    public int findOutermost(String... words) {
        Set<String> texts = Set.of(words);
        return IntStream.range(0, size())
                .filter(i -> parents[i] < 0 && isAny(i, texts) && !is(i - 1, ".") && !is(i - 1, "distinct"))
                .findFirst()
                .orElse(-1);
    }

    /** Splits a range at each {@code separator} that is outside its brackets. */
    public List<TokenRange> split(TokenRange range, String separator) {
        List<TokenRange> parts = new ArrayList<>();
        int start = range.start();
        for (int i = start; i < range.end(); i = (is(i, "(") || is(i, "[") ? partners[i] : i) + 1) {
            if (is(i, separator)) {
                parts.add(new TokenRange(start, i));
                start = i + 1;
            }
        }
        if (range.size() > 0) {
            parts.add(new TokenRange(start, range.end()));
        }
        return parts;
    }

    public TokenRange getContents(int opener) {
        return new TokenRange(opener + 1, partners[opener]);
    }

    /** Returns the range of the dotted name that starts at {@code start}. */
    public TokenRange getNameRange(int start) {
        int last = start;
        while (is(last + 1, ".") && last + 2 < size() && getToken(last + 2).isName()) {
            last += 2;
        }
        return new TokenRange(start, last + 1);
    }

    public List<String> getNames(TokenRange nameRange) {
        return nameRange
                .indexes()
                .filter(i -> (i - nameRange.start()) % 2 == 0)
                .mapToObj(this::getToken)
                .map(token -> token.kind() == Token.Kind.PARAMETER ? "$" + token.value() : token.value())
                .toList();
    }

    /** Returns the calls of functions whose unqualified name satisfies {@code filter}, outer calls before inner ones. */
    public List<CallSite> findCalls(Predicate<String> filter) {
        List<CallSite> calls = new ArrayList<>();
        for (int i = 0; i < size(); i++) {
            if (!Keywords.isFunctionName(getToken(i)) || is(i - 1, ".")) {
                continue;
            }
            TokenRange name = getNameRange(i);
            if (is(name.end(), "(") && filter.test(getToken(name.end() - 1).value()) && isCall(name)) {
                calls.add(parseCall(name));
            }
        }
        return calls;
    }

    /** Tells a call from a relation, an alias, a CTE or a type that a parenthesis follows. */
    private boolean isCall(TokenRange name) {
        int start = name.start();
        int after = partners[name.end()] + 1;
        if (structural[start] && clauses[start] == Clause.FROM) {
            return startsFromItem(start);
        }
        boolean definesCte = structural[start]
                && clauses[start] == Clause.OTHER
                && is(after, "as")
                && isAny(after + 1, Set.of("(", "materialized", "not"));
        return !definesCte
                && !(structural[start] && clauses[start] == Clause.TARGET)
                && !isAny(start - 1, Set.of("::", "as", "table", "exists"));
    }

    private CallSite parseCall(TokenRange name) {
        List<CallSite.Argument> arguments = new ArrayList<>();
        boolean variadic = false;
        for (TokenRange argument : split(getContents(name.end()), ",")) {
            variadic = is(argument.start(), "variadic");
            int start = argument.start() + (variadic ? 1 : 0);
            boolean named = is(start + 1, "=>") || is(start + 1, ":=");
            arguments.add(new CallSite.Argument(
                    named ? getToken(start).value() : null, new TokenRange(named ? start + 2 : start, argument.end())));
        }
        return new CallSite(
                new TokenRange(name.start(), partners[name.end()] + 1), getNames(name), arguments, variadic);
    }

    /** Returns the names of the tables and views in FROM lists. A name that some CTE of the statement has is left out. */
    public List<TokenRange> findRelations() {
        Set<String> cteNames = new HashSet<>();
        List<TokenRange> relations = new ArrayList<>();
        for (int i = 0; i < size(); i++) {
            if (!Keywords.isIdentifier(getToken(i))) {
                continue;
            }
            int after = is(i + 1, "(") ? partners[i + 1] + 1 : i + 1;
            if (structural[i]
                    && clauses[i] == Clause.OTHER
                    && isAny(i - 1, Set.of("with", "recursive", ","))
                    && is(after, "as")) {
                cteNames.add(getToken(i).value());
            }
            TokenRange name = getNameRange(i);
            if (startsFromItem(i) && !is(name.end(), "(") && !(is(i, "rows") && is(i + 1, "from"))) {
                relations.add(name);
            }
        }
        relations.removeIf(name ->
                name.size() == 1 && cteNames.contains(getToken(name.start()).value()));
        return relations;
    }

    /** Whether a FROM item that ends before {@code index} is followed by an alias. */
    public boolean hasAlias(int index) {
        return is(index, "as") || (index < size() && Keywords.isIdentifier(getToken(index)));
    }

    /** Whether a range in a select list or a RETURNING list is a whole item, without an alias. */
    public boolean isWholeOutputItem(TokenRange range) {
        int before = range.start() - 1;
        boolean followsDistinctOn = is(before, ")") && is(partners[before] - 1, "on");
        boolean startsItem = isAny(before, Set.of("select", "returning", ",", "all"))
                || followsDistinctOn
                || (is(before, "distinct") && is(before - 1, "select"));
        return structural[range.start()]
                && clauses[range.start()] == Clause.OUTPUT
                && startsItem
                && (range.end() == size()
                        || isAny(range.end(), Set.of(",", ")"))
                        || clauses[range.end()] != Clause.OUTPUT);
    }

    /** Returns the items of the outermost select list or RETURNING list. */
    public List<TokenRange> getOutputItems(int keyword) {
        int start = keyword + 1;
        int end = start;
        while (end < size() && !(parents[end] == parents[keyword] && clauses[end] != Clause.OUTPUT)) {
            end++;
        }
        return split(new TokenRange(start, end), ",");
    }
}
