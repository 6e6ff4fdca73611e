package dev.shoal.router.routine.interpreter;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.shoal.router.backend.Settings;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.routine.call.StatementOutline;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.ParameterList;
import dev.shoal.router.routine.runtime.ResultRows;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.statement.SettingStatement;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.StatementSplitter;
import dev.shoal.sql.lexer.TextSplicer;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.parser.statement.StatementParser;
import dev.shoal.sql.plpgsql.Namespace;
import dev.shoal.sql.plpgsql.PlStatement;
import dev.shoal.sql.plpgsql.SqlFragment;
import dev.shoal.sql.plpgsql.Variable;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Evaluates the expressions and runs the SQL statements of one frame. */
final class SqlEvaluator {
    private static final Set<String> READ_COMMANDS = Keywords.words("select with values table (");
    private static final Set<String> WRITE_COMMANDS = Keywords.words("insert update delete merge");
    private static final Pattern SMALL_INTEGER = Pattern.compile("0|-?[1-9][0-9]{0,8}");

    private static final Pattern UNQUOTED_NAME = Pattern.compile("[A-Za-z_]\\w*");

    /** What the binder renders for an expression that is one variable. */
    private static final Pattern ONE_PARAMETER = Pattern.compile("SELECT \\$1( AS \"[^\"]*\")?");

    private static final int MAX_CACHED_CHARACTERS = 256 << 10;
    private static final Cache<OutlineKey, StatementOutline> OUTLINES = Caffeine.newBuilder()
            .maximumWeight(MAX_CACHED_CHARACTERS)
            .<OutlineKey, StatementOutline>weigher((key, outline) -> key.sql.length())
            .build();

    private final Frame frame;
    private final RoutineContext context;
    private final FragmentBinder binder;

    /** A statement that is ready to run. {@code source} is its text in an error context. */
    record Command(String sql, List<ParameterValue> parameters, String source) {
        Command withSql(String newSql) {
            return new Command(newSql, parameters, source);
        }
    }

    private record RecordTypeKey(String sql, List<Integer> parameterTypes) {}

    private record OutlineKey(String sql, boolean standardConformingStrings) {}

    SqlEvaluator(Frame frame) {
        this.frame = frame;
        this.context = frame.context;
        this.binder = new FragmentBinder(frame);
    }

    Value evaluate(SqlFragment expression) {
        if (SMALL_INTEGER.matcher(expression.text()).matches()) {
            return new Value(DataType.INT4, expression.text());
        }
        Optional<Variable> variable = UNQUOTED_NAME.matcher(expression.text()).matches()
                        && !isKeywordExpression(expression.text())
                ? expression.namespace().findVariable(List.of(expression.text().toLowerCase(Locale.ROOT)))
                : Optional.empty();
        if (variable.isPresent()) {
            return frame.getValue(variable.get().slot());
        }
        BoundFragment bound = binder.bind(expression, true);
        List<Value> arguments = bound.getArguments(frame);
        if (arguments.size() == 1 && ONE_PARAMETER.matcher(bound.sql()).matches()) {
            return arguments.getFirst();
        }
        Value value = bound.simple()
                ? context.evaluate(bound.sql(), arguments, true).getFirst()
                : querySingleValue(toCommand(bound, expression));
        return value.type().isRecord() && !value.isNull() ? addRecordType(value, toCommand(bound, expression)) : value;
    }

    /** A variable may be named like USER or CURRENT_DATE, which still mean the SQL function. */
    private boolean isKeywordExpression(String name) {
        return !Keywords.isIdentifier(getOutline(name).getToken(0));
    }

    Value evaluate(SqlFragment expression, DataType type) {
        return context.getCoercion().convert(evaluate(expression), type);
    }

    boolean isTrue(SqlFragment condition) {
        return evaluate(condition, DataType.BOOL).isTrue();
    }

    private Value querySingleValue(Command command) {
        checkReadOnly(command.sql);
        try (ResultRows rows = context.query(command.sql, command.parameters)) {
            List<DataType.Field> fields = rows.getRowType().getFields();
            if (fields.size() != 1) {
                throw ShoalException.of(SqlState.SYNTAX_ERROR, "query returned " + fields.size() + " columns");
            }
            List<Value> row = rows.readRow();
            if (rows.readRow() != null) {
                throw ShoalException.of(SqlState.CARDINALITY_VIOLATION, "query returned more than one row");
            }
            return row == null ? Value.ofNull(fields.getFirst().type()) : row.getFirst();
        }
    }

    private Value addRecordType(Value record, Command query) {
        Value returned = context.getStack().getLastReturnedRecord();
        if (returned != null
                && Objects.equals(returned.text(), record.text())
                && context.getRoutines()
                        .isInterpretedName(getOutline(query.sql).getToken(1).value())) {
            return returned;
        }
        List<Integer> types =
                query.parameters.stream().map(ParameterValue::type).toList();
        DataType type = context.getMetadata(
                new RecordTypeKey(query.sql, types),
                () -> context.describeRecord(query.sql, RoutineContext.getParameterTypes(query.parameters)));
        return new Value(type, record.text());
    }

    Command prepare(SqlFragment statement) {
        Command command = toCommand(binder.bind(statement, false), statement);
        return command.withSql(replaceCursorVariable(command.sql, statement.namespace()));
    }

