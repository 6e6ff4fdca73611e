package dev.shoal.router.routine.query;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.shoal.catalog.function.FunctionProperties;
import dev.shoal.router.executor.nested.NestedResult;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.routine.call.ResolvedCall;
import dev.shoal.router.routine.call.StatementOutline;
import dev.shoal.router.routine.call.TokenRange;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.parser.UnsupportedSyntaxException;
import dev.shoal.sql.parser.WriteParser;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Executes a statement whose calls are in its outermost select list or RETURNING list. It runs once with the calls' arguments in
 * place of the calls, and then the items with calls are evaluated for each spooled row, in order.
 */
final class OutputListPipeline {
    private static final String PLACEHOLDER = "shoal_item_";
    private static final int MAX_CACHED_BYTES = 4 << 20;

    private final CallExecution execution;
    private final CallingStatement statement;
    private final StatementOutline outline;
    private final RoutineContext context;
    private final List<ResolvedCall> calls;
    private final boolean isOrdered;

    /**
     * @param rowQuery computes the items from the statement's parameters, followed by a row's arguments
     * @param itemColumns the index of each item among the output columns
     */
    private record Stages(String firstQuery, String rowQuery, List<Integer> argumentTypes, List<Integer> itemColumns) {}

    OutputListPipeline(CallExecution execution) {
        this.execution = execution;
        this.statement = execution.statement();
        this.outline = execution.getOutline();
        this.context = execution.context();
        this.isOrdered = !statement.getOrderedCalls().isEmpty();
        this.calls = isOrdered
                ? statement.getOrderedCalls()
                : statement.calls().stream()
                        .filter(call -> outline.getClause(call.site().range().start()) == StatementOutline.Clause.OUTPUT
                                && outline.getQueryDepth(call.site().range().start()) == 0)
                        .toList();
    }

    Optional<String> tryExecute(short[] formats, Supplier<RowSink> sink) {
        int returning = outline.findOutermost("returning");
        int keyword = returning >= 0 ? returning : outline.findOutermost("select");
        if (keyword < 0 || calls.isEmpty() || !preservesRows(keyword)) {
            return Optional.empty();
        }
        List<TokenRange> allItems = outline.getOutputItems(keyword);
        List<TokenRange> items = allItems.stream()
                .filter(item -> calls.stream()
                        .anyMatch(call -> item.contains(call.site().range().start())))
                .toList();
        boolean coversCalls = calls.stream().allMatch(call -> {
            TokenRange range = call.site().range();
            return items.stream().anyMatch(item -> item.contains(range.start()))
                    && outline.getQueryDepth(range.start()) == 0
                    && statement.isUnconditional(range)
                    && !statement.isExpanded(call);
        });
        return coversCalls
                ? split(allItems, items).map(stages -> execute(stages, formats, sink.get()))
                : Optional.empty();
    }

    /** Whether each row of the first stage is an output row, whose calls are all evaluated. */
    private boolean preservesRows(int keyword) {
        if (outline.is(keyword, "returning")) {
            // A function that is not volatile must not see the statement's own writes.
            return calls.stream()
                    .allMatch(call -> call.routine().isVolatile()
                            || statement.findWrittenNames().stream().noneMatch(statement.getSummary(call)::mayRead));
        }
        boolean returnsSet = calls.stream().anyMatch(call -> call.routine().returnsSet());
        boolean hasRowSource = outline.findOutermost("from") >= 0
                || IntStream.range(0, outline.size()).anyMatch(i -> outline.getQueryDepth(i) > 0)
                || statement.callsFunction(
                        new TokenRange(0, outline.size()), context.getCatalog(), FunctionProperties::returnsSet);
        return (outline.is(0, "select") || outline.is(0, "with"))
                && hasRowSource
                && !outline.is(keyword + 1, "distinct")
                && outline.findOutermost("union", "intersect", "except", "into") < 0
                && statement.findWrittenNames().isEmpty()
                && !(isOrdered && outline.findOutermost("offset") >= 0)
                && !(returnsSet
                        && (outline.findOutermost("limit", "offset", "fetch") >= 0
                                || statement.callsFunction(
                                        new TokenRange(0, outline.size()),
                                        context.getCatalog(),
                                        FunctionProperties::returnsSet)));
    }

