package dev.shoal.router.session.command;

import dev.shoal.catalog.Row;
import dev.shoal.catalog.function.SettingNames;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Settings;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.session.settings.SessionSettings.Lifetime;
import dev.shoal.router.session.settings.UntrackedSettings;
import dev.shoal.router.session.state.SessionState;
import dev.shoal.router.session.state.StatementState;
import dev.shoal.router.statement.CompiledStatement;
import dev.shoal.router.statement.SettingCall;
import dev.shoal.router.statement.StatementProperties;
import dev.shoal.router.statement.StatementProperties.Trait;
import dev.shoal.router.statement.StatementType;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.ast.statement.ParsedStatement;
import dev.shoal.sql.ast.statement.SchemaStatement;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the session's recorded state equal to the coordinator's around a statement that reads or changes it other than by SET.
 * No catalog lists custom settings, so they are read by name: the names that code sets, and the names that workers are about to
 * read.
 */
public final class SettingSynchronizer {
    private static final String HAS_CONNECTION_STATE = """
            SELECT CASE WHEN pg_catalog.pg_my_temp_schema() = 0 THEN false
                        ELSE EXISTS (SELECT FROM pg_catalog.pg_depend WHERE refobjid = pg_catalog.pg_my_temp_schema()) END
                OR EXISTS (SELECT FROM pg_catalog.pg_listening_channels())
                OR EXISTS (SELECT FROM pg_catalog.pg_prepared_statements WHERE from_sql)
                OR EXISTS (SELECT FROM pg_catalog.pg_cursors WHERE is_holdable)
                OR EXISTS (SELECT FROM pg_catalog.pg_locks
                           WHERE locktype = 'advisory' AND pid = pg_catalog.pg_backend_pid())""";

    private final SessionState session;
    private final StatementProperties properties;
    private final List<ParameterValue> parameters;

    private SettingSynchronizer(SessionState session, CompiledStatement compiled, List<ParameterValue> parameters) {
        this.session = session;
        this.properties = compiled.properties;
        this.parameters = parameters;
    }

    /** Returns whether {@link #beforeStatement} may have work to do. */
    public static boolean needsPreparation(SessionState session, CompiledStatement compiled) {
        UntrackedSettings untracked = session.untrackedSettings;
        if (!compiled.properties.getSettingCalls().isEmpty()
                || compiled.properties.mayChangeSession()
                || untracked.hasComputedNames()
                || untracked.hasHllDefaults()) {
            return true;
        }
        if (evaluatesOnWorkers(compiled)) {
            for (String name : session.catalog.getVersion().userCode().customSettings()) {
                if (untracked.isUnknown(name, session.settings.current())) {
                    return true;
                }
            }
        }
        return false;
    }

    /** LOCK evaluates nothing, and must not take the transaction's snapshot. */
    private static boolean evaluatesOnWorkers(CompiledStatement compiled) {
        return compiled.type == StatementType.PLANNED
                || compiled.type == StatementType.EXPLAIN
                || compiled.type == StatementType.COPY
                || (compiled.type == StatementType.SCHEMA && !(compiled.parsed instanceof SchemaStatement.Lock));
    }

    static void beforeStatement(StatementState state, CompiledStatement compiled, List<ParameterValue> parameters) {
        SessionState session = state.session;
        session.settings.announceCustomSettings(List.of());
        if (!needsPreparation(session, compiled)) {
            return;
        }
        SettingSynchronizer synchronizer = new SettingSynchronizer(session, compiled, parameters);
        Set<@Nullable String> writtenNames = synchronizer.resolveNames(SettingCall::writes);
        // The statement may fail after it has set them, so this cannot wait until it has run.
        if (writtenNames.contains(null) || compiled.properties.has(Trait.WRITES_COMPUTED_SETTING)) {
            session.untrackedSettings.markComputedNames();
            session.pinCoordinator();
        } else if (compiled.properties.getSettingCalls().stream().allMatch(SettingCall::writes)) {
            session.settings.announceCustomSettings(
                    writtenNames.stream().filter(Objects::nonNull).toList());
        }
        if (evaluatesOnWorkers(compiled)) {
            if (compiled.type != StatementType.SCHEMA) {
                synchronizer.checkWorkersCanFollow();
            }
            synchronizer.readUnknownSettings();
            if (compiled.properties.mayChangeSession()) {
                state.setAfterCoordinatorQuery(synchronizer::readChangedState);
            }
        }
    }

