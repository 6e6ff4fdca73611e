package dev.shoal.router.planner.analyzer;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.function.FunctionProperties;
import dev.shoal.catalog.function.SettingNames;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.SortKey;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.FunctionCall;
import dev.shoal.sql.ast.query.Operation;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.ast.query.WindowSpecification;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Token;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Stream;

/** Binds calls. An aggregate or a window function is added to its block, and leaves a column reference in its place. */
final class CallAnalyzer {
    /** The type of each key word that reads the transaction's start time. */
    private static final Map<String, String> CLOCK_KEYWORDS = Map.of(
            "current_timestamp", "timestamptz",
            "localtimestamp", "timestamp",
            "current_date", "date",
            "current_time", "timetz",
            "localtime", "time");

    private static final Set<String> CLOCK_FUNCTIONS = Set.of("now", "transaction_timestamp", "statement_timestamp");

    private static final Set<String> RANDOM_FUNCTIONS =
            Set.of("random", "random_normal", "array_sample", "array_shuffle");

    private final QueryAnalyzer analyzer;
    private final ExpressionAnalyzer expressions;
    private final SourceText source;

    CallAnalyzer(QueryAnalyzer analyzer, ExpressionAnalyzer expressions) {
        this.analyzer = analyzer;
        this.expressions = expressions;
        this.source = analyzer.source;
    }

    Scalar analyzeCall(FunctionCall call, NameScope scope) {
        Optional<SqlTemplate.Clock> clock = findClock(call);
        if (clock.isPresent()) {
            source.put(call.span(), clock.get());
            return new Scalar.Slot(clock.get(), Scalar.Traits.NONE);
        }
        String name = call.getSimpleName();
        Scalar.Traits traits = getTraits(call);
        if (traits.coordinatorOnly() != null) {
            source.markUnshippable();
        }
        if (call.window() == null && call.syntax() == FunctionCall.Syntax.FUNCTION && mayBeAggregate(call)) {
            return analyzeAggregate(call, scope, traits);
        }
        Scalar.Compound function = analyzeFunction(call, scope, traits);
        if (call.window() != null) {
            return scope.findSelect(Set.of()).addWindowFunction(name, analyzeWindow(function, call.window(), scope));
        }
        boolean isAggregate = call.syntax() == FunctionCall.Syntax.SPECIAL_AGGREGATE
                || (call.syntax() == FunctionCall.Syntax.SPECIAL && name.equals("grouping"));
        return isAggregate ? scope.findSelect(Scalars.getColumns(function)).addAggregate(name, function) : function;
    }

    /** A function that the catalog snapshot does not know, such as a temporary one, may do anything. */
    Scalar.Traits getTraits(List<String> name) {
        FunctionProperties function =
                analyzer.metadata.findFunction(name.getLast()).orElse(null);
        String construct = name.getLast() + "()";
        if (function == null || name.getFirst().equals("pg_temp")) {
            return new Scalar.Traits(true, false, construct, true);
        }
        if (RANDOM_FUNCTIONS.contains(name.getLast())
                && analyzer.metadata
                        .getSetting("shoal.random_seeded")
                        .orElse("off")
                        .equals("on")) {
            return new Scalar.Traits(true, false, Scalar.Traits.SEEDED_RANDOM);
        }
        return new Scalar.Traits(
                function.volatility() == FunctionProperties.Volatility.VOLATILE,
                function.returnsSet(),
                function.safeOnWorker() ? null : construct,
                !function.builtIn());
    }

    Scalar.Traits getOperatorTraits(Operation operation) {
        List<String> symbols =
                switch (operation.kind()) {
                    case OPERATOR, ANY, ALL -> List.of(operation.operator());
                    case IN_LIST -> List.of("=", "<>");
                    case BETWEEN -> List.of("<", "<=", ">", ">=");
                    case LIKE -> List.of("~~", "~~*", "!~~", "!~~*", "~", "!~");
                    case IS -> operation.children().size() == 2 ? List.of("=") : List.<String>of();
                    case AND, OR, NOT, COLLATE, OVERLAPS, AT_TIME_ZONE -> List.of();
                };
        Scalar.Traits traits = Scalar.Traits.NONE;
        for (String symbol : symbols) {
            // The catalog lists only the operators that users have defined.
            FunctionProperties operator = Character.isLetter(symbol.charAt(0))
                    ? null
                    : analyzer.metadata.findFunction(symbol).orElse(null);
            if (operator != null && traits.coordinatorOnly() == null) {
                traits = new Scalar.Traits(false, false, operator.safeOnWorker() ? null : "operator " + symbol, true);
            }
        }
        return traits;
    }

