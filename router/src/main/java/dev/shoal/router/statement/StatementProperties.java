package dev.shoal.router.statement;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.ReferenceTable;
import dev.shoal.catalog.constraint.GlobalConstraints;
import dev.shoal.catalog.function.FunctionCatalog;
import dev.shoal.catalog.function.FunctionProperties;
import dev.shoal.catalog.function.SideEffect;
import dev.shoal.router.backend.Settings;
import dev.shoal.sql.ast.statement.CursorStatement;
import dev.shoal.sql.ast.statement.ParsedStatement;
import dev.shoal.sql.ast.statement.SchemaStatement;
import dev.shoal.sql.ast.statement.SettingStatement;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** What a statement may do besides producing its result. Each trait is an over-approximation. */
public final class StatementProperties {
    public enum Trait {
        /** Writes, locks, or leaves state on the coordinator that outlives it. */
        HAS_EFFECTS,
        /** Is or contains an INSERT, UPDATE, DELETE, MERGE or COPY FROM. */
        WRITES,
        /** Locks existing rows, so that two such statements can deadlock. */
        LOCKS_ROWS,
        /** May queue changes that the router must process before the transaction commits. */
        CAPTURES_CHANGES,
        READS_CLOCK,
        READS_TABLES,
        /** Is a query of reference tables and built-in functions, which leaves nothing to commit. */
        ONLY_READS_REFERENCE_TABLES,
        CALLS_SET_CONFIG,
        /** Is a query whose only effect is that of {@code set_config} with known names, and that reads no relation. */
        ONLY_SETS_PARAMETERS,
        /** Calls a volatile function of the user that a worker cannot evaluate. */
        CALLS_VOLATILE_ROUTINE,
        /** Writes no table, and may return a new value of a sequence. */
        RETURNS_SEQUENCE_VALUES,
        /** Runs code that may change the session in any way. */
        OPAQUE,
        /** Runs code that may set a custom setting whose name it computes. */
        WRITES_COMPUTED_SETTING,
        /** Leaves state that exists only on its coordinator connection. */
        PINS,
        /** May read a timeout whose value the router holds instead of the coordinator. */
        SHOWS_TIMEOUTS,
        /** Reads the activity or statistics views, or signals a session that they show. */
        READS_ACTIVITY,
        READS_PREPARED_STATEMENTS,
        NOTIFIES,
        /** Changes the defaults that the hll extension keeps in its process. */
        SETS_HLL_DEFAULTS,
        CALLS_HLL,
        /** Runs code that may change the state of its server process, the random seed included. */
        MAY_SEED_RANDOM,
        /** Stores a call that changes the session in a trigger, a default, a view or the like: see {@link UserCodeProperties}. */
        STORES_SESSION_CHANGE,
        /** May fire a trigger or the like that runs DDL on the coordinator. */
        RUNS_DDL_IMPLICITLY,
        /** Creates or drops relations. */
        DEFINES
    }

    public static final StatementProperties UTILITY =
            new StatementProperties(EnumSet.of(Trait.HAS_EFFECTS), List.of(), Set.of());

    private static final Set<String> CLOCK_FUNCTIONS = Keywords.words(
            "now transaction_timestamp current_timestamp current_date current_time localtime localtimestamp age");

    private static final Set<String> PINNING_FUNCTIONS = Keywords.words("""
            pg_advisory_lock pg_advisory_lock_shared pg_try_advisory_lock pg_try_advisory_lock_shared pg_backend_pid
            citus_backend_gpid""");

    private static final Set<String> ROUTER_TIMEOUTS =
            Set.of("idle_in_transaction_session_timeout", "idle_session_timeout", "transaction_timeout");

    private static final Set<String> ACTIVITY_NAMES = Set.of(
            "pg_stat_activity",
            "citus_stat_activity",
            "citus_dist_stat_activity",
            "citus_stat_statements",
            "citus_stat_statements_reset",
            "pg_cancel_backend",
            "pg_terminate_backend");

    private static final Set<String> TYPES_WITH_IMPLICIT_CALLS =
            Set.of("table", "view", "trigger", "event trigger", "policy", "rule", "domain", "cast");

    private final Set<Trait> traits;
    private final List<SettingCall> settingCalls;
    private final Set<String> customSettingsInBody;

    private StatementProperties(Set<Trait> traits, List<SettingCall> settingCalls, Set<String> customSettingsInBody) {
        this.traits = traits;
        this.settingCalls = settingCalls;
        this.customSettingsInBody = customSettingsInBody;
    }

    public boolean has(Trait trait) {
        return traits.contains(trait);
    }

    public boolean mayChangeSession() {
        return has(Trait.OPAQUE) || has(Trait.CALLS_SET_CONFIG);
    }

    public List<SettingCall> getSettingCalls() {
        return settingCalls;
    }

    /** Returns the custom settings that the statement's string literals name, if they may be executed as code. */
    public Set<String> getCustomSettingsInBody() {
        return customSettingsInBody;
    }

