package dev.shoal.router.plan.distinct;

import static java.util.stream.Collectors.joining;

import dev.shoal.hll.Packing;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a task does with the rows of its shards. Each result row holds the columns, a bytea for each distinct aggregate, and whether the
 * next row continues those byteas: packed values come in slices, so that the router never holds a long row.
 *
 * @param alias names the shards' rows and their columns
 * @param distinctAggregates the counts, all packed or all sketched, and then the ordered values
 * @param divisible whether the partial aggregates still merge rightly when one group of a shard is cut into several
 * @param stored whether the values counted are columns of one table, in rows that are the same each time they are read. A
 *     condition on such values may come before any other
 * @param dropsDuplicates whether equal input rows are made one before they are aggregated
 * @param condition which of the input rows are aggregated; null for all
 */
public record DistinctAggregateQuery(
        String alias,
        List<Column> columns,
        List<DistinctAggregate> distinctAggregates,
        boolean divisible,
        boolean stored,
        boolean dropsDuplicates,
        @Nullable String condition) {
    /** Starts a new group every moment, which bounds an aggregate's state whatever the number and size of the values. */
    static final String CHUNK = "date_bin('0.2 s', clock_timestamp(), 'epoch')";

    private static final int SLICE_BYTES = 256 << 10;

    /**
     * A key or another aggregate's partial result.
     *
     * @param sent how it travels, in terms of {@link #name}
     */
    public record Column(String sql, boolean key, String sent) {
        public static String name(int index) {
            return "p" + (index + 1);
        }
    }

    /** The text before and after the shards' rows. */
    public record Wrapping(String head, String tail) {}

    public boolean isSketched() {
        return distinctAggregates.stream().allMatch(DistinctAggregate.Sketched.class::isInstance);
    }

    public boolean hasKeys() {
        return columns.stream().anyMatch(Column::key);
    }

    /** Whether the size of the shards says nothing of the size of the values, which may be computed or compressed. */
    public boolean hasLongValues() {
        return distinctAggregates.stream()
                .anyMatch(distinctAggregate -> distinctAggregate instanceof DistinctAggregate.Packed packed
                        && packed.packing() == Packing.LENGTH_PREFIXED);
    }

    /** Whether the result is the same without repeated input rows: whether it has no other aggregates. */
    public boolean ignoresDuplicates() {
        return !hasOtherAggregates()
                && distinctAggregates.stream().noneMatch(DistinctAggregate.Ordered.class::isInstance);
    }

    /** If so, a row may be read twice, or not at all once its values are known. */
    public boolean countsOnlyStoredValues() {
        return stored && !dropsDuplicates && columns.isEmpty();
    }

    public DistinctAggregateQuery withoutDuplicates() {
        return new DistinctAggregateQuery(alias, columns, distinctAggregates, divisible, stored, true, condition);
    }

    /** Whether rows go straight into the extension's sketches. */
    public boolean isDirect(@Nullable String hllSchema) {
        return isSketched() && hllSchema != null && !hasKeys();
    }

    /** The same query over only those rows whose hash meets a condition, given for each distinct aggregate. */
    public DistinctAggregateQuery narrowed(List<String> conditions) {
        if (countsOnlyStoredValues() && distinctAggregates.size() == 1) {
            // The scan drops a row for less than the aggregate's FILTER does.
            return new DistinctAggregateQuery(
                    alias, columns, distinctAggregates, divisible, true, false, conditions.getFirst());
        }
        List<DistinctAggregate> narrowed = new ArrayList<>();
        for (int i = 0; i < distinctAggregates.size(); i++) {
            DistinctAggregate.Sketched distinctAggregate = (DistinctAggregate.Sketched) distinctAggregates.get(i);
            narrowed.add(new DistinctAggregate.Sketched(
                    distinctAggregate.precision(),
                    distinctAggregate.hash(),
                    DistinctAggregate.andThen(distinctAggregate.filter(), conditions.get(i))));
        }
        return new DistinctAggregateQuery(alias, columns, narrowed, divisible, stored, dropsDuplicates, condition);
    }

    /**
     * @param hllSchema the schema of the worker's {@code hll} extension; null where it has none
     * @param mayBeHuge whether the values might not fit in one aggregate's state
     */
    public Wrapping around(@Nullable String hllSchema, boolean mayBeHuge) {
        boolean direct = isDirect(hllSchema);
        List<String> aggregates = new ArrayList<>();
        List<String> results = new ArrayList<>();
        for (DistinctAggregate distinctAggregate : distinctAggregates) {
            String name = getAggregateName(aggregates.size());
            DistinctAggregate.Packed packed = distinctAggregate.getPackedValues();
            if (packed != null) {
                aggregates.add(packed.aggregate());
                results.add("substr(%s, slice, %d)".formatted(name, SLICE_BYTES));
            } else if (distinctAggregate instanceof DistinctAggregate.Sketched sketched) {
                SketchSql sql = new SketchSql(sketched.precision(), hllSchema);
                aggregates.add(
                        direct
                                ? sql.byExtension(sketched.hash(), sketched.filter())
                                : SketchSql.collect(sketched.hash(), sketched.filter()));
                String sketch = direct ? name : hasKeys() ? sql.condenseForTransfer(name) : sql.condense(name);
                results.add(isSketched() ? sketch : "CASE slice WHEN 1 THEN " + sketch + " END");
            }
        }
        String partial =
                select(Column::sql, aggregates) + " FROM (" + (dropsDuplicates ? "SELECT DISTINCT * FROM (" : "");
        String tail =
                (dropsDuplicates ? ") AS repeated)" : ")") + alias + (condition == null ? "" : " WHERE " + condition)
                        + groupBy(mayBeHuge && divisible && !direct) + ") AS partial (" + names() + ")";
        if (isSketched()) {
            results.add("false");
            return new Wrapping(select(Column::sent, results) + " FROM (" + partial, tail);
        }
        String longest = IntStream.range(0, distinctAggregates.size())
                .filter(i -> distinctAggregates.get(i).getPackedValues() != null)
                .mapToObj(i -> "length(" + getAggregateName(i) + ")")
                .collect(joining(", ", "greatest(", ", 1)"));
        results.add("slice + %d <= %s".formatted(SLICE_BYTES, longest));
        String slices = "SELECT *, generate_series(1, %s, %d) AS slice".formatted(longest, SLICE_BYTES);
        return new Wrapping(
                select(Column::sent, results) + " FROM (" + slices + " FROM (" + partial, tail + ") AS slices");
    }

    /** The select list of a result row that has a sketch for only one of the distinct aggregates. */
    public String selectOne(int distinctAggregate, String sketch) {
        Stream<String> sketches = IntStream.range(0, distinctAggregates.size())
                .mapToObj(i -> i == distinctAggregate ? sketch : "NULL::bytea");
        return select(
                column -> column.key ? column.sent : "NULL",
                Stream.concat(sketches, Stream.of("false")).toList());
    }

    /** Returns the query of the other partial aggregates alone, for shards whose materialized sketches are read. */
    public Wrapping wrapWithoutSketches() {
        List<String> noSketches = Collections.nCopies(distinctAggregates.size(), "NULL::bytea");
        String results = select(
                Column::sent,
                Stream.concat(noSketches.stream(), Stream.of("false")).toList());
        return new Wrapping(
                results + " FROM (" + select(Column::sql, noSketches) + " FROM (",
                ")" + alias + groupBy(false) + ") AS partial (" + names() + ")");
    }

    public boolean hasOtherAggregates() {
        return !columns.stream().allMatch(Column::key);
    }

    private String select(Function<Column, String> column, List<String> rest) {
        return Stream.concat(columns.stream().map(column), rest.stream()).collect(joining(", ", "SELECT ", ""));
    }

    private String groupBy(boolean chunked) {
        Stream<String> keys = IntStream.range(0, columns.size())
                .filter(i -> columns.get(i).key)
                .mapToObj(i -> Integer.toString(i + 1));
        String list =
                Stream.concat(keys, chunked ? Stream.of(CHUNK) : Stream.empty()).collect(joining(", "));
        return list.isEmpty() ? "" : " GROUP BY " + list;
    }

    private String names() {
        return Stream.concat(
                        IntStream.range(0, columns.size()).mapToObj(Column::name),
                        IntStream.range(0, distinctAggregates.size())
                                .mapToObj(DistinctAggregateQuery::getAggregateName))
                .collect(joining(", "));
    }

    private static String getAggregateName(int index) {
        return "t" + (index + 1);
    }
}
