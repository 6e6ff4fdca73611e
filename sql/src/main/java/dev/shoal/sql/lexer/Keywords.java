package dev.shoal.sql.lexer;

import java.util.Set;
import org.jspecify.annotations.Nullable;

/** PostgreSQL's key words that can be neither a column's name nor a table's alias without quotes. */
public final class Keywords {
    private static final Set<String> RESERVED = words("""
            all analyse analyze and any array as asc asymmetric both case cast check collate column constraint create
            current_catalog current_date current_role current_time current_timestamp current_user default deferrable
            desc distinct do else end except false fetch for foreign from grant group having in initially intersect
            into lateral leading limit localtime localtimestamp not null offset on only or order placing primary
            references returning select session_user some symmetric table then to trailing true union unique user using
            variadic when where window with""");

    private static final Set<String> FUNCTION_NAMES = words("""
            authorization binary collation concurrently cross current_schema freeze full ilike inner is isnull join
            left like natural notnull outer overlaps right similar tablesample verbose""");

    private static final Set<String> VALUE_FUNCTIONS = words("""
            current_catalog current_date current_role current_schema current_time current_timestamp current_user
            localtime localtimestamp session_user user""");

    private Keywords() {}

    /** Whether this can be the name of a column, a table or an alias. */
    public static boolean isIdentifier(@Nullable TokenTree syntax) {
        return isFunctionName(syntax) && !isIn(FUNCTION_NAMES, syntax);
    }

    public static boolean isFunctionName(@Nullable TokenTree syntax) {
        return syntax instanceof Token token && token.isName() && !isIn(RESERVED, token);
    }

    /** Whether this is a function that is called without brackets. */
    public static boolean isValueFunction(@Nullable TokenTree syntax) {
        return isIn(VALUE_FUNCTIONS, syntax);
    }

    public static boolean isIn(Set<String> words, @Nullable TokenTree syntax) {
        return syntax instanceof Token token && token.kind() == Token.Kind.WORD && words.contains(token.value());
    }

    public static Set<String> words(String list) {
        return Set.of(list.split("\\s+"));
    }
}