    private Optional<Stages> split(List<TokenRange> allItems, List<TokenRange> items) {
        CallRewriter first = new CallRewriter(outline);
        CallRewriter perRow = new CallRewriter(outline);
        List<TokenRange> arguments = findStagedExpressions(items);
        for (TokenRange item : items) {
            boolean hasUnstagedPart = item.indexes()
                    .filter(i -> arguments.stream().noneMatch(argument -> argument.contains(i)))
                    .anyMatch(i -> outline.getQueryDepth(i) > 0
                            || statement.callsFunction(
                                    new TokenRange(i, i + 1), context.getCatalog(), CallingStatement::usesOtherRows));
            if (hasUnstagedPart) {
                return Optional.empty();
            }
            first.replace(item, "NULL AS " + PLACEHOLDER + items.indexOf(item));
        }
        StringBuilder stagedArguments = new StringBuilder();
        for (TokenRange argument : arguments) {
            int number = execution.parameters().size() + arguments.indexOf(argument) + 1;
            perRow.replace(argument, "$" + number + renderCollation(argument));
            stagedArguments
                    .append(", ")
                    .append(statement.getText(argument))
                    .append(" AS shoal_argument_")
                    .append(number);
        }
        first.insertAfter(allItems.getLast().end() - 1, stagedArguments.toString());
        String firstQuery = first.render();
        String rowQuery = items.stream().map(perRow::render).collect(Collectors.joining(", ", "SELECT ", ""));
        return context.tryDescribe(firstQuery, execution.getParameterTypes())
                .map(description -> createStages(firstQuery, rowQuery, description, items.size()))
                .filter(stages -> stages.argumentTypes.size() == arguments.size() && isValid(stages));
    }

    /** A parameter has the default collation, so one that replaces a whole string argument is given that of the call. */
    private String renderCollation(TokenRange staged) {
        for (ResolvedCall call : calls) {
            for (int i = 0;
                    call.collation() != null && i < call.parameterTypes().size();
                    i++) {
                if (call.parameterTypes().get(i).isCollatable()
                        && call.findArgument(i).filter(staged::equals).isPresent()) {
                    return " COLLATE " + call.collation();
                }
            }
        }
        return "";
    }

    /** Returns the largest expressions in the items that have no call and are not constants. */
    private List<TokenRange> findStagedExpressions(List<TokenRange> items) {
        Statement text = outline.getStatement();
        List<TokenRange> candidates = new ArrayList<>();
        calls.forEach(call -> call.site().arguments().forEach(argument -> candidates.add(argument.value())));
        try {
            for (Expression expression : WriteParser.parseWriteOrQuery(text).findAll(Expression.class)) {
                items.stream()
                        .filter(item -> item.toSpan(text).contains(expression.span()))
                        .forEach(item -> {
                            int[] indexes = item.indexes()
                                    .filter(i -> expression.span().contains(Span.of(outline.getToken(i))))
                                    .toArray();
                            candidates.add(new TokenRange(indexes[0], indexes[indexes.length - 1] + 1));
                        });
            }
        } catch (UnsupportedSyntaxException e) {
            // The arguments alone are staged, which suffices unless a column is used beside a call.
        }
        List<TokenRange> staged = new ArrayList<>();
        candidates.sort(
                Comparator.comparingInt(TokenRange::start).thenComparing(TokenRange::end, Comparator.reverseOrder()));
        for (TokenRange range : candidates) {
            if ((staged.isEmpty() || range.start() >= staged.getLast().end())
                    && calls.stream()
                            .noneMatch(
                                    call -> range.contains(call.site().range().start()))
                    && !outline.isAny(range.start() + 1, Set.of("=>", ":="))
                    && !outline.is(range.start(), "variadic")
                    && range.indexes().anyMatch(i -> outline.getToken(i).isName() && !outline.is(i, "null"))) {
                staged.add(range);
            }
        }
        return staged;
    }

    private Stages createStages(String firstQuery, String rowQuery, StatementDescription first, int itemCount) {
        List<String> names =
                first.fields().stream().map(StatementDescription.Field::name).toList();
        List<Integer> argumentTypes = first.fields().stream()
                .skip(statement.description().fields().size())
                .map(StatementDescription.Field::type)
                .toList();
        return new Stages(
                firstQuery,
                rowQuery,
                argumentTypes,
                IntStream.range(0, itemCount)
                        .mapToObj(i -> names.indexOf(PLACEHOLDER + i))
                        .toList());
    }

    /** Whether the items need no other column, and ORDER BY and GROUP BY need no item. */
    private boolean isValid(Stages stages) {
        for (int column : stages.itemColumns) {
            Set<String> keys =
                    Set.of(statement.description().fields().get(column).name(), Integer.toString(column + 1));
            if (IntStream.range(0, outline.size())
                    .anyMatch(i -> outline.getClause(i) == StatementOutline.Clause.KEYS
                            && keys.contains(outline.getToken(i).value())
                            && !outline.is(i - 1, "."))) {
                return false;
            }
        }
        int[] types = IntStream.concat(
                        Arrays.stream(execution.getParameterTypes()),
                        stages.argumentTypes.stream().mapToInt(Integer::intValue))
                .toArray();
        return !stages.argumentTypes.contains(DataType.RECORD.oid())
                && context.tryDescribe(stages.rowQuery, types).isPresent();
    }

