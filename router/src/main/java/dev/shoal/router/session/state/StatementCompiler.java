package dev.shoal.router.session.state;

import dev.shoal.router.backend.Settings;
import dev.shoal.router.executor.handler.StatementHandler;
import dev.shoal.router.plan.Plan;
import dev.shoal.router.planner.Planner;
import dev.shoal.router.protocol.Encodings;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.session.settings.SessionTimeout;
import dev.shoal.router.statement.AdminNameQualifier;
import dev.shoal.router.statement.AutoParameterizer;
import dev.shoal.router.statement.CatalogVersion;
import dev.shoal.router.statement.CompiledStatement;
import dev.shoal.router.statement.KeyQuery;
import dev.shoal.router.statement.KeyQueryCatalog;
import dev.shoal.router.statement.KeyQueryParser;
import dev.shoal.router.statement.PlanCache;
import dev.shoal.router.statement.SettingCall;
import dev.shoal.router.statement.StatementProperties;
import dev.shoal.router.statement.StatementSummary;
import dev.shoal.router.statement.StatementType;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.ast.statement.CursorStatement;
import dev.shoal.sql.ast.statement.ParsedStatement;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.StatementSplitter;
import dev.shoal.sql.lexer.TextSplicer;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.lexer.Tokenizer;
import dev.shoal.sql.parser.statement.StatementParser;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Classifies, describes and plans a session's statements, through the plan cache. */
public final class StatementCompiler {
    private final SessionState session;

    StatementCompiler(SessionState session) {
        this.session = session;
    }

    /** Returns the last compilation of {@code prepared}, or null if the catalog or the settings have changed since. */
    public @Nullable CompiledStatement findCurrent(PreparedStatement prepared) {
        return prepared.planCache == session.catalog.getPlanCache()
                        && session.settings.current().semantics().equals(prepared.compiledSettings)
                ? prepared.compiled
                : null;
    }

    public CompiledStatement resolve(PreparedStatement prepared) {
        CompiledStatement compiled = findCurrent(prepared);
        if (compiled != null) {
            return compiled;
        }
        PlanCache cache = session.catalog.getPlanCache();
        Statement statement = Objects.requireNonNull(prepared.statement);
        ParsedStatement parsed = Objects.requireNonNull(prepared.parsed);
        prepared.constants = null;
        compiled = parsed instanceof ParsedStatement.QueryStatement ? findCached(prepared, statement, cache) : null;
        if (compiled != null) {
            session.transaction.beginQuery();
        } else {
            compiled = compile(prepared, statement, parsed, cache);
        }
        prepared.compiled = compiled;
        prepared.planCache = cache;
        prepared.compiledSettings = session.settings.current().semantics();
        return compiled;
    }

    /** The path of a recurring query, which is neither parsed nor classified. */
    private @Nullable CompiledStatement findCached(PreparedStatement prepared, Statement statement, PlanCache cache) {
        AutoParameterizer parameterizer =
                isParameterizable(prepared, statement) ? cache.findParameterizer(statement) : null;
        AutoParameterizer.Result result = parameterizer == null
                ? null
                : parameterizer.apply(statement, session.settings.current().charset());
        if (result == null) {
            return cache.findStatement(createKey(statement.text(), prepared.types));
        }
        CompiledStatement compiled = cache.findStatement(createKey(result.sql, result.getDeclaredTypes()));
        if (compiled == null
                || result.hasTimeKeyword(
                        Objects.requireNonNull(compiled.description).parameterTypes())) {
            return null;
        }
        prepared.constants = result.values;
        return compiled;
    }

    private static boolean isParameterizable(PreparedStatement prepared, Statement statement) {
        return prepared.types.length == 0
                && prepared.parsed instanceof ParsedStatement.QueryStatement
                && AutoParameterizer.isApplicable(statement);
    }

