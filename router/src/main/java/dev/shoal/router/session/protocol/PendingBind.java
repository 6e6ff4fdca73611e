package dev.shoal.router.session.protocol;

import dev.shoal.router.backend.Backend;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.MessageReader;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.session.command.StatementDispatcher;
import dev.shoal.router.session.state.Portal;
import dev.shoal.router.session.state.SessionState;
import dev.shoal.router.statement.StatementProperties;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.statement.ParsedStatement;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;

/**
 * A Bind message whose portal has not been executed yet. PostgreSQL converts the parameters and takes a query's snapshot at Bind.
 * If the Execute follows directly, no client can tell that the router does both at Execute, which saves a round trip.
 *
 * @param name in the client encoding
 * @param outputPosition where BindComplete starts in the output, so that an error can replace it
 * @param analysisPosition likewise for an error of the statement's deferred analysis, which also replaces ParseComplete
 */
@SuppressWarnings("ArrayRecordComponent") // Instances are never compared.
record PendingBind(Portal portal, byte[] name, long outputPosition, long analysisPosition) {
    /** Returns whether the current message is a Describe or an Execute of this portal. */
    boolean isTargetOf(MessageReader in) {
        byte[] body = in.array();
        int start = in.position();
        int end = start + in.remaining();
        if (in.type() == 'D' && start < end && body[start] == 'P') {
            start++;
        } else if (in.type() != 'E') {
            return false;
        }
        int nameEnd = start + name.length;
        return nameEnd < end && body[nameEnd] == 0 && Arrays.equals(body, start, nameEnd, name, 0, name.length);
    }

    /** Does the work of Bind, because another message precedes the Execute. */
    void complete(SessionState session, boolean portalRemainsOpen) {
        if (session.transaction.hasFailed()) {
            return;
        }
        if (portal.prepared.isAnalysisDeferred()) {
            try {
                session.preparedStatements.analyze(portal.prepared);
            } catch (ShoalException e) {
                session.output.getWriter().rewind(analysisPosition);
                throw e;
            }
        }
        try {
            if (!portal.parameters.isEmpty()) {
                convertParameters(session.getCoordinator());
            }
            if (portalRemainsOpen && portal.prepared.parsed instanceof ParsedStatement.QueryStatement) {
                takeSnapshot(session);
            }
        } catch (ShoalException e) {
            session.output.getWriter().rewind(outputPosition);
            throw e;
        }
    }

    /** PostgreSQL takes the snapshot of a statement that writes at Execute. */
    private void takeSnapshot(SessionState session) {
        StatementProperties properties = session.compiler.resolve(portal.prepared).properties;
        if (!properties.has(StatementProperties.Trait.HAS_EFFECTS)) {
            StatementDispatcher.spoolBoundPortal(session, portal);
        } else if (properties.has(StatementProperties.Trait.READS_TABLES)
                && !properties.has(StatementProperties.Trait.WRITES)) {
            portal.markAwaitingSnapshot();
        }
    }

    /** Withdraws the responses after the message at which PostgreSQL would have raised {@code error}, which the Execute raised. */
    void attributeError(SessionState session, ShoalException error) {
        // Only the analysis of the statement's own text reports a position in it.
        if (portal.prepared.isAnalysisDeferred()
                && (error.field(ShoalException.POSITION) != null || error.is(SqlState.INDETERMINATE_DATATYPE))) {
            session.output.getWriter().rewind(analysisPosition);
            return;
        }
        if (!error.isInClassOf(SqlState.DATA_EXCEPTION) || portal.parameters.isEmpty()) {
            return;
        }
        try {
            // The session's own connection may be in a failed transaction.
            session.cluster.pools().use(session.cluster.coordinator(), coordinator -> {
                coordinator.settings().apply(session.settings.current());
                return convertParameters(coordinator);
            });
        } catch (ShoalException conversionError) {
            if (conversionError.is(error.sqlState())) {
                session.output.getWriter().rewind(outputPosition);
            }
        }
    }

    /** A server converts every declared parameter at Bind, whether or not the statement uses it. */
    private String convertParameters(Backend coordinator) {
        int[] types = portal.prepared.isAnalysisDeferred()
                ? coordinator
                        .describe(
                                Objects.requireNonNull(portal.prepared.statement)
                                        .text(),
                                portal.prepared.types)
                        .parameterOids()
                : portal.prepared.types;
        List<ParameterValue> typed = IntStream.range(0, portal.parameters.size())
                .filter(i -> types[i] != 0)
                .mapToObj(i -> portal.parameters.get(i).withType(types[i]))
                .toList();
        return coordinator.run("SELECT", typed, FormatCodes.TEXT, RowSink.DISCARD);
    }
}
