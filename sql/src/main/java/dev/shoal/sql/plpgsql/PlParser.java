package dev.shoal.sql.plpgsql;

import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.lexer.StatementSplitter;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.plpgsql.PlStatement.Branch;
import dev.shoal.sql.plpgsql.PlStatement.Iteration;
import dev.shoal.sql.plpgsql.PlStatement.Target;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Parses a PL/pgSQL body: its blocks, conditionals and loops here, and the rest in {@link SimpleStatementParser}. */
public final class PlParser {
    private final SourceReader reader;
    private final SimpleStatementParser simpleStatements;
    private int depth;

    private PlParser(SourceReader reader) {
        this.reader = reader;
        this.simpleStatements = new SimpleStatementParser(reader);
    }

    /**
     * Parses {@code source}.
     *
     * @param routineName the label of the parameters
     * @param parameterNames empty for a parameter that is known only as {@code $n}
     * @param predefinedNames FOUND, and the variables of a trigger
     * @throws ShoalException 42601 for a syntax error
     */
    public static Program parse(
            String source,
            String routineName,
            List<String> parameterNames,
            List<String> predefinedNames,
            boolean standardConformingStrings) {
        SourceReader reader = new SourceReader(source, standardConformingStrings);
        reader.setNamespace(Namespace.EMPTY.openBlock(routineName));
        for (String name : parameterNames) {
            String positionalName = "$" + (reader.getNextSlot() + 1);
            Variable parameter = reader.declare(name.isEmpty() ? positionalName : name, new Variable.SuppliedType());
            reader.setNamespace(reader.getNamespace().addVariable(positionalName, parameter));
        }
        predefinedNames.forEach(name -> reader.declare(name, new Variable.SuppliedType()));
        return new PlParser(reader).parseProgram();
    }

    private Program parseProgram() {
        String variableConflict = null;
        while (reader.accept("#")) {
            boolean isConflictOption = reader.at("variable_conflict");
            reader.expect("variable_conflict", "option", "print_strict_params");
            String value = reader.readName();
            variableConflict = isConflictOption ? value : variableConflict;
        }
        int blockOffset = reader.getOffset();
        PlStatement.Block block = parseBlock(parseLabel());
        int blockEndOffset = reader.getEndOffset();
        reader.accept(";");
        if (!reader.atEnd()) {
            throw reader.createSyntaxError();
        }
        return new Program(
                block, reader.getVariables(), variableConflict, blockOffset, blockEndOffset, reader.getFragments());
    }

    private @Nullable String parseLabel() {
        if (!reader.accept("<<")) {
            return null;
        }
        String label = reader.readName();
        reader.expect(">>");
        return label;
    }

    private PlStatement.Block parseBlock(@Nullable String label) {
        Namespace outer = reader.getNamespace();
        reader.setNamespace(outer.openBlock(label));
        List<Variable> declarations =
                reader.at("declare") ? new DeclarationParser(reader).parseDeclarations() : List.of();
        int line = reader.getLine();
        reader.expect("begin");
        List<PlStatement> body = parseStatements();
        List<PlStatement.Handler> handlers = new ArrayList<>();
        List<Variable> errorVariables = List.of();
        if (reader.accept("exception")) {
            Variable.Type text = new Variable.NamedType("pg_catalog.text");
            errorVariables = List.of(reader.declare("sqlstate", text), reader.declare("sqlerrm", text));
            do {
                handlers.add(parseHandler());
            } while (reader.at("when"));
        }
        reader.expect("end");
        parseEndLabel(label);
        reader.setNamespace(outer);
        return new PlStatement.Block(line, label, declarations, body, List.copyOf(handlers), errorVariables);
    }

    private PlStatement.Handler parseHandler() {
        reader.expect("when");
        List<String> conditions = new ArrayList<>();
        do {
            conditions.add(reader.accept("sqlstate") ? reader.read(Token.Kind.STRING) : reader.readName());
        } while (reader.accept("or"));
        reader.expect("then");
        return new PlStatement.Handler(List.copyOf(conditions), parseStatements());
    }

    private void parseEndLabel(@Nullable String label) {
        if (reader.atName() && !reader.readName().equals(label)) {
            throw ShoalException.of(SqlState.SYNTAX_ERROR, "end label differs from the block's label " + label);
        }
    }