    private CompiledStatement compile(
            PreparedStatement prepared, Statement original, ParsedStatement originalParsed, PlanCache cache) {
        CatalogVersion version = session.catalog.getVersion();
        String qualified = AdminNameQualifier.qualify(original, originalParsed, version.snapshot());
        Statement statement = qualified == null ? original : lex(qualified);
        ParsedStatement parsed = qualified == null ? originalParsed : StatementParser.parseStatement(statement);
        KeyQuery keyQuery = KeyQueryParser.parse(statement);
        StatementSummary summary = keyQuery == null ? StatementSummary.of(statement, parsed) : keyQuery.summarize();
        StatementType type = StatementType.of(parsed, summary, version.snapshot());
        StatementProperties properties = StatementProperties.of(statement, parsed, summary, type, version);
        if (type != StatementType.PLANNED) {
            return new CompiledStatement(
                    statement, parsed, type, properties, null, findHandler(statement, type, prepared.types));
        }
        session.transaction.beginQuery();
        if (parsed instanceof CursorStatement.Declare declare && declare.scroll() == null) {
            // Without SCROLL a cursor moves backward if its plan can: a table scan can, and one that locks rows cannot.
            // The coordinator's plan over intermediate results is another one.
            statement = lex(new TextSplicer(statement.text())
                    .replace(declare.cursorKeyword(), summary.locksRows() ? "NO SCROLL CURSOR" : "SCROLL CURSOR")
                    .render());
        }
        if (parsed instanceof ParsedStatement.QueryStatement
                && properties.has(StatementProperties.Trait.SHOWS_TIMEOUTS)) {
            statement = lex(redirectTimeoutReads(statement, summary));
        }
        boolean parameterizationFailed = false;
        if (isParameterizable(prepared, statement)) {
            try {
                CompiledStatement parameterized =
                        compileParameterized(prepared, statement, keyQuery, properties, cache);
                if (parameterized != null) {
                    return parameterized;
                }
            } catch (ShoalException e) {
                // The original text raises the error that the client must see, or has none.
                session.participants.cancellation().check();
                parameterizationFailed = true;
            }
        }
        CompiledStatement compiled = findOrDescribe(statement, prepared.types, properties, cache);
        if (parameterizationFailed) {
            cache.addParameterizer(statement, AutoParameterizer.NONE);
        }
        return compiled;
    }

    /** Makes {@code current_setting} read the client's value of a {@link SessionTimeout}, since every server has 0. */
    private static String redirectTimeoutReads(Statement statement, StatementSummary summary) {
        TextSplicer splicer = new TextSplicer(statement.text());
        for (SettingCall call : summary.settingCalls()) {
            Token name = call.nameArgument();
            if (!call.writes() && name != null) {
                SessionTimeout.findByName(Settings.normalize(name.value()))
                        .ifPresent(timeout -> splicer.replace(Span.of(name), Quote.literal(timeout.storageName)));
            }
        }
        return splicer.render();
    }

    /** Returns null if no literal of {@code statement} can be replaced. */
    private @Nullable CompiledStatement compileParameterized(
            PreparedStatement prepared,
            Statement statement,
            @Nullable KeyQuery keyQuery,
            StatementProperties properties,
            PlanCache cache) {
        AutoParameterizer parameterizer = Objects.requireNonNullElseGet(
                cache.findParameterizer(statement),
                () -> keyQuery == null ? AutoParameterizer.analyze(statement) : AutoParameterizer.of(keyQuery));
        while (true) {
            cache.addParameterizer(statement, parameterizer);
            AutoParameterizer.Result result =
                    parameterizer.apply(statement, session.settings.current().charset());
            if (result == null) {
                return null;
            }
            CompiledStatement compiled = findOrDescribe(lex(result.sql), result.getDeclaredTypes(), properties, cache);
            List<Integer> resolvedTypes =
                    Objects.requireNonNull(compiled.description).parameterTypes();
            AutoParameterizer restricted = parameterizer.restrictByTypes(result, resolvedTypes);
            if (restricted == parameterizer) {
                if (result.hasTimeKeyword(resolvedTypes)) {
                    return null;
                }
                prepared.constants = result.values;
                return compiled;
            }
            parameterizer = restricted;
        }
    }

    private CompiledStatement findOrDescribe(
            Statement statement, int[] parameterTypes, StatementProperties properties, PlanCache cache) {
        PlanCache.Key key = createKey(statement.text(), parameterTypes);
        CompiledStatement compiled = cache.findStatement(key);
        if (compiled == null) {
            compiled = new CompiledStatement(
                    statement,
                    StatementParser.parseStatement(statement),
                    StatementType.PLANNED,
                    properties,
                    key,
                    findHandler(statement, StatementType.PLANNED, parameterTypes));
            KeyQueryCatalog.Analysis known =
                    compiled.handler == null ? cache.getKeyQueries().findAnalysis(statement, key) : null;
            if (known == null) {
                compiled.description = session.describe(statement.text(), parameterTypes);
            } else {
                compiled.description = known.description();
                compiled.setPlan(known.plan());
                cache.addStatement(key, compiled);
            }
        }
        return compiled;
    }

    private @Nullable StatementHandler findHandler(Statement statement, StatementType type, int[] parameterTypes) {
        return switch (type) {
            case TRANSACTION, SETTING, SESSION, EXECUTE, COPY, MALFORMED -> null;
            case COORDINATOR_COMMAND, COORDINATOR_QUERY, PLANNED, EXPLAIN, SCHEMA ->
                StatementMatchers.findHandler(statement, parameterTypes, new SessionPlanContext(session));
        };
    }

