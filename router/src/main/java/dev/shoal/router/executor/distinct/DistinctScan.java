package dev.shoal.router.executor.distinct;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.router.executor.BoundSql;
import dev.shoal.router.executor.StatementContext;
import dev.shoal.router.executor.StepExecutor;
import dev.shoal.router.executor.task.Task;
import dev.shoal.router.executor.task.TaskScheduler;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.plan.Step;
import dev.shoal.router.plan.distinct.DistinctAggregateQuery;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.transaction.AccessMode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The tasks that read a distinct count's shards, shaped by how large those are and how often their values repeat. */
final class DistinctScan {
    /** A partitioned table has no size of its own. */
    private static final String SIZES = """
            SELECT id, coalesce((SELECT sum(pg_relation_size(relid)) FROM pg_partition_tree(shard)), pg_relation_size(shard), 0)
            FROM\s""";

    /** Below this a sample costs more than it can save. */
    private static final long MIN_BYTES_SAMPLED = 32L << 20;

    private static final int SAMPLE_ROWS = 10_000;

    /** The first rows of a large shard are sketched ahead, so that not even the first round keeps all its rows. */
    private static final int PRIMER_ROWS = 150_000;

    private static final long MIN_BYTES_PRIMED = 12L << 20;

    private final Step.CountDistinct step;
    private final StepExecutor runner;
    private final StatementContext statement;
    private final TaskScheduler scheduler;
    private final List<ShardBatch> batches;
    private final DistinctAggregateQuery query;

    /** @param groupsByTask the shard groups to read, split as far as the workers can run tasks side by side */
    DistinctScan(
            Step.CountDistinct step,
            List<List<ShardGroup>> groupsByTask,
            StepExecutor runner,
            StatementContext statement,
            TaskScheduler scheduler) {
        this.step = step;
        this.runner = runner;
        this.statement = statement;
        this.scheduler = scheduler;
        Map<Long, Long> sizes =
                measure(groupsByTask.stream().flatMap(List::stream).toList());
        List<ShardBatch> asPlanned =
                ShardBatch.split(groupsByTask, sizes, step.query().hasKeys());
        boolean repetitive = isRepetitive(asPlanned);
        this.query = repetitive ? step.query().withoutDuplicates() : step.query();
        this.batches = repetitive ? ShardBatch.split(groupsByTask, sizes, true) : asPlanned;
    }

    int taskCount() {
        return batches.size();
    }

    /** Plain SQL is slow to build registers, so later rounds drop the rows that cannot raise those already known. */
    void run(DistinctAccumulators counters, Supplier<RowSink> readers) {
        boolean prunes = query.isSketched()
                && step.groups() == null
                && !scheduler.hasWrittenToWorkers()
                && batches.stream().anyMatch(batch -> hllSchema(batch.node()) == null);
        List<List<ShardBatch>> rounds =
                prunes ? ShardBatch.splitIntoRounds(batches, scheduler.getTasksPerWorker()) : List.of(batches);
        List<ShardBatch> primers = prunes && query.countsOnlyStoredValues()
                ? rounds.getFirst().stream()
                        .filter(batch -> batch.bytes() >= MIN_BYTES_PRIMED)
                        .toList()
                : List.of();
        if (rounds.size() > 1 || !primers.isEmpty()) {
            scheduler.expectSeveralReads();
        }
        DistinctValueFilter known = DistinctValueFilter.NOTHING;
        if (!primers.isEmpty()) {
            read(primers, " LIMIT " + PRIMER_ROWS, known, readers);
            known = DistinctValueFilter.from(counters);
        }
        for (int round = 0; round < rounds.size(); round++) {
            read(rounds.get(round), "", round == 0 ? known : DistinctValueFilter.from(counters), readers);
        }
    }

