package dev.shoal.router.routine.query;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.router.executor.nested.NestedResult;
import dev.shoal.router.executor.nested.NestedStatementRunner;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.routine.call.ResolvedCall;
import dev.shoal.router.routine.call.StatementOutline;
import dev.shoal.router.routine.call.TokenRange;
import dev.shoal.router.routine.interpreter.ErrorConditions;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.ParameterList;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.TextFormat;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.dml.WriteStatement;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.parser.WriteParser;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Executes a statement with calls in any position. Each call becomes a lookup among the results known so far. A lookup that finds
 * none reports its arguments; the attempt is then rolled back, those calls are run, and the statement is attempted again. So
 * PostgreSQL decides which calls are made, and no routine runs twice.
 */
final class CallReplayer {
    private static final String MISSING_RESULT = "SHR01";
    private static final SqlState FAILED_CALL = new SqlState("SHR02");
    private static final int MAX_ATTEMPTS = 10_000;
    private static final long MAX_RESULT_CHARACTERS =
            Math.min(64 << 20, Runtime.getRuntime().maxMemory() / 64);

    private final CallExecution execution;
    private final CallingStatement statement;
    private final StatementOutline outline;
    private final RoutineContext context;
    private final CallRewriter rewriter;
    private final List<ResolvedCall> orderedCalls;

    /** The members of a JSON object, from the key of each call to its results, or to null if it failed. */
    private final StringBuilder results = new StringBuilder();

    private final Map<String, ShoalException> failures = new HashMap<>();
    private final Set<String> missingKeys = new LinkedHashSet<>();
    private final List<Map<Character, String>> notices = new ArrayList<>();
    private long missingCharacters;
    private int orderedCallCount;

    CallReplayer(CallExecution execution) {
        this.execution = execution;
        this.statement = execution.statement();
        this.outline = execution.getOutline();
        this.context = execution.context();
        this.rewriter = new CallRewriter(outline);
        this.orderedCalls = statement.getOrderedCalls();
    }

    /** Whether the error of a call that may be unneeded can wait until the statement asks for its result. */
    static boolean canDefer(ShoalException error) {
        return ErrorConditions.isCatchable(error)
                && !error.isInClassOf(SqlState.QUERY_CANCELED)
                && !error.isInClassOf(SqlState.TRANSACTION_ROLLBACK)
                && !error.is(SqlState.STATEMENT_TOO_COMPLEX);
    }

    String execute() {
        ShoalException refusal = ReplayRestrictions.findRefusal(statement, rewriter, context.getCatalog());
        if (refusal != null) {
            if (statement.calls().stream()
                    .anyMatch(call -> statement.getSummary(call).reachesShards())) {
                throw refusal;
            }
            // Dynamic SQL may well use no distributed table. If it does, the shell table's guard refuses it.
            return execution.invocation().executeDefault();
        }
        RowSink sink = execution.openResult();
        try (ParameterList parameters = execution.createParameterList()) {
            if (!orderedCalls.isEmpty()) {
                // Each attempt must read the same rows in the same order, on the coordinator, which numbers the calls.
                CatalogSnapshot catalog = context.getCatalog();
                new RelationFreezer(execution, rewriter)
                        .freeze(
                                name -> {
                                    String relation = outline.getNames(name).getLast();
                                    return catalog.mentionsDistributed(relation)
                                            || (statement.mayChange(relation, catalog) && !relation.startsWith("pg_"));
                                },
                                parameters);
            }
            replaceCalls("$" + (parameters.getParameters().size() + 1));
            findProbeQuery()
                    .ifPresent(probe ->
                            runToCompletion(probe, parameters, FormatCodes.TEXT).close());
            try (NestedResult result = runToCompletion(
                    rewriter.render(), parameters, execution.invocation().getResultFormats())) {
                notices.forEach(context.getRunner()::sendNotice);
                result.readAllRows(sink);
                return result.getCommandTag();
            }
        }
    }

