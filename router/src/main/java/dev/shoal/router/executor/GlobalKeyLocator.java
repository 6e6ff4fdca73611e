package dev.shoal.router.executor;

import dev.shoal.catalog.Colocation;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.hash.KeyHash;
import dev.shoal.router.executor.task.Task;
import dev.shoal.router.plan.DmlStep;
import dev.shoal.router.plan.Plan;
import dev.shoal.router.plan.ShardPruning.Lookup;
import dev.shoal.router.plan.Step;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.CommandTag;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads lookup tables to find the shard groups that hold the rows with some values of a global key. A row may change shards
 * at any time, so the lookup either shares the statement's snapshot, or precedes it and is validated afterwards.
 */
final class GlobalKeyLocator {
    /** A longer list reaches most shards anyway. */
    private static final int MAX_VALUES_PER_GROUP = 2;

    /** Each key is searched in the lookup table of every partition, which is cheaper than a task for a shard. */
    private static final int MAX_SEARCHES_PER_GROUP = 4;

    private static final int TEXT = 25;
    private static final int TIMESTAMPTZ = 1184;

    /** The length word and the value of an int8 column in a binary DataRow. */
    private static final int ENTRY_BYTES = Integer.BYTES + Long.BYTES;

    /** Results of a lookup table's function {@code _locate}. Any other has the entry's xmin above the row's hash. */
    private static final long ABSENT = 0;

    /** The role may not see the keys, the snapshot is older than the lookup table, or the key has several entries. */
    private static final long UNKNOWN = 1;

    enum Mode {
        /** Lookups prune nothing. */
        OFF,
        /** For a query that takes no locks: one snapshot covers the lookups and the rows. */
        AT_STATEMENT_SNAPSHOT,
        /** Lookups come before the statement's snapshot, and {@link #isStillValid} reads them again. */
        VALIDATED
    }

    /** The values of a key's leading columns, or of one column, and their hash. */
    private record KeyValue(int hash, List<ParameterValue> fields) {
        KeyValue(int hash, ParameterValue field) {
            this(hash, List.of(field));
        }

        /** The hash must agree with {@code shoal.build_key_hash}. */
        KeyValue append(KeyValue next) {
            List<ParameterValue> allFields = new ArrayList<>(fields);
            allFields.addAll(next.fields);
            return new KeyValue(KeyHash.ofInteger(hash) ^ next.hash, allFields);
        }
    }

    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    private record Result(Lookup lookup, List<KeyValue> values, long[] entries) {}

    private final Execution execution;
    private final StepExecutor runner;
    private final List<ParameterValue> parameters;
    private final List<Result> results = new ArrayList<>(1);
    private final Mode mode;

    GlobalKeyLocator(Mode mode, Execution execution, StepExecutor runner, List<ParameterValue> parameters) {
        this.mode = mode;
        this.execution = execution;
        this.runner = runner;
        this.parameters = parameters;
    }

    static Mode chooseMode(Plan plan, Execution execution) {
        if (findValidatedLookup(plan) != null) {
            return Mode.VALIDATED;
        }
        return plan instanceof Plan.Read && execution.statement().isPlainRead() ? Mode.AT_STATEMENT_SNAPSHOT : Mode.OFF;
    }

    /** Returns the lookup of a query for one key, or of a write that needs no other step. They need no shared snapshot. */
    static @Nullable Lookup findValidatedLookup(Plan plan) {
        return switch (plan) {
            case Plan.Read read ->
                read.step() instanceof Step.Routed routed
                                && routed.route().pruning() instanceof Lookup lookup
                                && lookup.isRequired()
                        ? lookup
                        : null;
            case Plan.Write write ->
                write.step() instanceof DmlStep.OnShards step
                                && step.route().pruning() instanceof Lookup lookup
                                && !step.route().template().hasIntermediates()
                                && List.of("UPDATE", "DELETE").contains(write.command())
                        ? lookup
                        : null;
        };
    }

    private @Nullable Result findResult(Lookup lookup) {
        for (Result result : results) {
            if (result.lookup.key().equals(lookup.key())
                    && result.lookup.values().equals(lookup.values())) {
                return result;
            }
        }
        return null;
    }

    /** Returns the indexes of the groups. */
    BitSet findGroups(Lookup lookup) {
        Colocation colocation = lookup.table().colocation();
        BitSet groups = new BitSet();
        Result result = findResult(lookup);
        if (result == null && mode != Mode.OFF && !execution.statement().hasUnprocessedChanges()) {
            List<KeyValue> values = evaluateKeys(lookup);
            if (values != null) {
                result = new Result(lookup, values, read(lookup, values));
                results.add(result);
            }
        }
        for (long entry : result == null ? new long[] {UNKNOWN} : result.entries) {
            if (entry == UNKNOWN) {
                groups.set(0, colocation.groups().size());
            } else if (entry != ABSENT) {
                groups.set(colocation.groupFor((int) entry).index());
            }
        }
        return groups;
    }

    /**
     * Returns whether the statement, which has ended with {@code commandTag}, reached every row with the keys. If not, it has
     * had no effect and returned nothing, and may simply run again; or else this throws, to have it undone first.
     */
    boolean isStillValid(Lookup lookup, String commandTag) {
        Result result = findResult(lookup);
        if (result == null
                || result.entries.length == 0
                || execution.transaction().mode().keepsSnapshot()
                || (lookup.isRequired()
                        && (CommandTag.rows(commandTag) > 0
                                || Arrays.stream(result.entries).allMatch(entry -> entry == ABSENT)))
                || Arrays.equals(result.entries, read(lookup, result.values))) {
            return true;
        }
        if (lookup.isRequired()) {
            return false;
        }
        throw ShoalException.of(SqlState.SERIALIZATION_FAILURE, "could not serialize access due to concurrent update")
                .withReason(ShoalException.Reason.CONCURRENT_CHANGE);
    }

