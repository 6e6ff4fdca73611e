package dev.shoal.catalog.schemasync;

import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.function.SideEffect;
import dev.shoal.sql.ShoalException;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Refuses a change that sharding cannot keep. */
final class DdlValidator {
    private static final List<String> RUN_ON_SHARDS = List.of("trigger:", "policy:", "constraint:");

    private DdlValidator() {}

    /** Violations that were there before, through a direct connection, do not stop the statement that would fix them. */
    static void refuseNewViolations(List<SchemaEntry> before, List<SchemaEntry> after) {
        if (after.size() > before.size()) {
            SchemaEntry violation = after.stream()
                    .filter(entry -> !before.contains(entry))
                    .findFirst()
                    .orElse(after.getFirst());
            throw ShoalException.refuse(violation.getText("cause"), violation.getText("hint"));
        }
    }

    static List<SchemaEntry> listViolations(SqlConnection coordinator, long tableOid) {
        return coordinator.query("SELECT * FROM shoal.describe_violations($1)", tableOid).stream()
                .map(row -> SchemaEntry.parse(row.text(0)))
                .toList();
    }

    static void check(SchemaDiff change) {
        Set<String> replaced = change.after().objects().values().stream()
                .filter(object -> !object.version()
                        .equals(change.before()
                                .objects()
                                .getOrDefault(object.key(), object)
                                .version()))
                .map(SharedObject::name)
                .collect(Collectors.toSet());
        for (TableDefinition table : change.after().tables()) {
            TableDefinition old = change.before().tablesByOid().get(table.oid());
            if (old != null && old.isPlacedLike(table)) {
                checkKey(old, table);
            }
            Set<String> known = old == null
                    ? Set.of()
                    : change.before().getDependents(old).stream()
                            .map(DdlValidator::identity)
                            .collect(Collectors.toSet());
            for (DependentObject dependent : change.after().getDependents(table)) {
                String sql = findCodeOnShards(dependent);
                if (sql != null && dependent.key().startsWith("index:") && !known.contains(identity(dependent))) {
                    checkIndexCalls(table, sql, change);
                }
                if (sql != null
                        && runsUserCode(dependent, sql)
                        && (!known.contains(identity(dependent))
                                || (!replaced.isEmpty() && change.functions().reaches(sql, replaced)))) {
                    checkCalls(table, dependent, change.functions().coordinatorOnlyCalls(sql));
                }
            }
        }
    }

    private static String identity(DependentObject dependent) {
        return dependent.key() + " " + dependent.version();
    }

    /** Of a trigger only the condition counts: the router fires one whose function cannot run on a shard. */
    private static @Nullable String findCodeOnShards(DependentObject dependent) {
        String sql = dependent.apply();
        int call = sql == null || !dependent.key().startsWith("trigger:") ? -1 : sql.lastIndexOf(" EXECUTE FUNCTION ");
        return sql == null || call < 0 ? sql : sql.substring(0, call);
    }

    private static boolean runsUserCode(DependentObject dependent, String sql) {
        boolean plainKey = dependent.phase() == ApplyPhase.FOREIGN_KEY || dependent.adopt() != null;
        return RUN_ON_SHARDS.stream().anyMatch(dependent.key()::startsWith)
                && !plainKey
                && !sql.contains("FUNCTION shoal.");
    }

    private static void checkKey(TableDefinition old, TableDefinition table) {
        if (table.distribution() != null
                && old.distribution() != null
                && !table.distribution().isKeyNominal()
                && !table.distribution().hashesLike(old.distribution())) {
            throw ShoalException.refuse(
                    "this would change the hashes of the distribution column of \""
                            + table.name().name() + "\"",
                    "Call undistribute_table, make the change, and distribute the table again.");
        }
    }

    /** An index's functions are declared immutable, and are trusted unless they change the schema. */
    private static void checkIndexCalls(TableDefinition table, String sql, SchemaDiff change) {
        if (sql.indexOf('(') != sql.lastIndexOf('(')
                && change.functions()
                        .findSideEffects(sql.substring(sql.indexOf('(')))
                        .contains(SideEffect.SCHEMA_CHANGE)) {
            throw ShoalException.refuse(
                    "an index of table \"" + table.name().name()
                            + "\" calls a function that runs DDL, which each shard would run by itself",
                    "Index a function that only computes a value.");
        }
    }

    private static void checkCalls(TableDefinition table, DependentObject dependent, Set<String> calls) {
        if (!calls.isEmpty()) {
            String kind = dependent.key().substring(0, dependent.key().indexOf(':'));
            throw ShoalException.refuse(
                    "a " + kind + " of table \"" + table.name().name() + "\" calls "
                            + calls.iterator().next() + "(), which needs the coordinator but would run on the workers",
                    "There it can use its row and read reference tables, but not other tables, sequences or NOTIFY."
                            + " Move that work into the application's transaction.");
        }
    }
}