    Optional<DistinctCountExecutor.SampleTask> createSampleTask() {
        return batches.stream().findFirst().map(batch -> {
            DistinctAggregateQuery.Wrapping wrapping = wrapping(query, batch);
            Step.OnShards whole = step.inputs().between(text(wrapping.head()), text(wrapping.tail()));
            ShardGroup group = batch.groups().getFirst();
            return new DistinctCountExecutor.SampleTask(group, runner.sql(whole, List.of(group)));
        });
    }

    /** The bytes of each group's shards, by its id. Statistics would not do: a table just loaded has none. */
    private Map<Long, Long> measure(List<ShardGroup> groups) {
        List<DistributedTable> tables = step.inputs().body().parts().stream()
                .flatMap(part -> part instanceof SqlTemplate.Table table ? Stream.of(table.table()) : Stream.empty())
                .distinct()
                .toList();
        Map<Long, Long> sizes = new ConcurrentHashMap<>();
        ShardsByWorker.inParallel(tables.isEmpty() ? List.of() : groups, (node, local) -> {
            SqlConnection worker = statement.planContext().worker(node);
            return () -> worker.query(SIZES + ShardsByWorker.listed(tables, local))
                    .forEach(row -> sizes.merge(row.int8(0), row.int8(1), Long::sum));
        });
        return sizes;
    }

    /** Whether the first rows of a shard are mostly repeats, which a worker drops faster than it packs or collects them. */
    private boolean isRepetitive(List<ShardBatch> planned) {
        if (step.joins()
                || !step.query().ignoresDuplicates()
                || planned.stream().mapToLong(ShardBatch::bytes).sum() < MIN_BYTES_SAMPLED
                || step.query().isDirect(hllSchema(planned.getFirst().node()))
                || scheduler.hasWrittenToWorkers()) {
            return false;
        }
        scheduler.expectSeveralReads();
        ShardGroup group = planned.getFirst().groups().getFirst();
        BoundSql sample = runner.bind()
                .append("WITH sample AS (")
                .append(step.inputs().body(), group)
                .append(" LIMIT " + SAMPLE_ROWS + ") SELECT count(*) * 4 < (SELECT count(*) FROM sample)")
                .append(" FROM (SELECT DISTINCT * FROM sample) AS different");
        List<Row> answer = new ArrayList<>();
        scheduler.run(
                List.of(new Task(
                        group.node(),
                        sample.text(),
                        sample.parameters(),
                        FormatCodes.TEXT,
                        DataRows.collect(answer, statement.getCharset()),
                        false)),
                AccessMode.READ);
        return answer.getFirst().bool(0);
    }

    private void read(List<ShardBatch> round, String limit, DistinctValueFilter known, Supplier<RowSink> readers) {
        scheduler.run(
                round.stream()
                        .map(batch -> task(batch, limit, known, readers.get()))
                        .toList(),
                AccessMode.READ);
    }

    private Task task(ShardBatch batch, String limit, DistinctValueFilter known, RowSink reader) {
        BoundSql inputs = runner.sql(step.inputs(), batch.groups());
        List<ParameterValue> parameters = new ArrayList<>(inputs.parameters());
        DistinctAggregateQuery.Wrapping wrapping =
                wrapping(hllSchema(batch.node()) == null ? known.narrow(query, parameters) : query, batch);
        return new Task(
                batch.node(),
                wrapping.head() + inputs.text() + limit + wrapping.tail(),
                parameters,
                FormatCodes.BINARY,
                reader,
                parameters.isEmpty(),
                inputs.costs());
    }

    private DistinctAggregateQuery.Wrapping wrapping(DistinctAggregateQuery narrowed, ShardBatch batch) {
        return narrowed.around(hllSchema(batch.node()), step.joins() || batch.isHuge() || query.hasLongValues());
    }

    private @Nullable String hllSchema(Node node) {
        return statement.getCatalog().hllSchema(node).orElse(null);
    }

    private static SqlTemplate text(String sql) {
        return new SqlTemplate(List.of(new SqlTemplate.Text(sql)));
    }
}