    private String execute(Stages stages, short[] requested, RowSink sink) {
        int columnCount = statement.description().fields().size();
        short[] firstFormats = new short[columnCount + stages.argumentTypes.size()];
        short[] itemFormats = new short[stages.itemColumns.size()];
        for (int column = 0; column < columnCount; column++) {
            firstFormats[column] = (short) (FormatCodes.isBinary(requested, column) ? 1 : 0);
        }
        for (int i = 0; i < itemFormats.length; i++) {
            itemFormats[i] = firstFormats[stages.itemColumns.get(i)];
        }
        boolean isRepeatable = !isOrdered
                && calls.stream().noneMatch(call -> call.routine().returnsSet())
                && statement
                        .findVolatileFunctions(new TokenRange(0, outline.size()), context.getCatalog())
                        .isEmpty();
        Cache<List<Optional<ByteBuffer>>, List<byte @Nullable []>> itemsByArguments = Caffeine.newBuilder()
                .maximumWeight(isRepeatable ? MAX_CACHED_BYTES : 0)
                .<List<Optional<ByteBuffer>>, List<byte @Nullable []>>weigher(OutputListPipeline::estimateSize)
                .executor(Runnable::run)
                .build();
        long rowCount = 0;
        try (NestedResult rows = context.execute(stages.firstQuery, execution.parameters(), firstFormats)) {
            for (List<byte @Nullable []> row = readFields(rows); row != null; row = readFields(rows)) {
                List<byte @Nullable []> arguments = row.subList(columnCount, row.size());
                List<byte @Nullable []> output = new ArrayList<>(row.subList(0, columnCount));
                List<Optional<ByteBuffer>> key = arguments.stream()
                        .map(argument -> Optional.ofNullable(argument).map(ByteBuffer::wrap))
                        .toList();
                List<byte @Nullable []> cached = isRepeatable ? itemsByArguments.getIfPresent(key) : null;
                if (cached != null) {
                    sendRow(stages, output, cached, sink);
                    rowCount++;
                    continue;
                }
                try (NestedResult results =
                        context.execute(stages.rowQuery, createParameters(stages, arguments), itemFormats)) {
                    for (List<byte @Nullable []> items = readFields(results);
                            items != null;
                            items = readFields(results)) {
                        itemsByArguments.put(key, items);
                        sendRow(stages, output, items, sink);
                        rowCount++;
                    }
                }
            }
            return outline.findOutermost("returning") >= 0 ? rows.getCommandTag() : "SELECT " + rowCount;
        }
    }

    private static int estimateSize(List<Optional<ByteBuffer>> key, List<byte @Nullable []> items) {
        int overhead = 100 * (key.size() + items.size());
        return overhead
                + key.stream()
                        .flatMap(Optional::stream)
                        .mapToInt(ByteBuffer::remaining)
                        .sum()
                + items.stream()
                        .filter(Objects::nonNull)
                        .mapToInt(item -> item.length)
                        .sum();
    }

    private List<ParameterValue> createParameters(Stages stages, List<byte @Nullable []> arguments) {
        List<ParameterValue> parameters = new ArrayList<>(execution.parameters());
        for (int i = 0; i < arguments.size(); i++) {
            parameters.add(ParameterValue.of(stages.argumentTypes.get(i), false, arguments.get(i)));
        }
        return parameters;
    }

    private static void sendRow(
            Stages stages, List<byte @Nullable []> output, List<byte @Nullable []> items, RowSink sink) {
        for (int i = 0; i < items.size(); i++) {
            output.set(stages.itemColumns.get(i), items.get(i));
        }
        RoutineContext.sendFields(output, sink);
    }

    private static @Nullable List<byte @Nullable []> readFields(NestedResult rows) {
        List<byte @Nullable []> fields = new ArrayList<>();
        boolean found = rows.readRow((bytes, offset, length) -> {
            for (int position = offset + Short.BYTES; position < offset + length; ) {
                int size = Bytes.int32(bytes, position);
                position += Integer.BYTES;
                fields.add(size < 0 ? null : Arrays.copyOfRange(bytes, position, position + size));
                position += Math.max(size, 0);
            }
        });
        return found ? fields : null;
    }
}
