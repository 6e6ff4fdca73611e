package dev.shoal.router.planner.analyzer;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.TableProperties;
import dev.shoal.catalog.View;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.ColumnPruner;
import dev.shoal.router.planner.operator.Declarations;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.router.planner.property.PropertyDeriver;
import dev.shoal.router.planner.property.Restrictions;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.StatementSplitter;
import dev.shoal.sql.parser.SelectParser;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A view's copies in the shard groups, through which another role has its owner's privileges. They are planned like a
 * distributed table of the view's name.
 *
 * @param table has the view's columns, and then a distribution column that cannot be read if the view omits the real one
 * @param base the first distributed table that the view reads
 * @param baseColumns for each of the view's columns that is a column of {@code base}, that column
 */
public record ShardView(DistributedTable table, DistributedTable base, Map<Column, Column> baseColumns) {

    /** Empty unless the current role needs the copies for {@code privileges}, and they have all the view's rows between them. */
    public static Optional<ShardView> find(View view, List<String> privileges, QueryAnalyzer analyzer) {
        if (!analyzer.metadata.needsShardView(view, privileges)) {
            return Optional.empty();
        }
        Statement definition = StatementSplitter.single(view.definition(), true);
        Operator query = analyzer.createNested(definition, null)
                .analyzeQuery(SelectParser.parseQuery(definition), NameScope.EMPTY)
                .operator();
        List<ColumnId> keys = Operators.findAll(query, Scan.class).stream()
                .flatMap(scan -> scan.table().getDistributionColumn().stream())
                .toList();
        boolean isComplete = new Restrictions(query)
                        .getEqualityClosure(keys.getFirst())
                        .containsAll(keys)
                && new PropertyDeriver().getEffects(ColumnPruner.prune(query)).coordinatorOnly() == null;
        boolean repeatsRows = !Operators.findAll(query, Join.class).isEmpty()
                || Operators.findAll(query, Project.class).stream()
                        .flatMap(project -> project.expressions().stream())
                        .anyMatch(Scalars::returnsSet);
        return isComplete ? Optional.of(create(view, findSources(query), keys, repeatsRows)) : Optional.empty();
    }

    /** For each output, the column that it repeats, or else the output itself. */
    private static List<ColumnId> findSources(Operator query) {
        Map<ColumnId, ColumnId> sources = new HashMap<>();
        for (Project project : Operators.findAll(query, Project.class)) {
            for (Assignment assignment : project.assignments()) {
                if (assignment.expression() instanceof Scalar.ColumnRef reference && !assignment.isIdentity()) {
                    sources.put(assignment.column(), reference.column());
                }
            }
        }
        return query.outputs().stream()
                .map(column -> sources.getOrDefault(column, column))
                .toList();
    }

    private static ShardView create(View view, List<ColumnId> sources, List<ColumnId> keys, boolean repeatsRows) {
        TableInstance baseInstance = keys.getFirst().getTable().orElseThrow();
        DistributedTable base = baseInstance.getDistributedTable().orElseThrow();
        List<Column> columns = new ArrayList<>();
        Map<Column, Column> baseColumns = new HashMap<>();
        for (Column declared : view.columns()) {
            ColumnId source = sources.get(columns.size());
            Column stored = baseInstance.getColumns().contains(source)
                    ? source.getDeclaration().orElseThrow()
                    : null;
            columns.add(stored == null ? declared : inheritDefault(declared, stored));
            if (stored != null) {
                baseColumns.put(columns.getLast(), stored);
            }
        }
        int keyIndex = sources.indexOf(keys.getFirst());
        if (keyIndex < 0) {
            keyIndex = columns.size();
            columns.add(inheritDefault(
                    Declarations.create(
                            "",
                            base.key().type(),
                            base.key().baseType(),
                            base.key().typeOid(),
                            base.key().typeKind(),
                            null),
                    base.key()));
        }
        List<ColumnId> baseKey = baseInstance.getPrimaryKey();
        boolean isUnique = sources.containsAll(baseKey) && sources.contains(keys.getFirst()) && !repeatsRows;
        List<String> primaryKey = isUnique
                ? baseKey.stream()
                        .map(column ->
                                view.columns().get(sources.indexOf(column)).name())
                        .toList()
                : List.of();
        TableProperties properties =
                new TableProperties(view.owner(), primaryKey, false, false, true, false, false, true);
        return new ShardView(
                new DistributedTable(
                        view.oid(),
                        view.name(),
                        columns,
                        properties,
                        columns.get(keyIndex),
                        base.keyHash(),
                        base.colocation()),
                base,
                baseColumns);
    }

    /** A copy has no defaults of its own, so the router supplies those of the view. */
    private static Column inheritDefault(Column declared, Column stored) {
        boolean hasOwnDefault = declared.defaultExpression() != null;
        return new Column(
                declared.name(),
                stored.type(),
                stored.baseType(),
                stored.typeOid(),
                stored.baseTypeOid(),
                stored.typeModifier(),
                stored.typeKind(),
                stored.collation(),
                stored.deterministicCollation(),
                hasOwnDefault ? declared.defaultExpression() : stored.defaultExpression(),
                !hasOwnDefault && stored.defaultSafeOnWorker(),
                hasOwnDefault ? Column.Identity.NONE : stored.identity(),
                stored.generated(),
                stored.notNull());
    }

    AnalyzedQuery createScan(View view, Scan.@Nullable Lock lock) {
        if (lock != null && table.traits().primaryKey().isEmpty()) {
            throw ShoalException.refuse(
                    "view " + view.name()
                            + " runs with its owner's privileges, and its rows cannot be locked without the primary key of "
                            + base.name(),
                    "Add the primary key's columns to the view.");
        }
        TableInstance instance = new TableInstance(table, view.name().name(), false, false);
        return new AnalyzedQuery(
                new Scan(
                        instance,
                        instance.getColumns().subList(0, view.columns().size()),
                        null,
                        lock),
                view.columns().stream().map(Column::name).toList());
    }
}
