package dev.shoal.router.protocol;

import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.Map;

/** PostgreSQL's client encodings as Java charsets. */
public final class Encodings {
    /** Where Java knows the canonical PostgreSQL name under another, or means something else by it. */
    private static final Map<String, String> JAVA_NAMES = Map.ofEntries(
            Map.entry("SQL_ASCII", "ISO-8859-1"),
            Map.entry("LATIN7", "ISO-8859-13"),
            Map.entry("LATIN10", "ISO-8859-16"),
            Map.entry("KOI8R", "KOI8-R"),
            Map.entry("KOI8U", "KOI8-U"),
            Map.entry("WIN866", "IBM866"),
            Map.entry("SJIS", "windows-31j"),
            Map.entry("SHIFT_JIS_2004", "x-SJIS_0213"),
            Map.entry("UHC", "x-windows-949"));

    private Encodings() {}

    public static Charset charset(String name) {
        if (name.equals("LATIN6") || name.equals("LATIN8")) {
            return name.equals("LATIN6") ? SingleByteCharset.LATIN6 : SingleByteCharset.LATIN8;
        }
        String javaName = JAVA_NAMES.getOrDefault(
                name, name.replace("ISO_8859_", "ISO-8859-").replace("WIN", "windows-"));
        if (!Charset.isSupported(javaName)) {
            throw ShoalException.refuse("client encoding " + name + " is not supported", "Use UTF8.");
        }
        return Charset.forName(javaName);
    }

    /** Decodes text, failing as PostgreSQL does on bytes that the encoding forbids. */
    public static String decode(byte[] bytes, int offset, int length, Charset charset) {
        String text = new String(bytes, offset, length, charset);
        if (text.indexOf('\uFFFD') >= 0) {
            try {
                charset.newDecoder().decode(ByteBuffer.wrap(bytes, offset, length));
            } catch (CharacterCodingException e) {
                String name = charset.equals(StandardCharsets.UTF_8) ? "UTF8" : charset.name();
                throw ShoalException.of(
                        SqlState.CHARACTER_NOT_IN_REPERTOIRE, "invalid byte sequence for encoding \"" + name + "\"");
            }
        }
        return text;
    }
}
