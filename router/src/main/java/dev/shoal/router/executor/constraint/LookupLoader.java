package dev.shoal.router.executor.constraint;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.stream.Collectors.joining;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.QualifiedName;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.TextArray;
import dev.shoal.catalog.constraint.GlobalKey;
import dev.shoal.catalog.hash.KeyHash;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.load.LoadFormat;
import dev.shoal.router.executor.load.ShardLoader;
import dev.shoal.router.executor.task.Task;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.sql.Quote;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Adds unsigned keys to a lookup table without its function {@code _apply}: one by INSERT, and many by COPY. That takes the
 * privileges of the table's owner, which a role has if it needs no signature.
 */
final class LookupLoader implements CapturedChanges.EntryVisitor {
    /** A sign, ten digits and the delimiter. */
    private static final int MAX_HASH_FIELD_BYTES = 12;

    private final ShardLoader loader;
    private byte[] line = {};

    private LookupLoader(ShardLoader loader) {
        this.loader = loader;
    }

    /** Returns whether the entry is unsigned, has no NULL, and is ASCII, which means the same in every encoding. */
    static boolean canInsert(ChangeEntry entry) {
        String payload = new String(entry.payload(), US_ASCII);
        return entry.signature() == null && payload.indexOf('\uFFFD') < 0 && !payload.contains("NULL");
    }

    static Task buildInsert(GlobalKey key, DistributedTable table, ShardGroup group, ChangeEntry entry) {
        List<String> fields = TextArray.parse(new String(entry.payload(), US_ASCII));
        List<ParameterValue> parameters = new ArrayList<>(fields.size() + 1);
        parameters.add(toParameter(Integer.toString(entry.hash())));
        StringBuilder sql = new StringBuilder("INSERT INTO ")
                .append(Quote.qualified(group.schemaFor(table.name().schema()), key.lookupName()))
                .append(" VALUES ($1, $")
                .append(fields.size() + 1);
        for (String field : fields) {
            parameters.add(toParameter(field));
        }
        for (int number = 2; number <= fields.size(); number++) {
            sql.append(", $").append(number);
        }
        return new Task(group.node(), sql.append(')').toString(), parameters, FormatCodes.TEXT, RowSink.DISCARD)
                .inGroup(group);
    }

    private static ParameterValue toParameter(String text) {
        return ParameterValue.of(0, false, text.getBytes(US_ASCII));
    }

    static void load(GlobalKey key, char operation, CapturedChanges changes, Execution execution) {
        DistributedTable table = ShardCalls.getTable(execution, key.tableOid());
        execution.transaction().runProtectedByLocks(() -> {
            execution.tasks().lockShards(table);
            try (ShardLoader loader =
                    new ShardLoader(execution.statement(), execution.tasks(), table, new Format(key), false)) {
                changes.forEachEntry(key.consumer(), operation, new LookupLoader(loader));
                loader.finish();
            }
        });
    }

    /** Without its braces, the text of an array is a line of CSV with backslash escapes. */
    @Override
    public void visit(int hash, byte[] bytes, int offset, int length, byte @Nullable [] signature) {
        int fieldBytes = length - 2;
        if (line.length < MAX_HASH_FIELD_BYTES + fieldBytes) {
            line = new byte[2 * (MAX_HASH_FIELD_BYTES + fieldBytes)];
        }
        System.arraycopy(bytes, offset + 1, line, MAX_HASH_FIELD_BYTES, fieldBytes);
        int start = MAX_HASH_FIELD_BYTES;
        line[--start] = ',';
        long digits = Math.abs((long) hash);
        do {
            line[--start] = (byte) ('0' + digits % 10);
            digits /= 10;
        } while (digits > 0);
        if (hash < 0) {
            line[--start] = '-';
        }
        loader.add(KeyHash.ofInteger(hash), line, start, MAX_HASH_FIELD_BYTES + fieldBytes - start, 0);
    }

    private record Format(GlobalKey key) implements LoadFormat {
        @Override
        public boolean binary() {
            return false;
        }

        @Override
        public QualifiedName getTargetName(DistributedTable table) {
            return new QualifiedName(table.name().schema(), key.lookupName());
        }

        @Override
        public String clauses() {
            return IntStream.rangeClosed(1, key.columnNumbers().size())
                    .mapToObj(ordinal -> "key_" + ordinal)
                    .collect(joining(
                            ", ", "(key_hash, ", ", row_hash) FROM STDIN (FORMAT csv, ESCAPE E'\\\\', NULL 'NULL')"));
        }

        @Override
        public OptionalInt rowAt(byte[] batch, long line) {
            return OptionalInt.empty();
        }
    }
}
