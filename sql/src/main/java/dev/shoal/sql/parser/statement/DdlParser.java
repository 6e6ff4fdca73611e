package dev.shoal.sql.parser.statement;

import dev.shoal.sql.ast.statement.DdlStatement;
import dev.shoal.sql.ast.statement.DdlStatement.MaintenanceTarget;
import dev.shoal.sql.ast.statement.DdlStatement.Subject;
import dev.shoal.sql.ast.statement.DdlStatement.TableAction;
import dev.shoal.sql.ast.statement.DdlStatement.TableReference;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.parser.TokenStream;
import dev.shoal.sql.parser.UnsupportedSyntaxException;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Parses DDL, LOCK and the maintenance commands as far as {@link DdlStatement} needs. */
public final class DdlParser {
    private static final List<String> CREATE_MODIFIERS = List.of(
            "or", "replace", "global", "local", "temp", "temporary", "unlogged", "unique", "recursive", "constraint");

    private final Statement statement;

    private DdlParser(Statement statement) {
        this.statement = statement;
    }

    /** Never fails: the coordinator reports a syntax error. */
    public static DdlStatement parse(Statement statement) {
        try {
            return new DdlParser(statement).parseCommand(TokenStream.of(statement));
        } catch (UnsupportedSyntaxException e) {
            return new DdlStatement.Generic(Subject.OTHER);
        }
    }

    private DdlStatement parseCommand(TokenStream in) {
        String command = in.name();
        return switch (command) {
            case "create" -> parseCreate(in);
            case "alter" -> parseAlter(in);
            case "drop" -> parseDrop(in);
            case "grant", "revoke" -> parseGrant(in);
            case "comment" -> new DdlStatement.Generic(Subject.RELATION);
            case "reassign" -> new DdlStatement.Generic(Subject.ROLE);
            case "refresh" -> parseRefresh(in);
            case "lock" -> parseLock(in);
            case "vacuum", "analyze", "analyse", "cluster", "reindex" -> parseMaintenance(command, in);
            default -> new DdlStatement.Generic(Subject.OTHER);
        };
    }

    private DdlStatement parseCreate(TokenStream in) {
        if (in.accept("trigger")) {
            skipTo(in, "execute");
            in.expect("execute");
            in.next();
            return new DdlStatement.CreateTrigger(in.qualifiedName());
        }
        while (CREATE_MODIFIERS.stream().anyMatch(in::at)) {
            in.next();
        }
        if (in.accept("materialized", "view")) {
            return parseCreateMaterializedView(in);
        }
        if (in.at("index", "concurrently")) {
            in.next();
            Span concurrently = readSpan(in);
            skipTo(in, "on");
            in.expect("on");
            in.accept("only");
            return new DdlStatement.CreateIndexConcurrently(in.qualifiedName(), concurrently);
        }
        return parseByObjectType(in);
    }

    private DdlStatement parseCreateMaterializedView(TokenStream in) {
        while (!in.atEnd() && !isAtEnding(in, "with", "data") && !isAtEnding(in, "with", "no", "data")) {
            in.next();
        }
        return new DdlStatement.CreateMaterializedView(in.spanFrom(0), !in.at("with", "no"));
    }

    private DdlStatement parseAlter(TokenStream in) {
        if (in.accept("table")) {
            return parseAlterTable(in);
        }
        if (in.accept("database")) {
            in.name();
            return new DdlStatement.Generic(
                    (in.at("set") && !in.at("set", "tablespace")) || in.at("reset") ? Subject.ROLE : Subject.SERVER);
        }
        return parseByObjectType(in);
    }

    private DdlStatement parseDrop(TokenStream in) {
        if (in.accept("index", "concurrently")) {
            in.accept("if", "exists");
            return new DdlStatement.DropIndexConcurrently(in.qualifiedName());
        }
        return parseByObjectType(in);
    }

