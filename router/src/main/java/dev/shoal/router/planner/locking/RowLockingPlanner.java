package dev.shoal.router.planner.locking;

import static java.util.Objects.requireNonNull;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.LocalTable;
import dev.shoal.catalog.View;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.RowLocking;
import dev.shoal.router.plan.ShardPruning;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.plan.Step;
import dev.shoal.router.planner.fragment.StepBuilder;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.LockRows;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.Sort;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.router.planner.operator.Values;
import dev.shoal.router.planner.property.Distribution;
import dev.shoal.router.planner.property.PropertyDeriver;
import dev.shoal.router.planner.sqlgen.SqlGenerator;
import dev.shoal.router.planner.sqlgen.TypeResolver;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.Query;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Plans a {@link LockRows}, with any LIMIT above it, as a {@link RowLocking}. Valid if it is not correlated, and only filters,
 * joins, projections and a sort are between it and its locked scans.
 */
public final class RowLockingPlanner {
    private final Context planner;
    private final StepBuilder steps;
    private final @Nullable Limit limit;
    private final Operator input;
    private final List<LockedScan> scans = new ArrayList<>();
    private final List<Scalar> keys = new ArrayList<>();
    private boolean joinsUnlockedRows;

    /** The planning of trees that have no locking clause left to rewrite. */
    public interface Context {
        Operator normalize(Operator operator);

        /** Adds exchanges to a normalized tree. */
        Operator addExchanges(Operator operator);

        Metadata getMetadata();

        TypeResolver getTypes();

        PropertyDeriver getProperties();

        StepBuilder getSteps();
    }

    private RowLockingPlanner(Context planner, @Nullable Limit limit, Operator input) {
        this.planner = planner;
        this.steps = planner.getSteps();
        this.limit = limit;
        this.input = input;
    }

    /** Replaces each locking clause that needs it by the scan of a {@link Step.LockRows}. */
    public static Operator rewrite(Operator root, Context planner) {
        Limit limit = root instanceof Limit paging && paging.dropsRows() ? paging : null;
        Operator below = limit == null ? root : limit.input();
        if (below instanceof Project project
                && limit != null
                && project.assignments().stream().allMatch(Assignment::isIdentity)) {
            below = project.input();
        }
        if (below instanceof LockRows lock && planner.getProperties().isSelfContained(root)) {
            RowLockingPlanner locking = new RowLockingPlanner(planner, limit, rewrite(lock.input(), planner));
            return locking.collectScans(locking.input) && locking.isNeeded()
                    ? locking.plan(root.outputs())
                    : Operators.mapChildren(root, child -> rewrite(child, planner));
        }
        return Operators.mapChildren(root, child -> rewrite(child, planner));
    }

    /** Refuses a cursor that the coordinator runs by itself, if its locks would have to reach the workers too. */
    public static Optional<Step> findCursorRefusal(Operator query) {
        return Operators.findAll(query, Scan.class).stream()
                .filter(scan -> scan.lock() != null && LockedScan.locksCopies(scan.table(), scan.lock()))
                .findFirst()
                .map(scan -> new Step.Refused(
                        "a cursor cannot lock rows of reference table "
                                + scan.table().getRelation().name()
                                + " FOR UPDATE, since foreign keys refer to it from the workers",
                        "Declare it FOR NO KEY UPDATE, or lock the rows by a query."));
    }

    /** Whether the rows of an operator's locked scans can be identified above it. */
    private static boolean passesRows(Operator operator) {
        return operator instanceof Filter
                || operator instanceof Join
                || operator instanceof Sort
                || (operator instanceof Limit barrier && !barrier.dropsRows())
                || (operator instanceof Project project
                        && project.expressions().stream().noneMatch(Scalars::returnsSet));
    }

    /** Returns false if a locked scan cannot be identified. */
    private boolean collectScans(Operator operator) {
        if (operator instanceof Scan scan && scan.lock() != null) {
            if (scan.table().getRelation() instanceof View
                    || scan.sample() != null
                    || (scan.table().getRelation() instanceof LocalTable local
                            && !planner.getMetadata().getLocalTableInfo(local).isAddressable())) {
                return false;
            }
            scans.add(LockedScan.create(scan, keys.size(), planner.getMetadata()));
            keys.addAll(scans.getLast().key());
            return true;
        } else if (passesRows(operator)) {
            return operator.inputs().stream().allMatch(this::collectScans);
        }
        joinsUnlockedRows = true;
        return operator instanceof LockRows || operator.inputs().stream().noneMatch(StepBuilder::locksRows);
    }

