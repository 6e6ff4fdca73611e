package dev.shoal.router.routine.call;

import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.TypeCatalog;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.TextSplicer;
import dev.shoal.sql.lexer.Token;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Chooses a call's routine by PostgreSQL's rules for function type resolution. The coordinator has accepted the statement, so
 * exactly one candidate is right.
 */
public final class CallResolver {
    private final StatementOutline outline;
    private final int[] statementParameterTypes;
    private final RoutineContext context;
    private final TypeCatalog types;

    /** A routine whose parameters fit the call's number and names of arguments. */
    private record Candidate(
            Routine routine,
            List<List<Integer>> argumentIndexes,
            List<DataType> expectedTypes,
            boolean expandsVariadic) {}

    public CallResolver(StatementOutline outline, int[] statementParameterTypes, RoutineContext context) {
        this.outline = outline;
        this.statementParameterTypes = statementParameterTypes;
        this.context = context;
        this.types = context.getTypes();
    }

    /** Returns nothing if no routine fits, as for a cast in function syntax. */
    public Optional<ResolvedCall> resolve(CallSite site) {
        boolean isProcedureCall = outline.is(0, "call") && site.range().start() == 1;
        List<Candidate> candidates = new ArrayList<>();
        for (Routine routine : Routine.findCandidates(site.names(), context)) {
            matchArguments(routine, site, isProcedureCall)
                    .ifPresent(candidate -> addUnlessHidden(candidate, candidates));
        }
        if (candidates.isEmpty()) {
            return Optional.empty();
        }
        boolean needsTypes = candidates.size() > 1
                || candidates.getFirst().routine.parameters().stream()
                        .anyMatch(parameter -> types.getType(parameter.type()).kind() == 'p');
        List<DataType> actualTypes = needsTypes ? describeArguments(site) : List.of();
        Candidate chosen = candidates.size() == 1 ? candidates.getFirst() : choose(candidates, actualTypes, site);
        return Optional.of(createCall(site, chosen, actualTypes));
    }

    /** Of two routines that take the same types, the one in the earlier schema wins, and then the one that is not variadic. */
    private static void addUnlessHidden(Candidate candidate, List<Candidate> candidates) {
        for (int i = 0; i < candidates.size(); i++) {
            Candidate earlier = candidates.get(i);
            if (earlier.expectedTypes.equals(candidate.expectedTypes)) {
                if (earlier.expandsVariadic && earlier.routine.schema().equals(candidate.routine.schema())) {
                    candidates.set(i, candidate);
                }
                return;
            }
        }
        candidates.add(candidate);
    }

    private Optional<Candidate> matchArguments(Routine routine, CallSite site, boolean isProcedureCall) {
        List<Routine.Parameter> parameters = routine.parameters();
        List<Integer> passed = routine.findParameters(parameter -> parameter.isInput() || isProcedureCall);
        List<List<Integer>> argumentIndexes = new ArrayList<>();
        parameters.forEach(parameter -> argumentIndexes.add(new ArrayList<>()));
        boolean isVariadic =
                !passed.isEmpty() && parameters.get(passed.getLast()).mode() == 'v' && !site.variadic();
        List<DataType> expectedTypes = new ArrayList<>();
        boolean expandsVariadic = false;
        for (int i = 0; i < site.arguments().size(); i++) {
            String name = site.arguments().get(i).name();
            int position = name != null
                    ? passed.stream()
                            .map(index -> parameters.get(index).name())
                            .toList()
                            .indexOf(name)
                    : isVariadic ? Math.min(i, passed.size() - 1) : i;
            if (position < 0 || position >= passed.size()) {
                return Optional.empty();
            }
            int parameter = passed.get(position);
            boolean isElement = isVariadic && position == passed.size() - 1;
            if (name != null && (isElement || !argumentIndexes.get(parameter).isEmpty())) {
                return Optional.empty();
            }
            argumentIndexes.get(parameter).add(i);
            DataType type = types.getType(parameters.get(parameter).type());
            expectedTypes.add(isElement ? PolymorphicTypes.getElementType(type, types) : type);
            expandsVariadic |= isElement;
        }
        boolean isComplete = passed.stream()
                .allMatch(index -> !argumentIndexes.get(index).isEmpty()
                        || !parameters.get(index).defaultSql().isEmpty());
        return isComplete
                ? Optional.of(new Candidate(routine, argumentIndexes, expectedTypes, expandsVariadic))
                : Optional.empty();
    }