    public static StatementProperties of(
            Statement statement,
            ParsedStatement parsed,
            StatementSummary summary,
            StatementType type,
            CatalogVersion version) {
        if (type == StatementType.PLANNED || type == StatementType.COPY) {
            version.checkNotDiverged(summary.relationNames());
        }
        Set<Trait> traits = EnumSet.noneOf(Trait.class);
        addSyntaxTraits(parsed, summary, type, traits);
        if (parsed instanceof SchemaStatement.ObjectDefinition definition
                && TYPES_WITH_IMPLICIT_CALLS.contains(definition.objectType())) {
            addIf(
                    version.snapshot()
                            .getFunctions()
                            .getCallSideEffects(summary.functionNames())
                            .contains(SideEffect.SESSION_CHANGE),
                    Trait.STORES_SESSION_CHANGE,
                    traits);
        }
        // CREATE stores the expressions in it, and evaluates none, unless it fills a materialized view.
        if (parsed instanceof SchemaStatement.ObjectDefinition definition
                && definition.action() == SchemaStatement.ObjectDefinition.Action.CREATE
                && !definition.objectType().equals("materialized view")) {
            return new StatementProperties(traits, List.of(), Set.of());
        }
        CatalogSnapshot catalog = version.snapshot();
        summary.functionNames().forEach(function -> addFunctionTraits(function, version, traits));
        addIf(
                !summary.writes()
                        && isQuery(type)
                        && (summary.functionNames().contains("nextval")
                                || traits.contains(Trait.CALLS_VOLATILE_ROUTINE)),
                Trait.RETURNS_SEQUENCE_VALUES,
                traits);
        addIf(
                isQuery(type) && traits.contains(Trait.HAS_EFFECTS) && mayCaptureChanges(summary, catalog),
                Trait.CAPTURES_CHANGES,
                traits);
        addIf(
                version.userCode()
                        .mayRunDdlImplicitly(
                                summary,
                                type,
                                traits.contains(Trait.HAS_EFFECTS),
                                traits.contains(Trait.READS_TABLES),
                                catalog),
                Trait.RUNS_DDL_IMPLICITLY,
                traits);
        for (SettingCall call : summary.settingCalls()) {
            Token name = call.nameArgument();
            addIf(call.writes(), Trait.CALLS_SET_CONFIG, traits);
            addIf(
                    name == null
                            || name.kind() != Token.Kind.STRING
                            || ROUTER_TIMEOUTS.contains(Settings.normalize(name.value())),
                    Trait.SHOWS_TIMEOUTS,
                    traits);
        }
        Set<SideEffect> sideEffects = catalog.getFunctions().getCallSideEffects(summary.functionNames());
        Set<String> customSettings = Set.of();
        if (parsed instanceof ParsedStatement.Do || sideEffects.contains(SideEffect.DYNAMIC_SQL)) {
            String code = statement.tokens().stream()
                    .filter(token -> token.kind() == Token.Kind.STRING)
                    .map(Token::value)
                    .collect(Collectors.joining("\n;"));
            sideEffects.addAll(catalog.getFunctions().findSideEffects(code));
            customSettings = FunctionCatalog.findCustomSettings(code);
            traits.add(Trait.OPAQUE);
        }
        if (version.userCode()
                .mayRunImplicitly(
                        summary,
                        type,
                        traits.contains(Trait.HAS_EFFECTS),
                        traits.contains(Trait.READS_TABLES),
                        catalog)) {
            sideEffects.addAll(version.userCode().implicitSideEffects());
            traits.add(Trait.OPAQUE);
        }
        addIf(sideEffects.contains(SideEffect.COMPUTED_SETTING_WRITE), Trait.WRITES_COMPUTED_SETTING, traits);
        if (sideEffects.contains(SideEffect.PROCESS_STATE)) {
            traits.addAll(List.of(Trait.PINS, Trait.MAY_SEED_RANDOM));
        }
        if (parsed instanceof ParsedStatement.QueryStatement
                && traits.contains(Trait.CALLS_SET_CONFIG)
                && !traits.contains(Trait.OPAQUE)) {
            addIf(onlySetsParameters(summary, catalog), Trait.ONLY_SETS_PARAMETERS, traits);
        }
        addIf(
                type == StatementType.COORDINATOR_QUERY
                        && traits.equals(Set.of(Trait.READS_TABLES))
                        && onlyReadsReferenceTables(summary, catalog),
                Trait.ONLY_READS_REFERENCE_TABLES,
                traits);
        return new StatementProperties(traits, summary.settingCalls(), customSettings);
    }

    private static boolean onlySetsParameters(StatementSummary summary, CatalogSnapshot catalog) {
        return summary.relationNames().isEmpty()
                && !summary.createsTable()
                && summary.settingCalls().stream().allMatch(call -> call.nameArgument() != null)
                && summary.functionNames().stream()
                        .allMatch(name -> name.equals("set_config")
                                || catalog.function(name)
                                        .filter(function -> function.builtIn() && function.safeOnWorker())
                                        .isPresent());
    }

