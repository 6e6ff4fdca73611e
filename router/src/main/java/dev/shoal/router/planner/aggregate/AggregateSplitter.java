package dev.shoal.router.planner.aggregate;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.function.FunctionProperties;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.sqlgen.TypeResolver;
import dev.shoal.sql.Quote;
import dev.shoal.sql.lexer.Keywords;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * The registry of aggregates that can be computed in two phases, each with its partial and its final form. A final form
 * repeats the arithmetic of PostgreSQL's own final function, so that the result has the same type and scale.
 */
public final class AggregateSplitter {
    /** Aggregates that give the same result over partial results as over rows. */
    private static final Set<String> SELF_MERGING = Keywords.words(
            "min max bool_and bool_or every bit_and bit_or bit_xor range_agg range_intersect_agg any_value");

    private static final Set<String> VARIANCES =
            Keywords.words("variance var_samp var_pop stddev stddev_samp stddev_pop");
    private static final Set<String> REGRESSIONS = Keywords.words(
            "corr covar_pop covar_samp regr_avgx regr_avgy regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy");

    private static final Set<String> DUPLICATE_INSENSITIVE = Keywords.words("min max bool_and bool_or every");
    private static final int NUMERIC = 1700;

    private enum NumberKind {
        SMALL_INTEGER,
        EXACT,
        FLOAT,
        INTERVAL,
        MONEY,
        OTHER;

        static NumberKind of(int typeOid) {
            return switch (typeOid) {
                case 21, 23 -> SMALL_INTEGER;
                case 20, NUMERIC -> EXACT;
                case 700, 701 -> FLOAT;
                case 1186 -> INTERVAL;
                case 790 -> MONEY;
                default -> OTHER;
            };
        }
    }

    private final Metadata metadata;
    private final TypeResolver types;
    private final PartialAggregate partial;
    private final IdentityHashMap<Scalar, Column> argumentTypes = new IdentityHashMap<>();

    /** Resolves the argument types that matter for {@code calls}, in one round trip at most. */
    public AggregateSplitter(
            Metadata metadata, TypeResolver types, PartialAggregate partial, List<Scalar.AggregateCall> calls) {
        this.metadata = metadata;
        this.types = types;
        this.partial = partial;
        List<Scalar> arguments = calls.stream()
                .filter(call ->
                        !hasSpecialArguments(call) && !(isBuiltInName(metadata, call) && ignoresArgumentTypes(call)))
                .flatMap(call -> call.arguments().stream())
                .toList();
        List<TypeResolver.ColumnType> resolved = types.getTypesOf(arguments, partial.getInput());
        for (int i = 0; i < arguments.size(); i++) {
            argumentTypes.put(arguments.get(i), resolved.get(i).declaration());
        }
    }

    /** Whether all functions of a call's name are PostgreSQL's own. */
    public static boolean isBuiltInName(Metadata metadata, Scalar.AggregateCall call) {
        return !call.name().getFirst().equals("pg_temp")
                && metadata.findFunction(call.getSimpleName())
                        .filter(FunctionProperties::builtIn)
                        .isPresent();
    }

    /** Whether repeating an input row leaves the result unchanged. */
    public boolean ignoresDuplicates(Scalar.AggregateCall call) {
        return call.distinct() || (DUPLICATE_INSENSITIVE.contains(call.getSimpleName()) && isBuiltIn(call));
    }

    /** Whether a call means one of PostgreSQL's own aggregates, or a minimum or maximum that behaves like one. */
    public boolean isBuiltIn(Scalar.AggregateCall call) {
        if (isBuiltInName(metadata, call)) {
            return true;
        }
        boolean isExtreme =
                call.getSimpleName().equals("min") || call.getSimpleName().equals("max");
        List<Metadata.Overload> candidates = findOverloads(call);
        return !candidates.isEmpty()
                && candidates.stream()
                        .allMatch(overload -> overload.isBuiltIn() || (isExtreme && overload.hasSortOperator()));
    }

