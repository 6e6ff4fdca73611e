package dev.shoal.router.executor;

import dev.shoal.catalog.Colocation;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.hash.HashFamily;
import dev.shoal.catalog.hash.KeyHash;
import dev.shoal.router.plan.ShardPruning;
import dev.shoal.router.protocol.ArrayElements;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.Tuples;
import dev.shoal.router.transaction.AccessMode;
import java.nio.charset.StandardCharsets;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Evaluates a {@link ShardPruning} for one set of parameter values. */
final class ShardGroupSelector {
    /** How many keys of one list the coordinator is asked to hash before scanning every shard seems better. */
    private static final int MAX_QUESTIONS = 16;

    private final Colocation colocation;
    private final StatementContext statement;
    private final CoordinatorConnection coordinator;
    private final List<ParameterValue> parameters;
    private final StepExecutor runner;
    private int questions;

    ShardGroupSelector(
            Colocation colocation,
            StatementContext statement,
            CoordinatorConnection coordinator,
            List<ParameterValue> parameters,
            StepExecutor runner) {
        this.colocation = colocation;
        this.statement = statement;
        this.coordinator = coordinator;
        this.parameters = parameters;
        this.runner = runner;
    }

    /** Never empty. */
    List<ShardGroup> groups(ShardPruning pruning) {
        List<ShardGroup> all = colocation.groups();
        if (pruning instanceof ShardPruning.Parameter parameter) {
            return List.of(groupOf(parameter));
        }
        BitSet picked = pick(pruning);
        return picked.isEmpty()
                ? all.subList(0, 1)
                : picked.stream().mapToObj(all::get).toList();
    }

    @Nullable
    ShardGroup knownGroup(ShardPruning key) {
        if (key instanceof ShardPruning.Parameter parameter) {
            long hash = hash(parameters.get(parameter.number() - 1), parameter.hash());
            return hash == KeyHash.UNKNOWN ? null : colocation.groupFor((int) hash);
        }
        return key instanceof ShardPruning.Group group ? colocation.groups().get(group.index()) : null;
    }

    private BitSet pick(ShardPruning pruning) {
        int count = colocation.groups().size();
        BitSet picked = new BitSet(count);
        switch (pruning) {
            case ShardPruning.All all -> picked.set(0, count);
            case ShardPruning.Group group -> picked.set(group.index());
            case ShardPruning.Parameter parameter ->
                picked.set(groupOf(parameter).index());
            case ShardPruning.Computed computed -> {
                if (computed.array() == null || !tryPickElements(computed.array(), picked)) {
                    BoundSql sql = runner.bind().append(computed.hashes(), null);
                    ask(sql.text(), sql.parameters(), picked);
                }
            }
            case ShardPruning.Hashes hashes ->
                runner.rows(hashes.rows())
                        .replay((row, offset, length) -> picked.set(colocation
                                .groupFor(Bytes.int32(row, Tuples.field(row, offset, hashes.column()) + Integer.BYTES))
                                .index()));
            case ShardPruning.Lookup lookup -> picked.or(runner.getLocator().findGroups(lookup));
            case ShardPruning.AnyOf any -> {
                int limit = questions + MAX_QUESTIONS;
                for (ShardPruning choice : any.choices()) {
                    picked.or(pick(questions > limit ? new ShardPruning.All() : choice));
                    if (picked.cardinality() == count) {
                        break;
                    }
                }
            }
            case ShardPruning.AllOf all -> {
                picked.set(0, count);
                for (ShardPruning limit : all.limits()) {
                    if (picked.cardinality() > 1) {
                        picked.and(pick(limit));
                    }
                }
            }
        }
        return picked;
    }

    /** Returns false if only a server can read some element of the array. */
    private boolean tryPickElements(ShardPruning.Parameter array, BitSet picked) {
        List<ParameterValue> elements = ArrayElements.split(parameters.get(array.number() - 1));
        if (elements == null) {
            return false;
        }
        for (ParameterValue element : elements) {
            long hash = hash(element, array.hash());
            if (hash == KeyHash.UNKNOWN) {
                return false;
            }
            picked.set(colocation.groupFor((int) hash).index());
        }
        return true;
    }

    private ShardGroup groupOf(ShardPruning.Parameter key) {
        ParameterValue value = parameters.get(key.number() - 1);
        long hash = hash(value, key.hash());
        if (hash != KeyHash.UNKNOWN) {
            return colocation.groupFor((int) hash);
        }
        BitSet picked = new BitSet();
        ask(
                "SELECT " + key.hash().sql(key.storedType() == null ? "$1" : "CAST($1 AS " + key.storedType() + ")"),
                List.of(value),
                picked);
        return colocation.groups().get(picked.nextSetBit(0));
    }

    private long hash(ParameterValue value, KeyHash hash) {
        return computeHash(value, hash, statement, coordinator);
    }

    static long computeHash(
            ParameterValue value, KeyHash hash, StatementContext statement, CoordinatorConnection coordinator) {
        byte[] bytes = value.bytes();
        if (bytes == null) {
            return KeyHash.OF_NULL;
        }
        boolean characters = hash.family() == HashFamily.TEXT
                || hash.family() == HashFamily.CHARACTER
                || hash.family() == HashFamily.ENUM;
        if (value.rest() != null || (characters && !statement.getCharset().equals(StandardCharsets.UTF_8))) {
            return KeyHash.UNKNOWN;
        }
        return value.binary()
                ? hash.ofBinary(bytes, value.offset(), value.length())
                : hash.ofText(bytes, value.offset(), value.length());
    }

    private void ask(String hashes, List<ParameterValue> values, BitSet picked) {
        questions++;
        RowSink sink = (row, offset, length) -> picked.set(colocation
                .groupFor(Bytes.int32(row, offset + length - Integer.BYTES))
                .index());
        coordinator.run(hashes, values, FormatCodes.BINARY, sink, AccessMode.READ);
    }
}
