package dev.shoal.router.planner.analyzer;

import dev.shoal.catalog.Column;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.FunctionCall;
import dev.shoal.sql.ast.query.Operation;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.ast.query.Select;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.lexer.Span;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Binds expressions, and decides for each node whether a worker may evaluate it. */
final class ExpressionAnalyzer {
    private final QueryAnalyzer analyzer;
    private final SourceText source;
    private final ColumnResolver columns;
    private final LiteralAnalyzer literals;
    private final CallAnalyzer calls;
    private final OutputNames outputNames;

    ExpressionAnalyzer(QueryAnalyzer analyzer) {
        this.analyzer = analyzer;
        this.source = analyzer.source;
        this.columns = new ColumnResolver(analyzer);
        this.literals = new LiteralAnalyzer(analyzer);
        this.calls = new CallAnalyzer(analyzer, this);
        this.outputNames = new OutputNames(source);
    }

    Scalar analyze(Expression expression, NameScope scope) {
        Scalar bound = bind(expression.unwrap(), scope);
        if (bound.traits().coordinatorOnly() != null) {
            source.markUnshippable();
        }
        return bound;
    }

    /** Analyzes a value that is compared with, or assigned to, a column of a known type. */
    Scalar analyzeFor(Expression expression, NameScope scope, Column column) {
        return expression.unwrap() instanceof Expression.Literal literal
                        && LiteralAnalyzer.mayReadClock(literal.token())
                ? literals.analyzeClockString(literal, column).orElseGet(() -> analyze(expression, scope))
                : analyze(expression, scope);
    }

    List<Scalar> analyzeList(List<Expression> values, NameScope scope) {
        List<Scalar> bound = new ArrayList<>(values.size());
        for (Expression value : values) {
            if (value.isStar()) {
                bound.addAll(NamedValue.getValues(expandStar(value.unwrap(), scope)));
            } else {
                bound.add(analyze(value, scope));
            }
        }
        return bound;
    }

    List<NamedValue> analyzeTarget(Select.Target target, NameScope scope) {
        if (target.expression().isStar()) {
            return expandStar(target.expression().unwrap(), scope);
        }
        Scalar value = analyze(target.expression(), scope);
        if (target.alias() != null) {
            return List.of(new NamedValue(target.alias(), value));
        }
        String name = getDefaultName(target.expression());
        if (Scalars.contains(
                value, node -> node instanceof Scalar.Slot slot && slot.part() instanceof SqlTemplate.Clock)) {
            // The column would lose its name when the call gives way to a parameter.
            source.put(target.span().after(), " AS " + Quote.identifier(name));
        }
        return List.of(new NamedValue(name, value));
    }

    /** Analyzes a clause that is not an expression itself. */
    Scalar.Compound analyzeSyntax(Span span, List<Expression> children, NameScope scope) {
        return createCompound(Scalar.Form.SYNTAX, "", span, children, scope, Scalar.Traits.NONE);
    }

    /** See {@link ColumnResolver#addShellTableOid}. */
    Operator addShellTableOid(Scan scan) {
        return columns.addShellTableOid(scan);
    }

    String getDefaultName(Expression expression) {
        return outputNames.getDefaultName(expression);
    }

    Scalar.Traits getFunctionTraits(List<String> name) {
        Scalar.Traits traits = calls.getTraits(name);
        if (traits.coordinatorOnly() != null) {
            source.markUnshippable();
        }
        return traits;
    }

    /** Returns what follows the expression of an item of ORDER BY. */
    String getDirection(Query.SortItem item) {
        String direction = source.normalize(
                new Span(item.expression().span().end(), item.span().end()));
        return direction.isEmpty() || direction.equals("asc") ? "" : " " + direction;
    }

    Scalar.Compound createCompound(
            Scalar.Form form,
            String name,
            Span span,
            List<? extends SyntaxNode> children,
            NameScope scope,
            Scalar.Traits traits) {
        List<Scalar> operands = new ArrayList<>(children.size());
        children.forEach(child -> operands.add(analyze((Expression) child, scope)));
        return new Scalar.Compound(form, name, getSegments(span, children), operands, traits);
    }

    private List<String> getSegments(Span span, List<? extends SyntaxNode> children) {
        return source.getSegments(span, children.stream().map(SyntaxNode::span).toList());
    }

    private Scalar bind(Expression expression, NameScope scope) {
        return switch (expression) {
            case Expression.ColumnName column -> columns.resolve(column.names(), scope);
            case Expression.Star star ->
                columns.findItem(star.qualifier(), scope).wholeRow();
            case Expression.Literal literal -> literals.analyzeLiteral(literal);
            case Expression.TypedLiteral literal -> literals.analyzeTypedLiteral(literal);
            case Expression.Parameter parameter -> literals.analyzeParameter(parameter);
            case Expression.Cast cast -> literals.analyzeCast(cast, operand -> analyze(operand, scope));
            case Expression.Parenthesized parenthesized -> analyze(parenthesized.operand(), scope);
            case Expression.Subquery subquery -> analyzeSubquery(subquery, scope);
            case FunctionCall call -> calls.analyzeCall(call, scope);
            case Operation operation -> analyzeOperation(operation, scope);
            case Expression.RowConstructor row ->
                Scalars.create(Scalar.Form.ROW, "", "ROW(", analyzeList(row.children(), scope), ")");
            case Expression.Case branches ->
                createCompound(Scalar.Form.CASE, "", branches.span(), branches.children(), scope, Scalar.Traits.NONE);
            case Expression.Subscript subscript -> analyzeSubscript(subscript, scope);
            case Expression.FieldSelection selection ->
                selection.field() == null
                        ? analyze(selection.operand(), scope)
                        : selectField(analyze(selection.operand(), scope), selection.field());
            case Expression.ArrayConstructor array -> analyzeSyntax(array.span(), array.children(), scope);
            case Expression.NamedArgument argument -> analyzeSyntax(argument.span(), argument.children(), scope);
            case Expression.Default keyword -> analyzeSyntax(keyword.span(), List.of(), scope);
        };
    }

