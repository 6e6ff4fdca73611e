package dev.shoal.router.planner.dml;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.router.plan.GeneratedNames;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Modify;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.router.planner.sqlgen.SqlGenerator;
import dev.shoal.router.planner.sqlgen.TemplateBuilder;
import dev.shoal.sql.Quote;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Generates the SQL of a write whose expressions can all be evaluated where its target is stored. */
final class WriteSqlGenerator {
    private static final String OLD_ALIAS = "shoal_old";
    private static final String NEW_ALIAS = "shoal_new";

    private final BoundWrite write;
    private final SqlGenerator generator;
    private final Map<ColumnId, String> columnSql = new HashMap<>();
    private final Map<List<Scalar>, String> aliasesByRow = new HashMap<>();
    private SqlTemplate suppliedRows = SqlTemplate.EMPTY;

    WriteSqlGenerator(BoundWrite write) {
        this.write = write;
        this.generator = new SqlGenerator(
                write.getDistributedTable().isPresent() ? SqlGenerator.Site.WORKER : SqlGenerator.Site.COORDINATOR);
        addTable(write.target(), write.target().getAlias());
        addTable(write.returning().oldRow(), OLD_ALIAS);
        addTable(write.returning().newRow(), NEW_ALIAS);
        if (write.body() instanceof BoundWrite.Insert insert && insert.conflict() != null) {
            addTable(insert.conflict().excluded(), "excluded");
        }
    }

    private void addTable(TableInstance table, String alias) {
        generator.reserveAlias(alias);
        table.getAllColumns()
                .forEach(column ->
                        columnSql.put(column, Quote.identifier(alias) + "." + Quote.identifier(column.getName())));
        aliasesByRow.put(
                table.getColumns().stream().<Scalar>map(ColumnId::toScalar).toList(), Quote.identifier(alias));
    }

    /** Makes {@code rows} the statement's FROM item, whose fields are the values of {@code columns}. */
    WriteSqlGenerator withRows(Intermediate rows, List<ColumnId> columns) {
        generator.reserveAlias(GeneratedNames.ROWS);
        for (int i = 0; i < columns.size(); i++) {
            columnSql.put(columns.get(i), GeneratedNames.ROWS + "." + GeneratedNames.column(i));
        }
        suppliedRows = TemplateBuilder.concat(
                new SqlTemplate.Rows(rows, rows.columns()),
                " AS " + GeneratedNames.ROWS + GeneratedNames.columnList(columns.size()));
        return this;
    }

    SqlTemplate generateExpression(Scalar expression) {
        return generator.generateExpression(Scalars.replace(expression, this::findWholeRow), columnSql);
    }

    /** Only a table's own whole row has its row type on a shard, and is NULL for the OLD row of an INSERT. */
    private @Nullable Scalar findWholeRow(Scalar node) {
        return node instanceof Scalar.WholeRow row
                        && row.relation() != null
                        && row.relation().oid() == write.target().getRelation().oid()
                        && aliasesByRow.containsKey(row.operands())
                ? Scalars.create(Scalar.Form.CALL, "", "COALESCE(" + aliasesByRow.get(row.operands()) + ".*)")
                : null;
    }

    SqlTemplate generateList(List<Scalar> values) {
        return TemplateBuilder.join(
                ", ", values.stream().map(this::generateExpression).toList());
    }

    /** A query for the number of supplied rows that satisfy {@code filter} and for which no target row satisfies {@code match}. */
    SqlTemplate generateMissingCount(List<ColumnId> address, Scalar match) {
        SqlTemplate columns =
                generateList(address.stream().<Scalar>map(ColumnId::toScalar).toList());
        return TemplateBuilder.concat(
                "SELECT pg_catalog.count(*) FROM (SELECT DISTINCT ",
                columns,
                " FROM ",
                suppliedRows,
                " WHERE " + columnSql.get(address.getFirst()) + " IS NOT NULL AND NOT EXISTS (SELECT FROM ",
                generateTarget(),
                " WHERE ",
                generateExpression(match),
                ")) AS missing");
    }

    private SqlTemplate generateTarget() {
        TableInstance target = write.target();
        return TemplateBuilder.concat(
                target.isOnly() ? "ONLY " : "",
                target.getRelation() instanceof DistributedTable table
                        ? new SqlTemplate.Table(table)
                        : target.getRelation().name().sql(),
                " AS " + Quote.identifier(target.getAlias()));
    }

    /** An INSERT up to its rows. */
    SqlTemplate generateInsertHead(BoundWrite.Insert insert) {
        return TemplateBuilder.concat("INSERT INTO ", generateTarget(), generateColumnList(insert));
    }

    /** The column list and any OVERRIDING clause, after a space. */
    SqlTemplate generateColumnList(BoundWrite.Insert insert) {
        return insert.columns().isEmpty()
                ? SqlTemplate.EMPTY
                : TemplateBuilder.concat(" (", generateDestinations(insert.columns()), ")" + insert.overriding());
    }

