package dev.shoal.router.session.settings;

import dev.shoal.catalog.Row;
import dev.shoal.catalog.function.SettingNames;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Settings;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.sql.Quote;
import java.util.ArrayList;
import java.util.Collection;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A session's settings across its transactions. The client's SET runs on the coordinator, which validates it. This class records
 * the outcome, so that it can be applied to any connection.
 */
public final class SessionSettings {
    private static final String READ_NAMED = """
            SELECT name, pg_catalog.current_setting(name, true) FROM pg_catalog.unnest($1::pg_catalog.text[]) name""";

    /** Adds every setting that was changed in the session. {@code pg_settings} omits custom settings that no library defines. */
    static final String READ_CHANGED = READ_NAMED + """
             UNION SELECT pg_catalog.lower(name), pg_catalog.current_setting(name) FROM pg_catalog.pg_settings
            WHERE source = 'session' AND context IN ('user', 'superuser')""";

    private static final String SET_LOCAL = """
            SELECT name, pg_catalog.current_setting(name, true), pg_catalog.set_config(name, value, true)
            FROM ROWS FROM (pg_catalog.unnest($1::pg_catalog.text[]), pg_catalog.unnest($2::pg_catalog.text[])) s (name, value)""";

    /** These describe one transaction or one connection. */
    static final Set<String> NEVER_REPLAYED =
            Set.of("transaction_isolation", "transaction_read_only", "transaction_deferrable", "seed");

    public enum Lifetime {
        SESSION,
        TRANSACTION,
        /** As with {@code set_config} in a function: only the server can tell, after the commit. */
        UNKNOWN
    }

    /**
     * @param afterCommit the settings that remain after a commit
     * @param uncertainNames the settings to read again after a commit
     */
    public record State(Settings current, Settings afterCommit, Set<String> uncertainNames) {}

    private final Settings initial;
    private final Map<SessionTimeout, Long> timeoutMillis = new EnumMap<>(SessionTimeout.class);

    private State state;
    private long statementTimeoutMillis;

    /** The custom settings that the running statement is about to define. */
    private Collection<String> announcedNames = List.of();

    public SessionSettings(Settings initial) {
        this.initial = initial;
        this.state = new State(initial, initial, Set.of());
        readTimeouts();
    }

    public Settings current() {
        return state.current;
    }

    public long getStatementTimeoutMillis() {
        return statementTimeoutMillis;
    }

    /** Returns 0 for a disabled timeout. */
    public long getTimeoutMillis(SessionTimeout timeout) {
        return timeoutMillis.getOrDefault(timeout, 0L);
    }

    public boolean standardConformingStrings() {
        return state.current.isOn("standard_conforming_strings");
    }

    public State save() {
        return state;
    }

    /** As in PostgreSQL, a custom setting remains defined for the rest of the session. */
    public void restore(State saved) {
        if (saved.equals(state)) {
            return;
        }
        Settings current = defineMissing(saved.current, state.current.getCustomNames());
        Settings afterCommit = saved.afterCommit == saved.current
                ? current
                : defineMissing(saved.afterCommit, current.getCustomNames());
        state = new State(current, afterCommit, saved.uncertainNames);
        readTimeouts();
    }

    private static Settings defineMissing(Settings settings, Set<String> customNames) {
        if (settings.getCustomNames().containsAll(customNames)) {
            return settings;
        }
        Map<String, String> missing = new HashMap<>();
        customNames.stream()
                .filter(name -> !settings.getCustomNames().contains(name))
                .forEach(name -> missing.put(name, Settings.DEFAULT_VALUE));
        return settings.with(missing);
    }

    private void readTimeouts() {
        statementTimeoutMillis = readMilliseconds("statement_timeout");
        SessionTimeout.ALL.forEach(timeout -> timeoutMillis.put(timeout, readMilliseconds(timeout.storageName)));
    }

    private long readMilliseconds(String name) {
        String value = state.current.get(name);
        return value == null || value.equals("0") ? 0 : ShoalSettings.parseMilliseconds(value);
    }

    public void reset() {
        restore(new State(initial, initial, Set.of()));
    }

    /** Lets the running statement borrow connections on which other sessions have defined {@code names}, since it defines them too. */
    public void announceCustomSettings(Collection<String> names) {
        announcedNames = names;
    }

    /** Returns whether every custom setting that is defined on {@code backend} is defined in this session. */
    public boolean isCompatibleWith(Backend backend) {
        for (String name : backend.settings().getDefinedCustomNames()) {
            if (!state.current.getCustomNames().contains(name) && !announcedNames.contains(name)) {
                return false;
            }
        }
        return true;
    }

    /** Records values that the coordinator has now. The router's own settings are validated, and their aliases are set. */
    public void record(Backend coordinator, Map<String, String> values, Lifetime lifetime) {
        Map<String, String> changed = new HashMap<>(values);
        changed.keySet().removeIf(name -> NEVER_REPLAYED.contains(name) || isInternalName(name));
        for (Map.Entry<String, String> entry : Map.copyOf(changed).entrySet()) {
            if (!entry.getValue().equals(state.current.get(entry.getKey())) || values.size() == 1) {
                ShoalSettings.expand(entry.getKey(), entry.getValue()).forEach((name, value) -> {
                    changed.put(name, value);
                    String scope = lifetime == Lifetime.TRANSACTION ? "LOCAL " : "";
                    coordinator.queueOnce("SET " + scope + name + " = " + Quote.literal(value));
                });
            }
        }
        coordinator.pipeline().finish();
        Set<String> uncertainNames = new HashSet<>(state.uncertainNames);
        if (lifetime == Lifetime.UNKNOWN) {
            uncertainNames.addAll(changed.keySet());
        }
        Settings current = state.current.with(changed);
        Settings afterCommit = state.afterCommit;
        if (lifetime == Lifetime.SESSION) {
            afterCommit = afterCommit == state.current ? current : afterCommit.with(changed);
        }
        restore(new State(current, afterCommit, uncertainNames));
        coordinator.settings().assume(state.current);
    }

