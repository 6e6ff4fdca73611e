package dev.shoal.router.planner.dml;

import static java.util.Objects.requireNonNull;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.planner.analyzer.AnalyzedFrom;
import dev.shoal.router.planner.analyzer.NameScope;
import dev.shoal.router.planner.analyzer.NamedValue;
import dev.shoal.router.planner.analyzer.Namespace;
import dev.shoal.router.planner.analyzer.QueryAnalyzer;
import dev.shoal.router.planner.dml.BoundWrite.Clause;
import dev.shoal.router.planner.dml.BoundWrite.Destination;
import dev.shoal.router.planner.dml.BoundWrite.SetItem;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Modify;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.router.planner.sqlgen.SqlGenerator;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.ast.dml.Assignment;
import dev.shoal.sql.ast.dml.InsertedRows;
import dev.shoal.sql.ast.dml.MergeClause;
import dev.shoal.sql.ast.dml.OnConflict;
import dev.shoal.sql.ast.dml.TargetColumn;
import dev.shoal.sql.ast.dml.WriteStatement;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.StatementSplitter;
import dev.shoal.sql.parser.ExpressionParser;
import dev.shoal.sql.parser.TokenStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Resolves the names of one write, and spells out each default that the table's own node cannot compute. */
final class WriteAnalyzer {
    private final WriteContext context;
    private final QueryAnalyzer analyzer;
    private final WriteStatement statement;
    private final NameScope outer;
    private final WriteTarget target;
    private final Namespace targetNames;

    /** @param outer has the statement's CTEs */
    WriteAnalyzer(WriteContext context, QueryAnalyzer analyzer, WriteStatement statement, NameScope outer) {
        this.context = context;
        this.analyzer = analyzer;
        this.statement = statement;
        this.outer = outer;
        this.target = WriteTarget.resolve(statement, listPrivileges(statement), analyzer, context);
        this.targetNames = Namespace.create(target.expose(statement.getTargetAlias(), target.table()));
    }

    private static List<String> listPrivileges(WriteStatement statement) {
        Set<String> privileges = new LinkedHashSet<>();
        if (statement.body() instanceof WriteStatement.Merge merge) {
            for (MergeClause clause : merge.clauses()) {
                privileges.add(
                        clause.action() instanceof MergeClause.Insert
                                ? "INSERT"
                                : clause.action() instanceof MergeClause.Delete ? "DELETE" : "SELECT");
            }
        } else {
            privileges.add(statement.body().getCommand());
        }
        if (!statement.getAssignments().isEmpty()) {
            privileges.add("UPDATE");
        }
        return List.copyOf(privileges);
    }

    BoundWrite analyze() {
        if (target.table().getRelation() instanceof DistributedTable table) {
            analyzer.getSourceText()
                    .put(
                            statement.target().relationSpan(),
                            statement.target().only() ? "ONLY " : "",
                            new SqlTemplate.Table(table));
        } else {
            analyzer.getSourceText().markUnshippable();
        }
        Modify.Command command = Modify.Command.valueOf(statement.body().getCommand());
        Namespace visible = targetNames;
        BoundWrite.Body body;
        switch (statement.body()) {
            case WriteStatement.Insert insert ->
                body = analyzeInsert(insert.rows(), outer, analyzeConflict(insert.onConflict()));
            case WriteStatement.Searched searched -> {
                AnalyzedFrom from = analyzer.analyzeFrom(searched.from(), outer, Namespace.EMPTY);
                visible = targetNames.concat(from.namespace());
                body = analyzeSearched(searched, from, outer.enter(visible));
            }
            case WriteStatement.Merge merge -> {
                AnalyzedFrom source = analyzer.analyzeFrom(List.of(merge.source()), outer, Namespace.EMPTY);
                visible = source.namespace().concat(targetNames);
                body = analyzeMerge(merge, source);
            }
        }
        return new BoundWrite(target.table(), command, body, analyzeReturning(command, visible));
    }

    private BoundWrite.Search analyzeSearched(WriteStatement.Searched searched, AnalyzedFrom from, NameScope scope) {
        BoundWrite.Action action = searched instanceof WriteStatement.Update update
                ? new BoundWrite.Update(analyzeAssignments(update.assignments(), scope))
                : new BoundWrite.Delete();
        return new BoundWrite.Search(
                searched.from().isEmpty() ? null : from.operator(),
                target.filter(),
                searched.currentOf() == null
                        ? analyzeConjuncts(searched.where(), scope)
                        : CurrentRowPlanner.buildConjuncts(target.table(), context),
                List.of(new Clause(MergeClause.Match.MATCHED, null, action)));
    }

