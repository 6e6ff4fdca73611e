package dev.shoal.catalog.function;

import dev.shoal.sql.ShoalException;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.lexer.Tokenizer;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.StringJoiner;

/**
 * Over-approximates, by key words, the side effects of code that has no syntax tree: utility statements, bodies in other languages,
 * and the string literals from which dynamic SQL is built. Any relation in it needs the coordinator.
 */
final class UnparsedCodeAnalyzer {
    /** How many levels of string literals within string literals are analyzed as code. */
    private static final int MAX_LITERAL_DEPTH = 3;

    private static final Set<String> COORDINATOR_KEYWORDS =
            Keywords.words("from join table insert update delete merge truncate lock create notify listen");
    private static final Set<String> DDL_KEYWORDS = Keywords.words("create alter drop truncate grant revoke");
    private static final Set<String> ROLE_KEYWORDS = Keywords.words("role user group owned");
    private static final Set<String> TEMPORARY_KEYWORDS = Keywords.words("temp temporary");
    private static final Set<String> BLOCK_KEYWORDS = Keywords.words("begin atomic then else loop");
    private static final Set<String> SESSION_COMMANDS = Keywords.words("listen prepare discard");

    private static final Token NO_TOKEN = new Token(Token.Kind.PUNCTUATION, 0, 0, "");

    private final String source;
    private final List<Token> tokens;
    private final CodeEffects effects;

    /** Whether the first token starts a statement. A string that is appended to another one starts none. */
    private final boolean startsStatement;

    private final int literalDepth;

    private UnparsedCodeAnalyzer(String source, boolean startsStatement, int literalDepth, CodeEffects effects) {
        this.source = source;
        this.tokens = tokenize(source);
        this.startsStatement = startsStatement;
        this.literalDepth = literalDepth;
        this.effects = effects;
    }

    /** @param executesText whether the surrounding code runs dynamic SQL */
    static void analyzeCode(String source, boolean executesText, CodeEffects effects) {
        new UnparsedCodeAnalyzer(source, true, 0, effects).analyzeTokens(executesText);
    }

    /** Any literal may be passed to a function that executes it as DDL. One that is dollar-quoted counts in full. */
    static void analyzeLiteral(
            String value,
            boolean isDollarQuoted,
            boolean executesText,
            boolean startsStatement,
            int literalDepth,
            CodeEffects effects) {
        if (literalDepth >= MAX_LITERAL_DEPTH) {
            return;
        }
        CodeEffects nested = isDollarQuoted ? effects : effects.createNested();
        new UnparsedCodeAnalyzer(value, startsStatement, literalDepth + 1, nested).analyzeTokens(false);
        if (!isDollarQuoted) {
            Set<SideEffect> retained = EnumSet.of(SideEffect.SCHEMA_CHANGE, SideEffect.ROLE_CHANGE);
            if (executesText) {
                retained.addAll(List.of(SideEffect.SESSION_CHANGE, SideEffect.COMPUTED_SETTING_WRITE));
            }
            nested.getSideEffects().stream().filter(retained::contains).forEach(effects::add);
            effects.getCustomSettings().addAll(nested.getCustomSettings());
        }
    }

    private void analyzeTokens(boolean isInDynamicCode) {
        boolean executesText = isInDynamicCode || tokens.stream().anyMatch(token -> token.is("execute"));
        for (int i = 0; i < tokens.size(); i++) {
            Token token = tokens.get(i);
            if (token.kind() == Token.Kind.STRING) {
                analyzeLiteral(
                        token.value(),
                        source.startsWith("$", token.start()),
                        executesText,
                        !getToken(i - 1).is("||"),
                        literalDepth,
                        effects);
            } else if (token.isName()) {
                if (getToken(i + 1).is("(")) {
                    analyzeCall(i);
                }
                analyzeKeyword(i);
                analyzeDdl(i);
                analyzeSessionCommand(i);
            }
        }
    }

    private void analyzeCall(int index) {
        Token argument = getToken(index + 2);
        Token next = getToken(getToken(index + 3).is("::") ? index + 5 : index + 3);
        boolean isLiteral = argument.kind() == Token.Kind.STRING && (next.is(",") || next.is(")"));
        effects.addCall(tokens.get(index).value(), isLiteral ? argument.value() : null);
    }

