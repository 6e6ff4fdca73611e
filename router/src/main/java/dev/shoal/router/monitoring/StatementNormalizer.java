package dev.shoal.router.monitoring;

import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;

/** Removes a statement's constants and comments, which is where passwords and users' data are. */
final class StatementNormalizer {
    static final int MAX_LENGTH = 2000;

    private StatementNormalizer() {}

    /** Returns one line with {@code ?} for each constant. */
    static String maskConstants(Statement statement) {
        return normalize(statement, false);
    }

    /** Returns one line in which constants and parameters are numbered {@code $1}, {@code $2}, ... from left to right. */
    static String numberConstants(Statement statement) {
        return normalize(statement, true);
    }

    private static String normalize(Statement statement, boolean numbered) {
        StringBuilder text = new StringBuilder();
        int end = statement.tokens().getFirst().start();
        int parameterCount = 0;
        for (Token token : statement.tokens()) {
            if (text.length() > MAX_LENGTH) {
                return text.substring(0, text.offsetByCodePoints(0, text.codePointCount(0, MAX_LENGTH))) + " ...";
            }
            text.append(token.start() > end ? " " : "");
            end = token.end();
            boolean isValue =
                    switch (token.kind()) {
                        case STRING, BIT_STRING, INTEGER, NUMBER -> true;
                        case PARAMETER -> numbered;
                        case WORD, QUOTED, OPERATOR, PUNCTUATION -> false;
                    };
            if (isValue) {
                text.append(numbered ? "$" + ++parameterCount : "?");
            } else {
                for (int index = token.start(); index < end; index++) {
                    char character = statement.text().charAt(index);
                    text.append(Character.isISOControl(character) ? ' ' : character);
                }
            }
        }
        return text.toString();
    }
}
