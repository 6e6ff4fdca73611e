package dev.shoal.router.statement;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.View;
import dev.shoal.catalog.function.FunctionCatalog;
import dev.shoal.catalog.function.SideEffect;
import dev.shoal.router.backend.Settings;
import dev.shoal.sql.Quote;
import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * The effects on a session of code that runs without being named by a statement: triggers, defaults, constraints, casts, policies
 * and views.
 *
 * @param changesSessionOnWrite whether a trigger, a default or a constraint may change the session
 * @param changesSessionOnRead whether a policy, a view or a cast may change the session
 * @param runsDdlOnWrite whether a trigger, a default or a constraint may run DDL
 * @param runsDdlOnRead whether a policy, a view or a cast may run DDL
 * @param configurationTables the names of the extensions' tables whose rows are propagated like DDL
 * @param implicitSideEffects the union of the side effects of all such code
 * @param shardsReadComputedSetting whether such code of a table reads a setting whose name it computes
 * @param customSettings the constant names of the custom settings that such code or any function reads or writes
 */
public record UserCodeProperties(
        boolean changesSessionOnWrite,
        boolean changesSessionOnRead,
        boolean runsDdlOnWrite,
        boolean runsDdlOnRead,
        Set<String> configurationTables,
        Set<SideEffect> implicitSideEffects,
        boolean shardsReadComputedSetting,
        Set<String> customSettings) {
    /** The length word that precedes the characters of a text constant. */
    private static final int VARLENA_HEADER_BYTES = 4;

    private static final String CONFIGURATION_TABLES =
            "SELECT relname FROM shoal.list_configuration_tables() JOIN pg_catalog.pg_class ON oid = relation";

    static UserCodeProperties load(SqlConnection coordinator, CatalogSnapshot catalog) {
        FunctionCatalog functions = catalog.getFunctions();
        Set<String> customSettings = new HashSet<>(functions.getCustomSettings());
        Set<SideEffect> onWrite = EnumSet.noneOf(SideEffect.class);
        Set<SideEffect> onRead = EnumSet.noneOf(SideEffect.class);
        boolean shardsReadComputedSetting = false;
        for (Row row : coordinator.query("SELECT * FROM shoal.list_implicit_calls()")) {
            String argument = row.nullable(3);
            String call = Quote.identifier(row.text(2)) + "("
                    + (argument == null ? "computed" : Quote.literal(decodeTextDatum(argument))) + ")";
            Set<SideEffect> sideEffects = functions.findSideEffects(call);
            (row.bool(1) ? onWrite : onRead).addAll(sideEffects);
            customSettings.addAll(FunctionCatalog.findCustomSettings(call));
            shardsReadComputedSetting |= sideEffects.contains(SideEffect.COMPUTED_SETTING_READ)
                    && catalog.relation(row.int8(0))
                            .filter(relation -> !(relation instanceof View))
                            .isPresent();
        }
        customSettings.removeIf(Settings::isRouterSetting);
        Set<SideEffect> all = EnumSet.copyOf(onWrite);
        all.addAll(onRead);
        return new UserCodeProperties(
                onWrite.contains(SideEffect.SESSION_CHANGE),
                onRead.contains(SideEffect.SESSION_CHANGE),
                mayRunDdl(onWrite),
                mayRunDdl(onRead),
                coordinator.query(CONFIGURATION_TABLES).stream()
                        .map(row -> row.text(0))
                        .collect(Collectors.toSet()),
                all,
                shardsReadComputedSetting,
                Set.copyOf(customSettings));
    }

    private static boolean mayRunDdl(Set<SideEffect> sideEffects) {
        return sideEffects.contains(SideEffect.SCHEMA_CHANGE) || sideEffects.contains(SideEffect.DYNAMIC_SQL);
    }

    /** Decodes the list of decimal bytes in which {@code pg_node_tree} stores a constant. */
    private static String decodeTextDatum(String decimalBytes) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        Arrays.stream(decimalBytes.strip().split(" ", -1))
                .skip(VARLENA_HEADER_BYTES)
                .forEach(value -> bytes.write(Integer.parseInt(value)));
        return bytes.toString(StandardCharsets.UTF_8);
    }

    /** Returns whether a statement can change the session of any connection without naming a function that does. */
    public boolean changesSessionImplicitly() {
        return changesSessionOnWrite || changesSessionOnRead;
    }

    /** Returns whether a statement may run such code on the coordinator. Code on a distributed table's shards does not count. */
    boolean mayRunImplicitly(
            StatementSummary summary,
            StatementType type,
            boolean hasEffects,
            boolean readsTables,
            CatalogSnapshot catalog) {
        boolean mayRun = (changesSessionOnWrite && hasEffects) || (changesSessionOnRead && readsTables);
        return mayRun
                && switch (type) {
                    case COORDINATOR_QUERY, SCHEMA -> true;
                    case PLANNED, EXPLAIN, COPY -> !involvesOnlyPlainShards(summary, catalog);
                    case TRANSACTION, SETTING, SESSION, EXECUTE, COORDINATOR_COMMAND, MALFORMED -> false;
                };
    }

    /** Returns whether a query or COPY may run DDL on the coordinator through such code. */
    boolean mayRunDdlImplicitly(
            StatementSummary summary,
            StatementType type,
            boolean hasEffects,
            boolean readsTables,
            CatalogSnapshot catalog) {
        boolean writesConfiguration = hasEffects && !Collections.disjoint(configurationTables, summary.relationNames());
        return (writesConfiguration || (runsDdlOnWrite && hasEffects) || (runsDdlOnRead && readsTables))
                && switch (type) {
                    case COORDINATOR_QUERY -> true;
                    case PLANNED, EXPLAIN, COPY -> !involvesOnlyPlainShards(summary, catalog);
                    case SCHEMA, TRANSACTION, SETTING, SESSION, EXECUTE, COORDINATOR_COMMAND, MALFORMED -> false;
                };
    }

    private static boolean involvesOnlyPlainShards(StatementSummary summary, CatalogSnapshot catalog) {
        Set<String> otherNames = new HashSet<>(summary.relationNames());
        for (DistributedTable table : catalog.relations(DistributedTable.class)) {
            if (!table.traits().hasTriggers()) {
                otherNames.remove(table.name().name());
            }
        }
        return otherNames.isEmpty()
                && summary.functionNames().stream()
                        .flatMap(name -> catalog.function(name).stream())
                        .allMatch(function -> function.builtIn() || function.safeOnWorker());
    }
}
