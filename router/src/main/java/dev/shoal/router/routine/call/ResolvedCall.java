package dev.shoal.router.routine.call;

import dev.shoal.router.routine.runtime.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A call with the routine that PostgreSQL would choose, and with polymorphic types resolved.
 *
 * @param parameterTypes for all of the routine's parameters
 * @param resultType a record with fields where there are several output parameters
 * @param argumentIndexes for each parameter, the indexes of the arguments that give its value: none for a default, and any
 *     number for an expanded variadic parameter
 * @param collation that of the arguments, as SQL; null for the default
 */
public record ResolvedCall(
        CallSite site,
        Routine routine,
        List<DataType> parameterTypes,
        DataType resultType,
        List<List<Integer>> argumentIndexes,
        @Nullable String collation) {

    public List<DataType> getInputTypes() {
        return routine.findParameters(Routine.Parameter::isInput).stream()
                .map(parameterTypes::get)
                .toList();
    }

    /** Returns the argument that alone gives a parameter's value. */
    public Optional<TokenRange> findArgument(int parameterIndex) {
        List<Integer> indexes = argumentIndexes.get(parameterIndex);
        return indexes.size() == 1 && !isExpandedVariadic(parameterIndex)
                ? Optional.of(site.arguments().get(indexes.getFirst()).value())
                : Optional.empty();
    }

    private boolean isExpandedVariadic(int parameterIndex) {
        return routine.parameters().get(parameterIndex).mode() == 'v'
                && !site.variadic()
                && !argumentIndexes.get(parameterIndex).isEmpty();
    }

    /** Returns an expression for each input parameter. {@code renderArgument} gives the SQL of an argument. */
    public List<String> renderInputs(Function<TokenRange, String> renderArgument) {
        List<String> inputs = new ArrayList<>();
        for (int parameter : routine.findParameters(Routine.Parameter::isInput)) {
            String expression = argumentIndexes.get(parameter).stream()
                    .map(index ->
                            renderArgument.apply(site.arguments().get(index).value()))
                    .collect(Collectors.joining(", "));
            if (isExpandedVariadic(parameter)) {
                expression = "ARRAY[" + expression + "]";
            } else if (expression.isEmpty()) {
                expression = routine.parameters().get(parameter).defaultSql();
            }
            DataType type = parameterTypes.get(parameter);
            inputs.add(type.isRecord() ? expression : type.cast(expression));
        }
        return inputs;
    }
}