    public static void afterStatement(
            SessionState session, CompiledStatement compiled, List<ParameterValue> parameters) {
        StatementProperties properties = compiled.properties;
        if (properties.has(Trait.DEFINES)) {
            session.catalog.markRelationDefined();
        }
        if (properties.has(Trait.OPAQUE) || compiled.parsed instanceof ParsedStatement.Listen) {
            session.markListening();
        }
        if (properties.has(Trait.STORES_SESSION_CHANGE)) {
            // DDL on a local object would otherwise leave the epoch, and so UserCodeProperties, unchanged.
            session.catalog.markChanged();
        }
        if (properties.has(Trait.MAY_SEED_RANDOM)) {
            session.markRandomSeeded();
        }
        if (properties.has(Trait.SETS_HLL_DEFAULTS)) {
            session.untrackedSettings.markHllDefaults();
        }
        if (properties.mayChangeSession() && !readsBackInPipeline(session, compiled)) {
            new SettingSynchronizer(session, compiled, parameters).readChangedState();
        }
    }

    /**
     * A failed transaction cannot be read back, yet a custom setting that the statement defined survives the rollback. If it may
     * have defined a new one, the coordinator connection is never lent to another session.
     */
    static void afterFailure(SessionState session, CompiledStatement compiled, List<ParameterValue> parameters) {
        if (!compiled.properties.mayChangeSession()) {
            return;
        }
        Set<@Nullable String> names =
                new SettingSynchronizer(session, compiled, parameters).resolveNames(SettingCall::writes);
        if (compiled.properties.has(Trait.OPAQUE)) {
            names.addAll(compiled.properties.getCustomSettingsInBody());
            names.addAll(session.catalog.getCommittedVersion().userCode().customSettings());
        }
        Set<String> definedNames = session.settings.current().getCustomNames();
        if (names.stream()
                .anyMatch(name -> name != null && SettingNames.isCustom(name) && !definedNames.contains(name))) {
            session.untrackedSettings.invalidate();
            session.participants.cancellation().backends().stream()
                    .filter(backend -> backend.node().isCoordinator())
                    .forEach(Backend::retire);
        }
    }

    /** Applications set a tenant in this way in every transaction. Outside a block, the query would still see local values. */
    private static boolean readsBackInPipeline(SessionState session, CompiledStatement compiled) {
        return compiled.type == StatementType.COORDINATOR_QUERY
                && compiled.properties.has(Trait.ONLY_SETS_PARAMETERS)
                && session.isCoordinatorInTransaction();
    }

    /** Queues the read-back behind the statement if that is possible, and returns the action to run after the round trip. */
    static Runnable queueReadBack(
            SessionState session, CompiledStatement compiled, List<ParameterValue> parameters, Backend coordinator) {
        if (!readsBackInPipeline(session, compiled)) {
            return () -> {};
        }
        SettingSynchronizer synchronizer = new SettingSynchronizer(session, compiled, parameters);
        List<String> names = synchronizer.resolveNames(SettingCall::writes).stream()
                .filter(Objects::nonNull)
                .toList();
        return session.settings.queueReadBack(coordinator, names, false, synchronizer.getDeclaredLifetime());
    }

    /** Returns the names of the matching calls. A null stands for a computed name. */
    private Set<@Nullable String> resolveNames(Predicate<SettingCall> filter) {
        Set<@Nullable String> names = new HashSet<>();
        Charset charset = session.settings.current().charset();
        properties.getSettingCalls().stream()
                .filter(filter)
                .forEach(call -> names.add(call.resolveName(parameters, charset)));
        return names;
    }

