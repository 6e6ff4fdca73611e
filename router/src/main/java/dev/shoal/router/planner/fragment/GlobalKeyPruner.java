package dev.shoal.router.planner.fragment;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.constraint.RoutingKey;
import dev.shoal.catalog.hash.HashFamily;
import dev.shoal.catalog.hash.KeyHash;
import dev.shoal.router.plan.ShardPruning;
import dev.shoal.router.plan.ShardPruning.Lookup;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.router.planner.property.Restrictions;
import dev.shoal.router.planner.sqlgen.SqlGenerator;
import dev.shoal.router.planner.sqlgen.TypeResolver;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Finds a condition =, IN or ANY on every column of a global key, whose lookup tables tell the shard groups of a table's rows. */
final class GlobalKeyPruner {
    private static final int INT8 = 20;

    /** A search locks the lookup table of every partition. */
    private static final int MAX_PARTITION_COUNT = 128;

    private record KeyColumn(Column declaration, boolean utf8Server) {
        /** Returns the hash for values of a type that the column is compared with, unless equal values may hash differently. */
        Optional<KeyHash> getHash(int valueTypeOid) {
            return new KeyHash(HashFamily.of(declaration.baseTypeOid()), declaration.baseTypeOid(), -1, utf8Server)
                    .comparedWith(valueTypeOid);
        }
    }

    private final Operator root;
    private final Restrictions restrictions;
    private final TypeResolver types;
    private final List<Integer> parameterTypes;
    private final Predicate<Scalar> isComputable;

    GlobalKeyPruner(
            Operator root,
            Restrictions restrictions,
            TypeResolver types,
            List<Integer> parameterTypes,
            Predicate<Scalar> isComputable) {
        this.root = root;
        this.restrictions = restrictions;
        this.types = types;
        this.parameterTypes = parameterTypes;
        this.isComputable = isComputable;
    }

    /** A table that is joined to the keyed one on the distribution columns has its relevant rows in the same groups. */
    ShardPruning pruneTable(TableInstance instance) {
        DistributedTable table = instance.getDistributedTable().orElseThrow();
        Set<ColumnId> equalColumns =
                restrictions.getEqualityClosure(instance.getDistributionColumn().orElseThrow());
        return Operators.findAll(root, Scan.class).stream()
                .map(Scan::table)
                .filter(other -> other.getDistributionColumn()
                                .filter(equalColumns::contains)
                                .isPresent()
                        && other.getDistributedTable().orElseThrow().isColocatedWith(table))
                .flatMap(other -> findLookup(other).stream())
                .<ShardPruning>map(lookup -> lookup)
                .findFirst()
                .orElse(new ShardPruning.All());
    }

    private Optional<Lookup> findLookup(TableInstance instance) {
        DistributedTable table = instance.getDistributedTable().orElseThrow();
        for (RoutingKey key : types.getMetadata().getRoutingKeys(table)) {
            if (key.lookupNames().size() > MAX_PARTITION_COUNT
                    || (key.predicate() != null
                            && !new IndexPredicateMatcher(root, restrictions, instance).isImplied(key.predicate()))) {
                continue;
            }
            List<List<Lookup.Value>> values = key.columns().stream()
                    .map(name -> findColumnValues(instance, name))
                    .takeWhile(columnValues -> !columnValues.isEmpty())
                    .toList();
            if (values.size() == key.columns().size()) {
                boolean isOneRow = !key.deferrable() && values.stream().allMatch(GlobalKeyPruner::isOneValue);
                return Optional.of(new Lookup(table, key, values, isOneRow && requiresRow(root, instance)));
            }
        }
        return Optional.empty();
    }

    private static boolean isOneValue(List<Lookup.Value> values) {
        return values.size() == 1 && !(values.getFirst() instanceof Lookup.Query query && query.isList());
    }

    private List<Lookup.Value> findColumnValues(TableInstance instance, String columnName) {
        DistributedTable table = instance.getDistributedTable().orElseThrow();
        Column column = table.column(columnName).orElseThrow();
        ColumnId columnId = instance.getColumns().get(table.columns().indexOf(column));
        for (Scalar conjunct : restrictions.getConjuncts(columnId)) {
            List<Lookup.Value> values = findValues(
                    conjunct, columnId, new KeyColumn(column, table.keyHash().utf8Server()));
            if (!values.isEmpty()) {
                return values;
            }
        }
        return List.of();
    }

