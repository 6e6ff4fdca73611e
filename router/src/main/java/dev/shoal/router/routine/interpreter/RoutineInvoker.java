package dev.shoal.router.routine.interpreter;

import dev.shoal.router.routine.call.ResolvedCall;
import dev.shoal.router.routine.call.Routine;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.ParameterList;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.TextSplicer;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.plpgsql.Program;
import dev.shoal.sql.plpgsql.SqlFragment;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Calls a routine, a trigger function or a DO block in the router. */
public final class RoutineInvoker {
    private static final String FOUND = "found";
    private static final String INLINE_BLOCK = "inline_code_block";

    private final RoutineContext context;

    public RoutineInvoker(RoutineContext context) {
        this.context = context;
    }

    /**
     * @param arguments for the input parameters, of their types
     * @param isWholeTransaction whether the transaction consists of this call
     * @param sink takes exactly one value, unless the routine returns a set
     */
    public void invoke(ResolvedCall call, List<Value> arguments, boolean isWholeTransaction, Consumer<Value> sink) {
        Routine routine = call.routine();
        if (!routine.executable()) {
            throw ShoalException.of(
                    SqlState.INSUFFICIENT_PRIVILEGE,
                    "permission denied for " + (routine.procedure() ? "procedure " : "function ") + routine.name());
        }
        if (routine.strict() && arguments.stream().anyMatch(Value::isNull)) {
            if (!routine.returnsSet()) {
                sink.accept(Value.ofNull(call.resultType()));
            }
            return;
        }
        if (DefinerPrivileges.findObstacle(routine, context).isPresent()
                && context.getRunner().isServiceRole(routine.owner())) {
            new ServiceCall(call, context).invoke(arguments, isWholeTransaction, sink);
            return;
        }
        runAs(routine, () -> {
            if (routine.language().equals("sql")) {
                new SqlInterpreter(call, arguments, context)
                        .execute(RoutineBodies.getSqlBody(routine, hasStandardStrings()), sink);
            } else {
                interpret(call, arguments, sink);
            }
        });
    }

    /** Returns the one statement of an SQL function as text whose parameters are added to {@code parameters}. */
    public String bindSqlBody(ResolvedCall call, List<Value> arguments, ParameterList parameters) {
        SqlFragment statement = RoutineBodies.getSqlBody(call.routine(), hasStandardStrings())
                .statements()
                .getFirst();
        SqlEvaluator.Command command = new SqlInterpreter(call, arguments, context).bind(statement);
        List<String> placeholders =
                command.parameters().stream().map(parameters::add).toList();
        TextSplicer sql = new TextSplicer(command.sql());
        context.tokenize(command.sql()).tokens().stream()
                .filter(token -> token.kind() == Token.Kind.PARAMETER)
                .forEach(token -> sql.replace(Span.of(token), placeholders.get(token.parameterNumber() - 1)));
        return sql.render();
    }

    private void interpret(ResolvedCall call, List<Value> arguments, Consumer<Value> sink) {
        Routine routine = call.routine();
        List<Routine.Parameter> parameters = routine.parameters();
        List<Integer> outputSlots = routine.findParameters(Routine.Parameter::isOutput);
        boolean hasResultVariable = outputSlots.isEmpty() && call.resultType().oid() != routine.resultType();
        Program program = RoutineBodies.getProgram(
                routine.source(),
                routine.name(),
                parameters.stream().map(Routine.Parameter::name).toList(),
                hasResultVariable ? List.of(FOUND, "$0") : List.of(FOUND),
                hasStandardStrings());
        Frame frame = createFrame(program, parameters.size(), !routine.isVolatile(), TransitionTables.NONE);
        frame.inputCollation = call.collation();
        Iterator<Value> inputs = arguments.iterator();
        for (int i = 0; i < parameters.size(); i++) {
            DataType type = call.parameterTypes().get(i);
            frame.declare(i, type, parameters.get(i).isInput() ? inputs.next() : Value.ofNull(type));
        }
        if (hasResultVariable) {
            frame.declare(parameters.size() + 1, call.resultType(), Value.ofNull(call.resultType()));
        }
        PlInterpreter.Signature signature = new PlInterpreter.Signature(
                routine.signature(), routine.oid(), call.resultType(), routine.returnsSet(), outputSlots);
        new PlInterpreter(frame, signature, sink).execute(program);
    }

    /**
     * Returns what a trigger function returns, as a value of {@code resultType}.
     *
     * @param variables NEW, OLD and the TG_ variables, in an order that is the same for every call
     */
    public Value invokeTrigger(
            Routine routine, Map<String, Value> variables, DataType resultType, TransitionTables tables) {
        List<Value> result = new ArrayList<>(1);
        runAs(routine, () -> {
            List<String> names =
                    Stream.concat(Stream.of(FOUND), variables.keySet().stream()).toList();
            Program program =
                    RoutineBodies.getProgram(routine.source(), routine.name(), List.of(), names, hasStandardStrings());
            Frame frame = createFrame(program, 0, !routine.isVolatile(), tables);
            int slot = 1;
            for (Value value : variables.values()) {
                frame.declare(slot++, value.type(), value);
            }
            PlInterpreter.Signature signature =
                    new PlInterpreter.Signature(routine.signature(), routine.oid(), resultType, false, List.of());
            new PlInterpreter(frame, signature, result::add).execute(program);
        });
        return result.getFirst();
    }

    /** @throws ShoalException 42601 if {@code source} is not valid PL/pgSQL */
    public static Program parseBlock(String source, boolean standardStrings) {
        return RoutineBodies.getProgram(source, INLINE_BLOCK, List.of(), List.of(FOUND), standardStrings);
    }

    public void invokeBlock(Program program) {
        PlInterpreter.Signature signature =
                new PlInterpreter.Signature(INLINE_BLOCK, 0, DataType.VOID, false, List.of());
        new PlInterpreter(createFrame(program, 0, false, TransitionTables.NONE), signature, result -> {})
                .execute(program);
    }

    private Frame createFrame(Program program, int foundSlot, boolean readOnly, TransitionTables tables) {
        Frame frame = new Frame(context, program.variables().size(), program.variableConflict(), readOnly, tables);
        frame.foundSlot = foundSlot;
        frame.declare(foundSlot, DataType.BOOL, Value.ofBoolean(false));
        return frame;
    }

    private boolean hasStandardStrings() {
        return context.getPlanContext().standardConformingStrings();
    }

    /** Runs {@code body} with the routine's settings and privileges. Only a plain PL/pgSQL procedure may end the transaction. */
    private void runAs(Routine routine, Runnable body) {
        Supplier<Routine> plain = () -> {
            body.run();
            return routine;
        };
        Supplier<Routine> statements =
                routine.securityDefiner() ? () -> context.getStack().runInSecurityDefiner(plain) : plain;
        Supplier<Routine> action = routine.isVolatile()
                ? () -> context.getStack().getSnapshots().runWithNewSnapshots(statements)
                : statements;
        Map<String, String> settings = new LinkedHashMap<>(routine.settings());
        if (routine.securityDefiner()
                && !routine.owner().equals(context.getPlanContext().role())) {
            DefinerPrivileges.checkRoleSwitch(routine, context);
            settings.put("role", routine.owner());
        }
        if (!settings.isEmpty()) {
            context.getRunner().runWithSettings(settings, action);
        } else if (routine.procedure()
                && !routine.securityDefiner()
                && routine.language().equals("plpgsql")) {
            var unused = action.get();
        } else {
            context.getRunner().runAtomically(action);
        }
    }
}
