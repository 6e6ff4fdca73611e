package dev.shoal.router.planner.rule;

import dev.shoal.catalog.Column;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.planner.aggregate.DistinctCountBuilder;
import dev.shoal.router.planner.aggregate.OrderStatisticsBuilder;
import dev.shoal.router.planner.aggregate.PackedType;
import dev.shoal.router.planner.aggregate.PartialAggregate;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.Sort;
import dev.shoal.router.planner.operator.SortKey;
import dev.shoal.router.planner.property.ColumnStatistics;
import dev.shoal.sql.ast.query.Expression;
import java.util.List;
import java.util.Optional;

/**
 * For a large OFFSET, first finds the leading sort key of the first result row from the packed keys alone. The shards then drop
 * the rows that precede that key, and the offset shrinks by their number. Valid if both scans read the same rows.
 */
final class SeekToOffset implements DistributionRule {
    private static final long MIN_OFFSET = 10_000;

    /** For a smaller share of the table, an index on the sort key would beat a scan of all keys. */
    private static final int MAX_TABLE_ROWS_PER_SKIPPED_ROW = 32;

    /** With fewer values, many rows share the key of the first result row. */
    private static final int MIN_DISTINCT_COUNT = 20;

    private static final int MAX_OFFSET_DIGITS = 18;

    @Override
    public Optional<Operator> apply(Operator operator, RuleContext context) {
        if (!(operator instanceof Limit limit && limit.count() != null && limit.input() instanceof Sort sort)
                || !(limit.offset() instanceof Scalar.Constant constant
                        && constant.kind() == Scalar.Constant.Kind.INTEGER)
                || constant.value().length() > MAX_OFFSET_DIGITS
                || !constant.value().chars().allMatch(Character::isDigit)) {
            return Optional.empty();
        }
        long offset = Long.parseLong(constant.value());
        SortKey key = sort.keys().getFirst();
        if (offset < MIN_OFFSET
                || !key.hasDefaultOperator()
                || !canScanTwice(sort.input(), context)
                || !isBeneficial(sort, offset, context)) {
            return Optional.empty();
        }
        Column type = context.getTypes()
                .getTypesOf(List.of(key.expression()), sort.input())
                .getFirst()
                .declaration();
        return PackedType.find(type).map(packedType -> {
            Intermediate boundary = findBoundary(sort.input(), key, packedType, offset, context);
            Scalar isKept = Scalars.format(
                    "{0} = 0 OR {1} {2} {3}" + (key.hasNullsFirst() ? "" : " OR {1} IS NULL"),
                    readField(boundary, 1),
                    key.expression(),
                    key.isDescending() ? "<=" : ">=",
                    readField(boundary, 0));
            return new Limit(
                    sort.withInput(Filter.create(sort.input(), List.of(isKept))),
                    limit.count(),
                    Scalars.format("{0} - {1}", constant, readField(boundary, 1)),
                    limit.withTies());
        });
    }

    private static boolean canScanTwice(Operator input, RuleContext context) {
        return context.hasOneSnapshot()
                && DistinctCountBuilder.isScanOfOneTable(input)
                && Operators.findAll(input, Operator.class).stream()
                        .flatMap(each -> each.expressions().stream())
                        .noneMatch(Scalars::hasSubquery)
                && context.getProperties().getEffects(input).isRepeatable()
                && context.getPartitioning(input).isPresent();
    }

    private static boolean isBeneficial(Sort sort, long offset, RuleContext context) {
        Metadata metadata = context.getMetadata();
        ColumnId key = ((Scalar.ColumnRef) sort.keys().getFirst().expression()).column();
        Scan scan = Operators.findAll(sort, Scan.class).getFirst();
        return offset >= metadata.getSize(scan.table().getRelation()).rowCount() / MAX_TABLE_ROWS_PER_SKIPPED_ROW
                && ColumnStatistics.getShardDistinctCount(key, metadata).orElse(MIN_DISTINCT_COUNT)
                        >= MIN_DISTINCT_COUNT;
    }

    /** Returns one row with the fields of {@link OrderStatisticsBuilder.Boundary}. */
    private static Intermediate findBoundary(
            Operator input, SortKey key, PackedType type, long offset, RuleContext context) {
        Operator copy = Operators.copy(input);
        ColumnId copiedKey =
                copy.outputs().get(input.outputs().indexOf(((Scalar.ColumnRef) key.expression()).column()));
        PartialAggregate partial = new PartialAggregate(copy);
        DistinctCountBuilder builder = new DistinctCountBuilder(
                context.getMetadata(),
                context.getTypes(),
                context.getSteps(),
                new Aggregate(copy, List.of(), null, List.of()),
                partial);
        OrderStatisticsBuilder.Boundary boundary = builder.getOrderStatistics()
                .selectBoundary(new SortKey(copiedKey.toScalar(), key.direction()), type, offset);
        List<Assignment> fields = List.of(
                Assignment.create("boundary", boundary.value()),
                Assignment.create("skipped", boundary.precedingCount()));
        Operator statistics = builder.build(context.plan(partial.createValues()), true, true);
        return context.getSteps()
                .buildIntermediate(new Aggregate(statistics, List.of(), null, fields), "OFFSET skips many rows");
    }

    private static Scalar readField(Intermediate row, int index) {
        IntermediateScan scan = new IntermediateScan(row);
        return new Scalar.Subquery(
                Expression.Subquery.Kind.SCALAR,
                Project.select(scan, List.of(scan.outputs().get(index))));
    }
}
