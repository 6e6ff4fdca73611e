package dev.shoal.catalog.check;

import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * What one server's catalogs say of some objects; see {@code common/facts.sql}.
 *
 * @param factsBySubject for each object, its facts by their normalized text
 */
public record DefinitionFacts(Map<String, Map<String, String>> factsBySubject) {
    public enum Kind {
        /** The worker does not have the object. */
        MISSING_OBJECT,
        MISSING_FACT,
        EXTRA_FACT
    }

    /** @param fact empty for a missing object */
    public record Difference(String subject, Kind kind, String fact) {
        @Override
        public String toString() {
            return switch (kind) {
                case MISSING_OBJECT -> "is missing";
                case MISSING_FACT -> "lacks " + fact;
                case EXTRA_FACT -> "has an extra " + fact;
            };
        }
    }

    /** @param names as SQL; they become the subjects */
    public static DefinitionFacts readTables(SqlConnection server, Collection<String> names, boolean areDistributed) {
        return read(server.query("""
                SELECT name, fact, shoal.normalize_fact(fact)
                FROM pg_catalog.unnest($1::pg_catalog.text[]) name, shoal.list_table_facts(pg_catalog.to_regclass(name), $2) fact""", names, areDistributed));
    }

    /** The schemas, extensions, types, routines and so on that workers should have, or that a worker has. */
    public static DefinitionFacts readObjects(SqlConnection server, boolean isCoordinator) {
        return read(server.query("SELECT subject, fact, shoal.normalize_fact(fact) FROM shoal.list_object_facts()"
                + (isCoordinator ? " WHERE shoal.is_on_workers(class_oid, object_oid)" : "")));
    }

    public static DefinitionFacts readRoles(SqlConnection server) {
        return read(server.query("SELECT subject, fact, fact FROM shoal.list_role_facts()"));
    }

    private static DefinitionFacts read(List<Row> rows) {
        Map<String, Map<String, String>> facts = new TreeMap<>();
        rows.forEach(row ->
                facts.computeIfAbsent(row.text(0), subject -> new TreeMap<>()).put(row.text(2), row.text(1)));
        return new DefinitionFacts(facts);
    }

    public Set<String> getSubjects() {
        return factsBySubject.keySet();
    }

    /** How {@code actualSubject} in {@code actual} differs from {@code subject} here. */
    public List<Difference> compare(String subject, DefinitionFacts actual, String actualSubject) {
        Map<String, String> expectedFacts = factsBySubject.getOrDefault(subject, Map.of());
        Map<String, String> actualFacts = actual.factsBySubject.get(actualSubject);
        if (actualFacts == null) {
            return List.of(new Difference(actualSubject, Kind.MISSING_OBJECT, ""));
        }
        List<Difference> differences = new ArrayList<>();
        expectedFacts.forEach((normalized, fact) -> {
            if (!actualFacts.containsKey(normalized)) {
                differences.add(new Difference(actualSubject, Kind.MISSING_FACT, fact));
            }
        });
        actualFacts.forEach((normalized, fact) -> {
            if (!expectedFacts.containsKey(normalized)) {
                differences.add(new Difference(actualSubject, Kind.EXTRA_FACT, fact));
            }
        });
        return differences;
    }
}
