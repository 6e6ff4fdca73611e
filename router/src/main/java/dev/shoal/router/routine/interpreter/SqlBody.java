package dev.shoal.router.routine.interpreter;

import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.StatementSplitter;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.lexer.Tokenizer;
import dev.shoal.sql.plpgsql.Namespace;
import dev.shoal.sql.plpgsql.SqlFragment;
import dev.shoal.sql.plpgsql.Variable;
import java.util.ArrayList;
import java.util.List;

/** The statements of a routine in language SQL, whose parameters are variables that yield to columns of the same name. */
public record SqlBody(List<SqlFragment> statements, List<Variable> parameters) {
    static SqlBody parse(
            String source, String routineName, List<String> parameterNames, boolean standardConformingStrings) {
        Namespace namespace = Namespace.EMPTY.openBlock(routineName);
        List<Variable> parameters = new ArrayList<>();
        for (String name : parameterNames) {
            Variable parameter = new Variable(
                    parameters.size(), name, new Variable.SuppliedType(), null, false, false, null, null, 0);
            parameters.add(parameter);
            namespace = namespace.addVariable(name, parameter).addVariable("$" + parameters.size(), parameter);
        }
        List<Token> tokens = Tokenizer.tokenize(source, standardConformingStrings);
        boolean isAtomic =
                tokens.size() > 2 && tokens.get(0).is("begin") && tokens.get(1).is("atomic");
        String text = isAtomic
                ? source.substring(tokens.get(1).end(), tokens.getLast().start())
                : source;
        List<SqlFragment> statements = new ArrayList<>();
        for (Statement statement : StatementSplitter.split(text, standardConformingStrings)) {
            String sql =
                    statement.is(0, "return") ? "SELECT " + statement.from(1).text() : statement.text();
            statements.add(new SqlFragment(sql, namespace));
        }
        return new SqlBody(List.copyOf(statements), List.copyOf(parameters));
    }
}
