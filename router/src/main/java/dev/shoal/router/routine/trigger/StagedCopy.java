package dev.shoal.router.routine.trigger;

import dev.shoal.router.backend.Backend;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.copy.CopyOperation;
import dev.shoal.router.executor.copy.PassThroughCopyIn;
import dev.shoal.router.executor.nested.NestedResult;
import dev.shoal.router.protocol.CommandTag;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.routine.catalog.RoutineCatalog;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.statement.CopyStatement;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;

/** Loads a table whose rows the router must see first: the data goes to a temporary table, and then through INSERT. */
public record StagedCopy(String copySql, String insertSql, String stagingTable, boolean isView) {
    private static final AtomicLong TABLE_NUMBERS = new AtomicLong();

    /** Creates the staging table, if the COPY needs one. */
    public static Optional<StagedCopy> prepare(CopyStatement copy, Execution execution) {
        if (!copy.load() || !(copy.source() instanceof CopyStatement.Table table)) {
            return Optional.empty();
        }
        RoutineCatalog routines = RoutineCatalog.get(execution.statement().getCatalog());
        String relationName = table.name().getLast();
        if (!routines.hasInterpretedDefault(relationName)
                && routines.getFiredTriggerTypes(relationName).stream()
                        .noneMatch(type -> type.firesOn("INSERT") && (!type.isRowLevel() || type.interceptsRows()))) {
            return Optional.empty();
        }
        return RoutineContext.run(execution.statement().getNestedStatementRunner(), () -> execution, context -> {
            TargetRelation relation = TargetRelation.load(table.name(), context);
            List<TargetRelation.Column> columns = table.columns().isEmpty()
                    ? relation.columns().stream()
                            .filter(column -> !column.generated())
                            .toList()
                    : table.columns().stream()
                            .map(name -> findColumn(relation, name))
                            .toList();
            String stagingTable = "pg_temp.shoal_copy_" + TABLE_NUMBERS.incrementAndGet();
            execution
                    .coordinator()
                    .join(AccessMode.WRITE)
                    .query(columns.stream()
                            .map(column -> Quote.identifier(column.name()) + " "
                                    + column.type().sql())
                            .collect(Collectors.joining(", ", "CREATE TABLE " + stagingTable + " (", ")")));
            String options =
                    copy.options().stream().map(CopyStatement.Option::sql).collect(Collectors.joining(", "));
            String copySql = "COPY " + stagingTable + " FROM " + Objects.requireNonNullElse(copy.file(), "STDIN")
                    + (options.isEmpty() ? "" : " (" + options + ")")
                    + (copy.condition() == null
                            ? ""
                            : " WHERE " + copy.condition().text());
            String names = columns.stream()
                    .map(column -> Quote.identifier(column.name()))
                    .collect(Collectors.joining(", "));
            String insertSql = "INSERT INTO " + relation.name().sql() + " (" + names
                    + ") OVERRIDING SYSTEM VALUE SELECT * FROM " + stagingTable;
            return Optional.of(new StagedCopy(copySql, insertSql, stagingTable, relation.isView()));
        });
    }

    private static TargetRelation.Column findColumn(TargetRelation relation, String name) {
        if (relation.rowType().findField(name) < 0) {
            throw ShoalException.of(
                    SqlState.UNDEFINED_COLUMN,
                    "column \"" + name + "\" of relation \"" + relation.name().name() + "\" does not exist");
        }
        return relation.getColumn(name);
    }

    /** Runs {@link #copySql} on the coordinator, and returns the operation that takes the client's data. */
    public CopyOperation start(boolean readsClient, Execution execution) {
        Backend coordinator = execution.coordinator().join(AccessMode.WRITE);
        if (!readsClient) {
            return new CopyOperation.Finished(insertRows(CommandTag.rows(coordinator.execute(copySql)), execution));
        }
        return new PassThroughCopyIn(coordinator.copyIn(copySql), rowCount -> insertRows(rowCount, execution));
    }

    /** PostgreSQL counts a view's row whatever its INSTEAD OF trigger returns. */
    private String insertRows(long stagedRowCount, Execution execution) {
        try (NestedResult result =
                execution.statement().getNestedStatementRunner().execute(insertSql, List.of(), FormatCodes.TEXT)) {
            execution.coordinator().join(AccessMode.WRITE).query("DROP TABLE " + stagingTable);
            return "COPY " + (isView ? stagedRowCount : CommandTag.rows(result.getCommandTag()));
        }
    }
}
