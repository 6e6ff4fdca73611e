package dev.shoal.sql.lexer;

import java.util.Comparator;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Makes new SQL from a statement's own text and replacements for parts of it. Of nested edits the outermost wins. */
public final class TextSplicer {
    /** An insertion comes before a replacement that starts at the same place. */
    private static final Comparator<Span> OUTERMOST_FIRST = Comparator.comparingInt(Span::start)
            .thenComparing(span -> span.end() > span.start())
            .thenComparing(Span::end, Comparator.reverseOrder());

    private final String text;
    private final NavigableMap<Span, String> edits = new TreeMap<>(OUTERMOST_FIRST);

    public TextSplicer(String text) {
        this.text = text;
    }

    public TextSplicer replace(Span span, String replacement) {
        edits.put(span, replacement);
        return this;
    }

    public boolean isEdited() {
        return !edits.isEmpty();
    }

    public String render() {
        return render(new Span(0, text.length()));
    }

    /** The text of a span with the edits inside it, and with an insertion at its end. */
    public String render(Span span) {
        StringBuilder out = new StringBuilder();
        int position = span.start();
        for (Map.Entry<Span, String> edit :
                edits.tailMap(new Span(position, position), false).entrySet()) {
            Span edited = edit.getKey();
            if (edited.start() > span.end()) {
                break;
            }
            if (edited.start() >= position && edited.end() <= span.end()) {
                appendApart(out, text, position, edited.start());
                appendApart(out, edit.getValue(), 0, edit.getValue().length());
                position = edited.end();
            }
        }
        appendApart(out, text, position, span.end());
        return out.toString();
    }

    /** Keeps the pieces from running together into one token. */
    private static void appendApart(StringBuilder out, String piece, int from, int to) {
        if (from < to && !out.isEmpty() && !separates(out.charAt(out.length() - 1)) && !separates(piece.charAt(from))) {
            out.append(' ');
        }
        out.append(piece, from, to);
    }

    private static boolean separates(char c) {
        return " \n(),.".indexOf(c) >= 0;
    }
}