    private void checkWorkersCanFollow() {
        if (session.untrackedSettings.hasComputedNames()
                && session.catalog.getVersion().userCode().shardsReadComputedSetting()) {
            throw ShoalException.refuse(
                    "this session has set a parameter by a computed name, and a policy, trigger or default on the shards reads one by a computed name",
                    "Use a constant name either in set_config or in current_setting.");
        }
        if (properties.has(Trait.CALLS_HLL)
                && (session.untrackedSettings.hasHllDefaults() || properties.has(Trait.SETS_HLL_DEFAULTS))) {
            throw ShoalException.refuse(
                    "hll_set_defaults and hll_set_max_sparse apply only to the coordinator, so this session cannot call hll functions on distributed tables",
                    "Pass the values as arguments or as type modifiers of hll, in a new session.");
        }
        // A CTE runs before the tasks that read its result. Any other set_config runs on the coordinator after them.
        Set<@Nullable String> writtenNames = resolveNames(call -> call.writes() && !call.inCte());
        for (String name : resolveNames(call -> !call.writes())) {
            if (name != null && (writtenNames.contains(name) || writtenNames.contains(null))) {
                throw ShoalException.refuse(
                        "a statement on distributed tables cannot both set and read parameter \"" + name + "\"",
                        "Call set_config in an earlier statement, or in a WITH clause that the statement reads.");
            }
        }
    }

    /** Reads the custom settings that the statement may use on a worker and that the session has not recorded. */
    private void readUnknownSettings() {
        Set<String> names =
                new HashSet<>(session.catalog.getVersion().userCode().customSettings());
        resolveNames(call -> !call.writes()).stream().filter(Objects::nonNull).forEach(names::add);
        names.removeIf(name -> !SettingNames.isCustom(name)
                || Settings.isRouterSetting(name)
                || !session.untrackedSettings.isUnknown(name, session.settings.current()));
        if (!names.isEmpty()) {
            session.transaction.beginQuery();
            Lifetime lifetime = session.isCoordinatorInTransaction() ? Lifetime.UNKNOWN : Lifetime.SESSION;
            session.settings.readBack(session.getCoordinator(), names, false, lifetime);
            session.untrackedSettings.markRead(names);
        }
    }

    private void readChangedState() {
        boolean opaque = properties.has(Trait.OPAQUE);
        Set<@Nullable String> writtenNames = resolveNames(SettingCall::writes);
        boolean readsAll = opaque || writtenNames.contains(null);
        Set<String> names = new HashSet<>(properties.getCustomSettingsInBody());
        writtenNames.stream().filter(Objects::nonNull).forEach(names::add);
        if (readsAll) {
            names.addAll(session.catalog.getVersion().userCode().customSettings());
            session.untrackedSettings.invalidate();
        }
        Lifetime lifetime = !session.isCoordinatorInTransaction()
                ? Lifetime.SESSION
                : opaque ? Lifetime.UNKNOWN : getDeclaredLifetime();
        Backend coordinator = session.getCoordinator();
        List<Row> connectionState = new ArrayList<>();
        if (opaque && !session.coordinatorLease.isPinned()) {
            coordinator.queue(HAS_CONNECTION_STATE, DataRows.collect(connectionState, coordinator.charset()));
        }
        session.settings.readBack(coordinator, names, readsAll, lifetime);
        session.untrackedSettings.markRead(names.stream()
                .filter(name -> !session.settings.current().getCustomNames().contains(name))
                .toList());
        if (!connectionState.isEmpty() && connectionState.getFirst().bool(0)) {
            session.pinCoordinator();
        }
    }

    private Lifetime getDeclaredLifetime() {
        List<SettingCall> writes = properties.getSettingCalls().stream()
                .filter(SettingCall::writes)
                .toList();
        if (writes.stream().allMatch(call -> Boolean.TRUE.equals(call.local()))) {
            return Lifetime.TRANSACTION;
        }
        // A call that was not evaluated leaves an earlier local value, which must not be recorded as lasting.
        boolean forSession = !session.settings.hasLocalValues()
                && writes.stream().allMatch(call -> Boolean.FALSE.equals(call.local()));
        return forSession ? Lifetime.SESSION : Lifetime.UNKNOWN;
    }
}
