package dev.shoal.router.routine.delegation;

import dev.shoal.catalog.Row;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.StepExecutor;
import dev.shoal.router.executor.handler.StatementInvocation;
import dev.shoal.router.executor.task.Task;
import dev.shoal.router.executor.task.WorkerErrors;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.plan.Step;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.routine.call.CallResolver;
import dev.shoal.router.routine.call.CallSite;
import dev.shoal.router.routine.call.ResolvedCall;
import dev.shoal.router.routine.call.Routine;
import dev.shoal.router.routine.call.StatementOutline;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.TypeCatalog;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A call that can run on a worker, as a copy of its routine that names one group's shards. Sessions share an instance. */
final class DelegatedCall {
    private static final String INSTALL =
            "SELECT shoal.install_routine($1, $2, $3, $4, $5, $6, $7, $8, $9, false, $10)";
    private static final String HAS_TEMPORARY_RELATION =
            "SELECT EXISTS (SELECT FROM pg_catalog.pg_class WHERE relname = ANY ($1::pg_catalog.name[]) AND relnamespace = pg_catalog.pg_my_temp_schema())";
    private static final Pattern COPY_NAME =
            Pattern.compile("(?:shoal\\.)?delegated_\\d*_\\p{XDigit}{32}(?:\\([^()]*\\))?");
    private static final Pattern SHARD_SCHEMA = Pattern.compile("\"shoal_\\d+_[^\"]*\"\\.");
    private static final int TIMESTAMPTZ_OID = 1184;

    private final Routine routine;
    private final LocalBody body;
    private final KeyArguments keyArguments;
    private final StatementDescription description;
    private final String argumentList;
    private final boolean expandsFields;
    private final int resultType;
    private final long epoch;
    private final Step sequenceDraw;

    /** The statement that calls each group's copy, once that is installed. */
    private final Map<Long, String> sqlByGroup = new ConcurrentHashMap<>();

    private DelegatedCall(
            ResolvedCall call,
            LocalBody body,
            KeyArguments keyArguments,
            StatementDescription description,
            StatementOutline outline,
            long epoch) {
        this.routine = call.routine();
        this.body = body;
        this.keyArguments = keyArguments;
        this.description = description;
        this.epoch = epoch;
        this.expandsFields = !outline.is(0, "select") || outline.is(1, "*");
        List<Integer> outputs = routine.findParameters(Routine.Parameter::isOutput);
        this.resultType = outputs.size() == 1
                ? call.parameterTypes().get(outputs.getFirst()).oid()
                : routine.resultType();
        List<String> arguments = new ArrayList<>(call.renderInputs(range -> range.getText(outline.getStatement())));
        int parameterCount = description.parameterTypes().size();
        IntStream.rangeClosed(1, body.sequenceDraws().size()).forEach(i -> arguments.add("$" + (parameterCount + i)));
        if (body.readsClock()) {
            arguments.add("COALESCE($" + (parameterCount + body.sequenceDraws().size() + 1) + ", pg_catalog.now())");
        }
        this.sequenceDraw = new Step.OnCoordinator(
                new SqlTemplate(List.of(new SqlTemplate.Text("SELECT " + String.join(", ", body.sequenceDraws())))),
                true,
                false);
        this.argumentList = "(" + String.join(", ", arguments) + ")";
    }

