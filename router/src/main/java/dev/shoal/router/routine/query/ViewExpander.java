package dev.shoal.router.routine.query;

import dev.shoal.catalog.Row;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.routine.call.StatementOutline;
import dev.shoal.router.routine.call.TokenRange;
import dev.shoal.router.routine.catalog.RoutineCatalog;
import dev.shoal.router.routine.runtime.ParameterList;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.List;
import java.util.Optional;

/** Replaces the views that call interpreted routines by their definitions, in which the calls can then be replaced. */
record ViewExpander(CallExecution execution) {
    private static final String DESCRIBE_VIEW = """
            SELECT pg_catalog.pg_get_viewdef(c.oid), pg_catalog.has_table_privilege(c.oid, 'SELECT'),
                   shoal.can_expand_view(c.oid), pg_catalog.has_any_column_privilege(c.oid, 'SELECT')
            FROM pg_catalog.pg_class c WHERE c.oid = $1::pg_catalog.regclass AND c.relkind = 'v'""";

    Optional<String> tryExecute() {
        StatementOutline outline = execution.getOutline();
        RoutineCatalog routines = execution.statement().routines();
        if (outline.getStatement().tokens().stream().noneMatch(token -> routines.isExpandedViewName(token.value()))) {
            return Optional.empty();
        }
        CallRewriter rewriter = new CallRewriter(outline);
        boolean expanded = false;
        for (TokenRange name : outline.findRelations()) {
            Optional<String> definition =
                    routines.isExpandedViewName(outline.getNames(name).getLast())
                            ? findDefinition(execution.statement().getText(name))
                            : Optional.empty();
            definition.ifPresent(query -> rewriter.replaceRelation(name, "(" + query + ")"));
            expanded |= definition.isPresent();
        }
        try (ParameterList parameters = execution.createParameterList()) {
            return expanded ? Optional.of(execution.executeInstead(rewriter.render(), parameters)) : Optional.empty();
        }
    }

    private Optional<String> findDefinition(String name) {
        List<Row> rows = execution.context().getCoordinator().query(DESCRIBE_VIEW, name);
        if (rows.isEmpty()) {
            return Optional.empty();
        }
        Row view = rows.getFirst();
        if (!view.bool(3)) {
            throw ShoalException.of(SqlState.INSUFFICIENT_PRIVILEGE, "permission denied for view " + name);
        }
        if (!view.bool(1) || !view.bool(2)) {
            throw ShoalException.refuse(
                    "view " + name + " calls a routine that uses distributed tables, and needs its owner's privileges",
                    "Grant SELECT on the whole view and on the relations that it reads, or make it security_invoker.");
        }
        String definition = view.text(0).strip();
        String query = definition.substring(0, definition.length() - 1);
        if (!describeColumnTypes("SELECT * FROM (" + query + ") definition")
                .equals(describeColumnTypes("SELECT * FROM " + name))) {
            throw ShoalException.refuse(
                    "view " + name
                            + " calls a routine that uses distributed tables, and whose result type has changed since",
                    "Create the view again.");
        }
        return Optional.of(query);
    }

    private Optional<List<Integer>> describeColumnTypes(String query) {
        return execution
                .context()
                .tryDescribe(query, new int[0])
                .map(description -> description.fields().stream()
                        .map(StatementDescription.Field::type)
                        .toList());
    }
}