    private static DdlStatement parseByObjectType(TokenStream in) {
        if (in.at("user", "mapping")) {
            return new DdlStatement.Generic(Subject.OTHER);
        }
        return switch (in.name()) {
            case "table", "index", "view", "materialized", "sequence", "trigger", "policy", "rule" ->
                new DdlStatement.Generic(Subject.RELATION);
            case "role", "user", "group" -> parseRoleOptions(in);
            case "owned" -> new DdlStatement.Generic(Subject.ROLE);
            case "database", "tablespace", "subscription" -> new DdlStatement.Generic(Subject.SERVER);
            default -> new DdlStatement.Generic(Subject.OTHER);
        };
    }

    private static DdlStatement parseRoleOptions(TokenStream in) {
        boolean isKeyword = in.at("current_user") || in.at("current_role") || in.at("session_user");
        DdlStatement.RoleReference role = new DdlStatement.RoleReference(in.name(), isKeyword);
        // Elsewhere "password" is the name of a role or of a setting, and no string follows it.
        while (!in.atEnd()) {
            if (in.accept("password", "null")) {
                return new DdlStatement.SetPassword(role, null);
            }
            if (in.next().is("password") && in.peek(0) instanceof Token value && value.kind() == Token.Kind.STRING) {
                return new DdlStatement.SetPassword(role, value.value());
            }
        }
        return new DdlStatement.Generic(Subject.ROLE);
    }

    private static DdlStatement parseGrant(TokenStream in) {
        skipTo(in, "on");
        boolean isAboutRoles =
                !in.accept("on") || in.acceptAny("database", "parameter", "function", "procedure", "routine");
        return new DdlStatement.Generic(isAboutRoles ? Subject.ROLE : Subject.OTHER);
    }

    private DdlStatement parseAlterTable(TokenStream in) {
        if (in.at("all", "in")) {
            return new DdlStatement.Generic(Subject.RELATION);
        }
        in.accept("if", "exists");
        List<String> table = parseRelation(in).name();
        if (in.accept("detach", "partition")) {
            in.qualifiedName();
            if (in.at("concurrently")) {
                return new DdlStatement.DetachPartitionConcurrently(table, readSpan(in));
            }
        }
        return new DdlStatement.AlterTable(table, in.list(this::parseTableAction));
    }

    private TableAction parseTableAction(TokenStream in) {
        TableAction action = new TableAction.Other();
        int mark = in.position();
        if (in.accept("add")) {
            if (in.accept("constraint")) {
                in.name();
            } else if (Stream.of("primary", "unique", "check", "foreign", "not").noneMatch(in::at)) {
                return new TableAction.AddColumn(parseColumnForeignKey(in));
            }
            if (in.accept("foreign", "key")) {
                in.skipParentheses();
                in.expect("references");
                List<String> parent = in.qualifiedName();
                skipTo(in, "valid", "enforced", ",");
                if (in.atEnd() || in.at(",")) {
                    return new TableAction.AddValidForeignKey(parent, in.spanFrom(mark));
                }
            }
        } else if (in.at("enable", "trigger", "all") || in.at("disable", "trigger", "all")) {
            action = new TableAction.SetAllTriggers(in.at("enable"));
        } else if (in.accept("alter", "constraint")) {
            action = new TableAction.AlterConstraint(in.name());
        } else if (in.accept("alter")) {
            in.accept("column");
            String column = in.name();
            if (in.accept("type") || in.accept("set", "data", "type")) {
                skipTo(in, "using", ",");
                return new TableAction.AlterColumnType(column, in.accept("using") ? readTextTo(in, ",") : null);
            }
            if (in.acceptAny("set", "drop", "add") && in.acceptAny("default", "identity", "generated", "expression")) {
                action = new TableAction.AlterColumnDefault(column);
            }
        }
        skipTo(in, ",");
        return action;
    }

