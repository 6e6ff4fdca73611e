package dev.shoal.router.admin.rebalance;

import static java.util.stream.Collectors.joining;

import dev.shoal.catalog.Row;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.schemasync.ColumnDefinition;
import dev.shoal.catalog.schemasync.TableDefinition;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The pending changes of one table, as the net number of copies that each row has gained or lost. An update is a loss
 * and a gain, so however often a row changes, one DELETE and then one INSERT give the source's state.
 */
final class TableChangeBuffer {
    /** The columns of a unique index that finds any row, each with its equality operator. */
    private static final String KEY = """
            SELECT quote_ident(a.attname), format('OPERATOR(%s.%s)', o.oprnamespace::regnamespace, o.oprname)
            FROM (
                SELECT indrelid, indkey, indclass FROM pg_index
                WHERE indrelid = $1::regclass AND indisunique AND indimmediate AND indpred IS NULL AND indexprs IS NULL
                    AND NOT EXISTS (SELECT FROM pg_attribute
                        WHERE attrelid = indrelid AND attnum = ANY (indkey) AND (NOT attnotnull OR attgenerated <> ''))
                ORDER BY indisprimary DESC LIMIT 1) i
            CROSS JOIN unnest(indkey::int2[], indclass::oid[]) k (number, class)
            JOIN pg_attribute a ON (a.attrelid, a.attnum) = (indrelid, k.number)
            JOIN pg_opclass c ON c.oid = k.class
            JOIN pg_amop m ON (amopfamily, amoplefttype, amoprighttype, amopstrategy) = (opcfamily, opcintype, opcintype, 3)
            JOIN pg_operator o ON o.oid = m.amopopr""";

    private final List<ShardGroup> pieces;
    private final TableDefinition table;
    private final SqlConnection target;
    private final List<ColumnDefinition> columns;
    private final Map<Row, Integer> gains = new HashMap<>();
    private List<String> sentColumns = List.of();
    private int[] positions = {};
    private @Nullable List<Row> key;

    TableChangeBuffer(List<ShardGroup> pieces, TableDefinition table, SqlConnection target) {
        this.pieces = pieces;
        this.table = table;
        this.target = target;
        this.columns = table.columns().stream()
                .filter(column -> column.generation() == null)
                .toList();
    }

    void count(List<String> names, Row sent, int copies) {
        if (!names.equals(sentColumns)) {
            sentColumns = names;
            positions = columns.stream()
                    .map(ColumnDefinition::name)
                    .mapToInt(names::indexOf)
                    .toArray();
        }
        List<@Nullable String> values = new ArrayList<>(positions.length);
        for (int position : positions) {
            if (position < 0) {
                throw MoveLayout.changed();
            }
            values.add(sent.nullable(position));
        }
        gains.merge(new Row(values), copies, (a, b) -> a + b == 0 ? null : a + b);
    }

    void write() {
        List<Row> lost = new ArrayList<>();
        List<Row> gained = new ArrayList<>();
        gains.forEach((row, copies) -> (copies < 0 ? lost : gained).addAll(Collections.nCopies(Math.abs(copies), row)));
        gains.clear();
        apply(lost, piece -> delete(piece.shardOf(table.name()).sql()));
        apply(
                gained,
                piece -> "INSERT INTO " + piece.shardOf(table.name()).sql() + " (" + table.storedColumns()
                        + ") SELECT * FROM given" + MoveLayout.buildRowFilter(pieces, piece, table));
    }

    /** The statement finds the rows in {@code given}, and must touch each of them in exactly one piece. */
    private void apply(List<Row> rows, Function<ShardGroup, String> statement) {
        if (rows.isEmpty()) {
            return;
        }
        Object[] arrays = IntStream.range(0, columns.size())
                .mapToObj(
                        column -> rows.stream().map(row -> row.nullable(column)).toList())
                .toArray();
        String given = IntStream.range(0, columns.size())
                .mapToObj(i -> "unnest($" + (i + 1) + "::text[])::"
                        + columns.get(i).typeClause() + " AS " + columns.get(i).sql())
                .collect(joining(", "));
        long touched = 0;
        for (ShardGroup piece : pieces) {
            touched += target.queryRow(
                            "WITH given AS MATERIALIZED (SELECT " + given + "), touched AS (" + statement.apply(piece)
                                    + " RETURNING 1) SELECT count(*) FROM touched",
                            arrays)
                    .int8(0);
        }
        if (touched != rows.size()) {
            throw ShoalException.of(
                    SqlState.DATA_CORRUPTED,
                    "the copy of " + table.name() + " no longer matches the shard that it follows");
        }
    }

    /** Without a key, rows of equal text are interchangeable, so the nth loss of some text takes the nth row with it. */
    private String delete(String shard) {
        if (key == null) {
            key = target.query(KEY, shard);
        }
        if (!key.isEmpty()) {
            return "DELETE FROM " + shard + " t USING given g WHERE "
                    + key.stream()
                            .map(part -> "t." + part.text(0) + " " + part.text(1) + " g." + part.text(0))
                            .collect(joining(" AND "));
        }
        String image = "format('%s', ROW(" + table.storedColumns() + "))";
        return """
                DELETE FROM %1$s WHERE ctid = ANY (ARRAY(
                    SELECT address FROM (
                        SELECT ctid, %2$s, row_number() OVER (PARTITION BY %2$s) FROM %1$s
                        WHERE %3$s IN (SELECT %3$s FROM given)) stored (address, image, nth)
                    JOIN (SELECT %2$s, count(*) FROM given GROUP BY 1) lost (image, copies) USING (image)
                    WHERE nth <= copies))""".formatted(shard, image, table.hash());
    }
}