    private List<Scalar> analyzeConjuncts(@Nullable Expression condition, NameScope scope) {
        return condition == null
                ? List.of()
                : target.guardConjuncts(Scalars.getConjuncts(analyzer.analyzeExpression(condition, scope)));
    }

    private BoundWrite.Search analyzeMerge(WriteStatement.Merge merge, AnalyzedFrom source) {
        NameScope joined = outer.enter(source.namespace().concat(targetNames));
        List<Clause> clauses = new ArrayList<>();
        for (MergeClause clause : merge.clauses()) {
            NameScope scope =
                    switch (clause.match()) {
                        case MATCHED -> joined;
                        case NOT_MATCHED_BY_TARGET -> outer.enter(source.namespace());
                        case NOT_MATCHED_BY_SOURCE -> outer.enter(targetNames);
                    };
            BoundWrite.Action action =
                    switch (clause.action()) {
                        case MergeClause.Update update ->
                            new BoundWrite.Update(analyzeAssignments(update.assignments(), scope));
                        case MergeClause.Insert insert -> analyzeInsert(insert.rows(), scope, null);
                        case MergeClause.Delete delete -> new BoundWrite.Delete();
                        case MergeClause.DoNothing nothing -> new BoundWrite.DoNothing();
                    };
            clauses.add(new Clause(
                    clause.match(),
                    clause.condition() == null ? null : analyzer.analyzeExpression(clause.condition(), scope),
                    action));
        }
        return new BoundWrite.Search(source.operator(), target.filter(), analyzeConjuncts(merge.on(), joined), clauses);
    }

    private List<SetItem> analyzeAssignments(List<Assignment> assignments, NameScope scope) {
        List<SetItem> items = new ArrayList<>();
        for (Assignment assignment : assignments) {
            List<Destination> columns = assignment.columns().stream()
                    .map(column -> analyzeDestination(column, scope))
                    .toList();
            Expression value = assignment.value().unwrap();
            if (assignment.isRow() && value instanceof Expression.Subquery subquery) {
                Operator query = analyzer.analyzeQuery(subquery.query(), scope)
                        .castUntypedOutputsToText()
                        .operator();
                items.add(new SetItem(columns, new Scalar.Subquery(Expression.Subquery.Kind.SCALAR, query), true));
                continue;
            }
            List<Expression> values =
                    assignment.isRow() ? ((Expression.RowConstructor) value).children() : List.of(value);
            List<Scalar> bound = analyzeRow(values, columns, assignment.isRow(), scope);
            for (int i = 0; i < columns.size(); i++) {
                WriteTarget.Field field =
                        target.getField(assignment.columns().get(i).name());
                items.add(new SetItem(
                        columns.get(i),
                        bound.get(i).equals(BoundWrite.DEFAULT) ? getUpdateDefault(field) : bound.get(i)));
            }
        }
        return items;
    }

    /** In an UPDATE of a view, DEFAULT is the view's own default and otherwise NULL. */
    private Scalar getUpdateDefault(WriteTarget.Field field) {
        Column stored = requireNonNull(field.stored());
        if (target.isView() && !stored.generated()) {
            return analyzeDefault(Objects.requireNonNullElse(field.declaration().defaultExpression(), "NULL"));
        }
        return target.table().getDistributedTable().isEmpty() || stored.defaultSafeOnWorker()
                ? BoundWrite.DEFAULT
                : analyzeDefault(ColumnDefaults.getExpression(stored));
    }

    private Scalar analyzeDefault(String sql) {
        return analyzeDefault(analyzer, sql);
    }

    static Scalar analyzeDefault(QueryAnalyzer analyzer, String sql) {
        Statement text = StatementSplitter.single(sql, true);
        return analyzer.createNested(text, null)
                .analyzeExpression(TokenStream.of(text).whole(ExpressionParser::parseExpression), NameScope.EMPTY);
    }

    private List<Scalar> analyzeRow(
            List<Expression> values, List<Destination> columns, boolean expandsStars, NameScope scope) {
        List<Scalar> row = new ArrayList<>(columns.size());
        for (Expression value : values) {
            if (expandsStars && value.isStar()) {
                row.addAll(analyzer.analyzeValueList(List.of(value), scope));
            } else if (value.unwrap() instanceof Expression.Default) {
                row.add(BoundWrite.DEFAULT);
            } else {
                Destination column = columns.get(row.size());
                row.add(
                        column.indirection() == null
                                ? analyzer.analyzeAssignedValue(value, scope, column.column())
                                : analyzer.analyzeExpression(value, scope));
            }
        }
        return row;
    }