    /** An argument may use the query's columns, so its type is read from a new parameter that must have the same type. */
    private List<DataType> describeArguments(CallSite site) {
        List<DataType> actualTypes = new ArrayList<>();
        Statement statement = outline.getStatement();
        for (CallSite.Argument argument : site.arguments()) {
            Token first = outline.getToken(argument.value().start());
            boolean isOneToken = argument.value().size() == 1;
            if (isOneToken && (first.kind() == Token.Kind.STRING || first.is("null"))) {
                actualTypes.add(DataType.UNKNOWN);
            } else if (isOneToken && first.kind() == Token.Kind.PARAMETER) {
                actualTypes.add(types.getType(statementParameterTypes[first.parameterNumber() - 1]));
            } else {
                String text = argument.value().getText(statement);
                int number = statementParameterTypes.length + 1;
                String probe = new TextSplicer(statement.text())
                        .replace(argument.value().toSpan(statement), "COALESCE(" + text + ", $" + number + ")")
                        .render();
                // GROUP BY must repeat an output expression exactly.
                String repeatedProbe = statement
                        .text()
                        .replace(
                                site.range().getText(statement),
                                probe.substring(
                                        site.range().toSpan(statement).start(),
                                        site.range().toSpan(statement).end()
                                                + probe.length()
                                                - statement.text().length()));
                int[] probeTypes = Arrays.copyOf(statementParameterTypes, number);
                int oid = context.tryDescribe("SELECT " + text, statementParameterTypes)
                        .filter(description -> !outline.is(0, "with"))
                        .map(description -> description.fields().getFirst().type())
                        .or(() -> context.tryDescribe(probe, probeTypes)
                                .or(() -> context.tryDescribe(repeatedProbe, probeTypes))
                                .map(description -> description.parameterTypes().getLast()))
                        .orElseThrow(() -> createRefusal(site));
                actualTypes.add(types.getType(oid));
            }
        }
        return actualTypes;
    }

    private Candidate choose(List<Candidate> all, List<DataType> actual, CallSite site) {
        List<Candidate> candidates = keepBest(all, actual, (source, target) -> source.oid() == target.oid(), true);
        if (candidates.isEmpty()) {
            candidates = keepBest(all, actual, this::canCoerce, true).stream()
                    .filter(candidate -> PolymorphicTypes.isConsistent(candidate.expectedTypes, actual, types))
                    .toList();
            candidates = keepBest(candidates, actual, (source, target) -> source.baseOid() == target.oid(), false);
            candidates = keepBest(
                    candidates,
                    actual,
                    (source, target) -> source.baseOid() == target.oid()
                            || (target.preferred() && target.category() == source.category()),
                    false);
            candidates = keepBest(
                    candidates, actual, (source, target) -> isUnknown(source) && target.category() == 'S', false);
            candidates =
                    keepBest(candidates, actual, (source, target) -> isUnknown(source) && target.preferred(), false);
        }
        List<DataType> known =
                actual.stream().filter(type -> !isUnknown(type)).distinct().toList();
        if (candidates.size() > 1 && known.size() == 1) {
            candidates = keepBest(candidates, actual, (source, target) -> canCoerce(known.getFirst(), target), true);
        }
        if (candidates.size() != 1) {
            throw createRefusal(site);
        }
        return candidates.getFirst();
    }

    /** Keeps the candidates for which {@code test} holds at the most positions, or at all of them. */
    private static List<Candidate> keepBest(
            List<Candidate> candidates,
            List<DataType> actual,
            BiFunction<DataType, DataType, Boolean> test,
            boolean requireAll) {
        Function<Candidate, Long> countMatches = candidate -> IntStream.range(0, actual.size())
                .filter(i -> test.apply(actual.get(i), candidate.expectedTypes.get(i)))
                .count();
        long required = requireAll
                ? actual.size()
                : candidates.stream().mapToLong(countMatches::apply).max().orElse(0);
        return candidates.stream()
                .filter(candidate -> countMatches.apply(candidate) == required)
                .toList();
    }

    private boolean canCoerce(DataType source, DataType target) {
        return isUnknown(source)
                || PolymorphicTypes.accepts(target, source)
                || (source.isRow() && target.isRow() && (source.isRecord() || target.isRecord()))
                || types.hasImplicitCast(source, target);
    }

