package dev.shoal.router.session.protocol;

import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.MessageReader;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.session.command.TransactionCommands;
import dev.shoal.router.session.state.ClientOutput;
import dev.shoal.router.session.state.Portal;
import dev.shoal.router.session.state.PreparedStatement;
import dev.shoal.router.session.state.SessionState;
import dev.shoal.router.statement.CompiledStatement;
import dev.shoal.router.statement.StatementType;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.statement.CopyStatement;
import dev.shoal.sql.ast.statement.ParsedStatement;
import dev.shoal.sql.lexer.Statement;
import java.nio.charset.Charset;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The messages of the extended protocol. Each method's comment gives the layout of its body. */
public final class ExtendedQueryHandler {
    private static final int PARSE_COMPLETE_BYTES = 5;

    private final SessionState session;
    private final PortalRunner portalRunner;
    private final ClientOutput output;

    /** A portal whose Describe is served by the Execute that follows it. */
    private @Nullable Portal undescribed;

    private @Nullable PendingBind pendingBind;

    /** Where the last ParseComplete starts in the output. */
    private long parsePosition;

    public ExtendedQueryHandler(SessionState session, PortalRunner portalRunner) {
        this.session = session;
        this.portalRunner = portalRunner;
        this.output = session.output;
    }

    /** Name, SQL, int16 count, that many type OIDs. */
    public void parse(MessageReader in) {
        String name = in.string(getCharset());
        String sql = in.validString(getCharset());
        int[] types = new int[in.uint16()];
        for (int i = 0; i < types.length; i++) {
            types[i] = in.int32();
        }
        List<Statement> statements = session.compiler.split(sql);
        if (statements.size() > 1) {
            throw ShoalException.of(SqlState.SYNTAX_ERROR, "cannot insert multiple commands into a prepared statement");
        }
        PreparedStatement prepared =
                new PreparedStatement(statements.isEmpty() ? null : statements.getFirst(), types, !name.isEmpty());
        checkAllowedInTransaction(prepared);
        portalRunner.beginCancellableWork();
        parsePosition = output.getWriter().position();
        try {
            if (name.isEmpty()
                    && in.peekType() == 'B'
                    && prepared.parsed instanceof ParsedStatement.QueryStatement
                    && prepared.statement != null
                    && prepared.statement.offset() == 0) {
                CompiledStatement compiled = session.compiler.resolve(prepared);
                if (compiled.type == StatementType.COORDINATOR_QUERY && compiled.handler == null) {
                    // The coordinator analyzes it again at Execute, so a round trip now would be redundant.
                    prepared.deferAnalysis();
                }
            }
            session.preparedStatements.add(
                    name, prepared, prepared.statement == null ? "" : prepared.statement.text(), false);
        } catch (ShoalException e) {
            throw statements.isEmpty() ? e : SimpleQueryHandler.adjustPosition(e, sql, statements.getFirst());
        }
        portalRunner.endCancellableWork();
        output.sendEmptyMessage('1');
    }

    /** Portal, statement, parameter formats, parameters (each an int32 length and bytes), result formats. */
    public void bind(MessageReader in) {
        String name = in.string(getCharset());
        String statementName = in.string(getCharset());
        PreparedStatement prepared = session.preparedStatements.get(statementName);
        short[] formats = readFormatCodes(in);
        ParameterValue[] parameters = new ParameterValue[in.uint16()];
        if (formats.length > 1 && formats.length != parameters.length) {
            throw MessageReader.violation("bind message has " + formats.length + " parameter formats but "
                    + parameters.length + " parameters");
        }
        if (parameters.length != prepared.types.length) {
            throw MessageReader.violation(
                    "bind message supplies " + parameters.length + " parameters, but prepared statement \""
                            + statementName + "\" requires " + prepared.types.length);
        }
        checkAllowedInTransaction(prepared);
        byte[] body = in.retain();
        int shift = body.length - in.remaining() - in.position();
        for (int i = 0; i < parameters.length; i++) {
            int length = in.int32();
            boolean binary = FormatCodes.isBinary(formats, i);
            parameters[i] = length == -1
                    ? ParameterValue.of(prepared.types[i], binary, null)
                    : new ParameterValue(prepared.types[i], binary, body, in.skip(length) + shift, length, null);
        }
        if (!name.isEmpty() && session.portals.find(name) != null) {
            throw ShoalException.of(SqlState.DUPLICATE_CURSOR, "cursor \"" + name + "\" already exists");
        }
        Portal portal = new Portal(prepared, List.of(parameters), readFormatCodes(in), output);
        session.portals.put(name, portal);
        pendingBind = new PendingBind(
                portal,
                name.getBytes(getCharset()),
                output.getWriter().position(),
                prepared.isAnalysisDeferred()
                                && parsePosition + PARSE_COMPLETE_BYTES
                                        == output.getWriter().position()
                        ? parsePosition
                        : output.getWriter().position());
        output.sendEmptyMessage('2');
    }

    /** Returns whether {@link #completeBind} must precede the current message. */
    public boolean hasIncompleteBindBefore(MessageReader in) {
        return pendingBind != null && in.type() != 'X' && !pendingBind.isTargetOf(in);
    }

    public void completeBind(char nextMessageType) {
        PendingBind bind = Objects.requireNonNull(pendingBind);
        pendingBind = null;
        portalRunner.beginCancellableWork();
        bind.complete(session, nextMessageType != 'S' || session.transaction.isExplicit());
        portalRunner.endCancellableWork();
    }