    private Destination analyzeDestination(TargetColumn column, NameScope scope) {
        Span indirection = new Span(column.nameSpan().end(), column.span().end());
        return new Destination(
                requireNonNull(target.getField(column.name()).stored()),
                column.isWhole() ? null : analyzer.analyzeSyntax(indirection, column.children(), scope));
    }

    private BoundWrite.Insert analyzeInsert(
            InsertedRows inserted, NameScope scope, BoundWrite.@Nullable Conflict conflict) {
        List<Destination> columns = inserted.columns().isEmpty()
                ? target.columns().stream()
                        .map(field ->
                                new Destination(Objects.requireNonNullElse(field.stored(), field.declaration()), null))
                        .toList()
                : inserted.columns().stream()
                        .map(column -> analyzeDestination(column, scope))
                        .toList();
        Operator query = null;
        List<List<Scalar>> rows;
        if (inserted.getListedRows().isPresent()) {
            rows = inserted.getListedRows().get().stream()
                    .map(row -> analyzeRow(row, columns, true, scope))
                    .toList();
        } else {
            query = analyzer.analyzeQuery(requireNonNull(inserted.source()), scope)
                    .castUntypedOutputs(index -> WriteExpressions.getLiteralType(columns.get(index), context))
                    .operator();
            rows = List.of(
                    query.outputs().stream().<Scalar>map(ColumnId::toScalar).toList());
        }
        return addDefaults(columns.subList(0, rows.getFirst().size()), query, rows, inserted.overriding(), conflict);
    }

    /** A shard has no identity columns and computes its generated ones, so neither OVERRIDING nor those reach it. */
    private BoundWrite.Insert addDefaults(
            List<Destination> listed,
            @Nullable Operator query,
            List<List<Scalar>> listedRows,
            InsertedRows.Overriding overriding,
            BoundWrite.@Nullable Conflict conflict) {
        DistributedTable table = target.table().getDistributedTable().orElse(null);
        List<Integer> keptIndexes = IntStream.range(0, listed.size())
                .filter(i -> !listed.get(i).column().generated())
                .filter(i -> overriding != InsertedRows.Overriding.USER_VALUE
                        || listed.get(i).column().identity() == Column.Identity.NONE)
                .boxed()
                .toList();
        List<Destination> columns =
                new ArrayList<>(keptIndexes.stream().map(listed::get).toList());
        List<Column> omitted = target.table().getRelation().columns().stream()
                .filter(column ->
                        columns.stream().noneMatch(each -> each.column().equals(column))
                                && findDefault(column).isPresent())
                .toList();
        omitted.forEach(column -> columns.add(new Destination(column, null)));
        if (table != null) {
            context.metadata().checkDefaultPrivileges(table, omitted);
            if (overriding != InsertedRows.Overriding.NOTHING) {
                analyzer.getSourceText().markUnshippable();
            }
            if (columns.stream()
                    .anyMatch(
                            each -> each.indirection() != null && each.column().equals(table.key()))) {
                throw ShoalException.refuse(
                        "INSERT assigns to a part of distribution column \""
                                + table.key().name() + "\" of " + table.name(),
                        "Give the whole value.");
            }
        }
        Map<Column, Scalar> defaults = new HashMap<>();
        List<List<Scalar>> rows = new ArrayList<>(listedRows.size());
        for (List<Scalar> listedRow : listedRows) {
            List<Scalar> row = new ArrayList<>(columns.size());
            for (Destination column : columns) {
                Scalar value = row.size() < keptIndexes.size()
                        ? listedRow.get(keptIndexes.get(row.size()))
                        : BoundWrite.DEFAULT;
                row.add(
                        value.equals(BoundWrite.DEFAULT)
                                ? defaults.computeIfAbsent(
                                        column.column(),
                                        key -> findDefault(key)
                                                .map(this::analyzeDefault)
                                                .orElse(BoundWrite.DEFAULT))
                                : value);
            }
            rows.add(row);
        }
        return new BoundWrite.Insert(columns, query, rows, table == null ? " OVERRIDING SYSTEM VALUE" : "", conflict);
    }

