package dev.shoal.router.routine.runtime;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Pipeline;
import dev.shoal.router.backend.Response;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.nested.NestedResult;
import dev.shoal.router.executor.nested.NestedStatement;
import dev.shoal.router.executor.nested.NestedStatementRunner;
import dev.shoal.router.planner.metadata.PlanContext;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.routine.catalog.RoutineCatalog;
import dev.shoal.router.transaction.Participants;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.TokenTree;
import dev.shoal.sql.lexer.Tokenizer;
import dev.shoal.sql.parser.TokenStream;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The way of routines to the session, for one statement. The contexts of nested statements share a {@link CallStack}. */
public final class RoutineContext {
    private static final ThreadLocal<@Nullable CallStack> CURRENT_STACK = new ThreadLocal<>();
    private static final Set<String> COMMANDS_WITHOUT_DDL =
            Set.of("SELECT", "INSERT", "UPDATE", "DELETE", "MERGE", "FETCH", "MOVE", "DECLARE", "CLOSE", "NOTIFY");

    private static final Set<String> BEFORE_TABLE_NAME = Keywords.words("on truncate table if exists only");
    private static final Pattern TABLE_DDL =
            Pattern.compile("(?i)(alter|drop)\\s+table\\b|truncate\\b|create\\s+(unique\\s+)?index\\b");

    private static final int MAX_CACHED_CHARACTERS_PER_SESSION = 16 << 10;
    private static final Cache<Participants, SessionCache> SESSION_CACHES =
            Caffeine.newBuilder().weakKeys().build();

    private final NestedStatementRunner runner;
    private final Supplier<Execution> executions;
    private final CallStack stack;
    private final Coercion coercion = new Coercion(this);

    private record StatementKey(String sql, List<Integer> parameterTypes, boolean standardConformingStrings) {}

    /** @param serverSettings the coordinator's values of the settings that the session has not set */
    private record SessionCache(Cache<StatementKey, NestedStatement> statements, Map<String, String> serverSettings) {}

    private record MetadataKey(Object key, String settings) {}

    private RoutineContext(NestedStatementRunner runner, Supplier<Execution> executions, CallStack stack) {
        this.runner = runner;
        this.executions = executions;
        this.stack = stack;
    }

    /** Runs {@code body} in a new context. A session runs nested statements on the thread of the outer one. */
    public static <T> T run(
            NestedStatementRunner runner, Supplier<Execution> executions, Function<RoutineContext, T> body) {
        CallStack outerStack = CURRENT_STACK.get();
        if (outerStack != null) {
            return body.apply(new RoutineContext(runner, executions, outerStack));
        }
        CallStack stack = new CallStack();
        CURRENT_STACK.set(stack);
        try {
            return body.apply(new RoutineContext(runner, executions, stack));
        } catch (StackOverflowError e) {
            // A connection may have been interrupted in the middle of a message.
            executions.get().transaction().participants().cancellation().backends().stream()
                    .map(Backend::pipeline)
                    .filter(pipeline -> !pipeline.isQuiet())
                    .forEach(Pipeline::abandon);
            throw ShoalException.of(SqlState.STATEMENT_TOO_COMPLEX, "stack depth limit exceeded");
        } finally {
            CURRENT_STACK.remove();
        }
    }

    /** Runs a statement of another session, whose routines must not share this one's call stack. */
    public ResultRows runWithNewStack(Supplier<NestedResult> statement) {
        CURRENT_STACK.remove();
        try {
            return new ResultRows(statement.get(), this);
        } finally {
            CURRENT_STACK.set(stack);
        }
    }

    public NestedStatementRunner getRunner() {
        return runner;
    }

    public Execution newExecution() {
        return executions.get();
    }

    public CallStack getStack() {
        return stack;
    }

    public Coercion getCoercion() {
        return coercion;
    }

    public Charset getCharset() {
        return newExecution().statement().getCharset();
    }

    public PlanContext getPlanContext() {
        return newExecution().statement().planContext();
    }

    public CatalogSnapshot getCatalog() {
        return newExecution().statement().getCatalog();
    }

    public RoutineCatalog getRoutines() {
        return RoutineCatalog.get(getCatalog());
    }

    /** Returns the coordinator, for queries of the system catalogs. */
    public SqlConnection getCoordinator() {
        return getPlanContext().coordinator();
    }

    public TypeCatalog getTypes() {
        return stack.getMetadata(TypeCatalog.class, () -> new TypeCatalog(this::getCoordinator));
    }

    /** Returns a string that changes with the settings that affect the meaning of SQL, the role among them. */
    public String getSettingsKey() {
        return newExecution().transaction().participants().settings().semantics();
    }

