package dev.shoal.router.planner.fragment;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.hash.HashFamily;
import dev.shoal.catalog.hash.KeyHash;
import dev.shoal.router.plan.ShardPruning;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.router.planner.property.Restrictions;
import dev.shoal.router.planner.sqlgen.SqlGenerator;
import dev.shoal.router.planner.sqlgen.TypeResolver;
import dev.shoal.sql.Quote;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Finds the shard groups that can hold a table's relevant rows, from =, IN, ANY, AND and OR on its distribution column. */
public final class ShardPruner {
    /** Finding the type of a computed value takes a round trip, so only this many are examined. */
    private static final int MAX_COMPUTED_VALUES = 16;

    private static final int INT8 = 20;
    private static final ShardPruning ALL = new ShardPruning.All();

    private final Restrictions restrictions;
    private final TypeResolver types;
    private final List<Integer> parameterTypes;
    private final GlobalKeyPruner globalKeys;
    private final Set<Scalar> computedValues = new HashSet<>();

    public ShardPruner(Operator root, TypeResolver types, List<Integer> parameterTypes) {
        this.restrictions = new Restrictions(root);
        this.types = types;
        this.parameterTypes = parameterTypes;
        this.globalKeys = new GlobalKeyPruner(root, restrictions, types, parameterTypes, this::isComputable);
    }

    /** Returns the groups in which any table of a fragment can have relevant rows. All its tables are co-located. */
    public ShardPruning pruneFragment(Operator fragment) {
        if (Operators.findInFragment(fragment, IntermediateScan.class).stream()
                .anyMatch(scan -> scan.intermediate().partitioning() != null)) {
            return ALL;
        }
        return ShardPruning.anyOf(Operators.findInFragment(fragment, Scan.class).stream()
                .filter(scan -> scan.table().getDistributedTable().isPresent())
                .map(scan -> pruneTable(scan.table()))
                .toList());
    }

    public ShardPruning pruneTable(TableInstance instance) {
        DistributedTable table = instance.getDistributedTable().orElseThrow();
        if (table.groups().size() == 1) {
            return new ShardPruning.Group(0);
        }
        List<ShardPruning> limits = new ArrayList<>();
        for (ColumnId key :
                restrictions.getEqualityClosure(instance.getDistributionColumn().orElseThrow())) {
            restrictions.getConjuncts(key).forEach(conjunct -> limits.add(prune(conjunct, key, table)));
        }
        ShardPruning byDistributionColumn = ShardPruning.allOf(limits);
        return byDistributionColumn.equals(ALL) ? globalKeys.pruneTable(instance) : byDistributionColumn;
    }

    private ShardPruning prune(Scalar condition, ColumnId key, DistributedTable table) {
        if (!(condition instanceof Scalar.Compound compound)
                || compound.operands().size() < 2) {
            return ALL;
        }
        List<Scalar> operands = compound.operands();
        Scalar first = operands.getFirst();
        Scalar last = operands.getLast();
        if (compound.form() == Scalar.Form.AND || compound.form() == Scalar.Form.OR) {
            List<ShardPruning> each =
                    operands.stream().map(operand -> prune(operand, key, table)).toList();
            return compound.form() == Scalar.Form.AND ? ShardPruning.allOf(each) : ShardPruning.anyOf(each);
        } else if (compound.is(Scalar.Form.OPERATOR, "=") && !Scalars.mayTestForNull(compound)) {
            return ShardPruning.allOf(
                    List.of(pruneEquality(first, last, key, table), pruneEquality(last, first, key, table)));
        } else if (compound.is(Scalar.Form.IN_LIST, "in")) {
            return ShardPruning.anyOf(operands.stream()
                    .skip(1)
                    .map(value -> pruneEquality(first, value, key, table))
                    .toList());
        }
        return compound.is(Scalar.Form.ANY, "=") && Scalars.getHashedColumn(first) == key
                ? pruneElements(last, table)
                : ALL;
    }

    /** {@code columns = values}, each of them one expression or a row. */
    private ShardPruning pruneEquality(Scalar columns, Scalar values, ColumnId key, DistributedTable table) {
        List<Scalar> left = Scalars.getFields(columns);
        List<Scalar> right = Scalars.getFields(values);
        for (int i = 0; i < left.size() && left.size() == right.size(); i++) {
            if (Scalars.getHashedColumn(left.get(i)) == key) {
                return pruneValue(right.get(i), table);
            }
        }
        return ALL;
    }

    private ShardPruning pruneValue(Scalar value, DistributedTable table) {
        if (value instanceof Scalar.Slot slot && slot.part() instanceof SqlTemplate.Parameter parameter) {
            return pruneByType(
                    table,
                    parameterTypes.get(parameter.number() - 1),
                    hash -> new ShardPruning.Parameter(parameter.number(), hash));
        } else if (value instanceof Scalar.Constant constant && constant.kind() != Scalar.Constant.Kind.OTHER) {
            int type = constant.kind() == Scalar.Constant.Kind.INTEGER
                    ? INT8
                    : table.keyHash().typeOid();
            return constant.kind() == Scalar.Constant.Kind.NULL
                    ? ShardPruning.anyOf(List.of())
                    : pruneByType(table, type, hash -> pruneLiteral(constant.value(), hash, table));
        } else if (value instanceof Scalar.Compound sign
                && sign.is(Scalar.Form.OPERATOR, "-")
                && sign.operands().size() == 1
                && sign.operands().getFirst() instanceof Scalar.Constant constant
                && constant.kind() == Scalar.Constant.Kind.INTEGER) {
            return pruneByType(table, INT8, hash -> pruneLiteral("-" + constant.value(), hash, table));
        }
        return isComputable(value) ? pruneComputed(value, table) : ALL;
    }

