package dev.shoal.router.session.protocol;

import dev.shoal.router.backend.Backend;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.session.state.Portal;
import dev.shoal.router.session.state.PreparedStatement;
import dev.shoal.router.session.state.SessionState;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.statement.TransactionStatement;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.parser.statement.StatementParser;
import java.util.List;

/** One Query message: its statements run in order, as one transaction unless they say otherwise. */
public final class SimpleQueryHandler {
    private static final int[] NO_TYPES = {};

    /** The server parses the whole text before it runs the first statement, whose failure stops the rest. */
    private static final String PARSE_ONLY = "BEGIN EXECUTE %s; EXCEPTION WHEN division_by_zero THEN END";

    private static final String FAILING_STATEMENT = "SELECT 1 / 0;";

    private final SessionState session;
    private final boolean beganIdle;
    private final PortalRunner portalRunner;
    private final String sql;
    private List<Statement> statements = List.of();
    private int next;

    public SimpleQueryHandler(SessionState session, PortalRunner portalRunner, String sql) {
        this.session = session;
        this.portalRunner = portalRunner;
        this.sql = sql;
        this.beganIdle = session.transaction.getStatus() == 'I';
    }

    /** Executes statements until a COPY waits for data, and returns whether all have run. */
    public boolean executeRemaining() {
        if (next == 0) {
            statements = session.compiler.split(sql);
            if (statements.isEmpty()) {
                session.output.sendCommandComplete("");
            } else if (statements.size() > 1 && commitsBeforeLastStatement()) {
                checkGrammar();
            }
        }
        while (next < statements.size() && !portalRunner.isCopying()) {
            PreparedStatement prepared = new PreparedStatement(statements.get(next++), NO_TYPES, false);
            Portal portal = new Portal(prepared, List.of(), FormatCodes.TEXT, session.output);
            portal.beginExecute(Portal.DescribeMode.IF_ROWS, 0);
            portalRunner.start(portal, next == statements.size(), statements.size() > 1);
        }
        return !portalRunner.isCopying();
    }

    private boolean commitsBeforeLastStatement() {
        return statements.subList(0, statements.size() - 1).stream()
                .anyMatch(
                        statement -> StatementParser.parseStatement(statement) instanceof TransactionStatement.Commit);
    }

    /** PostgreSQL runs nothing of a message with a syntax error. Elsewhere the rollback gives the same outcome. */
    private void checkGrammar() {
        if (session.transaction.hasFailed()) {
            return;
        }
        String block = "DO " + Quote.literal(PARSE_ONLY.formatted(Quote.literal(FAILING_STATEMENT + sql)));
        try {
            Backend coordinator = session.getCoordinator();
            coordinator.execute(block);
        } catch (ShoalException e) {
            String inner = e.field('p');
            throw e.with('p', null)
                    .with('q', null)
                    .with(ShoalException.WHERE, null)
                    .with(
                            ShoalException.POSITION,
                            inner == null
                                    ? null
                                    : Integer.toString(Integer.parseInt(inner) - FAILING_STATEMENT.length()));
        }
    }

    /** A BEGIN in a message with a syntax error has never run. */
    public void handleError(ShoalException error) {
        if (beganIdle
                && error.is(SqlState.SYNTAX_ERROR)
                && error.field(ShoalException.WHERE) == null
                && error.isRaisedBy("scanner_yyerror")) {
            session.transaction.rollback();
        }
    }

    /** Makes an error's position relative to the start of the message. */
    public ShoalException adjustPosition(ShoalException error) {
        return next == 0 ? error : adjustPosition(error, sql, statements.get(next - 1));
    }

    static ShoalException adjustPosition(ShoalException error, String sql, Statement statement) {
        String position = error.field(ShoalException.POSITION);
        return position == null
                ? error
                : error.with(
                        ShoalException.POSITION,
                        Integer.toString(Integer.parseInt(position) + sql.codePointCount(0, statement.offset())));
    }
}
