package dev.shoal.router.session.state;

import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.statement.CompiledStatement;
import dev.shoal.router.statement.StatementSummary;
import dev.shoal.router.statement.StatementType;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.dml.WriteStatement;
import dev.shoal.sql.ast.statement.ParsedStatement;
import dev.shoal.sql.ast.statement.PreparedStatementCommand;
import dev.shoal.sql.lexer.TextSplicer;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** A session's prepared statements, which Parse and PREPARE share, and the SQL commands for them. */
public final class PreparedStatementRegistry {
    private final SessionState session;
    private final Map<String, Entry> statements = new HashMap<>();

    /** @param fromSql whether PREPARE created it, rather than a Parse message */
    public record Entry(
            String name,
            PreparedStatement prepared,
            StatementDescription description,
            String sourceText,
            boolean fromSql,
            Instant prepareTime) {}

    /** The statement that an EXECUTE runs, and the text of its arguments. */
    public record Expansion(String name, PreparedStatement prepared, List<String> arguments) {}

    PreparedStatementRegistry(SessionState session) {
        this.session = session;
    }

    public PreparedStatement get(String name) {
        Entry entry = statements.get(name);
        if (entry == null) {
            throw ShoalException.of(
                    SqlState.INVALID_SQL_STATEMENT_NAME,
                    (name.isEmpty() ? "unnamed prepared statement" : "prepared statement \"" + name + "\"")
                            + " does not exist");
        }
        return entry.prepared;
    }

    public List<Entry> getNamedEntries() {
        return statements.values().stream()
                .filter(entry -> !entry.name.isEmpty())
                .toList();
    }

    /** Analyzes a statement, unless that is deferred, and registers it. */
    public void add(String name, PreparedStatement prepared, String sourceText, boolean fromSql) {
        if (name.isEmpty()) {
            remove(name);
        } else if (statements.containsKey(name)) {
            throw ShoalException.of(
                    SqlState.DUPLICATE_PSTATEMENT, "prepared statement \"" + name + "\" already exists");
        }
        StatementDescription description = StatementDescription.NOTHING;
        if (prepared.statement != null && !prepared.isAnalysisDeferred()) {
            description = analyze(prepared);
        }
        if (prepared.named) {
            session.quota.reserve(SessionMemoryQuota.estimateBytes(prepared));
        }
        statements.put(name, new Entry(name, prepared, description, sourceText, fromSql, Instant.now()));
    }

    /** Has the coordinator analyze {@code prepared}, which reports its errors and resolves its parameter types. */
    public StatementDescription analyze(PreparedStatement prepared) {
        session.compiler.checkGrammar(prepared);
        StatementDescription description = session.compiler.describe(prepared);
        if (description.parameterTypes().size() >= prepared.types.length) {
            prepared.types = description.parameterOids();
        }
        prepared.analysisDeferred = false;
        return description;
    }

    public void remove(String name) {
        Entry removed = statements.remove(name);
        if (removed != null && removed.prepared.named) {
            session.quota.release(SessionMemoryQuota.estimateBytes(removed.prepared));
        }
    }

    public void clear() {
        List.copyOf(statements.keySet()).stream()
                .filter(name -> !name.isEmpty())
                .forEach(this::remove);
    }

    private static boolean isSelect(PreparedStatement prepared) {
        return prepared.statement != null
                && prepared.parsed instanceof ParsedStatement.QueryStatement
                && !StatementSummary.of(prepared.statement, prepared.parsed).createsTable()
                && !(StatementSummary.parseQuery(prepared.statement) instanceof WriteStatement);
    }

    /** Resolves the EXECUTE in {@code compiled}, which is of type {@link StatementType#EXECUTE}. */
    public Expansion expand(CompiledStatement compiled) {
        PreparedStatementCommand.Execute execute =
                StatementType.findExecute(compiled.parsed).orElseThrow();
        PreparedStatement target = get(execute.name());
        if (!(compiled.parsed instanceof PreparedStatementCommand.Execute)) {
            ParsedStatement body =
                    compiled.parsed instanceof ParsedStatement.Explain explain ? explain.body() : compiled.parsed;
            if (body instanceof ParsedStatement.CreateTableAs && !isSelect(target)) {
                throw ShoalException.of(SqlState.WRONG_OBJECT_TYPE, "prepared statement is not a SELECT");
            }
            String query = Objects.requireNonNull(target.statement).text();
            String sql = new TextSplicer(compiled.statement.text())
                    .replace(execute.span(), query + "\n")
                    .render();
            target = new PreparedStatement(session.compiler.lex(sql), target.types, false);
        }
        return new Expansion(
                execute.name(),
                target,
                execute.arguments().stream().map(compiled.statement::text).toList());
    }
}
