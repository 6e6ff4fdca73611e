package dev.shoal.router.planner.analyzer;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.ReferenceTable;
import dev.shoal.catalog.Relation;
import dev.shoal.catalog.View;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.FunctionScan;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.router.planner.operator.Values;
import dev.shoal.router.planner.sqlgen.TypeResolver;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.query.FromItem;
import dev.shoal.sql.ast.query.Query;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Analyzes the FROM list of one block. */
final class FromAnalyzer {
    private final QueryAnalyzer analyzer;
    private final NameScope outer;
    private final List<Query.Lock> lockClauses;
    private final Scan.@Nullable Lock inheritedLock;

    FromAnalyzer(
            QueryAnalyzer analyzer, NameScope outer, List<Query.Lock> lockClauses, Scan.@Nullable Lock inheritedLock) {
        this.analyzer = analyzer;
        this.outer = outer;
        this.lockClauses = lockClauses;
        this.inheritedLock = inheritedLock;
    }

    AnalyzedFrom analyzeList(List<FromItem> items, Namespace preceding) {
        Operator joined = null;
        Namespace visible = Namespace.EMPTY;
        for (FromItem item : items) {
            AnalyzedFrom next = analyzeItem(item, preceding.concat(visible), false);
            joined = joined == null ? next.operator() : new Join(Join.Kind.INNER, joined, next.operator(), List.of());
            visible = visible.concat(next.namespace());
        }
        return new AnalyzedFrom(joined == null ? Values.createSingleRow() : joined, visible);
    }

    /** @param nullable whether an outer join may replace the item's row by NULLs */
    private AnalyzedFrom analyzeItem(FromItem item, Namespace preceding, boolean nullable) {
        return switch (item) {
            case FromItem.Join join -> analyzeJoin(join, preceding, nullable);
            case FromItem.Table table -> analyzeTable(table, nullable);
            case FromItem.TableFunction function -> analyzeFunction(function, outer.enter(preceding), nullable);
            case FromItem.Derived derived -> {
                NameScope scope = derived.lateral() ? outer.enter(preceding) : outer;
                String name = getName(derived, "");
                AnalyzedQuery query = analyzer.analyzeQuery(derived.query(), scope, getLock(name));
                yield expose(derived, name, query.castUntypedOutputsToText(), null, nullable);
            }
        };
    }

    private static String getName(FromItem item, String ownName) {
        FromItem.Alias alias = item.alias();
        return alias == null || alias.name().isEmpty() ? ownName : alias.name();
    }

    private static List<NamedValue> applyAliases(FromItem item, List<NamedValue> columns) {
        FromItem.Alias alias = item.alias();
        return alias == null ? columns : NamedValue.rename(columns, alias.columns());
    }

    private Scan.@Nullable Lock getLock(String name) {
        Scan.Lock lock = inheritedLock;
        for (Query.Lock clause : lockClauses) {
            if (clause.tables().isEmpty() || clause.tables().contains(name)) {
                lock = new Scan.Lock(clause.strength(), clause.waitPolicy()).combine(lock);
            }
        }
        return lock;
    }

    private AnalyzedFrom expose(
            FromItem item, String name, AnalyzedQuery query, @Nullable View view, boolean nullable) {
        List<NamedValue> columns = applyAliases(
                item, NamedValue.zip(query.names(), query.operator().outputs()));
        return expose(query.operator(), Namespace.Item.create(name, columns, view, null), nullable);
    }

    /** The whole row of a nullable item is NULL where a marker column is. Column pruning removes an unused marker. */
    private AnalyzedFrom expose(Operator operator, Namespace.Item item, boolean nullable) {
        analyzer.types.addProducer(operator);
        if (!nullable) {
            return new AnalyzedFrom(operator, Namespace.create(item));
        }
        Assignment marker = Assignment.create("present", Scalars.TRUE);
        analyzer.types.addProducer(marker.column(), Scalars.TRUE, Values.createSingleRow());
        Scalar wholeRow = Scalars.createGuarded(marker.column().toScalar(), item.wholeRow());
        return new AnalyzedFrom(
                Project.extend(operator, List.of(marker)),
                Namespace.create(
                        new Namespace.Item(item.name(), item.columns(), item.relation(), item.table(), wholeRow)));
    }