    /** Calls with the same text share a number, so that GROUP BY still finds its expression in the select list. */
    private void replaceCalls(String resultsParameter) {
        List<String> texts = statement.calls().stream()
                .map(call -> statement.getText(call.site().range()))
                .toList();
        for (int i = texts.size() - 1; i >= 0; i--) {
            ResolvedCall call = statement.calls().get(i);
            int number = i;
            int firstEqual = IntStream.rangeClosed(0, i)
                    .filter(other -> texts.get(other).equals(texts.get(number))
                            && isInterchangeable(statement.calls().get(other), call))
                    .findFirst()
                    .orElseThrow();
            String function = statement.isOrdered(call) ? "shoal.get_next_call_result" : "shoal.get_call_result";
            String key = "pg_catalog.concat('" + firstEqual + ":', ROW("
                    + String.join(", ", call.renderInputs(rewriter::render)) + "))";
            rewriter.replaceWithResults(call, function + "(" + resultsParameter + ", " + key + ")");
        }
    }

    private boolean isInterchangeable(ResolvedCall first, ResolvedCall second) {
        return first.equals(second)
                || (first.routine().oid() == second.routine().oid()
                        && first.parameterTypes().equals(second.parameterTypes())
                        && !outline.startsFromItem(first.site().range().start())
                        && !outline.startsFromItem(second.site().range().start()));
    }

    /** Returns a query that makes the same calls, for a cursor, which is evaluated later, and for a write, which fires triggers. */
    private Optional<String> findProbeQuery() {
        Statement text = statement.getStatement();
        if (outline.is(0, "declare")) {
            return Optional.of(rewriter.render(new TokenRange(outline.findOutermost("for") + 1, outline.size())));
        }
        if (statement.findWrittenNames().size() != 1
                || !(WriteParser.parseWriteOrQuery(text) instanceof WriteStatement write)
                || !(write.body() instanceof WriteStatement.Searched searched)
                || searched.currentOf() != null) {
            return Optional.empty();
        }
        String outputs = write.getAssignments().stream()
                .map(assignment -> assignment.value().span())
                .filter(span -> statement.calls().stream()
                        .anyMatch(call -> span.contains(call.site().range().toSpan(text))))
                .map(rewriter::render)
                .collect(Collectors.joining(", "));
        String from = Stream.concat(Stream.of(write.target()), searched.from().stream())
                .map(item -> rewriter.render(item.span()))
                .collect(Collectors.joining(", "));
        String probe = (write.with() == null ? "" : rewriter.render(write.with().span())) + " SELECT " + outputs
                + " FROM " + from
                + (searched.where() == null
                        ? ""
                        : " WHERE " + rewriter.render(searched.where().span()));
        int[] types = Arrays.copyOf(
                execution.getParameterTypes(), execution.parameters().size() + 1);
        return context.tryDescribe(probe, types).map(description -> probe);
    }

    private NestedResult runToCompletion(String sql, ParameterList parameters, short[] formats) {
        for (int attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
            NestedResult result = attempt(sql, parameters, formats);
            if (result != null) {
                return result;
            }
            missingKeys.forEach(this::runCall);
        }
        throw ShoalException.refuse(
                "the calls of " + statement.calls().getFirst().routine().signature()
                        + " depend on each other more than " + MAX_ATTEMPTS + " times",
                "Call the routine in the outermost select list, or in a loop.");
    }

    /** Returns null if results were missing. */
    private @Nullable NestedResult attempt(String sql, ParameterList parameters, short[] formats) {
        missingKeys.clear();
        missingCharacters = 0;
        notices.clear();
        List<ParameterValue> values = new ArrayList<>(parameters.getParameters());
        String json = "{\"attempt\": \"" + UUID.randomUUID() + '"' + results + "}";
        values.add(ParameterValue.text(DataType.JSONB_OID, json, context.getCharset()));
        NestedStatementRunner runner = context.getRunner();
        try {
            return runner.runInSubtransaction(() -> runner.runWithNoticeFilter(this::collectNotice, () -> {
                NestedResult result = context.execute(sql, values, formats);
                if (!missingKeys.isEmpty()) {
                    result.close();
                    throw ShoalException.of(FAILED_CALL, "the attempt is rolled back");
                }
                return result;
            }));
        } catch (ShoalException e) {
            if (!missingKeys.isEmpty() && canDefer(e)) {
                return null;
            }
            notices.forEach(runner::sendNotice);
            throw e.is(FAILED_CALL) ? failures.getOrDefault(e.message(), e) : e;
        }
    }

