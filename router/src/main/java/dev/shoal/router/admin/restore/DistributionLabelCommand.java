package dev.shoal.router.admin.restore;

import static java.util.stream.Collectors.joining;

import dev.shoal.catalog.TextArray;
import dev.shoal.router.executor.handler.StatementHandler;
import dev.shoal.router.executor.handler.StatementInvocation;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ast.cluster.SecurityLabelStatement;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.parser.cluster.SecurityLabelParser;
import java.util.List;
import java.util.Optional;

/** Distributes a table or a schema at the security label that a dump has ahead of its rows, so that they stream to the shards. */
public final class DistributionLabelCommand implements StatementHandler {
    private final SecurityLabelStatement statement;

    private DistributionLabelCommand(SecurityLabelStatement statement) {
        this.statement = statement;
    }

    public static Optional<StatementHandler> match(Statement statement) {
        return SecurityLabelParser.parse(statement)
                .filter(parsed -> parsed.provider().equals("shoal")
                        && (parsed.isOnSchema() || parsed.label().matches("(?s)\\{.+}")))
                .map(DistributionLabelCommand::new);
    }

    @Override
    public String execute(StatementInvocation invocation) {
        invocation
                .getNestedStatementRunner()
                .execute(buildSql(), List.of(), new short[0])
                .close();
        return "SECURITY LABEL";
    }

    /** Creating a table's guard trigger distributes it, which is also how a dump without labels is restored. */
    private String buildSql() {
        String name = statement.name().stream().map(Quote::identifier).collect(joining("."));
        if (statement.isOnSchema()) {
            return "SELECT shoal.citus_schema_distribute(" + Quote.literal(name) + ")";
        }
        return "CREATE TRIGGER shoal_shell BEFORE INSERT OR TRUNCATE ON %s EXECUTE FUNCTION shoal.guard_shell_write(%s)"
                .formatted(
                        name,
                        TextArray.parse(statement.label()).stream()
                                .map(Quote::literal)
                                .collect(joining(", ")));
    }
}