    /** Returns whether {@link #record} can reject or replace a value that the coordinator has accepted. */
    public static boolean isValidatedByRouter(String name) {
        return Settings.isRouterSetting(name)
                || name.equals(Settings.ENCODING)
                || SessionTimeout.findByName(name).isPresent();
    }

    /** Returns whether {@code name} passes data between the router and its SQL functions. */
    private boolean isInternalName(String name) {
        return name.startsWith("shoal.") && initial.get(name) == null;
    }

    /** Sets {@code values} as SET LOCAL does, and returns the previous values. */
    public Map<String, String> setLocal(Backend coordinator, Map<String, String> values) {
        Map<String, String> previousValues = new HashMap<>();
        Map<String, String> newValues = new HashMap<>();
        List<String> names = List.copyOf(values.keySet());
        List<@Nullable String> arguments = new ArrayList<>();
        names.forEach(name -> arguments.add(Settings.DEFAULT_VALUE.equals(values.get(name)) ? null : values.get(name)));
        for (Row row : coordinator.query(SET_LOCAL, names, arguments)) {
            String name = Settings.normalize(row.text(0));
            previousValues.put(name, markDefault(name, Objects.requireNonNullElse(row.nullable(1), "")));
            newValues.put(
                    name,
                    Settings.DEFAULT_VALUE.equals(values.get(row.text(0))) ? Settings.DEFAULT_VALUE : row.text(2));
        }
        record(coordinator, newValues, Lifetime.TRANSACTION);
        return previousValues;
    }

    /** Returns whether the value of {@code name} that outlives the transaction has changed since {@code earlier}. */
    public boolean isSetForSessionSince(State earlier, String name) {
        return !Objects.equals(state.afterCommit.get(name), earlier.afterCommit.get(name));
    }

    /**
     * Reads back and records settings from the coordinator, in one round trip with whatever is queued there.
     *
     * @param all whether to read, besides {@code names}, every setting that the session is known or listed to have changed
     */
    public void readBack(Backend coordinator, Collection<String> names, boolean all, Lifetime lifetime) {
        Runnable recordResult = queueReadBack(coordinator, names, all, lifetime);
        coordinator.pipeline().finish();
        recordResult.run();
    }

    /** Queues the query of {@link #readBack}, and returns the action that records its result once the pipeline has finished. */
    public Runnable queueReadBack(Backend coordinator, Collection<String> names, boolean all, Lifetime lifetime) {
        Set<String> requestedNames = new HashSet<>(names);
        if (all) {
            requestedNames.addAll(state.current.values().keySet());
            requestedNames.addAll(List.of(Settings.ROLE, Settings.AUTHORIZATION));
        }
        List<Row> rows = new ArrayList<>();
        coordinator.queue(
                all ? READ_CHANGED : READ_NAMED, DataRows.collect(rows, coordinator.charset()), requestedNames);
        return () -> recordRows(coordinator, rows, lifetime);
    }

    private void recordRows(Backend coordinator, List<Row> rows, Lifetime lifetime) {
        Map<String, String> values = new HashMap<>();
        for (Row row : rows) {
            if (row.nullable(1) != null) {
                values.put(row.text(0), markDefault(row.text(0), row.text(1)));
            }
        }
        // Only a superuser may set this, so it is replayed only once it has changed.
        if (state.current.get(Settings.AUTHORIZATION) == null) {
            values.remove(Settings.AUTHORIZATION, coordinator.reported().getOrDefault(Settings.AUTHORIZATION, ""));
        }
        record(coordinator, values, lifetime);
    }

    /** An unset custom setting reads as an empty string, which a server that has loaded the setting's library may reject. */
    private String markDefault(String name, String value) {
        return value.isEmpty() && SettingNames.isCustom(name) && state.current.get(name) == null
                ? Settings.DEFAULT_VALUE
                : value;
    }

    /** Queues the login values of {@code names}, because RESET gives a pooled connection its own defaults. */
    public void queueInitialValues(Backend coordinator, Collection<String> names, Lifetime lifetime) {
        for (String name : names) {
            String value = initial.get(SessionTimeout.findByName(name)
                    .map(timeout -> timeout.storageName)
                    .orElse(name));
            if (value != null) {
                coordinator.queue(
                        "SELECT pg_catalog.set_config($1, $2, $3)",
                        RowSink.DISCARD,
                        name,
                        value,
                        lifetime == Lifetime.TRANSACTION);
            }
        }
    }

    /** Returns whether a commit changes the settings. */
    public boolean hasLocalValues() {
        return state.current != state.afterCommit;
    }

    /** Discards the values that were local to a transaction that has committed on {@code coordinator}. */
    public void discardLocalValues(Backend coordinator) {
        Set<String> uncertainNames = state.uncertainNames;
        restore(new State(state.afterCommit, state.afterCommit, Set.of()));
        coordinator.settings().assume(state.current);
        if (!uncertainNames.isEmpty()) {
            readBack(coordinator, uncertainNames, false, Lifetime.SESSION);
        }
    }
}
