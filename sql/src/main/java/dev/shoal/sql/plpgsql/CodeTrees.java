package dev.shoal.sql.plpgsql;

import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.ast.statement.CursorStatement;
import dev.shoal.sql.ast.statement.ParsedStatement;
import dev.shoal.sql.ast.statement.PreparedStatementCommand;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.StatementSplitter;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.lexer.Tokenizer;
import dev.shoal.sql.parser.ExpressionParser;
import dev.shoal.sql.parser.TokenStream;
import dev.shoal.sql.parser.UnsupportedSyntaxException;
import dev.shoal.sql.parser.WriteParser;
import dev.shoal.sql.parser.statement.StatementParser;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/**
 * The syntax trees in a piece of code.
 *
 * @param trees the queries, writes and expressions
 * @param unparsed the statements that have no such tree: utility statements, and syntax that the parser does not support
 * @param partlyParsed the utility statements, such as CREATE TABLE AS, whose query or arguments are among {@code trees}
 */
public record CodeTrees(List<Tree> trees, List<Statement> unparsed, List<Statement> partlyParsed) {
    /** @param offset what to add to an offset in the tree to get that in the code */
    public record Tree(SyntaxNode root, int offset) {
        /** Returns the position of a part of the tree in the code. */
        public Span locate(Span span) {
            return new Span(span.start() + offset, span.end() + offset);
        }
    }

    /** Parses SQL statements, or one expression. The offset of each unparsed statement is its position in the code. */
    public static CodeTrees parseSql(String code) {
        CodeTrees result = new CodeTrees(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
        result.addSql(code, 0);
        return result;
    }

    /**
     * Parses a PL/pgSQL body.
     *
     * @throws ShoalException 42601 for a syntax error
     */
    public static CodeTrees parsePlpgsql(String body) {
        return parseFragments(parseProgram(body));
    }

    /** Parses a PL/pgSQL body whose parameters are unknown. */
    public static Program parseProgram(String body) {
        // The parser must know a cursor that is a parameter, so every name in the body is taken as one.
        List<String> names = Tokenizer.tokenize(body, true).stream()
                .filter(token -> token.isName() || token.kind() == Token.Kind.PARAMETER)
                .map(token -> token.isName() ? token.value() : "$" + token.value())
                .distinct()
                .toList();
        return PlParser.parse(body, "", List.of(), names, true);
    }

    public static CodeTrees parseFragments(Program program) {
        CodeTrees result = new CodeTrees(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
        for (SqlFragment fragment : program.fragments()) {
            result.addSql(fragment.text(), fragment.sourceOffset());
        }
        return result;
    }

    /** Parses the query or the arguments of one statement. Offsets are into its text. */
    public static CodeTrees parseStatement(Statement statement) {
        CodeTrees result = new CodeTrees(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
        result.addStatement(new Statement(statement.text(), statement.tokens(), 0));
        return result;
    }

    private void addSql(String code, int offset) {
        for (Statement statement : StatementSplitter.split(code, true)) {
            addStatement(new Statement(statement.text(), statement.tokens(), statement.offset() + offset));
        }
    }

    private void addStatement(Statement statement) {
        if (tryAdd(statement, WriteParser::parseWriteOrQuery) || tryAdd(statement, ExpressionParser::parseExpression)) {
            return;
        }
        boolean isParsed =
                switch (StatementParser.parseStatement(statement)) {
                    case ParsedStatement.Explain explain ->
                        tryAdd(statement.slice(explain.bodySpan()), WriteParser::parseWriteOrQuery);
                    case CursorStatement.Declare declare ->
                        tryAdd(statement.slice(declare.query()), WriteParser::parseWriteOrQuery);
                    case PreparedStatementCommand.Prepare prepare ->
                        tryAdd(statement.slice(prepare.query()), WriteParser::parseWriteOrQuery);
                    case ParsedStatement.CreateTableAs create ->
                        tryAdd(statement.slice(create.querySpan()), WriteParser::parseWriteOrQuery);
                    case ParsedStatement.Call call -> tryAdd(statement.from(1), ExpressionParser::parseExpression);
                    default -> false;
                };
        (isParsed ? partlyParsed : unparsed).add(statement);
    }

    private boolean tryAdd(Statement statement, Function<TokenStream, SyntaxNode> parser) {
        try {
            trees.add(new Tree(TokenStream.of(statement).whole(parser), statement.offset()));
            return true;
        } catch (UnsupportedSyntaxException | StackOverflowError e) {
            return false;
        }
    }
}
