package dev.shoal.router.backend;

import dev.shoal.router.protocol.RowSink;
import dev.shoal.sql.Quote;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What one connection's settings are known to be. A rollback undoes SET, so it makes a recent change unknown. */
public final class AppliedSettings {
    /** Set last and in this order, since they take away the right to set others. */
    private static final List<String> IDENTITY = List.of(Settings.AUTHORIZATION, Settings.ROLE);

    private static final List<String> LOCK_TABLE_SETTINGS =
            List.of("lock_timeout", Settings.ENCODING, Settings.AUTHORIZATION, Settings.ROLE);

    /** A NULL value resets its setting. */
    private static final String SET_ALL = """
            SELECT pg_catalog.count(pg_catalog.set_config(name, value, false))
            FROM ROWS FROM (pg_catalog.unnest($1::pg_catalog.text[]), pg_catalog.unnest($2::pg_catalog.text[])) s (name, value)""";

    /** RESET ALL that keeps the transaction's state of the queue of captured changes, as after a rollback to a savepoint. */
    private static final String RESET_IN_TRANSACTION = """
            DO $$ DECLARE
                names pg_catalog.text[] := '{shoal.constraint_modes,shoal.first_change,shoal.last_change,shoal.has_deferred_changes}';
                kept pg_catalog.text[] := ARRAY(SELECT pg_catalog.current_setting(name, true) FROM pg_catalog.unnest(names) name);
            BEGIN
                RESET ALL;
                PERFORM pg_catalog.set_config(name, value, true)
                FROM ROWS FROM (pg_catalog.unnest(names), pg_catalog.unnest(kept)) s (name, value) WHERE value OPERATOR(pg_catalog.<>) '';
            END $$""";

    private final Backend backend;
    private @Nullable Settings applied;

    /** A server process cannot undefine a custom setting: after a reset, current_setting gives an empty string instead of NULL. */
    private final Set<String> definedCustomNames = new HashSet<>();

    private boolean uncommitted;
    private long errorsAtChange;

    AppliedSettings(Backend backend) {
        this.backend = backend;
    }

    /** Queues whatever makes the connection match, and says whether there was anything. */
    public boolean apply(Settings requested) {
        return apply(requested, false);
    }

    /** Applies only the settings that affect LOCK TABLE, with commands that take no snapshot. */
    public void applyForLockTable(Settings requested) {
        updateCommitState();
        Map<String, String> values = new HashMap<>(applied == null ? Map.of() : applied.values());
        LOCK_TABLE_SETTINGS.forEach(name -> values.compute(name, (key, previous) -> requested.get(name)));
        apply(new Settings(values), true);
    }

    /** @param usesSetCommands valid only if no setting that differs is a list, which SET would quote as one element */
    private boolean apply(Settings requested, boolean usesSetCommands) {
        updateCommitState();
        Settings current = applied;
        if (current != null && (current == requested || current.values().equals(requested.values()))) {
            applied = requested;
            return false;
        }
        Map<String, String> from = current == null ? Map.of() : current.values();
        if (current == null || IDENTITY.stream().anyMatch(from::containsKey)) {
            backend.queue("SET SESSION AUTHORIZATION DEFAULT");
            backend.queue("RESET ROLE");
        }
        if (current == null) {
            backend.queue(usesSetCommands || backend.pipeline().status() == 'I' ? "RESET ALL" : RESET_IN_TRANSACTION);
            if (Connector.hasTransactionTimeout(backend.majorVersion())) {
                backend.queue(Connector.DISABLE_TRANSACTION_TIMEOUT);
            }
        }
        if (!Objects.equals(from.get(Settings.ENCODING), requested.get(Settings.ENCODING))) {
            set(Settings.ENCODING, requested.get(Settings.ENCODING), usesSetCommands);
        }
        assume(requested);
        Set<String> names = new HashSet<>(from.keySet());
        names.addAll(requested.values().keySet());
        IDENTITY.forEach(names::remove);
        names.remove(Settings.ENCODING);
        names.removeIf(name -> Objects.equals(from.get(name), requested.values().get(name)));
        if (usesSetCommands) {
            names.forEach(name -> set(name, requested.get(name), true));
        } else if (!names.isEmpty()) {
            backend.queue(
                    SET_ALL,
                    RowSink.DISCARD,
                    names,
                    names.stream().map(requested::get).toList());
        }
        for (String name : IDENTITY) {
            if (requested.get(name) != null) {
                set(name, requested.get(name), usesSetCommands);
            }
        }
        return true;
    }

    private void set(String name, @Nullable String value, boolean usesSetCommand) {
        if (usesSetCommand) {
            backend.queueOnce(
                    "SET " + Quote.identifier(name) + " TO " + (value == null ? "DEFAULT" : Quote.literal(value)));
        } else {
            backend.queue("SELECT pg_catalog.set_config($1, $2, false)", RowSink.DISCARD, name, value);
        }
    }

    /** Records settings that the connection has come by through the user's own statements. */
    public void assume(Settings actual) {
        applied = actual;
        if (!actual.getCustomNames().isEmpty()) {
            definedCustomNames.addAll(actual.getCustomNames());
        }
        uncommitted = true;
        errorsAtChange = backend.pipeline().getErrorCount();
        backend.pipeline().setCharset(actual.charset());
    }

    /** Returns the custom settings that any session has defined on this connection. */
    public Set<String> getDefinedCustomNames() {
        return definedCustomNames;
    }

    /** To be called with every rollback that is sent. */
    public void rolledBack() {
        if (uncommitted) {
            forget();
        }
    }

    void forget() {
        applied = null;
        uncommitted = false;
    }

    private void updateCommitState() {
        if (uncommitted && backend.pipeline().getErrorCount() != errorsAtChange) {
            forget();
        } else if (uncommitted && backend.isIdle()) {
            uncommitted = false;
        }
    }
}