    private List<PlStatement> parseStatements() {
        if (++depth > StatementSplitter.MAX_NESTING / 2) {
            throw ShoalException.of(
                    SqlState.STATEMENT_TOO_COMPLEX, "PL/pgSQL statements are nested " + depth + " levels deep");
        }
        List<PlStatement> statements = new ArrayList<>();
        while (simpleStatements.atAssignment() || !reader.at("end", "else", "elsif", "elseif", "when", "exception")) {
            if (!reader.accept("null")) {
                statements.add(parseStatement());
            }
            reader.expect(";");
        }
        depth--;
        return List.copyOf(statements);
    }

    private PlStatement parseStatement() {
        String label = parseLabel();
        if (reader.at("declare", "begin")) {
            return parseBlock(label);
        } else if (reader.at("loop", "while", "for", "foreach")) {
            return parseLoop(label);
        } else if (label != null) {
            throw reader.createSyntaxError();
        }
        return reader.at("if", "case") ? parseConditional() : simpleStatements.parseStatement();
    }

    private PlStatement parseConditional() {
        int line = reader.getLine();
        boolean isCase = reader.next().is("case");
        Variable operand = null;
        if (isCase && !reader.at("when")) {
            SqlFragment tested = reader.readSql("when");
            int slot = reader.getNextSlot();
            String name = "__Case__Variable_" + slot + "__";
            operand = reader.declare(
                    new Variable(slot, name, new Variable.SuppliedType(), null, false, false, tested, null, line));
        }
        if (isCase) {
            reader.expect("when");
        }
        List<Branch> branches = new ArrayList<>();
        do {
            String condition = reader.readText("then");
            String prefix = operand == null ? "" : Quote.identifier(operand.name()) + " IN (";
            SqlFragment test = reader.createFragment(
                    prefix + condition + (operand == null ? "" : ")"),
                    reader.getEndOffset() - condition.length() - prefix.length());
            reader.expect("then");
            branches.add(new Branch(test, parseStatements()));
        } while (isCase ? reader.accept("when") : reader.accept("elsif", "elseif"));
        List<PlStatement> otherwise = reader.accept("else") ? parseStatements() : null;
        reader.expect("end");
        reader.expect(isCase ? "case" : "if");
        return new PlStatement.Conditional(line, isCase, operand, List.copyOf(branches), otherwise);
    }

    private PlStatement parseLoop(@Nullable String label) {
        int line = reader.getLine();
        Namespace outer = reader.getNamespace();
        reader.setNamespace(outer.openBlock(label));
        Iteration iteration;
        if (reader.accept("for")) {
            iteration = parseForIteration();
        } else if (reader.accept("foreach")) {
            List<Target> targets = reader.readTargets();
            int sliceDimensions = reader.accept("slice") ? Integer.parseInt(reader.read(Token.Kind.INTEGER)) : 0;
            reader.expect("in");
            reader.expect("array");
            iteration = new PlStatement.ArrayElements(targets, sliceDimensions, reader.readSql("loop"));
        } else {
            iteration = new PlStatement.While(reader.accept("while") ? reader.readSql("loop") : null);
        }
        reader.expect("loop");
        List<PlStatement> body = parseStatements();
        reader.expect("end");
        reader.expect("loop");
        parseEndLabel(label);
        reader.setNamespace(outer);
        return new PlStatement.Loop(line, label, iteration, body);
    }

    private Iteration parseForIteration() {
        List<Target> targets = reader.readTargets();
        String name = targets.getFirst().names().getLast();
        reader.expect("in");
        if (reader.accept("execute")) {
            return new PlStatement.QueryRows(targets, simpleStatements.parseDynamicQuery("loop"));
        }
        int start = reader.getPosition();
        Variable cursor = reader.atName()
                ? reader.getNamespace().findVariable(reader.readQualifiedName()).orElse(null)
                : null;
        if (cursor != null && cursor.cursor() != null) {
            PlStatement.Query query = simpleStatements.parseCursorArguments(cursor, cursor.cursor());
            reader.declare(name, new Variable.NamedType("pg_catalog.record"));
            return new PlStatement.QueryRows(List.of(new Target(List.of(name), reader.getNamespace())), query);
        }
        reader.setPosition(start);
        boolean reverse = reader.accept("reverse");
        SqlFragment first = reader.readSql("..", "loop");
        if (!reader.accept("..")) {
            return new PlStatement.QueryRows(targets, new PlStatement.StaticQuery(first));
        }
        SqlFragment last = reader.readSql("by", "loop");
        SqlFragment step = reader.accept("by") ? reader.readSql("loop") : null;
        Variable counter = reader.declare(name, new Variable.NamedType("pg_catalog.int4"));
        return new PlStatement.IntegerRange(counter, reverse, first, last, step);
    }
}