    /** In {@code WHERE CURRENT OF} a cursor variable stands for the name of its portal, which cannot be a parameter. */
    private String replaceCursorVariable(String sql, Namespace namespace) {
        StatementOutline outline = getOutline(sql);
        TextSplicer splicer = new TextSplicer(sql);
        for (int i = 3; i < outline.size(); i++) {
            Token name = outline.getToken(i);
            if (outline.is(i - 1, "of") && outline.is(i - 2, "current") && outline.is(i - 3, "where")) {
                namespace
                        .findVariable(List.of(name.value()))
                        .map(variable -> frame.getValue(variable.slot()).text())
                        .ifPresent(portal -> splicer.replace(Span.of(name), Quote.identifier(portal)));
            }
        }
        return splicer.isEdited() ? splicer.render() : sql;
    }

    private Command toCommand(BoundFragment bound, SqlFragment fragment) {
        TransitionTables.Expansion expansion =
                frame.transitionTables.expand(bound.sql(), context.toParameters(bound.getArguments(frame)), context);
        return new Command(expansion.sql(), expansion.parameters(), fragment.text());
    }

    /** Returns the statements of the string that EXECUTE is given. */
    List<Command> prepare(PlStatement.DynamicQuery query) {
        String text = evaluate(query.text()).text();
        if (text == null) {
            throw ShoalException.of(SqlState.NULL_VALUE_NOT_ALLOWED, "query string argument of EXECUTE is null");
        }
        List<Value> arguments = query.parameters().stream().map(this::evaluate).toList();
        return StatementSplitter.split(text, context.getPlanContext().standardConformingStrings()).stream()
                .map(statement -> bindArguments(statement, arguments, text))
                .toList();
    }

    /** Renumbers the parameters, since an anonymous record takes one for each field. */
    private Command bindArguments(Statement statement, List<Value> arguments, String source) {
        boolean takesParameters = !statement.is(0, "prepare")
                && !(statement.is(0, "create")
                        && statement.tokens().stream().limit(4).noneMatch(token -> token.is("table")));
        try (ParameterList parameters = context.createParameterList(List.of())) {
            Map<Integer, String> placeholders = new HashMap<>();
            TextSplicer sql = new TextSplicer(statement.text());
            for (Token token : statement.tokens()) {
                if (token.kind() == Token.Kind.PARAMETER && takesParameters) {
                    if (token.parameterNumber() < 1 || token.parameterNumber() > arguments.size()) {
                        throw ShoalException.of(
                                SqlState.UNDEFINED_PARAMETER, "there is no parameter $" + token.value());
                    }
                    sql.replace(
                            Span.of(token),
                            placeholders.computeIfAbsent(
                                    token.parameterNumber(), number -> parameters.add(arguments.get(number - 1))));
                }
            }
            TransitionTables.Expansion expansion =
                    frame.transitionTables.expand(sql.render(), parameters.getParameters(), context);
            return new Command(expansion.sql(), expansion.parameters(), source);
        }
    }

    ResultRows run(Command command) {
        checkReadOnly(command.sql);
        checkRoleUnchanged(command.sql);
        frame.runningSql = command.source;
        ResultRows rows = context.query(command.sql, command.parameters);
        frame.runningSql = null;
        return rows;
    }

    /** PostgreSQL stops a query after the rows that the routine reads, so it locks and evaluates no others. */
    Command limitRows(Command command, int rowCount) {
        StatementOutline outline = getOutline(command.sql);
        boolean isUnlimitedQuery = outline.isAny(0, READ_COMMANDS)
                && !outline.is(0, "(")
                && outline.findOutermost("from") >= 0
                && outline.findOutermost("limit", "fetch", "insert", "delete", "merge", "set", "into") < 0;
        return isUnlimitedQuery ? command.withSql(command.sql + " LIMIT " + rowCount) : command;
    }

    StatementOutline getOutline(String sql) {
        return OUTLINES.get(
                new OutlineKey(sql, context.getPlanContext().standardConformingStrings()),
                key -> new StatementOutline(context.tokenize(sql)));
    }

    private void checkRoleUnchanged(String sql) {
        if (context.getStack().isInSecurityDefiner()
                && StatementParser.parseStatement(getOutline(sql).getStatement())
                        instanceof SettingStatement.SetParameter set
                && (set.name().equals(Settings.ROLE) || set.name().equals(Settings.AUTHORIZATION))) {
            throw ShoalException.of(
                    SqlState.INSUFFICIENT_PRIVILEGE,
                    "cannot set parameter \"" + set.name() + "\" within security-definer function");
        }
    }

    private void checkReadOnly(String sql) {
        if (!frame.readOnly) {
            return;
        }
        StatementOutline outline = getOutline(sql);
        boolean writes = IntStream.range(0, outline.size())
                .anyMatch(i -> (outline.isAny(i, WRITE_COMMANDS)
                                && outline.getClause(i) == StatementOutline.Clause.TARGET)
                        || (outline.isAny(i, Set.of("update", "share")) && outline.isAny(i - 1, Set.of("for", "key"))));
        if (writes || !outline.isAny(0, READ_COMMANDS)) {
            String command = outline.getToken(0).value().toUpperCase(Locale.ROOT);
            throw ErrorConditions.createUnsupportedError(command + " is not allowed in a non-volatile function");
        }
    }
}
