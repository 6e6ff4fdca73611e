package dev.shoal.router.ddl;

import dev.shoal.catalog.schemasync.DdlHints;
import dev.shoal.catalog.schemasync.DdlHints.Source;
import dev.shoal.catalog.schemasync.SchemaChange;
import dev.shoal.router.executor.Execution;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.statement.DdlStatement;
import dev.shoal.sql.ast.statement.DdlStatement.Subject;
import dev.shoal.sql.ast.statement.DdlStatement.TableAction;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** Runs a statement on the coordinator, and propagates whatever it has changed there. */
final class DdlExecutor {
    private DdlExecutor() {}

    static String runAndPropagate(UtilityStatement utility, DdlStatement ddl) {
        return execute(utility, ddl).commandTag();
    }

    static UtilityDispatcher.Result execute(UtilityStatement utility, DdlStatement ddl) {
        UtilityStatement statement = ddl instanceof DdlStatement.AlterTable alter
                ? LocalForeignKeys.deferValidation(utility, alter)
                : utility;
        DdlHints hints = buildHints(utility, ddl);
        SchemaChange change = SchemaChange.begin(utility.execution().nodes(), hints);
        if (ddl instanceof DdlStatement.AlterTable alter) {
            LocalForeignKeys.preparePlaceholders(utility, alter);
        }
        String tag;
        try {
            tag = statement.run();
        } catch (ShoalException e) {
            throw hints.namesRoutedRelation() ? explainConversionToView(e) : e;
        }
        return new UtilityDispatcher.Result(
                tag, !finish(utility.execution(), change).isPlain());
    }

    static String runAndPropagate(Execution execution, DdlHints hints, Supplier<String> statement) {
        SchemaChange change = SchemaChange.begin(execution.nodes(), hints);
        String tag = statement.get();
        finish(execution, change);
        return tag;
    }

    static SchemaChange.Outcome finish(Execution execution, SchemaChange change) {
        SchemaChange.Outcome outcome = UtilityStatement.callOnWorkers(change::finish);
        if (outcome.changed()) {
            execution.statement().catalogChanged();
        }
        AdminRequests.execute(outcome.requests(), execution);
        return outcome;
    }

    /** In PostgreSQL 15 a rule ON SELECT turns an empty table without triggers into a view. The guard is a trigger. */
    private static ShoalException explainConversionToView(ShoalException error) {
        return error.is(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE) && error.isRaisedBy("DefineQueryRewrite")
                ? ShoalException.refuse(
                        "a rule cannot turn a distributed or reference table into a view",
                        "Use DROP TABLE and CREATE VIEW.")
                : error;
    }

    private static DdlHints buildHints(UtilityStatement utility, DdlStatement ddl) {
        Subject subject = Subject.RELATION;
        Map<String, Optional<String>> conversions = new HashMap<>();
        Set<String> changedDefaults = new HashSet<>();
        Map<String, String> passwords = new HashMap<>();
        if (ddl instanceof DdlStatement.Generic generic) {
            subject = generic.subject();
        } else if (ddl instanceof DdlStatement.SetPassword(DdlStatement.RoleReference role, String password)) {
            subject = Subject.ROLE;
            passwords.put(getRoleName(utility, role), password == null ? "NULL" : Quote.literal(password));
        } else if (ddl instanceof DdlStatement.AlterTable alter) {
            for (TableAction action : alter.actions()) {
                switch (action) {
                    case TableAction.AlterColumnType conversion ->
                        conversions.put(conversion.column(), Optional.ofNullable(conversion.using()));
                    case TableAction.AlterColumnDefault change -> changedDefaults.add(change.column());
                    case TableAction.AddValidForeignKey foreignKey -> {}
                    case TableAction.AddColumn column -> {}
                    case TableAction.AlterConstraint constraint -> {}
                    case TableAction.SetAllTriggers triggers -> {}
                    case TableAction.Other other -> {}
                }
            }
        }
        return new DdlHints(
                subject == Subject.RELATION ? Source.RELATION_DDL : Source.OTHER_DDL,
                subject == Subject.ROLE,
                utility.names().stream()
                        .anyMatch(utility.execution().statement().getCatalog()::mentions),
                conversions,
                changedDefaults,
                passwords);
    }

    private static String getRoleName(UtilityStatement utility, DdlStatement.RoleReference role) {
        return role.isKeyword()
                ? utility.execution()
                        .nodes()
                        .coordinator()
                        .queryRow("SELECT " + role.name())
                        .text(0)
                : role.name();
    }
}
