package dev.shoal.catalog;

import dev.shoal.catalog.constraint.GlobalConstraints;
import dev.shoal.catalog.function.FunctionCatalog;
import dev.shoal.catalog.function.FunctionProperties;
import dev.shoal.catalog.function.SideEffect;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The cluster's layout at one epoch. Immutable, and the same for every role and search_path. */
public final class CatalogSnapshot {
    private final long epoch;
    private final String serverEncoding;
    private final List<Node> nodes;
    private final Map<Long, Relation> relations = new LinkedHashMap<>();
    private final Set<String> names = new HashSet<>();
    private final Set<String> distributedNames = new HashSet<>();
    private final FunctionCatalog functions;
    private final Map<Integer, String> hllSchemas;
    private final GlobalConstraints globalConstraints;

    /**
     * @param relations the distributed tables, the reference tables and the views over them
     * @param hllSchemas by node id, for the nodes that have the extension
     */
    public CatalogSnapshot(
            long epoch,
            String serverEncoding,
            List<Node> nodes,
            Collection<? extends Relation> relations,
            FunctionCatalog functions,
            Map<Integer, String> hllSchemas,
            GlobalConstraints globalConstraints) {
        this.globalConstraints = globalConstraints;
        this.epoch = epoch;
        this.serverEncoding = serverEncoding;
        this.nodes = List.copyOf(nodes);
        this.functions = functions;
        this.hllSchemas = Map.copyOf(hllSchemas);
        for (Relation relation : relations) {
            this.relations.put(relation.oid(), relation);
            names.add(relation.name().name());
            if (relation instanceof DistributedTable || (relation instanceof View view && view.readsDistributed())) {
                distributedNames.add(relation.name().name());
            }
        }
    }

    public GlobalConstraints getGlobalConstraints() {
        return globalConstraints;
    }

    public long epoch() {
        return epoch;
    }

    /** PostgreSQL's name for the encoding, which is the same on every node. */
    public String serverEncoding() {
        return serverEncoding;
    }

    /** The workers, by id. */
    public List<Node> nodes() {
        return nodes;
    }

    /** The distributed table, reference table or view over them that has this OID on the coordinator. */
    public Optional<Relation> relation(long oid) {
        return Optional.ofNullable(relations.get(oid));
    }

    public Optional<Relation> relation(QualifiedName name) {
        return relations.values().stream()
                .filter(relation -> relation.name().equals(name))
                .findFirst();
    }

    public <T extends Relation> List<T> relations(Class<T> kind) {
        return relations.values().stream()
                .filter(kind::isInstance)
                .map(kind::cast)
                .toList();
    }

    /** Whether a distributed table, a reference table or a view over one has this name, in any schema. */
    public boolean mentions(String name) {
        return names.contains(name);
    }

    /** Like {@link #mentions}, without the relations that the coordinator can read by itself. */
    public boolean mentionsDistributed(String name) {
        return distributedNames.contains(name);
    }

    /** The properties of the built-in, extension and user functions of a name; empty where there is none. */
    public Optional<FunctionProperties> function(String name) {
        return functions.findProperties(name);
    }

    /** Whether this is one of the functions and views in schema {@code shoal} that users name without the schema. */
    public boolean isAdminName(String name) {
        return functions.isAdminName(name);
    }

    /**
     * Whether a query that uses this name must run as a schema statement: it is an admin function or a user's function
     * that may run DDL, or an admin view, which may show what only the workers know.
     */
    public boolean changesSchema(String name) {
        return functions.isVolatileWith(name, SideEffect.SCHEMA_CHANGE)
                || (isAdminName(name) && function(name).isEmpty());
    }

    /**
     * Whether a function may change a reference table, or run DDL that it is given. A query that calls it and reads no
     * distributed table runs as a schema statement, so that the workers follow.
     */
    public boolean mayConcernWorkers(String name) {
        return functions.isVolatileWith(name, SideEffect.REFERENCE_WRITE)
                || functions.isVolatileWith(name, SideEffect.DYNAMIC_SQL);
    }

    /** Whether a trigger on some shard reads the transaction's time, which a writer then puts in {@code shoal.now}. */
    public boolean triggersReadClock() {
        return functions.triggersReadClock();
    }

    public FunctionCatalog getFunctions() {
        return functions;
    }

    /** The unquoted schema of the hll extension on a worker; empty where it is not installed. */
    public Optional<String> hllSchema(Node node) {
        return Optional.ofNullable(hllSchemas.get(node.id()));
    }
}
