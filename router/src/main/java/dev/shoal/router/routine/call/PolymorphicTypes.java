package dev.shoal.router.routine.call;

import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.TypeCatalog;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Resolves the polymorphic types of one call from the types of its arguments. */
final class PolymorphicTypes {
    private static final int ANY = 2276;
    private static final int ANYARRAY = 2277;
    private static final int ANYELEMENT = 2283;
    private static final int ANYNONARRAY = 2776;
    private static final int ANYENUM = 3500;
    private static final int ANYRANGE = 3831;
    private static final int ANYMULTIRANGE = 4537;
    private static final int ANYCOMPATIBLEMULTIRANGE = 4538;
    private static final int ANYCOMPATIBLE = 5077;
    private static final int ANYCOMPATIBLEARRAY = 5078;
    private static final int ANYCOMPATIBLENONARRAY = 5079;
    private static final int ANYCOMPATIBLERANGE = 5080;
    private static final Set<Integer> SIMPLE_FAMILY =
            Set.of(ANYARRAY, ANYELEMENT, ANYNONARRAY, ANYENUM, ANYRANGE, ANYMULTIRANGE);
    private static final Set<Integer> COMMON_FAMILY = Set.of(
            ANYCOMPATIBLE, ANYCOMPATIBLEARRAY, ANYCOMPATIBLENONARRAY, ANYCOMPATIBLERANGE, ANYCOMPATIBLEMULTIRANGE);

    private final RoutineContext context;
    private final TypeCatalog types;
    private final Map<Integer, DataType> rangeTypes = new HashMap<>();
    private final Set<Integer> simpleElements = new LinkedHashSet<>();
    private final Set<Integer> commonElements = new LinkedHashSet<>();

    PolymorphicTypes(RoutineContext context) {
        this.context = context;
        this.types = context.getTypes();
    }

    static boolean accepts(DataType declared, DataType actual) {
        return switch (declared.oid()) {
            case ANY, ANYELEMENT, ANYCOMPATIBLE -> true;
            case ANYARRAY, ANYCOMPATIBLEARRAY -> actual.isArray();
            case ANYNONARRAY, ANYCOMPATIBLENONARRAY -> !actual.isArray();
            case ANYENUM -> actual.kind() == 'e';
            case ANYRANGE, ANYCOMPATIBLERANGE -> actual.kind() == 'r';
            case ANYMULTIRANGE, ANYCOMPATIBLEMULTIRANGE -> actual.kind() == 'm';
            default -> false;
        };
    }

    /** Whether the arguments agree on the element type of the family of {@code anyelement}. */
    static boolean isConsistent(List<DataType> declared, List<DataType> actual, TypeCatalog types) {
        return IntStream.range(0, actual.size())
                        .filter(i -> SIMPLE_FAMILY.contains(declared.get(i).oid())
                                && actual.get(i).oid() != DataType.UNKNOWN.oid())
                        .map(i -> types.getType(findElementOid(declared.get(i), actual.get(i)))
                                .baseOid())
                        .distinct()
                        .count()
                <= 1;
    }

    /** Returns the type of each argument of a variadic parameter of type {@code array}. */
    static DataType getElementType(DataType array, TypeCatalog types) {
        return types.getType(
                switch (array.oid()) {
                    case ANY -> ANY;
                    case ANYARRAY -> ANYELEMENT;
                    case ANYCOMPATIBLEARRAY -> ANYCOMPATIBLE;
                    default -> array.elementOid();
                });
    }

    private static int findElementOid(DataType declared, DataType actual) {
        return switch (declared.oid()) {
            case ANYARRAY, ANYCOMPATIBLEARRAY -> actual.elementOid();
            case ANYRANGE, ANYCOMPATIBLERANGE, ANYMULTIRANGE, ANYCOMPATIBLEMULTIRANGE -> actual.rangeSubtypeOid();
            default -> actual.oid();
        };
    }

    void bind(DataType declared, DataType actual) {
        if (actual.oid() == DataType.UNKNOWN.oid() || !accepts(declared, actual) || declared.oid() == ANY) {
            return;
        }
        (SIMPLE_FAMILY.contains(declared.oid()) ? simpleElements : commonElements)
                .add(findElementOid(declared, actual));
        rangeTypes.put(declared.oid(), actual);
    }

    DataType resolve(DataType declared) {
        boolean isSimple = SIMPLE_FAMILY.contains(declared.oid());
        if (!isSimple && !COMMON_FAMILY.contains(declared.oid())) {
            return declared;
        }
        return switch (declared.oid()) {
            case ANYRANGE, ANYCOMPATIBLERANGE, ANYMULTIRANGE, ANYCOMPATIBLEMULTIRANGE ->
                resolveRange(declared, isSimple);
            case ANYARRAY, ANYCOMPATIBLEARRAY -> types.getArrayType(resolveElement(isSimple));
            default -> resolveElement(isSimple);
        };
    }

    private DataType resolveElement(boolean isSimple) {
        int[] oids = (isSimple ? simpleElements : commonElements)
                .stream().mapToInt(Integer::intValue).toArray();
        if (oids.length <= 1 || isSimple) {
            return oids.length == 0 ? DataType.TEXT : types.getType(oids[0]);
        }
        String sql = IntStream.rangeClosed(1, oids.length)
                .mapToObj(number -> "$" + number)
                .collect(Collectors.joining(", ", "SELECT COALESCE(", ")"));
        return types.getType(context.describe(sql, oids).fields().getFirst().type());
    }

    /** A range type determines its multirange type, and the reverse. */
    private DataType resolveRange(DataType declared, boolean isSimple) {
        DataType bound = rangeTypes.get(declared.oid());
        if (bound != null) {
            return bound;
        }
        DataType range = rangeTypes.get(isSimple ? ANYRANGE : ANYCOMPATIBLERANGE);
        DataType other = range != null ? range : rangeTypes.get(isSimple ? ANYMULTIRANGE : ANYCOMPATIBLEMULTIRANGE);
        String sql = range != null
                ? "SELECT rngmultitypid FROM pg_catalog.pg_range WHERE rngtypid = $1"
                : "SELECT rngtypid FROM pg_catalog.pg_range WHERE rngmultitypid = $1";
        String otherOid = Integer.toUnsignedString(Objects.requireNonNull(other).baseOid());
        return types.getType(context.getCoordinator().queryRow(sql, otherOid).int4(0));
    }
}
