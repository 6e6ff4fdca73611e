package dev.shoal.router.routine.trigger;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.constraint.CapturedChanges;
import dev.shoal.router.executor.constraint.ChangeEntry;
import dev.shoal.router.executor.nested.NestedStatementRunner;
import dev.shoal.router.protocol.Encodings;
import dev.shoal.router.protocol.SpillBuffer;
import dev.shoal.router.routine.catalog.RoutineSummary;
import dev.shoal.router.routine.interpreter.TransitionTables;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.TextArrayBuffer;
import dev.shoal.router.routine.runtime.TextFormat;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The trigger events of one statement, spooled until it has written all its rows. */
public final class TriggerQueue implements AutoCloseable {
    private static final String CONSUMER = "t:";

    /** Up to this size, the row events of one drain are sorted in memory. */
    private static final int MAX_SORTED_BYTES = 4 << 20;

    private final SpillBuffer rowEvents = new SpillBuffer();
    private final List<Runnable> postponedChecks = new ArrayList<>();
    private final Set<TriggerEvent> statementEvents = new LinkedHashSet<>();
    private final Set<TriggerEvent> firedStatementEvents = new HashSet<>();
    private final Set<TriggerEvent.TriggerKey> ignoredRowTriggers = new HashSet<>();
    private final Map<TransitionKey, TextArrayBuffer> transitionRows = new HashMap<>();
    private final Set<String> ownRowPayloads = new HashSet<>();
    private boolean awaitsRowEvents;

    /** @param side {@code O} for the old rows, {@code N} for the new ones */
    private record TransitionKey(TriggerEvent.TriggerKey trigger, char side) {}

    TriggerQueue() {}

    /**
     * Fires the triggers of the changes that {@code drain} passes on, or leaves them to the enclosing statement's queue. Returns
     * whether any was fired.
     */
    public static boolean process(Supplier<Execution> executions, Consumer<Consumer<CapturedChanges>> drain) {
        NestedStatementRunner runner = executions.get().statement().getNestedStatementRunner();
        return RoutineContext.run(runner, executions, context -> {
            if (context.getStack().getTriggerCollector() instanceof TriggerQueue enclosing) {
                drain.accept(changes -> enclosing.addAll(changes, context));
                return false;
            }
            try (TriggerQueue queue = new TriggerQueue()) {
                drain.accept(changes -> queue.addAll(changes, context));
                return queue.fireAll(context);
            }
        });
    }

    /** Returns false, or has {@code check} run once the write of which the running statement is a part has written all its rows. */
    public static boolean postponeCheck(Supplier<Execution> executions, Consumer<Execution> check) {
        NestedStatementRunner runner = executions.get().statement().getNestedStatementRunner();
        return RoutineContext.run(
                runner,
                executions,
                context -> context.getStack().getTriggerCollector() instanceof TriggerQueue enclosing
                        && enclosing.postponedChecks.add(() -> check.accept(executions.get())));
    }

    /** Records that the router has itself fired a BEFORE statement trigger. */
    void markFired(TriggerEvent event) {
        firedStatementEvents.add(event);
    }

    /** Drops the events of a row trigger that come from the statement itself, as opposed to the actions of foreign keys. */
    void ignoreRowTrigger(TargetRelation relation, Trigger trigger) {
        ignoredRowTriggers.add(TriggerEvent.TriggerKey.of(relation, trigger));
    }

    /** Precedes the statement for one row. Its own events come with the next drain, and those of foreign keys' actions with later ones. */
    void beginRow() {
        awaitsRowEvents = true;
        ownRowPayloads.clear();
    }

    void addStatementEvent(TriggerEvent event) {
        statementEvents.add(event);
    }

    private void addAll(CapturedChanges changes, RoutineContext context) {
        boolean isFirstDrain = awaitsRowEvents;
        awaitsRowEvents = false;
        if (changes.getConsumers(CONSUMER).isEmpty()) {
            return;
        }
        Charset serverCharset = Encodings.charset(context.getCatalog().serverEncoding());
        changes.forEachBatch(CONSUMER, 'E', batch -> {
            List<Map.Entry<TriggerEvent, String>> rows = new ArrayList<>();
            for (ChangeEntry entry : batch) {
                String payload = new String(entry.payload(), serverCharset);
                TriggerEvent event = TriggerEvent.parse(payload);
                // The hash is the companion's pg_trigger_depth(), which is higher for a BEFORE trigger under a cascade.
                if (isFirstDrain && entry.hash() == 1) {
                    ownRowPayloads.add(payload);
                }
                boolean isDirect = entry.hash() == 1 && ownRowPayloads.contains(payload);
                if (!event.rowLevel()) {
                    statementEvents.add(event);
                } else if (!isDirect || !ignoredRowTriggers.contains(event.trigger())) {
                    rows.add(Map.entry(event, payload));
                }
            }
            sortByPrimaryKey(rows, context);
            for (Map.Entry<TriggerEvent, String> row : rows) {
                byte[] payload = row.getValue().getBytes(StandardCharsets.UTF_8);
                rowEvents.writeRow(payload, 0, payload.length);
            }
        });
        for (char side : new char[] {'O', 'N'}) {
            changes.forEachBatch(
                    CONSUMER,
                    side,
                    batch -> batch.forEach(entry -> {
                        List<@Nullable String> fields =
                                TextFormat.parseArray(new String(entry.payload(), serverCharset), ',', 0);
                        getTransitionRows(TriggerEvent.TriggerKey.of(fields), side, context)
                                .add(fields.getLast());
                    }));
        }
    }

