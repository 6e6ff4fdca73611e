package dev.shoal.router.executor.copy;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.router.executor.load.LoadFormat;
import dev.shoal.router.executor.load.ShardLoader;
import dev.shoal.router.planner.metadata.CoordinatorWriteMetadata;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.List;
import java.util.OptionalInt;
import java.util.stream.Stream;

/** The fast way in: the router finds each row's end and key, and passes its bytes to the shard unparsed. */
final class RoutedCopyIn implements CopyOperation.In, LoadFormat {
    private static final int READ_AHEAD = 128 << 10;
    private static final int LONGEST_ROW = (1 << 30) - 1;

    private final CopyInRequest request;
    private final CopyFormat format;
    private final int serverVersion;
    private final RowSplitter splitter;
    private final DefaultFiller defaults;
    private final KeyHasher keys;
    private final String clauses;
    private final ShardLoader loader;
    private final RowChunk input = new RowChunk();

    private boolean headerDue;

    /** Doubles while a row is incomplete, so that reading it again from its start takes linear time in all. */
    private long splitAt = READ_AHEAD;

    RoutedCopyIn(CopyInRequest request, CopyFormat format) {
        DistributedTable table = request.table();
        this.request = request;
        this.format = format;
        this.serverVersion =
                request.execution().coordinator().join(AccessMode.READ).majorVersion();
        this.splitter =
                format.binary() ? new TupleSplitter(request.columns().size()) : new LineSplitter(format, serverVersion);
        this.headerDue = format.binary() || format.header();
        this.defaults = new DefaultFiller(request, format);
        List<String> columns = Stream.concat(defaults.columns().stream(), request.columns().stream())
                .toList();
        String key = table.key().name();
        FieldReader keyField = new FieldReader(
                format,
                columns.indexOf(key),
                forced("force_null").contains(key),
                forced("force_not_null").contains(key));
        this.keys = new KeyHasher(
                table,
                format.binary(),
                keyField,
                request.execution().statement(),
                request.execution().coordinator());
        this.clauses = request.clauses(columns, shardOptions());
        boolean selfReferencing =
                new CoordinatorWriteMetadata(request.execution().statement().planContext()).hasForeignKey(table, table);
        this.loader = new ShardLoader(
                request.execution().statement(), request.execution().tasks(), table, this, selfReferencing);
    }

    private List<String> forced(String name) {
        return request.copy()
                .option(name)
                .map(option -> option.argument().equals("*") ? request.columns() : option.values())
                .orElse(List.of());
    }

    private Stream<String> shardOptions() {
        return request.copy().options().stream().flatMap(option -> switch (option.name()) {
            case "header", "freeze" -> Stream.empty();
            case "force_null", "force_not_null" ->
                Stream.of(option.name() + " " + CopyInRequest.nameList(forced(option.name())));
            default -> Stream.of(option.sql());
        });
    }

    @Override
    public boolean binary() {
        return format.binary();
    }

    @Override
    public int columns() {
        return request.columns().size();
    }

    @Override
    public String clauses() {
        return clauses;
    }

    @Override
    public void data(byte[] bytes, int offset, int length) {
        for (int done = 0; done < length && !splitter.ended(); ) {
            int step = (int) Math.min(length - done, splitAt - input.size);
            input.append(bytes, offset + done, step);
            done += step;
            if (input.size == splitAt) {
                split(false);
            }
        }
    }

    @Override
    public String done() {
        try (loader) {
            split(true);
            return "COPY " + loader.finish();
        }
    }

    @Override
    public void fail() {
        loader.close();
    }

    private void split(boolean last) {
        int at = headerDue ? skipHeader(last) : 0;
        while (!headerDue) {
            int next = next(at, last);
            if (next == RowSplitter.NO_ROW) {
                break;
            }
            input.addRow(at, splitter.rowEnd(), splitter.line());
            at = next;
            if (input.rows == RowChunk.CAPACITY) {
                route();
            }
        }
        route();
        input.discard(at);
        if (input.size >= LONGEST_ROW) {
            throw located(ShoalException.of(SqlState.PROGRAM_LIMIT_EXCEEDED, "a row of COPY data is longer than 1 GB"));
        }
        splitAt = Math.clamp(2L * input.size, READ_AHEAD, LONGEST_ROW);
    }

    private int skipHeader(boolean last) {
        int next = next(0, last);
        if (next == RowSplitter.NO_ROW && !last && !splitter.ended()) {
            return 0;
        }
        headerDue = false;
        request.checkHeader(format, input.bytes, 0, next == RowSplitter.NO_ROW ? 0 : splitter.rowEnd());
        return Math.max(next, 0);
    }

    private int next(int at, boolean last) {
        try {
            return headerDue
                    ? splitter.header(input.bytes, at, input.size, last)
                    : splitter.next(input.bytes, at, input.size, last);
        } catch (ShoalException malformed) {
            // An error in an earlier row comes first, as it would from one server.
            route();
            loader.finish();
            throw located(malformed);
        }
    }

    private ShoalException located(ShoalException error) {
        return error.with(ShoalException.WHERE, "COPY " + request.table().name().name() + ", line " + splitter.line());
    }

    private void route() {
        if (input.rows == 0) {
            return;
        }
        RowChunk chunk = defaults.fill(input);
        int[] hashes = keys.hash(chunk);
        for (int row = 0; row < chunk.rows; row++) {
            byte[] bytes = chunk.bytes;
            int start = chunk.starts[row];
            int length = chunk.ends[row] - start;
            if (length == 2 && format.csv() && bytes[start] == '\\' && bytes[start + 1] == '.') {
                // Before PostgreSQL 18 this is data only as long as no line break follows it.
                byte[] guarded = {format.quote(), format.quote(), '\\', '.'};
                loader.add(hashes[row], guarded, 0, guarded.length, chunk.lines[row]);
            } else {
                loader.add(hashes[row], bytes, start, length, chunk.lines[row]);
            }
        }
        input.rows = 0;
    }

    @Override
    public OptionalInt rowAt(byte[] batch, long line) {
        if (!format.csv()) {
            return OptionalInt.of((int) line - 1);
        }
        LineSplitter shard = new LineSplitter(format, serverVersion);
        int row = 0;
        for (int at = 0; (at = shard.next(batch, at, batch.length, false)) != RowSplitter.NO_ROW; row++) {
            if (shard.line() >= line) {
                return OptionalInt.of(row);
            }
        }
        return OptionalInt.empty();
    }
}