    /** Returns the final form of partial counts. */
    public static Scalar sumCounts(Object counts) {
        return Scalars.format("coalesce(sum({0}), 0)::bigint", counts);
    }

    /** Adds a call's partial aggregates, and returns its final form; empty if it needs all rows of a group in one place. */
    public Optional<Scalar> split(Scalar.AggregateCall call) {
        if (!call.order().isEmpty()
                || call.distinct()
                || call.traits().coordinatorOnly() != null
                || hasSpecialArguments(call)) {
            return Optional.empty();
        } else if (isBuiltIn(call)) {
            return splitBuiltIn(call, partial.forCall(call));
        }
        List<Metadata.Overload> candidates = findOverloads(call);
        return candidates.size() == 1
                ? splitUserDefined(call, candidates.getFirst(), partial.forCall(call))
                : Optional.empty();
    }

    /** Whether an argument is named or VARIADIC. An array constructor is the only other operand of that form. */
    private static boolean hasSpecialArguments(Scalar.AggregateCall call) {
        return call.arguments().stream()
                .anyMatch(argument -> argument instanceof Scalar.Compound syntax
                        && syntax.form() == Scalar.Form.SYNTAX
                        && !syntax.text().getFirst().startsWith("array["));
    }

    private static boolean ignoresArgumentTypes(Scalar.AggregateCall call) {
        String name = call.getSimpleName();
        return !name.equals("sum") && !name.equals("avg") && !VARIANCES.contains(name);
    }

    private List<Metadata.Overload> findOverloads(Scalar.AggregateCall call) {
        if (hasSpecialArguments(call)) {
            return List.of();
        }
        String signature = call.arguments().stream()
                .map(argument -> Integer.toUnsignedString(
                        requireNonNull(argumentTypes.get(argument)).baseTypeOid()))
                .collect(joining(" "));
        List<Metadata.Overload> possible = metadata.getOverloads(call.name()).stream()
                .filter(overload -> overload.aggregate()
                        && (overload.flexibleArity()
                                || overload.arity() == call.arguments().size()))
                .toList();
        List<Metadata.Overload> exact = possible.stream()
                .filter(overload -> overload.argumentTypes().equals(signature))
                .toList();
        return exact.isEmpty() ? possible : exact;
    }

    private Optional<Scalar> splitBuiltIn(Scalar.AggregateCall call, PartialAggregate.CallInput input) {
        String name = call.getSimpleName();
        if (name.equals("count") || name.equals("regr_count")) {
            return Optional.of(sumCounts(input.addPartial(name, input.getArguments())));
        } else if (SELF_MERGING.contains(name)) {
            return Optional.of(mergeWithItself(name, input));
        } else if (REGRESSIONS.contains(name)) {
            return Optional.of(Scalars.format(
                    "float8_{0}(shoal.combine_comoments({1}))",
                    name, input.addPartial("shoal.moments", input.getArguments())));
        } else if (name.equals("string_agg")) {
            Scalar delimiter = call.arguments().getLast();
            return delimiter instanceof Scalar.Constant || delimiter instanceof Scalar.Slot
                    ? Optional.of(Scalars.createCall(name, input.addPartial(name, input.getArguments()), delimiter))
                    : Optional.empty();
        }
        Column type = ignoresArgumentTypes(call)
                ? null
                : argumentTypes.get(call.arguments().getFirst());
        NumberKind kind = type == null ? NumberKind.OTHER : NumberKind.of(type.baseTypeOid());
        if (type == null || kind == NumberKind.OTHER) {
            return Optional.empty();
        } else if (name.equals("sum")) {
            Scalar sum = mergeWithItself(name, input);
            return Optional.of(kind == NumberKind.SMALL_INTEGER ? Scalars.createCast(sum, "bigint") : sum);
        } else if (name.equals("avg")) {
            return Optional.of(splitAverage(kind, input));
        }
        VarianceSplitter variance = new VarianceSplitter(name, input);
        return Optional.of(
                kind == NumberKind.FLOAT
                        ? variance.splitFloat()
                        : type.baseTypeOid() == NUMERIC && !type.type().contains("(")
                                ? variance.splitUnbounded()
                                : variance.splitExact());
    }