    /** Discards the state of the messages before an error. */
    public void discardPendingMessages() {
        pendingBind = null;
        undescribed = null;
    }

    static short[] readFormatCodes(MessageReader in) {
        int count = in.uint16();
        short[] formats = count == 0 ? FormatCodes.TEXT : new short[count];
        boolean anyBinary = false;
        for (int i = 0; i < count; i++) {
            formats[i] = (short) in.uint16();
            if (formats[i] != 0 && formats[i] != 1) {
                throw ShoalException.of(SqlState.INVALID_PARAMETER_VALUE, "unsupported format code: " + formats[i]);
            }
            anyBinary |= formats[i] == 1;
        }
        return anyBinary ? formats : FormatCodes.TEXT;
    }

    /** S or P, and a name. */
    public void describe(MessageReader in) {
        char what = in.int8();
        String name = in.string(getCharset());
        if (what == 'S') {
            PreparedStatement prepared = session.preparedStatements.get(name);
            StatementDescription description = describe(prepared);
            output.sendParameterDescription(prepared.types);
            output.sendRowDescription(description, FormatCodes.TEXT);
        } else if (what != 'P') {
            throw MessageReader.violation("invalid DESCRIBE message subtype " + (int) what);
        } else {
            Portal portal = findPortal(name, 0);
            if (in.peekType() == 'E' && !isCopy(portal)) {
                undescribed = portal;
            } else {
                describe(portal);
            }
        }
    }

    private static boolean isCopy(Portal portal) {
        return portal.prepared.parsed instanceof CopyStatement;
    }

    private void describe(Portal portal) {
        output.sendRowDescription(describe(portal.prepared), portal.formats);
    }

    /** The response cannot be withdrawn later, so the catalog is refreshed first. */
    private StatementDescription describe(PreparedStatement prepared) {
        if (prepared.statement == null) {
            return StatementDescription.NOTHING;
        }
        checkAllowedInTransaction(prepared);
        portalRunner.beginCancellableWork();
        if (session.compiler.resolve(prepared).type == StatementType.PLANNED) {
            session.catalog.refreshIgnoringErrors();
        }
        StatementDescription description = prepared.isAnalysisDeferred()
                ? session.preparedStatements.analyze(prepared)
                : session.compiler.describe(prepared);
        if (description.returnsRows()) {
            prepared.checkResultTypeUnchanged(description);
        }
        portalRunner.endCancellableWork();
        return description;
    }

    /** Portal, and an int32 row limit. */
    public void execute(MessageReader in) {
        PendingBind bind = pendingBind;
        pendingBind = null;
        Portal described = undescribed;
        undescribed = null;
        String name = in.string(getCharset());
        int limit = in.int32();
        Portal known = session.portals.find(name);
        if (known != null && (described == null || described == known)) {
            known.beginExecute(described == known ? Portal.DescribeMode.ALWAYS : Portal.DescribeMode.NEVER, limit);
            // The last of a batch joins the others, but a statement that is a whole transaction is faster alone.
            if ((in.peekType() == 'B' || !portalRunner.insertBatcher.isEmpty())
                    && portalRunner.addToInsertBatch(known)) {
                return;
            }
        }
        portalRunner.flushInsertBatch();
        Portal portal = findPortal(name, limit);
        if (described != null && described != portal) {
            describe(described);
        }
        portal.beginExecute(described == portal ? Portal.DescribeMode.ALWAYS : Portal.DescribeMode.NEVER, limit);
        if (portal.hasRun()) {
            checkAllowedInTransaction(portal.prepared);
            portal.resume();
        } else {
            try {
                portalRunner.start(portal, in.peekType() == 'S', false);
            } catch (ShoalException e) {
                if (bind != null) {
                    bind.attributeError(session, e);
                }
                throw e;
            }
        }
    }

    /** S or P, and a name. */
    public void close(MessageReader in) {
        char what = in.int8();
        String name = in.string(getCharset());
        switch (what) {
            case 'S' -> session.preparedStatements.remove(name);
            case 'P' -> session.portals.close(name);
            default -> throw MessageReader.violation("invalid CLOSE message subtype " + (int) what);
        }
        output.sendEmptyMessage('3');
    }

    /** A cursor is a portal too. It exists on the coordinator, so a FETCH represents it. */
    private Portal findPortal(String name, int limit) {
        Portal portal = session.portals.find(name);
        if (portal != null) {
            return portal;
        }
        if (!name.isEmpty() && !session.transaction.hasFailed()) {
            String fetch = "FETCH FORWARD " + (limit > 0 ? limit : "ALL") + " FROM " + Quote.identifier(name);
            if (session.describe(fetch, new int[0]).returnsRows()) {
                return new Portal(
                        new PreparedStatement(session.compiler.lex(fetch), new int[0], false),
                        List.of(),
                        FormatCodes.TEXT,
                        output);
            }
        }
        throw ShoalException.of(SqlState.INVALID_CURSOR_NAME, "portal \"" + name + "\" does not exist");
    }

    private void checkAllowedInTransaction(PreparedStatement prepared) {
        if (!TransactionCommands.isAllowedInFailedBlock(prepared.parsed)) {
            session.transaction.checkNotFailed();
        }
    }

    private Charset getCharset() {
        return session.settings.current().charset();
    }
}
