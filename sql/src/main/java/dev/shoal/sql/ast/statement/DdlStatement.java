package dev.shoal.sql.ast.statement;

import dev.shoal.sql.lexer.Span;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the router must understand of a {@link SchemaStatement}. Its effect is read from the catalogs
 * afterwards, so most statements are only classified.
 */
public sealed interface DdlStatement {
    /** What a statement is about. */
    enum Subject {
        /** Tables, views, sequences, and their indexes, triggers, policies and rules. */
        RELATION,
        /** Roles, memberships, and the settings and privileges of the database, which include those on built-in routines. */
        ROLE,
        /** Databases, tablespaces and subscriptions, most of which cannot be changed inside a transaction block. */
        SERVER,
        OTHER
    }

    /** A statement without a record of its own, or with a syntax error. */
    record Generic(Subject subject) implements DdlStatement {}

    record AlterTable(List<String> table, List<TableAction> actions) implements DdlStatement {}

    /** @param concurrently the key word */
    record CreateIndexConcurrently(List<String> table, Span concurrently) implements DdlStatement {}

    record DropIndexConcurrently(List<String> index) implements DdlStatement {}

    /** @param concurrently the key word */
    record DetachPartitionConcurrently(List<String> table, Span concurrently) implements DdlStatement {}

    /** Without OR REPLACE or CONSTRAINT. */
    record CreateTrigger(List<String> function) implements DdlStatement {}

    /** @param definition the statement without its WITH [NO] DATA */
    record CreateMaterializedView(Span definition, boolean withData) implements DdlStatement {}

    record RefreshMaterializedView(List<String> view, boolean concurrently, boolean withData) implements DdlStatement {}

    /**
     * CREATE ROLE or ALTER ROLE with a PASSWORD.
     *
     * @param password null for PASSWORD NULL
     */
    record SetPassword(RoleReference role, @Nullable String password) implements DdlStatement {}

    /** @param options from IN or NOWAIT to the end */
    record Lock(List<TableReference> tables, String options) implements DdlStatement {}

    /**
     * VACUUM, ANALYZE, CLUSTER or REINDEX.
     *
     * @param command the text before the target
     */
    record Maintenance(boolean isAnalyze, String command, MaintenanceTarget target) implements DdlStatement {}

    /** @param columns the text of its column list, or empty */
    record TableReference(List<String> name, boolean only, String columns) {}

    /** @param isKeyword whether {@code name} is current_user, current_role or session_user */
    record RoleReference(String name, boolean isKeyword) {}

    sealed interface TableAction {
        record AlterColumnType(String column, @Nullable String using) implements TableAction {}

        /** Sets or drops a column's default, identity or generation expression. */
        record AlterColumnDefault(String column) implements TableAction {}

        /** ADD FOREIGN KEY without NOT VALID or ENFORCED. */
        record AddValidForeignKey(List<String> parent, Span span) implements TableAction {}

        /** @param foreignKey given if the column has one, and may get a value in the existing rows */
        record AddColumn(@Nullable ColumnForeignKey foreignKey) implements TableAction {}

        /**
         * @param clause from CONSTRAINT or REFERENCES to the last option
         * @param reference from REFERENCES to the last option
         * @param actionEnd the offset at which the ADD COLUMN ends
         */
        record ColumnForeignKey(String column, List<String> parent, Span clause, Span reference, int actionEnd) {}

        record AlterConstraint(String name) implements TableAction {}

        /** ENABLE TRIGGER ALL or DISABLE TRIGGER ALL. */
        record SetAllTriggers(boolean enabled) implements TableAction {}

        record Other() implements TableAction {}
    }

    sealed interface MaintenanceTarget {
        record Database() implements MaintenanceTarget {}

        record Schema(String name) implements MaintenanceTarget {}

        record Index(List<String> name) implements MaintenanceTarget {}

        record Tables(List<TableReference> tables, @Nullable String clusterIndex) implements MaintenanceTarget {}
    }
}