    private AnalyzedFrom analyzeTable(FromItem.Table item, boolean nullable) {
        String name = getName(item, item.name().getLast());
        Optional<AnalyzedQuery> cte =
                item.name().size() == 1 ? outer.referenceCte(item.name().getFirst()) : Optional.empty();
        if (cte.isPresent()) {
            return expose(item, name, cte.get(), null, nullable);
        }
        Relation relation = analyzer.metadata
                .findRelation(item.name())
                .orElseThrow(() -> ShoalException.of(
                        SqlState.UNDEFINED_TABLE, "relation \"" + String.join(".", item.name()) + "\" does not exist"));
        if (analyzer.definingView != null) {
            analyzer.metadata.checkOwnerPrivileges(analyzer.definingView, relation);
        }
        if (relation instanceof View view && view.readsDistributed()) {
            return expose(item, name, analyzer.analyzeView(view, getLock(name)), view, nullable);
        }
        String only = item.only() ? "ONLY " : "";
        switch (relation) {
            case DistributedTable distributed ->
                analyzer.source.put(item.relationSpan(), only, new SqlTemplate.Table(distributed));
            case ReferenceTable reference ->
                analyzer.source.put(item.relationSpan(), only + reference.name().sql());
            default -> analyzer.source.markUnshippable();
        }
        TableInstance table = new TableInstance(relation, name, item.only(), false);
        Scalar sample = item.sample() == null ? null : analyzeSample(item.sample(), relation);
        List<NamedValue> columns =
                applyAliases(item, analyzer.analyzeTable(table).namespace().columns());
        return expose(
                analyzer.expressions.addShellTableOid(new Scan(table, table.getAllColumns(), sample, getLock(name))),
                Namespace.Item.create(name, columns, relation, table),
                nullable);
    }

    /** Only a method that picks each block or row independently gives the same kind of sample from the shards. */
    private Scalar analyzeSample(FromItem.TableSample sample, Relation relation) {
        String method = sample.method().getLast();
        if (relation instanceof DistributedTable table
                && table.groups().size() > 1
                && !method.equals("system")
                && !method.equals("bernoulli")) {
            throw ShoalException.refuse(
                    "TABLESAMPLE " + method + " would sample each shard of " + table.name() + " separately",
                    "Use TABLESAMPLE SYSTEM or BERNOULLI, with LIMIT if you need an exact row count.");
        }
        Scalar clause = analyzer.expressions.analyzeSyntax(sample.span(), sample.children(), outer);
        if (relation instanceof DistributedTable && !Scalars.getColumns(clause).isEmpty()) {
            throw ShoalException.refuse(
                    "the TABLESAMPLE clause of " + relation.name() + " reads a column of an outer query",
                    "Compute its arguments first, and pass them as parameters.");
        }
        return clause;
    }

    private AnalyzedFrom analyzeFunction(FromItem.TableFunction item, NameScope scope, boolean nullable) {
        Scalar call = analyzer.expressions.analyzeSyntax(item.callSpan(), item.children(), scope);
        String name = getName(
                item, analyzer.expressions.getDefaultName(item.children().getFirst()));
        FromItem.Alias alias = item.alias();
        String definitions =
                alias == null || alias.definitions() == null ? null : analyzer.source.normalize(alias.definitions());
        List<Metadata.ResultColumn> described = analyzer.types.describe(
                "SELECT * FROM ",
                call,
                " AS " + Quote.identifier(name) + (definitions == null ? "" : " " + definitions));
        List<Metadata.TypeInfo> types = analyzer.metadata.getTypes(described.stream()
                .map(column -> new Metadata.TypeKey(column.typeOid(), column.modifier()))
                .toList());
        List<ColumnId> outputs = new ArrayList<>();
        for (int i = 0; i < described.size(); i++) {
            Metadata.ResultColumn column = described.get(i);
            outputs.add(
                    types.get(i).collatable()
                            ? ColumnId.createUntyped(column.name())
                            : ColumnId.createTyped(column.name(), TypeResolver.declare(column, types.get(i), null)));
        }
        List<NamedValue> columns = applyAliases(
                item, NamedValue.zip(outputs.stream().map(ColumnId::getName).toList(), outputs));
        FunctionScan scan = new FunctionScan(name, call, definitions, outputs);
        // The name of a function that returns a scalar stands for that scalar, and is also the default name of its
        // column.
        return outputs.size() == 1
                        && definitions == null
                        && outputs.getFirst().getName().equals(name)
                ? expose(
                        scan,
                        new Namespace.Item(
                                name, columns, null, null, outputs.getFirst().toScalar()),
                        false)
                : expose(scan, Namespace.Item.create(name, columns, null, null), nullable);
    }