    private Scalar.Traits getTraits(FunctionCall call) {
        String name = call.getSimpleName();
        if (call.syntax() != FunctionCall.Syntax.FUNCTION) {
            return call.syntax() == FunctionCall.Syntax.VALUE_KEYWORD
                            && analyzer.metadata.findFunction(name).isPresent()
                    ? getTraits(call.name())
                    : Scalar.Traits.NONE;
        } else if (name.equals("current_setting") && !readsWorkerSetting(call)) {
            return Scalar.Traits.onCoordinator("current_setting()");
        } else if (mayHideClockFunction(call)) {
            return Scalar.Traits.onCoordinator(name + "()");
        }
        return getTraits(call.name());
    }

    /** A user's function hides a built-in one only if search_path names pg_catalog, which otherwise comes first. */
    private boolean mayHideClockFunction(FunctionCall call) {
        return call.name().size() == 1
                && CLOCK_FUNCTIONS.contains(call.getSimpleName())
                && analyzer.metadata
                        .findFunction(call.getSimpleName())
                        .filter(function -> !function.builtIn())
                        .isPresent()
                && analyzer.metadata
                        .getSetting("search_path")
                        .orElse("")
                        .toLowerCase(Locale.ROOT)
                        .contains("pg_catalog");
    }

    /** A worker has its own configuration, and the router changes some of that for its tasks. */
    private static boolean readsWorkerSetting(FunctionCall call) {
        Expression name =
                call.arguments().isEmpty() ? call : call.arguments().getFirst().unwrap();
        name = name instanceof Expression.Cast cast && cast.type().name().equals(List.of("text"))
                ? cast.operand().unwrap()
                : name;
        return name instanceof Expression.Literal literal
                && literal.token().kind() == Token.Kind.STRING
                && SettingNames.isReadableOnWorker(literal.token().value().toLowerCase(Locale.ROOT));
    }

    private Optional<SqlTemplate.Clock> findClock(FunctionCall call) {
        String name = call.getSimpleName();
        if (call.syntax() == FunctionCall.Syntax.VALUE_KEYWORD && CLOCK_KEYWORDS.containsKey(name)) {
            String precision =
                    source.normalize(new Span(call.nameSpan().end(), call.span().end()));
            return Optional.of(new SqlTemplate.Clock(name + precision, false, CLOCK_KEYWORDS.get(name) + precision));
        }
        boolean isBuiltIn = call.name().size() == 1
                ? !mayHideClockFunction(call)
                : call.name().getFirst().equals("pg_catalog");
        return isBuiltIn && CLOCK_FUNCTIONS.contains(name) && call.children().isEmpty()
                ? Optional.of(
                        new SqlTemplate.Clock("pg_catalog." + name + "()", name.startsWith("statement"), "timestamptz"))
                : Optional.empty();
    }

    /** Binds a call up to any OVER. */
    private Scalar.Compound analyzeFunction(FunctionCall call, NameScope scope, Scalar.Traits traits) {
        Span span = call.span();
        if (call.window() != null) {
            List<Token> tokens =
                    source.getTokens(new Span(span.start(), call.window().span().start()));
            span = new Span(span.start(), tokens.getLast().start());
        }
        String name = call.getSimpleName();
        List<SyntaxNode> children = SyntaxNode.collectChildren(
                call.arguments(),
                call.order().stream().map(Query.SortItem::expression).toList(),
                call.filter());
        Scalar.Compound function = expressions.createCompound(Scalar.Form.CALL, name, span, children, scope, traits);
        if (name.equals("pg_typeof")) {
            return function.mapOperands(CallAnalyzer::restoreDomain);
        }
        return name.equals("xmlforest") || name.equals("xmlattributes") ? addXmlNames(function, call) : function;
    }

    /** In an intermediate result a domain has its base type, which pg_typeof would show. */
    private static Scalar restoreDomain(Scalar argument) {
        Column column = argument instanceof Scalar.ColumnRef reference
                ? reference.column().getDeclaration().orElse(null)
                : null;
        return column == null || column.typeOid() == column.baseTypeOid()
                ? argument
                : Scalars.concat("(NULL::" + column.type() + "[])[1]");
    }

    /** An element takes its name from its column, which generated SQL may rename. */
    private static Scalar.Compound addXmlNames(Scalar.Compound function, FunctionCall call) {
        List<String> text = new ArrayList<>(function.text());
        for (int i = 0; i < call.arguments().size(); i++) {
            if (call.arguments().get(i).unwrap() instanceof Expression.ColumnName column) {
                text.set(i + 1, " AS " + Quote.identifier(column.names().getLast()) + text.get(i + 1));
            }
        }
        return new Scalar.Compound(function.form(), function.name(), text, function.operands(), function.traits());
    }