    /** Caches a result of catalog queries under the current settings, until DDL runs or the top-level statement ends. */
    public <T> T getMetadata(Object key, Supplier<T> loader) {
        return stack.getMetadata(new MetadataKey(key, getSettingsKey()), loader);
    }

    /** Returns one of PL/pgSQL's settings, or an empty string if it has its built-in default. */
    public String getPlpgsqlSetting(String name) {
        String sessionValue =
                newExecution().transaction().participants().settings().get(name);
        return sessionValue != null
                ? sessionValue
                : getSessionCache()
                        .serverSettings
                        .computeIfAbsent(
                                name, key -> getPlanContext().setting(name).orElse(""));
    }

    private SessionCache getSessionCache() {
        return SESSION_CACHES.get(
                newExecution().transaction().participants(),
                session -> new SessionCache(
                        Caffeine.newBuilder()
                                .maximumWeight(MAX_CACHED_CHARACTERS_PER_SESSION)
                                .<StatementKey, NestedStatement>weigher((key, statement) -> key.sql.length())
                                .executor(Runnable::run)
                                .build(),
                        new HashMap<>()));
    }

    public Statement tokenize(String sql) {
        return new Statement(sql, Tokenizer.tokenize(sql, getPlanContext().standardConformingStrings()), 0);
    }

    public StatementDescription describe(String sql, int[] parameterTypes) {
        return getPlanContext().describe(sql, parameterTypes);
    }

    /** Describes a statement that may be invalid. */
    public Optional<StatementDescription> tryDescribe(String sql, int[] parameterTypes) {
        try {
            return Optional.of(describe(sql, parameterTypes));
        } catch (ShoalException e) {
            if (e.isInClassOf(SqlState.SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION)
                    || e.isInClassOf(SqlState.DATA_EXCEPTION)
                    || e.is(SqlState.FEATURE_NOT_SUPPORTED)
                    || e.isRaisedBy("coerce_type")) {
                return Optional.empty();
            }
            throw e;
        }
    }

    /** Returns the type of a query's one column, an anonymous record. The protocol describes only the record's expansion. */
    public DataType describeRecord(String query, int[] parameterTypes) {
        TokenStream tokens = TokenStream.of(tokenize(query));
        tokens.accept("select");
        tokens.accept("row");
        if (tokens.peek(0) instanceof TokenTree.Group row
                && tokens.peek(1) == null
                && !row.children().isEmpty()) {
            // An untyped literal in a row constructor cannot be selected from the row.
            List<DataType.Field> fields = tryDescribe(
                            "SELECT " + query.substring(row.start() + 1, row.end() - 1), parameterTypes)
                    .map(description -> getTypes().getRowType(description).getFields())
                    .orElse(List.of());
            if (fields.size() > 1
                    || (fields.size() == 1 && !fields.getFirst().type().isRow())) {
                return DataType.createRecord(IntStream.range(0, fields.size())
                        .mapToObj(i ->
                                new DataType.Field("f" + (i + 1), fields.get(i).type()))
                        .toList());
            }
        }
        return tryDescribe("SELECT (v).* FROM (" + query + ") AS expanded (v)", parameterTypes)
                .map(getTypes()::getRowType)
                .orElse(DataType.RECORD);
    }

    public ParameterList createParameterList(List<ParameterValue> initialParameters) {
        return new ParameterList(initialParameters, getCharset());
    }

    public List<ParameterValue> toParameters(List<Value> values) {
        Charset charset = getCharset();
        return values.stream()
                .map(value -> ParameterList.toParameter(value, charset))
                .toList();
    }

    public static int[] getParameterTypes(List<ParameterValue> parameters) {
        return parameters.stream().mapToInt(ParameterValue::type).toArray();
    }

    /** Runs a statement through the session's normal path. Its errors have no position, since the client did not send it. */
    public NestedResult execute(String sql, List<ParameterValue> parameters, short[] formats) {
        if (stack.getTriggerDepth() > 0) {
            checkTableNotInUse(sql);
        }
        StatementKey key = new StatementKey(
                sql,
                parameters.stream().map(ParameterValue::type).toList(),
                getPlanContext().standardConformingStrings());
        try {
            NestedStatement statement =
                    getSessionCache().statements.get(key, unused -> runner.prepare(sql, getParameterTypes(parameters)));
            NestedResult result = stack.getSnapshots()
                    .execute(
                            sql,
                            this,
                            chooseSnapshot -> runner.execute(statement, parameters, formats, chooseSnapshot));
            String tag = result.getCommandTag();
            if (!COMMANDS_WITHOUT_DDL.contains(tag.substring(0, Math.max(0, tag.indexOf(' '))))
                    && !tag.equals("CALL")
                    && !tag.equals("NOTIFY")) {
                stack.clearMetadata();
            }
            return result;
        } catch (ShoalException e) {
            throw e.with(ShoalException.POSITION, null);
        }
    }

