package dev.shoal.sql.parser.statement;

import dev.shoal.sql.ast.statement.SettingStatement;
import dev.shoal.sql.lexer.TokenTree;
import dev.shoal.sql.parser.TokenStream;
import java.util.List;
import java.util.Locale;

/** Parses SET, RESET and SHOW. The coordinator evaluates the values, so they are skipped. */
final class SettingParser {
    private SettingParser() {}

    static SettingStatement parse(TokenStream in) {
        if (in.accept("show")) {
            return new SettingStatement.Show(in.accept("all") ? null : readParameterName(in));
        } else if (in.accept("reset")) {
            return in.accept("all")
                    ? new SettingStatement.ResetAll()
                    : new SettingStatement.SetParameter(readParameterName(in), false, true);
        }
        in.expect("set");
        // LOCAL, SESSION and CONSTRAINTS are not reserved, so each can also start the name of a parameter.
        if (isAtAssignment(in)) {
            return parseAssignment(in, false);
        } else if (in.accept("constraints")) {
            List<List<String>> names = in.accept("all") ? List.of() : in.list(TokenStream::qualifiedName);
            boolean deferred = in.accept("deferred");
            if (!deferred) {
                in.expect("immediate");
            }
            return new SettingStatement.SetConstraints(names, deferred);
        }
        boolean local = in.accept("local");
        if (!local && !in.at("session", "authorization") && !in.at("session", "characteristics", "as")) {
            in.accept("session");
        }
        SettingStatement statement = isAtAssignment(in) ? parseAssignment(in, local) : parseSpecialForm(in, local);
        while (!in.atEnd()) {
            in.next();
        }
        return statement;
    }

    private static boolean isAtAssignment(TokenStream in) {
        TokenTree second = in.peek(1);
        return second != null && (second.is("=") || second.is("to") || second.is(".") || second.is("from"));
    }

    private static SettingStatement parseAssignment(TokenStream in, boolean local) {
        String name = readDottedName(in);
        if (!in.acceptAny("=", "to")) {
            in.expect("from");
        }
        boolean toDefault = in.at("default");
        StatementParser.skipRemaining(in);
        return new SettingStatement.SetParameter(name, local, toDefault);
    }

    private static SettingStatement parseSpecialForm(TokenStream in, boolean local) {
        if (in.accept("transaction")) {
            return in.at("snapshot")
                    ? new SettingStatement.SetTransactionSnapshot()
                    : new SettingStatement.SetTransaction();
        } else if (in.accept("session", "characteristics")) {
            return new SettingStatement.SetSessionCharacteristics(local);
        } else if (in.accept("time", "zone")) {
            return new SettingStatement.SetParameter("timezone", local, in.acceptAny("default", "local"));
        } else if (in.accept("names")) {
            return new SettingStatement.SetParameter("client_encoding", local, in.atEnd() || in.at("default"));
        } else if (in.accept("session", "authorization")) {
            return new SettingStatement.SetParameter("session_authorization", local, in.at("default"));
        } else if (in.accept("schema")) {
            return new SettingStatement.SetParameter("search_path", local, false);
        } else if (in.accept("xml", "option")) {
            return new SettingStatement.SetParameter("xmloption", local, false);
        }
        in.expect("role");
        return new SettingStatement.SetParameter("role", local, false);
    }

    private static String readParameterName(TokenStream in) {
        if (in.accept("time", "zone")) {
            return "timezone";
        } else if (in.accept("transaction", "isolation", "level")) {
            return "transaction_isolation";
        } else if (in.accept("session", "authorization")) {
            return "session_authorization";
        }
        return readDottedName(in);
    }

    private static String readDottedName(TokenStream in) {
        return String.join(".", in.qualifiedName()).toLowerCase(Locale.ROOT);
    }
}
