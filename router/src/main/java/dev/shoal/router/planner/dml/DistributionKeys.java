package dev.shoal.router.planner.dml;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.hash.HashFamily;
import dev.shoal.catalog.hash.KeyHash;
import dev.shoal.router.plan.ShardPruning;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.property.Distribution;
import java.util.List;
import java.util.Optional;

/**
 * The shard group of a value that is assigned to a distribution column. A comparison with that value may look in another
 * one, since an assignment converts, rounds and trims.
 */
public final class DistributionKeys {
    private DistributionKeys() {}

    /** SQL for the hash of a value of the key's base type, as the column would store it. */
    public static String buildStoredHash(String value, DistributedTable table) {
        return table.keyHash().sql("CAST(" + value + " AS " + table.key().type() + ")");
    }

    /** Whether each row of a planned query is on the shard that the assignment of {@code key} puts it in. */
    static boolean isPartitionedBy(Distribution distribution, Scalar key, DistributedTable table) {
        ColumnId column = Scalars.getHashedColumn(key);
        Column declared = table.key();
        if (column == null
                || !(distribution instanceof Distribution.Partitioned partitioned)
                || !partitioned.isColocatedWith(table.colocation())) {
            return false;
        }
        boolean isStoredUnchanged = declared.typeModifier() < 0
                || column.getDeclaration()
                        .filter(source -> source.baseTypeOid() == declared.baseTypeOid()
                                && source.typeModifier() == declared.typeModifier())
                        .isPresent();
        return isStoredUnchanged
                && column.getHash().filter(table.keyHash()::sameFamily).isPresent()
                && (declared.notNull() ? partitioned.keys() : partitioned.groupKeys()).contains(column);
    }

    /** The shard group of a constant or a parameter; empty for whatever a server must compute. */
    static Optional<ShardPruning> findGroup(Scalar value, DistributedTable table, WriteContext context) {
        if (value instanceof Scalar.Compound sign
                && sign.is(Scalar.Form.OPERATOR, "-")
                && sign.operands().size() == 1) {
            return sign.operands().getFirst() instanceof Scalar.Constant constant
                            && constant.kind() == Scalar.Constant.Kind.INTEGER
                    ? findNumberGroup("-" + constant.value(), table)
                    : Optional.empty();
        }
        Scalar operand = value;
        int castType = 0;
        if (value instanceof Scalar.Compound cast
                && cast.form() == Scalar.Form.CAST
                && cast.operands().size() == 1) {
            operand = cast.operands().getFirst();
            if (!(operand instanceof Scalar.Constant || operand instanceof Scalar.Slot)) {
                return Optional.empty();
            }
            String sql = "SELECT " + String.join("NULL", cast.text());
            Metadata.ResultColumn described =
                    context.metadata().describe(sql, List.of()).getFirst();
            if (described.modifier() >= 0) {
                return Optional.empty();
            }
            castType = described.typeOid();
        }
        if (operand instanceof Scalar.Slot slot && slot.part() instanceof SqlTemplate.Parameter parameter) {
            int type = context.parameterTypes().get(parameter.number() - 1);
            boolean keepsValue =
                    castType == 0 || castType == type || castType == table.key().baseTypeOid();
            return keepsValue ? findParameterGroup(parameter.number(), type, table) : Optional.empty();
        }
        return operand instanceof Scalar.Constant constant
                        && (castType == 0 || findHash(castType, table).isPresent())
                ? findConstantGroup(constant, table)
                : Optional.empty();
    }

    static Optional<ShardPruning> findParameterGroup(int number, int typeOid, DistributedTable table) {
        return findHash(typeOid, table)
                .map(hash -> new ShardPruning.Parameter(
                        number,
                        hash,
                        table.key().typeModifier() < 0 ? null : table.key().type()));
    }

    /** The hash for values of a type whose conversion to the key's changes nothing but what its modifier does. */
    private static Optional<KeyHash> findHash(int typeOid, DistributedTable table) {
        KeyHash key = table.keyHash();
        if (typeOid == table.key().typeOid() || typeOid == key.typeOid()) {
            return Optional.of(key);
        }
        return key.comparedWith(typeOid)
                .filter(hash -> key.family() != HashFamily.NUMERIC || key.typeModifier() < 0)
                .map(hash -> new KeyHash(hash.family(), typeOid, key.typeModifier(), key.utf8Server()));
    }

    private static Optional<ShardPruning> findConstantGroup(Scalar.Constant constant, DistributedTable table) {
        return switch (constant.kind()) {
            case NULL -> findHashGroup(KeyHash.OF_NULL, table);
            case STRING -> findHashGroup(table.keyHash().ofText(constant.value()), table);
            case INTEGER -> findNumberGroup(constant.value(), table);
            case OTHER -> Optional.empty();
        };
    }

    private static Optional<ShardPruning> findNumberGroup(String digits, DistributedTable table) {
        HashFamily family = table.keyHash().family();
        return family == HashFamily.INTEGER || family == HashFamily.NUMERIC
                ? findHashGroup(table.keyHash().ofText(digits), table)
                : Optional.empty();
    }

    private static Optional<ShardPruning> findHashGroup(long hash, DistributedTable table) {
        return hash == KeyHash.UNKNOWN
                ? Optional.empty()
                : Optional.of(new ShardPruning.Group(
                        table.colocation().groupFor((int) hash).index()));
    }
}
