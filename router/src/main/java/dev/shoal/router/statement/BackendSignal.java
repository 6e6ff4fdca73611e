package dev.shoal.router.statement;

import dev.shoal.sql.ShoalException;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A call of {@code pg_cancel_backend} or {@code pg_terminate_backend} that PostgreSQL has allowed. It reaches only a
 * connection to the coordinator, so Shoal's functions of those names report it, for the router to stop the shards' work.
 */
public record BackendSignal(long pid, boolean terminates) {
    public static final Set<String> FUNCTIONS = Set.of("pg_cancel_backend", "pg_terminate_backend");

    /** The server writes the innermost function on the first line, and quotes any other name that could look like it. */
    private static final Pattern CONTEXT = Pattern.compile("[^\"\n]* shoal\\.pg_(cancel|terminate)_backend\\(");

    /** Null for any other notice. */
    public static @Nullable BackendSignal fromNotice(Map<Character, String> notice) {
        Matcher context = CONTEXT.matcher(notice.getOrDefault(ShoalException.WHERE, ""));
        return "INFO".equals(notice.get('V')) && context.lookingAt()
                ? new BackendSignal(
                        Long.parseLong(notice.getOrDefault(ShoalException.MESSAGE, "")),
                        context.group(1).equals("terminate"))
                : null;
    }
}