    /** Whether {@code operator} returns nothing unless {@code instance} has a row that satisfies its restrictions. */
    private static boolean requiresRow(Operator operator, TableInstance instance) {
        return switch (operator) {
            case Scan scan -> scan.table().equals(instance);
            case Join join ->
                (!join.kind().preservesRight() && requiresRow(join.left(), instance))
                        || (!join.kind().preservesLeft() && requiresRow(join.right(), instance));
            case Aggregate aggregate ->
                !aggregate.getCommonKeys().isEmpty() && requiresRow(aggregate.input(), instance);
            case Operator.Unary unary -> requiresRow(unary.input(), instance);
            default -> false;
        };
    }

    /** Returns the values of which the column must equal one, or nothing if the condition does not list them. */
    private List<Lookup.Value> findValues(Scalar condition, ColumnId columnId, KeyColumn column) {
        if (!(condition instanceof Scalar.Compound compound)
                || compound.operands().size() < 2
                || Scalars.mayTestForNull(compound)) {
            return List.of();
        }
        List<Scalar> operands = compound.operands();
        if (compound.is(Scalar.Form.OPERATOR, "=") && findField(operands.getLast(), columnId) >= 0) {
            operands = operands.reversed();
        }
        boolean isArray = compound.is(Scalar.Form.ANY, "=");
        boolean isRow = isRow(operands.getFirst());
        int fieldCount = Scalars.getFields(operands.getFirst()).size();
        int fieldIndex = findField(operands.getFirst(), columnId);
        if (fieldIndex < 0
                || !((isArray && !isRow)
                        || compound.is(Scalar.Form.OPERATOR, "=")
                        || compound.is(Scalar.Form.IN_LIST, "in"))) {
            return List.of();
        }
        List<Lookup.Value> values = new ArrayList<>();
        for (Scalar operand : operands.subList(1, operands.size())) {
            List<Scalar> fields = Scalars.getFields(operand);
            if (isRow(operand) != isRow || fields.size() != fieldCount) {
                return List.of();
            }
            Optional<Lookup.Value> value =
                    isArray ? convertArray(operand, column) : convertValue(fields.get(fieldIndex), column);
            if (value.isEmpty()) {
                return List.of();
            }
            values.add(value.get());
        }
        return values;
    }

    private static boolean isRow(Scalar expression) {
        return expression instanceof Scalar.Compound compound && compound.form() == Scalar.Form.ROW;
    }

    /** Returns the index of {@code columnId} in a row constructor, 0 if {@code expression} is that column, and else -1. */
    private static int findField(Scalar expression, ColumnId columnId) {
        return Scalars.getFields(expression).stream()
                .map(Scalars::getHashedColumn)
                .toList()
                .indexOf(columnId);
    }

    private Optional<Lookup.Value> convertValue(Scalar value, KeyColumn column) {
        if (value instanceof Scalar.Slot slot && slot.part() instanceof SqlTemplate.Parameter parameter) {
            return column.getHash(parameterTypes.get(parameter.number() - 1))
                    .map(hash -> new Lookup.Bound(parameter.number(), hash));
        }
        if (value instanceof Scalar.Constant constant
                && (constant.kind() == Scalar.Constant.Kind.INTEGER
                        || constant.kind() == Scalar.Constant.Kind.STRING)) {
            Optional<KeyHash> hash = column.getHash(
                    constant.kind() == Scalar.Constant.Kind.INTEGER ? INT8 : column.declaration.baseTypeOid());
            if (hash.isPresent() && hash.get().ofText(constant.value()) != KeyHash.UNKNOWN) {
                return Optional.of(
                        new Lookup.Constant(constant.value(), (int) hash.get().ofText(constant.value())));
            }
        }
        return isComputable.test(value)
                ? createQuery(typeUntyped(value, column.declaration.baseType()), column, false)
                : Optional.empty();
    }

    private Optional<Lookup.Value> convertArray(Scalar array, KeyColumn column) {
        return isComputable.test(array)
                ? createQuery(
                        Scalars.createCall(
                                "pg_catalog.unnest", typeUntyped(array, column.declaration.baseType() + "[]")),
                        column,
                        true)
                : Optional.empty();
    }

    private static Scalar typeUntyped(Scalar value, String type) {
        return value instanceof Scalar.Constant constant && constant.isUntyped()
                ? Scalars.createCast(value, type)
                : value;
    }

    private Optional<Lookup.Value> createQuery(Scalar values, KeyColumn column, boolean isList) {
        return column.getHash(types.describe("SELECT ", values, "").getFirst().typeOid())
                .map(hash -> new Lookup.Query(
                        new SqlGenerator(SqlGenerator.Site.COORDINATOR)
                                .generateExpression(
                                        Scalars.concat(
                                                "SELECT " + hash.sql("element")
                                                        + ", shoal.to_text(element) FROM (SELECT ",
                                                values,
                                                " AS element) AS elements"),
                                        Map.of()),
                        isList));
    }
}