    private AnalyzedFrom analyzeJoin(FromItem.Join item, Namespace preceding, boolean nullable) {
        FromItem.JoinKind kind = item.kind();
        boolean full = kind == FromItem.JoinKind.FULL;
        AnalyzedFrom left = analyzeItem(item.left(), preceding, nullable || full || kind == FromItem.JoinKind.RIGHT);
        AnalyzedFrom right = analyzeItem(
                item.right(), preceding.concat(left.namespace()), nullable || full || kind == FromItem.JoinKind.LEFT);
        Namespace both = left.namespace().concat(right.namespace());
        List<Scalar> conjuncts = new ArrayList<>();
        if (item.on() != null) {
            conjuncts.addAll(Scalars.getConjuncts(analyzer.analyzeExpression(item.on(), outer.enter(both))));
        }
        List<String> commonNames = item.natural()
                ? NamedValue.getNames(left.namespace().columns()).stream()
                        .filter(NamedValue.getNames(right.namespace().columns())::contains)
                        .toList()
                : item.using();
        List<NamedValue> merged = new ArrayList<>();
        for (String name : commonNames) {
            Scalar leftValue = NamedValue.find(left.namespace().columns(), name).orElseThrow();
            Scalar rightValue =
                    NamedValue.find(right.namespace().columns(), name).orElseThrow();
            conjuncts.add(Scalars.createEquality(leftValue, rightValue));
            merged.add(new NamedValue(name, mergeColumns(kind, leftValue, rightValue)));
        }
        Join join =
                switch (kind) {
                    case INNER -> new Join(Join.Kind.INNER, left.operator(), right.operator(), conjuncts);
                    case LEFT -> new Join(Join.Kind.LEFT, left.operator(), right.operator(), conjuncts);
                    case RIGHT -> new Join(Join.Kind.LEFT, right.operator(), left.operator(), conjuncts);
                    case FULL -> new Join(Join.Kind.FULL, left.operator(), right.operator(), conjuncts);
                };
        List<NamedValue> columns = Operators.concat(
                merged,
                both.columns().stream()
                        .filter(column -> !commonNames.contains(column.name()))
                        .toList());
        if (item.alias() != null) {
            return expose(
                    join, Namespace.Item.create(getName(item, ""), applyAliases(item, columns), null, null), nullable);
        }
        List<Namespace.Item> items = item.usingAlias() == null
                ? both.items()
                : Operators.concat(both.items(), List.of(Namespace.Item.create(item.usingAlias(), merged, null, null)));
        return new AnalyzedFrom(join, new Namespace(items, columns));
    }

    /** Returns the value of a USING column: that of the preserved side, converted to the common type of both. */
    private Scalar mergeColumns(FromItem.JoinKind kind, Scalar left, Scalar right) {
        Scalar preserved = kind == FromItem.JoinKind.RIGHT ? right : left;
        ColumnId leftColumn = Scalars.getHashedColumn(left);
        ColumnId rightColumn = Scalars.getHashedColumn(right);
        if (kind != FromItem.JoinKind.FULL && leftColumn != null && rightColumn != null) {
            if (left instanceof Scalar.ColumnRef
                    && right instanceof Scalar.ColumnRef
                    && leftColumn.hasSameType(rightColumn)) {
                return preserved;
            } else if (leftColumn.hashesLike(rightColumn) && leftColumn.isEqualityExact()) {
                // COALESCE resolves the common type as USING does, and PostgreSQL drops its NULL.
                Scalar other = kind == FromItem.JoinKind.RIGHT ? left : right;
                return createConversion(preserved, other, kind == FromItem.JoinKind.RIGHT);
            }
        }
        return kind == FromItem.JoinKind.FULL
                ? Scalars.createCall("COALESCE", left, right)
                : selectSide(kind, left, right);
    }

    /**
     * Returns one side in the common type, with its own collation. An inner join prefers the side that has that type and modifier
     * already. Equal values can differ, as 1 and 1.0 do.
     */
    private Scalar selectSide(FromItem.JoinKind kind, Scalar left, Scalar right) {
        List<Metadata.TypeKey> types =
                analyzer
                        .types
                        .describe("SELECT ", Scalars.format("{0}, {1}, COALESCE({0}, {1})", left, right), "")
                        .stream()
                        .map(column -> new Metadata.TypeKey(column.typeOid(), column.modifier()))
                        .toList();
        Metadata.TypeKey common = types.getLast();
        boolean usesRight = kind == FromItem.JoinKind.RIGHT
                || (kind == FromItem.JoinKind.INNER
                        && !types.getFirst().equals(common)
                        && types.get(1).equals(common));
        Scalar side = usesRight ? right : left;
        return types.get(usesRight ? 1 : 0).equals(common)
                ? side
                : Scalars.createCast(
                        side,
                        analyzer.metadata.getTypes(List.of(common)).getFirst().sqlWithModifier());
    }

    private static Scalar createConversion(Scalar value, Scalar other, boolean otherIsLeft) {
        Optional<String> otherType = other instanceof Scalar.ColumnRef reference
                ? reference.column().getDeclaration().map(Column::baseType)
                : Optional.empty();
        if (otherType.isEmpty()) {
            return Scalars.createCall("COALESCE", value, other);
        }
        String typedNull = "CAST(NULL AS " + otherType.get() + ")";
        return otherIsLeft
                ? Scalars.create(Scalar.Form.RELABEL, "", "COALESCE(" + typedNull + ", ", value, ")")
                : Scalars.create(Scalar.Form.RELABEL, "", "COALESCE(", value, ", " + typedNull + ")");
    }
}