    /** The default of a column as SQL, unless the node that stores the row can be left to compute it. */
    private Optional<String> findDefault(Column column) {
        return target.columns().stream()
                .filter(field -> column.equals(field.stored()))
                .flatMap(field -> Stream.ofNullable(field.viewDefault()))
                .findFirst()
                .or(() -> target.table()
                        .getDistributedTable()
                        .filter(table -> !ColumnDefaults.isComputedOnShard(column, table))
                        .map(table -> ColumnDefaults.getExpression(column)));
    }

    private BoundWrite.@Nullable Conflict analyzeConflict(@Nullable OnConflict conflict) {
        if (conflict == null) {
            return null;
        }
        TableInstance excluded = createRowVersion("excluded");
        NameScope scope =
                outer.enter(targetNames.concat(Namespace.createQualifiedOnly(target.expose("excluded", excluded))));
        Scalar condition = conflict.where() == null ? null : analyzer.analyzeExpression(conflict.where(), scope);
        if (!conflict.assignments().isEmpty()) {
            // CASE fixes the order, so that no condition sees a row that an inner view hides.
            for (Scalar check : target.conflictChecks().reversed()) {
                condition = WriteExpressions.createCase(
                        check, Objects.requireNonNullElse(condition, Scalars.TRUE), Scalars.TRUE);
            }
        }
        return new BoundWrite.Conflict(
                conflict.arbiter() == null ? SqlTemplate.EMPTY : analyzeArbiter(conflict.arbiter()),
                excluded,
                analyzeAssignments(conflict.assignments(), scope),
                condition);
    }

    /** Keeps the user's text around the keys, and restates the keys themselves in the table's column names. */
    private SqlTemplate analyzeArbiter(OnConflict.Arbiter arbiter) {
        List<Expression> parts = Operators.concat(
                arbiter.keys(), Stream.ofNullable(arbiter.predicate()).toList());
        Scalar bound = analyzer.analyzeSyntax(arbiter.span(), parts, outer.enter(targetNames));
        Map<ColumnId, String> names = new HashMap<>();
        target.table().getColumns().forEach(column -> names.put(column, Quote.identifier(column.getName())));
        return new SqlGenerator(SqlGenerator.Site.WORKER)
                .generateExpression(
                        bound.mapOperands(part -> part instanceof Scalar.ColumnRef
                                ? part
                                : Scalars.create(Scalar.Form.CALL, "", "(", part, ")")),
                        names);
    }

    private TableInstance createRowVersion(String alias) {
        return new TableInstance(target.table().getRelation(), alias, false, false);
    }

    private BoundWrite.Returning analyzeReturning(Modify.Command command, Namespace visible) {
        TableInstance oldRow = createRowVersion("old");
        TableInstance newRow = createRowVersion("new");
        WriteStatement.Returning returning = statement.returning();
        List<NamedValue> targets = List.of();
        if (returning != null) {
            Namespace versions = Namespace.createQualifiedOnly(
                            target.expose(Objects.requireNonNullElse(returning.oldAlias(), "old"), oldRow))
                    .concat(Namespace.createQualifiedOnly(
                            target.expose(Objects.requireNonNullElse(returning.newAlias(), "new"), newRow)));
            boolean qualifiedCtids = analyzer.setQualifiesCtids(false);
            targets = analyzer.analyzeTargets(
                    returning.children(), outer.enter(versions).enter(visible));
            analyzer.setQualifiesCtids(qualifiedCtids);
        }
        List<Scalar> values = new ArrayList<>(targets.stream()
                .map(NamedValue::value)
                .map(value -> value instanceof Scalar.Constant constant && constant.isUntyped()
                        ? Scalars.createCast(value, "pg_catalog.text")
                        : value)
                .toList());
        if (command != Modify.Command.DELETE && !target.checks().isEmpty()) {
            // RETURNING sees each row as it is stored, so the checks are evaluated with its first column.
            Scalar check = WriteExpressions.createAnd(target.checks());
            if (command == Modify.Command.MERGE) {
                check = Scalars.create(
                        Scalar.Form.CASE,
                        "",
                        "CASE WHEN ",
                        WriteExpressions.MERGE_ACTION,
                        " = 'DELETE' THEN true ELSE ",
                        check,
                        " END");
            }
            values.addFirst(values.isEmpty() ? check : Scalars.createGuarded(check, values.removeFirst()));
        }
        return new BoundWrite.Returning(
                values, targets.stream().map(NamedValue::name).toList(), returning == null, oldRow, newRow);
    }
}
