package dev.shoal.router.planner.dml;

import static java.util.Objects.requireNonNull;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.router.plan.DmlStep;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.RowRecheck;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.plan.Step;
import dev.shoal.router.planner.dml.BoundWrite.Clause;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.Modify;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.dml.MergeClause.Match;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Plans any UPDATE, DELETE or MERGE of a table as a {@link DmlStep.ByAddress}. A source query joins and filters on the
 * statement's snapshot, and yields each target row's address: its primary key, or else its ctid.
 */
final class AddressedWritePlanner {
    private final WriteContext context;
    private final BoundWrite write;
    private final BoundWrite.Search search;
    private final TableInstance target;
    private final List<ColumnId> primaryKey;
    private final boolean followsOwnWrite;
    private final boolean rechecksRows;
    private final ExpressionSplitter splitter;
    private final List<ColumnId> targetAddress;
    private final List<ColumnId> sourceAddress;

    /** For each INSERT action of a distributed table, its key in the rows to which it applies. */
    private final List<ColumnId> insertedKeys = new ArrayList<>();

    /**
     * @param followsOwnWrite whether an earlier part of the statement may have changed rows of the target
     * @param hasRowVersions whether the current role can read the ctids of the target
     */
    AddressedWritePlanner(
            WriteContext context,
            BoundWrite write,
            List<ColumnId> primaryKey,
            boolean followsOwnWrite,
            boolean hasRowVersions) {
        this.context = context;
        this.write = write;
        this.search = (BoundWrite.Search) write.body();
        this.target = write.target();
        this.primaryKey = primaryKey;
        this.followsOwnWrite = followsOwnWrite;
        // A MERGE could not tell a row that its statement has deleted from one that another transaction has.
        this.rechecksRows = hasRowVersions
                && !search.clauses().stream().allMatch(clause -> clause.match() == Match.NOT_MATCHED_BY_TARGET)
                && !(followsOwnWrite && write.command() == Modify.Command.MERGE)
                && !RowRecheckPlanner.usesSystemColumns(write);
        this.splitter = new ExpressionSplitter(context, write);
        this.targetAddress = primaryKey.isEmpty()
                ? List.of(target.getSystemColumn("ctid"), target.getSystemColumn("tableoid"))
                : primaryKey;
        this.sourceAddress = targetAddress.stream()
                .map(column -> splitter.addSourceColumn("address", column.toScalar()))
                .toList();
    }

    DmlStep plan() {
        List<Scalar> rechecks = splitter.splitConjuncts(Operators.concat(search.targetFilter(), search.conjuncts()));
        Operator source = search.from();
        ColumnId sourceMarker = null;
        UnaryOperator<Operator> chooseClauses = UnaryOperator.identity();
        List<Clause> clauses;
        if (write.command() == Modify.Command.MERGE) {
            if (search.hasClause(Match.NOT_MATCHED_BY_SOURCE)) {
                Assignment marker = Assignment.create("has_source", Scalars.TRUE);
                source = Project.extend(requireNonNull(source), List.of(marker));
                sourceMarker = marker.column();
            }
            Scalar hasSource = sourceMarker == null ? null : Scalars.concat(sourceMarker, " IS NOT NULL");
            Assignment clauseIndex = Assignment.create("clause", buildClauseIndex(hasSource));
            chooseClauses = joined -> Filter.create(
                    Limit.createBarrier(Project.extend(joined, List.of(clauseIndex))),
                    List.of(Scalars.concat(clauseIndex.column(), " IS NOT NULL")));
            Scalar copiedHasSource = hasSource == null ? null : splitter.split(hasSource, null);
            clauses = splitMergeClauses(clauseIndex.column(), copiedHasSource);
            if (copiedHasSource != null) {
                rechecks = List.of(WriteExpressions.createCase(
                        copiedHasSource, WriteExpressions.createAnd(rechecks), Scalars.TRUE));
            }
        } else {

            clauses = List.of(new Clause(
                    Match.MATCHED, null, splitAction(search.clauses().getFirst().action(), null)));
        }
        BoundWrite split = write.withReturning(write.returning().values().stream()
                .map(value -> splitter.split(value, null))
                .toList());
        List<Scalar> conditions = buildConditions(rechecks);
        RowRecheckPlanner recheckPlanner =
                rechecksRows ? new RowRecheckPlanner(context, write, splitter, sourceMarker) : null;
        Operator joined = chooseClauses.apply(search.join(new Scan(target), source));
        return buildStep(split, joined, conditions, clauses, recheckPlanner, chooseClauses);
    }

    private List<Scalar> matchAddress() {
        return IntStream.range(0, targetAddress.size())
                .mapToObj(i -> Scalars.createEquality(
                        targetAddress.get(i).toScalar(), sourceAddress.get(i).toScalar()))
                .toList();
    }

