package dev.shoal.sql;

import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** An error as the client will see it: the fields of a PostgreSQL ErrorResponse, keyed by their protocol letter. */
public final class ShoalException extends RuntimeException {
    public static final char SEVERITY = 'S';
    public static final char SQL_STATE = 'C';
    public static final char MESSAGE = 'M';
    public static final char DETAIL = 'D';
    public static final char HINT = 'H';
    public static final char POSITION = 'P';
    public static final char WHERE = 'W';
    public static final char SCHEMA = 's';
    public static final char TABLE = 't';
    public static final char CONSTRAINT = 'n';
    public static final char ROUTINE = 'R';

    /** What the router acts on where the SQLSTATE does not identify the condition. Clients never see it. */
    public enum Reason {
        /** The statement was planned under an outdated catalog, and may succeed if it is planned again. */
        STALE_CATALOG,
        /** No connection to a worker could be opened. */
        WORKER_UNREACHABLE,
        /** A concurrent commit invalidated what the statement had read. It may succeed on a new snapshot. */
        CONCURRENT_CHANGE,
        /** A refusal of a statement that uses a view with other privileges than the shards would check. */
        VIEW_PRIVILEGES,
        OTHER
    }

    private static final long serialVersionUID = 1;

    private final transient Map<Character, String> fields;
    private final Reason reason;

    public ShoalException(Map<Character, String> fields, @Nullable Throwable cause) {
        this(fields, cause, Reason.OTHER);
    }

    private ShoalException(Map<Character, String> fields, @Nullable Throwable cause, Reason reason) {
        super(fields.get(MESSAGE), cause);
        this.reason = reason;
        this.fields = Collections.unmodifiableMap(new LinkedHashMap<>(fields));
    }

    public static ShoalException of(SqlState sqlState, String message) {
        Map<Character, String> fields = new LinkedHashMap<>();
        fields.put(SEVERITY, "ERROR");
        fields.put('V', "ERROR");
        fields.put(SQL_STATE, sqlState.code());
        fields.put(MESSAGE, message);
        return new ShoalException(fields, null);
    }

    /** The refusal of the contract: 0A000, the cause and a hint. */
    public static ShoalException refuse(String cause, String hint) {
        return of(SqlState.FEATURE_NOT_SUPPORTED, cause).with(HINT, hint);
    }

    /** A copy with one field set, or removed when the value is null. */
    public ShoalException with(char field, @Nullable String value) {
        Map<Character, String> changed = new LinkedHashMap<>(fields);
        if (value == null) {
            changed.remove(field);
        } else {
            changed.put(field, value);
        }
        return new ShoalException(changed, getCause(), reason);
    }

    public ShoalException causedBy(Throwable cause) {
        return new ShoalException(fields, cause, reason);
    }

    /** A copy that tells the client that its connection ends. */
    public ShoalException fatal() {
        return with(SEVERITY, "FATAL").with('V', "FATAL");
    }

    public SqlState sqlState() {
        return SqlState.ofNullable(fields.get(SQL_STATE), SqlState.INTERNAL_ERROR);
    }

    public boolean is(SqlState sqlState) {
        return sqlState().equals(sqlState);
    }

    /** Whether the SQLSTATE has the same two-character class as {@code sqlState}. */
    public boolean isInClassOf(SqlState sqlState) {
        return sqlState().getClassCode().equals(sqlState.getClassCode());
    }

    /** Whether the server reports one of these C functions as the source. Unlike the message, it is not translated. */
    public boolean isRaisedBy(String... routineNames) {
        return Arrays.asList(routineNames).contains(fields.get(ROUTINE));
    }

    public Reason reason() {
        return reason;
    }

    public ShoalException withReason(Reason newReason) {
        return new ShoalException(fields, getCause(), newReason);
    }

    public String message() {
        return fields.getOrDefault(MESSAGE, "");
    }

    public @Nullable String field(char field) {
        return fields.get(field);
    }

    public Map<Character, String> fields() {
        return fields;
    }
}