    private static Scalar mergeWithItself(String function, PartialAggregate.CallInput input) {
        return Scalars.createCall(function, input.addPartial(function, input.getArguments()));
    }

    /** The sum of no rows is NULL, so a count of 0 is never divided by. */
    private static Scalar splitAverage(NumberKind kind, PartialAggregate.CallInput input) {
        Scalar value = input.getArgument(0);
        return Scalars.format(
                "sum({0}) / sum({1}){2}",
                input.addPartial("sum", kind == NumberKind.FLOAT ? Scalars.createCast(value, "float8") : value),
                input.addPartial("count", value),
                kind == NumberKind.FLOAT || kind == NumberKind.INTERVAL ? "::float8" : "");
    }

    private Optional<Scalar> splitUserDefined(
            Scalar.AggregateCall call, Metadata.Overload overload, PartialAggregate.CallInput input) {
        String schema = overload.schema();
        String function = schema + "." + Quote.identifier(call.getSimpleName());
        return switch (overload.extension() + "." + call.getSimpleName() + "/" + overload.arity()) {
            case "postgis.st_union/1" ->
                Optional.of(mergeGeometries(schema, input.addPartial(function, input.getArguments())));
            case "postgis.st_memunion/1", "hll.hll_union_agg/1" -> Optional.of(mergeWithItself(function, input));
            case "postgis.st_extent/1", "postgis.st_3dextent/1" ->
                Optional.of(Scalars.createCall(
                        function, input.addPartial(function, input.getArguments(), "::" + schema + ".geometry")));
            case "hll.hll_add_agg/1" ->
                Optional.of(Scalars.createCall(
                        schema + ".hll_union_agg", input.addPartial(function, input.getArguments())));
            default -> splitByCombineFunction(call, overload, input);
        };
    }

    /**
     * ST_Union takes its inputs apart and starts over, which costs as much as the shards' work. Overlaying them whole is far
     * cheaper while they are few, and is safe for polygons.
     */
    private static Scalar mergeGeometries(String schema, ColumnId parts) {
        return Scalars.format(
                "CASE WHEN count({1}) BETWEEN 2 AND 4 AND bool_and({0}.geometrytype({1}) IN ('POLYGON', 'MULTIPOLYGON'))"
                        + " THEN (SELECT {0}.st_memunion(part) FROM (SELECT unnest(array_agg({1}))) AS parts (part))"
                        + " ELSE {0}.st_union(array_agg({1})) END",
                schema, parts);
    }

    /** The shards send transition states. Where a final function would hide them, they call a variant without one. */
    private Optional<Scalar> splitByCombineFunction(
            Scalar.AggregateCall call, Metadata.Overload overload, PartialAggregate.CallInput input) {
        String finalFunction = overload.finalFunction();
        if (overload.combineFunctionOid() == null || (finalFunction != null && overload.extension() != null)) {
            return Optional.empty();
        }
        String name =
                finalFunction == null ? call.getSimpleName() : FunctionProperties.partialName(call.getSimpleName());
        ColumnId states = input.addPartial(overload.schema() + "." + Quote.identifier(name), input.getArguments());
        if (finalFunction != null) {
            types.declareType(states, requireNonNull(overload.stateType()));
        }
        Scalar state = Scalars.createCall("shoal.combine", states, overload.combineFunctionOid());
        if (overload.initialState() != null) {
            state = Scalars.format(
                    "CASE count(*) WHEN 0 THEN {0} ELSE {1} END", Quote.literal(overload.initialState()), state);
        }
        return Optional.of(finalFunction == null ? state : Scalars.createCall(finalFunction, state));
    }
}
