package dev.shoal.sql.plpgsql;

import dev.shoal.sql.lexer.Token;
import java.util.ArrayList;
import java.util.List;

/** Parses the DECLARE section of a block. */
final class DeclarationParser {
    private final SourceReader reader;

    DeclarationParser(SourceReader reader) {
        this.reader = reader;
    }

    /** Reads up to BEGIN, and returns the variables in the order of their initialization. */
    List<Variable> parseDeclarations() {
        List<Variable> declared = new ArrayList<>();
        while (!reader.at("begin")) {
            if (reader.accept("declare")) {
                continue;
            }
            int line = reader.getLine();
            String name = reader.readName();
            if (reader.at("alias") && reader.isAhead(1, "for")) {
                reader.setPosition(reader.getPosition() + 2);
                reader.setNamespace(reader.getNamespace().addVariable(name, reader.readVariable()));
            } else if (reader.at("cursor", "scroll") || (reader.at("no") && reader.isAhead(1, "scroll"))) {
                declared.add(parseCursor(name, line));
            } else {
                declared.add(parseVariable(name, line));
            }
            reader.expect(";");
        }
        return List.copyOf(declared);
    }

    private Variable parseVariable(String name, int line) {
        boolean constant = reader.accept("constant");
        Variable.Type type = parseType();
        String collation = reader.accept("collate") ? reader.readText("not", ":=", "=", "default", ";") : null;
        boolean notNull = reader.accept("not");
        if (notNull) {
            reader.expect("null");
        }
        SqlFragment defaultValue = reader.accept(":=", "=", "default") ? reader.readSql(";") : null;
        return reader.declare(
                new Variable(reader.getNextSlot(), name, type, collation, constant, notNull, defaultValue, null, line));
    }

    private Variable parseCursor(String name, int line) {
        String scrollOption = parseScrollOption(reader);
        reader.expect("cursor");
        Namespace outer = reader.getNamespace();
        reader.setNamespace(outer.openBlock(name));
        List<Variable> parameters = new ArrayList<>();
        if (reader.accept("(")) {
            do {
                parameters.add(reader.declare(reader.readName(), parseType()));
            } while (reader.accept(","));
            reader.expect(")");
        }
        reader.expect("for", "is");
        Variable.Cursor cursor = new Variable.Cursor(List.copyOf(parameters), reader.readSql(";"), scrollOption);
        reader.setNamespace(outer);
        Variable.Type type = new Variable.NamedType("pg_catalog.refcursor");
        return reader.declare(new Variable(reader.getNextSlot(), name, type, null, false, false, null, cursor, line));
    }

    static String parseScrollOption(SourceReader reader) {
        if (reader.accept("no")) {
            reader.expect("scroll");
            return "NO SCROLL";
        }
        return reader.accept("scroll") ? "SCROLL" : "";
    }

    private Variable.Type parseType() {
        int start = reader.getPosition();
        List<String> names = reader.readQualifiedName();
        if (!reader.accept("%")) {
            reader.setPosition(start);
            return new Variable.NamedType(reader.readText(";", ",", ")", "collate", "not", ":=", "=", "default"));
        }
        boolean rowType = reader.at("rowtype");
        reader.expect("type", "rowtype");
        boolean array = reader.accept("array");
        while (reader.accept("[")) {
            array = true;
            if (reader.atKind(Token.Kind.INTEGER)) {
                reader.next();
            }
            reader.expect("]");
        }
        return new Variable.CopiedType(names, rowType, array, reader.getNamespace());
    }
}
