package dev.shoal.catalog.schemasync;

import static dev.shoal.catalog.schemasync.SchemaEntry.filterSection;
import static java.util.stream.Collectors.toCollection;
import static java.util.stream.Collectors.toSet;

import dev.shoal.catalog.ClusterConnections;
import dev.shoal.catalog.Colocation;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.sql.ShoalException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Brackets one statement on the coordinator, and makes the workers follow whatever it did there. */
public final class SchemaChange {
    private final ClusterConnections cluster;
    private final DdlHints hints;
    private final List<SchemaEntry> before = new ArrayList<>();
    private final List<SchemaEntry> after = new ArrayList<>();
    private @Nullable PreloadedShards preloaded;

    /** Work that an admin function asked for with {@code shoal.request}. */
    public record Request(String name, List<String> arguments) {}

    /**
     * @param changed whether catalog snapshots are now stale
     * @param isPlain whether the statement changed only local tables that run no user's code
     */
    public record Outcome(boolean changed, boolean isPlain, List<Request> requests) {}

    private SchemaChange(ClusterConnections cluster, DdlHints hints) {
        this.cluster = cluster;
        this.hints = hints;
    }

    /** Run the statement next, in the same transaction, and then {@link #finish}. */
    public static SchemaChange begin(ClusterConnections cluster, DdlHints hints) {
        cluster.coordinator()
                .execute("SELECT shoal.begin_schema_change(%s, %s)%s"
                        .formatted(
                                hints.changesRoles(),
                                hints.namesRoutedRelation(),
                                hints.source() == DdlHints.Source.RELATION_DDL
                                        ? ""
                                        : "; SET LOCAL shoal.capture = on"));
        return new SchemaChange(cluster, hints);
    }

    /** Declares that the shards of a table have the index with this OID already, under {@code shardIndexName}. */
    void addExistingIndex(long tableOid, long indexOid, String shardIndexName) {
        before.add(new SchemaEntry(Map.of(
                "owning_key",
                Long.toString(tableOid),
                "key",
                "index:" + indexOid,
                "phase",
                ApplyPhase.INDEX.name(),
                "name",
                shardIndexName)));
    }

    /** Lets the caller build the shards of a table that it has registered, before {@link #finish}. */
    public PreloadedShards preloadShards(long tableOid) {
        preloaded = new PreloadedShards(cluster, tableOid);
        return preloaded;
    }

    /** Takes one round trip if the statement has changed nothing that concerns a worker or a router. */
    public Outcome finish() {
        SqlConnection coordinator = cluster.coordinator();
        boolean changesOnlyRelations = hints.source() == DdlHints.Source.RELATION_DDL;
        List<Row> rows = coordinator.query("SELECT * FROM shoal.finish_statement($1)", changesOnlyRelations);
        if (rows.isEmpty() || rows.getFirst().nullable(1) == null) {
            if (!changesOnlyRelations) {
                ReferenceTableReplicator.ship(cluster);
            }
            return new Outcome(false, !rows.isEmpty(), List.of());
        }
        for (Row row : rows) {
            SchemaEntry entry = SchemaEntry.parse(row.text(1));
            if (!row.bool(0)) {
                before.add(entry);
            }
            if (row.bool(0) || row.nullable(0) == null) {
                after.add(entry);
            }
        }
        DdlValidator.refuseNewViolations(filterSection(before, "violation"), filterSection(after, "violation"));
        SchemaDiff change = buildDiff();
        DdlValidator.check(change);

        Set<Long> truncated = new HashSet<>();
        List<Request> requests = new ArrayList<>();
        for (SchemaEntry entry : filterSection(after, "request")) {
            List<String> words = entry.getList("words");
            switch (words.getFirst()) {
                case "truncate" -> truncated.add(Long.parseLong(words.getLast()));
                case "synchronize" -> {}
                default -> requests.add(new Request(words.getFirst(), words.subList(1, words.size())));
            }
        }
        TruncatePropagator.run(cluster, change.before(), truncated);
        DdlPropagator propagator = new DdlPropagator(cluster, change, preloaded);
        boolean changedWorkers = propagator.run();
        if (!changesOnlyRelations) {
            ReferenceTableReplicator.ship(cluster, propagator::wasLoaded);
        }
        coordinator.query(
                "SELECT shoal.complete_schema_change($1, $2)",
                change.after().tablesByOid().keySet(),
                SchemaSnapshot.listColocationIds(before));
        restoreForeignKeys(change);
        return new Outcome(
                changedWorkers
                        || !truncated.isEmpty()
                        || !filterSection(after, "catalog change").isEmpty(),
                false,
                requests);
    }