    PlanCache.Key createKey(String sql, int[] types) {
        return new PlanCache.Key(session.user, session.settings.current().semantics(), sql, types);
    }

    /** Returns the description as the client must see it: without the parameters that replace literals. */
    public StatementDescription describe(PreparedStatement prepared) {
        CompiledStatement compiled = resolve(prepared);
        StatementDescription description =
                switch (compiled.type) {
                    case TRANSACTION, SETTING, SESSION, COPY -> StatementDescription.NOTHING;
                    case MALFORMED -> throw rejectMalformed(compiled.statement);
                    case EXECUTE -> {
                        StatementDescription inner = describe(
                                session.preparedStatements.expand(compiled).prepared());
                        yield inner.withoutParameters();
                    }
                    case PLANNED -> Objects.requireNonNull(compiled.description);
                    case COORDINATOR_COMMAND -> {
                        if (compiled.parsed instanceof CursorStatement.Fetch fetch && !fetch.move()) {
                            Portal portal = session.portals.find(fetch.name());
                            if (portal != null && portal.prepared != prepared) {
                                yield describe(portal.prepared).withoutParameters();
                            }
                        }
                        yield session.describe(compiled.statement.text(), prepared.types);
                    }
                    case SCHEMA, COORDINATOR_QUERY, EXPLAIN -> {
                        if (compiled.type == StatementType.SCHEMA
                                && !mayReturnRows(compiled.parsed)
                                && prepared.types.length == 0) {
                            yield StatementDescription.NOTHING;
                        }
                        session.transaction.beginQuery();
                        yield session.describe(compiled.statement.text(), prepared.types);
                    }
                };
        return prepared.constants == null ? description : description.withoutParameters();
    }

    /** Throws the coordinator's syntax error for {@code statement}, or returns a refusal if it has none. */
    public ShoalException rejectMalformed(Statement statement) {
        session.describe(statement.text(), new int[0]);
        String keyword = statement.text(0, 1).toUpperCase(Locale.ROOT);
        return ShoalException.refuse(
                "this form of " + keyword + " is not supported",
                "Use a form of " + keyword + " that PostgreSQL 15 to 18 document.");
    }

    /** Reports at Parse, as PostgreSQL does, the syntax errors of a statement that needs no description. */
    void checkGrammar(PreparedStatement prepared) {
        CompiledStatement compiled = resolve(prepared);
        if (compiled.type == StatementType.SCHEMA && !mayReturnRows(compiled.parsed)) {
            session.describe(compiled.statement.text(), prepared.types);
        }
    }

    private static boolean mayReturnRows(ParsedStatement parsed) {
        return parsed instanceof ParsedStatement.QueryStatement
                || parsed instanceof ParsedStatement.Call
                || parsed instanceof ParsedStatement.Explain;
    }

    public Plan plan(PreparedStatement prepared, CompiledStatement compiled) {
        Plan plan = compiled.getValidPlan();
        if (plan == null) {
            int[] types = Objects.requireNonNull(compiled.description).parameterOids();
            plan = Planner.plan(compiled.statement, types, new SessionPlanContext(session));
            if (plan.reuse() == Plan.Reuse.NEVER) {
                prepared.compiled = null;
            } else if (compiled.setPlan(plan)) {
                PlanCache cache = Objects.requireNonNull(prepared.planCache);
                PlanCache.Key key = Objects.requireNonNull(compiled.key);
                cache.addStatement(key, compiled);
                cache.getKeyQueries().addFragments(compiled.statement, key, compiled.description, plan);
            }
        }
        return plan;
    }

    /** Splits a client's text into statements. */
    public List<Statement> split(String sql) {
        return StatementSplitter.split(normalizeEscapes(sql), session.settings.standardConformingStrings());
    }

    public Statement lex(String sql) {
        return StatementSplitter.single(normalizeEscapes(sql), session.settings.standardConformingStrings());
    }

    /** Rewrites the escapes in string literals whose meaning depends on the server's encoding or version. */
    private String normalizeEscapes(String sql) {
        if (sql.indexOf('\\') < 0) {
            return sql;
        }
        boolean standardConformingStrings = session.settings.standardConformingStrings();
        String serverEncoding = session.catalog.getCommittedVersion().snapshot().serverEncoding();
        String normalized = serverEncoding.equals("UTF8") || serverEncoding.equals("SQL_ASCII")
                ? sql
                : Tokenizer.replaceByteEscapes(sql, standardConformingStrings, Encodings.charset(serverEncoding));
        return session.serverRelease.major() >= 17 && normalized.contains("\\v")
                ? Tokenizer.replaceVerticalTabEscapes(normalized, standardConformingStrings)
                : normalized;
    }
}
