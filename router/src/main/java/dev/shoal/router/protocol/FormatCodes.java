package dev.shoal.router.protocol;

/** Result format codes as Bind carries them: none for all text, one for every column, or one per column. */
@SuppressWarnings("MutablePublicArray") // Never written.
public final class FormatCodes {
    public static final short[] TEXT = {};
    public static final short[] BINARY = {1};

    private FormatCodes() {}

    public static boolean isBinary(short[] formats, int column) {
        return formats.length > 0 && formats[formats.length == 1 ? 0 : column] == 1;
    }
}
