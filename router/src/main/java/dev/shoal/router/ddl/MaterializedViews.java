package dev.shoal.router.ddl;

import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.plan.PlanExecutor;
import dev.shoal.router.plan.Plan;
import dev.shoal.router.planner.Planner;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.ast.statement.DdlStatement;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.TokenTree;
import dev.shoal.sql.parser.TokenStream;
import java.util.List;

/** Fills materialized views over distributed tables by a planned query; materialized-views.sql says how they hold it. */
final class MaterializedViews {
    private static final String NEWEST =
            "SELECT pg_catalog.max(oid) FROM pg_catalog.pg_class WHERE relkind = 'm' AND shoal.is_own_xid(xmin)";

    private final UtilityStatement utility;
    private final Execution execution;
    private final SqlConnection coordinator;

    private record ViewDescription(
            String name, boolean distributed, boolean wrapped, String owner, String definition) {}

    MaterializedViews(UtilityStatement utility) {
        this.utility = utility;
        this.execution = utility.execution();
        this.coordinator = execution.nodes().coordinator();
    }

    String create(DdlStatement.CreateMaterializedView create) {
        if (utility.names().stream().noneMatch(execution.statement().getCatalog()::mentionsDistributed)) {
            return ProcedureExecutor.run(utility);
        }
        Row before = coordinator.queryRow(NEWEST);
        String definition =
                utility.statement().text().substring(0, create.definition().end());
        String tag = ProcedureExecutor.run(utility.withText(definition + " WITH NO DATA"));
        Row created = coordinator.queryRow(NEWEST);
        if (created.equals(before)) {
            return tag;
        }
        ViewDescription view = describe(created.text(0));
        if (!view.distributed()) {
            coordinator.execute("DROP MATERIALIZED VIEW " + view.name());
            return utility.run();
        }
        ViewDescription wrapped = wrap(view);
        return create.withData() ? fill(wrapped, "") : tag;
    }

    String refresh(DdlStatement.RefreshMaterializedView refresh) {
        ViewDescription view = describe(ShardNames.quote(refresh.view()));
        if (!refresh.withData() || !(view.distributed() || view.wrapped())) {
            return ProcedureExecutor.run(utility);
        }
        if (!view.owner().equals(execution.statement().planContext().role())) {
            // Its query must run with its owner's privileges. Without any claim to them, PostgreSQL's own error is due.
            if (!coordinator
                    .queryRow("SELECT pg_catalog.pg_has_role($1, 'USAGE')", view.owner())
                    .bool(0)) {
                return utility.run();
            }
            throw ShoalException.refuse(
                    "only its owner can refresh materialized view " + view.name() + ", which reads distributed tables",
                    "Run SET ROLE " + Quote.identifier(view.owner()) + " first.");
        }
        fill(wrap(view), refresh.concurrently() && view.wrapped() ? "CONCURRENTLY " : "");
        return "REFRESH MATERIALIZED VIEW";
    }

    private ViewDescription describe(String name) {
        Row row = coordinator.queryRow("SELECT * FROM shoal.describe_materialized_view($1)", name);
        boolean isOne = row.nullable(3) != null;
        return new ViewDescription(
                row.text(0), row.bool(1), row.bool(2), isOne ? row.text(3) : "", isOne ? row.text(4) : "");
    }

    private ViewDescription wrap(ViewDescription view) {
        if (view.wrapped()) {
            return view;
        }
        coordinator.query("SELECT shoal.wrap_materialized_view($1)", view.name());
        return describe(view.name());
    }

    /** Returns the tag of the query, which has the row count. */
    private String fill(ViewDescription view, String concurrently) {
        TokenStream cursor = TokenStream.of(utility.lex(view.definition()));
        cursor.expect("with", "shoal_source", "as");
        TokenTree source = cursor.next();
        Statement staging = utility.lex("CREATE TEMPORARY TABLE shoal_refresh AS "
                + view.definition().substring(source.start() + 1, source.end() - 1));
        String tag;
        if (view.distributed()) {
            Plan plan = Planner.plan(staging, new int[0], execution.statement().planContext());
            execution.coordinator().setStatement(staging, List.of());
            tag = PlanExecutor.execute(plan, List.of(), FormatCodes.TEXT, execution, RowSink.DISCARD);
        } else {
            tag = coordinator.execute(staging.text());
        }
        coordinator.execute("SET LOCAL shoal.refreshing = on; REFRESH MATERIALIZED VIEW " + concurrently + view.name()
                + "; SET LOCAL shoal.refreshing = off; DROP TABLE pg_temp.shoal_refresh");
        return tag;
    }
}
