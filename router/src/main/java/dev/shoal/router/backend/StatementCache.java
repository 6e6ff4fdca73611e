package dev.shoal.router.backend;

import dev.shoal.router.protocol.ParameterValue;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The statements that are prepared on one connection, least recently used first. */
final class StatementCache {
    private static final int CAPACITY = 512;
    private static final int MAX_SQL_LENGTH = 16 << 10;

    /** PostgreSQL reads these as it parses, so a prepared statement would keep their first value. */
    private static final Pattern TIME_KEYWORD = Pattern.compile("(?i)\\b(now|today|tomorrow|yesterday)\\b(?!\\()");

    private final Map<String, Entry> entries = new LinkedHashMap<>(16, 0.75f, true);
    private final int[] recentHashes = new int[4 * CAPACITY];
    private long counter;

    static final class Entry {
        final String sql;
        final byte[] name;
        private final Object scope;
        private final int[] types;

        private Entry(String sql, byte[] name, Object scope, int[] types) {
            this.sql = sql;
            this.name = name;
            this.scope = scope;
            this.types = types;
        }

        boolean matches(Object requestedScope, List<ParameterValue> parameters) {
            if (!scope.equals(requestedScope) || types.length != parameters.size()) {
                return false;
            }
            for (int i = 0; i < types.length; i++) {
                if (types[i] != parameters.get(i).type()) {
                    return false;
                }
            }
            return true;
        }
    }

    static boolean isCacheable(String sql) {
        return sql.length() <= MAX_SQL_LENGTH && !TIME_KEYWORD.matcher(sql).find();
    }

    /** Returns whether {@code sql} was used recently. Caching a statement that runs once would evict those that recur. */
    boolean recordUse(String sql) {
        int hash = sql.hashCode();
        int slot = Math.floorMod(hash, recentHashes.length);
        boolean known = recentHashes[slot] == hash;
        recentHashes[slot] = hash;
        return known;
    }

    @Nullable
    Entry find(String sql) {
        return entries.get(sql);
    }

    Entry add(String sql, Object scope, List<ParameterValue> parameters) {
        byte[] name = ("shoal_" + ++counter).getBytes(StandardCharsets.US_ASCII);
        Entry entry = new Entry(
                sql,
                name,
                scope,
                parameters.stream().mapToInt(ParameterValue::type).toArray());
        entries.put(sql, entry);
        return entry;
    }

    /** Takes out an entry if there are too many. The caller closes it. */
    @Nullable
    Entry evict() {
        if (entries.size() < CAPACITY) {
            return null;
        }
        Iterator<Entry> oldest = entries.values().iterator();
        Entry entry = oldest.next();
        oldest.remove();
        return entry;
    }

    /** Removes every statement but the router's own, and returns their names. The caller closes them. */
    List<byte[]> removeClientStatements() {
        List<byte[]> names = new ArrayList<>();
        entries.values().removeIf(entry -> entry.scope != Backend.FIXED && names.add(entry.name));
        return names;
    }

    void remove(Entry entry) {
        entries.remove(entry.sql, entry);
    }
}
