package dev.shoal.router.session.command;

import dev.shoal.catalog.Node;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Pipeline;
import dev.shoal.router.backend.Response;
import dev.shoal.router.ddl.CatalogQueryFilter;
import dev.shoal.router.protocol.CommandTag;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.session.settings.SessionTimeout;
import dev.shoal.router.session.state.PreparedStatement;
import dev.shoal.router.session.state.ResultReceiver;
import dev.shoal.router.session.state.SessionState;
import dev.shoal.router.session.state.StatementState;
import dev.shoal.router.statement.CompiledStatement;
import dev.shoal.router.statement.StatementProperties;
import dev.shoal.router.statement.StatementProperties.Trait;
import dev.shoal.router.statement.StatementType;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.router.transaction.SnapshotCursor;
import dev.shoal.router.transaction.Transaction;
import dev.shoal.router.transaction.clock.ClockCallRewriter;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.statement.ParsedStatement;
import dev.shoal.sql.lexer.StatementSplitter;
import java.util.List;

/** Forwards a statement that involves no distributed object to the coordinator. */
final class CoordinatorCommand {
    private final StatementState state;
    private final SessionState session;

    CoordinatorCommand(StatementState state) {
        this.state = state;
        this.session = state.session;
    }

    String execute(
            PreparedStatement prepared,
            CompiledStatement compiled,
            List<ParameterValue> parameters,
            ResultReceiver receiver) {
        boolean isQuery = compiled.type == StatementType.COORDINATOR_QUERY;
        if (isQuery) {
            session.transaction.beginQuery();
        }
        StatementProperties properties = compiled.properties;
        Transaction transaction = session.transaction.getOrBegin();
        Node coordinator = session.cluster.coordinator();
        boolean accessesData = isQuery && !properties.has(Trait.ONLY_SETS_PARAMETERS);
        if (accessesData && (properties.has(Trait.HAS_EFFECTS) || properties.has(Trait.READS_TABLES))) {
            transaction.touch(coordinator);
        }
        Backend backend = state.isWholeTransaction()
                ? transaction.bare(coordinator)
                : transaction.joinUnmarked(
                        coordinator,
                        accessesData && !properties.has(Trait.ONLY_READS_REFERENCE_TABLES)
                                ? AccessMode.WRITE
                                : AccessMode.READ);
        backend.markDirty();
        if (properties.has(Trait.HAS_EFFECTS) && !properties.has(Trait.ONLY_SETS_PARAMETERS)) {
            transaction.noteCoordinatorEffects(properties.has(Trait.NOTIFIES));
        }
        Pipeline pipeline = backend.pipeline();
        Response response = new Response(receiver);
        boolean inheritsSnapshot = isQuery
                && properties.has(Trait.READS_TABLES)
                && compiled.parsed instanceof ParsedStatement.QueryStatement
                && !properties.has(Trait.DEFINES)
                && transaction.snapshots().isInherited()
                && transaction.snapshots().usesCursor(coordinator);
        if (inheritsSnapshot) {
            StatementDescription description = session.compiler.describe(prepared);
            receiver.beginResult(() -> description);
        } else {
            receiver.beginResult(response::description);
        }
        boolean showsTimeouts = properties.has(Trait.SHOWS_TIMEOUTS) && !properties.has(Trait.CALLS_SET_CONFIG);
        if (showsTimeouts) {
            SessionTimeout.queueValues(backend, session.settings.current(), true);
        }
        if (properties.has(Trait.READS_PREPARED_STATEMENTS)) {
            PreparedStatementView.queueRows(session, backend);
        }
        String sql = CatalogQueryFilter.rewrite(
                compiled.statement, session.catalog.getVersion().snapshot(), session.settings.current());
        if (isQuery && properties.has(Trait.READS_CLOCK) && transaction.time().isEstimated()) {
            boolean standardStrings = !"off".equals(session.settings.current().get("standard_conforming_strings"));
            sql = ClockCallRewriter.rewrite(
                    StatementSplitter.single(sql, standardStrings),
                    transaction.time().getText());
        }
        if (inheritsSnapshot) {
            SnapshotCursor.queueQuery(
                    backend,
                    StatementSplitter.single(sql, session.settings.standardConformingStrings()),
                    parameters,
                    receiver.getResultFormats(),
                    response,
                    () -> {});
        } else {
            byte[] name = pipeline.prepare(sql, parameters, prepared.named && isQuery ? prepared : null);
            pipeline.bind(Pipeline.UNNAMED, name, parameters, receiver.getResultFormats());
            pipeline.describePortal(response);
            pipeline.execute(Pipeline.UNNAMED, response);
        }
        if (showsTimeouts) {
            SessionTimeout.queueValues(backend, session.settings.current(), false);
        }
        Runnable recordSettings = SettingSynchronizer.queueReadBack(session, compiled, parameters, backend);
        try {
            pipeline.finish();
        } catch (ShoalException e) {
            state.setRetryable(e.is(SqlState.FEATURE_NOT_SUPPORTED));
            throw explainLostSequenceValue(e);
        }
        recordSettings.run();
        return inheritsSnapshot ? "SELECT " + CommandTag.rows(response.tag()) : response.tag();
    }

    private ShoalException explainLostSequenceValue(ShoalException error) {
        if (error.is(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE)
                && error.isRaisedBy("currval_oid", "lastval")
                && session.coordinatorLease.hasLostSequenceValues()) {
            session.pinCoordinator();
            return ShoalException.refuse(
                    "currval and lastval are lost, since the pool gave this session's connection to another or a SECURITY DEFINER routine ran on the service login's",
                    "Call them in the transaction that called nextval, or use RETURNING.");
        }
        return error;
    }
}