    private static boolean isUnknown(DataType type) {
        return type.oid() == DataType.UNKNOWN.oid();
    }

    private ResolvedCall createCall(CallSite site, Candidate candidate, List<DataType> actualTypes) {
        Routine routine = candidate.routine;
        PolymorphicTypes polymorphicTypes = new PolymorphicTypes(context);
        for (int i = 0; i < actualTypes.size(); i++) {
            polymorphicTypes.bind(candidate.expectedTypes.get(i), actualTypes.get(i));
        }
        List<DataType> parameterTypes = new ArrayList<>();
        for (int i = 0; i < routine.parameters().size(); i++) {
            Routine.Parameter parameter = routine.parameters().get(i);
            DataType declared = types.getType(parameter.type());
            if (declared.kind() == 'p' && candidate.argumentIndexes.get(i).isEmpty() && parameter.isInput()) {
                StatementDescription description = context.describe("SELECT " + parameter.defaultSql(), new int[0]);
                polymorphicTypes.bind(
                        declared, types.getType(description.fields().getFirst().type()));
            }
        }
        List<DataType.Field> outputs = new ArrayList<>();
        for (Routine.Parameter parameter : routine.parameters()) {
            parameterTypes.add(polymorphicTypes.resolve(types.getType(parameter.type())));
            if (parameter.isOutput()) {
                String name = parameter.name().isEmpty() ? "column" + (outputs.size() + 1) : parameter.name();
                outputs.add(new DataType.Field(name, parameterTypes.getLast()));
            }
        }
        DataType resultType = outputs.size() > (routine.procedure() ? 0 : 1)
                ? DataType.createRecord(outputs)
                : polymorphicTypes.resolve(types.getType(routine.resultType()));
        if (resultType.isRecord() && resultType.fields() == null) {
            resultType = findColumnDefinitions(site).orElse(resultType);
        }
        return new ResolvedCall(
                site,
                routine,
                parameterTypes,
                resultType,
                candidate.argumentIndexes,
                findCollation(site, candidate, parameterTypes));
    }

    /** Returns the collation that a string argument names, or else that of a column in one. */
    private @Nullable String findCollation(CallSite site, Candidate candidate, List<DataType> parameterTypes) {
        int[] nameIndexes = IntStream.range(0, parameterTypes.size())
                .filter(parameter -> parameterTypes.get(parameter).isCollatable())
                .flatMap(parameter -> candidate.argumentIndexes.get(parameter).stream()
                        .flatMapToInt(argument ->
                                site.arguments().get(argument).value().indexes()))
                .filter(i -> outline.getToken(i).isName())
                .toArray();
        for (int i : nameIndexes) {
            if (outline.is(i, "collate")) {
                return outline.getNameRange(i + 1).getText(outline.getStatement());
            }
        }
        if (nameIndexes.length == 0) {
            return null;
        }
        Set<String> names = Arrays.stream(nameIndexes)
                .mapToObj(i -> outline.getToken(i).value())
                .collect(Collectors.toSet());
        Set<String> statementNames = outline.getStatement().tokens().stream()
                .filter(Token::isName)
                .map(Token::value)
                .collect(Collectors.toSet());
        return context.getCoordinator().query("SELECT * FROM shoal.list_collated_columns($1)", statementNames).stream()
                .filter(column -> names.contains(column.text(0)))
                .map(column -> column.text(1))
                .findFirst()
                .orElse(null);
    }

    /** Returns the record type that a column definition list gives to a call in FROM. */
    private Optional<DataType> findColumnDefinitions(CallSite site) {
        int opener = site.range().end() + (outline.is(site.range().end(), "as") ? 1 : 0);
        opener += outline.is(opener, "(") ? 0 : 1;
        if (!outline.startsFromItem(site.range().start())
                || !outline.hasAlias(site.range().end())
                || !outline.is(opener, "(")) {
            return Optional.empty();
        }
        String definitions = outline.getContents(opener).getText(outline.getStatement());
        String sql = "SELECT * FROM pg_catalog.json_to_record(NULL) AS (" + definitions + ")";
        return Optional.of(types.getRowType(context.describe(sql, new int[0])));
    }

    private static ShoalException createRefusal(CallSite site) {
        return ShoalException.refuse(
                "cannot determine which overload of " + site.getSimpleName() + "() is called",
                "Cast each argument to the type of its parameter.");
    }
}
