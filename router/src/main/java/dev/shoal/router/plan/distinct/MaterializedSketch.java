package dev.shoal.router.plan.distinct;

import static java.util.stream.Collectors.joining;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.SqlResources;
import dev.shoal.hll.Precision;
import dev.shoal.sql.Quote;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A sketch that each shard keeps of its rows, in {@code shoal.sketch_piece}. Its only record is its four triggers, which
 * follow the table through DDL and moves. Their names are digests of what the sketch means, down to the column types, so a
 * query cannot match a sketch whose meaning DDL has changed, and no stored SQL runs with a reader's privileges.
 *
 * @param hash SQL over the table's columns
 * @param reads the columns that the hash reads
 * @param computed the counted fields that are more than a column
 */
public record MaterializedSketch(String hash, List<Column> reads, List<String> computed, List<Column> groupBy) {
    /** The column of {@link #storedRows} that holds a sketch. */
    public static final String BODY = "shoal_sketch";

    public static final String PREFIX = "shoal_sketch_";

    private static final int DIGEST_CHARACTERS = 16;

    /** Booleans, integers, dates, timestamps and uuids, whose equal values no expression can tell apart. */
    private static final Set<Integer> PLAIN_TYPES = Set.of(16, 20, 21, 23, 1082, 1114, 1184, 2950);

    private static final Set<Integer> TEXT_TYPES = Set.of(25, 1043);

    private static final String TRIGGERS = """
            SELECT tgname, pg_catalog.split_part(pg_catalog.encode(tgargs, 'escape'), E'\\\\000', 2)
            FROM pg_catalog.pg_trigger
            WHERE tgrelid = $1::int8::oid AND tgname ~ '^shoal_sketch_.*_insert$'
            ORDER BY tgname""";

    /** A sketch as found on a table, before it is known what it counts. */
    public record Installed(String name, List<Column> groupBy) {}

    /** The sketches of a table whose grouping columns are still as they were. */
    public static List<Installed> installedOn(DistributedTable table, SqlConnection coordinator) {
        List<Row> triggers = coordinator.query(TRIGGERS, table.oid());
        Map<String, Column> columns =
                table.columns().stream().collect(Collectors.toMap(MaterializedSketch::digest, column -> column));
        List<Installed> installed = new ArrayList<>();
        for (Row trigger : triggers) {
            List<String> digests = trigger.text(1).isEmpty()
                    ? List.of()
                    : List.of(trigger.text(1).split(" "));
            if (columns.keySet().containsAll(digests)) {
                installed.add(new Installed(
                        trigger.text(0).replaceFirst("_insert$", ""),
                        digests.stream().map(columns::get).toList()));
            }
        }
        return installed;
    }

    public MaterializedSketch groupedBy(List<Column> columns) {
        return new MaterializedSketch(hash, reads, computed, columns);
    }

    /** What the names of all sketches of this expression start with. */
    public String family() {
        return PREFIX + digest(hash + digests(reads)) + "_";
    }

    public String name() {
        return family() + digest(digests(groupBy));
    }

    /** @param hllSchema the schema of the {@code hll} extension if it is the same on all workers, or else null */
    public String createTriggers(DistributedTable table, @Nullable String hllSchema) {
        String arguments = Stream.of(name(), digests(groupBy), pieces("shoal_rows", hllSchema, false))
                .map(Quote::literal)
                .collect(joining(", "));
        return "SELECT shoal.create_sketch_triggers(member, ARRAY[%s]) FROM shoal.list_sketched_relations('%d') member"
                .formatted(arguments, table.oid());
    }

    /**
     * A query for the {@code keys} and {@code body} of the pieces that describe a relation's rows. A group whose values
     * are all NULL has a piece without a body.
     *
     * @param mayBeHuge whether a group's hashes might not fit in one array
     */
    public String pieces(String relation, @Nullable String hllSchema, boolean mayBeHuge) {
        SketchSql sql = new SketchSql(Precision.FINEST, hllSchema);
        if (groupBy.isEmpty() && hllSchema != null) {
            return "SELECT ''::bytea AS keys, %s AS body FROM %s".formatted(sql.byExtension(hash, null), relation);
        }
        String keys = groupBy.isEmpty()
                ? "''::bytea"
                : groupBy.stream()
                        .map(MaterializedSketch::asText)
                        .collect(joining(", ", "convert_to(ARRAY[", "]::text, getdatabaseencoding())"));
        String grouping = Stream.concat(
                        groupBy.stream().map(MaterializedSketch::identity),
                        mayBeHuge ? Stream.of(DistinctAggregateQuery.CHUNK) : Stream.empty())
                .collect(joining(", "));
        return "SELECT keys, %s AS body FROM (SELECT %s, %s FROM %s GROUP BY %s) AS piece (keys, hashes)"
                .formatted(
                        sql.condense("hashes"),
                        keys,
                        SketchSql.collect(hash, null),
                        relation,
                        grouping.isEmpty() ? "()" : grouping);
    }

    /** A query for the pieces of some shards, with the grouping columns under their own names, and {@link #BODY}. */
    public String storedRows(List<String> shards) {
        String columns = IntStream.range(0, groupBy.size())
                .mapToObj(i -> {
                    Column column = groupBy.get(i);
                    return "CAST((convert_from(keys, getdatabaseencoding())::text[])[%d] AS %s)%s AS %s, "
                            .formatted(
                                    i + 1,
                                    column.baseType(),
                                    column.collation() == null ? "" : " COLLATE " + column.collation(),
                                    column.sql());
                })
                .collect(joining());
        String listed = shards.stream()
                .map(shard -> Quote.literal(shard) + "::regclass")
                .collect(joining(", ", "ARRAY[", "]::oid[]"));
        // OFFSET keeps the query's conditions away from the keys of other sketches.
        return """
                SELECT %sbody AS %s FROM shoal.sketch_piece
                WHERE (SELECT shoal.require_seals(%3$s, '%4$s')) AND shard = ANY (%3$s) AND sketch = '%4$s'
                    AND kind IN ('compact', 'added') OFFSET 0""".formatted(columns, BODY, listed, name());
    }

    /** A key under which 1.0 and 1.00 stay apart, since a query may tell them apart. */
    private static String identity(Column column) {
        boolean plain = PLAIN_TYPES.contains(column.baseTypeOid())
                || column.typeKind() == Column.TypeKind.ENUM
                || (TEXT_TYPES.contains(column.baseTypeOid()) && column.deterministicCollation());
        return plain ? column.sql() : asText(column);
    }

    private static String asText(Column column) {
        return "shoal.to_text(" + column.sql() + ") COLLATE \"C\"";
    }

    private static String digests(List<Column> columns) {
        return columns.stream().map(MaterializedSketch::digest).collect(joining(" "));
    }

    private static String digest(Column column) {
        return digest(column.sql() + " " + column.baseType() + " " + column.collation());
    }

    private static String digest(String text) {
        return SqlResources.digest(text).substring(0, DIGEST_CHARACTERS);
    }
}
