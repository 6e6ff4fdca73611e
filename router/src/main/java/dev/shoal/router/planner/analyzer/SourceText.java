package dev.shoal.router.planner.analyzer;

import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.planner.sqlgen.TemplateBuilder;
import dev.shoal.sql.Quote;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** The text of a statement, and the slots that make a template of it. One shard group runs the user's own text. */
public final class SourceText {
    private final Statement statement;
    private final TreeMap<Span, SqlTemplate> replacements =
            new TreeMap<>(Comparator.comparingInt(Span::start).thenComparingInt(Span::end));
    private final Set<Integer> colocationIds = new HashSet<>();
    private boolean runsOnWorker = true;

    SourceText(Statement statement) {
        this.statement = statement;
    }

    public String getText(Span span) {
        return statement.text().substring(span.start(), span.end());
    }

    /** @param pieces as for {@link TemplateBuilder#concat} */
    public void put(Span span, Object... pieces) {
        replacements.put(span, TemplateBuilder.concat(pieces));
        for (Object piece : pieces) {
            if (piece instanceof SqlTemplate.Table slot) {
                colocationIds.add(slot.table().colocation().id());
            }
        }
    }

    /** Records that the text names something which a worker lacks, or evaluates differently. */
    public void markUnshippable() {
        runsOnWorker = false;
    }

    /** Returns the text of a span with its slots; empty if a worker cannot run the statement as it is written. */
    public Optional<SqlTemplate> toTemplate(Span span) {
        // The text also names the tables of CTEs and columns that nothing reads.
        if (!runsOnWorker || colocationIds.size() > 1) {
            return Optional.empty();
        }
        TemplateBuilder sql = new TemplateBuilder();
        int position = span.start();
        for (Map.Entry<Span, SqlTemplate> replacement : replacements.entrySet()) {
            Span replaced = replacement.getKey();
            if (replaced.start() >= position && replaced.end() <= span.end()) {
                sql.append(getText(new Span(position, replaced.start())));
                // A slot must not run into an adjacent word, as in FROM"t"WHERE.
                sql.append(isWordAt(replaced.start() - 1) ? " " : "").append(replacement.getValue());
                sql.append(isWordAt(replaced.end()) ? " " : "");
                position = replaced.end();
            }
        }
        return Optional.of(sql.append(getText(new Span(position, span.end()))).build());
    }

    private boolean isWordAt(int offset) {
        String text = statement.text();
        return offset >= 0
                && offset < text.length()
                && (Character.isLetterOrDigit(text.charAt(offset))
                        || text.charAt(offset) == '"'
                        || text.charAt(offset) == '_');
    }

    /** Whether the statement has an identifier anywhere. */
    boolean mentions(String name) {
        return statement.tokens().stream()
                .anyMatch(token -> token.isName() && token.value().equals(name));
    }

    List<Token> getTokens(Span span) {
        return statement.tokens().subList(findToken(span.start()), findToken(span.end()));
    }

    /** Returns the tokens of a span in a canonical spelling. */
    String normalize(Span span) {
        return getSegments(span, List.of()).getFirst();
    }

    /**
     * Returns the text of {@code span} before each of {@code children}, and after the last, without comments and in a
     * canonical spelling, so that equal expressions have equal segments.
     */
    List<String> getSegments(Span span, List<Span> children) {
        List<String> segments = new ArrayList<>(children.size() + 1);
        int position = span.start();
        for (int i = 0; i <= children.size(); i++) {
            boolean beforeChild = i < children.size();
            StringBuilder text = new StringBuilder();
            boolean needsSpace = i > 0;
            Token previous = null;
            for (Token token :
                    getTokens(new Span(position, beforeChild ? children.get(i).start() : span.end()))) {
                boolean opensArguments = token.is("(") && i == 0 && previous != null && previous.isName();
                text.append(needsSpace && !opensArguments && !attachesToLeft(token) ? " " : "")
                        .append(spell(token));
                needsSpace = !(token.is("(") || token.is("[") || token.is(".") || token.is("::"));
                previous = token;
            }
            segments.add(text + (needsSpace && beforeChild ? " " : ""));
            position = beforeChild ? children.get(i).end() : position;
        }
        return segments;
    }

    private static boolean attachesToLeft(Token token) {
        return token.is(")") || token.is("[") || token.is("]") || token.is(",") || token.is(".") || token.is("::");
    }

    private String spell(Token token) {
        return switch (token.kind()) {
            case WORD, OPERATOR, PUNCTUATION -> token.value();
            case QUOTED -> Quote.identifier(token.value());
            case STRING, BIT_STRING, INTEGER, NUMBER, PARAMETER -> getText(Span.of(token));
        };
    }

    /** Returns the index of the first token that starts at or after an offset. */
    private int findToken(int offset) {
        Token probe = new Token(Token.Kind.WORD, offset, offset, "");
        int found = Collections.binarySearch(statement.tokens(), probe, Comparator.comparingInt(Token::start));
        return found >= 0 ? found : -found - 1;
    }
}