    /** The CASE keeps the server from evaluating the other conditions for rows at other addresses. */
    private List<Scalar> buildConditions(List<Scalar> rechecks) {
        Scalar recheck = WriteExpressions.createAnd(rechecks);
        Scalar isUnchanged = splitter.buildUnchangedCondition(primaryKey);
        if (isUnchanged != null) {
            recheck = WriteExpressions.createCase(
                    isUnchanged, recheck, WriteExpressions.createRetry(target.getRelation()));
        }
        if (followsOwnWrite && !primaryKey.isEmpty()) {
            // A statement changes a row only once.
            ColumnId ctid = target.getSystemColumn("ctid");
            recheck = Scalars.createGuarded(
                    Scalars.concat(
                            ctid,
                            " = ",
                            splitter.addSourceColumn("version", ctid.toScalar()),
                            " OR NOT shoal.is_own_xid(",
                            target.getSystemColumn("xmin"),
                            ")"),
                    recheck);
        }
        return recheck.equals(Scalars.TRUE)
                ? matchAddress()
                : Operators.concat(
                        matchAddress(),
                        List.of(Scalars.createGuarded(WriteExpressions.createAnd(matchAddress()), recheck)));
    }

    /** The index of the clause that applies to a joined row; NULL if none does anything. */
    private Scalar buildClauseIndex(@Nullable Scalar hasSource) {
        Scalar index = buildClauseIndex(Match.MATCHED);
        if (hasSource != null) {
            index = WriteExpressions.createCase(hasSource, index, buildClauseIndex(Match.NOT_MATCHED_BY_SOURCE));
        }
        return search.hasClause(Match.NOT_MATCHED_BY_TARGET)
                ? WriteExpressions.createCase(
                        Scalars.concat(targetAddress.getFirst(), " IS NULL"),
                        buildClauseIndex(Match.NOT_MATCHED_BY_TARGET),
                        index)
                : index;
    }

    private Scalar buildClauseIndex(Match match) {
        Scalar none = Scalars.createCast(Scalars.NULL, "int4");
        Scalar index = none;
        for (int i = search.clauses().size() - 1; i >= 0; i--) {
            Clause clause = search.clauses().get(i);
            if (clause.match() == match) {
                Scalar result = clause.action() instanceof BoundWrite.DoNothing ? none : Scalars.createInteger(i);
                index = clause.condition() == null
                        ? result
                        : WriteExpressions.createCase(clause.condition(), result, index);
            }
        }
        return index;
    }

    /**
     * Each row with an address is MATCHED where it is stored. Its clause is chosen again there, unless the source query had
     * to compute something for that choice or for the chosen clause.
     */
    private List<Clause> splitMergeClauses(ColumnId clauseIndex, @Nullable Scalar hasSource) {
        boolean choosesAgain = search.clauses().stream()
                .filter(clause -> clause.match() != Match.NOT_MATCHED_BY_TARGET)
                .allMatch(this::isComputableAtTarget);
        List<Clause> clauses = new ArrayList<>();
        if (primaryKey.isEmpty()
                || followsOwnWrite
                || !search.clauses().stream().allMatch(clause -> clause.match() == Match.MATCHED)) {
            clauses.add(new Clause(
                    Match.NOT_MATCHED_BY_TARGET,
                    Scalars.createGuarded(
                            Scalars.concat(sourceAddress.getFirst(), " IS NOT NULL"), buildLostMatchError()),
                    new BoundWrite.DoNothing()));
        }
        for (int i = 0; i < search.clauses().size(); i++) {
            Clause clause = search.clauses().get(i);
            Scalar isChosen = Scalars.createEquality(clauseIndex.toScalar(), Scalars.createInteger(i));
            boolean isInsert = clause.match() == Match.NOT_MATCHED_BY_TARGET;
            List<Scalar> conditions = new ArrayList<>();
            if (isInsert || !choosesAgain) {
                conditions.add(splitter.split(isChosen, null));
                Optional.ofNullable(clause.condition()).ifPresent(splitter::addDependencies);
            } else {
                if (hasSource != null) {
                    conditions.add(clause.match() == Match.MATCHED ? hasSource : Scalars.concat("NOT ", hasSource));
                }
                Optional.ofNullable(clause.condition())
                        .ifPresent(condition -> conditions.add(splitter.split(condition, null)));
            }
            Scalar condition = conditions.size() > 1
                    ? Scalars.createGuarded(conditions.getFirst(), conditions.getLast())
                    : conditions.stream().findFirst().orElse(null);
            clauses.add(new Clause(
                    isInsert ? clause.match() : Match.MATCHED, condition, splitAction(clause.action(), isChosen)));
        }
        return clauses;
    }

    private Scalar buildLostMatchError() {
        return followsOwnWrite
                ? WriteExpressions.createRefusal(
                        "MERGE matches a row of " + target.getRelation().name()
                                + " that another part of its statement may have changed",
                        "Split the statement.")
                : WriteExpressions.createRetry(target.getRelation());
    }

