package dev.shoal.router.session.settings;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.function.SettingNames;
import dev.shoal.catalog.loader.Catalog;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Connector;
import dev.shoal.router.backend.Settings;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.router.runtime.LoginIdentity;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The settings that a direct login to the coordinator would have, and the parameters that the server reports.
 *
 * @param identity distinguishes a role or a database from an earlier one of the same name
 * @param catalogEpoch empty if the database has no catalog yet
 */
public record InitialSessionState(
        Settings settings,
        Map<String, String> reported,
        LoginIdentity identity,
        OptionalLong catalogEpoch,
        boolean hasLoginTrigger,
        ServerRelease serverRelease) {
    /** pgjdbc sets these at login, which hides their defaults. */
    private static final List<String> OVERRIDDEN_BY_DRIVER = List.of("timezone", "datestyle", Settings.ENCODING);

    private static final Set<String> CONNECTION_PARAMETERS = Set.of("user", "database", "options", "replication");

    /** A new server process has empty catalog caches, so each operator or join in a query costs it up to a millisecond. */
    private static final String FIND_ANY_ROLE_SETTING = "SELECT FROM pg_catalog.pg_db_role_setting LIMIT 1";

    /**
     * The settings of ALTER ROLE and ALTER DATABASE that apply to the login, each with its current value. One that only a
     * superuser may change has none, and so is not replayed: each worker has it as its own default.
     */
    private static final String READ_ROLE_SETTINGS = """
            SELECT name, CASE WHEN name NOT IN (SELECT pg_catalog.lower(p.name) FROM pg_catalog.pg_settings p WHERE context <> 'user')
                THEN pg_catalog.current_setting(name, true) END, o.option_value
            FROM pg_catalog.pg_db_role_setting s, pg_catalog.pg_options_to_table(s.setconfig) o, pg_catalog.lower(o.option_name) name
            WHERE s.setrole IN (0, $1) AND s.setdatabase IN (0, $2)
            ORDER BY s.setrole <> 0, s.setdatabase <> 0""";

    private static final String APPLY_SETTINGS = "SELECT pg_catalog.set_config("
            + "pg_catalog.unnest($1::pg_catalog.text[]), pg_catalog.unnest($2::pg_catalog.text[]), false)";

    private static final String READ_SETTINGS = "SELECT pg_catalog.unnest($1::pg_catalog.text[]),"
            + " pg_catalog.current_setting(pg_catalog.unnest($1::pg_catalog.text[]), true)";

    private static final String READ_IDENTITY = """
            SELECT usesysid, datid, pg_catalog.pg_conf_load_time(), pg_catalog.getdatabaseencoding(),
                   EXISTS (SELECT FROM pg_catalog.pg_event_trigger WHERE evtevent = 'login' AND evtname <> 'shoal_direct_dump')
            FROM pg_catalog.pg_stat_get_activity(pg_catalog.pg_backend_pid())""";

    /** Local and last, because this connection continues to use UTF-8. */
    private static final String CHECK_ENCODING = "SELECT pg_catalog.set_config('client_encoding', $1, true)";

    /** Everything that the defaults of a login depend on. */
    private record DefaultsKey(Node coordinator, LoginIdentity identity, String configurationLoadTime) {}

    private static final Cache<DefaultsKey, Map<String, String>> SERVER_DEFAULTS =
            Caffeine.newBuilder().maximumSize(1000).build();

    /** Applies the client's parameters to the login connection, so that the server validates them. */
    public static InitialSessionState read(Connector connector, Backend coordinator, Map<String, String> startup) {
        Map<String, String> requested = parseOptions(startup.getOrDefault("options", ""));
        startup.forEach((name, value) -> {
            if (!CONNECTION_PARAMETERS.contains(name) && !name.startsWith("_pq_.")) {
                requested.put(Settings.normalize(name), value);
            }
        });
        String requestedEncoding = requested.remove(Settings.ENCODING);
        Set<String> names = new HashSet<>(SettingNames.REPLICATED);
        names.add("statement_timeout");
        SessionTimeout.ALL.forEach(timeout -> names.add(timeout.settingName));
        names.addAll(requested.keySet());

        List<Row> anyRoleSetting = queueQuery(coordinator, FIND_ANY_ROLE_SETTING);
        List<Row> identityRows = queueQuery(coordinator, READ_IDENTITY);
        queueQuery(coordinator, APPLY_SETTINGS, requested.keySet(), requested.values());
        List<Row> settingRows = queueQuery(coordinator, READ_SETTINGS, names);
        List<Row> encodingRows = queueQuery(coordinator, CHECK_ENCODING, requestedEncoding);
        List<Row> epochRows = queueQuery(coordinator, Catalog.EPOCH_QUERY);
        try {
            coordinator.pipeline().finish();
        } catch (ShoalException e) {
            // The last query fails until the catalog is installed.
            if (encodingRows.isEmpty()) {
                throw e;
            }
        }

        Row identityRow = identityRows.getFirst();
        List<Row> roleSettings = anyRoleSetting.isEmpty()
                ? List.of()
                : coordinator.query(READ_ROLE_SETTINGS, identityRow.int8(0), identityRow.int8(1));
        Map<String, String> roleDefaults = new HashMap<>();
        roleSettings.forEach(row -> roleDefaults.put(row.text(0), row.text(2)));
        LoginIdentity identity = new LoginIdentity(identityRow.int8(0), identityRow.int8(1), roleDefaults);
        Map<String, String> values = new HashMap<>(ShoalSettings.getDefaults());
        addValues(roleSettings, values);
        addValues(settingRows, values);
        values.put(Settings.SERVER_ENCODING, identityRow.text(3));
        if (requestedEncoding != null) {
            requested.put(Settings.ENCODING, requestedEncoding);
            values.put(Settings.ENCODING, encodingRows.getFirst().text(0));
        }
        if (!requested.containsKey("application_name")) {
            values.put("application_name", roleDefaults.getOrDefault("application_name", ""));
        }
        if (!requested.keySet().containsAll(OVERRIDDEN_BY_DRIVER)) {
            Map<String, String> defaults = getServerDefaults(
                    connector, new DefaultsKey(coordinator.getServerAddress(), identity, identityRow.text(2)));
            OVERRIDDEN_BY_DRIVER.stream()
                    .filter(name -> !requested.containsKey(name))
                    .forEach(name -> values.put(name, defaults.get(name)));
        }
        OptionalLong epoch = epochRows.isEmpty()
                ? OptionalLong.empty()
                : OptionalLong.of(epochRows.getFirst().int8(0));
        return new InitialSessionState(
                new Settings(values),
                coordinator.reported(),
                identity,
                epoch,
                identityRow.bool(4),
                ServerRelease.parse(coordinator.reported().getOrDefault("server_version", "")));
    }

    /** Loads outside the cache's lock, which would pin a virtual thread for the duration of a login. */
    private static Map<String, String> getServerDefaults(Connector connector, DefaultsKey key) {
        Map<String, String> defaults = SERVER_DEFAULTS.getIfPresent(key);
        if (defaults == null) {
            defaults = connector.readServerDefaults(key.coordinator);
            SERVER_DEFAULTS.put(key, defaults);
        }
        return defaults;
    }

    /** Adds the settings that a login trigger has changed on the login connection. */
    public InitialSessionState withLoginTriggerSettings(Backend coordinator, Set<String> customSettings) {
        Set<String> names = new HashSet<>(customSettings);
        names.add(Settings.ROLE);
        Map<String, String> values = new HashMap<>();
        addValues(coordinator.query(SessionSettings.READ_CHANGED, names), values);
        values.keySet()
                .removeIf(name -> SessionSettings.NEVER_REPLAYED.contains(name) || name.equals(Settings.ENCODING));
        return new InitialSessionState(settings.with(values), reported, identity, catalogEpoch, true, serverRelease);
    }

    private static List<Row> queueQuery(Backend coordinator, String sql, @Nullable Object... parameters) {
        List<Row> rows = new ArrayList<>();
        coordinator.queue(sql, DataRows.collect(rows, coordinator.charset()), parameters);
        return rows;
    }

    private static void addValues(List<Row> rows, Map<String, String> values) {
        for (Row row : rows) {
            if (row.nullable(1) != null) {
                values.put(row.text(0), row.text(1));
                values.putAll(ShoalSettings.expand(row.text(0), row.text(1)));
            }
        }
    }

    /** Reads the {@code options} parameter: {@code -c name=value} and {@code --name=value}, with backslash escapes. */
    private static Map<String, String> parseOptions(String text) {
        Map<String, String> options = new LinkedHashMap<>();
        for (String escaped : text.strip().split("(?<!\\\\)\\s+", -1)) {
            String word = escaped.replaceAll("\\\\(.)", "$1").replaceFirst("^(-c|--)", "");
            int equals = word.indexOf('=');
            if (equals > 0) {
                options.put(
                        Settings.normalize(word.substring(0, equals)).replace('-', '_'), word.substring(equals + 1));
            } else if (!word.isEmpty()) {
                throw ShoalException.of(
                        SqlState.SYNTAX_ERROR, "invalid command-line argument for server process: " + word);
            }
        }
        return options;
    }
}
