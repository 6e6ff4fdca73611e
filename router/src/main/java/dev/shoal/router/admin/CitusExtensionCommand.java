package dev.shoal.router.admin;

import dev.shoal.router.executor.handler.StatementHandler;
import dev.shoal.router.executor.handler.StatementInvocation;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.ast.cluster.ExtensionStatement;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.parser.cluster.ExtensionStatementParser;
import java.util.Optional;
import java.util.Set;

/** Accepts the statements about Citus's extensions that its tutorials, libraries and dumps contain. */
public final class CitusExtensionCommand implements StatementHandler {
    private static final Set<String> EXTENSION_NAMES = Set.of("citus", "citus_columnar");

    private final ExtensionStatement statement;

    private CitusExtensionCommand(ExtensionStatement statement) {
        this.statement = statement;
    }

    public static Optional<StatementHandler> match(Statement statement) {
        return ExtensionStatementParser.parse(statement)
                .filter(parsed -> EXTENSION_NAMES.contains(parsed.name()))
                .map(CitusExtensionCommand::new);
    }

    @Override
    public String execute(StatementInvocation invocation) {
        var coordinator = invocation.newExecution().coordinator().join(AccessMode.WRITE);
        // Parsing reports any syntax error in the options.
        coordinator.describe(invocation.getStatement().text(), new int[0]);
        coordinator.query(
                "SELECT shoal.set_extension_installed($1, $2, $3)",
                statement.name(),
                statement.action(),
                statement.isConditional());
        return statement.action() == ExtensionStatement.Action.COMMENT ? "COMMENT" : statement.action() + " EXTENSION";
    }
}