    /** Reads the rest of an ADD COLUMN. */
    private static TableAction.@Nullable ColumnForeignKey parseColumnForeignKey(TokenStream in) {
        in.accept("column");
        boolean isConditional = in.at("if", "not", "exists");
        int start = in.position();
        skipTo(in, "default", "generated", ",");
        boolean hasValues = !in.atEnd() && !in.at(",");
        skipTo(in, ",");
        int end = in.position();
        if (isConditional || !hasValues) {
            return null;
        }
        int actionEnd = in.spanFrom(start).end();
        in.reset(start);
        String column = in.name();
        TableAction.ColumnForeignKey foreignKey = null;
        while (foreignKey == null && in.position() < end) {
            int clause = in.position();
            if (in.accept("constraint")) {
                in.name();
            }
            int reference = in.position();
            if (in.accept("references")) {
                List<String> parent = in.qualifiedName();
                skipReferenceOptions(in);
                foreignKey = new TableAction.ColumnForeignKey(
                        column, parent, in.spanFrom(clause), in.spanFrom(reference), actionEnd);
            } else {
                in.next();
            }
        }
        in.reset(end);
        return foreignKey;
    }

    private static void skipReferenceOptions(TokenStream in) {
        in.skipParentheses();
        while (true) {
            if (in.accept("on", "delete") || in.accept("on", "update")) {
                in.acceptAny("set", "no");
                in.next();
                in.skipParentheses();
            } else if (in.acceptAny("match", "initially")) {
                in.next();
            } else if (!in.accept("deferrable") && !in.accept("not", "deferrable")) {
                return;
            }
        }
    }

    private static DdlStatement parseRefresh(TokenStream in) {
        in.expect("materialized", "view");
        boolean concurrently = in.accept("concurrently");
        List<String> view = in.qualifiedName();
        boolean withData = !in.accept("with", "no", "data");
        in.accept("with", "data");
        return in.whole(rest -> new DdlStatement.RefreshMaterializedView(view, concurrently, withData));
    }

    private DdlStatement parseLock(TokenStream in) {
        in.accept("table");
        return new DdlStatement.Lock(in.list(DdlParser::parseRelation), readTextTo(in));
    }

    private DdlStatement parseMaintenance(String command, TokenStream in) {
        in.skipParentheses();
        String objectType = command.equals("reindex") ? in.name() : "table";
        for (String option : List.of("concurrently", "full", "freeze", "verbose", "analyze", "analyse", "verbose")) {
            in.accept(option);
        }
        String prefix = getText(in.spanFrom(0));
        MaintenanceTarget target =
                switch (in.atEnd() ? "database" : objectType) {
                    case "index" -> new MaintenanceTarget.Index(in.qualifiedName());
                    case "schema" -> new MaintenanceTarget.Schema(in.name());
                    case "table" -> parseMaintainedTables(in);
                    default -> new MaintenanceTarget.Database();
                };
        return new DdlStatement.Maintenance(command.startsWith("analy"), prefix, target);
    }

    private MaintenanceTarget parseMaintainedTables(TokenStream in) {
        // CLUSTER index ON table is the old spelling.
        String index = in.peek(1) instanceof Token next && next.is("on") ? in.name() : null;
        in.accept("on");
        List<TableReference> tables = in.list(item -> {
            TableReference table = parseRelation(item);
            return item.atParentheses(0)
                    ? new TableReference(table.name(), table.only(), getText(readSpan(item)))
                    : table;
        });
        return new MaintenanceTarget.Tables(tables, in.accept("using") ? in.name() : index);
    }

    private static TableReference parseRelation(TokenStream in) {
        boolean only = in.accept("only");
        List<String> name = in.atParentheses(0) ? in.inside(TokenStream::qualifiedName) : in.qualifiedName();
        in.accept("*");
        return new TableReference(name, only, "");
    }

    private static boolean isAtEnding(TokenStream in, String... words) {
        return in.at(words) && in.peek(words.length) == null;
    }

    /** Skips to the first of {@code delimiters} outside brackets, or to the end. */
    private static void skipTo(TokenStream in, String... delimiters) {
        while (!in.atEnd() && List.of(delimiters).stream().noneMatch(in::at)) {
            in.next();
        }
    }

    private String readTextTo(TokenStream in, String... delimiters) {
        int start = in.position();
        skipTo(in, delimiters);
        return in.position() == start ? "" : getText(in.spanFrom(start));
    }

    private static Span readSpan(TokenStream in) {
        int start = in.position();
        in.next();
        return in.spanFrom(start);
    }

    private String getText(Span span) {
        return statement.text().substring(span.start(), span.end());
    }
}