    /** PostgreSQL does not let a trigger change the definition of the table that is being written. */
    private void checkTableNotInUse(String sql) {
        if (!TABLE_DDL.matcher(sql).lookingAt()) {
            return;
        }
        Statement statement = tokenize(sql);
        String keyword = statement.is(0, "create") ? "on" : statement.is(0, "truncate") ? "truncate" : "table";
        statement.tokens().stream()
                .dropWhile(token -> !token.is(keyword))
                .filter(token -> token.isName() && !Keywords.isIn(BEFORE_TABLE_NAME, token))
                .filter(token -> !statement.is(statement.tokens().indexOf(token) + 1, "."))
                .findFirst()
                .filter(table -> stack.isInTriggerOf(table.value()))
                .ifPresent(table -> {
                    throw ShoalException.of(
                            SqlState.OBJECT_IN_USE,
                            "cannot change \"" + table.value()
                                    + "\" because it is being used by active queries in this session");
                });
    }

    public ResultRows query(String sql, List<ParameterValue> parameters) {
        return new ResultRows(execute(sql, parameters, FormatCodes.TEXT), this);
    }

    /** Runs a query that returns exactly one row. */
    public List<Value> queryRow(String sql, List<ParameterValue> parameters) {
        try (ResultRows rows = query(sql, parameters)) {
            return Objects.requireNonNull(rows.readRow(), sql);
        }
    }

    /**
     * Returns the one row of a query that uses no relation, changes nothing and does not depend on the transaction.
     *
     * @param hasBuiltInResult whether the result types are built in, so that DDL cannot invalidate a prepared statement
     */
    public List<Value> evaluate(String sql, List<Value> arguments, boolean hasBuiltInResult) {
        return evaluateParameters(sql, toParameters(arguments), hasBuiltInResult);
    }

    public List<Value> evaluateParameters(String sql, List<ParameterValue> parameters, boolean hasBuiltInResult) {
        runner.checkCancelled();
        Backend coordinator = (Backend) getCoordinator();
        List<Row> rows = new ArrayList<>(1);
        Response response = new Response(DataRows.collect(rows, coordinator.charset()));
        boolean builtInTypes = parameters.stream().allMatch(parameter -> TypeCatalog.isBuiltIn(parameter.type()));
        Pipeline pipeline = coordinator.pipeline();
        byte[] name = pipeline.prepare(sql, parameters, builtInTypes && hasBuiltInResult ? getSettingsKey() : null);
        pipeline.bind(Pipeline.UNNAMED, name, parameters, FormatCodes.TEXT);
        pipeline.describePortal(response);
        pipeline.execute(Pipeline.UNNAMED, response);
        try {
            pipeline.finish();
        } catch (ShoalException e) {
            // The context would name a parameter of the generated statement.
            throw e.with(ShoalException.POSITION, null).with(ShoalException.WHERE, null);
        }
        return ResultRows.toValues(rows.getFirst(), getResultType(response.description()));
    }

    /** Returns the type of rows that are about to be held as text, which the session's settings must not make inexact. */
    DataType getResultType(StatementDescription description) {
        DataType rowType = getTypes().getRowType(description);
        TextRoundTrip.check(rowType, newExecution().transaction().participants().settings(), getTypes());
        return rowType;
    }

    /** Passes a row to {@code sink} in the given result formats. */
    public void sendRow(List<Value> values, short[] formats, RowSink sink) {
        boolean needsConversion = false;
        for (int i = 0; i < values.size(); i++) {
            needsConversion |=
                    FormatCodes.isBinary(formats, i) && !values.get(i).isNull();
        }
        if (needsConversion) {
            try (ParameterList parameters = createParameterList(List.of())) {
                String sql = values.stream().map(parameters::add).collect(Collectors.joining(", ", "SELECT ", ""));
                ((Backend) getCoordinator()).run(sql, parameters.getParameters(), formats, sink);
            }
        } else {
            sendFields(toParameters(values).stream().map(ParameterValue::bytes).toList(), sink);
        }
    }

    /** Passes encoded fields to {@code sink} as one row. */
    public static void sendFields(List<byte @Nullable []> fields, RowSink sink) {
        int length = Short.BYTES;
        for (byte[] field : fields) {
            length += Integer.BYTES + (field == null ? 0 : field.length);
        }
        ByteBuffer row = ByteBuffer.allocate(length).putShort((short) fields.size());
        for (byte[] field : fields) {
            if (field == null) {
                row.putInt(-1);
            } else {
                row.putInt(field.length).put(field);
            }
        }
        sink.row(row.array(), 0, length);
    }
}