    /** A cast that does not change a parameter or a string is hashed without asking the coordinator. */
    private ShardPruning pruneComputed(Scalar value, DistributedTable table) {
        Metadata.ResultColumn type = types.describe("SELECT ", value, "").getFirst();
        Scalar operand = value instanceof Scalar.Compound cast && cast.form() == Scalar.Form.CAST && type.modifier() < 0
                ? cast.operands().getFirst()
                : value;
        return pruneByType(table, type.typeOid(), hash -> switch (operand) {
            case Scalar.Slot slot
            when slot.part() instanceof SqlTemplate.Parameter parameter
                    && parameterTypes.get(parameter.number() - 1) == type.typeOid() ->
                new ShardPruning.Parameter(parameter.number(), hash);
            case Scalar.Constant constant
            when constant.kind() == Scalar.Constant.Kind.STRING
                    && type.typeOid() == table.keyHash().typeOid() -> pruneLiteral(constant.value(), hash, table);
            default -> createComputed(value, hash);
        });
    }

    private static ShardPruning pruneLiteral(String text, KeyHash hash, DistributedTable table) {
        long value = hash.ofText(text);
        if (value != KeyHash.UNKNOWN) {
            return new ShardPruning.Group(
                    table.colocation().groupFor((int) value).index());
        }
        Scalar literal = new Scalar.Constant(Scalar.Constant.Kind.STRING, text, Quote.literal(text));
        return createComputed(Scalars.createCast(literal, getLiteralType(table)), hash);
    }

    /** An untyped literal may be compared with a wider integer than the key, through a cast or a join. */
    private static String getLiteralType(DistributedTable table) {
        return table.keyHash().family() == HashFamily.INTEGER
                ? "pg_catalog.int8"
                : table.key().baseType();
    }

    private static ShardPruning createComputed(Scalar value, KeyHash hash) {
        return new ShardPruning.Computed(
                render(Scalars.concat("SELECT ", Scalars.applyTextFunction(hash::sql, value))), true, null);
    }

    private ShardPruning pruneElements(Scalar array, DistributedTable table) {
        if (!isComputable(array)) {
            return ALL;
        }
        Scalar elements = Scalars.createCall(
                "pg_catalog.unnest",
                array instanceof Scalar.Constant constant && constant.isUntyped()
                        ? Scalars.createCast(array, getLiteralType(table) + "[]")
                        : array);
        SqlTemplate.Parameter parameter = findUnconvertedParameter(array);
        return pruneByType(
                table,
                types.describe("SELECT ", elements, "").getFirst().typeOid(),
                hash -> new ShardPruning.Computed(
                        render(Scalars.concat(
                                "SELECT " + hash.sql("element") + " FROM (SELECT ",
                                elements,
                                " AS element) AS elements")),
                        false,
                        parameter == null ? null : new ShardPruning.Parameter(parameter.number(), hash)));
    }

    /** Returns the parameter that {@code value} is, perhaps in a cast to the type that it has already. */
    private SqlTemplate.@Nullable Parameter findUnconvertedParameter(Scalar value) {
        boolean isCast = value instanceof Scalar.Compound cast && cast.form() == Scalar.Form.CAST;
        if (!((isCast ? value.operands().getFirst() : value) instanceof Scalar.Slot slot
                && slot.part() instanceof SqlTemplate.Parameter parameter)) {
            return null;
        }
        if (!isCast) {
            return parameter;
        }
        Metadata.ResultColumn type = types.describe("SELECT ", value, "").getFirst();
        return type.modifier() < 0 && type.typeOid() == parameterTypes.get(parameter.number() - 1) ? parameter : null;
    }

    private static SqlTemplate render(Scalar query) {
        return new SqlGenerator(SqlGenerator.Site.COORDINATOR).generateExpression(query, Map.of());
    }

    private static ShardPruning pruneByType(DistributedTable table, int type, Function<KeyHash, ShardPruning> pruning) {
        return table.keyHash().comparedWith(type).map(pruning).orElse(ALL);
    }

    /** Whether a value is the same for every row, and is compared by the key's own collation. */
    private boolean isComputable(Scalar value) {
        boolean varies = Scalars.contains(
                value,
                node -> node instanceof Scalar.ColumnRef
                        || node instanceof Scalar.Subquery
                        || node.traits().isVolatile()
                        || (node instanceof Scalar.Compound compound && compound.form() == Scalar.Form.COLLATE));
        return !varies
                && (computedValues.contains(value)
                        || (computedValues.size() < MAX_COMPUTED_VALUES && computedValues.add(value)))
                && !types.hasOwnCollation(value);
    }
}
