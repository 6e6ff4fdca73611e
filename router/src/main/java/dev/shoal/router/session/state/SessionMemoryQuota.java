package dev.shoal.router.session.state;

import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.lexer.Statement;
import java.util.concurrent.atomic.AtomicLong;

/** Limits the heap that named statements and portals retain until their session closes them. */
final class SessionMemoryQuota {
    private static final long SESSION_LIMIT_BYTES = Runtime.getRuntime().maxMemory() / 4;
    private static final long PROCESS_LIMIT_BYTES = Runtime.getRuntime().maxMemory() / 3;

    /** A session that uses no more than this is exempt from the process limit, so that others cannot lock it out. */
    private static final long GUARANTEED_BYTES = 1 << 20;

    private static final int OBJECT_BYTES = 500;
    private static final int TOKEN_BYTES = 100;

    private static final AtomicLong PROCESS_USED_BYTES = new AtomicLong();

    private long usedBytes;

    static long estimateBytes(PreparedStatement prepared) {
        Statement statement = prepared.statement;
        return OBJECT_BYTES
                + (statement == null
                        ? 0
                        : 2L * statement.text().length()
                                + (long) TOKEN_BYTES * statement.tokens().size());
    }

    static long estimateBytes(Portal portal) {
        long statementBytes = portal.prepared.named ? OBJECT_BYTES : estimateBytes(portal.prepared);
        return statementBytes
                + portal.parameters.stream()
                        .mapToLong(value -> TOKEN_BYTES + value.size())
                        .sum();
    }

    void reserve(long byteCount) {
        if (usedBytes + byteCount > SESSION_LIMIT_BYTES) {
            throw createLimitError(byteCount, "this session", SESSION_LIMIT_BYTES);
        }
        if (PROCESS_USED_BYTES.addAndGet(byteCount) > PROCESS_LIMIT_BYTES && usedBytes + byteCount > GUARANTEED_BYTES) {
            PROCESS_USED_BYTES.addAndGet(-byteCount);
            throw createLimitError(byteCount, "all sessions", PROCESS_LIMIT_BYTES);
        }
        usedBytes += byteCount;
    }

    void release(long byteCount) {
        usedBytes -= byteCount;
        PROCESS_USED_BYTES.addAndGet(-byteCount);
    }

    private static ShoalException createLimitError(long byteCount, String owner, long limitBytes) {
        return ShoalException.of(
                        SqlState.PROGRAM_LIMIT_EXCEEDED,
                        "could not reserve %d bytes: the prepared statements and portals of %s are limited to %d MB"
                                .formatted(byteCount, owner, limitBytes >> 20))
                .with(ShoalException.HINT, "Close those that are no longer needed, or give the router a larger heap.");
    }
}
