package dev.shoal.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;

/** The SQL resources under {@code /dev/shoal/catalog}. */
public final class SqlResources {
    private SqlResources() {}

    public static String read(String name) {
        try (InputStream in = Objects.requireNonNull(SqlResources.class.getResourceAsStream(name), name)) {
            return new String(in.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The script names in an index file: one a line, with {@code #} for comments. */
    public static List<String> index(String name) {
        return read(name)
                .lines()
                .filter(line -> !line.isBlank() && !line.startsWith("#"))
                .toList();
    }

    /** All the scripts that an index file names, as one. */
    public static String readAll(String index) {
        return index(index).stream().map(SqlResources::read).collect(Collectors.joining("\n"));
    }

    /** The first 128 bits of the SHA-256, in hex. */
    public static String digest(String text) {
        try {
            return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8)), 0, 16);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JVM has SHA-256", e);
        }
    }
}
