package dev.shoal.router.statement;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.sql.ast.statement.CopyStatement;
import dev.shoal.sql.ast.statement.CursorStatement;
import dev.shoal.sql.ast.statement.ParsedStatement;
import dev.shoal.sql.ast.statement.PreparedStatementCommand;
import dev.shoal.sql.ast.statement.SchemaStatement;
import dev.shoal.sql.ast.statement.SettingStatement;
import dev.shoal.sql.ast.statement.TransactionStatement;
import java.util.Optional;

/** Selects the component that executes a statement. */
public enum StatementType {
    TRANSACTION,
    SETTING,
    /** PREPARE, DEALLOCATE and DISCARD, which act on what the router keeps. */
    SESSION,
    /** A statement that runs a prepared one. */
    EXECUTE,
    /** The coordinator, unparsed, and without taking a snapshot: SHOW, FETCH, LISTEN. */
    COORDINATOR_COMMAND,
    /** The coordinator, unparsed: a query that names nothing distributed. */
    COORDINATOR_QUERY,
    PLANNED,
    EXPLAIN,
    COPY,
    /** DDL, and whatever else may change what is propagated to the workers. */
    SCHEMA,
    /** A statement that the router's parser rejects. */
    MALFORMED;

    public static StatementType of(ParsedStatement parsed, StatementSummary summary, CatalogSnapshot catalog) {
        if (findExecute(parsed).isPresent()) {
            return EXECUTE;
        }
        return switch (parsed) {
            case TransactionStatement transaction -> TRANSACTION;
            case SettingStatement.Show show -> COORDINATOR_COMMAND;
            case SettingStatement setting -> SETTING;
            case ParsedStatement.AlterSystem alterSystem -> SETTING;
            case PreparedStatementCommand command -> SESSION;
            case ParsedStatement.Discard discard -> SESSION;
            case ParsedStatement.QueryStatement query -> classifyQuery(summary, catalog, PLANNED);
            case CursorStatement.Declare declare -> classifyQuery(summary, catalog, PLANNED);
            case ParsedStatement.Explain explain -> classifyQuery(summary, catalog, EXPLAIN);
            case ParsedStatement.CreateTableAs create ->
                classifyQuery(summary, catalog, PLANNED) == PLANNED ? PLANNED : SCHEMA;
            case CursorStatement cursor -> COORDINATOR_COMMAND;
            case ParsedStatement.Listen listen -> COORDINATOR_COMMAND;
            case ParsedStatement.Unlisten unlisten -> COORDINATOR_COMMAND;
            case ParsedStatement.Notify notify -> COORDINATOR_COMMAND;
            case ParsedStatement.Checkpoint checkpoint -> COORDINATOR_COMMAND;
            case ParsedStatement.Load load -> COORDINATOR_COMMAND;
            case CopyStatement copy -> COPY;
            case ParsedStatement.Call call -> SCHEMA;
            case ParsedStatement.Do block -> SCHEMA;
            case SchemaStatement schema -> SCHEMA;
            case ParsedStatement.Malformed malformed -> MALFORMED;
        };
    }

    /** Finds the EXECUTE of {@code EXECUTE}, {@code EXPLAIN EXECUTE} or {@code CREATE TABLE AS EXECUTE}. */
    public static Optional<PreparedStatementCommand.Execute> findExecute(ParsedStatement parsed) {
        if (parsed instanceof ParsedStatement.Explain explain) {
            return findExecute(explain.body());
        } else if (parsed instanceof ParsedStatement.CreateTableAs create) {
            return findExecute(create.query());
        }
        return parsed instanceof PreparedStatementCommand.Execute execute ? Optional.of(execute) : Optional.empty();
    }

    private static StatementType classifyQuery(
            StatementSummary summary, CatalogSnapshot catalog, StatementType distributedType) {
        boolean concernsWorkers = false;
        for (String function : summary.functionNames()) {
            if (catalog.changesSchema(function)) {
                return SCHEMA;
            }
            concernsWorkers |= catalog.isAdminName(function) || catalog.mayConcernWorkers(function);
        }
        for (String relation : summary.relationNames()) {
            // FOR UPDATE also locks the workers' copies of a reference table, where foreign key checks take their
            // locks.
            if (catalog.mentionsDistributed(relation)
                    || ((summary.writes() || summary.locksRows()) && catalog.mentions(relation))) {
                return distributedType;
            }
            concernsWorkers |= catalog.isAdminName(relation);
        }
        return concernsWorkers ? SCHEMA : COORDINATOR_QUERY;
    }
}