    static Optional<DelegatedCall> analyze(String sql, int[] parameterTypes, RoutineContext context) {
        StatementOutline outline = new StatementOutline(context.tokenize(sql));
        List<CallSite> sites = outline.findCalls(context.getRoutines()::isInterpretedName);
        StatementDescription description =
                context.tryDescribe(sql, parameterTypes).orElse(null);
        ResolvedCall call = description == null || sites.size() != 1
                ? null
                : new CallResolver(outline, description.parameterOids(), context)
                        .resolve(sites.getFirst())
                        .orElse(null);
        if (description == null || call == null || !isDelegable(call, context)) {
            return Optional.empty();
        }
        Routine routine = call.routine();
        return LocalityAnalyzer.runInSearchPath(
                        routine,
                        context,
                        () -> new LocalityAnalyzer(routine, context.getPlanContext()::relation, null, context)
                                .analyze(context.getRoutines().isDeclaredDistributed(routine.oid())))
                .filter(body -> body.sequenceDraws().isEmpty() || !routine.strict())
                .flatMap(body -> KeyArguments.find(body, call, outline, description, context.getTypes())
                        .map(keys -> new DelegatedCall(
                                call,
                                body,
                                keys,
                                description,
                                outline,
                                context.getCatalog().epoch())));
    }

    private static boolean isDelegable(ResolvedCall call, RoutineContext context) {
        Routine routine = call.routine();
        boolean hasPlainTypes = Stream.concat(
                        routine.parameters().stream().map(Routine.Parameter::type), Stream.of(routine.resultType()))
                .allMatch(oid -> TypeCatalog.isBuiltIn(oid)
                        && !context.getTypes().getType(oid).sql().matches("any.*|reg.*|refcursor.*"));
        boolean hasConstantDefaults = routine.findParameters(Routine.Parameter::isInput).stream()
                .filter(index -> call.argumentIndexes().get(index).isEmpty())
                .map(index -> routine.parameters().get(index).defaultSql())
                .allMatch(context.getCatalog().getFunctions()::isSafeDefault);
        return routine.executable()
                && hasPlainTypes
                && hasConstantDefaults
                && !(call.resultType().isRecord() && call.resultType().fields() == null)
                && context.getRoutines().getSummary(routine.oid()).reachesShards()
                && (!routine.securityDefiner()
                        || routine.owner().equals(context.getPlanContext().role()));
    }

    /** Returns the command tag, or nothing if nothing has run: the keys are in several groups, a name is shadowed, or the copy cannot be installed now. */
    Optional<String> tryExecute(List<ParameterValue> values, StatementInvocation invocation, Execution execution) {
        ShardGroup group = keyArguments
                .findGroup(values, execution.statement().getCharset())
                .orElse(null);
        String sql = group == null || isShadowed(execution) ? null : findOrInstall(group, execution);
        if (group == null || sql == null) {
            return Optional.empty();
        }
        RowSink sink = invocation.openResult(
                new StatementDescription(List.of(), description.fields(), description.returnsRows()));
        List<ParameterValue> parameters = new ArrayList<>();
        for (ParameterValue value : values) {
            parameters.add(value.withType(description.parameterTypes().get(parameters.size())));
        }
        if (!body.sequenceDraws().isEmpty()) {
            List<Row> drawn = new ArrayList<>(1);

            try (StepExecutor steps = new StepExecutor(execution, List.of())) {
                steps.run(
                        sequenceDraw,
                        FormatCodes.TEXT,
                        DataRows.collect(drawn, execution.statement().getCharset()));
            }
            drawn.getFirst()
                    .values()
                    .forEach(text -> parameters.add(ParameterValue.text(
                            DataType.INT8.oid(), text, execution.statement().getCharset())));
        }
        if (body.readsClock()) {
            // A transaction that runs on the worker alone has that worker's time.
            parameters.add(ParameterValue.text(
                    TIMESTAMPTZ_OID,
                    execution.statement().isWholeTransaction()
                            ? null
                            : execution.statement().getTransactionTime(),
                    execution.statement().getCharset()));
        }
        if (routine.isVolatile()) {
            execution.transaction().snapshots().setInherited(null);
        }
        boolean returnsRows = description.returnsRows();
        Task task = new Task(
                group.node(),
                sql,
                parameters,
                returnsRows ? invocation.getResultFormats() : FormatCodes.TEXT,
                returnsRows ? sink : RowSink.DISCARD);
        try {
            String commandTag =
                    execution.tasks().runAlone(task.inGroup(group), body.writes() ? AccessMode.WRITE : AccessMode.READ);
            return Optional.of(routine.procedure() ? "CALL" : commandTag);
        } catch (ShoalException e) {
            throw restate(e, group);
        }
    }

