package dev.shoal.router.routine.catalog;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.lexer.Tokenizer;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What the tokens of one body show, whatever the catalog holds. PostgreSQL records no dependencies for a body. A relation that is
 * missed here is still protected by its shell table's guard.
 *
 * @param stringWords the words in string constants, if the body runs dynamic SQL
 * @param assignedNewFields the fields of a trigger's NEW that it assigns
 */
record SourceFacts(
        Set<String> relationNames,
        Set<String> writtenNames,
        Set<String> calledNames,
        Set<String> stringWords,
        Set<String> assignedNewFields,
        boolean runsDynamicSql,
        boolean runsDdl,
        boolean hasOtherEffects) {
    private static final int MAX_CACHED_CHARACTERS = 8 << 20;
    private static final Cache<String, SourceFacts> CACHE = Caffeine.newBuilder()
            .maximumWeight(MAX_CACHED_CHARACTERS)
            .<String, SourceFacts>weigher((source, facts) -> source.length())
            .build();
    private static final Pattern NON_WORD = Pattern.compile("[^\\p{L}\\p{N}_$]+");
    private static final Set<String> BEFORE_RELATION =
            Keywords.words("from join into update table only using truncate lock copy analyze");
    private static final Set<String> BEFORE_STATEMENT = Keywords.words("begin then else loop atomic");
    private static final Set<String> DDL = Keywords.words("create alter drop truncate grant revoke refresh reindex");
    private static final Set<String> OTHER_EFFECTS =
            Keywords.words("notify listen unlisten lock set reset commit rollback open call do copy");

    static SourceFacts scan(String source) {
        return CACHE.get(source, SourceFacts::scanTokens);
    }

    private static SourceFacts scanTokens(String source) {
        Statement body = new Statement(source, tokenize(source), 0);
        Set<String> relations = new HashSet<>();
        Set<String> written = new HashSet<>();
        Set<String> called = new HashSet<>();
        Set<String> assignedNewFields = new HashSet<>();
        boolean dynamic = false;
        boolean ddl = false;
        boolean otherEffects = false;
        boolean inFromList = false;
        for (int i = 0; i < body.tokens().size(); i++) {
            Token token = body.tokens().get(i);
            Token previous = i == 0 ? null : body.tokens().get(i - 1);
            boolean startsStatement = previous == null || previous.is(";") || Keywords.isIn(BEFORE_STATEMENT, previous);
            inFromList =
                    token.is("from") || token.is("using") || token.is("truncate") || (inFromList && !token.is(";"));
            dynamic |= token.is("execute") && !body.is(i + 1, "function") && !body.is(i + 1, "procedure");
            boolean createsTemporaryObject =
                    token.is("create") && (body.is(i + 1, "temp") || body.is(i + 1, "temporary"));
            ddl |= startsStatement && Keywords.isIn(DDL, token) && !createsTemporaryObject;
            otherEffects |= createsTemporaryObject;
            otherEffects |= (startsStatement && Keywords.isIn(OTHER_EFFECTS, token)) || locksRowsOrNotifies(body, i);
            if (!token.isName() || body.is(i - 1, ".")) {
                continue;
            }
            int last = i;
            while (body.is(last + 1, ".") && last + 2 < body.tokens().size()) {
                last += 2;
            }
            String name = body.tokens().get(last).value();
            if (token.is("new") && (startsStatement || body.is(i - 1, "into") || body.is(i - 1, "strict"))) {
                assignedNewFields.add(name);
            }
            if (body.is(last + 1, "(")) {
                called.add(name);
            }
            int settingIndex = name.equals("current_setting") ? last + 2 : token.is("show") ? i + 1 : -1;
            if (settingIndex >= 0
                    && settingIndex < body.tokens().size()
                    && body.tokens().get(settingIndex).value().equalsIgnoreCase("role")) {
                called.add(RoutineSummary.ROLE_SETTING_READ);
            }
            if (Keywords.isIn(BEFORE_RELATION, previous) || (inFromList && continuesFromList(body, i))) {
                relations.add(name);
                if (isWriteTarget(body, body.is(i - 1, "only") ? i - 1 : i)) {
                    written.add(name);
                }
            }
        }
        return new SourceFacts(
                relations,
                written,
                called,
                dynamic ? findStringWords(body) : Set.of(),
                assignedNewFields,
                dynamic,
                ddl,
                otherEffects);
    }

    private static List<Token> tokenize(String source) {
        for (boolean standardConformingStrings : new boolean[] {true, false}) {
            try {
                return Tokenizer.tokenize(source, standardConformingStrings);
            } catch (ShoalException lexicalError) {
                // A body that is invalid under both settings is left to PostgreSQL, which reports the error.
            }
        }
        return List.of();
    }

    private static boolean continuesFromList(Statement body, int index) {
        int before = index - 1;
        while (body.is(before, "(")) {
            before--;
        }
        return body.is(before, ",") || body.is(before, "from") || body.is(before, "join");
    }

    private static boolean isWriteTarget(Statement body, int index) {
        return (body.is(index - 1, "update") && !body.is(index - 2, "for") && !body.is(index - 2, "key"))
                || body.is(index - 2, "insert")
                || body.is(index - 2, "merge")
                || body.is(index - 2, "delete");
    }

    private static boolean locksRowsOrNotifies(Statement body, int index) {
        if (body.is(index, "raise")) {
            return Stream.of("notice", "warning", "info", "log").anyMatch(level -> body.is(index + 1, level));
        }
        return (body.is(index, "update") || body.is(index, "share"))
                && (body.is(index - 1, "for") || body.is(index - 1, "key"));
    }

    private static Set<String> findStringWords(Statement body) {
        return body.tokens().stream()
                .filter(token -> token.kind() == Token.Kind.STRING)
                .flatMap(token -> NON_WORD.splitAsStream(token.value()))
                .flatMap(word -> Stream.of(word, word.toLowerCase(Locale.ROOT)))
                .collect(Collectors.toSet());
    }
}
