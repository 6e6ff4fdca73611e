package dev.shoal.sql.lexer;

import java.util.List;

/** A node of the token tree: a token, or whatever lies between a pair of brackets. */
public sealed interface TokenTree permits Token, TokenTree.Group {
    int start();

    int end();

    /** Whether this is the given key word (in lower case), operator or punctuation. Quoted text never is. */
    boolean is(String text);

    /** A pair of round or square brackets, which its offsets include. */
    record Group(boolean round, int start, int end, List<TokenTree> children) implements TokenTree {
        @Override
        public boolean is(String text) {
            return false;
        }
    }
}
