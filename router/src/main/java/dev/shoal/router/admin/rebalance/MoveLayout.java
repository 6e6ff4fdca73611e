package dev.shoal.router.admin.rebalance;

import dev.shoal.catalog.ClusterConnections;
import dev.shoal.catalog.Colocation;
import dev.shoal.catalog.FaultPoint;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.schemasync.ApplyPhase;
import dev.shoal.catalog.schemasync.RowCopier;
import dev.shoal.catalog.schemasync.SchemaSnapshot;
import dev.shoal.catalog.schemasync.ShardGroupBuilder;
import dev.shoal.catalog.schemasync.TableDefinition;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The tables of a move as they are at one moment: the shards that it empties, and the pieces that it builds. */
final class MoveLayout {
    private static final String CHANGED = "shoal_layout";

    /** What DDL can do to stored rows without a trace in the snapshot or in the stream of changes. */
    private static final String STORAGE = """
            SELECT concat_ws(' ',
                (SELECT string_agg(pg_relation_filenode(to_regclass(name))::text, ',') FROM unnest($1::text[]) name),
                (SELECT sum(hashtextextended((oid, enumlabel)::text, 0)) FROM pg_enum),
                (SELECT sum(hashtextextended((attrelid, attnum, atttypid)::text, 0))
                    FROM pg_attribute JOIN pg_class c ON c.oid = attrelid WHERE relkind = 'c'))""";

    private final ShardGroup source;
    private final ShardGroupBuilder sourceTables;
    private final Map<ShardGroup, ShardGroupBuilder> pieces = new LinkedHashMap<>();
    private final String storage;

    private MoveLayout(
            ClusterConnections clusterConnections, ShardMove move, Colocation colocation, ShardGroup source) {
        SqlConnection coordinator = clusterConnections.coordinator();
        SchemaSnapshot snapshot = SchemaSnapshot.readColocation(coordinator, colocation);
        this.source = source;
        this.sourceTables = new ShardGroupBuilder(snapshot, colocation, source);
        Node target = snapshot.nodes().stream()
                .filter(node -> node.id() == move.target())
                .findFirst()
                .orElseThrow(() ->
                        ShoalException.of(SqlState.UNDEFINED_OBJECT, "the target of the move has left the cluster"));
        move.pieces(coordinator, target)
                .forEach(piece -> pieces.put(piece, new ShardGroupBuilder(snapshot, colocation, piece)));
        this.storage = clusterConnections
                .worker(source.node())
                .queryRow(STORAGE, shards())
                .text(0);
    }

    /** Takes the schema lock for the rest of the transaction. Empty if the group's tables are gone. */
    static Optional<MoveLayout> read(ClusterConnections clusterConnections, ShardMove move) {
        clusterConnections.coordinator().execute("SET LOCAL lock_timeout = '500ms'; SELECT shoal.lock_schema()");
        for (Colocation colocation :
                Colocation.loadAll(clusterConnections.coordinator()).values()) {
            for (ShardGroup group : colocation.groups()) {
                if (group.id() == move.group() && group.node().id() == move.source()) {
                    return Optional.of(new MoveLayout(clusterConnections, move, colocation, group));
                }
            }
        }
        return Optional.empty();
    }

    /** Whether what was built and copied under this layout is right under the other. */
    boolean isLike(MoveLayout other) {
        return source.node().equals(other.source.node())
                && target().equals(other.target())
                && storage.equals(other.storage)
                && sourceTables.definition().equals(other.sourceTables.definition());
    }

    /** DDL does not wait for a move. The move fails with this, and begins again. */
    static ShoalException changed() {
        return ShoalException.of(
                        SqlState.SERIALIZATION_FAILURE,
                        "the tables were altered or truncated while they were being moved")
                .with(ShoalException.HINT, "Move them while there is no DDL, or with shard_transfer_mode block_writes.")
                .with(ShoalException.CONSTRAINT, CHANGED);
    }

    static boolean isChanged(ShoalException error) {
        return CHANGED.equals(error.field(ShoalException.CONSTRAINT));
    }

    ShardGroup source() {
        return source;
    }

    Node target() {
        return pieces().iterator().next().node();
    }

    Set<ShardGroup> pieces() {
        return pieces.keySet();
    }

    /** The tables that hold rows. */
    List<TableDefinition> leaves() {
        return sourceTables.tables().stream()
                .filter(table -> table.partitionKey() == null)
                .toList();
    }

    /** The source's shards as SQL, partitioned ones too. */
    List<String> shards() {
        return sourceTables.tables().stream().map(this::shard).toList();
    }

    String shard(TableDefinition table) {
        return source.shardOf(table.name()).sql();
    }

    /** The WHERE clause that picks a piece's rows. */
    static String buildRowFilter(Collection<ShardGroup> pieces, ShardGroup piece, TableDefinition table) {
        return pieces.size() == 1 ? "" : " WHERE " + piece.holds(table.hash());
    }

    /** Creates the pieces, with the rows that a transaction sees. */
    void copy(SqlConnection reader, SqlConnection target) {
        reader.execute("SET LOCAL row_security = off");
        pieces.forEach((piece, builder) -> {
            builder.createTables(target);
            builder.addDependents(target, List.of(ApplyPhase.COLUMN));
            FaultPoint.reach("move.created");
            for (TableDefinition table : leaves()) {
                RowCopier.pipe(
                        reader,
                        "COPY (SELECT " + table.storedColumns() + " FROM " + shard(table)
                                + buildRowFilter(pieces.keySet(), piece, table) + ") TO STDOUT",
                        target,
                        "COPY " + piece.shardOf(table.name()).sql() + " (" + table.storedColumns() + ") FROM STDIN");
            }
        });
    }

    /** Adds to the pieces all that takes long, and nothing that reacts to a change. */
    void index(SqlConnection target) {
        FaultPoint.reach("move.copied");
        pieces.forEach((piece, builder) -> {
            builder.addDependents(
                    target,
                    List.of(ApplyPhase.INDEX, ApplyPhase.PARTITION, ApplyPhase.PARTITIONED_INDEX, ApplyPhase.OWNER));
            leaves().forEach(table ->
                    target.execute("ANALYZE " + piece.shardOf(table.name()).sql()));
        });
    }

    /** Completes the pieces without reading their rows. {@link MoveCleanup} validates the foreign keys afterwards. */
    void activate(SqlConnection target) {
        for (ShardGroupBuilder builder : pieces.values()) {
            builder.addUncheckedForeignKeys(target);
            builder.addDependents(target, List.of(ApplyPhase.BEHAVIOR, ApplyPhase.GRANT));
        }
    }
}