    /** Workers report in no fixed order. Key order makes runs repeatable, and concurrent statements less likely to deadlock. */
    private static void sortByPrimaryKey(List<Map.Entry<TriggerEvent, String>> rows, RoutineContext context) {
        if (rows.size() < 2) {
            return;
        }
        TriggerEvent first = rows.getFirst().getKey();
        TargetRelation table = TargetRelation.load(
                List.of(first.trigger().schema(), first.trigger().table()), context);
        boolean isSortable = context.getCatalog().relation(table.oid()).orElse(null) instanceof DistributedTable
                && rows.stream().mapToLong(row -> row.getValue().length()).sum() <= MAX_SORTED_BYTES
                && rows.stream()
                        .map(Map.Entry::getKey)
                        .allMatch(event ->
                                event.trigger().schema().equals(table.name().schema())
                                        && event.tableName().equals(table.name().name())
                                        && event.operation().equals(first.operation()));
        List<Integer> keyFields = table.primaryKey().stream()
                .filter(column -> table.getColumn(column).type().isInteger())
                .map(table.rowType()::findField)
                .toList();
        if (isSortable && !keyFields.isEmpty()) {
            IdentityHashMap<TriggerEvent, long[]> keys = new IdentityHashMap<>();
            for (Map.Entry<TriggerEvent, String> row : rows) {
                TriggerEvent event = row.getKey();
                List<@Nullable String> fields = TextFormat.parseRow(
                        Objects.requireNonNull(event.oldRow() != null ? event.oldRow() : event.newRow()));
                keys.put(
                        event,
                        keyFields.stream()
                                .mapToLong(field -> Long.parseLong(Objects.requireNonNull(fields.get(field))))
                                .toArray());
            }
            rows.sort((left, right) -> Arrays.compare(keys.get(left.getKey()), keys.get(right.getKey())));
        }
    }

    private TextArrayBuffer getTransitionRows(TriggerEvent.TriggerKey trigger, char side, RoutineContext context) {
        return transitionRows.computeIfAbsent(
                new TransitionKey(trigger, side), key -> new TextArrayBuffer(context.getCharset()));
    }

    /** Fires the row triggers, and then each statement trigger once. Returns whether there were any. */
    boolean fireAll(RoutineContext context) {
        postponedChecks.forEach(Runnable::run);
        statementEvents.removeAll(firedStatementEvents);
        statementEvents.stream().filter(TriggerEvent::before).forEach(event -> fire(event, context));
        if (rowEvents.size() > 0) {
            rowEvents.replay((bytes, offset, length) ->
                    fire(TriggerEvent.parse(new String(bytes, offset, length, StandardCharsets.UTF_8)), context));
        }
        statementEvents.stream().filter(event -> !event.before()).forEach(event -> fire(event, context));
        return rowEvents.size() > 0 || !statementEvents.isEmpty();
    }

    private void fire(TriggerEvent event, RoutineContext context) {
        TriggerEvent.TriggerKey key = event.trigger();
        TargetRelation owner = TargetRelation.load(List.of(key.schema(), key.table()), context);
        Trigger trigger = owner.triggers().stream()
                .filter(candidate -> candidate.name().equals(key.name()))
                .findFirst()
                .orElseThrow(() -> ShoalException.of(
                        SqlState.OBJECT_IN_USE,
                        "trigger \"" + key.name() + "\" was dropped or renamed while it had pending events"));
        TargetRelation relation = owner.findMember(event.tableName(), context);
        TriggerInvoker invoker = new TriggerInvoker(context);
        if (event.before()
                && !canFireLate(
                        event,
                        context.getRoutines()
                                .getSummary(invoker.findFunction(trigger).oid()))) {
            throw createLateFiringRefusal(event);
        }
        Map<String, TextArrayBuffer> tables = new LinkedHashMap<>();
        if (trigger.oldTable() != null) {
            tables.put(trigger.oldTable(), getTransitionRows(key, 'O', context));
        }
        if (trigger.newTable() != null) {
            tables.put(trigger.newTable(), getTransitionRows(key, 'N', context));
        }
        Value result = invoker.fire(
                trigger,
                relation,
                event.operation(),
                new Value(relation.rowType(), event.oldRow()),
                new Value(relation.rowType(), event.newRow()),
                new TransitionTables(tables, owner.rowType()));
        if (event.before() && event.rowLevel() && result.isNull()) {
            throw createLateFiringRefusal(event);
        }
    }

    /** A BEFORE trigger that the router did not run in time may run after the write if it cannot tell the difference. */
    private static boolean canFireLate(TriggerEvent event, RoutineSummary function) {
        return (!event.rowLevel() || event.operation().equals("DELETE"))
                && !function.mayRead(event.trigger().table())
                && !function.mayRead(event.tableName());
    }

    private static ShoalException createLateFiringRefusal(TriggerEvent event) {
        return ShoalException.refuse(
                "BEFORE " + event.operation() + " trigger \"" + event.trigger().name() + "\" of table \""
                        + event.tableName() + "\" runs in the router, and cannot fire for this kind of write",
                "Write the table with a plain INSERT, UPDATE, DELETE or COPY that names it, or make the trigger an AFTER trigger.");
    }

    @Override
    public void close() {
        rowEvents.close();
        transitionRows.values().forEach(TextArrayBuffer::close);
    }
}