    /** ON CONFLICT and RETURNING, each after a space. */
    SqlTemplate generateInsertTail(BoundWrite.Insert insert) {
        TemplateBuilder sql = new TemplateBuilder();
        BoundWrite.Conflict conflict = insert.conflict();
        if (conflict != null) {
            sql.append(" ON CONFLICT ")
                    .append(conflict.arbiter())
                    .append(conflict.arbiter().parts().isEmpty() ? "DO " : " DO ");
            sql.append(
                    conflict.items().isEmpty()
                            ? "NOTHING"
                            : TemplateBuilder.concat("UPDATE", generateSetList(conflict.items())));
            if (conflict.condition() != null) {
                sql.append(" WHERE ").append(generateExpression(conflict.condition()));
            }
        }
        return sql.append(generateReturning()).build();
    }

    /** An INSERT of {@code values}, which are expressions over the supplied rows. */
    SqlTemplate generateInsertSelect(BoundWrite.Insert insert, List<Scalar> values) {
        return TemplateBuilder.concat(
                generateInsertHead(insert),
                " SELECT ",
                generateList(values),
                " FROM ",
                suppliedRows,
                generateInsertTail(insert));
    }

    /** An UPDATE, a DELETE or a MERGE that joins the supplied rows, if there are any. */
    SqlTemplate generateSearch(List<Scalar> conjuncts, List<BoundWrite.Clause> clauses) {
        TemplateBuilder sql = new TemplateBuilder();
        SqlTemplate condition = generateExpression(WriteExpressions.createAnd(conjuncts));
        if (write.command() == Modify.Command.MERGE) {
            sql.append("MERGE INTO ")
                    .append(generateTarget())
                    .append(" USING ")
                    .append(suppliedRows)
                    .append(" ON ")
                    .append(condition);
            clauses.forEach(clause -> appendClause(sql, clause));
            return sql.append(generateReturning()).build();
        }
        List<SqlTemplate> from = suppliedRows.parts().isEmpty() ? List.of() : List.of(suppliedRows);
        if (clauses.getFirst().action() instanceof BoundWrite.Update update) {
            sql.append("UPDATE ")
                    .append(generateTarget())
                    .append(generateSetList(update.items()))
                    .appendAll(" FROM ", "", from);
        } else {
            sql.append("DELETE FROM ").append(generateTarget()).appendAll(" USING ", "", from);
        }
        return sql.appendAll(" WHERE ", "", conjuncts.isEmpty() ? List.of() : List.of(condition))
                .append(generateReturning())
                .build();
    }

    private void appendClause(TemplateBuilder sql, BoundWrite.Clause clause) {
        sql.append(
                switch (clause.match()) {
                    case MATCHED -> " WHEN MATCHED";
                    case NOT_MATCHED_BY_TARGET -> " WHEN NOT MATCHED";
                    case NOT_MATCHED_BY_SOURCE -> " WHEN NOT MATCHED BY SOURCE";
                });
        if (clause.condition() != null) {
            sql.append(" AND (").append(generateExpression(clause.condition())).append(")");
        }
        sql.append(" THEN ")
                .append(
                        switch (clause.action()) {
                            case BoundWrite.Update update ->
                                TemplateBuilder.concat("UPDATE", generateSetList(update.items()));
                            case BoundWrite.Insert insert ->
                                insert.columns().isEmpty()
                                        ? "INSERT DEFAULT VALUES"
                                        : TemplateBuilder.concat(
                                                "INSERT",
                                                generateColumnList(insert),
                                                " VALUES (",
                                                generateList(insert.rows().getFirst()),
                                                ")");
                            case BoundWrite.Delete delete -> "DELETE";
                            case BoundWrite.DoNothing nothing -> "DO NOTHING";
                        });
    }

    private SqlTemplate generateSetList(List<BoundWrite.SetItem> items) {
        return new TemplateBuilder()
                .appendAll(
                        " SET ",
                        ", ",
                        items.stream()
                                .map(item -> TemplateBuilder.concat(
                                        item.isRow() ? "(" : "",
                                        generateDestinations(item.columns()),
                                        item.isRow() ? ") = " : " = ",
                                        generateExpression(item.value())))
                                .toList())
                .build();
    }

    private SqlTemplate generateDestinations(List<BoundWrite.Destination> columns) {
        return TemplateBuilder.join(
                ", ",
                columns.stream()
                        .map(each -> TemplateBuilder.concat(
                                each.column().sql(),
                                each.indirection() == null ? "" : generateExpression(each.indirection())))
                        .toList());
    }

    private SqlTemplate generateReturning() {
        BoundWrite.Returning returning = write.returning();
        if (returning.values().isEmpty()) {
            return SqlTemplate.EMPTY;
        }
        boolean readsVersions = !Collections.disjoint(
                Scalars.getColumns(returning.values()),
                Operators.concat(
                        returning.oldRow().getAllColumns(), returning.newRow().getAllColumns()));
        return TemplateBuilder.concat(
                " RETURNING " + (readsVersions ? "WITH (OLD AS " + OLD_ALIAS + ", NEW AS " + NEW_ALIAS + ") " : ""),
                generateList(returning.values()));
    }
}