    /** Replaces the placeholders that a new placement has made unnecessary by real foreign keys, as a change of its own. */
    private void restoreForeignKeys(SchemaDiff change) {
        Set<Long> distributedBefore = listDistributedOids(change.before());
        Set<Long> distributedAfter = listDistributedOids(change.after());
        if (distributedBefore.equals(distributedAfter)) {
            return;
        }
        distributedBefore.removeAll(distributedAfter);
        List<Row> restorations =
                cluster.coordinator().query("SELECT * FROM shoal.list_foreign_key_restorations($1)", distributedBefore);
        if (!restorations.isEmpty()) {
            SchemaChange restoration = begin(cluster, DdlHints.of(DdlHints.Source.RELATION_DDL, false));
            restorations.forEach(row -> cluster.coordinator().execute(row.text(0)));
            restoration.finish();
        }
    }

    private static Set<Long> listDistributedOids(SchemaSnapshot snapshot) {
        return snapshot.tables().stream()
                .filter(table -> table.distribution() != null && !table.isLookup())
                .map(TableDefinition::oid)
                .collect(toCollection(HashSet::new));
    }

    private SchemaDiff buildDiff() {
        SqlConnection coordinator = cluster.coordinator();
        Map<Integer, Colocation> colocations = Colocation.load(
                coordinator,
                SchemaSnapshot.listColocationIds(
                        Stream.concat(before.stream(), after.stream()).toList()));
        List<SchemaEntry> nodes = filterSection(after, "node");
        return new SchemaDiff(
                new SchemaSnapshot(
                        readNodes(nodes.stream().filter(node -> !node.isTrue("is_new"))), before, colocations),
                new SchemaSnapshot(readNodes(nodes.stream()), after, colocations),
                hints,
                filterSection(after, "rewrite").stream()
                        .map(entry -> entry.getLong("relation"))
                        .collect(toSet()),
                findPasswords(),
                coordinator);
    }

    private static List<Node> readNodes(Stream<SchemaEntry> entries) {
        return entries.map(entry -> new Node(entry.getInt("id"), entry.getText("host"), entry.getInt("port")))
                .sorted(Comparator.comparingInt(Node::id))
                .toList();
    }

    /** A superuser reads the hashes. For another role only the statement's own text has the password. */
    private Map<String, String> findPasswords() {
        Map<String, String> passwords = new HashMap<>(hints.passwords());
        for (SchemaEntry entry : filterSection(after, "password")) {
            if (hints.runsCode() || passwords.containsKey(entry.getText("name"))) {
                passwords.put(entry.getText("name"), entry.getText("password"));
            }
        }
        for (SchemaEntry write : filterSection(after, "role write")) {
            if (hints.runsCode() && !write.isTrue("shows_passwords") && mayHaveSetPassword(write)) {
                throw ShoalException.refuse(
                        "code that runs on the coordinator has created or altered a role, and may have set a password"
                                + " that the workers would not get",
                        "Run CREATE ROLE or ALTER ROLE as a statement of its own, or as a superuser.");
            }
        }
        return passwords;
    }

    private boolean mayHaveSetPassword(SchemaEntry roleWrite) {
        Set<String> oldKeys = filterSection(before, "object").stream()
                .map(entry -> entry.getText("key"))
                .collect(toSet());
        return roleWrite.isTrue("has_updates")
                || filterSection(after, "object").stream()
                        .anyMatch(entry -> entry.isTrue("can_login") && !oldKeys.contains(entry.getText("key")));
    }
}
