package dev.shoal.sql.parser.statement;

import dev.shoal.sql.ast.statement.TransactionStatement;
import dev.shoal.sql.parser.TokenStream;
import java.util.List;
import java.util.Locale;

/** Parses transaction control. */
final class TransactionParser {
    private TransactionParser() {}

    static TransactionStatement parse(TokenStream in) {
        if (in.accept("begin")) {
            in.acceptAny("work", "transaction");
            return parseModes(in, "BEGIN");
        } else if (in.accept("start", "transaction")) {
            return parseModes(in, "START TRANSACTION");
        } else if (in.accept("savepoint")) {
            return new TransactionStatement.Savepoint(StatementParser.readIdentifier(in));
        } else if (in.accept("release")) {
            return new TransactionStatement.ReleaseSavepoint(readSavepointName(in));
        }
        for (String command : List.of("prepare transaction", "commit prepared", "rollback prepared")) {
            if (in.accept(command.split(" "))) {
                StatementParser.readString(in);
                return new TransactionStatement.TwoPhaseCommand(command.toUpperCase(Locale.ROOT));
            }
        }
        boolean commit = in.acceptAny("commit", "end");
        boolean allowsSavepoint = !commit && in.accept("rollback");
        if (!commit && !allowsSavepoint) {
            in.expect("abort");
        }
        in.acceptAny("work", "transaction");
        if (allowsSavepoint && in.accept("to")) {
            return new TransactionStatement.RollbackToSavepoint(readSavepointName(in));
        }
        boolean chain = !in.accept("and", "no", "chain") && in.accept("and", "chain");
        return commit ? new TransactionStatement.Commit(chain) : new TransactionStatement.Rollback(chain);
    }

    private static String readSavepointName(TokenStream in) {
        if (in.peek(1) != null) {
            in.expect("savepoint");
        }
        return StatementParser.readIdentifier(in);
    }

    private static TransactionStatement parseModes(TokenStream in, String commandTag) {
        String isolationLevel = null;
        Boolean readOnly = null;
        Boolean deferrable = null;
        for (boolean first = true; !in.atEnd(); first = false) {
            if (!first) {
                in.accept(",");
            }
            if (in.accept("isolation", "level")) {
                isolationLevel = readIsolationLevel(in);
            } else if (in.accept("read", "only")) {
                readOnly = true;
            } else if (in.accept("read", "write")) {
                readOnly = false;
            } else {
                deferrable = !in.accept("not");
                in.expect("deferrable");
            }
        }
        return new TransactionStatement.Begin(commandTag, isolationLevel, readOnly, deferrable);
    }

    private static String readIsolationLevel(TokenStream in) {
        for (String level : List.of("read committed", "repeatable read", "serializable", "read uncommitted")) {
            if (in.accept(level.split(" "))) {
                return level;
            }
        }
        throw in.unexpected();
    }
}
