package dev.shoal.catalog.schemasync;

import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * What a statement's syntax tree says and the coordinator's catalogs do not keep. Nothing here is taken from code that
 * the statement runs, since that may not run at all.
 *
 * @param changesRoles whether it is expected to change roles
 * @param namesRoutedRelation whether it is expected to concern the workers, and so takes its locks in the usual order
 * @param conversions the USING expression, if any, of each column in an ALTER COLUMN TYPE
 * @param changedDefaults the columns whose default or identity an ALTER COLUMN sets or drops
 * @param passwords by role, as SQL
 */
public record DdlHints(
        Source source,
        boolean changesRoles,
        boolean namesRoutedRelation,
        Map<String, Optional<String>> conversions,
        Set<String> changedDefaults,
        Map<String, String> passwords) {
    public static final DdlHints NONE = of(Source.CODE, false);

    public enum Source {
        /** One DDL statement that locks every relation and type that it changes. */
        RELATION_DDL,
        OTHER_DDL,
        /** A statement that runs functions, triggers or a block, and so any number of DDL statements. */
        CODE
    }

    public static DdlHints of(Source source, boolean changesRoles) {
        return new DdlHints(source, changesRoles, false, Map.of(), Set.of(), Map.of());
    }

    boolean runsCode() {
        return source == Source.CODE;
    }
}
