package dev.shoal.router.executor.copy;

import dev.shoal.sql.ast.statement.CopyStatement;
import java.nio.charset.Charset;
import java.util.Locale;
import java.util.Set;

/** How rows are spelled, from options that the coordinator has accepted. */
@SuppressWarnings("ArrayRecordComponent") // Never written or compared.
record CopyFormat(
        boolean binary, boolean csv, byte delimiter, byte[] nullMarker, byte quote, byte escape, boolean header) {
    /** The letters that follow a backslash for the control characters from backspace to carriage return. */
    static final String CONTROL_LETTERS = "btnvfr";

    private static final Set<String> FALSE = Set.of("false", "off", "0");

    static CopyFormat of(CopyStatement copy, Charset charset) {
        boolean csv = copy.value("format").filter("csv"::equals).isPresent();
        String quote = copy.value("quote").orElse("\"");
        return new CopyFormat(
                copy.isBinary(),
                csv,
                copy.value("delimiter").orElse(csv ? "," : "\t").getBytes(charset)[0],
                copy.value("null").orElse(csv ? "" : "\\N").getBytes(charset),
                quote.getBytes(charset)[0],
                copy.value("escape").orElse(quote).getBytes(charset)[0],
                !FALSE.contains(copy.value("header").orElse("false").toLowerCase(Locale.ROOT)));
    }
}