    private boolean isNeeded() {
        if (scans.isEmpty() || scans.stream().anyMatch(LockedScan::locksCopies)) {
            return !scans.isEmpty();
        } else if (!planner.getProperties().readsShards(input)) {
            return false;
        }
        return limit != null || waitsInOrder() || !locksOnShards(planner.addExchanges(removeSort(input)), scans);
    }

    /** Whether a planned tree joins and filters the rows of {@code locked} where they are stored. */
    private boolean locksOnShards(Operator planned, List<LockedScan> locked) {
        List<TableInstance> tables = Operators.findInFragment(planned, Scan.class).stream()
                .map(Scan::table)
                .toList();
        return planner.getProperties().getDistribution(planned) instanceof Distribution.Partitioned
                && locked.stream()
                        .allMatch(scan ->
                                scan.table().getDistributedTable().isPresent() && tables.contains(scan.table()));
    }

    private static Operator removeSort(Operator operator) {
        return operator instanceof Sort sort
                ? sort.input()
                : operator instanceof Project project ? project.withInput(removeSort(project.input())) : operator;
    }

    private boolean waitsInOrder() {
        return isSorted(input) && hasPolicy(Query.Lock.WaitPolicy.WAIT);
    }

    private static boolean isSorted(Operator operator) {
        return operator instanceof Sort || (operator instanceof Project project && isSorted(project.input()));
    }

    private boolean hasPolicy(Query.Lock.WaitPolicy policy) {
        return scans.stream().allMatch(scan -> scan.lock().waitPolicy() == policy);
    }

    private Operator plan(List<ColumnId> outputs) {
        TypeResolver types = planner.getTypes();
        Operator unlocked = replaceScans(input, scan -> new Scan(scan.table()), null);
        List<Intermediate.Field> fields = types.getFields(Project.select(unlocked, outputs));
        Intermediate batch = declareRows(types.getFields(project(unlocked, keys)));
        Intermediate extraCount =
                declareRows(types.getFields(project(Values.createSingleRow(), List.of(toInt8(Scalars.NULL)))));
        List<Scalar> encodedKeys = encode(keys, batch.columns());
        List<Scalar> results = Operators.concat(
                encode(outputs.stream().<Scalar>map(ColumnId::toScalar).toList(), fields), encodedKeys);
        boolean hasUnstableKeys = !scans.stream().allMatch(LockedScan::hasPrimaryKey);
        RowLocking.Policy policy = waitsInOrder()
                ? new RowLocking.WaitInOrder(planLockStep(results, batch, false))
                : hasPolicy(Query.Lock.WaitPolicy.SKIP_LOCKED)
                        ? new RowLocking.SkipLocked()
                        : new RowLocking.Unordered();
        List<RowLocking.VersionQuery> versionQueries = new ArrayList<>();
        boolean hasUnfollowedKeys = false;
        for (LockedScan scan : hasPolicy(Query.Lock.WaitPolicy.SKIP_LOCKED) ? List.<LockedScan>of() : scans) {
            Optional<RowLocking.VersionQuery> query = VersionQueries.generateQuery(scan, batch, planner.getMetadata());
            query.ifPresent(versionQueries::add);
            hasUnfollowedKeys |= query.isEmpty() && !scan.hasPrimaryKey();
        }
        RowLocking locking = new RowLocking(
                planStep(buildCandidates(unlocked, encodedKeys, extraCount)),
                extraCount,
                batch,
                planLockStep(results, batch, true),
                outputs.size(),
                scans.stream().map(scan -> describeTable(scan, batch)).toList(),
                policy,
                joinsUnlockedRows || hasUnstableKeys,
                versionQueries,
                hasUnfollowedKeys);
        return new IntermediateScan(
                steps.createIntermediate(fields, new Step.LockRows(locking), Intermediate.Purpose.MERGE), outputs);
    }

    /**
     * Replaces the locked scans, and passes the columns of their keys up.
     *
     * @param batch null for the candidates; otherwise the rows to lock, which have satisfied the volatile conditions
     */
    private Operator replaceScans(
            Operator operator, Function<LockedScan, Operator> replacement, @Nullable Intermediate batch) {
        if (operator instanceof Scan scan && scan.lock() != null) {
            return replacement.apply(scans.stream()
                    .filter(each -> each.table().equals(scan.table()))
                    .findFirst()
                    .orElseThrow());
        } else if (!passesRows(operator)) {
            return operator;
        }
        Operator replaced = operator.mapInputs(child -> replaceScans(child, replacement, batch));
        if (replaced instanceof Project project) {
            List<ColumnId> available = project.input().outputs();
            Stream<ColumnId> added = Scalars.getColumns(keys).stream()
                    .filter(column ->
                            available.contains(column) && !project.outputs().contains(column));
            return new Project(
                    project.input(),
                    Operators.concat(
                            project.assignments(),
                            added.map(Assignment::createIdentity).toList()));
        } else if (replaced instanceof Filter filter && batch != null) {
            return Filter.create(
                    filter.input(),
                    filter.conjuncts().stream()
                            .map(conjunct -> planner.getProperties().isVolatile(conjunct)
                                    ? recheckIfChanged(conjunct, batch)
                                    : conjunct)
                            .filter(conjunct -> !conjunct.equals(Scalars.TRUE))
                            .toList());
        }
        return replaced;
    }

