package dev.shoal.sql.plpgsql;

import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.plpgsql.PlStatement.Into;
import dev.shoal.sql.plpgsql.PlStatement.Query;
import dev.shoal.sql.plpgsql.PlStatement.Target;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Parses the statements that contain no other statement. Each method stops before the closing semicolon. */
final class SimpleStatementParser {
    private final SourceReader reader;

    SimpleStatementParser(SourceReader reader) {
        this.reader = reader;
    }

    /** Most key words can name a variable, so an assignment is recognized by what follows its first name. */
    boolean atAssignment() {
        return reader.atName() && reader.isAhead(1, ":=", "=", "[", ".");
    }

    PlStatement parseStatement() {
        int line = reader.getLine();
        if (atAssignment()) {
            return parseAssignment(line);
        }
        int start = reader.getPosition();
        Token first = reader.next();
        return switch (first.kind() == Token.Kind.WORD ? first.value() : "") {
            case "exit", "continue" -> {
                String label = reader.at(";", "when") ? null : reader.readName();
                yield new PlStatement.Exit(
                        line, first.is("continue"), label, reader.accept("when") ? reader.readSql(";") : null);
            }
            case "return" -> parseReturn(line);
            case "raise" -> parseRaise(line);
            case "assert" ->
                new PlStatement.Assert(line, reader.readSql(",", ";"), reader.accept(",") ? reader.readSql(";") : null);
            case "execute" -> parseExecute(line);
            case "perform" -> {
                reader.setPosition(start);
                String query = "SELECT" + reader.readText(";").substring("perform".length());
                yield new PlStatement.Perform(line, reader.createFragment(query));
            }
            case "call", "do" -> {
                reader.setPosition(start);
                yield new PlStatement.Call(line, reader.readSql(";"));
            }
            case "get" -> parseGetDiagnostics(line);
            case "open" -> parseOpen(line);
            case "fetch", "move" -> parseFetch(line, first.is("fetch"));
            case "close" -> new PlStatement.Close(line, reader.readVariable());
            case "commit", "rollback" -> {
                boolean chain = reader.accept("and") && !reader.accept("no");
                reader.accept("chain");
                yield new PlStatement.EndTransaction(line, first.is("commit"), chain);
            }
            default -> {
                reader.setPosition(start);
                yield parseSqlStatement(line);
            }
        };
    }

    private PlStatement parseAssignment(int line) {
        int startOffset = reader.getOffset();
        Target target = new Target(reader.readQualifiedName(), reader.getNamespace());
        String indirection = reader.at("[") ? reader.readText(":=", "=") : "";
        if (!indirection.isEmpty()) {
            reader.createFragment(indirection);
        }
        reader.expect(":=", "=");
        SqlFragment value = reader.readSql(";");
        return new PlStatement.Assignment(
                line, target, indirection, value, reader.getText(startOffset, reader.getEndOffset()));
    }

    private PlStatement parseReturn(int line) {
        if (reader.accept("query")) {
            return new PlStatement.ReturnQuery(line, parseQuery());
        }
        boolean next = reader.accept("next");
        SqlFragment value = reader.at(";") ? null : reader.readSql(";");
        return next ? new PlStatement.ReturnNext(line, value) : new PlStatement.Return(line, value);
    }

    private Query parseQuery() {
        return reader.accept("execute") ? parseDynamicQuery(";") : new PlStatement.StaticQuery(reader.readSql(";"));
    }

    Query parseDynamicQuery(String terminator) {
        SqlFragment text = reader.readSql("using", terminator);
        return new PlStatement.DynamicQuery(text, reader.accept("using") ? reader.readSqlList(terminator) : List.of());
    }

    private PlStatement parseRaise(int line) {
        String level =
                reader.at("debug", "log", "info", "notice", "warning", "exception") ? reader.readName() : "exception";
        String condition = null;
        String format = null;
        List<SqlFragment> arguments = List.of();
        if (reader.atKind(Token.Kind.STRING)) {
            format = reader.next().value();
            arguments = reader.accept(",") ? reader.readSqlList(";", "using") : arguments;
        } else if (!reader.at(";", "using")) {
            condition = reader.accept("sqlstate") ? reader.read(Token.Kind.STRING) : reader.readName();
        }
        List<Map.Entry<String, SqlFragment>> options = new ArrayList<>();
        if (reader.accept("using")) {
            do {
                String option = reader.readName();
                reader.expect("=", ":=");
                options.add(Map.entry(option, reader.readSql(",", ";")));
            } while (reader.accept(","));
        }
        return new PlStatement.Raise(line, level, condition, format, arguments, List.copyOf(options));
    }

    private PlStatement parseExecute(int line) {
        SqlFragment text = reader.readSql("into", "using", ";");
        Into into = reader.accept("into") ? parseInto() : null;
        List<SqlFragment> parameters = reader.accept("using") ? reader.readSqlList("into", ";") : List.of();
        into = into == null && reader.accept("into") ? parseInto() : into;
        return new PlStatement.Execute(line, new PlStatement.DynamicQuery(text, parameters), into);
    }

