package dev.shoal.sql;

import org.jspecify.annotations.Nullable;

/** A five-character SQLSTATE. It is not an enum, because servers and users' routines can raise any code. */
public record SqlState(String code) {
    public static final SqlState SUCCESSFUL_COMPLETION = new SqlState("00000");
    public static final SqlState WARNING = new SqlState("01000");
    public static final SqlState CONNECTION_EXCEPTION = new SqlState("08000");
    public static final SqlState UNABLE_TO_CONNECT = new SqlState("08001");
    public static final SqlState CONNECTION_DOES_NOT_EXIST = new SqlState("08003");
    public static final SqlState CONNECTION_REJECTED = new SqlState("08004");
    public static final SqlState CONNECTION_FAILURE = new SqlState("08006");
    public static final SqlState TRANSACTION_RESOLUTION_UNKNOWN = new SqlState("08007");
    public static final SqlState PROTOCOL_VIOLATION = new SqlState("08P01");
    public static final SqlState FEATURE_NOT_SUPPORTED = new SqlState("0A000");
    public static final SqlState STACKED_DIAGNOSTICS_ACCESSED_WITHOUT_ACTIVE_HANDLER = new SqlState("0Z002");
    public static final SqlState CASE_NOT_FOUND = new SqlState("20000");
    public static final SqlState CARDINALITY_VIOLATION = new SqlState("21000");
    public static final SqlState DATA_EXCEPTION = new SqlState("22000");
    public static final SqlState NULL_VALUE_NOT_ALLOWED = new SqlState("22004");
    public static final SqlState ERROR_IN_ASSIGNMENT = new SqlState("22005");
    public static final SqlState INVALID_ROW_COUNT_IN_LIMIT_CLAUSE = new SqlState("2201W");
    public static final SqlState INVALID_ROW_COUNT_IN_RESULT_OFFSET_CLAUSE = new SqlState("2201X");
    public static final SqlState CHARACTER_NOT_IN_REPERTOIRE = new SqlState("22021");
    public static final SqlState INVALID_PARAMETER_VALUE = new SqlState("22023");
    public static final SqlState INVALID_ESCAPE_SEQUENCE = new SqlState("22025");
    public static final SqlState ARRAY_ELEMENT_ERROR = new SqlState("2202E");
    public static final SqlState BAD_COPY_FILE_FORMAT = new SqlState("22P04");
    public static final SqlState UNTRANSLATABLE_CHARACTER = new SqlState("22P05");
    public static final SqlState RESTRICT_VIOLATION = new SqlState("23001");
    public static final SqlState FOREIGN_KEY_VIOLATION = new SqlState("23503");
    public static final SqlState UNIQUE_VIOLATION = new SqlState("23505");
    public static final SqlState ACTIVE_SQL_TRANSACTION = new SqlState("25001");
    public static final SqlState READ_ONLY_SQL_TRANSACTION = new SqlState("25006");
    public static final SqlState NO_ACTIVE_SQL_TRANSACTION = new SqlState("25P01");
    public static final SqlState IN_FAILED_SQL_TRANSACTION = new SqlState("25P02");
    public static final SqlState IDLE_IN_TRANSACTION_SESSION_TIMEOUT = new SqlState("25P03");
    public static final SqlState TRANSACTION_TIMEOUT = new SqlState("25P04");
    public static final SqlState INVALID_SQL_STATEMENT_NAME = new SqlState("26000");
    public static final SqlState TRIGGERED_DATA_CHANGE_VIOLATION = new SqlState("27000");
    public static final SqlState INVALID_AUTHORIZATION_SPECIFICATION = new SqlState("28000");
    public static final SqlState INVALID_PASSWORD = new SqlState("28P01");
    public static final SqlState INVALID_TRANSACTION_TERMINATION = new SqlState("2D000");
    public static final SqlState S_R_E_FUNCTION_EXECUTED_NO_RETURN_STATEMENT = new SqlState("2F005");
    public static final SqlState INVALID_CURSOR_NAME = new SqlState("34000");
    public static final SqlState E_R_I_E_TRIGGER_PROTOCOL_VIOLATED = new SqlState("39P01");
    public static final SqlState INVALID_SAVEPOINT_SPECIFICATION = new SqlState("3B001");
    public static final SqlState INVALID_SCHEMA_NAME = new SqlState("3F000");
    public static final SqlState TRANSACTION_ROLLBACK = new SqlState("40000");
    public static final SqlState SERIALIZATION_FAILURE = new SqlState("40001");
    public static final SqlState DEADLOCK_DETECTED = new SqlState("40P01");
    public static final SqlState SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION = new SqlState("42000");
    public static final SqlState INSUFFICIENT_PRIVILEGE = new SqlState("42501");
    public static final SqlState SYNTAX_ERROR = new SqlState("42601");
    public static final SqlState AMBIGUOUS_COLUMN = new SqlState("42702");
    public static final SqlState UNDEFINED_COLUMN = new SqlState("42703");
    public static final SqlState UNDEFINED_OBJECT = new SqlState("42704");
    public static final SqlState DUPLICATE_OBJECT = new SqlState("42710");
    public static final SqlState DUPLICATE_FUNCTION = new SqlState("42723");
    public static final SqlState GROUPING_ERROR = new SqlState("42803");
    public static final SqlState DATATYPE_MISMATCH = new SqlState("42804");
    public static final SqlState WRONG_OBJECT_TYPE = new SqlState("42809");
    public static final SqlState UNDEFINED_FUNCTION = new SqlState("42883");
    public static final SqlState UNDEFINED_TABLE = new SqlState("42P01");
    public static final SqlState UNDEFINED_PARAMETER = new SqlState("42P02");
    public static final SqlState DUPLICATE_CURSOR = new SqlState("42P03");
    public static final SqlState DUPLICATE_PSTATEMENT = new SqlState("42P05");
    public static final SqlState INVALID_CURSOR_DEFINITION = new SqlState("42P11");
    public static final SqlState INVALID_FUNCTION_DEFINITION = new SqlState("42P13");
    public static final SqlState INDETERMINATE_DATATYPE = new SqlState("42P18");
    public static final SqlState INSUFFICIENT_RESOURCES = new SqlState("53000");
    public static final SqlState OUT_OF_MEMORY = new SqlState("53200");
    public static final SqlState TOO_MANY_CONNECTIONS = new SqlState("53300");
    public static final SqlState CONFIGURATION_LIMIT_EXCEEDED = new SqlState("53400");
    public static final SqlState PROGRAM_LIMIT_EXCEEDED = new SqlState("54000");
    public static final SqlState STATEMENT_TOO_COMPLEX = new SqlState("54001");
    public static final SqlState OBJECT_NOT_IN_PREREQUISITE_STATE = new SqlState("55000");
    public static final SqlState OBJECT_IN_USE = new SqlState("55006");
    public static final SqlState LOCK_NOT_AVAILABLE = new SqlState("55P03");
    public static final SqlState QUERY_CANCELED = new SqlState("57014");
    public static final SqlState ADMIN_SHUTDOWN = new SqlState("57P01");
    public static final SqlState IDLE_SESSION_TIMEOUT = new SqlState("57P05");
    public static final SqlState IO_ERROR = new SqlState("58030");
    public static final SqlState PLPGSQL_ERROR = new SqlState("P0000");
    public static final SqlState RAISE_EXCEPTION = new SqlState("P0001");
    public static final SqlState NO_DATA_FOUND = new SqlState("P0002");
    public static final SqlState TOO_MANY_ROWS = new SqlState("P0003");
    public static final SqlState ASSERT_FAILURE = new SqlState("P0004");
    public static final SqlState INTERNAL_ERROR = new SqlState("XX000");
    public static final SqlState DATA_CORRUPTED = new SqlState("XX001");

    public static SqlState ofNullable(@Nullable String code, SqlState fallback) {
        return code == null ? fallback : new SqlState(code);
    }

    /** The first two characters, which name the class of the condition. */
    public String getClassCode() {
        return code.substring(0, 2);
    }
}