    /** Evaluates a volatile condition again only for a row in which the columns that it reads have changed since the snapshot. */
    private Scalar recheckIfChanged(Scalar condition, Intermediate batch) {
        Scalar result = Scalars.TRUE;
        for (LockedScan scan : scans) {
            Set<ColumnId> columns = new LinkedHashSet<>(Scalars.getColumns(condition));
            columns.retainAll(scan.table().getColumns());
            if (!columns.isEmpty()) {
                columns.addAll(Scalars.getColumns(scan.getIdentity()));
                Operator snapshotRows = new IntermediateScan(
                        planRows(scan.restrictWithoutLock(batch), List.copyOf(columns), scan, batch));
                Scalar images = new Scalar.Subquery(
                        Expression.Subquery.Kind.SET,
                        project(snapshotRows, List.of(toRowText(snapshotRows.outputs()))));
                result = Scalars.create(
                        Scalar.Form.CASE,
                        "",
                        "CASE WHEN ",
                        Scalars.concat(toRowText(List.copyOf(columns)), " IN ", images),
                        " THEN ",
                        result,
                        " ELSE ",
                        condition,
                        " END");
            }
        }
        return result;
    }

    private static Scalar toRowText(List<ColumnId> columns) {
        return Scalars.createCall("shoal.to_text", Scalars.create(Scalar.Form.ROW, "", "ROW(", columns, ")"));
    }

    /** A limit that is not positive is passed on as it is, so that PostgreSQL reports a negative one. */
    private Operator buildCandidates(Operator unlocked, List<Scalar> encodedKeys, Intermediate extraCount) {
        boolean pagesInRouter = limit != null && !limit.withTies();
        Scalar count = toInt8(
                pagesInRouter ? Objects.requireNonNullElse(requireNonNull(limit).count(), Scalars.NULL) : Scalars.NULL);
        Scalar offset = toInt8(
                pagesInRouter
                        ? Objects.requireNonNullElse(requireNonNull(limit).offset(), Scalars.NULL)
                        : Scalars.NULL);
        Operator rows = limit == null ? unlocked : limit.withInput(unlocked);
        if (pagesInRouter) {
            Scalar extra = new Scalar.Subquery(Expression.Subquery.Kind.SCALAR, new IntermediateScan(extraCount));
            Scalar total = Scalars.create(
                    Scalar.Form.CASE,
                    "",
                    "CASE WHEN ",
                    count,
                    " > 0 THEN least(",
                    count,
                    "::numeric + greatest(",
                    offset,
                    ", 0) + ",
                    extra,
                    ", " + Long.MAX_VALUE + ") ELSE ",
                    count,
                    " END");
            rows = new Limit(
                    unlocked,
                    total,
                    requireNonNull(limit).offset() == null
                            ? null
                            : Scalars.createCall("least", offset, Scalars.createInteger(0)),
                    false);
        }
        return project(rows, Operators.concat(encodedKeys, List.of(count, offset)));
    }

    /** The first locked distributed table stays on its shards if it can. Each other one is locked first, and then joined. */
    private Step planLockStep(List<Scalar> results, Intermediate batch, boolean waits) {
        // The rows that one key gives must come in the candidates' order.
        Operator rows = joinsUnlockedRows ? input : removeSort(input);
        if (!planner.getProperties().readsShards(input)) {
            return planStep(project(
                    new LockRows(replaceScans(rows, scan -> scan.restrictTo(batch, waits), batch)), results));
        }
        LockedScan anchor = scans.stream()
                .filter(scan -> scan.table().getDistributedTable().isPresent() && !scan.keepsSnapshotVersion())
                .findFirst()
                .orElse(null);
        // A locking task has a later snapshot, which the tables that it does not lock must not be read on.
        boolean readsUnlockedTables = Operators.findAll(input, Scan.class).size() > scans.size();
        if (anchor != null && !readsUnlockedTables) {
            Function<LockedScan, Operator> replacement =
                    scan -> scan.equals(anchor) ? scan.restrictTo(batch, waits) : lockSeparately(scan, batch, waits);
            Operator query = planner.normalize(
                    project(new LockRows(replaceScans(removeSort(input), replacement, batch)), results));
            if ((!joinsUnlockedRows || !isSorted(input))
                    && locksOnShards(planner.addExchanges(query), List.of(anchor))) {
                return pruneByBatch(steps.buildStep(planner.addExchanges(query), List.of()), anchor, batch);
            }
        }
        return planStep(project(replaceScans(rows, scan -> lockSeparately(scan, batch, waits), batch), results));
    }

