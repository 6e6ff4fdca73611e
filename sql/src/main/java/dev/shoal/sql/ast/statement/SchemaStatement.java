package dev.shoal.sql.ast.statement;

import dev.shoal.sql.lexer.Span;
import org.jspecify.annotations.Nullable;

/** The outline of DDL and of the commands that lock, empty or maintain tables. {@link DdlStatement} has the details. */
public sealed interface SchemaStatement extends ParsedStatement {
    /**
     * CREATE, ALTER or DROP.
     *
     * @param objectType its key words in lower case, without modifiers: {@code index}, {@code materialized view}
     * @param temporary whether it has TEMPORARY, or names the schema {@code pg_temp}
     * @param concurrently that key word in CREATE INDEX, DROP INDEX or DETACH PARTITION
     * @param cascade whether it has CASCADE, other than as a referential action
     */
    record ObjectDefinition(
            Action action,
            String objectType,
            boolean temporary,
            @Nullable Span concurrently,
            boolean cascade) implements SchemaStatement {
        public enum Action {
            CREATE,
            ALTER,
            DROP
        }
    }

    record Lock() implements SchemaStatement {}

    record Maintenance(Command command) implements SchemaStatement {
        public enum Command {
            VACUUM,
            ANALYZE,
            CLUSTER,
            REINDEX
        }
    }

    /** TRUNCATE, REFRESH, GRANT, REVOKE, COMMENT, REASSIGN OWNED, IMPORT FOREIGN SCHEMA, or an unknown command. */
    record Other(String keyword) implements SchemaStatement {}
}