    /** Returns each combination of the columns' values, or null if reading all shards is cheaper than searching for them. */
    private @Nullable List<KeyValue> evaluateKeys(Lookup lookup) {
        int groupCount = lookup.table().groups().size();
        int maxKeyCount = Math.min(
                MAX_VALUES_PER_GROUP * groupCount,
                MAX_SEARCHES_PER_GROUP * groupCount / lookup.key().lookupNames().size());
        List<KeyValue> keys = evaluateColumn(lookup.values().getFirst());
        for (int column = 1; column < lookup.values().size(); column++) {
            List<KeyValue> values = evaluateColumn(lookup.values().get(column));
            if ((long) keys.size() * values.size() > maxKeyCount) {
                return null;
            }
            keys = keys.stream()
                    .flatMap(key -> values.stream().map(key::append))
                    .toList();
        }
        return keys.size() > maxKeyCount ? null : keys;
    }

    /** Omits NULLs, which equal nothing. */
    private List<KeyValue> evaluateColumn(List<Lookup.Value> expressions) {
        List<KeyValue> values = new ArrayList<>(expressions.size());
        for (Lookup.Value value : expressions) {
            switch (value) {
                case Lookup.Constant constant ->
                    values.add(new KeyValue(constant.hash(), toParameter(constant.text())));
                case Lookup.Bound parameter -> {
                    ParameterValue given = parameters.get(parameter.parameterNumber() - 1);
                    long hash = ShardGroupSelector.computeHash(
                            given, parameter.hash(), execution.statement(), execution.coordinator());
                    if (hash == KeyHash.UNKNOWN) {
                        addComputed(
                                "SELECT " + parameter.hash().sql("$1") + ", shoal.to_text($1)", List.of(given), values);
                    } else if (given.bytes() != null) {
                        values.add(new KeyValue((int) hash, given));
                    }
                }
                case Lookup.Query query -> {
                    BoundSql sql = runner.bind().append(query.sql(), null);
                    addComputed(sql.text(), sql.parameters(), values);
                }
            }
        }
        return values;
    }

    private void addComputed(String sql, List<ParameterValue> sqlParameters, List<KeyValue> values) {
        List<Row> rows = new ArrayList<>();
        execution
                .coordinator()
                .run(
                        sql,
                        sqlParameters,
                        FormatCodes.TEXT,
                        DataRows.collect(rows, execution.statement().getCharset()),
                        AccessMode.READ);
        rows.stream()
                .filter(row -> row.nullable(1) != null)
                .forEach(row -> values.add(new KeyValue(row.int4(0), toParameter(row.text(1)))));
    }

    private ParameterValue toParameter(String text) {
        return ParameterValue.text(TEXT, text, execution.statement().getCharset());
    }

    private long[] read(Lookup lookup, List<KeyValue> values) {
        int lookupCount = lookup.key().lookupNames().size();
        long[] entries = new long[values.size() * lookupCount];
        List<Task> tasks = new ArrayList<>(values.size());
        for (KeyValue key : values) {
            int firstIndex = tasks.size() * lookupCount;
            ShardGroup group = lookup.table().colocation().groupFor(KeyHash.ofInteger(key.hash));
            RowSink sink = (bytes, offset, length) -> {
                for (int column = 0; column < lookupCount; column++) {
                    int end = offset + length - (lookupCount - 1 - column) * ENTRY_BYTES;
                    entries[firstIndex + column] = (long) Bytes.int32(bytes, end - Long.BYTES) << Integer.SIZE
                            | Integer.toUnsignedLong(Bytes.int32(bytes, end - Integer.BYTES));
                }
            };
            tasks.add(new Task(group.node(), buildSearch(lookup, key, group), key.fields, FormatCodes.BINARY, sink)
                    .inGroup(group));
        }
        if (mode == Mode.AT_STATEMENT_SNAPSHOT) {
            execution.tasks().expectSeveralReads();
            execution.tasks().run(tasks, AccessMode.READ);
        } else {
            execution.tasks().runAtLatestSnapshot(tasks, AccessMode.READ);
        }
        return entries;
    }

    /** Builds a query with a column for each lookup table. A cast of a timestamptz could print an ambiguous zone abbreviation. */
    private static String buildSearch(Lookup lookup, KeyValue key, ShardGroup group) {
        String schema = Quote.identifier(group.schemaFor(lookup.table().name().schema()));
        StringBuilder sql = new StringBuilder();
        for (String lookupName : lookup.key().lookupNames()) {
            sql.append(sql.isEmpty() ? "SELECT " : ", ")
                    .append(schema)
                    .append('.')
                    .append(lookupName)
                    .append("_locate(");
            for (int number = 1; number <= key.fields.size(); number++) {
                sql.append(number > 1 ? ", " : "")
                        .append(
                                key.fields.get(number - 1).type() == TIMESTAMPTZ
                                        ? "shoal.to_text($" + number + ")"
                                        : "$" + number + "::pg_catalog.text");
            }
            sql.append(')');
        }
        return sql.toString();
    }
}
