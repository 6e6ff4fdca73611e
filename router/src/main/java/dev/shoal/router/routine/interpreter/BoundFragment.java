package dev.shoal.router.routine.interpreter;

import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.TextFormat;
import dev.shoal.router.routine.runtime.TypeCatalog;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.TextSplicer;
import dev.shoal.sql.lexer.Token;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An SQL statement in which parameters stand for the routine's variables.
 *
 * @param inputs the source of each parameter
 * @param simple whether it is an expression that needs neither a transaction nor the planner
 */
record BoundFragment(String sql, List<Input> inputs, boolean simple) {
    /**
     * A variable, or the field at {@code fieldPath} in it.
     *
     * @param subscript the integer that selects one element of that array, or null for the whole value
     */
    record Input(
            int slot, List<Integer> fieldPath, @Nullable Input subscript) {
        Value getValue(Frame frame) {
            Value value = frame.getValue(slot, fieldPath);
            if (subscript == null) {
                return value;
            }
            DataType type = frame.context.getTypes().getType(value.type().elementOid());
            String array = value.text();
            String index = subscript.getValue(frame).text();
            return new Value(
                    type,
                    array == null || index == null
                            ? null
                            : TextFormat.findElement(array, type.delimiter(), Integer.parseInt(index)));
        }
    }

    List<Value> getArguments(Frame frame) {
        return inputs.stream().map(input -> input.getValue(frame)).toList();
    }

    /** Makes each {@code array[index]} of two variables one parameter, by which the planner can prune shards without a round trip. */
    BoundFragment withElementParameters(Frame frame) {
        Statement statement = frame.context.tokenize(sql);
        List<Token> tokens = statement.tokens();
        TextSplicer splicer = new TextSplicer(sql);
        List<Input> used = new ArrayList<>();
        for (int i = 0; i < tokens.size(); i++) {
            Token token = tokens.get(i);
            if (token.kind() != Token.Kind.PARAMETER) {
                continue;
            }
            if (token.parameterNumber() < 1 || token.parameterNumber() > inputs.size()) {
                return this;
            }
            Input input = inputs.get(token.parameterNumber() - 1);
            boolean isSubscripted = statement.is(i + 1, "[")
                    && statement.is(i + 3, "]")
                    && tokens.get(i + 2).kind() == Token.Kind.PARAMETER
                    && tokens.get(i + 2).parameterNumber() <= inputs.size()
                    && !statement.is(i + 4, "[")
                    && !statement.is(i + 4, ".");
            if (isSubscripted) {
                Input subscript = inputs.get(tokens.get(i + 2).parameterNumber() - 1);
                DataType array = input.getValue(frame).type();
                if (array.isArray()
                        && TypeCatalog.isBuiltIn(array.oid())
                        && array.oid() != DataType.RECORD.arrayOid()
                        && array.sql().endsWith("[]")
                        && subscript.getValue(frame).type().oid() == DataType.INT4.oid()) {
                    input = new Input(input.slot, input.fieldPath, subscript);
                    i += 3;
                }
            }
            if (!used.contains(input)) {
                used.add(input);
            }
            splicer.replace(new Span(token.start(), tokens.get(i).end()), "$" + (used.indexOf(input) + 1));
        }
        return new BoundFragment(splicer.render(), List.copyOf(used), simple);
    }
}