    private boolean mayBeAggregate(FunctionCall call) {
        FunctionProperties function =
                analyzer.metadata.findFunction(call.getSimpleName()).orElse(null);
        return function == null || call.name().getFirst().equals("pg_temp")
                ? analyzer.metadata.getOverloads(call.name()).stream().anyMatch(Metadata.Overload::aggregate)
                : function.aggregate();
    }

    private Scalar analyzeAggregate(FunctionCall call, NameScope scope, Scalar.Traits traits) {
        Scalar.AggregateCall aggregate = new Scalar.AggregateCall(
                call.name(),
                call.distinct(),
                call.arguments().stream()
                        .map(argument -> expressions.analyze(argument, scope))
                        .toList(),
                analyzeOrder(call.order(), scope),
                call.withinGroup(),
                call.filter() == null ? null : expressions.analyze(call.filter(), scope),
                call.distinct() && call.getSimpleName().equals("count")
                        ? spellFields(call.arguments().getFirst()).toList()
                        : List.of(),
                new Scalar.Traits(false, false, traits.coordinatorOnly()));
        if (isAggregate(call, aggregate, scope)) {
            return scope.findSelect(Scalars.getColumns(aggregate)).addAggregate(call.getSimpleName(), aggregate);
        }
        List<String> text = source.getSegments(
                call.span(), call.arguments().stream().map(Expression::span).toList());
        return new Scalar.Compound(Scalar.Form.CALL, call.getSimpleName(), text, aggregate.arguments(), traits);
    }

    /** Where a name is both, as ST_Union is, the server decides: only a plain function is valid in WHERE. */
    private boolean isAggregate(FunctionCall call, Scalar.AggregateCall bound, NameScope scope) {
        if (call.distinct()
                || call.filter() != null
                || !call.order().isEmpty()
                || analyzer.metadata
                        .findFunction(call.getSimpleName())
                        .filter(FunctionProperties::builtIn)
                        .isPresent()
                || analyzer.metadata.getOverloads(call.name()).stream().allMatch(Metadata.Overload::aggregate)) {
            return true;
        }
        // An argument that is itself an aggregate or a window function cannot be that of an aggregate.
        return !scope.hasResultOf(Scalars.getColumns(bound))
                && !(call.arguments().isEmpty()
                        ? source.getTokens(call.span()).stream().noneMatch(token -> token.is("*"))
                        : analyzer.types.isValidInWhere(bound));
    }

    private List<SortKey> analyzeOrder(List<Query.SortItem> items, NameScope scope) {
        return items.stream()
                .map(item -> new SortKey(expressions.analyze(item.expression(), scope), expressions.getDirection(item)))
                .toList();
    }

    /** A window inherits from its base each clause that it lacks. */
    private Scalar analyzeWindow(Scalar.Compound function, WindowSpecification window, NameScope scope) {
        List<Expression> partition = window.partition();
        List<Query.SortItem> order = window.order();
        WindowSpecification.Frame frame = window.frame();
        String base = window.base();
        while (base != null) {
            WindowSpecification named = scope.findSelect(Set.of()).getNamedWindow(base);
            partition = partition.isEmpty() ? named.partition() : partition;
            order = order.isEmpty() ? named.order() : order;
            frame = frame == null ? named.frame() : frame;
            base = named.base();
        }
        return new Scalar.WindowCall(
                function,
                partition.stream().map(key -> expressions.analyze(key, scope)).toList(),
                analyzeOrder(order, scope),
                frame == null ? null : expressions.analyzeSyntax(frame.span(), frame.children(), scope));
    }

    /** Stored triggers are named after this spelling, so it must never change: one space between tokens, and bare columns. */
    private Stream<String> spellFields(Expression counted) {
        Expression field = counted.unwrap();
        if (field instanceof Expression.RowConstructor row) {
            return row.children().stream().flatMap(this::spellFields);
        }
        Map<Integer, Expression.ColumnName> columns = new HashMap<>();
        field.findAll(Expression.ColumnName.class)
                .forEach(column -> columns.put(column.span().start(), column));
        StringJoiner text = new StringJoiner(" ");
        int position = 0;
        for (Token token : source.getTokens(field.span())) {
            Expression.ColumnName column = columns.get(token.start());
            if (column != null) {
                text.add(Quote.identifier(column.names().getLast()));
                position = column.span().end();
            } else if (token.start() >= position) {
                text.add(
                        switch (token.kind()) {
                            case WORD -> token.value();
                            case STRING -> Quote.literal(token.value());
                            default -> source.getText(Span.of(token));
                        });
            }
        }
        return Stream.of(text.toString());
    }
}
