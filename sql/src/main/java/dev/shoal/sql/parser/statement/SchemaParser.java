package dev.shoal.sql.parser.statement;

import dev.shoal.sql.ast.statement.SchemaStatement;
import dev.shoal.sql.ast.statement.SchemaStatement.Maintenance;
import dev.shoal.sql.ast.statement.SchemaStatement.ObjectDefinition;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.lexer.TokenTree;
import dev.shoal.sql.parser.TokenStream;
import java.util.List;
import java.util.Set;

/** Parses the outline of DDL. */
final class SchemaParser {
    private static final Set<String> MODIFIERS = Keywords.words(
            "or replace global local temp temporary unlogged unique recursive constraint trusted procedural");

    /** A type precedes those that are a prefix of it. */
    private static final List<String> COMPOUND_OBJECT_TYPES = List.of(
            "access method",
            "default conversion",
            "default privileges",
            "event trigger",
            "foreign data wrapper",
            "foreign table",
            "large object",
            "materialized view",
            "operator class",
            "operator family",
            "text search configuration",
            "text search dictionary",
            "text search parser",
            "text search template",
            "user mapping");

    private SchemaParser() {}

    static SchemaStatement parse(TokenStream in) {
        String keyword = in.next() instanceof Token token && token.kind() == Token.Kind.WORD ? token.value() : "";
        SchemaStatement statement =
                switch (keyword) {
                    case "create" -> parseDefinition(in, ObjectDefinition.Action.CREATE);
                    case "alter" -> parseDefinition(in, ObjectDefinition.Action.ALTER);
                    case "drop" -> parseDefinition(in, ObjectDefinition.Action.DROP);
                    case "vacuum" -> new Maintenance(Maintenance.Command.VACUUM);
                    case "analyze", "analyse" -> new Maintenance(Maintenance.Command.ANALYZE);
                    case "cluster" -> new Maintenance(Maintenance.Command.CLUSTER);
                    case "reindex" -> new Maintenance(Maintenance.Command.REINDEX);
                    case "lock" -> new SchemaStatement.Lock();
                    default -> new SchemaStatement.Other(keyword);
                };
        while (!in.atEnd()) {
            in.next();
        }
        return statement;
    }

    private static SchemaStatement parseDefinition(TokenStream in, ObjectDefinition.Action action) {
        boolean temporary = false;
        while (Keywords.isIn(MODIFIERS, in.peek(0))) {
            temporary |= in.at("temp") || in.at("temporary");
            in.next();
        }
        String objectType = readObjectType(in);
        Span concurrently = null;
        boolean cascade = false;
        while (!in.atEnd()) {
            if (in.accept("on", "delete", "cascade") || in.accept("on", "update", "cascade")) {
                continue;
            }
            TokenTree next = in.next();
            cascade |= next.is("cascade");
            temporary |= next instanceof Token token
                    && token.isName()
                    && token.value().equals("pg_temp")
                    && in.at(".");
            if (next.is("concurrently") && (objectType.equals("index") || objectType.equals("table"))) {
                concurrently = Span.of(next);
            }
        }
        return new ObjectDefinition(action, objectType, temporary, concurrently, cascade);
    }

    private static String readObjectType(TokenStream in) {
        for (String objectType : COMPOUND_OBJECT_TYPES) {
            if (in.accept(objectType.split(" "))) {
                return objectType;
            }
        }
        return in.name();
    }
}