    private Scalar analyzeSubquery(Expression.Subquery subquery, NameScope scope) {
        AnalyzedQuery query = analyzer.analyzeQuery(subquery.query(), scope).castUntypedOutputsToText();
        outputNames.addSubquery(subquery, query.names());
        return new Scalar.Subquery(
                subquery.kind(), query.operator(), List.of(subquery.kind(), source.normalize(subquery.span())));
    }

    private Scalar analyzeOperation(Operation operation, NameScope scope) {
        Scalar.Form form =
                switch (operation.kind()) {
                    case AND -> Scalar.Form.AND;
                    case OR -> Scalar.Form.OR;
                    case NOT -> Scalar.Form.NOT;
                    case OPERATOR -> Scalar.Form.OPERATOR;
                    case IS -> Scalar.Form.IS;
                    case IN_LIST -> Scalar.Form.IN_LIST;
                    case ANY -> Scalar.Form.ANY;
                    case ALL -> Scalar.Form.ALL;
                    case COLLATE -> Scalar.Form.COLLATE;
                    case BETWEEN, LIKE, OVERLAPS, AT_TIME_ZONE -> Scalar.Form.OTHER;
                };
        List<Scalar> operands = new ArrayList<>(operation.children().size());
        Column comparedColumn = null;
        for (Expression child : operation.children()) {
            operands.add(comparedColumn == null ? analyze(child, scope) : analyzeFor(child, scope, comparedColumn));
            if (operands.size() == 1
                    && isComparison(operation)
                    && operands.getFirst() instanceof Scalar.ColumnRef reference) {
                comparedColumn = reference.column().getDeclaration().orElse(null);
            }
        }
        return new Scalar.Compound(
                operation.qualified() ? Scalar.Form.OTHER : form,
                operation.operator(),
                getSegments(operation.span(), operation.children()),
                operands,
                calls.getOperatorTraits(operation));
    }

    private static boolean isComparison(Operation operation) {
        return switch (operation.kind()) {
            case OPERATOR -> Set.of("=", "<>", "<", "<=", ">", ">=").contains(operation.operator());
            case IN_LIST, BETWEEN, LIKE -> true;
            default -> false;
        };
    }

    private Scalar analyzeSubscript(Expression.Subscript subscript, NameScope scope) {
        Scalar.Compound bound = analyzeSyntax(
                subscript.span(), Operators.concat(List.of(subscript.operand()), subscript.indexes()), scope);
        List<String> text = new ArrayList<>(bound.text());
        text.set(0, "(");
        text.set(1, ")" + text.get(1));
        return new Scalar.Compound(Scalar.Form.ACCESS, "", text, bound.operands(), Scalar.Traits.NONE);
    }

    private Scalar selectField(Scalar row, String field) {
        if (row instanceof Scalar.WholeRow whole && whole.names().contains(field)) {
            return whole.operands().get(whole.names().indexOf(field));
        }
        if (getRowFieldNames(row).contains(field)) {
            return Scalars.createGuarded(
                    row.operands().getFirst(), selectField(row.operands().getLast(), field));
        }
        // (x).f may be a way to write f(x).
        boolean mayBeCall = analyzer.metadata
                .findFunction(field)
                .filter(function -> !function.builtIn())
                .isPresent();
        return new Scalar.Compound(
                Scalar.Form.ACCESS,
                field,
                List.of("(", ")." + Quote.identifier(field)),
                List.of(row),
                mayBeCall ? getFunctionTraits(List.of(field)) : Scalar.Traits.NONE);
    }

    /** Returns the fields of the whole row of a FROM item, which is guarded on the nullable side of a join; else no names. */
    private static List<String> getRowFieldNames(Scalar row) {
        boolean isGuarded = row instanceof Scalar.Compound guard
                && guard.operands().size() == 2
                && guard.equals(Scalars.createGuarded(
                        guard.operands().getFirst(), guard.operands().getLast()));
        return (isGuarded ? row.operands().getLast() : row) instanceof Scalar.WholeRow whole
                ? whole.names()
                : List.of();
    }

    private List<NamedValue> expandStar(Expression expression, NameScope scope) {
        if (expression instanceof Expression.Star star) {
            return star.qualifier().isEmpty()
                    ? scope.getNamespace().columns()
                    : columns.findItem(star.qualifier(), scope).columns();
        }
        // Like PostgreSQL, this evaluates the row once for each of its fields.
        Expression row = ((Expression.FieldSelection) expression).operand();
        Scalar bound = analyze(row, scope);
        List<String> names = getRowFieldNames(bound);
        if (names.isEmpty() || Set.copyOf(names).size() < names.size()) {
            names = analyzer.types.describe("SELECT (", bound, ").*").stream()
                    .map(field -> field.name())
                    .toList();
        }
        return names.stream()
                .map(name -> new NamedValue(name, selectField(analyze(row, scope), name)))
                .toList();
    }
}