    /** Whether a temporary table of the session hides a relation that another session has resolved for the body. */
    private boolean isShadowed(Execution execution) {
        if (!execution.transaction().participants().isPinned()) {
            return false;
        }
        List<String> unqualifiedNames = body.relationNames().keySet().stream()
                .filter(name -> name.size() == 1)
                .map(List::getFirst)
                .toList();
        return execution
                .statement()
                .planContext()
                .coordinator()
                .queryRow(HAS_TEMPORARY_RELATION, unqualifiedNames)
                .bool(0);
    }

    private ShoalException restate(ShoalException error, ShardGroup group) {
        String where = error.field(ShoalException.WHERE);
        if (where == null && error.is(SqlState.UNDEFINED_FUNCTION)) {
            sqlByGroup.remove(group.id());
            return WorkerErrors.staleCatalog();
        }
        return where == null
                ? error
                : error.with(
                        ShoalException.WHERE,
                        COPY_NAME
                                .matcher(SHARD_SCHEMA.matcher(where).replaceAll(""))
                                .replaceAll(Matcher.quoteReplacement(routine.signature())));
    }

    /** A copy is created in a transaction of its own, so the session's must not have reached the worker yet. */
    private @Nullable String findOrInstall(ShardGroup group, Execution execution) {
        String known = sqlByGroup.get(group.id());
        if (known != null
                || execution.transaction().mode().readOnly()
                || execution.transaction().isOpen(group.node())
                || execution.transaction().mode().keepsSnapshot()) {
            return known;
        }
        List<String> names = new ArrayList<>();
        List<String> modes = new ArrayList<>();
        List<Integer> types = new ArrayList<>();
        for (Routine.Parameter parameter : routine.parameters()) {
            names.add(parameter.name());
            modes.add(!parameter.isOutput() ? "IN" : parameter.isInput() ? "INOUT" : "OUT");
            types.add(parameter.type());
        }
        for (int i = 1; i <= body.sequenceDraws().size() + (body.readsClock() ? 1 : 0); i++) {
            boolean isSequence = i <= body.sequenceDraws().size();
            names.add(isSequence ? LocalBody.SEQUENCE_PARAMETER + i : LocalBody.CLOCK_PARAMETER);
            modes.add("IN");
            types.add(isSequence ? DataType.INT8.oid() : TIMESTAMPTZ_OID);
        }
        String function;
        try {
            function = execution
                    .statement()
                    .planContext()
                    .worker(group.node())
                    .queryRow(
                            INSTALL,
                            names,
                            modes,
                            types,
                            resultType,
                            routine.returnsSet(),
                            routine.language(),
                            routine.isVolatile(),
                            routine.strict(),
                            body.render(table -> table.shardName(group)),
                            routine.settings().get(Routine.SEARCH_PATH))
                    .text(0);
        } catch (ShoalException e) {
            // Another session is installing or removing the same function.
            if (e.is(SqlState.UNIQUE_VIOLATION)
                    || e.is(SqlState.DUPLICATE_FUNCTION)
                    || e.is(SqlState.LOCK_NOT_AVAILABLE)
                    || e.is(SqlState.INTERNAL_ERROR)) {
                return null;
            }
            throw e;
        }
        // The second branch returns no row. Its filter runs after the call, which has then locked the shards.
        String call = (expandsFields ? "SELECT * FROM " : "SELECT ") + function + argumentList;
        String sql = call + " UNION ALL " + call + " WHERE (SELECT shoal.is_stale(pg_catalog.concat('shoal_epoch_"
                + epoch + "')::pg_catalog.regnamespace))";
        sqlByGroup.put(group.id(), sql);
        return sql;
    }
}
