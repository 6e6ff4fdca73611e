package dev.shoal.router.routine.interpreter;

import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.plpgsql.Namespace;
import dev.shoal.sql.plpgsql.PlStatement;
import dev.shoal.sql.plpgsql.SqlFragment;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;

/** Executes RAISE, ASSERT and GET DIAGNOSTICS. */
final class DiagnosticStatements {
    private static final List<String> LEVELS = List.of("debug", "log", "notice", "warning", "error");
    private static final Map<String, Character> OPTION_FIELDS = Map.of(
            "errcode", ShoalException.SQL_STATE,
            "message", ShoalException.MESSAGE,
            "detail", ShoalException.DETAIL,
            "hint", ShoalException.HINT,
            "column", 'c',
            "constraint", ShoalException.CONSTRAINT,
            "datatype", 'd',
            "table", ShoalException.TABLE,
            "schema", ShoalException.SCHEMA);
    private static final Map<String, Character> ITEM_FIELDS = Map.of(
            "returned_sqlstate", ShoalException.SQL_STATE,
            "message_text", ShoalException.MESSAGE,
            "pg_exception_detail", ShoalException.DETAIL,
            "pg_exception_hint", ShoalException.HINT,
            "column_name", 'c',
            "constraint_name", ShoalException.CONSTRAINT,
            "pg_datatype_name", 'd',
            "table_name", ShoalException.TABLE,
            "schema_name", ShoalException.SCHEMA);

    private final Frame frame;
    private final RoutineContext context;
    private final SqlEvaluator evaluator;
    private final VariableAssigner assigner;
    private final long routineOid;

    DiagnosticStatements(Frame frame, SqlEvaluator evaluator, VariableAssigner assigner, long routineOid) {
        this.frame = frame;
        this.context = frame.context;
        this.evaluator = evaluator;
        this.assigner = assigner;
        this.routineOid = routineOid;
    }

    void executeRaise(PlStatement.Raise raise) {
        if (raise.condition() == null
                && raise.format() == null
                && raise.options().isEmpty()) {
            throw getHandledError("RAISE without parameters");
        }
        boolean isError = raise.level().equals("exception");
        String severity = isError ? "ERROR" : raise.level().toUpperCase(Locale.ROOT);
        Map<Character, String> fields = new LinkedHashMap<>();
        fields.put(ShoalException.SEVERITY, severity);
        fields.put('V', severity);
        if (raise.condition() != null) {
            fields.put(ShoalException.SQL_STATE, raise.condition());
        }
        if (raise.format() != null) {
            fields.put(ShoalException.MESSAGE, formatMessage(raise.format(), raise.arguments()));
        }
        for (Map.Entry<String, SqlFragment> option : raise.options()) {
            String value = evaluator.evaluate(option.getValue()).text();
            if (value == null) {
                throw ShoalException.of(SqlState.NULL_VALUE_NOT_ALLOWED, "RAISE statement option cannot be null");
            }
            if (fields.put(Objects.requireNonNull(OPTION_FIELDS.get(option.getKey())), value) != null) {
                throw ShoalException.of(
                        SqlState.SYNTAX_ERROR,
                        "RAISE option already specified: " + option.getKey().toUpperCase(Locale.ROOT));
            }
        }
        String condition = fields.get(ShoalException.SQL_STATE);
        SqlState state =
                condition == null ? SqlState.SUCCESSFUL_COMPLETION : ErrorConditions.getSqlState(condition, context);
        if (isError && state.equals(SqlState.SUCCESSFUL_COMPLETION)) {
            state = SqlState.RAISE_EXCEPTION;
        }
        fields.putIfAbsent(ShoalException.MESSAGE, condition == null ? state.code() : condition);
        boolean isPlainWarning = condition == null && raise.level().equals("warning");
        fields.put(ShoalException.SQL_STATE, (isPlainWarning ? SqlState.WARNING : state).code());
        fields.put(ShoalException.ROUTINE, "exec_stmt_raise");
        if (isError) {
            throw new ShoalException(fields, null);
        }
        if (isSentToClient(raise.level())) {
            fields.put(ShoalException.WHERE, context.getStack().formatContext(0));
            context.getRunner().sendNotice(fields);
        }
    }

    private boolean isSentToClient(String level) {
        String threshold = getSetting("client_min_messages", "notice").toLowerCase(Locale.ROOT);
        return level.equals("info")
                || LEVELS.indexOf(level) >= LEVELS.indexOf(threshold.equals("info") ? "notice" : threshold);
    }

    private String getSetting(String name, String defaultValue) {
        return context.getPlanContext().setting(name).orElse(defaultValue);
    }

    private String formatMessage(String format, List<SqlFragment> arguments) {
        StringBuilder message = new StringBuilder();
        Iterator<SqlFragment> remaining = arguments.iterator();
        for (int i = 0; i < format.length(); i++) {
            if (format.charAt(i) != '%') {
                message.append(format.charAt(i));
            } else if (format.startsWith("%%", i)) {
                message.append(format.charAt(i++));
            } else if (remaining.hasNext()) {
                message.append(Objects.requireNonNullElse(
                        evaluator.evaluate(remaining.next()).text(), "<NULL>"));
            } else {
                throw ShoalException.of(SqlState.SYNTAX_ERROR, "too few parameters specified for RAISE");
            }
        }
        return message.toString();
    }

    void executeAssert(PlStatement.Assert assertion) {
        boolean enabled = evaluator.isTrue(CHECK_ASSERTS);
        if (enabled && !evaluator.isTrue(assertion.condition())) {
            String message = assertion.message() == null
                    ? null
                    : evaluator.evaluate(assertion.message()).text();
            throw ShoalException.of(SqlState.ASSERT_FAILURE, Objects.requireNonNullElse(message, "assertion failed"))
                    .with(ShoalException.ROUTINE, "exec_stmt_assert");
        }
    }

    private static final SqlFragment CHECK_ASSERTS = new SqlFragment(
            "coalesce(pg_catalog.current_setting('plpgsql.check_asserts', true), 'on')::pg_catalog.bool",
            Namespace.EMPTY);

    void executeGetDiagnostics(PlStatement.GetDiagnostics statement) {
        for (Map.Entry<PlStatement.Target, String> item : statement.items()) {
            assigner.assign(item.getKey(), getItem(item.getValue()));
        }
    }

    private Value getItem(String item) {
        return switch (item) {
            case "row_count" -> new Value(DataType.INT8, Long.toString(frame.rowCount));
            case "pg_routine_oid" -> new Value(DataType.OID, Long.toString(routineOid));
            case "pg_context" -> Value.ofText(context.getStack().formatContext(0));
            case "pg_exception_context" ->
                Value.ofText(ErrorConditions.addContext(
                                getHandledError("GET STACKED DIAGNOSTICS"),
                                context.getStack().formatContext(1))
                        .field(ShoalException.WHERE));
            default -> {
                char field = Objects.requireNonNull(ITEM_FIELDS.get(item), item);
                yield Value.ofText(Objects.requireNonNullElse(
                        getHandledError("GET STACKED DIAGNOSTICS").field(field), ""));
            }
        };
    }

    private ShoalException getHandledError(String command) {
        if (frame.handledError == null) {
            throw ShoalException.of(
                    SqlState.STACKED_DIAGNOSTICS_ACCESSED_WITHOUT_ACTIVE_HANDLER,
                    command + " cannot be used outside an exception handler");
        }
        return frame.handledError;
    }
}
