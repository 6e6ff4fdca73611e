package dev.shoal.router.admin.database;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.handler.StatementHandler;
import dev.shoal.router.executor.handler.StatementInvocation;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.ast.cluster.DatabaseStatement;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.parser.cluster.DatabaseStatementParser;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Runs a database statement on the coordinator, which validates it, and then applies its effect to the workers. Only
 * the workers in a database's own catalog are altered or dropped, so a database that merely shares its name is safe.
 */
public final class DatabaseCommand implements StatementHandler {
    private final DatabaseStatement statement;

    private DatabaseCommand(DatabaseStatement statement) {
        this.statement = statement;
    }

    public static Optional<StatementHandler> match(Statement statement) {
        return DatabaseStatementParser.parse(statement).map(DatabaseCommand::new);
    }

    @Override
    public String execute(StatementInvocation invocation) {
        Execution execution = invocation.newExecution();
        if (!execution.statement().isWholeTransaction() && !(statement instanceof DatabaseStatement.Alter)) {
            // The coordinator raises 25001.
            return invocation.executeDefault();
        }
        try (ServerConnections servers = new ServerConnections(execution)) {
            return switch (statement) {
                case DatabaseStatement.Create create -> create(create, servers, invocation);
                case DatabaseStatement.Alter alter -> alter(alter, servers, invocation);
                case DatabaseStatement.Drop drop -> drop(drop, servers, invocation);
            };
        }
    }

    private static String create(
            DatabaseStatement.Create create, ServerConnections servers, StatementInvocation invocation) {
        TemplateGuard template = new TemplateGuard(servers, create.template());
        String tag = invocation.executeDefault();
        DatabaseDefinition.findByName(servers.getCoordinator(), create.name())
                .ifPresent(database -> new DatabaseCreator(servers, database).createOnWorkers(template));
        return tag;
    }

    private static String drop(DatabaseStatement.Drop drop, ServerConnections servers, StatementInvocation invocation) {
        List<Node> workers = findManageable(drop, servers)
                .map(database -> connectToWorkers(database, servers))
                .orElse(List.of());
        String tag = invocation.executeDefault();
        workers.forEach(worker -> servers.dropUnusedDatabase(worker, drop.name()));
        return tag;
    }

    private static String alter(
            DatabaseStatement.Alter alter, ServerConnections servers, StatementInvocation invocation) {
        DatabaseDefinition before = findManageable(alter, servers).orElse(null);
        List<Node> workers = before == null ? List.of() : connectToWorkers(before, servers);
        if (before == null || workers.isEmpty()) {
            return invocation.executeDefault();
        }
        if (!invocation.newExecution().statement().isWholeTransaction()) {
            throw ShoalException.refuse(
                    "database \"" + alter.name() + "\" has workers, so it cannot be altered inside a transaction block",
                    "Send ALTER DATABASE by itself, with autocommit on.");
        }
        String tag = invocation.executeDefault();
        DatabaseDefinition after = before.reload(servers.getCoordinator());
        List<String> statements = alter.refreshesCollationVersion()
                ? List.of(before.buildAlterSql("REFRESH COLLATION VERSION"))
                : before.buildAlterSql(after);
        List<SqlConnection> altered = new ArrayList<>(List.of(servers.getCoordinator()));
        try {
            for (Node worker : workers) {
                SqlConnection connection = servers.getMaintenanceConnection(worker);
                connection.execute(String.join(";", statements));
                altered.add(connection);
            }
        } catch (ShoalException e) {
            altered.forEach(connection -> after.buildAlterSql(before).forEach(connection::execute));
            throw e;
        }
        if (!after.owner().equals(before.owner())) {
            List<Node> nodes = Stream.concat(Stream.of(servers.getCoordinatorNode()), workers.stream())
                    .toList();
            servers.runWithConnectionsAllowed(after, () -> {
                CatalogOwnership.transfer(servers, nodes, after.name());
                return true;
            });
        }
        return tag;
    }

    /** Empty where the coordinator will reject the statement or has nothing to do. */
    private static Optional<DatabaseDefinition> findManageable(DatabaseStatement statement, ServerConnections servers) {
        return DatabaseDefinition.findByName(servers.getCoordinator(), statement.name())
                .filter(DatabaseDefinition::isManageable);
    }

    /** Connects ahead, so that a worker that is down fails the statement before anything has changed. */
    private static List<Node> connectToWorkers(DatabaseDefinition database, ServerConnections servers) {
        List<Node> workers = servers.runWithConnectionsAllowed(database, () -> servers.readWorkers(database.name()));
        workers.forEach(servers::getMaintenanceConnection);
        return workers;
    }
}