    private static boolean onlyReadsReferenceTables(StatementSummary summary, CatalogSnapshot catalog) {
        return summary.functionNames().stream()
                        .flatMap(name -> catalog.function(name).stream())
                        .allMatch(FunctionProperties::builtIn)
                && summary.relationNames().stream()
                        .allMatch(name -> catalog.relations(ReferenceTable.class).stream()
                                .anyMatch(table -> table.name().name().equals(name)));
    }

    private static boolean isQuery(StatementType type) {
        return type == StatementType.PLANNED
                || type == StatementType.COORDINATOR_QUERY
                || type == StatementType.EXPLAIN;
    }

    private static boolean mayCaptureChanges(StatementSummary summary, CatalogSnapshot catalog) {
        GlobalConstraints constraints = catalog.getGlobalConstraints();
        if (constraints.isEmpty()) {
            return false;
        }
        return (summary.writes() && summary.relationNames().stream().anyMatch(constraints::mayCaptureChanges))
                || summary.functionNames().stream()
                        .flatMap(name -> catalog.function(name).stream())
                        .anyMatch(function ->
                                !function.builtIn() && function.volatility() == FunctionProperties.Volatility.VOLATILE);
    }

    private static void addSyntaxTraits(
            ParsedStatement parsed, StatementSummary summary, StatementType type, Set<Trait> traits) {

        addIf(
                !isQuery(type)
                        || parsed instanceof CursorStatement.Declare
                        || summary.writes()
                        || summary.locksRows()
                        || summary.createsTable(),
                Trait.HAS_EFFECTS,
                traits);
        addIf(summary.writes(), Trait.WRITES, traits);
        addIf(
                parsed instanceof ParsedStatement.Notify
                        || summary.functionNames().contains("pg_notify"),
                Trait.NOTIFIES,
                traits);
        addIf(summary.locksRows(), Trait.LOCKS_ROWS, traits);
        addIf(!summary.relationNames().isEmpty(), Trait.READS_TABLES, traits);
        addIf(type == StatementType.SCHEMA || summary.createsTable(), Trait.DEFINES, traits);
        addIf(parsed instanceof ParsedStatement.Call, Trait.OPAQUE, traits);
        addIf(
                summary.createsTemporaryObject()
                        || parsed instanceof ParsedStatement.Listen
                        || parsed instanceof ParsedStatement.Load
                        || (parsed instanceof CursorStatement.Declare declare && declare.withHold()),
                Trait.PINS,
                traits);
        addIf(
                summary.relationNames().contains("pg_settings")
                        || (parsed instanceof SettingStatement.Show(String name)
                                && (name == null || ROUTER_TIMEOUTS.contains(name))),
                Trait.SHOWS_TIMEOUTS,
                traits);
        addIf(!Collections.disjoint(ACTIVITY_NAMES, summary.relationNames()), Trait.READS_ACTIVITY, traits);
        addIf(
                summary.relationNames().contains(AdminNameQualifier.PREPARED_STATEMENTS_VIEW),
                Trait.READS_PREPARED_STATEMENTS,
                traits);
    }

    private static void addFunctionTraits(String function, CatalogVersion version, Set<Trait> traits) {
        addIf(CLOCK_FUNCTIONS.contains(function), Trait.READS_CLOCK, traits);
        addIf(PINNING_FUNCTIONS.contains(function), Trait.PINS, traits);
        addIf(ACTIVITY_NAMES.contains(function), Trait.READS_ACTIVITY, traits);
        addIf(
                function.equals("hll_set_defaults") || function.equals("hll_set_max_sparse"),
                Trait.SETS_HLL_DEFAULTS,
                traits);
        addIf(function.startsWith("hll_"), Trait.CALLS_HLL, traits);
        FunctionProperties properties = version.snapshot().function(function).orElse(null);
        if (properties == null || properties.safeOnWorker()) {
            return;
        }
        addIf(properties.volatility() == FunctionProperties.Volatility.VOLATILE, Trait.HAS_EFFECTS, traits);
        if (!properties.builtIn()) {
            traits.addAll(List.of(Trait.READS_TABLES, Trait.READS_CLOCK));
            addIf(
                    properties.volatility() == FunctionProperties.Volatility.VOLATILE,
                    Trait.CALLS_VOLATILE_ROUTINE,
                    traits);
            if (version.snapshot()
                    .getFunctions()
                    .getCallSideEffects(List.of(function))
                    .contains(SideEffect.SESSION_CHANGE)) {
                traits.addAll(List.of(Trait.OPAQUE, Trait.HAS_EFFECTS));
            }
        }
    }

    private static void addIf(boolean condition, Trait trait, Set<Trait> traits) {
        if (condition) {
            traits.add(trait);
        }
    }
}