    private boolean isComputableAtTarget(Clause clause) {
        Scalar condition = Objects.requireNonNullElse(clause.condition(), Scalars.TRUE);
        return WriteExpressions.isComputableAt(target, condition)
                && !context.isVolatile(condition)
                && (!(clause.action() instanceof BoundWrite.Update update)
                        || update.items().stream()
                                .allMatch(item -> WriteExpressions.isComputableAt(target, item.value())
                                        && item.columns().stream()
                                                .allMatch(each -> each.indirection() == null
                                                        || WriteExpressions.isComputableAt(
                                                                target, each.indirection()))));
    }

    private BoundWrite.Action splitAction(BoundWrite.Action action, @Nullable Scalar isChosen) {
        if (action instanceof BoundWrite.Update update) {
            return new BoundWrite.Update(update.items().stream()
                    .flatMap(item -> splitter.splitItem(item, isChosen).stream())
                    .toList());
        } else if (!(action instanceof BoundWrite.Insert)) {
            return action;
        }
        BoundWrite.Insert insert = (BoundWrite.Insert) action;
        int keyIndex = write.getDistributedTable().map(insert::getKeyIndex).orElse(-1);
        List<Scalar> row = new ArrayList<>();
        for (Scalar value : insert.rows().getFirst()) {
            BoundWrite.Destination column = insert.columns().get(row.size());
            if (row.size() == keyIndex) {
                insertedKeys.add(splitter.addSourceColumn(
                        "key",
                        Scalars.createGuarded(
                                isChosen, WriteExpressions.convertForAssignment(value, column, context))));
            }
            row.add(
                    row.size() == keyIndex
                            ? insertedKeys.getLast().toScalar()
                            : splitter.splitValue(value, column, isChosen));
        }
        return insert.withRows(List.of(row));
    }

    private DmlStep buildStep(
            BoundWrite split,
            Operator joined,
            List<Scalar> conditions,
            List<Clause> clauses,
            @Nullable RowRecheckPlanner recheckPlanner,
            UnaryOperator<Operator> chooseClauses) {
        List<Assignment> columns = splitter.getSourceColumns();
        Project rows = new Project(joined, columns);
        DistributedTable table = write.getDistributedTable().orElse(null);
        Intermediate addresses = table == null
                ? context.planRows(rows)
                : context.declareRows(context.queries().getFields(rows), table.colocation());
        WriteSqlGenerator generator = new WriteSqlGenerator(split).withRows(addresses, rows.outputs());
        SqlTemplate sql = generator.generateSearch(conditions, clauses);
        DmlStep step = table == null
                ? new DmlStep.OnCoordinator(sql)
                : new DmlStep.Routed(
                        KeyChanges.describeTarget(write, null, context),
                        planHashedRows(joined, columns, addresses, table),
                        addresses,
                        sql,
                        null,
                        null);
        boolean removesAddresses = primaryKey.isEmpty()
                || clauses.stream().anyMatch(clause -> clause.action() instanceof BoundWrite.Delete)
                || write.getSetItems().stream()
                        .flatMap(item -> item.columns().stream())
                        .anyMatch(each -> primaryKey.stream()
                                .anyMatch(key ->
                                        key.getName().equals(each.column().name())));
        SqlTemplate missingCount = followsOwnWrite
                ? null
                : generator.generateMissingCount(sourceAddress, WriteExpressions.createAnd(matchAddress()));
        RowRecheck recheck =
                recheckPlanner == null ? null : planRecheck(recheckPlanner, rows, addresses, chooseClauses);
        return new DmlStep.ByAddress(
                step, target.getRelation(), addresses, recheck, missingCount, removesAddresses, !primaryKey.isEmpty());
    }

    /** Null if the query planner refuses it, which must not refuse a statement that meets no concurrent change. */
    private @Nullable RowRecheck planRecheck(
            RowRecheckPlanner planner, Project rows, Intermediate addresses, UnaryOperator<Operator> chooseClauses) {
        try {
            return planner.plan(rows, addresses, changedRows -> {
                Operator joined = chooseClauses.apply(changedRows);
                return write.getDistributedTable()
                        .map(table -> planHashedRows(joined, rows.assignments(), addresses, table))
                        .orElseGet(
                                () -> context.planEncodedRows(rows.withInput(joined), addresses.columns(), List.of()));
            });
        } catch (ShoalException e) {
            if (!e.is(SqlState.FEATURE_NOT_SUPPORTED)) {
                throw e;
            }
            return null;
        }
    }

    /** A row goes to the shard of its target row, or else to that of the key which it inserts. */
    private Step planHashedRows(
            Operator joined, List<Assignment> columns, Intermediate addresses, DistributedTable table) {
        Assignment key = Assignment.create(
                "target_key", target.getDistributionColumn().orElseThrow().toScalar());
        Scalar hash = WriteExpressions.createHash(key.column().toScalar(), table);
        if (!insertedKeys.isEmpty()) {
            hash = WriteExpressions.createCase(
                    Scalars.concat(sourceAddress.getFirst(), " IS NULL"),
                    WriteExpressions.createStoredHash(Scalars.createCall("COALESCE", insertedKeys.toArray()), table),
                    hash);
        }
        return context.planEncodedRows(
                new Project(joined, Operators.concat(columns, List.of(key))), addresses.columns(), List.of(hash));
    }
}