    private Operator lockSeparately(LockedScan scan, Intermediate batch, boolean waits) {
        Set<ColumnId> used = new HashSet<>(Scalars.getColumns(scan.key()));
        Operators.findAll(input, Scan.class).stream()
                .filter(each -> each.table().equals(scan.table()))
                .forEach(each -> used.addAll(each.outputs()));
        List<String> keyColumnNames = scan.keepsSnapshotVersion()
                ? planner.getMetadata().getUniqueKeyColumns(scan.table().getRelation())
                : List.of();
        List<ColumnId> columns = scan.table().getAllColumns().stream()
                .filter(column -> used.contains(column) || keyColumnNames.contains(column.getName()))
                .toList();
        Intermediate lockedRows = planRows(new LockRows(scan.restrictTo(batch, waits)), columns, scan, batch);
        if (!scan.keepsSnapshotVersion()) {
            return new IntermediateScan(lockedRows, columns);
        }
        return KeyShareVersions.chooseVersions(
                scan,
                columns,
                new IntermediateScan(planRows(scan.restrictWithoutLock(batch), columns, scan, batch)),
                new IntermediateScan(lockedRows),
                keyColumnNames);
    }

    private Intermediate planRows(Operator rows, List<ColumnId> columns, LockedScan scan, Intermediate batch) {
        Operator selected = Project.select(rows, columns);
        List<Intermediate.Field> fields = planner.getTypes().getFields(selected);
        Step step = planStep(project(
                selected,
                encode(columns.stream().<Scalar>map(ColumnId::toScalar).toList(), fields)));
        return steps.createIntermediate(fields, pruneByBatch(step, scan, batch), Intermediate.Purpose.MERGE);
    }

    private Step pruneByBatch(Step step, LockedScan scan, Intermediate batch) {
        if (!(step instanceof Step.OnShards shards)) {
            return step;
        }
        Step pruned = shards.withPruning(
                ShardPruning.allOf(List.of(new ShardPruning.Hashes(batch, scan.getHashColumn()), shards.pruning())));
        steps.getFragment(step).ifPresent(fragment -> steps.addFragment(pruned, fragment));
        return pruned;
    }

    private RowLocking.LockedTable describeTable(LockedScan scan, Intermediate batch) {
        if (scan.table().getRelation() instanceof DistributedTable table) {
            return new RowLocking.Distributed(table, scan.getHashColumn());
        }
        return scan.locksCopies()
                ? new RowLocking.Replicated(
                        generateCopyLock(scan, batch, true),
                        generateCopyLock(scan, batch, false),
                        scan.lock().waitPolicy() == Query.Lock.WaitPolicy.SKIP_LOCKED)
                : new RowLocking.OnCoordinator();
    }

    private static SqlTemplate generateCopyLock(LockedScan scan, Intermediate batch, boolean waits) {
        Operator rows = new IntermediateScan(batch);
        Operator locked = Project.select(
                new LockRows(new Filter(scan.createScan(waits), List.of(scan.matchKey(rows.outputs())))), List.of());
        Operator skipped = new Filter(
                rows, List.of(Scalars.concat("NOT ", new Scalar.Subquery(Expression.Subquery.Kind.EXISTS, locked))));
        return new SqlGenerator(SqlGenerator.Site.WORKER)
                .generateQuery(
                        project(
                                skipped,
                                encode(
                                        rows.outputs().stream()
                                                .<Scalar>map(ColumnId::toScalar)
                                                .toList(),
                                        batch.columns())),
                        List.of());
    }

    private Step planStep(Operator query) {
        return steps.buildStep(planner.addExchanges(planner.normalize(query)), List.of());
    }

    private Intermediate declareRows(List<Intermediate.Field> fields) {
        return steps.createIntermediate(fields, new Step.Supplied(), Intermediate.Purpose.MERGE);
    }

    private static List<Scalar> encode(List<Scalar> values, List<Intermediate.Field> fields) {
        return fields.stream()
                .map(field -> Scalars.applyTextFunction(field::encode, values.get(field.index())))
                .toList();
    }

    private static Operator project(Operator input, List<Scalar> values) {
        return new Project(
                input,
                values.stream().map(value -> Assignment.create("value", value)).toList());
    }

    private static Scalar toInt8(Scalar value) {
        return Scalars.createCast(value, "int8");
    }
}
