package dev.shoal.router.protocol;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CharsetEncoder;
import java.nio.charset.CoderResult;
import java.nio.charset.StandardCharsets;

/** The parts of ISO 8859 that PostgreSQL supports and the JDK does not. */
final class SingleByteCharset extends Charset {
    static final Charset LATIN6 = new SingleByteCharset(
            "ISO-8859-10",
            "ĄĒĢĪĨĶ§ĻĐŠŦŽ\u00adŪŊ°ąēģīĩķ·ļđšŧž―ūŋĀÁÂÃÄÅÆĮČÉĘËĖÍÎÏÐ"
                    + "ŅŌÓÔÕÖŨØŲÚÛÜÝÞßāáâãäåæįčéęëėíîïðņōóôõöũøųúûüýþĸ");

    static final Charset LATIN8 = new SingleByteCharset(
            "ISO-8859-14",
            "Ḃḃ£ĊċḊ§Ẁ©ẂḋỲ\u00ad®ŸḞḟĠġṀṁ¶ṖẁṗẃṠỳẄẅṡÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏŴ"
                    + "ÑÒÓÔÕÖṪØÙÚÛÜÝŶßàáâãäåæçèéêëìíîïŵñòóôõöṫøùúûüýŷÿ");

    /** Every lower byte denotes the code point of the same value. */
    private static final int FIRST_MAPPED_BYTE = 0xa1;

    private final String mappedCharacters;

    private SingleByteCharset(String name, String mappedCharacters) {
        super(name, new String[0]);
        this.mappedCharacters = mappedCharacters;
    }

    @Override
    public boolean contains(Charset other) {
        return equals(other) || other.equals(StandardCharsets.US_ASCII);
    }

    @Override
    public CharsetDecoder newDecoder() {
        return new CharsetDecoder(this, 1, 1) {
            @Override
            protected CoderResult decodeLoop(ByteBuffer in, CharBuffer out) {
                while (in.hasRemaining() && out.hasRemaining()) {
                    int value = in.get() & 0xff;
                    out.put(
                            value < FIRST_MAPPED_BYTE
                                    ? (char) value
                                    : mappedCharacters.charAt(value - FIRST_MAPPED_BYTE));
                }
                return in.hasRemaining() ? CoderResult.OVERFLOW : CoderResult.UNDERFLOW;
            }
        };
    }

    @Override
    public CharsetEncoder newEncoder() {
        return new CharsetEncoder(this, 1, 1) {
            @Override
            protected CoderResult encodeLoop(CharBuffer in, ByteBuffer out) {
                while (in.hasRemaining() && out.hasRemaining()) {
                    char character = in.charAt(0);
                    int index = mappedCharacters.indexOf(character);
                    if (character >= FIRST_MAPPED_BYTE && index < 0) {
                        return CoderResult.unmappableForLength(1);
                    }
                    in.get();
                    out.put((byte) (index < 0 ? character : FIRST_MAPPED_BYTE + index));
                }
                return in.hasRemaining() ? CoderResult.OVERFLOW : CoderResult.UNDERFLOW;
            }
        };
    }
}
