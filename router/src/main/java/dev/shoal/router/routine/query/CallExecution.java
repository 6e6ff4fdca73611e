package dev.shoal.router.routine.query;

import dev.shoal.router.executor.handler.StatementInvocation;
import dev.shoal.router.executor.nested.NestedResult;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.routine.call.ResolvedCall;
import dev.shoal.router.routine.call.Routine;
import dev.shoal.router.routine.call.StatementOutline;
import dev.shoal.router.routine.interpreter.RoutineInvoker;
import dev.shoal.router.routine.runtime.Coercion;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.ParameterList;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.TypeCatalog;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Token;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One execution of a statement with calls.
 *
 * @param parameters each with its type
 */
record CallExecution(
        CallingStatement statement,
        List<ParameterValue> parameters,
        StatementInvocation invocation,
        RoutineContext context) {

    private static final Pattern SMALL_INTEGER = Pattern.compile("0|-?[1-9][0-9]{0,8}");
    private static final Set<String> LITERAL_SYNTAX = Keywords.words("[ ] , - :: array null true false");
    private static final Set<String> LITERAL_TYPES = Keywords.words("int integer bigint smallint numeric varchar");

    StatementOutline getOutline() {
        return statement.outline();
    }

    int[] getParameterTypes() {
        return RoutineContext.getParameterTypes(parameters);
    }

    ParameterList createParameterList() {
        return context.createParameterList(parameters);
    }

    RowSink openResult() {
        StatementDescription description = statement.description();
        return invocation.openResult(
                new StatementDescription(List.of(), description.fields(), description.returnsRows()));
    }

    /** Runs an equivalent statement in place of this one. Any calls that remain in it are matched again. */
    String executeInstead(String sql, ParameterList newParameters) {
        RowSink sink = openResult();
        try (NestedResult result = context.execute(sql, newParameters.getParameters(), invocation.getResultFormats())) {
            result.readAllRows(sink);
            return result.getCommandTag();
        }
    }

    /** Evaluates the arguments of a call that uses no column. */
    List<Value> evaluateArguments(ResolvedCall call) {
        List<Value> constants = readConstantArguments(call);
        if (constants != null) {
            return constants;
        }
        List<String> inputs = call.renderInputs(statement::getText);
        String query = "SELECT " + String.join(", ", inputs);
        List<Value> row = hasLiteralArguments(call)
                ? context.evaluateParameters(query, parameters, true)
                : context.queryRow(query, parameters);
        List<Value> arguments = new ArrayList<>();
        for (DataType type : call.getInputTypes()) {
            DataType actualType = !type.isRecord()
                    ? type
                    : context.describeRecord("SELECT " + inputs.get(arguments.size()), getParameterTypes());
            arguments.add(new Value(actualType, row.get(arguments.size()).text()));
        }
        return arguments;
    }

    /** Whether the arguments are literals, parameters and arrays of those, whose conversion runs no code of the user's. */
    private boolean hasLiteralArguments(ResolvedCall call) {
        StatementOutline outline = getOutline();
        return call.argumentIndexes().stream().noneMatch(List::isEmpty)
                && call.getInputTypes().stream()
                        .allMatch(
                                type -> TypeCatalog.isBuiltIn(type.oid()) && !type.isRecord() && type.category() != 'D')
                && parameters.stream().allMatch(parameter -> TypeCatalog.isBuiltIn(parameter.type()))
                && call.site().arguments().stream()
                        .flatMapToInt(argument -> argument.value().indexes())
                        .allMatch(i -> switch (outline.getToken(i).kind()) {
                            case INTEGER, NUMBER, STRING, PARAMETER -> true;
                            default ->
                                outline.isAny(i, LITERAL_SYNTAX)
                                        || (outline.is(i - 1, "::") && outline.isAny(i, LITERAL_TYPES));
                        });
    }

    /** Returns the arguments if each is a literal or a parameter whose value is known without a round trip. */
    private @Nullable List<Value> readConstantArguments(ResolvedCall call) {
        List<Value> arguments = new ArrayList<>();
        for (int parameter : call.routine().findParameters(Routine.Parameter::isInput)) {
            Value value = call.findArgument(parameter)
                    .filter(range -> range.size() == 1)
                    .map(range -> readConstant(getOutline().getToken(range.start())))
                    .orElse(null);
            DataType type = call.parameterTypes().get(parameter);
            if (value == null || type.isRecord() || !Coercion.isTrivial(value, type)) {
                return null;
            }
            arguments.add(new Value(type, value.text()));
        }
        return arguments;
    }

    private @Nullable Value readConstant(Token token) {
        return switch (token.kind()) {
            case STRING -> new Value(DataType.UNKNOWN, token.value());
            case INTEGER ->
                token.value().length() < 10
                        ? new Value(
                                DataType.INT4, Integer.valueOf(token.value()).toString())
                        : null;
            case PARAMETER -> readParameter(parameters.get(token.parameterNumber() - 1));
            default -> token.is("null") ? Value.ofNull(DataType.UNKNOWN) : null;
        };
    }

    /** A client's text is not known to be valid or canonical, so only the simplest types are read here. */
    private @Nullable Value readParameter(ParameterValue parameter) {
        DataType type = context.getTypes().getType(parameter.type());
        byte[] bytes = parameter.bytes();
        if (bytes == null) {
            return Value.ofNull(type);
        } else if (parameter.binary()) {
            boolean isWellFormed = type.isInteger()
                    && parameter.length()
                            == (type.oid() == DataType.INT8.oid() ? 8 : type.oid() == DataType.INT4.oid() ? 4 : 2);
            return isWellFormed
                    ? new Value(type, new BigInteger(bytes, parameter.offset(), parameter.length()).toString())
                    : null;
        }
        String text = new String(bytes, parameter.offset(), parameter.length(), context.getCharset());
        boolean isCanonical = type.oid() == DataType.TEXT.oid() || type.oid() == DataType.VARCHAR_OID
                ? text.indexOf(0) < 0 && text.indexOf(0xFFFD) < 0
                : type.isInteger()
                        && type.oid() != DataType.INT2.oid()
                        && SMALL_INTEGER.matcher(text).matches();
        return isCanonical ? new Value(type, text) : null;
    }

    void invoke(ResolvedCall call, List<Value> arguments, Consumer<Value> sink) {
        new RoutineInvoker(context).invoke(call, arguments, false, sink);
    }
}
