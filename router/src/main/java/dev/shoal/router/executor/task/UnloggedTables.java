package dev.shoal.router.executor.task;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.pool.RolePools;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.Collections;
import java.util.List;
import java.util.Set;

/**
 * The unlogged tables among the distributed and reference tables. After a worker's crash they have lost that worker's rows
 * alone, so statements wait until recovery has emptied them everywhere. A crash ends every connection, so each is checked once.
 */
public final class UnloggedTables {
    public static final String LIST_EMPTIED = "SELECT * FROM shoal.list_emptied_tables($1)";

    private static final String LIST_NAMES = """
            SELECT c.relname, named.relname FROM shoal.managed_table JOIN pg_catalog.pg_class c ON c.oid = relation
            JOIN pg_catalog.pg_class named ON named.oid = ANY (ARRAY[c.oid, pg_catalog.pg_partition_root(c.oid)])
            WHERE c.relpersistence = 'u'""";

    private final List<String> names;

    /** The names of the tables, and of those of which they are partitions, as they appear in a task. */
    private final List<String> quotedNames;

    private final Set<Backend> checkedConnections = Collections.newSetFromMap(
            Caffeine.newBuilder().weakKeys().<Backend, Boolean>build().asMap());

    private UnloggedTables(List<String> names, List<String> quotedNames) {
        this.names = names;
        this.quotedNames = quotedNames;
    }

    static UnloggedTables load(SqlConnection coordinator) {
        List<Row> rows = coordinator.query(LIST_NAMES);
        return new UnloggedTables(
                rows.stream().map(row -> row.text(0)).distinct().toList(),
                rows.stream()
                        .map(row -> Quote.identifier(row.text(1)))
                        .distinct()
                        .toList());
    }

    public List<String> getNames() {
        return names;
    }

    /** Throws a retryable error if {@code sql} may use a table that a crash has emptied on {@code worker}. */
    void checkIntact(Backend worker, String sql, RolePools pools) {
        if (names.isEmpty()
                || checkedConnections.contains(worker)
                || quotedNames.stream().noneMatch(sql::contains)) {
            return;
        }
        List<Row> emptied = pools.useBriefly(worker.node(), backend -> backend.query(LIST_EMPTIED, names));
        if (!emptied.isEmpty()) {
            throw ShoalException.of(
                            SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                            "unlogged table \"" + emptied.getFirst().text(1) + "\" lost part of its rows in a crash of "
                                    + worker.node())
                    .with(ShoalException.HINT, "Log in as a role that may TRUNCATE it, and a router empties it.")
                    .withReason(ShoalException.Reason.STALE_CATALOG);
        }
        checkedConnections.add(worker);
    }
}