    private Into parseInto() {
        boolean strict = reader.accept("strict");
        return new Into(reader.readTargets(), strict);
    }

    /** The INTO clause becomes spaces, as in PostgreSQL's error context. */
    private PlStatement parseSqlStatement(int line) {
        boolean isImport = reader.at("import");
        boolean definesRoutine =
                reader.at("create") && reader.isAhead(reader.isAhead(1, "or") ? 3 : 1, "function", "procedure");
        StringBuilder text = new StringBuilder();
        int startOffset = reader.getOffset();
        int copiedOffset = startOffset;
        Into into = null;
        int bracketDepth = 0;
        int blockDepth = 0;
        for (Token previous = null; bracketDepth > 0 || blockDepth > 0 || !reader.at(";"); ) {
            Token token = reader.next();
            bracketDepth += token.is("(") ? 1 : token.is(")") ? -1 : 0;
            if (definesRoutine && bracketDepth == 0) {
                blockDepth += token.is("begin") || token.is("case") ? 1 : token.is("end") ? -1 : 0;
            }
            if (token.is("into") && !isImport && !introducesTable(previous)) {
                if (into != null) {
                    throw reader.createSyntaxError();
                }
                into = parseInto();
                text.append(reader.getText(copiedOffset, token.start()))
                        .append(" ".repeat(reader.getOffset() - token.start()));
                copiedOffset = reader.getOffset();
            }
            previous = token;
        }
        text.append(reader.getText(copiedOffset, Math.max(copiedOffset, reader.getEndOffset())));
        if (text.isEmpty()) {
            throw reader.createSyntaxError();
        }
        SqlFragment sql = reader.createFragment(text.toString().stripTrailing(), startOffset);
        return new PlStatement.Execute(line, new PlStatement.StaticQuery(sql), into);
    }

    private static boolean introducesTable(@Nullable Token beforeInto) {
        return beforeInto != null && (beforeInto.is("insert") || beforeInto.is("merge"));
    }

    private PlStatement parseGetDiagnostics(int line) {
        boolean stacked = reader.at("stacked");
        reader.accept("stacked", "current");
        reader.expect("diagnostics");
        List<Map.Entry<Target, String>> items = new ArrayList<>();
        do {
            Target target = new Target(reader.readQualifiedName(), reader.getNamespace());
            reader.expect("=", ":=");
            items.add(Map.entry(target, reader.readName()));
        } while (reader.accept(","));
        return new PlStatement.GetDiagnostics(line, stacked, List.copyOf(items));
    }

    private PlStatement parseOpen(int line) {
        Variable variable = reader.readVariable();
        Variable.Cursor cursor = variable.cursor();
        if (cursor != null) {
            return new PlStatement.Open(line, variable, cursor.scrollOption(), parseCursorArguments(variable, cursor));
        }
        String scrollOption = DeclarationParser.parseScrollOption(reader);
        reader.expect("for");
        return new PlStatement.Open(line, variable, scrollOption, parseQuery());
    }

    Query parseCursorArguments(Variable variable, Variable.Cursor cursor) {
        List<String> names = cursor.parameters().stream().map(Variable::name).toList();
        SqlFragment[] arguments = new SqlFragment[names.size()];
        for (int i = 0; i < arguments.length; i++) {
            reader.expect(i == 0 ? "(" : ",");
            int index = i;
            if (reader.isAhead(1, ":=", "=>")) {
                index = names.indexOf(reader.readName());
                reader.next();
            }
            if (index < 0 || arguments[index] != null) {
                throw reader.createSyntaxError();
            }
            arguments[index] = reader.readSql(",", ")");
        }
        if (arguments.length > 0) {
            reader.expect(")");
        }
        return new PlStatement.CursorQuery(variable, List.copyOf(Arrays.asList(arguments)));
    }

    private PlStatement parseFetch(int line, boolean hasTargets) {
        String direction = "FORWARD";
        boolean hasCount;
        if (reader.at("next", "prior", "first", "last", "all", "absolute", "relative", "forward", "backward")
                && !reader.isAhead(1, "into", ";")) {
            hasCount = reader.at("absolute", "relative", "forward", "backward");
            direction = reader.readName().toUpperCase(Locale.ROOT);
            if (hasCount && reader.accept("all")) {
                direction += " ALL";
            }
        } else {
            int start = reader.getPosition();
            hasCount = !reader.atName()
                    || reader.getNamespace()
                            .findVariable(reader.readQualifiedName())
                            .isEmpty();
            reader.setPosition(start);
        }
        SqlFragment count = hasCount && !reader.at("from", "in") ? reader.readSql("from", "in") : null;
        reader.accept("from", "in");
        Variable cursor = reader.readVariable();
        if (hasTargets) {
            reader.expect("into");
        }
        return new PlStatement.Fetch(line, cursor, direction, count, hasTargets ? reader.readTargets() : List.of());
    }
}