    private void analyzeKeyword(int index) {
        Token token = tokens.get(index);
        effects.addName(token.value());
        effects.addClockIfNamed(token.value());
        if (token.is("update")
                || (token.is("into") && !getToken(index + 1).is("strict"))
                || getToken(index - 1).is("delete")) {
            int name = getToken(index + 1).is("only") ? index + 2 : index + 1;
            effects.addWrite(
                    getToken(getToken(name + 1).is(".") ? name + 2 : name).value());
        } else if ((token.is("commit") && !getToken(index - 1).is("on")) || token.is("rollback")) {
            effects.add(SideEffect.TRANSACTION_CONTROL);
        } else if (token.is("execute")) {
            effects.add(SideEffect.DYNAMIC_SQL);
        } else if (Keywords.isIn(COORDINATOR_KEYWORDS, token)
                || (getToken(index - 1).is("%") && (token.is("type") || token.is("rowtype")))) {
            effects.add(SideEffect.COORDINATOR);
        }
    }

    /** Text that is not lexically SQL is tokenized without its quotes and comment openers, so that all of it counts as code. */
    private static List<Token> tokenize(String source) {
        try {
            return Tokenizer.tokenize(source, true);
        } catch (ShoalException e) {
            char[] characters = source.toCharArray();
            for (int i = 0; i < characters.length; i++) {
                if (!Character.isLetterOrDigit(characters[i]) && "_(),.;".indexOf(characters[i]) < 0) {
                    characters[i] = ' ';
                }
            }
            return Tokenizer.tokenize(new String(characters), true);
        }
    }

    private void analyzeDdl(int index) {
        Token token = tokens.get(index);
        // The literal 'TRUNCATE' is a value of TG_OP, whereas 'TRUNCATE ' starts a statement.
        boolean hasOperand = token.end() < source.length() && Character.isWhitespace(source.charAt(token.end()));
        if (!Keywords.isIn(DDL_KEYWORDS, token)
                || !hasOperand
                || (token.is("drop") && getToken(index - 1).is("commit"))) {
            return;
        }
        int modifier = getToken(index + 1).is("local") ? index + 2 : index + 1;
        if (!token.is("create") || !Keywords.isIn(TEMPORARY_KEYWORDS, getToken(modifier))) {
            effects.add(SideEffect.SCHEMA_CHANGE);
        }
        if (token.is("grant") || token.is("revoke") || Keywords.isIn(ROLE_KEYWORDS, getToken(index + 1))) {
            effects.add(SideEffect.ROLE_CHANGE);
        }
    }

    private void analyzeSessionCommand(int index) {
        Token token = tokens.get(index);
        Token previous = getToken(index - 1);
        boolean followsCreate = previous.is("create")
                || previous.is("replace")
                || previous.is("local")
                || previous.is("global")
                || previous.is("into");
        if ((followsCreate && Keywords.isIn(TEMPORARY_KEYWORDS, token))
                || token.is("pg_temp")
                || (token.is("hold") && previous.is("with"))) {
            effects.add(SideEffect.SESSION_CHANGE);
        }
        if (index == 0 ? !startsStatement : !previous.is(";") && !Keywords.isIn(BLOCK_KEYWORDS, previous)) {
            return;
        }
        if (Keywords.isIn(SESSION_COMMANDS, token)) {
            effects.add(SideEffect.SESSION_CHANGE);
        } else if (token.is("set") || token.is("reset")) {
            effects.add(SideEffect.SESSION_CHANGE);
            effects.add(SideEffect.COORDINATOR);
            analyzeSetTarget(
                    getToken(index + 1).is("local") || getToken(index + 1).is("session") ? index + 2 : index + 1);
        }
    }

    private void analyzeSetTarget(int start) {
        StringJoiner name = new StringJoiner(".");
        for (int i = start; ; i += 2) {
            if (!getToken(i).isName() || getToken(i + 1).is("%")) {
                // The rest of the name is appended, or substituted by format().
                effects.add(SideEffect.COMPUTED_SETTING_WRITE);
                return;
            }
            name.add(getToken(i).value().toLowerCase(Locale.ROOT));
            if (!getToken(i + 1).is(".")) {
                break;
            }
        }
        if (SettingNames.isCustom(name.toString())) {
            effects.getCustomSettings().add(name.toString());
        }
    }

    private Token getToken(int index) {
        return index >= 0 && index < tokens.size() ? tokens.get(index) : NO_TOKEN;
    }
}