    private Optional<Map<Character, String>> collectNotice(Map<Character, String> fields) {
        if (!MISSING_RESULT.equals(fields.get(ShoalException.SQL_STATE))) {
            notices.add(fields);
            return Optional.empty();
        }
        String key = Objects.requireNonNull(fields.get(ShoalException.MESSAGE));
        if ((missingKeys.isEmpty() || isIndependent(key, missingKeys.iterator().next()))
                && missingCharacters <= MAX_RESULT_CHARACTERS
                && missingKeys.add(key)) {
            missingCharacters += key.length();
        }
        return Optional.empty();
    }

    /** After the first missing result the attempt goes on with NULL, so a later call may be one that is never really made. */
    private boolean isIndependent(String key, String firstKey) {
        ResolvedCall call = getCall(key);
        if (!call.equals(getCall(firstKey))) {
            return false;
        }
        boolean mayAffectLaterCalls = outline.findOutermost("limit", "fetch") >= 0
                || outline.getQueryDepth(call.site().range().start()) > 0;
        return statement.isOrdered(call)
                ? statement.calls().size() == 1 && !mayAffectLaterCalls
                : !statement.mayBeRecursive(call) || !mayAffectLaterCalls;
    }

    /** A key is {@code [sequence number#]call number:(arguments)}. */
    private ResolvedCall getCall(String key) {
        String prefix = key.substring(0, key.indexOf(':'));
        return statement.calls().get(Integer.parseInt(prefix.substring(prefix.indexOf('#') + 1)));
    }

    private void runCall(String key) {
        ResolvedCall call = getCall(key);
        List<Value> arguments = new ArrayList<>();
        List<@Nullable String> texts = TextFormat.parseRow(key.substring(key.indexOf(':') + 1));
        call.getInputTypes().forEach(type -> arguments.add(new Value(type, texts.get(arguments.size()))));
        List<@Nullable String> elements = new ArrayList<>();
        AtomicLong size = new AtomicLong(results.length() + key.length());
        Supplier<String> action = () -> {
            execution.invoke(call, arguments, rewriter.createEncoder(call, element -> {
                checkSize(size.addAndGet(element == null ? 1 : element.length() + 1), call);
                elements.add(element);
            }));
            return quoteJson(TextFormat.formatArray(elements));
        };
        String result;
        if (!statement.isOrdered(call)) {
            result = runDeferringError(key, action);
        } else if (key.startsWith(++orderedCallCount + "#")) {
            result = action.get();
        } else {
            throw ShoalException.refuse(
                    "the order in which the statement calls " + call.routine().signature() + " is not deterministic",
                    "Call the routine in the outermost select list, or in a loop.");
        }
        results.append(", ").append(quoteJson(key)).append(": ").append(result);
        checkSize(results.length(), call);
    }

    private String runDeferringError(String key, Supplier<String> action) {
        try {
            return context.getRunner().runInSubtransaction(action);
        } catch (ShoalException e) {
            if (!canDefer(e)) {
                throw e;
            }
            failures.put(key, e);
            return "null";
        }
    }

    private static void checkSize(long characterCount, ResolvedCall call) {
        if (characterCount > MAX_RESULT_CHARACTERS) {
            throw ShoalException.of(
                            SqlState.PROGRAM_LIMIT_EXCEEDED,
                            "the results of the calls of " + call.routine().signature() + " exceed "
                                    + MAX_RESULT_CHARACTERS + " characters")
                    .with(
                            ShoalException.HINT,
                            "Call the routine in the outermost select list, where results are not retained.");
        }
    }

    private static String quoteJson(String text) {
        StringBuilder quoted = new StringBuilder("\"");
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (c < ' ' || c == '"' || c == '\\') {
                quoted.append(String.format(Locale.ROOT, "\\u%04x", (int) c));
            } else {
                quoted.append(c);
            }
        }
        return quoted.append('"').toString();
    }
}
