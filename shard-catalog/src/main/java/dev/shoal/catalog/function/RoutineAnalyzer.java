package dev.shoal.catalog.function;

import dev.shoal.sql.ShoalException;
import dev.shoal.sql.ast.dml.WriteStatement;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.FromItem;
import dev.shoal.sql.ast.query.FunctionCall;
import dev.shoal.sql.ast.query.Operation;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.ast.query.Select;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.lexer.Tokenizer;
import dev.shoal.sql.plpgsql.CodeTrees;
import dev.shoal.sql.plpgsql.PlStatement;
import dev.shoal.sql.plpgsql.Program;
import dev.shoal.sql.plpgsql.Variable;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Derives the side effects of a routine's body, a statement or an expression from its syntax trees, since PostgreSQL records no
 * dependencies for a body. What has no tree goes to {@link UnparsedCodeAnalyzer}. The result is an over-approximation, and a false
 * positive only costs speed.
 */
final class RoutineAnalyzer {
    private static final Set<String> PLPGSQL_STARTS = Keywords.words("begin declare << #");

    private final CodeEffects effects;
    private final String source;
    private boolean executesText;

    private RoutineAnalyzer(String source, CodeEffects effects) {
        this.source = source;
        this.effects = effects;
    }

    static CodeEffects analyze(String source, Set<String> referenceTables) {
        CodeEffects effects = new CodeEffects(referenceTables);
        RoutineAnalyzer analyzer = new RoutineAnalyzer(source, effects);
        CodeTrees code;
        try {
            code = analyzer.parse();
        } catch (ShoalException notSql) {
            UnparsedCodeAnalyzer.analyzeCode(source, false, effects);
            return effects;
        }
        code.trees().forEach(analyzer::analyzeTree);
        Stream.concat(code.unparsed().stream(), code.partlyParsed().stream())
                .forEach(statement ->
                        UnparsedCodeAnalyzer.analyzeCode(statement.text(), analyzer.executesText, effects));
        return effects;
    }

    private CodeTrees parse() {
        Statement code = new Statement(source, Tokenizer.tokenize(source, true), 0);
        List<Token> tokens = code.tokens();
        if (code.startsWith("begin", "atomic") && tokens.size() > 2) {
            return parseSqlBetween(
                    /* start= */ tokens.get(1).end(),
                    /* end= */ tokens.getLast().start());
        } else if (code.is(0, "execute")) {
            // As an expression, EXECUTE and a string would be a literal of that type.
            return new CodeTrees(List.of(), List.of(code), List.of());
        } else if (code.is(0, "return")) {
            return parseSqlBetween(tokens.getFirst().end(), source.length());
        } else if (PLPGSQL_STARTS.stream().noneMatch(start -> code.is(0, start))) {
            return CodeTrees.parseSql(source);
        }
        Program program = CodeTrees.parseProgram(source);
        program.variables().forEach(variable -> analyzeDeclaredType(variable.type()));
        analyzeStatement(program.block());
        return CodeTrees.parseFragments(program);
    }

    /** Keeps the offsets of the source. */
    private CodeTrees parseSqlBetween(int start, int end) {
        return CodeTrees.parseSql(" ".repeat(start) + source.substring(start, end));
    }

    private void analyzeDeclaredType(Variable.Type type) {
        if (type instanceof Variable.CopiedType copied
                && (copied.rowType() || copied.names().size() > 1)) {
            effects.add(SideEffect.COORDINATOR);
        } else if (type instanceof Variable.NamedType named) {
            UnparsedCodeAnalyzer.analyzeCode(named.sql(), false, effects);
        }
    }

    private void analyzeStatement(PlStatement statement) {
        PlStatement.Query query =
                switch (statement) {
                    case PlStatement.Execute execute -> execute.query();
                    case PlStatement.ReturnQuery returned -> returned.query();
                    case PlStatement.Open open -> open.query();
                    case PlStatement.Loop loop
                    when loop.iteration() instanceof PlStatement.QueryRows rows -> rows.query();
                    default -> null;
                };
        if (query instanceof PlStatement.DynamicQuery) {
            executesText = true;
            effects.add(SideEffect.DYNAMIC_SQL);
        } else if (statement instanceof PlStatement.EndTransaction) {
            effects.add(SideEffect.TRANSACTION_CONTROL);
        } else if (statement instanceof PlStatement.Fetch || statement instanceof PlStatement.Close) {
            // The cursor may be one of the session's.
            effects.add(SideEffect.COORDINATOR);
        }
        statement.getChildren().forEach(this::analyzeStatement);
    }

    private void analyzeTree(CodeTrees.Tree tree) {
        Set<String> cteNames = tree.root().findAll(Query.Cte.class).stream()
                .map(Query.Cte::name)
                .collect(Collectors.toSet());
        Set<Span> appendedOperands = new HashSet<>();
        for (SyntaxNode node : tree.root().findAll(SyntaxNode.class)) {
            switch (node) {
                case FunctionCall call -> analyzeCall(call);
                case FromItem.Table table -> analyzeRelation(table.name(), cteNames);
                case WriteStatement write ->
                    effects.addWrite(write.target().name().getLast());
                case Query.Lock lock -> effects.add(SideEffect.COORDINATOR);
                case Select.Into into -> {
                    effects.add(SideEffect.COORDINATOR);
                    effects.add(
                            into.persistence().equals("TEMPORARY")
                                    ? SideEffect.SESSION_CHANGE
                                    : SideEffect.SCHEMA_CHANGE);
                }
                case Expression.ColumnName name -> effects.addName(name.names().getLast());
                case Expression.Cast cast -> effects.addName(cast.type().getSimpleName());
                case Expression.TypedLiteral literal ->
                    effects.addName(literal.type().getSimpleName());
                case Operation operation
                when operation.operator().equals("||") ->
                    appendedOperands.add(operation.children().getLast().span());
                case Expression.Literal literal
                when literal.token().kind() == Token.Kind.STRING -> {
                    int start = tree.locate(literal.span()).start();
                    UnparsedCodeAnalyzer.analyzeLiteral(
                            literal.token().value(),
                            source.startsWith("$", start),
                            executesText,
                            !appendedOperands.contains(literal.span()),
                            0,
                            effects);
                }
                default -> {}
            }
        }
    }

    private void analyzeRelation(List<String> name, Set<String> cteNames) {
        if (name.getFirst().equals("pg_temp")) {
            effects.add(SideEffect.SESSION_CHANGE);
        }
        if (!effects.isReferenceTable(name.getLast()) && !(name.size() == 1 && cteNames.contains(name.getFirst()))) {
            effects.add(SideEffect.COORDINATOR);
        }
    }

    private void analyzeCall(FunctionCall call) {
        effects.addName(call.getSimpleName());
        effects.addClockIfNamed(call.getSimpleName());
        if (call.name().getFirst().equals("pg_temp")) {
            effects.add(SideEffect.SESSION_CHANGE);
        }
        if (call.syntax() != FunctionCall.Syntax.VALUE_KEYWORD) {
            effects.addCall(
                    call.getSimpleName(),
                    call.arguments().isEmpty()
                            ? null
                            : findString(call.arguments().getFirst()));
        }
    }

    /** A deparsed expression casts a literal to text. */
    private static @Nullable String findString(Expression expression) {
        Expression operand = expression.unwrap() instanceof Expression.Cast cast
                        && !cast.type().hasModifier()
                ? cast.operand().unwrap()
                : expression.unwrap();
        return operand instanceof Expression.Literal literal && literal.token().kind() == Token.Kind.STRING
                ? literal.token().value()
                : null;
    }
}
